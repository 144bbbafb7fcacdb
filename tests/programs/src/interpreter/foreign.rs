//! Polls futures as other libraries do: with wakers of their own, by hand, and in one task after another.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, VecDeque};
use std::future::poll_fn;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};

use futures::stream::{FuturesUnordered, StreamExt};
use futures::task::AtomicWaker;

use super::acts::{Actor, Ending, Running, mix, run};
use super::stage::{Caller, count, stage};
use super::traps::{self, Probe, contain};
use crate::allowed::{self, Allowed};
use crate::program::{Block, Site, Waking};
use crate::trace::note;

/// Later futures are dropped. Each may come to hold the one before it, which takes stack.
const MOST_SHELVED: u32 = 30;

/// Futures and wakers that any code may take.
#[derive(Default)]
pub struct Shelf {
    futures: RefCell<VecDeque<Running<'static>>>,
    /// How many futures have been offered to it.
    pub shelved: Cell<u32>,
    /// These outlast all else, and are then dropped, so that every leak is cotick's.
    forgotten: RefCell<Vec<Running<'static>>>,
    parked: RefCell<Vec<Waker>>,
    /// The `Stranger` wakers that have been called since the host's last call.
    strangers: RefCell<BTreeSet<u64>>,
}

impl Shelf {
    pub fn take(&self) -> Option<Running<'static>> {
        self.futures.borrow_mut().pop_front()
    }

    pub fn forget_oldest(&self) {
        let oldest = self.take();
        self.forgotten.borrow_mut().extend(oldest);
    }

    /// Each waker is called by reference or by value in turn.
    pub fn wake_parked(&self) {
        for (waker, place) in self.parked.take().into_iter().zip(0..) {
            if place % 2 == 0 {
                waker.wake()
            } else {
                waker.wake_by_ref()
            }
        }
    }

    pub fn clear(&self) {
        _ = contain(|| {
            drop((
                self.futures.take(),
                self.parked.take(),
                self.forgotten.take(),
            ))
        });
    }
}

/// Traces the strangers' wakes in one event, as their order and number are not promised.
pub fn note_strangers() {
    let called = stage().shelf.strangers.take();
    if !called.is_empty() {
        note!("these strangers' wakers were called: {called:?}");
    }
}

/// Another library's waker.
fn waker(on_wake: impl Fn() + Send + Sync + 'static) -> Waker {
    struct Foreign<F>(F, #[expect(dead_code, reason = "only dropped")] Probe);
    impl<F: Fn()> Wake for Foreign<F> {
        fn wake(self: Arc<Self>) {
            self.0();
            traps::spring(Site::Wake);
        }
    }
    Arc::new(Foreign(on_wake, Probe::new(None, 0))).into()
}

/// Polls a future once, and gives it back unless it has ended.
fn poll(mut future: Running<'static>, waking: Waking, own: &Waker) -> Option<Running<'static>> {
    let (relayed, number) = (own.clone(), count());
    let waker = match waking {
        Waking::Own => relayed,
        Waking::Relayed => waker(move || relayed.wake_by_ref()),
        Waking::Stranger => waker(move || _ = stage().shelf.strangers.borrow_mut().insert(number)),
        Waking::Noop => Waker::noop().clone(),
    };
    future
        .as_mut()
        .poll(&mut Context::from_waker(&waker))
        .is_pending()
        .then_some(future)
}

/// A block as a future that may go from task to task.
fn detached(actor: &Actor, block: Block) -> Running<'static> {
    let actor = Actor {
        is_attended: false,
        ..actor.under("detached")
    };
    let mut future = Box::pin(async move { run(&actor, &block, 0).await });
    // The tasks that have polled it, and so may have made its waits. `None` is one that is not known.
    let mut makers = BTreeSet::<Option<usize>>::new();
    Box::pin(poll_fn(move |context| {
        let stage = stage();
        let has_lost_maker = makers
            .iter()
            .any(|maker| maker.is_none_or(|it| stage.traps.is_dropped(it)));
        if has_lost_maker && stage.homes.iter().any(|home| home.ledger.is_warped.get()) {
            allowed::meet(Allowed::WaitOutlivesMaker);
        }
        makers.insert(stage.running.get());
        future.as_mut().poll(context)
    }))
}

pub async fn poll_once(actor: &Actor, waking: Waking, block: Block) -> Option<Running<'static>> {
    poll_fn(|context| {
        Poll::Ready(poll(
            detached(actor, block.clone()),
            waking,
            context.waker(),
        ))
    })
    .await
}

pub fn shelve(future: Option<Running<'static>>) {
    let shelf = &stage().shelf;
    if shelf.shelved.replace(shelf.shelved.get() + 1) < MOST_SHELVED {
        shelf.futures.borrow_mut().extend(future);
    }
}

fn poll_in_call(future: Running<'static>, waking: Waking) {
    let parked = stage().shelf.parked.borrow().last().cloned();
    shelve(poll(
        future,
        waking,
        parked.as_ref().unwrap_or(Waker::noop()),
    ));
}

pub fn begin(caller: Caller, waking: Waking, block: Block) {
    poll_in_call(detached(&Actor::task(caller), block), waking);
}

pub fn poll_oldest(waking: Waking) {
    stage()
        .shelf
        .take()
        .into_iter()
        .for_each(|future| poll_in_call(future, waking));
}

pub async fn take_oldest() -> Ending {
    let Some(future) = stage().shelf.take() else {
        return Ok(0);
    };
    future.await
}

pub fn park(waker: &Waker) {
    stage().shelf.parked.borrow_mut().push(waker.clone());
}

/// Is pending once, and shows `with_waker` the waker of that poll.
pub async fn suspend(with_waker: fn(&Waker)) {
    let mut with_waker = Some(with_waker);
    poll_fn(
        |context| match with_waker.take().inspect(|it| it(context.waker())) {
            Some(_) => Poll::Pending,
            None => Poll::Ready(()),
        },
    )
    .await;
}

/// The arms of a combinator that have been woken, and not polled since.
#[derive(Clone, Default)]
struct Woken(Arc<Mutex<BTreeSet<usize>>>);

impl Woken {
    fn with<R>(&self, act: impl FnOnce(&mut BTreeSet<usize>) -> R) -> R {
        act(&mut self.0.lock().expect("nothing panics under the lock"))
    }
}

/// Each arm keeps one waker. The woken are polled in the order of the arms, not of their wakes.
pub async fn select(actor: &Actor, blocks: &[Block], sum: u64) -> Ending {
    let (woken, task) = (Woken::default(), Arc::new(AtomicWaker::new()));
    let mut arms = Vec::from_iter(blocks.iter().enumerate().map(|(index, block)| {
        woken.with(|woken| woken.insert(index));
        let (woken, task) = (woken.clone(), task.clone());
        let waker = waker(move || {
            woken.with(|woken| woken.insert(index));
            task.wake();
        });
        (run(actor, block, sum), waker)
    }));
    poll_fn(|context| {
        task.register(context.waker());
        for (index, (arm, waker)) in arms.iter_mut().enumerate() {
            if woken.with(|woken| woken.remove(&index))
                && let Poll::Ready(ending) = arm.as_mut().poll(&mut Context::from_waker(waker))
            {
                return Poll::Ready(Ok(mix((index, ending?))));
            }
        }
        Poll::Pending
    })
    .await
}

/// Each arm gets a new waker at each poll.
pub async fn unordered(actor: &Actor, count: u32, blocks: &[Block], mut sum: u64) -> Ending {
    let woken = Woken::default();
    // A `FuturesUnordered` would leak the other arms if the destructor of one panicked.
    let mut bodies = Vec::from_iter(blocks.iter().map(|block| run(actor, block, sum)));
    let mut arms =
        FuturesUnordered::from_iter(bodies.iter_mut().enumerate().map(|(index, arm)| {
            let woken = woken.clone();
            poll_fn(move |context| {
                if woken.with(|woken| woken.remove(&index) && !woken.is_empty()) {
                    allowed::meet(Allowed::OrderOfForeignWakes);
                }
                let (woken, own) = (woken.clone(), context.waker().clone());
                let waker = waker(move || {
                    woken.with(|woken| woken.insert(index));
                    own.wake_by_ref();
                });
                arm.as_mut().poll(&mut Context::from_waker(&waker))
            })
        }));
    for _ in 0..count {
        let Some(ending) = arms.next().await else {
            break;
        };
        sum = mix((sum, ending?));
    }
    Ok(sum)
}
