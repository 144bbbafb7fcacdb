use bevy::time::TimePlugin;
use bevy_cotick::ScriptScheduler;
use bevy_cotick::cotick::CancelGuard;
use bevy_cotick::cotick::save::{Save, Script};

use crate::rig::*;

/// Says its name and count every two ticks.
pub async fn patrol(s: Script<World>, name: char) {
    let _undo = s.defer(release, name);
    s.repeat("patrol", 0_u32, async |count| {
        let said = format!("{name}{count}");
        s.with(|world| note(world, &said));
        s.wait(2).await;
        *count += 1;
    })
    .await
}

fn release(world: &mut World, name: char) {
    note(world, format!("undo {name}"));
}

pub async fn fuse(s: Script<World>, bomb: SaveId) {
    s.wait(ms(40)).await;
    s.with(|world| {
        let name = world
            .get::<Name>(world.entity_of(bomb).unwrap())
            .unwrap()
            .clone();
        note(world, name);
        world.spawn_task("smoke", async |cx| say(&cx, "smoke"));
    });
}

#[derive(Resource)]
struct Key;

async fn door(s: Script<World>, topic: u64) {
    s.when(topic, |world| {
        world.contains_resource::<Key>().then_some(())
    })
    .await;
    s.with(|world| note(world, "open"));
}

async fn autosave(s: Script<World>, (): ()) {
    s.with(|world| _ = world.save_scripts());
}

pub fn plugin() -> CotickPlugin {
    CotickPlugin::default()
        .with_scripts(|builder| builder.script("patrol", patrol).undo("release", release))
        .with_scripts(|builder| builder.script("fuse", fuse).script("door", door))
        .with_scripts(|builder| builder.script("autosave", autosave))
}

fn app() -> App {
    app_with(plugin())
}

pub fn save(app: &mut App) -> Save {
    Save::from_bytes(&app.world_mut().save_scripts().unwrap().to_bytes()).unwrap()
}

pub fn load(app: &mut App, save: &Save) {
    assert!(app.world_mut().load_scripts(save).unwrap().is_empty());
}

pub fn guard(app: &mut App, name: char) -> Entity {
    let mut guard = app.world_mut().spawn_empty();
    guard.task("patrol").start(patrol, name);
    guard.id()
}

pub fn scripts(app: &App) -> &Scripts {
    app.world().resource()
}

#[test]
fn scripts_start_from_every_host_and_run_before_the_tasks() {
    let mut app = app();
    app.world_mut()
        .spawn_task("task", async |cx| say(&cx, "task"));
    app.world_mut().task("patrol").start(patrol, 'A');
    guard(&mut app, 'B');
    app.add_systems(Startup, |mut commands: Commands| {
        commands.task("patrol").start(patrol, 'C');
        let mut chief = commands.spawn_empty();
        chief
            .task("patrol")
            .priority(Priority::HIGH)
            .start(patrol, 'D');
    });
    assert_eq!(app.play(1), ["1:D0", "1:A0", "1:B0", "1:C0", "1:task"]);
}

#[test]
fn a_script_goes_on_in_a_new_app_where_it_was_saved() {
    let mut old = app();
    old.world_mut().task("patrol").start(patrol, 'A');
    assert_eq!(old.play(4), ["1:A0", "3:A1"]);
    let mut new = app();
    load(&mut new, &save(&mut old));
    assert_eq!(new.play(3), ["1:A2", "3:A3"]);
}

#[test]
fn a_task_can_save_and_load_and_runs_on_through_both() {
    let mut app = app();
    guard(&mut app, 'A');
    app.world_mut()
        .spawn_task("menu", async |cx| -> TaskResult {
            let save = cx.with(|world| world.save_scripts())?;
            cx.wait(3).await;
            cx.with(|world| world.load_scripts(&save))?;
            cx.wait(1).await;
            say(&cx, "loaded");
            Ok(())
        });
    assert_eq!(app.play(6), ["1:A0", "3:A1", "5:loaded", "6:A1"]);
}

#[test]
fn a_load_by_the_manuals_steps_runs_no_undo_of_the_old_world() {
    let mut app = app();
    let old = guard(&mut app, 'A');
    app.world_mut()
        .entity_mut(old)
        .spawn_task("torch", async |cx, _| {
            let _undo = cx.defer(|world| note(world, "undo torch"));
            cx.wait(99).await;
        });
    app.play(2);
    let (id, save) = (app.world_mut().save_id(old), save(&mut app));

    app.world_mut().clear_scripts();
    app.world_mut().non_send_mut::<Scheduler<World>>().clear();
    app.world_mut().despawn(old);
    assert_eq!(app.play(2), [""; 0]);
    app.world_mut().spawn(id);
    load(&mut app, &save);
    assert_eq!(app.play(1), ["5:A1"]);
}

#[test]
fn the_virtual_pause_and_speed_apply_to_scripts_and_are_not_saved() {
    let (mut old, mut new) = (app(), app());
    let [bomb, _] = [&mut old, &mut new].map(|app| {
        app.play(1);
        let bomb = app.world_mut().spawn(Name::new("boom")).id();
        app.world_mut().save_id(bomb)
    });
    old.world_mut().task("fuse").start(fuse, bomb);
    old.time().set_relative_speed(2.0);
    old.play(2);
    let fast = save(&mut old);
    old.time().pause();
    assert_eq!(old.play(5), NOTHING);
    let paused = save(&mut old);

    load(&mut new, &fast);
    assert_eq!(new.play(2), ["3:boom", "3:smoke"]);
    load(&mut new, &paused);
    assert_eq!(new.play(2), ["5:boom", "5:smoke"]);

    load(&mut old, &fast);
    assert_eq!(old.play(2), NOTHING);
    old.time().unpause();
    assert_eq!(old.play(1), ["11:boom", "11:smoke"]);
}

#[test]
fn a_pause_adds_no_tick_to_scripts_in_fixed_steps() {
    let mut app = app_with(plugin().in_schedule(FixedUpdate));
    app.insert_resource(Time::<Fixed>::from_duration(ms(10)));
    guard(&mut app, 'A');
    assert_eq!(app.play(3), ["2:A0"]);
    let before = save(&mut app);
    app.time().pause();
    app.play(5);
    assert_eq!(save(&mut app).to_bytes(), before.to_bytes());
    assert_eq!(app.world().non_send::<ScriptScheduler>().ticks(), 2);
}

#[test]
fn a_despawn_or_cancel_tasks_ends_an_entitys_scripts() {
    let mut app = app();
    let (a, b) = (guard(&mut app, 'A'), guard(&mut app, 'B'));
    app.play(1);
    app.world_mut().despawn(a);
    app.world_mut().entity_mut(b).cancel_tasks();
    assert_eq!(app.play(3), ["2:undo A", "2:undo B"]);
}

#[test]
fn a_script_whose_entity_is_gone_never_starts_even_through_a_save() {
    let mut app = app();
    let mut commands = app.world_mut().commands();
    let gone = commands.spawn_empty().id();
    commands.entity(gone).despawn();
    commands.entity(gone).task("patrol").start(patrol, 'A');
    app.world_mut().flush();
    let save = save(&mut app);
    assert_eq!(app.play(2), NOTHING);
    load(&mut app, &save);
    assert_eq!(app.play(2), NOTHING);
}

#[test]
fn a_despawn_in_a_pause_between_fixed_steps_runs_the_undos_in_its_frame() {
    let mut app = app_with(plugin().in_schedule(FixedUpdate));
    app.insert_resource(Time::<Fixed>::from_duration(ms(10)));
    let a = guard(&mut app, 'A');
    app.play(3);
    app.time().pause();
    app.play(1);
    app.world_mut().despawn(a);
    assert_eq!(app.play(2), ["5:undo A"]);
    assert_eq!(app.world().non_send::<ScriptScheduler>().ticks(), 2);
}

#[test]
fn a_script_that_no_longer_fits_is_logged() {
    let mut old = app();
    old.world_mut().task("door").start(door, 5);
    let mut new = app_with(CotickPlugin::default().with_scripts(|it| it.script("fuse", fuse)));
    assert_eq!(
        new.world_mut().load_scripts(&save(&mut old)).unwrap().len(),
        1
    );
    let warning =
        r#"WARN task "door" (#1): its script "door" is not registered, so it is cancelled"#;
    assert_eq!(log(), [warning]);
}

#[test]
fn a_stun_or_a_slow_reaches_tasks_and_scripts_alike_even_before_they_start() {
    let mut app = app();
    app.add_systems(Startup, |mut commands: Commands| {
        let mut ogre = commands.spawn(Name::new("boom"));
        ogre.freeze_for(2).scale_for(0.5, ms(1000));
        ogre.spawn_task("task", async |cx, _| {
            cx.wait(ms(40)).await;
            say(&cx, "task");
        });
        ogre.task("fuse").start_with(fuse, |id| id);
    });
    assert_eq!(app.play(12), ["11:boom", "11:task", "11:smoke"]);
}

#[test]
fn a_disabled_entitys_scripts_stand_still_also_through_a_load_and_a_clear() {
    use bevy::ecs::entity_disabling::Disabled;

    let mut app = app();
    let a = guard(&mut app, 'A');
    app.play(1);
    app.world_mut().entity_mut(a).insert(Disabled);
    assert_eq!(app.play(3), NOTHING);
    let save = save(&mut app);
    app.world_mut().clear_scripts();
    load(&mut app, &save);
    assert_eq!(app.play(3), NOTHING);
    app.world_mut().entity_mut(a).remove::<Disabled>();
    assert_eq!(app.play(2), ["9:A1"]);
}

#[test]
fn an_owner_of_the_games_own_carries_a_script_over_to_a_new_entity() {
    #[derive(Component)]
    struct Guarded(#[expect(dead_code)] CancelGuard);

    let (mut app, owner) = (app(), Owner::new(7));
    let respawn = |app: &mut App| {
        let guard = Guarded(scripts(app).remote().cancel_on_drop(owner));
        app.world_mut().spawn(guard).id()
    };
    let old = respawn(&mut app);
    app.world_mut()
        .task("patrol")
        .owner(owner)
        .start(patrol, 'A');
    app.play(2);
    let save = save(&mut app);
    app.world_mut().despawn(old);
    load(&mut app, &save);
    let new = respawn(&mut app);
    assert_eq!(app.play(1), ["3:A1"]);
    app.world_mut().despawn(new);
    assert_eq!(app.play(3), ["4:undo A"]);
}

#[test]
fn a_timed_stun_on_an_entity_is_saved() {
    let mut app = app();
    let a = guard(&mut app, 'A');
    app.play(2);
    scripts(&app).freeze(a).lasting(3, Clock::MAIN);
    app.play(1);
    let save = save(&mut app);
    assert_eq!(app.play(3), ["6:A1"]);
    load(&mut app, &save);
    assert_eq!(app.play(3), ["9:A1"]);
}

#[test]
fn a_system_wakes_a_script_by_its_topic() {
    let mut app = app();
    app.world_mut().task("door").start(door, 5);
    app.play(1);
    app.insert_resource(Key);
    assert_eq!(app.play(1), NOTHING);
    app.add_systems(Update, |scripts: Res<Scripts>| scripts.notify(5));
    assert_eq!(app.play(1), ["3:open"]);
}

#[test]
fn clearing_the_scripts_runs_no_undo_and_spares_the_tasks() {
    let mut app = app();
    let a = guard(&mut app, 'A');
    (app.world_mut().entity_mut(a)).spawn_task("task", |cx, _| ticker(cx, "task"));
    app.play(2);
    app.world_mut().clear_scripts();
    assert_eq!(app.play(1), ["3:task"]);
}

#[test]
fn a_save_in_last_comes_before_the_undos_of_an_exit() {
    let mut app = app();
    guard(&mut app, 'A');
    app.add_systems(Last, |world: &mut World| {
        world.write_message(AppExit::Success);
        let is_saved = world.save_scripts().is_ok();
        note(world, is_saved);
    });
    assert_eq!(app.play(1), ["1:A0", "1:true", "1:undo A"]);
}

#[test]
fn a_script_that_saves_fails_and_is_told_what_to_do() {
    let mut app = app();
    app.world_mut().task("autosave").start(autosave, ());
    app.play(1);
    let log = log();
    assert!(
        log.len() == 1 && log[0].contains("from a system or a task"),
        "{log:?}"
    );
}

#[test]
fn a_setting_that_cannot_be_saved_is_refused_at_the_call() {
    let mut app = app();
    let mut commands = app.world_mut().commands();
    let panic = panic_of(|| commands.task("A").real_time().start(patrol, 'A'));
    assert!(panic.contains("the script \"A\" cannot run in real time"));
    let owner = Owner::new(1 << 31);
    let panic = panic_of(|| commands.task("A").owner(owner).start(patrol, 'A'));
    assert!(panic.contains("use a number below 2^31"));
    #[cfg(feature = "state")]
    {
        #[derive(States, Clone, Debug, PartialEq, Eq, Hash)]
        struct Playing;

        let panic = panic_of(|| commands.task("A").while_in(Playing).start(patrol, 'A'));
        assert!(panic.contains("an entity that has `DespawnOnExit`"));
    }
}

#[test]
fn a_save_without_the_plugin_names_it() {
    let mut app = App::new();
    app.add_plugins(TimePlugin);
    assert!(panic_of(|| app.world_mut().save_scripts()).contains("no `CotickPlugin`"));
}
