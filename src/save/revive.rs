//! Brings scripts back by replaying their journals, and mends what a changed build no longer fits.
//!
//! A replay polls a new future once for each resume that the journal has marked. At a misfit every step
//! stays pending, and the future is dropped, so nothing needs to unwind. The scope around the misfit is
//! then cut out of the journal, and the replay begins anew; each time there is less left to fit.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::task::{Context, Waker};

use super::Mismatch;
use super::body::ScriptBody;
use super::catalog::Catalog;
use super::runner::{Halt, Mode, Runner};
use super::state::{self, Revived, ended_of, identity_of};
use crate::core::undos::{self, EndedTask};
use crate::core::wait::sleep;
use crate::core::{Action, Core, control, failures};
use crate::image::{Blob, Entry, Event, Image, Journal, Open, ROOT, TaskImage, Who};
use crate::values::{Site, TargetKind, discard};

/// What must be done about a task that does not fit, once the load is over.
struct Repair {
    who: Who,
    findings: Vec<String>,
    is_dropped: bool,
    /// The names and arguments of the undos to run, and the tasks to cancel.
    undos: Vec<(Blob, Blob)>,
    started: Vec<u64>,
}

/// Why a replay has failed.
enum Setback {
    Misfit(Halt),
    /// None can ever fit.
    Hopeless(String),
}

pub(super) fn load(core: &Rc<Core>, image: &Image, site: Site) -> Vec<Mismatch> {
    let (catalog, mut repairs) = (Catalog::of(core), Vec::new());
    let site_of = |who: &Who| catalog.site_of(who).unwrap_or(site);
    let revive = |task: &TaskImage| {
        let (body, script) = revive(core, &catalog, task, &mut repairs);
        let site = script.map_or(site, |script| catalog.scripts[script].site);
        Revived { body, site }
    };
    state::load(core, image, site, revive, site_of);

    let mut mismatches = BTreeMap::new();
    let mut queue_undo = |who: &Who, name: &Blob, argument: &Blob, ended, is_dropped| match catalog
        .find_call(name, argument)
    {
        Some(call) => {
            let job = call.into_job(core, &catalog, identity_of(core, who, site_of(who)));
            undos::add(core, job, ended);
        }
        None => {
            let mismatch = mismatch_of(&mut mismatches, core, who, is_dropped);
            mismatch.lost_undos += 1;
            let name = String::from_utf8_lossy(name);
            (mismatch.findings).push(format!(
                "its undo \"{name}\" is gone, or takes another type now"
            ));
        }
    };
    for (undo, ended) in image.undos.iter().zip(&image.additions.dropped_with) {
        let (ended, is_dropped) = (
            ended.map(|it| ended_of(core, it)),
            image.task(undo.who.number).is_none(),
        );
        queue_undo(&undo.who, &undo.name, &undo.argument, ended, is_dropped);
    }
    for repair in &repairs {
        let ended = (core.find(core.task_id(repair.who.number))).map(|task| EndedTask::of(&task));
        for (name, argument) in &repair.undos {
            queue_undo(&repair.who, name, argument, ended, repair.is_dropped);
        }
    }
    for repair in repairs {
        let dropped = repair.is_dropped.then_some(repair.who.number);
        for number in repair.started.into_iter().chain(dropped) {
            control::call(core, TargetKind::Task(core.task_id(number)), Action::Cancel);
        }
        (core.find(core.task_id(repair.who.number)).iter()).for_each(sleep::wake);
        let mismatch = mismatch_of(&mut mismatches, core, &repair.who, repair.is_dropped);
        mismatch.is_dropped |= repair.is_dropped;
        mismatch.findings.splice(..0, repair.findings);
    }
    failures::let_panic_escape(core);
    mismatches.into_values().collect()
}

fn mismatch_of<'a>(
    mismatches: &'a mut BTreeMap<u64, Mismatch>,
    core: &Core,
    who: &Who,
    is_dropped: bool,
) -> &'a mut Mismatch {
    mismatches.entry(who.number).or_insert_with(|| Mismatch {
        task: core.task_id(who.number),
        name: who.name.clone(),
        is_dropped,
        lost_undos: 0,
        findings: Vec::new(),
    })
}

/// Gives a script's body unless it must be cancelled, and which script it is if that is still registered.
fn revive(
    core: &Rc<Core>,
    catalog: &Rc<Catalog>,
    task: &TaskImage,
    repairs: &mut Vec<Repair>,
) -> (Option<ScriptBody>, Option<usize>) {
    let (name, _) = task.birth.script.as_ref().expect("it is a script");
    let (script, mut journal) = (catalog.script(name), journal_of(task));
    let body = match attempt(core, catalog, script, task, &mut journal, &task.open) {
        Ok(body) => Some(body),
        Err(setback) => mend(core, catalog, task, journal, setback, repairs),
    };
    (body, script)
}

#[inline]
fn journal_of(task: &TaskImage) -> Journal {
    Journal::decode(&task.journal).expect("the image was checked")
}

/// Cuts from a journal what does not fit, until the rest does.
#[cold]
fn mend(
    core: &Rc<Core>,
    catalog: &Rc<Catalog>,
    task: &TaskImage,
    mut journal: Journal,
    mut setback: Setback,
    repairs: &mut Vec<Repair>,
) -> Option<ScriptBody> {
    let (name, _) = task.birth.script.as_ref().expect("it is a script");
    let (script, mut findings, mut started) = (catalog.script(name), Vec::new(), Vec::new());
    let (mut open, mut restarted) = (task.open.to_vec(), BTreeSet::new());
    let body = loop {
        let (scope, failure) = match setback {
            Setback::Misfit(halt) => {
                let mut scope = journal.restart_point(halt.scope);
                // A scope that was cut has nothing left to misfit, so the cause is around it.
                while scope != ROOT && !restarted.insert(scope) {
                    let opening = journal.opening(scope).map(|at| &journal.entries[at]);
                    scope = journal.restart_point(opening.map_or(ROOT, |it| it.key.scope));
                }
                let part = describe(&journal, scope);
                findings.push(format!("{}, so {part} starts again", halt.reason));
                (scope, None)
            }
            Setback::Hopeless(reason) => (ROOT, Some(reason)),
        };
        let mut cutting = journal.restart(scope);
        started.append(&mut cutting.started);
        open.retain(|open| !cutting.scopes.contains(&open.key.scope));
        if let Some(reason) = failure {
            findings.push(format!("{reason}, so it is cancelled"));
            break None;
        }
        match attempt(core, catalog, script, task, &mut journal, &open) {
            Ok(body) => {
                body.runner.books().is_edited = true;
                break Some(body);
            }
            Err(next) => setback = next,
        }
    };
    repairs.push(Repair {
        who: Who {
            number: task.birth.number,
            name: task.birth.name.clone(),
            owner: task.birth.owner,
            script: Some(name.clone()),
        },
        findings,
        is_dropped: body.is_none(),
        undos: undos_between(journal_of(task), &task.open, &open),
        started,
    });
    body
}

/// One replay, whose body takes `journal` if it fits.
fn attempt(
    core: &Rc<Core>,
    catalog: &Rc<Catalog>,
    script: Option<usize>,
    task: &TaskImage,
    journal: &mut Journal,
    open: &[Open],
) -> Result<ScriptBody, Setback> {
    use Setback::{Hopeless, Misfit};
    let (name, argument) = task.birth.script.as_ref().expect("it is a script");
    let script =
        script.ok_or_else(|| Hopeless(format!("its script \"{name}\" is not registered")))?;
    let entry = &catalog.scripts[script];
    // Decoding is user code too.
    let future = catch_unwind(AssertUnwindSafe(|| (entry.make)(argument))).map_err(discard);
    let future = (future.map_err(|()| Hopeless("decoding its argument panicked".to_owned()))?)
        .map_err(|error| Hopeless(format!("its argument no longer fits its type ({error})")))?;
    let is_revised = entry.name != *name;
    if is_revised && journal.has_begun {
        let reason = "its script was revised".to_owned();
        return Err(Misfit(Halt {
            scope: ROOT,
            reason,
        }));
    }
    let scopes = 1 + journal.entries.iter().filter_map(Entry::opened).count();
    let room = (scopes, open.len().max(1));
    let mut body = ScriptBody {
        future: Some(future),
        runner: Runner::new(core, catalog.clone(), script, argument.clone(), room),
    };
    let mut books = body.runner.books();
    books.birth = (!is_revised).then(|| task.birth.clone());
    books.encoded = task.journal.clone();
    (books.encoded_entries, books.is_edited) = (journal.entries.len(), false);
    std::mem::swap(journal, &mut books.journal);
    drop(books);
    let Err(halt) = replay(&mut body, open) else {
        return Ok(body);
    };
    std::mem::swap(journal, &mut body.runner.books().journal);
    catch_unwind(AssertUnwindSafe(|| drop(body))).unwrap_or_else(discard);
    Err(Misfit(halt))
}

fn describe(journal: &Journal, scope: u32) -> String {
    match journal.opening(scope).map(|at| &journal.entries[at].event) {
        Some(Event::Opened { label, .. }) => format!("\"{}\"", String::from_utf8_lossy(label)),
        _ => "the script".to_owned(),
    }
}

/// The undos that were held `before` and are not `after`, newest first.
fn undos_between(journal: Journal, before: &[Open], after: &[Open]) -> Vec<(Blob, Blob)> {
    let has = |open: &[Open], key| open.binary_search_by_key(&key, |open| open.key).is_ok();
    let entries = journal.entries.into_iter().rev();
    let undos = entries.filter_map(|entry| match entry.event {
        Event::Deferred { name, argument } if has(before, entry.key) && !has(after, entry.key) => {
            Some((name, argument))
        }
        _ => None,
    });
    undos.collect()
}

/// Brings a new future to where its journal ends, with the steps in `open` open.
fn replay(body: &mut ScriptBody, open: &[Open]) -> Result<(), Halt> {
    let (runner, cx) = (&body.runner, &mut Context::from_waker(Waker::noop()));
    let has_begun = runner.books().journal.has_begun;
    let Some(future) = body.future.as_mut().filter(|_| has_begun) else {
        return Ok(());
    };
    // The first poll has the entries before the first mark, and each other starts with one.
    for marks in std::iter::once(0).chain(std::iter::repeat(1)) {
        let mut books = runner.books();
        let (start, entries) = (books.unread.end, &books.journal.entries);
        if marks == 1 && start == entries.len() {
            break;
        }
        let rest = entries[start + marks..].iter();
        books.unread = start..start + marks + rest.take_while(|entry| !entry.is_first).count();
        drop(books);

        if let Some(stop) = runner.enter(Mode::Replaying, future, cx) {
            stop.poll.err().into_iter().for_each(discard);
            return Err(stop.halt.map_or_else(|| Halt::misfit(ROOT), |halt| *halt));
        }
        let books = runner.books();
        if let Some(unread) = books.journal.entries[books.unread.clone()].first() {
            return Err(Halt::misfit(unread.key.scope));
        }
    }
    runner.books().match_with(open).map_err(Halt::misfit)
}
