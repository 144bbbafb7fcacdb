//! A loop of waits that are all ready does not freeze the frame.

use std::cell::Cell;
use std::future::Ready;
use std::rc::Rc;

use cotick::sync::{Semaphore, Signal, Watch, channel, unbounded};
use cotick::{Failure, callback, join_all, race_all};

use crate::support::*;

const LIMIT: u32 = 1 << 20;

/// Runs `round` in a loop for some ticks, and gives how often it ended in each. The task must be reported
/// once, with a line of this file.
#[track_caller]
fn rounds<const TICKS: usize>(mut round: impl AsyncFnMut(&Cx) + 'static) -> [u32; TICKS] {
    let mut rig = rig!(on_failure(|it: &Failure| log(it
        .message()
        .contains(file!()))));
    let (count, counted) = twins(Rc::new(Cell::new(0)));
    rig.spawn(async move |cx| {
        loop {
            round(&cx).await;
            counted.update(|count| count + 1);
        }
    });
    let rounds = [(); TICKS].map(|()| {
        assert_eq!(rig.tick().live, 1);
        count.take()
    });
    expect("1:true");
    rounds
}

fn twins<T: Clone>(value: T) -> (T, T) {
    (value.clone(), value)
}

#[test]
fn a_free_permit_is_taken_1_048_576_times_in_each_tick() {
    let tokens = Semaphore::new(1);
    assert_eq!(
        rounds(async move |_| drop(tokens.acquire().await)),
        [LIMIT; 2]
    );
}

#[test]
fn a_channel_loses_no_message_at_the_limit() {
    let ((sender, receiver), mut next) = (channel(1), 0);
    let round = async move |_: &Cx| {
        next += 1;
        sender.send(next).await.unwrap();
        assert_eq!(receiver.recv().await, Some(next));
    };
    assert_eq!(rounds(round), [LIMIT / 2; 2]);
}

#[test]
fn a_closed_channel_and_a_watch_count() {
    let (receiver, watch) = (unbounded::<()>().1, Watch::new(()));
    let round = async move |_: &Cx| {
        receiver.recv().await;
        watch.until(|()| true).await;
    };
    assert_eq!(rounds(round), [LIMIT / 2]);
}

#[test]
fn a_signal_and_a_callback_count() {
    let signal = Signal::new();
    let round = async move |_: &Cx| {
        let heard = signal.once();
        signal.emit(());
        heard.await;
        callback(|reply| reply.send(())).await.unwrap();
    };
    assert_eq!(rounds(round), [LIMIT / 2]);
}

#[test]
fn an_ended_task_counts() {
    let mut rig = rig!(on_failure(|it: &Failure| log(it
        .message()
        .contains("1,048,576"))));
    rig.spawn(async |cx| {
        for _ in 0..LIMIT / 2 + 1 {
            let task = cx.spawn(async |_| {});
            task.cancel();
            cx.ended(task.id()).await;
            assert_eq!(ending(&task.await), "cancelled");
        }
        log("done");
    });
    rig.play(2, "1:true 2:done");
}

#[test]
fn skipped_and_empty_lists_count() {
    let round = async |cx: &Cx| {
        cx.set_skipping(cx.id(), true);
        cx.skipped().await;
        cx.skipped().await;
        join_all(None::<Ready<()>>).await;
        race_all(None::<Ready<()>>).await;
    };
    assert_eq!(rounds(round), [LIMIT / 4]);
}

#[test]
fn the_count_starts_over_in_each_resume() {
    let (mut rig, tokens) = (rig!(), Semaphore::new(1));
    for name in ["A", "B"] {
        let tokens = tokens.clone();
        rig.spawn(async move |_| {
            for _ in 0..LIMIT {
                drop(tokens.acquire().await);
            }
            log(name);
        });
    }
    rig.play(1, "1:A 1:B");
}
