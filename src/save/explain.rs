//! The lines that a snapshot has for a script: where in its code it is, and what it waits for.

use std::rc::Rc;

use super::journal::{Journal, Scope, paths_of};
use super::step::{Held, OpenStep};
use super::value::show;
use crate::core::task::Record;
use crate::flow::Choice;
use crate::image::{Event, Hold, Kind, ROOT, Remembered};
use crate::inspect::Remark;

/// Visits the lines of a task, if it is a script. It runs no user code.
pub(crate) fn explain(task: &Record, mut visit: impl FnMut(Rc<dyn Remark>)) {
    let Some(scripts) = task.core().extensions.scripts.if_made() else {
        return;
    };
    let bodies = scripts.bodies.borrow();
    let Some(Some(body)) = bodies.get(task.slot()) else {
        return;
    };
    let (runner, state) = (&body.runner, body.runner.state());
    let (name, journal) = (&runner.catalog.scripts[runner.script].name, &state.journal);
    let mut lines = vec![format!(
        "script \"{name}\", with the argument {}",
        show(&state.argument)
    )];
    let mut scopes = vec![ROOT];
    while let Some(scope) = scopes.pop() {
        lines.extend(describe_scope(journal, &journal.scopes[scope]));
        let mut inner =
            Vec::from_iter(journal.entries_of(scope).filter(|it| it.opened().is_some()));
        inner.sort_by_key(|entry| entry.key.number);
        scopes.extend(inner.iter().rev().filter_map(|entry| entry.opened()));
    }
    lines.into_iter().for_each(|line| visit(Rc::new(line)));

    let mut steps = Vec::from_iter(state.steps.iter().map(|(_, step)| step));
    steps.sort_unstable_by_key(|step| step.key);
    (steps
        .into_iter()
        .filter_map(|step| describe_step(task, step)))
    .for_each(visit);
}

/// A line for the scope itself, one for its finished stages, and one for each patch that it does not take.
fn describe_scope(journal: &Journal, scope: &Scope) -> impl Iterator<Item = String> + use<> {
    let path = journal.path(scope.id);
    let own = journal
        .opening(scope.id)
        .and_then(|(_, checkpoint)| match scope.kind {
            Kind::Stage => Some(format!("in the stage {path}")),
            Kind::Repeat => Some(format!(
                "in the loop {path}, whose round began with {}",
                show(checkpoint)
            )),
            Kind::Choose => Some(format!("in a behaviour of {path}")),
            _ => None,
        });
    let label_of = |event: &Event| match event {
        Event::Finished { label, .. } => Some(format!("\"{}\"", String::from_utf8_lossy(label))),
        _ => None,
    };
    let entries = journal
        .entries_of(scope.id)
        .filter(|it| it.kind != Kind::Restarting);
    let mut finished = Vec::from_iter(entries.filter_map(|entry| label_of(&entry.event)));
    finished.reverse();
    if let Some(notes) = &scope.notes {
        let memories = paths_of(notes.left.iter().chain(notes.waiting.values().flatten()));
        let memories = memories.filter(|(_, what)| matches!(what, Remembered::Finished(_)));
        finished.extend(memories.map(|(path, _)| path));
    }
    let finished =
        (!finished.is_empty()).then(|| format!("finished in {path}: {}", finished.join(", ")));
    let answers = scope.notes.iter().flat_map(|notes| &notes.answers);
    let old = Vec::from_iter(answers.filter(|(_, is_new)| !**is_new).map(|(label, _)| {
        let label = String::from_utf8_lossy(label);
        format!("{path} runs the old code of the patch \"{label}\"")
    }));
    own.into_iter().chain(finished).chain(old)
}

fn describe_step(task: &Record, step: &OpenStep) -> Option<Rc<dyn Remark>> {
    let site = step.site;
    Some(Rc::new(match &step.held {
        Held::Closure(closure) => return closure.remark.clone(),
        _ if step.kind == Kind::Rest => return Some(Choice::<()>::new(site)),
        Held::Subscription(held) => match held.1.saved() {
            Hold::Listener { topic, .. } => format!("when at {site}: waits on topic {topic}"),
            _ => format!(
                "ended at {site}: waits for task #{}",
                held.1.awaited_task()?
            ),
        },
        Held::Permit(place) => match place.saved(task.core()) {
            it if it.is_served => {
                format!("acquire at {site}: holds a permit of topic {}", it.topic)
            }
            it => format!("acquire at {site}: is in line for topic {}", it.topic),
        },
        _ => return None,
    }))
}
