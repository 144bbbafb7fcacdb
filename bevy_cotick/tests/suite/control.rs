use crate::rig::*;

fn two_pacers(app: &mut App) -> [Entity; 2] {
    ["A", "B"].map(|name| {
        let mut entity = app.world_mut().spawn_empty();
        entity.spawn_task(name, move |cx, _| pacer(cx, name)).id()
    })
}

#[test]
fn a_system_freezes_scales_and_cancels_an_entity_in_its_own_frame() {
    let mut app = app();
    let [a, b] = two_pacers(&mut app);
    let hit = move |tasks: Res<Tasks>| {
        tasks.freeze(a).lasting(1, Clock::MAIN);
        tasks.scale(b, 0.5).lasting(2, Clock::MAIN);
    };
    let kill = move |tasks: Res<Tasks>| tasks.cancel(a);
    app.add_systems(Update, (hit.run_if(in_frame(2)), kill.run_if(in_frame(4))));
    assert_eq!(
        app.play(4),
        ["1:A 0", "1:B 0", "2:B 5", "3:A 10", "3:B 5", "4:B 10"]
    );
}

#[test]
fn an_entity_can_be_paused_and_given_a_speed() {
    let mut app = app();
    let [a, b] = two_pacers(&mut app);
    app.play(1);
    app.tasks().pause(a);
    app.tasks().set_speed(b, 2.0);
    assert_eq!(app.play(1), ["2:B 20"]);
    app.tasks().unpause(a);
    assert_eq!(app.play(1), ["3:A 10", "3:B 20"]);
}

#[test]
fn an_entitys_scene_can_be_skipped() {
    let mut app = app();
    let mut scene = app.world_mut().spawn_empty();
    scene.spawn_task("scene", async |cx, _| {
        cx.wait(secs(60.0)).await;
        say(&cx, "the end");
    });
    let scene = scene.id();
    app.play(1);
    app.tasks().set_skipping(scene, true);
    assert_eq!(app.play(1), ["2:the end"]);
}

#[test]
fn a_freeze_in_a_component_covers_a_task_that_is_spawned_later() {
    #[derive(Component)]
    struct Stunned(#[expect(dead_code)] TimeEffect);

    let mut app = app();
    app.add_systems(Startup, |mut commands: Commands, tasks: Res<Tasks>| {
        let mut ogre = commands.spawn_empty();
        let stun = Stunned(tasks.freeze(ogre.id()));
        ogre.insert(stun).spawn_task("A", |cx, _| ticker(cx, "A"));
    });
    let cure = |ogre: Single<Entity, With<Stunned>>, mut commands: Commands| {
        commands.entity(*ogre).remove::<Stunned>();
    };
    app.add_systems(Update, cure.run_if(in_frame(3)));
    assert_eq!(app.play(4), ["3:A", "4:A"]);
}

#[test]
fn tasks_reach_an_entity_through_their_ctx_and_through_a_system() {
    let mut app = app();
    let [a, b] = two_pacers(&mut app);
    app.world_mut().spawn_task("wizard", async move |cx| {
        cx.freeze(owner_of(a)).lasting(1, Clock::MAIN);
        cx.run_system(move |tasks: Res<Tasks>| tasks.cancel(b))
    });
    assert_eq!(app.play(3), ["1:A 0", "1:B 0", "3:A 10"]);
}

#[test]
fn a_system_reads_an_entitys_speed_with_virtual_times_in_it() {
    let mut app = app();
    let [a, _] = two_pacers(&mut app);
    let _chill = app.tasks().scale(a, 0.5);
    app.time().set_relative_speed(0.5);
    let read = move |scheduler: NonSend<Scheduler<World>>, mut trace: ResMut<Trace>| {
        trace.say(scheduler.speed_of(owner_of(a)));
    };
    app.add_systems(PostUpdate, read);
    assert_eq!(app.play(1), ["1:A 0", "1:B 0", "1:0.25"]);
}

#[test]
fn an_entity_is_stunned_or_slowed_for_a_span_by_one_call() {
    let mut app = app();
    let [a, b] = two_pacers(&mut app);
    app.play(1);
    app.world_mut().entity_mut(a).freeze_for(1);
    app.world_mut().commands().entity(b).scale_for(0.5, ms(10));
    assert_eq!(app.play(2), ["2:B 5", "3:A 10", "3:B 10"]);
}
