//! Runs one behaviour of a `choose`, for a task or a script, and cleans up after it.

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::Poll;

use super::pending_arm;
use crate::core::Core;

/// Tracks the child tasks of one behaviour.
pub(crate) trait Children {
    fn core(&self) -> &Core;

    /// Adds the task's children whose numbers are at least `first`.
    fn add_from(&self, first: u64);

    fn cancel(&self);
}

/// Runs a behaviour until it ends, or until `change` returns the next key. Then, or when this future is
/// dropped, the behaviour is dropped and its children are cancelled, in that order.
pub(crate) async fn interruptible<K, F: Future>(
    children: impl Children,
    mut change: impl Future<Output = K> + Unpin,
    behaviour: impl FnOnce() -> F,
) -> Result<F::Output, K> {
    // These three are dropped from the last to the first.
    let notes = Notes(&children, Cell::new(None));
    let mut behaviour = pin!(notes.during(behaviour));
    let _dropping = BeginOnDrop(&notes);
    poll_fn(|cx| match Pin::new(&mut change).poll(cx) {
        Poll::Ready(key) => Poll::Ready(Err(key)),
        Poll::Pending => {
            pending_arm::next_arm();
            notes.during(|| behaviour.as_mut().poll(cx)).map(Ok)
        }
    })
    .await
}

/// Records the children that are spawned while the behaviour's code runs. During that code, the cell holds
/// the first task number that it could have spawned.
struct Notes<'a, C: Children>(&'a C, Cell<Option<u64>>);

impl<C: Children> Notes<'_, C> {
    #[inline]
    fn during<R>(&self, code: impl FnOnce() -> R) -> R {
        self.begin();
        let result = code();
        self.end();
        result
    }

    #[inline]
    fn begin(&self) {
        let next = self.0.core().inbox().next_number();
        self.1.update(|first| first.or(Some(next)));
    }

    #[inline]
    fn end(&self) {
        let next = self.0.core().inbox().next_number();
        if let Some(first) = self.1.take().filter(|&first| first != next) {
            self.0.add_from(first);
        }
    }
}

impl<C: Children> Drop for Notes<'_, C> {
    fn drop(&mut self) {
        self.end();
        self.0.cancel();
    }
}

/// Starts recording just before the behaviour is dropped, as its destructors and undos may spawn children too.
struct BeginOnDrop<'a, C: Children>(&'a Notes<'a, C>);

impl<C: Children> Drop for BeginOnDrop<'_, C> {
    fn drop(&mut self) {
        self.0.begin();
    }
}
