//! The operations of a task on itself.

use std::ops::Deref;

use super::{Flags, TaskRef, end};
use crate::core::time::{pace, postponed};
use crate::core::wait::sleep;
use crate::core::{Core, deferred, failures};
use crate::time::{Moment, Span};
use crate::values::{Identity, Message, Priority, Progress};

/// The task that calls act for: the one being resumed, or the one whose `each_tick` closure is being
/// called. It must not be kept across an `.await`.
pub(crate) struct Running(TaskRef);

impl Running {
    #[inline(always)]
    #[track_caller]
    pub(in crate::core) fn of(core: &Core) -> Self {
        match core.current.get() {
            Some(task) => Self(task),
            None => no_task_is_running(),
        }
    }

    #[inline(always)]
    pub fn into_task(self) -> TaskRef {
        self.0
    }

    /// What `Ctx::now` returns, and the task's share of this tick.
    #[inline]
    pub fn now_and_dt(&self) -> (Moment, u64) {
        pace::now_and_dt(self)
    }

    pub fn identity(&self) -> Identity {
        self.core().tasks.identity(self)
    }

    pub fn is_skipping(&self) -> bool {
        self.has(Flags::SKIPPING)
    }

    pub fn is_cancel_requested(&self) -> bool {
        self.has(Flags::CANCEL_REQUESTED)
    }

    pub fn change_priority(&self, priority: Priority) {
        // In a closure of `each_tick`, the task may be in line.
        if !sleep::is_in_line(self) {
            self.set_priority(priority.get());
            return self.unsettle();
        }
        let start_of_dt = postponed::start_of_dt(self);
        sleep::unlist(self);
        self.set_priority(priority.get());
        sleep::make_ready(self);
        postponed::pin(self, start_of_dt);
    }

    #[inline]
    pub fn set_progress(&self, progress: Progress) {
        (self.core().tasks).change_details(self, |it| it.progress = Some(progress));
    }

    /// Whether one more `until` may end without waiting in this resume.
    #[inline]
    pub fn until_may_end_at_once(&self) -> bool {
        let core = self.core();
        core.pass.untils_at_once.get(core.pass.resumes()) < core.config.max_chain
    }

    #[inline]
    pub fn until_ended_at_once(&self) {
        let pass = &self.core().pass;
        pass.untils_at_once.add(pass.resumes());
    }

    /// Records how many attempts failed before the one that is about to end the task.
    pub fn set_earlier_failures(&self, count: u32) {
        (self.core().tasks).change_details(self, |it| it.earlier_failures = count);
    }

    /// Reports that an attempt has failed, and that another follows after `delay`.
    pub fn end_attempt(&self, message: Message, is_panic: bool, attempt: u32, delay: Span) {
        (self.core().tasks).change_details(self, |it| it.progress = None);
        failures::report_for(self, message, is_panic, Some((attempt, delay)));
        self.cancel_children();
    }

    pub fn cancel_children(&self) {
        end::cancel_descendants(self);
        deferred::run_if_any(self.core());
    }

    /// Drops a part of the task as if the task had ended: calls act for no task, and a panic is reported.
    pub fn clean_up(&self, drop_it: impl FnOnce()) {
        (self.core().current).dropping_own_part(|| failures::guard(self, drop_it));
    }
}

impl Deref for Running {
    type Target = TaskRef;

    #[inline(always)]
    fn deref(&self) -> &TaskRef {
        &self.0
    }
}

#[cold]
#[track_caller]
fn no_task_is_running() -> ! {
    panic!(
        "cotick: this call acts for the running task, and no task of this scheduler is running: \
         it was made outside a tick, or in a hook, or in a destructor or undo of a task that has ended"
    )
}
