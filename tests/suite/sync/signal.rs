//! Signals.

use std::task::Poll;

use cotick::sync::Signal;
use futures::FutureExt;

use super::Polled;
use super::channel::drain;
use crate::support::{Drops, allocations_in, live_bytes};

#[test]
fn once_listens_from_the_call_and_keeps_the_first_value() {
    let signal = Signal::new();
    signal.emit(1);
    let mut unpolled = Polled::new(signal.once());
    let waiting = Polled::waiting(signal.once());
    signal.emit(2);
    let mut late = Polled::waiting(signal.once());
    late.assert_waiting();
    signal.clone().emit(3);
    assert_eq!(
        (unpolled.poll(), waiting.finish(), late.finish()),
        (Poll::Ready(2), 2, 3)
    );
}

#[test]
fn each_subscriber_gets_every_later_value() {
    let signal = Signal::new();
    let (early, gone) = (signal.subscribe(), signal.subscribe());
    signal.emit(1);
    let late = signal.subscribe();
    drop(gone);
    (2..=3).for_each(|value| signal.emit(value));
    assert_eq!([drain(&early), drain(&late)], [vec![1, 2, 3], vec![2, 3]]);
}

#[test]
fn a_subscription_ends_with_the_last_signal_even_while_a_once_waits() {
    let signal = Signal::<u8>::new();
    let (log, mut once) = (signal.subscribe(), Polled::waiting(signal.once()));
    let mut next = Polled::waiting(log.recv());
    drop(signal.clone());
    next.assert_waiting();
    drop(signal);
    assert_eq!(next.finish(), None);
    once.assert_waiting();
}

#[test]
fn a_signal_keeps_no_copy_of_a_value() {
    let (drops, signal) = (Drops::new(), Signal::new());
    signal.emit(drops.token());
    assert_eq!(drops.count(), 1);
    let once = signal.once();
    drop(signal.subscribe());
    signal.emit(drops.token());
    assert_eq!(drops.count(), 1);
    drop(once);
    assert_eq!(drops.count(), 2);
}

#[test]
fn steady_emits_and_abandoned_waits_allocate_nothing() {
    let signal = Signal::new();
    let log = signal.subscribe();
    let round = |value| {
        let mut crowd = [(); 9].map(|()| signal.once());
        assert!(crowd.iter_mut().all(|once| once.now_or_never().is_none()));
        drop(signal.once());
        signal.emit(value);
        assert_eq!(crowd.map(FutureExt::now_or_never), [Some(value); 9]);
        assert_eq!(log.try_recv(), Some(value));
    };
    round(0);
    assert_eq!(allocations_in(|| (1..1000).for_each(round)), 0);
}

#[test]
fn dropped_subscribers_do_not_pile_up_on_a_silent_signal() {
    let signal = Signal::new();
    let kept = signal.subscribe();
    let before = live_bytes();
    (0..10_000).for_each(|_| drop(signal.subscribe()));
    assert!(
        live_bytes() - before < 2048,
        "{} bytes",
        live_bytes() - before
    );
    signal.emit(1);
    assert_eq!(drain(&kept), [1]);
}
