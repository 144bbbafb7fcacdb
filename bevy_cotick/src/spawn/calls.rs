//! Starting tasks from a world, an entity, or their commands.

mod early;
mod host;
mod order;
mod spawner;

use std::borrow::Cow;

use bevy_ecs::prelude::*;
use cotick::{Ctx, Outcome, TaskId};

pub(crate) use early::apply_early_commands;
pub use spawner::TaskSpawner;
#[cfg(feature = "save")]
pub(crate) use {host::Host, order::Body, order::ClockChoice, order::Order};

use crate::entity::cancel_tasks;
use crate::sealed::Sealed;

/// Starts tasks that belong to no entity, from [`Commands`] or the [`World`].
///
/// A task starts in the first tick after its command is applied. If that happens during a tick, as
/// inside `cx.with`, it starts later in the same one. Even then it takes no owner or clock from the task
/// that is running, which may only have set off an observer; `cx.spawn` does inherit those.
///
/// # Panics
///
/// The spawn panics if the app has no [`CotickPlugin`](crate::CotickPlugin).
pub trait SpawnTaskExt: Sealed {
    /// What a spawn gives: the [`TaskId`] from the `World`, and nothing from `Commands`.
    type Spawned;

    /// Starts a task. The name shows in failures, snapshots and profiles.
    ///
    /// `start` is called on the main thread, so its future need not be `Send`.
    #[track_caller]
    fn spawn_task<F, Fut>(&mut self, name: impl Into<Cow<'static, str>>, start: F) -> Self::Spawned
    where
        F: FnOnce(Ctx<World>) -> Fut + Send + 'static,
        Fut: Future<Output: Outcome> + 'static;

    /// Begins to describe a task that has more settings than a name.
    #[track_caller]
    fn task(&mut self, name: impl Into<Cow<'static, str>>) -> TaskSpawner<'_, Self> {
        TaskSpawner::new(self, name.into())
    }
}

/// Starts tasks that end with their entity, from [`EntityCommands`] or an [`EntityWorldMut`].
///
/// Despawning the entity cancels them, and the tasks that they spawned through their `Ctx`. So does
/// removing all its components with `clear` or `retain`. None resumes again, and their undos run after
/// the entity is gone. If it is gone before the task's first resume, the task never starts.
///
/// In all else they are like those of [`SpawnTaskExt`].
pub trait EntityTaskExt: Sealed {
    /// Starts a task, which is handed the entity.
    #[track_caller]
    fn spawn_task<F, Fut>(&mut self, name: impl Into<Cow<'static, str>>, start: F) -> &mut Self
    where
        F: FnOnce(Ctx<World>, Entity) -> Fut + Send + 'static,
        Fut: Future<Output: Outcome> + 'static;

    /// Begins to describe a task that has more settings than a name.
    #[track_caller]
    fn task(&mut self, name: impl Into<Cow<'static, str>>) -> TaskSpawner<'_, Self> {
        TaskSpawner::new(self, name.into())
    }

    /// Cancels what a despawn would, scripts included, and leaves the entity. As a command it keeps its
    /// place among the spawns, so `cancel_tasks().spawn_task(..)` swaps one behaviour for another.
    fn cancel_tasks(&mut self) -> &mut Self;
}

impl Sealed for World {}

impl SpawnTaskExt for World {
    type Spawned = TaskId;

    fn spawn_task<F, Fut>(&mut self, name: impl Into<Cow<'static, str>>, start: F) -> TaskId
    where
        F: FnOnce(Ctx<World>) -> Fut + Send + 'static,
        Fut: Future<Output: Outcome> + 'static,
    {
        self.task(name).spawn(start)
    }
}

impl Sealed for Commands<'_, '_> {}

impl SpawnTaskExt for Commands<'_, '_> {
    type Spawned = ();

    fn spawn_task<F, Fut>(&mut self, name: impl Into<Cow<'static, str>>, start: F)
    where
        F: FnOnce(Ctx<World>) -> Fut + Send + 'static,
        Fut: Future<Output: Outcome> + 'static,
    {
        self.task(name).spawn(start);
    }
}

impl Sealed for EntityWorldMut<'_> {}

impl EntityTaskExt for EntityWorldMut<'_> {
    fn spawn_task<F, Fut>(&mut self, name: impl Into<Cow<'static, str>>, start: F) -> &mut Self
    where
        F: FnOnce(Ctx<World>, Entity) -> Fut + Send + 'static,
        Fut: Future<Output: Outcome> + 'static,
    {
        self.task(name).spawn(start);
        self
    }

    fn cancel_tasks(&mut self) -> &mut Self {
        cancel_tasks(self.world(), self.id());
        self
    }
}

impl Sealed for EntityCommands<'_> {}

impl EntityTaskExt for EntityCommands<'_> {
    fn spawn_task<F, Fut>(&mut self, name: impl Into<Cow<'static, str>>, start: F) -> &mut Self
    where
        F: FnOnce(Ctx<World>, Entity) -> Fut + Send + 'static,
        Fut: Future<Output: Outcome> + 'static,
    {
        self.task(name).spawn(start);
        self
    }

    fn cancel_tasks(&mut self) -> &mut Self {
        let entity = self.id();
        early::queue(self, move |world| cancel_tasks(world, entity));
        self
    }
}
