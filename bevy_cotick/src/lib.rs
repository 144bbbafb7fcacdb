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
//! | wait for a message, an event, a component, a resource, a state or an asset; run a system | [`CtxExt`] |
//! | use a query in every tick | [`CachedQuery`] |
//! | cancel, stun or slow from a system | [`Tasks`] |
//! | name an entity in one of cotick's own calls | [`owner_of`] |
//! | wait for time, race, tween, undo | [`cotick::Ctx`] |
//!
//! # Cargo features
//!
//! | Feature | Default | Adds |
//! |---|---|---|
//! | `asset` | on | `CtxExt::until_loaded` |
//! | `save` | off | scripts, which can be saved: start at `SaveScriptsExt` and `SaveId` |
//! | `state` | on | `CtxExt::until_state`, `TaskSpawner::while_in` |

#![forbid(unsafe_code)]

// Each group imports only from the groups above it.
mod disabled;
mod installed;
mod ordering;
mod owner;
mod pace;
mod query;
mod report;
mod sealed;

mod ctx;
mod loan;
#[cfg(feature = "save")]
mod save_id;

mod target;

mod controls;

mod entity;
#[cfg(feature = "state")]
mod scope;
#[cfg(feature = "save")]
mod scripts;

mod entity_calls;
mod runner;

mod spawn;
#[cfg(feature = "state")]
mod transitions;

mod frame;
#[cfg(feature = "save")]
mod saving;

mod plugin;

pub use controls::Tasks;
pub use cotick;
pub use ctx::CtxExt;
pub use frame::CotickSystems;
pub use owner::owner_of;
pub use plugin::CotickPlugin;
pub use query::CachedQuery;
pub use spawn::{EntityTaskExt, SpawnTaskExt, TaskSpawner};
pub use target::IntoTarget;
#[cfg(feature = "save")]
pub use {controls::Scripts, save_id::SaveId, saving::SaveScriptsExt, scripts::ScriptScheduler};

/// What most games need, from this crate and from cotick.
pub mod prelude {
    #[doc(no_inline)]
    pub use cotick::{
        Backoff, Budget, Clock, Ctx, Owner, Priority, Scheduler, TaskId, TaskResult, TimeEffect,
        Winner, first_of, join, join_all, race, race_all, secs,
    };

    #[doc(no_inline)]
    pub use crate::{
        CachedQuery, CotickPlugin, CotickSystems, CtxExt, EntityTaskExt, SpawnTaskExt, Tasks,
        owner_of,
    };
    #[cfg(feature = "save")]
    #[doc(no_inline)]
    pub use crate::{SaveId, SaveScriptsExt, Scripts};
}

/// Has the tests compile and run the code of the manual's page on Bevy.
#[cfg(all(doctest, feature = "save", feature = "state"))]
#[doc = include_str!("../../docs/bevy.md")]
mod manual {}
