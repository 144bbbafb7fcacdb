//! Waiting for an entity to get a component, to lose one, or to be despawned.

use bevy_ecs::lifecycle::{Add, Remove};
use bevy_ecs::prelude::*;
use cotick::Ctx;
use cotick::sync::Signal;

use super::observers::on_entity;
use super::once::once_or_default;

#[track_caller]
pub fn until_added<C: Component>(
    cx: &Ctx<World>,
    entity: Entity,
) -> impl Future<Output = bool> + use<C> {
    let has_it = cx.with(|world| world.get::<C>(entity).is_some());
    let signal = cx.with(|world| match has_it {
        true => None,
        false => Some(on_entity::<Add, C>(world, entity)?.next.clone()),
    });
    let added = once_or_default(cx, signal);
    async move { added.await.is_some() || has_it }
}

#[track_caller]
pub fn until_removed<C: Component>(
    cx: &Ctx<World>,
    entity: Entity,
) -> impl Future<Output = ()> + use<C> {
    let signal = cx.with(|world| {
        world.get::<C>(entity)?;
        Some(on_entity::<Remove, C>(world, entity)?.next.clone())
    });
    let removed = once_or_default(cx, signal);
    async { _ = removed.await }
}

/// Emits its signal when it is dropped.
#[derive(Component, Default)]
#[component(storage = "SparseSet")]
struct DespawnRelay(Signal);

impl Drop for DespawnRelay {
    fn drop(&mut self) {
        self.0.emit(());
    }
}

#[track_caller]
pub fn until_despawned(cx: &Ctx<World>, entity: Entity) -> impl Future<Output = ()> + use<> {
    let signal = move |world: &mut World| {
        let mut target = world.get_entity_mut(entity).ok()?;
        target.insert_if_new(DespawnRelay::default());
        Some(world.get::<DespawnRelay>(entity)?.0.clone())
    };
    let (first, cx) = (once_or_default(cx, cx.with(signal)), cx.clone());
    async move {
        first.await;
        // An entity's `clear` drops the relay too.
        while let Some(signal) = cx.with(signal) {
            signal.once().await;
        }
    }
}
