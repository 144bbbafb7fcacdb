//! A *memory* is the label of a stage or a loop, with its result or its checkpoint. When a patch makes a scope start
//! again, its memories keep finished stages finished, and let open loops keep their state.
//!
//! In a list of memories, each is followed by the memories nested inside it.

use super::{Journal, quoted_path};
use crate::core::task::TaskRoll;
use crate::image::{Blob, Entry, Event, Kind, Memory, ROOT, Remembered, StepKey};
use crate::save::catalog::stem;

/// Everything that was taken out of a scope, at any depth.
#[derive(Default)]
pub(in crate::save) struct Cutting {
    /// The scope and those that were open inside it, outer ones first.
    pub scopes: Vec<u32>,
    pub started: TaskRoll,
    /// The scope's stages and loops, in the order in which they began.
    pub memories: Vec<Memory>,
}

impl Journal {
    /// Takes the memories and the started tasks out of a scope, and out of those inside it.
    fn cut(&mut self, top: u32) -> Cutting {
        enum Item {
            Memory(Memory),
            Inside(u32),
        }
        let (mut cutting, mut stack) = (Cutting::default(), vec![(0_u32, Item::Inside(top))]);
        while let Some((depth, item)) = stack.pop() {
            let scope = match item {
                Item::Inside(scope) => scope,
                Item::Memory(memory) => {
                    let (left_by, depth) = (None, depth.saturating_add(memory.depth));
                    cutting.memories.push(Memory {
                        left_by,
                        depth,
                        ..memory
                    });
                    continue;
                }
            };
            // Each item is (step number, depth, item).
            let mut items = Vec::new();
            for entry in self.entries_of(scope) {
                let (number, memory) = (entry.key.number, self.memory_of(entry));
                let deeper = depth + u32::from(memory.is_some());
                items.extend(memory.map(|memory| (number, depth, Item::Memory(memory))));
                items.extend((entry.opened()).map(|inner| (number, deeper, Item::Inside(inner))));
            }
            if let Some(notes) = &mut self.scopes[scope].notes {
                let waiting = std::mem::take(&mut notes.waiting).into_values().flatten();
                for memory in notes.left.drain(..).chain(waiting) {
                    items.push((
                        memory.left_by.unwrap_or(u32::MAX),
                        depth,
                        Item::Memory(memory),
                    ));
                }
                cutting.started.0.append(&mut notes.started.0);
            }
            items.sort_by_key(|&(number, ..)| number);
            stack.extend(
                items
                    .into_iter()
                    .rev()
                    .map(|(_, depth, item)| (depth, item)),
            );
            cutting.scopes.push(scope);
        }
        cutting
    }

    /// The memory of the scope that this entry opened or finished. A `restarting` has no label, and so no memory.
    fn memory_of(&self, entry: &Entry) -> Option<Memory> {
        let (label, what) = match &entry.event {
            _ if entry.kind == Kind::Restarting => return None,
            Event::Finished { label, value } => (label, Remembered::Finished(value.clone())),
            Event::Opened {
                label,
                scope,
                checkpoint,
                ..
            } => match self.scopes[*scope].notes.as_deref() {
                Some(notes) if !notes.children.0.is_empty() => {
                    let children = notes.children.0.iter().map(|child| child.number).collect();
                    (label, Remembered::Choosing(checkpoint.clone(), children))
                }
                _ => (label, Remembered::Open(checkpoint.clone())),
            },
            _ => return None,
        };
        Some(memory(label.clone(), what))
    }

    /// Marks a scope to start again in the next resume, and keeps memories of its stages. Returns what was in it.
    pub fn restart(&mut self, scope: u32) -> Cutting {
        let cutting = self.cut(scope);
        for &inner in cutting.scopes[1..].iter().rev() {
            self.close(inner);
        }
        let children = std::mem::take(&mut self.notes(scope).children);
        self.forget_round(scope);
        self.notes(scope).children = children;
        self.remember(scope, cutting.memories.clone());
        self.scopes[scope].saved_trail = 0;
        let opening = self.entries.get_mut(self.scopes[scope].opening as usize);
        match opening.map(|entry| &mut entry.event) {
            Some(Event::Opened { has_begun, .. }) => *has_begun = false,
            _ => self.has_begun = false,
        }
        cutting
    }

    /// Resets what a failed replay has counted and marked, so that another replay can begin.
    pub fn forget_replay(&mut self) {
        self.sweep();
        for scope in self.scopes.iter_mut() {
            scope.restart_counts();
            scope.is_broken = false;
        }
    }

    /// Closes a scope that was abandoned, or is a `restarting`, and returns its label. The outer scope, in which it is
    /// `step`, takes over the tasks that it started. The outer scope also gets memories of its stages, unless it was a
    /// `repeat` or a `choose`.
    pub fn dissolve(&mut self, scope: u32, step: StepKey) -> Blob {
        let kind = self.scopes[scope].kind;
        let (mut started, inside) = match (kind, &mut self.scopes[scope].notes) {
            (Kind::Repeat | Kind::Choose, None) => Default::default(),
            (Kind::Repeat | Kind::Choose, Some(notes)) => {
                (std::mem::take(&mut notes.started), Vec::new())
            }
            _ => {
                let cutting = self.cut(scope);
                (cutting.started, cutting.memories)
            }
        };
        let label = self.close(scope);
        let head = (kind != Kind::Restarting).then(|| memory(label.clone(), Remembered::Abandoned));
        let deeper = u32::from(head.is_some());
        let inside = inside.into_iter().map(|memory| Memory {
            depth: memory.depth + deeper,
            ..memory
        });
        let (left_by, notes) = (Some(step.number), self.notes(step.scope));
        let left = head.into_iter().chain(inside);
        (notes.left).extend(left.map(|memory| Memory { left_by, ..memory }));
        notes.started.0.append(&mut started.0);
        label
    }

    /// Stores memories in a scope until its round reaches their labels. The scope must have none waiting yet.
    pub fn remember(&mut self, scope: u32, memories: Vec<Memory>) {
        for (order, tree) in memories.chunk_by(|_, next| next.depth != 0).enumerate() {
            let key = (stem(&tree[0].label).into(), order);
            self.notes(scope).waiting.insert(key, tree.to_vec());
        }
    }

    /// Takes the first waiting memory with this label, and those nested in it. It looks in the innermost labelled scope
    /// at or around `scope`.
    pub fn recall(&mut self, scope: u32, label: &[u8]) -> Option<(Remembered, Vec<Memory>)> {
        let home = self.scopes.labelled(scope);
        let waiting = &mut self.scopes[home].notes.as_mut()?.waiting;
        waiting.first_key_value()?;
        let (key, _) = waiting.range((stem(label).into(), 0)..).next()?;
        let key = (*key.0 == *stem(label)).then(|| key.clone())?;
        let mut tree = waiting.remove(&key)?.into_iter();
        self.is_edited = true;
        let lift = |memory: Memory| Memory {
            depth: memory.depth - 1,
            ..memory
        };
        Some((tree.next()?.what, tree.map(lift).collect()))
    }
}

/// A memory whose scope and depth are still to be set.
fn memory(label: Blob, what: Remembered) -> Memory {
    Memory {
        scope: ROOT,
        left_by: None,
        depth: 0,
        label,
        what,
    }
}

/// Each memory, with the labels that lead to it, in quotes.
pub(in crate::save) fn paths_of<'a>(
    memories: impl IntoIterator<Item = &'a Memory>,
) -> impl Iterator<Item = (String, &'a Remembered)> {
    let mut labels = Vec::new();
    memories.into_iter().map(move |memory| {
        labels.truncate(memory.depth as usize);
        labels.push(&memory.label);
        (quoted_path(&labels), &memory.what)
    })
}
