//! A list of tasks that are ready, but out of line for now: those put off, or those of a stopped clock.
//!
//! Invariant: each task's `positions[0]` is its index in this list. The tasks are in no particular order.

use std::cell::RefCell;

use crate::core::task::{Record, Stage, TaskRef};
use crate::store::trim::{Buffer, Trim};

#[derive(Default)]
pub(in crate::core) struct Parked(RefCell<Buffer<Vec<TaskRef>>>);

impl Parked {
    #[cfg(cotick_audit)]
    pub fn len(&self) -> usize {
        self.0.borrow().len()
    }

    /// The task must be on no list.
    #[inline(never)]
    pub fn push(&self, task: &TaskRef, stage: Stage) {
        let tasks = &mut *self.0.borrow_mut();
        task.set_stage(stage);
        task.positions[0].set(tasks.len() as u32);
        tasks.push(task.clone());
        tasks.note_use();
    }

    pub fn remove(&self, task: &Record) {
        let (tasks, index) = (&mut *self.0.borrow_mut(), task.positions[0].get());
        let removed = tasks.swap_remove(index as usize);
        debug_assert_eq!(removed.key(), task.key());
        if let Some(moved) = tasks.get(index as usize) {
            moved.positions[0].set(index);
        }
    }

    /// Takes the last task off the list, and leaves it `Waiting`.
    #[inline]
    pub fn pop(&self) -> Option<TaskRef> {
        self.0.borrow_mut().pop().inspect(|task| task.set_waiting())
    }

    /// Sorts the tasks so that [`pop`](Self::pop) returns them in spawn order.
    pub fn sort(&self) {
        let tasks = &mut *self.0.borrow_mut();
        tasks.sort_unstable_by_key(|task| std::cmp::Reverse(task.key()));
        (tasks.iter().zip(0..)).for_each(|(task, index)| task.positions[0].set(index));
    }

    pub fn trim(&self, trim: &Trim) {
        self.0.borrow_mut().trim(trim);
    }
}
