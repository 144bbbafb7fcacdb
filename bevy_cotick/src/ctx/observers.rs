//! Passes observers' events on to signals, so that tasks can sleep on them.
//!
//! All the tasks that wait for the same thing share one observer, which stays. So a wait spawns no entity, leaves
//! nothing to clean up, and is woken in the order in which it began.

use std::marker::PhantomData;

use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use cotick::sync::Signal;

/// Sits on an observer, and spawns another when that is despawned. A game that despawns all the entities that it
/// can find takes the observers too.
#[derive(Component, Clone, Copy)]
#[component(on_remove = respawn, clone_behavior = Ignore)]
enum Respawn {
    Global(fn(&mut World)),
    On(Entity, fn(&mut World, Entity)),
}

fn respawn(mut world: DeferredWorld, context: HookContext) {
    let respawn = *world.get(context.entity).expect("it is being removed");
    world
        .commands()
        .queue(move |world: &mut World| match respawn {
            Respawn::Global(observe) => observe(world),
            Respawn::On(entity, observe) => observe(world, entity),
        });
}

#[derive(Resource)]
struct GlobalRelay<E: Event>(Signal<E>);

/// The signal that has each `E` triggered from now on.
pub fn global<E: Event + Clone>(world: &mut World) -> Signal<E> {
    if !world.contains_resource::<GlobalRelay<E>>() {
        world.insert_resource(GlobalRelay::<E>(Signal::new()));
        observe_globally::<E>(world);
    }
    world.resource::<GlobalRelay<E>>().0.clone()
}

fn observe_globally<E: Event + Clone>(world: &mut World) {
    if let Some(GlobalRelay::<E>(signal)) = world.get_resource() {
        let signal = signal.clone();
        let observer = Observer::new(move |on: On<E>| signal.emit(on.event().clone()));
        world.spawn((observer, Respawn::Global(observe_globally::<E>)));
    }
}

/// Sits on the entity that is observed. Bevy despawns the observer with that entity. Once both are gone, so are
/// the signals' handles, which ends the receivers.
#[derive(Component)]
#[component(storage = "SparseSet")]
pub struct EntityRelay<E: EntityEvent + Clone, B: Bundle> {
    pub all: Signal<E>,
    /// A `once` does not end with its signal, so this signal has a `None` when the entity goes.
    pub next: Signal<Option<E>>,
    components: PhantomData<B>,
}

impl<E: EntityEvent + Clone, B: Bundle> Drop for EntityRelay<E, B> {
    fn drop(&mut self) {
        self.next.emit(None);
    }
}

/// The signals of what an `On<E, B>` would see on `entity`, unless the entity is gone.
pub fn on_entity<E: EntityEvent + Clone, B: Bundle>(
    world: &mut World,
    entity: Entity,
) -> Option<&EntityRelay<E, B>> {
    let mut target = world.get_entity_mut(entity).ok()?;
    if !target.contains::<EntityRelay<E, B>>() {
        target.insert(EntityRelay::<E, B> {
            all: Signal::new(),
            next: Signal::new(),
            components: PhantomData,
        });
        observe_entity::<E, B>(world, entity);
    }
    world.get(entity)
}

fn observe_entity<E: EntityEvent + Clone, B: Bundle>(world: &mut World, entity: Entity) {
    if let Some(relay) = world.get::<EntityRelay<E, B>>(entity) {
        let (all, next) = (relay.all.clone(), relay.next.clone());
        let observer = Observer::new(move |on: On<E, B>| {
            next.emit(Some(on.event().clone()));
            all.emit(on.event().clone());
        });
        let respawn = Respawn::On(entity, observe_entity::<E, B>);
        world.spawn((observer.with_entity(entity), respawn));
    }
}
