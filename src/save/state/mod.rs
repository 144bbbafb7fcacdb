//! Converts a scheduler's state to an [`Image`](crate::image::Image), and back.
//!
//! Two kinds of task can be saved: scripts, and the timers of lasting effects. Each keeps its waits and
//! effects in a table, by its slot, where a save reads them and a load sets them.

mod capture;
mod convert;
mod load;
mod restore;

pub(super) use capture::{Blocker, Capture, birth_of, capture};
pub(super) use convert::{ended_of, identity_of};
pub(super) use load::{Revived, Stay, load};
pub(super) use restore::Restore;
