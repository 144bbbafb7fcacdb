//! Waiting for a state. Looking at it once a tick would miss a short one, so this reads the transitions.

use std::collections::HashMap;

use bevy_ecs::message::MessageCursor;
use bevy_ecs::prelude::*;
use bevy_state::prelude::{State, StateTransitionEvent, States};
use cotick::Ctx;
use cotick::sync::Signal;

use super::once::once_or_default;
use super::relays::add_relay;

#[derive(Resource)]
struct Relay<S: States> {
    cursor: MessageCursor<StateTransitionEvent<S>>,
    /// The values that tasks wait for.
    wanted: HashMap<S, Signal>,
}

fn relay<S: States>(world: &mut World) {
    let (Some(relay), Some(transitions)) = (world.get_resource::<Relay<S>>(), world.get_resource())
    else {
        return;
    };
    let mut cursor = relay.cursor.clone();
    let entered = cursor.read(transitions).filter_map(|it| it.entered.clone());
    let entered: Vec<S> = entered.collect();
    let mut relay = world.resource_mut::<Relay<S>>();
    relay.cursor = cursor;
    for signal in entered.iter().filter_map(|it| relay.wanted.remove(it)) {
        signal.emit(());
    }
}

/// The signal of the next entry to `state`.
fn entry<S: States>(world: &mut World, state: S) -> Signal {
    if world.contains_resource::<Relay<S>>() {
        // The transitions so far are for those who were waiting already.
        relay::<S>(world);
    } else {
        let cursor = world.resource::<Messages<_>>().get_cursor_current();
        let wanted = HashMap::new();
        world.insert_resource(Relay::<S> { cursor, wanted });
        add_relay(world, relay::<S>);
    }
    let mut relay = world.resource_mut::<Relay<S>>();
    relay.wanted.entry(state).or_default().clone()
}

#[track_caller]
pub fn until<S: States>(cx: &Ctx<World>, state: S) -> impl Future<Output = ()> + use<S> {
    // A sub-state or a computed state may have no `State` for now, but always has this.
    assert!(
        cx.with(|world| world.contains_resource::<Messages<StateTransitionEvent<S>>>()),
        "bevy_cotick: the app has no state `{}`; add it with `init_state` or the like",
        std::any::type_name::<S>()
    );
    let signal = cx.with(|world| match world.get_resource::<State<S>>() {
        Some(current) if *current == state => None,
        _ => Some(entry(world, state)),
    });
    once_or_default(cx, signal)
}
