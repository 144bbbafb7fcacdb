//! The timer task that holds an effect for `lasting`. It is spawned already waiting, so it resumes only once.
//!
//! Invariant: a timer's wait and effect are in the table, where a save finds them, for as long as its
//! future exists.

use std::collections::BTreeSet;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll};

use super::EffectGuard;
use super::rings::{Stopper, Stoppers};
use crate::core::task::spawn;
use crate::core::task::{Stage, end};
use crate::core::{Carry, Core, Deadline, Options, TaskRef, control, deferred, failures};
use crate::store::table::Table;
use crate::store::trim::Trim;
use crate::time::{NEVER, Span, Unit};
use crate::values::{Site, TaskId, WaitKind};

const STOPS_ITS_TIMER: &str = "the effect would stop the clock that `lasting` times it on, alone or with other \
    lasting effects, and never end, so it was dropped; time it on a clock above its target (see `add_clock_under`), \
    or on one from `add_clock`";

/// `effect` and `deadline` are `None` only while the timer is being set up.
#[derive(Default)]
pub(crate) struct Timer {
    pub effect: Option<EffectGuard>,
    pub deadline: Option<Deadline>,
    stopper: Option<Stopper>,
}

#[derive(Default)]
pub(crate) struct Timers {
    /// Indexed by task slot.
    pub table: Table<Timer, 16>,
    /// The timers whose effects can stop other timers.
    pub(super) stoppers: Stoppers,
    /// The timers that never end, keyed by [`endless_key`].
    endless: BTreeSet<(u8, u64, u32)>,
}

/// An endless timer is checked every 256 ticks, when the tick's low byte equals that of its task number.
fn endless_key(number: u64, slot: u32) -> (u8, u64, u32) {
    (number as u8, number, slot)
}

impl Timers {
    pub(super) fn has(&self, slot: u32) -> bool {
        self.table.get(slot).is_some()
    }

    pub(super) fn stopper(&self, slot: u32) -> Option<Stopper> {
        self.table.get(slot)?.stopper
    }

    #[inline(always)]
    pub(super) fn has_endless(&self) -> bool {
        !self.endless.is_empty()
    }

    pub(super) fn trim(&mut self, trim: &mut Trim) {
        self.table.trim(trim);
    }
}

struct TimerFuture {
    core: Rc<Core>,
    number: u64,
    slot: u32,
}

impl Future for TimerFuture {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let timer = &mut self.core.extensions.effects.timers.borrow_mut().table[self.slot];
        (timer.deadline.as_mut()).map_or(Poll::Ready(()), |deadline| deadline.poll(cx))
    }
}

impl Drop for TimerFuture {
    fn drop(&mut self) {
        let timers = &mut *self.core.extensions.effects.timers.borrow_mut();
        if let Some(stopper) = timers.table.remove(self.slot).and_then(|it| it.stopper) {
            timers.stoppers.remove(&stopper);
        }
        timers.endless.remove(&endless_key(self.number, self.slot));
    }
}

/// Makes a timer that has no wait yet.
pub(crate) fn admit(
    core: &Rc<Core>,
    options: Options,
    site: Site,
    effect: Option<EffectGuard>,
) -> TaskRef {
    spawn::admit(core, options, site, |task| {
        let (core, number, slot) = (core.clone(), task.number(), task.slot());
        let timers = &core.extensions.effects.timers;
        timers.borrow_mut().table.occupy(slot).effect = effect;
        let future = TimerFuture { core, number, slot };
        || future
    })
}

/// Sets the deadline of a live timer, which must already have its effect.
pub(crate) fn set_wait(task: &TaskRef, deadline: Deadline) {
    let (timers, state) = (&task.core().extensions.effects.timers, deadline.state());
    let stopper = stopper_of(task, state.unit);
    let timers = &mut *timers.borrow_mut();
    let timer = &mut timers.table[task.slot()];
    (timer.deadline, timer.stopper) = (Some(deadline), stopper);
    timers.stoppers.extend(stopper);
    if state.at == NEVER {
        timers
            .endless
            .insert(endless_key(task.number(), task.slot()));
    }
}

fn stopper_of(task: &TaskRef, unit: Unit) -> Option<Stopper> {
    let timers = task.core().extensions.effects.timers.borrow();
    let effect = timers.table[task.slot()].effect.as_ref()?;
    Stopper::of(task, effect, unit == Unit::Nanos)
}

/// Spawns the timer for `lasting`. The timer fails at once if its effect would stop it.
pub(super) fn spawn(
    core: &Rc<Core>,
    options: Options,
    site: Site,
    effect: EffectGuard,
    span: Span,
) -> TaskId {
    let task = admit(core, options, site, Some(effect.saved()));
    if task.is_live() {
        let mut deadline =
            Deadline::after_for(task.clone(), span, Carry::NONE, WaitKind::Wait, site);
        deadline.listen(None);
        set_wait(&task, deadline);
        let stopper = core.extensions.effects.timers.borrow().stopper(task.slot());
        if stopper.is_some_and(|it| it.stops_itself(core)) {
            failures::report_for(&task, STOPS_ITS_TIMER.to_owned().into(), false, None);
            end::finish(&task, Stage::Failed);
        }
    }
    deferred::run_if_any(core);
    task.id()
}

/// Checks the endless timers whose turn it is, and cancels those whose effect or target is gone.
#[inline(never)]
pub(super) fn cancel_idle(core: &Core) {
    let (effects, share) = (&core.extensions.effects, core.ticks() as u8);
    let (timers, stacks) = (effects.timers.borrow(), effects.stacks.borrow());
    let covers = |effect: &EffectGuard| {
        control::exists(core, effect.target) && stacks.get(effect.target, effect.number).is_some()
    };
    for &(_, _, slot) in timers
        .endless
        .range((share, 0, 0)..=(share, u64::MAX, u32::MAX))
    {
        if !timers.table[slot].effect.as_ref().is_some_and(covers) {
            core.tasks().at(slot).iter().for_each(end::cancel_tree);
        }
    }
    drop((timers, stacks));
    deferred::run_if_any(core);
}
