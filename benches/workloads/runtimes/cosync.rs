//! cosync, with the shared timer: its own `sleep_ticks` wakes the task in every tick.
//!
//! Its `stop_running_task` searches all tasks, which is quadratic for a crowd, so `Abortable` cancels instead.

use std::ops::Range;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures::future::{AbortHandle, FutureExt, abortable};

use super::timer::{self, TimerCx};
use super::{Runtime, Script};

pub struct Cosync(cosync::Cosync<()>);

impl Cosync {
    /// Takes a closure, as cosync keeps room for both what it is given and the future that this makes.
    fn spawn<F: Script>(&mut self, make: impl FnOnce() -> F + 'static) {
        let make = OnThisThread(make);
        self.0.queue(move |_| OnThisThread(make.into_inner()()));
    }
}

impl Runtime for Cosync {
    type Cx = TimerCx;
    type Handle = AbortHandle;

    fn new() -> Self {
        timer::reset();
        Self(cosync::Cosync::new())
    }

    fn spawn_all<F: Script>(
        &mut self,
        ids: Range<u32>,
        task: impl Fn(Self::Cx, u32) -> F + Copy + 'static,
    ) {
        ids.for_each(|id| self.spawn(move || task(TimerCx, id)));
    }

    fn spawn_cancellable<F: Script>(
        &mut self,
        task: impl FnOnce(Self::Cx) -> F + 'static,
    ) -> Self::Handle {
        let (future, handle) = abortable(task(TimerCx));
        self.spawn(move || future.map(drop));
        handle
    }

    fn cancel_all(&mut self, handles: impl Iterator<Item = Self::Handle>) {
        handles.for_each(|handle| handle.abort());
    }

    fn tick(&mut self) {
        timer::advance();
        self.0.run(&mut ());
    }
}

/// cosync demands `Send`, which a task that is generic over runtimes cannot promise.
struct OnThisThread<T>(T);

impl<T> OnThisThread<T> {
    fn into_inner(self) -> T {
        self.0
    }
}

// SAFETY: cosync starts no thread, and the benches never move a runtime or one of its wakers to another.
unsafe impl<T> Send for OnThisThread<T> {}

impl<F: Future> Future for OnThisThread<F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        // SAFETY: the wrapper has no `Drop`, is `Unpin` only if its field is, and gives that up only by value.
        unsafe { self.map_unchecked_mut(|wrapper| &mut wrapper.0) }.poll(context)
    }
}
