//! Times passes and resumes, for the profile, the slow-resume hook, the timeline and `tracing`.
//!
//! The run loop knows nothing of this: an observed pass asks the loop for one resume at a time.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use super::logging::{self, ResumeSpan};
use super::profile::Tally;
use super::timeline::{Event, Happening};
use super::{Profile, Timeline};
use crate::core::Core;
use crate::core::failures::call_hook;
use crate::core::run::Turn;
use crate::values::{Failure, Identity, Name, Report, SlowResume};

/// The profile and the timeline that are being gathered. Each records only while it is switched on.
#[derive(Default)]
pub(crate) struct Observer {
    is_profiling: Cell<bool>,
    tally: RefCell<Tally>,
    timeline: RefCell<Timeline>,
}

impl Observer {
    pub fn set_profiling(&self, is_on: bool) {
        if !self.is_profiling.replace(is_on) && is_on {
            self.tally.take();
        }
    }

    pub fn is_profiling(&self) -> bool {
        self.is_profiling.get()
    }

    pub fn profile(&self) -> Profile {
        self.tally.borrow().profile()
    }

    pub fn set_timeline_capacity(&self, events: usize) {
        self.timeline.borrow_mut().set_capacity(events);
    }

    pub fn timeline(&self) -> Timeline {
        self.timeline.borrow().clone()
    }

    #[inline]
    fn is_recording(&self) -> bool {
        self.timeline.borrow().is_recording()
    }

    /// Copies static names and source lines, so that their dynamic library can be unloaded.
    pub fn copy_borrowed_text(&self) {
        self.timeline.borrow_mut().copy_borrowed_text();
    }

    fn record(&self, start: Duration, took: Duration, what: impl FnOnce() -> Happening) {
        self.timeline.borrow_mut().record(|| Event {
            start,
            took,
            what: what(),
        });
    }

    pub fn note_closure(&self, name: &Name, took: Duration) {
        if self.is_profiling() {
            self.tally.borrow_mut().add_time(name, took);
        }
    }

    fn note_resume(&self, task: &Identity, start: Duration, took: Duration) {
        if self.is_profiling() {
            self.tally.borrow_mut().add_resume(&task.name, took);
        }
        self.record(start, took, || Happening::Resume(task.clone()));
    }
}

/// How a pass is observed. This is settled when it begins.
#[derive(Clone, Copy)]
pub(crate) struct Observation {
    /// The stopwatch when the pass began, if the pass is timed.
    started: Option<Duration>,
    has_spans: bool,
}

impl Observation {
    #[inline(always)]
    pub fn begin(core: &Core) -> Self {
        let observer = &core.extensions.observer;
        let is_timed = observer.is_profiling()
            || observer.is_recording()
            || core.config().slow_threshold.is_some();
        Self {
            has_spans: call_hook(core, logging::wants_spans) == Some(true),
            started: is_timed.then(|| core.read_stopwatch()),
        }
    }

    pub fn is_timed(self) -> bool {
        self.started.is_some()
    }

    #[inline(always)]
    pub fn run(self, core: &Core, turn: Turn<'_>) {
        match self.is_timed() || self.has_spans {
            true => self.run_one(core, turn),
            false => turn.run(),
        }
    }

    #[inline(never)]
    fn run_one(self, core: &Core, turn: Turn<'_>) {
        let Some(task) = turn.first() else { return };
        let identity = core.tasks().identity(&task);
        let enter = || call_hook(core, || ResumeSpan::enter(&identity, core.ticks()));
        let span = self.has_spans.then(enter).flatten();
        let start = self.started.map(|_| core.read_stopwatch());
        // The subscriber or the stopwatch may have cancelled or paused the task.
        let runs = turn.first() == Some(task);
        if runs {
            turn.run_one();
        }
        let times = start.map(|start| (start, core.read_stopwatch().saturating_sub(start)));
        if let Some(span) = span {
            call_hook(core, || span.exit());
        }
        if let Some((start, took)) = times.filter(|_| runs) {
            core.extensions.observer.note_resume(&identity, start, took);
            report_if_slow(core, identity, took);
        }
    }

    #[inline(always)]
    pub fn end(self, core: &Core, is_tick: bool, report: Report) {
        if let Some(start) = self.started
            && core.extensions.observer.is_recording()
        {
            let took = core.read_stopwatch().saturating_sub(start);
            core.extensions
                .observer
                .record(start, took, || match is_tick {
                    true => Happening::Tick(report),
                    false => Happening::Flush(report),
                });
        }
    }
}

fn report_if_slow(core: &Core, task: Identity, took: Duration) {
    if (core.config().slow_threshold).is_some_and(|slow| took >= slow)
        && let Ok(mut hook) = core.config().on_slow_resume.try_borrow_mut()
        && let Some(hook) = &mut *hook
    {
        let slow = SlowResume::new(task, core.ticks(), took);
        call_hook(core, || hook(&slow));
    }
}

/// Puts a failure on the timeline, and hands it to `log` and `tracing`.
pub(crate) fn note_failure(core: &Core, failure: &Failure) {
    if core.extensions.observer.is_recording() {
        let start = core.read_stopwatch();
        let what = || Happening::Failure(Box::new(failure.clone()));
        core.extensions.observer.record(start, Duration::ZERO, what);
    }
    call_hook(core, || logging::failure(failure));
}

#[test]
fn a_profile_is_kept_when_it_stops_and_emptied_when_it_starts() {
    let observer = Observer::default();
    let resumes_after = |is_on| {
        observer.set_profiling(is_on);
        observer.note_resume(&Identity::nobody(0), Duration::ZERO, Duration::ZERO);
        (observer.profile().entries.iter().map(|it| it.resumes)).sum::<u64>()
    };
    let resumes = [false, true, true, false, true].map(resumes_after);
    assert_eq!(resumes, [0, 1, 2, 2, 1]);
}
