//! The scripts' scheduler, and its passes.

use std::ops::Deref;
use std::time::Duration;

use bevy_ecs::prelude::*;
use cotick::{Scheduler, SchedulerBuilder};

use super::ids;
use crate::controls::Scripts;
use crate::disabled;
use crate::loan::with_scheduler;
use crate::pace::{self, Pace, Pacer};
use crate::save_id::SaveId;

/// The scripts' own scheduler, to inspect them, read their time or add clocks for them. This needs the
/// feature `save`.
///
/// A system takes it as `NonSend<ScriptScheduler>`. It is out of the world while the scripts run, and in the world
/// while the tasks run. Do not use its clocks and ids with the tasks' scheduler. `Clock::MAIN` is good in both.
#[derive(Debug)]
pub struct ScriptScheduler(pub(crate) Scheduler<World>);

// There is no `DerefMut`: a `load` behind this crate's back would not tie the scripts to their entities.
impl Deref for ScriptScheduler {
    type Target = Scheduler<World>;

    fn deref(&self) -> &Scheduler<World> {
        &self.0
    }
}

/// The world has this unless the scripts have a schedule of their own. It keeps no real clock, whose time a save
/// would hold.
#[derive(Resource, Default)]
struct WithTasks(Pacer);

pub fn install(world: &mut World, builder: SchedulerBuilder<World>, has_own_schedule: bool) {
    let advice =
        "an entity changes in a load, so keep the `SaveId` that `world.save_id(entity)` gives";
    let scheduler = builder.refuse_in_scripts::<Entity>(advice).build();
    Scripts::install(world, scheduler.remote());
    world.insert_non_send(ScriptScheduler(scheduler));
    ids::install(world);
    if !has_own_schedule {
        world.init_resource::<WithTasks>();
    }
}

/// Ticks at the tasks' pace, unless the scripts have a schedule of their own.
pub fn tick_with_tasks(world: &mut World, pace: Pace) {
    if world.contains_resource::<WithTasks>() {
        tick(world, |world, it| {
            world.resource_mut::<WithTasks>().0.prepare(it, pace)
        });
    }
}

/// Ticks in the scripts' own schedule.
pub fn tick_apart(world: &mut World) {
    tick(world, |world, _| pace::delta(world));
}

fn tick(world: &mut World, dt: impl FnOnce(&mut World, &Scheduler<World>) -> Duration) {
    disabled::follow::<SaveId>(world, |world, it| world.resource::<Scripts>().freeze(it));
    with_scheduler(world, |ScriptScheduler(scheduler), world| {
        scheduler.tick_by(dt(world, scheduler), world);
    });
}

/// Does nothing during the scripts' tick, or if they have a schedule of their own.
pub fn run_undos(world: &mut World) {
    if world.contains_resource::<WithTasks>() && world.contains_non_send::<ScriptScheduler>() {
        with_scheduler(world, |ScriptScheduler(it), world| it.run_undos(world));
    }
}

pub fn shut_down(world: &mut World) {
    with_scheduler(world, |ScriptScheduler(it), world| it.shutdown(world));
}

/// The id through which a stun reaches an entity's scripts. The entity gets one, so that the stun covers later
/// scripts too. In a schedule of their own, scripts must not be touched by entities that only this peer has.
pub fn id_for_effects(world: &mut World, entity: Entity) -> Option<SaveId> {
    match world.contains_resource::<WithTasks>() {
        true => ids::save_id(world, entity),
        false => world.get(entity).copied(),
    }
}
