//! Which task the calls of a `Ctx` act for.
//!
//! Every wait asks for it, and every resume sets it, so it is a plain pointer with no count of its own.
//!
//! Invariant: each pointer here is that of a `TaskRef` which a call of [`Current::enter`] further up the
//! stack has borrowed. Such a call clears the pointer before it ends, and a call of
//! [`Current::detached`] puts back only what it found, which was borrowed still further up.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::ptr::NonNull;

use super::{Record, TaskRef};

type Pointer = Cell<Option<NonNull<Record>>>;

#[derive(Default)]
pub(in crate::core) struct Current {
    task: Pointer,
    /// The task whose code is further up the stack, while code runs that acts for no task.
    set_aside: Pointer,
}

/// Sets a pointer when it is dropped, by a panic too.
struct Reset<'a>(&'a Pointer, Option<NonNull<Record>>);

impl Drop for Reset<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.set(self.1);
    }
}

impl Current {
    /// Has calls act for `task` while `act` runs, and for no task afterwards.
    #[inline(always)]
    pub fn enter<R>(&self, task: &TaskRef, act: impl FnOnce() -> R) -> R {
        self.task.set(Some(task.as_raw()));
        let _reset = Reset(&self.task, None);
        act()
    }

    /// Has calls act for no task while `act` runs.
    #[inline]
    pub fn detached<R>(&self, act: impl FnOnce() -> R) -> R {
        let (task, set_aside) = (self.task.take(), self.set_aside.get());
        self.set_aside.set(task.or(set_aside));
        let _reset = (Reset(&self.task, task), Reset(&self.set_aside, set_aside));
        act()
    }

    /// The task that calls act for.
    #[inline(always)]
    pub fn get(&self) -> Option<TaskRef> {
        Self::read(&self.task)
    }

    /// The task whose code is on the stack, even if calls do not act for it just now.
    #[inline]
    pub fn innermost(&self) -> Option<TaskRef> {
        self.get().or_else(|| Self::read(&self.set_aside))
    }

    /// Whether `task` is the [innermost](Self::innermost).
    #[inline]
    pub fn is_innermost(&self, task: &TaskRef) -> bool {
        self.task.get().or(self.set_aside.get()) == Some(task.as_raw())
    }

    #[inline(always)]
    fn read(pointer: &Pointer) -> Option<TaskRef> {
        let task = pointer.get()?;
        // SAFETY: by the invariant, the `TaskRef` still exists.
        Some(unsafe { TaskRef::clone_raw(task) })
    }
}
