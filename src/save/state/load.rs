//! The part of a load that runs user code. It ends the tasks that are not in the image, and finds or replays a body for
//! each script that is in it.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::convert::{clock_id, failure_of, identity_of, mail_of, saved_failure};
use super::restore::restore;
use crate::core::inbox::mail;
use crate::core::run::pass;
use crate::core::task::end;
use crate::core::{Core, TaskRef, control, deferred, failures, rewind, undos};
use crate::image::{FailureImage, Image, TaskImage, Who, encode};
use crate::save::body::ScriptBody;
use crate::save::catalog::Catalog;
use crate::save::each_tick::Calls;
use crate::values::{Identity, Site};

/// How much of a live task a load can reuse.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::save) enum Stay {
    Not,
    /// It is the same task at another point in its code, so it keeps its record and gets a replayed body.
    InNewBody,
    Whole,
}

/// The result of replaying a script. `body` is `None` if the script cannot be restored.
pub(in crate::save) struct Revived {
    pub body: Option<ScriptBody>,
    pub site: Site,
}

/// Where a task of the image comes from.
pub(super) enum Source {
    Kept(TaskRef),
    Script(Revived),
    Timer,
}

/// Sets the scheduler to `image`. The caller must then resume any panic that is to leave the scheduler.
///
/// `site_of` returns the site of a task that may have ended. `site` is used where no better one is known.
pub(in crate::save) fn load(
    core: &Rc<Core>,
    image: &Image,
    site: Site,
    mut revive: impl FnMut(&TaskImage) -> Revived,
    site_of: impl Fn(&Who) -> Site,
) {
    core.claim_for_this_copy();
    forget_saved_failures(core, image);
    pass::refusing_spawns(core, || {
        core.inbox().begin_era(false);
        mail::admit_spawns(core, u64::MAX);
        let mut calls = Vec::new();
        let kept = cancel_all_but(core, image, &mut calls);
        drop(calls);
        deferred::run(core);
        undos::discard_all(core);
        failures::deliver(core);
        let sources = image.tasks.iter().zip(kept);
        let sources = sources.map(|(saved, kept)| source_of(core, saved, kept, &mut revive));
        let sources = sources.collect();
        undos::discard_all(core);
        core.inbox().begin_era(false);
        restore(core, image, sources, site);
        let mail = image.calls.iter().map(|&call| mail_of(core, call));
        core.inbox().restore(image.next_task, mail);
        deferred::run_if_any(core);
    });
    rewind::set_failed(core, image.failed as usize);
    for saved in &image.failures {
        let identity = identity_of(core, &saved.who, site_of(&saved.who));
        failures::report(core, failure_of(identity, saved));
    }
}

/// Drops the waiting failures that are also in the image, since the load reports those. The hook gets the others.
fn forget_saved_failures(core: &Core, image: &Image) {
    let bytes_of = |failure: &FailureImage| {
        let mut bytes = Vec::new();
        encode(failure, &mut bytes);
        bytes
    };
    let mut saved = BTreeMap::<_, usize>::new();
    (image.failures.iter()).for_each(|it| *saved.entry(bytes_of(it)).or_default() += 1);
    failures::retain_waiting(core, |failure| {
        let bytes = bytes_of(&saved_failure(
            Catalog::of(core).who(&failure.identity),
            failure,
        ));
        let left = saved.get_mut(&bytes).filter(|left| **left != 0);
        left.map(|left| *left -= 1).is_none()
    });
}

/// Cancels the tasks that cannot be reused. Returns, for each task of the image, the live task to reuse. The
/// registrations of their closures are moved to `calls`.
fn cancel_all_but(
    core: &Core,
    image: &Image,
    calls: &mut Vec<Calls>,
) -> Vec<Option<(TaskRef, Stay)>> {
    remove_clocks_but(core, image);
    let (mut kept, mut next) = (vec![None; image.tasks.len()], 0);
    let scripts = core.extensions.scripts.bodies.borrow();
    for task in core.tasks().all() {
        let earlier = image.tasks[next..].iter();
        next += earlier
            .take_while(|it| it.birth.number < task.number())
            .count();
        let saved = (image.tasks.get(next)).filter(|it| it.birth.number == task.number());
        let stay = match (saved, scripts.get(task.slot())) {
            (Some(saved), Some(Some(script))) if task.is_live() => {
                script.stays_for(&task, saved, calls)
            }
            _ => Stay::Not,
        };
        match stay {
            Stay::Not => end::cancel_tree(&task),
            _ => kept[next] = Some((task, stay)),
        }
    }
    kept
}

/// Removes the clocks that the image lacks, or has under another parent.
pub(super) fn remove_clocks_but(core: &Core, image: &Image) {
    for clock in core.clocks().all() {
        let (number, parent) = (clock.id().number, clock.parent().map(|it| it.id().number));
        if (image.clock(number)).is_none_or(|saved| saved.parent != parent) {
            control::end_clock(core, clock_id(core, number));
        }
    }
}

#[inline]
fn source_of(
    core: &Core,
    saved: &TaskImage,
    kept: Option<(TaskRef, Stay)>,
    revive: impl FnOnce(&TaskImage) -> Revived,
) -> Source {
    let kept = match kept {
        Some((task, Stay::Whole)) if task.is_live() => return Source::Kept(task),
        _ if saved.birth.script.is_none() => return Source::Timer,
        kept => kept,
    };
    // A replay is user code, and so may end the task that was kept.
    let revived = revive(saved);
    let Some((task, _)) = kept.filter(|(task, _)| task.is_live()) else {
        return Source::Script(revived);
    };
    let bodies = &core.extensions.scripts.bodies;
    let old = std::mem::replace(&mut bodies.borrow_mut()[task.slot()], revived.body);
    failures::guard_as(
        core,
        || Identity::nobody(core.inbox().id_space()),
        || drop(old),
    );
    Source::Kept(task)
}
