//! Describes a task before it is spawned.

use std::borrow::Cow;
use std::fmt;

use bevy_ecs::prelude::*;
use cotick::{Backoff, Clock, Ctx, Outcome, Owner, Priority, TaskId};

use super::host::Host;
use super::order::{ClockChoice, Once, Order, Restarting};

/// Describes a task before it is spawned from `H`. [`SpawnTaskExt::task`](crate::SpawnTaskExt::task)
/// and [`EntityTaskExt::task`](crate::EntityTaskExt::task) make one.
///
/// ```
/// use bevy::prelude::*;
/// use bevy_cotick::prelude::*;
///
/// fn setup(mut commands: Commands) {
///     commands.task("menu").real_time().spawn(menu);
///
///     let backoff = Backoff::exponential(secs(0.5), secs(8.0));
///     let mut boss = commands.spawn(Name::new("boss"));
///     boss.task("think").priority(Priority::HIGH).spawn_restarting(backoff, think);
/// }
/// # async fn menu(_: Ctx<World>) {}
/// # async fn think(_: Ctx<World>, _: Entity) {}
/// ```
#[must_use = "nothing runs until `spawn` is called"]
pub struct TaskSpawner<'a, H: ?Sized> {
    pub(crate) host: &'a mut H,
    pub(crate) order: Order,
}

impl<'a, H: ?Sized> TaskSpawner<'a, H> {
    #[track_caller]
    pub(super) fn new(host: &'a mut H, name: Cow<'static, str>) -> Self {
        let order = Order::new(name);
        Self { host, order }
    }

    /// The default is [`Priority::NORMAL`], or the parent's.
    pub fn priority(mut self, priority: Priority) -> Self {
        self.order.priority = Some(priority);
        self
    }

    /// The default is [`Clock::MAIN`], which follows virtual time, or the parent's. A clock of your own
    /// follows it too if you add it under that one.
    pub fn clock(mut self, clock: Clock) -> Self {
        self.order.clock = Some(ClockChoice::Given(clock));
        self
    }

    /// Puts it on the [real clock](crate::Tasks::real_clock), so that it runs on at its usual pace while
    /// the game is paused or slowed.
    pub fn real_time(mut self) -> Self {
        self.order.clock = Some(ClockChoice::Real);
        self
    }

    /// Makes it a child, which ends with `parent`, is paused with it, and starts with its settings.
    pub fn child_of(mut self, parent: TaskId) -> Self {
        self.order.parent = Some(parent);
        self
    }

    /// Cancels the task and its children when the app leaves `state`, even if the state is back before the next
    /// tick. Their undos run after the state's `OnExit`, and before the next state's `OnEnter`.
    ///
    /// If the app is not in that state at the spawn, the task never starts, and a warning is logged. So
    /// spawn it in `OnEnter(state)` or later. With several calls, it ends when the first state is left.
    ///
    /// This needs the feature `state`.
    #[cfg(feature = "state")]
    #[doc(alias = "spawn_state_scoped", alias = "DespawnOnExit")]
    pub fn while_in<S: bevy_state::state::States>(mut self, state: S) -> Self {
        let tie = |world: &mut World, task| crate::scope::tie(world, state, task);
        self.order.scopes.push(Box::new(tie));
        self
    }
}

macro_rules! without_entity {
    ($host:ty => $spawned:ty) => {
        impl TaskSpawner<'_, $host> {
            /// An owner of your own, under which tasks can be controlled together. The default is
            /// none, or the parent's.
            pub fn owner(mut self, owner: impl Into<Option<Owner>>) -> Self {
                self.order.owner = Some(owner.into());
                self
            }

            /// Starts the task, as [`spawn_task`](crate::SpawnTaskExt::spawn_task) does.
            pub fn spawn<F, Fut>(self, start: F) -> $spawned
            where
                F: FnOnce(Ctx<World>) -> Fut + Send + 'static,
                Fut: Future<Output: Outcome> + 'static,
            {
                self.host.submit(self.order, Once(start))
            }

            /// Starts a task that [starts afresh](cotick::TaskBuilder::spawn_restarting) after each
            /// `Err` or panic.
            pub fn spawn_restarting<F, Fut>(self, backoff: Backoff, start: F) -> $spawned
            where
                F: FnOnce(Ctx<World>) -> Fut + Clone + Send + 'static,
                Fut: Future<Output: Outcome> + 'static,
            {
                self.host.submit(self.order, Restarting(backoff, start))
            }
        }
    };
}

macro_rules! with_entity {
    ($host:ty => $spawned:ty) => {
        impl TaskSpawner<'_, $host> {
            /// Starts the task, as [`spawn_task`](crate::EntityTaskExt::spawn_task) does.
            pub fn spawn<F, Fut>(self, start: F) -> $spawned
            where
                F: FnOnce(Ctx<World>, Entity) -> Fut + Send + 'static,
                Fut: Future<Output: Outcome> + 'static,
            {
                let entity = self.host.id();
                let start = move |cx| start(cx, entity);
                self.host.submit(self.order, Once(start))
            }

            /// Starts a task that [starts afresh](cotick::TaskBuilder::spawn_restarting) after each
            /// `Err` or panic.
            pub fn spawn_restarting<F, Fut>(self, backoff: Backoff, start: F) -> $spawned
            where
                F: FnOnce(Ctx<World>, Entity) -> Fut + Clone + Send + 'static,
                Fut: Future<Output: Outcome> + 'static,
            {
                let entity = self.host.id();
                let start = move |cx| start(cx, entity);
                self.host.submit(self.order, Restarting(backoff, start))
            }
        }
    };
}

without_entity!(Commands<'_, '_> => ());
without_entity!(World => TaskId);
with_entity!(EntityCommands<'_> => ());
with_entity!(EntityWorldMut<'_> => TaskId);

impl<H: ?Sized> fmt::Debug for TaskSpawner<'_, H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TaskSpawner")
            .field("name", &self.order.name)
            .finish_non_exhaustive()
    }
}
