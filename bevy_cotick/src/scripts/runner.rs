//! Lends the world to the scripts' scheduler.

use bevy_ecs::prelude::*;
use cotick::Scheduler;

use super::{ScriptScheduler, Scripts};
use crate::pace::{Pace, Pacer};
use crate::runner::with_scheduler;

/// It has no real clock, whose time a save would hold.
#[derive(Resource, Default)]
struct ScriptPacer(Pacer);

pub fn install(world: &mut World, scheduler: Scheduler<World>) {
    world.init_resource::<ScriptPacer>();
    world.insert_resource(Scripts::new(scheduler.remote()));
    world.insert_non_send(ScriptScheduler(scheduler));
}

pub fn tick(world: &mut World, pace: Pace) {
    with_scheduler(world, |ScriptScheduler(scheduler), world| {
        let dt = (world.resource_mut::<ScriptPacer>().0).prepare(scheduler, pace);
        scheduler.tick_by(dt, world);
    });
}

pub fn shut_down(world: &mut World) {
    with_scheduler(world, |ScriptScheduler(scheduler), world| {
        scheduler.shutdown(world)
    });
}
