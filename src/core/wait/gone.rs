//! Lets a snapshot say that the signal or watch of a wait has been dropped.
//!
//! The drop may happen on any thread, which knows nothing of the waiters' schedulers. So it is recorded in one list for
//! the whole process. The list is nearly always empty, and costs a wait nothing.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

static GONE: Mutex<BTreeSet<Source>> = Mutex::new(BTreeSet::new());

fn with_list<R>(visit: impl FnOnce(&mut BTreeSet<Source>) -> R) -> R {
    visit(&mut GONE.lock().unwrap_or_else(PoisonError::into_inner))
}

/// What a wait waits on, known by the address of the state that the two share.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Source(pub u64);

impl Source {
    pub const NONE: Self = Self(0);

    #[inline]
    pub fn of<S>(state: &S) -> Self {
        Self(std::ptr::from_ref(state).addr() as u64)
    }

    pub fn is_gone(self) -> bool {
        with_list(|gone| gone.contains(&self))
    }
}

/// Lists a source as gone. Keep it in the shared state, so that the entry goes with the last waiter.
pub(crate) struct Gone(Source);

impl Gone {
    /// Call this when the last handle is dropped. Any other owner of the state is a wait.
    pub fn if_awaited<S>(state: &Arc<S>) -> Option<Self> {
        (Arc::strong_count(state) > 1).then(|| {
            let source = Source::of(&**state);
            with_list(|gone| gone.insert(source));
            Self(source)
        })
    }
}

impl Drop for Gone {
    fn drop(&mut self) {
        with_list(|gone| {
            gone.remove(&self.0);
            // An emptied set keeps a node allocated, which would leak if this library were unloaded.
            if gone.is_empty() {
                *gone = BTreeSet::new();
            }
        });
    }
}
