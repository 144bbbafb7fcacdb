//! Static names, each with the place where its task was spawned. A program has few such pairs, so a task
//! keeps only an index.
//!
//! Pairs are compared by address, and a pair is read only for a task that uses it. So the pairs of an unloaded library
//! do no harm.

use std::collections::BTreeMap;
use std::ptr;

use crate::values::Site;

/// The addresses of a site and a name, and the name's length.
type Key = (usize, usize, usize);

/// The index for a pair that is not kept here: its name is a `String`, or all other indexes are taken.
pub(super) const ELSEWHERE: u16 = u16::MAX;

#[derive(Default)]
pub(super) struct Names {
    pairs: Vec<(&'static str, Site)>,
    indexes: BTreeMap<Key, u16>,
    /// The last lookup, which the next spawn is likely to repeat.
    last: (Key, u16),
}

impl Names {
    #[inline]
    pub fn index(&mut self, name: &'static str, site: Site) -> u16 {
        let key = (ptr::from_ref(site).addr(), name.as_ptr().addr(), name.len());
        if self.last.0 != key {
            self.last = (key, self.look_up(key, name, site));
        }
        self.last.1
    }

    pub fn get(&self, index: u16) -> (&'static str, Site) {
        self.pairs[usize::from(index)]
    }

    #[inline(never)]
    fn look_up(&mut self, key: Key, name: &'static str, site: Site) -> u16 {
        let next = self.pairs.len() as u16;
        match self.indexes.get(&key) {
            Some(&index) => return index,
            None if next == ELSEWHERE => {}
            None => {
                self.indexes.insert(key, next);
                self.pairs.push((name, site));
            }
        }
        next
    }
}

#[test]
fn there_may_be_more_static_names_than_indexes() {
    static TEXT: &str = include_str!("names.rs");
    let (mut names, site) = (Names::default(), std::panic::Location::caller());
    let all = (0..700).flat_map(|start| (1..100).map(move |len| &TEXT[start..][..len]));
    for (count, name) in all.enumerate() {
        match names.index(name, site) {
            ELSEWHERE => assert!(count >= ELSEWHERE.into()),
            index => assert_eq!(names.get(index).0, name),
        }
    }
    assert_eq!(names.index(&TEXT[..1], site), 0);
}
