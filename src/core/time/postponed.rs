//! The game time that passes while a task is postponed. Its next resume gets that in `Ctx::dt`.
//!
//! Postponing a task and resuming it touch nothing here. A lane knows since which tick its tasks have been
//! postponed, and their clocks remember where they stood in that tick, so `dt` can be worked out when it is
//! asked for. If something is about to spoil that sum, such as a change of the task's speed, the answer is
//! [pinned](pin) to the task first.

use super::pace;
use crate::core::Core;
use crate::core::task::{Flags, Record};
use crate::core::wait::sleep;

/// What `Ctx::dt` gives.
#[inline]
pub(crate) fn dt(task: &Record) -> u64 {
    let (now, dt) = pace::now_and_dt(task);
    let may_have_more = task.core().pass.postponed.get().is_some() || task.has(Flags::DETAILS);
    match may_have_more && task.is_running() {
        true => start_of_dt(task).map_or(dt, |start| dt.max(now.nanos.saturating_sub(start))),
        false => dt,
    }
}

/// If the task is postponed, or was until this resume, the point in its time from which its `dt` counts.
#[inline(never)]
pub(crate) fn start_of_dt(task: &Record) -> Option<u64> {
    let core = task.core();
    let postponed = match task.is_running() {
        true => core.pass.postponed.get(),
        // If its clock has stopped since the last pass, the next one takes it out of line.
        false if !sleep::is_in_line(task) || task.clock().was_stopped.get() => return None,
        false => core
            .lanes
            .of(task.priority())
            .postponement(task)
            .map(|it| it.0),
    };
    match core.tasks.details(task, |details| details.dt_start) {
        Some((last_resume, start)) if last_resume == task.last_resume() => return Some(start),
        _ => {}
    }
    let postponed = postponed?;
    let (now, dt) = task.clock().step_in(postponed.since)?;
    let own = pace::own_time(task).map(|own| (own.now_or_start(now), own.dt(now, dt)));
    let (now, dt) = own.unwrap_or((now, dt));
    let has_had_that_tick = task.last_resume() > postponed.resumes_before;
    Some(
        now.nanos
            .saturating_sub(if has_had_that_tick { 0 } else { dt }),
    )
}

/// Has the `dt` of the task's next resume, or of the one that it is in, count from this point in its time.
#[inline(always)]
pub(crate) fn pin(task: &Record, start: Option<u64>) {
    if start.is_some() || task.has(Flags::DETAILS) {
        set_start(task, start);
    }
}

#[inline(never)]
fn set_start(task: &Record, start: Option<u64>) {
    let start = start.map(|start| (task.last_resume(), start));
    (task.core().tasks).change_details(task, |details| details.dt_start = start);
}

/// A pass has left tasks postponed. Has the clocks of those that were not postponed before this tick
/// remember it.
#[inline(never)]
pub(in crate::core) fn remember_tick(core: &Core) {
    let (tick, oldest) = (core.ticks(), core.lanes.postponed_since());
    for lane in core.lanes.iter() {
        // Whichever are fewer, so that neither a crowd nor many clocks take long.
        match lane.count_postponed_in(tick) {
            0 => {}
            count if count < core.clocks.len() => {
                lane.for_each_postponed_in(tick, |task| task.clock().remember_step(tick, oldest));
            }
            _ => (core.clocks).for_each(|clock| clock.remember_step(tick, oldest)),
        }
    }
}
