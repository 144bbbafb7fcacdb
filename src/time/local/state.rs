//! A time as plain data, and back. What effects do to it is not part of that.

use super::{Change, LocalTime};
use crate::time::{END, Moment};

/// Saves store it, so its fields keep their order and their types.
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

    /// Given where it stands, and its share of this tick.
    pub fn state(&self, (now, dt): (Moment, u64)) -> TimeState {
        TimeState {
            ticks: now.ticks,
            nanos: now.nanos,
            dt,
            speed: self.speed,
            is_paused: self.is_paused,
        }
    }

    /// Of a time that is only looked at: also its parent's nanoseconds since its line began, where the
    /// rounding depends on them. `None` if it says no more than its parent's.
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

    /// It is not stopped yet.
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

    /// The inverse of [`state_over`](Self::state_over), under these effects.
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
