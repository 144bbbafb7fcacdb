//! Scripts, and saving, loading and rolling them back.

#[path = "../suite/support/panics.rs"]
mod panics;
mod rig;
#[path = "../suite/support/seeded.rs"]
mod seeded;

mod budgets;
mod bytes;
mod checkpoints;
mod choose;
mod each_tick;
mod format_1;
mod format_2;
mod future;
mod ids;
mod inspecting;
mod loading;
mod marks;
mod mistakes;
mod patch_fuzzer;
mod patches;
mod permits;
mod refusals;
mod scripts;
mod signatures;
mod survivors;
mod unsaved;
mod values;
mod when;
