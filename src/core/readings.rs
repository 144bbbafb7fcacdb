//! Read-only queries about tasks and clocks. They allocate only to admit a queued spawn.

use std::rc::Rc;

use super::Core;
use super::inbox::mail;
use super::task::{Flags, Record, Stage, TaskRef, family};
use super::time::{ClockState, pace};
use super::wait::{note, sleep};
use crate::time::{NEVER, Span, Unit, nanos, times};
use crate::values::{Clock, Owner, Status, TargetKind, TaskId, WaitKind};

/// How many tasks are live, queued spawns included.
pub(crate) fn live(core: &Rc<Core>) -> usize {
    mail::admit_spawns_for(core, TargetKind::Clock(Clock::MAIN));
    core.tasks.live()
}

/// The live task with this id, which may be that of a queued spawn.
pub(crate) fn find(core: &Rc<Core>, id: TaskId) -> Option<TaskRef> {
    mail::admit_spawns_for(core, TargetKind::Task(id));
    core.find(id)
}

pub(crate) fn oldest_of(core: &Rc<Core>, owner: Owner) -> Option<TaskRef> {
    mail::admit_spawns_for(core, TargetKind::Owner(owner));
    family::oldest_of(core, owner)
}

/// A clock's nanoseconds, and what the latest tick added to them.
pub(crate) fn time_on(core: &Core, clock: Clock) -> (u64, u64) {
    let step = core.clocks.find(clock).map(|it| it.time().last_step());
    step.map_or((0, 0), |(now, dt)| (now.nanos, dt))
}

/// Whether a task or a clock is paused, and the speed that it has when it is not.
#[derive(Clone, Copy)]
pub(crate) struct Pace {
    pub is_paused: bool,
    pub speed: f32,
}

impl Pace {
    pub const NORMAL: Self = Self {
        is_paused: false,
        speed: 1.0,
    };

    pub fn of_task(task: &Record) -> Self {
        let own = Self {
            is_paused: task.has(Flags::PAUSED),
            speed: pace::own_time(task).map_or(1.0, |own| own.pace()),
        };
        own.on(&task.share_clock())
    }

    /// Combines this pace with that of a clock and of the clocks above it.
    pub fn on(self, clock: &Rc<ClockState>) -> Self {
        Self {
            is_paused: self.is_paused || clock.is_stopped(),
            speed: (clock.and_above().map(|it| it.time().pace())).fold(self.speed, times),
        }
    }
}

/// How far off the task's nearest deadline is.
pub(crate) fn time_left(task: &Record) -> Option<Span> {
    let (now, mut nearest) = (pace::wait_time(task), None);
    note::for_each(task, |_, note| {
        if note.is_polled() && note.at() != NEVER && note.is_end_of_wait() {
            let (unit, left) = (note.unit(), note.left(now));
            let weight = match unit {
                Unit::Ticks => nanos(task.core().config.tick_length),
                Unit::Nanos => 1,
            };
            let this = (u128::from(left) * u128::from(weight), unit, left);
            nearest = Some(nearest.map_or(this, |nearest| this.min(nearest)));
        }
    });
    nearest.map(|(_, unit, left)| Span::of(unit, left))
}

pub(crate) fn status(task: &Record) -> Status {
    match task.stage() {
        Stage::Finished => Status::Finished,
        Stage::Failed | Stage::Panicked | Stage::NoRoom => Status::Failed,
        Stage::Cancelled | Stage::TooLate => Status::Cancelled,
        _ if task.is_running() => Status::Running,
        _ if task.has(Flags::PAUSED) || task.clock().is_stopped() => Status::Paused,
        _ if !sleep::is_asleep(task) => Status::Ready,
        _ if is_backing_off(task) => Status::BackingOff,
        _ => Status::Waiting,
    }
}

fn is_backing_off(task: &Record) -> bool {
    let (now, mut is_backing_off) = (pace::wait_time(task), false);
    note::for_each(task, |_, note| {
        is_backing_off |=
            note.is_polled() && note.kind() == Some(WaitKind::Backoff) && !note.is_due(now);
    });
    is_backing_off
}

/// If the task is postponed: the tick since which it has been, and a key that sorts by its turn in its lane.
#[inline]
pub(crate) fn postponement(task: &Record) -> Option<(u64, (u64, u64))> {
    // If its clock has stopped since the last pass, the next pass takes the task out of line.
    if !sleep::is_in_line(task) || task.clock().was_stopped.get() {
        return None;
    }
    let (mark, turn) = task.core().lanes.of(task.priority()).postponement(task)?;
    Some((mark.since, turn))
}
