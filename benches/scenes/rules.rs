//! The world, and the numbers that every variant must agree on.

use std::ops::RangeInclusive;
use std::time::Duration;

use crate::harness::dice::Dice;

const FRAME_NANOS: u32 = 15_625_000;
pub const FRAME: Duration = Duration::new(0, FRAME_NANOS);
/// Exact in binary, as are its multiples, so a tween's shares are equal however they are worked out.
pub const FRAME_SECS: f32 = 1.0 / 64.0;

pub const HALF_SECOND_FRAMES: u32 = 32;
/// Far more than pass between two sightings.
pub const LONG_WAIT_FRAMES: u32 = 64 * 600;
pub const CHASE_FRAMES: u32 = 10;
pub const TWEEN_FRAMES: RangeInclusive<u32> = 32..=128;
pub const SHORT_TWEEN_FRAMES: RangeInclusive<u32> = 6..=14;
pub const SIGNALS: usize = 128;

pub struct World {
    /// Tasks start in frame 1.
    pub frame: u32,
    /// Of this frame's steps.
    pub sum: u64,
}

impl World {
    #[inline]
    pub fn step(&mut self, amount: u32) {
        self.sum += u64::from(amount);
    }
}

/// A task's own numbers.
pub struct Actor {
    /// What its step adds. It is never zero.
    pub id: u32,
    dice: Dice,
}

impl Actor {
    pub fn new(index: usize) -> Self {
        let id = index as u32 + 1;
        Self {
            id,
            dice: Dice::new(id),
        }
    }

    pub fn signal(&self) -> usize {
        self.id as usize % SIGNALS
    }

    /// The frame of the first sighting, spread so that the crowd is out of step from the start.
    pub fn first_sighting(&mut self) -> u32 {
        self.dice.roll(2, 455)
    }

    #[inline]
    pub fn frames_between_sightings(&mut self) -> u32 {
        self.dice.roll(200, 455)
    }

    #[inline]
    pub fn tween_frames(&mut self, range: &RangeInclusive<u32>) -> u32 {
        self.dice.roll(*range.start(), *range.end())
    }

    #[inline]
    pub fn rest_millis(&mut self) -> u32 {
        self.dice.roll(300, 1_000)
    }

    #[inline]
    pub fn patience_millis(&mut self) -> u32 {
        self.dice.roll(1_000, 3_000)
    }

    /// A peer's patience, in frames. A timeout carries no overshoot.
    #[inline]
    pub fn patience_frames(&mut self) -> u32 {
        Overshoot::default().frames(self.patience_millis())
    }
}

/// Lets a peer count frames, and still end a series of timed waits in the frames in which cotick does.
#[derive(Default)]
pub struct Overshoot {
    micros: u32,
}

impl Overshoot {
    /// The length in frames of the next wait in the series.
    #[inline]
    pub fn frames(&mut self, millis: u32) -> u32 {
        let micros = millis * 1_000 - self.micros;
        let frames = micros.div_ceil(FRAME_NANOS / 1_000);
        self.micros = frames * (FRAME_NANOS / 1_000) - micros;
        frames
    }
}

/// Gives a peer's rhythms the places that `Rhythm::staggered` gives them: steps of the golden section.
#[derive(Default)]
pub struct Stagger {
    rhythms: u64,
}

impl Stagger {
    /// How many frames after its start the next rhythm has its first beat.
    pub fn first_beat(&mut self) -> u32 {
        const PERIOD: u64 = 500_000_000;
        const STRIDE: u64 = 309_016_997;
        const SLACK: u64 = PERIOD / 1_000_000;
        let lead = (self.rhythms * STRIDE + u64::from(FRAME_NANOS)) % PERIOD;
        self.rhythms += 1;
        ((PERIOD - lead).saturating_sub(SLACK) as u32)
            .div_ceil(FRAME_NANOS)
            .max(1)
    }
}
