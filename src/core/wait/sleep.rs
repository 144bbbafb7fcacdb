//! How a task falls asleep, and how it gets back in line.
//!
//! Invariant: a `Waiting` task has one timer in each unit, for the earliest of its awaited near notes, unless that
//! deadline can never come. A task in any other stage has no timer.

use super::pooled::{self, POOLED_TIMER};
use super::{NoteState, note, skip};
use crate::core::Core;
use crate::core::task::{Flags, Record, Stage, TaskRef, end};
use crate::core::time::{ClockState, pace, postponed};
use crate::store::NONE;
use crate::time::{Moment, NEVER, Unit};

/// The earliest future deadline in each unit, among the awaited near notes. Notes that are already due are marked as
/// `Fired`.
#[inline(always)]
fn earliest(task: &Record, now: Moment) -> Moment {
    let (mut ticks, mut nanos) = (NEVER, NEVER);
    note::for_each_near(
        task,
        #[inline(always)]
        |note| {
            if note.state() == NoteState::Awaited {
                match (note.unit(), note.at()) {
                    (Unit::Ticks, at) if at > now.ticks => ticks = ticks.min(at),
                    (Unit::Nanos, at) if at > now.nanos => nanos = nanos.min(at),
                    _ => note.set_state(NoteState::Fired),
                }
            }
        },
    );
    Moment { ticks, nanos }
}

/// The task must be `Waiting`, and have no timers.
#[inline(always)]
fn add_timers(task: &Record, deadlines: Moment) {
    for unit in [Unit::Ticks, Unit::Nanos] {
        if deadlines.get(unit) != NEVER
            && let at = pace::on_clock(task, unit, deadlines.get(unit))
            && at != NEVER
        {
            task.positions[unit as usize].set(task.clock().add_timer(task.slot(), unit, at));
        }
    }
}

/// Takes a live task that is not running off its list, or removes its timers. It is left `Waiting`.
#[inline(always)]
pub(crate) fn unlist(task: &TaskRef) {
    if task.stage() != Stage::Waiting {
        return take_off_list(task);
    }
    if task.positions[0].get() & task.positions[1].get() != NONE {
        remove_timers(task);
    }
}

#[inline(never)]
fn remove_timers(task: &Record) {
    let clock = task.clock();
    let [in_ticks, in_time] = [0, 1].map(|unit| task.positions[unit].replace(NONE));
    if in_ticks != NONE {
        clock.remove_timer(Unit::Ticks, in_ticks);
    }
    if in_time != NONE {
        clock.remove_timer(Unit::Nanos, in_time);
    }
}

#[inline(never)]
fn take_off_list(task: &TaskRef) {
    match task.stage() {
        Stage::InLine | Stage::Staying => task.core().lanes.of(task.priority()).remove(task),
        Stage::PutOff => task.core().put_off.remove(task),
        Stage::HeldByClock => task.clock().held.remove(task),
        stage => debug_assert_eq!(stage, Stage::Held),
    }
    task.set_waiting();
    postponed::pin(task, None);
}

/// Puts a task to sleep after a resume that ended in a wait. The task must have just been made `Waiting`. Returns
/// `true`, and sets no timers, if it is due in the next tick and can stay in the lane that is being served.
#[inline(always)]
pub(in crate::core) fn suspend(task: &TaskRef, priority: i8) -> bool {
    if task.has(Flags::CANCEL_REQUESTED | Flags::WOKE_ITSELF | Flags::SKIPPING) {
        suspend_unusual(task);
        return false;
    }
    let now = pace::wait_time(task);
    let deadlines = earliest(task, now);
    let stays = deadlines.ticks == now.ticks + 1
        && task.priority() == priority
        && !task.has(Flags::PAUSED)
        && !task.clock().is_stopped();
    if !stays {
        add_timers(task, deadlines);
    }
    stays
}

#[cold]
fn suspend_unusual(task: &TaskRef) {
    if task.has(Flags::CANCEL_REQUESTED) {
        return end::cancel_tree(task);
    } else if task.has(Flags::WOKE_ITSELF) {
        task.set(Flags::WOKE_ITSELF, false);
        put_off(task);
    }
    if task.has(Flags::SKIPPING) {
        skip::skip_waits(task);
    }
    reschedule(task);
}

/// Call this when a task's near notes or its time have changed.
#[inline]
pub(crate) fn reschedule(task: &TaskRef) {
    if task.is_running() {
        task.set_stage(Stage::Unsettled);
    } else if is_asleep(task) {
        set_timers_anew(task);
    }
}

#[inline(never)]
fn set_timers_anew(task: &TaskRef) {
    unlist(task);
    add_timers(task, earliest(task, pace::wait_time(task)));
}

/// Whether it is `Waiting`, or has stayed in its lane for a tick that is yet to come.
#[inline]
pub(crate) fn is_asleep(task: &Record) -> bool {
    match task.stage() {
        Stage::Waiting => true,
        Stage::Staying => task.core().pass.is_since_time_advanced(task.last_resume()),
        _ => false,
    }
}

/// Whether it is in a lane, and may run in this pass.
#[inline]
pub(crate) fn is_in_line(task: &Record) -> bool {
    matches!(task.stage(), Stage::InLine | Stage::Staying) && !is_asleep(task)
}

/// Fires timers that have been taken off a clock which has just advanced.
#[inline(never)]
pub(in crate::core) fn fire(core: &Core, timers: &mut [u32], unit: Unit) {
    let mut of_tasks = timers.len();
    if core.pooled_notes.borrow().may_have_timers() {
        timers.sort_unstable_by_key(|&timer| timer >= POOLED_TIMER);
        of_tasks = timers.partition_point(|&timer| timer < POOLED_TIMER);
    }
    let (of_tasks, of_notes) = timers.split_at_mut(of_tasks);
    core.tasks.visit(of_tasks, |task| {
        task.positions[unit as usize].set(NONE);
        if task.has(Flags::OWN_PACE) {
            return fire_at_own_pace(&task);
        }
        unlist(&task);
        core.lanes.join(task, None);
    });
    if !of_notes.is_empty() {
        pooled::fire_timers(core, of_notes);
    }
}

/// Near the largest time, the timer on the clock can fire before the deadline in the task's own time.
#[inline(never)]
fn fire_at_own_pace(task: &TaskRef) {
    match has_due_wait(task) {
        true => make_ready(task),
        false => set_timers_anew(task),
    }
}

fn has_due_wait(task: &Record) -> bool {
    let (now, mut has_due) = (pace::wait_time(task), false);
    note::for_each_near(task, |note| {
        has_due |= note.state() == NoteState::Awaited && note.is_due(now);
    });
    has_due
}

/// Does what calling the task's waker does.
pub(crate) fn wake(task: &TaskRef) {
    task.set(Flags::READY_BY_SKIP, false);
    if task.is_running() {
        task.set(Flags::WOKE_ITSELF, true);
        task.unsettle();
    } else if is_asleep(task) {
        make_ready(task);
    }
}

/// Puts in line a live task that is not running, from whichever list it is on. If it may not run now, it is held or put
/// off.
#[inline]
pub(crate) fn make_ready(task: &TaskRef) {
    unlist(task);
    line_up(task);
}

/// Does what [`make_ready`] does, for a task that is on no list and has no timers.
#[inline(always)]
pub(in crate::core) fn line_up(task: &TaskRef) {
    let (core, clock) = (task.core(), task.clock());
    let chain = core.pass.next_chain();
    if clock.is_stopped() {
        clock.held.push(task, Stage::HeldByClock);
    } else if task.has(Flags::PAUSED) {
        task.set_stage(Stage::Held);
    } else if chain.is_some_and(|chain| chain > core.config.max_chain)
        || (core.pass.has_advanced() && pace::has_missed(task, core.ticks()))
    {
        put_off(task);
    } else {
        core.lanes.join(task.clone(), chain);
        if chain.is_some() && task.priority() > core.pass.priority() {
            core.stop_run();
        }
    }
}

/// Puts off a task until the next tick. The task must be on no list.
#[inline(never)]
pub(in crate::core) fn put_off(task: &TaskRef) {
    task.core().put_off.push(task, Stage::PutOff);
}

/// Takes the tasks of clocks that have stopped out of their lanes, and lets in those of clocks that have
/// started.
#[inline]
pub(in crate::core) fn follow_toggled_clocks(core: &Core) {
    while let Some(clock) = core.clocks.pop_toggled() {
        follow_clock(core, &clock);
    }
}

#[cold]
#[inline(never)]
fn follow_clock(core: &Core, clock: &ClockState) {
    if clock.was_stopped.take() {
        leave_lanes(core, clock);
    }
    if !clock.is_stopped() {
        clock.held.sort();
        std::iter::from_fn(|| clock.held.pop()).for_each(|task| make_ready(&task));
    }
}

/// Takes a clock's tasks out of their lanes. They lose their places even if the clock has already started again.
#[cold]
fn leave_lanes(core: &Core, clock: &ClockState) {
    let mut tasks = Vec::new();
    match clock.has_fewer_members_than(core.lanes.len()) {
        true => clock.list_members(u64::MAX, &mut tasks),
        false => core.lanes.list_tasks(&mut tasks),
    }
    let is_in_lane = |task: &TaskRef| matches!(task.stage(), Stage::InLine | Stage::Staying);
    tasks.retain(|task| std::ptr::eq(task.clock(), clock) && is_in_lane(task));
    tasks.sort_unstable_by_key(|task| task.key());
    for task in &tasks {
        match is_asleep(task) {
            true => set_timers_anew(task),
            false => make_ready(task),
        }
    }
    core.interrupt();
}
