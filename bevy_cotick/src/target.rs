//! What a system may name in a control call.

use bevy_ecs::entity::Entity;
use cotick::{Clock, Owner, Target, TaskId};

use crate::owner::owner_of;
#[cfg(feature = "save")]
use crate::save_id::SaveId;
use crate::sealed::Sealed;

/// What the calls of [`Tasks`](crate::Tasks) and `Scripts` act on: an [`Entity`], a `SaveId`, a [`TaskId`], an
/// [`Owner`] or a [`Clock`].
pub trait IntoTarget: Sealed + Sized {
    /// The target as cotick's own calls take it.
    fn into_target(self) -> Target;

    #[doc(hidden)]
    fn into_subject(self) -> Subject {
        Subject::Other(self.into_target())
    }
}

/// A target before it is known whether it is for tasks or for scripts, which have different owners for an entity.
#[derive(Debug)]
pub enum Subject {
    Entity(Entity),
    #[cfg(feature = "save")]
    Id(SaveId),
    Other(Target),
}

impl Sealed for Entity {}

impl IntoTarget for Entity {
    fn into_target(self) -> Target {
        owner_of(self).into()
    }

    fn into_subject(self) -> Subject {
        Subject::Entity(self)
    }
}

#[cfg(feature = "save")]
impl Sealed for SaveId {}

#[cfg(feature = "save")]
impl IntoTarget for SaveId {
    fn into_target(self) -> Target {
        self.into()
    }

    fn into_subject(self) -> Subject {
        Subject::Id(self)
    }
}

impl Sealed for Owner {}

impl IntoTarget for Owner {
    fn into_target(self) -> Target {
        self.into()
    }

    #[cfg(feature = "save")]
    fn into_subject(self) -> Subject {
        let entity = crate::owner::entity_with_bits(self.get());
        entity.map_or(Subject::Other(self.into()), Subject::Entity)
    }
}

macro_rules! targets {
    ($($target:ty),*) => {$(
        impl Sealed for $target {}

        impl IntoTarget for $target {
            fn into_target(self) -> Target {
                self.into()
            }
        }
    )*};
}

targets!(TaskId, Clock, Target);
