//! The calls that reach both the tasks and the scripts of an entity.

use bevy_ecs::prelude::*;
use cotick::{Clock, Remote, Span, Target};

use crate::controls::Tasks;
use crate::installed::installed;
use crate::owner::owner_of;
#[cfg(feature = "save")]
use crate::{controls::Scripts, scripts};

pub fn cancel_tasks(world: &World, entity: Entity) {
    if let Some(tasks) = world.get_resource::<Tasks>() {
        tasks.cancel(entity);
    }
    #[cfg(feature = "save")]
    if let Some(scripts) = world.get_resource::<Scripts>() {
        scripts.cancel(entity);
    }
}

/// A freeze or a scale of an entity, which lasts for a span of game time.
pub struct TimedEffect {
    entity: Entity,
    /// `None` for a freeze.
    factor: Option<f32>,
    span: Span,
}

impl TimedEffect {
    pub fn new(entity: Entity, factor: Option<f32>, span: impl Into<Span>) -> Self {
        let span = span.into();
        Self {
            entity,
            factor,
            span,
        }
    }

    pub fn apply(self, world: &mut World) {
        if world.get_entity(self.entity).is_err() {
            return;
        }
        self.start(
            installed::<Tasks>(world).remote(),
            owner_of(self.entity).into(),
        );
        #[cfg(feature = "save")]
        if let Some(id) = scripts::id_for_effects(world, self.entity) {
            self.start(installed::<Scripts>(world).remote(), id.into());
        }
    }

    fn start(&self, remote: &Remote<World>, target: Target) {
        let effect = match self.factor {
            Some(factor) => remote.scale(target, factor),
            None => remote.freeze(target),
        };
        effect.lasting(self.span, Clock::MAIN);
    }
}
