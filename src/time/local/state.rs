//! Converts a `LocalTime` to and from its saved form, which leaves out freezes and scales.

use super::{Change, LocalTime};
use crate::time::{END, Moment};

/// Part of the save format: do not reorder the fields or change their types.
#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
pub(crate) struct TimeState {
    pub ticks: u64,
    pub nanos: u64,
    pub dt: u64,
    pub speed: f32,
    pub is_paused: bool,
}

impl LocalTime {
    pub fn fraction(&self) -> f64 {
        self.fraction
    }

    /// The saved form, given the current local time and `dt`.
    pub fn state(&self, (now, dt): (Moment, u64)) -> TimeState {
        TimeState {
            ticks: now.ticks,
            nanos: now.nanos,
            dt,
            speed: self.speed,
            is_paused: self.is_paused,
        }
    }

    /// The saved form of a task's time, or `None` if it equals the parent's. The number is the parent's
    /// nanoseconds since the origin if rounding depends on them, and otherwise zero.
    pub fn state_over(&self, (parent, parent_dt): (Moment, u64)) -> Option<(TimeState, u64)> {
        let here = self.at(parent, parent_dt);
        let rounds = self.pace != 1.0 && !self.is_stopped && here.0.nanos != END;
        let since = if rounds {
            parent.nanos - self.parent.nanos
        } else {
            0
        };
        let is_parents = here == (parent, parent_dt) && self.speed == 1.0 && !self.is_paused;
        (!is_parents || since != 0).then(|| (self.state(here), since))
    }

    /// Rebuilds a time from its saved form. The caller must still set whether it is stopped.
    pub fn restored(time: TimeState, fraction: f64) -> Self {
        let (ticks, nanos) = (time.ticks, time.nanos);
        let mut restored = Self::new(Moment { ticks, nanos }, time.dt);
        restored.change(Change::Speed(time.speed));
        restored.change(Change::Paused(time.is_paused));
        Self {
            fraction,
            ..restored
        }
    }

    /// Rebuilds a task's time from what [`state_over`](Self::state_over) returned, under the given freeze and
    /// scale.
    pub fn restored_over(
        (parent, parent_dt): (Moment, u64),
        state: Option<(TimeState, u64)>,
        (is_frozen, scale): (bool, f32),
        is_held: bool,
    ) -> Self {
        let (mut time, since) = match state {
            Some((time, since)) => (Self::restored(time, 0.0), since),
            None => (Self::new(parent, parent_dt), 0),
        };
        time.change(Change::Scale(scale));
        time.change(Change::Frozen(is_frozen));
        time.is_stopped = is_held || time.has_stop_flag();
        time.parent = parent;
        if let Some(start) = time.own.nanos.checked_sub(time.scaled(since))
            && !time.is_stopped
        {
            (time.own.nanos, time.parent.nanos) = (start, parent.nanos - since);
        }
        time
    }
}
