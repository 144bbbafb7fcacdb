//! One await or guard of a script, from its making to its end.
//!
//! A future holds only an index. What the step waits on is in the script's state, where a save finds it,
//! and where a load sets it. A scope is a step that waits on nothing, and has no place there.
//!
//! Invariant: a step holds nothing in a replay but an undo's name, and always something between two
//! resumes once it is live.

use std::cell::RefMut;
use std::rc::Rc;
use std::task::Poll;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::guards::UndoCall;
use super::runner::{Books, Made, Mode, Runner, Setting};
use super::subscription::Subscription;
use crate::core::{Deadline, Ticker};
use crate::effects::EffectGuard;
use crate::image::{Blob, Event, Kind, StepKey};
use crate::values::Site;

/// The large ones are boxed, so that a plain wait moves little.
pub(super) enum Held {
    Nothing,
    Deadline(Deadline),
    Tween(Box<(Deadline, Ticker)>),
    Ticker(Ticker),
    /// The deadline never comes, and shows the wait in snapshots.
    Subscription(Box<(Deadline, Subscription)>),
    Undo(UndoCall),
    Effect(Box<EffectGuard>),
}

/// The index of a step that is open, and has no [`OpenStep`]: a scope, of which the journal tells all.
const UNLISTED: u32 = u32::MAX;

pub(super) struct OpenStep {
    pub key: StepKey,
    pub kind: Kind,
    pub site: Site,
    pub held: Held,
}

pub(super) struct Step {
    pub runner: Rc<Runner>,
    /// Of its [`OpenStep`], until it has ended.
    index: Option<u32>,
    pub key: StepKey,
    pub kind: Kind,
    pub site: Site,
}

impl Step {
    /// The next step of the current script. `hold` is called only if that is live.
    #[inline(always)]
    #[track_caller]
    pub fn new(kind: Kind, site: Site, hold: impl FnOnce(&Runner) -> Held) -> Self {
        let runner = Runner::current();
        runner.count(Made::Step, site);
        let held = match runner.is_live() {
            true => hold(&runner),
            false => Held::Nothing,
        };
        let mut books = runner.books();
        let key = books.begin_step(runner.scope.get());
        let index = books.steps.insert(OpenStep {
            key,
            kind,
            site,
            held,
        });
        drop(books);
        Self {
            runner,
            index: Some(index as u32),
            key,
            kind,
            site,
        }
    }

    /// One that holds nothing yet.
    #[inline(never)]
    #[track_caller]
    pub fn empty(kind: Kind, site: Site) -> Self {
        Self::new(kind, site, |_| Held::Nothing)
    }

    /// One that has no [`OpenStep`] until it is [listed](Self::list).
    #[inline]
    #[track_caller]
    pub fn unlisted(kind: Kind, site: Site) -> Self {
        let runner = Runner::current();
        runner.count(Made::Step, site);
        let key = runner.books().begin_step(runner.scope.get());
        Self {
            runner,
            index: Some(UNLISTED),
            key,
            kind,
            site,
        }
    }

    /// Gives it an [`OpenStep`], which a save must have too if a replay is to fit, or takes that away.
    #[inline(always)]
    pub fn list(&mut self, is_listed: bool) {
        if is_listed == (self.index() == UNLISTED) {
            self.toggle_listing();
        }
    }

    #[cold]
    fn toggle_listing(&mut self) {
        let (key, kind, site, held) = (self.key, self.kind, self.site, Held::Nothing);
        let steps = &mut self.runner.books().steps;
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

    /// Shows `visit` what it holds. It may run no user code.
    #[inline(always)]
    pub fn held<R>(&self, visit: impl FnOnce(&mut Held) -> R) -> R {
        visit(&mut self.runner.books().steps[self.index() as usize].held)
    }

    /// Polls an await. If the script is live, `live` says whether it ends, and with what.
    #[inline(always)]
    pub fn poll<T>(&mut self, live: impl FnOnce(&Self) -> Option<T>) -> Poll<T>
    where
        T: Serialize + DeserializeOwned,
    {
        let value = match self.runner.is_live() {
            true => live(self).and_then(|value| self.give(value)),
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
        let mut books = self.runner.books();
        books.push(self.key, self.kind, || Event::Gave(value));
        if books.is_long() {
            drop(books);
            self.runner.warn_if_long();
            return self.end();
        }
        if let Some(index) = self.index.take() {
            end_step(&self.runner, books, self.key.scope, index);
        }
    }

    #[inline(never)]
    fn replay<T: DeserializeOwned>(&mut self) -> Option<T> {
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

    /// Lets go of what it holds. That runs an undo.
    #[inline(never)]
    pub fn end(&mut self) {
        if let Some(index) = self.index.take() {
            end_step(&self.runner, self.runner.books(), self.key.scope, index);
        }
    }
}

#[inline(always)]
fn end_step(runner: &Runner, mut books: RefMut<'_, Books>, scope: u32, index: u32) {
    if let Some(scope) = books.open_scope(scope) {
        scope.open_steps = scope.open_steps.saturating_sub(1);
    }
    if index == UNLISTED {
        return;
    }
    match books.steps.remove(index as usize).held {
        Held::Deadline(deadline) => {
            drop(books);
            drop(deadline);
        }
        Held::Nothing => {}
        other => {
            drop(books);
            other.let_go(runner);
        }
    }
}

impl Held {
    #[inline(never)]
    fn let_go(self, runner: &Runner) {
        match self {
            Self::Subscription(held) => held.1.end(&runner.core),
            Self::Undo(undo) => {
                let _mode = Setting::new(&runner.mode, Mode::InClosure);
                undo.run_for(runner);
            }
            _ => {}
        }
    }
}

impl Books {
    /// Numbers the next step of a scope, and counts it as open.
    #[inline(always)]
    fn begin_step(&mut self, scope: u32) -> StepKey {
        let scope = self.scope(scope);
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
