//! Which task the calls of a `Ctx` act for.
//!
//! Every wait reads this and every resume sets it, so it is a raw pointer with no reference count.
//!
//! Invariant: each pointer here comes from a `TaskRef` that a call further up the stack has borrowed. Before that call
//! returns, it clears the pointer, or restores the previous one, which is borrowed still further up.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::ptr::NonNull;

use super::{Record, TaskRef};

type Pointer = Cell<Option<NonNull<Record>>>;

#[derive(Default)]
pub(in crate::core) struct Current {
    task: Pointer,
    /// During [`detached`](Self::detached), the task whose code is further up the stack.
    set_aside: Pointer,
    /// The task that has ended, and whose future or closure is being dropped.
    being_dropped: Pointer,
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
    /// Makes calls act for `task` while `act` runs, and for no task afterwards.
    #[inline(always)]
    pub fn enter<R>(&self, task: &TaskRef, act: impl FnOnce() -> R) -> R {
        self.task.set(Some(task.as_raw()));
        let _reset = Reset(&self.task, None);
        act()
    }

    /// Makes calls act for no task while `act` runs.
    #[inline]
    pub fn detached<R>(&self, act: impl FnOnce() -> R) -> R {
        let (task, set_aside) = (self.task.take(), self.set_aside.get());
        self.set_aside.set(task.or(set_aside));
        let _reset = (Reset(&self.task, task), Reset(&self.set_aside, set_aside));
        act()
    }

    /// Makes calls act for no task while `act` drops a part of the running task, as if that task had ended.
    #[inline]
    pub fn dropping_own_part<R>(&self, act: impl FnOnce() -> R) -> R {
        let outer = self.being_dropped.replace(self.task.get());
        let _reset = Reset(&self.being_dropped, outer);
        self.detached(act)
    }

    /// Notes that what `act` drops is a part of `task`, which has ended.
    #[inline(always)]
    pub fn dropping<R>(&self, task: &TaskRef, act: impl FnOnce() -> R) -> R {
        let outer = self.being_dropped.replace(Some(task.as_raw()));
        let _reset = Reset(&self.being_dropped, outer);
        act()
    }

    pub fn being_dropped(&self) -> Option<TaskRef> {
        Self::read(&self.being_dropped)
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
