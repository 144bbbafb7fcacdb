//! Freezes and scales, which stack.
//!
//! Making or dropping a [`TimeEffect`] only queues an [event](events). As a tick starts, the events update
//! the [stacks] of their targets, and [cover] applies the changes to tasks and clocks.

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

/// Describes a [`TimeEffect`] that covers a task, in a [`TaskInfo`](crate::TaskInfo). It displays as one line.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct EffectInfo {
    /// The source line that made the effect.
    pub made_at: &'static Location<'static>,
    /// The factor of a scale, or `None` for a freeze.
    pub scale: Option<f32>,
}

/// Keeps a [`freeze`](crate::Scheduler::freeze) or a [`scale`](crate::Scheduler::scale) in force until
/// dropped. To end it after a set time, call [`lasting`](Self::lasting).
///
/// Effects begin and end only as a tick starts. An effect that is made in or after tick `t`, and dropped in
/// or after tick `u`, covers ticks `t + 1` to `u` and their flushes. It is `Send + Sync`, so it fits in a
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

    /// Ends the effect once `span` has passed on `clock`, and returns the id of the timer that does so.
    /// `lasting(n, clock)` covers the next `n` ticks of that clock, and at least one.
    ///
    /// You can use the id at once: [`time_left`](crate::Scheduler::time_left) reads the timer, and
    /// [`cancel`](crate::Scheduler::cancel) ends the effect early. So does skipping the timer or removing its
    /// clock, or a refusal of its spawn. The timer is a [`CRITICAL`](crate::Priority::CRITICAL) task named
    /// "time effect", with no owner or parent, and is spawned as by a [`Remote`](crate::Remote).
    ///
    /// Choose a clock that the effect does not stop. The effect is dropped, and the timer fails, if the effect:
    ///
    /// - freezes `clock` or a clock above it;
    /// - scales such a clock by zero, while `span` is a `Duration` above zero;
    /// - would complete a cycle of effects, each stopping the next one's timer.
    ///
    /// With `Duration::MAX`, the timer is cancelled within 300 ticks after the target task or clock is gone.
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
