//! Commands that arrive ahead of their entity.
//!
//! `Commands::spawn` only reserves an id. A system may have a second command queue, as in a parameter of the
//! game's own, and Bevy may apply that queue first. A command in it then finds no entity, though one is to come.

use bevy_ecs::entity::EntityNotSpawnedError;
use bevy_ecs::prelude::*;
use bevy_ecs::world::CommandQueue;

#[derive(Resource, Default)]
struct Early(CommandQueue);

/// Queues `command`. If it turns out to be early, it waits for [`apply_early_commands`].
///
/// Unlike the entity's own `queue`, this makes no error of an entity that is gone.
pub fn queue(entity: &mut EntityCommands, command: impl FnOnce(&mut World) + Send + 'static) {
    let id = entity.id();
    entity
        .commands_mut()
        .queue(move |world: &mut World| match world.get_entity(id) {
            Err(EntityNotSpawnedError::ValidButNotSpawned(_)) => {
                world.get_resource_or_init::<Early>().0.push(command);
            }
            _ => command(world),
        });
}

pub fn apply_early_commands(world: &mut World) {
    if let Some(Early(mut commands)) = world.remove_resource() {
        commands.apply(world);
    }
}
