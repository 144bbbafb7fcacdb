//! `dt` has the game time of the ticks that postponed its task.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use cotick::{Budget, Clock, Priority, TaskId};
use proptest::prelude::*;

use crate::support::*;

/// Logs `name+dt`, in milliseconds, in each resume.
fn mover(name: &'static str) -> Script {
    script(async move |cx| {
        loop {
            log(format_args!("{name}+{}", cx.dt().as_millis()));
            cx.wait(1).await;
        }
    })
}

/// Three movers, of which one runs in each tick. They have had three ticks.
fn three_movers() -> (Rig, [TaskId; 3]) {
    let mut rig = rig!(budget(Budget::steps(1)));
    let ids = ["A", "B", "C"].map(|name| rig.spawn(mover(name)).id());
    rig.play(3, "1:A+100 2:B+200 3:C+300");
    (rig, ids)
}

#[test]
fn movers_under_a_budget_keep_their_speed() {
    let (mut rig, _) = three_movers();
    rig.tick_by(ms(7));
    rig.play(3, "4:A+207 5:B+207 6:C+207 7:A+300");
}

#[test]
fn a_sleep_is_not_made_up_for() {
    let mut rig = rig!(budget(Budget::steps(1)));
    rig.spawn(after(3, "first"));
    rig.spawn(script(async |cx| {
        cx.wait(2).await;
        log(cx.dt().as_millis());
    }));
    rig.play(5, "4:first 5:200");
}

#[test]
fn a_change_of_speed_does_not_reach_back() {
    for target in [None, Some(Clock::MAIN)] {
        let (mut rig, [_, b, _]) = three_movers();
        rig.set_speed(target.map_or(b.into(), cotick::Target::from), 0.5);
        rig.tick();
        events();
        rig.play(1, "5:B+200");
    }
}

#[test]
fn paused_time_is_never_made_up_for() {
    let (mut rig, [a, ..]) = three_movers();
    rig.pause(a);
    rig.run(10);
    rig.unpause(a);
    events();
    rig.run(3);
    let first = events().into_iter().find(|it| it.contains('A')).unwrap();
    let ticks_since: u32 = first[..2].parse::<u32>().unwrap() - 13;
    assert!(
        first.ends_with(&format!("A+{}", ticks_since * 100)),
        "{first}"
    );
}

#[test]
fn dt_on_and_each_tick_keep_this_ticks() {
    let mut rig = rig!(budget(Budget::steps(1)));
    rig.spawn(once("A"));
    rig.spawn(script(async |cx| {
        log(format_args!("{:?} {:?}", cx.dt(), cx.dt_on(Clock::MAIN)));
        let inside = cx.clone();
        log(cx
            .each_tick(move |_, dt| Some(format!("{dt:?} {:?}", inside.dt())))
            .await);
    }));
    rig.play(3, "1:A 2:200ms 100ms 3:100ms 100ms");
}

#[test]
fn the_dts_of_a_mover_add_up_to_its_time_under_any_budget() {
    let movers = prop::collection::vec((0..3_usize, 0..3_usize), 1..8);
    let ticks = prop::collection::vec((0..4_u32, 0..200_u64, 0..24_usize, 0..4_u8), 1..60);
    check(200, (movers, ticks), |(movers, ticks)| {
        let mut rig = rig!();
        let level = rig.add_clock();
        let clocks = [Clock::MAIN, level, rig.add_clock_under(level)];
        let (mut targets, lag) = (
            Vec::from(clocks.map(cotick::Target::from)),
            Rc::new(Cell::new(0)),
        );
        for (clock, priority) in movers {
            let priority = [Priority::LOW, Priority::NORMAL, Priority::HIGH][priority];
            let (builder, lag) = (rig.task("mover").clock(clocks[clock]), lag.clone());
            let task = builder.priority(priority).spawn(async move |cx| {
                let mut sum = Duration::ZERO;
                loop {
                    sum += cx.dt();
                    lag.update(|lag| lag.max(sum.abs_diff(cx.now()).as_nanos()));
                    cx.wait(1).await;
                }
            });
            targets.push(task.id().into());
        }
        for (steps, dt, target, speed) in ticks {
            if let Some(&target) = targets.get(target) {
                rig.set_speed(target, f32::from(speed) / 2.0);
            }
            rig.set_budget(Budget::steps(steps));
            rig.tick_by(ms(dt));
        }
        assert_eq!(lag.get(), 0);
    });
}
