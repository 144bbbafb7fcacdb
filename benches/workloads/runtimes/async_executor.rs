//! async-executor's `StaticLocalExecutor`, which is never dropped and so spawns and cancels faster than its
//! `LocalExecutor`. A loop of `try_tick` is no slower than polling `run`.

use std::ops::Range;

use async_executor::{LocalExecutor, StaticLocalExecutor, Task};

use super::timer::{self, TimerCx};
use super::{Runtime, Script};

pub struct AsyncExecutor(&'static StaticLocalExecutor);

impl Runtime for AsyncExecutor {
    type Cx = TimerCx;
    type Handle = Task<()>;

    fn new() -> Self {
        timer::reset();
        Self(LocalExecutor::new().leak())
    }

    fn spawn_all<F: Script>(
        &mut self,
        ids: Range<u32>,
        task: impl Fn(Self::Cx, u32) -> F + Copy + 'static,
    ) {
        ids.for_each(|id| self.0.spawn(task(TimerCx, id)).detach());
    }

    fn spawn_cancellable<F: Script>(
        &mut self,
        task: impl FnOnce(Self::Cx) -> F + 'static,
    ) -> Self::Handle {
        self.0.spawn(task(TimerCx))
    }

    fn cancel_all(&mut self, handles: impl Iterator<Item = Self::Handle>) {
        handles.for_each(drop);
    }

    fn tick(&mut self) {
        timer::advance();
        while self.0.try_tick() {}
    }
}
