//! What the plugin adds to a save, and how a load finds the scripts' entities again.
//!
//! The save's attachment has the next id, the adopted ids and the orphans, as `docs/save-format.md` says. An *orphan*
//! is an id that owned a script at the save, though no entity had it. That happens if a script despawns its own entity
//! and then starts another script. A save of cotick 0.1 has no attachment.

use std::collections::BTreeSet;

use bevy_ecs::prelude::*;
use cotick::save::Save;

use super::ids::entity_of;
use crate::controls::Scripts;
use crate::report;
use crate::save_id::{SaveId, SharedIndex};

pub fn attach_ids(world: &World, save: &Save) -> Save {
    let index = world.resource::<SharedIndex>().read();
    let owners = save.owners().filter_map(SaveId::of_owner);
    let orphans = BTreeSet::from_iter(owners.filter(|&id| !index.is_held(id)));
    let ids = index.adopted.iter().chain(&orphans).map(|id| id.number());
    let numbers = [index.next.number(), index.adopted.len() as u64]
        .into_iter()
        .chain(ids);
    save.with_attachment(&Vec::from_iter(numbers.flat_map(u64::to_le_bytes)))
}

/// Follows a load. Ties each script to its entity, or cancels it if that does not exist.
pub fn restore_ids(world: &mut World, save: &Save) {
    let mut index = world.resource::<SharedIndex>().write();
    let chunks = save.attachment().as_chunks().0.iter();
    let mut numbers = chunks.map(|&bytes| u64::from_le_bytes(bytes));
    index.next = numbers.next().map_or(index.next, SaveId::from_number);
    let adopted = numbers.next().unwrap_or(0) as usize;
    let mut ids = numbers.map(SaveId::from_number);
    index.adopted = ids.by_ref().take(adopted).collect();
    let orphans = BTreeSet::from_iter(ids);

    let owners = save.owners().filter_map(SaveId::of_owner);
    let unheld = owners.filter(|&id| !index.is_held(id) && !orphans.contains(&id));
    let mut lost = BTreeSet::from_iter(unheld);
    drop(index);
    lost.retain(|&id| !adopt(world, id));
    lost.iter()
        .for_each(|&id| world.resource::<Scripts>().cancel(id));
    if let Some(first) = lost.first() {
        report::warn(format_args!(
            "the load has cancelled the scripts of {} id(s) that no entity has, starting with {first}; restore \
             the entities with their `SaveId`s before you load the scripts",
            lost.len()
        ));
    }
}

/// Makes `id` the component of the entity that it stands for. Returns `false` if there is none.
fn adopt(world: &mut World, id: SaveId) -> bool {
    let Some(entity) = entity_of(world, id) else {
        return false;
    };
    world.resource::<SharedIndex>().write().rename(entity, id);
    world.entity_mut(entity).insert(id);
    true
}
