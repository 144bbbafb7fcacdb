//! A *note* is the plain data that a task keeps about one of its waits: a state, a deadline and a source line.
//!
//! A task's first two notes are in its record, and the next four in its `Extra`. Those six are *near*:
//! they have no timers, and are all looked at when the task suspends. Any further note is
//! [pooled](super::pooled), and so is one that has another library's waker.

use std::cell::Cell;
use std::panic::Location;
use std::task::Waker;

use super::pooled;
use crate::core::task::Record;
use crate::time::{Moment, Unit};
use crate::values::{Site, WaitKind};

/// The order matters: the states with a deadline come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
pub(crate) enum NoteState {
    /// Its wait was made and not yet polled, so it wakes nobody.
    Unpolled,
    Awaited,
    /// Its wait was ended by skipping, which can still be taken back.
    Skipped,
    /// The note has woken its task or its waker, and its wait has not been polled since.
    Fired,
    /// The note only makes a wait show in snapshots, and holds the wait's `Source` in place of a deadline. It is freed
    /// with its task.
    Label,
    /// The note stands for an `each_tick` closure. It has no deadline, and `at` holds the closure's place.
    Closure,
    Free,
}

/// How a deadline is measured. It has a bit each for [`NANOS`], [`NEXT_TICK`] and [`CARRIES`].
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Measure {
    Ticks = 0,
    Nanos = NANOS,
    NextTick = NEXT_TICK,
    CarriedNanos = CARRIES | NANOS,
    /// A wait that would be `CarriedNanos`, but has zero length or is on a clock whose nanoseconds have run out.
    CarriedTicks = CARRIES,
}

const NANOS: u8 = 1;
/// The deadline was set one tick ahead, so while it is pending it is due in the next tick.
const NEXT_TICK: u8 = 1 << 1;
/// The wait's overshoot is carried into the task's next wait.
const CARRIES: u8 = 1 << 2;

impl Measure {
    #[inline(always)]
    pub fn of(unit: Unit, carries: bool) -> Self {
        match (unit, carries) {
            (Unit::Ticks, false) => Self::Ticks,
            (Unit::Nanos, false) => Self::Nanos,
            (Unit::Ticks, true) => Self::CarriedTicks,
            (Unit::Nanos, true) => Self::CarriedNanos,
        }
    }
}

/// A [`Measure`] in the low bits of a byte, and a [`WaitKind`] or none above it.
#[derive(Clone, Copy)]
struct KindAndMeasure(u8);

const MEASURE_BITS: u32 = 3;
const NO_KIND: u8 = u8::MAX >> MEASURE_BITS;

/// Gives a value the alignment of a byte, so that a note takes 18 bytes and not 24.
#[derive(Clone, Copy)]
#[repr(C, packed)]
struct Unaligned<T>(T);

/// Room for `N` notes. It has an array for each field, so that a field is one indexed load away.
pub(crate) struct Notes<const N: usize> {
    states: [Cell<NoteState>; N],
    terms: [Cell<KindAndMeasure>; N],
    deadlines: [Cell<Unaligned<u64>>; N],
    sites: [Cell<Unaligned<Option<Site>>>; N],
}

impl<const N: usize> Default for Notes<N> {
    #[inline]
    fn default() -> Self {
        Self {
            states: [const { Cell::new(NoteState::Free) }; N],
            terms: [const { Cell::new(KindAndMeasure(0)) }; N],
            deadlines: [const { Cell::new(Unaligned(0)) }; N],
            sites: [const { Cell::new(Unaligned(None)) }; N],
        }
    }
}

impl<const N: usize> Notes<N> {
    #[inline(always)]
    pub fn at(&self, index: usize) -> Note<'_> {
        Note {
            state: &self.states[index],
            terms: &self.terms[index],
            at: &self.deadlines[index],
            site: &self.sites[index],
        }
    }
}

/// The content of a note.
#[derive(Clone, Copy)]
pub(crate) struct NoteData {
    pub state: NoteState,
    terms: KindAndMeasure,
    pub at: u64,
    site: Option<Site>,
}

impl NoteData {
    /// `kind` is `None` for a part of another wait. Snapshots then show only that other wait.
    #[inline(always)]
    pub fn new(
        state: NoteState,
        kind: Option<WaitKind>,
        site: Site,
        measure: Measure,
        at: u64,
    ) -> Self {
        const { assert!(WaitKind::ALL.len() <= NO_KIND as usize) };
        let kind = match kind {
            Some(kind) => kind as u8,
            None => NO_KIND,
        };
        Self {
            state,
            terms: KindAndMeasure(kind << MEASURE_BITS | measure as u8),
            at,
            site: Some(site),
        }
    }
}

/// A reference to one note in a [`Notes`].
#[derive(Clone, Copy)]
pub(crate) struct Note<'a> {
    state: &'a Cell<NoteState>,
    terms: &'a Cell<KindAndMeasure>,
    /// Its deadline, in its task's wait time.
    at: &'a Cell<Unaligned<u64>>,
    site: &'a Cell<Unaligned<Option<Site>>>,
}

impl Note<'_> {
    pub(super) fn read(self) -> NoteData {
        NoteData {
            state: self.state(),
            terms: self.terms.get(),
            at: self.at(),
            site: self.site.get().0,
        }
    }

    #[inline(always)]
    pub(super) fn write(self, data: NoteData) {
        self.state.set(data.state);
        self.terms.set(data.terms);
        self.at.set(Unaligned(data.at));
        self.site.set(Unaligned(data.site));
    }

    #[inline(always)]
    pub fn state(self) -> NoteState {
        self.state.get()
    }

    #[inline(always)]
    pub(in crate::core) fn set_state(self, state: NoteState) {
        self.state.set(state);
    }

    #[inline(always)]
    pub fn at(self) -> u64 {
        self.at.get().0
    }

    #[inline(always)]
    pub fn set_at(self, at: u64) {
        self.at.set(Unaligned(at));
    }

    pub fn site(self) -> Site {
        self.site.get().0.unwrap_or(Location::caller())
    }

    pub fn kind(self) -> Option<WaitKind> {
        let index = self.terms.get().0 >> MEASURE_BITS;
        WaitKind::ALL.get(usize::from(index)).copied()
    }

    pub(super) fn set_measure(self, measure: Measure) {
        let kind = self.terms.get().0 >> MEASURE_BITS << MEASURE_BITS;
        self.terms.set(KindAndMeasure(kind | measure as u8));
    }

    #[inline(always)]
    pub fn unit(self) -> Unit {
        match self.terms.get().0 & NANOS {
            0 => Unit::Ticks,
            _ => Unit::Nanos,
        }
    }

    #[inline(always)]
    pub(super) fn is_for_next_tick(self) -> bool {
        self.terms.get().0 & NEXT_TICK != 0
    }

    #[inline(always)]
    pub(super) fn carries(self) -> bool {
        self.terms.get().0 & CARRIES != 0
    }

    pub(in crate::core) fn has_deadline(self) -> bool {
        self.state() < NoteState::Label
    }

    /// Whether it belongs to a wait that snapshots list.
    pub fn is_polled(self) -> bool {
        !matches!(self.state(), NoteState::Unpolled | NoteState::Free)
    }

    /// Whether the deadline is the end of the wait, and not only the time of its next check.
    pub fn is_end_of_wait(self) -> bool {
        use WaitKind::{Backoff, Rhythm, Slice, Timeout, Tween, Wait};
        matches!(
            self.kind(),
            Some(Wait | Tween | Rhythm | Timeout | Slice | Backoff)
        )
    }

    /// The note must have a deadline.
    #[inline]
    pub fn is_due(self, now: Moment) -> bool {
        self.at() <= now.get(self.unit())
    }

    /// How far off its deadline is, in its unit.
    pub fn left(self, now: Moment) -> u64 {
        match self.state() {
            NoteState::Skipped => 0,
            _ => self.at().saturating_sub(now.get(self.unit())),
        }
    }
}

/// Which of a task's notes it is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct NoteId(pub u32);

const IN_RECORD: usize = 2;
const NEAR: usize = 6;

impl NoteId {
    pub(super) fn pooled(index: u32) -> Self {
        Self(NEAR as u32 + index)
    }

    #[inline]
    pub(super) fn pool_index(self) -> Option<u32> {
        self.0.checked_sub(NEAR as u32)
    }
}

/// The note, if it is one of the two in the record.
#[inline(always)]
pub(super) fn in_record(task: &Record, id: NoteId) -> Option<Note<'_>> {
    match id.0 as usize {
        index @ ..IN_RECORD => Some(task.notes.at(index)),
        _ => None,
    }
}

/// The note, if it is one of the four in the task's `Extra`.
#[inline(always)]
pub(super) fn in_extra(task: &Record, id: NoteId) -> Option<Note<'_>> {
    match id.0 as usize {
        index @ IN_RECORD..NEAR => Some(task.extra()?.notes.at(index - IN_RECORD)),
        _ => None,
    }
}

/// The note, unless it is pooled.
#[inline(always)]
pub(super) fn near(task: &Record, id: NoteId) -> Option<Note<'_>> {
    in_record(task, id).or_else(|| in_extra(task, id))
}

/// Gives the task a note that is not yet awaited. It must be [removed](remove) again.
#[inline(always)]
pub(crate) fn add(task: &Record, data: NoteData) -> NoteId {
    for index in 0..IN_RECORD {
        if task.notes.at(index).state() == NoteState::Free {
            task.notes.at(index).write(data);
            return NoteId(index as u32);
        }
    }
    add_further(task, data.state, data.terms, data.at, data.site)
}

/// Takes the fields separately, so that the caller can pass them in registers.
#[cold]
#[inline(never)]
fn add_further(
    task: &Record,
    state: NoteState,
    terms: KindAndMeasure,
    at: u64,
    site: Option<Site>,
) -> NoteId {
    let (notes, data) = (
        &task.home.make_extra().notes,
        NoteData {
            state,
            terms,
            at,
            site,
        },
    );
    let is_free = |&index: &usize| notes.at(index).state() == NoteState::Free;
    let Some(index) = (0..NEAR - IN_RECORD).find(is_free) else {
        return pooled::add(task, data);
    };
    notes.at(index).write(data);
    NoteId((IN_RECORD + index) as u32)
}

/// Frees a note, and returns its waker if it had one. Dropping the waker is user code.
#[inline]
#[must_use]
pub(crate) fn remove(task: &Record, id: NoteId) -> Option<Waker> {
    match id.pool_index() {
        Some(index) => pooled::remove(task, index),
        None => {
            near(task, id)?.set_state(NoteState::Free);
            None
        }
    }
}

/// Calls `visit` on a note. `visit` must not add or remove notes. `None` if the task has no such note.
#[inline]
pub(crate) fn find<R>(task: &Record, id: NoteId, visit: impl FnOnce(Note<'_>) -> R) -> Option<R> {
    match id.pool_index() {
        Some(index) => pooled::find(task, index, visit),
        None => near(task, id).map(visit),
    }
}

/// Visits the near notes, free ones included.
#[inline(always)]
pub(in crate::core) fn for_each_near(task: &Record, mut visit: impl FnMut(Note<'_>)) {
    visit(task.notes.at(0));
    visit(task.notes.at(1));
    if let Some(extra) = task.extra() {
        (0..NEAR - IN_RECORD).for_each(|index| visit(extra.notes.at(index)));
    }
}

/// Visits the notes that are in use. `visit` must not add or remove one.
#[inline]
pub(crate) fn for_each(task: &Record, mut visit: impl FnMut(NoteId, Note<'_>)) {
    let mut id = 0;
    for_each_near(task, |note| {
        if note.state() != NoteState::Free {
            visit(NoteId(id), note);
        }
        id += 1;
    });
    pooled::for_each(task, visit);
}

#[test]
fn a_note_gives_back_what_it_was_made_with() {
    let (notes, site) = (Notes::<1>::default(), Location::caller());
    let (note, kinds) = (notes.at(0), WaitKind::ALL.map(Some));
    for (kind, at) in kinds.into_iter().chain([None]).zip(u64::MAX - 99..) {
        note.write(NoteData::new(
            NoteState::Awaited,
            kind,
            site,
            Measure::NextTick,
            at,
        ));
        assert!(note.is_for_next_tick() && !note.carries() && note.unit() == Unit::Ticks);
        for (unit, carries) in [Unit::Ticks, Unit::Nanos]
            .into_iter()
            .flat_map(|it| [(it, false), (it, true)])
        {
            note.set_measure(Measure::of(unit, carries));
            assert_eq!((note.kind(), note.at()), (kind, at));
            assert_eq!((note.unit(), note.carries()), (unit, carries));
        }
    }
}
