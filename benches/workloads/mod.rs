//! The workloads that every runtime can run: how each is set up, and what one round of it is.

pub mod runtimes;
pub mod tasks;
pub mod world;

use std::time::Duration;

use crate::harness::counting;
use crate::harness::meter::measured;
use crate::harness::table::{Case, Rounds, Sample, mix};
use runtimes::{Runtime, Script};
use tasks::{busy, patrol, sleeper, sleepers_dropped, spark, unordered};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Workload {
    /// `size` tasks touch the world and wait one tick.
    Busy,
    /// `size` tasks touch the world and wait 1 to 120 ticks.
    Patrol,
    /// One task has `size` waits of 1 to 120 ticks in a `FuturesUnordered`. It needs a runtime with wakers.
    Unordered,
    /// `size` tasks sleep while 100 are busy.
    Sleep,
    /// The host spawns `size` tasks a tick, and each lives for two ticks.
    Spawn,
    /// The host cancels `size` sleepers, and ticks once so that their futures are dropped.
    Cancel,
    /// The bytes of one of `size` sleepers, with its future.
    Bytes,
    /// The bytes of one of `size` sleepers, less its future.
    Overhead,
    /// The size of a sleeper's future.
    Future,
}

pub fn case<R: Runtime>(name: &'static str, workload: Workload) -> Case {
    Case::staged(name, move |size| stage::<R>(workload, size))
}

fn stage<R: Runtime>(workload: Workload, size: u32) -> Rounds {
    let weighed = |part: fn(f64, f64) -> f64| -> Rounds {
        let (all, future) = weigh::<R, _>(sleeper, size, 2);
        Box::new(move || Sample::of(part(all, future)))
    };
    // Tables must stop growing, and patrols spread over their ticks.
    let warm_up = (1_500_000 / size).clamp(4, 300);
    match workload {
        Workload::Busy => touches(crowd::<R, _>(size, busy), warm_up, 1_000_000 / size + 1),
        Workload::Patrol => touches(crowd::<R, _>(size, patrol), 300, 240),
        Workload::Unordered => {
            touches(crowd::<R, _>(1, move |cx, _| unordered(cx, size)), 300, 120)
        }
        Workload::Sleep => sleep::<R>(size),
        Workload::Spawn => spawn::<R>(size, warm_up),
        Workload::Cancel => cancel::<R>(size),
        Workload::Bytes => weighed(|all, _| all),
        Workload::Overhead => weighed(|all, future| all - future),
        Workload::Future => weighed(|_, future| future),
    }
}

fn crowd<R: Runtime, F: Script>(size: u32, task: impl Fn(R::Cx, u32) -> F + Copy + 'static) -> R {
    let mut runtime = R::new();
    runtime.spawn_all(0..size, task);
    runtime
}

fn run_ticks(runtime: &mut impl Runtime, ticks: u32) {
    (0..ticks).for_each(|_| runtime.tick());
}

fn sample(runtime: &impl Runtime, elapsed: Duration, units: u64) -> Sample {
    let world = runtime.world();
    Sample::timed(elapsed, units, mix(world.touches, world.sum))
}

/// Rounds of `ticks` ticks, whose unit is a touch of the world.
fn touches(mut runtime: impl Runtime, warm_up: u32, ticks: u32) -> Rounds {
    run_ticks(&mut runtime, warm_up);
    Box::new(move || {
        let before = runtime.world().touches;
        let elapsed = measured(&mut || run_ticks(&mut runtime, ticks));
        sample(&runtime, elapsed, runtime.world().touches - before)
    })
}

fn sleep<R: Runtime>(size: u32) -> Rounds {
    let mut runtime = crowd::<R, _>(size, sleeper);
    runtime.spawn_all(size..size + 100, busy);
    run_ticks(&mut runtime, 4);
    let ticks = if R::POLLS_SLEEPERS { 4 } else { 4_000 };
    Box::new(move || {
        let before = runtime.world();
        let elapsed = measured(&mut || run_ticks(&mut runtime, ticks));
        // A tick adds its number times a constant. The checksum is that constant, however many ticks have run.
        let after = runtime.world();
        let numbers: u64 = (before.tick + 1..=after.tick).sum();
        let added = after.sum.wrapping_sub(before.sum);
        Sample::timed(elapsed, ticks.into(), mix(added / numbers, added % numbers))
    })
}

fn spawn<R: Runtime>(size: u32, warm_up: u32) -> Rounds {
    let run = move |runtime: &mut R, ticks| {
        for _ in 0..ticks {
            runtime.spawn_all(0..size, spark);
            runtime.tick();
        }
    };
    let (mut runtime, ticks) = (R::new(), (200_000 / size).max(4));
    run(&mut runtime, warm_up);
    Box::new(move || {
        let elapsed = measured(&mut || run(&mut runtime, ticks));
        sample(&runtime, elapsed, u64::from(ticks) * u64::from(size))
    })
}

fn cancel<R: Runtime>(size: u32) -> Rounds {
    let mut runtime = R::new();
    let mut round = move |time: fn(&mut dyn FnMut()) -> Duration| {
        let mut handles: Vec<_> = (0..size)
            .map(|id| runtime.spawn_cancellable(move |cx| sleeper(cx, id)))
            .collect();
        runtime.tick();
        let before = sleepers_dropped();
        let elapsed = time(&mut || {
            runtime.cancel_all(handles.drain(..));
            runtime.tick();
        });
        let dropped = sleepers_dropped() - before;
        assert_eq!(
            dropped,
            u64::from(size),
            "cancelled futures must be dropped"
        );
        runtime.forget_cancelled();
        sample(&runtime, elapsed, dropped)
    };
    // The warm-up does not go through `measured`, or callgrind would count it.
    round(|work| {
        work();
        Duration::ZERO
    });
    Box::new(move || round(measured))
}

/// The bytes that a runtime holds for each of `size` tasks after some ticks, and the size of a task's future.
pub fn weigh<R: Runtime, F: Script>(
    task: impl Fn(R::Cx, u32) -> F + Copy + 'static,
    size: u32,
    ticks: u32,
) -> (f64, f64) {
    counting::start();
    let mut runtime = crowd::<R, F>(size, task);
    run_ticks(&mut runtime, ticks);
    counting::stop();
    (
        counting::bytes() as f64 / f64::from(size),
        size_of::<F>() as f64,
    )
}
