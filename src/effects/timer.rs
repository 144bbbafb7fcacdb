//! The task that holds an effect for as long as `lasting` says. It is born waiting, so it resumes only once.
//!
//! Invariant: a timer's wait and effect are in the table, where a save finds them, for as long as its
//! future exists.

use std::cell::RefCell;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll};

use super::EffectGuard;
use crate::core::task::spawn;
use crate::core::task::{Stage, end};
use crate::core::{Carry, Core, Deadline, Options, TaskRef, deferred, failures};
use crate::store::table::Table;
use crate::time::{Span, Unit};
use crate::values::{Clock, Priority, Site, TargetKind, TaskId, WaitKind};

const STOPS_ITS_TIMER: &str = "the effect would stop the clock that `lasting` times it on, and never end, \
    so it was dropped; time it on a clock that it does not cover: make the target a clock from \
    `add_clock_under`, and give `lasting` the clock above it, or one from `add_clock`";

/// It lacks them only while it is being made.
#[derive(Default)]
pub(crate) struct Timer {
    pub effect: Option<EffectGuard>,
    pub deadline: Option<Deadline>,
}

/// By the slots of their tasks.
pub(crate) type Timers = RefCell<Table<Timer, 16>>;

struct TimerFuture {
    core: Rc<Core>,
    slot: u32,
}

impl Future for TimerFuture {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let timer = &mut self.core.extensions.effects.timers.borrow_mut()[self.slot];
        (timer.deadline.as_mut()).map_or(Poll::Ready(()), |deadline| deadline.poll(cx))
    }
}

impl Drop for TimerFuture {
    fn drop(&mut self) {
        (self.core.extensions.effects.timers.borrow_mut()).remove(self.slot);
    }
}

/// Makes a timer that has no wait yet.
pub(crate) fn admit(
    core: &Rc<Core>,
    options: Options,
    site: Site,
    effect: Option<EffectGuard>,
) -> TaskRef {
    spawn::admit(core, options, site, |slot| {
        (core.extensions.effects.timers.borrow_mut().occupy(slot)).effect = effect;
        let core = core.clone();
        let future = TimerFuture { core, slot };
        || future
    })
}

/// What `lasting` was given.
pub(super) struct Lasting {
    pub effect: EffectGuard,
    pub span: Span,
    pub clock: Clock,
    pub site: Site,
}

impl Lasting {
    /// It has a `number` if it was queued.
    pub fn spawn(self, core: &Rc<Core>, number: Option<u64>) -> TaskId {
        let options = Options {
            name: Some("time effect".into()),
            priority: Some(Priority::CRITICAL),
            owner: Some(None),
            clock: Some(self.clock),
            number,
            ..Options::default()
        };
        let is_stuck = self.is_stuck(core);
        let task = admit(core, options, self.site, Some(self.effect.saved()));
        if task.is_live() && is_stuck {
            failures::report_for(&task, STOPS_ITS_TIMER.to_owned().into(), false, None);
            end::finish(&task, Stage::Failed);
        } else if task.is_live() {
            let (span, kind) = (self.span, WaitKind::Wait);
            let mut deadline =
                Deadline::after_for(task.clone(), span, Carry::NONE, kind, self.site);
            deadline.listen(None);
            core.extensions.effects.timers.borrow_mut()[task.slot()].deadline = Some(deadline);
        }
        deferred::run_if_any(core);
        task.id()
    }

    /// Whether the effect keeps its own span from ever passing.
    fn is_stuck(&self, core: &Core) -> bool {
        let takes_time = matches!(self.span.measure(), (Unit::Nanos, 1..));
        let stops = (self.effect.scale).is_none_or(|factor| factor == 0.0 && takes_time);
        let is_target = |clock| TargetKind::Clock(clock) == self.effect.target;
        let clock = core.clocks().find(self.clock);
        stops && clock.is_some_and(|clock| clock.and_above().any(|it| is_target(it.id())))
    }
}
