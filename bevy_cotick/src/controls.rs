//! The resources through which systems control tasks and scripts.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bevy_ecs::prelude::*;
use cotick::{Clock, Remote, Target, TimeEffect};

use crate::owner::owner_of;
#[cfg(feature = "save")]
use crate::save_id::SharedIndex;
use crate::target::{IntoTarget, Subject};

/// Cancels, pauses and slows tasks from any system or observer. `Res<Tasks>` is enough for every call.
///
/// A target is an [`Entity`], which stands for its tasks, or [anything else that names tasks](IntoTarget).
///
/// ```
/// use bevy::prelude::*;
/// use bevy_cotick::prelude::*;
///
/// #[derive(EntityEvent)]
/// struct Hit(Entity);
///
/// /// Removing this component drops the effect, which ends it.
/// #[derive(Component)]
/// struct Chilled(TimeEffect);
///
/// fn on_hit(hit: On<Hit>, tasks: Res<Tasks>, mut commands: Commands) {
///     tasks.freeze(hit.0).lasting(secs(0.5), Clock::MAIN);
///     commands.entity(hit.0).insert(Chilled(tasks.scale(hit.0, 0.5)));
/// }
/// ```
///
/// The calls take effect in call order, before any task next resumes. They are not commands, so `cancel`,
/// `pause`, `set_speed` and `set_skipping` do not reach a task whose spawn is still waiting in `Commands`. That
/// lets a system cancel an entity's tasks and give it new ones. `freeze` and `scale` cover later tasks too.
#[derive(Resource, Debug)]
pub struct Tasks {
    remote: Remote<World>,
    has_cancelled: AtomicBool,
    real_clock: Clock,
    #[cfg(feature = "save")]
    index: SharedIndex,
}

/// Cancels, pauses and slows scripts from any system, as [`Tasks`] does tasks. This needs the feature `save`.
///
/// A target may be a [`SaveId`](crate::SaveId), or an [`Entity`] that has one. A call on an entity that has no
/// id yet does nothing. An effect that is `lasting` is saved. An effect that the game holds is not saved, and
/// stays in force through a load.
///
/// `Scripts` does not reach tasks. To stun both the tasks and the scripts of an entity, use
/// [`freeze_for`](crate::EntityTaskExt::freeze_for).
#[cfg(feature = "save")]
#[derive(Resource, Debug)]
pub struct Scripts {
    remote: Remote<World>,
    has_cancelled: AtomicBool,
    index: SharedIndex,
}

/// The calls that `Tasks` and `Scripts` share.
macro_rules! controls {
    () => {
        /// Ends the target's tasks and their descendants, and runs their undos.
        pub fn cancel(&self, target: impl IntoTarget) {
            if let Some(target) = self.resolve(target) {
                self.has_cancelled.store(true, Relaxed);
                self.remote.cancel(target);
            }
        }

        /// Stops the target until the effect is dropped, or for as long as its
        /// [`lasting`](TimeEffect::lasting) says. Freezes stack.
        #[track_caller]
        pub fn freeze(&self, target: impl IntoTarget) -> TimeEffect {
            self.remote
                .freeze(self.resolve(target).unwrap_or_else(nobody))
        }

        /// Multiplies the target's speed by `factor` until the effect ends. Scales stack.
        #[track_caller]
        pub fn scale(&self, target: impl IntoTarget, factor: f32) -> TimeEffect {
            self.remote
                .scale(self.resolve(target).unwrap_or_else(nobody), factor)
        }

        /// Sets the target's pause flag. If two causes of a pause can overlap, use [`freeze`](Self::freeze).
        pub fn pause(&self, target: impl IntoTarget) {
            self.resolve(target).inspect(|&it| self.remote.pause(it));
        }

        /// Clears the flag that [`pause`](Self::pause) set.
        pub fn unpause(&self, target: impl IntoTarget) {
            self.resolve(target).inspect(|&it| self.remote.unpause(it));
        }

        /// Sets the target's own speed, which multiplies with every scale and with virtual time's speed.
        pub fn set_speed(&self, target: impl IntoTarget, speed: f32) {
            self.resolve(target)
                .inspect(|&it| self.remote.set_speed(it, speed));
        }

        /// While this is set, the target's waits and tweens end at once, as for a cutscene that is skipped.
        pub fn set_skipping(&self, target: impl IntoTarget, skipping: bool) {
            self.resolve(target)
                .inspect(|&it| self.remote.set_skipping(it, skipping));
        }

        /// cotick's own handle. Clone it for another thread, or spawn through it to have a task's id at
        /// once. It knows nothing of entities and states.
        pub fn remote(&self) -> &Remote<World> {
            &self.remote
        }

        /// Whether `cancel` was called since this was last asked.
        #[cfg(feature = "state")]
        pub(crate) fn take_has_cancelled(&self) -> bool {
            self.has_cancelled.swap(false, Relaxed)
        }
    };
}

/// A target that has no task. It stands in for an entity that cannot be found.
fn nobody() -> Target {
    owner_of(Entity::PLACEHOLDER).into()
}

#[cfg(feature = "save")]
impl Scripts {
    pub(crate) fn install(world: &mut World, remote: Remote<World>) {
        let scripts = Self {
            remote,
            has_cancelled: AtomicBool::new(false),
            index: world.get_resource_or_init::<SharedIndex>().clone(),
        };
        world.insert_resource(scripts);
    }

    fn resolve(&self, target: impl IntoTarget) -> Option<Target> {
        match target.into_subject() {
            Subject::Entity(entity) => self.index.read().id_of(entity).map(Target::from),
            Subject::Id(id) => Some(id.into()),
            Subject::Other(target) => Some(target),
        }
    }

    controls!();

    /// Has the scripts that wait in a `when` of this topic check again.
    pub fn notify(&self, topic: u64) {
        self.remote.notify(topic);
    }
}

impl Tasks {
    pub(crate) fn install(world: &mut World, remote: Remote<World>, real_clock: Clock) {
        let tasks = Self {
            remote,
            has_cancelled: AtomicBool::new(false),
            real_clock,
            #[cfg(feature = "save")]
            index: world.get_resource_or_init::<SharedIndex>().clone(),
        };
        world.insert_resource(tasks);
    }

    fn resolve(&self, target: impl IntoTarget) -> Option<Target> {
        match target.into_subject() {
            Subject::Entity(entity) => Some(entity.into_target()),
            #[cfg(feature = "save")]
            Subject::Id(id) => self.index.read().entity_of(id).map(Entity::into_target),
            Subject::Other(target) => Some(target),
        }
    }

    controls!();

    /// The clock that follows `Time<Real>`, whatever the virtual speed and pause. Tasks are put on it
    /// with [`real_time`](crate::TaskSpawner::real_time).
    ///
    /// It can time an effect on the whole game: `tasks.freeze(Clock::MAIN).lasting(secs(0.1),
    /// tasks.real_clock())` is a hit-stop.
    pub fn real_clock(&self) -> Clock {
        self.real_clock
    }
}
