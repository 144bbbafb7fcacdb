//! Copies the state into an image.
//!
//! Two states that will behave alike must give the same image, however each came about. So a deadline
//! is told by what is left of it, a task's own time only where that makes a difference, and nothing by
//! where it is kept.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use smallvec::SmallVec;

use super::Subscription;
use crate::core::queue::Roll;
use crate::core::remote::{Lease, Mail};
use crate::core::tasks::{Slot, Stage, flag};
use crate::core::waits::{Record, WaitId};
use crate::core::{Action, Core, Deadline, State, Ticker};
use crate::image::Refusal;
use crate::image::{
    Birth, Blob, Bytes, Call, ClockImage, Control, DeadlineImage, EffectImage, Extras,
};
use crate::image::{FailureImage, Hold, Image, Standing, TaskImage, TickerImage, Who};
use crate::time::{Change, Moment, Span};
use crate::values::{Aim, Clock, Failure, Identity, Owner};

/// An ordinary task, which keeps a scheduler from being saved.
#[derive(Clone, Debug)]
pub(crate) enum Blocker {
    Task(Identity),
    Undo(Identity),
}

/// A live task, of which a save may need to tell.
pub(crate) struct Subject<'a>(pub(super) &'a State, pub(super) u32);

impl Subject<'_> {
    pub fn birth(self, script: Option<(Box<str>, Blob)>) -> Arc<Birth> {
        let Self(
            State {
                tasks,
                family,
                clocks,
                ..
            },
            task,
        ) = self;
        let key = tasks[task].key();
        Arc::new(Birth {
            number: key.number(),
            name: tasks.name_of(task).into(),
            clock: clocks[key.clock()].id().number,
            owner: family.owner(task).map(Owner::get),
            parent: (family.parent(task)).map(|parent| tasks[parent].key().number()),
            script,
        })
    }
}

/// Describes what one task holds.
pub(crate) struct Capture<'a> {
    state: &'a State,
    task: u32,
    slot: &'a Slot,
    /// Where the time of its deadlines stands.
    now: Moment,
    /// The numbers of the effects that begin with the next tick.
    beginning: &'a BTreeSet<u64>,
}

impl<'a> Capture<'a> {
    #[inline(always)]
    pub fn begin<'b>(
        &self,
        images: &'b mut Vec<TaskImage>,
        birth: Arc<Birth>,
        journal: Bytes,
    ) -> &'b mut TaskImage {
        let at = images.len();
        // Once it is known that `push` cannot grow the list, the image is made in its place.
        assert!(at < images.capacity(), "there is room for every task");
        images.push(TaskImage {
            birth,
            priority: self.slot.priority,
            standing: Standing::Waiting,
            resumes_ago: (self.state.pass.resumes + 1).saturating_sub(self.slot.last_run),
            extras: None,
            journal,
            open: SmallVec::new(),
        });
        &mut images[at]
    }

    pub fn subject(&self) -> Subject<'a> {
        Subject(self.state, self.task)
    }

    #[inline(always)]
    pub fn deadline(&self, deadline: &Deadline) -> DeadlineImage {
        deadline.image(self.record(deadline), self.now)
    }

    #[inline(always)]
    pub fn ticker(&self, ticker: &Ticker) -> TickerImage {
        Ticker::image(self.record(ticker.as_deadline()), self.now)
    }

    #[inline(always)]
    fn record(&self, deadline: &Deadline) -> Record {
        match deadline.record_id() {
            WaitId(task) if task == self.task => self.slot.first_wait,
            id => self.state.waits.record(&self.state.tasks, id),
        }
    }

    pub fn subscription(&self, subscription: Subscription) -> Hold {
        match subscription {
            Subscription::Topic((topic, ..)) => Hold::Topic(topic),
            Subscription::End { number, ticket, .. } => Hold::End {
                task: number,
                ticket,
            },
        }
    }

    pub fn effect(&self, lease: &Lease) -> EffectImage {
        let exists = self.state.exists(lease.aim());
        let has_begun = exists
            && self
                .state
                .effects
                .get(lease.aim(), lease.number())
                .is_some();
        let will_cover = has_begun || (exists && self.beginning.contains(&lease.number()));
        EffectImage {
            target: self.state.target_of(lease.aim()).filter(|_| will_cover),
            scale: lease.scale(),
            has_begun,
        }
    }
}

impl Core {
    /// `who` tells of a task that may have ended.
    pub fn capture(self: &Rc<Self>, who: impl Fn(&Identity) -> Who) -> Result<Image, Blocker> {
        self.admit_spawns_for(Aim::Clock(Clock::MAIN));
        let state = &mut *self.state();
        let (mut beginning, mut ending) = (BTreeSet::new(), Vec::new());
        self.inbox.notices().look(|notice| {
            if notice.begins.is_some() {
                beginning.insert(notice.number);
            } else if notice.is_saved
                && state.exists(notice.aim)
                && let Some(effect) = state.effects.get(notice.aim, notice.number)
            {
                ending.extend(state.target_of(notice.aim).map(|it| (it, effect.scale)));
            }
        });
        let tasks = state.capture_tasks(&beginning);
        let tasks = tasks.map_err(|task| Blocker::Task(state.identity(task)))?;
        let undos = state.deferred.undos().map(|undo| undo.image());
        let mut calls = Vec::new();
        let next_task = self.inbox.look(|mail| calls.extend(state.call_of(mail)));
        let (jitter, crowds) = state.rng.image();
        let failure = |failure: &Failure| FailureImage {
            who: who(&failure.identity),
            message: failure.message().into(),
            causes: failure.message.layers()[failure.message().len()..].into(),
            is_panic: failure.is_panic,
            attempt: failure.attempt,
            retry_in: failure.retry_in.map(Span::measure),
        };
        Ok(Image {
            tick: state.pass.tick,
            steps: state.budget.steps_spent(state.pass.resumes),
            failed: u32::try_from(state.pass.failed).unwrap_or(u32::MAX),
            refusal: match state.pass.refused_in {
                0 => Refusal::Neither,
                tick if tick > state.pass.tick => Refusal::NextTick,
                tick if tick == state.pass.tick => Refusal::ThisTick,
                _ => Refusal::Neither,
            },
            next_task,
            last_clock: state.clocks.last_number(),
            last_ticket: state.tasks.last_ticket(),
            jitter,
            crowds,
            clocks: state.capture_clocks(),
            tasks,
            ending,
            calls,
            undos: undos.collect::<Result<_, _>>().map_err(Blocker::Undo)?,
            failures: state.deferred.failures().map(failure).collect(),
        })
    }
}

impl State {
    fn capture_clocks(&self) -> Vec<ClockImage> {
        let clocks = self.clocks.iter().filter(|clock| !clock.is_removed());
        let images = clocks.map(|clock| ClockImage {
            number: clock.id().number,
            parent: clock.parent().map(|parent| self.clocks[parent].id().number),
            time: clock.time().image(clock.time().last_step()),
            fraction: clock.time().fraction(),
        });
        images.collect()
    }

    /// The error is a task that cannot be saved.
    fn capture_tasks(&self, beginning: &BTreeSet<u64>) -> Result<Vec<TaskImage>, u32> {
        let (tasks, postponed) = (self.tasks.in_spawn_order(), self.postponed());
        let mut images = Vec::with_capacity(tasks.len());
        let has_extras = self.tasks.has_progress() || !self.provisional.is_empty();
        for (_, task) in tasks {
            let slot = &self.tasks[task];
            let capture = Capture {
                state: self,
                task,
                slot,
                now: self.now_of(task),
                beginning,
            };
            let is_captured =
                (slot.body.as_ref()).is_some_and(|it| it.capture(&capture, &mut images));
            let image = images.last_mut().filter(|_| is_captured).ok_or(task)?;
            match slot.stage {
                Stage::Waiting => {}
                Stage::NextTick if !self.is_in_line(slot) => {}
                Stage::PutOff => image.standing = Standing::PutOff,
                _ => image.standing = postponed.get(&task).copied().unwrap_or(Standing::Ready),
            }
            if has_extras || slot.has(flag::SKIPPING | flag::OWN_TIME) {
                image.extras = self.extras_of(task);
            }
            if image.open.len() > 1 && !image.open.is_sorted_by_key(|open| open.key) {
                image.open.sort_unstable_by_key(|open| open.key);
            }
        }
        Ok(images)
    }

    /// The tasks of a clock that was paused since the last pass lose their places in the next.
    fn postponed(&self) -> BTreeMap<u32, Standing> {
        if !self.queue.has_postponed() {
            return BTreeMap::new();
        }
        let entries = self.queue.due_entries().filter_map(|(entry, _, since)| {
            let keeps_place = self.tasks.is_current(entry)
                && !self.clocks[self.tasks[entry.task].clock()].was_paused();
            Some((entry.task, since.filter(|_| keeps_place)?))
        });
        let standing = |((task, since), place)| (task, Standing::Postponed { since, place });
        entries.zip(0..).map(standing).collect()
    }

    #[inline(never)]
    fn extras_of(&self, task: u32) -> Option<Box<Extras>> {
        let (slot, is_queued) = (&self.tasks[task], self.is_provisional(task));
        let progress = self.tasks.progress(task);
        let clock = self.clocks[slot.clock()].time().last_step();
        let extras = Extras {
            is_queued,
            is_skipping: slot.has(flag::SKIPPING),
            is_ready_by_skip: slot.has(flag::SKIP_WOKEN),
            time: self.own_time(task).and_then(|own| own.image_over(clock)),
            progress: progress.map(|it| (it.done as u64, it.total as u64)),
        };
        let is_needed =
            is_queued || extras.is_skipping || extras.time.is_some() || progress.is_some();
        is_needed.then(|| Box::new(extras))
    }

    /// Only ordinary tasks have wakers, and none of them is live.
    fn call_of(&self, mail: &Mail) -> Option<Call> {
        match *mail {
            Mail::Wake(_) => None,
            Mail::Notify(topic) => Some(Call::Notify(topic)),
            Mail::Call {
                aim,
                action,
                before,
            } => Some(Call::Control {
                target: self.target_of(aim)?,
                control: match action {
                    Action::Cancel => Control::Cancel,
                    Action::SetSkipping(is_skipping) => Control::Skipping(is_skipping),
                    Action::Change(Change::Paused(is_paused)) => Control::Paused(is_paused),
                    Action::Change(Change::Speed(speed)) => Control::Speed(speed),
                    Action::Change(_) => unreachable!("effects are not calls"),
                },
                before,
            }),
        }
    }
}
