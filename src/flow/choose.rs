//! Behaviours that interrupt each other.

use std::cell::{Cell, RefCell};
use std::fmt::Debug;
use std::future::poll_fn;
use std::ops::ControlFlow::{self, Break, Continue};
use std::panic::Location;
use std::pin::pin;
use std::rc::Rc;
use std::task::Poll;

use crate::core::task::{end, family};
use crate::core::{Deadline, TaskRef, WorldType, deferred};
use crate::each_tick::Finder;
use crate::inspect::{Remark, ShownRemark};
use crate::task::Ctx;
use crate::values::{IsNever, Site, TaskId};

/// What a behaviour of [`Ctx::choose`] may return: `()` or a [`ControlFlow`]. Name it to wrap that call.
#[diagnostic::on_unimplemented(
    message = "a behaviour of `choose` returns `()` or a `ControlFlow<T>`, not `{Self}`",
    note = "return `ControlFlow::Break(value)` to end the `choose`, and `ControlFlow::Continue(())` to go on"
)]
pub trait Continuation {
    /// What the `choose` gives when it ends.
    type Output;

    /// `Break` ends the `choose`.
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

/// The type of a behaviour that never ends, `!`.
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
    /// `pick` gets the world and the key of the behaviour that is running, if any, and gives a key. `run`
    /// is the behaviour for a key.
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
    /// - The first behaviour starts at the first poll. From the next tick, `pick` is called once in each
    ///   tick, as a closure of [`each_tick`](Self::each_tick) is, so the task can sleep.
    /// - When the key changes, the old behaviour is dropped in that tick, its children are cancelled, and
    ///   the undos of both run. Then the new one starts. A behaviour's children are those that the task
    ///   gets while the behaviour is being polled or dropped.
    /// - When a behaviour ends, its children are cancelled, `pick` gets `None`, and the next one starts. If
    ///   the one that ended had begun in the same tick, that waits for the next tick.
    /// - A behaviour that returns [`ControlFlow::Break`] ends the `choose` with that value.
    ///
    /// Dropping the future does what an interruption does. [`inspect`](Self::inspect) shows the key.
    #[doc(alias("selector", "behavior_tree", "state_machine"))]
    #[track_caller]
    pub fn choose<K, P, F, R>(
        &self,
        pick: P,
        mut run: F,
    ) -> impl Future<Output = R::Output> + use<W, K, P, F, R>
    where
        K: Clone + PartialEq + Debug + 'static,
        P: Fn(&mut W::Of<'_>, Option<&K>) -> K + 'static,
        F: AsyncFnMut(K) -> R,
        R: Continuation,
    {
        let (cx, choice) = (self.clone(), Choice::new(pick, Location::caller()));
        self.core().running();
        async move {
            let (core, site, mut next) = (cx.core(), choice.site, None);
            let mut shown = ShownRemark::new(core.running().into_task(), choice.clone());
            loop {
                let key = next.unwrap_or_else(|| cx.with(|world| (choice.pick)(world, None)));
                let (task, began_in) = (core.running(), cx.ticks());
                choice.show(Some((key.clone(), task.now_and_dt().0.ticks)));
                if *task != shown.task {
                    shown = ShownRemark::new(task.clone(), choice.clone());
                }
                let ending = {
                    // These are dropped from the last to the first, which is what ends a behaviour.
                    let children = Children::of(task.into_task());
                    let watch = choice.watch::<W>(key.clone());
                    let mut change = Finder::start(&cx, move |world, _| watch(world), None, site);
                    let mut behaviour = pin!(children.noting(|| run(key)));
                    let _dropping = NoteFromDrop(&children);
                    poll_fn(|waker| match change.poll(waker) {
                        Poll::Ready(key) => Poll::Ready(Err(key)),
                        Poll::Pending => children.noting(|| behaviour.as_mut().poll(waker)).map(Ok),
                    })
                    .await
                };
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

/// What a `choose` shares with the closure that watches for it, and with snapshots.
pub(crate) struct Choice<K, P> {
    pub pick: P,
    site: Site,
    /// The key of the behaviour that is running, and its task's ticks when that began.
    running: RefCell<Option<(K, u64)>>,
}

impl<K: PartialEq, P> Choice<K, P> {
    pub fn new(pick: P, site: Site) -> Rc<Self> {
        let running = RefCell::new(None);
        Rc::new(Self {
            pick,
            site,
            running,
        })
    }

    pub fn show(&self, running: Option<(K, u64)>) {
        self.running.replace(running);
    }

    /// The check of each tick. It gives the new key, if `pick` no longer chooses this one.
    pub fn watch<W>(self: &Rc<Self>, key: K) -> impl Fn(&mut W::Of<'_>) -> Option<K> + use<W, K, P>
    where
        W: WorldType + ?Sized,
        P: Fn(&mut W::Of<'_>, Option<&K>) -> K,
    {
        let choice = self.clone();
        move |world| Some((choice.pick)(world, Some(&key))).filter(|new| *new != key)
    }
}

impl<K: Debug, P> Remark for Choice<K, P> {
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

/// The children of one behaviour. Dropping this cancels them.
struct Children {
    task: TaskRef,
    ids: RefCell<Vec<TaskId>>,
    /// While the behaviour's code runs, the number that the first task which it spawns gets.
    first_number: Cell<Option<u64>>,
}

impl Children {
    fn of(task: TaskRef) -> Self {
        Self {
            task,
            ids: RefCell::default(),
            first_number: Cell::new(None),
        }
    }

    /// Runs code of the behaviour, and notes the children that the task gets meanwhile.
    #[inline]
    fn noting<R>(&self, code: impl FnOnce() -> R) -> R {
        self.begin_noting();
        let result = code();
        self.end_noting();
        result
    }

    #[inline]
    fn begin_noting(&self) {
        let next = || self.task.core().inbox().next_number();
        (self.first_number).update(|first| first.or_else(|| Some(next())));
    }

    fn end_noting(&self) {
        let (core, first) = (self.task.core(), self.first_number.take());
        if let Some(first) = first.filter(|&first| first != core.inbox().next_number()) {
            let (ids, new) = (
                &mut *self.ids.borrow_mut(),
                family::children_from(&self.task, first),
            );
            // A long behaviour may have any number of short-lived children.
            if ids.len() + new.len() > ids.capacity() {
                ids.retain(|&id| core.find(id).is_some());
                ids.reserve(ids.len() + new.len());
            }
            ids.extend(new.iter().map(|child| child.id()));
        }
    }
}

impl Drop for Children {
    fn drop(&mut self) {
        self.end_noting();
        let core = self.task.core();
        let live = self.ids.get_mut().iter().filter_map(|&id| core.find(id));
        live.for_each(|child| end::cancel_tree(&child));
        deferred::run_if_any(core);
    }
}

/// Is dropped just before a behaviour, whose destructors and undos may spawn children too.
struct NoteFromDrop<'a>(&'a Children);

impl Drop for NoteFromDrop<'_> {
    fn drop(&mut self) {
        self.0.begin_noting();
    }
}
