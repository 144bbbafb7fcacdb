//! The same work for each library, written as its own documentation would have it.

use std::time::Duration;

use bevy::prelude::*;
use bevy::time::TimeUpdateStrategy;
use bevy_cotick::cotick::save::Script;
use bevy_cotick::prelude::*;
use bevy_defer::{AsyncExtension, AsyncPlugin, AsyncWorld};
use bevy_flurx::prelude::{FlurxPlugin, Reactor, delay, once, wait};

/// An app, and what is done with it in each frame.
type Game = (App, Box<dyn FnMut(&mut App)>);

/// Sets up a game with so many entities.
pub type Case = fn(u32) -> Game;

/// The columns are a system, bevy_defer, bevy_flurx and bevy_cotick.
pub const ROWS: [(&str, [Option<Case>; 4]); 5] = [
    (
        "a cooldown of 0.3 to 1 s",
        [
            Some(cool_in_system),
            Some(cool_in_defer),
            Some(cool_in_flurx),
            Some(cool_in_cotick),
        ],
    ),
    (
        "a step in each frame",
        [
            Some(step_in_system),
            Some(step_in_defer),
            Some(step_in_flurx),
            Some(step_in_cotick),
        ],
    ),
    (
        "a step in each frame, with `each_tick`",
        [None, None, None, Some(step_in_each_tick)],
    ),
    (
        "a step through a query",
        [
            Some(step_in_system),
            Some(query_in_defer),
            Some(step_in_flurx),
            Some(query_in_cotick),
        ],
    ),
    (
        "`load_scripts`, for a script",
        [None, None, None, Some(load_scripts)],
    ),
];

#[derive(Component)]
struct Acts(u32);

#[derive(Component)]
struct Cooldown(Timer);

pub fn acts(app: &mut App) -> u64 {
    let mut acts = app.world_mut().query::<&Acts>();
    acts.iter(app.world()).map(|it| u64::from(it.0)).sum()
}

/// `add` gives each entity its behaviour, and gets the entity's cooldown too.
fn game<M>(
    plugins: impl bevy::app::Plugins<M>,
    entities: u32,
    add: fn(&mut World, Entity, Duration),
) -> Game {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, plugins));
    app.insert_resource(TimeUpdateStrategy::ManualDuration(secs(1.0 / 60.0)));
    app.finish();
    app.update();
    for number in 0..entities {
        let entity = app.world_mut().spawn(Acts(0)).id();
        add(
            app.world_mut(),
            entity,
            secs(0.3 + 0.7 * f64::from(number) / f64::from(entities)),
        );
    }
    (app, Box::new(App::update))
}

fn cool_in_system(entities: u32) -> Game {
    fn cool(time: Res<Time>, all: Query<(&mut Cooldown, &mut Acts)>) {
        for (mut cooldown, mut acts) in all {
            if cooldown.0.tick(time.delta()).just_finished() {
                acts.0 += 1;
            }
        }
    }
    let plugin = |app: &mut App| _ = app.add_systems(Update, cool);
    game(plugin, entities, |world, entity, span| {
        world
            .entity_mut(entity)
            .insert(Cooldown(Timer::new(span, TimerMode::Repeating)));
    })
}

fn step_in_system(entities: u32) -> Game {
    let step = |all: Query<&mut Acts>| all.into_iter().for_each(|mut acts| acts.0 += 1);
    let plugin = move |app: &mut App| _ = app.add_systems(Update, step);
    game(plugin, entities, |_, _, _| {})
}

fn cool_in_defer(entities: u32) -> Game {
    game(
        AsyncPlugin::default_settings(),
        entities,
        |world, entity, span| {
            AsyncExtension::spawn_task(world, async move {
                loop {
                    AsyncWorld.sleep(span).await;
                    AsyncWorld
                        .entity(entity)
                        .component::<Acts>()
                        .get_mut(|it| it.0 += 1)?;
                }
            });
        },
    )
}

fn step_in_defer(entities: u32) -> Game {
    game(
        AsyncPlugin::default_settings(),
        entities,
        |world, entity, _| {
            AsyncExtension::spawn_task(world, async move {
                loop {
                    AsyncWorld
                        .entity(entity)
                        .component::<Acts>()
                        .get_mut(|it| it.0 += 1)?;
                    AsyncWorld.yield_now().await;
                }
            });
        },
    )
}

fn query_in_defer(entities: u32) -> Game {
    game(
        AsyncPlugin::default_settings(),
        entities,
        |world, entity, _| {
            AsyncExtension::spawn_task(world, async move {
                loop {
                    AsyncWorld
                        .entity(entity)
                        .query::<&mut Acts>()
                        .get_mut(|mut it| it.0 += 1)?;
                    AsyncWorld.yield_now().await;
                }
            });
        },
    )
}

fn act(In(entity): In<Entity>, mut all: Query<&mut Acts>) {
    all.get_mut(entity).unwrap().0 += 1;
}

fn cool_in_flurx(entities: u32) -> Game {
    game(FlurxPlugin, entities, |world, entity, span| {
        world
            .entity_mut(entity)
            .insert(Reactor::schedule(move |task| async move {
                loop {
                    task.will(Update, delay::time().with(span)).await;
                    task.will(Update, once::run(act).with(entity)).await;
                }
            }));
    })
}

/// Its actions are systems, so this is also its step through a query.
fn step_in_flurx(entities: u32) -> Game {
    game(FlurxPlugin, entities, |world, entity, _| {
        world
            .entity_mut(entity)
            .insert(Reactor::schedule(move |task| async move {
                let step = |entity: In<Entity>, all: Query<&mut Acts>| {
                    act(entity, all);
                    false
                };
                task.will(Update, wait::until(step).with(entity)).await;
            }));
    })
}

fn step(world: &mut World, entity: Entity) {
    world.get_mut::<Acts>(entity).unwrap().0 += 1;
}

fn cool_in_cotick(entities: u32) -> Game {
    game(CotickPlugin::default(), entities, |world, entity, span| {
        world
            .entity_mut(entity)
            .spawn_task("cool", async move |cx, entity| {
                loop {
                    cx.wait(span).await;
                    cx.with(|world| step(world, entity));
                }
            });
    })
}

fn step_in_cotick(entities: u32) -> Game {
    game(CotickPlugin::default(), entities, |world, entity, _| {
        world
            .entity_mut(entity)
            .spawn_task("step", async |cx, entity| {
                loop {
                    cx.with(|world| step(world, entity));
                    cx.wait(1).await;
                }
            });
    })
}

fn step_in_each_tick(entities: u32) -> Game {
    game(CotickPlugin::default(), entities, |world, entity, _| {
        world
            .entity_mut(entity)
            .spawn_task("step", async |cx, entity| {
                cx.each_tick(move |world, _| step(world, entity)).await
            });
    })
}

fn query_in_cotick(entities: u32) -> Game {
    game(CotickPlugin::default(), entities, |world, entity, _| {
        world
            .entity_mut(entity)
            .spawn_task("step", async |cx, entity| {
                let all = CachedQuery::<&mut Acts>::new();
                loop {
                    cx.with(|world| all.with(world, |mut all| all.get_mut(entity).unwrap().0 += 1));
                    cx.wait(1).await;
                }
            });
    })
}

/// A frame is one load of a save that is some ticks old, as in a rollback.
fn load_scripts(entities: u32) -> Game {
    async fn patrol(s: Script<World>, guard: SaveId) {
        s.repeat("patrol", (), async |_| {
            s.with(|world| step(world, world.entity_of(guard).unwrap()));
            s.wait(1).await;
        })
        .await
    }
    let plugin = CotickPlugin::default().with_scripts(|it| it.script("patrol", patrol));
    let (mut app, _) = game(plugin, entities, |world, entity, _| {
        world
            .entity_mut(entity)
            .task("patrol")
            .start_with(patrol, |guard| guard);
    });
    (0..3).for_each(|_| app.update());
    let save = app.world_mut().save_scripts().unwrap();
    (0..3).for_each(|_| app.update());
    let load =
        move |app: &mut App| assert!(app.world_mut().load_scripts(&save).unwrap().is_empty());
    (app, Box::new(load))
}
