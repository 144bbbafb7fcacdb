//! What a save keeps of postponed scripts and of full queues, and the limit on a script's resume.

use std::cell::RefCell;
use std::time::Duration;

use cotick::{Budget, Clock, Remote};

use crate::rig::*;

thread_local!(static REMOTE: RefCell<Option<Remote<World>>> = const { RefCell::new(None) });

async fn mover(s: S, (): ()) {
    s.repeat("move", (), async |_| {
        say(&s, s.call(|cx| cx.dt()).await.as_millis());
        s.wait(1).await;
    })
    .await
}

#[test]
fn the_time_that_a_postponed_script_has_missed_is_saved() {
    let build = || Rig::new(|it| it.script("main", mover).budget(Budget::steps(1)));
    for reloads in [false, true] {
        let mut rig = build();
        let tasks = [(); 3].map(|()| rig.scheduler.task("mover").start(mover, ()));
        for tick in 1..=6 {
            if tick == 4 {
                rig.scheduler.set_speed(tasks[1], 2.0);
            }
            if reloads {
                rig = build().after(&rig);
            }
            rig.tick();
        }
        assert_eq!(rig.run(0), "1:10 2:20 3:30 4:30 5:50 6:30");
    }
}

#[test]
fn a_load_gives_the_queue_of_spawns_the_room_that_it_had() {
    let build = || Rig::new(|it| it.max_tasks(2));
    let first = build();
    let queued = ['A', 'B'].map(|name| first.scheduler.remote().task("queued").start(ticker, name));
    first.scheduler.cancel(queued[0]);
    for mut rig in [build().after(&first), first] {
        rig.scheduler.remote().task("third").start(ticker, 'C');
        assert_eq!(rig.run(1), "1:B");
        assert_eq!(rig.failures()[0].name(), "third");
    }
}

#[test]
fn a_loaded_timer_is_in_rings_and_is_cancelled_after_its_target() {
    let mut old = Rig::plain();
    let [a, b] = [(); 2].map(|()| old.scheduler.add_clock());
    let target = old.scheduler.task("target").start(holder, 'a');
    let endless = (old.scheduler.scale(target, 0.5)).lasting(Duration::MAX, Clock::MAIN);
    old.scheduler.freeze(a).lasting(50, b);
    old.run(1);
    let mut rig = Rig::plain().after(&old);
    rig.scheduler.freeze(b).lasting(50, a);
    rig.scheduler.cancel(target);
    rig.run(300);
    assert_eq!(rig.failures().len(), 1);
    assert!(!rig.scheduler.is_live(endless));
}

#[test]
fn what_a_saved_undo_spawns_lives_on_its_ended_scripts_clock() {
    fn leave_heir(_: &mut World, (): ()) {
        REMOTE.take().unwrap().task("heir").start(ticker, 'H');
    }

    async fn parent(s: S, (): ()) {
        let _undo = s.defer(leave_heir, ());
        s.wait(Duration::MAX).await;
    }

    let build = || Rig::new(|it| it.script("main", parent).undo("heir", leave_heir));
    let mut old = build();
    let level = old.scheduler.add_clock();
    let task = old.scheduler.task("parent").clock(level).start(parent, ());
    old.run(1);
    old.scheduler.cancel(task);
    let mut rig = build().after(&old);
    REMOTE.set(Some(rig.scheduler.remote()));
    assert_eq!(rig.run(1), "2:H");
    assert_eq!(rig.scheduler.inspect().tasks[0].clock, level);
}

#[test]
fn a_round_that_keeps_starting_short_tasks_keeps_its_save_small() {
    async fn spark(_: S, (): ()) {}

    async fn script(s: S, (): ()) {
        s.each_tick(|_, _| {
            REMOTE.with_borrow(|it| _ = it.as_ref().unwrap().task("spark").start(spark, ()))
        })
        .await
    }
    let mut rig = Rig::new(|it| it.script("main", script).script("spark", spark));
    REMOTE.set(Some(rig.scheduler.remote()));
    rig.scheduler.task("hero").start(script, ());
    rig.run(5);
    let size = rig.bytes().len();
    rig.run(500);
    assert!(rig.bytes().len() < size + 20);
}

mod scale {
    use super::*;

    #[test]
    fn a_script_that_makes_1_048_576_steps_or_rounds_in_one_resume_fails() {
        async fn spin(s: S, in_rounds: bool) {
            let _undo = s.defer(undo, 'a');
            if in_rounds {
                s.repeat("spin", (), async |_| {}).await;
            }
            loop {
                s.get(|_| ()).await;
            }
        }

        for in_rounds in [true, false] {
            let mut rig = Rig::new(|it| it.script("spin", spin));
            rig.scheduler.task("spin").start(spin, in_rounds);
            assert_eq!(rig.run(2), "1:undo-a");
            let failures = rig.failures();
            let message = failures.last().unwrap().message();
            assert!(
                message.contains("1,048,576") && message.contains(file!()),
                "{message}"
            );
            assert_eq!(rig.tick().live, 0);
        }
    }

    #[test]
    fn a_plain_loop_is_reported_at_4096_awaits_and_stopped_at_the_limit() {
        async fn endless(s: S, (): ()) {
            loop {
                for _ in 0..1023 {
                    s.get(|_| ()).await;
                }
                s.wait(1).await;
            }
        }
        let mut rig = Rig::running(endless);
        let reports = Vec::from_iter((0..1025).map(|_| rig.tick()));
        assert_eq!(
            (reports[4].failed, reports[1023].live, reports[1024].live),
            (1, 1, 0)
        );
        let failures = rig.failures();
        assert!(failures.len() == 2 && failures.iter().all(|it| it.message().contains("`repeat`")));
    }
}
