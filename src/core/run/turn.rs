//! Chooses the lane that is served next, and says how many of its tasks the budget has room for.

use super::lane::{Lane, Postponed};
use super::resume;
use crate::core::task::TaskRef;
use crate::core::{Core, failures};
use crate::values::Priority;

/// A *turn* is a run of resumes from one lane.
pub(crate) struct Turn<'a> {
    pub(super) core: &'a Core,
    pub(super) lane: &'a Lane,
    /// The most resumes that the turn may make.
    pub(super) allowance: u64,
    /// Each resume but the first needs time left in the budget.
    pub(super) is_timed: bool,
    /// If the first task is postponed, its mark. The turn then covers only the tasks of that mark.
    pub(super) postponed: Option<Postponed>,
    is_overdue: bool,
}

/// Hands the waiting failures to the hook, and then returns the next turn. `None` if the pass is over.
#[inline]
pub(crate) fn next_turn(core: &Core) -> Option<Turn<'_>> {
    failures::deliver(core);
    let highest = core.lanes.iter().find(|lane| lane.in_line() != 0)?;
    if core.failures.is_panic_escaping() {
        return None;
    }
    let mut turn = Turn {
        core,
        lane: highest,
        allowance: u64::MAX,
        is_timed: false,
        postponed: highest.oldest_postponed(),
        is_overdue: false,
    };
    if highest.priority == Priority::CRITICAL.get() {
        return Some(turn);
    }
    let reading = core.read_stopwatch_if_timed();
    if reading.is_some() && core.failures.is_panic_escaping() {
        return None;
    }
    let budget = &mut *core.budget.borrow_mut();
    turn.allowance = budget.allowance(core.pass.resumes(), reading);
    turn.is_timed = reading.is_some();

    if let Some(latest) = budget.overdue_since(core.ticks())
        && let marks = (core.lanes.iter()).filter_map(|it| Some((it.oldest_postponed()?, it)))
        && let Some((mark, lane)) = marks.min_by_key(|(mark, _)| mark.since)
        && mark.since <= latest
        && let allowance @ 1.. = budget.overdue_allowance(turn.allowance, reading)
    {
        (turn.lane, turn.allowance) = (lane, allowance);
        (turn.postponed, turn.is_overdue) = (Some(mark), true);
        return Some(turn);
    }
    budget.end_overdue_share();
    (turn.allowance != 0).then_some(turn)
}

impl Turn<'_> {
    /// The task that it would resume first.
    pub fn first(&self) -> Option<TaskRef> {
        self.lane.first()
    }

    /// Resumes tasks until the turn is over, or something else has to come first.
    #[inline]
    pub fn run(self) {
        let resumed = resume::run(&self);
        if self.is_overdue {
            self.core.budget.borrow_mut().count_overdue_steps(resumed);
        }
    }

    /// Resumes only the [first](Self::first) task.
    pub fn run_one(self) {
        let allowance = 1;
        Self { allowance, ..self }.run();
    }
}
