//! The game time that passes while a task is postponed. Its next resume gets that in `Ctx::dt`.
//!
//! Postponing and resuming a task cost nothing here. A lane knows since which tick its tasks have been postponed, and
//! their clocks remember their time in that tick, so `dt` is computed on demand. Before a change that would break this
//! calculation, such as a new speed, the start of `dt` is [pinned](pin): stored in the task's details.

use super::pace;
use crate::core::Core;
use crate::core::task::{Flags, Record};
use crate::core::wait::sleep;

/// What `Ctx::dt` returns.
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
        // If its clock has stopped since the last pass, the next pass takes the task out of line.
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

/// Makes `dt` count from `start`, in the task's own time, for its current or next resume. `None` clears that.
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

/// Call this when a pass has left tasks postponed. The clocks of the newly postponed tasks remember this tick.
#[inline(never)]
pub(in crate::core) fn remember_tick(core: &Core) {
    let (tick, oldest) = (core.ticks(), core.lanes.postponed_since());
    for lane in core.lanes.iter() {
        // Walk the tasks or the clocks, whichever are fewer.
        match lane.count_postponed_in(tick) {
            0 => {}
            count if count < core.clocks.len() => {
                lane.for_each_postponed_in(tick, |task| task.clock().remember_step(tick, oldest));
            }
            _ => (core.clocks).for_each(|clock| clock.remember_step(tick, oldest)),
        }
    }
}
