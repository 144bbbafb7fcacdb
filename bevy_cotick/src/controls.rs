//! The resource through which systems control tasks.

use bevy_ecs::prelude::*;
use cotick::{Clock, Remote};

/// Cancels, pauses and slows tasks from any system or observer. `Res<Tasks>` is enough for every call.
///
/// A target is an [`Entity`], which stands for its tasks, or [one of cotick's](crate::IntoTarget).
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
/// The calls are a [`Remote`]'s: they take effect in call order before any task next resumes. They are
/// not commands. `cancel`, `pause`, `set_speed` and `set_skipping` spare a task whose spawn is still
/// waiting in `Commands`, so a system can cancel an entity's tasks and give it new ones. `freeze` and
/// `scale` cover later tasks too.
#[derive(Resource, Debug)]
pub struct Tasks {
    remote: Remote<World>,
    real_clock: Clock,
}

/// Needs a field `remote`.
macro_rules! controls {
    () => {
        /// Ends the target's tasks and their descendants, and runs their undos.
        pub fn cancel(&self, target: impl $crate::IntoTarget) {
            self.remote.cancel(target.into_target());
        }

        /// Stops the target until the effect is dropped, or for as long as its
        /// [`lasting`](cotick::TimeEffect::lasting) says. Freezes stack.
        #[track_caller]
        pub fn freeze(&self, target: impl $crate::IntoTarget) -> cotick::TimeEffect {
            self.remote.freeze(target.into_target())
        }

        /// Multiplies the target's speed by `factor` until the effect ends. Scales stack.
        #[track_caller]
        pub fn scale(&self, target: impl $crate::IntoTarget, factor: f32) -> cotick::TimeEffect {
            self.remote.scale(target.into_target(), factor)
        }

        /// Sets the target's pause flag. Where causes can overlap, [`freeze`](Self::freeze) instead.
        pub fn pause(&self, target: impl $crate::IntoTarget) {
            self.remote.pause(target.into_target());
        }

        /// Clears the flag that [`pause`](Self::pause) set.
        pub fn unpause(&self, target: impl $crate::IntoTarget) {
            self.remote.unpause(target.into_target());
        }

        /// Sets the target's own speed, which multiplies with every scale and with virtual time's.
        pub fn set_speed(&self, target: impl $crate::IntoTarget, speed: f32) {
            self.remote.set_speed(target.into_target(), speed);
        }

        /// While set, the target's waits and tweens end at once, as for a cutscene that is skipped.
        pub fn set_skipping(&self, target: impl $crate::IntoTarget, skipping: bool) {
            self.remote.set_skipping(target.into_target(), skipping);
        }

        /// cotick's own handle. Clone it for another thread, or spawn through it to have a task's id at
        /// once. It knows nothing of entities and states.
        pub fn remote(&self) -> &cotick::Remote<bevy_ecs::world::World> {
            &self.remote
        }
    };
}

#[cfg(feature = "save")]
pub(crate) use controls;

impl Tasks {
    pub(crate) fn new(remote: Remote<World>, real_clock: Clock) -> Self {
        Self { remote, real_clock }
    }

    #[track_caller]
    pub(crate) fn of(world: &World) -> &Self {
        world.get_resource().expect(crate::plugin::MISSING)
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
