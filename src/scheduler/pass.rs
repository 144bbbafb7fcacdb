//! The steps of a tick, a flush, a `shutdown` and a `clear`, in order.

use std::rc::Rc;
use std::time::Duration;

use crate::core::run::pass::{self, OpenPass};
use crate::core::{Core, failures, run};
use crate::inspect::Observation;
use crate::store::trim::Trim;
use crate::values::Report;
use crate::{each_tick, effects, extensions};

/// Runs a tick, or a flush if `dt` is `None`. The caller must have lent the world.
pub(super) fn run(core: &Rc<Core>, dt: Option<Duration>) -> Report {
    let is_tick = dt.is_some();
    pass::prepare(core);
    let observation = Observation::begin(core);
    let open = OpenPass::begin(core, is_tick);
    if is_tick {
        effects::begin_and_end(core);
    } else {
        #[cfg(feature = "save")]
        core.extensions.closures.end_empty_groups_of_scripts();
    }
    open.advance(dt);
    if is_tick {
        each_tick::call_all(core, observation.is_timed());
    }
    open.line_up();
    while let Some(turn) = run::next_turn(core) {
        observation.run(core, turn);
    }
    let report = open.end();
    if is_tick {
        pass::trim_if_due(core, |trim| give_back_memory(core, trim));
    }
    observation.end(core, is_tick, report);
    failures::let_panic_escape(core);
    report
}

#[inline(never)]
fn give_back_memory(core: &Core, trim: &mut Trim) {
    core.trim(trim);
    extensions::trim(core, trim);
}

/// The caller must have lent the world.
pub(super) fn shutdown(core: &Rc<Core>) {
    pass::shutdown(core);
    failures::let_panic_escape(core);
}

/// The world must be at hand.
pub(super) fn run_undos(core: &Rc<Core>) {
    pass::run_undos(core);
    failures::let_panic_escape(core);
}

pub(super) fn clear(core: &Rc<Core>) {
    drop_everything(core, false);
    failures::let_panic_escape(core);
}

/// Called when the scheduler is dropped. Handles may keep the core alive, so this frees all it can.
pub(super) fn abandon(core: &Rc<Core>) {
    drop_everything(core, true);
    pass::abandon(core);
    give_back_memory(core, &mut Trim::total());
}

/// Leaves no pointer into the tasks' code, so that their dynamic library can be unloaded.
fn drop_everything(core: &Rc<Core>, scheduler_is_gone: bool) {
    pass::clear(core, scheduler_is_gone);
    effects::clear(core, scheduler_is_gone);
    core.extensions.closures.drop_unused();
    core.extensions.observer.copy_borrowed_text();
}
