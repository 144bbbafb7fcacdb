//! What spawns and ticks allocate, and what abandoned things leave behind.

use cotick::{Budget, Owner, Priority, race, secs};

use crate::support::*;

const HOUR: std::time::Duration = ms(3_600_000);

#[test]
fn steady_spawns_do_not_allocate() {
    let mut rig = rig!();
    let parent = rig.spawn(sleeper("parent")).id();
    let body = async |cx: Cx| cx.wait(1).await;
    let round = |rig: &mut Rig| {
        for index in 0..10 {
            rig.spawn(body);
            rig.task("named")
                .priority(Priority::HIGH)
                .owner(Owner::new(index))
                .spawn(body);
            rig.task("child").child_of(parent).spawn(body);
        }
        rig.tick();
        assert_eq!(rig.tick().finished, 30);
    };
    for _ in 0..WARM_UP / 2 {
        round(&mut rig);
    }
    let allocations = allocations_in(|| round(&mut rig));
    assert_eq!(allocations, 0);
}

/// Enough ticks for every table and list to reach its size.
const WARM_UP: usize = 600;

#[test]
fn a_steady_tick_does_not_allocate() {
    fn repeat(rig: &Rig, lap: impl AsyncFn(&Cx) + 'static) {
        rig.spawn(script(async move |cx| {
            for _ in 0..10 * WARM_UP {
                lap(&cx).await;
            }
        }));
    }
    for budget in [Budget::UNLIMITED, Budget::steps(3)] {
        let mut rig = rig!(budget(budget));
        let bell = Bell::default();
        let heard = bell.clone();
        repeat(&rig, async |cx| cx.wait(1).await);
        repeat(&rig, async |cx| cx.wait(7).await);
        repeat(&rig, async |cx| cx.wait(ms(250)).await);
        repeat(&rig, async |cx| _ = cx.every(3).next().await);
        repeat(&rig, async |cx| cx.tween(3, |game, _| game.gold += 1).await);
        repeat(&rig, async |cx| {
            _ = race(cx.until(|game| game.open), cx.wait(2)).await
        });
        repeat(&rig, async |cx| _ = cx.timeout(HOUR, cx.wait(1)).await);
        repeat(&rig, async |cx| {
            cx.for_each(0..9, Budget::steps(4), |_, _| {}).await
        });
        repeat(&rig, async |_| yield_now().await);
        repeat(&rig, async move |_| heard.heard().await);
        let mut ticks = || {
            for _ in 0..WARM_UP {
                bell.ring();
                assert_eq!(rig.tick().live, 10);
                rig.flush();
            }
        };
        ticks();
        assert_eq!(allocations_in(ticks), 0, "{budget:?}");
    }
}

#[test]
fn a_task_costs_at_most_128_bytes_beyond_its_future() {
    const TASKS: usize = 4_096;
    async fn sleep(cx: Cx) {
        cx.wait(100).await;
    }
    let mut rig = rig!();
    let future = size_of_val(&sleep(leaked_ctx(&mut rig)));
    let before = live_bytes();
    for _ in 0..TASKS - 8 {
        rig.spawn(sleep);
    }
    rig.run(2);
    let overhead = (live_bytes() - before) as usize / TASKS - future;
    assert!(overhead <= 128, "{overhead} bytes");
}

#[test]
fn ended_tasks_owners_clocks_and_guards_leave_nothing_behind() {
    let mut rig = rig!();
    let mut key = 0;
    assert_flat(2_000, 8 * 1024, &mut || {
        key += 1;
        let (owner, clock) = (Owner::new(key), rig.add_clock());
        let sleep = || script(async |cx| _ = race(cx.wait(1_000_000), cx.wait(secs(1e6))).await);
        let parent = rig.task(key.to_string()).owner(owner).spawn(sleep());
        rig.task("child")
            .child_of(parent.id())
            .clock(clock)
            .spawn(sleep());
        rig.tick();
        drop(rig.cancel_on_drop(owner));
        rig.remove_clock(clock);
    });
}

#[test]
fn waits_abandoned_by_wakes_leave_nothing_behind() {
    let (mut rig, bell) = (rig!(), Bell::default());
    let heard = bell.clone();
    rig.spawn(script(async move |cx| {
        for lap in 0..10_000 {
            let mut foreign = Box::pin(cx.wait(HOUR));
            assert_eq!(futures::FutureExt::now_or_never(&mut foreign), None);
            race(heard.heard(), race(cx.wait(1_000_000 - lap), cx.wait(HOUR))).await;
        }
    }));
    assert_flat(3_000, 8 * 1024, &mut || {
        bell.ring();
        assert_eq!(rig.tick().resumed, 1);
    });
}

#[test]
fn a_dropped_scheduler_frees_all_that_it_held() {
    let life = || {
        let mut scheduler = cotick::Scheduler::<Game>::new();
        let parent = scheduler
            .task("parent")
            .owner(Owner::new(1))
            .spawn(sleeper("parent"));
        scheduler
            .task("child")
            .child_of(parent.id())
            .spawn(listener(&Bell::default(), "child"));
        scheduler.spawn(script(async move |cx| _ = cx.timeout(HOUR, parent).await));
        scheduler.tick_with(&mut Game::default());
        let remote = scheduler.remote();
        scheduler.remote().spawn(async move |_| Some(remote));
    };
    life();
    let before = live_bytes();
    life();
    assert_eq!(live_bytes(), before);
}

#[test]
fn tasks_that_keep_a_waker_reuse_those_of_ended_tasks() {
    let mut rig = rig!();
    let mut round = || {
        rig.spawn(async |_| {
            let _kept = own_waker().await;
            yield_now().await;
        });
        rig.tick();
        rig.tick();
    };
    (0..4).for_each(|_| round());
    assert_eq!(allocations_in(round), 0);
}

/// The allocations of each of four waves, `period` ticks apart, after the first few.
fn allocations_of_waves(period: usize, wave: impl Fn(&Rig)) -> [usize; 4] {
    let mut rig = rig!();
    rig.spawn(|_| forever());
    let mut round = || {
        wave(&rig);
        (1..period).for_each(|_| _ = rig.tick());
        assert_eq!(rig.tick().live, 1);
    };
    (0..(WARM_UP / period).max(4)).for_each(|_| round());
    [(); 4].map(|()| allocations_in(&mut round))
}

const WAVE: usize = 1_500;
const PERIODS: [usize; 4] = [60, 128, 299, 300];

#[test]
fn steady_waves_of_tasks_allocate_nothing() {
    for period in PERIODS {
        let allocations = allocations_of_waves(period, |rig| {
            for index in 0..WAVE as u32 {
                rig.spawn(async move |cx| cx.wait(1 + index % 5).await);
            }
        });
        assert_eq!(allocations, [0; 4], "every {period} ticks");
    }
}

#[test]
fn steady_waves_of_families_with_owners_and_timers_allocate_nothing() {
    for period in PERIODS {
        let allocations = allocations_of_waves(period, |rig| {
            for index in 0..WAVE as u64 / 2 {
                let parent = rig.task("parent").owner(Owner::new(index));
                let parent = parent.spawn(async |cx| _ = race(cx.wait(99), cx.wait(ms(450))).await);
                let child = rig.task("child").child_of(parent.id());
                child.spawn(async |cx| _ = cx.timeout(HOUR, forever()).await);
            }
        });
        assert_eq!(allocations, [0; 4], "every {period} ticks");
    }
}

#[test]
fn steady_waves_of_remote_calls_allocate_nothing() {
    for period in PERIODS {
        let allocations = allocations_of_waves(period, |rig| {
            let remote = rig.remote();
            (0..WAVE as u64).for_each(|key| remote.cancel(Owner::new(key)));
        });
        assert_eq!(allocations, [0; 4], "every {period} ticks");
    }
}

#[test]
fn a_resume_of_a_task_with_a_made_name_allocates_nothing_while_it_is_watched() {
    for (timeline, profile) in [(64, false), (0, true), (64, true)] {
        let mut rig = rig!();
        rig.set_timeline_capacity(timeline);
        rig.set_profiling(profile);
        for number in 0..3 {
            rig.task(format!("guard {number}")).spawn(async |cx| {
                loop {
                    cx.wait(1).await;
                }
            });
        }
        let mut ticks = || (0..WARM_UP).for_each(|_| assert_eq!(rig.tick().resumed, 3));
        ticks();
        assert_eq!(allocations_in(ticks), 0, "{:?}", (timeline, profile));
    }
}
