//! Applies each target's combined effects to the tasks and clocks that they cover.
//!
//! Invariant: between ticks, each task's own time has the freeze and scale that [`influence_due`] returns.

use std::cell::RefCell;
use std::rc::Rc;

use super::events::EventKind;
use super::timer::{self, Timers};
use super::{Influence, Stacks};
use crate::core::inbox::mail;
use crate::core::readings::{self, Pace};
use crate::core::task::{Record, TaskList, family};
use crate::core::time::pace;
use crate::core::{Core, TaskRef, control};
use crate::store::trim::Trim;
use crate::time::{Change, times};
use crate::values::{Clock, TargetKind};

/// The effects of one scheduler.
#[derive(Default)]
pub(crate) struct Effects {
    pub stacks: RefCell<Stacks>,
    pub timers: RefCell<Timers>,
}

impl Effects {
    pub fn trim(&self, trim: &mut Trim) {
        self.stacks.borrow_mut().trim(trim);
        self.timers.borrow_mut().trim(trim);
    }
}

/// As a tick starts, begins the effects that were made since the last, and ends those that were dropped.
#[inline(always)]
pub(crate) fn begin_and_end(core: &Rc<Core>) {
    if core.inbox().extensions.effect_events.has_any() {
        read_events(core);
    }
    if core.extensions.effects.timers.borrow_mut().has_endless() {
        timer::cancel_idle(core);
    }
}

#[inline(never)]
fn read_events(core: &Rc<Core>) {
    let queue = &core.inbox().extensions.effect_events;
    let events = queue.take();
    (events.iter()).for_each(|event| mail::admit_spawns_for(core, event.target));
    let mut stacks = core.extensions.effects.stacks.borrow_mut();
    for event in &events {
        match event.change {
            EventKind::Begin(effect) if control::exists(core, event.target) => {
                stacks.begin(event.target, event.number, effect);
            }
            EventKind::Begin(_) | EventKind::Withdrawn => {}
            EventKind::End { .. } => stacks.end(event.target, event.number),
        }
    }
    queue.put_buffer(events);

    let mut tasks = TaskList::new();
    while let Some(target) = stacks.pop_changed() {
        match target {
            TargetKind::Clock(clock) => cover_clock(core, clock, stacks.influence(target)),
            _ => tasks.extend(control::select(core, target, u64::MAX)),
        }
    }
    drop(stacks);
    tasks.sort_unstable_by_key(|task| task.key());
    family::walk(&tasks, cover_task);
}

fn cover_clock(core: &Core, clock: Clock, influence: Influence) {
    if let Some(clock) = core.clocks().find(clock) {
        (core.clocks()).change(clock.clone(), Change::Scale(influence.scale));
        (core.clocks()).change(clock, Change::Frozen(influence.is_frozen));
    }
}

/// Updates a task from its effects and its parent. Returns whether its children need updating too.
fn cover_task(task: &TaskRef) -> bool {
    let (due, before) = (influence_due(task), influence_on(task));
    if due.scale != before.scale {
        pace::set_factor(task, Change::Scale(due.scale));
    }
    if due.is_frozen != before.is_frozen {
        pace::set_stop_flag(task, Change::Frozen(due.is_frozen));
    }
    pace::follow_stop_flags(task) | (due.scale != before.scale)
}

#[inline]
pub(crate) fn cover_new_task(task: &TaskRef) {
    if !task.core().extensions.effects.stacks.borrow().is_empty() {
        cover_task(task);
    }
}

fn influence_on(task: &Record) -> Influence {
    let influence = pace::own_time(task).map(|own| Influence {
        is_frozen: own.is_frozen(),
        scale: own.scale(),
    });
    influence.unwrap_or_default()
}

/// Combines the effects on a live task, those on its owner, and its parent's scale. A parent's freeze is left
/// out, because it reaches the children as a pause does.
pub(crate) fn influence_due(task: &Record) -> Influence {
    let stacks = task.core().extensions.effects.stacks.borrow();
    let mut due = stacks.influence(TargetKind::Task(task.id()));
    if let Some(owner) = family::owner(task) {
        let owners = stacks.influence(TargetKind::Owner(owner));
        due.is_frozen |= owners.is_frozen;
        // An effect counts once, however many ways it reaches the task.
        if owners.scale != 1.0 && !family::shares_owner_with_ancestor(task) {
            due.scale = times(due.scale, owners.scale);
        }
    }
    if let Some(parent) = family::parent(task) {
        due.scale = times(due.scale, influence_on(&parent).scale);
    }
    due
}

/// Whether a target is paused, and its speed otherwise, with all that affects it.
pub(crate) fn pace_of(core: &Rc<Core>, target: TargetKind) -> Pace {
    let on = |pace: Pace, clock| Some(pace.on(&core.clocks().find(clock)?));
    let pace = match target {
        TargetKind::Task(id) => readings::find(core, id).map(|task| Pace::of_task(&task)),
        TargetKind::Clock(clock) => on(Pace::NORMAL, clock),
        TargetKind::Owner(owner) => match readings::oldest_of(core, owner) {
            Some(task) => Some(Pace::of_task(&task)),
            None => {
                let influence = core.extensions.effects.stacks.borrow().influence(target);
                let (is_paused, speed) = (influence.is_frozen, influence.scale);
                on(Pace { is_paused, speed }, Clock::MAIN)
            }
        },
    };
    pace.unwrap_or(Pace::NORMAL)
}

/// Ends all effects, in a scheduler that has no tasks left.
pub(crate) fn clear(core: &Core, scheduler_is_gone: bool) {
    (core.inbox().extensions.effect_events).clear(scheduler_is_gone);
    core.extensions.effects.stacks.take();
    for clock in core.clocks().all() {
        cover_clock(core, clock.id(), Influence::default());
    }
}
