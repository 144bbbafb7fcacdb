//! Waits that leave the task that made them.

use std::panic::{AssertUnwindSafe, catch_unwind};

use cotick::{Clock, Span, Task};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};

use crate::support::*;

/// A wait made by a task that ended in the tick that this takes.
fn orphan_wait(rig: &mut Rig, make: fn(&Cx, Span) -> AnyWait, span: Span) -> AnyWait {
    let task = rig.spawn(async move |cx| Some(make(&cx, span)));
    rig.tick();
    task.try_take().unwrap().unwrap().unwrap()
}

const WAITS: [fn(&Cx, Span) -> AnyWait; 2] = [
    |cx, span| cx.wait(span).boxed_local(),
    |cx, span| {
        let mut rhythm = cx.every(span);
        async move { _ = rhythm.next().await }.boxed_local()
    },
];

#[test]
fn a_wait_or_rhythm_moved_to_another_task_keeps_its_deadline() {
    for make in WAITS {
        for span in [Span::from(3), Span::from(ms(300))] {
            let mut rig = rig!();
            let wait = orphan_wait(&mut rig, make, span);
            rig.spawn(sleeper("successor"));
            rig.spawn(script(async move |_| {
                wait.await;
                log("end");
            }));
            assert_eq!(rig.figures(4, |report| report.resumed), [2, 0, 1, 0]);
            expect("4:end");
        }
    }
}

#[test]
fn a_wait_handed_on_by_a_live_task_that_was_paused_or_sped_up_keeps_its_length() {
    for make in WAITS {
        for span in [Span::from(3), Span::from(ms(300))] {
            let mut rig = rig!();
            let (hand, take) = futures::channel::oneshot::channel();
            let maker = rig.spawn(async move |cx| {
                cx.wait(1).await;
                assert!(hand.send(make(&cx, span)).is_ok());
                std::future::pending::<()>().await;
            });
            let id = maker.id();
            rig.spawn(script(async move |_| {
                take.await.unwrap().await;
                log("end");
            }));
            rig.set_speed(id, 9.0);
            rig.tick();
            rig.pause(id);
            rig.run(4);
            rig.unpause(id);
            rig.play(30, "9:end");
        }
    }
}

#[test]
fn a_wait_may_outlive_its_clock_a_clear_and_its_scheduler() {
    for make in WAITS {
        let mut rig = rig!();
        let clock = rig.add_clock();
        let maker = rig.task("maker").clock(clock).spawn(async move |cx| {
            let mut waits = [
                make(&cx, 2.into()),
                make(&cx, ms(200).into()),
                make(&cx, 9.into()),
            ];
            assert!(waits.iter_mut().all(|wait| wait.now_or_never().is_none()));
            Some(waits)
        });
        rig.tick();
        let [awaited, cleared, mut last] = maker.try_take().unwrap().unwrap().unwrap();
        rig.remove_clock(clock);
        rig.spawn(script(async move |_| awaited.await));
        rig.tick();
        rig.clear();
        drop(cleared);
        assert_recovers(&mut rig);
        drop(rig);
        let _ = catch_unwind(AssertUnwindSafe(|| (&mut last).now_or_never()));
    }
}

#[test]
fn a_wait_from_another_scheduler_ends_or_fails_and_does_not_hang() {
    for make in WAITS {
        let mut home = rig!();
        let wait = orphan_wait(&mut home, make, 2.into());
        let mut away = rig!();
        let task = away.spawn(script(async move |_| wait.await));
        for _ in 0..4 {
            away.tick();
            home.tick();
        }
        assert!(!away.is_live(task.id()));
        assert_recovers(&mut home);
        assert_recovers(&mut away);
    }
}

/// Begins a wait, leaves it on the shelf, and sleeps.
fn maker(shelf: &Shelf, make: MakeWait, ticks: u32) -> Script {
    let shelf = shelf.clone();
    script(async move |cx| {
        shelf.put(begun(make(&cx, ticks)).await);
        forever().await;
    })
}

/// Awaits what is on the shelf, and logs its end.
fn heir(shelf: &Shelf) -> Script {
    let shelf = shelf.clone();
    script(async move |_| {
        shelf.take().await;
        log("end");
    })
}

#[test]
fn a_wait_whose_clock_was_removed_keeps_the_time_that_it_had_left() {
    for (name, make) in timed_waits() {
        for (in_a_flush, replaced) in [(false, false), (false, true), (true, false), (true, true)] {
            let (mut rig, shelf) = (rig!(), Shelf::default());
            let clock = rig.add_clock();
            rig.run(1_000);
            rig.task("maker").clock(clock).spawn(maker(&shelf, make, 5));
            if in_a_flush {
                rig.tick();
            }
            rig.spawn(script(async move |cx| {
                cx.remove_clock(clock);
                if replaced {
                    cx.task("stranger")
                        .clock(cx.add_clock())
                        .spawn(|_| forever());
                }
                heir(&shelf)(cx).await;
            }));
            if in_a_flush {
                rig.flush();
            }
            rig.run(9);
            expect_in((name, in_a_flush, replaced), "1006:end");
        }
    }
}

#[test]
fn a_wait_keeps_the_time_that_it_had_left_on_an_older_or_a_younger_clock() {
    for (name, make) in timed_waits() {
        for from_young in [false, true] {
            let (mut rig, shelf) = (rig!(), Shelf::default());
            rig.run(100);
            let mut clocks = [Clock::MAIN, rig.add_clock()];
            clocks.rotate_left(from_young.into());
            rig.task("maker")
                .clock(clocks[0])
                .spawn(maker(&shelf, make, 5));
            rig.run(2);
            rig.task("heir").clock(clocks[1]).spawn(heir(&shelf));
            rig.run(9);
            expect_in((name, from_young), "106:end");
        }
    }
}

#[test]
fn a_wait_whose_maker_has_ended_keeps_what_it_had_left_and_goes_at_its_clocks_pace() {
    let hindrances: [fn(&Rig, &Task<()>); 3] = [
        |rig, maker| rig.pause(maker),
        |rig, maker| rig.set_speed(maker, 0.0),
        |rig, maker| rig.set_speed(maker, 3.0),
    ];
    for (name, make) in timed_waits() {
        for (hindrance, hinder) in hindrances.into_iter().enumerate() {
            for (held, lives_for) in [(true, 0), (false, 0), (true, 2), (false, 2)] {
                let (mut rig, shelf) = (rig!(), Shelf::default());
                let maker = rig.spawn(maker(&shelf, make, 10));
                rig.tick();
                hinder(&rig, &maker);
                rig.run(lives_for);
                maker.cancel();
                let _handle = held.then_some(maker);
                rig.spawn(|_| forever());
                rig.run(5 - lives_for);
                rig.spawn(heir(&shelf));
                rig.run(12);
                // A speed changes only waits in time. The race's wait in ticks is one tick longer.
                let late = lives_for as i32;
                let end = match (hindrance, name) {
                    (0, _) | (1, "join") => 11 + late,
                    (1, "race") => 11 + late.min(1),
                    (1, _) if name.ends_with("time") => 11 + late,
                    (2, _) if name.ends_with("time") || name == "race" => 11 - 2 * late,
                    _ => 11,
                };
                expect_in((name, hindrance, held, lives_for), &format!("{end}:end"));
            }
        }
    }
}

#[test]
fn a_pause_from_before_the_wait_was_made_does_not_count_once_its_maker_has_ended() {
    for (name, make) in timed_waits() {
        for held in [true, false] {
            let (mut rig, shelf) = (rig!(), Shelf::default());
            let maker = rig.spawn(maker(&shelf, make, 10));
            rig.pause(&maker);
            rig.run(3);
            rig.unpause(&maker);
            rig.tick();
            maker.cancel();
            let _handle = held.then_some(maker);
            rig.spawn(heir(&shelf));
            rig.run(12);
            expect_in((name, held), "14:end");
        }
    }
}

#[test]
fn a_wait_that_was_taken_up_elsewhere_no_longer_resumes_its_maker() {
    for (name, make) in PLAIN_WAITS {
        let (mut rig, shelf) = (rig!(), Shelf::default());
        rig.spawn(maker(&shelf, make, 3));
        rig.spawn(heir(&shelf));
        assert_eq!(rig.figures(5, |r| r.resumed), [2, 0, 0, 1, 0], "{name}");
        expect_in(name, "4:end");
    }
}

#[test]
fn a_wait_that_is_dropped_outside_its_task_resumes_nobody() {
    let unordered: MakeWait = |cx, n| {
        FuturesUnordered::from_iter([cx.wait(n), cx.wait(n)])
            .collect::<()>()
            .boxed_local()
    };
    let places: [fn(&mut Rig, AnyWait); 3] = [
        |_, wait| drop(wait),
        |rig, wait| {
            rig.spawn(async |_| drop(wait));
            rig.flush();
        },
        |_, wait| {
            let mut other = cotick::Scheduler::new();
            other.spawn(async |_| drop(wait));
            other.tick();
        },
    ];
    for (name, make) in timed_waits().chain([("unordered", unordered)]) {
        for (place, drop_it) in places.into_iter().enumerate() {
            for ticks in [1, 3] {
                let (mut rig, shelf) = (rig!(), Shelf::default());
                rig.spawn(maker(&shelf, make, ticks + 2));
                rig.run(2);
                drop_it(&mut rig, shelf.take());
                let case = (name, place, ticks);
                assert_eq!(rig.figures(6, |r| r.resumed), [0; 6], "{case:?}");
            }
        }
    }
}

#[test]
fn a_wait_that_is_dropped_between_passes_leaves_its_tasks_other_waits_alone() {
    for (name, make) in PLAIN_WAITS {
        for dropped_after in [1, 2, 3, 9] {
            let (mut rig, shelf) = (rig!(), Shelf::default());
            let out = shelf.clone();
            rig.spawn(script(async move |cx| {
                out.put(begun(make(&cx, dropped_after)).await);
                make(&cx, 3).await;
                log("end");
            }));
            rig.tick();
            drop(shelf.take());
            let case = (name, dropped_after);
            assert_eq!(rig.figures(4, |r| r.resumed), [0, 0, 1, 0], "{case:?}");
            expect_in(case, "4:end");
        }
    }
}

#[test]
fn a_wait_whose_clock_was_removed_between_passes_keeps_the_time_that_it_had_left() {
    for (name, make) in timed_waits() {
        for (replaced, on_the_new_one) in [(false, false), (true, false), (true, true)] {
            let (mut rig, shelf) = (rig!(), Shelf::default());
            let clock = rig.add_clock();
            rig.run(1_000);
            rig.task("maker").clock(clock).spawn(maker(&shelf, make, 5));
            rig.tick();
            rig.remove_clock(clock);
            let new = replaced.then(|| rig.add_clock());
            let clock = new.filter(|_| on_the_new_one).unwrap_or(Clock::MAIN);
            rig.task("heir").clock(clock).spawn(heir(&shelf));
            rig.flush();
            rig.run(9);
            expect_in((name, replaced, on_the_new_one), "1006:end");
        }
    }
}
