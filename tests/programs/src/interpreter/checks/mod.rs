//! What must hold after each pass and at the end, for every program. None of it needs a second build.

mod ledger;
mod readings;
mod waits;

use std::collections::HashSet;
use std::rc::Weak;
use std::time::Duration;

pub use ledger::{Ledger, Record};
pub use waits::{awaited, expect, tween, wait};

use super::cotick::{Owner, Report, Status, Target};
use super::drive::{drive, tick};
use super::stage::{Home, Mode, home, memory, stage};
use super::traps::contain;
use crate::program::{Drive, Limit, OWNERS, Site};

/// Whether the host made the latest call itself. Further in, the very destructor, spawn or `set` that
/// made it is yet to finish.
fn is_at_rest() -> bool {
    stage().depth.get() <= 1 && stage().mode != Mode::DamagedSaves
}

pub fn after_pass(index: usize, report: Report, is_tick: bool) {
    // A timeline reads the stopwatch after the report is made, and a trap there can outdate that.
    if !is_at_rest() || stage().traps.has_sprung(Site::Stopwatch) {
        return;
    }
    let home = home(index);
    let is_unlimited = home.ledger.budget.get() == Limit::default();
    home.ledger.may_unpause.set(false);
    endings(index, report.live);

    let snapshot = home.cx().inspect();
    let postponed = snapshot
        .tasks
        .iter()
        .filter_map(|task| task.postponed_since)
        .count();
    assert_eq!(
        (snapshot.tick, snapshot.tasks.len(), postponed),
        (report.tick, report.live, report.postponed)
    );
    // A flush has what the last tick left of its budget, which may be an older one.
    assert!(
        !(is_tick && is_unlimited && postponed > 0),
        "postponed with no budget"
    );
    let with = |statuses: &[Status]| {
        HashSet::<_>::from_iter(
            snapshot
                .tasks
                .iter()
                .filter(|it| statuses.contains(&it.status))
                .map(|it| it.id),
        )
    };
    assert!(
        with(&[Status::Running]).is_empty(),
        "a task runs after the pass"
    );
    assert!(
        postponed <= with(&[Status::Ready]).len(),
        "a postponed task is not ready"
    );

    let asleep = with(&[Status::Waiting, Status::BackingOff]);
    home.ledger
        .expected
        .borrow_mut()
        .retain(|it| it.strong_count() != 0);
    for expected in home
        .ledger
        .expected
        .borrow()
        .iter()
        .filter_map(Weak::upgrade)
    {
        if asleep.contains(&expected.task) {
            assert!(!(expected.has_happened)(), "a wake was lost");
            expected.asleep_in.set(Some(report.tick));
        }
    }
    readings::check(&home, &snapshot);
}

/// After a pass, a shutdown or a clear: whatever has ended is gone, and all agree on what is live.
pub fn endings(index: usize, live: usize) {
    if !is_at_rest() {
        return;
    }
    let (stage, home) = (stage(), home(index));
    let (cx, ledger) = (home.cx(), &home.ledger);
    for record in ledger.records.borrow().clone() {
        let is_live = record.id.get().is_some_and(|id| cx.is_live(id));
        let has_ended =
            |status| [Status::Finished, Status::Failed, Status::Cancelled].contains(&status);
        assert!(
            record
                .status()
                .is_none_or(|status| has_ended(status) != is_live),
            "a handle's status is wrong"
        );
        assert!(!(is_live && record.is_cancelled.get()), "a cancel was lost");
        assert!(
            is_live || stage.traps.is_dropped(record.probe.get()),
            "an ended task was not dropped"
        );
    }
    let tasks = memory(|memory| memory.tasks.clone()).into_iter().flatten();
    let is_counted = stage.has_loaded.get() || tasks.filter(|&id| cx.is_live(id)).count() == live;
    assert!(is_counted, "the count of live tasks is wrong");
    ledger
        .undos
        .borrow()
        .iter()
        .for_each(|undo| undo.check(ledger.era.get()));
    ledger
        .closures
        .borrow()
        .clone()
        .iter()
        .for_each(|log| log.check(&home));
}

/// `live` agrees with a snapshot, once the queued spawns are admitted and no trap can queue more.
pub fn live_count(home: &Home) {
    if is_at_rest() && !stage().traps.has_any() {
        home.with_scheduler(|it| {
            assert_eq!(
                (it.live(), it.ticks()),
                (it.inspect().tasks.len(), home.cx().ticks())
            )
        });
    }
}

/// Lets time pass freely, which must end every short wait. Then a shutdown must leave nothing.
pub fn run_out(index: usize) {
    let (stage, home) = (stage(), home(index));
    if home.with_scheduler(|_| ()).is_none() {
        return;
    }
    let (remote, ledger) = (home.remote(), &home.ledger);
    let tasks = memory(|memory| memory.tasks.clone())
        .into_iter()
        .flatten()
        .map(Target::from);
    let clocks = || ledger.clocks().into_iter().map(Target::from);
    if !stage.program.is_saveable() {
        ledger
            .effects
            .borrow()
            .clone()
            .iter()
            .for_each(|effect| _ = contain(|| effect.end(&home)));
        ledger.unpausing(|| {
            for target in tasks.chain(clocks()) {
                remote.unpause(target);
                remote.set_speed(target, 1.0);
            }
        });
        drive(index, Drive::SetBudget(Limit::default()));
        (0..7).for_each(|count| {
            _ = contain(|| tick(index, Some(Duration::from_secs(30)), count == 6))
        });
        // The effects that scripts hold are still in force.
        let is_waiting = ledger
            .expected
            .borrow()
            .iter()
            .filter_map(Weak::upgrade)
            .any(|it| it.is_soon.get());
        assert!(
            !is_waiting || stage.uses_saving || ledger.is_saturated.get(),
            "a wait never ended"
        );
    }
    _ = contain(|| drive(index, Drive::Shutdown));
    if !stage.program.is_saveable()
        && contain(|| tick(index, None, true)).is_ok()
        && !stage.has_loaded.get()
    {
        for target in clocks().chain((0..OWNERS).map(|owner| Owner::new(owner.into()).into())) {
            assert_eq!(home.cx().speed_of(target), 1.0, "an effect is left");
        }
    }
}
