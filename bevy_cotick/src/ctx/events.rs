//! Waiting for the events of observers.

use std::any::{TypeId, type_name};

use bevy_ecs::lifecycle::{Add, Despawn, Discard, Insert, Remove};
use bevy_ecs::prelude::*;
use cotick::Ctx;
use cotick::sync::{Receiver, Signal};

use super::observers::{self, on_entity};
use super::once::once_or_default;

/// Bevy triggers these events only for components that some observer names, so a wait might never end.
#[track_caller]
fn refuse_lifecycle<E: Event>() {
    let lifecycle = [
        TypeId::of::<Add>(),
        TypeId::of::<Insert>(),
        TypeId::of::<Discard>(),
        TypeId::of::<Remove>(),
        TypeId::of::<Despawn>(),
    ];
    assert!(
        !lifecycle.contains(&TypeId::of::<E>()),
        "bevy_cotick: Bevy triggers `{}` only for the observers of a component; wait with `until_added`, \
         `until_removed` or `until_despawned`",
        type_name::<E>()
    );
}

#[track_caller]
pub fn global<E: Event + Clone>(cx: &Ctx<World>) -> Signal<E> {
    refuse_lifecycle::<E>();
    cx.with(observers::global)
}

#[track_caller]
pub fn next_on<E: EntityEvent + Clone>(
    cx: &Ctx<World>,
    entity: Entity,
) -> impl Future<Output = Option<E>> + use<E> {
    refuse_lifecycle::<E>();
    let signal = cx.with(|world| Some(on_entity::<E, ()>(world, entity)?.next.clone()));
    once_or_default(cx, signal)
}

#[track_caller]
pub fn all_on<E: EntityEvent + Clone>(cx: &Ctx<World>, entity: Entity) -> Receiver<E> {
    refuse_lifecycle::<E>();
    let signal = cx.with(|world| Some(on_entity::<E, ()>(world, entity)?.all.clone()));
    signal.unwrap_or_default().subscribe()
}
