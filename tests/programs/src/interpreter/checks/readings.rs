//! A snapshot, the readings and the effects that are known must all agree.

use std::collections::HashMap;
use std::iter::successors;

use super::super::cotick::{Snapshot, Status, Target, TaskInfo};
use super::super::effects::Known;
use super::super::stage::{Home, stage};

/// After a pass.
pub fn check(home: &Home, snapshot: &Snapshot) {
    let (cx, ledger) = (home.cx(), &home.ledger);
    for clock in ledger.clocks() {
        let (now, dt) = (cx.now_on(clock), cx.dt_on(clock));
        assert!(dt <= now || ledger.is_saturated.get());
        // One that was removed reads as zero.
        if let Some(parent) = ledger.parent(clock).filter(|_| !now.is_zero()) {
            assert!(cx.is_paused(clock) || !cx.is_paused(parent));
            assert!(dt.is_zero() || !cx.dt_on(parent).is_zero());
            assert!(ledger.is_warped.get() || dt.is_zero() || dt == cx.dt_on(parent));
        }
    }

    let mut effects = ledger.effects.borrow().clone();
    effects.retain(|effect| effect.may_hold(home));
    let on = |targets: &[Target]| {
        Vec::from_iter(
            effects
                .iter()
                .map(|it| &**it)
                .filter(|it| targets.contains(&it.target)),
        )
    };
    let tasks: HashMap<_, _> = snapshot.tasks.iter().map(|task| (task.id, task)).collect();
    let line = |task| successors(Some(task), |task: &&TaskInfo| Some(tasks[&task.parent?]));
    // A task, its ancestors, and the owners of all these.
    let kin = |task| {
        Vec::from_iter(
            line(task)
                .flat_map(|it| [Some(it.id.into()), it.owner.map(Target::from)])
                .flatten(),
        )
    };
    // Of a crowd, a different few in each tick.
    let stride = 1 + snapshot.tasks.len() / 30;
    for task in snapshot
        .tasks
        .iter()
        .skip(snapshot.tick as usize % stride)
        .step_by(stride)
    {
        check_task(home, task, &on(&kin(task)), &on(&ledger.above(task.clock)));
    }

    let chosen = snapshot
        .tasks
        .get(snapshot.tick as usize % snapshot.tasks.len().max(1));
    if let Some(task) = chosen.filter(|_| !stage().has_loaded.get()) {
        let targets = [kin(task), ledger.above(task.clock)].concat();
        let target = targets[snapshot.tick as usize / 3 % targets.len()];
        let is_meant = |task| {
            kin(task).contains(&target)
                || line(task).any(|it| ledger.above(it.clock).contains(&target))
        };
        let meant = snapshot
            .tasks
            .iter()
            .filter(|&task| is_meant(task))
            .map(|task| task.id);
        assert!(
            meant.eq(cx.inspect_of(target).tasks.iter().map(|task| task.id)),
            "`inspect_of` shows the wrong tasks"
        );
    }
}

fn check_task(home: &Home, task: &TaskInfo, on_kin: &[&Known], on_clocks: &[&Known]) {
    let cx = home.cx();
    let is_frozen = task.effects.iter().any(|effect| effect.scale.is_none());
    let is_paused =
        is_frozen || task.paused_itself || task.paused_ancestor.is_some() || task.clock_paused;
    assert_eq!(
        (cx.is_paused(task.id), task.status == Status::Paused),
        (is_paused, is_paused)
    );
    let speed = cx.speed_of(task.id);
    assert!(!is_paused || speed == 0.0);
    let is_timed = task.waits.iter().any(|wait| wait.left.is_some());
    assert!(is_timed || cx.time_left(task.id).is_none());

    // The effects that scripts hold, and those in a save, are not known.
    if stage().uses_saving {
        return;
    }
    let possible = [on_kin, on_clocks].concat();
    let sure = Vec::from_iter(
        possible
            .iter()
            .filter(|effect| effect.must_hold(cx.ticks())),
    );
    assert!(sure.len() <= task.effects.len(), "an effect was lost");
    assert!(task.effects.len() <= possible.len(), "an effect lingers");
    assert!(is_paused || sure.iter().all(|effect| effect.scale.is_some()));

    let scales = on_kin.iter().filter_map(|effect| effect.scale);
    let factors = Vec::from_iter(scales.chain([task.speed, task.clock_speed]));
    // A product of others may saturate or vanish on its way.
    let is_tame = factors.len() < 16 && factors.iter().all(|it| (0.1..10.0).contains(it));
    if !is_paused && is_tame && !home.ledger.is_saturated.get() && sure.len() == possible.len() {
        let expected: f32 = factors.iter().product();
        let tolerance = if factors.len() == 2 { 1e-6 } else { 1e-4 };
        assert!((speed / expected - 1.0).abs() < tolerance, "a wrong speed");
    }
}
