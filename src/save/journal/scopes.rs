//! The open scopes of a script, and their *notes*: whatever a round records besides its entries. These have nothing to
//! do with the core's notes of waits.
//!
//! Invariant: the list is sorted by id, and begins with the script itself. A closed scope stays in the list, and its id
//! in `closed`, until it is the last in the list.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Index, IndexMut};

use crate::core::task::TaskRoll;
use crate::image::{Blob, Kind, Memory, ROOT};
use crate::store::NONE;
use crate::store::lazy::Lazy;

pub(in crate::save) struct Scope {
    pub id: u32,
    /// The scope around this one. `NONE` for the script itself.
    pub outer: u32,
    pub kind: Kind,
    pub(super) is_open: bool,
    /// A replay has found a misfit in this scope.
    pub is_broken: bool,
    /// The indexes of the entry that opened the scope, and of the scope's newest entry.
    pub(super) opening: u32,
    pub(super) last: u32,
    pub next_step: u32,
    pub open_steps: u32,
    /// The [hash](crate::save::trail) of the round's calls so far, and its value at the last save or load.
    pub trail: u32,
    pub saved_trail: u32,
    pub notes: Option<Box<Notes>>,
}

/// What a round records besides its entries. Most rounds need none of it.
#[derive(Default)]
pub(in crate::save) struct Notes {
    /// The tasks that the round has started.
    pub started: TaskRoll,
    /// For a `choose`, the children of its behaviour.
    pub children: TaskRoll,
    /// Memories of the stages and loops inside the steps that the round has abandoned.
    pub left: Vec<Memory>,
    /// Memories from before the scope started again, which the round has not reached yet. The key is the label without
    /// its revision, and then the order. Each value is a memory and those nested in it.
    pub waiting: BTreeMap<(Box<[u8]>, usize), Vec<Memory>>,
    /// The answers of `patched`, by label.
    pub answers: BTreeMap<Box<[u8]>, bool>,
    /// The results of `each_tick` closures, by step number.
    pub found: BTreeMap<u32, Blob>,
    /// For a `restarting`, the message of a closure's panic, which will end this attempt.
    pub panic: Option<Blob>,
}

impl Scope {
    #[inline]
    pub(super) fn new(id: u32, outer: u32, kind: Kind, opening: u32) -> Self {
        Self {
            id,
            outer,
            kind,
            is_open: true,
            is_broken: false,
            opening,
            last: NONE,
            next_step: 0,
            open_steps: 0,
            trail: 0,
            saved_trail: 0,
            notes: None,
        }
    }

    #[inline(always)]
    pub fn restart_counts(&mut self) {
        (self.next_step, self.open_steps, self.trail) = (0, 0, 0);
    }

    pub fn has_label(&self) -> bool {
        self.id != ROOT && self.kind != Kind::Restarting
    }
}

pub(in crate::save) struct Scopes {
    pub(super) list: Vec<Scope>,
    closed: Lazy<RefCell<BTreeSet<u32>>>,
}

impl Scopes {
    #[inline]
    pub(super) fn with_root(room: usize) -> Self {
        let (mut list, closed) = (Vec::with_capacity(room), Lazy::default());
        list.push(Scope::new(ROOT, NONE, Kind::Stage, NONE));
        Self { list, closed }
    }

    /// The index of a scope in the list. That equals its id, unless a load has left gaps.
    #[inline(always)]
    fn position(&self, id: u32) -> usize {
        match self.list.get(id as usize) {
            Some(scope) if scope.id == id => id as usize,
            _ => self.search(id),
        }
    }

    #[cold]
    #[inline(never)]
    fn search(&self, id: u32) -> usize {
        (self.list.binary_search_by_key(&id, |scope| scope.id)).unwrap_or(usize::MAX)
    }

    #[inline(always)]
    pub fn get_mut(&mut self, id: u32) -> Option<&mut Scope> {
        let at = self.position(id);
        self.list.get_mut(at).filter(|scope| scope.is_open)
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = &Scope> {
        self.list.iter().filter(|scope| scope.is_open)
    }

    #[inline]
    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Scope> {
        self.list.iter_mut().filter(|scope| scope.is_open)
    }

    /// A scope, and then each one around it.
    pub fn and_around(&self, id: u32) -> impl Iterator<Item = &Scope> {
        let outer = |scope: &&Scope| (scope.id != ROOT).then(|| &self[scope.outer]);
        std::iter::successors(Some(&self[id]), outer)
    }

    /// The innermost scope at or around `id` that has a label, or else the script itself.
    pub fn labelled(&self, id: u32) -> u32 {
        (self.and_around(id).find(|scope| scope.has_label())).map_or(ROOT, |scope| scope.id)
    }

    pub fn is_broken(&self, id: u32) -> bool {
        self.and_around(id).any(|scope| scope.is_broken)
    }

    /// Opens a scope with the lowest free id. That rule needs no counter in the save.
    pub(super) fn open(&mut self, outer: u32, kind: Kind, opening: u32) -> u32 {
        let gap = self.first_gap();
        let closed = (self.closed.if_made()).and_then(|closed| closed.borrow().first().copied());
        let id = closed.map_or(gap, |closed| closed.min(gap));
        let scope = Scope::new(id, outer, kind, opening);
        if id == gap {
            self.list.insert(id as usize, scope);
        } else {
            self.closed.borrow_mut().pop_first();
            self.list[id as usize] = scope;
        }
        id
    }

    /// The lowest id that is not in the list.
    fn first_gap(&self) -> u32 {
        let is_in_place = |scope: &Scope| {
            self.list
                .get(scope.id as usize)
                .is_some_and(|it| it.id == scope.id)
        };
        match self.list.last().is_some_and(is_in_place) {
            true => self.list.len() as u32,
            false => self.list.partition_point(is_in_place) as u32,
        }
    }

    pub(super) fn close(&mut self, id: u32) {
        (self[id].is_open, self[id].notes) = (false, None);
        if self.list.last().is_some_and(|last| last.id != id) {
            self.closed.borrow_mut().insert(id);
        }
        while let Some(last) = self.list.pop_if(|last| !last.is_open) {
            (self.closed.if_made()).inspect(|closed| _ = closed.borrow_mut().remove(&last.id));
        }
    }
}

impl Index<u32> for Scopes {
    type Output = Scope;

    #[inline(always)]
    fn index(&self, id: u32) -> &Scope {
        &self.list[self.position(id)]
    }
}

impl IndexMut<u32> for Scopes {
    #[inline(always)]
    fn index_mut(&mut self, id: u32) -> &mut Scope {
        let at = self.position(id);
        &mut self.list[at]
    }
}

impl super::Journal {
    /// A scope's notes, for changing. This marks the journal as edited.
    pub fn notes(&mut self, scope: u32) -> &mut Notes {
        self.is_edited = true;
        self.scopes[scope].notes.get_or_insert_default()
    }
}
