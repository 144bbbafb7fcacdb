//! How far the present pass has come, and the counts that outlast it.

use std::cell::Cell;

use super::Postponed;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(in crate::core) enum Phase {
    /// Between passes.
    #[default]
    Idle,
    /// Before time advances.
    Opening,
    /// After time has advanced, and before the ready tasks have lined up.
    Gathering,
    Serving,
}

#[derive(Default)]
pub(in crate::core) struct Pass {
    pub(super) phase: Cell<Phase>,
    /// The number of the latest tick.
    pub(super) tick: Cell<u64>,
    /// The resumes that have ended so far, in all passes.
    pub(super) resumes: Cell<u64>,
    /// What `resumes` was when time last advanced, and when this pass began.
    pub(super) resumes_at_advance: Cell<u64>,
    pub(super) resumes_at_start: Cell<u64>,
    /// Whether time has advanced in this pass.
    pub(super) has_advanced: Cell<bool>,
    /// The tasks that have finished since the last report.
    pub(super) finished: Cell<usize>,
    pub(super) refuses_spawns: Cell<bool>,
    /// The last tick had no time to give back all the memory that it could have.
    pub(super) is_trimming: Cell<bool>,

    /// The priority of the lane that is being served.
    pub(super) priority: Cell<i8>,
    /// The length of the chain of wakes and spawns that made the running task ready.
    pub(super) chain: Cell<u32>,
    /// The run loop must stop after this resume, because other work may have to come before the next one.
    pub(super) must_stop: Cell<bool>,
    /// Something has happened that must be dealt with before the next closure of `each_tick`.
    is_interrupted: Cell<bool>,
    /// The mark of the tasks that are being resumed, if they were postponed.
    pub postponed: Cell<Option<Postponed>>,
    /// How many `until`s, and how many other waits, have ended in this resume without suspending it.
    pub untils_at_once: CountInResume,
    pub waits_at_once: CountInResume,
}

/// A counter that starts from zero in each resume. Its methods take the scheduler's count of resumes, to notice a new
/// one.
#[derive(Default)]
pub(in crate::core) struct CountInResume(Cell<(u64, u32)>);

impl CountInResume {
    #[inline(always)]
    pub fn get(&self, resumes: u64) -> u32 {
        let (counted_after, count) = self.0.get();
        if counted_after == resumes { count } else { 0 }
    }

    /// Adds one, and returns the count before that.
    #[inline(always)]
    pub fn add(&self, resumes: u64) -> u32 {
        let before = self.get(resumes);
        self.0.set((resumes, before.wrapping_add(1)));
        before
    }

    #[inline(always)]
    pub fn take_back(&self, resumes: u64) {
        self.0.set((resumes, self.get(resumes).saturating_sub(1)));
    }
}

impl Pass {
    #[inline]
    pub fn phase(&self) -> Phase {
        self.phase.get()
    }

    #[inline]
    pub fn tick(&self) -> u64 {
        self.tick.get()
    }

    #[inline]
    pub fn resumes(&self) -> u64 {
        self.resumes.get()
    }

    #[inline]
    pub fn has_advanced(&self) -> bool {
        self.has_advanced.get()
    }

    /// Whether the resume with this number came after time last advanced.
    #[inline]
    pub fn is_since_time_advanced(&self, resume: u64) -> bool {
        resume > self.resumes_at_advance.get()
    }

    #[inline]
    pub fn refuses_spawns(&self) -> bool {
        self.refuses_spawns.get()
    }

    #[inline]
    pub fn priority(&self) -> i8 {
        self.priority.get()
    }

    /// If the lanes are being served, the length of the chain of a task that becomes ready now.
    #[inline]
    pub fn next_chain(&self) -> Option<u32> {
        (self.phase() == Phase::Serving).then(|| self.chain.get().saturating_add(1))
    }

    #[inline(always)]
    pub fn is_interrupted(&self) -> bool {
        self.is_interrupted.get()
    }

    #[inline]
    pub fn set_interrupted(&self, is_interrupted: bool) {
        self.is_interrupted.set(is_interrupted);
    }

    pub fn stop_run(&self) {
        self.must_stop.set(true);
    }

    #[inline]
    pub fn count_finished(&self) {
        self.finished.update(|finished| finished + 1);
    }

    /// Sets the counts for a load. No task may be in a lane.
    pub fn rewind(&self, tick: u64, resumes: u64) {
        self.tick.set(tick);
        self.resumes.set(resumes);
        self.resumes_at_advance.take();
        self.untils_at_once.0.take();
        self.waits_at_once.0.take();
    }
}
