//! Errors and panics in user code: how they are caught, kept, and handed to `on_failure`.
//!
//! No panic ever unwinds through the bookkeeping. A panic *escapes* the scheduler if it comes from a hook, or if
//! `catch_panics` is off. It is then stored, and resumed once the pass has ended cleanly.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use super::Core;
use super::run::Phase;
use super::task::Record;
use crate::extensions;
use crate::store::trim::{Buffer, Trim};
use crate::time::Span;
use crate::values::{Cause, Failure, Identity, Message, TaskError, discard, panic_message};

pub(crate) type Payload = Box<dyn Any + Send>;

#[derive(Default)]
pub(super) struct Failures {
    /// The failures that the hook has yet to see.
    waiting: RefCell<Buffer<VecDeque<Failure>>>,
    /// How many failures the hook has seen since the last `Report`.
    pub delivered: Cell<usize>,
    /// The last tick for which a refused spawn was reported.
    pub refusal_reported_in: Cell<u64>,
    /// The panic that will escape when the pass has ended.
    escaping: RefCell<Option<Payload>>,
}

impl Failures {
    #[inline]
    pub fn is_panic_escaping(&self) -> bool {
        self.escaping.borrow().is_some()
    }

    fn pop(&self) -> Option<Failure> {
        self.waiting.borrow_mut().pop_front()
    }

    pub fn trim(&self, trim: &Trim) {
        self.waiting.borrow_mut().trim(trim);
    }
}

/// Runs user code, and reports a panic in it as a failure of `task`.
#[inline(always)]
pub(crate) fn guard(task: &Record, act: impl FnOnce()) {
    guard_as(task.core(), || task.core().tasks.identity(task), act);
}

/// Runs user code, and reports a panic in it as a failure of the task that `identity` returns.
#[inline(always)]
pub(crate) fn guard_as(core: &Core, identity: impl FnOnce() -> Identity, act: impl FnOnce()) {
    if let Err(panic) = catch_unwind(AssertUnwindSafe(act)) {
        report_panic(core, identity(), panic);
    }
}

#[cold]
pub(crate) fn report_panic(core: &Core, identity: Identity, panic: Payload) {
    report(core, Failure::new(identity, absorb(core, panic), true));
}

/// Returns a panic's message. Unless the panic is to escape, this drops its payload, which runs user code.
#[cold]
pub(crate) fn absorb(core: &Core, panic: Payload) -> Message {
    let message = panic_message(&*panic);
    match core.config.catch_panics {
        true => discard(panic),
        false => escape_later(core, panic),
    }
    message.into()
}

/// Runs one of the user's hooks. A panic in it leaves the scheduler when the pass has ended.
#[inline]
pub(crate) fn call_hook<R>(core: &Core, hook: impl FnOnce() -> R) -> Option<R> {
    let result = catch_unwind(AssertUnwindSafe(hook));
    result.map_err(|panic| escape_later(core, panic)).ok()
}

#[cold]
fn escape_later(core: &Core, panic: Payload) {
    if core.inbox.scheduler_is_gone() || core.failures.is_panic_escaping() {
        return discard(panic);
    }
    core.failures.escaping.replace(Some(panic));
    core.stop_run();
}

/// Resumes the stored panic, if there is one.
#[inline]
pub(crate) fn let_panic_escape(core: &Core) {
    if let Some(panic) = core.failures.escaping.take() {
        resume_unwind(panic);
    }
}

/// Keeps a failure for the hook, which sees it before the next resume.
#[cold]
pub(crate) fn report(core: &Core, failure: Failure) {
    let mut waiting = core.failures.waiting.borrow_mut();
    waiting.push_back(failure);
    waiting.note_use();
    drop(waiting);
    core.stop_run();
    if core.inbox.scheduler_is_gone() {
        deliver(core);
    }
}

/// Reports a failure of a live task, and stores it as the task's last failure. If the task will try again, `retry` has
/// the number of this attempt and the delay before the next.
#[cold]
pub(crate) fn report_for(
    task: &Record,
    message: Message,
    is_panic: bool,
    retry: Option<(u32, Span)>,
) {
    let core = task.core();
    let mut failure = Failure::new(core.tasks.identity(task), message, is_panic);
    core.tasks.change_details(task, |details| {
        failure.attempt = retry.map_or(details.earlier_failures.saturating_add(1), |it| it.0);
        failure.retry_in = retry.map(|(_, delay)| delay);
        details.last_failure = Some(Box::new(failure.clone()));
    });
    report(core, failure);
}

/// Reports that a spawn was refused, as `max_tasks` are live.
pub(super) fn report_refusal(task: &Record) {
    let core = task.core();
    if is_first_refusal_of_tick(core) {
        let message = TaskError(Cause::Full(core.config.max_tasks)).to_string();
        let identity = core.tasks.identity(task);
        report(core, Failure::new(identity, message.into(), false));
    }
}

/// Reports that a spawn was dropped, as `max_tasks` were queued.
pub(super) fn report_full_queue(core: &Core, task: Identity) {
    if is_first_refusal_of_tick(core) {
        let message = format!(
            "the spawn was refused: the queue of `Remote` spawns is at the scheduler's max_tasks limit of {}",
            core.config.max_tasks
        );
        report(core, Failure::new(task, message.into(), false));
    }
}

/// Only one refusal is reported for each tick, and none while the scheduler is being cleared.
fn is_first_refusal_of_tick(core: &Core) -> bool {
    let tick = core.ticks() + u64::from(core.pass.phase() == Phase::Idle);
    !core.pass.refuses_spawns() && core.failures.refusal_reported_in.replace(tick) != tick
}

/// Hands the waiting failures to the hook, unless the hook is already running further up the stack.
#[inline]
pub(crate) fn deliver(core: &Core) {
    if !core.failures.waiting.borrow_mut().is_empty() {
        call_failure_hook(core);
    }
}

#[cold]
fn call_failure_hook(core: &Core) {
    let Ok(mut hook) = core.config.on_failure.try_borrow_mut() else {
        return;
    };
    while let Some(failure) = core.failures.pop() {
        core.failures.delivered.update(|count| count + 1);
        extensions::failure_delivered(core, &failure);
        call_hook(core, || match &mut *hook {
            Some(hook) => hook(&failure),
            None => print(&failure),
        });
    }
}

/// Maps the failures that the hook has yet to see, in order.
pub(crate) fn map_waiting<T>(core: &Core, visit: impl FnMut(&Failure) -> T) -> Vec<T> {
    core.failures.waiting.borrow().iter().map(visit).collect()
}

pub(crate) fn retain_waiting(core: &Core, is_kept: impl FnMut(&Failure) -> bool) {
    core.failures.waiting.borrow_mut().retain(is_kept);
}

pub(crate) fn has_hook(core: &Core) -> bool {
    (core.config.on_failure.try_borrow()).map_or(true, |hook| hook.is_some())
}

/// Prints a line to stderr, which is where failures go if there is no hook.
pub(crate) fn print(line: &dyn Display) {
    // `eprintln!` lets test harnesses capture the line, but panics if stderr is a broken pipe.
    _ = catch_unwind(AssertUnwindSafe(|| eprintln!("cotick: {line}")));
}

/// Call this when the scheduler is gone. Its hooks may hold handles to it, which would be a cycle.
pub(super) fn drop_hooks(core: &Core) {
    fn drop_hook<F: ?Sized>(core: &Core, hook: &RefCell<Option<Box<F>>>) {
        if let Ok(mut hook) = hook.try_borrow_mut() {
            call_hook(core, || *hook = None);
        }
    }
    drop_hook(core, &core.config.on_failure);
    drop_hook(core, &core.config.on_slow_resume);
    drop_hook(core, &core.config.stopwatch);
    deliver(core);
    core.failures.escaping.take().into_iter().for_each(discard);
}
