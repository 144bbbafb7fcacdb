//! The lanes of all priorities.
//!
//! Invariant: `listed` has every lane that has a task. So a pass pays nothing for the priorities that
//! were used once and are no longer.

use std::cell::{OnceCell, RefCell};

use super::lane::Lane;
use super::sort::Sorter;
use crate::core::task::TaskRef;
use crate::store::trim::Trim;

type Sixteen<T> = [OnceCell<Box<T>>; 16];

#[derive(Default)]
pub(in crate::core) struct Lanes {
    /// By the high half of a priority, and then by its low half.
    by_priority: Sixteen<Sixteen<Lane>>,
    /// From the highest.
    listed: RefCell<Vec<i8>>,
    sorter: RefCell<Sorter>,
}

impl Lanes {
    #[inline]
    pub fn of(&self, priority: i8) -> &Lane {
        let index = usize::from(priority as u8);
        let sixteen = self.by_priority[index / 16].get_or_init(Box::default);
        sixteen[index % 16].get_or_init(|| Box::new(Lane::new(priority)))
    }

    /// The lanes that may have tasks, from the highest.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = &Lane> {
        (0..).map_while(|index| Some(self.of(*self.listed.borrow_mut().get(index)?)))
    }

    #[inline]
    fn listed_lane(&self, priority: i8) -> &Lane {
        let lane = self.of(priority);
        if !lane.is_listed.get() {
            self.list(lane);
        }
        lane
    }

    #[cold]
    fn list(&self, lane: &Lane) {
        let listed = &mut *self.listed.borrow_mut();
        listed.insert(
            listed.partition_point(|&it| it > lane.priority),
            lane.priority,
        );
        lane.is_listed.set(true);
    }

    /// Puts in line a task that is on no list. It has a chain only if the lanes are being served.
    #[inline(always)]
    pub fn join(&self, task: TaskRef, chain: Option<u32>) {
        (self.listed_lane(task.priority())).push(task, chain.unwrap_or(0));
    }

    /// Puts a task behind the postponed ones of its lane, for a load.
    pub fn restore_postponed(&self, task: TaskRef, since: u64) {
        (self.listed_lane(task.priority())).restore_postponed(task, since);
    }

    /// How many places [`list_tasks`](Self::list_tasks) looks at.
    pub fn len(&self) -> usize {
        self.iter().map(Lane::len).sum()
    }

    pub fn list_tasks(&self, tasks: &mut Vec<TaskRef>) {
        self.iter().for_each(|lane| lane.list_tasks(tasks));
    }

    /// Lines up the tasks that have become ready since the last pass.
    #[inline]
    pub(super) fn open(&self, is_tick: bool) {
        let sorter = &mut *self.sorter.borrow_mut();
        self.iter().for_each(|lane| lane.open(is_tick, sorter));
    }

    /// Ends a pass, and gives how many tasks are postponed.
    #[inline]
    pub(super) fn close(&self, tick: u64) -> usize {
        let mut postponed = 0;
        self.listed.borrow_mut().retain(|&priority| {
            let lane = self.of(priority);
            postponed += lane.close(tick);
            lane.is_listed.set(!lane.is_unused());
            lane.is_listed.get()
        });
        postponed
    }

    /// Forgets what they know of earlier ticks. They must have no tasks.
    pub fn reset(&self) {
        self.iter().for_each(Lane::reset);
    }

    pub fn trim(&self, trim: &Trim) {
        self.iter().for_each(|lane| lane.trim(trim));
        self.sorter.borrow_mut().trim(trim);
    }
}
