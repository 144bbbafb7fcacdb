//! A crowd of tasks in `Watch::until`.

use cotick::Scheduler;
use cotick::sync::Watch;

use super::gauge::Gauge;
use crate::harness::table::Sample;

const TICKS: u32 = 10;

fn crowd(n: u32) -> (Scheduler, Watch<bool>) {
    let (mut scheduler, gate) = (Scheduler::new(), Watch::new(false));
    for _ in 0..n {
        let opened = gate.until(|&is_open| is_open);
        scheduler.spawn(|_| opened);
    }
    scheduler.tick();
    scheduler.tick();
    (scheduler, gate)
}

/// n tasks wait on a watch that nobody sets.
pub fn idle(mut gauge: Gauge, n: u32) -> Sample {
    let (mut scheduler, _gate) = crowd(n);
    for _ in 0..TICKS {
        gauge.count(|| assert_eq!(scheduler.tick().resumed, 0));
    }
    gauge.read(TICKS)
}

/// The watch is set before each tick, and all n checks fail.
pub fn set(mut gauge: Gauge, n: u32) -> Sample {
    let (mut scheduler, gate) = crowd(n);
    let mut frame = || {
        gate.set(false);
        assert_eq!(scheduler.tick().resumed, n as usize);
    };
    (0..TICKS).for_each(|_| frame());
    (0..TICKS).for_each(|_| gauge.count(&mut frame));
    gauge.read(n * TICKS)
}
