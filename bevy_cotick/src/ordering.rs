//! Puts the tick after every system of its schedule that is not ordered after the tick.
//!
//! Bevy has no way to say "last, unless asked otherwise", so a build pass of the schedule adds those edges.

use bevy_ecs::prelude::*;
use bevy_ecs::schedule::graph::DiGraph;
use bevy_ecs::schedule::{FlattenedDependencies, NodeId, ScheduleBuildError, ScheduleBuildPass};
use bevy_ecs::schedule::{ScheduleGraph, SystemKey, SystemSetKey};
use bevy_platform::collections::HashSet;
use bevy_platform::hash::FixedHasher;
use indexmap::IndexSet;

/// The plugin's own systems in a schedule.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub struct Tick;

/// Orders the systems in [`Tick`], which the schedule must have already.
pub fn put_tick_last(schedule: &mut Schedule) {
    let set = schedule.graph().system_sets.get_key(Tick.intern());
    let (set, systems) = (set.expect("its systems were added"), Vec::new());
    schedule.add_build_pass(TickLast { set, systems });
}

#[derive(Debug)]
struct TickLast {
    set: SystemSetKey,
    systems: Vec<NodeId>,
}

impl ScheduleBuildPass for TickLast {
    type EdgeOptions = ();

    fn add_dependency(&mut self, _: NodeId, _: NodeId, _: Option<&()>) {}

    /// Bevy calls this as it replaces each set in the graph with the set's systems. The edges are added at the
    /// last set. In `build` it would be too late: by then, the sync points that Bevy has inserted tie unrelated
    /// systems to each other.
    fn collapse_set(
        &mut self,
        set: SystemSetKey,
        members: &IndexSet<SystemKey, FixedHasher>,
        graph: &DiGraph<NodeId>,
    ) -> impl Iterator<Item = (NodeId, NodeId)> {
        let nodes = || members.iter().map(|&it| NodeId::System(it));
        if set == self.set {
            self.systems = nodes().collect();
        }
        let (set, mut edges) = (NodeId::Set(set), Vec::new());
        if !graph.nodes().any(|node| node.is_set() && node != set) {
            let (mut later, mut to_visit) = (HashSet::new(), self.systems.clone());
            while let Some(node) = to_visit.pop() {
                if !later.insert(node) {
                    continue;
                }
                to_visit.extend(graph.neighbors(node));
                match node {
                    NodeId::Set(_) => to_visit.extend(nodes()),
                    NodeId::System(it) if members.contains(&it) => {
                        to_visit.extend(graph.neighbors(set));
                    }
                    NodeId::System(_) => {}
                }
            }
            for earlier in graph
                .nodes()
                .filter(|it| it.is_system() && !later.contains(it))
            {
                edges.extend(self.systems.iter().map(|&tick| (earlier, tick)));
            }
        }
        edges.into_iter()
    }

    fn build(
        &mut self,
        _: &mut World,
        _: &mut ScheduleGraph,
        _: FlattenedDependencies<'_>,
    ) -> Result<(), ScheduleBuildError> {
        Ok(())
    }
}
