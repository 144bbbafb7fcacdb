//! The timers that `lasting` hands effects to.

use std::time::Duration;

use cotick::{Budget, Clock, Failure, Priority, Scheduler, Span, Target, TimeEffect};

use super::{ENEMY, with_enemy};
use crate::support::*;

#[test]
fn an_effect_lasts_the_next_ticks_of_its_span_and_at_least_one() {
    let in_ticks = [(0, 1), (1, 1), (4, 4)].map(|(n, covered)| (Span::from(n), covered));
    let in_time = [(0, 1), (100, 1), (250, 3)].map(|(n, covered)| (ms(n).into(), covered));
    for (span, covered) in in_ticks.into_iter().chain(in_time) {
        for flushes in [0, 1] {
            let mut rig = with_enemy(rig!());
            rig.tick();
            rig.freeze(ENEMY).lasting(span, Clock::MAIN);
            (0..flushes).for_each(|_| _ = rig.flush());
            rig.run(covered + 1);
            expect_in((span, flushes), &format!("1:A {}:A", covered + 2));
        }
    }
}

#[test]
fn a_timer_is_a_critical_task_on_its_clock_and_inherits_nothing() {
    let mut rig = rig!();
    let clock = rig.add_clock();
    let caster = rig.task("caster").owner(ENEMY).priority(Priority::LOW);
    let caster = caster.spawn(async move |cx| Some(cx.scale(ENEMY, 2.0).lasting(9, clock)));
    rig.tick();
    let id = caster.try_take().unwrap().unwrap().unwrap();
    let [timer] = &rig.inspect().tasks[..] else {
        panic!("{}", rig.inspect());
    };
    assert_eq!((timer.id, &*timer.name), (id, "time effect"));
    assert_eq!((timer.priority, timer.clock), (Priority::CRITICAL, clock));
    assert_eq!((timer.owner, timer.parent), (None, None));
}

#[test]
fn a_timer_resumes_once_in_the_effects_last_tick() {
    let mut rig = rig!();
    rig.freeze(ENEMY).lasting(3, Clock::MAIN);
    assert_eq!(rig.figures(4, |report| report.resumed), [0, 0, 1, 0]);
    rig.spawn(async |cx| _ = cx.freeze(ENEMY).lasting(2, Clock::MAIN));
    assert_eq!(rig.figures(4, |report| report.resumed), [1, 0, 1, 0]);
}

#[test]
fn a_timers_id_is_good_at_once() {
    let mut rig = rig!();
    let remote = rig.remote();
    let timer = elsewhere(move || remote.freeze(ENEMY).lasting(3, Clock::MAIN));
    assert_eq!(rig.time_left(timer), Some(3.into()));
    assert!(rig.is_live(timer));
    rig.spawn(script(async move |cx| {
        cx.ended(timer).await;
        let next = cx.freeze(ENEMY).lasting(2, Clock::MAIN);
        log(cx.time_left(next).unwrap());
        cx.ended(next).await;
        log("over");
    }));
    rig.play(6, "3:2 ticks 5:over");
}

#[test]
fn the_span_takes_no_carried_time() {
    let mut rig = with_enemy(rig!());
    rig.spawn(script(async |cx| {
        cx.wait(ms(150)).await;
        cx.freeze(ENEMY).lasting(ms(250), Clock::MAIN);
    }));
    rig.play(7, "1:A 2:A 3:A 7:A");
}

#[test]
fn the_span_follows_its_clocks_pause_and_speed() {
    let mut rig = with_enemy(rig!());
    let clock = rig.add_clock();
    rig.freeze(ENEMY).lasting(ms(300), clock);
    rig.tick();
    rig.pause(clock);
    rig.run(2);
    rig.unpause(clock);
    rig.set_speed(clock, 0.5);
    rig.play(5, "8:A");
}

#[test]
fn a_spent_budget_does_not_prolong_an_effect() {
    let mut rig = rig!(budget(Budget::steps(1)));
    for _ in 0..5 {
        let busy = rig.task("busy").priority(Priority::HIGH);
        busy.spawn(ticker("busy"));
    }
    for _ in 0..3 {
        rig.freeze(ENEMY).lasting(2, Clock::MAIN);
    }
    let frozen = [(); 3].map(|()| {
        rig.tick();
        rig.is_paused(ENEMY)
    });
    assert_eq!(frozen, [true, true, false]);
}

#[test]
fn a_timer_outlasts_its_target() {
    let mut rig = rig!();
    let (task, clock) = (rig.spawn(sleeper("A")).id(), rig.add_clock());
    for target in [Target::from(task), clock.into()] {
        rig.freeze(target).lasting(3, Clock::MAIN);
    }
    rig.tick();
    rig.cancel(task);
    rig.remove_clock(clock);
    assert_eq!(rig.figures(2, |report| report.live), [2, 0]);
}

#[test]
fn an_endless_span_lasts_until_its_timer_is_cancelled() {
    let mut rig = with_enemy(rig!());
    let timer = rig.freeze(ENEMY).lasting(Duration::MAX, Clock::MAIN);
    rig.run_by(3, ms(1_000_000_000));
    assert_eq!(rig.time_left(timer), None);
    rig.cancel(timer);
    rig.play(1, "4:A");
}

#[test]
fn an_effect_ends_with_its_timer_or_that_timers_clock() {
    let endings: [fn(&Rig, cotick::TaskId, Clock); 4] = [
        |rig, timer, _| rig.cancel(timer),
        |rig, timer, _| rig.remote().cancel(timer),
        |rig, _, clock| rig.cancel(clock),
        |rig, _, clock| rig.remove_clock(clock),
    ];
    for (way, end) in endings.into_iter().enumerate() {
        for ticks in [0, 2] {
            let mut rig = with_enemy(rig!());
            let clock = rig.add_clock();
            let timer = rig.freeze(ENEMY).lasting(99, clock);
            rig.run(ticks);
            end(&rig, timer, clock);
            assert_eq!(rig.tick().live, 1);
            expect_in((way, ticks), &format!("{}:A", ticks + 1));
        }
    }
}

#[test]
fn a_skipped_timer_ends_its_effect_in_its_next_resume() {
    let mut rig = with_enemy(rig!());
    let timer = rig.freeze(ENEMY).lasting(99, Clock::MAIN);
    rig.run(2);
    rig.set_skipping(timer, true);
    rig.play(2, "4:A");
}

#[test]
fn a_refused_timer_ends_its_effect() {
    let mut rig = with_enemy(rig!(max_tasks(1), on_failure(|_: &Failure| {})));
    rig.freeze(ENEMY).lasting(99, Clock::MAIN);
    assert_eq!(rig.figures(2, |report| report.failed), [1, 0]);
    expect("1:A 2:A");
}

#[test]
fn a_timer_on_a_removed_or_foreign_clock_ends_its_effect() {
    let mut rig = with_enemy(rig!());
    let removed = rig.add_clock();
    rig.remove_clock(removed);
    for clock in [removed, Scheduler::<()>::new().add_clock()] {
        rig.freeze(ENEMY).lasting(99, clock);
        assert_eq!(rig.tick().live, 1);
    }
    expect("1:A 2:A");
}

#[test]
fn an_effect_that_would_stop_its_own_timer_fails_once_and_costs_no_tick() {
    type Make = fn(&Cx) -> (TimeEffect, Span);
    let makes: [Make; 5] = [
        |cx| (cx.freeze(Clock::MAIN), 4.into()),
        |cx| (cx.freeze(Clock::MAIN), ms(0).into()),
        |cx| (cx.scale(Clock::MAIN, 0.0), ms(400).into()),
        |cx| (cx.scale(Clock::MAIN, -1.0), ms(400).into()),
        |cx| (cx.scale(Clock::MAIN, f32::NAN), ms(400).into()),
    ];
    for (way, make) in makes.into_iter().enumerate() {
        for (depth, in_a_task) in [(0, false), (0, true), (2, false), (2, true)] {
            let failures = Trace::new();
            let heard = failures.clone();
            let mut rig = rig!(on_failure(move |failure: &Failure| {
                assert!(failure.message().contains("clock"), "{failure:?}");
                heard.log(failure.name());
            }));
            let clock = (0..depth).fold(Clock::MAIN, |above, _| rig.add_clock_under(above));
            let start = move |cx: &Cx| {
                let (effect, span) = make(cx);
                effect.lasting(span, clock);
            };
            let cx = leaked_ctx(&mut rig);
            rig.spawn(timekeeper());
            if in_a_task {
                rig.spawn(script(async move |cx| start(&cx)));
            } else {
                start(&cx);
            }
            assert_eq!(rig.run(3)[2].live, 1);
            failures.expect("time effect");
            expect_in((way, depth, in_a_task), "2:200+100 3:300+100 4:400+100");
        }
    }
}

#[test]
fn an_effect_on_its_timers_clock_is_fine_if_the_timer_can_still_end() {
    for (factor, span, expected) in [
        (0.0, Span::from(2), "1:0+0 2:0+0 3:100+100"),
        (0.0, ms(0).into(), "1:0+0 2:100+100 3:200+100"),
        (0.5, ms(100).into(), "1:50+50 2:100+50 3:200+100"),
    ] {
        let mut rig = rig!();
        rig.spawn(timekeeper());
        rig.scale(Clock::MAIN, factor).lasting(span, Clock::MAIN);
        rig.play(3, expected);
    }
}

#[test]
fn a_hit_stop_stands_still_under_a_pause_menu() {
    let mut rig = rig!(tick_length(ms(10)));
    let level = rig.add_clock_under(Clock::MAIN);
    rig.task("A").clock(level).spawn(ticker("A"));
    rig.tick();
    rig.freeze(level).lasting(4, Clock::MAIN);
    rig.run(2);
    let menu = rig.freeze(Clock::MAIN);
    rig.run(7);
    drop(menu);
    rig.play(3, "1:A 13:A");
}

#[test]
fn the_effect_that_would_close_a_ring_is_dropped_and_its_timer_fails() {
    for size in 2..6 {
        let mut rig = rig!(on_failure(|it: &Failure| log(it
            .message()
            .contains("never end"))));
        let clocks = Vec::from_iter((0..size).map(|_| rig.add_clock()));
        // Each is timed under the clock that the one before it stops.
        let timers = Vec::from_iter((0..size).map(|at| {
            let timed_on = rig.add_clock_under(clocks[at]);
            rig.freeze(clocks[(at + 1) % size]).lasting(2, timed_on)
        }));
        rig.play(1, "1:true");
        assert!(
            timers
                .iter()
                .enumerate()
                .all(|(at, &it)| rig.is_live(it) == (at < size - 1))
        );
        rig.run(2 * size);
        assert_eq!(rig.inspect().tasks.len(), 0);
        assert!(!clocks.iter().any(|&clock| rig.is_paused(clock)));
    }
}

#[test]
fn a_scale_by_zero_is_in_a_ring_only_if_the_next_timer_counts_time() {
    for (span, failed) in [(Span::from(ms(200)), 1), (Span::from(2), 0)] {
        let mut rig = rig!();
        let [a, b] = [(); 2].map(|()| rig.add_clock());
        rig.freeze(b).lasting(span, a);
        rig.tick();
        rig.scale(a, 0.0).lasting(2, b);
        assert_eq!(rig.tick().failed, failed, "{span:?}");
        assert_eq!(rig.run(8)[7].live, 0);
    }
}

#[test]
fn a_ring_may_go_through_an_effect_on_a_timer() {
    let mut rig = rig!();
    let [a, b] = [(); 2].map(|()| rig.add_clock());
    let first = rig.freeze(a).lasting(5, b);
    rig.tick();
    rig.freeze(first).lasting(2, a);
    assert_eq!(rig.tick().failed, 1);
    assert_eq!(rig.run(8)[7].live, 0);
}

#[test]
fn an_effect_whose_timer_has_ended_is_in_no_ring() {
    let mut rig = rig!();
    let [a, b] = [(); 2].map(|()| rig.add_clock());
    let first = rig.freeze(a).lasting(50, b);
    rig.tick();
    rig.cancel(first);
    rig.freeze(b).lasting(2, a);
    assert_eq!(rig.figures(2, |report| report.failed), [0, 0]);
    assert!(rig.is_paused(b));
}

#[test]
fn an_endless_timer_is_cancelled_within_300_ticks_of_its_targets_end() {
    let mut rig = rig!();
    let (task, clock) = (rig.spawn(sleeper("A")).id(), rig.add_clock());
    let targets = [Target::from(task), clock.into(), ENEMY.into()];
    let timers = targets.map(|it| rig.scale(it, 0.5).lasting(Duration::MAX, Clock::MAIN));
    let finite = rig.scale(task, 0.5).lasting(5_000, Clock::MAIN);
    rig.run(600);
    assert_eq!(timers.map(|it| rig.is_live(it)), [true; 3]);
    rig.cancel(task);
    rig.remove_clock(clock);
    rig.run(300);
    // An owner never ends, as it may get new tasks.
    assert_eq!(timers.map(|it| rig.is_live(it)), [false, false, true]);
    assert!(rig.is_live(finite));
}

#[test]
fn an_effect_that_ends_before_it_begins_leaves_nothing_behind() {
    let rig = rig!();
    let (remote, _kept) = (rig.remote(), rig.freeze(ENEMY));
    assert_flat(3_000, 1_000, &mut || {
        drop([remote.freeze(ENEMY), remote.scale(ENEMY, 0.5)])
    });
}
