//! Encodes and decodes a journal.

use std::cell::RefCell;

use smallvec::SmallVec;

use super::{Journal, Scope, Scopes};
use crate::core::Core;
use crate::image::{Blob, Bytes, Entry, Event, Fact, JournalImage, Memory, Slice, encode};
use crate::store::NONE;

/// The parts of a stored journal that come from the scopes' notes.
#[derive(Default)]
struct StoredNotes {
    started: Vec<(u32, u64)>,
    memories: Vec<Memory>,
    facts: Vec<(u32, Fact)>,
}

impl StoredNotes {
    #[inline(never)]
    fn add(&mut self, scope: &Scope) {
        let (Some(notes), scope) = (&scope.notes, scope.id) else {
            return;
        };
        (self.started).extend(notes.started.0.iter().map(|task| (scope, task.number)));
        let memories = notes.left.iter().chain(notes.waiting.values().flatten());
        (self.memories).extend(memories.map(|it| Memory {
            scope,
            ..it.clone()
        }));
        let answers =
            (notes.answers.iter()).map(|(label, &it)| Fact::Answer((&**label).into(), it));
        let children = (notes.children.0.iter()).map(|child| Fact::Child(child.number));
        let found = (notes.found.iter()).map(|(&step, value)| Fact::Found(step, value.clone()));
        let panic = notes.panic.clone().map(Fact::Panic);
        let facts = answers.chain(children).chain(found).chain(panic);
        self.facts.extend(facts.map(|fact| (scope, fact)));
    }
}

impl Journal {
    /// The journal's bytes. They are encoded again, through `buffer`, only if they may have changed.
    #[inline(always)]
    pub fn encoded(&mut self, buffer: &RefCell<Vec<u8>>) -> &Bytes {
        let has_new_trail = |scope: &Scope| scope.trail != scope.saved_trail;
        if self.is_edited
            || self.entries.len() != self.encoded_entries
            || self.scopes.iter().any(has_new_trail)
        {
            self.update_encoded(&mut buffer.borrow_mut());
        }
        #[cfg(cotick_audit)]
        {
            let mut fresh = Vec::new();
            self.encode(&mut fresh);
            assert_eq!(*self.encoded, *fresh, "the journal was edited unnoticed");
        }
        &self.encoded
    }

    #[inline(never)]
    fn update_encoded(&mut self, buffer: &mut Vec<u8>) {
        if self.gone != 0 {
            self.sweep();
        }
        buffer.clear();
        self.encode(buffer);
        if matches!(self.encoded, Bytes::Short(_)) || *self.encoded != **buffer {
            self.encoded = Bytes::from(&buffer[..]);
        }
        (self.encoded_entries, self.is_edited) = (self.entries.len(), false);
    }

    /// Writes the fields of a [`JournalImage`].
    #[inline]
    fn encode(&mut self, out: &mut Vec<u8>) {
        let (mut trails, mut notes) = (SmallVec::<[[u8; 4]; 8]>::new(), StoredNotes::default());
        for scope in self.scopes.iter_mut() {
            scope.saved_trail = scope.trail;
            trails.push(scope.trail.to_le_bytes());
            if scope.notes.is_some() {
                notes.add(scope);
            }
        }
        let first = (
            self.has_begun,
            self.has_warned,
            &self.entries,
            &notes.started,
        );
        let trails = Slice(trails.as_flattened());
        encode(&(first, &notes.memories, trails, &notes.facts), out);
    }

    /// Decodes bytes that have been validated. Also returns whether they have trails, which format 1 lacks.
    #[inline]
    pub fn load(core: &Core, bytes: &Bytes) -> (Self, bool) {
        let image = JournalImage::decode(bytes).expect("the image was checked");
        let opened = |entry: &Entry| {
            Some(Scope::new(
                entry.opened()?,
                entry.key.scope,
                entry.kind,
                NONE,
            ))
        };
        let mut scopes =
            Scopes::with_root(1 + image.entries.iter().filter_map(Entry::opened).count());
        scopes.list.extend(image.entries.iter().filter_map(opened));
        if !scopes.list.is_sorted_by_key(|scope| scope.id) {
            scopes.list.sort_unstable_by_key(|scope| scope.id);
        }
        for (scope, trail) in scopes.list.iter_mut().zip(image.trails.as_chunks().0) {
            scope.saved_trail = u32::from_le_bytes(*trail);
        }
        let mut journal = Self::of(image.entries, scopes);
        (journal.has_begun, journal.has_warned) = (image.has_begun, image.has_warned);
        journal.link();
        let has_trails = !image.trails.is_empty();
        (journal.encoded, journal.is_edited) = (bytes.clone(), !has_trails);
        if !(image.started.is_empty() && image.memories.is_empty() && image.facts.is_empty()) {
            let (started, memories, facts) = (image.started, image.memories, image.facts);
            journal.load_notes(
                core,
                StoredNotes {
                    started,
                    memories,
                    facts,
                },
            );
        }
        (journal, has_trails)
    }

    /// This counts as an edit, since a save may list the notes in another order than `encode` does.
    #[inline(never)]
    fn load_notes(&mut self, core: &Core, stored: StoredNotes) {
        for (scope, task) in stored.started {
            self.notes(scope).started.0.push_back(core.task_id(task));
        }
        let mut waiting = Vec::new();
        for memory in stored.memories {
            match memory.left_by {
                Some(_) => self.notes(memory.scope).left.push(memory),
                None => waiting.push(memory),
            }
        }
        waiting.sort_by_key(|memory| memory.scope);
        for memories in waiting.chunk_by(|a, b| a.scope == b.scope) {
            self.remember(memories[0].scope, memories.to_vec());
        }
        for (scope, fact) in stored.facts {
            let notes = self.notes(scope);
            match fact {
                Fact::Answer(label, answer) => _ = notes.answers.insert((*label).into(), answer),
                Fact::Child(task) => notes.children.0.push_back(core.task_id(task)),
                Fact::Found(step, value) => _ = notes.found.insert(step, value),
                Fact::Panic(message) => notes.panic = Some(message),
            }
        }
    }

    /// Sets the label of the entry at index `at`, which must have opened a scope that has not begun.
    pub fn relabel(&mut self, at: usize, new: &Blob) {
        if let Event::Opened { label, .. } = &mut self.entries[at].event {
            (*label, self.is_edited) = (new.clone(), true);
        }
    }
}
