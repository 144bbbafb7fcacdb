//! Which arms of a `race_all` or a `join_all` are polled.
//!
//! In a short list, every arm is polled with the task's waker. In a long list each arm has its own waker, and
//! only the woken arms are polled.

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

/// Makes long lists poll all their arms while `poll` runs, for arms that may never call a waker.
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
    /// The woken arms that the current poll has not reached or, between polls, that the next poll will visit.
    ahead: BinaryHeap<Reverse<usize>>,
    /// The arms that were woken after the current poll had passed them.
    behind: Vec<usize>,
    /// The arm that is being polled.
    polled: Option<usize>,
    /// The waker of the whole list. Cloning or dropping a waker is user code, so only the `Arc` is cloned
    /// under the lock.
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
    /// An arm's waker may outlive the list, and must then wake nobody.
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

    /// Calls `poll` in order on each arm that may be ready, until it returns `Break`. `poll` returns
    /// `Continue(true)` for an arm that has ended.
    #[inline]
    pub fn poll<B>(
        &mut self,
        cx: &mut Context<'_>,
        mut poll: impl FnMut(usize, &mut Context<'_>) -> ControlFlow<B, bool>,
    ) -> ControlFlow<B> {
        // If an arm panics, the wakers are not put back, so the next poll visits every arm.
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
