//! Which schedulers are in a pass on this thread, so that wakers and remotes can act on them at once.
//!
//! A task may tick another scheduler, so they form a stack, which is linked through `Core::outer`.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::rc::Rc;

use crate::core::{Carry, Core, Inbox};

type Innermost = ManuallyDrop<RefCell<Option<Rc<Core>>>>;

// This is empty outside passes, so it needs no destructor. Without one, it can be used while a thread exits, and does
// not keep a dynamic library mapped.
#[cfg(not(all(test, loom)))]
thread_local! {
    static INNERMOST: Innermost = const { ManuallyDrop::new(RefCell::new(None)) };
}

#[cfg(all(test, loom))]
loom::thread_local! {
    static INNERMOST: Innermost = ManuallyDrop::new(RefCell::new(None));
}

/// Keeps a scheduler active until it is dropped.
pub(in crate::core) struct Activation<'a> {
    core: &'a Core,
    /// The carry of the task that started this pass, if any. It is restored afterwards.
    outer_carry: Carry,
}

impl<'a> Activation<'a> {
    #[inline(always)]
    pub fn new(core: &'a Rc<Core>) -> Self {
        let (outer, outer_carry) = (replace_innermost(Some(core.clone())), Carry::get());
        if outer.is_some() {
            core.outer.replace(outer);
            Carry::NONE.set();
        }
        Self { core, outer_carry }
    }
}

impl Drop for Activation<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.outer_carry.set();
        replace_innermost(self.core.outer.take());
    }
}

#[inline(always)]
fn replace_innermost(core: Option<Rc<Core>>) -> Option<Rc<Core>> {
    let before = INNERMOST.try_with(|innermost| innermost.replace(core));
    before.ok().flatten()
}

/// Calls `visit`, which must run no user code, on the innermost active scheduler.
#[inline(always)]
pub(in crate::core) fn with_innermost<R>(visit: impl FnOnce(&Rc<Core>) -> R) -> Option<R> {
    // `try_with` is always inlined. It cannot fail, as there is no destructor.
    let visited = INNERMOST.try_with(|innermost| innermost.borrow().as_ref().map(visit));
    visited.ok().flatten()
}

/// Calls `visit`, which must run no user code, on the scheduler that has this number, if that is in a
/// pass on this thread.
#[inline]
pub(in crate::core) fn with_active<R>(
    scheduler: u32,
    visit: impl FnOnce(&Rc<Core>) -> R,
) -> Option<R> {
    with_innermost(|core| match core.inbox.scheduler() == scheduler {
        true => Some(visit(core)),
        false => further_out(core, scheduler).as_ref().map(visit),
    })?
}

#[cold]
fn further_out(core: &Core, scheduler: u32) -> Option<Rc<Core>> {
    let outer = |core: &Core| core.outer.borrow().clone();
    std::iter::successors(outer(core), |core| outer(core))
        .find(|core| core.inbox.scheduler() == scheduler)
}

/// The scheduler that has this inbox, if it is in a pass on this thread.
#[inline]
pub(crate) fn active(inbox: &Inbox) -> Option<Rc<Core>> {
    with_active(inbox.scheduler(), Rc::clone)
}
