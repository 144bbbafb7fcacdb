//! Effects and readings, which must cost by what they reach and leave all else as cheap as it was.

use std::hint::black_box;

use cotick::{Clock, Owner, Scheduler, Target, TimeEffect};

use super::calls::{busy, sleeper};
use super::gauge::Gauge;
use crate::harness::table::Sample;

const FRAMES: u32 = 10;

fn owner(number: u32) -> Owner {
    Owner::new(number.into())
}

/// n sleepers, each with an owner of its own, numbered from zero.
fn enemies(n: u32) -> Scheduler {
    let mut scheduler = Scheduler::new();
    for number in 0..n {
        scheduler.task("enemy").owner(owner(number)).spawn(sleeper);
    }
    scheduler.tick();
    scheduler
}

/// Counts the second of two runs of frames, so that buffers have their size.
fn count_frames(gauge: &mut Gauge, mut frame: impl FnMut()) {
    (0..FRAMES).for_each(|_| frame());
    (0..FRAMES).for_each(|_| gauge.count(&mut frame));
}

/// In each frame 100 of n enemies are stunned for five ticks, and 100 recover.
pub fn stuns(gauge: Gauge, n: u32) -> Sample {
    afflict(gauge, n, |scheduler, enemy| scheduler.freeze(enemy))
}

/// Like [`stuns`], with slows.
pub fn slows(gauge: Gauge, n: u32) -> Sample {
    afflict(gauge, n, |scheduler, enemy| scheduler.scale(enemy, 0.5))
}

fn afflict(mut gauge: Gauge, n: u32, effect: fn(&Scheduler, Owner) -> TimeEffect) -> Sample {
    const VICTIMS: u32 = 100;
    let mut scheduler = enemies(n);
    let mut victims = (0..).map(|hit| owner(hit * 7_919 % n));
    count_frames(&mut gauge, || {
        for victim in victims.by_ref().take(VICTIMS as usize) {
            effect(&scheduler, victim).lasting(5, Clock::MAIN);
        }
        scheduler.tick();
    });
    gauge.read(2 * VICTIMS * FRAMES)
}

/// A freeze and a scale of the target begin in one tick, and end in the next.
fn count_effects(gauge: &mut Gauge, mut scheduler: Scheduler, target: impl Into<Target>) {
    let target = target.into();
    scheduler.tick();
    count_frames(gauge, || {
        let effects = [scheduler.freeze(target), scheduler.scale(target, 0.5)];
        scheduler.tick();
        drop(effects);
        scheduler.tick();
    });
}

/// Effects begin and end on an owner whose one task has n children of no owner.
pub fn on_family(mut gauge: Gauge, n: u32) -> Sample {
    let scheduler = Scheduler::new();
    let parent = scheduler.task("boss").owner(owner(0)).spawn(sleeper).id();
    for _ in 0..n {
        let minion = scheduler.task("minion").child_of(parent);
        minion.owner(None).spawn(sleeper);
    }
    count_effects(&mut gauge, scheduler, owner(0));
    gauge.read(n * FRAMES)
}

/// In a chain of n children, each has another owner, which also owns a task outside the chain. All the owners are
/// slowed in one tick, and recover in the next.
pub fn on_chain(mut gauge: Gauge, n: u32) -> Sample {
    let mut scheduler = Scheduler::new();
    (0..n).fold(scheduler.spawn(sleeper).id(), |parent, number| {
        scheduler.task("other").owner(owner(number)).spawn(sleeper);
        let link = scheduler.task("link").child_of(parent);
        link.owner(owner(number)).spawn(sleeper).id()
    });
    scheduler.tick();
    gauge.count(|| {
        let slows: Vec<_> = (0..n).map(|it| scheduler.scale(owner(it), 0.999)).collect();
        scheduler.tick();
        drop(slows);
        scheduler.tick();
    });
    gauge.read(n)
}

/// Effects begin and end on a clock, and the clock under it has n sleepers.
pub fn on_clock(mut gauge: Gauge, n: u32) -> Sample {
    let scheduler = Scheduler::new();
    let level = scheduler.add_clock_under(Clock::MAIN);
    for _ in 0..n {
        scheduler.task("enemy").clock(level).spawn(sleeper);
    }
    count_effects(&mut gauge, scheduler, Clock::MAIN);
    gauge.read(FRAMES)
}

/// Effects begin and end on the top of a line of n clocks.
pub fn on_clocks(mut gauge: Gauge, n: u32) -> Sample {
    let scheduler = Scheduler::new();
    (0..n).fold(Clock::MAIN, |above, _| scheduler.add_clock_under(above));
    count_effects(&mut gauge, scheduler, Clock::MAIN);
    gauge.read(n * FRAMES)
}

/// n tasks resume in every tick, and no effect was ever made. The next two should cost the same.
pub fn unaffected(gauge: Gauge, n: u32) -> Sample {
    resumes(gauge, n, |_| {})
}

/// n tasks resume in every tick, beside an enemy that stays stunned.
pub fn bystanders(gauge: Gauge, n: u32) -> Sample {
    resumes(gauge, n, |scheduler| {
        scheduler.task("stunned").owner(owner(1)).spawn(busy);
        scheduler.freeze(owner(1)).lasting(u32::MAX, Clock::MAIN);
    })
}

/// n tasks resume in every tick, once a stun and a slow of them all have ended.
pub fn recovered(gauge: Gauge, n: u32) -> Sample {
    resumes(gauge, n, |scheduler| {
        scheduler.freeze(owner(0)).lasting(2, Clock::MAIN);
        scheduler.scale(owner(0), 0.5).lasting(4, Clock::MAIN);
    })
}

fn resumes(mut gauge: Gauge, n: u32, prepare: fn(&Scheduler)) -> Sample {
    let mut scheduler = Scheduler::new();
    for _ in 0..n {
        scheduler.task("busy").owner(owner(0)).spawn(busy);
    }
    scheduler.tick();
    prepare(&scheduler);
    count_frames(&mut gauge, || _ = scheduler.tick());
    gauge.read(n * FRAMES)
}

/// `speed_of`, `is_paused` and `time_left`, for one slowed enemy among n.
pub fn readings(mut gauge: Gauge, n: u32) -> Sample {
    let (mut scheduler, enemy) = (enemies(n), owner(n / 2));
    let slow = scheduler.scale(enemy, 0.5).lasting(60, Clock::MAIN);
    scheduler.tick();
    count_frames(&mut gauge, || {
        black_box((scheduler.speed_of(enemy), scheduler.is_paused(enemy)));
        black_box(scheduler.time_left(slow));
    });
    gauge.read(FRAMES)
}

/// `inspect_of` one enemy among n.
pub fn inspect_of(mut gauge: Gauge, n: u32) -> Sample {
    let scheduler = enemies(n);
    count_frames(&mut gauge, || {
        drop(black_box(scheduler.inspect_of(owner(n / 2))))
    });
    gauge.read(FRAMES)
}
