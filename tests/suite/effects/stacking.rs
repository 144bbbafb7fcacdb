//! Effects add up, with each other and with pause and speed.

use std::time::Duration;

use cotick::{Clock, Priority, Span, Status, Target, secs};

use super::{ENEMY, with_enemy};
use crate::support::*;

/// A rig with one task, and the target that `aim` names it by.
fn aimed(aim: Aim, body: Script) -> (Rig, Target) {
    let mut rig = rig!();
    let target = Subject::new(&mut rig).spawn(&rig, aim, Priority::NORMAL, body);
    (rig, target)
}

#[test]
fn two_stuns_end_with_the_longer() {
    let mut rig = with_enemy(rig!(tick_length(ms(10))));
    for length in [5, 2] {
        rig.run(2);
        rig.freeze(ENEMY).lasting(length, Clock::MAIN);
    }
    rig.play(5, "1:A 2:A 8:A 9:A");
}

#[test]
fn two_slows_multiply() {
    let mut rig = rig!(tick_length(ms(10)));
    rig.task("A").owner(ENEMY).spawn(after(secs(1.0), "end"));
    rig.tick();
    for _ in 0..2 {
        rig.scale(ENEMY, 0.5).lasting(40, Clock::MAIN);
    }
    rig.play(140, "131:end");
}

#[test]
fn a_frozen_tasks_waits_stand_still() {
    for aim in Aim::ALL {
        for span in [Span::from(3), Span::from(ms(300))] {
            let (mut rig, target) = aimed(aim, after(span, "end"));
            rig.tick();
            let freeze = rig.freeze(target);
            assert_eq!(rig.figures(3, |report| report.resumed), [0; 3]);
            drop(freeze);
            rig.run(5);
            expect_in((aim, span), "7:end");
        }
    }
}

#[test]
fn a_frozen_tasks_game_time_stands_still() {
    for aim in Aim::ALL {
        let (mut rig, target) = aimed(aim, timekeeper());
        rig.tick();
        let freeze = rig.freeze(target);
        rig.run(3);
        drop(freeze);
        rig.tick();
        expect_in(aim, "1:100+100 5:200+100");
    }
}

#[test]
fn a_frozen_task_is_not_postponed_and_keeps_a_wake() {
    for aim in Aim::ALL {
        let bell = Bell::default();
        let (mut rig, target) = aimed(aim, listener(&bell, "woken"));
        rig.tick();
        let freeze = rig.freeze(target);
        bell.ring();
        assert_eq!(rig.figures(2, |r| r.resumed + r.postponed), [0, 0]);
        drop(freeze);
        rig.run(2);
        expect_in(aim, "4:woken");
    }
}

#[test]
fn a_frozen_task_can_be_cancelled() {
    let mut rig = rig!();
    let task = rig.spawn(sleeper("A"));
    rig.tick();
    let _freeze = rig.freeze(&task);
    rig.tick();
    assert_eq!(task.status(), Status::Paused);
    task.cancel();
    rig.play(1, "3:~A");
}

#[test]
fn unpause_lifts_no_freeze_and_the_end_of_a_freeze_lifts_no_pause() {
    for aim in Aim::ALL {
        let (mut rig, target) = aimed(aim, ticker("A"));
        rig.tick();
        let freeze = rig.freeze(target);
        rig.pause(target);
        rig.tick();
        rig.unpause(target);
        rig.tick();
        rig.pause(target);
        drop(freeze);
        rig.tick();
        rig.unpause(target);
        rig.tick();
        expect_in(aim, "1:A 5:A");
    }
}

#[test]
fn speed_is_the_product_of_the_tasks_own_its_clocks_and_every_scale() {
    let mut rig = rig!();
    let task = rig.task("A").owner(ENEMY).spawn(timekeeper());
    rig.set_speed(&task, 2.0);
    rig.set_speed(Clock::MAIN, 3.0);
    let mut scales = vec![
        rig.scale(&task, 0.5),
        rig.scale(ENEMY, 0.25),
        rig.scale(Clock::MAIN, 4.0),
    ];
    for _ in 0..4 {
        rig.tick();
        scales.pop();
    }
    expect("1:300+300 2:375+75 3:675+300 4:1275+600");
}

#[test]
fn set_speed_replaces_no_scale() {
    for aim in Aim::ALL {
        let (mut rig, target) = aimed(aim, timekeeper());
        let scale = rig.scale(target, 0.5);
        for speed in [1.0, 4.0] {
            rig.set_speed(target, speed);
            rig.tick();
        }
        drop(scale);
        rig.tick();
        expect_in(aim, "1:50+50 2:250+200 3:650+400");
    }
}

#[test]
fn when_a_scale_ends_the_speed_is_exactly_what_the_others_give() {
    for aim in Aim::ALL {
        let (mut rig, target) = aimed(aim, sleeper("A"));
        rig.set_speed(target, 0.1);
        let _staying = rig.scale(target, 0.7);
        rig.tick();
        let before = rig.speed_of(target);
        for factor in [0.3, 7.0, 0.0, f32::MAX, f32::MIN_POSITIVE, f32::INFINITY] {
            let scales = [(); 12].map(|()| rig.scale(target, factor));
            rig.tick_by(Duration::ZERO);
            drop(scales);
            rig.tick();
            assert_eq!(rig.speed_of(target), before, "{aim:?} {factor}");
        }
    }
}

#[test]
fn a_negative_or_nan_factor_is_zero_and_stops_no_count_of_ticks() {
    for aim in Aim::ALL {
        for factor in [0.0, -0.0, -2.0, f32::NEG_INFINITY, f32::NAN] {
            let (mut rig, target) = aimed(aim, timekeeper());
            rig.tick();
            // Two, as negative factors must not cancel out.
            let scales = [(); 2].map(|()| rig.scale(target, factor));
            rig.tick();
            assert_eq!((rig.speed_of(target), rig.is_paused(target)), (0.0, false));
            drop(scales);
            rig.tick();
            expect_in((aim, factor), "1:100+100 2:100+0 3:200+100");
        }
    }
}

#[test]
fn zero_times_infinity_is_zero() {
    for factors in [[0.0, f32::INFINITY], [f32::INFINITY, 0.0]] {
        for on_clock in [[false, false], [false, true], [true, true]] {
            let mut rig = rig!();
            let task = rig.spawn(timekeeper());
            rig.tick();
            let _scales = [0, 1].map(|at| match on_clock[at] {
                true => rig.scale(Clock::MAIN, factors[at]),
                false => rig.scale(&task, factors[at]),
            });
            rig.tick();
            assert_eq!(rig.speed_of(&task), 0.0);
            expect_in((factors, on_clock), "1:100+100 2:100+0");
        }
    }
}

#[test]
fn scales_come_to_at_most_a_million_and_leave_the_clock_whole() {
    for target in [Target::from(ENEMY), Clock::MAIN.into()] {
        for factors in [&[f32::INFINITY][..], &[2.0; 45]] {
            let mut rig = rig!();
            rig.task("A")
                .owner(ENEMY)
                .spawn(after(secs(100_000.5), "A"));
            rig.tick();
            let scales = Vec::from_iter(factors.iter().map(|&it| rig.scale(target, it)));
            rig.tick();
            assert_eq!(rig.speed_of(target), 1e6);
            drop(scales);
            rig.spawn(after(ms(200), "B"));
            rig.play(3, "5:B");
            assert_eq!(rig.inspect().tasks.len(), 1);
        }
    }
}

#[test]
fn a_child_inherits_a_speed_and_a_scale_that_cancel_out() {
    let mut rig = rig!();
    let parent = rig.spawn(ticker("A")).id();
    rig.set_speed(parent, 0.5);
    let haste = rig.scale(parent, 2.0);
    rig.run(3);
    let child = rig.task("child").child_of(parent).spawn(sleeper("B")).id();
    assert_eq!(rig.speed_of(child), 1.0);
    drop(haste);
    rig.tick();
    assert_eq!(rig.speed_of(child), 0.5);
}
