//! A task's *record* is the scheduler's state for it, at the start of the task's block of memory.
//!
//! Every field that changes is a `Cell`, so nothing is borrowed while user code runs. A record takes 96 bytes on a
//! 64-bit machine, with none to spare: a new field would slow every resume of every task.

use std::cell::{Cell, RefCell};
use std::ops::BitOr;
use std::rc::Rc;
use std::task::Waker;

use super::body::BodyState;
use super::home::{Home, View};
use super::pointer::Count;
use crate::core::Core;
use crate::core::time::ClockState;
use crate::core::wait::Notes;
use crate::store::NONE;
use crate::time::LocalTime;
use crate::values::TaskId;

/// A task's state. `docs/architecture.md` has a diagram of the transitions. It is unrelated to a script's `stage`.
///
/// The order matters: the ended states come first, and the running states last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
pub(crate) enum Stage {
    Finished,
    Failed,
    Panicked,
    Cancelled,
    /// It was refused, as `max_tasks` were live.
    NoRoom,
    /// It was refused, as the scheduler was being cleared, shut down or dropped.
    TooLate,

    /// Asleep. It has a timer for its earliest deadline in ticks, and one for its earliest in time.
    Waiting,
    /// In the line of its lane.
    InLine,
    /// It waits for the next tick, so it has stayed in its lane. Once time advances it counts as in line.
    Staying,
    /// Ready, and on the list of those that may not run before the next tick.
    PutOff,
    /// Ready, but paused. It is on no list.
    Held,
    /// Ready, and on the list of its clock, which is stopped.
    HeldByClock,

    /// In a resume, in which nothing has happened yet that the run loop must handle.
    Running,
    /// In a resume, in which it has only begun to wait for the next tick.
    WillStay,
    /// In a resume, in which something has happened that the run loop must handle in `settle`.
    Unsettled,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Flags(u16);

impl Flags {
    /// The task is paused or scaled, so its waits use its own time and not its clock's.
    pub const OWN_PACE: Self = Self(1);
    /// The task or an ancestor is paused or frozen. A stopped clock does not set this.
    pub const PAUSED: Self = Self(1 << 1);
    pub const SKIPPING: Self = Self(1 << 2);
    /// It is ready only because a wait was skipped.
    pub const READY_BY_SKIP: Self = Self(1 << 3);
    /// It was cancelled while its code was running, and ends as soon as that suspends.
    pub const CANCEL_REQUESTED: Self = Self(1 << 4);
    /// It was woken during its own resume.
    pub const WOKE_ITSELF: Self = Self(1 << 5);
    /// Its `Task` handle exists.
    pub const HANDLE: Self = Self(1 << 6);
    /// It has ended, and its future has been dropped.
    pub const DROPPED: Self = Self(1 << 7);
    /// It was spawned with `spawn_restarting`.
    pub const RESTARTS: Self = Self(1 << 8);

    // Each of the rest says that a table may have an entry for it.
    pub const OWN_WAKER: Self = Self(1 << 9);
    pub const FAMILY: Self = Self(1 << 10);
    /// It is in the index by number, because an id for it may lack the slot.
    pub const NUMBERED: Self = Self(1 << 11);
    /// Something waits for its end.
    pub const AWAITED: Self = Self(1 << 12);
    /// It has a `String` for a name, a progress or a failure.
    pub const DETAILS: Self = Self(1 << 13);
    /// It has called `each_tick`.
    pub const CLOSURES: Self = Self(1 << 14);
    /// A save leaves it out.
    pub const UNSAVED: Self = Self(1 << 15);
}

impl BitOr for Flags {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// The state for waits that only some tasks need, in a second allocation. Unlike an entry in a table, it lasts as long
/// as the record, so a wait that outlives its task can still use it.
pub(in crate::core) struct Extra {
    pub notes: Notes<4>,
    /// The head of the list of its pooled notes.
    pub pooled: Cell<u32>,
    /// The task's own time, if it was ever paused or scaled.
    pub time: RefCell<Option<LocalTime>>,
    /// The value of `time` when it was last brought up to date.
    pub(super) view: View,
}

impl Default for Extra {
    fn default() -> Self {
        Self {
            notes: Default::default(),
            pooled: Cell::new(NONE),
            time: RefCell::new(None),
            view: View::default(),
        }
    }
}

/// The low bits of a key hold the index of the task's name.
const NAME_BITS: u32 = u16::BITS;

#[repr(C)]
pub(crate) struct Record {
    pub(super) count: Count,
    slot: u32,
    /// The task's number, above the index of its name. Keys sort in spawn order.
    key: u64,
    last_resume: Cell<u64>,
    /// While the task is `Waiting`: the places of its two timers, indexed by unit. While it is on a list: its position
    /// there, and the length of the chain that made it ready.
    pub(in crate::core) positions: [Cell<u32>; 2],
    pub(in crate::core) home: Home,
    pub(super) body: BodyState,
    flags: Cell<Flags>,
    stage: Cell<Stage>,
    priority: Cell<i8>,
    pub(in crate::core) notes: Notes<2>,
}

impl Record {
    /// No task has a number as high as this.
    pub const MAX_NUMBER: u64 = 1 << (u64::BITS - NAME_BITS);

    #[inline(always)]
    pub(super) fn new(number: u64, slot: u32, name: u16, clock: Rc<ClockState>) -> Self {
        Self {
            slot,
            count: Count::default(),
            key: number << NAME_BITS | u64::from(name),
            last_resume: Cell::new(0),
            positions: [Cell::new(NONE), Cell::new(NONE)],
            home: Home::new(clock),
            body: BodyState::default(),
            flags: Cell::new(Flags(0)),
            stage: Cell::new(Stage::Waiting),
            priority: Cell::new(0),
            notes: Default::default(),
        }
    }

    /// Its place in spawn order, from 1.
    #[inline(always)]
    pub fn number(&self) -> u64 {
        self.key >> NAME_BITS
    }

    #[inline(always)]
    pub fn key(&self) -> u64 {
        self.key
    }

    pub(super) fn name_index(&self) -> u16 {
        self.key as u16
    }

    /// Where its block is, and so its index in the tables.
    #[inline(always)]
    pub fn slot(&self) -> u32 {
        self.slot
    }

    #[inline]
    pub fn id(&self) -> TaskId {
        TaskId {
            slot: self.slot,
            ..self.core().task_id(self.number())
        }
    }

    #[inline(always)]
    pub fn clock(&self) -> &ClockState {
        self.home.clock()
    }

    pub fn share_clock(&self) -> Rc<ClockState> {
        self.home.share_clock()
    }

    #[inline(always)]
    pub fn core(&self) -> &Rc<Core> {
        self.clock().core()
    }

    #[inline(always)]
    pub fn priority(&self) -> i8 {
        self.priority.get()
    }

    /// The task must not be in a lane.
    #[inline]
    pub(in crate::core) fn set_priority(&self, priority: i8) {
        self.priority.set(priority);
    }

    /// The number of the task's last completed resume, counted over the whole scheduler. It is 0 before the first.
    #[inline(always)]
    pub fn last_resume(&self) -> u64 {
        self.last_resume.get()
    }

    #[inline(always)]
    pub(in crate::core) fn set_last_resume(&self, resume: u64) {
        self.last_resume.set(resume);
    }

    /// Whether it has any of these flags.
    #[inline(always)]
    pub fn has(&self, flags: Flags) -> bool {
        self.flags.get().0 & flags.0 != 0
    }

    #[inline(always)]
    pub fn set(&self, flags: Flags, is_on: bool) {
        let others = self.flags.get().0 & !flags.0;
        (self.flags).set(Flags(if is_on { others | flags.0 } else { others }));
    }

    #[inline(always)]
    pub fn stage(&self) -> Stage {
        self.stage.get()
    }

    #[inline(always)]
    pub(in crate::core) fn set_stage(&self, stage: Stage) {
        self.stage.set(stage);
    }

    /// Makes it `Waiting`, with no timers yet. It must be on no list.
    #[inline(always)]
    pub(in crate::core) fn set_waiting(&self) {
        self.stage.set(Stage::Waiting);
        self.positions[0].set(NONE);
        self.positions[1].set(NONE);
    }

    #[inline(always)]
    pub fn is_live(&self) -> bool {
        self.stage() as u8 >= Stage::Waiting as u8
    }

    /// Whether it is in a resume.
    #[inline(always)]
    pub fn is_running(&self) -> bool {
        self.stage() as u8 >= Stage::Running as u8
    }

    /// If the task is in a resume, makes the run loop call `settle` afterwards.
    #[inline]
    pub(in crate::core) fn unsettle(&self) {
        if self.is_running() {
            self.stage.set(Stage::Unsettled);
        }
    }

    /// Whether it is being resumed, and this is the very waker that it was given.
    #[inline(always)]
    pub fn is_polled_with(&self, waker: &Waker) -> bool {
        self.body.is_polled_with(waker)
    }

    /// Whether it has a closure, a future or an outcome that is not in use.
    #[cfg(cotick_audit)]
    pub(in crate::core) fn has_body(&self) -> bool {
        self.body.is_filled()
    }

    #[inline(always)]
    pub(in crate::core) fn extra(&self) -> Option<&Extra> {
        self.home.extra()
    }
}

#[test]
fn a_record_takes_at_most_96_bytes() {
    assert!(size_of::<Record>() <= 96, "{}", size_of::<Record>());
}
