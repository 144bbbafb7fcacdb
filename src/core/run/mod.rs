//! Which task runs next, and the loop that resumes it.
//!
//! Each priority has a [lane] of ready tasks. [`next_turn`] chooses a lane, and how many of its tasks the budget has
//! room for. [`Turn::run`] resumes those tasks. [`pass`] has the steps before and after that.

mod budget;
mod lane;
mod lanes;
mod parked;
pub(crate) mod pass;
mod queue;
mod resume;
mod sort;
mod state;
mod turn;

pub(super) use budget::Meter;
pub(super) use lane::Postponed;
pub(super) use lanes::Lanes;
pub(super) use parked::Parked;
pub(super) use state::{Pass, Phase};
pub(crate) use turn::{Turn, next_turn};
