//! The top level of a load: restores the scripts, and then deals with those that the code no longer fits.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::Mismatch;
use super::catalog::Catalog;
use super::mend::{Repair, Revival};
use super::state::{self, Revived, ended_of, identity_of};
use crate::core::undos::{self, EndedTask};
use crate::core::wait::sleep;
use crate::core::{Core, control, failures};
use crate::image::{Blob, Image, TaskImage, Who};
use crate::inspect::log_mismatch;
use crate::values::{Owner, Site};

pub(super) fn load(core: &Rc<Core>, image: &Image, site: Site) -> Vec<Mismatch> {
    let (catalog, mut repairs) = (&Catalog::of(core), Vec::new());
    let revive = |task: &TaskImage| {
        let script = (task.birth.script.as_ref()).and_then(|(name, _)| catalog.script(name));
        let body = Revival {
            core,
            catalog,
            script,
            task,
        }
        .run(&mut repairs);
        let site = script.map_or(site, |script| catalog.scripts[script].site);
        Revived { body, site }
    };
    state::load(core, image, site, revive, |who| {
        catalog.site_of(who).unwrap_or(site)
    });

    let mut aftermath = Aftermath {
        core,
        catalog,
        site,
        mismatches: BTreeMap::new(),
    };
    for (undo, ended) in image.undos.iter().zip(&image.additions.dropped_with) {
        let ended = ended.map(|it| ended_of(core, it));
        if !aftermath.queue_undo(&undo.who, &undo.name, &undo.argument, ended) {
            aftermath.mismatch_of(&undo.who).is_dropped = image.task(undo.who.number).is_none();
        }
    }
    for repair in &repairs {
        let ended = (core.find(core.task_id(repair.who.number))).map(|task| EndedTask::of(&task));
        for (name, argument) in &repair.undos {
            aftermath.queue_undo(&repair.who, name, argument, ended);
        }
    }
    repairs
        .into_iter()
        .for_each(|repair| aftermath.apply(repair));
    core.extensions.scripts.lines.borrow_mut().serve_all(core);

    let mismatches = Vec::from_iter(aftermath.mismatches.into_values());
    for mismatch in mismatches.iter().filter(|_| !failures::has_hook(core)) {
        failures::call_hook(core, || log_mismatch(mismatch));
        failures::print(mismatch);
    }
    failures::let_panic_escape(core);
    mismatches
}

struct Aftermath<'a> {
    core: &'a Rc<Core>,
    catalog: &'a Rc<Catalog>,
    /// Where `load` was called.
    site: Site,
    /// Keyed by task number.
    mismatches: BTreeMap<u64, Mismatch>,
}

impl Aftermath<'_> {
    /// Queues an undo for the next pass. Returns `false` if the undo is lost.
    fn queue_undo(
        &mut self,
        who: &Who,
        name: &Blob,
        argument: &Blob,
        ended: Option<EndedTask>,
    ) -> bool {
        let Some(call) = self.catalog.find_call(name, argument) else {
            let (mismatch, name) = (self.mismatch_of(who), String::from_utf8_lossy(name));
            mismatch.lost_undos += 1;
            (mismatch.findings).push(format!(
                "its undo \"{name}\" is gone, or takes another type now"
            ));
            return false;
        };
        let maker = identity_of(
            self.core,
            who,
            self.catalog.site_of(who).unwrap_or(self.site),
        );
        undos::add(
            self.core,
            call.into_job(self.core, self.catalog, maker),
            ended,
        );
        true
    }

    fn apply(&mut self, repair: Repair) {
        repair.started.cancel_all(self.core);
        if let Some(task) = self.core.find(self.core.task_id(repair.who.number)) {
            match repair.is_dropped {
                true => control::cancel(&task),
                false => sleep::wake(&task),
            }
        }
        let mismatch = self.mismatch_of(&repair.who);
        (mismatch.is_dropped, mismatch.has_restarted) = (repair.is_dropped, repair.has_restarted);
        mismatch.is_revision = repair.is_revision && !repair.is_dropped && mismatch.lost_undos == 0;
        mismatch.findings.splice(..0, repair.findings);
    }

    fn mismatch_of(&mut self, who: &Who) -> &mut Mismatch {
        self.mismatches
            .entry(who.number)
            .or_insert_with(|| Mismatch {
                task: self.core.task_id(who.number),
                name: who.name.clone(),
                owner: who.owner.map(Owner::new),
                is_dropped: false,
                has_restarted: false,
                is_revision: false,
                lost_undos: 0,
                findings: Vec::new(),
            })
    }
}
