//! Starting a script.

use bevy_ecs::prelude::*;
use cotick::save::Script;
use cotick::{Outcome, Owner, Remote, RemoteTaskBuilder, TaskId};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::host::Host;
use super::order::{Body, ClockChoice, Order};
use super::spawner::TaskSpawner;
use crate::controls::Scripts;
use crate::installed::installed;
use crate::owner::entity_with_bits;
use crate::save_id::SaveId;
use crate::{disabled, scripts};

struct Start<F, M> {
    script: F,
    /// Makes the argument from `id`.
    argument: M,
    /// The id of the script's entity. Without an entity, it names none.
    id: SaveId,
}

impl<F, M, A, Fut> Body for Start<F, M>
where
    F: Fn(Script<World>, A) -> Fut + Send + 'static,
    M: FnOnce(SaveId) -> A + Send + 'static,
    A: Serialize + DeserializeOwned + 'static,
    Fut: Future<Output: Outcome> + 'static,
{
    fn remote(world: &World) -> &Remote<World> {
        installed::<Scripts>(world).remote()
    }

    fn tie(&mut self, world: &mut World, entity: Entity) -> Option<Owner> {
        disabled::renew::<SaveId>(&mut world.get_entity_mut(entity).ok()?);
        self.id = scripts::save_id(world, entity)?;
        self.id.into()
    }

    fn spawn(self, builder: RemoteTaskBuilder<World>) -> TaskId {
        builder.start(self.script, (self.argument)(self.id))
    }
}

/// Refuses the settings that a load could not bring back.
#[track_caller]
fn start<H: Host, F, M>(spawner: TaskSpawner<'_, H>, script: F, argument: M) -> H::Spawned
where
    Start<F, M>: Body,
{
    let Order {
        name,
        scopes,
        clock,
        owner,
        ..
    } = &spawner.order;
    assert!(
        scopes.is_empty(),
        "bevy_cotick: the script {name:?} cannot have `while_in`, which is not saved; start it on an \
         entity that has `DespawnOnExit`"
    );
    assert!(
        !matches!(clock, Some(ClockChoice::Real)),
        "bevy_cotick: the script {name:?} cannot run in real time, which is not saved; spawn it as a \
         task"
    );
    assert!(
        owner
            .flatten()
            .is_none_or(|it| entity_with_bits(it.get()).is_none()),
        "bevy_cotick: a load would take the owner of the script {name:?} for an entity; start it on \
         the entity, or use a number below 2^31"
    );
    let id = SaveId::from_number(0);
    spawner.host.submit(
        spawner.order,
        Start {
            script,
            argument,
            id,
        },
    )
}

macro_rules! start {
    ($($host:ty => $spawned:ty),*) => {$(
        impl TaskSpawner<'_, $host> {
            /// Starts a script, which [is saved](crate::SaveScriptsExt). This needs the feature `save`.
            ///
            /// A script that is started from an entity is owned by the entity's [`SaveId`], and ends with the
            /// entity. A `clock` or a parent must be one of the [scripts' scheduler](crate::ScriptScheduler).
            ///
            /// # Panics
            ///
            /// If `script` was not [registered](crate::CotickPlugin::with_scripts), or `argument` holds an
            /// [`Entity`] or something that serde refuses. Also after `while_in`, `real_time`, or an `owner` that
            /// could be an [entity's](crate::owner_of).
            #[track_caller]
            pub fn start<F, A, Fut>(self, script: F, argument: A) -> $spawned
            where
                F: Fn(Script<World>, A) -> Fut + Send + 'static,
                A: Serialize + DeserializeOwned + Send + 'static,
                Fut: Future<Output: Outcome> + 'static,
            {
                start(self, script, |_| argument)
            }
        }
    )*};
}

macro_rules! start_with {
    ($($host:ty => $spawned:ty),*) => {$(
        impl TaskSpawner<'_, $host> {
            /// Like `start`, but makes the argument from the entity's [`SaveId`], so that the script can find its
            /// own entity: `start_with(fuse, move |bomb| (bomb, damage))`. This needs the feature `save`.
            #[track_caller]
            pub fn start_with<F, A, Fut>(
                self,
                script: F,
                argument: impl FnOnce(SaveId) -> A + Send + 'static,
            ) -> $spawned
            where
                F: Fn(Script<World>, A) -> Fut + Send + 'static,
                A: Serialize + DeserializeOwned + 'static,
                Fut: Future<Output: Outcome> + 'static,
            {
                start(self, script, argument)
            }
        }
    )*};
}

start!(Commands<'_, '_> => (), World => TaskId, EntityCommands<'_> => (), EntityWorldMut<'_> => TaskId);
start_with!(EntityCommands<'_> => (), EntityWorldMut<'_> => TaskId);
