//! tokio's `LocalSet`, polled directly: that spares it a `Runtime`, with its driver and its parking.
//!
//! The timer never draws on a task's cooperative budget, so coop forces no yield.

use std::future::pending;
use std::ops::Range;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Wake, Waker};

use tokio::task::{JoinHandle, LocalSet, spawn_local};

use super::timer::{self, TimerCx};
use super::{Runtime, Script};

pub struct Tokio {
    set: LocalSet,
    woken: Arc<Woken>,
    waker: Waker,
}

struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.0.store(true, Relaxed);
    }
}

impl Tokio {
    /// Calls `work` inside the set, where a spawn or a wake goes straight to the local queue. Runs no task.
    pub fn inside(&self, work: impl FnOnce()) {
        let run = pin!(self.set.run_until(async { work() }));
        assert!(run.poll(&mut Context::from_waker(&self.waker)).is_ready());
    }
}

impl Runtime for Tokio {
    type Cx = TimerCx;
    type Handle = JoinHandle<()>;

    fn new() -> Self {
        timer::reset();
        let woken = Arc::new(Woken(AtomicBool::new(false)));
        Self {
            set: LocalSet::new(),
            waker: Arc::clone(&woken).into(),
            woken,
        }
    }

    fn spawn_all<F: Script>(
        &mut self,
        ids: Range<u32>,
        task: impl Fn(Self::Cx, u32) -> F + Copy + 'static,
    ) {
        self.inside(|| ids.for_each(|id| drop(spawn_local(task(TimerCx, id)))));
    }

    fn spawn_cancellable<F: Script>(
        &mut self,
        task: impl FnOnce(Self::Cx) -> F + 'static,
    ) -> Self::Handle {
        self.set.spawn_local(task(TimerCx))
    }

    fn cancel_all(&mut self, handles: impl Iterator<Item = Self::Handle>) {
        self.inside(|| handles.for_each(|handle| handle.abort()));
    }

    fn tick(&mut self) {
        self.inside(timer::advance);
        // A poll runs at most 61 tasks, and wakes its caller if it got that far.
        let mut run = pin!(self.set.run_until(pending::<()>()));
        let mut context = Context::from_waker(&self.waker);
        loop {
            self.woken.0.store(false, Relaxed);
            let _ = run.as_mut().poll(&mut context);
            if !self.woken.0.load(Relaxed) {
                break;
            }
        }
    }
}
