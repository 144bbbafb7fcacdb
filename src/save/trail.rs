//! The *trail* of a round is a rolling hash of the calls that it has made, and of their arguments. A replay computes it
//! again, and so notices an edit that leaves the awaits as they were. It is part of the stored format.

use twox_hash::XxHash64;

use crate::image::Kind;
use crate::time::Span;
use crate::values::TargetKind;

/// A call, as the trail hashes it: a step of some [`Kind`], or an [`Act`].
#[derive(Clone, Copy)]
pub(super) struct Call<T> {
    pub what: T,
    /// A span's unit, or the kind of a target.
    form: u8,
    /// A factor's bits, or a number of permits.
    second: u32,
    pub number: u64,
}

/// A call that is not a step.
#[derive(Clone, Copy)]
pub(super) enum Act {
    With = 254,
    Notify = 255,
}

impl From<Act> for u8 {
    #[inline(always)]
    fn from(act: Act) -> Self {
        act as Self
    }
}

impl From<Kind> for u8 {
    #[inline(always)]
    fn from(kind: Kind) -> Self {
        kind as Self
    }
}

impl<T: Into<u8>> Call<T> {
    #[inline(always)]
    pub fn of(what: T) -> Self {
        Self {
            what,
            form: 0,
            second: 0,
            number: 0,
        }
    }

    /// Sets the topic, or the number of the awaited task.
    #[inline(always)]
    pub fn on(self, number: u64) -> Self {
        Self { number, ..self }
    }

    #[inline(always)]
    pub fn lasting(self, span: Span) -> Self {
        let (unit, number) = span.measure();
        Self {
            form: unit as u8,
            number,
            ..self
        }
    }

    pub fn covering(self, target: TargetKind) -> Self {
        let (form, number) = match target {
            TargetKind::Task(task) => (0, task.number),
            TargetKind::Owner(owner) => (1, owner.get()),
            TargetKind::Clock(clock) => (2, clock.number),
        };
        Self {
            form,
            number,
            ..self
        }
    }

    pub fn by(self, second: u32) -> Self {
        Self { second, ..self }
    }

    #[inline(always)]
    pub fn added_to(self, trail: u32) -> u32 {
        let head =
            u64::from(self.what.into()) | u64::from(self.form) << 8 | u64::from(self.second) << 32;
        let words = [head.to_le_bytes(), self.number.to_le_bytes()];
        XxHash64::oneshot(trail.into(), words.as_flattened()) as u32
    }
}
