//! A wait is listed under the task that last polled it, and only while it is pending.

use cotick::sync::{Semaphore, Signal, Watch, channel};
use cotick::{WaitKind, callback};
use futures::FutureExt;

use crate::support::*;

/// Makes a wait that stays pending.
type Endless = fn(&Cx) -> AnyWait;

/// Keeps `other_end` for as long as the wait.
fn with_end(wait: impl Future + 'static, other_end: impl Sized + 'static) -> AnyWait {
    wait.map(move |_| drop(other_end)).boxed_local()
}

const KINDS: [(WaitKind, Endless); 12] = [
    (WaitKind::Wait, |cx| cx.wait(99).boxed_local()),
    (WaitKind::Tween, |cx| cx.tween(99, |_, _| {}).boxed_local()),
    (WaitKind::Until, |cx| cx.until(|_| false).boxed_local()),
    (WaitKind::Skipped, |cx| cx.skipped().boxed_local()),
    (WaitKind::Timeout, |cx| {
        with_end(cx.timeout(99, forever()), ())
    }),
    (WaitKind::Task, |cx| with_end(cx.spawn(|_| forever()), ())),
    (WaitKind::Signal, |_| {
        let signal = Signal::<()>::new();
        with_end(signal.once(), signal)
    }),
    (WaitKind::Permit, |_| {
        with_end(Semaphore::new(0).acquire(), ())
    }),
    (WaitKind::Receive, |_| {
        let (sender, receiver) = channel::<()>(1);
        with_end(async move { receiver.recv().await }, sender)
    }),
    (WaitKind::Send, |_| {
        let (sender, receiver) = channel(1);
        sender.try_send(()).unwrap();
        with_end(async move { sender.send(()).await }, receiver)
    }),
    (WaitKind::Watch, |_| {
        with_end(Watch::new(()).until(|()| false), ())
    }),
    (WaitKind::Callback, |_| {
        with_end(callback::<(), _>(|reply| reply), ())
    }),
];

/// A task called `first` that has begun the wait on the shelf, and sleeps.
fn begun_by_first(make: Endless) -> (Rig, Shelf) {
    let (mut rig, shelf) = (rig!(), Shelf::default());
    let out = shelf.clone();
    rig.task("first").spawn(script(async move |cx| {
        out.put(begun(make(&cx)).await);
        forever().await;
    }));
    rig.tick();
    (rig, shelf)
}

#[test]
fn a_wait_that_changes_hands_is_listed_under_its_new_task() {
    for (kind, make) in KINDS {
        let (mut rig, shelf) = begun_by_first(make);
        assert_eq!(listed(&rig, "first"), [kind]);
        rig.task("second").spawn(move |_| shelf.take());
        rig.flush();
        let lists = ["first", "second"].map(|name| listed(&rig, name));
        assert_eq!(lists, [vec![], vec![kind]]);
    }
}

#[test]
fn a_wait_whose_first_task_has_ended_is_listed_under_its_new_task_alone() {
    for (kind, make) in KINDS {
        let (mut rig, shelf) = begun_by_first(make);
        rig.cancel(rig.inspect().tasks[0].id);
        rig.task("stranger").spawn(|cx| cx.wait(99));
        rig.task("second").spawn(move |_| shelf.take());
        rig.flush();
        let lists = ["stranger", "second"].map(|name| listed(&rig, name));
        assert_eq!(lists, [[WaitKind::Wait], [kind]]);
    }
}

#[test]
fn a_wait_that_another_task_drops_is_not_listed_and_leaves_its_like_alone() {
    for (kind, make) in KINDS {
        let (mut rig, shelf) = begun_by_first(make);
        rig.task("second").spawn(script(async move |cx| {
            let _own = begun(make(&cx)).await;
            drop(shelf.take());
            forever().await;
        }));
        rig.flush();
        let lists = ["first", "second"].map(|name| listed(&rig, name));
        assert_eq!(lists, [vec![], vec![kind]]);
    }
}

// The waits of `sync` know no scheduler, and reach one only during its passes.
#[test]
fn a_wait_of_the_scheduler_that_is_dropped_between_passes_is_not_listed() {
    for &(kind, make) in &KINDS[..6] {
        let (rig, shelf) = begun_by_first(make);
        drop(shelf.take());
        assert_eq!(listed(&rig, "first"), [], "{kind:?}");
    }
}

#[test]
fn a_skipped_wait_is_not_listed_once_its_task_has_gone_on() {
    let tween: MakeWait = |cx, n| cx.tween(n, |_, _| {}).boxed_local();
    for (name, make) in PLAIN_WAITS.into_iter().chain([("tween", tween)]) {
        for (length, skipped_after) in [(1, 0), (1, 1), (5, 0), (5, 1)] {
            for in_a_flush in [false, true] {
                let (mut rig, signal) = (rig!(), Signal::<()>::new());
                let task = rig.task("it").spawn(script(async move |cx| {
                    make(&cx, length).await;
                    signal.once().await;
                }));
                rig.run(skipped_after);
                rig.set_skipping(&task, true);
                let _ = if in_a_flush { rig.flush() } else { rig.tick() };
                let case = (name, length, skipped_after, in_a_flush);
                assert_eq!(listed(&rig, "it"), [WaitKind::Signal], "{case:?}");
                assert_eq!(rig.figures(6, |r| r.resumed), [0; 6], "{case:?}");
            }
        }
    }
}

#[test]
fn a_wait_says_when_its_signal_or_watch_is_gone() {
    let mut rig = rig!();
    let (signal, watch) = (Signal::<()>::new(), Watch::new(0));
    let waits = cotick::join(signal.once(), watch.until(|&value| value > 0));
    rig.spawn(async |_| _ = waits.await);
    rig.tick();
    let gone = |rig: &Rig| Vec::from_iter(rig.inspect().tasks[0].waits.iter().map(|it| it.is_gone));
    let clones = (signal.clone(), watch.clone());
    drop((signal, watch));
    assert_eq!(gone(&rig), [false, false]);
    drop(clones.0);
    assert_eq!(gone(&rig), [true, false]);
    elsewhere(move || drop(clones.1));
    assert_eq!(gone(&rig), [true, true]);
    let text = rig.inspect().to_string();
    assert!(
        text.contains("the signal is gone") && text.contains("the watch is gone"),
        "{text}"
    );
}
