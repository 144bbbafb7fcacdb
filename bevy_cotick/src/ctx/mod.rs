//! What a task can do with Bevy, beyond borrowing the world.

#[cfg(feature = "asset")]
mod assets;
mod calls;
mod changes;
mod events;
mod lifecycle;
mod messages;
mod observers;
mod once;
mod relays;
#[cfg(feature = "state")]
mod states;
mod systems;

pub use calls::CtxExt;
pub(crate) use relays::run_relays;
