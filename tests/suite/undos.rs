//! Undos, and the three ways to end every task: `shutdown`, `clear` and dropping the scheduler.

use std::cell::RefCell;
use std::future::pending;
use std::rc::Rc;

use cotick::{Failure, Owner, Status};

use crate::support::*;

#[test]
fn undos_run_at_scope_exit_in_drop_order_unless_dismissed() {
    let (mut rig, drops) = (rig!(), Drops::new());
    let token = drops.token();
    rig.spawn(script(async move |cx| {
        {
            let _first = undo(&cx, "first");
            let _second = undo(&cx, "second");
            cx.defer(move |_| log(format_args!("{token:?}"))).dismiss();
            cx.wait(1).await;
        }
        log("after");
    }));
    rig.play(2, "2:~second 2:~first 2:after");
    assert_eq!(drops.count(), 1);
}

#[test]
fn an_undo_dropped_while_the_world_is_lent_runs_as_soon_as_it_is_back() {
    let mut rig = rig!();
    rig.spawn(script(async |cx| {
        let (inner, last) = (undo(&cx, "inner"), undo(&cx, "last"));
        let outer = cx.defer(move |_| {
            drop(inner);
            log("~outer");
        });
        cx.with(|_| {
            drop((outer, last));
            log("inside");
        });
        log("after");
    }));
    rig.play(1, "1:inside 1:~outer 1:~last 1:~inner 1:after");
}

#[test]
fn an_undo_that_outlives_its_task_runs_when_the_world_is_next_at_hand() {
    let occasions: [fn(&mut Rig); 3] = [|rig| _ = rig.tick(), |rig| _ = rig.flush(), Rig::shutdown];
    for occasion in occasions {
        let mut rig = rig!();
        let task = rig.spawn(async |cx| Some(cx.defer(|game| game.gold += 1)));
        rig.run(2);
        drop(task);
        assert_eq!(rig.game.gold, 0);
        occasion(&mut rig);
        assert_eq!(rig.game.gold, 1);
    }
}

/// Sleeps, and tries every way to spawn as it is dropped.
fn clinger(drops: &Drops) -> Script {
    let token = drops.token();
    script(async move |cx| {
        let _value = on_drop(move || {
            let task = cx.spawn(script(async move |_| log(format_args!("{token:?}"))));
            assert!(task.try_take().unwrap().is_err());
            cx.remote().spawn(|cx| once("remote")(cx));
            note("refused");
        });
        forever().await;
    })
}

#[test]
fn shutdown_cancels_everything_runs_the_undos_and_refuses_spawns_meanwhile() {
    let (mut rig, drops) = (rig!(), Drops::new());
    let clock = rig.add_clock();
    let parent = rig.task("parent").clock(clock).spawn(sleeper("parent"));
    let paused = rig.spawn(sleeper("paused"));
    rig.task("child")
        .child_of(parent.id())
        .spawn(sleeper("child"));
    rig.spawn(clinger(&drops));
    rig.tick();
    rig.pause(&paused);
    rig.spawn(once("unstarted"));
    rig.remote().spawn(|cx| once("queued")(cx));
    rig.shutdown();
    expect("1:~child 1:~parent 1:~paused refused");
    assert_eq!((parent.status(), drops.count()), (Status::Cancelled, 1));
    rig.spawn(once("afterwards"));
    let report = rig.tick();
    assert_eq!((report.failed, report.live), (0, 0));
    expect("2:afterwards");
}

#[test]
fn clear_drops_tasks_and_queued_calls_without_undos() {
    let (mut rig, drops) = (rig!(), Drops::new());
    let task = rig.spawn(sleeper("sleeper"));
    let cancelled = rig.spawn(sleeper("cancelled"));
    rig.spawn(ticker("ticker"));
    rig.spawn(clinger(&drops));
    rig.play(1, "1:ticker");
    cancelled.cancel();
    let token = drops.token();
    rig.remote().spawn(async move |_| Some(token));
    rig.remote().pause(cotick::Clock::MAIN);
    rig.clear();
    assert_eq!(
        (drops.count(), ending(&task.try_take().unwrap())),
        (2, "cancelled")
    );
    let heir = rig.spawn(sleeper("heir"));
    rig.cancel(task.id());
    let report = rig.tick();
    assert_eq!((report.resumed, report.failed, report.live), (1, 0, 1));
    heir.cancel();
    rig.play(1, "refused 3:~heir");
}

#[test]
fn clear_disarms_undos_and_guards_wherever_they_are_kept() {
    let mut rig = rig!();
    let owner = Owner::new(1);
    let cx = leaked_ctx(&mut rig);
    let kept = rig.spawn(async |cx| Some(undo(&cx, "kept")));
    let guards = [
        rig.cancel_on_drop(owner),
        cx.cancel_on_drop(owner),
        rig.remote().cancel_on_drop(owner),
    ];
    rig.tick();
    rig.clear();
    rig.task("loaded").owner(owner).spawn(sleeper("loaded"));
    let fresh = rig.cancel_on_drop(owner);
    let [outside, inside, far] = guards;
    drop((kept, outside));
    elsewhere(move || drop(far));
    rig.spawn(script(async move |_| drop(inside)));
    rig.play(2, "");
    drop(fresh);
    rig.play(1, "5:~loaded");
}

#[test]
fn clear_keeps_clocks_and_the_tick_number() {
    let mut rig = rig!();
    let (fast, paused) = (rig.add_clock(), rig.add_clock());
    rig.set_speed(fast, 2.0);
    rig.pause(paused);
    rig.run(2);
    rig.clear();
    for clock in [fast, paused] {
        rig.task("A")
            .clock(clock)
            .spawn(script(async |cx| log(format_args!("{:?}", cx.now()))));
    }
    rig.play(1, "3:600ms");
}

#[test]
fn dropping_the_scheduler_drops_everything_and_leaves_its_handles_harmless() {
    let (mut rig, drops) = (rig!(), Drops::new());
    let cx = leaked_ctx(&mut rig);
    let task = rig.spawn(sleeper("sleeper"));
    let kept = rig.spawn(async |cx| Some(undo(&cx, "kept")));
    rig.spawn(clinger(&drops));
    rig.tick();
    let (guard, remote) = (rig.cancel_on_drop(&task), rig.remote());
    let carrier = || {
        let token = drops.token();
        async move |_: Cx| Some(token)
    };
    remote.spawn(carrier());
    drop(rig);
    assert_eq!(drops.count(), 2);
    drop((guard, kept));
    task.cancel();
    assert_eq!(ending(&task.try_take().unwrap()), "cancelled");
    remote.cancel(remote.spawn(carrier()));
    assert!(cx.spawn(carrier()).try_take().unwrap().is_err());
    assert_eq!(drops.count(), 4);
    expect("refused");
}

#[test]
fn an_undo_dropped_in_a_destructors_failed_with_still_runs() {
    let mut rig = rig!();
    rig.task("it").spawn(async |cx| {
        let undo = cx.defer(|_| log("undo"));
        let _last = on_drop(move || {
            cx.with(|_| {
                drop(undo);
                panic!("boom");
            })
        });
        pending::<()>().await;
    });
    rig.tick();
    rig.shutdown();
    expect("1:undo 1:it!boom");
}

#[test]
fn a_destructors_panic_does_not_cut_a_clear_a_shutdown_or_a_drop_short() {
    let enders: [fn(Rig); 3] = [|mut rig| rig.clear(), |mut rig| rig.shutdown(), drop];
    for end in enders {
        let (mut rig, drops) = (
            rig!(on_failure(|failure: &Failure| note(failure.message()))),
            Drops::new(),
        );
        for _ in 0..2 {
            let token = drops.token();
            rig.spawn(script(async move |_| {
                let _held = (on_drop(|| panic!("boom")), token);
                forever().await;
            }));
        }
        rig.tick();
        end(rig);
        assert_eq!(drops.count(), 2);
        expect("boom boom");
    }
}

#[test]
fn a_destructor_may_drop_the_scheduler_that_it_belongs_to() {
    let slot = Rc::new(RefCell::new(Some(rig!(max_tasks(2)))));
    let drops = Drops::new();
    let bomb = || {
        let (slot, token) = (slot.clone(), drops.token());
        let value =
            on_drop(move || drop((slot.try_borrow_mut().map(|mut rig| rig.take()).ok(), token)));
        script(async move |_| {
            let _value = value;
            forever().await;
        })
    };
    let cx = leaked_ctx(slot.borrow_mut().as_mut().unwrap());
    let tasks = [cx.spawn(bomb()), cx.spawn(bomb())];
    // The refusal drops the closure, and so the scheduler, in the middle of a call to it.
    drop(cx.spawn(bomb()));
    tasks[0].cancel();
    assert!(slot.take().is_none());
    assert_eq!((drops.count(), tasks[1].status()), (3, Status::Cancelled));
}

/// Holds an undo that logs what it can tell about its task, and spawns `heir`.
fn curious() -> Script {
    script(async |cx| {
        let (id, in_undo) = (cx.id(), cx.clone());
        let _undo = cx.defer(move |_| {
            let (now, dt) = (in_undo.now(), in_undo.dt());
            log(format_args!("{} {now:?}+{dt:?}", in_undo.id() == id));
            in_undo.task("heir").spawn(ticker("heir"));
        });
        forever().await;
    })
}

#[test]
fn the_undo_of_a_cancelled_task_answers_for_it_and_spawns_on_its_clock() {
    for in_tick in [false, true] {
        let mut rig = rig!();
        let (level, owner) = (rig.add_clock(), Owner::new(1));
        let task = rig.task("A").clock(level).owner(owner).spawn(curious());
        rig.set_speed(&task, 0.5);
        rig.run(2);
        rig.pause(level);
        match in_tick {
            true => _ = rig.spawn(async move |_| task.cancel()),
            false => task.cancel(),
        }
        rig.play(2, "3:true 100ms+0ns");
        rig.cancel(owner);
        rig.unpause(level);
        rig.play(1, "5:heir");
    }
}

#[test]
fn what_the_undo_of_a_removed_clocks_task_spawns_lives_on_the_main_clock() {
    let mut rig = rig!();
    let level = rig.add_clock();
    rig.task("A").clock(level).spawn(curious());
    rig.tick();
    rig.remove_clock(level);
    rig.play(1, "2:true 100ms+0ns 2:heir");
    assert_eq!(rig.inspect().tasks[0].clock, cotick::Clock::MAIN);
}

#[test]
fn an_undo_in_an_ended_tasks_closure_or_outcome_answers_for_that_task() {
    let mut rig = rig!();
    let task = rig.spawn(script(async |cx| {
        let (id, in_undo) = (cx.id(), cx.clone());
        let undo = cx.defer(move |_| log(in_undo.id() == id));
        cx.each_tick(move |_, _| _ = &undo).await;
    }));
    rig.spawn(async |cx| {
        let (id, in_undo) = (cx.id(), cx.clone());
        Some(cx.defer(move |_| log(in_undo.id() == id)))
    });
    rig.play(2, "1:true");
    task.cancel();
    rig.play(1, "3:true");
}

#[test]
fn run_undos_runs_those_of_cancelled_tasks_and_resumes_nothing() {
    let mut rig = rig!();
    let (a, b) = (rig.spawn(sleeper("A")), rig.spawn(sleeper("B")));
    rig.spawn(sleeper("C"));
    rig.play(1, "");
    a.cancel();
    rig.remote().cancel(b.id());
    rig.spawn(script(async |_| log("new")));
    rig.scheduler.run_undos(&mut rig.game);
    assert_eq!((rig.ticks(), rig.live()), (1, 2));
    rig.play(1, "1:~A 1:~B 2:new");
}
