//! `repeat`, `stage` and `restarting`: parts of a script that forget what happened inside them.
//!
//! All three are a loop of *rounds*. Each round starts from a checkpoint, with an entry of its own, and its
//! end erases its entries.

use std::future::poll_fn;
use std::ops::ControlFlow::{self, Break, Continue};
use std::panic::{AssertUnwindSafe, Location, catch_unwind};
use std::pin::pin;
use std::task::Poll;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Script;
use super::frame::Frame;
use super::runner::Runner;
use super::waits::wait_as;
use crate::core::{Core, WorldType, failures};
use crate::flow::{Attempts, Backoff};
use crate::image::{Blob, Kind};
use crate::time::{Moment, Span};
use crate::values::{Outcome, Private, Site, discard};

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

    /// A part of a script that, once it has finished, keeps only its result, and is never run again: not
    /// even if a later build makes the code around it start again.
    ///
    /// If a later build no longer fits an unfinished stage, it starts over; a change to `label` after an
    /// `@` forces this. A label that is used twice in one scope is two stages, counted in order.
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

    /// [`spawn_restarting`](crate::TaskBuilder::spawn_restarting) from the inside: runs `attempt` again
    /// after each `Err` or panic.
    ///
    /// Each failure cancels all the task's children, and is reported. When the [`Backoff`] gives up, the
    /// last failure's message is returned, and not reported.
    #[track_caller]
    pub fn restarting<O, F>(
        &self,
        backoff: Backoff,
        attempt: F,
    ) -> impl Future<Output = Result<(), String>> + use<W, O, F>
    where
        O: Outcome + 'static,
        F: AsyncFn() -> O + Sync,
    {
        let site = Location::caller();
        drop(Runner::current());
        let round = async move |streak: &mut Streak| match streak.delay.take() {
            Some(delay) => {
                wait_as(Kind::Delay, delay, site).await;
                streak.begin_attempt(&Runner::current());
                Continue(())
            }
            None => streak.attempt(backoff, &attempt).await,
        };
        rounds(Kind::Restarting, Blob::default(), site, Streak::new, round)
    }
}

#[track_caller]
fn label_of(label: impl AsRef<str>) -> Blob {
    drop(Runner::current());
    label.as_ref().as_bytes().into()
}

async fn rounds<S: Serialize + DeserializeOwned, R: Round>(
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
            poll_fn(|cx| frame.inside(|| future.as_mut().poll(cx))).await
        };
        let next = match flow.flow() {
            Break(result) => frame.finish(result).map(Break),
            Continue(()) => frame.next_round(state).map(Continue),
        };
        state = match next {
            Some(Break(result)) => return result,
            Some(Continue(state)) => state,
            // The script has halted.
            None => std::future::pending().await,
        };
    }
}

/// The checkpoint of a `restarting`. Saves hold it, so it never changes.
#[derive(Serialize, Deserialize)]
struct Streak {
    failures: u32,
    growth: f64,
    /// The task's ticks and nanoseconds when the latest attempt began.
    started: (u64, u64),
    /// If there is one, this round waits it out, and the next makes the attempt.
    delay: Option<Span>,
}

impl Streak {
    fn new(core: &Core) -> Self {
        let now = core.running().now_and_dt().0;
        Self {
            failures: 0,
            growth: 1.0,
            started: (now.ticks, now.nanos),
            delay: None,
        }
    }

    fn begin_attempt(&mut self, runner: &Runner) {
        if runner.is_live() {
            self.started = Self::new(&runner.core).started;
        }
    }

    async fn attempt<O: Outcome + 'static>(
        &mut self,
        backoff: Backoff,
        attempt: &impl AsyncFn() -> O,
    ) -> ControlFlow<Result<(), String>> {
        let ending = {
            let mut future = pin!(async { attempt().await.failure_message(Private) });
            poll_fn(
                |cx| match catch_unwind(AssertUnwindSafe(|| future.as_mut().poll(cx))) {
                    Ok(poll) => poll.map(Ok),
                    Err(panic) => Poll::Ready(Err(panic)),
                },
            )
            .await
        };
        let runner = Runner::current();
        let core = &runner.core;
        let (message, is_panic) = match ending {
            Ok(None) => return Break(Ok(())),
            // No round ends in a replay that fits, so the caller halts it.
            ending if !runner.is_live() => {
                ending.err().into_iter().for_each(discard);
                return Continue(());
            }
            Ok(Some(message)) => (message, false),
            Err(panic) => (failures::absorb(core, panic), true),
        };
        let (ticks, nanos) = self.started;
        let mut attempts = Attempts {
            backoff,
            failures: self.failures,
            growth: self.growth,
            started: Moment { ticks, nanos },
        };
        self.delay = attempts
            .fail(core)
            .filter(|_| !core.running().is_cancel_requested());
        (self.failures, self.growth) = (attempts.failures, attempts.growth);
        match self.delay {
            Some(delay) => {
                core.running()
                    .end_attempt(message, is_panic, self.failures, delay);
                Continue(())
            }
            None => {
                core.running().cancel_children();
                Break(Err(message.text().to_owned()))
            }
        }
    }
}
