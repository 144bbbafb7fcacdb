//! Calls the closures as a tick starts, and updates them when their tasks pause, change speed or end.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::task::Waker;
use std::time::Duration;

use super::groups::{ClosureChange, Group, Groups, Mode, Place, Stop};
use crate::core::deferred::{self, Work};
use crate::core::failures::{self, Payload};
use crate::core::task::{Flags, Record, Stage, end};
use crate::core::time::pace;
use crate::core::wait::{NoteId, NoteState, note, sleep};
use crate::core::{Core, Running, TaskRef};
use crate::store::trim::Trim;
use crate::values::{Clock, Failure};

/// The closures of one scheduler. The maps are keyed by task slot, because a load reuses task numbers.
#[derive(Default)]
pub(crate) struct Closures {
    pub(super) groups: RefCell<Groups>,
    /// The wakers of futures that another task awaits, or that are inside another library's combinator.
    wakers: RefCell<BTreeMap<(u32, NoteId), Waker>>,
    /// The panics of closures whose tasks restart, until those tasks resume.
    panics: RefCell<BTreeMap<u32, Payload>>,
}

impl Closures {
    /// Sets the waker to call instead of waking the closure's task. Returns the previous waker.
    #[inline]
    #[must_use]
    pub(super) fn set_waker(
        &self,
        task: &Record,
        note: NoteId,
        waker: Option<Waker>,
    ) -> Option<Waker> {
        let wakers = &mut *self.wakers.borrow_mut();
        match waker {
            Some(waker) => wakers.insert((task.slot(), note), waker),
            None if wakers.is_empty() => None,
            None => wakers.remove(&(task.slot(), note)),
        }
    }

    /// Returns the ticket that a script saves to record the order of its closure's group. Call it right after
    /// starting the closure. A group that has no ticket yet gets `ticket`.
    #[cfg(feature = "save")]
    pub fn ticket_of_latest_group(&self, ticket: u64) -> u64 {
        self.groups.borrow_mut().ticket_of_latest(ticket)
    }

    /// Ends the empty groups of scripts' closures, as a save cannot record their place in the order.
    #[cfg(feature = "save")]
    pub fn end_empty_groups_of_scripts(&self) {
        self.groups.borrow_mut().end_empty_saved();
    }

    pub fn trim(&self, trim: &Trim) {
        self.groups.borrow_mut().trim(trim);
    }

    /// Drops the groups that are empty, as their code may be in a library that is about to be unloaded.
    pub fn drop_unused(&self) {
        self.groups.borrow_mut().drop_unused();
    }
}

/// A change to a closure. It is deferred, as it may drop the closure, and the closure may be running.
pub(crate) struct Update {
    task: TaskRef,
    place: Place,
    change: ClosureChange,
}

impl Update {
    #[inline]
    pub(super) fn defer(task: &TaskRef, place: Place, change: ClosureChange) {
        let update = Self {
            task: task.clone(),
            place,
            change,
        };
        deferred::add(task.core(), Work::Extension(update));
    }

    pub fn run(self) {
        let groups = &self.task.core().extensions.closures.groups;
        let group = groups.borrow().get(self.place.group).clone();
        let change = || group.change(self.place.position, self.change);
        match self.task.is_live() {
            true => failures::guard(&self.task, change),
            false => end::drop_part(&self.task, change),
        }
    }
}

/// How the task's closures are to be called.
#[inline]
pub(super) fn mode_of(task: &Record) -> Mode {
    match pace::own_time(task) {
        _ if task.has(Flags::PAUSED) => Mode::Paused,
        Some(own) if !own.keeps_step(task.clock().now()) => Mode::OwnPace,
        _ => Mode::InStep,
    }
}

/// For a task with its own speed: returns whether its closures are back in step with the clock from now on,
/// and its `dt`, or `None` if it misses this tick.
pub(super) fn own_pace(task: &Record) -> (bool, Option<Duration>) {
    let dt = pace::share_of_tick(task).map(Duration::from_nanos);
    let is_in_step = !task.has(Flags::OWN_PACE) && mode_of(task) == Mode::InStep;
    (is_in_step, dt)
}

/// Updates a task's closures after its speed or pause has changed, or it has ended.
pub(crate) fn follow_task(task: &TaskRef) {
    let change = match task.is_live() {
        true => ClosureChange::Mode(mode_of(task)),
        false => ClosureChange::DropClosure,
    };
    note::for_each(task, |id, note| {
        if note.state() == NoteState::Closure {
            Update::defer(task, note.at().into(), change);
            if !task.is_live() {
                wake_foreign(task, id);
            }
        }
    });
}

/// Defers a call of the closure's waker. Returns whether it had one.
fn wake_foreign(task: &TaskRef, note: NoteId) -> bool {
    let waker = task.core().extensions.closures.set_waker(task, note, None);
    let wake = |waker| deferred::add(task.core(), Work::Wake(waker, task.clone()));
    waker.map(wake).is_some()
}

/// Wakes whoever awaits the closure at `place`, which has returned its value. The closure may have dropped
/// its own future first.
pub(super) fn wake_finder(task: &TaskRef, id: NoteId, place: Place) {
    let is_its_note = note::find(task, id, |note| {
        note.state() == NoteState::Closure && note.at() == u64::from(place)
    });
    if is_its_note == Some(true) && !wake_foreign(task, id) {
        sleep::wake(task);
    }
}

/// Calls all closures, group by group. If the pass `is_timed`, the profile gets the time of each.
#[inline(always)]
pub(crate) fn call_all(core: &Rc<Core>, is_timed: bool) {
    if core.extensions.closures.groups.borrow().has_running() {
        call_groups(core, is_timed && core.extensions.observer.is_profiling());
    }
}

#[inline(never)]
fn call_groups(core: &Rc<Core>, is_profiling: bool) {
    let groups = &core.extensions.closures.groups;
    let count = groups.borrow_mut().begin_tick(|task, id, place| {
        note::find(task, id, |note| note.set_at(place.into()));
    });
    for turn in 0..count {
        let (index, clock, end) = groups.borrow().turn(turn);
        let (group, mut next) = (groups.borrow().get(index).clone(), 0);
        while next < end
            && let Some(dt) = step_of(core, clock)
        {
            let start = is_profiling.then(|| core.read_stopwatch());
            core.reset_interruption();
            let from = Place {
                group: index,
                position: next,
            };
            let stop = group.call(core, from, if is_profiling { next + 1 } else { end }, dt);
            next = stop.next;
            let name = (start.and(stop.task.as_ref())).map(|it| core.tasks().identity(it).name);
            after_call(core, &*group, stop);
            if let Some((start, name)) = start.zip(name) {
                let took = core.read_stopwatch().saturating_sub(start);
                core.extensions.observer.note_closure(&name, took);
            }
        }
    }
}

/// The clock's `dt`, if it takes part in this tick.
fn step_of(core: &Core, clock: Clock) -> Option<Duration> {
    let clock = core.clocks().find(clock)?;
    let time = clock.time();
    let takes_part = !time.is_stopped() && !time.has_missed(core.ticks());
    takes_part.then(|| Duration::from_nanos(time.last_step().1))
}

/// Handles a panic, a self-cancel or deferred work from the last closure that was called.
fn after_call(core: &Core, group: &dyn Group, stop: Stop) {
    if let Some(task) = stop.task {
        if let Some(panic) = stop.panic {
            fail(&task, panic, || {
                group.change(stop.next - 1, ClosureChange::DropClosure)
            });
        }
        if task.has(Flags::CANCEL_REQUESTED) {
            end::cancel_tree(&task);
        }
    }
    deferred::run_waiting(core);
}

/// Handles a closure's panic, which ends its task or, if the task restarts, only the attempt.
#[cold]
fn fail(task: &TaskRef, panic: Payload, drop_closure: impl FnOnce()) {
    let (core, identity) = (task.core(), task.core().tasks().identity(task));
    if !task.has(Flags::RESTARTS) || task.has(Flags::CANCEL_REQUESTED) {
        // `absorb` drops the panic's payload, which is user code and may end the task.
        let message = failures::absorb(core, panic);
        if !task.is_live() {
            return failures::report(core, Failure::new(identity, message, true));
        }
        failures::report_for(task, message, true, None);
        return end::finish(task, Stage::Panicked);
    }
    sleep::wake(task);
    let panics = &core.extensions.closures.panics;
    let has_kept_one = panics.borrow().contains_key(&task.slot());
    match has_kept_one {
        true => failures::report_panic(core, identity.clone(), panic),
        false => _ = panics.borrow_mut().insert(task.slot(), panic),
    }
    failures::guard_as(core, || identity, drop_closure);
}

/// Marks the task as restarting, and takes the panic of a closure since its last resume, if any.
pub(crate) fn take_panic(task: &Running) -> Option<Payload> {
    task.set(Flags::RESTARTS, true);
    task.has(Flags::CLOSURES).then(|| take_kept_panic(task))?
}

fn take_kept_panic(task: &Record) -> Option<Payload> {
    (task.core().extensions.closures.panics.borrow_mut()).remove(&task.slot())
}

/// Reports a closure's panic if the task ended before it could take the panic.
pub(crate) fn report_kept_panic(task: &Record) {
    if let Some(panic) = take_kept_panic(task) {
        failures::report_panic(task.core(), task.core().tasks().identity(task), panic);
    }
}
