//! The waiters for a task's end: the *joiner*, which awaits its handle, and any number of *watchers*, which wait by its
//! id.
//!
//! Invariant: a task has an entry here exactly while it has the flag `AWAITED`. No waker is cloned,
//! called or dropped while the table is borrowed, as all three are user code.

use std::mem;
use std::task::Waker;

use smallvec::SmallVec;

use super::{Flags, TaskRef};
use crate::core::wait::sleep;
use crate::core::{Core, failures};
use crate::store::NONE;
use crate::store::list::{Links, Lists, member};
use crate::store::pool::Pool;
use crate::store::table::Table;
use crate::store::trim::Trim;

struct Awaited {
    joiner: Option<Waker>,
    /// The head of the list of its watchers.
    watchers: u32,
}

impl Default for Awaited {
    fn default() -> Self {
        Self {
            joiner: None,
            watchers: NONE,
        }
    }
}

#[derive(Default)]
enum ToWake {
    #[default]
    Nobody,
    Waker(Waker),
    Task(TaskRef),
}

#[derive(Default)]
struct Watcher {
    to_wake: ToWake,
    /// Lower tickets are woken first.
    ticket: u64,
    links: Links,
}
member!(Watcher);

#[derive(Default)]
pub(in crate::core) struct Awaiters {
    by_slot: Table<Awaited, 16>,
    watchers: Pool<Watcher, 16>,
    /// The last ticket that was given out.
    pub last_ticket: u64,
}

impl Awaiters {
    fn of(&mut self, task: &TaskRef) -> &mut Awaited {
        task.set(Flags::AWAITED, true);
        self.by_slot.occupy(task.slot())
    }

    pub fn trim(&mut self, trim: &mut Trim) {
        self.by_slot.trim(trim);
        self.watchers.trim(trim);
    }
}

/// Takes a *ticket*: a number that is higher than all earlier ones, and so orders the waiters in a line.
pub(crate) fn take_ticket(core: &Core) -> u64 {
    let last = &mut core.awaiters.borrow_mut().last_ticket;
    *last += 1;
    *last
}

/// Sets the waker of whoever awaits the handle of a live task.
pub(super) fn set_joiner(task: &TaskRef, waker: &Waker) {
    let awaiters = &task.core().awaiters;
    let is_set = |it: &Awaited| it.joiner.as_ref().is_some_and(|it| it.will_wake(waker));
    if is_set(awaiters.borrow_mut().of(task)) {
        return;
    }
    let waker = waker.clone();
    if task.is_live() {
        let old = awaiters.borrow_mut().of(task).joiner.replace(waker);
        drop(old);
    }
}

#[inline]
pub(super) fn take_joiner(task: &TaskRef) -> Option<Waker> {
    let take = || task.core().awaiters.borrow_mut().of(task).joiner.take();
    task.has(Flags::AWAITED).then(take)?
}

/// Wakes all who wait for a task that has ended.
pub(super) fn wake_all(task: &TaskRef) {
    if !task.has(Flags::AWAITED) {
        return;
    }
    task.set(Flags::AWAITED, false);
    let mut awaiters = task.core().awaiters.borrow_mut();
    let Awaited { joiner, watchers } = awaiters.by_slot.remove(task.slot()).unwrap_or_default();
    let indexes = SmallVec::<[_; 4]>::from_iter(awaiters.watchers.members(watchers));
    let watchers = indexes.into_iter().map(|it| awaiters.watchers.remove(it));
    let mut watchers = SmallVec::<[_; 4]>::from_iter(watchers);
    drop(awaiters);

    watchers.sort_unstable_by_key(|watcher| watcher.ticket);
    let watchers = watchers.into_iter().map(|watcher| watcher.to_wake);
    for to_wake in joiner.map(ToWake::Waker).into_iter().chain(watchers) {
        match to_wake {
            ToWake::Nobody => {}
            ToWake::Waker(waker) => failures::guard(task, || waker.wake()),
            ToWake::Task(watcher) => sleep::wake(&watcher),
        }
    }
}

/// A place in the line of those who wait for a task's end. Dropping it leaves the line.
pub(crate) struct EndWatch {
    task: TaskRef,
    /// The index of its watcher, which exists for as long as the task has the flag `AWAITED`.
    index: u32,
    ticket: u64,
}

impl EndWatch {
    /// Starts to watch a live task. It joins at the back of the line, unless a load passes a saved `ticket`.
    pub fn new(task: TaskRef, ticket: Option<u64>) -> Self {
        let ticket = ticket.unwrap_or_else(|| take_ticket(task.core()));
        let mut awaiters = task.core().awaiters.borrow_mut();
        let (index, watcher) = awaiters.watchers.occupy();
        watcher.ticket = ticket;
        let head = awaiters.of(&task).watchers;
        awaiters.of(&task).watchers = awaiters.watchers.link(head, index);
        drop(awaiters);
        Self {
            task,
            index,
            ticket,
        }
    }

    pub fn ticket(&self) -> u64 {
        self.ticket
    }

    pub fn has_ended(&self) -> bool {
        !self.task.is_live()
    }

    pub fn wake_waker(&self, waker: &Waker) {
        self.set(ToWake::Waker(waker.clone()));
    }

    pub fn wake_task(&self, task: TaskRef) {
        self.set(ToWake::Task(task));
    }

    fn set(&self, mut to_wake: ToWake) {
        if self.task.has(Flags::AWAITED) {
            let awaiters = &mut *self.task.core().awaiters.borrow_mut();
            mem::swap(&mut awaiters.watchers[self.index].to_wake, &mut to_wake);
        }
    }
}

impl Drop for EndWatch {
    fn drop(&mut self) {
        if self.task.has(Flags::AWAITED) {
            let mut awaiters = self.task.core().awaiters.borrow_mut();
            let head = awaiters.of(&self.task).watchers;
            awaiters.of(&self.task).watchers = awaiters.watchers.unlink(head, self.index);
            let watcher = awaiters.watchers.remove(self.index);
            drop(awaiters);
            drop(watcher);
        }
    }
}
