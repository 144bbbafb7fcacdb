//! Mines under a bevy_ggrs SyncTest, which rolls back in every frame and compares the checksums. Scripts spawn,
//! stun and despawn entities. A second peer has other entities and tasks of its own, and must agree too.

use std::collections::BTreeMap;

use bevy::ecs::entity_disabling::Disabled;
use bevy::prelude::*;
use bevy::time::TimeUpdateStrategy;
use bevy_cotick::cotick::save::{Save, Script};
use bevy_cotick::prelude::*;
use bevy_ggrs::prelude::*;
use bevy_ggrs::{LoadWorld, LocalInputs, RollbackFrameCount, SaveWorld};

/// The input is whether the player lays a mine.
type Config = GgrsConfig<bool>;

/// The scripts, as they were at the end of the frame. bevy_ggrs rolls it back like any resource.
#[derive(Resource, Clone)]
struct SavedScripts(Save);

/// All that a game needs to have its scripts rolled back.
fn roll_back_scripts(app: &mut App) {
    let save = |world: &mut World| {
        let save = world.save_scripts().expect("there are only scripts");
        world.insert_resource(SavedScripts(save));
    };
    let load = |world: &mut World| {
        let SavedScripts(save) = world.resource::<SavedScripts>().clone();
        world.load_scripts(&save).expect("it is this game's save");
    };
    app.rollback_immutable_component_with_copy::<SaveId>()
        .rollback_resource_with_clone::<SavedScripts>()
        .checksum_resource(|saved: &SavedScripts| saved.0.checksum())
        .add_systems(SaveWorld, save.before(SaveWorldSystems::Checksum))
        .add_systems(LoadWorld, load.after(LoadWorldSystems::Mapping));
}

#[derive(Resource, Clone, Copy, Default, Debug, Hash, PartialEq)]
struct Score {
    steps: u32,
    blasts: u32,
    craters: u32,
}

#[derive(Component, Clone, Copy)]
struct Tank;

async fn drive(s: Script<World>, (): ()) {
    s.each_tick(|world, _| world.resource_mut::<Score>().steps += 1)
        .await
}

async fn mine(s: Script<World>, (mine, tank): (SaveId, SaveId)) {
    let _crater = s.defer(leave_crater, ());
    s.wait(secs(0.2)).await;
    s.with(|world| {
        let mut score = world.resource_mut::<Score>();
        score.blasts += 1;
        let is_even = score.blasts.is_multiple_of(2);
        let [mine, tank] = [mine, tank].map(|id| world.entity_of(id).unwrap());
        world.entity_mut(tank).freeze_for(3);
        if is_even {
            world.despawn(mine);
        } else {
            // This despawn only hides the entity until the frame is confirmed, so its scripts must be ended here.
            world
                .commands()
                .entity(mine)
                .cancel_tasks()
                .despawn_rollback();
        }
    });
    s.wait(600).await;
}

fn leave_crater(world: &mut World, (): ()) {
    world.resource_mut::<Score>().craters += 1;
}

fn play(
    inputs: Res<PlayerInputs<Config>>,
    frame: Res<RollbackFrameCount>,
    tank: Option<Single<&SaveId, With<Tank>>>,
    mut commands: Commands,
) {
    if frame.0 == 1 {
        commands
            .spawn((Tank, Rollback))
            .task("drive")
            .start(drive, ());
    }
    if let Some(tank) = tank.map(|it| **it).filter(|_| inputs[0].0) {
        commands
            .spawn(Rollback)
            .task("mine")
            .start_with(mine, move |mine| (mine, tank));
    }
}

fn read_inputs(frame: Res<RollbackFrameCount>, mut commands: Commands) {
    let lays_mine = frame.0 % 7 == 3;
    commands.insert_resource(LocalInputs::<Config>([(0, lays_mine)].into()));
}

/// The checksum of each frame, as it was last played.
#[derive(Resource, Default)]
struct Checksums(BTreeMap<i32, u128>);

fn record(frame: Res<RollbackFrameCount>, sum: Res<Checksum>, mut all: ResMut<Checksums>) {
    all.0.insert(frame.0, sum.0);
}

/// A peer that rolls back so many frames in each frame.
fn peer(rollback_frames: usize) -> App {
    let plugin = CotickPlugin::default()
        .scripts_in(GgrsSchedule)
        .with_scripts(|builder| {
            builder
                .script("drive", drive)
                .script("mine", mine)
                .undo("crater", leave_crater)
        });
    let session = SessionBuilder::<Config>::new().with_num_players(1).unwrap();
    let session = session
        .with_check_distance(rollback_frames)
        .start_synctest_session();
    let mut app = App::new();
    app.add_plugins((
        MinimalPlugins,
        GgrsPlugin::<Config>::default(),
        plugin,
        roll_back_scripts,
    ))
    .insert_resource(TimeUpdateStrategy::ManualDuration(secs(1.0 / 60.0)))
    .insert_resource(Session::SyncTest(session.unwrap()))
    .init_resource::<Score>()
    .init_resource::<Checksums>()
    .rollback_component_with_copy::<Tank>()
    .rollback_resource_with_copy::<Score>()
    .checksum_resource_with_hash::<Score>()
    .add_systems(ReadInputs, read_inputs)
    .add_systems(GgrsSchedule, play)
    .add_systems(SaveWorld, record.after(SaveWorldSystems::Snapshot))
    .add_observer(|desync: On<SyncTestMismatch>| -> () { panic!("{:?}", desync.event()) });
    app
}

/// Entities and tasks that only one peer has, and that are never rolled back.
async fn sparks(cx: Ctx<World>) {
    loop {
        let spark = cx.with(|world| {
            let mut spark = world.spawn_empty();
            spark
                .spawn_task("glow", async |cx, _| cx.wait(9).await)
                .freeze_for(2)
                .id()
        });
        cx.wait(2).await;
        cx.with(|world| _ = world.entity_mut(spark).insert(Disabled));
        cx.wait(2).await;
        cx.with(|world| world.despawn(spark));
    }
}

fn main() {
    let (mut here, mut there) = (peer(7), peer(2));
    there.world_mut().spawn_task("sparks", sparks);
    there
        .world_mut()
        .resource_mut::<Time<Virtual>>()
        .set_relative_speed(2.0);
    for app in [&mut here, &mut there] {
        while app.world().resource::<RollbackFrameCount>().0 < 300 {
            app.update();
        }
    }
    let [ours, theirs] = [&here, &there].map(|app| &app.world().resource::<Checksums>().0);
    for frame in 0..300 {
        assert_eq!(
            ours[&frame], theirs[&frame],
            "the peers differ in frame {frame}"
        );
    }
    let score = here.world().resource::<Score>();
    assert!(score.blasts >= 40 && score.craters >= 40 && score.steps < 200);
    println!("300 frames without a desync: {score:?}");
}
