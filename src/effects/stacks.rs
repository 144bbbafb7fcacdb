//! The freezes and scales that are in force, in a *stack* for each target.
//!
//! A stack is keyed by its target's number, and may outlive the target. Only a load reuses numbers, and it
//! removes their stacks.
//!
//! Invariant: a stack that is not in `changed` is not empty, and its `influence` combines its effects. The
//! result depends neither on their order nor on effects that have ended.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use super::EffectInfo;
use crate::store::map::Map;
use crate::store::spares::Spares;
use crate::store::trim::{Buffer, Trim};
use crate::time::product;
use crate::values::TargetKind;

/// The combined result of the effects on one target.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Influence {
    pub is_frozen: bool,
    pub scale: f32,
}

impl Default for Influence {
    fn default() -> Self {
        Self {
            is_frozen: false,
            scale: 1.0,
        }
    }
}

#[derive(Default)]
struct Stack {
    /// Keyed by effect number.
    effects: BTreeMap<u64, EffectInfo>,
    freezes: usize,
    /// The number of scales with each factor, keyed by the factor's bits.
    factors: BTreeMap<u32, u64>,
    influence: Influence,
    has_changed: bool,
}

impl Stack {
    fn sum_up(&self) -> Influence {
        let factors = self.factors.iter();
        Influence {
            is_frozen: self.freezes != 0,
            scale: product(factors.map(|(&bits, &count)| (f32::from_bits(bits), count))),
        }
    }
}

#[derive(Default)]
pub(crate) struct Stacks {
    /// The stacks of tasks, of owners and of clocks.
    by_kind: [Map<Stack>; 3],
    changed: Buffer<Vec<TargetKind>>,
    /// An emptied map keeps its first node, so a stack that is used again allocates nothing.
    spares: Spares<Stack>,
}

fn key_of(target: TargetKind) -> (usize, u64) {
    match target {
        TargetKind::Task(task) => (0, task.number),
        TargetKind::Owner(owner) => (1, owner.get()),
        TargetKind::Clock(clock) => (2, clock.number),
    }
}

impl Stacks {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.by_kind.iter().all(|stacks| stacks.len() == 0)
    }

    fn stack(&self, target: TargetKind) -> Option<&Stack> {
        let (kind, key) = key_of(target);
        self.by_kind[kind].get(key)
    }

    pub fn begin(&mut self, target: TargetKind, number: u64, effect: EffectInfo) {
        let (kind, key) = key_of(target);
        let stack = self.by_kind[kind].get_or(key, || self.spares.take().unwrap_or_default());
        stack.effects.insert(number, effect);
        match effect.scale {
            Some(factor) => *stack.factors.entry(factor.to_bits()).or_default() += 1,
            None => stack.freezes += 1,
        }
        if !std::mem::replace(&mut stack.has_changed, true) {
            self.changed.push(target);
        }
    }

    /// Ends an effect, if it is in force.
    pub fn end(&mut self, target: TargetKind, number: u64) {
        let (kind, key) = key_of(target);
        let Some(stack) = self.by_kind[kind].get_mut(key) else {
            return;
        };
        let Some(effect) = stack.effects.remove(&number) else {
            return;
        };
        match effect.scale.map(|it| stack.factors.entry(it.to_bits())) {
            Some(Entry::Occupied(count)) if *count.get() == 1 => _ = count.remove(),
            Some(count) => _ = count.and_modify(|count| *count -= 1),
            None => stack.freezes -= 1,
        }
        if !std::mem::replace(&mut stack.has_changed, true) {
            self.changed.push(target);
        }
    }

    /// Recomputes changed stacks until one has a different influence than before, and returns its target.
    pub fn pop_changed(&mut self) -> Option<TargetKind> {
        self.changed.note_use();
        loop {
            let target = self.changed.pop()?;
            let (kind, key) = key_of(target);
            let stack = self.by_kind[kind].get_mut(key).expect("it is listed");
            let now = stack.sum_up();
            let before = std::mem::replace(&mut stack.influence, now);
            stack.has_changed = false;
            if stack.effects.is_empty()
                && let Some(stack) = self.by_kind[kind].remove(key)
            {
                self.spares.put(stack);
            }
            if now != before {
                return Some(target);
            }
        }
    }

    /// Combines the effects made directly on this target.
    #[inline]
    pub fn influence(&self, target: TargetKind) -> Influence {
        (self.stack(target)).map_or_else(Influence::default, |stack| stack.influence)
    }

    /// An effect, if it is in force.
    pub fn get(&self, target: TargetKind, number: u64) -> Option<EffectInfo> {
        self.stack(target)?.effects.get(&number).copied()
    }

    /// The effects made directly on this target, with their numbers.
    pub fn on(&self, target: TargetKind) -> impl Iterator<Item = (u64, EffectInfo)> {
        let effects = self.stack(target).into_iter().flat_map(|it| &it.effects);
        effects.map(|(&number, &effect)| (number, effect))
    }

    pub(super) fn trim(&mut self, trim: &mut Trim) {
        self.by_kind.iter_mut().for_each(|stacks| stacks.trim(trim));
        self.changed.trim(trim);
        self.spares.trim(trim);
    }
}

#[cfg(feature = "save")]
impl Stacks {
    /// Removes the stacks of the tasks and clocks whose numbers are not kept. `changed` must be empty.
    pub fn retain(&mut self, keeps_task: impl Fn(u64) -> bool, keeps_clock: impl Fn(u64) -> bool) {
        let [tasks, _, clocks] = &mut self.by_kind;
        tasks.retain(keeps_task);
        clocks.retain(keeps_clock);
    }
}

#[test]
fn a_target_is_reported_once_and_only_if_its_effects_come_to_something_else() {
    let (mut stacks, target) = (Stacks::default(), TargetKind::Owner(crate::Owner::new(7)));
    let made_at = std::panic::Location::caller();
    let settle = |stacks: &mut Stacks| {
        let reports = std::iter::from_fn(|| stacks.pop_changed()).count();
        let Influence { is_frozen, scale } = stacks.influence(target);
        (reports, is_frozen, scale)
    };
    for (number, scale) in (1..).zip([None, Some(0.5), Some(0.5), Some(3.0)]) {
        stacks.begin(target, number, EffectInfo { made_at, scale });
    }
    assert_eq!(settle(&mut stacks), (1, true, 0.75));

    let scale = None;
    stacks.end(target, 1);
    stacks.end(target, 99);
    stacks.begin(target, 5, EffectInfo { made_at, scale });
    assert_eq!(settle(&mut stacks), (0, true, 0.75));

    (2..=5).for_each(|number| stacks.end(target, number));
    assert_eq!(settle(&mut stacks), (1, false, 1.0));
    assert!(stacks.is_empty());
}
