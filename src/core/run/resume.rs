//! The run loop.
//!
//! Every resume goes through this loop, and normally ends in [`settle`], which puts the task to sleep or ends it. If
//! the task only began to wait for the next tick, there is nothing to settle, and it stays in its lane.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::Turn;
use super::lane::Batch;
use super::queue::{AHEAD, Queue};
use crate::core::failures::{self, Payload};
use crate::core::inbox::TaskWaker;
use crate::core::task::{Flags, Record, Stage, Step, TaskRef, end};
use crate::core::time::pace;
use crate::core::wait::{Carry, sleep};
use crate::core::{Core, deferred};
use crate::hint::cold_path;

/// A cell in `staying` is reserved for every task of a batch, so this limits the size of a batch.
const LONGEST_BATCH: usize = 256;

/// Resumes tasks of one lane, and returns how many.
#[inline(never)]
pub(super) fn run(turn: &Turn<'_>) -> u64 {
    let (core, lane, pass) = (turn.core, turn.lane, &turn.core.pass);
    let mut waker = core.wakers.borrow_mut().take_unused(&core.inbox);
    pass.priority.set(lane.priority);
    pass.must_stop.set(false);
    pass.postponed.set(turn.postponed);
    let first = pass.resumes();
    let last = first.saturating_add(turn.allowance);
    while let Some(mut batch) = lane.next_batch(turn.postponed.map_or(u64::MAX, |mark| mark.end)) {
        batch.length = (last - pass.resumes()).min(batch.length.min(LONGEST_BATCH) as u64) as usize;
        pass.chain.set(batch.chain);
        match turn.is_timed {
            true => run_batch(core, &batch, &lane.staying, &mut waker, stop_if_out_of_time),
            false => run_batch(core, &batch, &lane.staying, &mut waker, |_| false),
        }
        if pass.resumes() == last || pass.must_stop.get() {
            break;
        }
    }
    core.wakers.borrow_mut().put_unused(waker);
    pass.resumes() - first
}

/// Resumes the tasks of a batch, and puts in `staying` those that are due in the next tick. After each
/// resume it asks `is_over` whether to stop.
#[inline(never)]
fn run_batch(
    core: &Core,
    batch: &Batch<'_>,
    staying: &Queue,
    waker: &mut TaskWaker,
    is_over: impl Fn(&Core) -> bool,
) {
    let (front, first_position) = (batch.queue.front(), staying.end_position() as u32);
    let (back, first_resume) = (staying.lend_back(batch.length), core.pass.resumes());
    let (key_limit, mut kept) = (batch.key_limit, 0);
    let mut cells = front[..batch.length].iter().zip(&front[AHEAD..]);
    // Each turn of this loop resumes tasks until one stays, and puts that task in `new_cell`.
    'batch: while let Some(new_cell) = back.get(kept) {
        let (task, must_stop) = loop {
            let Some((cell, ahead)) = cells.next() else {
                break 'batch;
            };
            let Some(task) = cell.take() else {
                break 'batch;
            };
            if task.key() >= key_limit {
                cold_path();
                cell.put(task);
                break 'batch;
            }
            // Once memory has been reused, spawn order is not address order, so the hardware cannot predict the next
            // task.
            ahead.prefetch();
            let step = resume(core, &task, waker);
            if task.stage() as u8 == Stage::WillStay as u8 && !waker.has_clones() {
                break (task, false);
            }
            cold_path();
            match settle(core, task, step, waker) {
                Some(task) => break (task, core.pass.must_stop.get()),
                None if core.pass.must_stop.get() || is_over(core) => break 'batch,
                None => {}
            }
        };
        task.set_stage(Stage::Staying);
        task.positions[0].set(first_position.wrapping_add(kept as u32));
        new_cell.put(task);
        kept += 1;
        if must_stop || is_over(core) {
            break;
        }
    }
    (batch.queue).pass_over((core.pass.resumes() - first_resume) as usize);
    staying.unlend(back.len() - kept);
}

/// Resumes a task that is on no list.
#[inline(always)]
fn resume(core: &Core, task: &TaskRef, waker: &mut TaskWaker) -> Step {
    task.set_stage(Stage::Running);
    if task.has(Flags::OWN_PACE | Flags::OWN_WAKER | Flags::SKIPPING) {
        cold_path();
        prepare(task, waker);
    }
    let poll = AssertUnwindSafe(|| task.resume(waker.waker()));
    let step = core.current.enter(task, || catch_unwind(poll));
    core.pass.resumes.update(|resumes| resumes + 1);
    task.set_last_resume(core.pass.resumes());
    step.unwrap_or_else(|panic| fail(core, task, panic))
}

/// Reads the stopwatch, and returns whether the run must stop. The stopwatch is user code, and may have stopped the run
/// itself.
#[inline(always)]
fn stop_if_out_of_time(core: &Core) -> bool {
    if core.is_out_of_time(core.read_stopwatch()) {
        core.pass.stop_run();
    }
    core.pass.must_stop.get()
}

#[inline(never)]
fn prepare(task: &Record, waker: &mut TaskWaker) {
    pace::wait_time(task);
    if task.has(Flags::OWN_WAKER | Flags::SKIPPING) {
        task.set_stage(Stage::Unsettled);
        task.set(Flags::READY_BY_SKIP, false);
    }
    if task.has(Flags::OWN_WAKER) {
        task.core().wakers.borrow_mut().swap_in(task, waker);
    }
}

#[cold]
#[inline(never)]
fn fail(core: &Core, task: &Record, panic: Payload) -> Step {
    task.unsettle();
    failures::report_for(task, failures::absorb(core, panic), true, None);
    Step::Panicked
}

/// Ends a task or puts it to sleep, according to how its resume ended. Returns the task if it stays in its lane.
#[inline(never)]
fn settle(core: &Core, task: TaskRef, step: Step, waker: &mut TaskWaker) -> Option<TaskRef> {
    Carry::NONE.set();
    if task.has(Flags::OWN_WAKER) || waker.has_clones() {
        core.wakers.borrow_mut().swap_out(&task, waker);
    }
    task.set_waiting();
    match step {
        Step::Suspended if sleep::suspend(&task, core.pass.priority()) => return Some(task),
        Step::Suspended => {}
        Step::Finished => end::finish(&task, Stage::Finished),
        Step::Failed => end::finish(&task, Stage::Failed),
        Step::Panicked => end::finish(&task, Stage::Panicked),
    }
    deferred::run_if_any(core);
    None
}
