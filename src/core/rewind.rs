//! Sets the core's state from plain data, and reads that data. A save and a load are built on this.
//!
//! A load calls [`detach`] on every task, then [`set_counts`], and sets the clocks. Then it restores each task's state
//! and waits, and calls [`attach`] on it. None of that runs user code.

use std::rc::Rc;

use super::Core;
use super::task::{Flags, Record, Stage, TaskRef};
use super::time::{ClockState, pace};
use super::wait::{pooled, sleep};
use crate::time::{LocalTime, Unit};
use crate::values::Clock;

/// What the scheduler has counted so far.
pub(crate) struct Counts {
    pub tick: u64,
    pub resumes: u64,
    /// The resumes of the latest tick and its flushes.
    pub steps: u64,
    /// The failures that the hook has seen, and no report has counted.
    pub failed: usize,
    /// The last tick for which a refused spawn was reported.
    pub refusal_reported_in: u64,
    /// The queued spawns that were admitted since the last pass.
    pub admitted_early: usize,
    pub next_clock: u64,
    pub last_ticket: u64,
    pub jitter: u64,
    /// For each period, how many rhythms were staggered.
    pub crowds: Vec<(Unit, u64, u64)>,
}

pub(crate) fn counts(core: &Core) -> Counts {
    let (jitter, crowds) = core.rng.borrow().state();
    Counts {
        tick: core.ticks(),
        resumes: core.pass.resumes(),
        steps: core.pass.resumes() - core.budget.borrow().resumes_before_tick(),
        failed: core.failures.delivered.get(),
        refusal_reported_in: core.failures.refusal_reported_in.get(),
        admitted_early: core.inbox.admitted_early(),
        next_clock: core.clocks.next_number.get(),
        last_ticket: core.awaiters.borrow().last_ticket,
        jitter,
        crowds,
    }
}

/// Every task must have been [detached](detach).
pub(crate) fn set_counts(core: &Core, counts: &Counts) {
    core.lanes.reset();
    core.unconfirmed.clear();
    while let Some(clock) = core.clocks.pop_toggled() {
        clock.was_stopped.set(false);
    }
    core.pass.rewind(counts.tick, counts.resumes);
    core.clocks.tick.set(counts.tick);
    (core.budget.borrow_mut()).restore(counts.resumes - counts.steps);
    (core.failures.refusal_reported_in).set(counts.refusal_reported_in);
    core.inbox.set_admitted_early(counts.admitted_early);
    core.clocks.next_number.set(counts.next_clock);
    core.awaiters.borrow_mut().last_ticket = counts.last_ticket;
    core.rng.borrow_mut().restore(counts.jitter, &counts.crowds);
    set_failed(core, counts.failed);
}

pub(crate) fn set_failed(core: &Core, failed: usize) {
    core.failures.delivered.set(failed);
}

/// The clock with this id, which is added under `parent` if it is not there.
pub(crate) fn find_or_add_clock(
    core: &Rc<Core>,
    id: Clock,
    parent: Option<Clock>,
) -> Rc<ClockState> {
    if core.clocks.find(id).is_none() {
        let next_number = core.clocks.next_number.replace(id.number);
        core.clocks.add(core, parent);
        core.clocks.next_number.set(next_number);
    }
    core.clocks.find(id).expect("its parent is there")
}

/// The time of the clock's parent must be set first.
pub(crate) fn set_clock_time(clock: &ClockState, time: LocalTime) {
    clock.set_time(time);
}

/// Takes a live task off its list, and removes all its timers.
#[inline]
pub(crate) fn detach(task: &TaskRef) {
    sleep::unlist(task);
    pooled::remove_timers(task);
}

/// Whether a task is ready, and how it is listed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Readiness {
    Asleep,
    Ready,
    PutOff,
    /// Since this tick.
    Postponed(u64),
}

/// Returns `Ready` for a postponed task too.
#[inline]
pub(crate) fn readiness(task: &Record) -> Readiness {
    match task.stage() {
        _ if sleep::is_asleep(task) => Readiness::Asleep,
        Stage::PutOff => Readiness::PutOff,
        _ => Readiness::Ready,
    }
}

/// The task must be detached.
#[inline]
pub(crate) fn set_turn(task: &Record, priority: i8, last_resume: u64) {
    task.set_priority(priority);
    task.set_last_resume(last_resume);
}

/// The task must be detached. Set the deadlines of its waits after this call.
pub(crate) fn set_own_time(task: &Record, time: LocalTime) {
    task.set(Flags::PAUSED, time.is_stopped());
    pace::set_own_time(task, time);
}

/// Gives a detached task its timers, or its place on a list. Attach the postponed tasks first, in the order of their
/// turns, and then the ready ones.
#[inline]
pub(crate) fn attach(task: &TaskRef, readiness: Readiness) {
    pooled::set_timers(task);
    match readiness {
        Readiness::Asleep => sleep::reschedule(task),
        Readiness::PutOff => {
            sleep::unlist(task);
            sleep::put_off(task);
        }
        Readiness::Postponed(since) if !task.has(Flags::PAUSED) && !task.clock().is_stopped() => {
            sleep::unlist(task);
            let resumes_before = task.core().budget.borrow().resumes_before_tick();
            (task.core().lanes).restore_postponed(task.clone(), since, resumes_before);
        }
        _ => sleep::make_ready(task),
    }
}
