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
    /// Speeds multiply to more than a million, or a tick to more than ten years. The release has no limits.
    ExtremeTime,
    /// An undo spawns a task and names no clock. If its own task has ended, the release takes the main one.
    UndoSpawns,
    /// A second lasting effect may stop timers. The release lets those stop each other's for ever.
    RingOfEffects,
    /// A task or a clock gets an effect that lasts for ever. The release keeps its timer after that ends.
    EndlessTimer,
    /// More than `max_tasks` spawns may be queued. The release queues them all.
    FullQueue,
    /// A spawn names a parent while others are queued, near `max_tasks`. It may admit those, or not.
    RefusedOnAdmission,
    /// A waker from before a load is called. In the release it may wake a task that has the old one's id.
    WakerOutlivesLoad,
    /// A closure of `each_tick` polls a wait by hand. Under which task that is listed is not promised.
    PolledInClosure,
    /// A script makes a call that the release lacks.
    NewCall,
    /// A task notifies while several scripts may wait. The release wakes them in spawn order.
    OrderOfNotify,
    /// The hook hears of a failure during a load. The release forgets those that were waiting.
    FailureBeforeLoad,
    /// A patch has changed a script's calls and not its awaits. The release does not notice.
    TrailDiffers,
}

/// Begins an event that has a reading which the release takes differently, and that no program acts on:
/// `dt` after a pass that postponed tasks.
pub const NEW_READING: &str = "  reads ";

/// The events as they are held against the release's.
pub fn without_new_readings(events: &[String]) -> Vec<String> {
    let blur = |event: &String| match event.starts_with(NEW_READING) {
        true => NEW_READING.to_owned(),
        false => event.clone(),
    };
    events.iter().map(blur).collect()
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
