//! A *step* is one await or one guard of a script. It is *open* from when it is made until it ends or is dropped.
//!
//! The future holds only an index. What the step waits on is in the runner, where a save reads it and a load sets it. A
//! scope is a step too, but it waits on nothing, so the runner does not list it.
//!
//! Invariant: in a replay, a step holds nothing that the scheduler knows of. A live step always holds something between
//! two resumes.

use std::cell::RefMut;
use std::rc::Rc;
use std::task::Poll;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::each_tick::HeldClosure;
use super::guards::UndoCall;
use super::permits::Place;
use super::runner::{LONG, Made, Mode, RunState, Runner, Setting};
use super::subscription::Subscription;
use super::trail::Call;
use crate::core::{Deadline, Ticker};
use crate::effects::EffectGuard;
use crate::flow::{Animation, pending_arm};
use crate::image::{Blob, Event, Kind, StepKey};
use crate::values::Site;

/// What an open step holds. The large variants are boxed, so that a plain wait is cheap to move.
pub(super) enum Held {
    Nothing,
    /// In a replay: the topic, the task or the length that this build's code asks for.
    Asked(u64),
    Deadline(Deadline),
    Tween(Box<Animation>),
    Ticker(Ticker),
    /// The deadline never comes: it only shows the wait in snapshots.
    Subscription(Box<(Deadline, Subscription)>),
    Undo(UndoCall),
    Effect(Box<EffectGuard>),
    Closure(Box<HeldClosure>),
    Permit(Box<Place>),
}

/// The index of an open step that has no [`OpenStep`]. That is a scope, which the journal describes in full.
const UNLISTED: u32 = u32::MAX;

pub(super) struct OpenStep {
    pub key: StepKey,
    pub kind: Kind,
    pub site: Site,
    pub held: Held,
}

pub(super) struct Step {
    pub runner: Rc<Runner>,
    /// The index of its [`OpenStep`]. `None` once it has ended.
    index: Option<u32>,
    pub key: StepKey,
    pub kind: Kind,
    pub site: Site,
}

impl Step {
    /// Makes the next step of the current script. `hold` is called only if the script is live.
    #[inline(always)]
    #[track_caller]
    pub fn new(call: Call<Kind>, site: Site, hold: impl FnOnce(&Runner) -> Held) -> Self {
        let (runner, kind) = (Runner::current(), call.what);
        runner.count(Made::Step, site);
        let held = match runner.is_live() {
            true => hold(&runner),
            false => Held::Nothing,
        };
        let mut state = runner.state();
        let key = state.begin_step(runner.scope.get(), call);
        let index = state.steps.insert(OpenStep {
            key,
            kind,
            site,
            held,
        });
        drop(state);
        Self {
            runner,
            index: Some(index as u32),
            key,
            kind,
            site,
        }
    }

    #[inline(never)]
    #[track_caller]
    pub fn empty(call: Call<Kind>, site: Site) -> Self {
        Self::new(call, site, |_| Held::Nothing)
    }

    /// In a replay, records the topic, the task or the length that the code asks for.
    pub fn asking(self, number: u64) -> Self {
        if self.runner.mode.get() == Mode::Replaying {
            self.held(|held| *held = Held::Asked(number));
        }
        self
    }

    /// Makes a step that has no [`OpenStep`] until it is [listed](Self::list).
    #[inline]
    #[track_caller]
    pub fn unlisted(kind: Kind, site: Site) -> Self {
        let runner = Runner::current();
        runner.count(Made::Step, site);
        let key = runner
            .state()
            .begin_step(runner.scope.get(), Call::of(kind));
        Self {
            runner,
            index: Some(UNLISTED),
            key,
            kind,
            site,
        }
    }

    /// Adds or removes the step's [`OpenStep`]. A replay fits only if the save has every listed step.
    #[inline(always)]
    pub fn list(&mut self, is_listed: bool) {
        if is_listed == (self.index() == UNLISTED) {
            self.toggle_listing();
        }
    }

    #[cold]
    fn toggle_listing(&mut self) {
        let (key, kind, site, held) = (self.key, self.kind, self.site, Held::Nothing);
        let steps = &mut self.runner.state().steps;
        self.index = Some(match self.index() {
            UNLISTED => steps.insert(OpenStep {
                key,
                kind,
                site,
                held,
            }) as u32,
            index => {
                steps.remove(index as usize);
                UNLISTED
            }
        });
    }

    #[inline]
    pub fn index(&self) -> u32 {
        (self.index).expect("cotick: a script's await was polled after its end")
    }

    #[inline]
    pub fn has_ended(&self) -> bool {
        self.index.is_none()
    }

    /// Calls `visit` on what the step holds. `visit` must not run user code.
    #[inline(always)]
    pub fn held<R>(&self, visit: impl FnOnce(&mut Held) -> R) -> R {
        visit(&mut self.runner.state().steps[self.index() as usize].held)
    }

    /// Polls an await. If the script is live, `live` returns the result, or `None` to stay pending.
    #[inline(always)]
    pub fn poll<T>(&mut self, live: impl FnOnce(&Self) -> Option<T>) -> Poll<T>
    where
        T: Serialize + DeserializeOwned,
    {
        let value = match self.runner.is_live() {
            true if pending_arm::get() => {
                self.runner.halt_foreign_combinator(self.site);
                None
            }
            true => {
                let value = live(self);
                pending_arm::replace(value.is_none());
                value.and_then(|value| self.give(value))
            }
            false => self.replay(),
        };
        value.map_or(Poll::Pending, Poll::Ready)
    }

    #[inline]
    fn give<T: Serialize + DeserializeOwned>(&mut self, value: T) -> Option<T> {
        let (bytes, value) = self.runner.keep(value, self.site)?;
        self.end_with(bytes);
        Some(value)
    }

    #[inline(never)]
    fn end_with(&mut self, value: Blob) {
        let mut state = self.runner.state();
        let scope = (state.journal).push(self.key, self.kind, || Event::Gave(value));
        scope.open_steps = scope.open_steps.saturating_sub(1);
        let is_long = state.journal.entries.len() >= LONG;
        let index = self.index();
        self.index = None;
        remove_step(&self.runner, state, index);
        if is_long {
            self.runner.check_length(self.site);
        }
    }

    /// Adds a journal entry for a scope or a guard.
    pub fn record(&self, event: Event) {
        self.runner
            .state()
            .journal
            .push_any(self.key, self.kind, event);
        self.runner.check_length(self.site);
    }

    /// Makes the outer scope go on counting this step as open, so that its round cannot end.
    pub fn leave_open(&mut self) {
        self.index.take_if(|index| *index == UNLISTED);
    }

    #[inline(never)]
    fn replay<T: Serialize + DeserializeOwned>(&mut self) -> Option<T> {
        if self.runner.polled_mode() != Mode::Replaying {
            return None;
        }
        let Event::Gave(bytes) = self.runner.take_event(self.key, self.kind)? else {
            return None;
        };
        let value = self.runner.recover(&bytes, self.key.scope)?;
        self.end();
        Some(value)
    }

    /// Releases what the step holds. If that is an undo, it runs.
    #[inline(never)]
    pub fn end(&mut self) {
        let (Some(index), mut state) = (self.index.take(), self.runner.state()) else {
            return;
        };
        if let Some(scope) = state.journal.scopes.get_mut(self.key.scope) {
            scope.open_steps = scope.open_steps.saturating_sub(1);
        }
        if index != UNLISTED {
            remove_step(&self.runner, state, index);
        }
    }
}

#[inline(always)]
fn remove_step(runner: &Runner, mut state: RefMut<'_, RunState>, index: u32) {
    match state.steps.remove(index as usize).held {
        Held::Deadline(deadline) => {
            drop(state);
            drop(deadline);
        }
        Held::Nothing => {}
        other => {
            drop(state);
            other.let_go(runner);
        }
    }
}

impl Held {
    #[inline(never)]
    pub fn let_go(self, runner: &Runner) {
        match self {
            Self::Closure(closure) => closure.end(runner),
            Self::Permit(place) => place.leave(&runner.core),
            Self::Subscription(held) => held.1.end(&runner.core),
            Self::Undo(undo) => {
                let _mode = Setting::new(&runner.mode, Mode::InClosure);
                undo.run_for(runner);
            }
            _ => {}
        }
    }
}

impl RunState {
    /// Numbers the next step of a scope, adds it to the trail, and counts it as open.
    #[inline(always)]
    fn begin_step(&mut self, scope: u32, call: Call<Kind>) -> StepKey {
        let scope = &mut self.journal.scopes[scope];
        scope.trail = call.added_to(scope.trail);
        let key = StepKey {
            scope: scope.id,
            number: scope.next_step,
        };
        (scope.next_step, scope.open_steps) = (key.number.wrapping_add(1), scope.open_steps + 1);
        key
    }
}

impl Drop for Step {
    #[inline]
    fn drop(&mut self) {
        if self.index.is_some() {
            self.end();
        }
    }
}
