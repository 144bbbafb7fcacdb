//! A task's handle to its scheduler and its world.

use std::fmt;
use std::rc::Rc;
use std::time::Duration;

use super::local_calls;
use crate::core::time::postponed;
use crate::core::undos::{self, EndedTask};
use crate::core::{Core, Running, Typed, WorldType};
use crate::values::{Priority, Progress, TaskId};

/// A task's handle to its scheduler and its world. It is cheap to clone.
///
/// Its calls act for whichever task is running, not for the one that it was first given to, so a
/// clone or a `&Ctx` serves any helper or child.
///
/// # Panics
///
/// A call that acts for a task panics when none of this scheduler's is running: outside a tick, in a
/// hook, and in the destructors and undos of a task that has ended. The calls that [`Scheduler`] has
/// too need no task, and nor do [`with`](Self::with), [`try_with`](Self::try_with) and
/// [`ticks`](Self::ticks). In such an undo, [`id`](Self::id) and [`now`](Self::now) answer for the task that
/// has ended, and [`dt`](Self::dt) is zero.
///
/// [`Scheduler`]: crate::Scheduler
pub struct Ctx<W: ?Sized = ()> {
    pub(crate) typed: Typed<W>,
}

impl<W: ?Sized> Clone for Ctx<W> {
    #[inline]
    fn clone(&self) -> Self {
        Self {
            typed: self.typed.clone(),
        }
    }
}

impl<W: ?Sized> fmt::Debug for Ctx<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ctx")
            .field("tick", &self.typed.core().ticks())
            .finish_non_exhaustive()
    }
}

impl<W: WorldType + ?Sized> Ctx<W> {
    /// Lends the world that was passed to the tick, for the length of the closure.
    ///
    /// Other tasks run while this one is suspended, so no borrow can leave the closure:
    ///
    /// ```compile_fail
    /// async fn cheat(cx: cotick::Ctx<Vec<u32>>) {
    ///     let first = cx.with(|list| &mut list[0]);
    ///     cx.wait(1).await;
    ///     *first += 1;
    /// }
    /// ```
    ///
    /// # Panics
    ///
    /// Inside another `with` (or an undo, tween or `until`, which have the world already), and outside
    /// a tick.
    #[inline]
    #[track_caller]
    pub fn with<R>(&self, borrower: impl FnOnce(&mut W::Of<'_>) -> R) -> R {
        match self.typed.try_with(borrower) {
            Some(result) => result,
            None => self.typed.world_is_not_at_hand(),
        }
    }

    /// Like [`with`](Self::with), but gives `None` where that would panic.
    #[inline]
    pub fn try_with<R>(&self, borrower: impl FnOnce(&mut W::Of<'_>) -> R) -> Option<R> {
        self.typed.try_with(borrower)
    }

    /// The running task.
    #[track_caller]
    pub fn id(&self) -> TaskId {
        self.read(|task| task.id(), |ended| ended.id)
    }

    /// The scheduler's tick number, from 1. It is 0 before the first tick.
    #[inline]
    pub fn ticks(&self) -> u64 {
        self.core().ticks()
    }

    /// The task's game time. It starts from its clock's, stands still while the task is paused, and
    /// saturates after 584 years.
    #[inline]
    #[track_caller]
    pub fn now(&self) -> Duration {
        Duration::from_nanos(self.read(|task| task.now_and_dt().0.nanos, |ended| ended.now))
    }

    /// The task's share of this tick: the frame time, scaled by its own speed and its clock's.
    ///
    /// If a budget has postponed the task, this also has its share of each tick that it so missed. So a
    /// loop of `wait(1)` that moves by `dt` keeps its speed. A pause makes it forget those ticks.
    #[track_caller]
    pub fn dt(&self) -> Duration {
        Duration::from_nanos(self.read(|task| postponed::dt(task), |_| 0))
    }

    /// Whether the task is [skipping](Self::set_skipping).
    #[track_caller]
    pub fn is_skipping(&self) -> bool {
        self.core().running().is_skipping()
    }

    /// Sets the priority of the task's later resumes.
    #[track_caller]
    pub fn set_priority(&self, priority: Priority) {
        self.core().running().change_priority(priority);
    }

    /// Says how far the task has come, for [`Task::progress`](crate::Task::progress) and snapshots.
    #[doc(alias = "IProgress")]
    #[inline]
    #[track_caller]
    pub fn set_progress(&self, done: usize, total: usize) {
        self.core().running().set_progress(Progress { done, total });
    }

    local_calls!();

    /// Reads from the running task or, in an undo, from the ended task that it was dropped with.
    #[inline(always)]
    #[track_caller]
    fn read<T>(
        &self,
        running: impl FnOnce(&Running) -> T,
        ended: impl FnOnce(EndedTask) -> T,
    ) -> T {
        let core = self.core();
        match (!core.has_running_task())
            .then(|| undos::ended_task(core))
            .flatten()
        {
            Some(task) => ended(task),
            None => running(&core.running()),
        }
    }

    #[inline]
    pub(crate) fn core(&self) -> &Rc<Core> {
        self.typed.core()
    }
}
