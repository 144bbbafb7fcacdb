//! Keeps the index of ids in step with the world, and ends an id's scripts when no entity has the id any more.

use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;

use crate::controls::Scripts;
use crate::installed::installed;
use crate::save_id::{SaveId, SharedIndex};

pub fn install(world: &mut World) {
    let registry = world.get_resource_or_init::<AppTypeRegistry>();
    registry.write().register::<SaveId>();
    let hooks = world.register_component_hooks::<SaveId>();
    hooks.on_insert(on_insert).on_remove(on_remove);
}

fn on_insert(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let id = *world.get::<SaveId>(entity).expect("it was inserted");
    // A rollback inserts the id that the entity has already.
    if world.resource::<SharedIndex>().read().id_of(entity) == Some(id) {
        return;
    }
    release(&world, entity);
    let earlier = world.resource::<SharedIndex>().write().assign(entity, id);
    if let Some(earlier) = earlier {
        world.commands().queue(move |world: &mut World| {
            if world
                .resource::<SharedIndex>()
                .read()
                .id_of(earlier)
                .is_none()
            {
                _ = (world.get_entity_mut(earlier)).map(|mut it| _ = it.remove::<SaveId>());
            }
        });
    }
}

fn on_remove(world: DeferredWorld, context: HookContext) {
    release(&world, context.entity);
}

fn release(world: &World, entity: Entity) {
    let id = (world.get_resource::<SharedIndex>()).and_then(|it| it.write().release(entity));
    if let (Some(id), Some(scripts)) = (id, world.get_resource::<Scripts>()) {
        scripts.cancel(id);
    }
}

/// The entity's id, which is inserted if it has none. `None` if the entity is gone.
#[track_caller]
pub fn save_id(world: &mut World, entity: Entity) -> Option<SaveId> {
    world.get_entity(entity).ok()?;
    let mut index = installed::<SharedIndex>(world).write();
    if let Some(id) = index.id_of(entity) {
        return Some(id);
    }
    let id = index.unused_id();
    drop(index);
    world.entity_mut(entity).insert(id);
    Some(id)
}

#[track_caller]
pub fn entity_of(world: &World, id: SaveId) -> Option<Entity> {
    let entity = installed::<SharedIndex>(world).read().entity_of(id)?;
    world.get_entity(entity).is_ok().then_some(entity)
}
