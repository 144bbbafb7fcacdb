//! Keeps a loop of waits that are all ready from freezing the frame.
//!
//! A wait that can end in its first poll makes that poll through [`first_poll`], which counts those that do.

use std::task::Waker;

use crate::core::inbox::active::with_innermost;
use crate::core::{Core, failures};
use crate::values::{Failure, Site};

/// So many waits may end at once in one resume.
pub(crate) const MAX_AT_ONCE: u32 = 1 << 20;

/// Makes the first poll of a wait, unless the running task has used up its waits for this resume. Then the
/// task is woken for the next tick, and this gives `None`: the wait's first poll is still to come.
#[inline(always)]
pub(crate) fn first_poll<T>(
    waker: &Waker,
    site: Site,
    poll: impl FnOnce() -> Option<T>,
) -> Option<Option<T>> {
    if with_innermost(|core| is_over_limit(core, site)) == Some(true) {
        waker.wake_by_ref();
        return None;
    }
    let output = poll();
    if output.is_none() {
        with_innermost(|core| core.pass.waits_at_once.take_back(core.pass.resumes()));
    }
    Some(output)
}

/// Counts a wait, before it is known whether that ends.
#[inline(always)]
fn is_over_limit(core: &Core, site: Site) -> bool {
    // Polls that are turned away count too, so after as many of those the limit starts over. Another
    // library's `block_on` inside a task never lets the next tick come, and would otherwise spin for ever.
    core.pass.waits_at_once.add(core.pass.resumes()) & MAX_AT_ONCE != 0 && report(core, site)
}

/// Gives whether a task is being resumed, and reports that task once in its life.
#[cold]
fn report(core: &Core, site: Site) -> bool {
    let Some(task) = core.current.get().filter(|task| task.is_running()) else {
        return false;
    };
    let mark = |details: &mut _| std::mem::replace(details, true);
    if !(core.tasks).change_details(&task, |it| mark(&mut it.has_looped_too_long)) {
        let message = format!(
            "cotick: 1,048,576 waits ended at once in one resume, so the wait at {site} was held until the \
             next tick; the task runs on, but give that loop a `wait(1)` or a `Slice`"
        );
        let identity = core.tasks.identity(&task);
        failures::report(core, Failure::new(identity, message.into(), false));
    }
    true
}
