//! Keeps a loop of waits that are all ready from freezing the frame.
//!
//! A wait ends *at once* if its first poll is ready. [`first_poll`] counts such waits in each resume.

use std::task::Waker;

use crate::core::inbox::active::with_innermost;
use crate::core::{Core, failures};
use crate::values::{Failure, Site};

/// The most waits that may end at once in one resume.
pub(crate) const MAX_AT_ONCE: u32 = 1 << 20;

/// Makes the first poll of a wait. If the running task has reached the limit for this resume, it instead wakes the task
/// for the next tick and returns `None`. The wait has then not been polled.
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

/// Counts a wait before its poll, and returns whether the limit is reached.
#[inline(always)]
fn is_over_limit(core: &Core, site: Site) -> bool {
    // Refused polls count too, so after `MAX_AT_ONCE` of them waits are allowed again. Otherwise another library's
    // `block_on` inside a task, which never lets the next tick come, would spin for ever.
    core.pass.waits_at_once.add(core.pass.resumes()) & MAX_AT_ONCE != 0 && report(core, site)
}

/// Reports the task that is being resumed, only once in its life. Returns `false` if no task is being resumed.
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
