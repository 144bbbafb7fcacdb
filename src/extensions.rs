//! Holds the state of the modules above the core, and passes the core's events on to them.
//!
//! Only this file lets a module call one in a higher layer; `docs/architecture.md` lists the layers. It uses
//! plain functions, because a trait object's vtable could be in a dynamic library that is later unloaded.

use std::rc::Rc;

use crate::core::task::{Flags, Record};
use crate::core::{Core, TaskRef};
use crate::store::lazy::Lazy;
use crate::store::trim::Trim;
use crate::values::Failure;
use crate::{each_tick, effects, inspect};

/// The state that only the scheduler's thread uses.
#[derive(Default)]
pub(crate) struct Extensions {
    pub effects: effects::Effects,
    pub closures: each_tick::Closures,
    pub observer: inspect::Observer,
    pub remarks: Lazy<inspect::Remarks>,
    #[cfg(feature = "save")]
    pub scripts: Lazy<crate::save::Scripts>,
}

/// The state that is kept in the inbox, where other threads can reach it.
#[derive(Default)]
pub(crate) struct SharedExtensions {
    pub effect_events: effects::Events,
}

/// A job for the core's queue of deferred work. It may run user code.
pub(crate) type Work = each_tick::Update;

/// Called when a new task has been given an owner or a parent.
#[inline]
pub(crate) fn task_joined_family(task: &TaskRef) {
    effects::cover_new_task(task);
}

/// Called when a task's own speed or pause has changed, or the task has ended.
#[inline]
pub(crate) fn task_changed(task: &TaskRef) {
    if task.has(Flags::CLOSURES) {
        each_tick::follow_task(task);
    }
}

/// Called after an ended task's future has been dropped.
#[inline]
pub(crate) fn task_dropped(task: &TaskRef) {
    if task.has(Flags::CLOSURES) {
        each_tick::report_kept_panic(task);
    }
}

/// Called just before a failure goes to `on_failure`.
pub(crate) fn failure_delivered(core: &Core, failure: &Failure) {
    inspect::note_failure(core, failure);
}

/// Called when a queued `notify` is read from the inbox.
#[cfg_attr(not(feature = "save"), expect(unused_variables))]
pub(crate) fn notify(core: &Rc<Core>, topic: u64) {
    #[cfg(feature = "save")]
    crate::save::notify(core, topic);
}

/// Calls `visit` with each line that a script adds to a snapshot.
#[cfg_attr(not(feature = "save"), expect(unused_variables))]
pub(crate) fn explain(task: &Record, visit: impl FnMut(Rc<dyn inspect::Remark>)) {
    #[cfg(feature = "save")]
    crate::save::explain(task, visit);
}

/// Frees memory that has long been unused.
pub(crate) fn trim(core: &Core, trim: &mut Trim) {
    core.extensions.effects.trim(trim);
    core.inbox().extensions.effect_events.trim(trim);
    core.extensions.closures.trim(trim);
    #[cfg(feature = "save")]
    if let Some(scripts) = core.extensions.scripts.if_made() {
        scripts.trim(trim);
    }
}
