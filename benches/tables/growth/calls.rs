//! Calls and ticks that must look at no more than they change.

use cotick::{Budget, Clock, Ctx, Owner, Priority, Scheduler, secs};

use super::gauge::Gauge;
use crate::harness::counting;
use crate::harness::table::Sample;

const CALLS: u32 = 10;

pub async fn sleeper(cx: Ctx) {
    cx.wait(secs(3_600.0)).await;
}

pub async fn busy(cx: Ctx) {
    loop {
        cx.wait(1).await;
    }
}

/// n queued `Remote` spawns and n local ones are all children of one parent.
pub fn spawns(mut gauge: Gauge, n: u32) -> Sample {
    let mut scheduler = Scheduler::new();
    let (parent, remote) = (scheduler.spawn(sleeper).id(), scheduler.remote());
    scheduler.tick();
    gauge.count(|| {
        for _ in 0..n {
            remote.task("queued").child_of(parent).spawn(sleeper);
        }
        for _ in 0..n {
            scheduler.task("local").child_of(parent).spawn(sleeper);
        }
        scheduler.tick();
    });
    assert_eq!(scheduler.tick().live, 2 * n as usize + 1);
    gauge.read(2 * n)
}

/// n `CancelGuard`s of one owner are dropped between ticks, and n tasks are then spawned for it.
pub fn guards(mut gauge: Gauge, n: u32) -> Sample {
    let (mut scheduler, owner) = (Scheduler::new(), Owner::new(0));
    let guards: Vec<_> = (0..n).map(|_| scheduler.cancel_on_drop(owner)).collect();
    scheduler.tick();
    gauge.count(|| {
        drop(guards);
        for _ in 0..n {
            scheduler.task("spared").owner(owner).spawn(sleeper);
        }
        scheduler.tick();
    });
    assert_eq!(scheduler.tick().live, n as usize);
    gauge.read(n)
}

/// A clock with one task is removed, beside n tasks on another.
pub fn remove_clock(gauge: Gauge, n: u32) -> Sample {
    end_clocks(gauge, n, Scheduler::remove_clock)
}

/// A clock with one task is cancelled, beside n tasks on another.
pub fn cancel_clock(gauge: Gauge, n: u32) -> Sample {
    end_clocks(gauge, n, |scheduler, clock| scheduler.cancel(clock))
}

fn end_clocks(mut gauge: Gauge, n: u32, end: fn(&Scheduler, Clock)) -> Sample {
    let mut scheduler = Scheduler::new();
    for _ in 0..n {
        scheduler.spawn(sleeper);
    }
    for _ in 0..CALLS {
        let clock = scheduler.add_clock();
        scheduler.task("doomed").clock(clock).spawn(sleeper);
        scheduler.tick();
        gauge.count(|| end(&scheduler, clock));
        assert_eq!(scheduler.tick().live, n as usize);
    }
    gauge.read(CALLS)
}

/// In each frame a paused clock is paused again, beside n tasks that a budget postpones.
pub fn pause(mut gauge: Gauge, n: u32) -> Sample {
    let mut scheduler = Scheduler::new();
    let menu = scheduler.add_clock();
    scheduler.task("menu").clock(menu).spawn(busy);
    for _ in 0..n {
        scheduler.spawn(busy);
    }
    scheduler.tick();
    scheduler.set_budget(Budget::steps(10));
    scheduler.pause(menu);
    scheduler.tick();
    scheduler.tick();
    for _ in 0..CALLS {
        gauge.count(|| {
            scheduler.pause(menu);
            scheduler.tick();
        });
    }
    gauge.read(CALLS)
}

/// In each frame a paused parent of n children is paused again.
pub fn pause_parent(mut gauge: Gauge, n: u32) -> Sample {
    let mut scheduler = Scheduler::new();
    let parent = scheduler.spawn(busy).id();
    for _ in 0..n {
        scheduler.task("child").child_of(parent).spawn(busy);
    }
    scheduler.tick();
    let mut frame = || {
        scheduler.pause(parent);
        assert_eq!(scheduler.tick().resumed, 0);
    };
    (0..CALLS).for_each(|_| frame());
    (0..CALLS).for_each(|_| gauge.count(&mut frame));
    gauge.read(CALLS)
}

/// One task runs in every tick, after n priorities were each used once. There are only 256.
pub fn priorities(mut gauge: Gauge, n: u32) -> Sample {
    let mut scheduler = Scheduler::new();
    scheduler.spawn(busy);
    for value in 0..n {
        let task = scheduler.task("once").priority(Priority::new(value as i8));
        task.spawn(|cx| cx.wait(1));
    }
    (0..CALLS).for_each(|_| _ = scheduler.tick());
    (0..CALLS).for_each(|_| gauge.count(|| assert_eq!(scheduler.tick().resumed, 1)));
    gauge.read(CALLS)
}

/// n more clocks have two sleepers each. The instructions include a share of the tick's own.
pub fn clocks(mut gauge: Gauge, n: u32) -> Sample {
    const TICKS: u32 = 50;
    let mut scheduler = Scheduler::new();
    let mut add_clocks = |clocks| {
        for _ in 0..clocks {
            let clock = scheduler.add_clock();
            scheduler
                .task("in seconds")
                .clock(clock)
                .spawn(|cx| cx.wait(secs(1.0)));
            scheduler
                .task("in ticks")
                .clock(clock)
                .spawn(|cx| cx.wait(60));
        }
        scheduler.tick();
    };
    add_clocks(1);
    let before = counting::bytes();
    add_clocks(n);
    for _ in 0..TICKS {
        gauge.count(|| _ = scheduler.tick());
    }
    let reading = gauge.read(n * TICKS);
    Sample {
        bytes: (reading.bytes - before as f64) / f64::from(n),
        ..reading
    }
}

/// n tasks whose names are `String`s resume with the timeline on, and full.
pub fn timeline(mut gauge: Gauge, n: u32) -> Sample {
    let mut scheduler = Scheduler::new();
    scheduler.set_timeline_capacity(n as usize);
    for index in 0..n {
        scheduler.task(format!("guard {index}")).spawn(busy);
    }
    for _ in 0..CALLS {
        scheduler.tick();
    }
    for _ in 0..CALLS {
        gauge.count(|| _ = scheduler.tick());
    }
    gauge.read(n * CALLS)
}
