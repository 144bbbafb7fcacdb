//! Runs the undos of the tasks that end with a state, before the next state's `OnEnter`.

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_state::state::StateTransitionSystems::*;
use bevy_state::state::{StateTransition, setup_state_transitions_in_world};

use crate::controls::Tasks;
use crate::{runner, scope};

pub fn add_systems(app: &mut App) {
    // `StatesPlugin` may come later, and would not set up a schedule that exists.
    setup_state_transitions_in_world(app.world_mut());
    let begin = |world: &World| _ = take_has_cancelled(world);
    let after_exit = (scope::cancel_exited, run_undos).chain();
    let systems = (
        begin.before(DependentTransitions),
        after_exit.after(ExitSchedules).before(TransitionSchedules),
        run_undos.after(TransitionSchedules).before(EnterSchedules),
    );
    app.add_systems(StateTransition, systems);
}

fn take_has_cancelled(world: &World) -> bool {
    let has_cancelled = world.resource::<Tasks>().take_has_cancelled();
    #[cfg(feature = "save")]
    let has_cancelled = has_cancelled
        | world
            .resource::<crate::controls::Scripts>()
            .take_has_cancelled();
    has_cancelled
}

/// Acts only if the transition has cancelled something. Other undos keep their place in the next tick, which
/// matters to a game in fixed steps.
fn run_undos(world: &mut World) {
    if take_has_cancelled(world) {
        #[cfg(feature = "save")]
        crate::scripts::run_undos(world);
        runner::run_undos(world);
    }
}
