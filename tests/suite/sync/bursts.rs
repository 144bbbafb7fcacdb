//! Memory comes back after a burst, and stays for waves.

use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use cotick::callback;
use cotick::sync::{Semaphore, Signal, Watch, channel, unbounded};

use crate::support::{allocations, allocations_in, live_bytes};

const BURST: usize = 20_000;
/// More than a buffer is ever kept for.
const FLOOD: usize = 40_000;
const MAY_STAY: isize = 250_000;

fn poll<F: Future + Unpin>(future: &mut F) -> Poll<F::Output> {
    Pin::new(future).poll(&mut Context::from_waker(Waker::noop()))
}

/// Puts `n` waits in line, in a list that has room for them.
fn line_up<F: Future + Unpin>(waits: &mut Vec<F>, n: usize, wait: impl Fn() -> F) {
    waits.extend((0..n).map(|_| wait()));
    assert!(waits.iter_mut().all(|wait| poll(wait).is_pending()));
}

fn finish<F: Future + Unpin>(mut waits: impl Iterator<Item = F>) {
    assert!(waits.all(|mut wait| poll(&mut wait).is_ready()));
}

/// Holds `load`, which passes that many items through a handle, to each rule in turn.
#[track_caller]
fn assert_frees_a_burst_and_keeps_waves(mut load: impl FnMut(usize)) {
    let start = live_bytes();
    let held = || live_bytes() - start;
    load(BURST);
    assert!(held() < MAY_STAY, "a burst left {} bytes", held());

    let mut wave = |size, light_ticks| {
        (0..light_ticks).for_each(|_| load(10));
        load(size);
    };
    wave(BURST, 300);
    let before = allocations();
    for (size, light_ticks) in [(BURST, 300), (BURST / 2, 0), (BURST - 1, 300), (BURST, 7)] {
        wave(size, light_ticks);
    }
    assert_eq!(allocations() - before, 0, "waves allocated");

    wave(1, 1_000);
    assert!(held() < MAY_STAY, "light use left {} bytes", held());

    for _ in 0..2 {
        load(FLOOD);
        assert!(held() < MAY_STAY, "a flood left {} bytes", held());
    }
}

#[test]
fn messages_free_a_burst_and_keep_room_for_waves() {
    let (sender, receiver) = unbounded();
    assert_frees_a_burst_and_keeps_waves(|n| {
        (0..n).for_each(|message| sender.try_send([message; 8]).unwrap());
        assert!((0..n).all(|message| receiver.try_recv() == Some([message; 8])));
    });
}

#[test]
fn waiting_senders_free_a_burst_and_keep_room_for_waves() {
    let (sender, receiver) = channel(1);
    sender.try_send(0_u64).unwrap();
    let mut waits = Vec::with_capacity(FLOOD);
    assert_frees_a_burst_and_keeps_waves(|n| {
        line_up(&mut waits, n, || sender.send(1));
        assert!((0..n).all(|_| receiver.try_recv().is_some()));
        finish(waits.drain(..));
    });
}

#[test]
fn receivers_out_of_turn_free_a_burst_and_keep_room_for_waves() {
    let (sender, receiver) = unbounded();
    let mut waits = Vec::with_capacity(FLOOD);
    assert_frees_a_burst_and_keeps_waves(|n| {
        line_up(&mut waits, n, || receiver.recv());
        (0..n).for_each(|message| sender.try_send(message).unwrap());
        for (message, mut wait) in waits.drain(..).enumerate().rev() {
            assert_eq!(poll(&mut wait), Poll::Ready(Some(message)));
        }
    });
}

#[test]
fn listeners_free_a_burst_and_keep_room_for_waves() {
    let signal = Signal::new();
    let mut waits = Vec::with_capacity(FLOOD);
    assert_frees_a_burst_and_keeps_waves(|n| {
        line_up(&mut waits, n, || signal.once());
        signal.emit([0_u64; 4]);
        finish(waits.drain(..));
    });
}

#[test]
fn waiters_for_a_permit_free_a_burst_and_keep_room_for_waves() {
    let semaphore = Semaphore::new(1);
    let mut waits = Vec::with_capacity(FLOOD);
    assert_frees_a_burst_and_keeps_waves(|n| {
        let permit = semaphore.try_acquire();
        line_up(&mut waits, n, || semaphore.acquire());
        drop(permit);
        finish(waits.drain(..));
    });
}

#[test]
fn waiters_on_a_watch_free_a_burst_and_keep_room_for_waves() {
    let watch = Watch::new(0);
    let mut waits = Vec::with_capacity(FLOOD);
    assert_frees_a_burst_and_keeps_waves(|n| {
        watch.set(0);
        line_up(&mut waits, n, || watch.until(|&value| value == 1));
        watch.set(1);
        finish(waits.drain(..));
    });
}

#[test]
fn waiters_who_give_up_free_a_burst_and_keep_room_for_waves() {
    fn give_up<F: Future + Unpin>(wait: impl Fn() -> F) {
        let mut waits = Vec::with_capacity(FLOOD);
        assert_frees_a_burst_and_keeps_waves(|n| {
            line_up(&mut waits, n, &wait);
            waits.clear();
        });
    }
    let (signal, watch, semaphore) = (Signal::<u64>::new(), Watch::new(0), Semaphore::new(0));
    let (sender, receiver) = channel(1);
    give_up(|| signal.once());
    give_up(|| watch.until(|&value| value == 1));
    give_up(|| semaphore.acquire());
    give_up(|| receiver.recv());
    sender.try_send(0_u64).unwrap();
    give_up(|| sender.send(1));
}

#[test]
fn a_crowd_that_was_woken_again_and_again_leaves_nothing_when_it_is_dropped() {
    let (signal, watch, before) = (Signal::new(), Watch::new(0), live_bytes());
    let (mut listeners, mut watchers) = (Vec::new(), Vec::new());
    line_up(&mut listeners, FLOOD, || signal.once());
    line_up(&mut watchers, FLOOD, || watch.until(|&value| value < 0));
    for round in 0..3_i64 {
        signal.emit(round);
        for listener in &mut listeners {
            assert_eq!(poll(listener), Poll::Ready(round));
            *listener = signal.once();
        }
        watch.set(round);
        assert!(watchers.iter_mut().all(|wait| poll(wait).is_pending()));
    }
    drop((listeners, watchers));
    assert!(live_bytes() - before < MAY_STAY);
}

#[test]
fn dropped_subscribers_leave_nothing_whether_or_not_the_signal_emits() {
    let signal = Signal::new();
    let (_stays, before) = (signal.subscribe(), live_bytes());
    for (n, emits_before, emits_after) in [(200_000, 1, 1), (BURST, 0, 0), (BURST, 3, 0)] {
        let crowd: Vec<_> = (0..n).map(|_| signal.subscribe()).collect();
        (0..emits_before).for_each(|_| signal.emit(0_u64));
        drop(crowd);
        (0..emits_after).for_each(|_| signal.emit(0));
        assert!(live_bytes() - before < MAY_STAY);
    }
}

#[test]
fn steady_emits_to_a_crowd_of_subscribers_allocate_nothing() {
    let signal = Signal::new();
    let crowd: Vec<_> = (0..BURST).map(|_| signal.subscribe()).collect();
    let round = |value: u64| {
        signal.emit(value);
        assert!(crowd.iter().all(|log| log.try_recv() == Some(value)));
    };
    round(0);
    assert_eq!(allocations_in(|| (1..4).for_each(round)), 0);
}

#[test]
fn abandoned_callbacks_leave_nothing() {
    let before = live_bytes();
    let mut replies = Vec::new();
    let waits: Vec<_> = (0..FLOOD)
        .map(|_| callback(|reply| replies.push(reply)))
        .collect();
    drop(waits);
    assert!(replies.into_iter().all(|reply| !reply.send(0_u64)));
    assert!(live_bytes() - before < MAY_STAY);
}

#[test]
fn waves_on_top_of_a_crowd_that_stays_come_to_allocate_nothing() {
    let signal = Signal::<()>::new();
    let _crowd: Vec<_> = (0..BURST / 4).map(|_| signal.once()).collect();
    let mut waits = Vec::with_capacity(FLOOD);
    let mut waves = |count| {
        for _ in 0..count {
            line_up(&mut waits, BURST / 2, || signal.once());
            waits.clear();
        }
    };
    waves(4);
    let before = allocations();
    waves(4);
    assert_eq!(allocations() - before, 0);
}

#[test]
fn a_burst_that_builds_up_while_it_is_served_is_given_back() {
    let (semaphore, before) = (Semaphore::new(0), live_bytes());
    let mut waits = Vec::new();
    for _ in 0..20 {
        line_up(&mut waits, 2_000, || semaphore.acquire());
        waits.drain(..1_000);
    }
    drop(waits);
    assert!(live_bytes() - before < MAY_STAY);
}

#[test]
fn a_burst_far_above_the_waves_is_given_back() {
    let ((sender, receiver), before) = (unbounded(), live_bytes());
    for n in [2_000, 2_000, BURST] {
        (0..n).for_each(|_| sender.try_send([0_u64; 8]).unwrap());
        while receiver.try_recv().is_some() {}
    }
    assert!(live_bytes() - before < MAY_STAY);
}

#[test]
fn a_receiver_that_never_resumes_keeps_one_message_and_no_more() {
    let (sender, receiver) = unbounded();
    let mut paused = receiver.recv();
    assert!(poll(&mut paused).is_pending());
    sender.try_send(0).unwrap();
    let (mut waits, before) = (Vec::with_capacity(2), live_bytes());
    for message in 1..BURST {
        line_up(&mut waits, 2, || receiver.recv());
        [message; 2]
            .into_iter()
            .for_each(|message| sender.try_send(message).unwrap());
        finish(waits.drain(..).rev());
    }
    assert!(live_bytes() - before < 2_000);
    assert_eq!(poll(&mut paused), Poll::Ready(Some(0)));
}

/// The n-th receiver who is still waiting has the n-th message, whoever resumes or leaves.
#[test]
fn a_crowd_of_receivers_resumes_and_leaves_in_any_order() {
    let (sender, receiver) = unbounded();
    let (mut waits, mut messages, mut dice) = (Vec::new(), Vec::new(), 1_u64);
    for message in 0..30_000 {
        dice = dice.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        let (choice, roll) = (dice >> 60, (dice >> 20) as u32 as usize);
        let is_rising = message % 10_000 < 4_000;
        if waits.is_empty() || choice < if is_rising { 14 } else { 3 } {
            let mut wait = receiver.recv();
            assert!(poll(&mut wait).is_pending());
            waits.push(wait);
            sender.try_send(message).unwrap();
            messages.push(message);
            continue;
        }
        let at = roll % waits.len();
        let mut wait = waits.remove(at);
        if choice % 2 == 0 {
            assert_eq!(poll(&mut wait), Poll::Ready(Some(messages.remove(at))));
        } else {
            drop(wait);
            assert_eq!(receiver.try_recv(), messages.pop());
        }
    }
}
