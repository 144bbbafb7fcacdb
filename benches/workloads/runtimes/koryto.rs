//! koryto, which has no wakers and polls every task in every tick.

use std::future::poll_fn;
use std::ops::Range;
use std::task::Poll;

use super::{Cx, Runtime, Script, local_world};

pub struct Koryto(koryto::Koryto);

impl Runtime for Koryto {
    const POLLS_SLEEPERS: bool = true;
    type Cx = KorytoCx;
    type Handle = koryto::Coroutine;

    fn new() -> Self {
        local_world::reset();
        Self(koryto::Koryto::new())
    }

    fn spawn_all<F: Script>(
        &mut self,
        ids: Range<u32>,
        task: impl Fn(Self::Cx, u32) -> F + Copy + 'static,
    ) {
        for id in ids {
            self.0.start(task(KorytoCx, id));
        }
    }

    fn spawn_cancellable<F: Script>(
        &mut self,
        task: impl FnOnce(Self::Cx) -> F + 'static,
    ) -> Self::Handle {
        self.0.start(task(KorytoCx))
    }

    fn cancel_all(&mut self, handles: impl Iterator<Item = Self::Handle>) {
        handles.for_each(|handle| self.0.stop(handle));
    }

    fn tick(&mut self) {
        local_world::advance();
        self.0.poll_coroutines(1.0 / 60.0);
    }
}

pub struct KorytoCx;

impl Cx for KorytoCx {
    #[inline]
    fn touch(&self, id: u32) {
        local_world::touch(id);
    }

    /// Counts polls, which does less than koryto's `wait_seconds` or a loop of `yield_frame`.
    #[inline]
    fn wait(&self, mut ticks: u32) -> impl Future<Output = ()> {
        poll_fn(move |_| match ticks.checked_sub(1) {
            Some(left) => {
                ticks = left;
                Poll::Pending
            }
            None => Poll::Ready(()),
        })
    }
}
