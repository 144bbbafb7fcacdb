//! `each_tick` for scripts. Their closures go in the same lists as those of ordinary tasks.
//!
//! A closure takes a ticket when it starts. A load starts all closures again, ordered by their group's ticket and then
//! by their own. A closure's result is kept in the journal until its task resumes.

use std::cell::Cell;
use std::future::poll_fn;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, Location, catch_unwind, resume_unwind};
use std::rc::Rc;
use std::task::Poll;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::runner::{Mode, Runner};
use super::step::{Held, Step};
use super::trail::Call;
use super::{Script, value};
use crate::Verdict;
use crate::core::failures::{self, Payload};
use crate::core::task::take_ticket;
use crate::core::{Deadline, TaskRef, WorldType, control};
use crate::each_tick::{Closure, Finder};
use crate::image::{Blob, Hold, Kind, StepKey};
use crate::inspect::Remark;
use crate::values::{Failure, Site};

impl<W: WorldType + ?Sized> Script<W> {
    /// Calls `step` once in every tick, without resuming the script, until it returns `true` or `Some`. It follows the
    /// rules of [`Ctx::each_tick`](crate::Ctx::each_tick).
    ///
    /// A load does not repeat the earlier calls, so `step` cannot change what it captures: keep its counters in the
    /// world. Its result is saved if the script has not yet resumed to take it.
    #[track_caller]
    #[must_use = "dropping this future stops the calls"]
    pub fn each_tick<R, F>(&self, step: F) -> impl Future<Output = R::Found> + Unpin + use<W, R, F>
    where
        R: Verdict<Found: Serialize + DeserializeOwned>,
        F: Fn(&mut W::Of<'_>, Duration) -> R + Sync + 'static,
    {
        let step = move |world: &mut W::Of<'_>, dt| step(world, dt).found();
        start::<W, _, _>(Kind::EachTick, Location::caller(), step, None)
    }
}

/// Makes a step that calls `find` in every tick. Snapshots show `remark` for as long as the step is open.
#[track_caller]
pub(super) fn start<W, T, F>(
    kind: Kind,
    site: Site,
    find: F,
    remark: Option<Rc<dyn Remark>>,
) -> impl Future<Output = T> + Unpin + use<W, T, F>
where
    W: WorldType + ?Sized,
    T: Serialize + DeserializeOwned + 'static,
    F: Fn(&mut W::Of<'_>, Duration) -> Option<T> + 'static,
{
    let mut step = Step::empty(Call::of(kind), site);
    let (runner, key) = (step.runner.clone(), step.key);
    let caller = Caller {
        runner,
        key,
        kind,
        site,
        has_ended: Cell::new(false),
    };
    let mut closure = Box::new(HeldClosure {
        shared: Rc::new(Shared::<W, T, F>(caller, find, PhantomData)),
        calls: Calls::NotStarted,
        remark,
    });
    match step.runner.mode.get() {
        Mode::Live => closure.start(&step.runner.core.running(), None),
        _ => drop(found::<T>(&step)),
    }
    step.held(|held| *held = Held::Closure(closure));
    poll_fn(move |_| -> Poll<T> { step.poll(found) })
}

/// The result of a step's closure, if it has one. A result that no longer decodes as a `T` is a misfit.
fn found<T: Serialize + DeserializeOwned>(step: &Step) -> Option<T> {
    let state = step.runner.state();
    let notes = state.journal.scopes[step.key.scope].notes.as_ref()?;
    let bytes = notes.found.get(&step.key.number)?.clone();
    drop(state);
    step.runner.recover(&bytes, step.key.scope)
}

/// A closure, as its step holds it.
pub(super) struct HeldClosure {
    shared: Rc<dyn Startable>,
    calls: Calls,
    pub remark: Option<Rc<dyn Remark>>,
}

pub(super) enum Calls {
    /// The step was made by a replay, and the load has not yet started the closure.
    NotStarted,
    Started {
        _finder: Finder<()>,
        group: u64,
        ticket: u64,
    },
    /// The closure had its last call before the save. The deadline never comes: it only shows the wait in snapshots.
    Over { _shown: Deadline },
}

impl HeldClosure {
    /// Starts the calls. A load passes the saved `tickets`: the group's, and the closure's own.
    pub fn start(&mut self, task: &TaskRef, tickets: Option<(u64, u64)>) {
        let ticket = tickets.map_or_else(|| take_ticket(task.core()), |(_, ticket)| ticket);
        self.shared.caller().has_ended.set(false);
        let _finder = self.shared.clone().start(task.clone());
        let closures = &task.core().extensions.closures;
        let group = closures.ticket_of_latest_group(tickets.map_or(ticket, |(group, _)| group));
        self.calls = Calls::Started {
            _finder,
            group,
            ticket,
        };
    }

    /// Call this when a load restores a closure that has had its last call.
    pub fn set_over(&mut self, _shown: Deadline) {
        self.shared.caller().has_ended.set(true);
        self.calls = Calls::Over { _shown };
    }

    /// Dropping the returned value stops the calls, and runs deferred work.
    pub fn take_calls(&mut self) -> Calls {
        std::mem::replace(&mut self.calls, Calls::NotStarted)
    }

    pub fn saved(&self) -> Hold {
        match self.calls {
            Calls::Started { group, ticket, .. } if !self.shared.caller().has_ended.get() => {
                Hold::Closure { group, ticket }
            }
            _ => Hold::EndedClosure,
        }
    }

    /// Call this when the step has ended or was dropped. It removes the closure's result from the journal.
    pub fn end(self, runner: &Runner) {
        let Caller { key, has_ended, .. } = self.shared.caller();
        if has_ended.get() && runner.is_live() {
            (runner.state().journal.notes(key.scope).found).remove(&key.number);
        }
    }
}

/// The part of a closure that does not depend on its type.
struct Caller {
    runner: Rc<Runner>,
    key: StepKey,
    kind: Kind,
    site: Site,
    has_ended: Cell<bool>,
}

/// What a step shares with the list that calls its closure.
struct Shared<W: ?Sized, T, F>(Caller, F, PhantomData<fn(*mut W) -> T>);

trait Startable {
    fn caller(&self) -> &Caller;

    fn start(self: Rc<Self>, task: TaskRef) -> Finder<()>;
}

impl<W: ?Sized, T, F> Startable for Shared<W, T, F>
where
    W: WorldType,
    Rc<Self>: Closure<W, ()>,
{
    fn caller(&self) -> &Caller {
        &self.0
    }

    fn start(self: Rc<Self>, task: TaskRef) -> Finder<()> {
        let (kind, site) = (self.0.kind.shown_as(), self.0.site);
        Finder::start::<W, _>(task, self, kind, site)
    }
}

impl<W, T, F> Closure<W, ()> for Rc<Shared<W, T, F>>
where
    W: WorldType + ?Sized,
    T: Serialize + DeserializeOwned + 'static,
    F: Fn(&mut W::Of<'_>, Duration) -> Option<T> + 'static,
{
    const IS_SAVED: bool = true;

    #[inline]
    fn call(&mut self, world: &mut W::Of<'_>, dt: Duration) -> Option<()> {
        let Shared(caller, find, _) = &**self;
        let (runner, inbox) = (&caller.runner, caller.runner.core.inbox());
        let first = inbox.next_number();
        let found = catch_unwind(AssertUnwindSafe(|| {
            find(world, dt).map(|it| value::keep(it, inbox).map(|(bytes, _)| bytes))
        }));
        if inbox.next_number() != first {
            runner.note_started(caller.key.scope, first);
        }
        match found {
            Ok(None) => return None,
            Ok(Some(Ok(bytes))) => caller.keep_found(bytes),
            Ok(Some(Err(error))) => caller.fail(&error),
            Err(panic) => caller.keep_panic(panic),
        }
        caller.has_ended.set(true);
        Some(())
    }
}

impl Caller {
    #[cold]
    fn keep_found(&self, bytes: Blob) {
        let StepKey { scope, number } = self.key;
        (self.runner.state().journal.notes(scope).found).insert(number, bytes);
    }

    #[cold]
    fn fail(&self, error: &value::Error) {
        let task = self.runner.core.running();
        failures::report_for(&task, error.refusal(self.site).into(), false, None);
        control::cancel(&task);
    }

    /// Hands a panic to the innermost `restarting` around the closure. If there is none, the panic fails the task.
    #[cold]
    fn keep_panic(&self, panic: Payload) {
        let state = self.runner.state();
        let mut around = state.journal.scopes.and_around(self.key.scope);
        let restarting = around
            .find(|it| it.kind == Kind::Restarting)
            .map(|it| it.id);
        drop(around);
        drop(state);
        let Some(scope) = restarting else {
            resume_unwind(panic)
        };
        let (core, message) = (
            &self.runner.core,
            failures::absorb(&self.runner.core, panic),
        );
        match &mut self.runner.state().journal.notes(scope).panic {
            Some(_) => {
                failures::report(core, Failure::new(core.running().identity(), message, true))
            }
            none => *none = Some(message.text().as_bytes().into()),
        }
    }
}
