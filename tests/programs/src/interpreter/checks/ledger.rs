//! What is known for sure of one scheduler, from the calls that the program has made on it.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};
use std::time::Duration;

use super::super::cotick::{Clock, Owner, Status, Target, TaskId};
use super::super::spawn::Handle;
use super::super::stage::{Ctx, clock, stage};
use super::super::traps::{Probe, on_drop};
use super::super::{each_tick, effects, undos};
use super::waits::Expected;
use crate::allowed::{self, Allowed};
use crate::program::{Limit, Recipe, Route, Setting};

/// More speeds above 1 than this may multiply up to the end of time.
const MOST_BOOSTS: u32 = 8;

/// In seconds, rounded down.
const TEN_YEARS: f64 = 3e8;

/// What is known of an ordinary task. What it inherited is not.
pub struct Record {
    pub id: Cell<Option<TaskId>>,
    pub recipe: Recipe,
    pub handle: RefCell<Option<Box<dyn Handle>>>,
    /// The probe in its closure, or in its latest attempt.
    pub probe: Cell<usize>,
    pub is_cancelled: Cell<bool>,
    is_paused: Cell<bool>,
    is_clock_paused: Cell<bool>,
    clock: Option<Clock>,
    parent: Option<Rc<Record>>,
}

impl Record {
    pub fn status(&self) -> Option<Status> {
        self.handle.borrow().as_ref().map(|handle| handle.status())
    }

    /// It is the running task.
    pub fn check_may_run(&self, cx: &Ctx) {
        for task in std::iter::successors(Some(self), |task| task.parent.as_deref()) {
            assert!(!task.is_cancelled.get(), "a task runs after a cancel");
            assert!(!task.is_paused.get(), "a task runs after a pause");
        }
        assert!(!self.is_clock_paused.get(), "a task runs on a paused clock");
        assert!(
            !cx.is_paused(cx.id()),
            "a task runs while it reads as paused"
        );
    }
}

#[derive(Default)]
pub struct Ledger {
    pub records: RefCell<Vec<Rc<Record>>>,
    pub undos: RefCell<Vec<Rc<undos::Promise>>>,
    pub closures: RefCell<Vec<Rc<each_tick::Log>>>,
    pub effects: RefCell<Vec<Rc<effects::Known>>>,
    pub expected: RefCell<Vec<Weak<Expected>>>,
    /// Each clock that was added, and the one that it was added under.
    parents: RefCell<BTreeMap<Clock, Option<Clock>>>,
    /// How many times it was cleared, loaded or dropped.
    pub era: Cell<u32>,
    pub is_clearing: Cell<bool>,
    pub is_dropped: Cell<bool>,
    /// Of the next tick.
    pub budget: Cell<Limit>,
    /// The sum of every tick's game time.
    pub elapsed: Cell<Duration>,
    /// Whether some task's time may have run at another rate than `elapsed`.
    pub is_warped: Cell<bool>,
    /// Whether some time may have reached its end.
    pub is_saturated: Cell<bool>,
    pub has_skipped: Cell<bool>,
    /// Whether a panic has ended a pass. It is also set while one runs.
    pub was_cut_short: Cell<bool>,
    /// Whether an `unpause` has been made since the last pass, and so may yet undo a pause.
    pub may_unpause: Cell<bool>,
    /// Whether there has been a lasting effect that may stop timers.
    pub has_stopped_timers: Cell<bool>,
    boosts: Cell<u32>,
    /// The logarithm of the product of all speeds above 1.
    boost: Cell<f64>,
}

impl Ledger {
    pub fn add_record(
        &self,
        recipe: Recipe,
        parent: Option<TaskId>,
        probe: &Probe,
    ) -> (usize, Rc<Record>) {
        let record = Rc::new(Record {
            id: Cell::default(),
            recipe,
            handle: RefCell::default(),
            probe: Cell::new(probe.number),
            is_cancelled: Cell::default(),
            is_paused: Cell::default(),
            is_clock_paused: Cell::default(),
            clock: recipe.clock.map(clock),
            parent: parent.and_then(|parent| self.record(parent)),
        });
        self.records.borrow_mut().push(record.clone());
        (self.records.borrow().len() - 1, record)
    }

    pub fn nth_record(&self, index: usize) -> Rc<Record> {
        self.records.borrow()[index].clone()
    }

    pub fn record(&self, task: TaskId) -> Option<Rc<Record>> {
        self.records
            .borrow()
            .iter()
            .rfind(|it| it.id.get() == Some(task))
            .cloned()
    }

    /// The tasks that a target is sure to mean. A queued spawn may come too late for an owner or a clock.
    fn meant(&self, target: Target) -> Vec<Rc<Record>> {
        let is_meant = |record: &&Rc<Record>| {
            let owner = record
                .recipe
                .owner
                .map(|owner| Owner::new(owner.into()).into());
            let is_on_clock = record
                .clock
                .is_some_and(|clock| self.above(clock).contains(&target));
            let is_admitted = record.recipe.route == Route::Direct && !stage().has_loaded.get();
            (record.id.get()).is_some_and(|id| {
                target == id.into() || is_admitted && (owner == Some(target) || is_on_clock)
            })
        };
        self.records
            .borrow()
            .iter()
            .filter(is_meant)
            .cloned()
            .collect()
    }

    /// What a call has done is noted after it, since it may run user code before it acts.
    pub fn cancelling(&self, target: Target, route: Route, cancel: impl FnOnce()) {
        let (meant, era) = (self.meant(target), self.era.get());
        cancel();
        if route == Route::Direct || stage().depth.get() == 1 && era == self.era.get() {
            meant
                .iter()
                .for_each(|record| record.is_cancelled.set(true));
        }
    }

    pub fn pausing(&self, target: Target, route: Route, pause: impl FnOnce()) {
        let meant = self.meant(target);
        self.is_warped.set(true);
        pause();
        for record in meant
            .iter()
            .filter(|_| route == Route::Direct && !self.may_unpause.get())
        {
            match record
                .clock
                .is_some_and(|clock| self.above(clock).contains(&target))
            {
                true => record.is_clock_paused.set(true),
                false => record.is_paused.set(true),
            }
        }
    }

    pub fn unpausing(&self, unpause: impl FnOnce()) {
        self.may_unpause.set(true);
        for record in self.records.borrow().iter() {
            record.is_paused.set(false);
            record.is_clock_paused.set(false);
        }
        unpause();
    }

    /// Begins a new era, in which no earlier undo or effect is in force.
    pub fn clearing<R>(&self, clear: impl FnOnce() -> R) -> R {
        self.era.update(|era| era + 1);
        self.is_clearing.set(true);
        let _end = on_drop(|| self.is_clearing.set(false));
        clear()
    }

    /// A load is about to issue ids again.
    pub fn forget_ids(&self) {
        self.is_warped.set(true);
        self.is_saturated.set(true);
        self.records
            .borrow()
            .iter()
            .for_each(|record| record.id.set(None));
    }

    pub fn note_tick(&self, dt: Option<Duration>) {
        let tick_length = stage()
            .program
            .settings
            .iter()
            .find_map(|setting| match setting {
                Setting::TickLength(length) => Some(*length),
                _ => None,
            });
        let dt = dt.or(tick_length).unwrap_or(Duration::from_secs(1) / 60);
        self.elapsed.update(|elapsed| elapsed.saturating_add(dt));
        self.is_saturated.update(|was| was || dt.as_secs() > 1000);
        if dt.as_secs_f64().log10() + self.boost.get() > TEN_YEARS.log10() {
            allowed::meet(Allowed::ExtremeTime);
        }
    }

    /// A speed or a factor is about to be used.
    pub fn note_speed(&self, speed: f32) -> f32 {
        self.is_warped.set(true);
        self.boosts.update(|boosts| boosts + u32::from(speed > 1.0));
        self.is_saturated
            .update(|was| was || speed > 4.0 || self.boosts.get() > MOST_BOOSTS);
        (self.boost).update(|boost| boost + f64::from(speed.max(1.0)).log10());
        if self.boost.get() >= 6.0 {
            allowed::meet(Allowed::ExtremeTime);
        }
        speed
    }

    pub fn note_clock(&self, clock: Clock, parent: Option<Clock>) {
        self.parents.borrow_mut().insert(clock, parent);
    }

    pub fn clocks(&self) -> Vec<Clock> {
        self.parents
            .borrow()
            .keys()
            .copied()
            .chain([Clock::MAIN])
            .collect()
    }

    pub fn parent(&self, clock: Clock) -> Option<Clock> {
        // After a load, a clock may have been listed under one that has got its number.
        self.parents
            .borrow()
            .get(&clock)
            .copied()
            .flatten()
            .filter(|_| !stage().has_loaded.get())
    }

    /// A clock, and then each that it was added under.
    pub fn above(&self, clock: Clock) -> Vec<Target> {
        std::iter::successors(Some(clock), |&it| self.parent(it))
            .map(Target::from)
            .collect()
    }

    /// Drops all that it holds of cotick's.
    pub fn clear(&self) {
        self.records
            .take()
            .iter()
            .for_each(|record| drop(record.handle.take()));
        self.effects.take();
    }
}
