//! A *roll* is a list of tasks that will be cancelled together, unless they have ended by then.

use std::collections::VecDeque;

use super::{Record, end};
use crate::core::{Core, deferred};
use crate::values::TaskId;

/// Its length stays within a small multiple of its live tasks, however many tasks are added.
#[derive(Default)]
pub(crate) struct TaskRoll(pub VecDeque<TaskId>);

impl TaskRoll {
    /// Adds a task. It also checks the first two entries: an ended task is removed, and a live one moves to the back.
    pub fn add(&mut self, task: &Record) {
        for _ in 0..self.0.len().min(2) {
            let live = (self.0.pop_front()).filter(|&id| task.core().find(id).is_some());
            self.0.extend(live);
        }
        self.0.push_back(task.id());
    }

    /// Cancels the tasks in spawn order, and runs the deferred work.
    pub fn cancel_all(mut self, core: &Core) {
        let ids = self.0.make_contiguous();
        ids.sort_unstable_by_key(|id| id.number);
        let live = ids.iter().filter_map(|&id| core.find(id));
        live.for_each(|task| end::cancel_tree(&task));
        deferred::run_if_any(core);
    }
}
