//! One clock: its time, its tasks and their timers.
//!
//! Timers are set on the clock's own time. So stopping a clock, or changing its speed, touches none of
//! the tasks that sleep on it.

use std::cell::{Cell, Ref, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use crate::core::Core;
use crate::core::run::Parked;
use crate::core::task::{Record, TaskRef, View};
use crate::core::wait::sleep;
use crate::store::lazy::Lazy;
use crate::store::set::IndexSet;
use crate::store::timers::Timers;
use crate::store::trim::{Buffer, Trim};
use crate::time::{Change, LocalTime, Moment, Unit};
use crate::values::Clock;

/// A bucket of the nanosecond timers spans `1 << NANOS_SHIFT` nanoseconds, which is about 8 ms.
const NANOS_SHIFT: u32 = 23;

pub(crate) struct ClockState {
    /// A copy of the current value of `time`, for waits to read.
    pub(in crate::core) view: View,
    /// A copy of whether `time` is stopped.
    is_stopped: Cell<bool>,
    /// The clock has been stopped at some point since `sleep::follow_toggled_clocks` last ran.
    pub(in crate::core) was_stopped: Cell<bool>,
    core: Rc<Core>,
    id: Clock,
    time: RefCell<LocalTime>,
    pub(super) parent: RefCell<Option<Rc<Self>>>,
    /// The ids of the clocks right under it, by number.
    pub(super) children: Lazy<RefCell<BTreeMap<u64, Clock>>>,
    timers: RefCell<(Timers<0>, Timers<NANOS_SHIFT>)>,
    /// The slots of its live tasks.
    members: RefCell<IndexSet>,
    /// No member has a lower number than this.
    lowest_number: Cell<u64>,
    /// The clock's tasks that are ready while it is stopped.
    pub(in crate::core) held: Parked,
    /// The clock's step in each tick since which some task has been postponed. See [`super::postponed`].
    past_steps: Lazy<RefCell<PastSteps>>,
}

type PastSteps = Buffer<VecDeque<(u64, Step)>>;

/// A clock's time in one tick, and its `dt` in that tick.
type Step = (Moment, u64);

impl ClockState {
    pub(super) fn new(core: &Rc<Core>, id: Clock, parent: Option<Rc<Self>>) -> Rc<Self> {
        let time = match &parent {
            Some(parent) => LocalTime::under(&parent.time()),
            None => LocalTime::new(Moment::default(), 0),
        };
        Rc::new(Self {
            view: View::default(),
            is_stopped: time.is_stopped().into(),
            was_stopped: false.into(),
            core: core.clone(),
            id,
            time: time.into(),
            parent: parent.into(),
            children: Lazy::default(),
            timers: RefCell::default(),
            members: RefCell::default(),
            lowest_number: Cell::new(0),
            held: Parked::default(),
            past_steps: Lazy::default(),
        })
    }

    /// A clock for a task that ends at once because its own clock is gone.
    #[cold]
    pub(in crate::core) fn stand_in(core: &Rc<Core>) -> Rc<Self> {
        let main = core.clocks.find(Clock::MAIN);
        main.unwrap_or_else(|| Self::new(core, Clock::MAIN, None))
    }

    #[inline(always)]
    pub fn core(&self) -> &Rc<Core> {
        &self.core
    }

    #[inline]
    pub fn id(&self) -> Clock {
        self.id
    }

    pub fn parent(&self) -> Option<Rc<Self>> {
        self.parent.borrow().clone()
    }

    pub fn for_each_child(&self, visit: impl FnMut(Clock)) {
        if let Some(children) = self.children.if_made() {
            children.borrow().values().copied().for_each(visit);
        }
    }

    /// This clock, and then those that it is under.
    pub fn and_above(self: &Rc<Self>) -> impl Iterator<Item = Rc<Self>> + use<> {
        std::iter::successors(Some(self.clone()), |clock| clock.parent())
    }

    #[inline]
    pub fn time(&self) -> Ref<'_, LocalTime> {
        self.time.borrow()
    }

    #[inline(always)]
    pub fn now_in(&self, unit: Unit) -> u64 {
        self.view.get(unit)
    }

    #[inline(always)]
    pub fn now(&self) -> Moment {
        self.view.now()
    }

    /// Whether it is paused or frozen, or a clock above it is.
    #[inline(always)]
    pub fn is_stopped(&self) -> bool {
        self.is_stopped.get()
    }

    pub(super) fn change(&self, change: Change) {
        self.time.borrow_mut().change(change);
    }

    /// Works out whether it is stopped, from its flags and its parent. Returns whether that has changed.
    pub(super) fn update_stop(&self, tick: u64) -> bool {
        let time = &mut *self.time.borrow_mut();
        let is_stopped = time.has_stop_flag() || self.parent().is_some_and(|it| it.is_stopped());
        time.set_stopped(is_stopped, tick);
        self.is_stopped.replace(is_stopped) != is_stopped
    }

    /// Replaces the clock's time. The new time may be earlier only if the clock has no timers.
    pub(in crate::core) fn set_time(&self, time: LocalTime) {
        let (now, timers) = (time.last_step().0, &mut *self.timers.borrow_mut());
        self.time.replace(time);
        self.forget_steps_before(u64::MAX);
        self.view.set(now);
        self.update_stop(0);
        timers.0.rewind(now.ticks);
        timers.1.rewind(now.nanos);
    }

    /// Adds one tick, in which the scheduler's time has advanced by `dt`, and fires the timers that it
    /// reaches. Its parent must have been advanced. `due` is an empty buffer.
    #[inline]
    pub(super) fn advance(&self, dt: u64, due: &mut Buffer<Vec<u32>>) {
        let dt = (self.parent.borrow_mut().as_ref()).map_or(dt, |it| it.time().last_step().1);
        let mut time = self.time.borrow_mut();
        if !time.step(dt) {
            return;
        }
        let now = time.last_step().0;
        drop(time);
        self.view.set(now);
        let timers = self.timers.borrow_mut();
        if timers.0.may_be_due(now.ticks) || timers.1.may_be_due(now.nanos) {
            drop(timers);
            self.fire_timers(now, due);
        }
    }

    #[inline(never)]
    fn fire_timers(&self, now: Moment, due: &mut Buffer<Vec<u32>>) {
        // Fire the tick timers first: that also removes those tasks' nanosecond timers, which must not fire too.
        self.timers.borrow_mut().0.advance(now.ticks, due);
        self.fire(due, Unit::Ticks);
        self.timers.borrow_mut().1.advance(now.nanos, due);
        self.fire(due, Unit::Nanos);
    }

    #[inline]
    fn fire(&self, due: &mut Buffer<Vec<u32>>, unit: Unit) {
        if !due.is_empty() {
            due.note_use();
            sleep::fire(&self.core, due, unit);
            due.clear();
        }
    }

    /// Remembers the clock's step in `tick`, which is the latest, and forgets the steps before the tick `oldest`.
    pub(super) fn remember_step(&self, tick: u64, oldest: u64) {
        self.forget_steps_before(oldest);
        let steps = &mut *self.past_steps.borrow_mut();
        if steps.back().is_none_or(|last| last.0 != tick) {
            steps.push_back((tick, self.time().last_step()));
            steps.note_use();
        }
    }

    #[inline]
    fn forget_steps_before(&self, oldest: u64) {
        if let Some(steps) = self.past_steps.if_made() {
            while (steps.borrow_mut().front()).is_some_and(|first| first.0 < oldest) {
                steps.borrow_mut().pop_front();
            }
        }
    }

    /// Its step in a tick that it [remembers](Self::remember_step).
    pub(super) fn step_in(&self, tick: u64) -> Option<Step> {
        let steps = self.past_steps.if_made()?.borrow();
        Some(steps[steps.binary_search_by_key(&tick, |step| step.0).ok()?].1)
    }

    /// Sets a timer for a time in the future. Returns its *place*, the key for removing it.
    #[inline(always)]
    pub(in crate::core) fn add_timer(&self, timer: u32, unit: Unit, at: u64) -> u32 {
        let (now, timers) = (self.now_in(unit), &mut *self.timers.borrow_mut());
        match unit {
            Unit::Ticks => timers.0.insert(timer, now, at),
            Unit::Nanos => timers.1.insert(timer, now, at),
        }
    }

    #[inline(always)]
    pub(in crate::core) fn remove_timer(&self, unit: Unit, place: u32) {
        match unit {
            Unit::Ticks => self.timers.borrow_mut().0.remove(place),
            Unit::Nanos => self.timers.borrow_mut().1.remove(place),
        }
    }

    #[cfg(cotick_audit)]
    pub(in crate::core) fn count_timers(&self) -> usize {
        let timers = self.timers.borrow();
        timers.0.count() + timers.1.count()
    }

    #[inline]
    pub(in crate::core) fn add_member(&self, task: &Record) {
        self.members.borrow_mut().insert(task.slot());
        self.lowest_number.update(|it| it.min(task.number()));
    }

    #[inline]
    pub(in crate::core) fn remove_member(&self, task: &Record) {
        self.members.borrow_mut().remove(task.slot());
    }

    /// Whether it has fewer than `count` live tasks. This takes at most `count` steps.
    pub(in crate::core) fn has_fewer_members_than(&self, count: usize) -> bool {
        self.members.borrow().has_fewer_than(count)
    }

    /// Adds to `tasks`, in no particular order, its live tasks whose numbers are below `before`.
    pub(in crate::core) fn list_members(&self, before: u64, tasks: &mut impl Extend<TaskRef>) {
        if before <= self.lowest_number.get() {
            return;
        }
        let (members, mut lowest) = (self.members.borrow(), u64::MAX);
        let all = members.iter().filter_map(|slot| self.core.tasks.at(slot));
        let all = all.inspect(|task| lowest = lowest.min(task.number()));
        tasks.extend(all.filter(|task| task.number() < before));
        self.lowest_number.set(lowest);
    }

    pub(super) fn trim(&self, trim: &mut Trim, postponed_since: u64) {
        self.forget_steps_before(postponed_since);
        if let Some(steps) = self.past_steps.if_made() {
            steps.borrow_mut().trim(trim);
        }
        let timers = &mut *self.timers.borrow_mut();
        timers.0.trim(trim);
        timers.1.trim(trim);
        self.members.borrow_mut().trim(trim);
        self.held.trim(trim);
    }
}
