//! Starting tasks and scripts from a world, an entity, or their commands.

mod calls;
mod early;
mod host;
mod order;
#[cfg(feature = "save")]
mod script;
mod spawner;

pub use calls::{EntityTaskExt, SpawnTaskExt};
pub(crate) use early::apply_early_commands;
pub use spawner::TaskSpawner;
