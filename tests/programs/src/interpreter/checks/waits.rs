//! Waits that check that they end neither early nor late.

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::Pin;
use std::rc::Rc;
use std::time::Duration;

use super::super::acts::{Actor, Kind, Running};
use super::super::convert::span;
use super::super::cotick::TaskId;
use super::super::stage::{Frame, home};
use crate::program::Length;

/// Something that a task waits for. It is listed for as long as the task holds it.
pub struct Expected {
    pub task: TaskId,
    /// If this is `true` after a pass, the task may not be asleep.
    pub has_happened: Box<dyn Fn() -> bool>,
    /// Whether a few long ticks must bring it about.
    pub is_soon: Cell<bool>,
    /// The last tick after which its task was seen to be asleep.
    pub asleep_in: Cell<Option<u64>>,
}

pub fn expect(actor: &Actor, has_happened: impl Fn() -> bool + 'static) -> Option<Rc<Expected>> {
    (actor.is_attended && matches!(actor.kind, Kind::Task)).then(|| {
        let expected = Rc::new(Expected {
            task: actor.caller.cx().id(),
            has_happened: Box::new(has_happened),
            is_soon: Cell::new(false),
            asleep_in: Cell::new(None),
        });
        home(actor.caller.home)
            .ledger
            .expected
            .borrow_mut()
            .push(Rc::downgrade(&expected));
        expected
    })
}

/// A wait that lasts its ticks whoever polls it, as long as all time runs alike.
pub fn wait(actor: &Actor, length: Length) -> Running<'static, ()> {
    let (index, cx) = (actor.caller.home, actor.caller.cx());
    let (made, mut first_polled, mut wait) = (cx.ticks(), None, cx.wait(span(length)));
    let (Length::Ticks(ticks), false) = (length, actor.is_attended) else {
        return Box::pin(wait);
    };
    let (ticks, era) = (u64::from(ticks.max(1)), home(index).ledger.era.get());
    Box::pin(poll_fn(move |context| {
        let (now, ledger) = (cx.ticks(), &home(index).ledger);
        let poll = Pin::new(&mut wait).poll(context);
        if !ledger.is_warped.get() && !ledger.has_skipped.get() && ledger.era.get() == era {
            let latest = *first_polled.get_or_insert(now) + ticks;
            assert!(
                poll.is_pending() || now >= made + ticks,
                "a wait ended early"
            );
            // As a tick opens, its number has gone up before its time.
            assert!(
                poll.is_ready() || now <= latest,
                "a wait is pending past its end"
            );
        }
        poll
    }))
}

/// A wait that is awaited at once.
pub async fn awaited(actor: &Actor, length: Length) {
    if !actor.is_attended || !matches!(actor.kind, Kind::Task) {
        return actor.wait(length).await;
    }
    let (index, cx) = (actor.caller.home, actor.caller.cx());
    let (tick, began, most_carried) = (cx.ticks(), cx.now(), cx.dt());
    let elapsed = home(index).ledger.elapsed.get();
    let expected = expect(actor, move || {
        let (home, ledger) = (home(index), &home(index).ledger);
        let ticks = home.cx().ticks().saturating_sub(tick);
        let is_due = match length {
            Length::Ticks(length) => ticks >= length.into(),
            Length::Time(length) => {
                !ledger.is_saturated.get() && ledger.elapsed.get() - elapsed >= length
            }
        };
        is_due && ticks > 0 && !ledger.is_warped.get()
    });
    let expected = expected.expect("the task attends to it");
    expected.is_soon.set(
        matches!(length, Length::Ticks(..=5))
            || matches!(length, Length::Time(it) if it.as_secs() < 30),
    );
    actor.wait(length).await;
    if cx.is_skipping() {
        return;
    }
    let least_ticks = if let Length::Ticks(ticks) = length {
        ticks.max(1)
    } else {
        1
    };
    assert!(
        cx.ticks() - tick >= least_ticks.into(),
        "a wait ended early"
    );
    let is_saturated = home(index).ledger.is_saturated.get();
    if let Length::Time(length) = length {
        assert_ne!(length, Duration::MAX, "an endless wait ended");
        let least = (length - length / 1_000_000).saturating_sub(most_carried);
        assert!(
            is_saturated || cx.now() - began >= least,
            "a wait ended early"
        );
    }
    assert!(
        is_saturated || expected.asleep_in.get() != Some(cx.ticks()),
        "a task slept though its wait was over"
    );
}

/// A tween that counts the calls of each poll.
pub async fn tween(
    actor: &Actor,
    length: Length,
    from_now: bool,
    step: &dyn Fn(&mut Frame<'_>, f32),
) {
    let calls = Cell::new(0);
    let tween = actor.caller.cx().tween(span(length), |world, t| {
        calls.update(|calls| calls + 1);
        step(world, t);
    });
    let (mut tween, mut least) = if from_now {
        (tween.from_now(), 1)
    } else {
        (tween, 0)
    };
    poll_fn(|context| {
        let poll = Pin::new(&mut tween).poll(context);
        assert!(
            (std::mem::take(&mut least)..=1).contains(&calls.take()),
            "a wrong count of calls"
        );
        poll
    })
    .await;
}
