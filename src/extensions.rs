//! Where the modules above the core keep their state, and what the core tells them.
//!
//! This is the only file through which the core reaches upwards. They are plain calls, and not a trait
//! object, whose table would be in the dynamic library that happened to make the scheduler.

use std::rc::Rc;

use crate::core::task::{Flags, Record};
use crate::core::{Core, TaskRef};
use crate::store::lazy::Lazy;
use crate::store::trim::Trim;
use crate::values::Failure;
use crate::{each_tick, effects, inspect};

/// A part of each scheduler.
#[derive(Default)]
pub(crate) struct Extensions {
    pub effects: effects::Effects,
    pub closures: each_tick::Closures,
    pub observer: inspect::Observer,
    pub remarks: Lazy<inspect::Remarks>,
    #[cfg(feature = "save")]
    pub scripts: Lazy<crate::save::Scripts>,
}

/// A part of each scheduler's inbox, which other threads can reach.
#[derive(Default)]
pub(crate) struct SharedExtensions {
    pub effect_events: effects::Events,
}

/// User code that waits its turn among the core's deferred work.
pub(crate) type Work = each_tick::Update;

/// A new task has been given an owner or a parent.
#[inline]
pub(crate) fn task_joined_family(task: &TaskRef) {
    effects::cover_new_task(task);
}

/// A task's own speed or pause has changed, or it has ended.
#[inline]
pub(crate) fn task_changed(task: &TaskRef) {
    if task.has(Flags::CLOSURES) {
        each_tick::follow_task(task);
    }
}

/// The future of a task that has ended has been dropped.
#[inline]
pub(crate) fn task_dropped(task: &TaskRef) {
    if task.has(Flags::CLOSURES) {
        each_tick::report_kept_panic(task);
    }
}

/// A failure is about to go to `on_failure`.
pub(crate) fn failure_delivered(core: &Core, failure: &Failure) {
    inspect::note_failure(core, failure);
}

/// A queued `notify` has been read.
#[cfg_attr(not(feature = "save"), expect(unused_variables))]
pub(crate) fn notify(core: &Rc<Core>, topic: u64) {
    #[cfg(feature = "save")]
    crate::save::notify(core, topic);
}

/// A snapshot is being taken. Visits the lines that a script adds to it.
#[cfg_attr(not(feature = "save"), expect(unused_variables))]
pub(crate) fn explain(task: &Record, visit: impl FnMut(Rc<dyn inspect::Remark>)) {
    #[cfg(feature = "save")]
    crate::save::explain(task, visit);
}

/// Gives back the memory that has long been unused.
pub(crate) fn trim(core: &Core, trim: &mut Trim) {
    core.extensions.effects.trim(trim);
    core.inbox().extensions.effect_events.trim(trim);
    core.extensions.closures.trim(trim);
    #[cfg(feature = "save")]
    if let Some(scripts) = core.extensions.scripts.if_made() {
        scripts.trim(trim);
    }
}
