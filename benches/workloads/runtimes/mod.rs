//! What a workload needs of a runtime, and the cheapest way found to get it from each.
//!
//! cotick is used as a game would use it. The peers are spared what they can be: they reach the world through a
//! thread-local, so their tasks carry no context, and a cancelled task's timer entry is left where it is.

pub mod async_executor;
pub mod cosync;
pub mod floor;
pub mod koryto;
pub mod local_pool;
mod local_world;
pub mod on_cotick;
mod ring;
pub mod timer;
pub mod tokio;

use std::ops::Range;

// targets.rs compiles on_cotick.rs a second time, with the release under this name.
use ::cotick;

use super::world::World;

/// A task's view of its runtime.
pub trait Cx: 'static {
    /// Calls [`World::touch`].
    fn touch(&self, id: u32);

    /// Ends `ticks` ticks from now, which is at least 1. It is awaited at once, and by itself.
    fn wait(&self, ticks: u32) -> impl Future<Output = ()>;
}

/// A task's future.
pub trait Script: Future<Output = ()> + 'static {}

impl<F: Future<Output = ()> + 'static> Script for F {}

pub trait Runtime: 'static {
    /// Whether a tick takes longer for each task that sleeps.
    const POLLS_SLEEPERS: bool = false;
    type Cx: Cx;
    type Handle;

    fn new() -> Self;

    /// Spawns a detached task for each id, to start in the next tick. Some peers spawn faster in bulk.
    fn spawn_all<F: Script>(
        &mut self,
        ids: Range<u32>,
        task: impl Fn(Self::Cx, u32) -> F + Copy + 'static,
    );

    /// Apart from `spawn_all`, so that no other task pays for being cancellable.
    fn spawn_cancellable<F: Script>(
        &mut self,
        task: impl FnOnce(Self::Cx) -> F + 'static,
    ) -> Self::Handle;

    /// The futures are dropped by the end of the next tick.
    fn cancel_all(&mut self, handles: impl Iterator<Item = Self::Handle>);

    /// Drops what cancelled tasks have left in a timer, so that it does not pile up. It is never timed.
    fn forget_cancelled(&mut self) {
        timer::clear();
    }

    /// Advances the world's tick, and runs every task that is new or due.
    fn tick(&mut self);

    fn world(&self) -> World {
        local_world::get()
    }
}
