use bevy::state::app::StatesPlugin;

use crate::rig::*;

#[derive(States, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
enum Screen {
    #[default]
    Menu,
    Game,
}

#[derive(SubStates, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[source(Screen = Screen::Game)]
enum Turn {
    #[default]
    Ours,
    Theirs,
}

fn with_states(mut app: App) -> App {
    app.add_plugins(StatesPlugin)
        .init_state::<Screen>()
        .add_sub_state::<Turn>();
    app
}

/// Has each entry to `state` start a task that lasts for it.
fn on_enter<S: States>(app: &mut App, state: S, name: &'static str) {
    app.add_systems(OnEnter(state.clone()), move |mut commands: Commands| {
        (commands.task(name).while_in(state.clone())).spawn(move |cx| holder(cx, name));
    });
}

fn go_to(app: &mut App, screen: Screen) {
    app.insert_resource(NextState::Pending(screen));
}

fn go_at_once(world: &mut World, screen: Screen) {
    world.insert_resource(NextState::Pending(screen));
    world.run_schedule(StateTransition);
}

#[test]
fn a_task_lasts_as_long_as_its_state() {
    let mut app = with_states(app());
    on_enter(&mut app, Screen::Menu, "menu");
    on_enter(&mut app, Screen::Game, "game");
    assert_eq!(app.play(2), ["1:menu", "2:menu"]);
    go_to(&mut app, Screen::Game);
    assert_eq!(app.play(2), ["3:undo menu", "3:game", "4:game"]);
    go_to(&mut app, Screen::Menu);
    assert_eq!(app.play(1), ["5:undo game", "5:menu"]);
}

#[test]
fn a_state_that_is_left_and_entered_in_one_frame_ends_only_the_old_tasks() {
    let mut app = with_states(app());
    on_enter(&mut app, Screen::Menu, "menu");
    on_enter(&mut app, Screen::Game, "game");
    app.play(1);
    go_at_once(app.world_mut(), Screen::Game);
    go_at_once(app.world_mut(), Screen::Menu);
    assert_eq!(app.play(2), ["1:undo menu", "2:menu", "3:menu"]);
}

#[test]
fn a_transition_to_the_same_state_ends_tasks_if_it_runs_on_exit() {
    let mut app = with_states(app());
    on_enter(&mut app, Screen::Menu, "menu");
    app.play(1);
    app.insert_resource(NextState::PendingIfNeq(Screen::Menu));
    assert_eq!(app.play(1), ["2:menu"]);
    go_to(&mut app, Screen::Menu);
    assert_eq!(app.play(2), ["3:undo menu", "3:menu", "4:menu"]);
}

#[test]
fn a_sub_states_tasks_end_when_its_source_does() {
    let mut app = with_states(app());
    on_enter(&mut app, Turn::Ours, "ours");
    go_to(&mut app, Screen::Game);
    assert_eq!(app.play(1), ["1:ours"]);
    go_to(&mut app, Screen::Menu);
    assert_eq!(app.play(2), ["2:undo ours"]);
}

#[test]
fn a_task_ends_with_the_first_to_go_of_its_entity_and_its_states() {
    let mut app = with_states(app());
    go_at_once(app.world_mut(), Screen::Game);
    let [a, _] = ["A", "B"].map(|name| {
        let mut unit = app.world_mut().spawn_empty();
        let task = unit.task(name).while_in(Screen::Game).while_in(Turn::Ours);
        task.spawn(move |cx, _| holder(cx, name));
        unit.id()
    });
    app.play(1);
    app.world_mut().despawn(a);
    assert_eq!(app.play(1), ["2:undo A", "2:B"]);
    app.insert_resource(NextState::Pending(Turn::Theirs));
    assert_eq!(app.play(2), ["3:undo B"]);
}

#[test]
fn a_task_that_waits_for_its_first_fixed_step_still_ends_with_its_state() {
    let mut app = with_states(fixed_app(ms(30)));
    on_enter(&mut app, Screen::Menu, "menu");
    assert_eq!(app.play(4), ["4:menu"]);
    go_to(&mut app, Screen::Game);
    assert_eq!(app.play(6), ["5:undo menu"]);
}

#[test]
fn a_state_still_ends_its_new_tasks_after_the_scheduler_was_cleared() {
    let mut app = with_states(app());
    on_enter(&mut app, Screen::Menu, "old");
    app.play(1);
    app.scheduler().clear();
    (app.world_mut().task("new").while_in(Screen::Menu)).spawn(|cx| holder(cx, "new"));
    assert_eq!(app.play(1), ["2:new"]);
    go_to(&mut app, Screen::Game);
    assert_eq!(app.play(2), ["3:undo new"]);
}

#[test]
fn a_task_for_another_state_never_starts_and_the_log_says_why() {
    let mut app = with_states(app());
    let world = app.world_mut();
    (world.task("A").while_in(Screen::Game)).spawn(|cx| ticker(cx, "A"));
    (world.task("B").while_in(Turn::Ours)).spawn(|cx| ticker(cx, "B"));
    go_to(&mut app, Screen::Game);
    assert_eq!(app.play(2), NOTHING);
    let warnings = [
        "WARN task \"A\" never starts: the state is Menu, not Game",
        "WARN task \"B\" never starts: the state `suite::states::Turn` does not exist",
    ];
    assert_eq!(log(), warnings);
}

#[test]
fn undos_run_between_on_exit_and_on_enter_where_no_task_resumes() {
    let mut app = with_states(app());
    on_enter(&mut app, Screen::Menu, "menu");
    app.add_systems(OnExit(Screen::Menu), |world: &mut World| {
        note(world, "exit");
        world.spawn_task("new", async |cx| say(&cx, "new"));
    });
    app.add_systems(OnEnter(Screen::Game), |world: &mut World| {
        note(world, "enter")
    });
    let mut button = app.world_mut().spawn(DespawnOnExit(Screen::Menu));
    button.spawn_task("button", |cx, _| holder(cx, "button"));
    app.play(1);
    go_to(&mut app, Screen::Game);
    let expected = ["2:exit", "2:undo button", "2:undo menu", "2:enter", "2:new"];
    assert_eq!(app.play(1), expected);
}

#[cfg(feature = "save")]
#[test]
fn the_undos_of_scripts_that_end_with_a_state_run_before_on_enter() {
    let mut app = with_states(app_with(crate::saving::plugin()));
    app.add_systems(OnEnter(Screen::Game), |world: &mut World| {
        note(world, "enter")
    });
    let guard = crate::saving::guard(&mut app, 'A');
    app.world_mut()
        .entity_mut(guard)
        .insert(DespawnOnExit(Screen::Menu));
    app.play(1);
    go_to(&mut app, Screen::Game);
    assert_eq!(app.play(1), ["2:undo A", "2:enter"]);
}

#[test]
fn a_frame_without_a_transition_leaves_undos_to_the_next_fixed_step() {
    let mut app = with_states(fixed_app(ms(30)));
    let task = app.world_mut().spawn_task("A", |cx| holder(cx, "A"));
    app.play(4);
    app.tasks().cancel(task);
    assert_eq!(app.play(3), ["7:undo A"]);
}

#[test]
fn a_states_tasks_outlast_a_despawn_of_all_entities() {
    let mut app = with_states(app());
    on_enter(&mut app, Screen::Menu, "menu");
    app.play(1);
    despawn_all_but(&mut app, Entity::PLACEHOLDER);
    assert_eq!(app.play(1), ["2:menu"]);
}

fn wait_for<S: States>(app: &mut App, state: S) {
    app.world_mut().spawn_task("waiter", async move |cx| {
        cx.until_state(state.clone()).await;
        say(&cx, format!("{state:?}"));
    });
}

#[test]
fn a_wait_for_a_state_ends_at_once_or_in_the_frame_that_enters_it() {
    let mut app = with_states(app());
    wait_for(&mut app, Screen::Menu);
    wait_for(&mut app, Screen::Game);
    wait_for(&mut app, Turn::Ours);
    wait_for(&mut app, Turn::Theirs);
    assert_eq!(app.play(2), ["1:Menu"]);
    go_to(&mut app, Screen::Game);
    assert_eq!(app.play(2), ["3:Game", "3:Ours"]);
}

#[test]
fn a_wait_sees_a_state_that_came_and_went_after_its_call_but_not_before() {
    let mut app = with_states(app());
    wait_for(&mut app, Screen::Game);
    app.world_mut().spawn_task("late", async |cx| {
        cx.wait(1).await;
        cx.with(|world| [Screen::Game, Screen::Menu].map(|it| go_at_once(world, it)));
        cx.until_state(Screen::Game).await;
        say(&cx, "late");
    });
    assert_eq!(app.play(4), ["2:Game"]);
}

#[test]
fn a_loop_that_waits_for_the_current_state_does_not_hang() {
    let mut app = with_states(app());
    app.world_mut().spawn_task("A", async |cx| {
        loop {
            cx.until_state(Screen::Menu).await;
        }
    });
    app.world_mut().spawn_task("B", |cx| ticker(cx, "B"));
    assert_eq!(app.play(2), ["1:B", "2:B"]);
}

#[test]
fn a_state_that_was_never_added_fails_the_task_by_name() {
    let mut app = app();
    wait_for(&mut app, Screen::Game);
    app.play(1);
    let cause =
        "the app has no state `suite::states::Screen`; add it with `init_state` or the like";
    assert_eq!(
        log(),
        [format!(
            "ERROR task \"waiter\" panicked: bevy_cotick: {cause}"
        )]
    );
}
