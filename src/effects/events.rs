//! The queue of effects that were made or dropped, on any thread, since the last tick began.
//!
//! Invariant: an effect's `Begin` is queued before its `End`, as only its [`EffectGuard`] can queue the
//! `End`. An effect that is dropped before it has begun withdraws its `Begin` instead.

use std::sync::Arc;

use super::EffectInfo;
use crate::core::Inbox;
use crate::store::trim::{Buffer, Demand, Trim};
use crate::threads::atomic::{AtomicBool, Ordering::Relaxed};
use crate::threads::{Mutex, lock};
use crate::values::TargetKind;

/// The beginning or the end of an effect.
pub(crate) struct Event {
    pub target: TargetKind,
    /// Effects are numbered in the order they were made.
    pub number: u64,
    pub change: EventKind,
    /// The number of the latest effect when this was queued. The queue is sorted by it.
    order: u64,
}

#[derive(Clone, Copy)]
pub(crate) enum EventKind {
    Begin(EffectInfo),
    /// `is_saved` is `true` if a script or a timer held the effect, and `false` if the game did.
    End {
        #[cfg_attr(not(feature = "save"), expect(dead_code))]
        is_saved: bool,
    },
    /// A `Begin` whose effect was dropped while it was still queued.
    Withdrawn,
}

#[derive(Default)]
struct Queue {
    events: Buffer<Vec<Event>>,
    /// An upper bound on the number of `Withdrawn` events.
    withdrawn: usize,
    last_number: u64,
    scheduler_is_gone: bool,
}

impl Queue {
    /// Takes back the beginning of an effect, if that is still queued.
    fn withdraw(&mut self, number: u64) -> bool {
        let at = self.events.partition_point(|event| event.order < number);
        match self.events.get_mut(at) {
            Some(event)
                if event.number == number && matches!(event.change, EventKind::Begin(_)) =>
            {
                event.change = EventKind::Withdrawn;
            }
            _ => return false,
        }
        self.withdrawn += 1;
        if 2 * self.withdrawn > self.events.len() {
            (self.events).retain(|event| !matches!(event.change, EventKind::Withdrawn));
            self.withdrawn = 0;
        }
        true
    }
}

#[derive(Default)]
pub(crate) struct Events {
    /// Both flags are written under the lock and read without it.
    has_any: AtomicBool,
    has_buffer: AtomicBool,
    queue: Mutex<Queue>,
}

impl Events {
    fn push(&self, queue: &mut Queue, target: TargetKind, number: u64, change: EventKind) {
        if !queue.scheduler_is_gone {
            queue.events.push(Event {
                target,
                number,
                change,
                order: queue.last_number,
            });
            self.has_any.store(true, Relaxed);
        }
    }

    #[inline(always)]
    pub(super) fn has_any(&self) -> bool {
        self.has_any.load(Relaxed)
    }

    pub(super) fn take(&self) -> Vec<Event> {
        let queue = &mut *lock(&self.queue);
        self.has_any.store(false, Relaxed);
        queue.withdrawn = 0;
        queue.events.note_use();
        std::mem::take(&mut queue.events)
    }

    /// Takes back the buffer that `take` returned, for reuse.
    pub(super) fn put_buffer(&self, mut buffer: Vec<Event>) {
        let events = &mut lock(&self.queue).events;
        buffer.clear();
        buffer.append(events);
        **events = buffer;
        self.has_buffer.store(true, Relaxed);
    }

    pub(super) fn clear(&self, scheduler_is_gone: bool) {
        let queue = &mut *lock(&self.queue);
        (queue.events, queue.scheduler_is_gone) = (Buffer::default(), scheduler_is_gone);
    }

    /// `visit` may remove events, but not add any.
    #[cfg(feature = "save")]
    pub fn with_queued<R>(&self, visit: impl FnOnce(&mut Vec<Event>) -> R) -> R {
        visit(&mut lock(&self.queue).events)
    }

    #[inline]
    pub fn trim(&self, trim: &Trim) {
        if self.has_buffer.load(Relaxed) {
            let events = &mut lock(&self.queue).events;
            events.trim(trim);
            (self.has_buffer).store(Demand::is_large(events.capacity()), Relaxed);
        }
    }
}

/// Keeps an effect in force until it is dropped.
pub(crate) struct EffectGuard {
    pub inbox: Arc<Inbox>,
    pub number: u64,
    pub target: TargetKind,
    /// `None` for a freeze.
    pub scale: Option<f32>,
    /// Whether the effect is part of saves, so that a load replaces it.
    pub is_saved: bool,
}

impl EffectGuard {
    /// An effect that begins with the next tick.
    pub fn new(inbox: &Arc<Inbox>, target: TargetKind, effect: EffectInfo) -> Self {
        Self::numbered(inbox, target, effect, true)
    }

    /// Creates a guard with the next number. Queues its `Begin` only if `begins`.
    pub fn numbered(
        inbox: &Arc<Inbox>,
        target: TargetKind,
        effect: EffectInfo,
        begins: bool,
    ) -> Self {
        let events = &inbox.extensions.effect_events;
        let queue = &mut *lock(&events.queue);
        queue.last_number += 1;
        let number = queue.last_number;
        if begins {
            events.push(queue, target, number, EventKind::Begin(effect));
        }
        Self {
            inbox: inbox.clone(),
            number,
            target,
            scale: effect.scale,
            is_saved: false,
        }
    }

    pub fn saved(mut self) -> Self {
        self.is_saved = true;
        self
    }
}

impl Drop for EffectGuard {
    fn drop(&mut self) {
        let (events, is_saved) = (&self.inbox.extensions.effect_events, self.is_saved);
        let queue = &mut *lock(&events.queue);
        if !queue.withdraw(self.number) {
            events.push(queue, self.target, self.number, EventKind::End { is_saved });
        }
    }
}
