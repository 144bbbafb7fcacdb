//! `SaveId`, and how scripts find their entities after a load.

use bevy_cotick::cotick::save::{Save, Script};
use serde::{Deserialize, Serialize};

use crate::rig::*;
use crate::saving::{guard, load, patrol, plugin, save, scripts};

fn app() -> App {
    app_with(plugin())
}

fn id_of(app: &App, entity: Entity) -> Option<SaveId> {
    app.world().get(entity).copied()
}

#[test]
fn an_id_is_given_once_and_finds_its_entity_while_that_exists() {
    let mut app = app();
    let world = app.world_mut();
    let [a, b] = [(); 2].map(|()| world.spawn_empty().id());
    let id = world.save_id(a);
    assert!(world.save_id(a) == id && world.save_id(b) != id);
    assert_eq!(world.entity_of(id), Some(a));
    world.despawn(a);
    assert_eq!(world.entity_of(id), None);
    assert!(panic_of(|| world.save_id(a)).contains("does not exist"));
}

#[test]
fn the_counter_is_saved_and_skips_ids_that_are_in_use() {
    let new_id = |app: &mut App| {
        let entity = app.world_mut().spawn_empty().id();
        app.world_mut().save_id(entity)
    };
    let (mut old, mut new) = (app(), app());
    new_id(&mut old);
    let save = save(&mut old);
    let later = [(); 3].map(|()| new_id(&mut old));
    new.world_mut().spawn(later[1]);
    load(&mut new, &save);
    assert_eq!([new_id(&mut new), new_id(&mut new)], [later[0], later[2]]);
}

#[test]
fn a_later_entity_takes_an_id_with_its_scripts_and_a_clone_gets_none() {
    let mut app = app();
    let first = guard(&mut app, 'A');
    let id = id_of(&app, first).unwrap();
    let clone = app.world_mut().entity_mut(first).clone_and_spawn();
    assert_eq!(
        (id_of(&app, clone), app.world().entity_of(id)),
        (None, Some(first))
    );

    let second = app.world_mut().spawn(id).id();
    assert_eq!(app.play(1), ["1:A0"]);
    assert_eq!(
        (id_of(&app, first), app.world().entity_of(id)),
        (None, Some(second))
    );
    app.world_mut().despawn(first);
    app.world_mut().entity_mut(second).insert(id);
    assert_eq!(app.play(2), ["3:A1"]);
    app.world_mut().entity_mut(second).remove::<SaveId>();
    assert_eq!(app.play(2), ["4:undo A"]);
}

#[test]
fn in_a_new_app_a_script_ends_with_the_entity_that_has_its_id() {
    let (mut old, mut new) = (app(), app());
    let entity = guard(&mut old, 'A');
    let stranger = new.world_mut().spawn_empty().id();
    assert_eq!(stranger, entity);
    old.play(2);
    let heir = new.world_mut().spawn(id_of(&old, entity).unwrap()).id();
    load(&mut new, &save(&mut old));
    new.world_mut().despawn(stranger);
    assert_eq!(new.play(1), ["1:A1"]);
    new.world_mut().despawn(heir);
    assert_eq!(new.play(3), ["2:undo A"]);
}

#[test]
fn an_ids_owner_is_stored_in_saves_and_ends_in_its_digits() {
    let mut app = app();
    guard(&mut app, 'A');
    let owners = Vec::from_iter(save(&mut app).owners().map(Owner::get));
    assert_eq!(owners, [8_388_608_000_000_000_001]);
}

#[test]
fn a_loaded_script_whose_id_no_entity_has_is_cancelled_and_the_log_says_so() {
    let mut app = app();
    let (a, _) = (guard(&mut app, 'A'), guard(&mut app, 'B'));
    app.play(2);
    let save = save(&mut app);
    app.world_mut().despawn(a);
    load(&mut app, &save);
    assert_eq!(app.play(1), ["3:undo A", "3:B1"]);
    let log = log();
    assert!(
        log.len() == 1 && log[0].contains("1 id(s) that no entity has, starting with SaveId(1)"),
        "{log:?}"
    );
}

#[test]
fn a_script_that_was_started_after_its_entitys_end_goes_on_through_a_load() {
    async fn bomb(s: Script<World>, id: SaveId) {
        s.with(|world| _ = world.despawn(world.entity_of(id).unwrap()));
        s.call(|cx| cx.task("smoke").start(patrol, 'S')).await;
    }
    let mut app = app_with(plugin().with_scripts(|it| it.script("bomb", bomb)));
    app.world_mut()
        .spawn_empty()
        .task("bomb")
        .start_with(bomb, |id| id);
    assert_eq!(app.play(2), ["1:S0"]);
    let save = save(&mut app);
    load(&mut app, &save);
    assert_eq!((app.play(1), log()), (vec!["3:S1".to_owned()], vec![]));
}

#[test]
fn an_id_is_a_target_for_scripts_and_for_tasks() {
    async fn wizard(s: Script<World>, victim: SaveId) {
        let _spell = s.freeze(victim);
        s.wait(2).await;
    }
    let mut app = app_with(plugin().with_scripts(|it| it.script("wizard", wizard)));
    let a = guard(&mut app, 'A');
    (app.world_mut().entity_mut(a)).spawn_task("task", async |cx, _| {
        let _undo = cx.defer(|world| note(world, "undo task"));
        cx.wait(100).await;
    });
    let id = id_of(&app, a).unwrap();
    app.world_mut().task("wizard").start(wizard, id);
    assert_eq!(app.play(5), ["1:A0", "5:A1"]);
    app.tasks().cancel(id);
    assert_eq!(app.play(1), ["6:undo task"]);
    scripts(&app).cancel(id);
    assert_eq!(app.play(1), ["7:undo A"]);
}

#[test]
fn a_raw_entity_is_refused_with_the_cure() {
    #[derive(Serialize, Deserialize)]
    struct Order {
        target: Box<Entity>,
    }
    async fn obey(s: Script<World>, _: Option<Order>) {
        s.get(|world| vec![world.spawn_empty().id()]).await;
    }
    let mut app = app_with(plugin().with_scripts(|it| it.script("obey", obey)));
    let target = Box::new(app.world_mut().spawn_empty().id());
    let panic = panic_of(|| {
        app.world_mut()
            .task("obey")
            .start(obey, Some(Order { target }))
    });
    app.world_mut().task("obey").start(obey, None);
    app.play(1);
    for message in [&panic, &log()[0]] {
        assert!(message.contains("keep the `SaveId`"), "{message}");
    }
}

/// The script of `saves/hunt-0.1.save`, with `SaveId` where it had `Entity`. That save was written by cotick 0.1 after
/// four frames. The wolf hunts the hare and the fox. The fox hunts the mouse and the hare, and is stunned.
async fn hunt(s: Script<World>, (hunter, prey): (SaveId, Vec<SaveId>)) {
    let _undo = s.defer(rest, hunter);
    let first = s.get(|_| prey[0]).await;
    s.repeat("hunt", first, async |next| {
        s.with(|world| {
            note(
                world,
                format!("{} hunts {}", name(world, hunter), name(world, *next)),
            )
        });
        s.wait(2).await;
        *next = *prey.iter().find(|it| *it != next).unwrap();
    })
    .await
}

fn rest(world: &mut World, hunter: SaveId) {
    note(world, format!("{} rests", name(world, hunter)));
}

fn name(world: &World, id: SaveId) -> String {
    let name = world.entity_of(id).and_then(|it| world.get::<Name>(it));
    name.map_or("nobody".to_owned(), Name::to_string)
}

/// An app whose entities have the bits that the old save holds.
fn forest(names: [&'static str; 4]) -> (App, Vec<Entity>) {
    let mut app = app_with(plugin().with_scripts(|it| it.script("hunt", hunt).undo("rest", rest)));
    let animals = Vec::from_iter((1000..1004).filter_map(Entity::from_raw_u32));
    for (&animal, name) in animals.iter().zip(names) {
        app.world_mut().spawn_at(animal, Name::new(name)).unwrap();
    }
    (app, animals)
}

fn old_save() -> Save {
    Save::from_bytes(include_bytes!("saves/hunt-0.1.save")).unwrap()
}

#[test]
fn a_save_of_version_0_1_plays_on_as_it_did() {
    let (mut app, animals) = forest(["wolf", "fox", "hare", "mouse"]);
    let former = app.world_mut().save_id(animals[0]);
    load(&mut app, &old_save());
    let expected = ["1:wolf hunts hare", "3:wolf hunts fox", "4:fox hunts mouse"];
    assert_eq!(app.play(4), expected);
    assert_eq!(app.world().entity_of(former), Some(animals[0]));
    scripts(&app).cancel(animals[0]);
    app.world_mut().despawn(animals[1]);
    assert_eq!(app.play(4), ["5:wolf rests", "5:nobody rests"]);
    assert_eq!(log(), NOTHING);
}

#[test]
fn an_owner_from_a_save_of_version_0_1_is_named_for_good_once_it_is_loaded() {
    let (mut old, animals) = forest(["wolf", "fox", "hare", "mouse"]);
    load(&mut old, &old_save());
    old.play(1);
    old.world_mut().despawn(animals[1]);
    old.play(1);
    let (mut new, _) = forest(["stranger"; 4]);
    new.world_mut()
        .spawn((Name::new("wolf"), id_of(&old, animals[0]).unwrap()));
    load(&mut new, &save(&mut old));
    assert_eq!(new.play(1), ["1:wolf hunts nobody"]);
}
