//! Converts what a script's open steps hold, such as deadlines, effects and permits, to an image and back.

use std::sync::Arc;

use super::body::ScriptBody;
use super::each_tick::Calls;
use super::permits::Place;
use super::replay::saved_as;
use super::runner::{RunState, Runner};
use super::state::{self, Capture, Restore, Stay};
use super::step::{Held, OpenStep};
use super::subscription::Subscription;
use crate::core::task::Record;
use crate::core::{Deadline, TaskRef, Ticker};
use crate::flow::Animation;
use crate::image::{Birth, Blob, Hold, TaskImage};

/// A closure that a load has yet to start: its group's ticket, its own ticket, and the index of its step.
pub(super) type DueClosure = ((u64, u64), u32);

impl ScriptBody {
    /// Appends the image of the script's task to `images`.
    #[inline]
    pub fn capture(&self, capture: &Capture<'_>, images: &mut Vec<TaskImage>) {
        let state = &mut *self.runner.state();
        let birth = state.birth(&self.runner, capture.task).clone();
        let journal = state.journal.encoded(&self.runner.catalog.buffer).clone();
        let image = capture.begin(images, birth, journal);
        for (_, step) in &state.steps {
            let (key, kind) = (step.key, step.kind);
            match &step.held {
                Held::Deadline(it) => image.add(key, kind, Hold::Deadline(capture.deadline(it))),
                Held::Ticker(it) => image.add(key, kind, Hold::Ticker(capture.ticker(it))),
                Held::Closure(it) => image.add(key, kind, it.saved()),
                _ => add_rare(capture, image, step),
            }
        }
        if !image.open.is_sorted_by_key(|open| open.key) {
            image.open.sort_unstable_by_key(|open| open.key);
        }
    }

    /// Decides how much of this live task a load can reuse for `image`. A future's state follows from its script, its
    /// argument and its journal, so it can stay if those are the same. In that case this also drops the script's
    /// effects, and moves the registrations of its closures to `calls`.
    pub fn stays_for(&self, task: &Record, image: &TaskImage, calls: &mut Vec<Calls>) -> Stay {
        let mut state = self.runner.state();
        let (birth, saved) = (state.birth(&self.runner, task), &image.birth);
        if !(Arc::ptr_eq(birth, saved) || birth == saved) {
            return Stay::Not;
        }
        let journal = state.journal.encoded(&self.runner.catalog.buffer);
        if !(*journal == image.journal && state.has_open_steps(&image.open)) {
            return Stay::InNewBody;
        }
        for (_, step) in &mut state.steps {
            match &mut step.held {
                Held::Effect(_) => step.held = Held::Nothing,
                Held::Closure(closure) => calls.push(closure.take_calls()),
                _ => {}
            }
        }
        Stay::Whole
    }

    pub fn restore_effects(&self, restore: &Restore<'_>, image: &TaskImage) {
        for (_, step) in &mut self.runner.state().steps {
            if let Some(&Hold::Effect(effect)) = saved_as(&image.open, step) {
                step.held = Held::Effect(Box::new(restore.effect(effect, step.site)));
            }
        }
    }

    /// Restores the script's waits. Each closure is passed to `due`, for [`start_closure`](Self::start_closure).
    pub fn restore_waits(
        &self,
        restore: &Restore<'_>,
        image: &TaskImage,
        mut due: impl FnMut(DueClosure),
    ) {
        for (index, step) in &mut self.runner.state().steps {
            let identity = || Box::new(restore.0.core().tasks().identity(restore.0));
            match saved_as(&image.open, step) {
                Some(Hold::Undo) => _ = self.runner.identity.get_or_init(identity),
                Some(&Hold::Closure { group, ticket }) => due(((group, ticket), index as u32)),
                Some(Hold::Effect(_)) | None => {}
                Some(hold) => restore_wait(restore, step, index as u32, hold),
            }
        }
    }

    pub fn start_closure(&self, task: &TaskRef, (tickets, index): DueClosure) {
        if let Held::Closure(closure) = &mut self.runner.state().steps[index as usize].held {
            closure.start(task, Some(tickets));
        }
    }
}

impl RunState {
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

#[inline(never)]
fn add_rare(capture: &Capture<'_>, image: &mut TaskImage, step: &OpenStep) {
    let hold = match &step.held {
        Held::Tween(it) => Hold::MeasuredTween(
            capture.deadline(&it.end),
            capture.ticker(&it.ticker),
            it.length,
        ),
        Held::Subscription(held) => {
            (held.1.awaited_task()).inspect(|&awaited| capture.wake_if_unsaved(image, awaited));
            held.1.saved()
        }
        Held::Undo(_) => Hold::Undo,
        Held::Effect(guard) => Hold::Effect(capture.effect(guard)),
        Held::Permit(place) => Hold::Permit(place.saved(capture.task.core())),
        // The step's closure panicked, and the script caught the panic and kept the future. It holds nothing to save.
        _ => return,
    };
    image.add(step.key, step.kind, hold);
}

/// Sets a step's wait to the saved state. A replayed step has no wait yet, so this makes one first.
#[inline(always)]
fn restore_wait(restore: &Restore<'_>, step: &mut OpenStep, index: u32, hold: &Hold) {
    if matches!(step.held, Held::Nothing) {
        let blank = match hold {
            Hold::Deadline(_) => Held::Deadline(blank_wait(restore, step)),
            Hold::Ticker(_) => Held::Ticker(Ticker(blank_wait(restore, step))),
            _ => Held::Nothing,
        };
        // The old value is `Nothing`. Forgetting it saves the call to its destructor.
        std::mem::forget(std::mem::replace(&mut step.held, blank));
    }
    match (&mut step.held, hold) {
        (Held::Deadline(deadline), Hold::Deadline(saved)) => restore.deadline(deadline, *saved),
        (Held::Ticker(ticker), Hold::Ticker(saved)) => restore.ticker(ticker, *saved),
        _ => restore_rare_wait(restore, step, index, hold),
    }
}

#[inline(never)]
fn blank_wait(restore: &Restore<'_>, step: &OpenStep) -> Deadline {
    Deadline::endless(restore.0.clone(), step.kind.shown_as(), step.site)
}

/// The topic or the awaited task comes from this build's code. Everything else is restored as it was saved.
#[inline(never)]
fn restore_rare_wait(restore: &Restore<'_>, step: &mut OpenStep, index: u32, hold: &Hold) {
    let task = restore.0;
    let asked = match step.held {
        Held::Asked(number) => Some(number),
        _ => None,
    };
    let shown = |step: &OpenStep| {
        let mut never = blank_wait(restore, step);
        restore.endless(&mut never);
        never
    };
    let subscription = match *hold {
        Hold::Topic(topic) => Subscription::to_topic(task, asked.unwrap_or(topic), Some(0), index),
        Hold::Listener { topic, ticket } => {
            Subscription::to_topic(task, asked.unwrap_or(topic), Some(ticket), index)
        }
        Hold::End {
            task: awaited,
            ticket,
        } => Subscription::to_end(task, asked.unwrap_or(awaited), Some(ticket)),
        Hold::Permit(saved) => {
            return step.held = Held::Permit(Box::new(Place::new(task, saved, index)));
        }
        Hold::EndedClosure => {
            let never = shown(step);
            if let Held::Closure(closure) = &mut step.held {
                closure.set_over(never);
            }
            return;
        }
        Hold::Tween(end, ticker) | Hold::MeasuredTween(end, ticker, _) => {
            if !matches!(step.held, Held::Tween(_)) {
                step.held = Held::Tween(Box::new(Animation {
                    end: blank_wait(restore, step),
                    ticker: Ticker(Deadline::endless(task.clone(), None, step.site)),
                    length: asked.unwrap_or(0).max(1),
                }));
            }
            if let Held::Tween(animation) = &mut step.held {
                restore.deadline(&mut animation.end, end);
                restore.ticker(&mut animation.ticker, ticker);
                if let Hold::MeasuredTween(.., length) = *hold {
                    animation.length = length;
                }
            }
            return;
        }
        _ => unreachable!("a step's kind says what it holds"),
    };
    match &mut step.held {
        Held::Subscription(held) => {
            held.1 = subscription;
            restore.endless(&mut held.0);
        }
        _ => step.held = Held::Subscription(Box::new((shown(step), subscription))),
    }
}
