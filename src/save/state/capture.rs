//! Makes an image of the scheduler. That runs no user code, and changes nothing that a program can see.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use super::convert::{saved_call, saved_ended, saved_failure, saved_target};
use crate::core::inbox::{early, mail};
use crate::core::rewind::{self, Readiness};
use crate::core::task::{Flags, Record, family};
use crate::core::time::{ClockState, pace, postponed};
use crate::core::wait::{NoteState, sleep};
use crate::core::{Core, Deadline, TaskRef, Ticker, control, failures, readings, undos};
use crate::effects::timer::Timer;
use crate::effects::{EffectGuard, EventKind};
use crate::image::*;
use crate::save::catalog::Catalog;
use crate::save::file::VERSION;
use crate::save::guards::saved_undo;
use crate::time::{Moment, NEVER};
use crate::values::{Clock, Identity, Owner, TargetKind};

/// What keeps a scheduler from being saved.
#[derive(Clone, Debug)]
pub(in crate::save) enum Blocker {
    Task(Identity),
    Undo(Identity),
    /// A count is past the limit of the format.
    Count,
}

pub(in crate::save) fn capture(core: &Rc<Core>) -> Result<Image, Blocker> {
    mail::admit_spawns_for(core, TargetKind::Clock(Clock::MAIN));
    let (beginning, ending) = queued_effects(core);
    let (counts, mut calls) = (rewind::counts(core), Vec::new());
    let mut additions = Additions {
        queued_spawns: u32::try_from(counts.admitted_early).unwrap_or(u32::MAX),
        ..Additions::default()
    };
    let tasks = capture_tasks(core, counts.resumes, &beginning, &mut additions)?;
    let next_task = (core.inbox()).look_at_mail(|mail| calls.extend(saved_call(core, mail)));
    let mut undos = Vec::new();
    undos::for_each(core, |job, ended| {
        if job.is_unsaved {
            return;
        }
        undos.push(saved_undo(job).ok_or_else(|| Blocker::Undo(job.maker.clone())));
        additions.dropped_with.push(ended.map(saved_ended));
    });
    let failures = failures::map_waiting(core, |failure| {
        saved_failure(Catalog::of(core).who(&failure.identity), failure)
    });
    let image = Image {
        tick: counts.tick,
        steps: counts.steps,
        failed: u32::try_from(counts.failed).unwrap_or(u32::MAX),
        refusal: match counts.refusal_reported_in {
            tick if tick > counts.tick => Refusal::NextTick,
            tick if tick == counts.tick && tick != 0 => Refusal::ThisTick,
            _ => Refusal::Neither,
        },
        next_task,
        last_clock: counts.next_clock - 1,
        last_ticket: counts.last_ticket,
        jitter: counts.jitter,
        crowds: counts.crowds,
        clocks: core.clocks().all().iter().map(clock_image).collect(),
        tasks,
        ending,
        calls,
        undos: undos.into_iter().collect::<Result<_, _>>()?,
        failures,
        additions,
    };
    image
        .has_room(VERSION)
        .then_some(image)
        .ok_or(Blocker::Count)
}

/// Returns the numbers of the effects that begin when the next tick starts, and the saved effects that end then.
fn queued_effects(core: &Core) -> (BTreeSet<u64>, Vec<(Target, Option<f32>)>) {
    let (mut beginning, mut ending) = (BTreeSet::new(), Vec::new());
    let stacks = core.extensions.effects.stacks.borrow();
    core.inbox().extensions.effect_events.with_queued(|events| {
        for event in events {
            match event.change {
                EventKind::Begin(_) => _ = beginning.insert(event.number),
                EventKind::End { is_saved } if is_saved && control::exists(core, event.target) => {
                    let scale = (stacks.get(event.target, event.number)).map(|it| it.scale);
                    ending.extend(saved_target(core, event.target).zip(scale));
                }
                EventKind::End { .. } | EventKind::Withdrawn => {}
            }
        }
    });
    (beginning, ending)
}

fn clock_image(clock: &Rc<ClockState>) -> ClockImage {
    let time = clock.time();
    ClockImage {
        number: clock.id().number,
        parent: clock.parent().map(|parent| parent.id().number),
        time: time.state(time.last_step()),
        fraction: time.fraction(),
    }
}

fn capture_tasks(
    core: &Core,
    resumes: u64,
    beginning: &BTreeSet<u64>,
    additions: &mut Additions,
) -> Result<Vec<TaskImage>, Blocker> {
    let (scripts, timers) = (
        &core.extensions.scripts.bodies,
        &core.extensions.effects.timers,
    );
    let (scripts, timers) = (scripts.borrow(), timers.borrow());
    let (mut images, mut postponed) = (Vec::with_capacity(core.tasks().live()), Vec::new());
    for task in core.tasks().all() {
        let capture = Capture {
            now: pace::wait_time(&task),
            task: &task,
            resumes,
            beginning,
        };
        match (scripts.get(task.slot()), timers.table.get(task.slot())) {
            (Some(Some(script)), _) => script.capture(&capture, &mut images),
            (_, Some(timer)) => capture.timer(timer, &mut images),
            _ if task.has(Flags::UNSAVED) => continue,
            _ => return Err(Blocker::Task(core.tasks().identity(&task))),
        }
        if !sleep::is_in_line(&task) {
            continue;
        }
        if let Some(start) = postponed::start_of_dt(&task) {
            let missed = pace::now_and_dt(&task).0.nanos.saturating_sub(start);
            additions.missed_time.push((task.number(), missed));
        }
        if let Some((since, turn)) = readings::postponement(&task) {
            postponed.push((Reverse(task.priority()), turn, since, images.len() - 1));
        }
    }
    postponed.sort_unstable();
    for ((_, _, since, index), place) in postponed.into_iter().zip(0..) {
        images[index].standing = Standing::Postponed { since, place };
    }
    Ok(images)
}

/// What never changes about a task.
pub(in crate::save) fn birth_of(task: &Record, script: Option<(Box<str>, Blob)>) -> Arc<Birth> {
    Arc::new(Birth {
        number: task.number(),
        name: (*task.core().tasks().identity(task).name).into(),
        clock: task.clock().id().number,
        owner: family::owner(task).map(Owner::get),
        parent: family::parent(task).map(|parent| parent.number()),
        script,
    })
}

/// Makes the images of one task, and of what it holds.
pub(in crate::save) struct Capture<'a> {
    pub task: &'a TaskRef,
    now: Moment,
    /// The scheduler's count of resumes.
    resumes: u64,
    /// The numbers of the effects that begin with the next tick.
    beginning: &'a BTreeSet<u64>,
}

impl Capture<'_> {
    /// Adds the task's image, which has no open steps yet.
    #[inline(always)]
    pub fn begin<'a>(
        &self,
        images: &'a mut Vec<TaskImage>,
        birth: Arc<Birth>,
        journal: Bytes,
    ) -> &'a mut TaskImage {
        let standing = match rewind::readiness(self.task) {
            Readiness::Asleep => Standing::Waiting,
            Readiness::PutOff => Standing::PutOff,
            _ => Standing::Ready,
        };
        let resumes_ago = match self.task.last_resume() {
            0 => 0,
            last => self.resumes + 1 - last,
        };
        let extras = may_have_extras(self.task)
            .then(|| extras_of(self.task))
            .flatten();
        // The assertion tells the compiler that `push` cannot reallocate, so it builds the image in place.
        assert!(
            images.len() < images.capacity(),
            "it has room for all live tasks"
        );
        images.push(TaskImage {
            birth,
            priority: self.task.priority(),
            standing,
            resumes_ago,
            extras,
            journal,
            open: Default::default(),
        });
        images.last_mut().expect("it was just added")
    }

    /// Call this if the task waits for task `awaited` to end. A load ends an unsaved task, so its waiter is saved as
    /// ready.
    pub fn wake_if_unsaved(&self, image: &mut TaskImage, awaited: u64) {
        let core = self.task.core();
        let is_unsaved =
            (core.find(core.task_id(awaited))).is_some_and(|it| it.has(Flags::UNSAVED));
        if is_unsaved && matches!(image.standing, Standing::Waiting) {
            image.standing = Standing::Ready;
        }
    }

    /// A timer's wait is its first step, and its effect the second.
    fn timer(&self, timer: &Timer, images: &mut Vec<TaskImage>) {
        let image = self.begin(images, birth_of(self.task, None), Bytes::default());
        if let (Some(deadline), Some(effect)) = (&timer.deadline, &timer.effect) {
            let [first, second] = [0, 1].map(|number| StepKey {
                scope: ROOT,
                number,
            });
            let kind = effect.scale.map_or(Kind::Freeze, |_| Kind::Scale);
            image.add(first, Kind::Wait, Hold::Deadline(self.deadline(deadline)));
            image.add(second, kind, Hold::Effect(self.effect(effect)));
        }
    }

    #[inline]
    pub fn deadline(&self, deadline: &Deadline) -> DeadlineImage {
        let state = deadline.state();
        DeadlineImage {
            unit: state.unit,
            due: match (state.at, self.now.get(state.unit)) {
                (NEVER, _) => Due::Never,
                (at, now) if at > now => Due::In(at - now),
                (at, now) => Due::Ago(now - at),
            },
            slack: state.slack,
            carries: state.carries,
            attention: match state.state {
                NoteState::Unpolled => Attention::NotAwaited,
                NoteState::Skipped => Attention::Skipped,
                _ => Attention::Awaited,
            },
        }
    }

    #[inline]
    pub fn ticker(&self, ticker: &Ticker) -> TickerImage {
        let state = ticker.0.state();
        TickerImage {
            is_awaited: state.state != NoteState::Unpolled,
            is_due: state.at <= self.now.ticks,
        }
    }

    pub fn effect(&self, effect: &EffectGuard) -> EffectImage {
        let (core, EffectGuard { target, number, .. }) = (self.task.core(), effect);
        let (exists, stacks) = (
            control::exists(core, *target),
            &core.extensions.effects.stacks,
        );
        let has_begun = exists && stacks.borrow().get(*target, *number).is_some();
        let will_cover = has_begun || (exists && self.beginning.contains(number));
        EffectImage {
            target: saved_target(core, *target).filter(|_| will_cover),
            scale: effect.scale,
            has_begun,
        }
    }
}

#[inline(always)]
fn may_have_extras(task: &Record) -> bool {
    task.has(Flags::SKIPPING)
        || task.has(Flags::DETAILS)
        || pace::own_time(task).is_some()
        || early::is_unconfirmed(task)
}

#[inline(never)]
fn extras_of(task: &Record) -> Option<Box<Extras>> {
    let (is_queued, is_skipping) = (early::is_unconfirmed(task), task.has(Flags::SKIPPING));
    let time = pace::own_time(task).and_then(|it| it.state_over(task.clock().time().last_step()));
    let progress = task
        .core()
        .tasks()
        .details(task, |details| details.progress);
    (is_queued || is_skipping || time.is_some() || progress.is_some()).then(|| {
        Box::new(Extras {
            is_queued,
            is_skipping,
            is_ready_by_skip: task.has(Flags::READY_BY_SKIP),
            time,
            progress: progress.map(|it| (it.done as u64, it.total as u64)),
        })
    })
}
