use crate::rig::*;

#[derive(Event, Clone)]
struct Alarm(u32);

#[derive(EntityEvent, Clone)]
#[entity_event(propagate, auto_propagate)]
struct Hit {
    entity: Entity,
    damage: u32,
}

fn hit(app: &mut App, entity: Entity, damage: u32) {
    app.world_mut().trigger(Hit { entity, damage });
}

async fn listen(cx: Ctx<World>) {
    say(&cx, cx.next_event::<Alarm>().await.0);
}

fn observers(app: &mut App) -> Vec<Entity> {
    let mut observers = app.world_mut().query_filtered::<Entity, With<Observer>>();
    observers.iter(app.world()).collect()
}

#[test]
fn a_waiter_gets_the_first_event_after_its_call() {
    let mut app = app();
    app.world_mut().trigger(Alarm(1));
    app.world_mut().spawn_task("A", listen);
    let ring = |mut commands: Commands| [2, 3].into_iter().for_each(|n| commands.trigger(Alarm(n)));
    app.add_systems(Update, ring.run_if(in_frame(3)));
    assert_eq!(app.play(4), ["3:2"]);
}

#[test]
fn an_event_from_a_task_wakes_its_waiters_in_the_same_tick() {
    let mut app = app();
    app.world_mut().spawn_task("A", listen);
    app.world_mut().spawn_task("B", async |cx| {
        let alarms = cx.events::<Alarm>();
        while let Some(alarm) = alarms.recv().await {
            say(&cx, format!("all {}", alarm.0));
        }
    });
    app.world_mut().spawn_task("C", async |cx| {
        cx.with(|world| [1, 2].map(|n| world.trigger(Alarm(n))));
    });
    assert_eq!(app.play(2), ["1:1", "1:all 1", "1:all 2"]);
}

#[test]
fn a_wait_on_an_entity_hears_only_what_reaches_that_entity() {
    let mut app = app();
    let [ogre, other] = [(); 2].map(|()| app.world_mut().spawn_empty().id());
    let arm = app.world_mut().spawn(ChildOf(ogre)).id();
    app.world_mut().spawn_task("A", async move |cx| {
        while let Some(hit) = cx.next_event_on::<Hit>(ogre).await {
            say(&cx, hit.damage);
        }
        say(&cx, "gone");
    });
    app.play(1);
    hit(&mut app, other, 1);
    hit(&mut app, ogre, 2);
    assert_eq!(app.play(1), ["2:2"]);
    hit(&mut app, arm, 3);
    assert_eq!(app.play(1), ["3:3"]);
    app.world_mut().despawn(ogre);
    assert_eq!(app.play(1), ["4:gone"]);
}

#[test]
fn a_receiver_gives_an_entitys_last_events_and_then_ends() {
    let mut app = app();
    let before = observers(&mut app);
    let ogre = app.world_mut().spawn_empty().id();
    app.world_mut().spawn_task("A", async move |cx| {
        let hits = cx.events_on::<Hit>(ogre);
        while let Some(hit) = hits.recv().await {
            say(&cx, hit.damage);
        }
        say(&cx, "gone");
    });
    app.play(1);
    hit(&mut app, ogre, 1);
    hit(&mut app, ogre, 2);
    app.world_mut().despawn(ogre);
    assert_eq!(app.play(1), ["2:1", "2:2", "2:gone"]);
    assert_eq!(observers(&mut app), before);
}

#[test]
fn a_wait_on_an_entity_that_is_gone_ends_at_once() {
    let mut app = app();
    let ogre = app.world_mut().spawn_empty().id();
    app.world_mut().despawn(ogre);
    app.world_mut().spawn_task("A", async move |cx| {
        say(&cx, cx.next_event_on::<Hit>(ogre).await.is_none());
        say(&cx, cx.events_on::<Hit>(ogre).recv().await.is_none());
    });
    assert_eq!(app.play(1), ["1:true", "1:true"]);
}

#[test]
fn a_loop_that_waits_on_its_own_despawned_entity_does_not_hang() {
    let mut app = app();
    (app.world_mut().spawn_empty()).spawn_task("A", async |cx, ogre| {
        let _undo = cx.defer(|world| note(world, "ended"));
        cx.with(|world| world.despawn(ogre));
        loop {
            cx.next_event_on::<Hit>(ogre).await;
        }
    });
    assert_eq!(app.play(1), ["1:ended"]);
}

#[test]
fn waits_that_are_dropped_leave_one_observer_between_them() {
    let mut app = app();
    let before = observers(&mut app).len();
    (app.world_mut().spawn_empty()).spawn_task("A", async |cx, ogre| {
        loop {
            let either = race(cx.next_event::<Alarm>(), cx.next_event_on::<Hit>(ogre));
            _ = cx.timeout(1, either).await;
        }
    });
    app.play(50);
    assert_eq!(observers(&mut app).len(), before + 2);
}

#[test]
fn waits_hear_after_the_game_has_despawned_their_observers() {
    let mut app = app();
    let ogre = app.world_mut().spawn_empty().id();
    let listen_twice = |app: &mut App| {
        app.world_mut().spawn_task("A", listen);
        app.world_mut().spawn_task("B", async move |cx| {
            say(&cx, cx.next_event_on::<Hit>(ogre).await.unwrap().damage);
        });
        app.play(1);
    };
    listen_twice(&mut app);
    despawn_all_but(&mut app, ogre);
    app.world_mut().trigger(Alarm(1));
    hit(&mut app, ogre, 2);
    assert_eq!(app.play(1), ["2:1", "2:2"]);

    despawn_all_but(&mut app, ogre);
    listen_twice(&mut app);
    app.world_mut().trigger(Alarm(3));
    hit(&mut app, ogre, 4);
    assert_eq!(app.play(1), ["4:3", "4:4"]);
}
