//! The groups of closures, and the order in which they run.
//!
//! A *group* is the closures of one type on one clock, in a dense list.
//!
//! Invariant: `running` lists, once each, the groups that have had a closure to call since the last tick
//! began. A group is kept while the future of any of its closures exists.

use std::any::{Any, TypeId};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use slab::Slab;

use crate::core::failures::Payload;
use crate::core::wait::NoteId;
use crate::core::{Core, TaskRef};
use crate::store::trim::{PATIENCE, Trim};
use crate::values::Clock;

/// A closure's position. It is stored in a note of its task, in the deadline field.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Place {
    pub group: u32,
    pub position: u32,
}

impl From<Place> for u64 {
    #[inline]
    fn from(place: Place) -> Self {
        u64::from(place.group) << u32::BITS | u64::from(place.position)
    }
}

impl From<u64> for Place {
    #[inline]
    fn from(bits: u64) -> Self {
        Self {
            group: (bits >> u32::BITS) as u32,
            position: bits as u32,
        }
    }
}

/// How a closure is called.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    /// With its clock's `dt`.
    InStep,
    /// With its task's `dt`, which must be worked out each time.
    OwnPace,
    /// Not at all.
    Paused,
}

/// What happens to a closure from outside.
#[derive(Clone, Copy)]
pub(super) enum ClosureChange {
    Mode(Mode),
    /// Its task has ended. Its result, if any, is kept for its future.
    DropClosure,
    /// Its future is gone.
    Vacate,
}

/// What a future learns when it asks for its closure's value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Finding {
    Pending,
    Found,
    /// The closure was dropped without a result.
    Never,
    /// Its group is being called, and cannot be asked.
    Busy,
}

/// Where the calls of a group have stopped.
pub(super) struct Stop {
    /// The position to go on from.
    pub next: u32,
    /// The task of the last closure that was called.
    pub task: Option<TaskRef>,
    /// The panic of that closure, which is at `next - 1`.
    pub panic: Option<Payload>,
}

/// A group, whatever the type of its closures. A method runs user code only if it says so.
pub(super) trait Group: Any {
    /// Calls closures, which are user code, until `end`, a panic, or an interruption of the scheduler.
    fn call(&self, core: &Rc<Core>, from: Place, end: u32, dt: Duration) -> Stop;

    /// May drop a closure or a value, which is user code. Not allowed during this group's `call`.
    fn change(&self, position: u32, change: ClosureChange);

    /// Moves the closure's result into `into`, an `Option` of its type.
    fn take_found(&self, position: u32, into: &mut dyn Any) -> Finding;

    /// Moves a closure into `into`, an `Option` of its type.
    fn take_closure(&self, position: u32, into: &mut dyn Any) -> Finding;

    /// Compacts the list if it has many gaps, and tells `moved` each new position. Returns the list's length,
    /// or `None` if it has no closure to call.
    fn prepare(&self, moved: &mut dyn FnMut(&TaskRef, NoteId, u32)) -> Option<u32>;

    /// Whether its closures are those of scripts, and none of them is to be called.
    #[cfg(feature = "save")]
    fn is_empty_and_saved(&self) -> bool;

    /// Frees unused memory. Returns whether all entries are vacant.
    fn trim(&self, trim: &Trim) -> bool;
}

struct Listing {
    group: Rc<dyn Group>,
    key: (Clock, TypeId),
    /// The group's length when this tick began. `Some` while the group is in `running`.
    end: Option<u32>,
    /// How many trim periods the group has been out of `running`.
    idle: u32,
    /// For scripts, the ticket of the closure that last put the group in `running`.
    #[cfg(feature = "save")]
    ticket: Option<u64>,
}

#[derive(Default)]
pub(super) struct Groups {
    all: Slab<Listing>,
    indexes: BTreeMap<(Clock, TypeId), u32>,
    /// The index of the group that was last joined. It may be gone.
    latest: u32,
    running: Vec<u32>,
}

impl Groups {
    /// The group that a new closure joins, and its index.
    #[inline]
    pub fn join(&mut self, key: (Clock, TypeId), make: fn() -> Rc<dyn Group>) -> (u32, &dyn Group) {
        if (self.all.get(self.latest as usize)).is_none_or(|latest| latest.key != key) {
            self.latest = self.find_or_add(key, make);
        }
        let listing = &mut self.all[self.latest as usize];
        if listing.end.is_none() {
            (listing.end, listing.idle) = (Some(0), 0);
            #[cfg(feature = "save")]
            listing.ticket.take();
            self.running.push(self.latest);
        }
        (self.latest, &*listing.group)
    }

    #[inline(never)]
    fn find_or_add(&mut self, key: (Clock, TypeId), make: fn() -> Rc<dyn Group>) -> u32 {
        *self.indexes.entry(key).or_insert_with(|| {
            self.all.insert(Listing {
                group: make(),
                key,
                end: None,
                idle: 0,
                #[cfg(feature = "save")]
                ticket: None,
            }) as u32
        })
    }

    #[inline]
    pub fn get(&self, index: u32) -> &Rc<dyn Group> {
        &self.all[index as usize].group
    }

    #[inline(always)]
    pub fn has_running(&self) -> bool {
        !self.running.is_empty()
    }

    /// Fixes which closures are called in this tick, and returns the number of their groups.
    pub fn begin_tick(&mut self, mut moved: impl FnMut(&TaskRef, NoteId, Place)) -> usize {
        self.running.retain(|&group| {
            let listing = &mut self.all[group as usize];
            let mut moved = |task: &_, note, position| moved(task, note, Place { group, position });
            listing.end = listing.group.prepare(&mut moved);
            listing.end.is_some()
        });
        self.running.len()
    }

    /// For the `turn`-th group of this tick: its index, its clock, and how many entries to call.
    pub fn turn(&self, turn: usize) -> (u32, Clock, u32) {
        let listing = &self.all[self.running[turn] as usize];
        (self.running[turn], listing.key.0, listing.end.unwrap_or(0))
    }

    pub fn trim(&mut self, trim: &Trim) {
        if self.all.is_empty() {
            return;
        }
        self.all.retain(|_, listing| {
            let periods = trim.periods() * u32::from(listing.end.is_none());
            listing.idle = listing.idle.saturating_add(periods);
            let is_over = listing.group.trim(trim) && listing.idle >= PATIENCE;
            !is_over || self.indexes.remove(&listing.key).is_none()
        });
        if self.all.is_empty() {
            *self = Self::default();
        }
    }

    /// The ticket of the group that was last joined. A group that has none yet gets `ticket`.
    #[cfg(feature = "save")]
    pub fn ticket_of_latest(&mut self, ticket: u64) -> u64 {
        *self.all[self.latest as usize].ticket.get_or_insert(ticket)
    }

    #[cfg(feature = "save")]
    pub fn end_empty_saved(&mut self) {
        self.running.retain(|&group| {
            let listing = &mut self.all[group as usize];
            listing
                .end
                .take_if(|_| listing.group.is_empty_and_saved())
                .is_none()
        });
    }

    /// Drops every group that is empty. No task may be live.
    pub fn drop_unused(&mut self) {
        (self.running.drain(..)).for_each(|group| self.all[group as usize].end = None);
        self.trim(&Trim::total());
    }
}
