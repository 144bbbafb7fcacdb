//! A task's *home* is the two pointers by which it reaches its time, its clock and its [`Extra`].
//!
//! A wait reads the time through one pointer, with no branch. The pointer leads to the [`View`] in the task's clock or,
//! while the task is paused or scaled, to the task's own view. Both views point to the clock, so the record needs no
//! pointer to it.
//!
//! Invariant: a home holds one `Rc` count of its clock. `view` points either at that clock's view, or at the view in
//! `extra`, which lives until the home is dropped. The `clock` field of that view is the `Rc`'s raw pointer.

#![allow(unsafe_code)]

use std::cell::{Cell, OnceCell};
use std::mem::ManuallyDrop;
use std::rc::Rc;

use super::Extra;
use crate::core::time::ClockState;
use crate::time::{Moment, Unit};

/// A *view* is a copy of the current time of a clock or a task, which can be read without borrowing a `RefCell`.
#[derive(Default)]
pub(in crate::core) struct View {
    now: [Cell<u64>; 2],
    clock: Cell<*const ClockState>,
}

impl View {
    #[inline(always)]
    pub fn get(&self, unit: Unit) -> u64 {
        self.now[unit as usize].get()
    }

    #[inline(always)]
    pub fn now(&self) -> Moment {
        Moment {
            ticks: self.get(Unit::Ticks),
            nanos: self.get(Unit::Nanos),
        }
    }

    #[inline(always)]
    pub fn set(&self, now: Moment) {
        self.now[Unit::Ticks as usize].set(now.ticks);
        self.now[Unit::Nanos as usize].set(now.nanos);
    }
}

pub(in crate::core) struct Home {
    view: Cell<*const View>,
    /// This `Rc` is never shared. A `Box` would assert unique access, but `view` may point into it.
    extra: OnceCell<Rc<Extra>>,
}

impl Home {
    #[inline(always)]
    pub(super) fn new(clock: Rc<ClockState>) -> Self {
        let clock = Rc::into_raw(clock);
        // SAFETY: the count that `into_raw` has kept is this home's.
        let view = unsafe { &(*clock).view };
        view.clock.set(clock);
        Self {
            view: Cell::new(view),
            extra: OnceCell::new(),
        }
    }

    #[inline(always)]
    pub fn view(&self) -> &View {
        // SAFETY: by the invariant, both views that it may point at last as long as the home.
        unsafe { &*self.view.get() }
    }

    #[inline(always)]
    pub fn clock(&self) -> &ClockState {
        // SAFETY: by the invariant, this is the clock that the home holds a count of.
        unsafe { &*self.view().clock.get() }
    }

    pub fn share_clock(&self) -> Rc<ClockState> {
        // SAFETY: by the invariant, it is the raw pointer of an `Rc` that the home holds a count of.
        let clock = ManuallyDrop::new(unsafe { Rc::from_raw(self.view().clock.get()) });
        Rc::clone(&clock)
    }

    #[inline(always)]
    pub fn extra(&self) -> Option<&Extra> {
        self.extra.get().map(Rc::as_ref)
    }

    #[inline]
    pub fn make_extra(&self) -> &Extra {
        self.extra.get_or_init(|| {
            let mut extra = self.clock().core().tasks.new_extra();
            // If it were shared, another home could point its view at another clock.
            assert!(Rc::get_mut(&mut extra).is_some());
            extra
        })
    }

    /// Switches to the task's own view, or back to its clock's. The caller must keep an own view up to date.
    pub fn use_own_view(&self, is_own: bool) {
        let view = match is_own {
            true => &self.make_extra().view,
            false => &self.clock().view,
        };
        view.clock.set(self.view().clock.get());
        self.view.set(view);
    }
}

impl Drop for Home {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: this takes back the home's count, and `view` is not read again.
        let clock = unsafe { Rc::from_raw(self.view().clock.get()) };
        if let Some(extra) = self.extra.take() {
            clock.core().tasks.recycle(extra);
        }
    }
}
