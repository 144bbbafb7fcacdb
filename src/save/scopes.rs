//! `repeat` and `stage`: parts of a script that forget what happened inside them.
//!
//! Both are a loop of *rounds*, as `restarting` and `choose` are too. Each round starts from a checkpoint, with
//! an entry of its own, and its end erases its entries.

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

/// What a round of [`Script::repeat`] may return: `()` or a [`ControlFlow`]. Name it to wrap that call.
#[diagnostic::on_unimplemented(
    message = "a round of `repeat` returns `()` or a `ControlFlow<T>`, not `{Self}`",
    note = "return `ControlFlow::Break(value)` to end the loop, and `ControlFlow::Continue(())` to go on; \
            `value` must be `Serialize + DeserializeOwned`"
)]
pub trait Round {
    /// What the loop gives when it ends.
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
    /// A loop whose journal does not grow. It records `state` at the start of each round, and forgets the
    /// round before.
    ///
    /// A round returns `()` to go on for ever, or a [`ControlFlow`], whose `Break` ends the loop with a
    /// value. If a later build no longer fits the saved round, that round starts again from its `state`; a
    /// change to `label` after an `@` forces this.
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

    /// A part of a script that, once it has finished, keeps only its result. It is not run again if a later
    /// build makes the code around it start again. But each round of a loop, and each attempt of a
    /// [`restarting`](Self::restarting), begins with no finished stages.
    ///
    /// If a later build no longer fits an unfinished stage, it starts over; a change to `label` after an
    /// `@` forces this. A label that is used twice in one scope is two stages, counted in the order they
    /// are reached. So give each arm of a race or a join labels of its own.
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
