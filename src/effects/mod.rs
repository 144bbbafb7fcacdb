//! Freezes and scales, which stack.
//!
//! Making or dropping a [`TimeEffect`] only queues an [event](events). As a tick starts, the events are
//! applied to the [stacks] of their targets, and what changes there goes on to the tasks and clocks that
//! they [cover].

mod cover;
mod events;
mod rings;
mod stacks;
pub(crate) mod timer;

use std::fmt;
use std::panic::Location;
use std::sync::Arc;

pub(crate) use cover::{Effects, begin_and_end, clear, cover_new_task, pace_of};
pub(crate) use events::{EffectGuard, Events};
pub(crate) use stacks::{Influence, Stacks};
#[cfg(feature = "save")]
pub(crate) use {cover::influence_due, events::EventKind};

use crate::core::inbox::mail::spawn_through;
use crate::core::{Inbox, Options};
use crate::time::Span;
use crate::values::{Clock, Priority, Target, TaskId};

/// One [`TimeEffect`] of a [`TaskInfo`](crate::TaskInfo). It displays as one line.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct EffectInfo {
    /// The call that made it.
    pub made_at: &'static Location<'static>,
    /// The factor of a scale, or `None` for a freeze.
    pub scale: Option<f32>,
}

/// A [`freeze`](crate::Scheduler::freeze) or a [`scale`](crate::Scheduler::scale), which lasts until
/// this is dropped.
///
/// Effects begin and end only as a tick starts. One that is made in or after tick `t`, and dropped in or
/// after tick `u`, covers ticks `t + 1` to `u` and their flushes. It is `Send + Sync`, so it fits in a
/// component. [`Scheduler::clear`](crate::Scheduler::clear) ends it, wherever it is kept.
///
/// ```
/// use cotick::{Clock, Owner, Scheduler};
///
/// let (mut scheduler, ogre) = (Scheduler::new(), Owner::new(7));
/// let net = scheduler.freeze(ogre);
/// scheduler.freeze(ogre).lasting(2, Clock::MAIN);
///
/// scheduler.tick();
/// drop(net);
/// scheduler.tick();
/// assert!(scheduler.is_paused(ogre)); // the stun goes on
/// scheduler.tick();
/// assert!(!scheduler.is_paused(ogre));
/// ```
#[must_use = "dropping an effect ends it: keep it, or call `lasting`"]
pub struct TimeEffect(EffectGuard);

impl TimeEffect {
    #[track_caller]
    pub(crate) fn new(inbox: &Arc<Inbox>, target: Target, scale: Option<f32>) -> Self {
        let made_at = Location::caller();
        let effect = EffectInfo { made_at, scale };
        Self(EffectGuard::new(inbox, target.0, effect))
    }

    /// Hands the effect to a timer, which ends it once `span` has passed on `clock`. `lasting(n, clock)`
    /// covers the next `n` ticks of that clock, and at least one.
    ///
    /// The timer is a [`CRITICAL`](crate::Priority::CRITICAL) task named "time effect", with no owner or
    /// parent, and is spawned as by a [`Remote`](crate::Remote). Its id is good at once:
    /// [`time_left`](crate::Scheduler::time_left) reads it, and [`cancel`](crate::Scheduler::cancel)
    /// dispels the effect. The effect also ends if the timer is skipped or refused, or its clock is removed.
    ///
    /// A timer of `Duration::MAX` is cancelled within 300 ticks of the end of the task or clock that it covers.
    ///
    /// An effect that would stop its own timer is dropped, and the timer fails. That is a freeze of `clock`
    /// or of one above it, or a scale of one of those by zero while `span` is a `Duration` above zero. The
    /// same goes for an effect that would close a ring, in which each effect stops the next one's timer.
    #[track_caller]
    pub fn lasting(self, span: impl Into<Span>, clock: Clock) -> TaskId {
        let inbox = self.0.inbox.clone();
        let (span, site) = (span.into(), Location::caller());
        let options = Options {
            name: Some("time effect".into()),
            priority: Some(Priority::CRITICAL),
            owner: Some(None),
            clock: Some(clock),
            is_unsaved: Some(false),
            ..Options::default()
        };
        let spawn = move |core, options| timer::spawn(&core, options, site, self.0, span);
        spawn_through(&inbox, options, site, spawn)
    }
}

impl fmt::Debug for TimeEffect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TimeEffect")
            .field("target", &self.0.target)
            .field("scale", &self.0.scale)
            .finish()
    }
}
