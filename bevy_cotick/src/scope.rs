//! Tasks that last as long as a state.

use std::collections::HashMap;

use bevy_ecs::message::MessageCursor;
use bevy_ecs::prelude::*;
use bevy_state::prelude::{State, StateTransitionEvent, States};
use cotick::{Scheduler, TaskId};

use crate::controls::Tasks;

/// The tasks that last for one value of a state.
#[derive(Default)]
struct Scope {
    /// In spawn order. Some may have ended.
    tasks: Vec<TaskId>,
    /// How many were live when they were last counted.
    live: usize,
}

#[derive(Resource)]
struct Scopes<S: States> {
    cursor: MessageCursor<StateTransitionEvent<S>>,
    by_value: HashMap<S, Scope>,
}

/// The functions for each type of state that has had a task.
#[derive(Resource, Default)]
struct StateTypes {
    cancel_exited: Vec<fn(&mut World)>,
    forget_ended: Vec<fn(&mut World)>,
}

/// Has the exit from `state` cancel the task. If the app is not in that state, the error says what it is in.
pub fn tie<S: States>(world: &mut World, state: S, task: TaskId) -> Result<(), String> {
    match world.get_resource::<State<S>>().map(State::get) {
        Some(current) if *current == state => {}
        Some(current) => return Err(format!("the state is {current:?}, not {state:?}")),
        None => {
            let name = std::any::type_name::<S>();
            return Err(format!("the state `{name}` does not exist"));
        }
    }
    if world.contains_resource::<Scopes<S>>() {
        // An exit that has happened already is not this task's.
        cancel_exited_of::<S>(world);
    } else {
        let cursor = world.get_resource().map(Messages::get_cursor_current);
        let (cursor, by_value) = (cursor.unwrap_or_default(), HashMap::new());
        world.insert_resource(Scopes::<S> { cursor, by_value });
        let mut types = world.get_resource_or_init::<StateTypes>();
        types.cancel_exited.push(cancel_exited_of::<S>);
        types.forget_ended.push(forget_ended_of::<S>);
    }
    let mut scopes = world.resource_mut::<Scopes<S>>();
    scopes.by_value.entry(state).or_default().tasks.push(task);
    Ok(())
}

/// Cancels the tasks of the states that the app has left, by the rule of Bevy's `DespawnOnExit`.
pub fn cancel_exited(world: &mut World) {
    let types = world.get_resource::<StateTypes>();
    for cancel in types.map(|it| it.cancel_exited.clone()).unwrap_or_default() {
        cancel(world);
    }
}

fn cancel_exited_of<S: States>(world: &mut World) {
    let mut cursor = world.resource::<Scopes<S>>().cursor.clone();
    let Some(transitions) = world.get_resource() else {
        return;
    };
    let exits = (cursor.read(transitions))
        .filter(|it| it.entered != it.exited || it.allow_same_state_transitions)
        .filter_map(|it| it.exited.clone());
    for state in Vec::from_iter(exits) {
        let scope = world.resource_mut::<Scopes<S>>().by_value.remove(&state);
        for task in scope.unwrap_or_default().tasks {
            world.resource::<Tasks>().cancel(task);
        }
    }
    world.resource_mut::<Scopes<S>>().cursor = cursor;
}

/// Keeps a long state from collecting the ids of short tasks without end.
pub fn forget_ended_tasks(world: &mut World) {
    let types = world.get_resource::<StateTypes>();
    for forget in types.map(|it| it.forget_ended.clone()).unwrap_or_default() {
        forget(world);
    }
}

/// A list is counted only when it has doubled, which makes this a constant cost for each task.
fn forget_ended_of<S: States>(world: &mut World) {
    let mut by_value = std::mem::take(&mut world.resource_mut::<Scopes<S>>().by_value);
    if let Some(scheduler) = world.get_non_send::<Scheduler<World>>() {
        for scope in by_value
            .values_mut()
            .filter(|it| it.tasks.len() > 2 * it.live)
        {
            scope.tasks.retain(|&task| scheduler.is_live(task));
            scope.live = scope.tasks.len();
        }
    }
    world.resource_mut::<Scopes<S>>().by_value = by_value;
}

#[cfg(test)]
mod tests {
    use bevy::prelude::*;
    use bevy::state::app::StatesPlugin;
    use bevy::time::TimePlugin;

    use super::Scopes;
    use crate::prelude::*;

    #[derive(States, Clone, Debug, Default, PartialEq, Eq, Hash)]
    struct Playing;

    #[test]
    fn a_long_state_does_not_collect_the_ids_of_ended_tasks() {
        let mut app = App::new();
        app.add_plugins((TimePlugin, StatesPlugin, CotickPlugin::default()))
            .init_state::<Playing>();
        for _ in 0..1000 {
            let spark = app.world_mut().task("spark").while_in(Playing);
            spark.spawn(async |cx| cx.wait(3).await);
            app.update();
        }
        let scopes = app.world().resource::<Scopes<Playing>>();
        assert!(scopes.by_value[&Playing].tasks.len() <= 6);
    }
}
