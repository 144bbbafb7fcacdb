//! Undos that have been dropped, and wait for the world.
//!
//! An undo that is dropped with an ended task runs when no task does. What it may still ask about that task
//! goes into the queue with it.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use super::task::{Flags, Record};
use super::time::pace;
use super::{Core, deferred, failures};
use crate::store::trim::{Buffer, Trim};
use crate::values::{Clock, Identity, TaskId};

/// An undo of a task's or of a script's.
pub(crate) struct UndoJob<A: ?Sized = dyn UndoAction> {
    /// The task that made it, whose failure a panic in it is.
    pub maker: Identity,
    /// Whether a save leaves it out, with its maker.
    #[cfg_attr(not(feature = "save"), expect(dead_code))]
    pub is_unsaved: bool,
    pub action: A,
}

pub(crate) trait UndoAction: Any {
    /// Runs the user's code with the world or, if it is not armed, only drops that. It is called once.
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
    /// That of the undo which is running.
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

/// If an undo is running that was dropped with an ended task, that task.
#[inline]
pub(crate) fn ended_task(core: &Core) -> Option<EndedTask> {
    core.deferred.undos.ended.get()
}

/// Runs an undo that was made in `era` and is being dropped, now or as soon as the world is at hand.
pub(crate) fn run(core: &Core, era: u64, mut job: Box<UndoJob>) {
    if era != core.inbox.era() {
        return finish(core, &mut job, false);
    }
    let dropped_with = || core.current.being_dropped().map(|it| EndedTask::of(&it));
    let ended = (!core.has_running_task()).then(|| ended_task(core).or_else(dropped_with));
    add(core, job, ended.flatten());
    deferred::run(core);
}

/// Has an undo run with the next deferred work.
pub(crate) fn add(core: &Core, job: Box<UndoJob>, ended: Option<EndedTask>) {
    let waiting = &mut *core.deferred.undos.waiting.borrow_mut();
    waiting.push_back((job, ended));
    waiting.note_use();
    core.pass.set_interrupted(true);
}

/// Runs the undos that wait, if the world is at hand.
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

/// Drops the undos that wait, without running them.
pub(crate) fn discard_all(core: &Core) {
    while let Some((mut job, _)) = core.deferred.undos.pop() {
        finish(core, &mut job, false);
    }
}

fn finish(core: &Core, job: &mut UndoJob, is_armed: bool) {
    let UndoJob { maker, action, .. } = job;
    failures::guard_as(core, || maker.clone(), || action.finish(is_armed));
}

/// Shows `visit` the undos that wait, in order.
pub(crate) fn for_each(core: &Core, mut visit: impl FnMut(&UndoJob, Option<EndedTask>)) {
    (core.deferred.undos.waiting.borrow().iter()).for_each(|(job, ended)| visit(job, *ended));
}
