//! What tasks wait for, and how they are woken.
//!
//! Each wait has a [note] in its task's record: its deadline and its source line. Making, polling and ending a wait
//! touch only that note. The task gets timers only when it suspends, for its earliest note in each unit, so a race or a
//! timeout adds no timer.
//!
//! To add a kind of wait, build it from what is here:
//!
//! | It ends | Use |
//! |---|---|
//! | at a point in time | a [`Deadline`] |
//! | when something is true that must be checked in each tick | a [`Ticker`] |
//! | when a standard waker is called | a [`WaitLabel`], which only makes it show in snapshots |
//!
//! If a loop of such waits could run without ever suspending, poll the wait through [`first_poll`].

mod at_once;
mod carry;
mod deadline;
mod gone;
mod label;
pub(crate) mod note;
pub(super) mod pooled;
pub(super) mod skip;
pub(crate) mod sleep;
mod ticker;

pub(crate) use at_once::{MAX_AT_ONCE, first_poll};
pub(crate) use carry::Carry;
pub(crate) use deadline::{Deadline, DeadlineState, wakes_own_task};
pub(crate) use gone::{Gone, Source};
pub(crate) use label::WaitLabel;
pub(crate) use note::{Note, NoteData, NoteId, NoteState, Notes};
pub(super) use pooled::PooledNotes;
pub(crate) use ticker::Ticker;
