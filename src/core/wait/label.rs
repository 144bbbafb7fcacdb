//! Lets a future that uses standard wakers show in the snapshots of the task that awaits it.

use super::note::{self, Measure};
use super::{NoteData, NoteId, NoteState, Source};
use crate::core::Core;
use crate::core::inbox::active::{with_active, with_innermost};
use crate::values::{Site, WaitKind};

/// A field of a future that works under any executor, and may be sent to another thread. So it holds no pointer, and
/// finds its task by number.
///
/// While it is set, snapshots list the wait under the task that last polled the future. Dropping it removes that entry,
/// but only during a pass of the task's scheduler.
#[derive(Debug, Default)]
pub(crate) struct WaitLabel {
    /// Its number is 0 while the label is not set.
    task: Holder,
    note: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C, packed(4))]
struct Holder {
    number: u64,
    scheduler: u32,
    slot: u32,
}

impl WaitLabel {
    /// Call this when the future has been polled, and is pending.
    #[inline(never)]
    pub fn set(&mut self, kind: WaitKind, site: Site, source: Source) {
        with_innermost(|core| {
            let Some(task) = core.current.get() else {
                return self.clear();
            };
            let holder = Holder {
                number: task.number(),
                scheduler: core.inbox.scheduler(),
                slot: task.slot(),
            };
            if holder != self.task {
                self.clear();
                let note =
                    NoteData::new(NoteState::Label, Some(kind), site, Measure::Ticks, source.0);
                (self.task, self.note) = (holder, note::add(&task, note).0);
            }
        });
    }

    /// Whether a task has polled the future, and found it pending.
    #[inline]
    pub fn is_set(&self) -> bool {
        self.task.number != 0
    }

    #[inline]
    pub fn clear(&mut self) {
        if self.is_set() {
            self.clear_in_active_scheduler();
        }
    }

    #[inline(never)]
    fn clear_in_active_scheduler(&mut self) {
        with_active(self.task.scheduler, |core| self.remove_from(core));
        self.task.number = 0;
    }

    /// Clears the label. Unlike `clear`, this also works between passes, if the task belongs to `core`.
    #[inline]
    pub fn clear_in(&mut self, core: &Core) {
        if self.is_set() && self.task.scheduler == core.inbox.scheduler() {
            self.remove_from(core);
        }
        self.clear();
    }

    fn remove_from(&mut self, core: &Core) {
        let (Holder { number, slot, .. }, id) = (self.task, NoteId(self.note));
        // After a load, another task may have the same number and slot.
        if let Some(task) = core.tasks.at(slot).filter(|task| task.number() == number)
            && note::find(&task, id, |note| note.state()) == Some(NoteState::Label)
        {
            _ = note::remove(&task, id);
        }
        self.task.number = 0;
    }
}

impl Drop for WaitLabel {
    #[inline]
    fn drop(&mut self) {
        self.clear();
    }
}
