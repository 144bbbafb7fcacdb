//! Saves a siege as a Bevy scene, with its scripts, and loads it into a new `App`, where every entity has another
//! id. The bombs still go off at the walls that they were thrown at.

use std::error::Error;

use bevy::prelude::*;
use bevy::time::TimeUpdateStrategy;
use bevy_cotick::cotick::save::{Save, Script};
use bevy_cotick::prelude::*;
use bevy_world_serialization::DynamicWorldBuilder;
use bevy_world_serialization::serde::WorldDeserializer;
use serde::de::DeserializeSeed;
use serde::{Deserialize, Serialize};

#[derive(Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, no_auto_register)]
struct Wall {
    name: String,
    strength: u32,
}

/// What the game writes to disk.
#[derive(Serialize, Deserialize)]
struct SaveFile {
    scene: String,
    scripts: Save,
}

/// Throws a bomb at each wall in turn.
async fn catapult(s: Script<World>, walls: Vec<SaveId>) {
    s.repeat("throw", 0, async |throws| {
        let wall = walls[*throws % walls.len()];
        s.with(|world| {
            let mut bomb = world.spawn(Name::new("bomb"));
            bomb.task("fuse").start_with(fuse, move |bomb| (bomb, wall));
        });
        s.wait(secs(0.25)).await;
        *throws += 1;
    })
    .await
}

async fn fuse(s: Script<World>, (bomb, wall): (SaveId, SaveId)) {
    s.wait(secs(0.6)).await;
    s.with(|world| {
        // A script ends with its own entity, so only the wall may be gone.
        world.despawn(world.entity_of(bomb).unwrap());
        if let Some(entity) = world.entity_of(wall) {
            let mut wall = world.get_mut::<Wall>(entity).unwrap();
            wall.strength -= 1;
            if wall.strength == 0 {
                world.despawn(entity);
            }
        }
    });
}

fn new_app() -> App {
    let plugin = CotickPlugin::default()
        .with_scripts(|builder| builder.script("catapult", catapult).script("fuse", fuse));
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, AssetPlugin::default(), plugin))
        .insert_resource(TimeUpdateStrategy::ManualDuration(secs(1.0 / 60.0)))
        .register_type::<Wall>()
        .register_type::<Name>();
    // No time passes in an app's first frame.
    app.update();
    app
}

fn start_siege(world: &mut World) {
    let walls = [("north", 2), ("east", 9), ("south", 7)].map(|(name, strength)| {
        let name = name.to_owned();
        let wall = world.spawn(Wall { name, strength }).id();
        world.save_id(wall)
    });
    let mut engine = world.spawn(Name::new("catapult"));
    engine.task("catapult").start(catapult, walls.to_vec());
}

fn save(world: &mut World) -> Result<String, Box<dyn Error>> {
    let scripts = world.save_scripts()?;
    let mut saved = world.query_filtered::<Entity, With<SaveId>>();
    let types = world.resource::<AppTypeRegistry>().read();
    let builder = DynamicWorldBuilder::from_world(world, &types);
    let scene = builder.extract_entities(saved.iter(world)).build();
    let scene = scene.serialize(&types)?;
    Ok(ron::to_string(&SaveFile { scene, scripts })?)
}

fn load(world: &mut World, text: &str) -> Result<(), Box<dyn Error>> {
    let file: SaveFile = ron::from_str(text)?;
    let scene = WorldDeserializer {
        type_registry: &world.resource::<AppTypeRegistry>().clone().read(),
        load_from_path: &mut world.resource::<AssetServer>().clone(),
    }
    .deserialize(&mut ron::Deserializer::from_str(&file.scene)?)?;
    // The entities come first, so that the scripts find them.
    scene.write_to_world(world, &mut default())?;
    assert_eq!(world.load_scripts(&file.scripts)?, []);
    Ok(())
}

fn walls(app: &mut App) -> Vec<Wall> {
    let mut walls = app.world_mut().query::<&Wall>();
    let mut walls = Vec::from_iter(walls.iter(app.world()).cloned());
    walls.sort_by(|a, b| a.name.cmp(&b.name));
    walls
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut today = new_app();
    start_siege(today.world_mut());
    (0..60).for_each(|_| today.update());
    let file = save(today.world_mut())?;
    println!("saved with bombs in the air: {:?}", walls(&mut today));

    // The menu's entities take the ids that the walls and the bombs had.
    let mut tomorrow = new_app();
    let menu = [(); 50].map(|()| tomorrow.world_mut().spawn_empty().id());
    load(tomorrow.world_mut(), &file)?;
    for _ in 0..180 {
        today.update();
        tomorrow.update();
        assert_eq!(walls(&mut tomorrow), walls(&mut today));
    }
    assert!(tomorrow.world().get_entity(menu).is_ok());
    assert_eq!(walls(&mut tomorrow).len(), 2, "the north wall has fallen");
    println!("three seconds after the load: {:?}", walls(&mut tomorrow));
    Ok(())
}
