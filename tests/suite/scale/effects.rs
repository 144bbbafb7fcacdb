//! Deep clocks, and crowds of effects.

use cotick::{Clock, Owner, Target};

use super::{CROWD, crowd, descendant, holder};
use crate::support::*;

const DEPTH: usize = 60_000;

#[test]
fn a_line_of_clocks_is_scaled_frozen_and_removed_without_recursion() {
    watched(|| {
        let mut rig = rig!();
        let top = rig.add_clock();
        let bottom = (1..DEPTH).fold(top, |above, _| rig.add_clock_under(above));
        rig.task("A").clock(bottom).spawn(timekeeper());
        rig.scale(top, 0.5).lasting(2, Clock::MAIN);
        rig.tick();
        assert_eq!(rig.speed_of(bottom), 0.5);
        rig.freeze(top).lasting(2, Clock::MAIN);
        rig.run(2);
        assert!(rig.is_paused(bottom));
        rig.play(1, "1:50+50 4:150+100");
        assert_eq!(rig.inspect_of(top).tasks.len(), 1);
        rig.remove_clock(top);
        assert_eq!((rig.tick().live, rig.now_on(bottom)), (0, ms(0)));
    });
}

#[test]
fn a_line_of_clocks_that_each_have_an_effect_is_settled_in_one_pass() {
    watched(|| {
        let (mut rig, mut bottom) = (rig!(on_failure(|_: &cotick::Failure| {})), Clock::MAIN);
        let scales = Vec::from_iter((0..DEPTH).map(|depth| {
            bottom = rig.add_clock_under(bottom);
            rig.scale(bottom, [0.5, 2.0][depth % 2])
        }));
        rig.freeze(Clock::MAIN).lasting(1, bottom);
        assert_eq!(
            rig.figures(2, |report| report.failed).iter().sum::<usize>(),
            1
        );
        assert_eq!((rig.speed_of(bottom), rig.now_on(bottom)), (1.0, ms(200)));
        drop(scales);
        rig.tick();
        assert_eq!(rig.now_on(bottom), ms(300));
    });
}

#[test]
fn a_crowd_of_effects_on_one_target_begins_and_ends() {
    watched(|| {
        for aim in Aim::ALL {
            let mut rig = rig!();
            let subject = Subject::new(&mut rig);
            let target = subject.spawn(&rig, aim, cotick::Priority::NORMAL, timekeeper());
            let _slow = rig.scale(target, 0.5);
            let scales = Vec::from_iter((0..CROWD).map(|at| rig.scale(target, [0.5, 2.0][at % 2])));
            rig.tick();
            for at in 0..CROWD as u32 {
                rig.freeze(target).lasting(at % 3, Clock::MAIN);
            }
            rig.run(3);
            drop(scales);
            assert_eq!(rig.tick().live, 2);
            expect_in(aim, "1:50+50 4:100+50 5:150+50");
        }
    });
}

#[test]
fn an_effect_covers_a_line_of_descendants_once_and_without_recursion() {
    watched(|| {
        let mut rig = rig!();
        let (root, leaf) = crowd(&mut rig, holder(()), &descendant);
        let targets = [Target::from(root), Owner::new(0).into()];
        let _scales = targets.map(|target| rig.scale(target, 0.5));
        rig.freeze(Owner::new(0)).lasting(1, Clock::MAIN);
        let speeds = [(); 2].map(|()| {
            rig.tick();
            rig.speed_of(&leaf)
        });
        assert_eq!(speeds, [0.0, 0.25]);
    });
}

#[test]
fn a_million_scales_begin_and_end_and_nothing_drifts() {
    let mut rig = rig!();
    let owner = Owner::new(1);
    let task = rig.task("A").owner(owner).spawn(|_| forever());
    let mut overlapping = Vec::new();
    for _ in 0..CROWD {
        overlapping.extend(
            [0.3, 7.0]
                .repeat(5)
                .into_iter()
                .map(|it| rig.scale(owner, it)),
        );
        rig.tick();
        overlapping.drain(..overlapping.len() - 3);
    }
    drop(overlapping);
    rig.tick();
    assert_eq!(rig.speed_of(&task), 1.0);
}

#[test]
fn a_crowd_waits_for_one_tasks_end() {
    let mut rig = rig!();
    let task = rig.spawn(|_| forever()).id();
    for _ in 0..CROWD {
        rig.spawn(async move |cx| cx.ended(task).await);
    }
    assert_eq!(rig.figures(2, |report| report.resumed), [CROWD + 1, 0]);
    rig.cancel(task);
    assert_eq!(rig.tick().finished, CROWD);
}

#[test]
fn clocks_whose_tasks_still_have_handles_are_removed_one_by_one() {
    watched(|| {
        let mut rig = rig!();
        let _handles = Vec::from_iter((0..3 * CROWD).map(|_| {
            let clock = rig.add_clock();
            let task = rig.task("A").clock(clock).spawn(async |_| {});
            rig.remove_clock(clock);
            task
        }));
        assert_eq!(rig.tick().live, 0);
    });
}
