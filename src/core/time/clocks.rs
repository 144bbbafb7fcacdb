//! All the clocks of a scheduler, and the trees that they form.
//!
//! Invariant: `order` has each clock after its parent. A removed clock stays in `order`, and advances at the
//! scheduler's pace, for as long as a wait, a rhythm or a handle of one of its tasks exists.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use slab::Slab;
use smallvec::SmallVec;

use super::ClockState;
use crate::core::Core;
use crate::store::trim::{Buffer, Trim};
use crate::time::Change;
use crate::values::Clock;

type ClockList = SmallVec<[Rc<ClockState>; 8]>;

#[derive(Default)]
pub(crate) struct Clocks {
    by_index: RefCell<Slab<Rc<ClockState>>>,
    /// The index of each clock, by number. Only a scheduler with scripts fills this, since an id from a save has no
    /// index.
    indexes: RefCell<BTreeMap<u64, u16>>,
    order: RefCell<Vec<Rc<ClockState>>>,
    /// The number that the next clock gets.
    pub(in crate::core) next_number: Cell<u64>,
    /// The latest tick in which time has advanced.
    pub(in crate::core) tick: Cell<u64>,
    /// Clocks that have stopped or started, and whose tasks have not yet been moved out of or into the lanes.
    toggled: RefCell<Vec<Rc<ClockState>>>,
    /// A buffer for timers that fire.
    due: RefCell<Buffer<Vec<u32>>>,
}

impl Clocks {
    /// Adds a clock. The first is `Clock::MAIN`. If `under` names a clock that is gone, the new clock is gone at once
    /// too.
    #[track_caller]
    pub(in crate::core) fn add(&self, core: &Rc<Core>, under: Option<Clock>) -> Clock {
        let Ok(index) = u16::try_from(self.by_index.borrow().vacant_key()) else {
            panic!("cotick: a scheduler can have at most 65,536 clocks; see `remove_clock`")
        };
        let number = self.next_number.replace(self.next_number.get() + 1);
        let id = Clock {
            index,
            ..Clock::numbered(number, core.inbox.id_space())
        };
        let parent = under.and_then(|parent| self.find(parent));
        match &parent {
            Some(parent) => _ = parent.children.borrow_mut().insert(number, id),
            None if under.is_some() => return id,
            None => {}
        }
        let clock = ClockState::new(core, id, parent);
        self.make_room();
        self.order.borrow_mut().push(clock.clone());
        self.by_index.borrow_mut().insert(clock);
        if core.inbox.shares_ids() {
            self.indexes.borrow_mut().insert(number, index);
        }
        id
    }

    #[inline(always)]
    pub fn find(&self, id: Clock) -> Option<Rc<ClockState>> {
        self.at(id.index, id).or_else(|| self.find_by_number(id))
    }

    #[inline(always)]
    fn at(&self, index: u16, id: Clock) -> Option<Rc<ClockState>> {
        let by_index = self.by_index.borrow_mut();
        by_index
            .get(index.into())
            .filter(|it| it.id() == id)
            .cloned()
    }

    #[cold]
    fn find_by_number(&self, id: Clock) -> Option<Rc<ClockState>> {
        self.at(*self.indexes.borrow().get(&id.number)?, id)
    }

    /// The clocks that have not been removed, sorted by number, and so each after its parent.
    pub fn all(&self) -> Vec<Rc<ClockState>> {
        let mut all = Vec::from_iter(self.by_index.borrow().iter().map(|it| it.1.clone()));
        all.sort_unstable_by_key(|clock| clock.id());
        all
    }

    /// How many [`for_each`](Self::for_each) visits.
    pub(super) fn len(&self) -> usize {
        self.order.borrow().len()
    }

    #[inline]
    pub(super) fn for_each(&self, mut visit: impl FnMut(&ClockState)) {
        self.order.borrow().iter().for_each(|clock| visit(clock));
    }

    fn add_children(&self, clock: &ClockState, list: &mut ClockList) {
        clock.for_each_child(|child| list.extend(self.find(child)));
    }

    /// The clock and those under it, each after its parent.
    pub(in crate::core) fn and_below(&self, clock: Clock) -> ClockList {
        let (mut all, mut next) = (ClockList::from_iter(self.find(clock)), 0);
        while let Some(clock) = all.get(next).cloned() {
            self.add_children(&clock, &mut all);
            next += 1;
        }
        all
    }

    /// Removes a clock and those under it, but never `Clock::MAIN`. They must have no live tasks.
    pub(in crate::core) fn remove(&self, clock: Clock) {
        for clock in self.and_below(clock) {
            let id = clock.id();
            if id == Clock::MAIN {
                continue;
            }
            if let Some(parent) = clock.parent.take() {
                parent.children.borrow_mut().remove(&id.number);
            }
            let unhindered = clock.time().unhindered();
            clock.set_time(unhindered);
            self.by_index.borrow_mut().remove(id.index.into());
            self.indexes.borrow_mut().remove(&id.number);
        }
    }

    /// Drops removed clocks before `order` grows, so that it stays bounded even without ticks. The amortised cost is
    /// constant.
    fn make_room(&self) {
        let is_full = |order: &Vec<_>| order.len() == order.capacity();
        if is_full(&self.order.borrow()) {
            self.forget_removed();
            let order = &mut *self.order.borrow_mut();
            order.reserve(order.len());
        }
    }

    /// Lets go of the removed clocks that nothing else holds.
    #[inline(never)]
    fn forget_removed(&self) {
        (self.order.borrow_mut()).retain(|clock| Rc::strong_count(clock) > 1);
    }

    /// Call this when the scheduler is gone. Its clocks hold the core, so this breaks a cycle.
    pub(in crate::core) fn remove_all(&self) {
        // Unlink the parents first, so that dropping a deep tree does not recurse.
        (self.order.take().iter()).for_each(|clock| drop(clock.parent.take()));
        drop((self.by_index.take(), self.toggled.take()));
    }

    /// Changes a clock. If that stops or starts it, the clocks under it follow.
    pub fn change(&self, clock: Rc<ClockState>, change: Change) {
        clock.change(change);
        let mut left = ClockList::from_iter([clock]);
        while let Some(clock) = left.pop() {
            if clock.update_stop(self.tick.get()) {
                self.add_children(&clock, &mut left);
                // A clock with `was_stopped` set is already in `toggled`.
                if !clock.was_stopped.get() {
                    clock.was_stopped.set(clock.is_stopped());
                    self.toggled.borrow_mut().push(clock);
                }
            }
        }
    }

    #[inline]
    pub(in crate::core) fn pop_toggled(&self) -> Option<Rc<ClockState>> {
        self.toggled.borrow_mut().pop()
    }

    /// Advances every clock by one tick, and lines up the tasks whose timers that reaches.
    #[inline]
    pub(in crate::core) fn advance(&self, dt: u64) {
        self.tick.update(|tick| tick + 1);
        if self.order.borrow().len() != self.by_index.borrow().len() {
            self.forget_removed();
        }
        let due = &mut *self.due.borrow_mut();
        for clock in &*self.order.borrow() {
            clock.advance(dt, due);
        }
    }

    pub(in crate::core) fn trim(&self, trim: &mut Trim, postponed_since: u64) {
        self.due.borrow_mut().trim(trim);
        self.for_each(|clock| clock.trim(trim, postponed_since));
    }
}
