//! A wait for a point in time, as its future holds it.
//!
//! The functions that a task calls here are inlined only without debug assertions. In a debug build they stay in this
//! crate, which a game may compile with optimisation.

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use super::note::{self, Measure};
use super::{Carry, Note, NoteData, NoteId, NoteState, carry, pooled, sleep};
use crate::core::Core;
use crate::core::task::{Record, Stage, TaskRef};
use crate::core::time::pace;
use crate::hint::cold_path;
use crate::time::{END, NEVER, Span, Unit, slack, translate};
use crate::values::{Site, WaitKind};

/// Its note is in the task that made it. If another task polls it, the note moves to that task.
pub(crate) struct Deadline {
    task: TaskRef,
    /// [`OVER`] once it has ended.
    note: NoteId,
    /// The wait's exact end is this much later than the deadline in its note.
    slack: u32,
}

const OVER: NoteId = NoteId(u32::MAX);

impl UnwindSafe for Deadline {}
impl RefUnwindSafe for Deadline {}

/// The whole state of a deadline, as plain data.
#[derive(Clone, Copy)]
pub(crate) struct DeadlineState {
    pub unit: Unit,
    /// In its task's wait time.
    pub at: u64,
    pub slack: u32,
    pub carries: bool,
    pub state: NoteState,
}

impl Deadline {
    /// A wait of the running task, which lasts at least until the next tick.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn after(core: &Core, span: Span, kind: WaitKind, site: Site) -> Self {
        Self::after_for(core.running().into_task(), span, Carry::get(), kind, site)
    }

    /// A wait of a task that is running or has just been spawned, shortened by `carry`.
    #[inline(always)]
    pub fn after_for(task: TaskRef, span: Span, carry: Carry, kind: WaitKind, site: Site) -> Self {
        let (unit, length) = span.measure();
        if unit == Unit::Ticks {
            return Self::in_ticks(task, length.max(1), Some(kind), site);
        }
        let carries = matches!(kind, WaitKind::Wait | WaitKind::Tween);
        let (now, slack) = (task.home.view().get(unit), slack(unit, length));
        let mut ahead = length - u64::from(slack);
        if carries && carry.0 < ahead {
            ahead -= carry.0;
        }
        let (mut unit, mut at) = match length {
            NEVER => (unit, NEVER),
            _ => (unit, now.saturating_add(ahead).min(END)),
        };
        if at <= now {
            cold_path();
            (unit, at) = (Unit::Ticks, task.home.view().get(Unit::Ticks) + 1);
        }
        let measure = Measure::of(unit, carries);
        let mut deadline = Self::new(task, Some(kind), site, measure, at);
        deadline.slack = slack;
        deadline
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn next_tick(core: &Core, kind: Option<WaitKind>, site: Site) -> Self {
        Self::in_ticks(core.running().into_task(), 1, kind, site)
    }

    /// A wait of the running task until the time `at`, as `Ctx::now` measures it.
    #[inline]
    #[track_caller]
    pub fn at(core: &Core, unit: Unit, mut at: u64, kind: WaitKind, site: Site) -> Self {
        let task = core.running().into_task();
        if pace::own_time(&task).is_some() {
            let own = pace::now_and_dt(&task).0.get(unit);
            at = translate(at, own, task.home.view().get(unit));
        }
        Self::new(task, Some(kind), site, Measure::of(unit, false), at)
    }

    /// A wait of any live task. It never ends, unless [`set_state`](Self::set_state) gives it a deadline.
    pub fn endless(task: TaskRef, kind: Option<WaitKind>, site: Site) -> Self {
        Self::new(task, kind, site, Measure::Ticks, NEVER)
    }

    #[inline(always)]
    fn in_ticks(task: TaskRef, ticks: u64, kind: Option<WaitKind>, site: Site) -> Self {
        let measure = match ticks {
            1 => Measure::NextTick,
            _ => Measure::Ticks,
        };
        let at = task.home.view().get(Unit::Ticks) + ticks;
        Self::new(task, kind, site, measure, at)
    }

    #[inline(always)]
    fn new(task: TaskRef, kind: Option<WaitKind>, site: Site, measure: Measure, at: u64) -> Self {
        let note = NoteData::new(NoteState::Unpolled, kind, site, measure, at);
        Self {
            note: note::add(&task, note),
            task,
            slack: 0,
        }
    }

    pub(super) fn task(&self) -> &TaskRef {
        assert!(self.note != OVER, "cotick: a wait was polled after its end");
        &self.task
    }

    pub fn core(&self) -> &Rc<Core> {
        self.task().core()
    }

    /// The wait must not have ended.
    #[inline]
    pub(super) fn with_note<R>(&self, visit: impl FnOnce(Note<'_>) -> R) -> R {
        note::find(self.task(), self.note, visit).expect("a wait keeps its note")
    }

    /// Calls `visit` with the task and the note, if the note is in the task's record.
    #[inline(always)]
    pub(super) fn if_in_record<R>(
        &self,
        visit: impl FnOnce(&Record, Note<'_>) -> Option<R>,
    ) -> Option<R> {
        match note::in_record(&self.task, self.note) {
            Some(note) => visit(&self.task, note),
            None => None,
        }
    }

    /// Calls `visit` with the task and the note, if the note is in the task's `Extra`.
    #[inline(always)]
    pub(super) fn if_in_extra<R>(
        &self,
        visit: impl FnOnce(&Record, Note<'_>) -> Option<R>,
    ) -> Option<R> {
        visit(&self.task, note::in_extra(&self.task, self.note)?)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn poll(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        match self.has_ended(Some(cx.waker())) {
            true => Poll::Ready(()),
            false => Poll::Pending,
        }
    }

    /// Polls the wait. If `waker` is `None`, the deadline wakes the running task.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn has_ended(&mut self, waker: Option<&Waker>) -> bool {
        self.poll_for_time_left(waker).is_none()
    }

    /// Polls the wait. Returns the time left to its exact end, or `None` if it has ended.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn poll_for_time_left(&mut self, waker: Option<&Waker>) -> Option<u64> {
        match self.if_in_record(
            #[inline(always)]
            |task, note| poll_near(task, note, &self.slack, waker),
        ) {
            Some(None) => self.mark_as_over(),
            Some(left) => left,
            None => {
                cold_path();
                self.poll_further(waker)
            }
        }
    }

    #[inline(never)]
    fn poll_further(&mut self, waker: Option<&Waker>) -> Option<u64> {
        match self.if_in_extra(|task, note| poll_near(task, note, &self.slack, waker)) {
            Some(None) => self.mark_as_over(),
            Some(left) => left,
            None => self.poll_in_full(waker),
        }
    }

    #[inline(always)]
    fn mark_as_over(&mut self) -> Option<u64> {
        self.note = OVER;
        None
    }

    /// The slow path: for a wait that is pooled, was skipped, is polled by another task, or has another library's
    /// waker.
    #[inline(never)]
    fn poll_in_full(&mut self, waker: Option<&Waker>) -> Option<u64> {
        if self.note == OVER {
            return None;
        }
        self.move_to_running_task();
        let (now, state) = (pace::wait_time(&self.task), self.state());
        if state.state != NoteState::Skipped && now.get(state.unit) < state.at {
            self.listen(waker);
            return Some((state.at - now.get(state.unit)).saturating_add(self.slack.into()));
        } else if state.carries {
            carry::take_overshoot(&self.task, state.unit, state.at, self.slack);
        }
        self.give_up();
        None
    }

    /// Makes it a wait of the running task, with the time that it had left.
    pub(super) fn move_to_running_task(&mut self) {
        let Some(task) = self.core().current.get() else {
            let site = self.with_note(|note| note.site());
            panic!("cotick: the wait made at {site} was polled outside the tasks of its scheduler")
        };
        if task != self.task {
            let (mut data, unit) = self.with_note(|note| (note.read(), note.unit()));
            let [from, to] = [&self.task, &task].map(|task| pace::wait_time(task).get(unit));
            (data.at, data.state) = (translate(data.at, from, to), NoteState::Unpolled);
            *self = Self {
                note: note::add(&task, data),
                task,
                slack: self.slack,
            };
        }
    }

    /// Makes a pending wait of a live task call `waker` when it ends. If `waker` is `None`, it wakes the task.
    pub fn listen(&mut self, waker: Option<&Waker>) {
        let task = &self.task;
        let foreign = waker.filter(|_| !wakes_own_task(task, waker));
        if let Some((index, waker)) = self.note.pool_index().zip(foreign)
            && pooled::will_wake(task, index, waker)
        {
            return;
        }
        // Cloning a waker is user code. It cannot end the task: if there is a waker, the task's code is running.
        let foreign = foreign.cloned();
        if let Some(near) = note::near(task, self.note) {
            near.set_state(NoteState::Awaited);
            if foreign.is_some() {
                self.note = pooled::add(task, near.read());
                near.set_state(NoteState::Free);
            }
        }
        let index = self.note.pool_index();
        let old = index.and_then(|index| pooled::listen(task, index, foreign));
        sleep::reschedule(task);
        drop(old);
    }

    /// Frees the wait's note, so that it wakes nobody.
    #[inline(never)]
    fn give_up(&mut self) {
        if let Some(note) = note::in_record(&self.task, self.note) {
            note.set_state(NoteState::Free);
            self.note = OVER;
            return sleep::reschedule(&self.task);
        }
        self.give_up_further();
    }

    #[inline(never)]
    fn give_up_further(&mut self) {
        let waker = note::remove(&self.task, std::mem::replace(&mut self.note, OVER));
        sleep::reschedule(&self.task);
        drop(waker);
    }

    /// The wait must not have ended.
    #[inline]
    pub fn state(&self) -> DeadlineState {
        self.with_note(|note| DeadlineState {
            unit: note.unit(),
            at: note.at(),
            slack: self.slack,
            carries: note.carries(),
            state: note.state(),
        })
    }

    /// The wait's task must have been [detached](crate::core::rewind::detach).
    #[inline]
    pub fn set_state(&mut self, state: DeadlineState) {
        self.slack = state.slack;
        self.with_note(|note| {
            note.set_measure(Measure::of(state.unit, state.carries));
            note.set_at(state.at);
            note.set_state(state.state);
        });
    }
}

/// Whether `task` is being resumed, and `waker` is `None` or the very waker that the task is polled with.
#[inline(always)]
pub(crate) fn wakes_own_task(task: &Record, waker: Option<&Waker>) -> bool {
    match waker {
        Some(waker) => task.is_polled_with(waker),
        None => task.is_running(),
    }
}

/// The fast path for a near note. Returns `Some(None)` if the wait has ended, `Some(Some(left))` if it is pending, and
/// `None` if the slow path is needed.
#[inline(always)]
fn poll_near(
    task: &Record,
    note: Note<'_>,
    slack: &u32,
    waker: Option<&Waker>,
) -> Option<Option<u64>> {
    if !wakes_own_task(task, waker) {
        return None;
    }
    let (now, at) = (task.home.view().get(note.unit()), note.at());
    if now < at {
        if note.state() as u8 == NoteState::Skipped as u8 {
            return None;
        }
        await_near(task, note, note.is_for_next_tick());
        return Some(Some((at - now).saturating_add((*slack).into())));
    }
    note.set_state(NoteState::Free);
    if note.carries() {
        cold_path();
        carry::take_overshoot(task, note.unit(), at, *slack);
    }
    Some(None)
}

/// Marks a pending near note as awaited by its task, which is running.
#[inline(always)]
pub(super) fn await_near(task: &Record, note: Note<'_>, is_for_next_tick: bool) {
    note.set_state(NoteState::Awaited);
    if is_for_next_tick && task.stage() as u8 == Stage::Running as u8 {
        task.set_stage(Stage::WillStay);
    }
}

impl Drop for Deadline {
    #[inline(always)]
    fn drop(&mut self) {
        if self.note != OVER {
            self.give_up();
        }
    }
}

impl fmt::Debug for Deadline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.note {
            OVER => f.write_str("over"),
            _ => write!(f, "made at {}", self.with_note(|note| note.site())),
        }
    }
}
