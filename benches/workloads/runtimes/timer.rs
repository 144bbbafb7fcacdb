//! A tick timer for the peers that have wakers: one waker in a bucket for each wait, and no lock or allocation.

use std::cell::RefCell;
use std::future::poll_fn;
use std::mem;
use std::task::{Poll, Waker};

use super::ring::Ring;
use super::{Cx, local_world};

thread_local! {
    static WAKERS: RefCell<Ring<Waker>> = const { RefCell::new(Ring::new()) };
}

/// Forgets the last runtime's wakers and world.
pub fn reset() {
    clear();
    local_world::reset();
}

pub fn clear() {
    WAKERS.set(Ring::new());
}

#[inline]
pub fn wake_after(ticks: u32, waker: &Waker) {
    WAKERS.with_borrow_mut(|wakers| wakers.insert(ticks, waker.clone()));
}

/// Starts a tick, and wakes the tasks that are due in it.
pub fn advance() {
    local_world::advance();
    WAKERS.with_borrow_mut(|wakers| wakers.advance(|_, waker| waker.wake()));
}

pub struct TimerCx;

impl Cx for TimerCx {
    #[inline]
    fn touch(&self, id: u32) {
        local_world::touch(id);
    }

    /// Trusts that the second poll comes from the timer, which holds in these workloads.
    #[inline]
    fn wait(&self, mut ticks: u32) -> impl Future<Output = ()> {
        poll_fn(move |context| match mem::take(&mut ticks) {
            0 => Poll::Ready(()),
            ticks => {
                wake_after(ticks, context.waker());
                Poll::Pending
            }
        })
    }
}
