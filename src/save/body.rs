//! A script as a task: how it is resumed and dropped.
//!
//! A script's *body* owns its runner and its future. Invariant: the body is in [`Scripts`], where a save finds it, for
//! as long as its task's future exists.

use std::cell::{Cell, RefCell};
use std::panic::resume_unwind;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll, Wake, Waker};

use super::catalog::{Catalog, ScriptFuture};
use super::journal::Journal;
use super::permits::Lines;
use super::runner::{Mode, Runner, Stop};
use super::step::Held;
use super::subscription::Topics;
use crate::core::task::spawn;
use crate::core::{Core, Options, TaskRef};
use crate::image::Blob;
use crate::store::table::Table;
use crate::store::trim::Trim;
use crate::values::{Message, Outcome, Private, Site};

/// The scripts of one scheduler.
#[derive(Default)]
pub(crate) struct Scripts {
    /// Indexed by task slot. `None` for a script that a load could not restore.
    pub(super) bodies: RefCell<Table<Option<ScriptBody>, 16>>,
    pub(super) topics: RefCell<Topics>,
    pub(super) lines: RefCell<Lines>,
}

impl Scripts {
    pub fn trim(&self, trim: &mut Trim) {
        self.bodies.borrow_mut().trim(trim);
    }
}

const FOREIGN_FUTURE: &str = "cotick: this script awaited a future that is not one of its `Script`'s, and \
    so cannot be saved; keep the state of a signal, semaphore or channel in the world and wait with `when`, \
    wait for a task with `ended`, and combine waits with cotick's `race`, `join` and `first_of`";

/// The waker that scripts are polled with. A script's own waits never clone or call it, so any use of it reveals a
/// foreign future.
pub(super) struct Tripwire {
    was_woken: Arc<Flag>,
    waker: Waker,
}

#[derive(Default)]
struct Flag(AtomicBool);

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Relaxed);
    }
}

impl Default for Tripwire {
    fn default() -> Self {
        let was_woken = Arc::<Flag>::default();
        let waker = was_woken.clone().into();
        Self { was_woken, waker }
    }
}

impl Tripwire {
    #[inline]
    fn is_tripped(&self) -> bool {
        self.was_woken.0.load(Relaxed) || Arc::strong_count(&self.was_woken) > 2
    }
}

/// Owns a script. The runner holds the future, which points back at the runner, so dropping this breaks the cycle.
pub(super) struct ScriptBody {
    pub runner: Rc<Runner>,
}

impl ScriptBody {
    pub fn new(core: &Rc<Core>, catalog: Rc<Catalog>, script: usize, argument: Blob) -> Self {
        let runner = Runner::new(core, catalog, script, argument, Journal::default(), 1);
        Self { runner }
    }
}

impl Drop for ScriptBody {
    #[inline]
    fn drop(&mut self) {
        drop(self.runner.future.take());
        if !self.runner.state().steps.is_empty() {
            leave_lines(&self.runner);
        }
    }
}

/// For steps that were leaked, or moved out of the script: releases their permits, subscriptions and closures.
#[cold]
fn leave_lines(runner: &Runner) {
    let is_listed = |held: &&mut Held| {
        matches!(
            held,
            Held::Permit(_) | Held::Subscription(_) | Held::Closure(_)
        )
    };
    let mut state = runner.state();
    let listed = state
        .steps
        .iter_mut()
        .map(|(_, step)| &mut step.held)
        .filter(is_listed);
    let listed = Vec::from_iter(listed.map(|held| std::mem::replace(held, Held::Nothing)));
    drop(state);
    listed.into_iter().for_each(|held| held.let_go(runner));
}

/// The future of a script's task.
struct ScriptTask {
    core: Rc<Core>,
    slot: u32,
}

/// The message of a script's failure, if it has failed.
struct Ending(Cell<Option<Box<Message>>>);

impl Outcome for Ending {
    fn failure_message(&self, _: Private) -> Option<Message> {
        self.0.take().map(|message| *message)
    }
}

pub(super) fn admit(
    core: &Rc<Core>,
    options: Options,
    site: Site,
    body: Option<ScriptBody>,
) -> TaskRef {
    spawn::admit(core, options, site, |task| {
        let (core, slot) = (core.clone(), task.slot());
        *core.extensions.scripts.bodies.borrow_mut().occupy(slot) = body;
        let future = ScriptTask { core, slot };
        || future
    })
}

impl Future for ScriptTask {
    type Output = Ending;

    fn poll(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Ending> {
        let bodies = &self.core.extensions.scripts.bodies;
        let Some(runner) = (bodies.borrow_mut()[self.slot].as_ref()).map(|it| it.runner.clone())
        else {
            return Poll::Ready(Ending(Cell::new(None)));
        };
        let mut future = runner.future.take().unwrap_or_else(|| make_future(&runner));
        let (stop, has_tripped) = resume(&runner, &mut future);
        // The old value is `None`. Forgetting it saves the call to its destructor.
        std::mem::forget(runner.future.replace(Some(future)));
        match stop.is_some() || has_tripped {
            true => Poll::Ready(Ending(Cell::new(failure_of(stop)))),
            false => Poll::Pending,
        }
    }
}

impl Drop for ScriptTask {
    fn drop(&mut self) {
        let body = (self.core.extensions.scripts.bodies.borrow_mut()).remove(self.slot);
        drop(body);
    }
}

/// Returns the failure message of a script that has stopped, if it failed. If it panicked, this resumes the panic.
#[cold]
fn failure_of(stop: Option<Box<Stop>>) -> Option<Box<Message>> {
    let (halt, poll) = stop.map_or((None, Ok(Poll::Pending)), |stop| (stop.halt, stop.poll));
    match (halt, poll.unwrap_or_else(|panic| resume_unwind(panic))) {
        (Some(halt), _) => Some(Box::new(halt.reason.into())),
        (None, Poll::Pending) => Some(Box::new(FOREIGN_FUTURE.to_owned().into())),
        (None, Poll::Ready(failure)) => failure,
    }
}

#[cold]
fn make_future(runner: &Runner) -> ScriptFuture {
    let argument = runner.state().argument.clone();
    (runner.catalog.scripts[runner.script].make)(&argument)
        .expect("cotick: a script's argument decoded once, and not again")
}

/// Polls the script once. Returns why it has stopped, if it has, and whether anything used the tripwire.
#[inline]
fn resume(runner: &Rc<Runner>, future: &mut ScriptFuture) -> (Option<Box<Stop>>, bool) {
    runner.state().journal.begin_resume();
    let tripwire = &mut *runner.catalog.tripwire.borrow_mut();
    let cx = &mut Context::from_waker(&tripwire.waker);
    let (stop, has_tripped) = (runner.enter(Mode::Live, future, cx), tripwire.is_tripped());
    if has_tripped {
        *tripwire = Tripwire::default();
    }
    (stop, has_tripped)
}
