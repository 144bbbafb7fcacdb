//! Takes a snapshot: describes tasks from their records.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::{Snapshot, TaskInfo, WaitInfo, remarks};
use crate::core::inbox::mail;
use crate::core::task::{Flags, Record, family};
use crate::core::time::{ClockState, pace};
use crate::core::wait::{Note, NoteState, Source, note};
use crate::core::{Core, TaskRef, control, readings};
use crate::effects::EffectInfo;
use crate::time::{MAX_SPEED, Moment, NEVER, Span, Unit, slack, times};
use crate::values::{Clock, Priority, TargetKind, TaskId, WaitKind};

/// Describes all tasks, or those that cancelling `target` would end.
pub(crate) fn snapshot(core: &Rc<Core>, target: Option<TargetKind>) -> Snapshot {
    mail::admit_spawns_for(core, TargetKind::Clock(Clock::MAIN));
    let (mut ancestry, mut tasks) = (Ancestry::default(), Vec::new());
    let mut remarks = Vec::new();
    let mut describe = |task: &TaskRef| {
        let (index, ticks) = (tasks.len(), pace::now_and_dt(task).0.ticks);
        remarks::for_each(task, |remark| remarks.push((index, ticks, remark)));
        tasks.push(describe(task, ancestry.inherited_by(task)));
    };
    match target {
        None => core.tasks().all().iter().for_each(describe),
        Some(target) => {
            mail::admit_spawns_for(core, target);
            control::for_each_in_trees(&control::select(core, target, u64::MAX), &mut describe);
        }
    }
    let tick = core.ticks();
    // `Remark::text` may run user code, so it comes after all reading is done.
    for (index, ticks, remark) in remarks {
        tasks[index].remarks.push(remark.text(ticks));
    }
    Snapshot { tick, tasks }
}

/// What a task inherits from its ancestors and clocks.
#[derive(Clone, Default)]
struct Inherited {
    /// The nearest ancestor that is paused itself.
    paused_ancestor: Option<TaskId>,
    clock_speed: Option<f32>,
    effects: BTreeMap<u64, EffectInfo>,
}

/// Caches `Inherited` by task and clock number, so that a deep family is walked only once.
#[derive(Default)]
struct Ancestry {
    tasks: BTreeMap<u64, Inherited>,
    clocks: BTreeMap<u64, Inherited>,
}

impl Ancestry {
    fn inherited_by(&mut self, task: &TaskRef) -> Inherited {
        let ancestors = std::iter::successors(family::parent(task), |it| family::parent(it));
        let ancestors = ancestors.map(|it| (it.number(), it));
        let mut inherited = hand_down(&mut self.tasks, ancestors, |task, inherited| {
            if is_paused_itself(task) {
                inherited.paused_ancestor = Some(task.id());
            }
            add_effects_on(task, inherited);
        });
        add_effects_on(task, &mut inherited);

        let clocks = task
            .share_clock()
            .and_above()
            .map(|it| (it.id().number, it));
        let mut of_clocks = hand_down(&mut self.clocks, clocks, add_clock);
        inherited.effects.append(&mut of_clocks.effects);
        inherited.clock_speed = of_clocks.clock_speed;
        inherited
    }
}

/// Returns what the first item of `line` passes to its children. In `line`, each item is followed by its parent.
fn hand_down<T>(
    known: &mut BTreeMap<u64, Inherited>,
    line: impl Iterator<Item = (u64, T)>,
    add: impl Fn(&T, &mut Inherited),
) -> Inherited {
    let mut line = line.peekable();
    let unknown = std::iter::from_fn(|| line.next_if(|it| !known.contains_key(&it.0)));
    let unknown = Vec::from_iter(unknown);
    let mut inherited = (line.next()).map_or_else(Inherited::default, |it| known[&it.0].clone());
    for (depth, (number, item)) in unknown.iter().enumerate().rev() {
        add(item, &mut inherited);
        // Keeping the effects of every ancestor would take more room than the snapshot itself.
        if inherited.effects.is_empty() || depth == 0 {
            known.insert(*number, inherited.clone());
        }
    }
    inherited
}

fn add_effects_on(task: &Record, inherited: &mut Inherited) {
    let stacks = task.core().extensions.effects.stacks.borrow();
    (inherited.effects).extend(stacks.on(TargetKind::Task(task.id())));
    if let Some(owner) = family::owner(task) {
        (inherited.effects).extend(stacks.on(TargetKind::Owner(owner)));
    }
}

fn add_clock(clock: &Rc<ClockState>, inherited: &mut Inherited) {
    let (stacks, speed) = (&clock.core().extensions.effects.stacks, clock.time().pace());
    inherited.clock_speed = Some(times(inherited.clock_speed.unwrap_or(1.0), speed));
    (inherited.effects).extend(stacks.borrow().on(TargetKind::Clock(clock.id())));
}

fn is_paused_itself(task: &Record) -> bool {
    pace::own_time(task).is_some_and(|own| own.is_paused())
}

fn describe(task: &Record, inherited: Inherited) -> TaskInfo {
    let (tasks, waits) = (task.core().tasks(), waits_of(task));
    let identity = tasks.identity(task);
    let backoff = waits.iter().find(|wait| wait.kind == WaitKind::Backoff);
    TaskInfo {
        id: identity.task,
        name: identity.name.into(),
        parent: family::parent(task).map(|parent| parent.id()),
        owner: identity.owner,
        priority: Priority::new(task.priority()),
        clock: task.clock().id(),
        status: readings::status(task),
        spawned_at: identity.site,
        progress: tasks.details(task, |details| details.progress),
        speed: pace::own_time(task).map_or(1.0, |own| own.speed().min(MAX_SPEED)),
        clock_speed: inherited.clock_speed.unwrap_or(1.0),
        skipping: task.has(Flags::SKIPPING),
        paused_itself: is_paused_itself(task),
        paused_ancestor: inherited.paused_ancestor,
        clock_paused: task.clock().is_stopped(),
        effects: inherited.effects.into_values().collect(),
        postponed_since: readings::postponement(task).map(|(since, _)| since),
        last_failure: tasks.details(task, |details| details.last_failure.as_deref().cloned()),
        retry_in: backoff.and_then(|wait| wait.left),
        waits,
        remarks: Vec::new(),
    }
}

fn waits_of(task: &Record) -> Vec<WaitInfo> {
    let (now, mut waits) = (pace::wait_time(task), Vec::new());
    note::for_each(task, |_, note| {
        if let Some(kind) = note.kind().filter(|_| note.is_polled()) {
            waits.push(WaitInfo {
                kind,
                made_at: note.site(),
                left: note.is_end_of_wait().then(|| shown_left(note, now)),
                is_gone: note.state() == NoteState::Label && Source(note.at()).is_gone(),
            });
        }
    });
    waits.sort_by_key(|wait| (wait.made_at, wait.left.map(Span::measure), wait.kind as u8));
    waits
}

/// The time left in a wait, rounded to the millisecond.
fn shown_left(note: Note<'_>, now: Moment) -> Span {
    const MILLISECOND: u64 = 1_000_000;
    let (unit, left) = (note.unit(), note.left(now));
    let rounded = left.saturating_add(u64::from(slack(unit, left)) + MILLISECOND / 2);
    match unit {
        Unit::Nanos if left != 0 && note.at() == NEVER => Span::of(unit, NEVER),
        Unit::Nanos if left != 0 => Span::of(unit, (rounded / MILLISECOND).max(1) * MILLISECOND),
        _ => Span::of(unit, left),
    }
}
