//! A list of tasks that are to be cancelled together, and that may each end before that.

use std::collections::VecDeque;

use super::{Record, end};
use crate::core::{Core, deferred};
use crate::values::TaskId;

/// It stays within a few times the number of its live tasks, however many pass through it.
#[derive(Default)]
pub(crate) struct TaskRoll(pub VecDeque<TaskId>);

impl TaskRoll {
    /// Also looks at the two in front. Those that have ended go, and the others move to the back.
    pub fn add(&mut self, task: &Record) {
        for _ in 0..self.0.len().min(2) {
            let live = (self.0.pop_front()).filter(|&id| task.core().find(id).is_some());
            self.0.extend(live);
        }
        self.0.push_back(task.id());
    }

    /// Cancels them in spawn order, and runs what that sets off.
    pub fn cancel_all(mut self, core: &Core) {
        let ids = self.0.make_contiguous();
        ids.sort_unstable_by_key(|id| id.number);
        let live = ids.iter().filter_map(|&id| core.find(id));
        live.for_each(|task| end::cancel_tree(&task));
        deferred::run_if_any(core);
    }
}
