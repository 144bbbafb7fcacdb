//! The core's half of a `Task`: it keeps an ended task's outcome, progress and failure.

use std::any::Any;
use std::task::Waker;

use super::{Flags, Stage, TaskRef, awaiters};
use crate::core::deferred;
use crate::core::wait::{Source, WaitLabel, first_poll};
use crate::values::{Cause, Progress, Site, TaskError, WaitKind};

pub(crate) struct Handle {
    task: TaskRef,
    /// Makes this wait show in the snapshot of a task that awaits the handle.
    label: WaitLabel,
}

impl Handle {
    /// The task must have just been admitted.
    #[inline]
    pub fn new(task: TaskRef) -> Self {
        task.set(Flags::HANDLE, true);
        let label = WaitLabel::default();
        Self { task, label }
    }

    #[inline]
    pub fn task(&self) -> &TaskRef {
        &self.task
    }

    pub fn progress(&self) -> Option<Progress> {
        (self.task.core().tasks).details(&self.task, |details| details.progress)
    }

    /// Moves what the task returned into `into`, an `Option` of that type. The task must have ended.
    pub fn take_outcome(&self, into: &mut dyn Any) -> Result<(), TaskError> {
        let (task, core) = (&self.task, self.task.core());
        Err(TaskError(match task.stage() {
            Stage::Cancelled => Cause::Cancelled,
            Stage::NoRoom => Cause::Full(core.config.max_tasks),
            Stage::TooLate => Cause::Closed,
            Stage::Panicked => {
                let message = (core.tasks).details(task, |details| {
                    Some(details.last_failure.as_ref()?.message().to_owned())
                });
                Cause::Panicked(message.unwrap_or_default())
            }
            _ => {
                task.take_outcome(into);
                return Ok(());
            }
        }))
    }

    /// Returns whether the task has ended. If not, `waker` will be called when it does.
    pub fn poll_end(&mut self, waker: &Waker, site: Site) -> bool {
        let has_ended = || {
            if self.task.is_live() {
                awaiters::set_joiner(&self.task, waker);
            }
            (!self.task.is_live()).then_some(())
        };
        let ended = match self.label.is_set() {
            true => Some(has_ended()),
            false => first_poll(waker, site, has_ended),
        };
        match ended {
            Some(Some(())) => self.label.clear(),
            Some(None) => self.label.set(WaitKind::Task, site, Source::NONE),
            None => {}
        }
        ended.flatten().is_some()
    }

    #[inline(never)]
    fn clean_up(&mut self) {
        let (task, core) = (&self.task, self.task.core());
        self.label.clear_in(core);
        let joiner = awaiters::take_joiner(task);
        if task.has(Flags::DROPPED) {
            deferred::drop_task(core, task.clone());
            deferred::run(core);
        }
        drop(joiner);
    }
}

impl Drop for Handle {
    #[inline]
    fn drop(&mut self) {
        self.task.set(Flags::HANDLE, false);
        if self.task.has(Flags::AWAITED | Flags::DROPPED) {
            self.clean_up();
        }
    }
}
