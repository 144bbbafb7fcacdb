//! `repeat` and `stage`: scopes whose journal entries are erased when they end.
//!
//! Every scope but the script itself is a loop of rounds, and a `stage` has just one. A round starts from a
//! *checkpoint*: its encoded state, which is kept in the entry that opens the scope.

use std::future::poll_fn;
use std::ops::ControlFlow::{self, Break, Continue};
use std::panic::Location;
use std::pin::pin;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Script;
use super::frame::{EnterOnDrop, Frame};
use super::runner::Runner;
use crate::core::{Core, WorldType};
use crate::image::{Blob, Kind};
use crate::values::Site;

/// What the closure of [`Script::repeat`] may return: `()` or a [`ControlFlow`]. You need this trait only to write a
/// generic wrapper of `repeat`.
#[diagnostic::on_unimplemented(
    message = "a round of `repeat` returns `()` or a `ControlFlow<T>`, not `{Self}`",
    note = "return `ControlFlow::Break(value)` to end the loop, and `ControlFlow::Continue(())` to go on; \
            `value` must be `Serialize + DeserializeOwned`"
)]
pub trait Round {
    /// What the loop returns when it ends.
    type Output: Serialize + DeserializeOwned;

    /// `Break` ends the loop.
    fn flow(self) -> ControlFlow<Self::Output>;
}

impl Round for () {
    type Output = ();

    #[inline]
    fn flow(self) -> ControlFlow<()> {
        Continue(())
    }
}

impl<T: Serialize + DeserializeOwned> Round for ControlFlow<T> {
    type Output = T;

    #[inline]
    fn flow(self) -> Self {
        self
    }
}

impl<W: WorldType + ?Sized> Script<W> {
    /// A script's loop: calls `round` again and again. Use it in place of `loop`, `while` or a long `for`, which would
    /// make every save grow. Keep the loop's variables in `state`: it is saved at the start of each round, and earlier
    /// rounds are forgotten.
    ///
    /// A round that returns `()` goes on to the next round, so a bare `return` means `continue`. To end the loop with a
    /// value, return [`ControlFlow::Break`]. The task fails if a wait or a guard outlives the round that made it.
    ///
    /// Saves identify the loop by `label`. If a patch no longer fits the saved round, that round starts again from its
    /// `state`. To force that, add or change a revision, as from `"duty"` to `"duty@2"`.
    #[track_caller]
    pub fn repeat<L, S, R, F>(
        &self,
        label: L,
        state: S,
        round: F,
    ) -> impl Future<Output = R::Output> + use<W, L, S, R, F>
    where
        L: AsRef<str>,
        S: Serialize + DeserializeOwned,
        R: Round,
        F: AsyncFn(&mut S) -> R + Sync,
    {
        rounds(
            Kind::Repeat,
            label_of(label),
            Location::caller(),
            |_| state,
            round,
        )
    }

    /// Runs a part of a script, and then keeps only its result. Use it for a chapter of a quest, or for a reward that
    /// must be paid only once: a finished stage does not run again when a patch restarts the code around it. Each new
    /// round of a loop, and each attempt of a [`restarting`](Self::restarting), does run its stages again.
    ///
    /// Saves identify the stage by `label`. If a patch no longer fits an unfinished stage, the stage starts again. To
    /// force that, add or change a revision, as from `"intro"` to `"intro@2"`. Stages with the same label are told
    /// apart by the order in which they are reached, so give each arm of a race or a join its own labels.
    #[track_caller]
    pub fn stage<L, T, F>(&self, label: L, stage: F) -> impl Future<Output = T> + use<W, L, T, F>
    where
        L: AsRef<str>,
        T: Serialize + DeserializeOwned,
        F: AsyncFn() -> T + Sync,
    {
        let round = async move |(): &mut ()| Break(stage().await);
        rounds(
            Kind::Stage,
            label_of(label),
            Location::caller(),
            |_| (),
            round,
        )
    }
}

#[track_caller]
pub(super) fn label_of(label: impl AsRef<str>) -> Blob {
    drop(Runner::current());
    label.as_ref().as_bytes().into()
}

pub(super) async fn rounds<S: Serialize + DeserializeOwned, R: Round>(
    kind: Kind,
    label: Blob,
    site: Site,
    first: impl FnOnce(&Core) -> S,
    round: impl AsyncFn(&mut S) -> R,
) -> R::Output {
    let (mut frame, mut first) = (Frame::new(kind, site), Some(first));
    let mut state = match poll_fn(|_| frame.enter(&label, &mut first)).await {
        Break(result) => return result,
        Continue(state) => state,
    };
    loop {
        let flow = {
            let mut future = pin!(frame.inside(|| round(&mut state)));
            let if_abandoned = EnterOnDrop(&frame);
            let flow = poll_fn(|cx| if_abandoned.0.poll_round(future.as_mut(), cx)).await;
            std::mem::forget(if_abandoned);
            flow
        };
        let next = match flow.flow() {
            Break(result) => frame.finish(result).map(Break),
            Continue(()) => frame.next_round(state).map(Continue),
        };
        state = match next {
            Some(Break(result)) => return result,
            Some(Continue(state)) => state,
            // The script has halted, or this scope does not fit its journal.
            None => std::future::pending().await,
        };
    }
}
