//! Random numbers that are the same on every run.

/// A linear congruential generator, small and cheap enough to live in every task.
pub struct Dice(u32);

impl Dice {
    /// Scrambles the seed, so that neighbouring ids roll unrelated numbers.
    #[inline]
    pub fn new(seed: u32) -> Self {
        let spread = (u64::from(seed) + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        Self(((spread ^ (spread >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32) as u32)
    }

    /// A number from `low` to `high`, both included.
    #[inline]
    pub fn roll(&mut self, low: u32, high: u32) -> u32 {
        self.0 = self.0.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        low + ((u64::from(self.0) * u64::from(high - low + 1)) >> 32) as u32
    }
}
