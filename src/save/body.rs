//! A script as a task: how it is resumed, captured and restored.
//!
//! Invariant: a script's body is in the table, where a save finds it, for as long as its task's future
//! exists. It is taken out only for the length of a resume.

use std::cell::{Cell, RefCell};
use std::panic::resume_unwind;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll, Wake, Waker};

use super::catalog::{Catalog, ScriptFuture};
use super::runner::{Books, Mode, Runner, Stop};
use super::state::{self, Capture, Restore, Stay};
use super::step::{Held, OpenStep};
use super::subscription::{Subscription, Topics};
use crate::core::task::{Record, spawn};
use crate::core::{Core, Deadline, Options, TaskRef, Ticker};
use crate::image::{Birth, Blob, Bytes, Hold, Open, TaskImage, encode};
use crate::store::table::Table;
use crate::store::trim::Trim;
use crate::values::{Message, Outcome, Private, Site};

/// The scripts of one scheduler.
#[derive(Default)]
pub(crate) struct Scripts {
    /// By the slots of their tasks. A script that a load could not bring back has none.
    pub(super) bodies: RefCell<Table<Option<ScriptBody>, 16>>,
    pub(super) topics: RefCell<Topics>,
}

impl Scripts {
    pub fn trim(&self, trim: &mut Trim) {
        self.bodies.borrow_mut().trim(trim);
    }
}

const FOREIGN_FUTURE: &str = "cotick: this script awaited a future that is not one of its `Script`'s, and \
    so cannot be saved; keep the state of a signal, semaphore or channel in the world and wait with `when`, \
    wait for a task with `ended`, and combine waits with cotick's `race`, `join` and `first_of`";

/// The waker that scripts are polled with. Their own waits never touch it, so whatever does is foreign.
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

pub(super) struct ScriptBody {
    /// `None` until its first resume, unless it has been replayed.
    pub future: Option<ScriptFuture>,
    pub runner: Rc<Runner>,
}

impl ScriptBody {
    pub fn new(core: &Rc<Core>, catalog: Rc<Catalog>, script: usize, argument: Blob) -> Self {
        Self {
            future: None,
            runner: Runner::new(core, catalog, script, argument, (1, 1)),
        }
    }

    #[cold]
    fn make_future(runner: &Runner) -> ScriptFuture {
        let argument = runner.books().argument.clone();
        (runner.catalog.scripts[runner.script].make)(&argument)
            .expect("cotick: a script's argument decoded once, and not again")
    }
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
        let Some(mut body) = bodies.borrow_mut()[self.slot].take() else {
            return Poll::Ready(Ending(Cell::new(None)));
        };
        let (stop, has_tripped) = body.resume();
        // This skips the call that would drop nothing.
        std::mem::forget(bodies.borrow_mut()[self.slot].replace(body));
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

/// How a script has ended. Its panic goes on from here.
#[cold]
fn failure_of(stop: Option<Box<Stop>>) -> Option<Box<Message>> {
    let (halt, poll) = stop.map_or((None, Ok(Poll::Pending)), |stop| (stop.halt, stop.poll));
    match (halt, poll.unwrap_or_else(|panic| resume_unwind(panic))) {
        (Some(halt), _) => Some(Box::new(halt.reason.into())),
        (None, Poll::Pending) => Some(Box::new(FOREIGN_FUTURE.to_owned().into())),
        (None, Poll::Ready(failure)) => failure,
    }
}

impl ScriptBody {
    /// Gives why it has stopped, if it has, and whether it has touched its waker.
    #[inline]
    fn resume(&mut self) -> (Option<Box<Stop>>, bool) {
        let Self { future, runner } = self;
        let future = future.get_or_insert_with(|| Self::make_future(runner));
        let mut books = runner.books();
        books.marks_next = books.journal.has_begun;
        if !books.marks_next {
            (books.journal.has_begun, books.is_edited) = (true, true);
        }
        drop(books);

        let tripwire = &mut *runner.catalog.tripwire.borrow_mut();
        let cx = &mut Context::from_waker(&tripwire.waker);
        let (stop, has_tripped) = (runner.enter(Mode::Live, future, cx), tripwire.is_tripped());
        if has_tripped {
            *tripwire = Tripwire::default();
        }
        (stop, has_tripped)
    }

    /// Adds its task's image.
    #[inline]
    pub fn capture(&self, capture: &Capture<'_>, images: &mut Vec<TaskImage>) {
        let books = &mut *self.runner.books();
        let birth = books.birth(&self.runner, capture.task).clone();
        let image = capture.begin(images, birth, books.encoded(&self.runner.catalog).clone());
        for (_, step) in &books.steps {
            let (key, kind) = (step.key, step.kind);
            match &step.held {
                Held::Deadline(it) => image.add(key, kind, Hold::Deadline(capture.deadline(it))),
                Held::Ticker(it) => image.add(key, kind, Hold::Ticker(capture.ticker(it))),
                _ => add_rare(capture, image, step),
            }
        }
        image.open.sort_unstable_by_key(|open| open.key);
    }
}

impl Books {
    /// Whether its open steps are the ones in `open`. If not, gives a scope in which they differ.
    #[inline]
    pub fn match_with(&self, open: &[Open]) -> Result<(), u32> {
        for (_, step) in &self.steps {
            saved_as(open, step).ok_or(step.key.scope)?;
        }
        match self.steps.len() == open.len() {
            true => Ok(()),
            false => self.has_all_of(open),
        }
    }

    #[cold]
    fn has_all_of(&self, open: &[Open]) -> Result<(), u32> {
        let mut keys = Vec::from_iter(self.steps.iter().map(|(_, step)| step.key));
        keys.sort_unstable();
        let missing = open.iter().find(|it| keys.binary_search(&it.key).is_err());
        missing.map_or(Ok(()), |open| Err(open.key.scope))
    }

    #[inline(always)]
    fn encoded(&mut self, catalog: &Catalog) -> &Bytes {
        if self.is_edited || self.journal.entries.len() != self.encoded_entries {
            self.encode(&mut catalog.buffer.borrow_mut());
        }
        #[cfg(cotick_audit)]
        {
            let mut fresh = Vec::new();
            encode(&self.journal, &mut fresh);
            assert_eq!(*self.encoded, *fresh, "the journal was edited unnoticed");
        }
        &self.encoded
    }

    #[inline(never)]
    fn encode(&mut self, buffer: &mut Vec<u8>) {
        buffer.clear();
        encode(&self.journal, buffer);
        if matches!(self.encoded, Bytes::Short(_)) || *self.encoded != **buffer {
            self.encoded = Bytes::from(&buffer[..]);
        }
        (self.encoded_entries, self.is_edited) = (self.journal.entries.len(), false);
    }

    #[inline(always)]
    fn birth(&mut self, runner: &Runner, task: &Record) -> &Arc<Birth> {
        match &mut self.birth {
            Some(birth) => birth,
            none => none.insert(birth_of(runner, &self.argument, task)),
        }
    }
}

#[cold]
fn birth_of(runner: &Runner, argument: &Blob, task: &Record) -> Arc<Birth> {
    let name = runner.catalog.scripts[runner.script].name.clone();
    state::birth_of(task, Some((name, argument.clone())))
}

#[inline(always)]
fn saved_as<'a>(open: &'a [Open], step: &OpenStep) -> Option<&'a Hold> {
    let saved = match open.len() {
        ..=4 => open.iter().find(|open| open.key == step.key)?,
        _ => &open[open.binary_search_by_key(&step.key, |open| open.key).ok()?],
    };
    (saved.kind == step.kind).then_some(&saved.hold)
}

#[inline(never)]
fn add_rare(capture: &Capture<'_>, image: &mut TaskImage, step: &OpenStep) {
    let hold = match &step.held {
        Held::Tween(tween) => Hold::Tween(capture.deadline(&tween.0), capture.ticker(&tween.1)),
        Held::Subscription(held) => held.1.saved(),
        Held::Undo(_) => Hold::Undo,
        Held::Effect(guard) => Hold::Effect(capture.effect(guard)),
        // Its closure panicked, and the script caught that and kept the future.
        _ => return,
    };
    image.add(step.key, step.kind, hold);
}

impl ScriptBody {
    /// The state of a future follows from its script, its argument and its journal.
    pub fn stays_for(&self, task: &Record, image: &TaskImage) -> Stay {
        let mut books = self.runner.books();
        let (birth, saved) = (books.birth(&self.runner, task), &image.birth);
        if !(Arc::ptr_eq(birth, saved) || birth == saved) {
            return Stay::Not;
        }
        let journal = books.encoded(&self.runner.catalog);
        let is_same = *journal == image.journal && books.match_with(&image.open).is_ok();
        if !is_same {
            return Stay::InNewBody;
        }
        for (_, step) in &mut books.steps {
            if matches!(step.held, Held::Effect(_)) {
                step.held = Held::Nothing;
            }
        }
        Stay::Whole
    }

    pub fn restore_effects(&self, restore: &Restore<'_>, image: &TaskImage) {
        for (_, step) in &mut self.runner.books().steps {
            if let Some(&Hold::Effect(effect)) = saved_as(&image.open, step) {
                step.held = Held::Effect(Box::new(restore.effect(effect, step.site)));
            }
        }
    }

    pub fn restore_waits(&self, restore: &Restore<'_>, image: &TaskImage) {
        for (index, step) in &mut self.runner.books().steps {
            match saved_as(&image.open, step) {
                Some(Hold::Undo) => {
                    _ = self
                        .runner
                        .identity
                        .get_or_init(|| Box::new(restore.0.core().tasks().identity(restore.0)))
                }
                Some(Hold::Effect(_)) | None => {}
                Some(hold) => restore_wait(restore, step, index as u32, hold),
            }
        }
    }
}

/// Sets what a step waits on, and makes that first if the step was replayed.
#[inline(always)]
fn restore_wait(restore: &Restore<'_>, step: &mut OpenStep, index: u32, hold: &Hold) {
    if matches!(step.held, Held::Nothing) {
        let blank = blank_wait(restore, step, hold);
        // This skips the call that would drop nothing.
        std::mem::forget(std::mem::replace(&mut step.held, blank));
    }
    match (&mut step.held, hold) {
        (Held::Deadline(deadline), Hold::Deadline(saved)) => restore.deadline(deadline, *saved),
        (Held::Ticker(ticker), Hold::Ticker(saved)) => restore.ticker(ticker, *saved),
        _ => restore_rare_wait(restore, step, index, hold),
    }
}

/// For a subscription, it is only the deadline.
#[inline(never)]
fn blank_wait(restore: &Restore<'_>, step: &OpenStep, hold: &Hold) -> Held {
    let deadline = Deadline::endless(restore.0.clone(), Some(step.kind.shown_as()), step.site);
    match hold {
        Hold::Tween(..) => {
            let ticker = Ticker(Deadline::endless(restore.0.clone(), None, step.site));
            Held::Tween(Box::new((deadline, ticker)))
        }
        Hold::Ticker(_) => Held::Ticker(Ticker(deadline)),
        _ => Held::Deadline(deadline),
    }
}

#[inline(never)]
fn restore_rare_wait(restore: &Restore<'_>, step: &mut OpenStep, index: u32, hold: &Hold) {
    let subscription = match (&mut step.held, *hold) {
        (Held::Tween(tween), Hold::Tween(end, ticker)) => {
            restore.deadline(&mut tween.0, end);
            return restore.ticker(&mut tween.1, ticker);
        }
        (_, Hold::Topic(topic)) => Subscription::to_topic(restore.0, topic, index),
        (_, Hold::End { task, ticket }) => Subscription::to_end(restore.0, task, Some(ticket)),
        _ => unreachable!("a step's kind says what it holds"),
    };
    let mut held = match std::mem::replace(&mut step.held, Held::Nothing) {
        Held::Deadline(never) => Box::new((never, subscription)),
        Held::Subscription(mut held) => {
            held.1 = subscription;
            held
        }
        _ => unreachable!("a step's kind says what it holds"),
    };
    restore.endless(&mut held.0);
    step.held = Held::Subscription(held);
}
