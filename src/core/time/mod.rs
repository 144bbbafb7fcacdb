//! How time passes for clocks and for single tasks.

mod clock;
mod clocks;
pub(crate) mod pace;
pub(crate) mod postponed;

pub(crate) use clock::ClockState;
pub(crate) use clocks::Clocks;
