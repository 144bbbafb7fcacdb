//! Checks the invariants that span several parts. With `--cfg cotick_audit` it runs after every pass.

use super::Core;
use super::task::{Flags, Stage, TaskRef, family};
use super::time::pace;
use super::wait::{NoteState, note, pooled, sleep};
use crate::store::NONE;
use crate::time::{NEVER, Unit};

pub(super) fn audit(core: &Core) {
    assert!(core.current.innermost().is_none(), "a task is running");
    assert!(!core.deferred.has_any(), "deferred work is left over");
    let (tasks, clocks) = (core.tasks.all(), core.clocks.all());
    assert_eq!(tasks.len(), core.tasks.live());
    let count = |stages: &[Stage]| {
        tasks
            .iter()
            .filter(|it| stages.contains(&it.stage()))
            .count()
    };

    let mut in_lanes = Vec::new();
    core.lanes.list_tasks(&mut in_lanes);
    in_lanes.sort_unstable_by_key(|task| task.key());
    let is_in_lane = |task: &&TaskRef| matches!(task.stage(), Stage::InLine | Stage::Staying);
    assert!(in_lanes.iter().eq(tasks.iter().filter(is_in_lane)));
    let in_line: usize = core.lanes.iter().map(|lane| lane.in_line()).sum();
    assert_eq!(
        in_line,
        tasks.iter().filter(|it| sleep::is_in_line(it)).count()
    );
    assert_eq!(core.put_off.len(), count(&[Stage::PutOff]));
    let held: usize = clocks.iter().map(|clock| clock.held.len()).sum();
    assert_eq!(held, count(&[Stage::HeldByClock]));

    let mut members = Vec::new();
    for clock in &clocks {
        let is_above_stopped = clock.parent().is_some_and(|it| it.is_stopped());
        assert_eq!(
            clock.is_stopped(),
            clock.time().has_stop_flag() || is_above_stopped
        );
        assert_eq!(clock.is_stopped(), clock.time().is_stopped());
        assert_eq!(clock.now(), clock.time().last_step().0);
        clock.list_members(u64::MAX, &mut members);
    }
    assert_eq!(members.len(), tasks.len());

    let timers: usize = tasks.iter().map(audit_task).sum();
    assert_eq!(
        timers,
        clocks.iter().map(|it| it.count_timers()).sum::<usize>()
    );
}

/// Returns how many timers the task has.
fn audit_task(task: &TaskRef) -> usize {
    assert!(!task.is_running() && task.has_body());
    assert!(!task.has(Flags::CANCEL_REQUESTED | Flags::WOKE_ITSELF | Flags::DROPPED));
    assert!(task.has(Flags::SKIPPING) || !task.has(Flags::READY_BY_SKIP));

    let (parent, own) = (family::parent(task), pace::own_time(task).map(|own| *own));
    assert!(
        parent
            .iter()
            .all(|it| it.is_live() && it.number() < task.number())
    );
    let is_paused = own.is_some_and(|own| own.has_stop_flag())
        || parent.is_some_and(|parent| parent.has(Flags::PAUSED));
    assert_eq!(task.has(Flags::PAUSED), is_paused);
    assert_eq!(own.is_some_and(|own| own.is_stopped()), is_paused);
    assert!(task.has(Flags::OWN_PACE) || own.is_none_or(|own| own.is_plain()));

    let is_stopped = is_paused || task.clock().is_stopped();
    match task.stage() {
        Stage::InLine | Stage::Staying => assert!(!is_stopped, "a paused task is in a lane"),
        Stage::Held => assert!(is_paused),
        Stage::HeldByClock => assert!(task.clock().is_stopped()),
        _ => {}
    }
    audit_near_notes(task) + pooled::audit(task)
}

fn audit_near_notes(task: &TaskRef) -> usize {
    let (now, mut needs_timer, mut is_due_next) = (pace::wait_time(task), [false; 2], false);
    note::for_each(task, |_, note| {
        assert!(note.state() != NoteState::Skipped || task.has(Flags::SKIPPING));
    });
    note::for_each_near(task, |note| {
        if note.state() == NoteState::Awaited && !note.is_due(now) {
            let (unit, at) = (note.unit(), note.at());
            needs_timer[unit as usize] |= pace::on_clock(task, unit, at) != NEVER;
            is_due_next |= unit == Unit::Ticks && at == now.ticks + 1;
        }
    });
    if task.stage() != Stage::Waiting {
        assert!(
            is_due_next || !sleep::is_asleep(task),
            "it stays for nothing"
        );
        return 0;
    }
    let has_timer = [0, 1].map(|unit| task.positions[unit].get() != NONE);
    assert_eq!(has_timer, needs_timer);
    has_timer.into_iter().filter(|&it| it).count()
}
