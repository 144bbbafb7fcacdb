//! The time of a single task, which can be paused and scaled apart from its clock.
//!
//! Most tasks have no time of their own. A task that was ever paused or scaled has a [`LocalTime`], which is a linear
//! function of its clock's time. `Ctx::now` reads that from then on.
//!
//! The task's waits use its own time only while it *is* paused or scaled. Afterwards their deadlines are converted to
//! the clock's time, so a task that was once stunned costs no more than any other.

use std::cell::Ref;

use super::postponed;
use crate::core::task::{Flags, Record, Stage, TaskRef, family};
use crate::core::wait::{note, pooled, sleep};
use crate::extensions;
use crate::hint::cold_path;
use crate::time::{Change, LocalTime, Moment, Unit, translate};

/// The task's own time, if it was ever paused or scaled.
#[inline]
pub(crate) fn own_time(task: &Record) -> Option<Ref<'_, LocalTime>> {
    Ref::filter_map(task.extra()?.time.borrow(), Option::as_ref).ok()
}

/// What `Ctx::now` returns, and the task's share of this tick.
#[inline]
pub(crate) fn now_and_dt(task: &Record) -> (Moment, u64) {
    let (now, dt) = task.clock().time().last_step();
    own_time(task).map_or((now, dt), |own| own.at(now, dt))
}

/// What `Ctx::now` would give for a task that may have ended, and whose clock a load may have turned back.
pub(crate) fn now_of_any(task: &Record) -> Moment {
    let now = task.clock().now();
    own_time(task).map_or(now, |own| own.now_or_start(now))
}

/// The task's *wait time*: the time in which the deadlines of its waits are measured.
///
/// This also updates the task's view, which is all that a wait reads while the task's code runs. So for a task with its
/// own pace, call this before running its code.
#[inline(always)]
pub(crate) fn wait_time(task: &Record) -> Moment {
    if task.has(Flags::OWN_PACE) {
        cold_path();
        catch_up(task);
    }
    task.home.view().now()
}

#[inline]
fn catch_up(task: &Record) {
    if let Some(own) = own_time(task) {
        task.home.view().set(own.now(task.clock().now()));
    }
}

/// Converts a future deadline from the task's wait time to its clock's time.
#[inline]
pub(in crate::core) fn on_clock(task: &Record, unit: Unit, deadline: u64) -> u64 {
    if !task.has(Flags::OWN_PACE) {
        return deadline;
    }
    let at = own_time(task).map_or(deadline, |own| own.in_parent(unit, deadline));
    at.max(task.clock().now_in(unit) + 1)
}

/// The task's `dt` in this tick, or `None` if the task misses the tick. Its clock must have advanced in this tick. Like
/// [`wait_time`], this updates the task's view.
#[inline]
pub(crate) fn share_of_tick(task: &Record) -> Option<u64> {
    let (now, dt) = task.clock().time().last_step();
    let Some(own) = own_time(task) else {
        return Some(dt);
    };
    if task.has(Flags::OWN_PACE) {
        task.home.view().set(own.now(now));
    }
    (!own.has_missed(task.core().ticks())).then(|| own.dt(now, dt))
}

/// Whether the task or its clock was stopped when this tick began, and has been started since.
#[inline]
pub(crate) fn has_missed(task: &Record, tick: u64) -> bool {
    task.clock().time().has_missed(tick) || own_time(task).is_some_and(|it| it.has_missed(tick))
}

/// Gives the task this time. The deadlines of its waits are left as they are.
pub(in crate::core) fn set_own_time(task: &Record, time: LocalTime) {
    let now = task.clock().now();
    // Near the largest time, converting a deadline to the clock's time could saturate, so a live task keeps its own
    // pace. An ended task is always converted, since a load may turn the clock back to before the origin of its time.
    let can_move = || !task.is_live() || now.nanos.max(time.now(now).nanos) < 1 << 62;
    let keeps_step = time.is_plain() && can_move();
    task.home.make_extra().time.replace(Some(time));
    task.home.use_own_view(!keeps_step);
    task.set(Flags::OWN_PACE, !keeps_step);
    wait_time(task);
}

/// The task's time with its origin moved to now, so that a change to it does not affect the past.
fn time_from_now(task: &Record) -> LocalTime {
    if task.stage() != Stage::Waiting && task.is_live() {
        postponed::pin(task, postponed::start_of_dt(task));
    }
    let (now, dt) = task.clock().time().last_step();
    let mut time = own_time(task).map_or(LocalTime::new(now, dt), |own| *own);
    time.restart(now, dt);
    time
}

/// Changes the task's time. Each of its waits keeps the time that it had left.
fn change_time(task: &Record, change: impl FnOnce(&mut LocalTime)) {
    let mut time = time_from_now(task);
    let from = match task.has(Flags::OWN_PACE) {
        true => time.last_step().0,
        false => task.clock().now(),
    };
    change(&mut time);
    set_own_time(task, time);
    let to = task.home.view().now();
    if from != to {
        note::for_each(task, |_, note| {
            if note.has_deadline() {
                let unit = note.unit();
                note.set_at(translate(note.at(), from.get(unit), to.get(unit)));
            }
        });
    }
}

/// Changes the time of a live task, and sets its timers again.
fn change_pace(task: &TaskRef, change: impl FnOnce(&mut LocalTime)) {
    change_time(task, change);
    sleep::reschedule(task);
    pooled::set_timers(task);
    extensions::task_changed(task);
}

/// Sets the task's speed or its scale.
pub(crate) fn set_factor(task: &TaskRef, change: Change) {
    change_pace(task, |time| time.change(change));
}

/// Sets or clears the task's pause flag or its freeze flag. That takes effect in [`follow_stop_flags`].
pub(crate) fn set_stop_flag(task: &Record, change: Change) {
    if matches!(change, Change::Paused(true) | Change::Frozen(true)) || own_time(task).is_some() {
        let mut time = own_time(task).map_or_else(|| time_from_now(task), |own| *own);
        time.change(change);
        task.home.make_extra().time.replace(Some(time));
    }
}

/// Stops or starts the task, according to its own flags and its parent. Returns whether that changed anything.
pub(crate) fn follow_stop_flags(task: &TaskRef) -> bool {
    let is_paused = own_time(task).is_some_and(|own| own.has_stop_flag())
        || family::parent(task).is_some_and(|parent| parent.has(Flags::PAUSED));
    if is_paused == task.has(Flags::PAUSED) {
        return false;
    }
    task.set(Flags::PAUSED, is_paused);
    let tick = task.core().clocks.tick.get();
    change_pace(task, |time| time.set_stopped(is_paused, tick));
    if sleep::is_in_line(task) || (task.stage() == Stage::Held && !is_paused) {
        sleep::make_ready(task);
    }
    true
}

/// Gives a new task the speed of its parent, and pauses it if its parent is paused.
pub(in crate::core) fn inherit(task: &TaskRef, parent: &Record) {
    if parent.has(Flags::OWN_PACE) {
        let speed = own_time(parent).map_or(1.0, |own| own.speed());
        set_factor(task, Change::Speed(speed));
        follow_stop_flags(task);
    }
}

/// Call this when the task has ended. A wait that outlives it goes on at the pace of its clock.
pub(in crate::core) fn return_to_clock(task: &Record) {
    if task.has(Flags::OWN_PACE) {
        change_time(task, |time| {
            time.change(Change::Speed(1.0));
            time.change(Change::Scale(1.0));
            time.set_stopped(false, task.core().clocks.tick.get());
        });
    }
}
