//! Starting a script.

use bevy_ecs::prelude::*;
use cotick::save::Script;
use cotick::{Outcome, Remote, RemoteTaskBuilder, TaskId};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Scripts, entity_of};
use crate::spawn::{Body, ClockChoice, Host, Order, TaskSpawner};

struct Start<F, A>(F, A);

impl<F, A, Fut> Body for Start<F, A>
where
    F: Fn(Script<World>, A) -> Fut + Send + 'static,
    A: Serialize + DeserializeOwned + Send + 'static,
    Fut: Future<Output: Outcome> + 'static,
{
    fn remote(world: &World) -> &Remote<World> {
        Scripts::of(world).remote()
    }

    fn spawn(self, builder: RemoteTaskBuilder<World>) -> TaskId {
        builder.start(self.0, self.1)
    }
}

/// Refuses the settings that a load could not bring back.
#[track_caller]
fn check(order: &Order) {
    let name = &order.name;
    assert!(
        order.scopes.is_empty(),
        "bevy_cotick: the script {name:?} cannot have `while_in`, which is not saved; start it on an \
         entity that has `DespawnOnExit`"
    );
    assert!(
        !matches!(order.clock, Some(ClockChoice::Real)),
        "bevy_cotick: the script {name:?} cannot run in real time, which is not saved; spawn it as a \
         task"
    );
    assert!(
        order.owner.flatten().and_then(entity_of).is_none(),
        "bevy_cotick: a load would take the owner of the script {name:?} for an entity; start it on \
         the entity, or use a number below 2^31"
    );
}

macro_rules! start {
    ($($host:ty => $spawned:ty),*) => {$(
        impl TaskSpawner<'_, $host> {
            /// Starts a script, which [is saved](crate::SaveScriptsExt). This needs the feature `save`.
            ///
            /// From an entity, it ends with that entity, but is handed only `argument`. A `clock` or a
            /// parent must be one of the [scripts' scheduler](crate::ScriptScheduler).
            ///
            /// # Panics
            ///
            /// If `script` was not [registered](crate::CotickPlugin::with_scripts), or serde refuses
            /// `argument`. Also after `while_in`, `real_time`, or an `owner` that could be an
            /// [entity's](crate::owner_of).
            #[track_caller]
            pub fn start<F, A, Fut>(self, script: F, argument: A) -> $spawned
            where
                F: Fn(Script<World>, A) -> Fut + Send + 'static,
                A: Serialize + DeserializeOwned + Send + 'static,
                Fut: Future<Output: Outcome> + 'static,
            {
                check(&self.order);
                self.host.submit(self.order, Start(script, argument))
            }
        }
    )*};
}

start!(Commands<'_, '_> => (), World => TaskId, EntityCommands<'_> => (), EntityWorldMut<'_> => TaskId);
