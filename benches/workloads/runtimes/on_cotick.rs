//! cotick, with its default settings and the world lent to each tick.

use std::ops::Range;

use super::cotick::{Ctx, Scheduler, TaskId};
use crate::workloads::runtimes::{Cx, Runtime, Script};
use crate::workloads::world::World;

pub struct Cotick {
    scheduler: Scheduler<World>,
    world: World,
}

impl Runtime for Cotick {
    type Cx = Ctx<World>;
    type Handle = TaskId;

    fn new() -> Self {
        Self {
            scheduler: Scheduler::new(),
            world: World::NEW,
        }
    }

    fn spawn_all<F: Script>(
        &mut self,
        ids: Range<u32>,
        task: impl Fn(Self::Cx, u32) -> F + Copy + 'static,
    ) {
        for id in ids {
            self.scheduler.spawn(move |cx| task(cx, id));
        }
    }

    fn spawn_cancellable<F: Script>(
        &mut self,
        task: impl FnOnce(Self::Cx) -> F + 'static,
    ) -> Self::Handle {
        self.scheduler.spawn(task).id()
    }

    fn cancel_all(&mut self, handles: impl Iterator<Item = Self::Handle>) {
        for id in handles {
            self.scheduler.cancel(id);
        }
    }

    fn tick(&mut self) {
        self.world.tick += 1;
        self.scheduler.tick_with(&mut self.world);
    }

    fn world(&self) -> World {
        self.world
    }
}

impl Cx for Ctx<World> {
    #[inline]
    fn touch(&self, id: u32) {
        self.with(|world| world.touch(id));
    }

    #[inline]
    fn wait(&self, ticks: u32) -> impl Future<Output = ()> {
        Ctx::wait(self, ticks)
    }
}
