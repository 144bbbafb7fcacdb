//! A *ticker* is a wait for the next tick that renews itself each time that tick comes.

use std::task::Waker;

use super::deadline::{await_near, wakes_own_task};
use super::{Deadline, Note, NoteState};
use crate::core::Core;
use crate::core::task::Record;
use crate::hint::cold_path;
use crate::time::Unit;
use crate::values::{Site, WaitKind};

/// It resumes its task in every tick, for as long as it is polled.
pub(crate) struct Ticker(pub Deadline);

impl Ticker {
    #[inline(always)]
    #[track_caller]
    pub fn new(core: &Core, kind: Option<WaitKind>, site: Site) -> Self {
        Self(Deadline::next_tick(core, kind, site))
    }

    /// Makes the first poll report that a tick has come.
    pub fn tick_at_once(&mut self) {
        self.0.with_note(|note| {
            if note.state() == NoteState::Unpolled {
                note.set_at(0);
            }
        });
    }

    /// Returns whether a tick has come since it last returned `true`. If `waker` is `None`, it wakes the running task.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn poll(&mut self, waker: Option<&Waker>) -> bool {
        match self.0.if_in_record(
            #[inline(always)]
            |task, note| poll_near(task, note, waker),
        ) {
            Some(has_ticked) => has_ticked,
            None => {
                cold_path();
                self.poll_further(waker)
            }
        }
    }

    #[inline(never)]
    fn poll_further(&mut self, waker: Option<&Waker>) -> bool {
        match self
            .0
            .if_in_extra(|task, note| poll_near(task, note, waker))
        {
            Some(has_ticked) => has_ticked,
            None => self.poll_in_full(waker),
        }
    }

    #[inline(never)]
    fn poll_in_full(&mut self, waker: Option<&Waker>) -> bool {
        self.0.move_to_running_task();
        let has_ticked = self.0.with_note(|note| renew(self.0.task(), note));
        self.0.listen(waker);
        has_ticked
    }
}

/// The fast path. `None` if the slow path is needed.
#[inline(always)]
fn poll_near(task: &Record, note: Note<'_>, waker: Option<&Waker>) -> Option<bool> {
    if !wakes_own_task(task, waker) {
        return None;
    }
    await_near(task, note, true);
    Some(renew(task, note))
}

/// The task must be running.
#[inline(always)]
fn renew(task: &Record, note: Note<'_>) -> bool {
    let now = task.home.view().get(Unit::Ticks);
    let has_ticked = note.at() <= now;
    note.set_at(now + 1);
    has_ticked
}
