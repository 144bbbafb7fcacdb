//! Crowds and bursts in `sync`, whose futures are polled by hand so that no scheduler is weighed.

use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use cotick::sync::{Semaphore, Signal, unbounded};

use super::gauge::Gauge;
use crate::harness::dice::Dice;
use crate::harness::table::Sample;

/// Calls are counted this many at a time. A spike still stands out.
const BATCH: usize = 200;

fn poll<F: Future + Unpin>(future: &mut F) -> Poll<F::Output> {
    Pin::new(future).poll(&mut Context::from_waker(Waker::noop()))
}

fn in_line<F: Future + Unpin>(n: u32, wait: impl Fn() -> F) -> Vec<F> {
    let mut waits: Vec<F> = (0..n).map(|_| wait()).collect();
    assert!(waits.iter_mut().all(|wait| poll(wait).is_pending()));
    waits
}

fn finish<F: Future + Unpin>(gauge: &mut Gauge, mut waits: Vec<F>) {
    for batch in waits.chunks_mut(BATCH) {
        gauge.count(|| assert!(batch.iter_mut().all(|wait| poll(wait).is_ready())));
    }
}

/// n receivers of one channel are served, and resume in a random order.
pub fn receivers(mut gauge: Gauge, n: u32) -> Sample {
    let (sender, receiver) = unbounded();
    let (mut waits, mut dice) = (in_line(n, || receiver.recv()), Dice::new(0));
    for message in 0..n {
        sender.try_send(message).unwrap();
        waits.swap(message as usize, dice.roll(0, message) as usize);
    }
    finish(&mut gauge, waits);
    gauge.read(n)
}

/// A burst of n messages of 64 bytes is received.
pub fn channel(mut gauge: Gauge, n: u32) -> Sample {
    let (sender, receiver) = unbounded();
    for _ in 0..n {
        sender.try_send([0_u64; 8]).unwrap();
    }
    finish(&mut gauge, (0..n).map(|_| receiver.recv()).collect());
    gauge.read(n)
}

/// n listeners resume after one emit.
pub fn signal(mut gauge: Gauge, n: u32) -> Sample {
    let signal = Signal::new();
    let waits = in_line(n, || signal.once());
    signal.emit(0_u64);
    finish(&mut gauge, waits);
    gauge.read(n)
}

/// n listeners come and resume, twice.
pub fn signal_twice(mut gauge: Gauge, n: u32) -> Sample {
    let signal = Signal::new();
    for _ in 0..2 {
        let waits = in_line(n, || signal.once());
        signal.emit(0_u64);
        finish(&mut gauge, waits);
    }
    gauge.read(2 * n)
}

/// n listeners give up before any emit.
pub fn abandoned(mut gauge: Gauge, n: u32) -> Sample {
    let signal = Signal::<u64>::new();
    drop_in_batches(&mut gauge, in_line(n, || signal.once()));
    gauge.read(n)
}

/// n subscribers get one value, and are dropped.
pub fn subscribers(mut gauge: Gauge, n: u32) -> Sample {
    let signal = Signal::new();
    let receivers = (0..n).map(|_| signal.subscribe()).collect();
    signal.emit(0_u64);
    drop_in_batches(&mut gauge, receivers);
    gauge.read(n)
}

fn drop_in_batches<T>(gauge: &mut Gauge, mut items: Vec<T>) {
    while !items.is_empty() {
        gauge.count(|| items.truncate(items.len().saturating_sub(BATCH)));
    }
}

/// n waiters pass one permit along.
pub fn semaphore(mut gauge: Gauge, n: u32) -> Sample {
    let semaphore = Semaphore::new(1);
    let permit = semaphore.try_acquire();
    let waits = in_line(n, || semaphore.acquire());
    drop(permit);
    finish(&mut gauge, waits);
    gauge.read(n)
}
