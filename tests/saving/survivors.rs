//! What an ordinary task has left behind may outlive a load, which turns back time and reuses numbers.

use std::cell::Cell;
use std::future::pending;
use std::rc::Rc;

use cotick::{Backoff, Ctx, Status};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};

use crate::rig::*;

/// What a task with this speed has made in tick 4, after a load has gone back to tick 0.
fn survivor<T: 'static>(speed: f32, make: fn(&Ctx<World>) -> T) -> (Rig, T) {
    let (mut rig, shelf) = (Rig::plain(), Rc::new(Cell::new(None)));
    let (save, same) = (rig.save(), shelf.clone());
    rig.run(3);
    let maker = rig.scheduler.spawn(async move |cx| {
        same.set(Some(make(&cx)));
        pending::<()>().await;
    });
    rig.scheduler.set_speed(&maker, speed);
    rig.run(2);
    rig.load(&save);
    (rig, shelf.take().unwrap())
}

#[test]
fn a_rhythm_of_a_scaled_task_beats_on_after_a_load() {
    let (mut rig, mut rhythm) = survivor(0.5, |cx| cx.every(3));
    rig.scheduler.spawn(async move |cx| {
        let periods = rhythm.next().await;
        cx.with(|world| world.note(periods));
    });
    assert_eq!(rig.run(9), "3:1");
}

#[test]
fn a_wait_of_a_task_whose_time_had_run_out_ends_after_a_load() {
    let (mut rig, wait) = survivor(f32::MAX, |cx| cx.wait(3));
    let heir = rig.scheduler.spawn(async move |_| wait.await);
    rig.run(9);
    assert_eq!(heir.status(), Status::Finished);
}

#[test]
fn an_old_each_tick_leaves_the_waker_of_a_task_with_the_same_number_alone() {
    let (mut rig, old) = survivor(1.0, |cx| cx.each_tick(|_, _| {}).boxed_local());
    rig.scheduler.spawn(async |cx| {
        let mut all = FuturesUnordered::from_iter([cx.each_tick(|world, _| world.tick == 3)]);
        all.next().await;
        cx.with(|world| world.note("found"));
    });
    rig.run(1);
    drop(old);
    assert_eq!(rig.run(3), "3:found");
}

#[test]
fn an_old_handle_leaves_the_panic_of_a_task_with_the_same_number_alone() {
    let mut rig = Rig::plain();
    let save = rig.save();
    let old = rig.scheduler.spawn(|cx| cx.each_tick(|_, _| {}));
    rig.run(1);
    rig.load(&save);
    let new = (rig.scheduler.task("new")).spawn_restarting(Backoff::constant(9), |cx| {
        cx.each_tick(|_, _| panic!("boom"))
    });
    assert_eq!(new.id(), old.id());
    let first = rig.scheduler.task("first");
    first.priority(cotick::Priority::HIGH).spawn(async |cx| {
        cx.wait(1).await;
        drop(old);
    });
    rig.run(2);
    assert_eq!(new.status(), Status::BackingOff);
    assert_eq!(rig.failures().len(), 1);
}

#[test]
fn an_old_id_makes_no_task_the_child_of_a_younger_one() {
    let mut rig = Rig::plain();
    let (save, remote) = (rig.save(), rig.scheduler.remote());
    let [_, second] = ['A', 'B'].map(|name| remote.task("old").start(ticker, name));
    rig.load(&save);
    remote.task("child").child_of(second).start(ticker, 'C');
    remote.task("parent").start(ticker, 'P');
    assert_eq!(Rig::plain().after(&rig).run(1), "1:P");
}
