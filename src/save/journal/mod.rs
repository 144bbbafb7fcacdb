//! A script's *journal*: the results of its steps, in order, and its open scopes.
//!
//! A *scope* is the script itself, or an open `repeat`, `stage`, `restarting` or `choose`. A *round* is one run of a
//! scope's closure. When a round ends, its entries are erased.
//!
//! Invariants: a scope's entries come after the entry that opened it, and are linked from the newest to the oldest. An
//! entry that is erased while later ones stay is only marked as *gone*, until a sweep removes it. The last entry is
//! never gone. In each resume but the script's first, the first entry has `is_first`.

mod memories;
mod scopes;
mod stored;

pub(super) use memories::paths_of;
pub(super) use scopes::{Scope, Scopes};

use crate::image::{Blob, Bytes, Entry, Event, Kind, ROOT, StepKey};
use crate::store::NONE;

pub(super) struct Journal {
    pub has_begun: bool,
    /// Whether the journal has been reported as too long.
    pub has_warned: bool,
    pub entries: Vec<Entry>,
    /// How many entries are gone, and how many of the others belong to guards.
    gone: u32,
    guards: u32,
    pub scopes: Scopes,
    /// Whether the next entry is the first of its resume.
    marks_next: bool,
    /// The bytes of the last save or load, and the number of entries in them.
    encoded: Bytes,
    encoded_entries: usize,
    /// `true` if the journal was changed since `encoded` was written, other than by appending entries or in its trails.
    pub is_edited: bool,
}

impl Default for Journal {
    fn default() -> Self {
        Self::of(Vec::new(), Scopes::with_root(1))
    }
}

impl Entry {
    /// The scope that this entry opened, if any.
    #[inline]
    pub(super) fn opened(&self) -> Option<u32> {
        match self.event {
            Event::Opened { scope, .. } => Some(scope),
            _ => None,
        }
    }

    #[inline(always)]
    fn is_of_guard(&self) -> bool {
        matches!(self.kind, Kind::Defer | Kind::Freeze | Kind::Scale)
    }
}

impl Journal {
    #[inline]
    fn of(entries: Vec<Entry>, scopes: Scopes) -> Self {
        Self {
            has_begun: false,
            has_warned: false,
            encoded_entries: entries.len(),
            entries,
            gone: 0,
            guards: 0,
            scopes,
            marks_next: false,
            encoded: Bytes::default(),
            is_edited: true,
        }
    }

    #[inline(always)]
    pub fn begin_resume(&mut self) {
        self.marks_next = self.has_begun;
        if !self.has_begun {
            (self.has_begun, self.is_edited) = (true, true);
        }
    }

    /// The number of entries, and how many of them belong to awaits.
    pub fn lengths(&self) -> (usize, usize) {
        let all = self.entries.len() - self.gone as usize;
        (all, all - self.guards as usize)
    }

    /// Adds an entry, and returns the scope that it is in.
    #[inline(always)]
    pub fn push(&mut self, key: StepKey, kind: Kind, event: impl FnOnce() -> Event) -> &mut Scope {
        let entries = &mut self.entries;
        if entries.len() == entries.capacity() {
            make_room(entries);
        }
        let scope = &mut self.scopes[key.scope];
        let previous = std::mem::replace(&mut scope.last, entries.len() as u32);
        // The assertion tells the compiler that `push` cannot reallocate, so it builds the entry in place.
        assert!(entries.len() < entries.capacity(), "room was made");
        entries.push(Entry {
            key,
            kind,
            is_first: std::mem::take(&mut self.marks_next),
            event: event(),
            previous,
            is_gone: false,
        });
        scope
    }

    /// Like [`push`](Self::push), but also counts the entry if it belongs to a guard.
    pub fn push_any(&mut self, key: StepKey, kind: Kind, event: Event) {
        self.push(key, kind, || event);
        self.guards += u32::from(self.entries.last().is_some_and(Entry::is_of_guard));
    }

    /// The entries of one scope, from the newest to the oldest.
    pub fn entries_of(&self, scope: u32) -> impl Iterator<Item = &Entry> {
        let last = self.entries.get(self.scopes[scope].last as usize);
        std::iter::successors(last, |entry| self.entries.get(entry.previous as usize))
            .filter(|entry| !entry.is_gone)
    }

    /// The label of a scope, and the state that its round began with. The script itself has neither.
    pub fn opening(&self, scope: u32) -> Option<(&Blob, &Blob)> {
        match &self.entries.get(self.scopes[scope].opening as usize)?.event {
            Event::Opened {
                label, checkpoint, ..
            } => Some((label, checkpoint)),
            _ => None,
        }
    }

    /// `false` if a load has left the scope to start again in the next resume.
    pub fn has_begun(&self, scope: u32) -> bool {
        match self.entries.get(self.scopes[scope].opening as usize) {
            Some(entry) => matches!(
                entry.event,
                Event::Opened {
                    has_begun: true,
                    ..
                }
            ),
            None => self.has_begun,
        }
    }

    /// Opens a scope as step `key` of the scope around it, and returns its id.
    pub fn open(&mut self, key: StepKey, kind: Kind, label: Blob, checkpoint: Blob) -> u32 {
        let scope = self.scopes.open(key.scope, kind, self.entries.len() as u32);
        self.push(key, kind, || Event::Opened {
            label,
            scope,
            checkpoint,
            has_begun: true,
        });
        scope
    }

    /// Erases a scope's round, and begins the next. If the new round has the same checkpoint, the cached bytes may
    /// still be valid.
    #[inline(always)]
    pub fn begin_round(&mut self, scope: u32, checkpoint: Blob) {
        self.forget_round(scope);
        self.reopen(scope, checkpoint);
    }

    /// Moves the entry that opened a scope to the end, and makes it the start of a round with the checkpoint `new`.
    #[inline(always)]
    pub fn reopen(&mut self, scope: u32, new: Blob) {
        if self.entries.last().and_then(Entry::opened) != Some(scope) {
            self.move_opening(scope);
        }
        let mark = std::mem::take(&mut self.marks_next);
        let Some(Entry {
            is_first,
            event:
                Event::Opened {
                    checkpoint,
                    has_begun,
                    ..
                },
            ..
        }) = self.entries.last_mut()
        else {
            unreachable!("it is the entry that opened the scope");
        };
        if !*has_begun || (mark && !*is_first) || *checkpoint != new {
            (*is_first, *has_begun, *checkpoint) = (*is_first || mark, true, new);
            self.is_edited = true;
        }
    }

    #[inline(never)]
    fn move_opening(&mut self, scope: u32) {
        let at = std::mem::replace(&mut self.scopes[scope].opening, self.entries.len() as u32);
        let old = &mut self.entries[at as usize];
        let (key, kind, event) = (
            old.key,
            old.kind,
            std::mem::replace(&mut old.event, Event::Made),
        );
        self.mark_as_gone(at);
        self.push(key, kind, || event);
        self.tidy();
    }

    /// Erases and closes a scope, and returns its label. No scope inside it may be open.
    pub fn close(&mut self, scope: u32) -> Blob {
        self.forget_round(scope);
        let at = self.scopes[scope].opening;
        let event = std::mem::replace(&mut self.entries[at as usize].event, Event::Made);
        self.scopes.close(scope);
        self.mark_as_gone(at);
        self.tidy();
        match event {
            Event::Opened { label, .. } => label,
            _ => unreachable!("it is the entry that opened the scope"),
        }
    }

    /// Erases the scope's own entries and its notes.
    #[inline(always)]
    fn forget_round(&mut self, scope: u32) {
        let scope = &mut self.scopes[scope];
        if scope.notes.is_some() {
            crate::hint::cold_path();
            (scope.notes, self.is_edited) = (None, true);
        }
        scope.restart_counts();
        let mut at = std::mem::replace(&mut scope.last, NONE);
        while let Some(entry) = self.entries.get(at as usize) {
            let (this, is_gone) = (at, entry.is_gone);
            (at, self.guards) = (entry.previous, self.guards - u32::from(entry.is_of_guard()));
            if this as usize + 1 == self.entries.len() {
                self.gone -= u32::from(is_gone);
                self.pop();
            } else if !is_gone {
                self.mark_as_gone(this);
            }
        }
        if self.gone != 0 {
            self.tidy();
        }
    }

    #[inline(always)]
    fn pop(&mut self) {
        let Some(last) = self.entries.last() else {
            return;
        };
        self.marks_next |= last.is_first;
        match last.event {
            // A short blob has nothing to drop. Forgetting it saves the call to its destructor.
            Event::Gave(Blob::Short(_)) => std::mem::forget(self.entries.pop()),
            _ => self.entries.truncate(self.entries.len() - 1),
        }
        self.is_edited |= self.entries.len() < self.encoded_entries;
    }

    #[inline]
    fn mark_as_gone(&mut self, at: u32) {
        self.entries[at as usize].is_gone = true;
        (self.gone, self.is_edited) = (self.gone + 1, true);
    }

    /// Removes the gone entries at the end. If more than half of the rest are gone, removes those too.
    #[inline(never)]
    fn tidy(&mut self) {
        while let Some(last) = self.entries.last().filter(|last| last.is_gone) {
            let at = self.entries.len() as u32 - 1;
            if let Some(scope) = (self.scopes.get_mut(last.key.scope)).filter(|it| it.last == at) {
                scope.last = last.previous;
            }
            self.gone -= 1;
            self.pop();
        }
        if 2 * self.gone as usize > self.entries.len() {
            self.sweep();
        }
    }

    fn sweep(&mut self) {
        let mut mark = false;
        self.entries.retain_mut(|entry| {
            if let Some(scope) = self.scopes.get_mut(entry.key.scope) {
                scope.last = NONE;
            }
            entry.is_first |= mark;
            mark = entry.is_gone && entry.is_first;
            !entry.is_gone
        });
        self.gone = 0;
        self.link();
    }

    /// Rebuilds the links between entries. No entry may be gone, and every scope's `last` must be `NONE`.
    #[inline]
    fn link(&mut self) {
        self.guards = 0;
        for (entry, at) in self.entries.iter_mut().zip(0..) {
            entry.previous = std::mem::replace(&mut self.scopes[entry.key.scope].last, at);
            self.guards += u32::from(entry.is_of_guard());
            if let Some(scope) = entry.opened() {
                self.scopes[scope].opening = at;
            }
        }
    }

    /// The labels that lead to a scope, in quotes, or else "the script".
    pub fn path(&self, scope: u32) -> String {
        let labelled = self.scopes.and_around(scope).filter(|it| it.has_label());
        let mut labels = Vec::from_iter(labelled.filter_map(|it| Some(self.opening(it.id)?.0)));
        labels.reverse();
        match self.scopes.labelled(scope) {
            ROOT => "the script".to_owned(),
            _ => quoted_path(&labels),
        }
    }
}

fn quoted_path(labels: &[&Blob]) -> String {
    let quoted = |label: &&Blob| format!("\"{}\"", String::from_utf8_lossy(label));
    Vec::from_iter(labels.iter().map(quoted)).join(" > ")
}

/// Grows by one entry at first, since most journals stay a few entries long.
#[cold]
fn make_room(entries: &mut Vec<Entry>) {
    match entries.len() {
        ..8 => entries.reserve_exact(1),
        _ => entries.reserve(1),
    }
}
