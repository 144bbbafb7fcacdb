//! The cost of single ticks on cotick: the worst frames, an overload, and pausing.

use std::time::Instant;

use cotick::{Budget, Clock, Ctx, Owner, Report, Scheduler, secs};

use crate::game::Game;
use crate::harness::dice::Dice;
use crate::harness::meter::measured;
use crate::harness::numbers::quantile;
use crate::harness::table::{Case, Row, Sample, mix};
use crate::measure::{Results, Table};
use crate::workloads::runtimes::{Cx, Script};
use crate::workloads::tasks::{busy, patrol, sleeper};
use crate::workloads::world::World;

fn row(name: &'static str, title: &'static str, size: u32, play: fn(u32) -> Sample) -> Row {
    Row::new(name, title, size, [Case::new("cotick", play)])
}

pub fn ticks() -> Table {
    #[rustfmt::skip]
    let rows = [
        row("patrols", "100,000 patrols", 100_000, patrols),
        row("mixed", "the mixed game, with an alarm for 3,000 guards every ten seconds", Game::TASKS, mixed),
        row("far", "500,000 timers of 1 to 10 minutes come near", 500_000, far_timers),
        row("growth", "200 owned tasks are added a tick, up to 1,000,000", 1_000_000, growth),
        row("churn", "1,000 of 100,000 are cancelled and replaced a tick", 100_000, churn),
    ];
    let header =
        "Scene | Median | p99.9 | Worst | Its tick | Resumes in the median tick | In the worst";
    Table::new("ticks", header, 3, rows, |results| {
        let (times, resumes) = quietest(results);
        let (spread, worst) = spread(&times);
        let usual = quantile(resumes.iter().map(|&resumes| resumes as f64), 0.5);
        [
            &spread[..],
            &[(worst + 1) as f64, usual, resumes[worst] as f64],
        ]
        .concat()
    })
}

pub fn overload() -> Table {
    let rows = [
        row("next", "one tick", 1_000_000, |size| all_due(size, busy, 1)),
        row("later", "two seconds", 1_000_000, |size| {
            all_due(size, |cx, id| doze(cx, id, 120, 120), 120)
        }),
    ];
    let header =
        "They waited for | That tick | Median of the next 2,000 | p99.9 | Worst | Its tick";
    Table::new("overload", header, 3, rows, |results| {
        let (times, _) = quietest(results);
        let (spread, worst) = spread(&times[1..]);
        [&times[..1], &spread, &[(worst + 1) as f64]].concat()
    })
}

/// Each tick's least time over identical runs, and its resumes. Noise hits different ticks in each run, and a real
/// spike hits the same.
fn quietest(results: &Results) -> (Vec<f64>, &[usize]) {
    let runs: Vec<_> = results.samples("cotick").collect();
    let least = |tick: usize| quantile(runs.iter().map(|run| run.series[tick]), 0.0);
    (
        (0..runs[0].series.len()).map(least).collect(),
        &runs[0].resumes,
    )
}

/// The median, p99.9 and worst of `times`, and the index of the worst.
fn spread(times: &[f64]) -> ([f64; 3], usize) {
    let spread = [0.5, 0.999, 1.0].map(|rank| quantile(times.iter().copied(), rank));
    let worst = times.iter().position(|&time| time == spread[2]);
    (spread, worst.expect("a tick was timed"))
}

/// Records each frame in µs by the wall clock, as reading the CPU clock takes a system call.
fn time_frames(frames: usize, mut frame: impl FnMut() -> Report) -> Sample {
    let timed = |_| {
        let start = Instant::now();
        let resumed = frame().resumed;
        (start.elapsed().as_secs_f64() * 1e6, resumed)
    };
    let (series, resumes): (_, Vec<_>) = (0..frames).map(timed).unzip();
    Sample {
        checksum: Some(resumes.iter().fold(0, |sum, &it| mix(sum, it as u64))),
        series,
        resumes,
        ..Sample::default()
    }
}

struct Level {
    scheduler: Scheduler<World>,
    world: World,
}

impl Level {
    fn new(populate: impl FnOnce(&Scheduler<World>)) -> Self {
        let scheduler = Scheduler::new();
        populate(&scheduler);
        let mut level = Self {
            scheduler,
            world: World::NEW,
        };
        level.tick();
        level
    }

    fn tick(&mut self) -> Report {
        self.world.tick += 1;
        self.scheduler.tick_with(&mut self.world)
    }
}

/// Waits `low` to `high` ticks at a time. Odd ids ask for the same in seconds, so both kinds of timer take part.
async fn doze(cx: Ctx<World>, id: u32, low: u32, high: u32) {
    let mut dice = Dice::new(id);
    loop {
        cx.touch(id);
        let ticks = dice.roll(low, high);
        if id.is_multiple_of(2) {
            cx.wait(ticks).await;
        } else {
            cx.wait(secs(f64::from(ticks) / 60.0)).await;
        }
    }
}

fn patrols(size: u32) -> Sample {
    let mut level = Level::new(|scheduler| {
        for id in 0..size {
            scheduler.spawn(move |cx| patrol(cx, id));
        }
    });
    time_frames(5_000, || level.tick())
}

fn mixed(size: u32) -> Sample {
    let mut game = Game::warm(size);
    time_frames(3_000, || game.frame())
}

fn far_timers(size: u32) -> Sample {
    let mut level = Level::new(|scheduler| {
        for id in 0..size {
            scheduler.spawn(move |cx| doze(cx, id, 3_600, 36_000));
        }
    });
    time_frames(40_000, || level.tick())
}

fn growth(size: u32) -> Sample {
    let mut level = Level::new(|_| {});
    let mut ids = 0..size;
    time_frames(5_000, || {
        for id in ids.by_ref().take(200) {
            let owner = Owner::new(u64::from(id / 2));
            level
                .scheduler
                .task("settler")
                .owner(owner)
                .spawn(move |cx| doze(cx, id, 1, 3_600));
        }
        level.tick()
    })
}

fn churn(size: u32) -> Sample {
    let spawn =
        |scheduler: &Scheduler<World>, id| scheduler.spawn(move |cx| doze(cx, id, 1, 3_600)).id();
    let mut tasks = Vec::new();
    let mut level = Level::new(|scheduler| tasks.extend((0..size).map(|id| spawn(scheduler, id))));
    let (mut ids, mut dice) = (size..u32::MAX, Dice::new(0));
    time_frames(2_000, || {
        for id in ids.by_ref().take(1_000) {
            let victim = &mut tasks[dice.roll(0, size - 1) as usize];
            level.scheduler.cancel(*victim);
            *victim = spawn(&level.scheduler, id);
        }
        level.tick()
    })
}

/// All are due in the first timed tick, and again `wait` ticks after each resume. The line goes round twice.
fn all_due<F: Script>(size: u32, task: fn(Ctx<World>, u32) -> F, wait: u32) -> Sample {
    let mut level = Level::new(|scheduler| {
        for id in 0..size {
            scheduler.spawn(move |cx| task(cx, id));
        }
    });
    for _ in 1..wait {
        level.tick();
    }
    level.scheduler.set_budget(Budget::steps(1_000));
    let sample = time_frames(2_001, || level.tick());
    let used_up = sample.resumes.iter().all(|&resumes| resumes == 1_000);
    assert!(used_up, "every tick must use its whole budget");
    sample
}

pub fn pause() -> Table {
    let cases = || {
        [
            Case::new("asleep", |size| time_pausing(size, true)),
            Case::new("due", |size| time_pausing(size, false)),
        ]
    };
    let rows = [
        Row::new("few", "100", 100, cases()),
        Row::new("many", "1,000,000", 1_000_000, cases()),
    ];
    let header =
        "Tasks on the clock | Asleep: pause, tick, unpause, tick | All due: pause, tick, unpause";
    Table::new("pause", header, 5, rows, |results| {
        vec![results.best("asleep"), results.best("due")]
    })
}

/// The mean of the first 200 cycles, so that work which is done only once would show.
fn time_pausing(size: u32, asleep: bool) -> Sample {
    const CYCLES: u64 = 200;
    let mut clock = Clock::MAIN;
    let mut level = Level::new(|scheduler| {
        clock = scheduler.add_clock();
        for id in 0..size {
            let task = scheduler.task("paused").clock(clock);
            if asleep {
                task.spawn(move |cx| sleeper(cx, id));
            } else {
                task.spawn(move |cx| busy(cx, id));
            }
        }
    });
    let elapsed = measured(&mut || {
        for _ in 0..CYCLES {
            level.scheduler.pause(clock);
            level.tick();
            level.scheduler.unpause(clock);
            if asleep {
                level.tick();
            }
        }
    });
    let touches = level.world.touches;
    assert_eq!(
        touches,
        u64::from(size),
        "no task may resume while this is timed"
    );
    Sample::timed(elapsed, CYCLES, None)
}
