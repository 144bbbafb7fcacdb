//! How much of the tick's budget is spent. The caller reads the stopwatch, and passes the reading in.
//!
//! Invariant: a tick and the flushes after it share one budget.

use std::time::Duration;

use crate::values::Budget;

#[derive(Default)]
pub(in crate::core) struct Meter {
    /// The budget from the next tick on.
    next_budget: Budget,
    budget: Budget,
    max_delay: u32,
    /// The count of resumes when the last tick began.
    first_resume: u64,
    /// Time spent by the earlier passes of this tick.
    spent_before: Duration,
    /// The stopwatch when this pass began.
    started: Duration,
    last_reading: Duration,
    /// The steps that overdue tasks have had in this tick. `None` once their share is over.
    overdue_steps: Option<u64>,
    /// How much of the tick's time was spent when the overdue tasks began.
    overdue_began: Duration,
}

impl Meter {
    pub fn new(budget: Budget, max_delay: u32) -> Self {
        Self {
            next_budget: budget,
            budget,
            max_delay,
            ..Self::default()
        }
    }

    /// Sets the budget from the next tick on. Before the first tick it applies at once, to flushes.
    pub fn set(&mut self, budget: Budget, has_ticked: bool) {
        self.next_budget = budget;
        if !has_ticked {
            self.budget = budget;
        }
    }

    #[inline]
    pub fn begin_tick(&mut self, resumes: u64) {
        (self.budget, self.first_resume) = (self.next_budget, resumes);
        (self.spent_before, self.overdue_steps) = (Duration::ZERO, Some(0));
    }

    #[inline(always)]
    pub fn is_timed(&self) -> bool {
        self.budget.time.is_some()
    }

    /// Records a reading of the stopwatch, and returns it. For `None` it returns the previous reading.
    #[inline]
    pub fn reading(&mut self, reading: Option<Duration>) -> Duration {
        self.last_reading = reading.unwrap_or(self.last_reading);
        self.last_reading
    }

    pub fn start(&mut self, reading: Duration) {
        self.started = reading;
    }

    /// Ends a pass. There is a reading if the budget is timed.
    #[inline]
    pub fn stop(&mut self, reading: Option<Duration>) {
        if let Some(reading) = reading {
            self.spent_before = self.spent_at(reading);
        }
        self.overdue_steps = None;
    }

    #[inline]
    fn spent_at(&self, reading: Duration) -> Duration {
        (self.spent_before).saturating_add(reading.saturating_sub(self.started))
    }

    #[inline]
    pub fn is_out_of_time(&self, reading: Duration) -> bool {
        (self.budget.time).is_some_and(|limit| self.spent_at(reading) >= limit)
    }

    /// How many more resumes the budget has room for, as far as is known now. A tick's first resume is always allowed.
    #[inline]
    pub fn allowance(&self, resumes: u64, reading: Option<Duration>) -> u64 {
        let used = resumes - self.first_resume;
        match reading {
            Some(reading) if self.is_out_of_time(reading) => u64::from(used == 0),
            _ => self.budget.max_steps().saturating_sub(used),
        }
    }

    /// A task is overdue in `tick` if it has been postponed since the returned tick, or longer. `None` once the overdue
    /// tasks' share of this tick is over.
    #[inline]
    pub fn overdue_since(&self, tick: u64) -> Option<u64> {
        self.overdue_steps?;
        tick.checked_sub(self.max_delay.into())
    }

    /// How many overdue tasks may run now, on a quarter of the budget. The first of a tick always may.
    pub fn overdue_allowance(&mut self, allowance: u64, reading: Option<Duration>) -> u64 {
        let spent = reading.map_or(Duration::ZERO, |reading| self.spent_at(reading));
        let Some(steps @ 1..) = self.overdue_steps else {
            self.overdue_began = spent;
            return 1;
        };
        let allowance = allowance.min((self.budget.max_steps() / 4).saturating_sub(steps));
        match self.budget.time {
            None => allowance,
            Some(limit) if spent.saturating_sub(self.overdue_began) < limit / 4 => allowance.min(1),
            Some(_) => 0,
        }
    }

    pub fn count_overdue_steps(&mut self, steps: u64) {
        self.overdue_steps = self.overdue_steps.map(|before| before + steps);
    }

    #[inline]
    pub fn end_overdue_share(&mut self) {
        self.overdue_steps = None;
    }

    /// The count of resumes when the latest tick began.
    #[inline]
    pub fn resumes_before_tick(&self) -> u64 {
        self.first_resume
    }

    /// For a load. Saves do not store the time spent, so that starts from zero.
    pub fn restore(&mut self, first_resume: u64) {
        (self.first_resume, self.spent_before) = (first_resume, Duration::ZERO);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ms(count: u64) -> Duration {
        Duration::from_millis(count)
    }

    #[test]
    fn a_flush_has_what_its_tick_left() {
        let mut meter = Meter::new(Budget::steps(5).and(Budget::time(ms(10))), 8);
        meter.begin_tick(100);
        meter.start(ms(50));
        assert_eq!(meter.allowance(100, Some(ms(99))), 1);
        meter.stop(Some(ms(56)));
        meter.start(ms(70));
        assert_eq!(
            [73, 74].map(|at| meter.allowance(102, Some(ms(at)))),
            [3, 0]
        );
        assert_eq!(meter.overdue_since(20), None);
    }

    #[test]
    fn overdue_tasks_get_a_quarter_and_at_least_one_step() {
        for (steps, share) in [(1, 1), (7, 1), (8, 2), (13, 3)] {
            let mut meter = Meter::new(Budget::steps(steps), 8);
            meter.begin_tick(0);
            assert_eq!(
                [7, 20].map(|tick| meter.overdue_since(tick)),
                [None, Some(12)]
            );
            let mut taken = 0;
            while let allowed @ 1.. = meter.overdue_allowance(steps.into(), None) {
                meter.count_overdue_steps(allowed);
                taken += allowed;
            }
            assert_eq!(taken, share);
        }
    }
}
