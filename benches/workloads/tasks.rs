//! The tasks of the workloads, written once for every runtime.

use std::cell::Cell;

use futures::StreamExt;
use futures::stream::FuturesUnordered;

use super::runtimes::Cx;
use crate::harness::dice::Dice;

/// Touches the world in every tick.
pub async fn busy(cx: impl Cx, id: u32) {
    loop {
        cx.touch(id);
        cx.wait(1).await;
    }
}

/// Touches the world after waits of 1 to 120 ticks, each rolled afresh.
pub async fn patrol(cx: impl Cx, id: u32) {
    let mut dice = Dice::new(id);
    loop {
        cx.touch(id);
        cx.wait(dice.roll(1, 120)).await;
    }
}

/// Keeps `waits` waits of 1 to 120 ticks in one `FuturesUnordered`. For each that ends, it touches the world and adds
/// another.
pub async fn unordered(cx: impl Cx, waits: u32) {
    let wait = async |id: u32, mut dice: Dice| {
        cx.wait(dice.roll(1, 120)).await;
        (id, dice)
    };
    let mut set: FuturesUnordered<_> = (0..waits).map(|id| wait(id, Dice::new(id))).collect();
    while let Some((id, dice)) = set.next().await {
        cx.touch(id);
        set.push(wait(id, dice));
    }
}

/// Touches the world in two ticks in a row, and ends.
pub async fn spark(cx: impl Cx, id: u32) {
    cx.touch(id);
    cx.wait(1).await;
    cx.touch(id);
}

/// Sleeps for longer than any benchmark runs, until one of 3,600 different ticks.
pub async fn sleeper(cx: impl Cx, id: u32) {
    let _counted = CountsItsDrop;
    cx.touch(id);
    cx.wait((1 << 30) + Dice::new(id).roll(1, 3_600)).await;
    cx.touch(id);
}

/// How many started sleepers have been dropped on this thread.
pub fn sleepers_dropped() -> u64 {
    DROPPED.get()
}

thread_local! {
    static DROPPED: Cell<u64> = const { Cell::new(0) };
}

struct CountsItsDrop;

impl Drop for CountsItsDrop {
    #[inline]
    fn drop(&mut self) {
        DROPPED.set(DROPPED.get() + 1);
    }
}
