//! The calls that a task's `Ctx` has in Bevy.

#[cfg(feature = "asset")]
use bevy_asset::{Asset, Handle, WaitForAssetError};
use bevy_ecs::prelude::*;
use bevy_ecs::system::RegisteredSystemError;
#[cfg(feature = "state")]
use bevy_state::state::States;
use bevy_tasks::{AsyncComputeTaskPool, Task, TaskPool};
use cotick::Ctx;
use cotick::sync::Receiver;

#[cfg(feature = "asset")]
use super::assets;
#[cfg(feature = "state")]
use super::states;
use super::{changes, events, lifecycle, messages, systems};
use crate::sealed::Sealed;

/// Bevy's messages, events, components, resources, states, assets, systems and task pools, for a task's [`Ctx`].
///
/// ```
/// use bevy::prelude::*;
/// use bevy_cotick::prelude::*;
///
/// #[derive(EntityEvent, Clone)]
/// struct Opened(Entity);
///
/// #[derive(Component)]
/// struct Guard;
///
/// async fn ambush(cx: Ctx<World>, chest: Entity) -> TaskResult {
///     cx.next_event_on::<Opened>(chest).await;
///     let guards = cx.run_system(|guards: Query<&Guard>| guards.count())?;
///     let plan = cx.compute(move || plan_attack(guards)).await;
///     cx.with(|world| world.entity_mut(chest).insert(plan).id());
///     Ok(())
/// }
/// # fn plan_attack(_: usize) -> Guard { Guard }
/// ```
///
/// Each wait but `until_loaded` listens from the call, not from the `.await`. The task sleeps meanwhile. If it is
/// paused, what it hears is kept for it. Dropping the future or the receiver stops listening. A receiver has no
/// limit, so drop one that you no longer read.
///
/// # Panics
///
/// All but [`compute`](Self::compute) borrow the world, and so panic inside `with`.
///
/// The waits for events panic for `Add`, `Insert`, `Discard`, `Remove` and `Despawn`, which Bevy triggers only
/// for observers of a component. Use [`until_added`](Self::until_added) and its neighbours for those.
pub trait CtxExt: Sealed {
    /// Waits for the first message that is written after this call. The task resumes by the next tick.
    ///
    /// A loop of these misses all but the first of a frame; [`messages`](Self::messages) misses none.
    ///
    /// # Panics
    ///
    /// If the app has not called `add_message::<M>()`.
    #[track_caller]
    fn next_message<M: Message + Clone>(&self) -> impl Future<Output = M> + use<Self, M>;

    /// Receives every message that is written after this call, in order. Other readers get them too.
    ///
    /// # Panics
    ///
    /// If the app has not called `add_message::<M>()`.
    #[track_caller]
    #[doc(alias = "MessageReader")]
    fn messages<M: Message + Clone>(&self) -> Receiver<M>;

    /// Waits for the first event that is triggered after this call, on any entity or none. The task
    /// resumes in the same tick if a task triggered it, and else in the next.
    #[track_caller]
    fn next_event<E: Event + Clone>(&self) -> impl Future<Output = E> + use<Self, E>;

    /// Receives every event that a global observer would see after this call, in order.
    #[track_caller]
    #[doc(alias = "add_observer")]
    fn events<E: Event + Clone>(&self) -> Receiver<E>;

    /// Like [`next_event`](Self::next_event), for one that targets `entity` or propagates to it. Gives
    /// `None` if the entity is despawned first, or is gone already.
    #[track_caller]
    fn next_event_on<E: EntityEvent + Clone>(
        &self,
        entity: Entity,
    ) -> impl Future<Output = Option<E>> + use<Self, E>;

    /// Receives every event that an observer of `entity` would see after this call. The receiver ends
    /// once the entity is gone.
    #[track_caller]
    #[doc(alias = "observe")]
    fn events_on<E: EntityEvent + Clone>(&self, entity: Entity) -> Receiver<E>;

    /// Waits until `entity` gets a `C`, even if it has lost it again by the time that the task resumes. It ends at
    /// once if the entity has a `C`. Gives `false` if the entity is despawned or cleared first, or is gone already.
    #[track_caller]
    #[doc(alias = "Add")]
    fn until_added<C: Component>(
        &self,
        entity: Entity,
    ) -> impl Future<Output = bool> + use<Self, C>;

    /// Waits until `entity` loses its `C`, which a despawn does too. It ends at once if the entity has no `C`.
    #[track_caller]
    #[doc(alias = "Remove")]
    fn until_removed<C: Component>(
        &self,
        entity: Entity,
    ) -> impl Future<Output = ()> + use<Self, C>;

    /// Waits until `entity` is despawned. It ends at once if the entity is gone already.
    #[track_caller]
    #[doc(alias = "Despawn")]
    fn until_despawned(&self, entity: Entity) -> impl Future<Output = ()> + use<Self>;

    /// Waits until a system or a task changes or inserts the resource `R` after this call. The task resumes in
    /// the first tick that starts after the change.
    ///
    /// Use this in place of `is_resource_changed` in an `until`, which misses what a later task of the tick changes.
    #[track_caller]
    #[doc(alias = "resource_changed")]
    fn next_change<R: Resource>(&self) -> impl Future<Output = ()> + use<Self, R>;

    /// Ends at once if the app is in `state`, and else in the first tick after it has entered it, even
    /// if it has left again by then. This needs the feature `state`.
    ///
    /// # Panics
    ///
    /// If the app has not added `S` with `init_state` or the like.
    #[cfg(feature = "state")]
    #[track_caller]
    fn until_state<S: States>(&self, state: S) -> impl Future<Output = ()> + use<Self, S>;

    /// Waits until the asset and all that it depends on are loaded, or one of them has failed. It checks
    /// when first awaited and then once a tick, and keeps the asset alive. This needs the feature `asset`.
    ///
    /// An asset that was added by hand is ready at once. One that is neither there nor being loaded gives
    /// [`WaitForAssetError::NotLoaded`].
    #[cfg(feature = "asset")]
    #[track_caller]
    fn until_loaded<A: Asset>(
        &self,
        handle: &Handle<A>,
    ) -> impl Future<Output = Result<(), WaitForAssetError>> + use<Self, A>;

    /// Runs a system now, applies its commands, and gives its result. The error says that a parameter
    /// was missing, or holds the system's own.
    ///
    /// A system that captures nothing is kept between calls, one for all tasks, so its `Local`s and its
    /// change detection carry on. A closure that captures is built afresh for each call; to avoid that
    /// cost in a loop, use [`run_system_with`](Self::run_system_with). For a query in every tick, a
    /// [`CachedQuery`](crate::CachedQuery) is much faster.
    #[track_caller]
    fn run_system<O: 'static, M>(
        &self,
        system: impl IntoSystem<(), O, M> + 'static,
    ) -> Result<O, RegisteredSystemError<(), O>> {
        self.run_system_with(system, ())
    }

    /// Like [`run_system`](Self::run_system), for a system that takes an input.
    #[track_caller]
    fn run_system_with<I: SystemInput + 'static, O: 'static, M>(
        &self,
        system: impl IntoSystem<I, O, M> + 'static,
        input: I::Inner<'_>,
    ) -> Result<O, RegisteredSystemError<I, O>>;

    /// Hands `work` to the [`AsyncComputeTaskPool`]. Awaiting the result resumes in the first tick after
    /// it is done, and passes its panic on. Dropping that cancels work which has not begun.
    ///
    /// This is one of Bevy's own tasks, and those of any pool can be awaited in the same way:
    /// `IoTaskPool::get().spawn(download).await`.
    #[doc(alias = "unblock", alias = "spawn_blocking")]
    fn compute<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Task<T> {
        AsyncComputeTaskPool::get_or_init(TaskPool::default).spawn(async { work() })
    }
}

impl Sealed for Ctx<World> {}

impl CtxExt for Ctx<World> {
    fn next_message<M: Message + Clone>(&self) -> impl Future<Output = M> + use<M> {
        messages::expect(self.with(messages::signal)).once()
    }

    fn messages<M: Message + Clone>(&self) -> Receiver<M> {
        messages::expect(self.with(messages::signal)).subscribe()
    }

    fn next_event<E: Event + Clone>(&self) -> impl Future<Output = E> + use<E> {
        events::global(self).once()
    }

    fn events<E: Event + Clone>(&self) -> Receiver<E> {
        events::global(self).subscribe()
    }

    fn next_event_on<E: EntityEvent + Clone>(
        &self,
        entity: Entity,
    ) -> impl Future<Output = Option<E>> + use<E> {
        events::next_on(self, entity)
    }

    fn events_on<E: EntityEvent + Clone>(&self, entity: Entity) -> Receiver<E> {
        events::all_on(self, entity)
    }

    fn until_added<C: Component>(&self, entity: Entity) -> impl Future<Output = bool> + use<C> {
        lifecycle::until_added::<C>(self, entity)
    }

    fn until_removed<C: Component>(&self, entity: Entity) -> impl Future<Output = ()> + use<C> {
        lifecycle::until_removed::<C>(self, entity)
    }

    fn until_despawned(&self, entity: Entity) -> impl Future<Output = ()> + use<> {
        lifecycle::until_despawned(self, entity)
    }

    fn next_change<R: Resource>(&self) -> impl Future<Output = ()> + use<R> {
        self.with(changes::signal::<R>).once()
    }

    #[cfg(feature = "state")]
    fn until_state<S: States>(&self, state: S) -> impl Future<Output = ()> + use<S> {
        states::until(self, state)
    }

    #[cfg(feature = "asset")]
    fn until_loaded<A: Asset>(
        &self,
        handle: &Handle<A>,
    ) -> impl Future<Output = Result<(), WaitForAssetError>> + use<A> {
        let handle = handle.clone();
        self.until_some(move |world| assets::outcome(world, &handle))
    }

    fn run_system_with<I: SystemInput + 'static, O: 'static, M>(
        &self,
        system: impl IntoSystem<I, O, M> + 'static,
        input: I::Inner<'_>,
    ) -> Result<O, RegisteredSystemError<I, O>> {
        Ok(self.with(|world| systems::run(world, system, input))?)
    }
}
