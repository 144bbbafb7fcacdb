//! Behaviours that interrupt each other.

use std::cell::RefCell;
use std::fmt::Debug;
use std::future::poll_fn;
use std::ops::ControlFlow::{self, Break, Continue};
use std::panic::Location;
use std::rc::Rc;
use std::time::Duration;

use super::behaviour::{Children, interruptible};
use crate::core::task::{TaskRoll, family};
use crate::core::{Core, Deadline, TaskRef, WorldType};
use crate::each_tick::{Closure, Finder};
use crate::inspect::{Remark, ShownRemark};
use crate::task::Ctx;
use crate::values::{IsNever, Site};

/// What a behaviour of [`Ctx::choose`] may return: `()` or a [`ControlFlow`]. You need it only to wrap `choose`.
#[diagnostic::on_unimplemented(
    message = "a behaviour of `choose` returns `()` or a `ControlFlow<T>`, not `{Self}`",
    note = "return `ControlFlow::Break(value)` to end the `choose`, and `ControlFlow::Continue(())` to go on"
)]
pub trait Continuation {
    /// What the `choose` returns when it ends.
    type Output;

    /// Returns `Break` to end the `choose`, or `Continue` to pick again.
    fn flow(self) -> ControlFlow<Self::Output>;
}

impl Continuation for () {
    type Output = ();

    fn flow(self) -> ControlFlow<()> {
        Continue(())
    }
}

impl<T> Continuation for ControlFlow<T> {
    type Output = T;

    fn flow(self) -> Self {
        self
    }
}

/// Covers `!`, the type of a behaviour that never ends.
#[diagnostic::do_not_recommend]
impl<T: IsNever<fn() -> T>> Continuation for T {
    type Output = ();

    fn flow(self) -> ControlFlow<()> {
        Continue(())
    }
}

impl<W: WorldType + ?Sized> Ctx<W> {
    /// Runs the behaviour that `pick` chooses, and drops it as soon as `pick` chooses another.
    ///
    /// `pick` gets the world and the key of the running behaviour, if any, and returns a key. `run` gets a
    /// key, and runs that behaviour.
    ///
    /// ```
    /// #[derive(Clone, Debug, PartialEq)]
    /// enum Mood {
    ///     Patrol,
    ///     Flee,
    /// }
    ///
    /// struct Guard {
    ///     health: u32,
    ///     steps: i32,
    /// }
    ///
    /// let mut scheduler = cotick::Scheduler::<Guard>::new();
    /// scheduler.spawn(async |cx| {
    ///     let pick = |guard: &mut Guard, _: Option<&Mood>| match guard.health {
    ///         ..30 => Mood::Flee,
    ///         _ => Mood::Patrol,
    ///     };
    ///     cx.choose(pick, async |mood| {
    ///         cx.with(|guard| guard.steps += if mood == Mood::Flee { -10 } else { 1 });
    ///         cx.wait(60).await;
    ///     })
    ///     .await
    /// });
    ///
    /// let mut guard = Guard { health: 100, steps: 0 };
    /// scheduler.tick_with(&mut guard);
    /// guard.health = 20;
    /// scheduler.tick_with(&mut guard); // he does not wait out his patrol
    /// assert_eq!(guard.steps, 1 - 10);
    /// ```
    ///
    /// - The first behaviour starts at the first poll. From the next tick on, `pick` is called once a tick,
    ///   like a closure of [`each_tick`](Self::each_tick), while the task sleeps.
    /// - When the key changes, the old behaviour is dropped in that tick, its children are cancelled, and the
    ///   undos of both run. Then the new one starts. A behaviour's children are the tasks that become
    ///   children of this task while the behaviour is polled or dropped.
    /// - When a behaviour ends, its children are cancelled, `pick` gets `None`, and the next behaviour
    ///   starts. If the old one began and ended in the same tick, the next is picked a tick later.
    /// - A behaviour that returns [`ControlFlow::Break`] ends the `choose` with that value.
    ///
    /// Dropping the future cleans up the behaviour as a change of key does. [`inspect`](Self::inspect) shows
    /// the key.
    #[doc(alias("selector", "behavior_tree", "state_machine"))]
    #[track_caller]
    pub fn choose<K, P, F, R>(
        &self,
        mut pick: P,
        mut run: F,
    ) -> impl Future<Output = R::Output> + use<W, K, P, F, R>
    where
        K: Clone + PartialEq + Debug + 'static,
        P: Fn(&mut W::Of<'_>, Option<&K>) -> K + 'static,
        F: AsyncFnMut(K) -> R,
        R: Continuation,
    {
        let (cx, choice) = (self.clone(), Choice::new(Location::caller()));
        self.core().running();
        async move {
            let (core, site, mut next) = (cx.core(), choice.site, None);
            let mut shown = ShownRemark::new(core.running().into_task(), choice.clone());
            loop {
                let key = next.unwrap_or_else(|| cx.with(|world| pick(world, None)));
                let (task, began_in) = (core.running().into_task(), cx.ticks());
                choice.show(Some((key.clone(), core.running().now_and_dt().0.ticks)));
                if task != shown.task {
                    shown = ShownRemark::new(task.clone(), choice.clone());
                }
                let mut change =
                    Finder::start::<W, _>(task.clone(), Check(pick, key.clone()), None, site);
                let children = OwnChildren(task, RefCell::default());
                let ending =
                    interruptible(children, poll_fn(|cx| change.poll(cx)), || run(key)).await;
                Check::<P, K>(pick, _) = poll_fn(move |cx| change.take_closure(cx)).await;
                next = match ending.map(R::flow) {
                    Ok(Break(value)) => return value,
                    Ok(Continue(())) => None,
                    Err(key) => Some(key),
                };
                if next.is_none() && cx.ticks() == began_in {
                    choice.show(None);
                    let mut next_tick = Deadline::next_tick(core, None, site);
                    poll_fn(|waker| next_tick.poll(waker)).await;
                }
            }
        }
    }
}

/// `pick`, and the key of the running behaviour. Both are stored inline in the list of closures, because a
/// pointer would cost a cache miss for each call.
struct Check<P, K>(P, K);

impl<W, P, K> Closure<W, K> for Check<P, K>
where
    W: WorldType + ?Sized,
    K: PartialEq + 'static,
    P: Fn(&mut W::Of<'_>, Option<&K>) -> K + 'static,
{
    #[inline(always)]
    fn call(&mut self, world: &mut W::Of<'_>, _: Duration) -> Option<K> {
        Some((self.0)(world, Some(&self.1))).filter(|new| *new != self.1)
    }
}

/// What snapshots show of a `choose`.
pub(crate) struct Choice<K> {
    site: Site,
    /// The key of the running behaviour, and the task's tick count when it began.
    running: RefCell<Option<(K, u64)>>,
}

impl<K> Choice<K> {
    pub fn new(site: Site) -> Rc<Self> {
        let running = RefCell::new(None);
        Rc::new(Self { site, running })
    }

    pub fn show(&self, running: Option<(K, u64)>) {
        self.running.replace(running);
    }
}

impl<K: Debug> Remark for Choice<K> {
    fn text(&self, ticks: u64) -> String {
        let site = self.site;
        match &*self.running.borrow() {
            Some((key, began)) => {
                let ticks = ticks.saturating_sub(*began);
                let plural = if ticks == 1 { "" } else { "s" };
                format!("choose at {site}: {key:?} for {ticks} tick{plural}")
            }
            None => format!("choose at {site}: picks again in the next tick"),
        }
    }
}

/// The children of a behaviour in an ordinary task, as opposed to a script.
struct OwnChildren(TaskRef, RefCell<TaskRoll>);

impl Children for OwnChildren {
    fn core(&self) -> &Core {
        self.0.core()
    }

    fn add_from(&self, first: u64) {
        for child in family::children_from(&self.0, first) {
            self.1.borrow_mut().add(&child);
        }
    }

    fn cancel(&self) {
        self.1.take().cancel_all(self.core());
    }
}
