//! An entity as one of cotick's owners.

use bevy_ecs::entity::Entity;
use cotick::Owner;

/// The owner of an entity's tasks, for cotick's own calls: `cx.freeze(owner_of(enemy))`. An entity's scripts
/// are owned by its `SaveId` instead.
///
/// Its number is [`Entity::to_bits`]. No entity has a number below 2³¹, so use those for owners of your own.
///
/// A task that gets this owner through cotick's own `cx.task(..)` may outlive the entity. To have it end with
/// the entity, start it through [`EntityTaskExt`](crate::EntityTaskExt).
pub const fn owner_of(entity: Entity) -> Owner {
    Owner::new(entity.to_bits())
}

/// Bevy stores an entity's index inverted, so this bit is set in each of its first 2³¹ entities.
#[cfg(feature = "save")]
pub(crate) const ENTITY_BIT: u64 = 1 << 31;

/// The entity that has these bits, if one could have them.
#[cfg(feature = "save")]
pub(crate) fn entity_with_bits(bits: u64) -> Option<Entity> {
    Entity::try_from_bits(bits).filter(|_| bits & ENTITY_BIT != 0)
}
