//! Turns a program's values into cotick's.

use super::cotick::{Backoff, Budget, Span};
use crate::program::{Delays, Length, Limit};

pub fn span(length: Length) -> Span {
    match length {
        Length::Ticks(ticks) => ticks.into(),
        Length::Time(time) => time.into(),
    }
}

pub fn budget(limit: Limit) -> Budget {
    let steps = limit.steps.map_or(Budget::UNLIMITED, Budget::steps);
    steps.and(limit.time.map_or(Budget::UNLIMITED, Budget::time))
}

pub fn backoff(delays: Delays) -> Backoff {
    let cap = match delays.first {
        Length::Ticks(ticks) => Length::Ticks(ticks.saturating_mul(5)),
        Length::Time(time) => Length::Time(time.saturating_mul(5)),
    };
    let backoff = Backoff::exponential(span(delays.first), span(cap));
    let backoff = backoff.jitter(delays.jitter).max_attempts(delays.attempts);
    delays
        .reset_after
        .map_or(backoff, |length| backoff.reset_after(span(length)))
}
