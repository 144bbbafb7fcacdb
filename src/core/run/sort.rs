//! Sorts the tasks that have become ready.
//!
//! Thousands of tasks may become ready in one tick, in the arbitrary order of their timers. A radix sort on the bits in
//! which their keys differ takes a third of the time of the standard library's sort.

use crate::store::trim::{Buffer, Trim};

/// For fewer items than this, the standard sort is faster.
const FEW: usize = 64;
const WIDEST_DIGIT: u32 = 11;

/// A key, and the index of what has that key.
pub(super) type Item = (u64, usize);

#[derive(Default)]
pub(super) struct Sorter {
    items: Buffer<Vec<Item>>,
    spare: Buffer<Vec<Item>>,
    counts: Vec<u32>,
}

impl Sorter {
    /// Keys that are equal may come in any order.
    pub fn sort(&mut self, unsorted: impl Iterator<Item = Item>) -> &[Item] {
        let (items, spare) = (&mut self.items, &mut self.spare);
        items.clear();
        unsorted.for_each(|item| items.push(item));
        items.note_use();
        if items.len() < FEW {
            items.sort_unstable_by_key(|item| item.0);
            return items;
        }
        let differing = items
            .iter()
            .fold(0, |bits, item| bits | (item.0 ^ items[0].0));
        let span = (u64::BITS - differing.leading_zeros()).max(1);
        let width = span.div_ceil(span.div_ceil(items.len().ilog2().min(WIDEST_DIGIT)));
        spare.resize(items.len(), (0, 0));
        spare.note_use();
        for shift in (0..span).step_by(width as usize) {
            if (differing >> shift).trailing_zeros() < width {
                self.counts.clear();
                self.counts.resize(1 << width, 0);
                sort_by_digit(items, spare, &mut self.counts, shift);
                std::mem::swap(&mut **items, &mut **spare);
            }
        }
        items
    }

    pub fn trim(&mut self, trim: &Trim) {
        for buffer in [&mut self.items, &mut self.spare] {
            buffer.clear();
            buffer.trim(trim);
        }
    }
}

/// `starts` has a zero for each value that a digit can have.
fn sort_by_digit(from: &[Item], to: &mut [Item], starts: &mut [u32], shift: u32) {
    let Some(mask) = starts.len().checked_sub(1) else {
        return;
    };
    let digit = |item: &Item| (item.0 >> shift) as usize & mask;
    for item in from {
        starts[digit(item)] += 1;
    }
    let mut total = 0;
    for start in &mut *starts {
        total += std::mem::replace(start, total);
    }
    for item in from {
        let start = &mut starts[digit(item)];
        to[*start as usize] = *item;
        *start += 1;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::store::seeded())]

        #[test]
        fn agrees_with_the_standard_sort(
            keys in prop::collection::btree_set(any::<u64>(), 0..400),
            mask in prop_oneof![Just(u64::MAX), Just(0xFFF), Just(1 << 63 | 0xFF00), Just(0)],
        ) {
            let items = Vec::from_iter(keys.iter().map(|key| key.swap_bytes() & mask).zip(0..));
            let mut sorted = super::Sorter::default().sort(items.iter().copied()).to_vec();
            prop_assert!(sorted.is_sorted_by_key(|item| item.0));
            sorted.sort_unstable_by_key(|item| item.1);
            prop_assert_eq!(sorted, items);
        }
    }
}
