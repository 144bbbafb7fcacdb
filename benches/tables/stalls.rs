//! How long the game thread takes to pass its messages while more workers than cores use the same channel.
//!
//! The figures depend on the operating system's scheduler, and on what else the machine is doing.

use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use crate::harness::numbers::quantile;
use crate::harness::table::{Case, Row, Sample};
use crate::measure::Table;

const ROOM: usize = 1_024;
const CALLS_A_FRAME: usize = 64;
const BETWEEN_FRAMES: Duration = Duration::from_millis(2);
const ROUND: Duration = Duration::from_millis(400);

pub fn table() -> Table {
    let row = |name, title, play: fn(Duration) -> Sample| {
        let cases = [("eager", 0), ("working", 20)]
            .map(|(name, micros)| Case::new(name, move |_| play(Duration::from_micros(micros))));
        Row::new(name, title, 1, cases)
    };
    #[rustfmt::skip]
    let rows = [
        row("bounded", "cotick's `channel`, from workers", cotick_from_workers),
        row("std-bounded", "std's `sync_channel`, from workers", std_from_workers),
        row("unbounded", "cotick's `unbounded`, from workers", cotick_flooded),
        row("std-unbounded", "std's `channel`, from workers", std_flooded),
        row("to-workers", "cotick's `channel`, to workers", cotick_to_workers),
    ];
    let header =
        "Channel | Median | p90 | p99 | Worst | p99, with 20 µs of work between a worker's calls";
    Table::new("stalls", header, 3, rows, |results| {
        let frames = |case| {
            results
                .samples(case)
                .flat_map(|it| it.series.iter().copied())
        };
        let eager = [0.5, 0.9, 0.99, 1.0].map(|rank| quantile(frames("eager"), rank));
        [&eager[..], &[quantile(frames("working"), 0.99)]].concat()
    })
}

/// Workers call `worker` with `work` in between, while this thread calls `game` in each of its frames. Records
/// each frame in µs, by the wall clock.
fn play(work: Duration, worker: impl Fn() + Sync, game: impl Fn()) -> Sample {
    let workers = 2 * thread::available_parallelism().map_or(2, usize::from);
    let over = AtomicBool::new(false);
    let toil = || {
        while !over.load(Relaxed) {
            if !work.is_zero() {
                let start = Instant::now();
                while start.elapsed() < work {}
            }
            worker();
        }
    };
    thread::scope(|scope| {
        (0..workers).for_each(|_| _ = scope.spawn(toil));
        let (begun, mut frames) = (Instant::now(), Vec::new());
        while begun.elapsed() < ROUND {
            thread::sleep(BETWEEN_FRAMES);
            let start = Instant::now();
            (0..CALLS_A_FRAME).for_each(|_| game());
            frames.push(start.elapsed().as_secs_f64() * 1e6);
        }
        over.store(true, Relaxed);
        Sample {
            series: frames,
            ..Sample::default()
        }
    })
}

fn cotick_from_workers(work: Duration) -> Sample {
    let (sender, receiver) = cotick::sync::channel(ROOM);
    play(
        work,
        || _ = sender.try_send(1_u64),
        || _ = black_box(receiver.try_recv()),
    )
}

fn std_from_workers(work: Duration) -> Sample {
    let (sender, receiver) = mpsc::sync_channel(ROOM);
    play(
        work,
        || _ = sender.try_send(1_u64),
        || _ = black_box(receiver.try_recv()),
    )
}

/// With no limit, every call of a worker changes the channel.
fn cotick_flooded(work: Duration) -> Sample {
    let (sender, receiver) = cotick::sync::unbounded();
    play(
        work,
        || _ = sender.try_send(1_u32),
        || _ = black_box(receiver.try_recv()),
    )
}

fn std_flooded(work: Duration) -> Sample {
    let (sender, receiver) = mpsc::channel();
    play(
        work,
        || _ = sender.send(1_u32),
        || _ = black_box(receiver.try_recv()),
    )
}

/// std's channel has one receiver, so this has no peer.
fn cotick_to_workers(work: Duration) -> Sample {
    let (sender, receiver) = cotick::sync::channel(ROOM);
    play(
        work,
        || _ = black_box(receiver.try_recv()),
        || _ = sender.try_send(1_u64),
    )
}
