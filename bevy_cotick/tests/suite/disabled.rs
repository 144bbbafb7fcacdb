use bevy::ecs::entity_disabling::Disabled;

use crate::rig::*;

fn sleeper(app: &mut App) -> Entity {
    let mut entity = app.world_mut().spawn_empty();
    entity.spawn_task("A", |cx, _| holder(cx, "A")).id()
}

#[test]
fn tasks_stand_still_until_their_entity_is_enabled() {
    let mut app = app();
    let a = sleeper(&mut app);
    app.play(1);
    app.world_mut().entity_mut(a).insert(Disabled);
    assert_eq!(app.play(2), NOTHING);
    app.world_mut().entity_mut(a).remove::<Disabled>();
    assert_eq!(app.play(1), ["4:A"]);
}

#[test]
fn any_disabling_component_counts_and_all_must_go() {
    #[derive(Component)]
    struct Pooled;

    let mut app = app();
    app.world_mut().register_disabling_component::<Pooled>();
    let a = sleeper(&mut app);
    app.world_mut().entity_mut(a).insert((Pooled, Disabled));
    assert_eq!(app.play(1), NOTHING);
    app.world_mut().entity_mut(a).remove::<Disabled>();
    assert_eq!(app.play(1), NOTHING);
    app.world_mut().entity_mut(a).remove::<Pooled>();
    assert_eq!(app.play(1), ["3:A"]);
}

#[test]
fn enabling_lifts_no_other_pause_and_a_despawn_still_runs_the_undos() {
    let mut app = app();
    let a = sleeper(&mut app);
    app.play(1);
    app.tasks().pause(a);
    app.world_mut().entity_mut(a).insert(Disabled);
    app.play(1);
    app.world_mut().entity_mut(a).remove::<Disabled>();
    assert_eq!(app.play(1), NOTHING);
    app.world_mut().entity_mut(a).insert(Disabled);
    app.play(1);
    app.world_mut().despawn(a);
    assert_eq!(app.play(1), ["5:undo A"]);
}

#[test]
fn a_disabled_entitys_new_task_waits_even_after_the_scheduler_was_cleared() {
    let mut app = app();
    let a = sleeper(&mut app);
    app.world_mut().entity_mut(a).insert(Disabled);
    app.play(1);
    app.scheduler().clear();
    (app.world_mut().entity_mut(a)).spawn_task("B", |cx, _| ticker(cx, "B"));
    assert_eq!(app.play(2), NOTHING);
}
