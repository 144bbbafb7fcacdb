//! Each test runs a headless `App`, whose frames last 10 ms, and compares a trace of `frame:text`.
//!
//! As in any Bevy app, no time passes in frame 1.

#[cfg(feature = "asset")]
mod assets;
mod control;
mod disabled;
mod entities;
mod events;
mod failures;
mod fixed_steps;
mod lifecycle;
mod messages;
mod plugin;
mod pools;
mod rig;
#[cfg(feature = "save")]
mod save_ids;
#[cfg(feature = "save")]
mod saving;
#[cfg(feature = "save")]
mod scripts_apart;
mod spawning;
#[cfg(feature = "state")]
mod states;
mod systems;
mod time;
