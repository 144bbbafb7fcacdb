//! Skipping: a task's waits and tweens end without delay. If skipping is turned off before a skipped wait is polled,
//! that wait goes on to its original deadline.

use super::{Note, NoteState, note, pooled, sleep};
use crate::core::task::{Flags, TaskRef};
use crate::core::time::pace;
use crate::values::WaitKind;

pub(in crate::core) fn set_skipping(task: &TaskRef, is_skipping: bool) {
    task.set(Flags::SKIPPING, is_skipping);
    if !is_skipping {
        take_back(task);
    } else if !task.is_running() {
        skip_waits(task);
    }
    sleep::reschedule(task);
}

/// Ends the skippable waits that a task has suspended in.
pub(super) fn skip_waits(task: &TaskRef) {
    let now = pace::wait_time(task);
    let is_skippable = |note: Note<'_>| {
        use WaitKind::{Skipped, Tween, Wait};
        matches!(note.kind(), Some(Wait | Tween | Skipped)) && !note.is_due(now)
    };
    let mut wakes = pooled::fire_some(task, NoteState::Skipped, is_skippable);
    note::for_each_near(task, |note| {
        if note.state() == NoteState::Awaited && is_skippable(note) {
            note.set_state(NoteState::Skipped);
            wakes = true;
        }
    });
    if wakes && sleep::is_asleep(task) {
        sleep::make_ready(task);
        task.set(Flags::READY_BY_SKIP, true);
    }
}

/// Restores the waits that were skipped and have not been polled since.
fn take_back(task: &TaskRef) {
    let now = pace::wait_time(task);
    let mut has_due = false;
    note::for_each(task, |_, note| {
        if note.state() == NoteState::Skipped {
            note.set_state(NoteState::Awaited);
        }
        has_due |= note.state() == NoteState::Awaited && note.is_due(now);
    });
    pooled::set_timers(task);
    if task.has(Flags::READY_BY_SKIP) && !has_due {
        sleep::unlist(task);
    }
    task.set(Flags::READY_BY_SKIP, false);
}
