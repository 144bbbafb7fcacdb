//! Carried time: what a wait has overshot is taken off the task's next one.

use std::cell::Cell;

use crate::core::inbox::active::with_innermost;
use crate::core::task::{Flags, Record};
use crate::core::time::pace;
use crate::time::Unit;

/// The nanoseconds that the last wait in this branch of this resume has overshot.
///
/// It belongs to the thread, because `race` and `join` share it out among their branches, and they know no
/// scheduler. A resume in which it becomes more than zero is unsettled, and the run loop then resets it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Carry(pub u64);

thread_local! {
    static CARRY: Cell<u64> = const { Cell::new(0) };
}

impl Carry {
    pub const NONE: Self = Self(0);

    #[inline(always)]
    pub fn get() -> Self {
        Self(CARRY.get())
    }

    #[inline(always)]
    pub fn set(self) {
        CARRY.set(self.0);
    }
}

/// A wait of `maker`'s has ended. The task that is being resumed, in whichever scheduler, goes on from that
/// wait's exact end, which is `slack` after its deadline.
#[inline(never)]
pub(super) fn take_overshoot(maker: &Record, unit: Unit, at: u64, slack: u32) {
    let running = with_innermost(|core| core.current.get()).flatten();
    if let Some(task) = running.filter(|task| task.is_running() && !task.has(Flags::SKIPPING)) {
        let late = match unit {
            Unit::Nanos => pace::wait_time(maker).nanos.saturating_sub(at),
            Unit::Ticks => u64::MAX,
        };
        let dt = pace::now_and_dt(&task).1;
        Carry(late.saturating_sub(slack.into()).min(dt)).set();
        task.unsettle();
    }
}
