//! Detects a `lasting` effect that would stop its own timer, directly or through a cycle of effects in which
//! each stops the next one's timer. No effect in such a cycle would ever end.

use std::collections::BTreeSet;
use std::ops::Bound::{Excluded, Unbounded};

use super::EffectGuard;
use crate::core::task::Record;
use crate::core::wait::sleep;
use crate::core::{Core, TaskRef};
use crate::values::{Clock, TargetKind};

/// What an effect stops.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Stop {
    target: Stopped,
    /// A freeze stops every timer, and a scale by zero only those that count time.
    is_freeze: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stopped {
    /// The timer task's number and slot.
    Timer(u64, u32),
    Clock(Clock),
}

/// A timer whose effect can stop other timers. Sorted by clock, with those that differ only in `slot` adjacent.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Stopper {
    clock: Clock,
    counts_time: bool,
    stops: Stop,
    slot: u32,
}

pub(super) type Stoppers = BTreeSet<Stopper>;

impl Stopper {
    /// `None` if the effect cannot stop a timer, which is the usual case. Timers have no owner and no parent.
    pub fn of(timer: &Record, effect: &EffectGuard, counts_time: bool) -> Option<Self> {
        let core = timer.core();
        let is_timer = |task: &TaskRef| core.extensions.effects.timers.borrow().has(task.slot());
        let target = match effect.target {
            _ if effect.scale.is_some_and(|factor| factor != 0.0) => return None,
            TargetKind::Owner(_) => return None,
            TargetKind::Task(id) => {
                Stopped::Timer(id.number, core.find(id).filter(is_timer)?.slot())
            }
            TargetKind::Clock(clock) => Stopped::Clock(clock),
        };
        let is_freeze = effect.scale.is_none();
        Some(Self {
            clock: timer.clock().id(),
            counts_time,
            stops: Stop { target, is_freeze },
            slot: timer.slot(),
        })
    }

    /// Whether this new timer's effect would stop this timer, directly or through a cycle.
    pub fn stops_itself(self, core: &Core) -> bool {
        let timers = core.extensions.effects.timers.borrow();
        let stops_self = |stop: Stop| {
            let mut above = core
                .clocks()
                .find(self.clock)
                .into_iter()
                .flat_map(|it| it.and_above());
            self.is_stopped_by(stop) && above.any(|it| stop.target == Stopped::Clock(it.id()))
        };
        if stops_self(self.stops) || timers.stoppers.is_empty() {
            return stops_self(self.stops);
        }
        let (mut left, mut seen) = (vec![self.stops], BTreeSet::new());
        while let Some(stop) = left.pop() {
            let holds_up = |timer: Self| timer.is_stopped_by(stop) && !timer.is_about_to_end(core);
            match stop.target {
                _ if !seen.insert(stop) => {}
                Stopped::Timer(number, slot) => {
                    let timer = core.tasks().find(number, slot).and(timers.stopper(slot));
                    left.extend(timer.filter(|&it| holds_up(it)).map(|it| it.stops));
                }
                Stopped::Clock(clock) if clock == self.clock && self.is_stopped_by(stop) => {
                    return true;
                }
                Stopped::Clock(clock) => {
                    let under = |it| Stop {
                        target: Stopped::Clock(it),
                        ..stop
                    };
                    (core.clocks().find(clock).iter())
                        .for_each(|it| it.for_each_child(|it| left.push(under(it))));
                    follow_timers_on(clock, &timers.stoppers, stop, core, &mut left);
                }
            }
        }
        false
    }

    fn is_stopped_by(self, stop: Stop) -> bool {
        stop.is_freeze || self.counts_time
    }

    /// Whether the timer has ended or is due, and so ends before a new effect begins.
    fn is_about_to_end(self, core: &Core) -> bool {
        (core.tasks().at(self.slot)).is_none_or(|task| !task.is_live() || sleep::is_in_line(&task))
    }
}

/// For each timer on `clock` that `stop` stops, adds what that timer's effect stops to `found`. Timers that
/// differ only in `slot` are visited once, so a crowd costs no more than one.
fn follow_timers_on(clock: Clock, all: &Stoppers, stop: Stop, core: &Core, found: &mut Vec<Stop>) {
    let mut after = Stopper {
        clock,
        counts_time: !stop.is_freeze,
        stops: Stop {
            target: Stopped::Timer(0, 0),
            is_freeze: false,
        },
        slot: 0,
    };
    while let Some(&timer) = all.range((Excluded(after), Unbounded)).next()
        && timer.clock == clock
    {
        after = timer;
        if !timer.is_about_to_end(core) {
            found.push(timer.stops);
            after.slot = u32::MAX;
        }
    }
}
