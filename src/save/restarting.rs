//! `restarting` for scripts. Each attempt is one round, and so is each delay between two attempts.

use std::future::poll_fn;
use std::ops::ControlFlow::{self, Break, Continue};
use std::panic::Location;
use std::pin::pin;
use std::task::Poll;

use serde::{Deserialize, Serialize};

use super::Script;
use super::runner::Runner;
use super::scopes::rounds;
use super::waits::wait_as;
use crate::core::{Core, WorldType, failures};
use crate::flow::{Attempts, Backoff, poll_attempt};
use crate::image::{Blob, Kind};
use crate::time::{Moment, Span};
use crate::values::{Message, Outcome, Private, discard};

impl<W: WorldType + ?Sized> Script<W> {
    /// Runs `attempt`, and runs it again after each `Err` or panic, with the delays that `backoff` sets. Use it inside
    /// a script where an ordinary task would use [`spawn_restarting`](crate::TaskBuilder::spawn_restarting).
    ///
    /// Each failure cancels all the task's children, and is reported. When the [`Backoff`] gives up, the last failure
    /// is not reported: its message is returned as the `Err`.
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

/// The checkpoint of a `restarting`: its run of consecutive failures. Saves store these fields, so they must never
/// change.
#[derive(Serialize, Deserialize)]
struct Streak {
    failures: u32,
    growth: f64,
    /// The task's ticks and nanoseconds when the latest attempt began.
    started: (u64, u64),
    /// If set, this round only waits for the delay, and the next round makes the attempt.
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
        let runner = Runner::current();
        let (core, scope) = (&runner.core, runner.scope.get());
        let failure = {
            let mut future = pin!(async { attempt().await.failure_message(Private) });
            poll_fn(|cx| match take_closures_panic(&runner, scope) {
                Some(message) => Poll::Ready(Some((message, true))),
                None => poll_attempt(|| future.as_mut().poll(cx)).map(|ending| match ending {
                    Ok(message) => message.map(|message| (message, false)),
                    Err(panic) if runner.is_live() => Some((failures::absorb(core, panic), true)),
                    Err(panic) => {
                        discard(panic);
                        None
                    }
                }),
            })
            .await
        };
        // In a replay this ends the round, which the caller treats as a misfit: no round ends in a replay that fits.
        let Some((message, is_panic)) = failure.filter(|_| runner.is_live()) else {
            return Break(Ok(()));
        };
        let (ticks, nanos) = self.started;
        let mut attempts = Attempts {
            backoff,
            failures: self.failures,
            growth: self.growth,
            started: Moment { ticks, nanos },
        };
        self.delay = attempts.fail_and_restart(core);
        (self.failures, self.growth) = (attempts.failures, attempts.growth);
        let Some(delay) = self.delay else {
            core.running().cancel_children();
            return Break(Err(message.text().to_owned()));
        };
        attempts.report(core, message, is_panic, delay);
        Continue(())
    }
}

/// Takes the message of a panic that an `each_tick` closure of this attempt has had since the last resume.
fn take_closures_panic(runner: &Runner, scope: u32) -> Option<Message> {
    let journal = &mut runner.state().journal;
    journal.scopes[scope]
        .notes
        .as_ref()?
        .panic
        .as_ref()
        .filter(|_| runner.is_live())?;
    let message = journal.notes(scope).panic.take()?;
    Some(String::from_utf8_lossy(&message).into_owned().into())
}
