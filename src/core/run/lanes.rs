//! The lanes of all priorities.
//!
//! Invariant: `listed` has every lane that has a task. A pass visits only those, so a priority that is no longer used
//! costs nothing.

use std::cell::{OnceCell, RefCell};

use super::lane::Lane;
use super::sort::Sorter;
use crate::core::task::TaskRef;
use crate::store::trim::Trim;

type Sixteen<T> = [OnceCell<Box<T>>; 16];

#[derive(Default)]
pub(in crate::core) struct Lanes {
    /// Indexed by the high four bits of a priority, and then by the low four.
    by_priority: Sixteen<Sixteen<Lane>>,
    /// The priorities of the lanes that may have tasks, highest first.
    listed: RefCell<Vec<i8>>,
    /// The priorities of the lanes that may have memory to free.
    large: RefCell<Vec<i8>>,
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

    #[inline]
    fn unlist(&self, lane: &Lane) {
        lane.is_listed.set(false);
        self.watch_if_large(lane);
    }

    #[inline]
    fn watch_if_large(&self, lane: &Lane) {
        if !lane.is_large.get() && lane.has_large_queue() {
            lane.is_large.set(true);
            self.large.borrow_mut().push(lane.priority);
        }
    }

    /// Puts in line a task that is on no list. `chain` is `Some` only while the lanes are being served.
    #[inline(always)]
    pub fn join(&self, task: TaskRef, chain: Option<u32>) {
        (self.listed_lane(task.priority())).push(task, chain.unwrap_or(0));
    }

    /// Puts a task behind the postponed ones of its lane, for a load.
    pub fn restore_postponed(&self, task: TaskRef, since: u64, resumes_before: u64) {
        (self.listed_lane(task.priority())).restore_postponed(task, since, resumes_before);
    }

    /// The earliest tick since which a task has been postponed, or else `u64::MAX`.
    pub fn postponed_since(&self) -> u64 {
        let marks = self.iter().filter_map(Lane::oldest_postponed);
        marks.map(|mark| mark.since).min().unwrap_or(u64::MAX)
    }

    /// How many cells [`list_tasks`](Self::list_tasks) looks at.
    pub fn len(&self) -> usize {
        self.iter().map(Lane::len).sum()
    }

    pub fn list_tasks(&self, tasks: &mut Vec<TaskRef>) {
        self.iter().for_each(|lane| lane.list_tasks(tasks));
    }

    /// Lines up the tasks that have become ready since the last pass.
    #[inline]
    pub(super) fn open(&self, is_tick: bool) {
        for &priority in &*self.listed.borrow_mut() {
            self.of(priority).open(is_tick, &self.sorter);
        }
    }

    /// Ends a pass, and returns how many tasks are postponed.
    #[inline]
    pub(super) fn close(&self, tick: u64, resumes_before: u64) -> usize {
        let (listed, mut postponed, mut index) = (&mut *self.listed.borrow_mut(), 0, 0);
        while let Some(&priority) = listed.get(index) {
            let lane = self.of(priority);
            let left = lane.close(tick, resumes_before);
            postponed += left;
            if left + lane.staying.count() != 0 {
                index += 1;
            } else {
                listed.remove(index);
                self.unlist(lane);
            }
        }
        postponed
    }

    /// Forgets all state from earlier ticks. The lanes must be empty.
    pub fn reset(&self) {
        self.iter().for_each(Lane::reset);
    }

    pub fn trim(&self, trim: &Trim) {
        self.iter().for_each(|lane| self.watch_if_large(lane));
        self.large.borrow_mut().retain(|&priority| {
            let lane = self.of(priority);
            lane.trim(trim);
            lane.is_large.set(lane.has_large_queue());
            lane.is_large.get()
        });
        self.sorter.borrow_mut().trim(trim);
    }
}
