//! Freezes the tasks and the scripts of entities that are disabled.
//!
//! A freeze begins and ends only as a tick starts, so it is enough to look before each tick. That visits the
//! archetypes of the owners, and only those entities that were disabled or enabled since the last look.

use std::marker::PhantomData;

use bevy_ecs::archetype::Archetype;
use bevy_ecs::component::ComponentId;
use bevy_ecs::entity_disabling::DefaultQueryFilters;
use bevy_ecs::prelude::*;
use cotick::TimeEffect;

/// The freeze of a disabled entity. `M` is the component that makes the entity an owner.
#[derive(Component)]
#[component(storage = "SparseSet")]
struct Frozen<M: Component> {
    _effect: TimeEffect,
    marker: PhantomData<M>,
}

/// Has each entity with an `M` hold a `freeze` if it has `Disabled`, or another component that hides it from queries.
pub fn follow<M: Component>(world: &mut World, freeze: fn(&World, Entity) -> TimeEffect) {
    let Some(owner) = world.component_id::<M>() else {
        return;
    };
    let frozen = world.register_component::<Frozen<M>>();
    let filters = world.get_resource::<DefaultQueryFilters>();
    let should_freeze = |archetype: &Archetype| {
        let mut disabling = filters.iter().flat_map(|it| it.disabling_ids());
        disabling.any(|it| archetype.contains(it)) && archetype.contains(owner)
    };
    let to_freeze = entities(world, owner, |it| should_freeze(it) && !it.contains(frozen));
    let to_thaw = entities(world, frozen, |it| !should_freeze(it));
    for entity in to_freeze {
        let frozen = Frozen::<M> {
            _effect: freeze(world, entity),
            marker: PhantomData,
        };
        _ = (world.get_entity_mut(entity)).map(|mut it| _ = it.insert(frozen));
    }
    thaw::<M>(world, to_thaw);
}

/// Has the next look make the entity's freeze anew, since the scheduler's `clear` may have ended the old one.
pub fn renew<M: Component>(entity: &mut EntityWorldMut) {
    if entity.contains::<Frozen<M>>() {
        entity.remove::<Frozen<M>>();
    }
}

/// Does what [`renew`] does, for every entity.
#[cfg(feature = "save")]
pub fn renew_all<M: Component>(world: &mut World) {
    let frozen = world.register_component::<Frozen<M>>();
    thaw::<M>(world, entities(world, frozen, |_| true));
}

fn thaw<M: Component>(world: &mut World, entities: Vec<Entity>) {
    for entity in entities {
        _ = (world.get_entity_mut(entity)).map(|mut it| renew::<M>(&mut it));
    }
}

/// The entities that have `component`, in the archetypes that `is_wanted` picks.
fn entities(
    world: &World,
    component: ComponentId,
    is_wanted: impl Fn(&Archetype) -> bool,
) -> Vec<Entity> {
    let ids = world.archetypes().component_index().get(&component);
    (ids.into_iter().flat_map(|ids| ids.keys()))
        .map(|&id| &world.archetypes()[id])
        .filter(|archetype| !archetype.is_empty() && is_wanted(archetype))
        .flat_map(|archetype| archetype.entities().iter().map(|it| it.id()))
        .collect()
}
