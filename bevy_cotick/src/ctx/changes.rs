//! Passes a resource's changes on to a signal, so that tasks can sleep on them.

use std::marker::PhantomData;

use bevy_ecs::change_detection::Tick;
use bevy_ecs::prelude::*;
use cotick::sync::Signal;

use super::relays::add_relay;

#[derive(Resource)]
struct Relay<R: Resource> {
    /// The changes up to this tick of the world have been passed on.
    seen: Tick,
    signal: Signal,
    resource: PhantomData<R>,
}

fn relay<R: Resource>(world: &mut World) {
    // All tasks run in one system, and so share a change tick. A new tick tells later changes from earlier ones.
    let now = world.increment_change_tick();
    let ticks = world.get_resource_change_ticks::<R>();
    let mut relay = world.resource_mut::<Relay<R>>();
    let seen = std::mem::replace(&mut relay.seen, now);
    if ticks.is_some_and(|it| it.is_changed(seen, now)) {
        relay.signal.emit(());
    }
}

/// The signal of the changes from now on.
pub fn signal<R: Resource>(world: &mut World) -> Signal {
    if world.contains_resource::<Relay<R>>() {
        // The changes so far are for the tasks that were waiting already.
        relay::<R>(world);
    } else {
        let relay = Relay::<R> {
            seen: world.increment_change_tick(),
            signal: Signal::new(),
            resource: PhantomData,
        };
        world.insert_resource(relay);
        add_relay(world, self::relay::<R>);
    }
    world.resource::<Relay<R>>().signal.clone()
}
