use std::sync::mpsc;

use crate::rig::*;

#[test]
fn errors_and_panics_are_logged_once_and_harm_no_other_task() {
    let mut app = app();
    let world = app.world_mut();
    world.spawn_task("A", async |_| Err::<(), _>("no path"));
    world.spawn_task("B", async |cx| {
        let _undo = cx.defer(|world| note(world, "undo B"));
        cx.with::<()>(|_| panic!("no ammo"));
    });
    world.spawn_task("C", |cx| ticker(cx, "C"));
    assert_eq!(app.play(2), ["1:undo B", "1:C", "2:C"]);
    assert_eq!(
        log(),
        [
            "ERROR task \"A\" failed: no path",
            "ERROR task \"B\" panicked: no ammo"
        ]
    );
}

#[test]
fn a_command_that_panics_inside_with_fails_only_that_task() {
    let mut app = app();
    app.world_mut().spawn_task("A", async |cx| {
        cx.with(|world| {
            world
                .commands()
                .queue(|_: &mut World| -> () { panic!("bad command") });
            world.flush();
        });
    });
    app.world_mut().spawn_task("B", async |cx| {
        cx.run_system(|mut commands: Commands| commands.spawn_task("C", |cx| ticker(cx, "C")))
    });
    assert_eq!(app.play(2), ["1:C", "2:C"]);
    assert_eq!(log(), ["ERROR task \"A\" panicked: bad command"]);
}

#[test]
fn a_hook_of_the_games_own_does_not_replace_the_log() {
    let (sender, owners) = mpsc::channel();
    let mut app = app_with(CotickPlugin::default().with_scheduler(move |builder| {
        let sender = sender.clone();
        builder.on_failure(move |failure| sender.send(failure.owner()).unwrap())
    }));
    let mut ogre = app.world_mut().spawn_empty();
    let ogre = ogre
        .spawn_task("A", async |_, _| Err::<(), _>("no path"))
        .id();
    app.play(1);
    assert_eq!(Vec::from_iter(owners.try_iter()), [Some(owner_of(ogre))]);
    assert_eq!(log(), ["ERROR task \"A\" failed: no path"]);
}

#[test]
fn a_panic_that_is_let_through_leaves_the_scheduler_in_the_world() {
    let mut app = app_with(CotickPlugin::default().with_scheduler(|it| it.catch_panics(false)));
    app.world_mut()
        .spawn_task("A", async |_| -> () { panic!("no ammo") });
    app.world_mut().spawn_task("B", |cx| ticker(cx, "B"));
    assert_eq!(panic_of(|| app.update()), "no ammo");
    assert_eq!(app.scheduler().live(), 1);
}

#[test]
fn a_wait_inside_with_says_that_the_world_is_lent() {
    let mut app = app();
    (app.world_mut()).spawn_task("A", async |cx| cx.with(|_| drop(cx.messages::<AppExit>())));
    app.play(1);
    let log = log();
    assert!(
        log.len() == 1 && log[0].contains("nested `with`"),
        "{log:?}"
    );
}

#[test]
fn an_error_handler_that_the_app_has_set_gets_each_err_beside_the_games_hook() {
    let plugin = CotickPlugin::default().with_scheduler(|it| it.on_failure(|_| {}));
    let mut app = app_with(plugin);
    app.set_error_handler(|error, context| {
        let has_cause = error.to_string().contains("failed: no path");
        log::warn!(target: "cotick", "{} {has_cause}", context.kind());
    });
    app.world_mut()
        .spawn_task("A", async |_| -> Result { Err("no path".into()) });
    app.world_mut()
        .spawn_task("B", async |_| -> () { panic!("no ammo") });
    app.play(2);
    assert_eq!(log()[2..], ["WARN system true"]);
}
