//! How a task ends.
//!
//! A task ends in two steps. [`end`] is bookkeeping: from then on the task is not live. [`drop_ended`] runs its
//! destructors and wakes its waiters. That is user code, so it is deferred.

use super::{Flags, Record, Stage, Step, TaskRef, awaiters, family};
use crate::core::deferred;
use crate::core::time::pace;
use crate::core::wait::{pooled, sleep};
use crate::core::{Core, failures};
use crate::extensions;
use crate::values::Message;

/// Cancels a task's descendants, and then the task. A task whose code is running ends when it next suspends.
#[inline]
pub(crate) fn cancel_tree(root: &TaskRef) {
    if root.is_live() {
        if root.has(Flags::FAMILY) && !is_running(root) {
            cancel_descendants(root);
        }
        cancel_one(root);
    }
}

/// Whether it is in a resume, or in one of its `each_tick` closures.
#[inline]
fn is_running(task: &TaskRef) -> bool {
    task.is_running() || task.core().current.is_innermost(task)
}

#[inline]
fn cancel_one(task: &TaskRef) {
    match is_running(task) {
        true => request_cancel(task),
        false => end(task, Stage::Cancelled),
    }
}

/// Cancels the descendants in spawn order, except that each task's children come just before it.
#[inline(never)]
pub(super) fn cancel_descendants(root: &TaskRef) {
    let mut next = family::oldest_child(root);
    while let Some(task) = next {
        next = (!is_running(&task))
            .then(|| family::oldest_child(&task))
            .flatten();
        if next.is_none() {
            let parent = family::parent(&task).filter(|parent| parent != root);
            cancel_one(&task);
            next = parent.or_else(|| family::oldest_child(root));
        }
    }
}

#[cold]
fn request_cancel(task: &TaskRef) {
    task.set(Flags::CANCEL_REQUESTED, true);
    task.unsettle();
    task.core().interrupt();
    task.core().family.borrow_mut().leave_parent(task.slot());
}

/// Cancels every task, and runs the deferred work.
pub(in crate::core) fn cancel_all(core: &Core) {
    core.tasks.all().into_iter().for_each(|it| cancel_tree(&it));
    deferred::run(core);
}

/// Call this when the running task's future has returned. `error` is the message of its `Err`, if any.
#[inline]
pub(super) fn note_return(task: &Record, error: Option<Message>) -> Step {
    task.unsettle();
    error.map_or(Step::Finished, |message| {
        failures::report_for(task, message, false, None);
        Step::Failed
    })
}

/// Ends a task that has returned or failed, and then its children. Its code must no longer be running.
#[inline]
pub(crate) fn finish(task: &TaskRef, stage: Stage) {
    if task.has(Flags::CANCEL_REQUESTED) || !task.is_live() {
        return cancel_tree(task);
    }
    if stage == Stage::Finished {
        task.core().pass.count_finished();
    }
    end(task, stage);
    if task.has(Flags::FAMILY) {
        cancel_descendants(task);
    }
}

/// Ends one live task that is not running.
#[inline]
pub(super) fn end(task: &TaskRef, stage: Stage) {
    let core = task.core();
    sleep::unlist(task);
    task.set_stage(stage);
    core.tasks.count_as_ended(task);
    task.clock().remove_member(task);
    if task.has(Flags::FAMILY | Flags::NUMBERED | Flags::CLOSURES) || task.extra().is_some() {
        cut_ties(task);
    }
    deferred::drop_task(core, task.clone());
}

#[inline(never)]
fn cut_ties(task: &TaskRef) {
    let core = task.core();
    if task.has(Flags::FAMILY) {
        core.family.borrow_mut().leave(task.slot());
    }
    if task.has(Flags::NUMBERED) {
        core.unconfirmed.remove(task);
    }
    extensions::task_changed(task);
    // A wait may outlive its task. Wake whoever awaits it, so that the next poll moves it to the awaiting task.
    pooled::fire_all(task);
    pace::return_to_clock(task);
}

/// Drops what is left of an ended task, and wakes its waiters. The outcome is kept for as long as the task's handle
/// exists, so dropping the handle calls this a second time.
#[inline(always)]
pub(in crate::core) fn drop_ended(task: &TaskRef) {
    drop_body_unless_wanted(task);
    if task.has(Flags::CLOSURES | Flags::OWN_WAKER | Flags::AWAITED) || task.extra().is_some() {
        wake_awaiters(task);
    }
    let core = task.core();
    task.set(Flags::DROPPED, true);
    core.tasks.release(task);
    if task.has(Flags::FAMILY) && !task.has(Flags::HANDLE) {
        task.set(Flags::FAMILY, false);
        core.family.borrow_mut().forget(task.slot());
    }
}

#[inline(always)]
fn drop_body_unless_wanted(task: &TaskRef) {
    let has_outcome = matches!(task.stage(), Stage::Finished | Stage::Failed);
    if !(has_outcome && task.has(Flags::HANDLE)) {
        drop_part(task, || task.drop_body());
    }
}

/// Drops something that belongs to an ended task. A panic in it is reported as that task's failure.
#[inline(always)]
pub(crate) fn drop_part(task: &TaskRef, drop_it: impl FnOnce()) {
    failures::guard(task, || task.core().current.dropping(task, drop_it));
}

#[inline(never)]
fn wake_awaiters(task: &TaskRef) {
    extensions::task_dropped(task);
    task.core().wakers.borrow_mut().forget(task);
    pooled::remove_labels(task);
    awaiters::wake_all(task);
    // A waker may have dropped the handle.
    drop_body_unless_wanted(task);
}
