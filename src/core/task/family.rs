//! Owners, parents and children. Nothing here recurses, so a family may be of any depth.
//!
//! Invariant: an owner's list holds its live tasks, and a parent's list its live children, both in spawn
//! order. A task that has ended still knows its owner, for the failures that may follow. A child is always
//! younger than its parent.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{Flags, Record, TaskList, TaskRef};
use crate::core::Core;
use crate::store::NONE;
use crate::store::list::{Links, Lists, SortedList, member};
use crate::store::map::Map;
use crate::store::table::Table;
use crate::store::trim::Trim;
use crate::values::Owner;

#[derive(Default)]
struct Owned {
    owner: u64,
    /// Its links in its owner's list.
    links: Links,
}
member!(Owned);

#[derive(Default)]
struct Relatives {
    parent: Option<u32>,
    /// Its links in its parent's list.
    links: Links,
    children: SortedList,
}
member!(Relatives);

/// Every `u32` here is a task's slot.
#[derive(Default)]
pub(in crate::core) struct Family {
    owners: Map<SortedList>,
    owned: Table<Owned>,
    relatives: Table<Relatives>,
}

impl Family {
    fn owner(&self, task: u32) -> Option<Owner> {
        Some(Owner::new(self.owned.get(task)?.owner))
    }

    fn parent(&self, task: u32) -> Option<u32> {
        self.relatives.get(task)?.parent
    }

    /// The child that follows `after`, or else the oldest.
    #[inline]
    fn next_child(&self, parent: u32, after: Option<u32>) -> Option<u32> {
        let head = self.relatives.get(parent)?.children.head;
        Some(after.map_or(head, |it| self.relatives.after(head, it))).filter(|&it| it != NONE)
    }

    fn owned_by(&self, owner: Owner) -> impl Iterator<Item = u32> {
        let head = self.owners.get(owner.get()).map(|list| list.head);
        self.owned.members(head.unwrap_or(NONE))
    }

    fn join_owner(&mut self, task: u32, owner: Owner, number: impl Fn(u32) -> u64) {
        self.owned.occupy(task).owner = owner.get();
        let list = self.owners.get_or(owner.get(), SortedList::default);
        list.insert(&mut self.owned, task, number);
    }

    fn join_parent(&mut self, task: u32, parent: u32, number: impl Fn(u32) -> u64) {
        self.relatives.occupy(task).parent = Some(parent);
        let mut children = self.relatives.occupy(parent).children;
        children.insert(&mut self.relatives, task, number);
        self.relatives[parent].children = children;
    }

    pub(super) fn leave_parent(&mut self, task: u32) {
        if let Some(parent) = self.parent(task) {
            let mut children = self.relatives[parent].children;
            children.remove(&mut self.relatives, task);
            self.relatives[parent].children = children;
            self.relatives[task].parent = None;
        }
    }

    /// Takes a task that has ended off the lists of its parent and its owner.
    pub(super) fn leave(&mut self, task: u32) {
        self.leave_parent(task);
        if let Some(owner) = self.owner(task).map(Owner::get)
            && let Some(list) = self.owners.get_mut(owner)
        {
            list.remove(&mut self.owned, task);
            if list.head == NONE {
                self.owners.remove(owner);
            }
        }
    }

    /// Forgets a task that has [left](Self::leave), and has no children.
    pub(super) fn forget(&mut self, task: u32) {
        self.owned.remove(task);
        self.relatives.remove(task);
    }

    pub fn trim(&mut self, trim: &mut Trim) {
        self.owners.trim(trim);
        self.owned.trim(trim);
        self.relatives.trim(trim);
    }
}

/// Gives a new task its owner and its parent.
pub(super) fn join(task: &Record, owner: Option<Owner>, parent: Option<&TaskRef>) {
    let core = task.core();
    let (family, number) = (&mut *core.family.borrow_mut(), |it| {
        core.tasks.number_at(it)
    });
    task.set(Flags::FAMILY, true);
    if let Some(owner) = owner {
        family.join_owner(task.slot(), owner, number);
    }
    if let Some(parent) = parent {
        parent.set(Flags::FAMILY, true);
        family.join_parent(task.slot(), parent.slot(), number);
    }
}

/// Runs a query about a task. `None` at once if the task has no owner, parent or child.
#[inline]
fn ask<R>(task: &Record, ask: impl FnOnce(&Family, u32) -> Option<R>) -> Option<R> {
    (task.has(Flags::FAMILY)).then(|| ask(&task.core().family.borrow(), task.slot()))?
}

#[inline]
pub(crate) fn owner(task: &Record) -> Option<Owner> {
    ask(task, Family::owner)
}

#[inline]
pub(crate) fn parent(task: &Record) -> Option<TaskRef> {
    task.core().tasks.at(ask(task, Family::parent)?)
}

#[inline]
pub(super) fn oldest_child(task: &Record) -> Option<TaskRef> {
    let slot = ask(task, |family, task| family.next_child(task, None))?;
    task.core().tasks.at(slot)
}

/// The live children of a task whose numbers are at least `first`, in spawn order.
pub(crate) fn children_from(task: &Record, first: u64) -> TaskList {
    let (core, head) = (task.core(), ask(task, |it, task| it.next_child(task, None)));
    let family = core.family.borrow();
    let children = family.relatives.members_backwards(head.unwrap_or(NONE));
    let children = children.filter_map(|child| core.tasks.at(child));
    let mut children: TaskList = children.take_while(|it| it.number() >= first).collect();
    children.reverse();
    children
}

pub(in crate::core) fn oldest_of(core: &Core, owner: Owner) -> Option<TaskRef> {
    core.tasks.at(core.family.borrow().owned_by(owner).next()?)
}

/// The owner's live tasks whose numbers are below `before`, in spawn order.
pub(in crate::core) fn owned_by(core: &Core, owner: Owner, before: u64) -> TaskList {
    let family = core.family.borrow();
    let (all, mut tasks) = (family.owned_by(owner), TaskList::new());
    let all = all.filter_map(|it| core.tasks.at(it));
    (all.take_while(|task| task.number() < before)).for_each(|task| tasks.push(task));
    tasks
}

/// Whether a live task has an ancestor with the same owner as itself.
///
/// It walks up the ancestors and along the owner's tasks together, and stops as soon as either walk has the answer.
pub(crate) fn shares_owner_with_ancestor(task: &Record) -> bool {
    let search = |family: &Family, task| {
        let owner = family.owner(task)?;
        let ancestors = std::iter::successors(family.parent(task), |&it| family.parent(it));
        // Only an older task that has children can be an ancestor.
        let mut older = family.owned_by(owner).take_while(|&it| it != task);
        let mut has_candidate = false;
        for ancestor in ancestors {
            if family.owner(ancestor) == Some(owner) {
                return Some(());
            } else if !has_candidate {
                has_candidate = family.next_child(older.next()?, None).is_some();
            }
        }
        None
    };
    ask(task, search).is_some()
}

/// Visits `roots` and their descendants once each, in spawn order, and so each after its parent. A task's children are
/// visited only if `visit` returns `true` for it. `visit` must not end a task.
pub(crate) fn walk(roots: &[TaskRef], mut visit: impl FnMut(&TaskRef) -> bool) {
    let Some(core) = roots.first().map(|task| task.core()) else {
        return;
    };
    debug_assert!(roots.is_sorted_by_key(|task| task.key()));
    let (mut roots, mut last) = (roots.iter().peekable(), 0);
    // The next child to visit of each visited parent: (child's number, child's slot, parent's slot).
    let mut found = BinaryHeap::<Reverse<(u64, u32, u32)>>::new();
    let find = |found: &mut BinaryHeap<_>, parent, after| {
        if let Some(child) = core.family.borrow().next_child(parent, after) {
            found.push(Reverse((core.tasks.number_at(child), child, parent)));
        }
    };
    loop {
        let first_found = found.peek().map_or(u64::MAX, |first| first.0.0);
        let next = match roots.next_if(|root| root.number() < first_found) {
            Some(root) => Some(root.clone()),
            None => found.pop().and_then(|Reverse((_, child, parent))| {
                find(&mut found, parent, Some(child));
                core.tasks.at(child)
            }),
        };
        let Some(task) = next else { return };
        let is_new = std::mem::replace(&mut last, task.number()) != task.number();
        if is_new && visit(&task) && task.has(Flags::FAMILY) {
            find(&mut found, task.slot(), None);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn children_are_in_spawn_order_however_they_joined() {
        let mut family = Family::default();
        for child in [3, 1, 4, 2] {
            family.join_parent(child, 0, u64::from);
        }
        family.leave(3);
        let next = [None, Some(1), Some(2), Some(4)].map(|after| family.next_child(0, after));
        assert_eq!(next, [Some(1), Some(2), Some(4), None]);
    }

    #[test]
    fn a_task_that_has_left_its_owner_still_knows_it() {
        let (mut family, owner) = (Family::default(), Owner::new(7));
        (0..3).for_each(|task| family.join_owner(task, owner, u64::from));
        family.leave(0);
        assert_eq!(Vec::from_iter(family.owned_by(owner)), [1, 2]);
        assert_eq!(family.owner(0), Some(owner));
        family.forget(0);
        assert_eq!(family.owner(0), None);
    }
}
