//! A *lane* holds the tasks of one priority that are in line, or will be in the next tick.
//!
//! ```text
//!   woken, due or new ──▶ arrivals ──sorted as a pass opens──▶ line ─┐
//!                                                                    ├─▶ resumed ─┐
//!                   ┌─▶ staying ──swapped as a tick opens──▶ stayed ─┘            │
//!                   └──────────────────── due in the next tick ───────────────────┘
//! ```
//!
//! Most tasks that run in one tick also run in the next. Such a task *stays* in its lane. It needs no timer and no
//! sorting, since tasks enter `staying` in the order of their turns. The tick's other tasks are merged with them as the
//! lane is served.
//!
//! So a lane runs in this order, even if that takes several ticks: `stayed` and the line up to `merge_end`, merged in
//! spawn order; then the rest of the line; then the arrivals.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use super::queue::Queue;
use super::sort::Sorter;
use crate::core::task::{Record, Stage, TaskRef};
use crate::store::trim::{Demand, Trim};

/// A *mark* in the line. The tasks between the previous mark and position `end` have been postponed since the tick
/// `since`. The tasks in `stayed` belong to the oldest mark.
#[derive(Clone, Copy)]
pub(in crate::core) struct Postponed {
    pub since: u64,
    /// The scheduler's count of resumes before that tick.
    pub resumes_before: u64,
    pub(super) end: u64,
}

/// A run of tasks at the front of one queue, which are the next to be resumed.
pub(super) struct Batch<'a> {
    pub queue: &'a Queue,
    /// The batch ends after this many tasks, at a hole, or at a task whose key is not below `key_limit`.
    pub length: usize,
    pub key_limit: u64,
    /// The length of the chain of wakes and spawns that made these tasks ready.
    pub chain: u32,
}

#[derive(Default)]
pub(in crate::core) struct Lane {
    pub priority: i8,
    /// The tasks that have become ready since the last pass or, during a pass, since it lined up.
    arrivals: Queue,
    line: Queue,
    stayed: Queue,
    pub(super) staying: Queue,
    merge_end: Cell<u64>,
    /// The line holds tasks that have arrived in this pass.
    is_line_of_arrivals: Cell<bool>,
    /// From this position on, the tasks in `staying` may be out of spawn order.
    unsorted_from: Cell<Option<u64>>,
    /// The marks of postponed tasks, oldest first.
    postponed: RefCell<VecDeque<Postponed>>,
    demand: RefCell<Demand>,
    /// Whether [`Lanes`](super::Lanes) has this lane in `listed`, and in `large`.
    pub(super) is_listed: Cell<bool>,
    pub(super) is_large: Cell<bool>,
}

/// The sort key for joining a line that has postponed tasks. The task that has gone longest without a resume is first,
/// and new tasks are last.
fn age(task: &Record) -> u64 {
    match task.last_resume() {
        0 => 1 << 63 | task.number(),
        resume => resume,
    }
}

impl Lane {
    pub(super) fn new(priority: i8) -> Self {
        Self {
            priority,
            ..Self::default()
        }
    }

    fn queues(&self) -> [&Queue; 4] {
        [&self.arrivals, &self.staying, &self.stayed, &self.line]
    }

    /// How many tasks are in line, arrivals included.
    #[inline]
    pub fn in_line(&self) -> usize {
        self.stayed.count() + self.line.count() + self.arrivals.count()
    }

    pub fn has_arrivals(&self) -> bool {
        self.arrivals.count() != 0
    }

    /// How many cells [`list_tasks`](Self::list_tasks) looks at.
    pub(super) fn len(&self) -> usize {
        self.queues().map(Queue::len).into_iter().sum()
    }

    pub(super) fn list_tasks(&self, tasks: &mut Vec<TaskRef>) {
        (self.queues().iter()).for_each(|it| it.for_each_from(0, |task| tasks.push(task)));
    }

    #[inline(always)]
    pub(super) fn push(&self, task: TaskRef, chain: u32) {
        task.set_stage(Stage::InLine);
        task.positions[1].set(chain);
        self.arrivals.push(task);
    }

    pub fn remove(&self, task: &Record) {
        let had_it = self.queues().iter().any(|queue| queue.remove(task));
        debug_assert!(had_it);
        // Otherwise, calls between passes could add holes without limit.
        self.arrivals.close_holes();
    }

    /// Lines up the tasks that have become ready since the last pass and, in a tick, those that have stayed.
    #[inline]
    pub(super) fn open(&self, is_tick: bool, sorter: &RefCell<Sorter>) {
        if self.stayed.count() + self.line.count() != 0 {
            return self.line_up_behind_postponed(is_tick, sorter);
        }
        if let Some(position) = self.unsorted_from.get().filter(|_| is_tick) {
            self.staying
                .drain_from(position, |task| self.arrivals.push(task));
        }
        if self.arrivals.count() != 0 {
            self.line_up_in_spawn_order(sorter);
        }
        self.postponed.borrow_mut().clear();
        self.merge_end.set(0);
        if is_tick {
            self.unsorted_from.set(None);
            self.stayed.take_over(&self.staying);
            self.merge_end.set(self.line.end_position());
        }
    }

    #[inline(never)]
    fn line_up_in_spawn_order(&self, sorter: &RefCell<Sorter>) {
        let arrivals = self.arrivals.front();
        let keys = arrivals[..self.arrivals.len()]
            .iter()
            .filter_map(|it| it.read(Record::key));
        let is_sorted = keys.is_sorted();
        drop(arrivals);
        match is_sorted {
            true => self.line.take_over(&self.arrivals),
            false => self.drain_arrivals_by(Record::number, sorter, |task| self.line.push(task)),
        }
    }

    #[inline(never)]
    fn line_up_behind_postponed(&self, is_tick: bool, sorter: &RefCell<Sorter>) {
        // `staying` is already sorted by age, so it only has to be merged with the sorted arrivals.
        let take_staying_below = |limit: u64| {
            if is_tick {
                self.staying
                    .move_front_to(&self.line, |task| task.last_resume() < limit);
            }
        };
        self.drain_arrivals_by(age, sorter, |task| {
            take_staying_below(age(&task));
            self.line.push(task);
        });
        take_staying_below(u64::MAX);
        if is_tick {
            self.staying.reset();
            self.unsorted_from.set(None);
        }
    }

    #[inline]
    fn drain_arrivals_by(
        &self,
        key: impl Fn(&Record) -> u64,
        sorter: &RefCell<Sorter>,
        mut visit: impl FnMut(TaskRef),
    ) {
        self.note_use(&self.arrivals);
        let arrivals = self.arrivals.front();
        let cells = arrivals[..self.arrivals.len()].iter().enumerate();
        let mut sorter = sorter.borrow_mut();
        let sorted = sorter.sort(cells.filter_map(|(index, it)| Some((it.read(&key)?, index))));
        (sorted.iter().filter_map(|item| arrivals[item.1].take())).for_each(&mut visit);
        self.arrivals.reset();
    }

    /// The next batch, which is never empty. `None` if no task is in line, or the line has reached position `stop`.
    #[inline]
    pub(super) fn next_batch(&self, stop: u64) -> Option<Batch<'_>> {
        let batch = |queue, length, key_limit| Batch {
            queue,
            length,
            key_limit,
            chain: 0,
        };
        let (stayed, line) = (self.stayed.first_key(), self.line.first_key());
        let position = self.line.head_position();
        let merged = line.filter(|_| position < self.merge_end.get());
        match (stayed, merged) {
            (Some(stayed), _) if merged.is_none_or(|merged| stayed < merged) => {
                let limit = merged.unwrap_or(u64::MAX);
                Some(batch(&self.stayed, self.stayed.len(), limit))
            }
            (_, Some(_)) => {
                let length = (self.merge_end.get() - position) as usize;
                Some(batch(&self.line, length, stayed.unwrap_or(u64::MAX)))
            }
            _ => self.next_batch_after_merge(stop),
        }
    }

    #[inline(never)]
    fn next_batch_after_merge(&self, stop: u64) -> Option<Batch<'_>> {
        if self.line.count() == 0 {
            if self.arrivals.count() == 0 || stop != u64::MAX {
                return None;
            }
            self.note_use(&self.line);
            self.line.take_over(&self.arrivals);
            self.is_line_of_arrivals.set(true);
            self.merge_end.set(0);
            self.postponed.borrow_mut().clear();
        }
        if self.unsorted_from.get().is_none() {
            self.unsorted_from.set(Some(self.staying.end_position()));
        }
        let first = self.line.first()?;
        let (length, chain) = match self.is_line_of_arrivals.get() {
            true => (1, first.positions[1].get()),
            false => (
                stop.min(self.line.end_position())
                    .saturating_sub(self.line.head_position()),
                0,
            ),
        };
        (length != 0).then_some(Batch {
            queue: &self.line,
            length: length as usize,
            key_limit: u64::MAX,
            chain,
        })
    }

    pub fn first(&self) -> Option<TaskRef> {
        let (stayed, line) = (self.stayed.first(), self.line.first());
        let is_merged = self.line.head_position() < self.merge_end.get();
        match (stayed, line) {
            (Some(stayed), Some(line)) if is_merged && line.key() < stayed.key() => Some(line),
            (stayed, line) => stayed.or(line).or_else(|| self.arrivals.first()),
        }
    }

    /// Ends a pass, and returns how many tasks are postponed.
    #[inline]
    pub(super) fn close(&self, tick: u64, resumes_before: u64) -> usize {
        let left = self.in_line();
        match left {
            0 => self.postponed.borrow_mut().clear(),
            _ => self.postpone(tick, resumes_before),
        }
        (self.demand.borrow_mut()).note(self.line.end_index().max(self.staying.end_index()));
        self.is_line_of_arrivals.set(false);
        self.arrivals.reset();
        self.line.cut_front();
        if self.stayed.count() == 0 {
            self.stayed.reset();
        }
        // Otherwise, flushes with no tick between them could add holes without limit.
        if self.staying.close_holes() {
            self.unsorted_from.update(|position| position.and(Some(0)));
        }
        left
    }

    /// Marks the tasks in line as postponed since this tick, except those that were postponed earlier.
    #[inline(never)]
    fn postpone(&self, since: u64, resumes_before: u64) {
        self.oldest_postponed();
        self.arrivals.drain_from(0, |task| self.line.push(task));
        let (marks, end) = (&mut *self.postponed.borrow_mut(), self.line.end_position());
        match marks.back_mut() {
            Some(last) if last.since == since || last.end == end => last.end = end,
            _ => marks.push_back(Postponed {
                since,
                resumes_before,
                end,
            }),
        }
    }

    /// For a load: adds a postponed task at the back. The lane must have only postponed tasks.
    pub(super) fn restore_postponed(&self, task: TaskRef, since: u64, resumes_before: u64) {
        self.push(task, 0);
        self.postpone(since, resumes_before);
    }

    /// Forgets all state from earlier ticks. The lane must be empty.
    pub(super) fn reset(&self) {
        self.close(0, 0);
        self.merge_end.set(0);
    }

    /// The mark of the next task in line, if that task is postponed.
    #[inline]
    pub(super) fn oldest_postponed(&self) -> Option<Postponed> {
        let marks = &mut *self.postponed.borrow_mut();
        loop {
            let oldest = *marks.front()?;
            let is_in_line =
                self.line.first_key().is_some() && self.line.head_position() < oldest.end;
            if is_in_line || self.stayed.count() != 0 {
                return Some(oldest);
            }
            marks.pop_front();
        }
    }

    /// If tasks were first postponed in `tick`, which is the latest: the position at which they begin in the line, and
    /// whether they include `stayed`.
    fn postponed_in(&self, tick: u64) -> Option<(u64, bool)> {
        let marks = self.postponed.borrow();
        marks.back().filter(|last| last.since == tick)?;
        let before = marks.len().checked_sub(2).map(|at| marks[at].end);
        Some((
            before.unwrap_or(self.line.head_position()),
            before.is_none(),
        ))
    }

    /// An upper bound on the number of tasks that were first postponed in `tick`.
    pub fn count_postponed_in(&self, tick: u64) -> usize {
        self.postponed_in(tick).map_or(0, |(start, has_stayed)| {
            (self.line.end_position() - start) as usize
                + usize::from(has_stayed) * self.stayed.len()
        })
    }

    pub fn for_each_postponed_in(&self, tick: u64, visit: impl Fn(TaskRef)) {
        if let Some((start, has_stayed)) = self.postponed_in(tick) {
            self.line.for_each_from(start, &visit);
            self.stayed
                .for_each_from(if has_stayed { 0 } else { u64::MAX }, visit);
        }
    }

    /// If a task of this lane is postponed, its mark. Also returns a key that sorts by its turn.
    pub fn postponement(&self, task: &Record) -> Option<(Postponed, (u64, u64))> {
        let marks = self.postponed.borrow();
        let Some(position) = self.line.position_of(task) else {
            self.stayed.position_of(task)?;
            return Some((*marks.front()?, (0, task.key())));
        };
        let mark = marks.get(marks.partition_point(|mark| mark.end <= position))?;
        let is_merged = position < self.merge_end.get();
        let turn = if is_merged { 0 } else { position + 1 };
        Some((*mark, (turn, task.key())))
    }

    #[inline]
    fn note_use(&self, queue: &Queue) {
        self.demand.borrow_mut().note(queue.end_index());
    }

    pub(super) fn has_large_queue(&self) -> bool {
        (self.queues().iter()).any(|queue| Demand::is_large(queue.room().1))
    }

    pub(super) fn trim(&self, trim: &Trim) {
        let rooms = self.queues().map(Queue::room).into_iter();
        let (len, capacity) = rooms.fold((0, 0), |most, it| (it.0.max(most.0), it.1.max(most.1)));
        if let Some(limit) = self.demand.borrow_mut().limit(trim, len, capacity) {
            self.queues().iter().for_each(|it| it.shrink_to(limit));
        }
    }
}
