//! Spawns ordinary tasks, and traces their resumes and outcomes.

use std::borrow::Cow;
use std::future::poll_fn;

use super::acts::{self, Actor, Ending, Running};
use super::checks::Record;
use super::convert;
use super::cotick::{Outcome, Owner, Progress, Status, Task, TaskError, TaskId};
use super::stage::{Caller, Ctx, clock, home, memory, stage, work};
use super::traps::{Probe, Wide, on_drop};
use crate::allowed::{self, Allowed};
use crate::program::{Block, HandleCall, Recipe, Returns, Route, Setting, Who};
use crate::trace::note;

/// Once there have been so many tasks, further ordinary ones are left out.
const MOST_TASKS: usize = 900;

/// Once there have been so many tasks, further scripts are left out, as are a saveable program's timers.
const MOST_SAVED_TASKS: usize = 80;

/// Sets the options that the two task builders share.
macro_rules! configured {
    ($builder:expr, $recipe:expr, $parent:expr) => {{
        let mut builder = $builder;
        if let Some(priority) = $recipe.priority {
            builder = builder.priority(super::cotick::Priority::new(priority));
        }
        if let Some(owner) = $recipe.owner {
            builder = builder.owner(Owner::new(owner.into()));
        }
        if let Some(slot) = $recipe.clock {
            builder = builder.clock(clock(slot));
        }
        if let Some(parent) = $parent {
            builder = builder.child_of(parent);
        }
        builder
    }};
}
pub(super) use configured;

pub fn has_room_for_saved_task() -> bool {
    memory(|memory| memory.tasks.len()) < MOST_SAVED_TASKS
}

/// Ends the comparison if the release may treat the spawn that follows differently.
pub fn allow_for_spawn(caller: Caller, route: Route, names_clock: bool, names_parent: bool) {
    let has_clocks = home(caller.home).ledger.clocks().len() > 1;
    if stage().undo_depth.get() > 0 && has_clocks && !names_clock {
        allowed::meet(Allowed::UndoSpawns);
    }
    let queued = memory(|memory| {
        memory.queued_spawns[caller.home] += u32::from(route == Route::Remote);
        memory.queued_spawns[caller.home]
    });
    let spawned = memory(|memory| memory.tasks.len() as u32);
    for setting in &stage().program.settings {
        match *setting {
            Setting::MaxTasks(most) if queued > most => allowed::meet(Allowed::FullQueue),
            Setting::MaxTasks(most) if spawned > most && queued > 0 && names_parent => {
                allowed::meet(Allowed::RefusedOnAdmission);
            }
            _ => {}
        }
    }
}

/// Lists a new task in the game's memory. `spawn` gets its place there.
pub fn enlist(spawn: impl FnOnce(usize) -> TaskId) -> TaskId {
    let place = memory(|memory| {
        memory.tasks.push(None);
        memory.tasks.len() - 1
    });
    let id = spawn(place);
    note!("  t{place} is {id}");
    memory(|memory| memory.tasks.get_mut(place).map(|it| *it = Some(id)));
    id
}

/// Some names are `String`s, and some are not.
pub fn name(place: usize) -> Cow<'static, str> {
    if place % 3 == 1 {
        format!("t{place}").into()
    } else {
        "named".into()
    }
}

pub fn spawn(caller: Caller, recipe: Recipe, body: Block) {
    match recipe.returns {
        _ if memory(|memory| memory.tasks.len()) >= MOST_TASKS => {}
        Returns::Unit => spawn_returning::<()>(caller, recipe, body),
        Returns::Result => spawn_returning::<Result<Probe, Probe>>(caller, recipe, body),
        Returns::Wide => spawn_returning::<Result<Wide, Probe>>(caller, recipe, body),
    }
}

fn spawn_returning<O: Returned>(caller: Caller, recipe: Recipe, body: Block) {
    let (home, parent) = (
        home(caller.home),
        recipe.parent.and_then(|who| caller.task(who)),
    );
    let is_bare = (recipe.priority, recipe.owner, recipe.clock, parent) == (None, None, None, None);
    allow_for_spawn(
        caller,
        recipe.route,
        recipe.clock.is_some(),
        parent.is_some(),
    );
    enlist(|place| {
        let probe = Probe::new("task", place as u64);
        let (index, record) = home.ledger.add_record(recipe, parent, &probe);
        let me = Caller {
            me: Some(place),
            ..caller
        };
        let start = move |cx| attempt::<O>(cx, me, index, probe, body);
        macro_rules! launch {
            ($it:expr) => {
                match recipe.restarts {
                    None if is_bare && place.is_multiple_of(3) => $it.spawn(start),
                    None => configured!($it.task(name(place)), recipe, parent).spawn(start),
                    Some(delays) => configured!($it.task(name(place)), recipe, parent)
                        .spawn_restarting(convert::backoff(delays), start),
                }
            };
        }
        if recipe.route == Route::Remote {
            let id = launch!(home.remote());
            record.id.set(Some(id));
            return id;
        }
        let task = launch!(home.cx());
        let id = task.id();
        record.id.set(Some(id));
        if recipe.keeps_handle {
            record.handle.replace(Some(Box::new(task)));
        }
        id
    });
}

async fn attempt<O: Returned>(
    cx: Ctx,
    caller: Caller,
    record: usize,
    probe: Probe,
    body: Block,
) -> O {
    let record = home(caller.home).ledger.nth_record(record);
    record.probe.set(probe.number);
    let actor = Actor::task(caller);
    let ending = watched(&cx, &actor, &record, acts::run(&actor, &body, 0)).await;
    O::of(ending)
}

/// Traces and checks each resume.
fn watched<'a>(
    cx: &'a Ctx,
    actor: &'a Actor,
    record: &'a Record,
    mut body: Running<'a>,
) -> Running<'a> {
    // Cloning a restarting task's closure runs user code, which may stop the task before this is polled.
    let mut is_checked = record.recipe.restarts.is_none();
    Box::pin(poll_fn(move |context| {
        let (stage, skipping) = (stage(), if cx.is_skipping() { ", skipping" } else { "" });
        note!(
            "{} resumes in tick {}, now {:?}, dt {:?}{skipping}",
            actor.path,
            cx.ticks(),
            cx.now(),
            actor.caller.dt()
        );
        if std::mem::replace(&mut is_checked, true) {
            record.check_may_run(cx);
            assert!(
                record
                    .status()
                    .is_none_or(|status| status == Status::Running)
            );
        }
        for setting in &stage.program.settings {
            if let Setting::ResumeCost(cost) = setting {
                work(*cost);
            }
        }
        let outer = stage.running.replace(Some(record.probe.get()));
        let _leave = on_drop(|| stage.running.set(outer));
        body.as_mut().poll(context)
    }))
}

pub fn use_handle(caller: Caller, call: HandleCall, who: Who) {
    let home = home(caller.home);
    let Some(record) = caller.task(who).and_then(|task| home.ledger.record(task)) else {
        return;
    };
    let Some(handle) = record.handle.take() else {
        return;
    };
    match call {
        HandleCall::Drop => return,
        HandleCall::Cancel => {
            record.is_cancelled.set(true);
            handle.cancel();
        }
        HandleCall::TryTake => {
            if let Some(outcome) = handle.try_take() {
                return note!("  takes {outcome}");
            }
        }
    }
    record.handle.replace(Some(handle));
}

/// What a task returns.
trait Returned: Outcome + 'static {
    fn of(ending: Ending) -> Self;
    fn value(&self) -> u64;
}

impl Returned for () {
    fn of(_: Ending) {}

    fn value(&self) -> u64 {
        10
    }
}

impl From<Probe> for Wide {
    fn from(probe: Probe) -> Self {
        Self(probe)
    }
}

impl<T: From<Probe> + 'static> Returned for Result<T, Probe> {
    fn of(ending: Ending) -> Self {
        ending
            .map(|sum| Probe::new("outcome", sum).into())
            .map_err(|_| Probe::new("error", 0))
    }

    fn value(&self) -> u64 {
        if self.is_ok() { 20 } else { 30 }
    }
}

/// A `Task` of any type, which gives its outcome as a number.
pub trait Handle {
    fn status(&self) -> Status;
    fn progress(&self) -> Option<Progress>;
    fn cancel(&self);
    fn try_take(&self) -> Option<u64>;
    fn join(self: Box<Self>) -> Running<'static, u64>;
}

impl<O: Returned> Handle for Task<O> {
    fn status(&self) -> Status {
        self.status()
    }

    fn progress(&self) -> Option<Progress> {
        self.progress()
    }

    fn cancel(&self) {
        self.cancel();
    }

    fn try_take(&self) -> Option<u64> {
        self.try_take().map(number)
    }

    fn join(self: Box<Self>) -> Running<'static, u64> {
        Box::pin(async { number(self.await) })
    }
}

fn number(outcome: Result<impl Returned, TaskError>) -> u64 {
    match outcome {
        Ok(returned) => returned.value(),
        Err(it) => {
            u64::from(it.is_cancelled())
                + 2 * u64::from(it.is_panic())
                + 4 * u64::from(it.is_refused())
        }
    }
}
