//! Which arms of a `race_all` or a `join_all` are polled.
//!
//! A short list is polled whole, with its task's waker. In a long one each arm has a waker of its own, so a
//! poll costs only as much as the arms that were woken.

use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};

use crate::threads::{Mutex, lock};

/// A list of up to this many arms is short.
const FEW: usize = 32;

thread_local! {
    static POLLS_EVERY_ARM: Cell<bool> = const { Cell::new(false) };
}

/// Has every list polled whole while `poll` runs, as its arms may never call a waker.
#[inline(always)]
pub(crate) fn polling_every_arm<R>(poll: impl FnOnce() -> R) -> R {
    struct Reset(bool);

    impl Drop for Reset {
        #[inline(always)]
        fn drop(&mut self) {
            POLLS_EVERY_ARM.set(self.0);
        }
    }

    let _reset = Reset(POLLS_EVERY_ARM.replace(true));
    poll()
}

#[derive(Default)]
struct Wakes {
    /// For each arm, whether it is in `ahead` or `behind`, or has ended.
    is_listed: Vec<bool>,
    /// The arms that this poll has yet to come to or, between polls, the next.
    ahead: BinaryHeap<Reverse<usize>>,
    /// Those that were woken after this poll had passed them.
    behind: Vec<usize>,
    /// The arm that is being polled.
    polled: Option<usize>,
    /// Of whoever polls the list. Cloning or dropping a waker is user code, so the lock only sees an `Arc`.
    outer: Option<Arc<Waker>>,
}

impl Wakes {
    /// Moves on to the next arm that was woken. After the last, the poll is over.
    fn next(&mut self) -> Option<usize> {
        self.polled = self.ahead.pop().map(|arm| arm.0);
        match self.polled {
            Some(arm) => self.is_listed[arm] = false,
            None => self.ahead.extend(self.behind.drain(..).map(Reverse)),
        }
        self.polled
    }
}

struct ArmWaker {
    wakes: Arc<Mutex<Wakes>>,
    arm: usize,
}

impl Wake for ArmWaker {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        let mut wakes = lock(&self.wakes);
        if std::mem::replace(&mut wakes.is_listed[self.arm], true) {
            return;
        }
        match wakes.polled {
            Some(polled) if polled < self.arm => return wakes.ahead.push(Reverse(self.arm)),
            Some(_) => wakes.behind.push(self.arm),
            None => wakes.ahead.push(Reverse(self.arm)),
        }
        let outer = wakes.outer.clone();
        drop(wakes);
        outer.inspect(|outer| outer.wake_by_ref());
    }
}

/// The wakers of a long list.
struct OwnWakers {
    wakes: Arc<Mutex<Wakes>>,
    wakers: Box<[Waker]>,
}

impl OwnWakers {
    /// All arms count as woken.
    fn new(count: usize) -> Box<Self> {
        let wakes = Arc::new(Mutex::new(Wakes {
            is_listed: vec![true; count],
            ahead: (0..count).map(Reverse).collect(),
            ..Wakes::default()
        }));
        let waker = |arm| {
            let wakes = wakes.clone();
            Arc::new(ArmWaker { wakes, arm }).into()
        };
        let wakers = (0..count).map(waker).collect();
        Box::new(Self { wakes, wakers })
    }

    fn set_outer(&self, waker: &Waker) {
        let is_set = |outer: &Arc<Waker>| outer.will_wake(waker);
        if !lock(&self.wakes).outer.as_ref().is_some_and(is_set) {
            let new = Arc::new(waker.clone());
            let old = lock(&self.wakes).outer.replace(new);
            drop(old);
        }
    }
}

impl Drop for OwnWakers {
    /// An arm's waker may be kept, and must then wake nobody.
    fn drop(&mut self) {
        let outer = lock(&self.wakes).outer.take();
        drop(outer);
    }
}

pub(super) struct WokenArms {
    count: usize,
    own: Option<Box<OwnWakers>>,
}

impl WokenArms {
    pub fn new(count: usize) -> Self {
        Self { count, own: None }
    }

    /// Has `poll` poll the arms that may have something to do, in order, until it breaks. It gives
    /// `Continue(true)` for an arm that has ended.
    #[inline]
    pub fn poll<B>(
        &mut self,
        cx: &mut Context<'_>,
        mut poll: impl FnMut(usize, &mut Context<'_>) -> ControlFlow<B, bool>,
    ) -> ControlFlow<B> {
        // After a panic in an arm there are no wakers, so the next poll misses no arm.
        let own = self.own.take();
        if self.count <= FEW || POLLS_EVERY_ARM.get() {
            drop(own);
            return (0..self.count).try_for_each(|arm| poll(arm, cx).map_continue(drop));
        }
        let own = own.unwrap_or_else(|| OwnWakers::new(self.count));
        own.set_outer(cx.waker());
        let mut next = lock(&own.wakes).next();
        while let Some(arm) = next {
            let has_ended = poll(arm, &mut Context::from_waker(&own.wakers[arm]))?;
            let mut wakes = lock(&own.wakes);
            wakes.is_listed[arm] |= has_ended;
            next = wakes.next();
        }
        self.own = Some(own);
        ControlFlow::Continue(())
    }
}
