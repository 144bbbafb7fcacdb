use bevy::ecs::schedule::ScheduleLabel;

use crate::rig::*;
use crate::time::game_and_menu;

#[test]
fn a_tick_is_one_step_and_lasts_the_time_step() {
    let mut app = fixed_app(ms(25));
    app.world_mut().spawn_task("A", |cx| pacer(cx, "A"));
    assert_eq!(app.play(9), ["4:A 25", "6:A 25", "9:A 25"]);
    assert_eq!(app.scheduler().ticks(), 3);
}

#[test]
fn the_virtual_speed_counts_once() {
    let mut app = fixed_app(ms(10));
    app.world_mut().spawn_task("A", |cx| pacer(cx, "A"));
    app.time().set_relative_speed(2.0);
    assert_eq!(app.play(3), ["2:A 10", "2:A 10", "3:A 10", "3:A 10"]);
    assert_eq!(app.scheduler().now_on(Clock::MAIN), app.time().elapsed());
}

#[test]
fn the_speed_counts_once_in_a_schedule_that_a_fixed_system_runs() {
    #[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
    struct Physics;

    let mut app = app_with(CotickPlugin::default().in_schedule(Physics));
    app.insert_resource(Time::<Fixed>::from_duration(ms(10)))
        .add_systems(FixedUpdate, |world: &mut World| world.run_schedule(Physics));
    let mut app = game_and_menu(app);
    app.time().set_relative_speed(2.0);
    assert_eq!(
        app.play(1),
        ["2:game 10", "2:menu 10", "2:game 10", "2:menu 0"]
    );
    assert_eq!(app.scheduler().speed_of(Clock::MAIN), 1.0);
    app.time().pause();
    assert_eq!(app.play(1), ["3:menu 10"]);
}

#[test]
fn real_time_keeps_its_pace_between_slow_steps() {
    let mut app = game_and_menu(fixed_app(ms(10)));
    app.time().set_relative_speed(0.5);
    assert_eq!(
        app.play(4),
        ["3:game 10", "3:menu 20", "5:game 10", "5:menu 20"]
    );
}

#[test]
fn the_menu_runs_once_a_frame_while_a_pause_holds_back_the_steps() {
    let mut app = game_and_menu(fixed_app(ms(10)));
    app.time().pause();
    assert_eq!(app.play(2), ["2:menu 10", "3:menu 10"]);
    app.time().unpause();
    assert_eq!(app.play(1), ["4:game 10", "4:menu 10"]);
    assert_eq!(app.scheduler().now_on(Clock::MAIN), ms(10));
}

#[test]
fn after_a_pause_in_mid_frame_tasks_take_the_same_steps_as_systems() {
    let mut app = fixed_app(ms(5));
    let step = |mut trace: ResMut<Trace>| trace.say("system");
    app.add_systems(FixedUpdate, step.before(CotickSystems));
    app.world_mut().spawn_task("A", async |cx| {
        cx.with(|world| world.resource_mut::<Time<Virtual>>().pause());
        ticker(cx, "A").await;
    });
    assert_eq!(app.play(4), ["2:system", "2:A", "2:system", "2:A"]);
}

#[test]
fn a_step_that_is_forced_during_a_pause_is_a_tick() {
    let mut app = fixed_app(ms(10));
    app.world_mut().spawn_task("A", |cx| pacer(cx, "A"));
    app.time().pause();
    assert_eq!(app.play(2), NOTHING);
    (app.world_mut().resource_mut::<Time<Fixed>>()).accumulate_overstep(ms(10));
    assert_eq!(app.play(2), ["3:A 10"]);
}

#[test]
fn the_menu_runs_in_a_game_that_starts_paused_with_its_tasks_in_a_nested_schedule() {
    #[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
    struct Physics;

    let mut app = app_with(CotickPlugin::default().in_schedule(Physics));
    app.add_systems(FixedUpdate, |world: &mut World| world.run_schedule(Physics));
    app.time().pause();
    (app.world_mut().task("menu").real_time()).spawn(|cx| ticker(cx, "menu"));
    assert_eq!(app.play(2), ["1:menu", "2:menu"]);
}

#[test]
fn tasks_in_a_late_schedule_get_one_tick_a_frame_in_a_game_that_starts_paused() {
    let mut app = app_with(CotickPlugin::default().in_schedule(Last));
    app.time().pause();
    (app.world_mut().task("menu").real_time()).spawn(|cx| ticker(cx, "menu"));
    assert_eq!(app.play(2), ["1:menu", "2:menu"]);
}
