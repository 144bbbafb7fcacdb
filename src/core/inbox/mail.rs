//! Carries out what was posted to the inbox, in the order in which it was posted.

use std::rc::Rc;

use super::active::active;
use super::queues::NextSpawn;
use super::{CrateCopy, Inbox, Mail, early};
use crate::core::run::Phase;
use crate::core::{Core, Options, control, failures};
use crate::extensions;
use crate::store::NONE;
use crate::values::{Site, TargetKind, TaskId};

/// Calls `spawn` at once if the scheduler is in a pass on this thread, and else queues it.
pub(crate) fn spawn_through(
    inbox: &Inbox,
    options: Options,
    site: Site,
    spawn: impl FnOnce(Rc<Core>, Options) -> TaskId + Send + 'static,
) -> TaskId {
    match active(inbox) {
        Some(core) => spawn(core, options),
        None => inbox.post_spawn(options, site, |core, options| _ = spawn(core, options)),
    }
}

#[inline(never)]
pub(in crate::core) fn read(core: &Rc<Core>) {
    let (mut buffer, end) = core.inbox.take_mail();
    for mail in buffer.drain(..) {
        match mail {
            Mail::Wake(waker) => waker.receive(core),
            Mail::Call {
                target,
                action,
                before,
            } => {
                admit_spawns(core, before);
                control::apply(core, target, action, before);
            }
            Mail::Notify(topic) => extensions::notify(core, topic),
        }
    }
    core.inbox.put_buffer(buffer);
    admit_spawns(core, end);
}

/// Admits the queued spawns that `target` may refer to. A queued spawn's id is usable at once, so every call that takes
/// a target starts with this.
#[inline]
pub(crate) fn admit_spawns_for(core: &Rc<Core>, target: TargetKind) {
    if !core.inbox.has_spawns() {
        return;
    }
    match target {
        TargetKind::Task(id) if id.slot == NONE && id.scheduler == core.inbox.id_space() => {
            admit_spawns(core, id.number.saturating_add(1));
        }
        TargetKind::Owner(_) | TargetKind::Clock(_) if core.pass.phase() == Phase::Idle => {
            admit_spawns(core, core.inbox.next_number());
        }
        _ => {}
    }
}

/// Spawns the queued tasks whose numbers are below `before`. They inherit nothing from the running task. A spawn from
/// another copy of the crate stays queued, and makes a pass that reaches it panic.
#[inline(never)]
pub(crate) fn admit_spawns(core: &Rc<Core>, before: u64) {
    early::confirm(core, before);
    while core.inbox.has_spawns() {
        match (core.inbox).take_spawn(before, core.owning_copy(), early::admits_early(core)) {
            NextSpawn::Queued(options, spawn) => {
                core.current.detached(|| spawn(core.clone(), options));
            }
            NextSpawn::Dropped(task) => failures::report_full_queue(core, task),
            NextSpawn::OfOtherCopy if active(&core.inbox).is_some() => {
                failures::call_hook(core, || CrateCopy::clash());
                return;
            }
            NextSpawn::Nothing | NextSpawn::OfOtherCopy => return,
        }
    }
}
