//! Under any run of pauses and speeds, waits end when a naive count of ticks and time says so.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use cotick::{Clock, Priority, TaskId, race};
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use proptest::collection::vec;
use proptest::prelude::*;

use crate::support::*;

/// A change to the clock (level 0), the subject's parent (1) or the subject (2).
#[derive(Clone, Copy, Debug)]
enum Change {
    Paused(usize, bool),
    Speed(usize, f32),
}

/// A tick of so many milliseconds, the change before it, and the one made by its last task.
type Frame = (u64, Option<Change>, Option<Change>);

/// A race of so many ticks against so many milliseconds, and whether another waker polls it.
type Lap = (u32, u64, bool);

fn apply(cx: &Cx, clock: Clock, tasks: [TaskId; 2], change: Option<Change>) {
    match change {
        Some(Change::Paused(0, true)) => cx.pause(clock),
        Some(Change::Paused(0, false)) => cx.unpause(clock),
        Some(Change::Paused(level, true)) => cx.pause(tasks[level - 1]),
        Some(Change::Paused(level, false)) => cx.unpause(tasks[level - 1]),
        Some(Change::Speed(0, speed)) => cx.set_speed(clock, speed),
        Some(Change::Speed(level, speed)) => cx.set_speed(tasks[level - 1], speed),
        None => {}
    }
}

fn actual(laps: Vec<Lap>, frames: &[Frame]) -> Vec<String> {
    let mut rig = rig!();
    let (cx, clock) = (leaked_ctx(&mut rig), rig.add_clock());
    let parent = rig.task("parent").clock(clock).spawn(sleeper("parent"));
    let subject = rig
        .task("subject")
        .child_of(parent.id())
        .spawn(script(async move |cx| {
            for &(ticks, time, foreign) in laps.iter().cycle() {
                log(format_args!("{:?}+{:?}", cx.now(), cx.dt()));
                // A timeout, since it carries no time from one lap into the next.
                let lap = cx.timeout(ms(time), cx.wait(ticks));
                if foreign {
                    FuturesUnordered::from_iter([lap]).next().await;
                } else {
                    race(lap, forever()).await;
                }
            }
        }));
    let (tasks, late) = ([parent.id(), subject.id()], Rc::new(Cell::new(None)));
    let asked = late.clone();
    rig.task("last")
        .priority(Priority::LOW)
        .spawn(script(async move |cx| {
            for _ in 0..1_000 {
                apply(&cx, clock, tasks, asked.take());
                cx.wait(1).await;
            }
        }));
    rig.tick_by(Duration::ZERO);
    for &(dt, before, during) in frames {
        apply(&cx, clock, tasks, before);
        late.set(during);
        rig.tick_by(ms(dt));
    }
    events()
}

fn expected(laps: &[Lap], frames: &[Frame]) -> Vec<String> {
    let mut laps = laps.iter().cycle();
    let (mut paused, mut speeds, mut now) = ([false; 3], [1.0; 2], Duration::ZERO);
    let (mut ticks_left, mut deadline) = (0u32, Duration::ZERO);
    let (mut trace, mut late) = (Vec::new(), None);
    for (tick, &(dt, before, during)) in (2..).zip([(0, None, None)].iter().chain(frames)) {
        for change in [std::mem::replace(&mut late, during), before]
            .into_iter()
            .flatten()
        {
            match change {
                Change::Paused(level, flag) => paused[level] = flag,
                Change::Speed(level, speed) => speeds[level.min(1)] = speed,
            }
        }
        if paused.contains(&true) {
            continue;
        }
        let dt = ms(dt) * (speeds[0] * speeds[1] * 4.0) as u32 / 4;
        (now, ticks_left) = (now + dt, ticks_left.saturating_sub(1));
        if ticks_left == 0 || now >= deadline {
            trace.push(format!("{tick}:{now:?}+{dt:?}"));
            let &(ticks, time, _) = laps.next().unwrap();
            (ticks_left, deadline) = (ticks, now + ms(time));
        }
    }
    trace
}

#[test]
fn waits_and_game_time_match_a_naive_count() {
    let change = (0..12, 0..3usize, 0..4usize).prop_map(|(kind, level, which)| match kind {
        0..4 => Some(Change::Paused(level, which == 0)),
        4..6 => Some(Change::Speed(level, [0.0, 0.5, 1.0, 3.0][which])),
        _ => None,
    });
    let frame = (
        (0..5u64).prop_map(|units| units * 20),
        change.clone(),
        change,
    );
    let lap = (
        0..6u32,
        (0..12u64).prop_map(|units| units * 15),
        any::<bool>(),
    );
    check(60, (vec(lap, 1..5), vec(frame, 0..50)), |(laps, frames)| {
        let expected = expected(&laps, &frames);
        assert_eq!(actual(laps, &frames), expected);
    });
}
