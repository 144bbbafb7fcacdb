//! The open scopes of a script, and what each has noted in its present round.
//!
//! Invariant: the list is sorted by id, and begins with the script itself. A scope that has closed keeps its
//! place, and is listed in `closed`, until it is the last.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Index, IndexMut};

use crate::core::task::TaskRoll;
use crate::image::{Blob, Kind, Memory, ROOT};
use crate::store::NONE;
use crate::store::lazy::Lazy;

pub(in crate::save) struct Scope {
    pub id: u32,
    /// The scope that it is a step of. The script itself has none.
    pub outer: u32,
    pub kind: Kind,
    pub(super) is_open: bool,
    /// A replay has found that it does not fit.
    pub is_broken: bool,
    /// Where in the journal the entry is that opened it, and its own newest entry.
    pub(super) opening: u32,
    pub(super) last: u32,
    pub next_step: u32,
    pub open_steps: u32,
    /// The [hash](crate::save::trail) of its round's calls so far, and that which was last saved or loaded.
    pub trail: u32,
    pub saved_trail: u32,
    pub notes: Option<Box<Notes>>,
}

/// What only some rounds have.
#[derive(Default)]
pub(in crate::save) struct Notes {
    /// The tasks that it has started.
    pub started: TaskRoll,
    /// For a `choose`, the children of its behaviour.
    pub children: TaskRoll,
    /// The stages and loops inside the steps that it has abandoned.
    pub left: Vec<Memory>,
    /// Those that it had before it started again, and has yet to come to. They go by their labels without
    /// revisions, and then by their order. Each is followed by those inside it.
    pub waiting: BTreeMap<(Box<[u8]>, usize), Vec<Memory>>,
    /// What `patched` has said.
    pub answers: BTreeMap<Box<[u8]>, bool>,
    /// What closures of `each_tick` have found, by the numbers of their steps.
    pub found: BTreeMap<u32, Blob>,
    /// For a `restarting`, the message of a closure's panic, which is to end this attempt.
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
    /// Only the script itself is open.
    #[inline]
    pub(super) fn with_root(room: usize) -> Self {
        let (mut list, closed) = (Vec::with_capacity(room), Lazy::default());
        list.push(Scope::new(ROOT, NONE, Kind::Stage, NONE));
        Self { list, closed }
    }

    /// Where a scope is in the list. Its id says so, unless a load has left gaps.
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

    /// The innermost scope at or around one that has a label, or else the script itself.
    pub fn labelled(&self, id: u32) -> u32 {
        (self.and_around(id).find(|scope| scope.has_label())).map_or(ROOT, |scope| scope.id)
    }

    pub fn is_broken(&self, id: u32) -> bool {
        self.and_around(id).any(|scope| scope.is_broken)
    }

    /// The new scope takes the lowest id that is free, which a load need not be told.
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

    /// The lowest id that has no place in the list.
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
    /// A scope's notes, to change them.
    pub fn notes(&mut self, scope: u32) -> &mut Notes {
        self.is_edited = true;
        self.scopes[scope].notes.get_or_insert_default()
    }
}
