//! Bytes a task, and memory over an hour of game time.

use cotick::{Ctx, Owner, Scheduler, race, secs};

use crate::game::Game;
use crate::harness::counting;
use crate::harness::dice::Dice;
use crate::harness::numbers::quantile;
use crate::harness::table::{Case, Row, Sample};
use crate::measure::Table;
use crate::workloads::runtimes::{Cx, Script, on_cotick::Cotick};
use crate::workloads::tasks::{patrol, sleeper};
use crate::workloads::weigh;
use crate::workloads::world::World;

/// Long enough for patrols to have filled every bucket of a timer.
const PATROL_TICKS: u32 = 300;

const SIZES: [(&str, u32); 3] = [("n", 1), ("10n", 10), ("100n", 100)];

pub fn size() -> Table {
    let row = |name, title, weigh: fn(u32) -> (f64, f64)| {
        let cases = SIZES.map(|(name, factor)| {
            Case::new(name, move |size| {
                let (all, future) = weigh(factor * size);
                Sample::of(all - future)
            })
        });
        Row::new(name, title, 10_000, cases)
    };
    #[rustfmt::skip]
    let rows = [
        row("asleep", "asleep", |size| weigh::<Cotick, _>(sleeper, size, 2)),
        row("patrolling", "patrolling", |size| weigh::<Cotick, _>(patrol, size, PATROL_TICKS)),
        row("named", "asleep, with a static name", |size| weigh_named(sleeper, size, |_| None)),
        row("shared", "asleep, four to an owner", |size| weigh_named(sleeper, size, |id| Some(id / 4))),
        row("owned", "asleep, each with its own owner", |size| weigh_named(sleeper, size, Some)),
    ];
    let header = "Bytes a task, beyond its future | 10,000 tasks | 100,000 | 1,000,000";
    Table::new("size", header, 1, rows, |results| {
        SIZES.map(|(name, _)| results.best(name)).into()
    })
}

/// As [`weigh`], for named tasks that have the owner which `owner` gives them.
fn weigh_named<F: Script>(
    task: fn(Ctx<World>, u32) -> F,
    size: u32,
    owner: fn(u64) -> Option<u64>,
) -> (f64, f64) {
    counting::start();
    let (mut scheduler, mut world) = (Scheduler::<World>::new(), World::NEW);
    for id in 0..size {
        scheduler
            .task("sleeper")
            .owner(owner(id.into()).map(Owner::new))
            .spawn(move |cx| task(cx, id));
    }
    for _ in 0..2 {
        scheduler.tick_with(&mut world);
    }
    (
        counting::bytes() as f64 / f64::from(size),
        size_of::<F>() as f64,
    )
}

pub fn hour() -> Table {
    let case = Case::new("cotick", play_an_hour);
    let rows = [Row::new(
        "game",
        "the mixed game with 2,000 tasks",
        2_000,
        [case],
    )];
    let header = "kB held | After the first minute | After the last | Most at the end of any";
    Table::new("hour", header, 1, rows, |results| {
        let held = &results
            .samples("cotick")
            .next()
            .expect("it was played")
            .series;
        vec![held[0], held[59], quantile(held.iter().copied(), 1.0)]
    })
}

const SHOTS_A_TICK: u32 = 4;

/// Abandons two far timers: the loser of a race, and a timeout.
async fn shot(cx: Ctx<World>, id: u32) {
    let flight = race(cx.wait(Dice::new(id).roll(1, 30)), cx.wait(100_000));
    let _ = cx.timeout(secs(3_600.0), flight).await;
    cx.touch(id);
}

/// Records the kB held at the end of each minute.
fn play_an_hour(tasks: u32) -> Sample {
    let mut series = Vec::with_capacity(60);
    counting::start();
    let mut game = Game::warm(tasks);
    for tick in 1..=60 * 3_600 {
        for id in tick * SHOTS_A_TICK..(tick + 1) * SHOTS_A_TICK {
            game.scheduler.spawn(move |cx| shot(cx, id));
        }
        game.frame();
        if tick.is_multiple_of(3_600) {
            series.push(counting::bytes() as f64 / 1e3);
        }
    }
    Sample {
        series,
        ..Sample::default()
    }
}
