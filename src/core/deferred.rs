//! User code that has to wait until the bookkeeping is done: destructors, wakers and undos.
//!
//! Every call that may have deferred something ends with [`run_if_any`]. One loop does all the work, including what
//! that work defers in turn, so nothing recurses over tasks.
//!
//! No deferred work runs while the world is lent to a `with`. It runs when that `with` returns.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::task::Waker;

use super::task::{TaskCell, TaskRef, end};
use super::undos::{self, Undos};
use super::{Core, failures};
use crate::extensions;
use crate::store::trim::{Buffer, Trim};

pub(crate) enum Work {
    /// Drop what is left of a task that has ended.
    Drop(TaskRef),
    /// Call a waker. A panic in it is reported as a failure of this task.
    Wake(Waker, TaskRef),
    Extension(extensions::Work),
}

#[derive(Default)]
pub(super) struct Deferred {
    /// A task to drop before everything in `work`. Most calls end only one task, and so never touch the queue.
    first: TaskCell,
    work: RefCell<Buffer<VecDeque<Work>>>,
    pub undos: Undos,
    /// Work was added since [`run_if_any`] last looked.
    has_news: Cell<bool>,
    /// The loop over `work` is further up the stack.
    is_busy: Cell<bool>,
}

impl Deferred {
    #[inline]
    pub fn has_any(&self) -> bool {
        self.has_work() || self.undos.has_any()
    }

    #[inline]
    fn has_work(&self) -> bool {
        !self.first.is_empty() || !self.work.borrow_mut().is_empty()
    }

    /// Returns the previous value. A pass that a destructor starts clears the flag, since it cannot wait for the loop
    /// that is running that destructor.
    #[inline]
    pub fn set_busy(&self, is_busy: bool) -> bool {
        self.is_busy.replace(is_busy)
    }

    pub fn trim(&self, trim: &Trim) {
        self.work.borrow_mut().trim(trim);
        self.undos.trim(trim);
    }
}

#[inline(never)]
pub(crate) fn add(core: &Core, work: Work) {
    let queue = &mut *core.deferred.work.borrow_mut();
    queue.push_back(work);
    queue.note_use();
    core.deferred.has_news.set(true);
    core.pass.set_interrupted(true);
}

/// Queues the drop of a task that has ended.
#[inline]
pub(super) fn drop_task(core: &Core, task: TaskRef) {
    if core.deferred.has_work() {
        return add(core, Work::Drop(task));
    }
    core.deferred.first.put(task);
    core.deferred.has_news.set(true);
    core.pass.set_interrupted(true);
}

#[inline(always)]
pub(crate) fn run_if_any(core: &Core) {
    if core.deferred.has_news.get() {
        run(core);
    }
}

/// Like [`run_if_any`], but also runs older work, which could not run while the world was away or lent.
#[inline(always)]
pub(crate) fn run_waiting(core: &Core) {
    if core.deferred.has_any() {
        run(core);
    }
}

/// Runs the undos if the world is available, and then the other work.
#[inline(never)]
pub(crate) fn run(core: &Core) {
    let deferred = &core.deferred;
    deferred.has_news.set(false);
    if !core.lender.allows_deferred() {
        return;
    }
    if deferred.undos.has_any() {
        undos::run_all(core);
    }
    if deferred.set_busy(true) {
        return;
    }
    core.current.detached(|| {
        loop {
            match deferred.first.take() {
                Some(task) => end::drop_ended(&task),
                None if deferred.has_work() => run_queued(deferred),
                None => break,
            }
        }
    });
    deferred.set_busy(false);
}

#[inline(never)]
fn run_queued(deferred: &Deferred) {
    let work = deferred.work.borrow_mut().pop_front();
    match work {
        Some(Work::Drop(task)) => end::drop_ended(&task),
        Some(Work::Wake(waker, task)) => failures::guard(&task, || waker.wake()),
        Some(Work::Extension(work)) => work.run(),
        None => {}
    }
}
