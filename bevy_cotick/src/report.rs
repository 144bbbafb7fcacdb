//! Where failures and warnings go: to Bevy's log, which listens to the `log` crate, and to the app's error handler.
//!
//! `MinimalPlugins` sets up no logger. Standard error stands in then, so that no failure goes unseen.

use std::fmt::Arguments;
use std::sync::mpsc::{Receiver, Sender, channel};

use bevy_ecs::error::{ErrorContext, FallbackErrorHandler};
use bevy_ecs::prelude::*;
use bevy_platform::cell::SyncCell;
use cotick::Failure;

/// The `Err`s of tasks, on their way from a scheduler's hook, which has no world, to the error handler.
#[derive(Resource)]
struct Errors(Sender<Failure>, SyncCell<Receiver<Failure>>);

impl Default for Errors {
    fn default() -> Self {
        let (sender, receiver) = channel();
        Self(sender, SyncCell::new(receiver))
    }
}

/// A hook for a scheduler's failures. cotick has logged each already.
pub fn failure_hook(world: &mut World) -> impl FnMut(&Failure) + use<> {
    let errors = world.get_resource_or_init::<Errors>().0.clone();
    move |failure| {
        print_if_unlogged(format_args!("{failure}"));
        if !failure.is_panic() {
            _ = errors.send(failure.clone());
        }
    }
}

/// Hands the errors so far to the app's error handler, if it has set one. Bevy's own would panic.
pub fn hand_over_errors(world: &mut World) {
    let next = |world: &mut World| world.get_resource_mut::<Errors>()?.1.get().try_recv().ok();
    while let Some(failure) = next(world) {
        if let Some(handler) = world.get_resource::<FallbackErrorHandler>() {
            let (name, last_run) = (failure.name().to_owned().into(), world.last_change_tick());
            let error = BevyError::error(failure.to_string());
            handler(error, ErrorContext::System { name, last_run });
        }
    }
}

pub fn warn(message: Arguments) {
    log::warn!(target: "cotick", "{message}");
    print_if_unlogged(message);
}

fn print_if_unlogged(message: Arguments) {
    if log::max_level() == log::LevelFilter::Off {
        eprintln!("cotick: {message}");
    }
}
