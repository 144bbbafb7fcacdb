//! The state that every task touches.

/// A minimal game world, which doubles as a run's checksum.
///
/// It depends on which task ran in which tick, but not on the order within a tick, where runtimes may differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct World {
    pub tick: u64,
    pub touches: u64,
    pub sum: u64,
}

impl World {
    pub const NEW: Self = Self {
        tick: 0,
        touches: 0,
        sum: 0,
    };

    #[inline]
    pub fn touch(&mut self, id: u32) {
        self.touches += 1;
        self.sum = self
            .sum
            .wrapping_add((u64::from(id) + 1).wrapping_mul(self.tick));
    }
}
