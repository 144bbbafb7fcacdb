//! Which entity has which id.
//!
//! Invariant: each pair in `ids` is also in `entities`, the other way round. `entities` has more only after a
//! load has [renamed](Index::rename) an entity.

use std::collections::BTreeSet;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;
use bevy_platform::collections::HashMap;

use super::SaveId;

/// The index. `Tasks` and `Scripts` have clones of it, as a system that takes those has no world to ask.
#[derive(Resource, Clone, Default, Debug)]
pub struct SharedIndex(Arc<RwLock<Index>>);

impl SharedIndex {
    pub fn read(&self) -> RwLockReadGuard<'_, Index> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn write(&self) -> RwLockWriteGuard<'_, Index> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Debug)]
pub struct Index {
    entities: HashMap<SaveId, Entity>,
    ids: EntityHashMap<SaveId>,
    /// The next id to give out, unless it is in use. It is saved.
    pub next: SaveId,
    /// The ids that began as an entity's bits, and have become that entity's component. It is saved.
    pub adopted: BTreeSet<SaveId>,
}

impl Default for Index {
    fn default() -> Self {
        Self {
            entities: HashMap::new(),
            ids: EntityHashMap::new(),
            next: SaveId::FIRST,
            adopted: BTreeSet::new(),
        }
    }
}

impl Index {
    pub fn id_of(&self, entity: Entity) -> Option<SaveId> {
        self.ids.get(&entity).copied()
    }

    /// The entity that `id` stands for. It may be gone, unless it [has](Self::is_held) the id.
    pub fn entity_of(&self, id: SaveId) -> Option<Entity> {
        let by_bits = || id.as_entity().filter(|_| !self.adopted.contains(&id));
        self.entities.get(&id).copied().or_else(by_bits)
    }

    /// Whether an entity has this id as its component.
    pub fn is_held(&self, id: SaveId) -> bool {
        (self.entities.get(&id)).is_some_and(|&entity| self.id_of(entity) == Some(id))
    }

    pub fn unused_id(&mut self) -> SaveId {
        while self.entities.contains_key(&self.next) {
            self.next = self.next.next();
        }
        let next = self.next.next();
        std::mem::replace(&mut self.next, next)
    }

    /// Gives `id` to an entity that has none. Returns the entity that had it until now.
    pub fn assign(&mut self, entity: Entity, id: SaveId) -> Option<Entity> {
        let earlier = self.entities.insert(id, entity);
        let earlier = earlier.filter(|&earlier| self.id_of(earlier) == Some(id));
        earlier.inspect(|earlier| _ = self.ids.remove(earlier));
        self.ids.insert(entity, id);
        earlier
    }

    /// Takes an entity's id away, and returns it.
    pub fn release(&mut self, entity: Entity) -> Option<SaveId> {
        let id = self.ids.remove(&entity)?;
        self.entities.remove(&id);
        Some(id)
    }

    /// Gives an entity the id that a loaded script knows it by. Its former id, which the game may still keep
    /// somewhere, goes on finding it.
    pub fn rename(&mut self, entity: Entity, id: SaveId) {
        self.ids.insert(entity, id);
        self.entities.insert(id, entity);
        self.adopted.extend(id.as_entity().map(|_| id));
    }
}
