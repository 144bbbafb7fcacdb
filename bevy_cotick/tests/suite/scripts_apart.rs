//! Scripts in a schedule of their own.

use bevy::ecs::entity_disabling::Disabled;
use bevy::ecs::schedule::{LogLevel, ScheduleBuildSettings, ScheduleLabel};
use bevy_cotick::ScriptScheduler;

use crate::rig::*;
use crate::saving::{guard, load, plugin, save, scripts};

#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
struct Simulation;

/// As a rollback library does, the schedule refuses systems whose order is open.
fn app() -> App {
    let mut app = app_with(plugin().scripts_in(Simulation));
    let settings = ScheduleBuildSettings {
        ambiguity_detection: LogLevel::Error,
        ..default()
    };
    app.edit_schedule(Simulation, |it| _ = it.set_build_settings(settings.clone()));
    app
}

/// Runs the scripts' schedule with a step of 25 ms, and takes the trace.
fn simulate(app: &mut App, steps: u32) -> Vec<String> {
    for _ in 0..steps {
        app.world_mut().resource_mut::<Time>().advance_by(ms(25));
        app.world_mut().run_schedule(Simulation);
    }
    app.play(0)
}

#[test]
fn scripts_and_their_undos_run_only_there_and_tasks_only_in_the_frame() {
    let mut app = app();
    let speak = |world: &mut World| note(world, "after");
    app.add_systems(Simulation, speak.after(CotickSystems));
    let a = guard(&mut app, 'A');
    app.world_mut()
        .spawn_task("lobby", |cx| ticker(cx, "lobby"));
    assert_eq!(app.play(2), ["1:lobby", "2:lobby"]);
    assert_eq!(simulate(&mut app, 1), ["2:A0", "2:after"]);
    app.world_mut().despawn(a);
    assert_eq!(app.play(1), ["3:lobby"]);
    assert_eq!(simulate(&mut app, 1), ["3:undo A", "3:after"]);
    let scheduler = app.world().non_send::<ScriptScheduler>();
    assert_eq!(scheduler.now_on(Clock::MAIN), ms(50));
}

#[test]
fn scripts_run_first_in_a_schedule_that_the_tasks_have_too() {
    let mut app = app_with(plugin().scripts_in(Update));
    app.world_mut()
        .spawn_task("task", async |cx| say(&cx, "task"));
    guard(&mut app, 'A');
    assert_eq!(app.play(1), ["1:A0", "1:task"]);
}

#[test]
fn the_checksum_depends_on_nothing_local() {
    let checksums = |is_busy: bool| {
        let mut app = app();
        let steps = (0..8).map(|step| {
            if is_busy {
                app.time().set_relative_speed(step as f32);
                let mut spark = app.world_mut().spawn(Disabled);
                spark
                    .spawn_task("glow", |cx, _| ticker(cx, "glow"))
                    .freeze_for(2);
                let spark = spark.id();
                app.update();
                scripts(&app).pause(spark);
                app.world_mut().entity_mut(spark).cancel_tasks();
                app.world_mut().despawn(spark);
            }
            let guard = guard(&mut app, 'A');
            app.world_mut().entity_mut(guard).scale_for(0.5, 3);
            let before = save(&mut app).checksum();
            simulate(&mut app, 1);
            [before, save(&mut app).checksum()]
        });
        Vec::from_iter(steps)
    };
    assert_eq!(checksums(true), checksums(false));
}

#[test]
fn a_rollback_over_the_disabling_of_an_entity_gives_the_same_checksums() {
    let mut app = app();
    let a = guard(&mut app, 'A');
    let step = |app: &mut App, number: usize| {
        simulate(app, 1);
        match (2..5).contains(&number) {
            true => app.world_mut().entity_mut(a).insert(Disabled),
            false => app.world_mut().entity_mut(a).remove::<Disabled>(),
        };
        save(app)
    };
    let saves = Vec::from_iter((0..8).map(|number| step(&mut app, number)));
    for from in (0..7).rev().chain(0..7) {
        step(&mut app, 7 - from);
        step(&mut app, from);
        load(&mut app, &saves[from]);
        for (number, saved) in saves.iter().enumerate().skip(from + 1) {
            assert_eq!(
                step(&mut app, number).checksum(),
                saved.checksum(),
                "{from} to {number}"
            );
        }
    }
}
