//! Lets only so many scripts do something at once, in the order in which they asked.
//!
//! Each topic has a *line*: a queue of waiters. Invariant: except during a load, the first in a line cannot be served,
//! because at least as many permits are out as it allows.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fmt;
use std::future::poll_fn;
use std::panic::Location;
use std::task::Poll;

use super::Script;
use super::runner::Runner;
use super::step::{Held, Step};
use super::subscription::{Listener, line_of};
use super::trail::Call;
use super::waits::endless;
use crate::core::task::take_ticket;
use crate::core::wait::sleep;
use crate::core::{Core, TaskRef, WorldType};
use crate::image::{Kind, PermitImage};

/// A permit from [`Script::acquire`]. When it is dropped, or its task ends, it goes to the next script in line.
#[must_use = "dropping a permit passes it on: bind it to a name, such as `_permit`"]
pub struct ScriptPermit(#[expect(dead_code, reason = "dropping it passes the permit on")] Step);

impl fmt::Debug for ScriptPermit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ScriptPermit").finish_non_exhaustive()
    }
}

impl<W: WorldType + ?Sized> Script<W> {
    /// Waits until fewer than `permits` permits of `topic` are held, and returns one. Use it where an ordinary task
    /// would use a [`Semaphore`](crate::sync::Semaphore). A topic is any number that you choose.
    ///
    /// ```
    /// const BENCH: u64 = 1;
    ///
    /// async fn worker(s: cotick::save::Script<u32>, (): ()) {
    ///     let _bench = s.acquire(BENCH, 2).await; // two work at a time
    ///     s.wait(30).await;
    ///     s.with(|chairs| *chairs += 1);
    /// }
    /// ```
    ///
    /// The script joins the line when it first polls the future, and leaves it if the future is dropped. Scripts are
    /// served in that order, even while paused. If they pass different `permits`, the number of the first in line
    /// counts, so a 0 blocks the whole line. A save keeps the holders and the line. [`notify`](Self::notify) does not
    /// affect them.
    #[track_caller]
    pub fn acquire(
        &self,
        topic: u64,
        permits: usize,
    ) -> impl Future<Output = ScriptPermit> + use<W> {
        let (site, permits) = (
            Location::caller(),
            u32::try_from(permits).unwrap_or(u32::MAX),
        );
        drop(Runner::current());
        let begin = move || {
            let permit = Step::empty(Call::of(Kind::Permit).on(topic).by(permits), site);
            if permit.runner.is_live() {
                let place = Place::join(
                    &permit.runner.core.running(),
                    topic,
                    permits,
                    permit.index(),
                );
                permit.held(|held| *held = Held::Permit(Box::new(place)));
            }
            let hold = |runner: &Runner| Held::Deadline(endless(&runner.core, Kind::Acquire, site));
            (Some(permit), Step::new(Call::of(Kind::Acquire), site, hold))
        };
        let mut steps = None;
        poll_fn(move |_| {
            let (permit, wait) = steps.get_or_insert_with(begin);
            let is_served = |wait: &Step| {
                let is_served = |held: &mut _| matches!(held, Held::Permit(it) if it.is_served(&wait.runner.core));
                // `is_due` polls the endless deadline, which makes snapshots list the wait.
                (permit.as_ref()?.held(is_served) || wait.is_due()).then_some(())
            };
            std::task::ready!(wait.poll(is_served));
            permit
                .take()
                .map_or(Poll::Pending, |it| Poll::Ready(ScriptPermit(it)))
        })
    }
}

/// The lines of all topics.
#[derive(Default)]
pub(super) struct Lines {
    /// For each waiter, its task's slot and the `permits` that it passed.
    waiting: BTreeMap<Listener, (u32, u32)>,
    /// The number of permits that are held, for each topic that has any.
    out: BTreeMap<u64, u32>,
}

impl Lines {
    fn has_room(&self, topic: u64, permits: u32) -> bool {
        self.out.get(&topic).copied().unwrap_or(0) < permits
    }

    /// Hands out permits from the front of a topic's line, for as long as there is room.
    fn serve(&mut self, core: &Core, topic: u64) {
        while let Some((&first, &(slot, permits))) = self.waiting.range(line_of(topic)).next()
            && self.has_room(topic, permits)
        {
            self.waiting.remove(&first);
            *self.out.entry(topic).or_default() += 1;
            core.tasks().at(slot).iter().for_each(sleep::wake);
        }
    }

    /// Call this at the end of a load: a round that starts again may have lost its permits.
    pub fn serve_all(&mut self, core: &Core) {
        let mut next = Some(0);
        while let Some((&(topic, ..), _)) =
            next.and_then(|it| self.waiting.range((it, 0, 0, 0)..).next())
        {
            self.serve(core, topic);
            next = topic.checked_add(1);
        }
    }
}

/// A place in a line, which becomes a permit when it is served.
pub(super) struct Place {
    listener: Listener,
    permits: u32,
}

impl Place {
    fn join(task: &TaskRef, topic: u64, permits: u32, step: u32) -> Self {
        let lines = task.core().extensions.scripts.lines.borrow();
        let is_first = lines.waiting.range(line_of(topic)).next().is_none();
        let (is_served, ticket) = (
            is_first && lines.has_room(topic, permits),
            take_ticket(task.core()),
        );
        drop(lines);
        Self::new(
            task,
            PermitImage {
                topic,
                permits,
                ticket,
                is_served,
            },
            step,
        )
    }

    pub fn new(task: &TaskRef, saved: PermitImage, step: u32) -> Self {
        let (listener, permits) = (
            (saved.topic, saved.ticket, task.number(), step),
            saved.permits,
        );
        let lines = &mut *task.core().extensions.scripts.lines.borrow_mut();
        match saved.is_served {
            true => *lines.out.entry(saved.topic).or_default() += 1,
            false => _ = lines.waiting.insert(listener, (task.slot(), permits)),
        }
        Self { listener, permits }
    }

    fn is_served(&self, core: &Core) -> bool {
        !(core.extensions.scripts.lines.borrow().waiting).contains_key(&self.listener)
    }

    pub fn saved(&self, core: &Core) -> PermitImage {
        let (topic, ticket, ..) = self.listener;
        PermitImage {
            topic,
            permits: self.permits,
            ticket,
            is_served: self.is_served(core),
        }
    }

    /// Gives up the place or the permit, and serves the next in line.
    pub fn leave(self, core: &Core) {
        let (lines, topic) = (
            &mut *core.extensions.scripts.lines.borrow_mut(),
            self.listener.0,
        );
        if lines.waiting.remove(&self.listener).is_none()
            && let Entry::Occupied(mut out) = lines.out.entry(topic)
        {
            *out.get_mut() -= 1;
            if *out.get() == 0 {
                out.remove();
            }
        }
        lines.serve(core, topic);
    }
}
