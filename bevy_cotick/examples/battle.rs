//! Two turrets hold a gate, in a headless Bevy app. One is stunned and the other destroyed, and the
//! pause menu runs on in real time while the battle stands still.

use bevy::prelude::*;
use bevy::state::app::StatesPlugin;
use bevy::time::TimeUpdateStrategy;
use bevy_cotick::prelude::*;

#[derive(States, Clone, Debug, Default, PartialEq, Eq, Hash)]
enum Phase {
    #[default]
    Battle,
    Over,
}

#[derive(Component, Default)]
struct Turret {
    shots: u32,
}

#[derive(EntityEvent)]
struct Stun(Entity);

#[derive(Message, Clone)]
struct PausePressed;

fn main() -> AppExit {
    App::new()
        .add_plugins((MinimalPlugins, StatesPlugin, CotickPlugin::default()))
        // Frames of 1/60 s, played as fast as they can be, give the same battle on every run.
        .insert_resource(TimeUpdateStrategy::ManualDuration(secs(1.0 / 60.0)))
        .init_state::<Phase>()
        .add_message::<PausePressed>()
        .add_observer(stun)
        .add_systems(OnEnter(Phase::Battle), setup)
        .run()
}

fn setup(mut commands: Commands) {
    let turrets = ["left", "right"].map(|name| {
        let mut turret = commands.spawn((Turret::default(), Name::new(name)));
        turret.spawn_task("fire", fire).id()
    });
    commands.spawn_task("raid", move |cx| raid(cx, turrets));
    let menu = commands.task("menu").real_time().while_in(Phase::Battle);
    menu.spawn(pause_menu);
    commands.spawn_task("results", results);
}

/// Ends with its turret, so it need not check that the turret is there.
async fn fire(cx: Ctx<World>, turret: Entity) {
    let name = cx.with(|world| world.get::<Name>(turret).unwrap().clone());
    let farewell = format!("{name} falls silent");
    let _undo = cx.defer(move |world| tell(world, &farewell));
    loop {
        cx.wait(secs(0.5)).await;
        cx.with(|world| {
            world.get_mut::<Turret>(turret).unwrap().shots += 1;
            tell(world, &format!("{name} fires"));
        });
    }
}

fn stun(stun: On<Stun>, tasks: Res<Tasks>) {
    tasks.freeze(stun.0).lasting(secs(1.0), Clock::MAIN);
}

async fn raid(cx: Ctx<World>, [left, right]: [Entity; 2]) {
    cx.wait(secs(0.75)).await;
    cx.with(|world| {
        tell(world, "right is stunned");
        world.trigger(Stun(right));
    });
    cx.wait(secs(0.5)).await;
    cx.with(|world| world.write_message(PausePressed));
    cx.wait(secs(0.5)).await;
    cx.with(|world| world.despawn(left));
    cx.wait(secs(1.0)).await;
    cx.with(|world| world.resource_mut::<NextState<_>>().set(Phase::Over));
}

async fn pause_menu(cx: Ctx<World>) {
    loop {
        cx.next_message::<PausePressed>().await;
        cx.with(|world| {
            tell(world, "the menu opens");
            world.resource_mut::<Time<Virtual>>().pause();
        });
        let _close = cx.defer(|world| {
            tell(world, "the menu closes");
            world.resource_mut::<Time<Virtual>>().unpause();
        });
        cx.wait(secs(2.0)).await;
    }
}

async fn results(cx: Ctx<World>) {
    cx.until_state(Phase::Over).await;
    let shots = cx.run_system(|turret: Single<&Turret>| turret.shots);
    cx.with(|world| {
        tell(world, &format!("the survivor's shots: {shots:?}"));
        world.write_message(match shots {
            Ok(3) => AppExit::Success,
            _ => AppExit::error(),
        });
    });
}

fn tell(world: &World, news: &str) {
    let real = world.resource::<Time<Real>>().elapsed_secs();
    let game = world.resource::<Time<Virtual>>().elapsed_secs();
    println!("real {real:.2} s, game {game:.2} s: {news}");
}
