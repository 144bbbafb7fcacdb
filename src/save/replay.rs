//! A *replay* runs a new future to the point where its journal ends. A *misfit* is a place where the code does
//! something other than what the journal has recorded.
//!
//! A replay polls the future once for each resume in the journal. A step is ready only if the next entry belongs to it.
//! At a misfit the step stays pending, so nothing needs to unwind.
//!
//! The first replay stops at the first misfit. Any further replays are *surveys*: at a misfit they mark the scope as
//! broken, skip its entries and go on, so that one replay finds the misfits of many scopes.

use std::ops::Range;
use std::rc::Rc;
use std::task::{Context, Waker};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::catalog::ScriptFuture;
use super::journal::Journal;
use super::runner::{Halt, Mode, RunState, Runner};
use super::step::OpenStep;
use super::value;
use crate::image::{Event, Hold, Kind, Open, ROOT, StepKey};
use crate::values::discard;

const OTHER_STEPS: &str = "its code no longer makes the awaits and guards that were saved";

#[derive(Default)]
pub(super) struct Replay {
    /// The entries that this poll has yet to use.
    unread: Range<usize>,
    /// In a survey, the misfits so far.
    misfits: Option<Vec<Halt>>,
}

impl Journal {
    /// The scope that must start again after a misfit in `scope`: the innermost one at or around it that has a label
    /// and has begun, or else the script itself.
    pub fn restart_point(&self, scope: u32) -> u32 {
        let mut around = self.scopes.and_around(scope);
        (around.find(|it| it.has_label() && self.has_begun(it.id))).map_or(ROOT, |it| it.id)
    }
}

impl RunState {
    /// The index of the next entry of this poll.
    #[inline]
    fn next_unread(&mut self) -> Option<usize> {
        if self.replay.misfits.is_some() {
            self.pass_broken_entries();
        }
        self.replay.unread.clone().next()
    }

    #[cold]
    fn pass_broken_entries(&mut self) {
        let Journal {
            entries, scopes, ..
        } = &self.journal;
        let is_broken = |&at: &usize| scopes.is_broken(entries[at].key.scope);
        self.replay.unread.start += self.replay.unread.clone().take_while(is_broken).count();
    }

    fn scope_of_next_unread(&mut self) -> Option<u32> {
        (self.next_unread()).map(|at| self.journal.entries[at].key.scope)
    }

    /// Whether its open steps are the ones in `open`.
    #[inline]
    pub fn has_open_steps(&self, open: &[Open]) -> bool {
        self.steps.len() == open.len()
            && (self.steps.iter()).all(|(_, it)| saved_as(open, it).is_some())
    }

    /// The scopes in which its open steps are not the ones in `open`.
    #[cold]
    fn scopes_that_differ(&self, open: &[Open]) -> Vec<u32> {
        let steps = || self.steps.iter().map(|(_, step)| step);
        let mut keys = Vec::from_iter(steps().map(|step| step.key));
        keys.sort_unstable();
        let extra = steps().filter(|step| saved_as(open, step).is_none());
        let missing = open
            .iter()
            .filter(|it| keys.binary_search(&it.key).is_err());
        (extra
            .map(|it| it.key.scope)
            .chain(missing.map(|it| it.key.scope)))
        .collect()
    }
}

/// What `open` has saved for this step, if it has a step with the same key and kind.
#[inline(always)]
pub(super) fn saved_as<'a>(open: &'a [Open], step: &OpenStep) -> Option<&'a Hold> {
    let saved = match open.len() {
        ..=4 => open.iter().find(|open| open.key == step.key)?,
        _ => &open[open.binary_search_by_key(&step.key, |open| open.key).ok()?],
    };
    (saved.kind == step.kind).then_some(&saved.hold)
}

impl Runner {
    /// Replays the journal. At its end, exactly the steps in `open` must be open. Returns the misfits.
    pub fn replay(
        self: &Rc<Self>,
        future: &mut ScriptFuture,
        open: &[Open],
        is_survey: bool,
    ) -> Vec<Halt> {
        self.state().replay.misfits = is_survey.then(Vec::new);
        let halt = self.poll_through(future, open);
        let mut misfits = self.state().replay.misfits.take().unwrap_or_default();
        misfits.extend(halt.map(|halt| *halt));
        misfits
    }

    /// Makes all the polls of a replay. Returns the misfit that stopped it, if any.
    fn poll_through(
        self: &Rc<Self>,
        future: &mut ScriptFuture,
        open: &[Open],
    ) -> Option<Box<Halt>> {
        let cx = &mut Context::from_waker(Waker::noop());
        let halt_in = |scope| Halt::new(scope, OTHER_STEPS);
        if !self.state().journal.has_begun {
            return None;
        }
        // The first poll gets the entries before the first one with `is_first`. Each later poll starts at such an
        // entry.
        for marks in std::iter::once(0).chain(std::iter::repeat(1)) {
            let mut state = self.state();
            let (start, entries) = (state.replay.unread.end, &state.journal.entries);
            if marks == 1 && start == entries.len() {
                break;
            }
            let rest = entries[start + marks..].iter();
            state.replay.unread = start..start + marks + rest.take_while(|it| !it.is_first).count();
            drop(state);

            if let Some(stop) = self.enter(Mode::Replaying, future, cx) {
                stop.poll.err().into_iter().for_each(discard);
                return stop.halt.or_else(|| Some(halt_in(ROOT)));
            }
            // Blame only the first unread entry: it may be what has blocked the later ones.
            if let Some(scope) = self.state().scope_of_next_unread() {
                return Some(halt_in(scope));
            }
        }
        if !self.state().has_open_steps(open) {
            let scopes = self.state().scopes_that_differ(open);
            scopes.into_iter().for_each(|scope| self.misfit(scope));
        }
        self.state().halt.take()
    }

    /// Takes the next entry if it has this step's key, and returns its index. An entry with the right key and another
    /// kind is a misfit.
    #[inline]
    pub fn take_entry(&self, key: StepKey, kind: Kind) -> Option<usize> {
        let mut state = self.state();
        let at = state.next_unread()?;
        let entry = Some(&state.journal.entries[at]).filter(|entry| entry.key == key)?;
        if entry.kind != kind {
            drop(state);
            self.misfit(key.scope);
            return None;
        }
        state.replay.unread.start += 1;
        Some(at)
    }

    pub fn take_event(&self, key: StepKey, kind: Kind) -> Option<Event> {
        let at = self.take_entry(key, kind)?;
        Some(self.state().journal.entries[at].event.clone())
    }

    /// Takes a guard's entry. A guard cannot stay pending, so it is a misfit unless its entry is the next one.
    pub fn take_event_of_guard(&self, key: StepKey, kind: Kind) -> Option<Event> {
        while self.mode.get() == Mode::Replaying {
            if let Some(event) = self.take_event(key, kind) {
                return Some(event);
            }
            let mut state = self.state();
            if state.journal.scopes.is_broken(key.scope) {
                break;
            }
            // If the guard has an entry further on, blame the scope whose entry is in the way.
            let fits_later =
                (state.journal.entries_of(key.scope)).any(|it| (it.key, it.kind) == (key, kind));
            let scope = state.scope_of_next_unread().filter(|_| fits_later);
            drop(state);
            self.misfit(scope.unwrap_or(key.scope));
        }
        None
    }

    /// Call this when a scope's code has been polled and is pending. In a survey, an unread entry of that scope counts
    /// as a misfit at once, so that it does not block the entries of later scopes.
    #[inline(never)]
    pub fn check_all_read(&self, scope: u32) {
        let mut state = self.state();
        if state.replay.misfits.is_some() && state.scope_of_next_unread() == Some(scope) {
            drop(state);
            self.misfit(scope);
        }
    }

    /// Decodes a value of the journal. One that does not decode is a misfit.
    pub fn recover<T: Serialize + DeserializeOwned>(&self, bytes: &[u8], scope: u32) -> Option<T> {
        let reason = |error| format!("a saved value no longer fits its type ({error})");
        (value::decode(bytes).map_err(|error| self.misfit_as(scope, reason(error)))).ok()
    }

    #[cold]
    pub fn misfit(&self, scope: u32) {
        self.misfit_as(scope, OTHER_STEPS);
    }

    /// Halts the script, unless a survey can go on without this scope.
    #[cold]
    pub fn misfit_as(&self, scope: u32, reason: impl Into<String>) {
        let mut state = self.state();
        let RunState {
            journal, replay, ..
        } = &mut *state;
        if let Some(misfits) = replay
            .misfits
            .as_mut()
            .filter(|_| !std::thread::panicking())
        {
            let point = journal.restart_point(scope);
            if journal.scopes.is_broken(scope) {
                return;
            } else if point != ROOT {
                journal.scopes[point].is_broken = true;
                return misfits.push(*Halt::new(point, reason));
            }
        }
        drop(state);
        self.halt(scope, reason);
    }
}
