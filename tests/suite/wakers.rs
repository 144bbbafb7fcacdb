//! Wakers, and other libraries' futures inside tasks.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::panic::panic_any;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, RawWaker, RawWakerVTable, Wake, Waker};
use std::thread;

use cotick::sync::Signal;
use cotick::{Failure, Span};
use futures::channel::{mpsc, oneshot};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, SinkExt, StreamExt};

use crate::support::*;

/// The waker of a task that ended in the tick that this takes.
fn orphan_waker(rig: &mut Rig) -> Waker {
    let task = rig.spawn(async |_| Some(own_waker().await));
    rig.tick();
    task.try_take().unwrap().unwrap().unwrap()
}

#[test]
fn a_waiting_task_is_not_polled_and_many_wakes_are_one() {
    let mut rig = rig!();
    let bell = Bell::default();
    rig.spawn(listener(&bell, "woken"));
    rig.spawn(after(50, "ticks"));
    rig.spawn(after(ms(5_000), "time"));
    assert_eq!(rig.figures(3, |report| report.resumed), [3, 0, 0]);
    bell.ring();
    elsewhere(|| bell.ring());
    assert_eq!(rig.figures(2, |report| report.resumed), [1, 0]);
    elsewhere(|| bell.ring());
    rig.play(2, "4:woken 6:woken");
}

#[test]
fn a_waker_kept_past_its_task_wakes_no_successor() {
    let mut rig = rig!();
    let waker = orphan_waker(&mut rig);
    rig.spawn(sleeper("successor"));
    let inside = waker.clone();
    rig.spawn(script(async move |_| inside.wake()));
    assert_eq!(rig.tick().resumed, 2);
    waker.wake_by_ref();
    elsewhere(move || waker.wake());
    assert_eq!(rig.tick().resumed, 0);
}

#[test]
fn a_task_that_wakes_itself_and_returns_is_not_polled_again() {
    let mut rig = rig!();
    rig.spawn(script(async |_| own_waker().await.wake()));
    assert_eq!(rig.figures(2, |report| report.resumed), [1, 0]);
}

#[test]
fn a_waker_outlives_its_scheduler_without_keeping_the_future() {
    let (mut rig, drops, bell) = (rig!(), Drops::new(), Bell::default());
    let (token, body) = (drops.token(), listener(&bell, "woken"));
    rig.spawn(script(async move |cx| {
        let _token = token;
        body(cx).await;
    }));
    let orphan = orphan_waker(&mut rig);
    bell.ring();
    drop(rig);
    assert_eq!(drops.count(), 1);
    let mut next = rig!();
    next.spawn(sleeper("next"));
    next.spawn(ringer(&bell));
    orphan.wake_by_ref();
    elsewhere(move || (bell.ring(), orphan.wake()));
    assert_eq!(next.figures(2, |report| report.resumed), [2, 0]);
}

#[test]
fn a_waker_may_be_used_while_its_thread_exits() {
    thread_local!(static LAST: std::cell::Cell<Option<OnDrop>> = const { std::cell::Cell::new(None) });
    let mut rig = rig!();
    let bell = Bell::default();
    rig.spawn(listener(&bell, "woken"));
    rig.tick();
    thread::spawn(move || {
        LAST.set(Some(on_drop(move || bell.ring())));
        rig!().tick();
    })
    .join()
    .unwrap();
    rig.play(1, "2:woken");
}

/// Awaits waits of these lengths under `FuturesUnordered`'s wakers, and logs the index of each.
fn unordered(spans: [Span; 3]) -> Script {
    script(async move |cx| {
        let indexed = |index: usize| cx.wait(spans[index]).map(move |()| index);
        let mut waits: FuturesUnordered<_> = (0..3).map(indexed).collect();
        while let Some(index) = waits.next().await {
            log(index);
        }
    })
}

#[test]
fn waits_work_under_another_librarys_waker() {
    for spans in [
        [3, 1, 2].map(Span::from),
        [300, 100, 200].map(ms).map(Span::from),
    ] {
        let mut rig = rig!();
        rig.spawn(unordered(spans));
        rig.spawn(after(1, "younger"));
        rig.play(5, "2:1 2:younger 3:2 4:0");
    }
}

#[test]
fn waits_under_another_waker_follow_pause_speed_and_skipping() {
    let mut rig = rig!();
    let task = rig.spawn(unordered([2.into(), ms(800).into(), 500.into()]));
    rig.tick();
    rig.pause(&task);
    rig.run(3);
    rig.unpause(&task);
    rig.set_speed(&task, 2.0);
    rig.run(5);
    rig.set_skipping(&task, true);
    rig.play(1, "6:0 8:1 10:2");
}

#[test]
fn every_kind_of_wait_works_under_another_waker() {
    let mut rig = rig!();
    let task = rig.spawn(script(async |cx| {
        let steps = cotick::Budget::steps(1);
        let all: FuturesUnordered<_> = [
            cx.until(|_| cx.ticks() == 2)
                .map(|()| "until")
                .boxed_local(),
            cx.tween(2, |_, _| {}).map(|()| "tween").boxed_local(),
            async { cx.every(3).next().map(|_| "beat").await }.boxed_local(),
            cx.timeout(4, forever()).map(|_| "timeout").boxed_local(),
            cx.for_each(0..6, steps, |_, _| {})
                .map(|()| "slice")
                .boxed_local(),
            cx.spawn(script(async |cx| cx.wait(6).await))
                .map(|_| "task")
                .boxed_local(),
            cx.skipped().map(|()| "skipped").boxed_local(),
        ]
        .into_iter()
        .collect();
        all.for_each(async |name| log(name)).await;
    }));
    rig.run(8);
    rig.set_skipping(&task, true);
    rig.play(
        1,
        "2:until 3:tween 4:beat 5:timeout 6:slice 7:task 9:skipped",
    );
}

#[test]
fn a_wait_wakes_the_waker_that_polled_it_last_and_none_once_dropped() {
    let mut rig = rig!();
    rig.spawn(script(async |cx| {
        let (mut kept, mut dropped) = (Box::pin(cx.wait(4)), Box::pin(cx.wait(2)));
        assert_eq!(
            ((&mut kept).now_or_never(), (&mut dropped).now_or_never()),
            (None, None)
        );
        drop(dropped);
        FuturesUnordered::from_iter([kept]).next().await;
        log("end");
    }));
    assert_eq!(rig.figures(5, |report| report.resumed)[2..], [0, 0, 1]);
    expect("5:end");
}

#[test]
fn the_futures_crates_channels_and_select_work_unchanged() {
    let mut rig = rig!();
    let ((mut send, mut receive), (stop, mut stopped)) =
        (mpsc::channel::<u32>(0), oneshot::channel());
    rig.spawn(script(async move |cx| {
        loop {
            futures::select! {
                item = receive.select_next_some() => log(item),
                () = Box::pin(cx.wait(3)).fuse() => log("idle"),
                _ = stopped => break log("stop"),
            }
        }
    }));
    rig.spawn(script(async move |cx| {
        for (item, rest) in [(1, 1), (2, 4), (3, 1)] {
            send.send(item).await.unwrap();
            cx.wait(rest).await;
        }
        stop.send(()).unwrap();
    }));
    rig.play(8, "1:1 2:2 5:idle 6:3 7:stop");
}

#[test]
fn tokio_channels_fed_from_threads_work_unchanged() {
    watched(|| {
        let (send, mut receive) = tokio::sync::mpsc::channel(2);
        let (answer, answered) = tokio::sync::oneshot::channel();
        let feeder = thread::spawn(move || {
            (0..200).for_each(|item| send.blocking_send(item).unwrap());
            drop(send);
            answer.send(200).unwrap();
        });
        let mut scheduler: cotick::Scheduler = cotick::Scheduler::new();
        let items = scheduler.block_on(&mut (), async move |_| {
            let mut items = Vec::new();
            while let Some(item) = receive.recv().await {
                items.push(item);
            }
            items.push(answered.await.unwrap());
            items
        });
        feeder.join().unwrap();
        assert_eq!(items.unwrap(), (0..=200).collect::<Vec<_>>());
    });
}

/// A waker that runs the thread's `ON_WAKE` when it is woken or dropped.
struct Trap;

thread_local!(static ON_WAKE: Cell<Option<OnDrop>> = const { Cell::new(None) });

impl Wake for Trap {
    fn wake(self: Arc<Self>) {}
}

impl Drop for Trap {
    fn drop(&mut self) {
        drop(ON_WAKE.take());
    }
}

#[test]
fn a_foreign_waker_may_panic_or_call_back_in() {
    let waits: [fn(&Cx) -> AnyWait; 3] = [
        |cx| cx.wait(1).boxed_local(),
        |cx| cx.wait(ms(100)).boxed_local(),
        |cx| {
            cx.spawn(script(async |cx| cx.wait(1).await))
                .map(drop)
                .boxed_local()
        },
    ];
    for (wait, panics) in waits
        .into_iter()
        .flat_map(|wait| [(wait, false), (wait, true)])
    {
        let mut rig = rig!(on_failure(|_: &Failure| {}));
        rig.spawn(script(async move |cx| {
            let mut wait = wait(&cx);
            let trap = Waker::from(Arc::new(Trap));
            assert!(
                wait.poll_unpin(&mut Context::from_waker(&trap))
                    .is_pending()
            );
            let id = cx.id();
            ON_WAKE.set(Some(on_drop(move || {
                cx.cancel(id);
                cx.spawn(script(async |_| note("ran")));
                drop(wait);
                assert!(!panics);
            })));
            drop(trap);
            forever().await;
        }));
        rig.spawn(script(async |cx| {
            FuturesUnordered::from_iter([cx.wait(1).boxed_local()])
                .next()
                .await;
            note("ran");
        }));
        assert_recovers(&mut rig);
        expect("ran ran");
    }
}

#[test]
fn a_waker_whose_panic_panics_again_costs_no_other_waiter_its_wake() {
    struct Bomb;
    impl Wake for Bomb {
        fn wake(self: Arc<Self>) {
            panic_any(Self);
        }
    }
    impl Drop for Bomb {
        fn drop(&mut self) {
            assert!(std::thread::panicking(), "the payload's own panic");
        }
    }
    let (mut rig, signal) = (rig!(), Signal::<()>::new());
    let (mut first, second) = (signal.once(), signal.once());
    let waker = Waker::from(Arc::new(Bomb));
    let _ = Pin::new(&mut first).poll(&mut Context::from_waker(&waker));
    drop(waker);
    rig.spawn(async |_| {
        second.await;
        log("heard");
    });
    rig.tick();
    signal.emit(());
    rig.play(1, "2:heard");
}

thread_local! {
    static TWIN_WAS_CALLED: Cell<bool> = const { Cell::new(false) };
    static BEHIND_THE_TWIN: RefCell<Option<Waker>> = const { RefCell::new(None) };
}

/// A waker with the data pointer of `waker` and a vtable of its own. It notes a call, and passes it on.
fn twin_of(waker: &Waker) -> Waker {
    static VTABLE: RawWakerVTable =
        RawWakerVTable::new(|data| RawWaker::new(data, &VTABLE), call, call, |_| {});
    fn call(_: *const ()) {
        TWIN_WAS_CALLED.set(true);
        if let Some(waker) = BEHIND_THE_TWIN.with_borrow(Clone::clone) {
            waker.wake();
        }
    }
    BEHIND_THE_TWIN.set(Some(waker.clone()));
    // SAFETY: no function of the vtable reads the pointer, and each may run on any thread.
    unsafe { Waker::new(waker.data(), &VTABLE) }
}

/// Polls `wait` under a twin of the task's waker: at first, and then only when the twin was called.
async fn under_a_twin(mut wait: AnyWait) {
    TWIN_WAS_CALLED.set(true);
    poll_fn(|task| match TWIN_WAS_CALLED.take() {
        true => wait.poll_unpin(&mut Context::from_waker(&twin_of(task.waker()))),
        false => Poll::Pending,
    })
    .await;
    BEHIND_THE_TWIN.take();
}

#[test]
fn a_waker_that_shares_the_tasks_data_pointer_is_called() {
    let others: [(_, MakeWait); 3] = [
        ("until", |cx, n| {
            let clock = cx.clone();
            cx.until(move |_| clock.ticks() > n.into()).boxed_local()
        }),
        ("task", |cx, n| {
            cx.spawn(move |cx| cx.wait(n)).map(drop).boxed_local()
        }),
        ("signal", |cx, n| {
            let signal = Signal::new();
            let heard = signal.once();
            cx.spawn(move |cx| cx.wait(n).map(move |()| signal.emit(())));
            heard.boxed_local()
        }),
    ];
    for (name, make) in timed_waits().chain(others) {
        for begun_by_the_task in [false, true] {
            let mut rig = rig!();
            rig.spawn(script(async move |cx| {
                let mut wait = make(&cx, 3);
                if begun_by_the_task {
                    wait = begun(wait).await;
                }
                under_a_twin(wait).await;
                log("end");
            }));
            rig.run(6);
            expect_in((name, begun_by_the_task), "4:end");
        }
    }
}

#[test]
fn a_waker_that_shares_the_tasks_data_pointer_is_not_called_once_replaced() {
    for (name, make) in timed_waits() {
        let mut rig = rig!();
        rig.spawn(script(async move |cx| {
            let (mut wait, twin) = (make(&cx, 3), twin_of(&own_waker().await));
            assert!(
                wait.poll_unpin(&mut Context::from_waker(&twin))
                    .is_pending()
            );
            wait.await;
            log(TWIN_WAS_CALLED.take());
        }));
        rig.run(6);
        expect_in(name, "4:false");
    }
}

#[test]
fn a_wait_that_is_polled_with_another_tasks_waker_wakes_that_task() {
    for (name, make) in PLAIN_WAITS {
        let (mut rig, (lend, lent)) = (rig!(), oneshot::channel());
        rig.spawn(script(async move |_| {
            lend.send(own_waker().await).unwrap();
            poll_fn(|_| {
                log("lender");
                Poll::Pending
            })
            .await
        }));
        rig.spawn(script(async move |cx| {
            let (mut wait, waker) = (make(&cx, 3), lent.await.unwrap());
            assert!(
                wait.poll_unpin(&mut Context::from_waker(&waker))
                    .is_pending()
            );
            forever().await;
        }));
        assert_eq!(rig.figures(4, |r| r.resumed), [2, 0, 0, 1], "{name}");
        expect_in(name, "1:lender 4:lender");
    }
}

#[test]
fn an_each_tick_sees_what_its_closure_found_while_its_waker_was_cloned() {
    thread_local!(static RIG: RefCell<Option<Rig>> = const { RefCell::new(None) });
    static VTABLE: RawWakerVTable = RawWakerVTable::new(tick, |_| {}, |_| {}, |_| {});
    fn tick(data: *const ()) -> RawWaker {
        RIG.with_borrow_mut(|rig| _ = rig.as_mut().map(Rig::tick));
        RawWaker::new(data, &VTABLE)
    }
    let (mut rig, shelf) = (rig!(), std::rc::Rc::new(Cell::new(None)));
    let same = shelf.clone();
    rig.spawn(async move |cx| {
        same.set(Some(cx.each_tick(|_, _| Some(7)).boxed_local()));
        std::future::pending::<()>().await;
    });
    rig.tick();
    RIG.set(Some(rig));
    // SAFETY: no function of the vtable reads the pointer, and each may run on any thread.
    let waker = unsafe { Waker::new(std::ptr::null(), &VTABLE) };
    let poll = (shelf.take().unwrap()).poll_unpin(&mut Context::from_waker(&waker));
    RIG.take();
    assert_eq!(poll, Poll::Ready(7));
}
