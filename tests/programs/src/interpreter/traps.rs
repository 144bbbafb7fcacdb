//! User code at its worst: wherever cotick runs some, a trap may call back in or panic.

use std::cell::{Cell, RefCell};
use std::fmt::{self, Display, Formatter};
use std::panic::{self, AssertUnwindSafe};
use std::thread;

use super::calls;
use super::stage::{Caller, count, stage};
use crate::allowed::{self, Allowed};
use crate::program::{Block, Site, Trap};
use crate::trace::note;

/// The message of every error and panic that a program plans.
pub const PLANNED: &str = "as planned";

/// The error of a block. It holds no memory, because Rust leaks what a function was returning when one of
/// its locals panics in `drop`, and the fuzzer would blame that on cotick.
#[derive(Hash, serde::Serialize, serde::Deserialize)]
pub struct Planned;

impl Display for Planned {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(PLANNED)
    }
}

#[derive(Default)]
pub struct Traps {
    set: RefCell<Vec<(Trap, Caller, Block)>>,
    /// The site of each trap that has sprung.
    sprung: RefCell<Vec<Site>>,
    /// For each probe, whether it was dropped.
    dropped: RefCell<Vec<bool>>,
    has_destructor_panicked: Cell<bool>,
    has_thrown_probe: Cell<bool>,
}

impl Traps {
    pub fn set(&self, trap: Trap, caller: Caller, calls: Block) {
        self.set.borrow_mut().push((trap, caller, calls));
    }

    pub fn has_any(&self) -> bool {
        !self.set.borrow().is_empty()
    }

    pub fn has_sprung(&self, site: Site) -> bool {
        self.sprung.borrow().contains(&site)
    }

    pub fn is_dropped(&self, probe: usize) -> bool {
        self.dropped.borrow()[probe]
    }

    pub fn check_drops(&self) {
        let is_all_dropped = self.dropped.borrow().iter().all(|dropped| *dropped);
        // Rust itself leaks what a function was returning when one of its locals panics in `drop`.
        assert!(
            is_all_dropped || self.has_destructor_panicked.get(),
            "a value was never dropped"
        );
    }

    fn take_due(&self, site: Site) -> Option<(Caller, Block)> {
        let mut set = self.set.borrow_mut();
        let (trap, caller, calls) = set
            .iter_mut()
            .find(|(it, ..)| it.site == site && it.times > 0)?;
        if trap.after > 0 {
            trap.after -= 1;
            return None;
        }
        trap.times -= 1;
        self.sprung.borrow_mut().push(site);
        Some((*caller, calls.clone()))
    }
}

/// Is called by all user code of this kind.
pub fn spring(site: Site) {
    let Some((caller, calls)) = stage().traps.take_due(site) else {
        return;
    };
    if matches!(site, Site::Wake | Site::Unpromised | Site::Stopwatch) {
        allowed::meet(Allowed::UnpromisedCallback);
    }
    note!("a trap springs in {site:?}");
    without_abort(|| calls::make_all(caller, &calls));
}

/// Runs code that may be part of a destructor, where Rust aborts on a panic during another.
pub fn without_abort(act: impl FnOnce()) {
    if thread::panicking() {
        _ = contain(act);
    } else {
        act();
    }
}

/// Runs the code of a destructor, and notes if it panics.
pub fn in_destructor(act: impl FnOnce()) {
    if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(|| without_abort(act))) {
        stage().traps.has_destructor_panicked.set(true);
        panic::resume_unwind(payload);
    }
}

/// Runs `act`, and stops its panic and any that dropping the payload causes.
pub fn contain(act: impl FnOnce()) -> Result<(), ()> {
    let mut result = panic::catch_unwind(AssertUnwindSafe(act));
    let outcome = result.as_ref().map(drop).map_err(drop);
    while let Err(payload) = result {
        result = panic::catch_unwind(AssertUnwindSafe(|| drop(payload)));
    }
    outcome
}

/// Panics without the panic hook, which therefore sees only the panics that were not planned.
pub fn explode() -> ! {
    // One such payload a run, since cotick gives up on an endless chain of them and leaks the rest.
    let traps = &stage().traps;
    if traps.has_any() && count().is_multiple_of(3) && !traps.has_thrown_probe.replace(true) {
        panic::resume_unwind(Box::new(Probe::new("payload", 0)));
    }
    panic::resume_unwind(Box::new(PLANNED))
}

pub fn on_drop(act: impl FnOnce()) -> impl Sized {
    struct OnDrop<F: FnOnce()>(Option<F>);
    impl<F: FnOnce()> Drop for OnDrop<F> {
        fn drop(&mut self) {
            self.0.take().into_iter().for_each(|act| act());
        }
    }
    OnDrop(Some(act))
}

/// A value that must be dropped exactly once. It holds no memory, which a panic could leak.
pub struct Probe {
    pub number: usize,
    /// `None` if it is not promised when it is cloned and dropped. Then that is not traced.
    what: Option<&'static str>,
    pub value: u64,
}

impl Probe {
    pub fn new(what: impl Into<Option<&'static str>>, value: u64) -> Self {
        let stage = stage();
        let mut dropped = stage.traps.dropped.borrow_mut();
        dropped.push(false);
        Self {
            number: dropped.len() - 1,
            what: what.into(),
            value,
        }
    }
}

impl Clone for Probe {
    fn clone(&self) -> Self {
        spring(self.what.map_or(Site::Unpromised, |_| Site::Clone));
        Self::new(self.what, self.value)
    }
}

impl Display for Probe {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        spring(Site::Display);
        f.write_str(PLANNED)
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        let is_again =
            std::mem::replace(&mut stage().traps.dropped.borrow_mut()[self.number], true);
        assert!(!is_again, "a value was dropped twice");
        let Some(what) = self.what else {
            return in_destructor(|| spring(Site::Unpromised));
        };
        note!("{what} {} is dropped", self.value);
        in_destructor(|| spring(Site::Drop));
    }
}

/// A probe with an unusual alignment.
#[repr(align(128))]
pub struct Wide(pub Probe);
