//! The calls that a world, an entity and their commands have.

use std::borrow::Cow;

use bevy_ecs::prelude::*;
use cotick::{Ctx, Outcome, Span, TaskId};

use super::early;
use super::spawner::TaskSpawner;
use crate::entity_calls::{TimedEffect, cancel_tasks};
use crate::sealed::Sealed;

/// Starts tasks that belong to no entity, from [`Commands`] or the [`World`].
///
/// A task starts in the first tick after its command is applied. If the command is applied during a tick, as
/// inside `cx.with`, the task starts later in that tick. It takes no owner or clock from the task that is
/// running then. To inherit those, use `cx.spawn`.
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
/// removing all its components with `clear` or `retain`. No such task resumes again, and its undos run after
/// the entity is gone. If the entity is gone before a task's first resume, the task never starts.
///
/// While the entity is `Disabled`, its tasks and scripts are frozen, from the start of the next tick.
///
/// In all other ways, these tasks are like those of [`SpawnTaskExt`].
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

    /// Cancels the entity's tasks and scripts, and keeps the entity. As a command it keeps its place among the
    /// spawns, so `cancel_tasks().spawn_task(..)` swaps one behaviour for another.
    fn cancel_tasks(&mut self) -> &mut Self;

    /// Stuns the entity: freezes its tasks and scripts for `span` of game time, also those that start meanwhile.
    /// Stuns stack, and that of the scripts is saved.
    ///
    /// With `scripts_in`, it reaches scripts only if the entity has a `SaveId` already.
    fn freeze_for(&mut self, span: impl Into<Span>) -> &mut Self;

    /// Slows or hastens the entity: like [`freeze_for`](Self::freeze_for), but multiplies the speed by `factor`.
    fn scale_for(&mut self, factor: f32, span: impl Into<Span>) -> &mut Self;
}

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

    fn freeze_for(&mut self, span: impl Into<Span>) -> &mut Self {
        let effect = TimedEffect::new(self.id(), None, span);
        self.world_scope(|world| effect.apply(world));
        self
    }

    fn scale_for(&mut self, factor: f32, span: impl Into<Span>) -> &mut Self {
        let effect = TimedEffect::new(self.id(), Some(factor), span);
        self.world_scope(|world| effect.apply(world));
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

    fn freeze_for(&mut self, span: impl Into<Span>) -> &mut Self {
        let effect = TimedEffect::new(self.id(), None, span);
        early::queue(self, |world| effect.apply(world));
        self
    }

    fn scale_for(&mut self, factor: f32, span: impl Into<Span>) -> &mut Self {
        let effect = TimedEffect::new(self.id(), Some(factor), span);
        early::queue(self, |world| effect.apply(world));
        self
    }
}
