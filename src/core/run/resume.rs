//! The run loop.
//!
//! Every resume takes the one path here. It ends in [`settle`], unless all that the task did to the
//! scheduler was to wait for the next tick: then there is nothing to settle, and it stays in its lane.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::Turn;
use super::lane::Stretch;
use super::queue::{AHEAD, Queue};
use crate::core::failures::{self, Payload};
use crate::core::inbox::TaskWaker;
use crate::core::task::{Flags, Record, Stage, Step, TaskCell, TaskRef, end};
use crate::core::time::pace;
use crate::core::wait::{Carry, sleep};
use crate::core::{Core, deferred};
use crate::hint::cold_path;

/// Room is made beforehand for each task of a stretch to stay, so no stretch is longer than this.
const LONGEST_STRETCH: usize = 256;

/// Resumes tasks of one lane, and gives how many.
#[inline(never)]
pub(super) fn run(turn: &Turn<'_>) -> u64 {
    let (core, lane, pass) = (turn.core, turn.lane, &turn.core.pass);
    let mut waker = core.wakers.borrow_mut().take_unused(&core.inbox);
    pass.priority.set(lane.priority);
    pass.must_stop.set(false);
    let (first, last) = (
        pass.resumes(),
        pass.resumes().saturating_add(turn.allowance),
    );
    let longest = if turn.is_timed { 1 } else { LONGEST_STRETCH };
    while let Some(mut stretch) = lane.next_stretch(turn.overdue_end.unwrap_or(u64::MAX)) {
        stretch.length = (last - pass.resumes()).min(stretch.length.min(longest) as u64) as usize;
        pass.chain.set(stretch.chain);
        run_stretch(core, &stretch, &lane.staying, &mut waker);
        let is_over = pass.resumes() == last || pass.must_stop.get() || lane.in_line() == 0;
        if is_over || (turn.is_timed && is_out_of_time(core)) {
            break;
        }
    }
    core.wakers.borrow_mut().put_unused(waker);
    pass.resumes() - first
}

/// Resumes the tasks of a stretch, and puts in `staying` those that are due in the next tick.
#[inline(never)]
fn run_stretch(core: &Core, stretch: &Stretch<'_>, staying: &Queue, waker: &mut TaskWaker) {
    let (front, back) = (stretch.queue.front(), staying.lend_back(stretch.length));
    let (mut resumed, mut kept) = (0, 0);
    let first_position = staying.end_position() - back.len() as u64;
    while resumed < stretch.length {
        let streak = Streak {
            from: &front[resumed..stretch.length],
            ahead: &front[resumed + AHEAD..],
            to: &back[kept..],
            position: (first_position + kept as u64) as u32,
            key_limit: stretch.key_limit,
        };
        let (stayed, unsettled) = streak.run(core, core.pass.resumes() + resumed as u64, waker);
        (resumed, kept) = (resumed + stayed, kept + stayed);
        let Some((task, step)) = unsettled else { break };
        resumed += 1;
        if let Some(task) = settle(core, task, step, waker) {
            stay(task, &back[kept], (first_position + kept as u64) as u32);
            kept += 1;
        }
        if core.pass.must_stop.get() {
            break;
        }
    }
    stretch.queue.pass_over(resumed);
    staying.unlend(back.len() - kept);
    core.pass.resumes.update(|resumes| resumes + resumed as u64);
}

/// The cells of a stretch that are still to be resumed, and those in which their tasks can stay.
struct Streak<'a> {
    from: &'a [TaskCell],
    /// The cells a little further on. Once a crowd has come and gone, spawn order is no longer the order in
    /// memory, so the cache is told what comes.
    ahead: &'a [TaskCell],
    to: &'a [TaskCell],
    /// That of the first of `to`.
    position: u32,
    key_limit: u64,
}

impl Streak<'_> {
    /// Resumes tasks for as long as they simply stay, and gives how many did. Also gives the one after those
    /// if that has been resumed too, and must be settled.
    #[inline(always)]
    fn run(
        self,
        core: &Core,
        resumes: u64,
        waker: &mut TaskWaker,
    ) -> (usize, Option<(TaskRef, Step)>) {
        let length = self.from.len();
        let (ahead, to) = (&self.ahead[..length], &self.to[..length]);
        for index in 0..length {
            let Some(task) = self.from[index].take() else {
                return (index, None);
            };
            if task.key() >= self.key_limit {
                cold_path();
                self.from[index].put(task);
                return (index, None);
            }
            ahead[index].prefetch();
            task.set_last_resume(resumes + 1 + index as u64);
            let step = resume(core, &task, waker);
            if task.stage() as u8 != Stage::WillStay as u8 || waker.has_clones() {
                cold_path();
                return (index, Some((task, step)));
            }
            stay(task, &to[index], self.position.wrapping_add(index as u32));
        }
        (length, None)
    }
}

#[inline(always)]
fn stay(task: TaskRef, cell: &TaskCell, position: u32) {
    task.set_stage(Stage::Staying);
    task.places[0].set(position);
    cell.put(task);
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
    step.unwrap_or_else(|panic| fail(core, task, panic))
}

/// Whether the run must end, after a look at the stopwatch. That is user code, and may have stopped it.
#[inline(never)]
fn is_out_of_time(core: &Core) -> bool {
    let reading = core.read_stopwatch();
    core.is_out_of_time(reading) || core.pass.must_stop.get()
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

/// Deals with a task, whatever its resume has come to. Gives it back if it is to stay in its lane.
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
