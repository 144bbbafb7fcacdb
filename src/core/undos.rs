//! Undos that have been dropped, and wait for the world.
//!
//! An undo that is dropped along with an ended task runs while no task is running. So the queue also stores what the
//! undo may ask about that task, such as its id and its time.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use super::task::{Flags, Record};
use super::time::pace;
use super::{Core, deferred, failures};
use crate::store::trim::{Buffer, Trim};
use crate::values::{Clock, Identity, TaskId};

/// An undo of a task or of a script.
pub(crate) struct UndoJob<A: ?Sized = dyn UndoAction> {
    /// The task that made the undo. A panic in the undo is reported as that task's failure.
    pub maker: Identity,
    /// Whether the maker is unsaved, so that saves leave the undo out.
    #[cfg_attr(not(feature = "save"), expect(dead_code))]
    pub is_unsaved: bool,
    pub action: A,
}

pub(crate) trait UndoAction: Any {
    /// Runs the user's closure with the world if `is_armed`, and otherwise only drops it. It is called once.
    fn finish(&mut self, is_armed: bool);
}

/// What an undo knows of the ended task that it was dropped with.
#[derive(Clone, Copy)]
pub(crate) struct EndedTask {
    pub id: TaskId,
    /// What `Ctx::now` gave, in nanoseconds.
    pub now: u64,
    pub clock: Clock,
    pub is_unsaved: bool,
}

impl EndedTask {
    pub fn of(task: &Record) -> Self {
        Self {
            id: task.id(),
            now: pace::now_of_any(task).nanos,
            clock: task.clock().id(),
            is_unsaved: task.has(Flags::UNSAVED),
        }
    }
}

type Waiting = (Box<UndoJob>, Option<EndedTask>);

#[derive(Default)]
pub(super) struct Undos {
    waiting: RefCell<Buffer<VecDeque<Waiting>>>,
    /// The ended task of the undo that is running now.
    ended: Cell<Option<EndedTask>>,
}

impl Undos {
    #[inline]
    pub fn has_any(&self) -> bool {
        !self.waiting.borrow_mut().is_empty()
    }

    fn pop(&self) -> Option<Waiting> {
        self.waiting.borrow_mut().pop_front()
    }

    pub fn trim(&self, trim: &Trim) {
        self.waiting.borrow_mut().trim(trim);
    }
}

/// If the running undo was dropped along with an ended task, returns that task.
#[inline]
pub(crate) fn ended_task(core: &Core) -> Option<EndedTask> {
    core.deferred.undos.ended.get()
}

/// Runs a dropped undo, now or as soon as the world is available. If `era` is over, the undo is only dropped.
pub(crate) fn run(core: &Core, era: u64, mut job: Box<UndoJob>) {
    if era != core.inbox.era() {
        return finish(core, &mut job, false);
    }
    let dropped_with = || core.current.being_dropped().map(|it| EndedTask::of(&it));
    let ended = (!core.has_running_task()).then(|| ended_task(core).or_else(dropped_with));
    add(core, job, ended.flatten());
    deferred::run(core);
}

/// Queues an undo, to run with the next deferred work.
pub(crate) fn add(core: &Core, job: Box<UndoJob>, ended: Option<EndedTask>) {
    let waiting = &mut *core.deferred.undos.waiting.borrow_mut();
    waiting.push_back((job, ended));
    waiting.note_use();
    core.pass.set_interrupted(true);
}

/// Runs the queued undos, if the world is available.
#[inline(never)]
pub(super) fn run_all(core: &Core) {
    let undos = &core.deferred.undos;
    while core.lender.is_at_hand()
        && let Some((mut job, ended)) = undos.pop()
    {
        let outer = undos.ended.replace(ended);
        finish(core, &mut job, true);
        undos.ended.set(outer);
    }
}

/// Drops the queued undos without running them.
pub(crate) fn discard_all(core: &Core) {
    while let Some((mut job, _)) = core.deferred.undos.pop() {
        finish(core, &mut job, false);
    }
}

fn finish(core: &Core, job: &mut UndoJob, is_armed: bool) {
    let UndoJob { maker, action, .. } = job;
    failures::guard_as(core, || maker.clone(), || action.finish(is_armed));
}

/// Visits the queued undos, in order.
pub(crate) fn for_each(core: &Core, mut visit: impl FnMut(&UndoJob, Option<EndedTask>)) {
    (core.deferred.undos.waiting.borrow().iter()).for_each(|(job, ended)| visit(job, *ended));
}
