//! Shows cotick's values field by field, so that a new field or a new wording changes no trace.

use std::fmt::Debug;
use std::panic::Location;

use super::cotick::{Clock, Failure, Owner, Priority, Report, Target, TaskId, TaskInfo, WaitKind};
use super::stage::{Ctx, memory, stage};
use super::traps::PLANNED;
use crate::program::OWNERS;

pub fn report(report: Report) -> String {
    let Report {
        tick,
        resumed,
        postponed,
        finished,
        failed,
        live,
        ..
    } = report;
    format!(
        "tick {tick}: resumed {resumed} postponed {postponed} finished {finished} failed {failed} live {live}"
    )
}

pub fn failure(failure: &Failure) -> String {
    let who = (failure.task(), failure.name(), failure.owner());
    let how = (failure.is_panic(), failure.attempt(), failure.retry_in());
    let why = if failure.message() == PLANNED {
        PLANNED
    } else {
        "by cotick"
    };
    format!("{who:?}{} fails {why}, {how:?}", site(failure.spawned_at()))
}

pub fn readings(cx: &Ctx, target: Target, task: Option<TaskId>) -> String {
    let of_task = task.map(|task| (cx.is_live(task), cx.time_left(task)));
    format!(
        "speed {}, paused {}, {of_task:?}",
        cx.speed_of(target),
        cx.is_paused(target)
    )
}

/// The snapshot, and the readings of every task, clock and owner.
pub fn everything(cx: &Ctx) -> Vec<String> {
    let snapshot = cx.inspect();
    let mut lines = vec![format!("a snapshot of tick {}", snapshot.tick)];
    for info in &snapshot.tasks {
        lines.push(format!(
            "  {}, {}",
            task(info),
            readings(cx, info.id.into(), Some(info.id))
        ));
    }
    for clock in memory(|memory| memory.clocks) {
        let time = (cx.now_on(clock), cx.dt_on(clock));
        lines.push(format!(
            "  {clock:?} {time:?}, {}",
            readings(cx, clock.into(), None)
        ));
    }
    let owners = (0..OWNERS).map(|owner| cx.speed_of(Owner::new(owner.into())));
    lines.push(format!("  the owners' speeds {:?}", Vec::from_iter(owners)));
    lines
}

/// Leaves out the fields that have their usual values.
fn task(info: &TaskInfo) -> String {
    fn field<T: Debug + PartialEq>(name: &str, value: T, usual: T) -> String {
        if value == usual {
            String::new()
        } else {
            format!(" {name}={value:?}")
        }
    }
    // A save does not hold it.
    let last_failure = info
        .last_failure
        .as_ref()
        .filter(|_| !stage().program.is_saveable());
    // Of several delays, any may be the one that is shown.
    let delays = info
        .waits
        .iter()
        .filter(|wait| wait.kind == WaitKind::Backoff);
    let retry_in = info.retry_in.filter(|_| delays.count() < 2);
    let effects = info
        .effects
        .iter()
        .map(|it| format!(" [effect{} {:?}]", site(it.made_at), it.scale));
    // The release lists at most 16 waits that have no deadline, and the shelf lets a task gather more.
    let untimed = info.waits.iter().filter(|it| it.left.is_none()).count();
    let is_whole = untimed < 16 && stage().shelf.shelved.get() < 8;
    let waits = info
        .waits
        .iter()
        .filter(|it| is_whole || it.left.is_some())
        .map(|it| format!(" [{:?}{} {:?}]", it.kind, site(it.made_at), it.left));
    // Neither list has a promised order.
    let mut lists = Vec::from_iter(effects.chain(waits));
    lists.sort();
    [
        format!(
            "{} {}{} {:?}",
            info.id,
            info.name,
            site(info.spawned_at),
            info.status
        ),
        field("parent", info.parent, None),
        field("owner", info.owner, None),
        field("priority", info.priority, Priority::NORMAL),
        field("clock", info.clock, Clock::MAIN),
        field("progress", info.progress, None),
        field("speed", info.speed, 1.0),
        field("clock_speed", info.clock_speed, 1.0),
        field("skipping", info.skipping, false),
        field("paused_itself", info.paused_itself, false),
        field("paused_ancestor", info.paused_ancestor, None),
        field("clock_paused", info.clock_paused, false),
        field("postponed_since", info.postponed_since, None),
        field("last_failure", last_failure.map(failure), None),
        field("retry_in", retry_in, None),
        lists.concat(),
    ]
    .concat()
}

/// A place inside cotick differs from build to build, and a load changes some places.
fn site(site: &Location<'_>) -> String {
    match site.file().contains("interpreter") && !stage().program.is_saveable() {
        true => format!("@{}", site.line()),
        false => String::new(),
    }
}
