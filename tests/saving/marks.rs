//! `patched` makes an edit right, and the trail reports one that was not marked.

use std::ops::ControlFlow::{Break, Continue};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use cotick::save::Mismatch;
use cotick::{Backoff, Clock, Owner, join, join_all};

use crate::rig::*;

/// Runs the old build for some ticks, and hands over to the new. The save after that must be quiet.
macro_rules! patched {
    ($script:ident, $ticks:expr) => {{
        let (mut old, mut new) = (Rig::running($script::<false>), Rig::of($script::<true>));
        old.run($ticks);
        let mismatches = new.take_over(&old);
        (Rig::of($script::<true>).after(&new), mismatches)
    }};
}

#[track_caller]
fn text_of_one(mismatches: &[Mismatch], has_restarted: bool) -> String {
    let [it] = mismatches else {
        panic!("{mismatches:?}")
    };
    assert_eq!(
        (it.has_restarted(), it.is_dropped()),
        (has_restarted, false)
    );
    assert!(it.to_string().contains("`patched`"));
    it.to_string()
}

#[test]
fn a_marked_edit_applies_only_to_saves_that_have_not_passed_it() {
    async fn quest<const NEW: bool>(s: S, (): ()) {
        s.wait(2).await;
        if NEW && s.patched("intro") {
            s.wait(5).await;
        }
        if !(NEW && s.patched("no toll")) {
            say(&s, "toll");
        }
        say(&s, "reward");
        s.wait(5).await;
        say(&s, "end");
    }
    for (ticks, trace) in [(2, "8:reward 13:end"), (3, "8:end")] {
        let (mut rig, mismatches) = patched!(quest, ticks);
        assert_eq!((rig.run(14), mismatches), (trace.to_owned(), vec![]));
    }
}

#[test]
fn an_answer_holds_for_its_round_and_all_inside_and_a_loop_takes_the_new_code_from_its_next() {
    async fn duty<const NEW: bool>(s: S, (): ()) {
        let ask = || say(&s, NEW && s.patched("edit"));
        s.repeat("duty", (), async |_| {
            ask();
            s.wait(2).await;
            ask();
            s.stage("inner", async || ask()).await;
        })
        .await
    }
    let (mut rig, mismatches) = patched!(duty, 1);
    assert_eq!(mismatches, []);
    assert_eq!(rig.run(4), "3:false 3:false 3:true 5:true 5:true 5:true");
}

#[test]
fn an_answer_inside_a_stage_does_not_hold_outside_it() {
    async fn script<const NEW: bool>(s: S, (): ()) {
        let ask = || say(&s, NEW && s.patched("edit"));
        s.stage("inner", async || {
            ask();
            s.wait(2).await;
            ask();
        })
        .await;
        ask();
    }
    assert_eq!(patched!(script, 1).0.run(2), "3:false 3:true");
}

#[test]
fn the_test_may_be_deleted_for_saves_that_hold_no_false() {
    async fn script<const NEW: bool>(s: S, (): ()) {
        if NEW || s.patched("intro") {
            s.wait(2).await;
        }
        say(&s, "end");
    }
    let (mut rig, mismatches) = patched!(script, 1);
    assert_eq!((rig.run(2), mismatches), ("3:end".to_owned(), vec![]));
}

#[test]
fn each_call_and_each_argument_is_in_the_trail() {
    async fn script<const NEW: bool>(s: S, case: u32) {
        let edit = |this: u32| NEW && case == this;
        let number = |this| 1 + u32::from(edit(this));
        (0..number(0)).for_each(|_| s.with(|_| {}));
        s.notify(number(1).into());
        drop(s.wait(number(2)));
        drop(if edit(3) {
            s.wait(cotick::Span::from(ms(0)))
        } else {
            s.wait(cotick::Span::from(0))
        });
        drop(s.timeout(number(4), async {}));
        drop(s.tween(number(5), |_, _| {}));
        let mut beat = s.every(number(6)).await;
        _ = s.staggered(number(7)).await;
        s.when(number(8).into(), |_| true).await;
        drop(s.freeze(Owner::new(number(9).into())));
        drop(if edit(10) {
            s.freeze(Clock::MAIN)
        } else {
            s.freeze(Owner::new(0))
        });
        drop(s.scale(Owner::new(1), number(11) as f32));
        drop(s.acquire(number(12).into(), 1).await);
        drop(s.acquire(1, number(13) as usize).await);
        let dead = s.call(|cx| {
            ['a', 'b']
                .map(|it| cx.task("").start(holder, it))
                .map(|id| (cx.cancel(id), id).1)
        });
        s.ended(dead.await[usize::from(edit(14))]).await;
        beat.set_period(8 + number(15));
        s.next(&mut beat).await;
        say(&s, "end");
    }
    for case in 0..=16 {
        let mut old = Rig::new(|it| it.script("main", script::<false>));
        let mut new = Rig::new(|it| it.script("main", script::<true>));
        old.scheduler.task("hero").start(script::<false>, case);
        old.run(2);
        let mismatches = new.take_over(&old);
        assert_eq!(mismatches.len(), usize::from(case != 16), "{case}");
        assert!(!mismatches.iter().any(Mismatch::has_restarted), "{case}");
        assert_eq!(new.tick().resumed, mismatches.len(), "it is woken once");
        assert_eq!(new.run(9), "10:end");
    }
}

#[test]
fn a_wait_before_a_reward_is_reported_with_its_path_and_owner() {
    async fn quest<const NEW: bool>(s: S, (): ()) {
        let escort = async || {
            if NEW {
                s.wait(3).await;
            }
            say(&s, "reward");
            s.wait(9).await;
        };
        s.repeat("days", 0, async |_| s.stage("escort", escort).await)
            .await
    }
    let mut old = Rig::of(quest::<false>);
    old.scheduler
        .task("hero")
        .owner(Owner::new(7))
        .start(quest::<false>, ());
    old.run(2);
    let mismatches = Rig::of(quest::<true>).take_over(&old);
    assert!(text_of_one(&mismatches, false).contains(r#""days" > "escort""#));
    assert_eq!(mismatches[0].owner(), Some(Owner::new(7)));
}

#[test]
fn another_path_for_a_static_is_reported() {
    static LUCK: AtomicU32 = AtomicU32::new(1);

    async fn gambler(s: S, (): ()) {
        s.wait(LUCK.fetch_add(1, Relaxed) + 5).await;
    }
    let mut old = Rig::running(gambler);
    old.run(1);
    text_of_one(&Rig::of(gambler).take_over(&old), false);
}

#[test]
fn what_the_destructor_of_an_abandoned_round_does_is_in_no_trail() {
    struct Farewell(S);

    impl Drop for Farewell {
        fn drop(&mut self) {
            say(&self.0, "farewell");
        }
    }

    async fn script(s: S, (): ()) {
        let stage = s.stage("inner", async || {
            s.wait(1).await;
            let _farewell = Farewell(s.clone());
            cotick::race(s.until(|_| false), s.until(|_| false)).await;
        });
        _ = s.timeout(2, stage).await;
        s.wait(2).await;
    }
    let mut old = Rig::running(script);
    assert_eq!(old.run(3), "3:farewell");
    Rig::of(script).after(&old);
}

#[test]
fn a_restart_lists_what_stays_finished_what_keeps_its_state_and_the_undos() {
    async fn quest<const NEW: bool>(s: S, (): ()) {
        if NEW {
            s.get(|_| ()).await;
        }
        let _undo = s.defer(undo, 'q');
        let arm = || s.stage("twin", async || ());
        join(arm(), arm()).await;
        s.stage("act", async || {
            s.stage("reward", async || ()).await;
            s.repeat("waves", 3, async |_| s.wait(9).await).await;
        })
        .await;
    }
    let text = text_of_one(&patched!(quest, 1).1, true);
    let parts = [
        "the script starts again",
        r#"stay finished: "twin", "twin", "act" > "reward";"#,
        r#"keep their state: "act" > "waves";"#,
        r#"in the order they are reached: "twin";"#,
        r#"run in the next pass: "undo";"#,
    ];
    assert!(parts.iter().all(|part| text.contains(part)), "{text}");
}

#[test]
fn an_open_when_or_ended_takes_the_new_topic_or_task() {
    async fn listener<const NEW: bool>(s: S, (): ()) {
        s.when(u64::from(NEW), |world| world.stock > 0).await;
        say(&s, "heard");
    }
    let (mut rig, mismatches) = patched!(listener, 1);
    assert!(text_of_one(&mismatches, false).contains("topic 1 in place of topic 0"));
    rig.run(1);
    rig.world.stock = 1;
    rig.scheduler.notify(0);
    assert_eq!(rig.run(1), "");
    rig.scheduler.notify(1);
    assert_eq!(rig.run(1), "4:heard");

    async fn mourner<const NEW: bool>(s: S, (): ()) {
        let tasks = s
            .call(|cx| ['a', 'b'].map(|it| cx.task("").start(holder, it)))
            .await;
        s.with(|world| world.tasks.extend(tasks));
        s.ended(tasks[usize::from(NEW)]).await;
        say(&s, "mourned");
    }
    let (mut rig, mismatches) = patched!(mourner, 1);
    text_of_one(&mismatches, false);
    for (task, trace) in [(1, "2:undo-a"), (2, "3:undo-b 3:mourned")] {
        rig.scheduler.cancel(rig.world.tasks[task]);
        assert_eq!(rig.run(1), trace);
    }
}

#[test]
fn an_open_tween_keeps_its_length_and_a_permit_its_topic() {
    async fn script<const NEW: bool>(s: S, (): ()) {
        let _permit = s.acquire(u64::from(NEW), 1).await;
        s.tween(if NEW { 2 } else { 8 }, |world, t| world.note(t))
            .await;
        let _second = s.acquire(1, 1).await;
        say(&s, "served");
    }
    assert_eq!(
        patched!(script, 5).0.run(4),
        "6:0.625 7:0.75 8:0.875 9:1 9:served"
    );
}

#[test]
fn an_attempt_begins_with_no_finished_stages() {
    async fn script(s: S, (): ()) {
        let attempt = async || {
            s.stage("once", async || say(&s, "stage")).await;
            Err::<(), _>("again")
        };
        _ = s
            .restarting(Backoff::constant(1).max_attempts(2), attempt)
            .await;
    }
    expect(script, 3, "1:stage 2:stage");
}

#[test]
fn stages_side_by_side_that_misfit_in_any_way_take_three_replays_together() {
    thread_local!(static REPLAYS: std::cell::Cell<u32> = const { std::cell::Cell::new(0) });

    async fn script<const NEW: bool>(s: S, (): ()) {
        REPLAYS.set(REPLAYS.get() + 1);
        let body = async |arm: u32| {
            match (NEW, arm % 6) {
                (true, 0) => s.get(|_| ()).await,
                (true, 1) => drop(s.defer(undo, 'n')),
                (true, 2) => return Break(()),
                (true, 3) => _ = join(s.wait(9), s.until(|_| false)).await,
                (false, 4) => _ = join(s.wait(9), s.get(|_| ())).await,
                _ => {}
            }
            say(&s, arm);
            s.wait(9).await;
            Continue(())
        };
        let (s, body) = (&s, &body);
        join_all((0..60).map(|arm| s.repeat(arm.to_string(), (), async move |_| body(arm).await)))
            .await;
    }
    let (mut old, mut new) = (Rig::running(script::<false>), Rig::of(script::<true>));
    old.run(1);
    REPLAYS.take();
    let text = text_of_one(&new.take_over(&old), true);
    assert_eq!(
        (REPLAYS.get(), text.matches("starts again").count()),
        (3, 50)
    );
    assert!(
        !text.contains("\"5\"") && !text.contains("the script"),
        "{text}"
    );
}
