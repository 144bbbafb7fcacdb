//! Waits for components, despawns and resources.

use crate::rig::*;

#[derive(Component)]
struct Burning;

#[derive(Resource, Default)]
struct Score(u32);

/// Has a task say each time that the entity catches fire, and each time that the fire ends.
fn fire_watch(app: &mut App) -> Entity {
    let barn = app.world_mut().spawn_empty().id();
    app.world_mut().spawn_task("watch", async move |cx| {
        while cx.until_added::<Burning>(barn).await {
            say(&cx, "fire");
            cx.until_removed::<Burning>(barn).await;
            say(&cx, "out");
        }
        say(&cx, "gone");
    });
    barn
}

#[test]
fn a_wait_sees_its_component_come_and_go_even_within_a_frame() {
    let mut app = app();
    let barn = fire_watch(&mut app);
    app.play(1);
    app.world_mut().entity_mut(barn).insert(Name::new("barn"));
    assert_eq!(app.play(1), NOTHING);
    app.world_mut()
        .entity_mut(barn)
        .insert(Burning)
        .remove::<Burning>();
    assert_eq!(app.play(1), ["3:fire", "3:out"]);
    app.world_mut().entity_mut(barn).insert(Burning);
    assert_eq!(app.play(2), ["4:fire"]);
    app.world_mut().entity_mut(barn).remove::<Burning>();
    assert_eq!(app.play(1), ["6:out"]);
    app.world_mut().despawn(barn);
    assert_eq!(app.play(1), ["7:gone"]);
}

#[test]
fn a_component_that_is_there_counts_as_added_and_a_despawn_removes_it() {
    let mut app = app();
    let barn = fire_watch(&mut app);
    app.world_mut().entity_mut(barn).insert(Burning);
    assert_eq!(app.play(1), ["1:fire"]);
    app.world_mut().despawn(barn);
    assert_eq!(app.play(1), ["2:out", "2:gone"]);
}

#[test]
fn a_wait_for_a_despawn_outlasts_a_clear_and_ends_at_once_if_it_is_late() {
    let mut app = app();
    let ogre = app.world_mut().spawn_empty().id();
    app.world_mut().spawn_task("A", async move |cx| {
        for word in ["dead", "still dead"] {
            cx.until_despawned(ogre).await;
            say(&cx, word);
        }
    });
    app.play(1);
    app.world_mut().entity_mut(ogre).clear();
    assert_eq!(app.play(1), NOTHING);
    app.world_mut().despawn(ogre);
    assert_eq!(app.play(1), ["3:dead", "3:still dead"]);
}

#[test]
fn a_wait_for_a_lifecycle_event_names_the_right_call() {
    let mut app = app();
    (app.world_mut().spawn_empty()).spawn_task("A", async |cx, ogre| {
        _ = cx.next_event_on::<Add>(ogre).await
    });
    app.play(1);
    let log = log();
    assert!(
        log.len() == 1 && log[0].contains("`until_added`"),
        "{log:?}"
    );
}

#[test]
fn a_wait_sees_what_a_later_task_or_a_system_changes_but_nothing_before_its_call() {
    let add = |world: &mut World| world.resource_mut::<Score>().0 += 1;
    let mut app = app();
    app.init_resource::<Score>()
        .add_systems(Update, add.run_if(in_frame(5)));
    app.world_mut().spawn_task("display", async move |cx| {
        loop {
            cx.with(add);
            cx.next_change::<Score>().await;
            say(&cx, cx.with(|world| world.resource::<Score>().0));
        }
    });
    app.world_mut()
        .spawn_task("later", async move |cx| cx.with(add));
    assert_eq!(app.play(7), ["2:2", "5:4"]);
}
