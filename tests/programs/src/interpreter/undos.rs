//! The undos of ordinary tasks, and when they must and must not run.

use std::cell::Cell;
use std::rc::Rc;

use super::calls;
use super::cotick::Undo;
use super::stage::{Caller, count, home, stage};
use super::traps::{Probe, on_drop, without_abort};
use crate::program::Block;
use crate::trace::note;

/// What is known of an undo.
#[derive(Default)]
pub struct Promise {
    era: u32,
    is_dropped: Cell<bool>,
    has_run: Cell<bool>,
}

impl Promise {
    /// After the world was at hand, or the era has ended.
    pub fn check(&self, era: u32) {
        let is_owed = self.is_dropped.get() && self.era == era;
        assert!(!is_owed || self.has_run.get(), "an undo did not run");
    }
}

pub struct WatchedUndo(Option<Undo>, Rc<Promise>);

pub fn defer(caller: Caller, calls: Block) -> WatchedUndo {
    let (index, ledger) = (caller.home, &home(caller.home).ledger);
    let promise = Rc::new(Promise {
        era: ledger.era.get(),
        ..Promise::default()
    });
    ledger.undos.borrow_mut().push(promise.clone());
    let (kept, probe) = (promise.clone(), Probe::new("the capture of undo", count()));
    let undo = caller.cx().defer(move |world| {
        let probe = probe;
        assert!(kept.is_dropped.get(), "an undo ran unasked");
        assert!(!kept.has_run.replace(true), "an undo ran twice");
        assert_eq!(
            kept.era,
            home(index).ledger.era.get(),
            "a disarmed undo ran"
        );
        note!("undo {} runs", probe.value);
        stage().undo_depth.update(|depth| depth + 1);
        let _leave = on_drop(|| stage().undo_depth.update(|depth| depth - 1));
        without_abort(|| world.visit(|| calls::make_all(caller, &calls)));
    });
    WatchedUndo(Some(undo), promise)
}

impl WatchedUndo {
    pub fn dismiss(mut self) {
        self.0.take().into_iter().for_each(Undo::dismiss);
    }
}

impl Drop for WatchedUndo {
    fn drop(&mut self) {
        self.1.is_dropped.set(self.0.is_some());
    }
}
