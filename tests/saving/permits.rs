//! `acquire`: holders, and the line.

use std::cell::Cell;
use std::time::Duration;

use cotick::TaskId;
use cotick::save::ScriptPermit;

use crate::rig::*;

const BENCH: u64 = 1;

async fn worker(s: S, (name, permits): (char, usize)) {
    s.repeat("work", (), async |_| {
        let _bench = s.acquire(BENCH, permits).await;
        say(&s, name);
        s.wait(2).await;
    })
    .await
}

fn shop() -> Rig {
    Rig::new(|it| it.script("worker", worker))
}

fn with_workers<const N: usize>(workers: [(char, usize); N]) -> (Rig, [TaskId; N]) {
    let rig = shop();
    let ids = workers.map(|it| rig.scheduler.task("worker").start(worker, it));
    (rig, ids)
}

/// Moves to a new scheduler before each tick.
fn reloading(mut rig: Rig, ticks: u32) -> String {
    for _ in 0..ticks {
        rig = shop().after(&rig);
        rig.tick();
    }
    rig.run(0)
}

#[test]
fn workers_take_turns_and_only_the_next_is_woken() {
    let workers = || with_workers([('A', 1), ('B', 1), ('C', 1)]).0;
    assert_eq!(reloading(workers(), 8), "1:A 3:B 5:C 7:A");
    let mut rig = workers();
    rig.tick();
    rig.scheduler.notify(BENCH);
    assert_eq!([(); 3].map(|()| rig.tick().resumed), [0, 2, 0]);
}

#[test]
fn the_first_in_line_is_served_by_its_own_limit_and_nobody_passes_it() {
    let (rig, _) = with_workers([('A', 2), ('B', 2), ('C', 1), ('D', 3)]);
    assert_eq!(reloading(rig, 3), "1:A 1:B 3:C 3:D");
}

#[test]
fn a_paused_waiter_is_served_and_keeps_the_permit() {
    let (mut rig, [_, b, _]) = with_workers([('A', 1), ('B', 1), ('C', 1)]);
    rig.run(1);
    rig.scheduler.pause(b);
    assert_eq!(rig.run(6), "");
    rig.scheduler.unpause(b);
    assert_eq!(reloading(rig, 3), "8:B 10:C");
}

#[test]
fn the_end_of_a_holder_or_of_a_waiter_passes_it_on() {
    let (mut rig, [a, b, _]) = with_workers([('A', 1), ('B', 1), ('C', 1)]);
    rig.run(1);
    rig.scheduler.cancel(b);
    rig.scheduler.cancel(a);
    assert_eq!(reloading(rig, 1), "2:C");
}

#[test]
fn a_dropped_wait_leaves_the_line_and_a_permit_that_was_carried_out_goes_with_its_task() {
    thread_local!(static KEPT: Cell<Option<ScriptPermit>> = const { Cell::new(None) });

    async fn script(s: S, (): ()) {
        KEPT.set(Some(s.acquire(BENCH, 1).await));
        say(&s, s.timeout(1, s.acquire(BENCH, 1)).await.is_err());
        s.wait(1).await;
    }
    let mut rig = Rig::new(|it| it.script("main", script).script("worker", worker));
    rig.scheduler.task("hero").start(script, ());
    rig.scheduler.task("worker").start(worker, ('A', 1));
    assert_eq!(rig.run(3), "2:true 3:A");
    rig.scheduler.task("worker").start(worker, ('B', 1));
    KEPT.take();
    assert_eq!(rig.run(2), "5:B");
}

#[test]
fn a_rollback_gives_holders_and_the_line_back() {
    let (mut rig, _) = with_workers([('A', 1), ('B', 1), ('C', 1)]);
    rig.run(3);
    let save = rig.save();
    for ticks in 0..7 {
        rig.run(ticks);
        rig.load(&save);
        assert_eq!(rig.run(6), "5:C 7:A 9:B");
        rig.load(&save);
    }
}

#[test]
fn the_permit_of_a_part_that_starts_again_goes_to_the_next() {
    async fn hog<const NEW: bool>(s: S, (): ()) {
        if !NEW {
            let _bench = s.acquire(BENCH, 1).await;
            s.wait(Duration::MAX).await;
        }
    }
    let mut old = Rig::new(|it| it.script("hog", hog::<false>).script("worker", worker));
    old.scheduler.task("hog").start(hog::<false>, ());
    old.scheduler.task("worker").start(worker, ('A', 1));
    old.run(2);
    for mut new in [
        shop(),
        Rig::new(|it| it.script("hog", hog::<true>).script("worker", worker)),
    ] {
        assert_eq!(new.take_over(&old).len(), 1);
        assert_eq!(new.run(1), "3:A");
    }
}
