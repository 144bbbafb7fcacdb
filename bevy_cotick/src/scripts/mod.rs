//! Scripts, which are the tasks that can be saved.
//!
//! They have a scheduler of their own, so that no ordinary task can change their ids, their jitter or their checksum.

mod attachment;
mod ids;
mod runner;

pub(crate) use attachment::{attach_ids, restore_ids};
pub(crate) use ids::{entity_of, save_id};
pub use runner::ScriptScheduler;
pub(crate) use runner::{
    id_for_effects, install, run_undos, shut_down, tick_apart, tick_with_tasks,
};
