//! *Pooled* notes are kept in a pool of the scheduler, and each has its own timer. A note is pooled if it has another
//! library's waker, or if its task already has six.
//!
//! Suspending a task does not look at its pooled notes. So a task may have any number of waits, as in a
//! `FuturesUnordered`, at a constant cost for each.
//!
//! Invariant: a pooled note has a timer exactly while it is `Awaited` by a live task, and its deadline can
//! come. Only an `Awaited` note has a waker.

use std::task::Waker;

use smallvec::SmallVec;

use super::{Note, NoteData, NoteId, NoteState, Notes, sleep};
use crate::core::Core;
use crate::core::deferred::{self, Work};
use crate::core::task::{Record, TaskRef};
use crate::core::time::pace;
use crate::store::NONE;
use crate::store::list::{Links, Lists, member};
use crate::store::pool::Pool;
use crate::store::trim::Trim;
use crate::time::NEVER;

/// A timer is the slot of a task or, with this bit, the index of a pooled note.
pub(super) const POOLED_TIMER: u32 = 1 << 31;

#[derive(Default)]
struct Pooled {
    notes: Notes<1>,
    /// The number of its task, and its slot.
    task: (u64, u32),
    /// The place of its timer.
    timer: Option<u32>,
    /// `None` if the note wakes its own task.
    waker: Option<Waker>,
    /// Notes that end together wake in the order in which they were pooled.
    order: u64,
    /// Its links in its task's list of pooled notes.
    links: Links,
}
member!(Pooled);

#[derive(Default)]
pub(in crate::core) struct PooledNotes {
    pool: Pool<Pooled, 16>,
    added: u64,
}

impl PooledNotes {
    pub fn may_have_timers(&self) -> bool {
        self.pool.has_pages()
    }

    pub fn trim(&mut self, trim: &mut Trim) {
        self.pool.trim(trim);
    }
}

fn head_of(task: &Record) -> u32 {
    task.extra().map_or(NONE, |extra| extra.pooled.get())
}

/// The indexes of the task's pooled notes that `is_wanted` chooses, in the order of their pooling.
fn select(task: &Record, is_wanted: impl Fn(Note<'_>) -> bool) -> SmallVec<[u32; 8]> {
    if head_of(task) == NONE {
        return SmallVec::new();
    }
    let pool = &task.core().pooled_notes.borrow().pool;
    let all = pool.members(head_of(task));
    all.filter(|&index| is_wanted(pool[index].note())).collect()
}

pub(super) fn add(task: &Record, data: NoteData) -> NoteId {
    let (head, notes) = (&task.home.make_extra().pooled, &task.core().pooled_notes);
    let PooledNotes { pool, added } = &mut *notes.borrow_mut();
    let (index, pooled) = pool.occupy();
    *added += 1;
    pooled.note().write(data);
    (pooled.task, pooled.order) = ((task.number(), task.slot()), *added);
    head.set(pool.link(head.get(), index));
    NoteId::pooled(index)
}

pub(super) fn remove(task: &Record, index: u32) -> Option<Waker> {
    let (head, notes) = (&task.home.make_extra().pooled, &task.core().pooled_notes);
    let pool = &mut notes.borrow_mut().pool;
    head.set(pool.unlink(head.get(), index));
    let mut pooled = pool.remove(index);
    pooled.remove_timer(task);
    pooled.waker
}

pub(super) fn find<R>(task: &Record, index: u32, visit: impl FnOnce(Note<'_>) -> R) -> Option<R> {
    let pool = &task.core().pooled_notes.borrow().pool;
    let pooled = pool.get(index)?;
    (pooled.task == (task.number(), task.slot())).then(|| visit(pooled.note()))
}

#[inline]
pub(super) fn for_each(task: &Record, mut visit: impl FnMut(NoteId, Note<'_>)) {
    if head_of(task) != NONE {
        let pool = &task.core().pooled_notes.borrow().pool;
        (pool.members(head_of(task))).for_each(|it| visit(NoteId::pooled(it), pool[it].note()));
    }
}

impl Pooled {
    fn note(&self) -> Note<'_> {
        self.notes.at(0)
    }

    fn remove_timer(&mut self, task: &Record) {
        if let Some(place) = self.timer.take() {
            task.clock().remove_timer(self.note().unit(), place);
        }
    }

    fn set_timer(&mut self, task: &Record, index: u32) {
        self.remove_timer(task);
        let (note, unit) = (self.note(), self.note().unit());
        if note.state() == NoteState::Awaited && !note.is_due(pace::wait_time(task)) {
            let at = pace::on_clock(task, unit, note.at());
            let add = || task.clock().add_timer(POOLED_TIMER | index, unit, at);
            self.timer = (at != NEVER).then(add);
        }
    }
}

/// Makes a pending note of the running task call `waker`, or wake that task if it is `None`. Returns the previous
/// waker.
#[must_use]
pub(super) fn listen(task: &Record, index: u32, waker: Option<Waker>) -> Option<Waker> {
    let pooled = &mut task.core().pooled_notes.borrow_mut().pool[index];
    pooled.note().set_state(NoteState::Awaited);
    if pooled.timer.is_none() {
        pooled.set_timer(task, index);
    }
    std::mem::replace(&mut pooled.waker, waker)
}

/// Whether the note's waker [wakes the same task](Waker::will_wake) as `waker`.
pub(super) fn will_wake(task: &Record, index: u32, waker: &Waker) -> bool {
    let pooled = &task.core().pooled_notes.borrow().pool[index];
    pooled.waker.as_ref().is_some_and(|it| it.will_wake(waker))
}

/// Sets the timers of a live task's pooled notes again, after its time or their states have changed.
pub(in crate::core) fn set_timers(task: &Record) {
    for index in select(task, |note| note.has_deadline()) {
        task.core().pooled_notes.borrow_mut().pool[index].set_timer(task, index);
    }
}

pub(in crate::core) fn remove_timers(task: &Record) {
    for index in select(task, |note| note.has_deadline()) {
        task.core().pooled_notes.borrow_mut().pool[index].remove_timer(task);
    }
}

/// Sets a note to `state`, removes its timer, and queues a call of its waker. Returns `true` if it had no waker, so
/// that the caller must wake the task.
fn fire_one(task: &TaskRef, index: u32, state: NoteState) -> bool {
    let mut notes = task.core().pooled_notes.borrow_mut();
    let pooled = &mut notes.pool[index];
    pooled.note().set_state(state);
    pooled.remove_timer(task);
    let Some(waker) = pooled.waker.take() else {
        return true;
    };
    deferred::add(task.core(), Work::Wake(waker, task.clone()));
    false
}

/// Fires the awaited notes that `is_wanted` chooses. Returns whether their task is to be woken.
pub(super) fn fire_some(
    task: &TaskRef,
    state: NoteState,
    is_wanted: impl Fn(Note<'_>) -> bool,
) -> bool {
    let chosen = select(task, |it| it.state() == NoteState::Awaited && is_wanted(it));
    (chosen.iter()).fold(false, |wakes, &index| fire_one(task, index, state) | wakes)
}

/// Call this when the task has ended.
pub(in crate::core) fn fire_all(task: &TaskRef) {
    fire_some(task, NoteState::Fired, |_| true);
}

/// Call this when the task has been dropped. Nothing else would free its labels.
pub(in crate::core) fn remove_labels(task: &Record) {
    for index in select(task, |note| note.state() == NoteState::Label) {
        remove(task, index);
    }
}

/// Fires timers of pooled notes, which have already been taken off their clock.
#[inline(never)]
pub(super) fn fire_timers(core: &Core, timers: &mut [u32]) {
    let mut notes = core.pooled_notes.borrow_mut();
    for timer in &mut *timers {
        *timer -= POOLED_TIMER;
        notes.pool[*timer].timer = None;
    }
    timers.sort_unstable_by_key(|&index| notes.pool[index].order);
    drop(notes);
    for &mut index in timers {
        let mut notes = core.pooled_notes.borrow_mut();
        let pooled = &mut notes.pool[index];
        let task = core.tasks.at(pooled.task.1).expect("the task is live");
        if !pooled.note().is_due(pace::wait_time(&task)) {
            pooled.set_timer(&task, index);
            continue;
        }
        drop(notes);
        if fire_one(&task, index, NoteState::Fired) {
            sleep::wake(&task);
        }
    }
}

/// How many timers the task's pooled notes have. It checks that each has one exactly if it needs one.
#[cfg(cotick_audit)]
pub(in crate::core) fn audit(task: &Record) -> usize {
    let (pool, now) = (
        &task.core().pooled_notes.borrow().pool,
        pace::wait_time(task),
    );
    let has_timer = |&index: &u32| {
        let (Pooled { timer, waker, .. }, note) = (&pool[index], pool[index].note());
        let is_awaited = note.state() == NoteState::Awaited;
        let is_pending = is_awaited && !note.is_due(now);
        let can_come = is_pending && pace::on_clock(task, note.unit(), note.at()) != NEVER;
        assert_eq!(timer.is_some(), can_come);
        assert!(waker.is_none() || is_pending);
        can_come
    };
    pool.members(head_of(task)).filter(has_timer).count()
}
