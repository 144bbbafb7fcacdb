//! The plugin's systems: what runs where in a frame.

use bevy_app::{App, AppExit, Main, MainScheduleOrder, Update};
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{InternedScheduleLabel, ScheduleLabel, SingleThreadedExecutor};

use crate::ctx::run_relays;
use crate::ordering::{Tick, put_tick_last};
use crate::pace::{Pace, is_in_fixed_step};
use crate::runner;
#[cfg(feature = "save")]
use crate::scripts;
use crate::spawn::apply_early_commands;

/// The systems that tick the tasks and the scripts. They run after the other systems of their schedule, and
/// after those systems' commands. To have a system run later, order it after this set.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cotick::prelude::*;
/// # fn follow_with_camera() {}
/// App::new()
///     .add_plugins((MinimalPlugins, CotickPlugin::default()))
///     .add_systems(Update, follow_with_camera.after(CotickSystems));
/// ```
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CotickSystems;

/// Runs once in each frame, after [`Update`], wherever the tasks run.
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
struct Upkeep;

/// Whether the tasks' schedule runs in the fixed steps, and so stops in a pause. `None` until it has run.
#[derive(Resource, Default)]
struct IsFixed(Option<bool>);

pub fn add_systems(app: &mut App, schedule: InternedScheduleLabel) {
    app.init_resource::<IsFixed>();
    // This is outside `CotickSystems`, since the game may give that set a run condition.
    app.add_systems(schedule, note_schedule.ambiguous_with_all());
    add_tick(app, schedule, tick);

    // A sub-app may have no main schedule.
    if let Some(mut order) = app.world_mut().get_resource_mut::<MainScheduleOrder>() {
        order.insert_after(Update, Upkeep);
        app.add_systems(Upkeep, upkeep);
        app.edit_schedule(Upkeep, |it| {
            _ = it.set_executor(SingleThreadedExecutor::new())
        });
        app.add_systems(Main, end_frame.after(Main::run_main));
    }
}

/// Has the scripts tick in a schedule of their own. If the tasks run there too, the scripts come first.
#[cfg(feature = "save")]
pub fn add_scripts_tick(app: &mut App, schedule: InternedScheduleLabel) {
    fn tick_scripts(world: &mut World) {
        apply_early_commands(world);
        scripts::tick_apart(world);
    }
    add_tick(app, schedule, tick_scripts.before(tick));
}

fn add_tick<M>(
    app: &mut App,
    schedule: InternedScheduleLabel,
    tick: impl IntoScheduleConfigs<bevy_ecs::system::ScheduleSystem, M>,
) {
    let systems = (ApplyDeferred.ambiguous_with_all(), tick).chain();
    app.add_systems(schedule, systems.in_set(Tick).in_set(CotickSystems));
    app.edit_schedule(schedule, put_tick_last);
}

fn note_schedule(world: &mut World) {
    world.resource_mut::<IsFixed>().0 = Some(is_in_fixed_step(world));
}

fn tick(world: &mut World) {
    run_relays(world);
    apply_early_commands(world);
    let pace = Pace::read(world);
    #[cfg(feature = "save")]
    scripts::tick_with_tasks(world, pace);
    runner::tick(world, pace);
}

fn upkeep(world: &mut World) {
    if world.resource::<IsFixed>().0 == Some(true) {
        tick_if_paused(world);
    }
    // The tasks' schedule may skip frames, and Bevy keeps a message for only two.
    run_relays(world);
    #[cfg(feature = "state")]
    crate::scope::forget_ended_tasks(world);
}

/// Stands in for the fixed steps during a pause, so that the pause menu's tasks run. Scripts get no tick, as a
/// pause must not change their tick number.
fn tick_if_paused(world: &mut World) {
    if let Some(pace) = Pace::of_pause(world) {
        run_relays(world);
        apply_early_commands(world);
        #[cfg(feature = "save")]
        scripts::run_undos(world);
        runner::tick(world, pace);
    }
}

fn end_frame(world: &mut World, exits: &mut bevy_ecs::system::SystemState<MessageReader<AppExit>>) {
    // If a game starts paused, a schedule in the fixed steps has had no chance to run.
    if world.resource::<IsFixed>().0.is_none() {
        tick_if_paused(world);
    }
    if exits.get(world).is_ok_and(|mut it| it.read().count() > 0) {
        #[cfg(feature = "save")]
        scripts::shut_down(world);
        runner::shut_down(world);
    }
}
