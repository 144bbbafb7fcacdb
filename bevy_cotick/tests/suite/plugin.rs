use bevy::time::TimePlugin;

use crate::rig::*;

fn speaks(text: &'static str) -> impl Fn(ResMut<Trace>) {
    move |mut trace| trace.say(text)
}

#[test]
fn tasks_run_once_a_frame_between_update_and_post_update() {
    let mut app = app();
    app.add_systems(Update, speaks("update"))
        .add_systems(PostUpdate, speaks("post"));
    app.world_mut().spawn_task("A", |cx| ticker(cx, "A"));
    assert_eq!(
        app.play(2),
        ["1:update", "1:A", "1:post", "2:update", "2:A", "2:post"]
    );
}

#[test]
fn systems_can_be_ordered_around_the_tasks_in_a_chosen_schedule() {
    let mut app = app_with(CotickPlugin::default().in_schedule(PreUpdate));
    app.add_systems(PreUpdate, speaks("after").after(CotickSystems))
        .add_systems(PreUpdate, speaks("before").before(CotickSystems))
        .add_systems(Update, speaks("update"));
    app.world_mut().spawn_task("A", |cx| ticker(cx, "A"));
    assert_eq!(app.play(1), ["1:before", "1:A", "1:after", "1:update"]);
}

#[test]
fn tasks_in_first_see_the_time_of_their_own_frame() {
    let mut app = app_with(CotickPlugin::default().in_schedule(First));
    let now = |app: &mut App| app.scheduler().now_on(Clock::MAIN);
    app.play(3);
    assert_eq!(now(&mut app), ms(20));
}

#[test]
fn a_run_condition_on_the_set_stops_all_tasks_during_a_pause_too() {
    let mut app = app_with(CotickPlugin::default().in_schedule(Update));
    app.configure_sets(Update, CotickSystems.run_if(in_frame(2)));
    app.time().pause();
    (app.world_mut().task("menu").real_time()).spawn(|cx| ticker(cx, "menu"));
    assert_eq!(app.play(3), ["2:menu"]);
}

#[test]
fn the_settings_of_the_scheduler_add_up() {
    let plugin = CotickPlugin::default()
        .with_scheduler(|builder| builder.budget(Budget::steps(1)))
        .with_scheduler(|builder| builder.max_tasks(2));
    let mut app = app_with(plugin);
    for name in ["A", "B", "C"] {
        app.world_mut().spawn_task(name, move |cx| ticker(cx, name));
    }
    assert_eq!(app.play(3), ["1:A", "2:B", "3:A"]);
    let refusal = "the spawn was refused: the queue of `Remote` spawns is at the scheduler's max_tasks limit of 2";
    assert_eq!(log(), [format!("ERROR task \"C\" failed: {refusal}")]);
}

#[test]
fn an_exit_runs_the_undos_after_the_last_system_of_its_frame() {
    let mut app = app();
    let quit = |mut exit: MessageWriter<AppExit>, mut trace: ResMut<Trace>| {
        trace.say("quit");
        exit.write(AppExit::Success);
    };
    app.add_systems(Last, quit.run_if(in_frame(2)));
    app.world_mut().spawn_task("A", |cx| holder(cx, "A"));
    assert_eq!(app.play(2), ["1:A", "2:A", "2:quit", "2:undo A"]);
    assert_eq!(app.should_exit(), Some(AppExit::Success));
}

#[test]
fn dropping_the_app_drops_the_tasks_and_runs_no_undo() {
    let mut app = app();
    let alive = std::sync::Arc::new(());
    let held = alive.clone();
    (app.world_mut().spawn_empty()).spawn_task("A", async move |cx, _| {
        let (_held, _undo) = (held, cx.defer(|_| panic!("there is no world")));
        cx.wait(100).await;
    });
    app.play(1);
    drop(app);
    assert_eq!(std::sync::Arc::strong_count(&alive), 1);
    assert_eq!(log(), NOTHING);
}

#[test]
fn a_missing_time_plugin_is_named() {
    let mut app = App::new();
    app.add_plugins(CotickPlugin::default());
    assert!(panic_of(|| app.update()).contains("the app has no `TimePlugin`"));
}

#[test]
fn a_spawn_without_the_plugin_names_it() {
    let mut app = App::new();
    app.add_plugins(TimePlugin);
    let panic = panic_of(|| app.world_mut().spawn_task("A", async |_| {}));
    assert!(panic.contains("the app has no `CotickPlugin`"));
}

#[test]
fn a_missing_scheduler_is_named() {
    let mut app = app();
    app.world_mut().remove_non_send::<Scheduler<World>>();
    assert!(panic_of(|| app.update()).contains("the scheduler is not in the world"));
}

#[test]
fn by_default_only_the_systems_that_ask_for_it_run_after_the_tasks() {
    let queues = |text: &'static str| {
        move |mut commands: Commands| commands.queue(move |world: &mut World| note(world, text))
    };
    // Bevy collapses sets in the order of their hashes, so more sets try more orders.
    for more_sets in 0..24 {
        #[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
        struct Set(u32);

        let mut app = app();
        (0..more_sets).for_each(|it| _ = app.configure_sets(Update, Set(it).after(CotickSystems)));
        let after = (queues("after"), speaks("last")).chain();
        app.add_systems(Update, after.in_set(Set(0)).after(CotickSystems))
            .add_systems(Update, (queues("first"), queues("before")).chain());
        app.world_mut().spawn_task("A", |cx| ticker(cx, "A"));
        assert_eq!(
            app.play(1),
            ["1:first", "1:before", "1:A", "1:after", "1:last"]
        );
    }
}

#[test]
fn tasks_run_in_a_sub_app_that_has_only_the_time_plugin() {
    use bevy::ecs::schedule::ScheduleLabel;

    let mut sub_app = SubApp::new();
    sub_app
        .init_resource::<bevy::ecs::message::MessageRegistry>()
        .init_resource::<AppTypeRegistry>();
    sub_app.add_plugins((TimePlugin, CotickPlugin::default()));
    sub_app.init_resource::<Trace>().update_schedule = Some(Update.intern());
    sub_app.insert_resource(bevy::time::TimeUpdateStrategy::ManualDuration(ms(10)));
    sub_app
        .world_mut()
        .resource_mut::<Time<Virtual>>()
        .set_relative_speed(2.0);
    sub_app.world_mut().spawn_task("A", |cx| pacer(cx, "A"));
    for _ in 0..2 {
        sub_app.world_mut().run_schedule(First);
        sub_app.update();
    }
    let scheduler = sub_app.world().non_send::<Scheduler<World>>();
    assert_eq!(
        (scheduler.ticks(), scheduler.now_on(Clock::MAIN)),
        (2, ms(20))
    );
    assert_eq!(scheduler.speed_of(Clock::MAIN), 2.0);
}
