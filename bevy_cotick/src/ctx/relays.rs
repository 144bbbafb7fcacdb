//! A relay looks at something in the world on behalf of all the tasks that wait for it, and wakes them by a signal.

use bevy_ecs::prelude::*;

#[derive(Resource, Default)]
struct Relays(Vec<fn(&mut World)>);

/// Has `relay` called before each tick, and at least once a frame.
pub fn add_relay(world: &mut World, relay: fn(&mut World)) {
    world.get_resource_or_init::<Relays>().0.push(relay);
}

pub fn run_relays(world: &mut World) {
    let mut next = 0;
    while let Some(&relay) = (world.get_resource::<Relays>()).and_then(|all| all.0.get(next)) {
        relay(world);
        next += 1;
    }
}
