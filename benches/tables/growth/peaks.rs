//! What a scheduler keeps of a peak that has passed.

use std::hint::black_box;

use cotick::{Ctx, Owner, Scheduler, Task, secs};

use super::calls::sleeper;
use super::gauge::Gauge;
use crate::harness::counting;
use crate::harness::table::Sample;

const QUIET_TICKS: u32 = 600;
const SURVIVORS: u32 = 10;

/// A scheduler in which n tasks with owners have just ended, and one of the ten that stay. Those were
/// spawned at even steps among the rest, so that they hold on to as much as ten can.
fn after_a_peak(n: u32) -> (Scheduler, Task<()>) {
    let mut scheduler = Scheduler::new();
    let mut survivor = None;
    for index in 1..=n {
        let owner = Owner::new(index.into());
        scheduler
            .task("crowd")
            .owner(owner)
            .spawn(async |cx: Ctx| cx.wait(secs(0.1)).await);
        if index.is_multiple_of(n.div_ceil(SURVIVORS)) {
            survivor = Some(scheduler.spawn(sleeper));
        }
    }
    while scheduler.tick().live > SURVIVORS as usize {}
    (scheduler, survivor.expect("n is positive"))
}

fn idle(scheduler: &mut Scheduler) {
    for _ in 0..QUIET_TICKS {
        scheduler.tick();
    }
}

fn count_idling(mut gauge: Gauge, scheduler: &mut Scheduler) -> Sample {
    for _ in 0..QUIET_TICKS {
        gauge.count(|| _ = scheduler.tick());
    }
    gauge.read(QUIET_TICKS)
}

/// The 600 ticks after n tasks have ended, in which their memory is given back.
pub fn ebb(gauge: Gauge, n: u32) -> Sample {
    count_idling(gauge, &mut after_a_peak(n).0)
}

/// `inspect`, after those ticks.
pub fn inspect(mut gauge: Gauge, n: u32) -> Sample {
    let (mut scheduler, _) = after_a_peak(n);
    idle(&mut scheduler);
    gauge.count(|| drop(black_box(scheduler.inspect())));
    gauge.read(1)
}

/// The scheduler is then dropped, and one `Task` is kept. The bytes are those that it holds.
pub fn handle(mut gauge: Gauge, n: u32) -> Sample {
    let (mut scheduler, task) = after_a_peak(n);
    idle(&mut scheduler);
    drop(scheduler);
    let bytes = counting::bytes() as f64;
    gauge.count(|| drop(task));
    Sample {
        bytes,
        ..gauge.read(1)
    }
}

/// A wave of n short tasks comes every 300 ticks. The fifth is counted, and should allocate nothing.
pub fn waves(mut gauge: Gauge, n: u32) -> Sample {
    let mut scheduler = Scheduler::new();
    scheduler.spawn(sleeper);
    let mut wave = || {
        for index in 0..n {
            scheduler.spawn(async move |cx| cx.wait(1 + index % 5).await);
        }
        (0..300).for_each(|_| _ = scheduler.tick());
    };
    (0..4).for_each(|_| wave());
    gauge.count(wave);
    gauge.read(n)
}

/// The 600 ticks after n calls have passed through the `Remote` queue.
pub fn remote(gauge: Gauge, n: u32) -> Sample {
    let mut scheduler = Scheduler::new();
    let remote = scheduler.remote();
    for index in 0..n {
        remote.cancel(Owner::new(index.into()));
    }
    scheduler.tick();
    count_idling(gauge, &mut scheduler)
}
