//! Runs the recipes that are only functions, which their doctests compile but never call.
//!
//! `.ci/run recipes` builds this, after it has cut each Rust block of `docs/recipes.md` into a file that is
//! named after its heading.

#![deny(warnings)]

/// Declares a module with the recipe's own text, and a test that can see its private items.
macro_rules! recipe {
    ($name:ident, $driver:expr) => {
        mod $name {
            #[allow(unused_imports)]
            use cotick::{sync::*, *};

            include!(concat!(env!("RECIPES"), "/", stringify!($name), ".rs"));

            #[test]
            fn runs() {
                $driver
            }
        }
    };
}

recipe!(fixed_time_step, {
    let (mut scheduler, mut owed) = (Scheduler::<Game>::new(), Duration::ZERO);
    update(&mut scheduler, &mut Game, &mut owed, secs(0.05));
    assert_eq!(scheduler.ticks(), 2);
    update(&mut scheduler, &mut Game, &mut owed, secs(f32::INFINITY));
    assert_eq!(scheduler.ticks(), 7);
});

recipe!(frame_phases, {
    let (mut scheduler, late_update) = (Scheduler::<Game>::new(), Signal::new());
    let phase = late_update.clone();
    scheduler.spawn(|cx| camera(cx, phase));
    let mut game = Game {
        player_x: 0.0,
        camera_x: 0.0,
    };
    for x in [1.0, 2.0, 3.0] {
        frame(&mut scheduler, &mut game, &late_update);
        assert_eq!(game.camera_x, x);
    }
});

recipe!(pause_menu, {
    async fn walk(s: save::Script<u32>, (): ()) {
        s.each_tick(|x, _| *x += 1).await
    }
    let new_game = || {
        let scheduler = Scheduler::<u32>::builder().script("walk", walk).build();
        (scheduler.add_clock(), scheduler)
    };
    // What a tick adds: 1 from the script, and 10 from the menu's task.
    let tick = |scheduler: &mut Scheduler<u32>| {
        let mut x = 0;
        scheduler.tick_with(&mut x);
        x
    };
    let animate = |scheduler: &Scheduler<u32>, ui| {
        let task = scheduler.task("menu").clock(ui).unsaved();
        task.spawn(async |cx| cx.each_tick(|x, _| *x += 10).await);
    };

    let ((ui, mut scheduler), mut menu) = (new_game(), None);
    scheduler.task("walk").start(walk, ());
    animate(&scheduler, ui);
    assert_eq!([(); 2].map(|()| tick(&mut scheduler)), [0, 11]);
    toggle_menu(&scheduler, &mut menu);
    assert_eq!(tick(&mut scheduler), 10);

    let save = scheduler.save().unwrap();
    let (_, mut next_day) = new_game();
    next_day.load(&save).unwrap();
    assert_eq!(tick(&mut next_day), 1);

    scheduler.load(&save).unwrap();
    animate(&scheduler, ui);
    assert_eq!([(); 2].map(|()| tick(&mut scheduler)), [0, 10]);
    toggle_menu(&scheduler, &mut menu);
    assert_eq!(tick(&mut scheduler), 11);
});

recipe!(easing, {
    let (mut scheduler, mut x) = (Scheduler::<f32>::new(), -1.0);
    scheduler.spawn(slide_in);
    for expected in [0.0, 262.5, 300.0] {
        scheduler.tick_by(secs(0.2), &mut x);
        assert_eq!(x, expected);
    }
});

recipe!(cooldown, {
    let (mut scheduler, mut fireballs) = (Scheduler::<u32>::new(), 0);
    let (button, mage) = (Signal::new(), Owner::new(1));
    let key = button.clone();
    let task = scheduler
        .task("fireball")
        .owner(mage)
        .spawn(|cx| fireball(cx, key));
    for (tick, left) in [0.0, 3.0, 2.0, 2.0, 2.0, 1.0].into_iter().enumerate() {
        scheduler.tick_by(secs(1.0), &mut fireballs);
        button.emit(());
        if tick == 2 {
            scheduler.freeze(mage).lasting(2, Clock::MAIN);
        }
        assert_eq!(seconds_left(&scheduler, task.id()).round(), left);
    }
    assert_eq!(fireballs, 1);
});

recipe!(a_status_effect_that_dies_with_its_victim, {
    let mut scheduler = Scheduler::<()>::new();
    let victim = scheduler.spawn(async |cx| cx.wait(600).await).id();
    scheduler.spawn(async move |cx| cast_frostbite(&cx, victim));
    scheduler.tick();
    scheduler.tick();
    assert_eq!(scheduler.speed_of(victim), 0.5);
    scheduler.cancel(victim);
    assert_eq!(scheduler.tick().live, 0);
});

recipe!(an_arrow_that_flies_on_while_its_archer_is_frozen, {
    for dies in [false, true] {
        let (mut scheduler, mut x, owner) = (Scheduler::<f32>::new(), 0.0, Owner::new(1));
        scheduler.task("archer").owner(owner).spawn(archer);
        scheduler.tick_with(&mut x);
        let _stun = scheduler.freeze(owner);
        if dies {
            scheduler.cancel(owner);
        }
        scheduler.tick_by(secs(1.0), &mut x);
        assert_eq!(x, 100.0);
    }
});

recipe!(a_job_that_is_interrupted_and_taken_up_again, {
    let (mut scheduler, mut wall) = (Scheduler::<f32>::new(), 0.0);
    let alarm = Watch::new(false);
    let bell = alarm.clone();
    scheduler.spawn(|cx| settler(cx, bell));
    let heights = [false, true, true, false, false, false, false].map(|is_on| {
        alarm.set(is_on);
        scheduler.tick_by(secs(7.5), &mut wall);
        wall
    });
    assert_eq!(heights, [0.0, 0.25, 0.25, 0.25, 0.5, 0.75, 1.0]);
});

recipe!(a_state_machine, {
    let (mut scheduler, mut state) = (Scheduler::<State>::new(), State::Patrol);
    let (health, distance) = (Watch::new(100), Watch::new(20));
    let senses = (health.clone(), distance.clone());
    scheduler.spawn(|cx| guard(cx, senses.0, senses.1));
    for (sense, value, expected) in [
        (&distance, 3, State::Chase),
        (&distance, 15, State::Patrol),
        (&health, 10, State::Flee),
        (&health, 90, State::Patrol),
    ] {
        sense.set(value);
        scheduler.tick_with(&mut state);
        assert_eq!(state as u8, expected as u8);
    }
});

recipe!(far_enemies_that_think_less_often, {
    let (mut scheduler, mut distances) = (Scheduler::<Vec<f32>>::new(), vec![99.0; 300]);
    for me in 0..300 {
        scheduler.spawn(move |cx| think(cx, me));
    }
    scheduler.tick_with(&mut distances);
    for _ in 0..60 {
        assert_eq!(scheduler.tick_with(&mut distances).resumed, 10);
    }
    distances.fill(1.0);
    for _ in 0..30 {
        scheduler.tick_with(&mut distances);
    }
    assert_eq!(scheduler.tick_with(&mut distances).resumed, 100);
});

recipe!(sliced_path_finding, {
    let mut ring: Doors = (0..1000).map(|room| vec![(room + 1) % 1000]).collect();
    let mut scheduler = Scheduler::<Doors>::new();
    let search = scheduler.spawn(|cx| distance(cx, 0, 250));
    assert_eq!(
        [(); 3].map(|()| scheduler.tick_with(&mut ring).live),
        [1, 1, 0]
    );
    assert_eq!(search.try_take(), Some(Ok(Some(250))));
});

recipe!(loading_on_a_thread, {
    let mut scheduler = Scheduler::<()>::builder().on_failure(|_| ()).build();
    let mut read = |path| {
        scheduler
            .block_on(&mut (), move |cx| load(cx, path))
            .unwrap()
    };
    assert!(read("Cargo.toml").unwrap().contains("[package]"));
    assert!(read("missing.map").is_err());
});

recipe!(loading_without_scripts, {
    let (mut scheduler, mut wave) = (Scheduler::<u32>::new(), 0);
    scheduler.spawn(waves);
    while wave < 5 {
        scheduler.tick_with(&mut wave);
    }
    load(&mut scheduler, &mut wave, 3);
    for _ in 0..=100 {
        assert_eq!(scheduler.tick_with(&mut wave).live, 1);
    }
    assert_eq!(wave, 4);
});
