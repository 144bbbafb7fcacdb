//! Work for every frame, which the scheduler does while its task sleeps.

mod calls;
mod future;
mod groups;
mod list;

use std::future::poll_fn;
use std::panic::Location;
use std::task::Poll;
use std::time::Duration;

pub(crate) use calls::{Closures, Update, call_all, follow_task, report_kept_panic, take_panic};
pub(crate) use future::Finder;
pub(crate) use list::Closure;

use crate::core::WorldType;
use crate::task::Ctx;
use crate::values::{IsNever, WaitKind};

/// What a closure of [`Ctx::each_tick`] may return: `()`, a `bool` or an `Option`. You need it only to wrap
/// `each_tick`.
#[diagnostic::on_unimplemented(
    message = "a closure of `each_tick` cannot return `{Self}`",
    note = "return `()` to go on for ever, a `bool` that is true at the end, or an `Option` of what it found"
)]
pub trait Verdict: 'static {
    /// What the future of `each_tick` returns.
    type Found: 'static;

    /// Returns `Some` to end the calls.
    fn found(self) -> Option<Self::Found>;
}

impl Verdict for () {
    type Found = ();

    #[inline(always)]
    fn found(self) -> Option<()> {
        None
    }
}

impl Verdict for bool {
    type Found = ();

    #[inline(always)]
    fn found(self) -> Option<()> {
        if self { Some(()) } else { None }
    }
}

impl<T: 'static> Verdict for Option<T> {
    type Found = T;

    #[inline(always)]
    fn found(self) -> Self {
        self
    }
}

/// Covers `!`, the type of a closure that only panics.
#[diagnostic::do_not_recommend]
impl<T: IsNever<fn() -> T> + 'static> Verdict for T {
    type Found = ();

    fn found(self) -> Option<()> {
        None
    }
}

impl<W: WorldType + ?Sized> Ctx<W> {
    /// Calls `step` with the world and the task's [`dt`](Self::dt) once a tick, while the task sleeps. Use it
    /// for movement and watching: it is much cheaper than a loop around `wait(1)`.
    ///
    /// `step` returns `()` to go on for ever, or a `bool` or an `Option<T>`. At `true` or `Some` the calls
    /// end, the task is due in the same tick, and the future returns `()` or the `T`.
    ///
    /// ```
    /// use cotick::{Scheduler, secs};
    ///
    /// let mut scheduler = Scheduler::<f32>::new();
    /// let walk = scheduler.spawn(async |cx| {
    ///     cx.each_tick(|x, dt| {
    ///         *x += 4.0 * dt.as_secs_f32();
    ///         *x >= 3.0
    ///     })
    ///     .await;
    ///     cx.ticks()
    /// });
    ///
    /// let mut x = 0.0;
    /// while scheduler.tick_by(secs(0.25), &mut x).live > 0 {}
    /// assert_eq!((x, walk.try_take()), (3.0, Some(Ok(4))));
    /// ```
    ///
    /// The first call is in the next tick, even if you have not awaited the future yet. Calls come after time
    /// has advanced and before any task resumes, whatever the priority or budget. So the loser of a
    /// [`race`](crate::race) has already acted in the tick in which it loses. A paused task's `step` is not
    /// called. Inside `step`, a `Ctx` or a `Remote` acts for the task, as inside [`with`](Self::with).
    ///
    /// Use [`until`](Self::until) instead if the condition must be checked at once, borrows from the task, or
    /// must see what earlier tasks did in this tick.
    ///
    /// `step` is dropped with the future, or when the task ends.
    ///
    /// # Panics
    ///
    /// A panic in `step` fails the task, or the current attempt of a restarting task.
    ///
    /// If you hand the future to another task, and the task that called `each_tick` ends before `step` has
    /// finished, awaiting the future panics.
    #[doc(alias = "_process")]
    #[inline]
    #[track_caller]
    #[must_use = "dropping this future stops the calls"]
    pub fn each_tick<R, F>(
        &self,
        step: F,
    ) -> impl Future<Output = R::Found> + Unpin + 'static + use<W, R, F>
    where
        R: Verdict,
        F: FnMut(&mut W::Of<'_>, Duration) -> R + 'static,
    {
        let (task, kind) = (self.core().running().into_task(), Some(WaitKind::EachTick));
        let mut finder = Finder::start::<W, _>(task, Judged(step), kind, Location::caller());
        poll_fn(move |cx| {
            let found = std::task::ready!(finder.poll(cx));
            finder.end();
            Poll::Ready(found)
        })
    }
}

/// A user's closure, whose [`Verdict`] says when it has ended.
struct Judged<F>(F);

impl<W, R, F> Closure<W, R::Found> for Judged<F>
where
    W: WorldType + ?Sized,
    R: Verdict,
    F: FnMut(&mut W::Of<'_>, Duration) -> R + 'static,
{
    #[inline(always)]
    fn call(&mut self, world: &mut W::Of<'_>, dt: Duration) -> Option<R::Found> {
        (self.0)(world, dt).found()
    }
}
