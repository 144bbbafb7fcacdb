//! Passes Bevy's messages on to a signal for each type, so that tasks can sleep on them.

use bevy_ecs::message::MessageCursor;
use bevy_ecs::prelude::*;
use cotick::sync::Signal;

use super::relays::add_relay;

/// One reader for all the tasks that wait for an `M`.
#[derive(Resource)]
struct Relay<M: Message> {
    cursor: MessageCursor<M>,
    signal: Signal<M>,
}

fn relay<M: Message + Clone>(world: &mut World) {
    let (Some(relay), Some(messages)) = (world.get_resource::<Relay<M>>(), world.get_resource())
    else {
        return;
    };
    let mut cursor = relay.cursor.clone();
    for message in cursor.read(messages) {
        relay.signal.emit(message.clone());
    }
    world.resource_mut::<Relay<M>>().cursor = cursor;
}

/// The signal that has each message written from now on, unless the app has no such messages.
pub fn signal<M: Message + Clone>(world: &mut World) -> Option<Signal<M>> {
    let cursor = world.get_resource::<Messages<M>>()?.get_cursor_current();
    if world.contains_resource::<Relay<M>>() {
        // What was written so far is for those who were listening already.
        relay::<M>(world);
    } else {
        let signal = Signal::new();
        world.insert_resource(Relay { cursor, signal });
        add_relay(world, relay::<M>);
    }
    Some(world.resource::<Relay<M>>().signal.clone())
}

#[track_caller]
pub fn expect<M>(signal: Option<Signal<M>>) -> Signal<M> {
    let Some(signal) = signal else {
        let name = std::any::type_name::<M>();
        panic!("bevy_cotick: the app has no message `{name}`; register it with `add_message`");
    };
    signal
}
