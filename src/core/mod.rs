//! The scheduler's state, and every change to it.
//!
//! | Folder or file | Job |
//! |---|---|
//! | [`task`] | a task's one allocation; how tasks begin and end; owners, parents and children |
//! | [`wait`] | what a task waits for, how it falls asleep, and how it is woken |
//! | [`time`] | clocks, and the pause and speed of single tasks |
//! | [`run`] | the lists of tasks that are ready, the budget, and the loop that resumes them |
//! | [`control`] | cancel, pause and the like, by task, owner or clock |
//! | [`deferred`], [`undos`], [`failures`] | user code that has to wait, and what happens when it fails |
//! | [`inbox`] | all that another thread touches: queued calls and wakers |
//! | [`world`] | lends the world to tasks |
//!
//! [`Core`] only holds the parts. A part keeps its fields to itself, and a change that spans several
//! parts is a plain function. Effects, `each_tick`, inspection and saving are built on top, and the core
//! reaches them only through [`crate::extensions`].
//!
//! **Bookkeeping first, user code after.** Futures, destructors, wakers, undos and hooks may all call
//! back in, or panic. So no `RefCell` here is borrowed, and no change is half made, while one runs.
//! Bookkeeping that would have to run user code defers it.

#![cfg_attr(
    not(feature = "save"),
    allow(
        dead_code,
        unused_imports,
        reason = "only saving uses some of what the core offers"
    )
)]

#[cfg(cotick_audit)]
mod audit;
mod config;
pub(crate) mod control;
pub(crate) mod deferred;
pub(crate) mod failures;
pub(crate) mod inbox;
pub(crate) mod readings;
pub(crate) mod rewind;
mod rng;
pub(crate) mod run;
pub(crate) mod task;
pub(crate) mod time;
pub(crate) mod undos;
pub(crate) mod wait;
mod world;

use std::any::TypeId;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use config::{Config, Registered, ScriptTypes};
pub(crate) use control::Action;
pub(crate) use inbox::Inbox;
pub(crate) use inbox::active::active;
pub(crate) use task::{Options, Running, TaskRef};
pub(crate) use wait::{Carry, Deadline, Ticker};
pub(crate) use world::Typed;
pub use world::{Borrowed, Lend, WorldType};

use crate::extensions::Extensions;
use crate::store::NONE;
use crate::store::lazy::Lazy;
use crate::store::trim::Trim;
use crate::time::Unit;
use crate::values::{Budget, TaskId};

/// One scheduler. Tasks hold their clocks, and clocks hold the core, so it outlives both.
pub(crate) struct Core {
    lender: world::Lender,
    current: task::Current,
    pass: run::Pass,

    tasks: task::Tasks,
    family: RefCell<task::Family>,
    awaiters: Lazy<RefCell<task::Awaiters>>,
    clocks: time::Clocks,
    pooled_notes: RefCell<wait::PooledNotes>,

    lanes: run::Lanes,
    /// Tasks that are ready, but *put off*: kept out of line until the next tick.
    put_off: run::Parked,
    budget: RefCell<run::Meter>,

    deferred: deferred::Deferred,
    failures: failures::Failures,

    inbox: Arc<Inbox>,
    wakers: RefCell<inbox::Wakers>,
    /// The numbers of the queued spawns that were admitted early, and that the next pass may refuse.
    unconfirmed: inbox::Unconfirmed,
    /// During a pass, the scheduler whose task started this pass, if any.
    outer: RefCell<Option<Rc<Core>>>,
    copy: Cell<inbox::CrateCopy>,

    rng: RefCell<rng::Rng>,
    config: Config,
    pub extensions: Extensions,
}

impl Core {
    fn new(config: Config, world: TypeId) -> Rc<Self> {
        let scripts = config.registered.as_ref().map(|it| it.types.clone());
        let core = Rc::new(Self {
            lender: world::Lender::new(world),
            current: Default::default(),
            pass: Default::default(),
            tasks: Default::default(),
            family: Default::default(),
            awaiters: Default::default(),
            clocks: Default::default(),
            pooled_notes: Default::default(),
            lanes: Default::default(),
            put_off: Default::default(),
            budget: run::Meter::new(config.budget, config.max_delay).into(),
            deferred: Default::default(),
            failures: Default::default(),
            inbox: Arc::new(Inbox::new(scripts.unwrap_or_default(), config.max_tasks)),
            wakers: Default::default(),
            unconfirmed: Default::default(),
            outer: Default::default(),
            copy: Default::default(),
            rng: rng::Rng::new(config.seed).into(),
            config,
            extensions: Default::default(),
        });
        core.clocks.add(&core, None);
        core
    }

    #[inline]
    pub fn config(&self) -> &Config {
        &self.config
    }

    #[inline]
    pub fn inbox(&self) -> &Arc<Inbox> {
        &self.inbox
    }

    #[inline]
    pub fn tasks(&self) -> &task::Tasks {
        &self.tasks
    }

    #[inline]
    pub fn clocks(&self) -> &time::Clocks {
        &self.clocks
    }

    /// The number of the latest tick.
    #[inline]
    pub fn ticks(&self) -> u64 {
        self.pass.tick()
    }

    /// The task that the calls of a `Ctx` act for.
    ///
    /// # Panics
    ///
    /// If there is none.
    #[inline(always)]
    #[track_caller]
    pub fn running(&self) -> Running {
        Running::of(self)
    }

    #[inline]
    pub fn has_running_task(&self) -> bool {
        self.current.get().is_some()
    }

    /// Makes the calls of a `Ctx` act for `task` while `act` runs, although the task is not being resumed.
    #[inline(always)]
    pub fn acting_for<R>(&self, task: &TaskRef, act: impl FnOnce() -> R) -> R {
        self.current.enter(task, act)
    }

    /// The live task with this id.
    #[inline]
    pub fn find(&self, id: TaskId) -> Option<TaskRef> {
        (id.scheduler == self.inbox.id_space()).then(|| self.tasks.find(id.number, id.slot))?
    }

    /// The id of the task with this number, for a caller that does not know the slot.
    pub fn task_id(&self, number: u64) -> TaskId {
        TaskId {
            number,
            scheduler: self.inbox.id_space(),
            slot: NONE,
        }
    }

    /// Makes the resume or the `each_tick` closure in progress take the slow path when it ends.
    fn interrupt(&self) {
        self.pass.set_interrupted(true);
        if let Some(task) = self.current.innermost() {
            task.unsettle();
        }
    }

    /// Makes the run loop choose a lane again after the current resume.
    fn stop_run(&self) {
        self.pass.stop_run();
        self.interrupt();
    }

    /// Whether anything has happened, since the last reset, that must be handled before the next `each_tick` closure.
    #[inline(always)]
    pub fn is_interrupted(&self) -> bool {
        self.pass.is_interrupted()
    }

    pub fn reset_interruption(&self) {
        self.pass.set_interrupted(false);
    }

    /// Whether a task has been woken or spawned since the last pass.
    #[cfg_attr(
        target_family = "wasm",
        allow(dead_code, reason = "the web has no `run_until`")
    )]
    pub fn has_woken_tasks(&self) -> bool {
        self.lanes.iter().any(|lane| lane.has_arrivals())
    }

    pub fn set_budget(&self, budget: Budget) {
        self.budget.borrow_mut().set(budget, self.ticks() != 0);
    }

    #[inline]
    pub fn has_time_budget(&self) -> bool {
        self.budget.borrow().is_timed()
    }

    /// Whether the tick's time budget is spent, at this reading of the stopwatch.
    #[inline]
    pub fn is_out_of_time(&self, reading: Duration) -> bool {
        self.budget.borrow().is_out_of_time(reading)
    }

    /// Reads the stopwatch, which is user code. If it panics or calls itself, this returns the previous reading.
    #[inline(never)]
    pub fn read_stopwatch(&self) -> Duration {
        let reading = failures::call_hook(self, || self.config.read_stopwatch());
        self.budget.borrow_mut().reading(reading.flatten())
    }

    #[inline(always)]
    fn read_stopwatch_if_timed(&self) -> Option<Duration> {
        self.has_time_budget().then(|| self.read_stopwatch())
    }

    /// The copy of the crate that the scheduler's tasks belong to, if it has any or is in a pass.
    fn owning_copy(&self) -> Option<inbox::CrateCopy> {
        (self.tasks.live() != 0 || self.pass.phase() != run::Phase::Idle).then(|| self.copy.get())
    }

    /// Records that the scheduler's tasks belong to this copy of the crate.
    ///
    /// # Panics
    ///
    /// If they belong to another copy.
    #[inline(always)]
    pub fn claim_for_this_copy(&self) {
        if self.copy.get() != inbox::CrateCopy::this() {
            crate::hint::cold_path();
            if self.owning_copy().is_some() {
                inbox::CrateCopy::clash();
            }
            self.copy.set(inbox::CrateCopy::this());
            self.wakers.borrow_mut().drop_unused();
        }
    }

    /// A random number in `0.0..1.0`, from the scheduler's seed.
    pub fn draw(&self) -> f64 {
        self.rng.borrow_mut().draw()
    }

    /// Counts one more staggered rhythm of this period, and returns how many there were before.
    pub fn join_crowd(&self, unit: Unit, period: u64) -> u64 {
        self.rng.borrow_mut().join_crowd(unit, period)
    }

    /// Frees memory that has long been unused.
    pub fn trim(&self, trim: &mut Trim) {
        self.tasks.trim(trim);
        self.family.borrow_mut().trim(trim);
        if let Some(awaiters) = self.awaiters.if_made() {
            awaiters.borrow_mut().trim(trim);
        }
        self.clocks.trim(trim, self.lanes.postponed_since());
        self.pooled_notes.borrow_mut().trim(trim);
        self.lanes.trim(trim);
        self.put_off.trim(trim);
        self.deferred.trim(trim);
        self.failures.trim(trim);
        self.inbox.trim(trim);
        self.wakers.borrow_mut().trim(trim);
    }
}
