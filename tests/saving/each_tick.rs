//! A script's closures for every tick.

use std::ops::Shl;
use std::time::Duration;

use cotick::{Backoff, Budget, Owner, race};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::rig::*;

fn logger(name: char) -> impl Fn(&mut World, Duration) + Sync {
    move |world, _| world.note(name)
}

/// Each `KIND` is a group of its own. It starts once the stock has reached `from`.
async fn watcher<const KIND: u8>(s: S, (name, from): (char, u32)) {
    s.when(0, |world| world.stock >= from).await;
    s.each_tick(move |world, dt| logger(name)(world, dt)).await
}

fn watchers() -> Rig {
    Rig::new(|it| it.script("0", watcher::<0>).script("1", watcher::<1>))
}

fn raise_stock(rig: &mut Rig) {
    rig.world.stock += 1;
    rig.scheduler.notify(0);
}

#[test]
fn it_is_called_from_the_next_tick_with_dt_and_gives_what_it_found() {
    async fn script(s: S, (): ()) {
        let step = |world: &mut World, dt: Duration| {
            world.note(dt.as_millis());
            (world.tick == 3).then(|| "found".to_owned())
        };
        say(&s, s.each_tick(step).await);
        race(s.wait(1), s.each_tick(logger('L'))).await;
        s.wait(1).await;
    }
    expect(script, 5, "2:10 3:10 3:found 4:L");
    let mut rig = Rig::running(script);
    assert_eq!([(); 3].map(|()| rig.tick().resumed), [1, 0, 1]);
}

#[test]
fn what_it_has_found_is_saved_until_its_task_resumes() {
    async fn script(s: S, (): ()) {
        let found = s.each_tick(|world, _| {
            world.note("called");
            Some(world.tick)
        });
        s.wait(3).await;
        say(&s, found.await);
    }
    expect(script, 4, "2:called 4:2");

    let build = || Rig::new(|it| it.script("main", script).budget(Budget::steps(1)));
    let mut rig = build();
    (0..3).for_each(|_| _ = rig.scheduler.task("hero").start(script, ()));
    for _ in 0..7 {
        rig = build().after(&rig);
        rig.tick();
    }
    assert_eq!(rig.run(0), "2:called 3:called 4:called 4:2 5:3 6:4");
}

#[test]
fn the_order_of_groups_and_within_them_is_kept_by_any_load() {
    let mut rig = watchers();
    let task = || rig.scheduler.task("watcher");
    task().start(watcher::<0>, ('D', 3));
    task().start(watcher::<0>, ('C', 2));
    let first = task().start(watcher::<1>, ('X', 0));
    task().start(watcher::<1>, ('B', 3));
    task().start(watcher::<1>, ('A', 1));
    for _ in 0..4 {
        rig.run(1);
        raise_stock(&mut rig);
    }
    rig.scheduler.cancel(first);
    let (save, world) = (rig.save(), rig.world.clone());
    assert_eq!(watchers().after(&rig).run(1), "5:A 5:B 5:C 5:D");
    for _ in 0..2 {
        assert_eq!(rig.run(1), "5:A 5:B 5:C 5:D");
        rig.world = world.clone();
        rig.load(&save);
    }
}

#[test]
fn a_group_that_is_empty_as_a_flush_starts_has_ended() {
    let mut old = watchers();
    let first = old.scheduler.task("watcher").start(watcher::<0>, ('X', 0));
    old.scheduler.task("watcher").start(watcher::<1>, ('A', 0));
    old.scheduler.task("watcher").start(watcher::<0>, ('B', 1));
    old.run(2);
    old.scheduler.cancel(first);
    for mut rig in [watchers().after(&old), old] {
        raise_stock(&mut rig);
        rig.scheduler.flush(&mut rig.world);
        assert_eq!(rig.run(1), "3:A 3:B");
    }
}

#[test]
fn it_follows_its_tasks_pause_and_speed_through_a_load() {
    async fn script(s: S, (): ()) {
        s.each_tick(|world, dt| world.note(dt.as_millis())).await
    }
    let mut rig = Rig::of(script);
    let hero = Owner::new(1);
    rig.scheduler.task("hero").owner(hero).start(script, ());
    rig.run(1);
    rig.scheduler.set_speed(hero, 0.5);
    rig.scheduler.freeze(hero).lasting(2, cotick::Clock::MAIN);
    for _ in 0..4 {
        rig = Rig::of(script).after(&rig);
        rig.tick();
    }
    assert_eq!(rig.run(0), "4:5 5:5");
}

fn smash(world: &mut World, _: Duration) {
    assert!(world.tick != 2, "smashed");
}

#[test]
fn a_panic_fails_the_task_or_only_its_attempt() {
    async fn plain(s: S, (): ()) {
        let _undo = s.defer(undo, 'a');
        s.each_tick(smash).await
    }
    let mut rig = Rig::running(plain);
    assert_eq!(
        (rig.run(3), rig.scheduler.live()),
        ("2:undo-a".to_owned(), 0)
    );
    assert_eq!(rig.failures()[0].message(), "smashed");

    async fn stubborn(s: S, (): ()) {
        let attempt = async || {
            say(&s, "attempt");
            let _unawaited = s.each_tick(smash);
            s.wait(9).await;
        };
        _ = s.restarting(Backoff::constant(1), attempt).await;
    }
    let build = || Rig::new(|it| it.script("main", stubborn).budget(Budget::steps(1)));
    let mut rig = build();
    rig.scheduler.task("hero").start(stubborn, ());
    rig.run(1);
    // This takes the one step of tick 2, so the panic is in the save.
    let first = rig
        .scheduler
        .task("first")
        .priority(cotick::Priority::HIGH)
        .start(holder, 'h');
    rig.run(1);
    let mut rig = build().after(&rig);
    assert_eq!(rig.run(2), "4:attempt");
    let failures = rig.failures();
    assert!(matches!(&failures[..], [it] if it.is_panic() && it.message() == "smashed"));
    assert!(rig.scheduler.is_live(first));
}

#[test]
fn a_found_value_that_no_longer_fits_its_type_is_a_misfit() {
    async fn script<T>(s: S, (): ())
    where
        T: From<u8> + Shl<u8, Output = T> + Serialize + DeserializeOwned + 'static,
    {
        let _found = s.each_tick(|_, _| Some(T::from(255) << 4));
        s.wait(9).await;
    }
    let mut old = Rig::running(script::<u16>);
    old.run(2);
    assert!(Rig::of(script::<u8>).take_over(&old)[0].has_restarted());
    Rig::of(script::<u32>).after(&old);
}

#[test]
fn skipped_ends_when_the_task_is_skipped() {
    async fn script(s: S, (): ()) {
        race(s.each_tick(logger('L')), s.skipped()).await;
        s.skipped().await;
        say(&s, "skipped");
    }
    let mut rig = Rig::running(script);
    rig.run(2);
    let rig = Rig::of(script).after(&rig);
    rig.scheduler.set_skipping(rig.world.tasks[0], true);
    assert_eq!(Rig::of(script).after(&rig).run(2), "3:L 3:skipped");
}
