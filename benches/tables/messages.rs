//! What a message costs on a cotick channel under cotick's scheduler, and on tokio's `mpsc` under a
//! `LocalSet`. Each run includes its two spawns, which the number of messages makes negligible.

use std::cell::Cell;
use std::pin::Pin;
use std::rc::Rc;

use crate::generators;
use crate::harness::meter::measured;
use crate::harness::table::{Case, Row, Sample, mix};
use crate::measure::{Results, Table};

pub fn table() -> Table {
    let streams = [
        case("cotick", 1, stream::<Cotick>),
        case("peer", 1, stream::<Tokio>),
    ];
    let rallies = [
        case("cotick", 2, ping_pong::<Cotick>),
        case("peer", 2, ping_pong::<Tokio>),
    ];
    let long = generators::cases(100, |generators, items| generators * items);
    let short = generators::cases(100_000, |generators, _| generators);
    #[rustfmt::skip]
    let mut rows = [
        Row::new("stream", "a message, streamed through a channel of 64; tokio's `mpsc`", 20_000, streams),
        Row::new("ping-pong", "a message, in ping-pong between two tasks; tokio's `mpsc`", 20_000, rallies),
        Row::new("long", "an item of a long generator; genawaiter's `rc`", 10_000, long),
        Row::new("short", "a generator of four items, made and drained; genawaiter's `rc`", 4, short),
    ];
    for case in rows.iter_mut().flat_map(|row| &mut row.cases) {
        case.counted = case.name != "hand";
    }
    let header = "Work; peer | ns: cotick | peer | an iterator by hand | cotick ÷ peer | Instructions: cotick | peer";
    let cells = |results: &Results| {
        let [cotick, peer, hand] = ["cotick", "peer", "hand"].map(|case| results.best(case));
        let counts = ["cotick", "peer"].map(|case| results.instructions(case));
        [&[cotick, peer, hand, cotick / peer][..], &counts].concat()
    };
    Table {
        samples: 5,
        ..Table::new("messages", header, 5, rows, cells)
    }
}

/// `run` passes each message `legs` times, and gives the checksum of what arrived.
fn case(name: &'static str, legs: u64, run: fn(u64) -> u64) -> Case {
    Case::new(name, move |messages| {
        let (messages, mut checksum) = (u64::from(messages), 0);
        let elapsed = measured(&mut || checksum = run(messages));
        assert_eq!(
            checksum,
            (0..messages).fold(0, mix),
            "{name} delivered other messages"
        );
        Sample::timed(elapsed, legs * messages, checksum)
    })
}

type Job = Pin<Box<dyn Future<Output = ()>>>;

/// A bounded channel and the executor that goes with it.
trait Library: 'static {
    type Sender;
    type Receiver;

    fn channel(capacity: usize) -> (Self::Sender, Self::Receiver);
    fn send(to: &Self::Sender, message: u64) -> impl Future<Output = Result<(), impl Sized>>;
    fn recv(from: &mut Self::Receiver) -> impl Future<Output = Option<u64>>;
    /// Runs each job as a task, until both have ended.
    fn run(jobs: [Job; 2]);
}

struct Cotick;

impl Library for Cotick {
    type Sender = cotick::sync::Sender<u64>;
    type Receiver = cotick::sync::Receiver<u64>;

    fn channel(capacity: usize) -> (Self::Sender, Self::Receiver) {
        cotick::sync::channel(capacity)
    }

    fn send(to: &Self::Sender, message: u64) -> impl Future<Output = Result<(), impl Sized>> {
        to.send(message)
    }

    fn recv(from: &mut Self::Receiver) -> impl Future<Output = Option<u64>> {
        from.recv()
    }

    fn run(jobs: [Job; 2]) {
        let mut scheduler = cotick::Scheduler::<()>::new();
        for job in jobs {
            scheduler.spawn(|_| job);
        }
        while scheduler.tick().live > 0 {}
    }
}

struct Tokio;

impl Library for Tokio {
    type Sender = tokio::sync::mpsc::Sender<u64>;
    type Receiver = tokio::sync::mpsc::Receiver<u64>;

    fn channel(capacity: usize) -> (Self::Sender, Self::Receiver) {
        tokio::sync::mpsc::channel(capacity)
    }

    fn send(to: &Self::Sender, message: u64) -> impl Future<Output = Result<(), impl Sized>> {
        to.send(message)
    }

    fn recv(from: &mut Self::Receiver) -> impl Future<Output = Option<u64>> {
        from.recv()
    }

    fn run(jobs: [Job; 2]) {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .build()
            .unwrap();
        let tasks = tokio::task::LocalSet::new();
        for job in jobs {
            tasks.spawn_local(job);
        }
        runtime.block_on(tasks);
    }
}

/// Runs `producer` beside a task that receives to the end, and sends each message back if `echo`
/// is given. Returns the checksum of what that task received.
fn consume<L: Library>(
    producer: impl Future<Output = ()> + 'static,
    mut inbox: L::Receiver,
    echo: Option<L::Sender>,
) -> u64 {
    let result = Rc::new(Cell::new(0));
    let report = result.clone();
    let consumer = async move {
        let mut checksum = 0;
        while let Some(message) = L::recv(&mut inbox).await {
            checksum = mix(checksum, message);
            if let Some(echo) = &echo {
                assert!(L::send(echo, message).await.is_ok());
            }
        }
        report.set(checksum);
    };
    L::run([Box::pin(producer), Box::pin(consumer)]);
    result.get()
}

/// One task sends as fast as a channel with room for 64 lets it.
fn stream<L: Library>(messages: u64) -> u64 {
    let (outbox, inbox) = L::channel(64);
    let producer = async move {
        for message in 0..messages {
            assert!(L::send(&outbox, message).await.is_ok());
        }
    };
    consume::<L>(producer, inbox, None)
}

/// Two tasks take turns, so that every message wakes its receiver.
fn ping_pong<L: Library>(messages: u64) -> u64 {
    let (outbox, inbox) = L::channel(1);
    let (echo, mut echoes) = L::channel(1);
    let producer = async move {
        for message in 0..messages {
            assert!(L::send(&outbox, message).await.is_ok());
            assert_eq!(L::recv(&mut echoes).await, Some(message));
        }
    };
    consume::<L>(producer, inbox, Some(echo))
}
