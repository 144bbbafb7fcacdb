//! A wait on a signal that may be over before it begins.

use bevy_ecs::world::World;
use cotick::Ctx;
use cotick::sync::Signal;

/// Waits for the signal's next value. Without a signal, it gives the default value at once.
///
/// The default goes through `until_some`, which suspends the task after too many waits that end at once. So a
/// loop that waits for an entity that is gone, or for the state that the app is in, cannot hang the frame.
#[track_caller]
pub fn once_or_default<T: Default>(
    cx: &Ctx<World>,
    signal: Option<Signal<T>>,
) -> impl Future<Output = T> + use<T> {
    let wait = match signal {
        Some(signal) => Ok(signal.once()),
        None => Err(cx.until_some(|_| Some(T::default()))),
    };
    async move {
        match wait {
            Ok(once) => once.await,
            Err(at_once) => at_once.await,
        }
    }
}
