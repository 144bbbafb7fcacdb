//! Channels, a signal, a watch, a semaphore and callbacks, which must lose no message, permit or wake.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;

use super::acts::{Actor, Ending, run};
use super::checks;
use super::cotick::sync::{Receiver, Semaphore, Sender, Signal, Watch, channel, unbounded};
use super::cotick::{Reply, callback};
use super::stage::{count, stage};
use super::traps::{self, Probe};
use crate::program::{CHANNELS, Node, Site, SyncAct, SyncCall};
use crate::trace::note;

const PERMITS: usize = 2;

struct Channel {
    sender: RefCell<Option<Sender<Probe>>>,
    receiver: RefCell<Option<Receiver<Probe>>>,
    sent: RefCell<BTreeSet<u64>>,
    received: RefCell<BTreeSet<u64>>,
}

pub struct Objects {
    channels: [Channel; CHANNELS as usize],
    signal: RefCell<Signal<Probe>>,
    /// Its value holds how often it has been set.
    watch: RefCell<Option<Watch<Probe>>>,
    sets: Cell<u64>,
    semaphore: Semaphore,
    replies: RefCell<VecDeque<Reply<Probe>>>,
}

impl Objects {
    pub fn new() -> Self {
        Self {
            channels: [channel(1), channel(3), unbounded()].map(|(sender, receiver)| Channel {
                sender: Some(sender).into(),
                receiver: Some(receiver).into(),
                sent: RefCell::default(),
                received: RefCell::default(),
            }),
            signal: RefCell::default(),
            watch: RefCell::default(),
            sets: Cell::default(),
            semaphore: Semaphore::new(PERMITS),
            replies: RefCell::default(),
        }
    }

    fn signal(&self) -> Signal<Probe> {
        self.signal.borrow().clone()
    }

    fn watch(&self) -> Watch<Probe> {
        self.watch
            .borrow_mut()
            .get_or_insert_with(|| Watch::new(Probe::new("state", 0)))
            .clone()
    }

    /// Once every future is gone.
    pub fn check_and_clear(&self) {
        assert_eq!(self.semaphore.available(), PERMITS, "a permit was lost");
        for channel in &self.channels {
            channel.sender.take();
            let Some(receiver) = channel.receiver.take() else {
                continue;
            };
            while channel.receive(receiver.try_recv()) != 0 {}
            // A waker that panics takes the message with it that was on its way out of the call.
            let is_whole = channel.sent.borrow().is_subset(&channel.received.borrow());
            assert!(
                is_whole || stage().traps.has_sprung(Site::Wake),
                "a message was lost"
            );
        }
        drop((self.signal.take(), self.watch.take(), self.replies.take()));
    }
}

impl Channel {
    /// Gives the message's number, or zero.
    fn receive(&self, message: Option<Probe>) -> u64 {
        let Some(message) = message else { return 0 };
        assert!(
            self.received.borrow_mut().insert(message.value),
            "a message came twice"
        );
        message.value
    }

    fn note_send(&self, message: u64, is_sent: bool) -> u64 {
        self.sent.borrow_mut().extend(is_sent.then_some(message));
        is_sent.into()
    }
}

fn message() -> Probe {
    Probe::new("message", count())
}

pub fn call(call: SyncCall) {
    let objects = &stage().sync;
    let channel = |number: u32| &objects.channels[number as usize];
    match call {
        SyncCall::Emit => objects.signal().emit(Probe::new(None, count())),
        SyncCall::RenewSignal => drop(objects.signal.take()),
        SyncCall::SetWatch => {
            objects.sets.update(|sets| sets + 1);
            objects.watch().set(Probe::new("state", objects.sets.get()));
        }
        SyncCall::GetWatch => {
            let latest = objects.sets.get();
            assert_eq!(
                objects.watch().get().value,
                latest,
                "a watch gives an old value"
            );
        }
        SyncCall::TryAcquire => note!("  {}", objects.semaphore.try_acquire().is_some()),
        SyncCall::TrySend(number) => {
            let Some(sender) = channel(number).sender.borrow().clone() else {
                return;
            };
            let message = message();
            note!(
                "  {}",
                channel(number).note_send(message.value, sender.try_send(message).is_ok())
            );
        }
        SyncCall::TryRecv(number) => {
            let Some(receiver) = channel(number).receiver.borrow().clone() else {
                return;
            };
            note!(
                "  {} of {}",
                channel(number).receive(receiver.try_recv()),
                receiver.len()
            );
        }
        SyncCall::DropSender(number) => drop(channel(number).sender.take()),
        SyncCall::DropReceiver(number) => drop(channel(number).receiver.take()),
        SyncCall::Reply(answers) => {
            let Some(reply) = objects.replies.borrow_mut().pop_front() else {
                return;
            };
            note!("  {:?}", answers.then(|| reply.send(message())));
        }
    }
}

pub async fn perform(actor: &Actor, act: SyncAct, block: &[Node], sum: u64) -> Ending {
    let objects = &stage().sync;
    let channel = |number: u32| &objects.channels[number as usize];
    Ok(match act {
        SyncAct::Once => {
            let once = objects.signal().once();
            once.await.value
        }
        SyncAct::Subscribe(count) => {
            let (receiver, mut total) = (objects.signal().subscribe(), 0);
            for _ in 0..count {
                total += receiver.recv().await.map_or(0, |message| message.value);
            }
            total
        }
        SyncAct::Watch(factor) => {
            let seen = Rc::new(Cell::new(None));
            let checked = seen.clone();
            let _expected =
                checks::expect(actor, move || seen.get() != Some(stage().sync.sets.get()));
            let wait = objects.watch().until(|state| {
                assert!(
                    checked.replace(Some(state.value)) < Some(state.value),
                    "a stale check"
                );
                traps::spring(Site::Closure);
                (state.value + 1).is_multiple_of(factor)
            });
            let value = wait.await.value;
            assert_eq!(Some(value), checked.get());
            value
        }
        SyncAct::Acquire => {
            let _permit = objects.semaphore.acquire().await;
            note!("{}: has a permit", actor.path);
            return run(actor, block, sum).await;
        }
        SyncAct::Send(number) => {
            let Some(sender) = channel(number).sender.borrow().clone() else {
                return Ok(0);
            };
            let message = message();
            channel(number).note_send(message.value, sender.send(message).await.is_ok())
        }
        SyncAct::Recv(number) => {
            let Some(receiver) = channel(number).receiver.borrow().clone() else {
                return Ok(0);
            };
            channel(number).receive(receiver.recv().await)
        }
        SyncAct::Callback => {
            let answer = callback(|reply| {
                objects.replies.borrow_mut().push_back(reply);
                traps::spring(Site::Closure);
                Probe::new("registration", 0)
            });
            answer.await.map_or(0, |message| message.value)
        }
    })
}
