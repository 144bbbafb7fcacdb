//! The futures crate's `LocalPool`. It cannot cancel, so a cancellable task is wrapped in `Abortable`.

use std::ops::Range;

use futures::executor::{self, LocalSpawner};
use futures::future::{AbortHandle, FutureExt, abortable};
use futures::task::LocalSpawnExt;

use super::timer::{self, TimerCx};
use super::{Runtime, Script};

pub struct LocalPool {
    pool: executor::LocalPool,
    spawner: LocalSpawner,
}

impl LocalPool {
    fn spawn(&self, future: impl Script) {
        self.spawner.spawn_local(future).expect("the pool is alive");
    }
}

impl Runtime for LocalPool {
    type Cx = TimerCx;
    type Handle = AbortHandle;

    fn new() -> Self {
        timer::reset();
        let pool = executor::LocalPool::new();
        Self {
            spawner: pool.spawner(),
            pool,
        }
    }

    fn spawn_all<F: Script>(
        &mut self,
        ids: Range<u32>,
        task: impl Fn(Self::Cx, u32) -> F + Copy + 'static,
    ) {
        ids.for_each(|id| self.spawn(task(TimerCx, id)));
    }

    fn spawn_cancellable<F: Script>(
        &mut self,
        task: impl FnOnce(Self::Cx) -> F + 'static,
    ) -> Self::Handle {
        let (future, handle) = abortable(task(TimerCx));
        self.spawn(future.map(drop));
        handle
    }

    fn cancel_all(&mut self, handles: impl Iterator<Item = Self::Handle>) {
        handles.for_each(|handle| handle.abort());
    }

    fn tick(&mut self) {
        timer::advance();
        self.pool.run_until_stalled();
    }
}
