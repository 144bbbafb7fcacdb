//! The passes of the tasks' scheduler.

use bevy_ecs::prelude::*;
use cotick::Scheduler;

use crate::controls::Tasks;
use crate::disabled;
use crate::entity::OwnsTasks;
use crate::loan::with_scheduler;
use crate::pace::{Pace, Pacer};

#[derive(Resource)]
struct TaskPacer(Pacer);

pub fn install(world: &mut World, scheduler: Scheduler<World>) {
    let real_clock = scheduler.add_clock();
    world.insert_resource(TaskPacer(Pacer::with_real_clock(real_clock)));
    Tasks::install(world, scheduler.remote(), real_clock);
    world.insert_non_send(scheduler);
}

pub fn tick(world: &mut World, pace: Pace) {
    disabled::follow::<OwnsTasks>(world, |world, it| world.resource::<Tasks>().freeze(it));
    with_scheduler(world, |scheduler: &mut Scheduler<World>, world| {
        let dt = (world.resource_mut::<TaskPacer>().0).prepare(scheduler, pace);
        scheduler.tick_by(dt, world);
    });
}

/// Does nothing during a tick, which runs the undos itself.
#[cfg(feature = "state")]
pub fn run_undos(world: &mut World) {
    if world.contains_non_send::<Scheduler<World>>() {
        with_scheduler(world, Scheduler::<World>::run_undos);
    }
}

pub fn shut_down(world: &mut World) {
    with_scheduler(world, Scheduler::<World>::shutdown);
}
