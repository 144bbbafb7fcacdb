//! [cotick] for Bevy: `async` functions that wait for ticks, seconds or events, borrow the whole
//! [`World`](bevy_ecs::world::World), and end with their entity.
//!
//! ```
//! use bevy::prelude::*;
//! use bevy_cotick::prelude::*;
//!
//! #[derive(Component)]
//! struct Turret;
//!
//! #[derive(Component)]
//! struct Shell(Entity);
//!
//! fn setup(mut commands: Commands) {
//!     commands.spawn(Turret).spawn_task("fire", fire); // ends with its entity
//!     commands.spawn_task("intro", intro);
//! }
//!
//! async fn fire(cx: Ctx<World>, turret: Entity) {
//!     loop {
//!         cx.wait(secs(0.02)).await;
//!         cx.with(|world| world.spawn(Shell(turret)).id());
//!     }
//! }
//!
//! async fn intro(cx: Ctx<World>) {
//!     cx.wait(secs(0.1)).await;
//!     cx.with(|world| world.write_message(AppExit::Success));
//! }
//!
//! App::new()
//!     .add_plugins((MinimalPlugins, CotickPlugin::default()))
//!     .add_systems(Startup, setup)
//!     .run();
//! ```
//!
//! # Where to look
//!
//! | To | See |
//! |---|---|
//! | choose the schedule and the scheduler's settings | [`CotickPlugin`], [`CotickSystems`] |
//! | start a task | [`SpawnTaskExt`], [`EntityTaskExt`] |
//! | give it a priority, a state to last for, or real time | [`TaskSpawner`] |
//! | wait for a message, an event, a state or an asset; run a system; use a task pool | [`CtxExt`] |
//! | cancel, stun or slow from a system | [`Tasks`] |
//! | name an entity in one of cotick's own calls | [`owner_of`] |
//! | wait for time, race, tween, undo | [`cotick::Ctx`] |
//!
//! # Cargo features
//!
//! | Feature | Default | Adds |
//! |---|---|---|
//! | `asset` | on | `CtxExt::until_loaded` |
//! | `save` | off | scripts, which can be saved: start at `SaveScriptsExt` |
//! | `state` | on | `CtxExt::until_state`, `TaskSpawner::while_in` |

#![forbid(unsafe_code)]

mod ctx;
mod entity;
mod pace;
mod plugin;
mod report;
mod runner;
#[cfg(feature = "save")]
mod save;
#[cfg(feature = "state")]
mod scope;
mod spawn;
mod tasks;

pub use cotick;
pub use ctx::CtxExt;
pub use entity::{IntoTarget, owner_of};
pub use plugin::{CotickPlugin, CotickSystems};
#[cfg(feature = "save")]
pub use save::{SaveScriptsExt, ScriptScheduler, Scripts};
pub use spawn::{EntityTaskExt, SpawnTaskExt, TaskSpawner};
pub use tasks::Tasks;

/// What most games need, from this crate and from cotick.
pub mod prelude {
    #[doc(no_inline)]
    pub use cotick::{
        Backoff, Budget, Clock, Ctx, Owner, Priority, Scheduler, TaskId, TaskResult, TimeEffect,
        Winner, first_of, join, join_all, race, race_all, secs,
    };

    #[doc(no_inline)]
    pub use crate::{
        CotickPlugin, CotickSystems, CtxExt, EntityTaskExt, SpawnTaskExt, Tasks, owner_of,
    };
    #[cfg(feature = "save")]
    #[doc(no_inline)]
    pub use crate::{SaveScriptsExt, Scripts};
}

/// Only this crate implements its traits, so that they can gain methods.
mod sealed {
    pub trait Sealed {}
}
