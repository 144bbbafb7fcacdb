//! How the scenes' tasks wait on koryto, and on tokio.

use std::cell::RefCell;
use std::future::poll_fn;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::task::{Poll, Waker};

use koryto::{Coroutine, Koryto};
use tokio::task::JoinHandle;

use super::on_peers::{Peer, frame};
use super::rules::{FRAME_SECS, SIGNALS};
use crate::workloads::runtimes::timer::{TimerCx, wake_after};
use crate::workloads::runtimes::tokio::Tokio;
use crate::workloads::runtimes::{Cx, Runtime};

static KORYTO_EMITS: [AtomicU32; SIGNALS] = [const { AtomicU32::new(0) }; SIGNALS];

/// It polls every task in every frame, so a wait counts polls, and a signal is a counter.
impl Peer for Koryto {
    type Task = Coroutine;

    fn new() -> Self {
        Koryto::new()
    }

    fn spawn(&mut self, future: impl Future<Output = ()> + 'static) -> Coroutine {
        self.start(future)
    }

    fn cancel(&mut self, task: &Coroutine) {
        self.stop(*task);
    }

    fn emit(&mut self, signal: usize) {
        KORYTO_EMITS[signal].store(KORYTO_EMITS[signal].load(Relaxed) + 1, Relaxed);
    }

    fn tick(&mut self) {
        self.poll_coroutines(FRAME_SECS);
    }

    #[inline]
    fn next_frame() -> impl Future {
        koryto::yield_frame()
    }

    #[inline]
    fn wait(frames: u32) -> impl Future + Unpin {
        let mut polls = frames + 1;
        Self::until(move || {
            polls -= 1;
            polls == 0
        })
    }

    #[inline]
    fn until(mut condition: impl FnMut() -> bool + Unpin) -> impl Future + Unpin {
        poll_fn(move |_| match condition() {
            true => Poll::Ready(()),
            false => Poll::Pending,
        })
    }

    #[inline]
    fn listen(signal: usize) -> impl Future + Unpin {
        let emits = &KORYTO_EMITS[signal];
        let heard = emits.load(Relaxed);
        Self::until(move || emits.load(Relaxed) != heard)
    }
}

/// Ends once `is_ready` says so.
#[inline]
fn when(mut is_ready: impl FnMut(&Waker) -> bool + Unpin) -> impl Future + Unpin {
    poll_fn(move |context| match is_ready(context.waker()) {
        true => Poll::Ready(()),
        false => Poll::Pending,
    })
}

thread_local! {
    /// How often each signal was emitted, and who listens to it.
    static TOKIO_SIGNALS: RefCell<[(u32, Vec<Waker>); SIGNALS]> =
        const { RefCell::new([const { (0, Vec::new()) }; SIGNALS]) };
}

/// A wait files its waker once, and never takes it out: the loser of a race may cost an empty poll later.
impl Peer for Tokio {
    type Task = JoinHandle<()>;

    fn new() -> Self {
        Runtime::new()
    }

    fn spawn(&mut self, future: impl Future<Output = ()> + 'static) -> Self::Task {
        self.spawn_cancellable(|_| future)
    }

    fn cancel(&mut self, task: &Self::Task) {
        self.inside(|| task.abort());
    }

    fn emit(&mut self, signal: usize) {
        TOKIO_SIGNALS.with_borrow_mut(|signals| {
            let (emits, listeners) = &mut signals[signal];
            *emits += 1;
            self.inside(|| listeners.drain(..).for_each(Waker::wake));
        });
    }

    fn tick(&mut self) {
        Runtime::tick(self);
    }

    #[inline]
    fn next_frame() -> impl Future {
        TimerCx.wait(1)
    }

    #[inline]
    fn wait(frames: u32) -> impl Future + Unpin {
        let (due, mut unfiled) = (frame() + frames, Some(frames));
        when(move |waker| {
            if let Some(frames) = unfiled.take() {
                wake_after(frames, waker);
            }
            frame() >= due
        })
    }

    #[inline]
    fn until(mut condition: impl FnMut() -> bool + Unpin) -> impl Future + Unpin {
        when(move |waker| {
            let is_met = condition();
            if !is_met {
                wake_after(1, waker);
            }
            is_met
        })
    }

    #[inline]
    fn listen(signal: usize) -> impl Future + Unpin {
        let mut heard = None;
        when(move |waker| {
            TOKIO_SIGNALS.with_borrow_mut(|signals| {
                let (emits, listeners) = &mut signals[signal];
                if heard.is_none() {
                    listeners.push(waker.clone());
                }
                *heard.get_or_insert(*emits) != *emits
            })
        })
    }
}
