//! A task's handle to its scheduler and its world.

use std::fmt;
use std::rc::Rc;
use std::time::Duration;

use super::local_calls;
use crate::core::time::postponed;
use crate::core::undos::{self, EndedTask};
use crate::core::{Core, Running, Typed, WorldType};
use crate::values::{Priority, Progress, TaskId};

/// The handle through which a task waits, borrows the world, and spawns or controls other tasks. It is cheap
/// to clone.
///
/// Its calls act for whichever task is running, not for the task that first received it. So you can pass a
/// clone or a `&Ctx` to any helper or child.
///
/// # Panics
///
/// Most calls panic if no task of this scheduler is running: outside a tick, in a hook, or in a destructor or
/// undo of an ended task. These do not need a running task:
///
/// - [`with`](Self::with), [`try_with`](Self::try_with), [`ticks`](Self::ticks), and the calls that
///   [`Scheduler`] also has.
/// - In an undo of an ended task, [`id`](Self::id) and [`now`](Self::now), which answer for that task, and
///   [`dt`](Self::dt), which is zero.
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
    /// Calls the closure with the world that was passed to the tick, and returns its result.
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
    /// Outside a tick or flush, or if the world is already borrowed: inside another `with`, an undo, or the
    /// closure of a tween, `until` or `each_tick`.
    #[inline]
    #[track_caller]
    pub fn with<R>(&self, borrower: impl FnOnce(&mut W::Of<'_>) -> R) -> R {
        match self.typed.try_with(borrower) {
            Some(result) => result,
            None => self.typed.world_is_not_at_hand(),
        }
    }

    /// Calls the closure with the world, or returns `None` where [`with`](Self::with) would panic.
    #[inline]
    pub fn try_with<R>(&self, borrower: impl FnOnce(&mut W::Of<'_>) -> R) -> Option<R> {
        self.typed.try_with(borrower)
    }

    /// Returns the id of the running task.
    #[track_caller]
    pub fn id(&self) -> TaskId {
        self.read(|task| task.id(), |ended| ended.id)
    }

    /// Returns the number of the latest tick: 1 for the first, and 0 before that.
    #[inline]
    pub fn ticks(&self) -> u64 {
        self.core().ticks()
    }

    /// Returns the task's game time. It starts at its clock's time, stands still while the task is paused,
    /// and saturates after 584 years.
    #[inline]
    #[track_caller]
    pub fn now(&self) -> Duration {
        Duration::from_nanos(self.read(|task| task.now_and_dt().0.nanos, |ended| ended.now))
    }

    /// Returns the game time that passed for the task in this tick: the frame time, multiplied by the task's
    /// speed and its clock's.
    ///
    /// If the budget postponed the task, `dt` includes the ticks that it missed, so a loop that moves by `dt`
    /// keeps its speed. A pause discards that missed time.
    #[track_caller]
    pub fn dt(&self) -> Duration {
        Duration::from_nanos(self.read(|task| postponed::dt(task), |_| 0))
    }

    /// Returns whether the task is [skipping](Self::set_skipping).
    #[track_caller]
    pub fn is_skipping(&self) -> bool {
        self.core().running().is_skipping()
    }

    /// Changes the running task's priority, from its next resume on.
    #[track_caller]
    pub fn set_priority(&self, priority: Priority) {
        self.core().running().change_priority(priority);
    }

    /// Records the task's progress, which [`Task::progress`](crate::Task::progress) and snapshots show.
    #[doc(alias = "IProgress")]
    #[inline]
    #[track_caller]
    pub fn set_progress(&self, done: usize, total: usize) {
        self.core().running().set_progress(Progress { done, total });
    }

    local_calls!();

    /// Calls `running` on the running task or, in an undo of an ended task, `ended` on that task.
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
