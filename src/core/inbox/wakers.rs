//! Standard wakers, paid for only by the tasks that keep one.
//!
//! The run loop polls every task with one *spare* waker, which wakes whichever task is running. If a clone of the spare
//! is alive when a resume ends, the spare becomes that task's *own* waker, and the loop takes another. The task keeps
//! its own waker for as long as a clone lives, and is polled with it.

use std::mem;
use std::sync::Arc;
use std::task::{Wake, Waker};

use super::active::with_active;
use super::{Inbox, Mail};
use crate::core::Core;
use crate::core::task::{Flags, Record};
use crate::core::wait::sleep;
use crate::store::NONE;
use crate::store::spares::Spares;
use crate::store::table::Table;
use crate::store::trim::Trim;
use crate::threads::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use crate::threads::atomic::{AtomicBool, AtomicU32, AtomicU64, fence};

pub(crate) struct WakerState {
    inbox: Arc<Inbox>,
    /// The task to wake. The spare's slot is `NONE`. Only the scheduler's thread touches these two fields.
    slot: AtomicU32,
    number: AtomicU64,
    /// Whether a wake is in the inbox, so that many wakes queue only one.
    is_posted: AtomicBool,
}

impl WakerState {
    fn wake_in(&self, core: &Core) {
        let task = match self.slot.load(Relaxed) {
            NONE => core.current.innermost(),
            slot => (core.tasks.at(slot)).filter(|it| it.number() == self.number.load(Relaxed)),
        };
        task.iter().for_each(sleep::wake);
    }

    /// Carries out a wake that was posted.
    pub(super) fn receive(&self, core: &Core) {
        // This acquires what was written before every wake that found the flag set.
        self.is_posted.swap(false, AcqRel);
        self.wake_in(core);
    }
}

impl Wake for WakerState {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        let is_woken = with_active(self.inbox.scheduler(), |core| self.wake_in(core)).is_some();
        if !is_woken && !self.is_posted.swap(true, AcqRel) {
            self.inbox.post(Mail::Wake(self.clone()));
        }
    }
}

pub(in crate::core) struct TaskWaker {
    waker: Waker,
    state: Arc<WakerState>,
}

impl TaskWaker {
    #[cold]
    fn new(inbox: &Arc<Inbox>) -> Self {
        let state = Arc::new(WakerState {
            inbox: inbox.clone(),
            slot: NONE.into(),
            number: 0.into(),
            is_posted: false.into(),
        });
        let waker = state.clone().into();
        Self { waker, state }
    }

    #[inline(always)]
    pub fn waker(&self) -> &Waker {
        &self.waker
    }

    /// A posted wake counts as a clone until it is received.
    #[inline(always)]
    pub fn has_clones(&self) -> bool {
        Arc::strong_count(&self.state) > 2
    }
}

#[derive(Default)]
pub(in crate::core) struct Wakers {
    /// The tasks' own wakers, by slot. During a task's resume, its entry holds the spare.
    own: Table<Option<TaskWaker>, 16>,
    unused: Spares<TaskWaker>,
}

impl Wakers {
    #[inline]
    pub fn take_unused(&mut self, inbox: &Arc<Inbox>) -> TaskWaker {
        self.unused.take().unwrap_or_else(|| TaskWaker::new(inbox))
    }

    /// `waker` must be a spare with no clones.
    #[inline]
    pub fn put_unused(&mut self, waker: TaskWaker) {
        self.unused.put(waker);
    }

    /// Trades the spare for the task's own waker, for the length of a resume.
    #[inline]
    pub fn swap_in(&mut self, task: &Record, spare: &mut TaskWaker) {
        if let Some(own) = &mut self.own[task.slot()] {
            mem::swap(own, spare);
        }
    }

    /// Trades the waker that the task was just polled with for a spare. The task keeps that waker if a
    /// clone of it lives.
    #[inline(never)]
    pub fn swap_out(&mut self, task: &Record, polled_with: &mut TaskWaker) {
        let place = self.own.occupy(task.slot());
        let own = place.get_or_insert_with(|| {
            polled_with.state.slot.store(task.slot(), Relaxed);
            polled_with.state.number.store(task.number(), Relaxed);
            (self.unused.take()).unwrap_or_else(|| TaskWaker::new(&task.core().inbox))
        });
        mem::swap(own, polled_with);
        task.set(Flags::OWN_WAKER, true);
        if !own.has_clones() {
            self.forget(task);
        }
    }

    /// Takes away the task's own waker, and keeps it for another task unless a clone of it lives on.
    pub fn forget(&mut self, task: &Record) {
        task.set(Flags::OWN_WAKER, false);
        let own = self.own.remove(task.slot()).flatten();
        if let Some(waker) = own.filter(|waker| !waker.has_clones()) {
            // This pairs with the release when a clone is dropped, so that the clone's last wake happens before the
            // reuse.
            fence(Acquire);
            waker.state.slot.store(NONE, Relaxed);
            waker.state.is_posted.store(false, Relaxed);
            self.unused.put(waker);
        }
    }

    /// Drops the unused wakers. Each points at code in the copy of the crate that made it, which may be unloaded.
    pub fn drop_unused(&mut self) {
        self.unused = Spares::default();
    }

    pub fn trim(&mut self, trim: &mut Trim) {
        self.own.trim(trim);
        self.unused.trim(trim);
    }
}
