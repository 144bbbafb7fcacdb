//! The part of a load that runs no user code: it sets the scheduler's state as the image has it.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::convert::{clock_id, target_of};
use super::load::{Source, remove_clocks_but};
use crate::core::inbox::early;
use crate::core::rewind::{self, Counts, Readiness};
use crate::core::task::{Flags, family};
use crate::core::time::{pace, postponed};
use crate::core::wait::{DeadlineState, NoteState};
use crate::core::{Core, Deadline, Options, TaskRef, Ticker, control};
use crate::effects::{self, EffectGuard, EffectInfo, EventKind, Influence, timer};
use crate::image::{Attention, DeadlineImage, Due, EffectImage, Extras, Hold, Image, Refusal};
use crate::image::{Standing, TaskImage, TickerImage};
use crate::save::body;
use crate::time::{Change, END, LocalTime, NEVER, Unit};
use crate::values::{Owner, Progress, Site, TargetKind, WaitKind};

pub(super) fn restore(core: &Rc<Core>, image: &Image, sources: Vec<Source>, site: Site) {
    remove_clocks_but(core, image);
    for source in &sources {
        if let Source::Kept(task) = source
            && task.is_live()
        {
            rewind::detach(task);
        }
    }
    core.extensions.scripts.topics.take();
    core.extensions.scripts.lines.take();
    let counts = counts_of(image);
    rewind::set_counts(core, &counts);
    for saved in &image.clocks {
        let parent = saved.parent.map(|parent| clock_id(core, parent));
        let clock = rewind::find_or_add_clock(core, clock_id(core, saved.number), parent);
        rewind::set_clock_time(&clock, LocalTime::restored(saved.time, saved.fraction));
    }
    let mut tasks = Vec::with_capacity(sources.len());
    for (saved, source) in image.tasks.iter().zip(sources) {
        let task = task_from(core, saved, source, site);
        tasks.extend(task.is_live().then_some((task, saved)));
    }
    restore_effects(core, image, &tasks, site);
    restore_tasks(core, counts.resumes, &tasks, site);
    for &(number, missed) in &image.additions.missed_time {
        if let Some(task) = core.find(core.task_id(number)) {
            let now = pace::now_and_dt(&task).0.nanos;
            postponed::pin(&task, Some(now.saturating_sub(missed)));
        }
    }
}

fn counts_of(image: &Image) -> Counts {
    let resumes_ago = image.tasks.iter().map(|task| task.resumes_ago);
    Counts {
        tick: image.tick,
        resumes: resumes_ago.fold(image.steps, u64::max),
        steps: image.steps,
        failed: image.failed as usize,
        refusal_reported_in: match image.refusal {
            Refusal::Neither => 0,
            Refusal::NextTick => image.tick + 1,
            Refusal::ThisTick => image.tick,
        },
        admitted_early: image.additions.queued_spawns as usize,
        next_clock: image.last_clock + 1,
        last_ticket: image.last_ticket,
        jitter: image.jitter,
        crowds: image.crowds.clone(),
    }
}

/// Returns the kept task, or spawns a new one. It has already ended if user code in this load has cancelled it or its
/// parent.
#[inline]
fn task_from(core: &Rc<Core>, saved: &TaskImage, source: Source, site: Site) -> TaskRef {
    let saved = &saved.birth;
    let options = || Options {
        name: Some(String::from(&*saved.name).into()),
        priority: None,
        owner: Some(saved.owner.map(Owner::new)),
        clock: Some(clock_id(core, saved.clock)),
        parent: saved.parent.map(|parent| core.task_id(parent)),
        number: Some(saved.number),
        is_restored: true,
        is_unsaved: Some(false),
    };
    match source {
        Source::Kept(task) => task,
        Source::Script(revived) => body::admit(core, options(), revived.site, revived.body),
        Source::Timer => timer::admit(core, options(), site, None),
    }
}

/// Replaces the effects that are saved. Keeps an effect that the game holds, if its target is in the image.
fn restore_effects(core: &Rc<Core>, image: &Image, tasks: &[(TaskRef, &TaskImage)], site: Site) {
    let stacks = &core.extensions.effects.stacks;
    let sum_up = || while stacks.borrow_mut().pop_changed().is_some() {};
    core.inbox().extensions.effect_events.with_queued(|events| {
        let mut replaced = BTreeSet::new();
        for event in events.iter() {
            if matches!(event.change, EventKind::End { is_saved: true }) {
                stacks.borrow_mut().end(event.target, event.number);
                replaced.insert(event.number);
            }
        }
        events.retain(|it| !replaced.contains(&it.number) && control::exists(core, it.target));
    });
    sum_up();
    (stacks.borrow_mut()).retain(
        |it| image.task(it).is_some(),
        |it| image.clock(it).is_some(),
    );

    for (task, saved) in tasks {
        let is_effect = |open: &crate::image::Open| matches!(open.hold, Hold::Effect(_));
        if let (None, Some(Hold::Effect(effect))) =
            (&saved.birth.script, saved.open.get(1).map(|it| it.hold))
        {
            let effect = Some(restore_effect(core, effect, site));
            core.extensions.effects.timers.borrow_mut().table[task.slot()].effect = effect;
        } else if saved.open.iter().any(is_effect)
            && let Some(script) = &core.extensions.scripts.bodies.borrow()[task.slot()]
        {
            script.restore_effects(&Restore(task), saved);
        }
    }
    for &(target, scale) in &image.ending {
        let effect = EffectImage {
            target: Some(target),
            scale,
            has_begun: true,
        };
        drop(restore_effect(core, effect, site));
    }
    sum_up();

    for clock in core.clocks().all() {
        let influence = stacks.borrow().influence(TargetKind::Clock(clock.id()));
        let mut time = *clock.time();
        time.change(Change::Scale(influence.scale));
        time.change(Change::Frozen(influence.is_frozen));
        rewind::set_clock_time(&clock, time);
    }
}

fn restore_effect(core: &Core, saved: EffectImage, made_at: Site) -> EffectGuard {
    let target = saved.target.map(|target| target_of(core, target));
    let target = target.filter(|&target| control::exists(core, target));
    let (scale, nobody) = (saved.scale, TargetKind::Task(core.task_id(0)));
    let (effect, begins) = (
        EffectInfo { made_at, scale },
        target.is_some() && !saved.has_begun,
    );
    let guard = EffectGuard::numbered(core.inbox(), target.unwrap_or(nobody), effect, begins);
    if let Some(target) = target.filter(|_| saved.has_begun) {
        (core.extensions.effects.stacks.borrow_mut()).begin(target, guard.number, effect);
    }
    guard.saved()
}

fn restore_tasks(core: &Core, resumes: u64, tasks: &[(TaskRef, &TaskImage)], site: Site) {
    let scripts = core.extensions.scripts.bodies.borrow();
    let has_effects = !core.extensions.effects.stacks.borrow().is_empty();
    let (mut postponed, mut ready, mut closures) = (Vec::new(), Vec::new(), Vec::new());
    for (task, saved) in tasks {
        let last_resume = match saved.resumes_ago {
            0 => 0,
            ago => resumes + 1 - ago,
        };
        rewind::set_turn(task, saved.priority, last_resume);
        restore_extras(task, saved, has_effects);
        match scripts.get(task.slot()) {
            Some(Some(script)) => {
                script.restore_waits(&Restore(task), saved, |due| {
                    closures.push((due, script, task))
                });
            }
            Some(None) => {}
            None => restore_timer_wait(task, saved, site),
        }
        match saved.standing {
            Standing::Waiting => rewind::attach(task, Readiness::Asleep),
            Standing::PutOff => rewind::attach(task, Readiness::PutOff),
            Standing::Postponed { since, place } => postponed.push((place, since, task)),
            Standing::Ready => ready.push(task),
        }
    }
    postponed.sort_by_key(|&(place, ..)| place);
    for (_, since, task) in postponed {
        rewind::attach(task, Readiness::Postponed(since));
    }
    (ready.into_iter()).for_each(|task| rewind::attach(task, Readiness::Ready));
    core.extensions.closures.end_empty_groups_of_scripts();
    closures.sort_by_key(|&((tickets, _), ..)| tickets);
    (closures.into_iter()).for_each(|(due, script, task)| script.start_closure(task, due));
}

fn restore_timer_wait(task: &TaskRef, saved: &TaskImage, site: Site) {
    if let Hold::Deadline(saved) = saved.open[0].hold {
        let mut deadline = Deadline::endless(task.clone(), Some(WaitKind::Wait), site);
        Restore(task).deadline(&mut deadline, saved);
        timer::set_wait(task, deadline);
    }
}

/// The task's parent must have been restored.
#[inline]
fn restore_extras(task: &TaskRef, saved: &TaskImage, has_effects: bool) {
    let (tasks, none) = (task.core().tasks(), Extras::default());
    let extras = saved.extras.as_deref().unwrap_or(&none);
    let is_ready = !matches!(saved.standing, Standing::Waiting);
    task.set(Flags::SKIPPING, extras.is_skipping);
    task.set(
        Flags::READY_BY_SKIP,
        extras.is_skipping && extras.is_ready_by_skip && is_ready,
    );
    if extras.progress.is_some() || tasks.details(task, |it| it.progress).is_some() {
        let size = |count| usize::try_from(count).unwrap_or(usize::MAX);
        let progress = extras.progress.map(|(done, total)| Progress {
            done: size(done),
            total: size(total),
        });
        tasks.change_details(task, |details| details.progress = progress);
    }
    postponed::pin(task, None);
    if extras.is_queued {
        early::restore_unconfirmed(task);
    }

    let influence = match has_effects {
        true => effects::influence_due(task),
        false => Influence::default(),
    };
    let is_held = family::parent(task).is_some_and(|parent| parent.has(Flags::PAUSED));
    let has_own_time = extras.time.is_some() || pace::own_time(task).is_some();
    if has_own_time || is_held || influence != Influence::default() {
        let (clock, effects) = (
            task.clock().time().last_step(),
            (influence.is_frozen, influence.scale),
        );
        rewind::set_own_time(
            task,
            LocalTime::restored_over(clock, extras.time, effects, is_held),
        );
    }
}

/// Restores the waits and effects of one task.
pub(in crate::save) struct Restore<'a>(pub &'a TaskRef);

impl Restore<'_> {
    #[inline]
    pub fn deadline(&self, deadline: &mut Deadline, saved: DeadlineImage) {
        let now = pace::wait_time(self.0).get(saved.unit);
        deadline.set_state(DeadlineState {
            unit: saved.unit,
            at: match saved.due {
                Due::In(left) => now.saturating_add(left).min(END),
                Due::Ago(past) => now.saturating_sub(past),
                Due::Never => NEVER,
            },
            slack: saved.slack,
            carries: saved.carries,
            state: match saved.attention {
                Attention::NotAwaited => NoteState::Unpolled,
                Attention::Skipped if self.0.has(Flags::SKIPPING) => NoteState::Skipped,
                _ => NoteState::Awaited,
            },
        });
    }

    #[inline]
    pub fn ticker(&self, ticker: &mut Ticker, saved: TickerImage) {
        self.in_ticks(
            &mut ticker.0,
            Due::In((!saved.is_due).into()),
            saved.is_awaited,
        );
    }

    pub fn endless(&self, deadline: &mut Deadline) {
        self.in_ticks(deadline, Due::Never, true);
    }

    #[inline]
    fn in_ticks(&self, deadline: &mut Deadline, due: Due, is_awaited: bool) {
        let saved = DeadlineImage {
            unit: Unit::Ticks,
            due,
            slack: 0,
            carries: false,
            attention: match is_awaited {
                true => Attention::Awaited,
                false => Attention::NotAwaited,
            },
        };
        self.deadline(deadline, saved);
    }

    pub fn effect(&self, saved: EffectImage, made_at: Site) -> EffectGuard {
        restore_effect(self.0.core(), saved, made_at)
    }
}
