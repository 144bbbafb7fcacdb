//! Scripts that have n of something. Each is run, saved, and loaded into a new scheduler.

use std::ops::ControlFlow::{Break, Continue};
use std::time::Duration;

use cotick::save::Script;
use cotick::{Owner, Scheduler, join_all, race, race_all};

use super::{Gauge, Trial};
use crate::harness::table::Sample;

#[rustfmt::skip]
pub const TRIALS: &[Trial] = &[
    ("started", "a script starts n tasks, and then makes n rounds", 1_000, |gauge, n| run(gauge, n, started, started)),
    ("misfits", "a patch misfits n stages side by side", 1_000, |gauge, n| run(gauge, n, stages::<false>, stages::<true>)),
    ("recalled", "a script starts again, and passes its n finished stages", 1_000, |gauge, n| run(gauge, n, finished::<false>, finished::<true>)),
    ("freezes", "a script holds n freezes", 1_000, |gauge, n| run(gauge, n, freezes, freezes)),
    ("loops", "n loops side by side each make a round in every tick", 1_000, |gauge, n| run(gauge, n, loops, loops)),
    ("abandoned", "n stages side by side lose a race", 1_000, |gauge, n| run(gauge, n, abandoned, abandoned)),
    ("permits", "n scripts take turns with one permit", 1_000, |gauge, n| run(gauge, n, permits, permits)),
];

/// The load finds `new` in place of `old`. The figure is for each of n.
fn run<A: Future<Output = ()> + 'static, B: Future<Output = ()> + 'static>(
    mut gauge: Gauge,
    n: u32,
    old: impl Fn(Script, u32) -> A + Copy + 'static,
    new: impl Fn(Script, u32) -> B + 'static,
) -> Sample {
    let builder = || {
        Scheduler::<()>::builder()
            .on_failure(|_| {})
            .script("helper", helper)
    };
    let (mut first, mut second) = (
        builder().script("main", old).build(),
        builder().script("main", new).build(),
    );
    first.task("main").start(old, n);
    gauge.count(|| {
        (0..3).for_each(|_| _ = first.tick());
        second.load(&first.save().unwrap()).unwrap();
        (0..3).for_each(|_| _ = second.tick());
    });
    assert!(second.live() > 0);
    gauge.read(n)
}

/// Takes turns with a permit if it `works`, and else sleeps.
async fn helper(s: Script, works: bool) {
    if works {
        drop(s.acquire(0, 1).await);
    }
    s.wait(Duration::MAX).await;
}

async fn start_helpers(s: &Script, n: u32, works: bool) {
    s.call(|cx| (0..n).for_each(|_| _ = cx.task("helper").start(helper, works)))
        .await;
}

async fn started(s: Script, n: u32) {
    start_helpers(&s, n, false).await;
    let count_down = async |left: &mut u32| {
        *left -= 1;
        if *left == 0 { Break(()) } else { Continue(()) }
    };
    s.repeat("rounds", n, count_down).await;
    s.wait(9).await;
}

async fn permits(s: Script, n: u32) {
    let _first = s.acquire(0, 1).await;
    start_helpers(&s, n, true).await;
    s.wait(4).await;
}

async fn stages<const NEW: bool>(s: Script, n: u32) {
    let body = async || {
        if NEW {
            s.get(|()| ()).await;
        }
        s.wait(9).await;
    };
    join_all((0..n).map(|arm| s.stage(arm.to_string(), body))).await;
}

async fn finished<const NEW: bool>(s: Script, n: u32) {
    if NEW {
        s.get(|()| ()).await;
    }
    for stage in 0..n {
        s.stage(stage.to_string(), async || ()).await;
    }
    s.wait(9).await;
}

async fn freezes(s: Script, n: u32) {
    let _held = Vec::from_iter((0..n).map(|_| s.freeze(Owner::new(1))));
    s.wait(9).await;
}

async fn loops(s: Script, n: u32) {
    let round = async |(): &mut ()| s.stage("step", async || s.wait(1).await).await;
    join_all((0..n).map(|arm| s.repeat(arm.to_string(), (), round))).await;
}

async fn abandoned(s: Script, n: u32) {
    let body = async || {
        s.stage("first", async || ()).await;
        s.wait(9).await;
    };
    race(
        race_all((0..n).map(|arm| s.stage(arm.to_string(), body))),
        s.wait(1),
    )
    .await;
    s.wait(9).await;
}
