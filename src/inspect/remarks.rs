//! Lets a future add a line of its own to the snapshots of its task.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use crate::core::TaskRef;
use crate::core::task::Record;
use crate::extensions;

pub(crate) trait Remark {
    /// Returns the line, given the task's tick count. It may run user code.
    fn text(&self, ticks: u64) -> String;
}

impl Remark for String {
    fn text(&self, _: u64) -> String {
        self.clone()
    }
}

#[derive(Default)]
pub(crate) struct Remarks {
    /// Keyed by task slot, and then by the order of adding.
    all: RefCell<BTreeMap<(u32, u64), Rc<dyn Remark>>>,
    added: Cell<u64>,
}

/// Keeps a remark in its task's snapshots until it is dropped. It also keeps the task's slot from reuse.
pub(crate) struct ShownRemark {
    pub task: TaskRef,
    order: u64,
}

impl ShownRemark {
    pub fn new(task: TaskRef, remark: Rc<dyn Remark>) -> Self {
        let Remarks { all, added } = &*task.core().extensions.remarks;
        let order = added.replace(added.get() + 1);
        all.borrow_mut().insert((task.slot(), order), remark);
        Self { task, order }
    }
}

impl Drop for ShownRemark {
    fn drop(&mut self) {
        let all = &self.task.core().extensions.remarks.all;
        let remark = all.borrow_mut().remove(&(self.task.slot(), self.order));
        drop(remark);
    }
}

/// Visits a task's remarks. `visit` must not run user code.
pub(super) fn for_each(task: &Record, mut visit: impl FnMut(Rc<dyn Remark>)) {
    extensions::explain(task, &mut visit);
    let Some(remarks) = task.core().extensions.remarks.if_made() else {
        return;
    };
    let all = remarks.all.borrow();
    let own = all.range((task.slot(), 0)..=(task.slot(), u64::MAX));
    own.map(|(_, remark)| remark.clone()).for_each(visit);
}
