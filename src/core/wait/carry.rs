//! The *carry*: the time by which a wait ended late, which is subtracted from the task's next wait.

use std::cell::Cell;

use crate::core::inbox::active::with_innermost;
use crate::core::task::{Flags, Record};
use crate::core::time::pace;
use crate::time::Unit;

/// The nanoseconds that the last wait in this branch of this resume has overshot.
///
/// It is a thread-local, because `race` and `join` keep a value for each branch, and have no access to the scheduler. A
/// resume in which it becomes non-zero is marked `Unsettled`, so that the run loop resets it afterwards.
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

/// Call this when a wait of `maker` has ended. Sets the carry, so that the task being resumed, in whichever scheduler,
/// continues from the wait's exact end. That is `slack` after its deadline.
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
