use bevy::time::TimeUpdateStrategy;

use crate::rig::*;

/// An app, after frame 1, with one task in virtual time and one in real time.
pub fn game_and_menu(mut app: App) -> App {
    let world = app.world_mut();
    world.spawn_task("game", |cx| pacer(cx, "game"));
    world.task("menu").real_time().spawn(|cx| pacer(cx, "menu"));
    app.play(1);
    app
}

#[test]
fn the_virtual_speed_scales_all_but_real_time() {
    let mut app = game_and_menu(app());
    app.time().set_relative_speed(3.0);
    assert_eq!(
        app.play(2),
        ["2:game 30", "2:menu 10", "3:game 30", "3:menu 10"]
    );
    app.time().set_relative_speed(1.0);
    assert_eq!(app.play(1), ["4:game 10", "4:menu 10"]);
}

#[test]
fn a_pause_stops_waits_in_ticks_and_in_seconds_and_keeps_new_tasks_back() {
    let mut app = app();
    app.world_mut().spawn_task("ticks", async |cx| {
        cx.wait(3).await;
        say(&cx, "ticks");
    });
    app.world_mut().spawn_task("seconds", async |cx| {
        cx.wait(ms(40)).await;
        say(&cx, "seconds");
    });
    app.play(2);
    app.time().pause();
    app.world_mut()
        .spawn_task("new", async |cx| say(&cx, "new"));
    assert_eq!(app.play(10), NOTHING);
    app.time().unpause();
    assert_eq!(app.play(5), ["13:new", "14:ticks", "15:seconds"]);
}

#[test]
fn a_pause_shows_from_the_next_frame_as_it_does_for_systems() {
    let mut app = game_and_menu(app());
    let toggle = |mut time: ResMut<Time<Virtual>>| time.toggle();
    app.add_systems(
        Update,
        (toggle.run_if(in_frame(2)), toggle.run_if(in_frame(3))),
    );
    assert_eq!(
        app.play(3),
        [
            "2:game 10",
            "2:menu 10",
            "3:menu 10",
            "4:game 10",
            "4:menu 10"
        ]
    );
}

#[test]
fn a_speed_of_zero_is_a_pause() {
    let mut app = game_and_menu(app());
    app.time().set_relative_speed(0.0);
    assert_eq!(app.play(2), ["2:menu 10", "3:menu 10"]);
}

#[test]
fn the_virtual_speed_multiplies_with_the_games_own() {
    let mut app = game_and_menu(app());
    app.time().set_relative_speed(2.0);
    app.tasks().set_speed(Clock::MAIN, 3.0);
    let _haste = app.tasks().scale(Clock::MAIN, 5.0);
    assert_eq!(app.play(1), ["2:game 300", "2:menu 10"]);
    app.time().set_relative_speed(1.0);
    assert_eq!(app.play(1), ["3:game 150", "3:menu 10"]);
}

#[test]
fn neither_kind_of_pause_lifts_the_other() {
    let mut app = app();
    app.world_mut().spawn_task("A", |cx| ticker(cx, "A"));
    let freeze = app.tasks().freeze(Clock::MAIN);
    app.tasks().pause(Clock::MAIN);
    app.time().pause();
    assert_eq!(app.play(1), NOTHING);
    app.time().unpause();
    drop(freeze);
    assert_eq!(app.play(1), NOTHING);
    app.time().pause();
    app.tasks().unpause(Clock::MAIN);
    assert_eq!(app.play(1), NOTHING);
    app.time().unpause();
    assert_eq!(app.play(1), ["4:A"]);
}

#[test]
fn the_pause_the_speed_and_the_real_clock_survive_clear() {
    let mut app = game_and_menu(app());
    app.time().pause();
    app.play(1);
    app.scheduler().clear();
    let mut app = game_and_menu(app);
    assert_eq!(app.play(1), ["4:menu 10"]);

    app.time().unpause();
    app.time().set_relative_speed(2.0);
    app.play(1);
    app.scheduler().clear();
    app.world_mut().spawn_task("game", |cx| pacer(cx, "game"));
    assert_eq!(app.play(1), ["6:game 20"]);
}

#[test]
fn a_long_frame_is_cut_short_for_the_game_but_not_for_the_menu() {
    let mut app = game_and_menu(app());
    app.insert_resource(TimeUpdateStrategy::ManualDuration(ms(1000)));
    app.time().set_relative_speed(2.0);
    assert_eq!(app.play(1), ["2:game 500", "2:menu 1000"]);
    app.time().pause();
    assert_eq!(app.play(1), ["3:menu 1000"]);
}

#[test]
fn time_that_the_game_advances_by_hand_counts() {
    let mut app = game_and_menu(app());
    app.time().set_relative_speed(2.0);
    app.add_systems(Update, |mut time: ResMut<Time>| time.advance_by(ms(700)));
    assert_eq!(app.play(1), ["2:game 700", "2:menu 10"]);
}

#[test]
fn the_clocks_stay_with_bevys_through_uneven_frames_and_speeds() {
    let mut app = app();
    for frame in 0..1000_u64 {
        app.insert_resource(TimeUpdateStrategy::ManualDuration(ms(frame * 37 % 400)));
        app.time().set_relative_speed((frame % 7) as f32 * 0.3);
        app.update();
    }
    let real_clock = app.tasks().real_clock();
    let real = app.world().resource::<Time<Real>>().elapsed();
    for (clock, bevys) in [(Clock::MAIN, app.time().elapsed()), (real_clock, real)] {
        assert!(app.scheduler().now_on(clock).abs_diff(bevys) < bevys / 10_000_000);
    }
}

#[test]
fn a_hit_stop_can_be_timed_on_the_real_clock() {
    let mut app = app();
    app.world_mut().spawn_task("A", |cx| ticker(cx, "A"));
    app.play(1);
    (app.tasks().freeze(Clock::MAIN)).lasting(ms(30), app.tasks().real_clock());
    assert_eq!(app.play(5), ["5:A", "6:A"]);
}

#[test]
fn a_despawn_during_a_pause_runs_the_undos_at_once() {
    let mut app = app();
    let entity = app
        .world_mut()
        .spawn_empty()
        .spawn_task("A", |cx, _| holder(cx, "A"))
        .id();
    app.play(1);
    app.time().pause();
    app.world_mut().despawn(entity);
    assert_eq!(app.play(1), ["2:undo A"]);
}

#[test]
fn virtual_time_that_is_advanced_in_a_pause_moves_tasks_as_it_moves_timers() {
    let mut app = game_and_menu(app());
    app.time().pause();
    let step = |mut time: ResMut<Time<Virtual>>| time.advance_by(ms(25));
    let timer = |time: Res<Time>, mut trace: ResMut<Trace>| trace.say(time.delta().as_millis());
    app.add_systems(PreUpdate, step.run_if(in_frame(2)))
        .add_systems(Update, timer);
    assert_eq!(
        app.play(2),
        ["2:25", "2:game 25", "2:menu 10", "3:0", "3:menu 10"]
    );
}
