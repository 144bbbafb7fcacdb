//! A queue of tasks. A task can leave from the middle in constant time, which leaves a *hole*: an empty cell.
//!
//! The cells can be borrowed, so the run loop can read one queue and fill another while the tasks that it resumes
//! remove other tasks from both.
//!
//! Invariants: only the cells from `head` to `end` are in use, and `holes` counts the empty ones among them. A task's
//! *position* is its index plus the number of cells that were cut off the front. Its record stores the low 32 bits of
//! that.

use std::cell::{Cell, Ref, RefCell};

use crate::core::task::{Record, TaskCell, TaskRef};

/// This many spare cells follow `end`, so that the run loop can prefetch ahead without a bounds check.
pub(super) const AHEAD: usize = 6;

#[derive(Default)]
pub(super) struct Queue {
    cells: RefCell<Vec<TaskCell>>,
    /// The position of the first cell.
    base: Cell<u64>,
    head: Cell<usize>,
    end: Cell<usize>,
    holes: Cell<usize>,
}

impl Queue {
    /// The number of tasks.
    #[inline]
    pub fn count(&self) -> usize {
        self.len() - self.holes.get()
    }

    /// The number of cells in use, holes included.
    #[inline]
    pub fn len(&self) -> usize {
        self.end.get() - self.head.get()
    }

    #[inline]
    pub fn head_position(&self) -> u64 {
        self.base.get() + self.head.get() as u64
    }

    #[inline]
    pub fn end_position(&self) -> u64 {
        self.base.get() + self.end.get() as u64
    }

    #[inline]
    fn index_of(&self, task: &Record) -> Option<usize> {
        let index = task.positions[0].get().wrapping_sub(self.base.get() as u32) as usize;
        (self.cells.borrow().get(index)?.holds(task)).then_some(index)
    }

    pub fn position_of(&self, task: &Record) -> Option<u64> {
        Some(self.base.get() + self.index_of(task)? as u64)
    }

    /// Removes a task. Returns `false` if it was not in this queue.
    #[inline]
    pub fn remove(&self, task: &Record) -> bool {
        let Some(index) = self.index_of(task) else {
            return false;
        };
        self.cells.borrow()[index].take();
        self.holes.update(|holes| holes + 1);
        true
    }

    /// Makes sure that `count` empty cells follow `end`. The cells must not be borrowed if the queue has to grow.
    #[inline]
    pub fn reserve(&self, count: usize) {
        let needed = self.end.get() + count + AHEAD;
        if self.cells.borrow().len() < needed {
            grow(&mut self.cells.borrow_mut(), needed);
        }
    }

    /// The cells must not be borrowed.
    #[inline(always)]
    pub fn push(&self, task: TaskRef) {
        let end = self.end.get();
        task.positions[0].set(self.end_position() as u32);
        let mut cells = self.cells.borrow_mut();
        if cells.len() <= end + AHEAD {
            grow(&mut cells, end + 1 + AHEAD);
        }
        cells[end].put(task);
        self.end.set(end + 1);
    }

    /// The key of the next task. This passes over the holes before it.
    #[inline]
    pub fn first_key(&self) -> Option<u64> {
        while self.len() != 0 {
            if let Some(key) = self.cells.borrow()[self.head.get()].read(Record::key) {
                return Some(key);
            }
            self.head.update(|head| head + 1);
            self.holes.update(|holes| holes - 1);
        }
        None
    }

    /// The next task. This passes over the holes before it.
    pub fn first(&self) -> Option<TaskRef> {
        self.first_key()?;
        self.front()[0].get()
    }

    /// The cells from `head` on, with at least [`AHEAD`] beyond `end` unless it has no tasks.
    #[inline]
    pub fn front(&self) -> Ref<'_, [TaskCell]> {
        Ref::map(self.cells.borrow(), |cells| &cells[self.head.get()..])
    }

    /// Advances `head` past `count` cells at the [front](Self::front), whose tasks have been taken.
    #[inline]
    pub fn pass_over(&self, count: usize) {
        self.head.update(|head| head + count);
    }

    /// Borrows `count` empty cells at the back. They count as in use until they are [given back](Self::unlend).
    #[inline]
    pub fn lend_back(&self, count: usize) -> Ref<'_, [TaskCell]> {
        self.reserve(count);
        let start = self.end.replace(self.end.get() + count);
        Ref::map(self.cells.borrow(), |cells| &cells[start..start + count])
    }

    /// Gives back the last `count` of the [borrowed](Self::lend_back) cells, which must still be empty.
    #[inline]
    pub fn unlend(&self, count: usize) {
        self.end.update(|end| end - count);
    }

    /// The index of the first cell in use that is not before this position.
    #[inline]
    fn index_from(&self, position: u64) -> usize {
        (position.clamp(self.head_position(), self.end_position()) - self.base.get()) as usize
    }

    /// Visits the tasks from this position on, in order.
    pub fn for_each_from(&self, position: u64, visit: impl FnMut(TaskRef)) {
        let cells = &self.cells.borrow()[self.index_from(position)..self.end.get()];
        cells.iter().filter_map(TaskCell::get).for_each(visit);
    }

    /// Takes out the tasks from this position on, in order.
    #[inline]
    pub fn drain_from(&self, position: u64, mut visit: impl FnMut(TaskRef)) {
        let from = self.index_from(position);
        for cell in &self.cells.borrow()[from..self.end.replace(from)] {
            match cell.take() {
                Some(task) => visit(task),
                None => self.holes.update(|holes| holes - 1),
            }
        }
    }

    /// Moves tasks from the front to the back of `other`, for as long as `goes` says so.
    #[inline]
    pub fn move_front_to(&self, other: &Self, goes: impl Fn(&Record) -> bool) {
        let (front, position) = (self.front(), other.end_position() as u32);
        let (back, mut moved, mut passed) = (other.lend_back(self.count()), 0, 0);
        for cell in &front[..self.len()] {
            match cell.take() {
                Some(task) if !goes(&task) => {
                    cell.put(task);
                    break;
                }
                Some(task) => {
                    task.positions[0].set(position.wrapping_add(moved as u32));
                    back[moved].put(task);
                    moved += 1;
                }
                None => {}
            }
            passed += 1;
        }
        other.unlend(back.len() - moved);
        self.holes.update(|holes| holes - (passed - moved));
        self.pass_over(passed);
    }

    /// Empties the queue. Its tasks must all have been taken out of their cells.
    #[inline]
    pub fn reset(&self) {
        self.base.set(self.end_position());
        self.head.set(0);
        self.end.set(0);
        self.holes.set(0);
    }

    /// Takes over the tasks of `other`, with their positions. This queue must be empty.
    #[inline]
    pub fn take_over(&self, other: &Self) {
        self.cells.swap(&other.cells);
        self.base.set(other.base.get());
        self.head.set(other.head.get());
        self.end.set(other.end.get());
        self.holes.set(other.holes.get());
        other.reset();
    }

    /// Cuts off the front that has been served, once that is longer than the rest.
    #[inline]
    pub fn cut_front(&self) {
        if self.count() == 0 {
            self.reset();
        } else if self.head.get() >= self.len() {
            self.cells.borrow_mut()[..self.end.get()].rotate_left(self.head.get());
            self.base.set(self.head_position());
            self.end.set(self.len());
            self.head.set(0);
        }
    }

    /// Closes the holes if there are more of them than tasks, and returns whether it did. That changes the tasks'
    /// positions.
    #[inline]
    pub fn close_holes(&self) -> bool {
        let has_many = self.holes.get() > self.count();
        if has_many {
            let cells = self.cells.borrow();
            self.drain_from(0, |task| {
                task.positions[0].set(self.end_position() as u32);
                cells[self.end.replace(self.end.get() + 1)].put(task);
            });
        }
        has_many
    }

    #[inline]
    pub fn end_index(&self) -> usize {
        self.end.get()
    }

    /// How many cells it needs now, and how many it has.
    #[inline]
    pub fn room(&self) -> (usize, usize) {
        (self.end.get(), self.cells.borrow().len())
    }

    pub fn shrink_to(&self, limit: usize) {
        let cells = &mut *self.cells.borrow_mut();
        cells.truncate(limit.max(self.end.get() + AHEAD));
        cells.shrink_to_fit();
    }
}

#[cold]
fn grow(cells: &mut Vec<TaskCell>, needed: usize) {
    // Grow by only a quarter: a crowd that is spawned at once passes through here, and doubling would waste memory.
    cells.reserve_exact((needed + needed / 4).max(16) - cells.len());
    cells.resize_with(cells.capacity(), TaskCell::default);
}
