//! How a task begins.
//!
//! A spawn that is refused, or whose clock or parent is gone, still creates a task. That task has already ended when
//! the call returns.

use std::alloc::Layout;
use std::borrow::Cow;
use std::rc::Rc;

use super::body::Block;
use super::pointer::Blank;
use super::{Flags, Record, Stage, TaskRef, end, family};
use crate::core::inbox::{early, mail};
use crate::core::time::{ClockState, pace};
use crate::core::wait::sleep;
use crate::core::{Core, deferred, failures, undos};
use crate::extensions;
use crate::values::{Clock, Outcome, Owner, Priority, Site, TargetKind, TaskId, UNNAMED};

/// The settings from a task builder. Those that are `None` are inherited, or get their defaults.
#[derive(Debug, Default)]
pub(crate) struct Options {
    pub name: Option<Cow<'static, str>>,
    pub priority: Option<Priority>,
    pub owner: Option<Option<Owner>>,
    pub clock: Option<Clock>,
    pub parent: Option<TaskId>,
    /// For a queued spawn, the number that it got when it was queued.
    pub number: Option<u64>,
    /// A load is restoring the task, so no limit applies. `number` must be set.
    pub is_restored: bool,
    /// Whether a save leaves it out.
    pub is_unsaved: Option<bool>,
}

/// Creates a task. `start` is called at once, must not run user code, and returns the closure for the task's first
/// resume.
///
/// The new task has no wait and is on no list, or has already ended. The caller must give it a wait or [start] it, and
/// then run the deferred work.
#[inline(always)]
pub(crate) fn admit<S, F>(
    core: &Rc<Core>,
    options: impl Into<Option<Options>>,
    site: Site,
    start: impl FnOnce(&Record) -> S,
) -> TaskRef
where
    S: FnOnce() -> F + 'static,
    F: Future<Output: Outcome> + 'static,
{
    let blank = match options.into() {
        Some(options) => admit_with_options(core, options, site, Block::<S, F>::LAYOUT),
        None => admit_without_options(core, site, Block::<S, F>::LAYOUT),
    };
    let start = start(blank.task());
    blank.fill(start)
}

#[inline(never)]
fn admit_with_options(core: &Rc<Core>, options: Options, site: Site, layout: Layout) -> Blank {
    admit_blank(core, options, site, layout)
}

/// A separate copy of the code, from which the compiler removes the third that handles options.
#[inline(never)]
fn admit_without_options(core: &Rc<Core>, site: Site, layout: Layout) -> Blank {
    admit_blank(core, Options::default(), site, layout)
}

/// All of a spawn that does not depend on the task's type.
#[inline(always)]
fn admit_blank(core: &Rc<Core>, options: Options, site: Site, layout: Layout) -> Blank {
    let (number, refusal) = match options.number {
        Some(number) if options.is_restored => (number, None),
        _ => take_number(core, &options),
    };
    // An id from before a load may name a task that was queued after this one.
    let find_older = |id| core.find(id).filter(|parent| parent.number() < number);
    let (parent, running) = (options.parent.map(find_older), core.current.get());
    let source = (parent.as_ref().and_then(Option::as_ref)).or(running.as_ref());
    let owner = options.owner.unwrap_or_else(|| family::owner(source?));
    let clock = options.clock.or(source.map(|it| it.clock().id()));
    let clock = clock.unwrap_or_else(|| clock_without_source(core, options.number.is_some()));
    let clock = core.clocks.find(clock);
    let is_unsaved = cfg!(feature = "save")
        && (options.is_unsaved).unwrap_or_else(|| {
            inherits_unsaved(core, [source, running.as_ref()], options.number.is_some())
        });
    let is_orphan = clock.is_none() || matches!(parent, Some(None));

    let name = options.name.unwrap_or(Cow::Borrowed(UNNAMED));
    let clock = clock.unwrap_or_else(|| ClockState::stand_in(core));
    let blank = Blank::new(number, core.tasks.name_index(&name, site), clock, layout);
    let task = blank.task();
    core.tasks.count_as_live(task, name, site);
    task.clock().add_member(task);
    if is_unsaved {
        task.set(Flags::UNSAVED, true);
    }
    // The id of a queued spawn was given out before it had a slot.
    if options.number.is_some() || core.inbox.shares_ids() {
        core.tasks.list_by_number(task);
    }
    if owner.is_some() || parent.is_some() {
        join_family(task, owner, parent.flatten());
    }
    if let Some(priority) = options.priority {
        task.set_priority(priority.get());
    }
    if let Some(stage) = refusal.or(is_orphan.then_some(Stage::Cancelled)) {
        end_at_once(task, stage);
    }
    blank
}

/// The clock for a task with no parent and no running spawner. If an undo of an ended task spawns it, it inherits that
/// task's clock.
#[inline(always)]
fn clock_without_source(core: &Core, is_queued: bool) -> Clock {
    match undos::ended_task(core) {
        Some(ended) if !is_queued && core.clocks.find(ended.clock).is_some() => ended.clock,
        _ => Clock::MAIN,
    }
}

/// Whether a new task's parent or spawner is unsaved. If an undo of an ended task spawns it, that task counts as the
/// spawner.
#[inline(always)]
fn inherits_unsaved(core: &Core, sources: [Option<&TaskRef>; 2], is_queued: bool) -> bool {
    sources
        .into_iter()
        .flatten()
        .any(|it| it.has(Flags::UNSAVED))
        || (sources[1].is_none()
            && !is_queued
            && undos::ended_task(core).is_some_and(|it| it.is_unsaved))
}

/// Returns the number of a new task and, if it is refused, how it ends. This may admit queued spawns.
#[inline(always)]
fn take_number(core: &Rc<Core>, options: &Options) -> (u64, Option<Stage>) {
    // A spawn that is refused during a clear leaves nothing behind, so any copy of the crate may make it.
    if !core.pass.refuses_spawns() {
        core.claim_for_this_copy();
    }
    let number = options.number.unwrap_or_else(|| {
        early::admit(core);
        core.inbox.take_number()
    });
    assert!(
        number < Record::MAX_NUMBER,
        "cotick: a scheduler can spawn at most 2^48 tasks in its life"
    );
    if let Some(parent) = options.parent {
        mail::admit_spawns_for(core, TargetKind::Task(parent));
    }
    match core.pass.refuses_spawns() {
        true => (number, Some(Stage::TooLate)),
        false => (
            number,
            (!early::claim_room(core, options.number)).then_some(Stage::NoRoom),
        ),
    }
}

#[inline(never)]
fn join_family(task: &TaskRef, owner: Option<Owner>, parent: Option<TaskRef>) {
    family::join(task, owner, parent.as_ref());
    if let Some(parent) = &parent {
        task.set_priority(parent.priority());
        task.set(Flags::SKIPPING, parent.has(Flags::SKIPPING));
        pace::inherit(task, parent);
    }
    extensions::task_joined_family(task);
}

#[cold]
fn end_at_once(task: &TaskRef, stage: Stage) {
    if stage == Stage::NoRoom {
        failures::report_refusal(task);
    }
    end::end(task, stage);
}

/// Lines up a task that was just admitted, unless it has ended, and runs the deferred work.
#[inline]
pub(crate) fn start(task: &TaskRef) {
    if task.is_live() {
        sleep::line_up(task);
    }
    deferred::run_if_any(task.core());
}
