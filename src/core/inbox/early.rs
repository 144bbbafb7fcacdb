//! Queued spawns that are admitted between passes, in a scheduler that has scripts.
//!
//! To *admit* a queued spawn is to create its task. A save must include queued spawns, so `save` admits them early. But
//! saving must change nothing, not even which spawn `max_tasks` refuses. So every call that could tell the difference
//! admits them first too. Such tasks are *unconfirmed*: they do not count towards `max_tasks`, and the next pass
//! confirms or refuses each at the point where it would have admitted it.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use super::mail;
use crate::core::run::Phase;
use crate::core::task::{Record, TaskList};
use crate::core::{Core, control, failures};

/// The numbers of the unconfirmed tasks.
#[derive(Default)]
pub(in crate::core) struct Unconfirmed(RefCell<BTreeSet<u64>>);

impl Unconfirmed {
    #[inline]
    fn len(&self) -> usize {
        self.0.borrow_mut().len()
    }

    fn pop_below(&self, before: u64) -> Option<u64> {
        let numbers = &mut *self.0.borrow_mut();
        numbers.first().filter(|&&first| first < before)?;
        numbers.pop_first()
    }

    pub fn remove(&self, task: &Record) {
        self.0.borrow_mut().remove(&task.number());
    }

    pub fn clear(&self) {
        self.0.take();
    }
}

pub(super) fn admits_early(core: &Core) -> bool {
    core.inbox.shares_ids() && core.pass.phase() == Phase::Idle
}

/// Admits all queued spawns, if this is a scheduler with scripts between two passes.
#[inline]
pub(in crate::core) fn admit(core: &Rc<Core>) {
    if core.inbox.has_spawns() && admits_early(core) {
        mail::admit_spawns(core, core.inbox.next_number());
    }
}

/// Returns whether there is room for one more task. `queued` is the task's number if it is a queued spawn. A spawn that
/// is admitted early gets room for now, and is [confirmed](confirm) later.
#[inline]
pub(in crate::core) fn claim_room(core: &Core, queued: Option<u64>) -> bool {
    match queued {
        Some(number) if admits_early(core) && core.config.max_tasks != 0 => {
            core.unconfirmed.0.borrow_mut().insert(number)
        }
        _ => core.tasks.live() - core.unconfirmed.len() < core.config.max_tasks,
    }
}

/// In a pass, confirms or refuses the unconfirmed tasks whose numbers are below `before`.
#[inline]
pub(in crate::core) fn confirm(core: &Core, before: u64) {
    while core.unconfirmed.len() != 0
        && core.pass.phase() != Phase::Idle
        && let Some(number) = core.unconfirmed.pop_below(before)
    {
        let Some(task) = core.find(core.task_id(number)) else {
            continue;
        };
        let has_room = core.tasks.live() - core.unconfirmed.len() <= core.config.max_tasks;
        if !has_room {
            failures::report_refusal(&task);
        }
        // If the task's clock was removed in this pass, that did not cancel the task, which was unconfirmed.
        if !has_room || core.clocks.find(task.clock().id()).is_none() {
            control::cancel(&task);
        }
    }
}

/// Removes the unconfirmed tasks from a selection during a pass, since they would still be queued at that point.
pub(in crate::core) fn leave_out_unconfirmed(core: &Core, tasks: &mut TaskList) {
    if core.unconfirmed.len() != 0 && core.pass.phase() != Phase::Idle {
        tasks.retain(|task| !is_unconfirmed(task));
    }
}

#[inline]
pub(crate) fn is_unconfirmed(task: &Record) -> bool {
    let numbers = task.core().unconfirmed.0.borrow_mut();
    !numbers.is_empty() && numbers.contains(&task.number())
}

/// Makes a task that is being loaded unconfirmed.
pub(crate) fn restore_unconfirmed(task: &Record) {
    if task.core().inbox.shares_ids() {
        (task.core().unconfirmed.0.borrow_mut()).insert(task.number());
    }
}
