//! Every way in which the working tree may differ from the release.
//!
//! The interpreter calls [`meet`] just before a program could show one. The comparison ends there,
//! but the program runs on, under all of its own checks. A false alarm only shortens a comparison.
//!
//! What the manual does not promise at all is kept out of the trace instead: by `describe.rs`, and by
//! probes that have no name.

use serde::{Deserialize, Serialize};

use crate::trace;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Allowed {
    /// `run_until` ticks by the real time that has passed.
    RealTime,
    /// A trap springs in code that cotick may run when it likes: the stopwatch, a waker, or the
    /// destructor or `clone` of a probe that has no name.
    UnpromisedCallback,
    /// A wait is polled after the task that made it has ended, and some time was paused or scaled.
    /// The release forgets that task's pauses and speed. The wait may instead keep what it had left.
    WaitOutlivesMaker,
    /// A clock is used up. Nothing is promised of a task whose own time lags behind it.
    UsedUpClock,
    /// Two arms of a `FuturesUnordered` are woken before it is polled. It polls them in the order of
    /// those wakes, which is not promised.
    OrderOfForeignWakes,
    /// Skipping is turned off before a skipped wait has been polled. That may cost an empty resume.
    SkipTakenBack,
}

pub fn meet(allowed: Allowed) {
    meet_at(trace::len(), allowed);
}

/// For what is noticed only afterwards: ends the comparison after so many events.
pub fn meet_at(events: usize, allowed: Allowed) {
    trace::with(|trace| {
        if trace.allowed.is_none_or(|(earlier, _)| events < earlier) {
            trace.allowed = Some((events, allowed));
        }
    });
}
