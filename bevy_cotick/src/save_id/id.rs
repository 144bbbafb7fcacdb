//! An entity's name in saves, and its number as an owner.

use std::fmt;

use bevy_ecs::prelude::*;
use bevy_reflect::prelude::*;
use cotick::{Owner, Target};
use serde::{Deserialize, Serialize};

use crate::owner::{ENTITY_BIT, entity_with_bits};

/// Names an entity for good, also after a load or a rollback. This needs the feature `save`.
///
/// An [`Entity`] changes when the entity is spawned anew, so scripts keep a `SaveId` instead.
/// [`save_id`](crate::SaveScriptsExt::save_id) gives one to an entity, and
/// [`entity_of`](crate::SaveScriptsExt::entity_of) finds the entity again. It is a component: save it and roll
/// it back with its entity.
///
/// An id owns the scripts that were started from its entity, and is a target for them, as in `s.freeze(id)`.
/// They are cancelled when the entity that has the id is despawned, or the component is removed. Snapshots show
/// `SaveId(7)` as the owner 8388608000000000007.
///
/// If you insert the same id on a second entity, the id and its scripts move there. A clone of an entity gets
/// no id and no scripts.
#[derive(
    Component,
    Reflect,
    Serialize,
    Deserialize,
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
)]
// `Ignore` would also keep it out of scenes.
#[component(immutable, clone_behavior = Custom(|_, _| {}))]
#[reflect(Component, Serialize, Deserialize, Clone, Debug, PartialEq, Hash)]
#[reflect(no_auto_register)]
pub struct SaveId(u64);

/// An id is a count from 1 that never has `ENTITY_BIT`, or else an entity's bits from a save of cotick 0.1.
/// As an owner, a count has this added, which keeps it apart from the game's own owners. The low 32 bits and the
/// last 12 digits are zero, so the sum has no `ENTITY_BIT`, and a snapshot shows the count at its end.
const OWNER_BASE: u64 = 8_388_608_000_000_000_000;

impl SaveId {
    pub(crate) const FIRST: Self = Self(1);

    pub(crate) fn from_number(number: u64) -> Self {
        Self(number)
    }

    pub(crate) fn number(self) -> u64 {
        self.0
    }

    /// The id that is counted after this one.
    pub(crate) fn next(self) -> Self {
        assert!(
            self.0 < 1 << 47,
            "bevy_cotick: the game has used up its 2^46 `SaveId`s"
        );
        let next = self.0 + 1;
        Self(next + (next & ENTITY_BIT))
    }

    /// The entity whose bits this is, if it is not a count.
    pub(crate) fn as_entity(self) -> Option<Entity> {
        entity_with_bits(self.0)
    }

    /// The id that an owner stands for. `None` if it is an owner of the game's own.
    pub(crate) fn of_owner(owner: Owner) -> Option<Self> {
        let bits = Self(owner.get());
        let count = Self(owner.get().wrapping_sub(OWNER_BASE));
        match bits.as_entity() {
            Some(_) => Some(bits),
            None => (count.0 >> 48 == 0).then_some(count),
        }
    }
}

impl From<SaveId> for Owner {
    fn from(id: SaveId) -> Self {
        Self::new(match id.as_entity() {
            Some(_) => id.0,
            None => id.0.wrapping_add(OWNER_BASE),
        })
    }
}

impl From<SaveId> for Option<Owner> {
    fn from(id: SaveId) -> Self {
        Some(id.into())
    }
}

impl From<SaveId> for Target {
    fn from(id: SaveId) -> Self {
        Owner::from(id).into()
    }
}

impl fmt::Display for SaveId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}
