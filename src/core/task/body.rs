//! A task's *body* follows its record in its block. It is first the task's closure, then the future that the closure
//! returned, and finally that future's outcome. All three use the same bytes, so a task does not hold its captures
//! twice.
//!
//! ```text
//!  closure ──resume──▶ future ──resume, ready──▶ outcome
//!     │                  │                          │
//!     └────── drop ──────┴──────▶ empty ◀── drop, take_outcome
//! ```
//!
//! Invariant: a record's [`BodyState`] points to the functions for whatever its body holds now. The state is taken out
//! before any of those functions touches the body. So user code that re-enters finds no body, and cannot poll, move or
//! drop one that is in use. An empty body has no functions, so it needs none of its type's code, which may have been in
//! a dynamic library that is now unloaded.

#![allow(unsafe_code)]

use std::alloc::Layout;
use std::any::Any;
use std::cell::Cell;
use std::mem::{self, ManuallyDrop};
use std::pin::Pin;
use std::ptr::{self, NonNull};
use std::task::{Context, Poll, Waker};

use super::{Record, end};
use crate::values::{Outcome, Private};

/// How a resume has ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::core) enum Step {
    Suspended,
    Finished,
    /// It has returned an `Err`, which was reported.
    Failed,
    /// It has panicked, which was reported.
    Panicked,
}

/// The operations on a body of one type, in one state. Each must be called with a live block whose state was these
/// functions, and the caller must have just taken that state out.
struct Functions {
    resume: unsafe fn(NonNull<Record>, &Waker) -> Step,
    drop: unsafe fn(NonNull<Record>),
    take_outcome: Option<unsafe fn(NonNull<Record>, &mut dyn Any)>,
}

/// One word. An odd value is the address of the body's [`Functions`] plus one. While the body is being polled, it is
/// the address of the waker, which saves a field for that. Otherwise it is null.
#[derive(Default)]
pub(super) struct BodyState(Cell<*const Functions>);

impl BodyState {
    #[inline(always)]
    fn get(&self) -> Option<&'static Functions> {
        let word = self.0.get();
        if word.addr() & 1 == 0 {
            return None;
        }
        // SAFETY: wakers are aligned, so only `set` writes an odd word.
        Some(unsafe { &*word.wrapping_byte_sub(1) })
    }

    #[inline(always)]
    fn set(&self, functions: Option<&'static Functions>) {
        self.0.set(match functions {
            Some(functions) => ptr::from_ref(functions).wrapping_byte_add(1),
            None => ptr::null(),
        });
    }

    /// Whether there is a closure, a future or an outcome that is not in use.
    #[cfg(cotick_audit)]
    pub fn is_filled(&self) -> bool {
        self.get().is_some()
    }

    /// Whether the body is being polled, and with this very waker: not a clone, and not another library's.
    #[inline(always)]
    pub fn is_polled_with(&self, waker: &Waker) -> bool {
        self.0.get().addr() == ptr::from_ref(waker).addr()
    }
}

/// Sets a state when it is dropped, by a panic too.
struct SetOnExit<'a>(&'a BodyState, Option<&'static Functions>);

impl Drop for SetOnExit<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.set(self.1);
    }
}

/// The size and alignment of a task's block, for a closure `S` that returns a future `F`.
#[repr(C)]
pub(super) struct Block<S, F: Future> {
    record: Record,
    body: Body<S, F>,
}

#[repr(C)]
union Body<S, F: Future> {
    start: ManuallyDrop<S>,
    future: ManuallyDrop<F>,
    outcome: ManuallyDrop<F::Output>,
}

/// The address of a closure, a future or an outcome of type `T`. It is the first after the record that is aligned for
/// `T`, so it is within any block that has room for a `T`.
#[inline(always)]
fn body<T>(block: NonNull<Record>) -> *mut T {
    let offset = const { size_of::<Record>().next_multiple_of(align_of::<T>()) };
    block.as_ptr().wrapping_byte_add(offset).cast()
}

impl<S: FnOnce() -> F + 'static, F: Future<Output: Outcome> + 'static> Block<S, F> {
    pub const LAYOUT: Layout = Layout::new::<Self>();

    const CLOSURE: Functions = Functions {
        resume: Self::start,
        drop: drop_as::<S>,
        take_outcome: None,
    };

    /// # Safety
    ///
    /// `block` must have the [`LAYOUT`](Self::LAYOUT) of this type, and hold a record and nothing else.
    #[inline(always)]
    pub unsafe fn fill(block: NonNull<Record>, start: S) {
        // SAFETY: there is room for the closure, and the state then says what is there.
        unsafe {
            body::<S>(block).write(start);
            block.as_ref().body.set(Some(&Self::CLOSURE));
        }
    }

    unsafe fn start(block: NonNull<Record>, waker: &Waker) -> Step {
        // SAFETY: the block is live, and holds the closure, which is moved out once. Then it holds the
        // future, and its state is still taken out, which is what `poll` needs.
        unsafe {
            let if_it_panics = SetOnExit(&block.as_ref().body, None);
            let future = body::<S>(block).read()();
            mem::forget(if_it_panics);
            body::<F>(block).write(future);
            Started::<F>::poll(block, waker)
        }
    }
}

/// The functions of a block whose closure has been called. They do not depend on the closure's type, so spawns from
/// several places share them, and the compiler has only one caller to inline the future into.
struct Started<F>(F);

impl<F: Future<Output: Outcome> + 'static> Started<F> {
    const FUTURE: Functions = Functions {
        resume: Self::poll,
        drop: drop_as::<F>,
        take_outcome: None,
    };
    const OUTCOME: Functions = Functions {
        resume: |_, _| unreachable!("a task that has returned was resumed"),
        drop: drop_as::<F::Output>,
        take_outcome: Some(Self::take_outcome),
    };

    #[inline(never)]
    unsafe fn poll(block: NonNull<Record>, waker: &Waker) -> Step {
        // SAFETY: the block is live, and holds the future, which nothing else can reach while the state
        // is taken out. A future is only ever dropped in place, so it may be pinned.
        let (record, future) = unsafe {
            let future = Pin::new_unchecked(&mut *body::<F>(block));
            (block.as_ref(), future)
        };
        let put_back = SetOnExit(&record.body, Some(&Self::FUTURE));
        let Poll::Ready(outcome) = future.poll(&mut Context::from_waker(waker)) else {
            return Step::Suspended;
        };
        let step = end::note_return(record, outcome.failure_message(Private));
        let current = &record.core().current;
        mem::forget(put_back);
        record.body.set(None);
        // SAFETY: the body still holds the future, and has no state. The closure below is called once, so
        // if that returns, the body is empty and free for the outcome.
        unsafe {
            if mem::needs_drop::<F>() {
                current.dropping_own_part(|| drop_as::<F>(block));
            }
            body::<F::Output>(block).write(outcome);
        }
        record.body.set(Some(&Self::OUTCOME));
        step
    }

    unsafe fn take_outcome(block: NonNull<Record>, into: &mut dyn Any) {
        // SAFETY: the body holds the outcome, and no state is left that would lead to it again.
        let outcome = unsafe { body::<F::Output>(block).read() };
        *into.downcast_mut().expect("a handle has its task's type") = Some(outcome);
    }
}

unsafe fn drop_as<T>(block: NonNull<Record>) {
    // SAFETY: the body holds a `T`, and no state is left that would lead to it again.
    unsafe { body::<T>(block).drop_in_place() };
}

/// Polls the future, which is user code. It panics if that does, or if there is none to poll.
///
/// # Safety
///
/// `block` must be a task's, and must outlive the call.
#[inline(always)]
pub(super) unsafe fn resume(block: NonNull<Record>, waker: &Waker) -> Step {
    // SAFETY: the block is live, and its functions are taken out before one is called.
    unsafe {
        let state = &block.as_ref().body;
        let functions = state.get().expect("only a live task is resumed");
        state.0.set(ptr::from_ref(waker).cast());
        (functions.resume)(block, waker)
    }
}

/// Drops the closure, the future or the outcome, which is user code.
///
/// # Safety
///
/// `block` must be a task's, and must outlive the call.
#[inline]
pub(super) unsafe fn drop(block: NonNull<Record>) {
    // SAFETY: the block is live, and its functions are taken out before one is called.
    unsafe {
        let state = &block.as_ref().body;
        if let Some(functions) = state.get() {
            state.set(None);
            (functions.drop)(block);
        }
    }
}

/// Moves the outcome, if there is one, into `into`, which must be an `Option` of its type.
///
/// # Safety
///
/// `block` must be a task's, and must outlive the call.
pub(super) unsafe fn take_outcome(block: NonNull<Record>, into: &mut dyn Any) {
    // SAFETY: the block is live, and its functions are taken out before one is called.
    unsafe {
        let state = &block.as_ref().body;
        if let Some(take) = state.get().and_then(|functions| functions.take_outcome) {
            state.set(None);
            take(block, into);
        }
    }
}
