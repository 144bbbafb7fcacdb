//! The core's steps of a tick, a flush, a `shutdown` and a `clear`. `scheduler/pass.rs` puts them in order.

use std::rc::Rc;
use std::time::Duration;

use super::Phase;
use crate::core::inbox::active::Activation;
use crate::core::inbox::{early, mail};
use crate::core::task::end;
use crate::core::time::postponed;
use crate::core::wait::sleep;
use crate::core::{Core, deferred, failures, undos};
use crate::store::trim::{PERIOD, Trim};
use crate::time::nanos;
use crate::values::Report;

/// A pass that has begun. The world must be at hand for as long as it lasts.
pub(crate) struct OpenPass<'a> {
    core: &'a Rc<Core>,
    is_tick: bool,
    /// Whether the pass was started by deferred work, such as a destructor.
    was_deferring: bool,
    activation: Activation<'a>,
}

impl<'a> OpenPass<'a> {
    /// Counts the tick, and deals with what has happened since the last pass.
    #[inline(always)]
    pub fn begin(core: &'a Rc<Core>, is_tick: bool) -> Self {
        let (pass, activation) = (&core.pass, Activation::new(core));
        let was_deferring = core.deferred.set_busy(false);
        pass.phase.set(Phase::Opening);
        pass.resumes_at_start.set(pass.resumes());
        if is_tick {
            pass.tick.update(|tick| tick + 1);
            core.budget.borrow_mut().begin_tick(pass.resumes());
        }
        if let Some(reading) = core.read_stopwatch_if_timed() {
            core.budget.borrow_mut().start(reading);
        }
        take_in(core);
        failures::deliver(core);
        Self {
            core,
            is_tick,
            was_deferring,
            activation,
        }
    }

    /// Brings tasks in step with the clocks that have stopped or started. In a tick, time then advances.
    #[inline(always)]
    pub fn advance(&self, dt: Option<Duration>) {
        let (core, pass) = (self.core, &self.core.pass);
        sleep::follow_toggled_clocks(core);
        if let Some(dt) = dt {
            while let Some(task) = core.put_off.pop() {
                sleep::make_ready(&task);
            }
            pass.phase.set(Phase::Gathering);
            pass.has_advanced.set(true);
            pass.resumes_at_advance.set(pass.resumes());
            core.clocks.advance(nanos(dt));
        }
        deferred::run_if_any(core);
    }

    /// Lines up the tasks that are ready. From now on, [turns](super::next_turn) may be taken.
    #[inline(always)]
    pub fn line_up(&self) {
        self.core.lanes.open(self.is_tick);
        self.core.pass.chain.set(0);
        self.core.pass.phase.set(Phase::Serving);
    }

    #[inline(always)]
    pub fn end(self) -> Report {
        let (core, pass) = (self.core, &self.core.pass);
        let reading = core.read_stopwatch_if_timed();
        core.budget.borrow_mut().stop(reading);
        failures::deliver(core);
        pass.phase.set(Phase::Idle);
        pass.has_advanced.set(false);
        let resumes_before = core.budget.borrow_mut().resumes_before_tick();
        let report = Report {
            tick: pass.tick(),
            resumed: (pass.resumes() - pass.resumes_at_start.get()) as usize,
            postponed: core.lanes.close(pass.tick(), resumes_before),
            finished: pass.finished.take(),
            failed: core.failures.delivered.take(),
            live: core.tasks.live(),
        };
        if report.postponed != 0 {
            postponed::remember_tick(core);
        }
        core.deferred.set_busy(self.was_deferring);
        drop(self.activation);
        #[cfg(cotick_audit)]
        crate::core::audit::audit(core);
        report
    }
}

/// The work before a pass that may panic, and so must come before the pass is opened.
#[inline(always)]
#[track_caller]
pub(crate) fn prepare(core: &Rc<Core>) {
    core.claim_for_this_copy();
    early::admit(core);
}

/// Runs the undos that have waited for the world, and reads the inbox.
#[inline(always)]
fn take_in(core: &Rc<Core>) {
    deferred::run_waiting(core);
    if core.inbox.has_post() {
        mail::read(core);
    }
    early::confirm(core, u64::MAX);
    core.inbox.set_admitted_early(0);
}

/// Call this after a tick. It calls `give_back` to free unused memory, if a trim is due.
#[inline(always)]
pub(crate) fn trim_if_due(core: &Core, give_back: impl FnOnce(&mut Trim)) {
    let is_new_period = core.ticks().is_multiple_of(PERIOD);
    if is_new_period || core.pass.is_trimming.get() {
        let mut trim = match is_new_period {
            true => Trim::of_new_period(),
            false => Trim::continued(),
        };
        give_back(&mut trim);
        core.pass.is_trimming.set(trim.is_spent());
    }
}

/// Carries out the queued calls, and runs the undos that are due. The world must be at hand.
pub(crate) fn run_undos(core: &Rc<Core>) {
    prepare(core);
    let _activation = Activation::new(core);
    let was_deferring = core.deferred.set_busy(false);
    core.pass.phase.set(Phase::Opening);
    take_in(core);
    failures::deliver(core);
    core.pass.phase.set(Phase::Idle);
    core.deferred.set_busy(was_deferring);
    #[cfg(cotick_audit)]
    crate::core::audit::audit(core);
}

/// Cancels all tasks, and runs their undos. The world must be at hand.
pub(crate) fn shutdown(core: &Rc<Core>) {
    early::admit(core);
    let _activation = Activation::new(core);
    core.pass.phase.set(Phase::Opening);
    refusing_spawns(core, || {
        take_in(core);
        end::cancel_all(core);
    });
    core.pass.phase.set(Phase::Idle);
}

/// Drops all tasks, queued calls and undos, and all that may point into a dynamic library.
pub(crate) fn clear(core: &Rc<Core>, scheduler_is_gone: bool) {
    early::admit(core);
    refusing_spawns(core, || {
        core.inbox.begin_era(scheduler_is_gone);
        mail::admit_spawns(core, u64::MAX);
        end::cancel_all(core);
        undos::discard_all(core);
        core.inbox.begin_era(scheduler_is_gone);
    });
    core.lanes.reset();
    core.wakers.borrow_mut().drop_unused();
}

/// Call this when the scheduler is being dropped, after `clear`. It drops the hooks and clocks that keep the core
/// alive.
pub(crate) fn abandon(core: &Core) {
    failures::drop_hooks(core);
    core.clocks.remove_all();
}

/// Refuses spawns while `act` runs, and then delivers its failures.
pub(crate) fn refusing_spawns(core: &Core, act: impl FnOnce()) {
    let refuse = |refuses| {
        core.pass.refuses_spawns.set(refuses);
        core.inbox.refuse_spawns(refuses);
    };
    refuse(true);
    let was_deferring = core.deferred.set_busy(false);
    act();
    failures::deliver(core);
    core.deferred.set_busy(was_deferring);
    refuse(core.inbox.scheduler_is_gone());
}
