//! Restores one script by a replay, and repairs its journal where a patch has changed the code.
//!
//! The scopes that do not fit are cut out of the journal, and the replay starts over with a new future. Each attempt
//! leaves less of the journal to fit, so the loop ends.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use super::body::ScriptBody;
use super::catalog::Catalog;
use super::journal::Journal;
use super::mismatch::{REVISED_LABEL, REVISED_SCRIPT, describe_memories, listed};
use super::replay::saved_as;
use super::runner::{Halt, RunState, Runner};
use super::step::{Held, OpenStep};
use crate::core::Core;
use crate::core::task::TaskRoll;
use crate::image::{Blob, Event, Hold, JournalImage, Open, ROOT, TaskImage, Who};
use crate::values::discard;

const CURE: &str = "to let old saves go on as they were, mark the edit with `patched`";

/// What must be done about a task that does not fit, once the load is over.
pub(super) struct Repair {
    pub who: Who,
    pub findings: Vec<String>,
    pub is_dropped: bool,
    pub has_restarted: bool,
    /// Whether revisions are all that differs.
    pub is_revision: bool,
    /// The undos to run, by name and argument, and the tasks to cancel.
    pub undos: Vec<(Blob, Blob)>,
    pub started: TaskRoll,
}

/// Why a replay has failed.
enum Setback {
    Misfits(Vec<Halt>),
    /// No replay can ever succeed, for this reason.
    Hopeless(String),
}

pub(super) struct Revival<'a> {
    pub core: &'a Rc<Core>,
    pub catalog: &'a Rc<Catalog>,
    /// The script's index in the catalog. `None` if it is no longer registered.
    pub script: Option<usize>,
    pub task: &'a TaskImage,
}

impl Revival<'_> {
    /// Returns the script's body, or `None` if its task must be cancelled.
    #[inline]
    pub fn run(&self, repairs: &mut Vec<Repair>) -> Option<ScriptBody> {
        let (journal, has_trails) = Journal::load(self.core, &self.task.journal);
        match self.attempt(journal, &self.task.open, false) {
            Ok(body) if !body.runner.state().differs(&self.task.open, has_trails) => Some(body),
            other => self.mend(other, has_trails, repairs),
        }
    }

    /// Makes one replay. If it fits, the new body owns `journal`. If not, the error returns the journal.
    #[inline]
    fn attempt(
        &self,
        journal: Journal,
        open: &[Open],
        is_survey: bool,
    ) -> Result<ScriptBody, Box<(Journal, Setback)>> {
        let (name, argument) = self.task.birth.script.as_ref().expect("it is a script");
        let fail = |journal, setback| Err(Box::new((journal, setback)));
        let hopeless = |journal, reason| fail(journal, Setback::Hopeless(reason));
        let Some(script) = self.script else {
            return hopeless(journal, format!("its script \"{name}\" is not registered"));
        };
        let entry = &self.catalog.scripts[script];
        // Decoding is user code too.
        let mut future =
            match catch_unwind(AssertUnwindSafe(|| (entry.make)(argument))).map_err(discard) {
                Ok(Ok(future)) => future,
                Ok(Err(error)) => {
                    return hopeless(
                        journal,
                        format!("its argument no longer fits its type ({error})"),
                    );
                }
                Err(()) => return hopeless(journal, "decoding its argument panicked".to_owned()),
            };
        let is_revised = entry.name != *name;
        let catalog = self.catalog.clone();
        let runner = Runner::new(
            self.core,
            catalog,
            script,
            argument.clone(),
            journal,
            open.len().max(1),
        );
        runner.state().birth = (!is_revised).then(|| self.task.birth.clone());
        let misfits = match is_revised && runner.state().journal.has_begun {
            true => vec![*Halt::new(ROOT, REVISED_SCRIPT)],
            false => runner.replay(&mut future, open, is_survey),
        };
        runner.future.set(Some(future));
        let body = ScriptBody { runner };
        if misfits.is_empty() {
            return Ok(body);
        }
        let journal = std::mem::take(&mut body.runner.state().journal);
        catch_unwind(AssertUnwindSafe(|| drop(body))).unwrap_or_else(discard);
        fail(journal, Setback::Misfits(misfits))
    }

    /// Cuts from a journal what does not fit, until the rest does.
    #[cold]
    fn mend(
        &self,
        mut attempt: Result<ScriptBody, Box<(Journal, Setback)>>,
        has_trails: bool,
        repairs: &mut Vec<Repair>,
    ) -> Option<ScriptBody> {
        let (birth, mut open) = (&self.task.birth, self.task.open.to_vec());
        let mut repair = Repair {
            who: Who {
                number: birth.number,
                name: birth.name.clone(),
                owner: birth.owner,
                script: birth.script.as_ref().map(|(name, _)| name.clone()),
            },
            findings: Vec::new(),
            is_dropped: false,
            has_restarted: false,
            is_revision: true,
            undos: Vec::new(),
            started: TaskRoll::default(),
        };
        let body = loop {
            let (mut journal, setback) = match attempt {
                Ok(body) => break Some(body),
                Err(failed) => *failed,
            };
            match setback {
                Setback::Misfits(misfits) => repair.restart(&mut journal, misfits, &mut open),
                Setback::Hopeless(reason) => {
                    repair
                        .findings
                        .push(format!("{reason}, so it is cancelled"));
                    repair
                        .started
                        .0
                        .append(&mut journal.restart(ROOT).started.0);
                    (repair.is_dropped, repair.has_restarted) = (true, false);
                    open.clear();
                    break None;
                }
            }
            journal.forget_replay();
            attempt = self.attempt(journal, &open, true);
        };
        repair.undos = undos_between(self.task, &open);
        let quoted = |(name, _): &(Blob, _)| format!("\"{}\"", String::from_utf8_lossy(name));
        let undos = Vec::from_iter(repair.undos.iter().map(quoted));
        (repair.findings).extend(listed("these undos run in the next pass", &undos));
        if let Some(body) = &body {
            let differences = body.runner.state().differences(&open, has_trails);
            repair.is_revision &= differences.is_empty();
            repair.findings.extend(differences);
            (repair.findings).extend((!repair.is_revision).then(|| CURE.to_owned()));
        }
        repairs.push(repair);
        body
    }
}

impl Repair {
    /// Marks the scopes around these misfits to start again.
    fn restart(&mut self, journal: &mut Journal, mut misfits: Vec<Halt>, open: &mut Vec<Open>) {
        for misfit in &mut misfits {
            misfit.scope = journal.restart_point(misfit.scope);
            journal.scopes[misfit.scope].is_broken = true;
        }
        let mut gone = BTreeSet::new();
        misfits.retain(|misfit| {
            let mut around = journal.scopes.and_around(misfit.scope).skip(1);
            !around.any(|outer| outer.is_broken) && gone.insert(misfit.scope)
        });
        for Halt { scope, reason } in misfits {
            let mut cutting = journal.restart(scope);
            self.is_revision &= [REVISED_LABEL, REVISED_SCRIPT].contains(&&*reason);
            (self.findings).push(format!("{reason}, so {} starts again", journal.path(scope)));
            self.findings.extend(describe_memories(&cutting.memories));
            self.started.0.append(&mut cutting.started.0);
            gone.extend(cutting.scopes);
        }
        open.retain(|open| !gone.contains(&open.key.scope));
        self.has_restarted = true;
    }
}

impl RunState {
    /// After a replay that fits: whether there are any [`differences`](Self::differences).
    #[inline]
    fn differs(&self, open: &[Open], has_trails: bool) -> bool {
        let asks = |(_, step): (_, &OpenStep)| matches!(step.held, Held::Asked(_));
        (has_trails
            && self
                .journal
                .scopes
                .iter()
                .any(|it| it.trail != it.saved_trail))
            || (self.steps.iter().any(asks) && !self.differences(open, false).is_empty())
    }

    /// Describes how the replayed calls differ from the saved ones, although the awaits fit.
    #[cold]
    fn differences(&self, open: &[Open], has_trails: bool) -> Vec<String> {
        let path = |scope| self.journal.path(scope);
        let edited =
            (self.journal.scopes.iter()).filter(|it| has_trails && it.trail != it.saved_trail);
        let mut findings = Vec::from_iter(edited.map(|scope| {
            let steps = self.steps.iter().map(|(_, step)| step);
            let newest = (steps.filter(|it| it.key.scope == scope.id)).max_by_key(|it| it.key);
            let until = newest.map_or("so far".to_owned(), |step| format!("up to {}", step.site));
            let path = path(scope.id);
            format!(
                "the calls that {path} has made {until}, or their arguments, are not those that were saved, so \
                 it goes on from where it was, and may miss or repeat something"
            )
        }));
        for (_, step) in &self.steps {
            let (what, old, new) = match (&step.held, saved_as(open, step)) {
                (&Held::Asked(new), Some(&(Hold::Topic(topic) | Hold::Listener { topic, .. }))) => {
                    ("topic ", topic, new)
                }
                (&Held::Asked(new), Some(&Hold::End { task, .. })) => ("task #", task, new),
                _ => continue,
            };
            if old != new {
                let path = path(step.key.scope);
                findings.push(format!(
                    "{path} now waits for {what}{new} in place of {what}{old}"
                ));
            }
        }
        findings
    }
}

/// The undos that the saved task holds, and that are not among the steps in `open`, newest first.
fn undos_between(task: &TaskImage, open: &[Open]) -> Vec<(Blob, Blob)> {
    let has = |open: &[Open], key| open.binary_search_by_key(&key, |open| open.key).is_ok();
    let journal = JournalImage::decode(&task.journal).expect("the image was checked");
    let entries = journal.entries.into_iter().rev();
    let undos = entries.filter_map(|entry| match entry.event {
        Event::Deferred { name, argument }
            if has(&task.open, entry.key) && !has(open, entry.key) =>
        {
            Some((name, argument))
        }
        _ => None,
    });
    undos.collect()
}
