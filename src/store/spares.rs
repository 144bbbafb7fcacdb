//! Allocations that are no longer in use, kept for a while so that the next user need not make one.

use std::collections::VecDeque;

use super::trim::{PATIENCE, Trim};

pub(crate) struct Spares<T> {
    /// The oldest first, each with the period in which it was put here.
    items: VecDeque<(u32, T)>,
    period: u32,
}

impl<T> Default for Spares<T> {
    fn default() -> Self {
        Self {
            items: VecDeque::new(),
            period: 0,
        }
    }
}

impl<T> Spares<T> {
    #[inline]
    pub fn put(&mut self, item: T) {
        self.items.push_back((self.period, item));
    }

    #[inline]
    pub fn take(&mut self) -> Option<T> {
        self.items.pop_back().map(|(_, item)| item)
    }

    /// Counts the time that has passed since the last trim.
    #[inline]
    pub fn age(&mut self, trim: &Trim) {
        self.period = self.period.wrapping_add(trim.periods());
    }

    /// Takes an item that has long been unused, if the trim can afford the `cost` of freeing it.
    #[inline]
    pub fn take_old(&mut self, trim: &mut Trim, cost: usize) -> Option<T> {
        let &(put_in, _) = self.items.front()?;
        if self.period.wrapping_sub(put_in) < PATIENCE || !trim.afford(cost) {
            return None;
        }
        let oldest = self.items.pop_front();
        if self.items.len() <= self.items.capacity() / 64 {
            self.items.shrink_to_fit();
        }
        oldest.map(|(_, item)| item)
    }

    /// Drops the items that have long been unused. Each must be one small allocation.
    #[inline]
    pub fn trim(&mut self, trim: &mut Trim) {
        self.age(trim);
        while self.take_old(trim, 180).is_some() {}
    }
}

#[test]
fn only_spares_that_were_not_needed_are_dropped() {
    let mut spares = Spares::default();
    (0..5).for_each(|item| spares.put(item));
    for _ in 0..PATIENCE {
        let needed = [spares.take(), spares.take()];
        needed.into_iter().flatten().for_each(|it| spares.put(it));
        spares.trim(&mut Trim::of_new_period());
    }
    let mut left = Vec::from_iter(std::iter::from_fn(|| spares.take()));
    left.sort_unstable();
    assert_eq!(left, [3, 4]);
}
