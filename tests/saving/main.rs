//! Scripts, and saving, loading and rolling them back.

#[path = "../suite/support/panics.rs"]
mod panics;
mod rig;

mod budgets;
mod bytes;
mod checkpoints;
mod format_1;
mod future;
mod ids;
mod loading;
mod mistakes;
mod patches;
mod refusals;
mod scripts;
mod signatures;
mod survivors;
mod values;
mod when;
