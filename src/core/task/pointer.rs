//! The counted pointer to a task, and the store that tasks are made in.
//!
//! Invariants: every block that is in use in the arena holds a record, whose slot is that block's and whose
//! scheduler has that arena. The record's [`Count`] is two for each [`TaskRef`], and one more while the
//! [`Store`] holds the task. The block is given back when that reaches zero. Nothing outside this file can
//! change a count, or reach the arena. It trusts `Record` to give back the slot and the clock that it was
//! made with, and a clock always to give the same scheduler.

#![allow(unsafe_code)]

use std::alloc::Layout;
use std::any::Any;
use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::ptr::NonNull;
use std::rc::Rc;
use std::task::Waker;

use super::arena::Arena;
use super::body::{self, Block};
use super::{Record, Step};
use crate::core::time::ClockState;
use crate::hint::prefetch;
use crate::store::trim::Trim;
use crate::values::Outcome;

#[derive(Default)]
pub(super) struct Count(Cell<u32>);

/// A counted pointer to a task, like an `Rc`.
///
/// The core empties a task's body before it releases the task. So dropping a `TaskRef` runs no user code, and is safe
/// in the middle of bookkeeping.
#[derive(PartialEq)]
pub(crate) struct TaskRef(NonNull<Record>, PhantomData<Record>);

impl TaskRef {
    /// Polls the task's future, which is user code. It panics if that does, or if there is none to poll.
    #[inline(always)]
    pub(in crate::core) fn resume(&self, waker: &Waker) -> Step {
        // SAFETY: `self` keeps the block alive.
        unsafe { body::resume(self.0, waker) }
    }

    /// Drops the task's closure, future or outcome, which is user code.
    #[inline]
    pub(super) fn drop_body(&self) {
        // SAFETY: `self` keeps the block alive.
        unsafe { body::drop(self.0) }
    }

    /// Moves the outcome, if there is one, into `into`, which must be an `Option` of its type.
    pub(super) fn take_outcome(&self, into: &mut dyn Any) {
        // SAFETY: `self` keeps the block alive.
        unsafe { body::take_outcome(self.0, into) }
    }

    #[inline(always)]
    pub(super) fn as_raw(&self) -> NonNull<Record> {
        self.0
    }

    /// Makes another counted pointer to a task.
    ///
    /// # Safety
    ///
    /// `block` must be that of a task whose count is not zero.
    #[inline(always)]
    pub(super) unsafe fn clone_raw(block: NonNull<Record>) -> Self {
        Self::clone(&ManuallyDrop::new(Self(block, PhantomData)))
    }

    /// # Safety
    ///
    /// The task's count must have just reached zero.
    #[inline(never)]
    unsafe fn free(block: NonNull<Record>) {
        // SAFETY: nothing else points at the block, and nothing can find it. The scheduler is kept alive
        // until its arena has the block back. If the arena is borrowed, that panics and leaks the block.
        unsafe {
            body::drop(block);
            let (core, slot) = (block.as_ref().core().clone(), block.as_ref().slot());
            block.drop_in_place();
            core.tasks.store.0.borrow_mut().give_back(slot);
        }
    }
}

impl Deref for TaskRef {
    type Target = Record;

    #[inline(always)]
    fn deref(&self) -> &Record {
        // SAFETY: the count keeps the block alive, and nothing makes a `&mut` to a record in a block.
        unsafe { self.0.as_ref() }
    }
}

impl Clone for TaskRef {
    #[inline(always)]
    fn clone(&self) -> Self {
        let count = self.count.0.get();
        // SAFETY: `self` is counted. Knowing that lets the compiler drop the check of a short-lived clone.
        unsafe { std::hint::assert_unchecked(count != 0) };
        self.count.0.set(count.wrapping_add(2));
        // Only pointers that were leaked can make it wrap.
        if count.checked_add(2).is_none() {
            std::process::abort();
        }
        Self(self.0, PhantomData)
    }
}

impl Drop for TaskRef {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn drop(&mut self) {
        self.count.0.set(self.count.0.get() - 2);
        if self.count.0.get() == 0 {
            crate::hint::cold_path();
            // SAFETY: that was the last count.
            unsafe { Self::free(self.0) }
        }
    }
}

/// Starts loading a task's record, and the start of its body, into the cache.
#[inline(always)]
fn prefetch_block(block: *const Record) {
    prefetch(block.wrapping_byte_add(8));
    prefetch(block.wrapping_byte_add(8 + 64));
    prefetch(block.wrapping_byte_add(8 + 128));
}

/// One entry of a list of tasks. It is a `Cell`, so a list can be changed while it is being read.
///
/// It has no destructor, so a million empty ones are freed at once. A task that is left in one is leaked.
#[derive(Default)]
pub(in crate::core) struct TaskCell(ManuallyDrop<Cell<Option<TaskRef>>>);

impl TaskCell {
    #[inline(always)]
    pub fn take(&self) -> Option<TaskRef> {
        self.0.take()
    }

    /// The cell must be empty, or the task in it is leaked.
    #[inline(always)]
    pub fn put(&self, task: TaskRef) {
        std::mem::forget(self.0.replace(Some(task)));
    }

    #[inline(always)]
    fn block(&self) -> Option<NonNull<Record>> {
        // SAFETY: nothing else can touch the cell during this read.
        unsafe { &*self.0.as_ptr() }.as_ref().map(TaskRef::as_raw)
    }

    #[inline(always)]
    pub fn get(&self) -> Option<TaskRef> {
        // SAFETY: the cell holds a count.
        self.block()
            .map(|block| unsafe { TaskRef::clone_raw(block) })
    }

    /// Reads a number from its task, if it has one.
    #[inline(always)]
    pub fn read(&self, read: impl FnOnce(&Record) -> u64) -> Option<u64> {
        let task = self.take()?;
        let number = read(&task);
        self.put(task);
        Some(number)
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.block().is_none()
    }

    #[inline(always)]
    pub fn holds(&self, task: &Record) -> bool {
        self.block() == Some(NonNull::from(task))
    }

    #[inline(always)]
    pub fn prefetch(&self) {
        prefetch_block(
            self.block()
                .map_or(std::ptr::null(), |block| block.as_ptr()),
        );
    }
}

/// A task that has a record, and room for a body.
#[must_use]
pub(super) struct Blank(TaskRef, Layout);

impl Blank {
    /// Makes a task on this clock, which its scheduler's store holds. The layout must be a [`Block`]'s.
    #[inline(always)]
    pub fn new(number: u64, name: u16, clock: Rc<ClockState>, layout: Layout) -> Self {
        assert!(layout.size() >= size_of::<Record>() && layout.align() >= align_of::<Record>());
        let (slot, block) = clock.core().tasks.store.0.borrow_mut().take(layout);
        let record = Record::new(number, slot, name, clock);
        record.count.0.set(2 + 1);
        // SAFETY: the block is ours, and has room for a record.
        unsafe { block.cast().write(record) };
        Self(TaskRef(block.cast(), PhantomData), layout)
    }

    #[inline(always)]
    pub fn task(&self) -> &TaskRef {
        &self.0
    }

    /// Gives it the closure that its first resume calls.
    #[inline(always)]
    pub fn fill<S, F>(self, start: S) -> TaskRef
    where
        S: FnOnce() -> F + 'static,
        F: Future<Output: Outcome> + 'static,
    {
        assert!(self.1 == Block::<S, F>::LAYOUT);
        // SAFETY: the block has that layout. It has no body, as only this call, made once, gives it one.
        unsafe { Block::<S, F>::fill(self.0.0, start) };
        self.0
    }
}

/// Holds each task from its spawn until it is removed, so that it can be found by its slot.
#[derive(Default)]
pub(super) struct Store(RefCell<Arena>);

impl Store {
    /// # Safety
    ///
    /// The block must be in use in a store's arena.
    #[inline(always)]
    unsafe fn clone_if_held(block: NonNull<u8>) -> Option<TaskRef> {
        // SAFETY: by the invariant, the block holds a record. One whose count is odd is not being freed.
        unsafe {
            let block = block.cast::<Record>();
            (block.as_ref().count.0.get() & 1 == 1).then(|| TaskRef::clone_raw(block))
        }
    }

    #[inline]
    pub fn get(&self, slot: u32) -> Option<TaskRef> {
        let block = self.0.borrow_mut().get(slot)?;
        // SAFETY: the arena returns only blocks that are in use.
        unsafe { Self::clone_if_held(block) }
    }

    /// Adds the tasks that it holds to `tasks`, by slot.
    pub fn list(&self, tasks: &mut Vec<TaskRef>) {
        // SAFETY: the arena returns only blocks that are in use.
        let held = |block| unsafe { Self::clone_if_held(block) };
        (self.0.borrow().all().filter_map(held)).for_each(|task| tasks.push(task));
    }

    /// Visits the tasks that it holds in these slots. `visit` must not touch the store.
    #[inline]
    pub fn visit(&self, slots: &[u32], mut visit: impl FnMut(TaskRef)) {
        /// This many tasks are prefetched together.
        const AT_ONCE: usize = 16;
        let arena = self.0.borrow_mut();
        for slots in slots.chunks(AT_ONCE) {
            let mut blocks = [None; AT_ONCE];
            for (block, &slot) in blocks.iter_mut().zip(slots) {
                *block = arena.get(slot);
                block.inspect(|block| prefetch_block(block.as_ptr().cast()));
            }
            for &block in &blocks[..slots.len()] {
                // SAFETY: the arena returns only blocks that are in use, and none is given back while it is borrowed.
                let task = block.and_then(|block| unsafe { Self::clone_if_held(block) });
                task.into_iter().for_each(&mut visit);
            }
        }
    }

    /// Releases the store's hold on a task, if it still has one.
    #[inline]
    pub fn remove(&self, task: &TaskRef) {
        // The count stays above zero, as `task` is counted too.
        task.count.0.set(task.count.0.get() & !1);
    }

    pub fn trim(&self, trim: &mut Trim) {
        self.0.borrow_mut().trim(trim);
    }
}
