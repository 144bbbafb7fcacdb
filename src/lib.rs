//! A cooperative task scheduler for game loops.
//!
//! Write a behaviour as an `async` function that waits for ticks, game time or events, and tick a
//! [`Scheduler`] once a frame. It owns no loop, thread or clock, so it fits any engine.
//!
//! The [`manual`] starts with a [tutorial](manual::tutorial), and its [glossary](manual::rules#glossary)
//! explains words such as *resume* and *due*. The search box also accepts [Unity, Godot and tokio
//! names](manual::coming_from).
//!
//! # Goals
//!
//! Where two goals conflict, the earlier wins.
//!
//! 1. **Safe.** Tasks borrow your world, and no borrow can cross an `.await`. A task that fails harms no
//!    other. A cancelled task can clean up, and a dropped wait leaves no timer or waker behind.
//! 2. **Predictable.** The same calls give the same order on every run and platform, unless you bring
//!    in threads or a time budget. Every tick ends if each resume does, and nothing starves.
//! 3. **Fast.** A tick's cost depends on the tasks that run, not on those that sleep.
//! 4. **Small.** Standard futures and wakers, no macros, and three dependencies by default.
//!
//! # Example
//!
//! ```
//! use cotick::{Ctx, Owner, Scheduler, secs};
//!
//! #[derive(Default)]
//! struct Game {
//!     player_is_near: bool,
//!     alarms: u32,
//! }
//!
//! async fn guard(cx: Ctx<Game>) {
//!     loop {
//!         cx.until(|game| game.player_is_near).await;
//!         cx.with(|game| game.alarms += 1);
//!         let _silence = cx.defer(|game| game.alarms -= 1); // runs even if the guard dies
//!         cx.wait(secs(8.0)).await;
//!     }
//! }
//!
//! let (mut scheduler, mut game) = (Scheduler::<Game>::new(), Game::default());
//! scheduler.task("guard").owner(Owner::new(7)).spawn(guard);
//!
//! game.player_is_near = true;
//! scheduler.tick_by(secs(0.016), &mut game);
//! assert_eq!(game.alarms, 1);
//!
//! scheduler.cancel(Owner::new(7));
//! scheduler.tick_by(secs(0.016), &mut game);
//! assert_eq!(game.alarms, 0);
//! ```
//!
//! # Where to look
//!
//! | To | See |
//! |---|---|
//! | run tasks | [`Scheduler`], [`SchedulerBuilder`], [`TaskBuilder`], [`Task`] |
//! | reach the world | [`Ctx::with`]; [`Lend`] if your world is a struct of borrows |
//! | wait | [`Ctx::wait`], [`Ctx::until`], [`Ctx::every`], [`Ctx::tween`], [`Ctx::ended`] |
//! | do something in every tick | [`Ctx::each_tick`] |
//! | switch between behaviours that interrupt each other | [`Ctx::choose`] |
//! | do things side by side | [`race`], [`first_of`], [`join`], [`Ctx::timeout`] |
//! | tie tasks to an entity | [`Owner`], [`CancelGuard`], [`Ctx::defer`] |
//! | pause, slow down and skip | [`Clock`], [`Scheduler::pause`], [`Scheduler::set_speed`], [`Scheduler::set_skipping`] |
//! | stack stuns, slows and hit-stop | [`Scheduler::freeze`], [`Scheduler::scale`], [`TimeEffect`], [`Scheduler::add_clock_under`] |
//! | read time from outside a task | [`Scheduler::time_left`], [`Scheduler::speed_of`], [`Scheduler::is_paused`], [`Scheduler::now_on`] |
//! | keep a frame short | [`Budget`], [`Priority`], [`Slice`] |
//! | deal with failures | [`Outcome`], [`Failure`], [`Backoff`] |
//! | talk between tasks and threads | [`sync`], [`callback`], [`Remote`] |
//! | wait for a value to change, without polling | [`sync::Watch`] |
//! | save, load and roll back tasks | [Saving](manual::saving), with the feature `save` |
//! | see what tasks are doing | [`Snapshot`], [`Profile`], [`Timeline`] |
//! | yield values, with no scheduler | [`coroutine`] |
//!
//! The manual has [recipes](manual::recipes), the [rules](manual::rules) of order, [pitfalls](manual::pitfalls)
//! and [engine set-up](manual::engines). The package's `examples` are scenes to run.
//!
//! # Cargo features
//!
//! All are off by default.
//!
//! | Feature | Adds |
//! |---|---|
//! | `save` | [scripts](manual::saving), which can be saved: the module `save`, `Scheduler::save` and `load`, `script`, `undo` and `start` on the builders, and `notify`; serde for [`TaskId`], [`Clock`], [`Owner`], [`Priority`], [`Span`], [`Winner`] and [`TimedOut`] |
//! | `log` | failures also go to the `log` crate |
//! | `tracing` | failures also go to the `tracing` crate, with a span for each resume |

#![deny(unsafe_code)]
#![cfg_attr(docsrs, feature(doc_cfg))]

mod core;
pub mod coroutine;
mod each_tick;
mod effects;
mod extensions;
mod flow;
mod hint;
#[cfg(feature = "save")]
mod image;
mod inspect;
#[cfg(any(doc, doctest))]
pub mod manual;
#[cfg(feature = "save")]
pub mod save;
mod scheduler;
mod store;
pub mod sync;
mod task;
mod threads;
mod time;
mod values;

pub use self::core::{Borrowed, Lend, WorldType};
pub use each_tick::Verdict;
pub use effects::{EffectInfo, TimeEffect};
pub use flow::{Arms, Continuation, first_of};
pub use flow::{
    Backoff, Rhythm, Slice, TimedOut, Tween, Wait, Winner, join, join_all, race, race_all,
};
pub use flow::{Callback, NoReply, Reply, callback};
pub use inspect::{Profile, ProfileEntry, Snapshot, TaskInfo, Timeline, WaitInfo};
#[cfg(not(all(target_family = "wasm", target_os = "unknown")))]
pub use scheduler::Stopped;
pub use scheduler::{Scheduler, SchedulerBuilder};
pub use task::{CancelGuard, Ctx, Remote, RemoteTaskBuilder, Task, TaskBuilder, Undo};
pub use time::{Span, secs};
pub use values::{
    Budget, Clock, Failure, Outcome, Owner, Priority, Progress, Report, SlowResume, Status, Target,
    TaskError, TaskId, TaskResult, WaitKind,
};
