//! Decides whether a buffer that has become empty keeps its memory.
//!
//! Nothing here sees a tick, and a buffer may never be used again, so the choice is made at the moment
//! it empties. A large buffer is freed, unless it has grown about as large before: a load that fills
//! it in every frame would otherwise allocate in every frame.

use std::mem;

/// A buffer of up to this many bytes is always kept.
const SMALL_BYTES: usize = 32 * 1024;
/// A larger buffer is never kept if it has room for more than this many items.
const MAX_KEPT_ITEMS: usize = 32 * 1024;
/// A buffer that was kept is freed after this many light uses in a row.
const MAX_LIGHT_USES: u32 = 1_000;

#[derive(Default)]
pub(super) struct ShrinkPolicy {
    /// The most items that the buffer has held since it was last empty.
    peak: usize,
    /// The capacity that the last burst grew the buffer to before it was freed, or zero.
    freed_capacity: usize,
    /// How many times in a row the buffer has emptied without having been a quarter full.
    light_uses: u32,
}

impl ShrinkPolicy {
    /// Call this with the buffer's length after adding an item.
    #[inline]
    pub(super) fn record_len(&mut self, len: usize) {
        self.peak = self.peak.max(len);
    }

    /// Call this once each time the buffer, which has room for `capacity` items of type `T`, empties.
    #[inline]
    pub(super) fn should_free<T>(&mut self, capacity: usize) -> bool {
        capacity * size_of::<T>() > SMALL_BYTES && !self.is_needed_again(capacity)
    }

    #[cold]
    fn is_needed_again(&mut self, capacity: usize) -> bool {
        let was_light = mem::take(&mut self.peak) < capacity / 4;
        self.light_uses = if was_light { self.light_uses + 1 } else { 0 };
        if capacity > MAX_KEPT_ITEMS || self.light_uses >= MAX_LIGHT_USES {
            *self = Self::default();
            return false;
        }
        if capacity > 2 * self.freed_capacity {
            self.freed_capacity = capacity;
            return false;
        }
        true
    }
}
