//! A bucket for each of the next ticks, and an ordered overflow for later ones.

use std::collections::BTreeMap;
use std::mem;

/// The smallest power of two that holds a patrol's longest wait.
const BUCKETS: usize = 128;

pub struct Ring<T> {
    now: u64,
    near: [Vec<T>; BUCKETS],
    far: BTreeMap<u64, Vec<T>>,
    /// The buffers of past ticks. Reusing the latest keeps a busy workload within two warm ones.
    spare: Vec<Vec<T>>,
}

impl<T> Ring<T> {
    pub const fn new() -> Self {
        Self {
            now: 0,
            near: [const { Vec::new() }; BUCKETS],
            far: BTreeMap::new(),
            spare: Vec::new(),
        }
    }

    #[inline]
    pub fn insert(&mut self, ticks: u32, item: T) {
        let due = self.now + u64::from(ticks);
        match self.near.get_mut(due as usize % BUCKETS) {
            Some(bucket) if (ticks as usize) < BUCKETS && bucket.len() < bucket.capacity() => {
                bucket.push(item)
            }
            _ => self.insert_with_growth(due, item),
        }
    }

    #[cold]
    fn insert_with_growth(&mut self, due: u64, item: T) {
        if due - self.now >= BUCKETS as u64 {
            return self.far.entry(due).or_default().push(item);
        }
        let bucket = &mut self.near[due as usize % BUCKETS];
        if bucket.capacity() == 0 {
            *bucket = self.spare.pop().unwrap_or_default();
        }
        bucket.push(item);
    }

    /// Moves on one tick, and hands each item that is due to `serve`.
    #[inline]
    pub fn advance(&mut self, mut serve: impl FnMut(&mut Self, T)) {
        self.now += 1;
        let mut due = mem::take(&mut self.near[self.now as usize % BUCKETS]);
        if let Some(first) = self
            .far
            .first_entry()
            .filter(|first| *first.key() == self.now)
        {
            due.append(&mut first.remove());
        }
        for item in due.drain(..) {
            serve(self, item);
        }
        if due.capacity() > 0 {
            self.spare.push(due);
        }
    }
}
