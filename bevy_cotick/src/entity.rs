//! Ties tasks to their entity.
//!
//! Invariant: an entity for which a task was spawned has [`OwnsTasks`] until it is despawned or cleared.

use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;

use crate::controls::Tasks;
use crate::disabled;

/// Cancels the entity's tasks when it is removed. A `CancelGuard` would not do: the scheduler's `clear`
/// disarms those, and the entity's later tasks would outlive it.
#[derive(Component)]
#[component(storage = "SparseSet", on_remove = on_remove)]
pub struct OwnsTasks;

fn on_remove(world: DeferredWorld, context: HookContext) {
    if let Some(tasks) = world.get_resource::<Tasks>() {
        tasks.cancel(context.entity);
    }
}

/// Has the entity's despawn cancel its tasks. Returns `false` if it is gone already.
pub fn tie(world: &mut World, entity: Entity) -> bool {
    let Ok(mut entity) = world.get_entity_mut(entity) else {
        return false;
    };
    match entity.contains::<OwnsTasks>() {
        true => disabled::renew::<OwnsTasks>(&mut entity),
        false => _ = entity.insert(OwnsTasks),
    }
    true
}
