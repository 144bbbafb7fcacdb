use bevy::ecs::system::RegisteredSystemError;

use crate::rig::*;

#[derive(Component)]
struct Health(u32);

#[test]
fn a_system_gives_its_result_and_its_commands_are_applied() {
    let mut app = app();
    app.world_mut().spawn_task("A", async |cx| -> Result {
        let spawn = |In(health), mut commands: Commands| commands.spawn(Health(health)).id();
        let ogre = cx.run_system_with(spawn, 7)?;
        let health: u32 = cx.run_system(move |all: Query<&Health>| all.get(ogre).unwrap().0)?;
        say(&cx, health);
        Ok(())
    });
    assert_eq!(app.play(1), ["1:7"]);
}

#[test]
fn a_system_is_kept_between_calls_unless_it_captures() {
    fn count(mut calls: Local<u32>) -> u32 {
        *calls += 1;
        *calls
    }
    let mut app = app();
    app.world_mut().spawn_task("A", async |cx| -> TaskResult {
        for base in [10, 20] {
            let afresh = cx.run_system(move |calls: Local<u32>| base + count(calls))?;
            say(&cx, format!("{} {afresh}", cx.run_system(count)?));
        }
        Ok(())
    });
    assert_eq!(app.play(1), ["1:1 11", "1:2 21"]);
}

#[test]
fn a_missing_parameter_or_the_systems_own_error_is_an_err() {
    let mut app = app();
    app.world_mut().spawn_task("A", async |cx| {
        let skipped = cx.run_system(|health: Single<&Health>| health.0);
        say(
            &cx,
            matches!(skipped, Err(RegisteredSystemError::Skipped(_))),
        );
        let failed = cx.run_system::<(), _>(|| -> Result { Err("no path".into()) });
        say(&cx, failed.unwrap_err().to_string().lines().next().unwrap());
    });
    assert_eq!(app.play(1), ["1:true", "1:System returned error: no path"]);
}

#[test]
fn a_system_that_panics_for_one_task_still_works_for_the_next() {
    fn halve(In(number): In<u32>) -> u32 {
        assert!(number.is_multiple_of(2), "odd");
        number / 2
    }
    let mut app = app();
    for number in [2, 3, 4] {
        app.world_mut().spawn_task("A", async move |cx| {
            say(&cx, cx.run_system_with(halve, number).unwrap());
        });
    }
    assert_eq!(app.play(1), ["1:1", "1:2"]);
    assert_eq!(log(), ["ERROR task \"A\" panicked: odd"]);
}

#[test]
fn systems_see_what_a_task_has_changed() {
    let mut app = app();
    (app.world_mut().spawn(Health(1))).spawn_task("A", async |cx, ogre| {
        cx.wait(2).await;
        cx.with(|world| world.get_mut::<Health>(ogre).unwrap().0 = 2);
    });
    let watch = |changed: Query<&Health, Changed<Health>>, mut trace: ResMut<Trace>| {
        changed.iter().for_each(|health| trace.say(health.0));
    };
    app.add_systems(PostUpdate, watch);
    assert_eq!(app.play(5), ["1:1", "3:2"]);
}

#[test]
fn cached_queries_see_new_archetypes() {
    let mut app = app();
    app.world_mut().spawn(Health(1));
    for _ in 0..2 {
        app.world_mut().spawn_task("A", async |cx| {
            let all = CachedQuery::<&Health>::new();
            loop {
                say(
                    &cx,
                    cx.with(|world| all.with(world, |all| all.iter().map(|it| it.0).sum::<u32>())),
                );
                cx.wait(1).await;
            }
        });
    }
    assert_eq!(app.play(1), ["1:1", "1:1"]);
    app.world_mut().spawn((Health(2), Name::new("new")));
    assert_eq!(app.play(1), ["2:3", "2:3"]);
}
