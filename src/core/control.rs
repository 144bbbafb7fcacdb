//! The calls that act on a target: a task, an owner or a clock.

use std::rc::Rc;

use super::inbox::{early, mail};
use super::run::Phase;
use super::task::{TaskList, TaskRef, end, family};
use super::time::pace;
use super::wait::{skip, sleep};
use super::{Core, deferred};
use crate::time::{Change, factor};
use crate::values::{Clock, TargetKind};

/// What a call does to its target.
#[derive(Clone, Copy)]
pub(crate) enum Action {
    Cancel,
    SetPaused(bool),
    SetSpeed(f32),
    SetSkipping(bool),
}

/// Makes a call on the scheduler's own thread.
#[inline]
pub(crate) fn call(core: &Rc<Core>, target: TargetKind, action: Action) {
    early::admit(core);
    mail::admit_spawns_for(core, target);
    match (target, action) {
        (TargetKind::Task(id), Action::Cancel) => core.find(id).iter().for_each(cancel),
        _ => apply(core, target, action, u64::MAX),
    }
}

#[inline]
pub(crate) fn cancel(task: &TaskRef) {
    end::cancel_tree(task);
    deferred::run_if_any(task.core());
}

/// Applies a call to the target's tasks whose numbers are below `before`, and to their descendants.
pub(super) fn apply(core: &Core, target: TargetKind, action: Action, before: u64) {
    let change = match action {
        Action::SetPaused(is_paused) => Some(Change::Paused(is_paused)),
        Action::SetSpeed(speed) => Some(Change::Speed(factor(speed))),
        Action::Cancel | Action::SetSkipping(_) => None,
    };
    if let (TargetKind::Clock(clock), Some(change)) = (target, change) {
        return change_clock(core, clock, change);
    }
    let roots = select(core, target, before);
    match (action, change) {
        (_, Some(change @ Change::Paused(_))) => {
            (roots.iter()).for_each(|task| pace::set_stop_flag(task, change));
            family::walk(&roots, pace::follow_stop_flags);
        }
        (_, Some(change)) => for_each_in_trees(&roots, |task| pace::set_factor(task, change)),
        (Action::SetSkipping(is_skipping), _) => {
            for_each_in_trees(&roots, |task| skip::set_skipping(task, is_skipping));
        }
        _ => roots.iter().for_each(end::cancel_tree),
    }
    deferred::run_if_any(core);
}

/// Visits `roots`, which are in spawn order, and all their descendants.
pub(crate) fn for_each_in_trees(roots: &[TaskRef], mut visit: impl FnMut(&TaskRef)) {
    family::walk(roots, |task| {
        visit(task);
        true
    });
}

fn change_clock(core: &Core, clock: Clock, change: Change) {
    if let Some(clock) = core.clocks.find(clock) {
        core.clocks.change(clock, change);
    }
    // In other phases this waits until the pass advances, so that a pause which is over by then costs little.
    if matches!(core.pass.phase(), Phase::Gathering | Phase::Serving) {
        sleep::follow_toggled_clocks(core);
    }
}

/// The live tasks that a target names and whose numbers are below `before`, in spawn order.
pub(crate) fn select(core: &Core, target: TargetKind, before: u64) -> TaskList {
    let mut tasks = match target {
        TargetKind::Task(id) => {
            return TaskList::from_iter(core.find(id).filter(|task| task.number() < before));
        }
        TargetKind::Owner(owner) => family::owned_by(core, owner, before),
        TargetKind::Clock(clock) => {
            let (mut tasks, clocks) = (TaskList::new(), core.clocks.and_below(clock));
            (clocks.iter()).for_each(|clock| clock.list_members(before, &mut tasks));
            tasks.sort_unstable_by_key(|task| task.key());
            tasks
        }
    };
    early::leave_out_unconfirmed(core, &mut tasks);
    tasks
}

/// Whether a target matches anything. An owner always does.
pub(crate) fn exists(core: &Core, target: TargetKind) -> bool {
    match target {
        TargetKind::Task(id) => core.find(id).is_some(),
        TargetKind::Owner(_) => true,
        TargetKind::Clock(clock) => core.clocks.find(clock).is_some(),
    }
}

#[track_caller]
pub(crate) fn add_clock(core: &Rc<Core>, under: Option<Clock>) -> Clock {
    // A clock added after the scheduler is gone would keep the core alive for ever. So put it under `MAIN`, which is
    // gone too: that removes it at once.
    let is_gone = core.inbox.scheduler_is_gone();
    (core.clocks).add(core, if is_gone { Some(Clock::MAIN) } else { under })
}

pub(crate) fn remove_clock(core: &Rc<Core>, clock: Clock) {
    early::admit(core);
    if clock == Clock::MAIN {
        mail::admit_spawns_for(core, TargetKind::Clock(clock));
    }
    end_clock(core, clock);
    deferred::run_if_any(core);
}

/// Cancels the tasks of a clock and of the clocks under it, and removes those clocks. It runs no user code.
pub(crate) fn end_clock(core: &Core, clock: Clock) {
    let tasks = select(core, TargetKind::Clock(clock), u64::MAX);
    tasks.iter().for_each(end::cancel_tree);
    core.clocks.remove(clock);
}
