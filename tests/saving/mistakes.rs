//! Mistakes show in the first play-test.

use std::task::Poll;

use cotick::race;
use serde::{Deserialize, Serialize};

use crate::panics::catch;
use crate::rig::*;

#[derive(Deserialize)]
struct Socket;

impl Serialize for Socket {
    fn serialize<T: serde::Serializer>(&self, _: T) -> Result<T::Ok, T::Error> {
        Err(serde::ser::Error::custom("a socket is no data"))
    }
}

#[track_caller]
fn assert_fails<F, Fut>(script: F, advice: &str)
where
    F: Fn(S, ()) -> Fut + Copy + 'static,
    Fut: Future<Output: cotick::Outcome> + 'static,
{
    let mut rig = Rig::running(script);
    rig.scheduler.task("bystander").start(ticker, 'B');
    assert_eq!(
        (rig.run(2), rig.scheduler.live()),
        ("1:B 2:B".to_owned(), 1)
    );
    let failures = rig.failures();
    assert!(
        matches!(&failures[..], [it] if it.message().contains(advice)),
        "{failures:?}"
    );
}

#[test]
fn a_script_is_handed_the_decoded_value() {
    #[derive(Serialize, Deserialize)]
    struct Cached(#[serde(skip)] u32, u8);
    async fn script(s: S, argument: Cached) {
        let got = s.get(|_| Cached(1, 0)).await;
        let found = s.until_some(|_| Some(Cached(1, 0))).await;
        let staged = s.stage("stage", async || Cached(1, 0)).await;
        say(&s, argument.0 + got.0 + found.0 + staged.0);
        s.repeat("loop", Cached(1, 0), async |state| {
            say(&s, state.0);
            state.0 = 1;
            s.wait(1).await;
        })
        .await
    }
    let mut rig = Rig::new(|builder| builder.script("script", script));
    rig.scheduler.task("a").start(script, Cached(1, 0));
    assert_eq!(rig.run(2), "1:0 1:0 2:0");
}

#[test]
fn awaiting_a_future_that_uses_its_waker_fails_the_task() {
    async fn keeps(s: S, (): ()) {
        let (_sender, receiver) = futures::channel::oneshot::channel::<()>();
        race(s.wait(5), receiver).await;
    }
    async fn wakes(_: S, (): ()) {
        std::future::poll_fn(|cx| {
            cx.waker().wake_by_ref();
            Poll::<()>::Pending
        })
        .await
    }
    async fn watches(_: S, (): ()) {
        cotick::sync::Watch::new(0).until(|&value| value == 1).await;
    }
    assert_fails(keeps, "`when`");
    assert_fails(wakes, "`when`");
    assert_fails(watches, "`when`");
}

#[test]
fn using_a_script_inside_a_closure_fails_the_task() {
    let advice = "use it before or after";
    assert_fails(async |s: S, ()| s.with(|_| s.notify(1)), advice);
    assert_fails(async |s: S, ()| s.get(|_| drop(s.wait(1))).await, advice);
    assert_fails(async |s: S, ()| s.call(|_| say(&s, "no")).await, advice);
}

#[test]
fn using_a_script_on_another_thread_panics() {
    async fn script(s: S, (): ()) {
        let caught = std::thread::scope(|it| it.spawn(|| catch(|| say(&s, "no"))).join());
        say(&s, caught.unwrap().message.contains("another thread"));
    }
    assert_eq!(Rig::running(script).run(1), "1:true");
}

#[test]
fn a_value_that_serde_refuses_fails_the_task() {
    fn close(_: &mut World, _: Socket) {}
    async fn defers(s: S, (): ()) {
        let _undo = s.defer(close, Socket);
        say(&s, "no");
    }
    let advice = "a socket is no data";
    assert_fails(async |s: S, ()| _ = s.get(|_| Socket).await, advice);
    assert_fails(
        async |s: S, ()| _ = s.when(1, |_| Some(Socket)).await,
        advice,
    );
    assert_fails(
        async |s: S, ()| _ = s.stage("a", async || Socket).await,
        advice,
    );
    assert_fails(
        async |s: S, ()| s.repeat("a", Socket, async |_| {}).await,
        advice,
    );

    let mut rig = Rig::new(|builder| builder.script("defers", defers).undo("close", close));
    rig.scheduler.task("a").start(defers, ());
    assert_eq!(rig.run(1), "");
    assert!(rig.failures()[0].message().contains(advice));
}

#[track_caller]
fn assert_panics<T>(words: &str, call: impl FnOnce() -> T) {
    let caught = catch(call);
    assert!(caught.message.contains(words), "{caught:?}");
    assert_eq!(caught.file, file!());
}

#[test]
fn registering_a_name_twice_panics_at_the_call() {
    for name in ["ticker", "ticker@2"] {
        assert_panics("twice", || Rig::new(|it| it.script(name, async |_, ()| {})));
    }
    assert_panics("twice", || Rig::new(|it| it.undo("undo", |_, ()| {})));
}

#[test]
fn registering_what_captures_or_a_function_pointer_panics_at_the_call() {
    let (gold, pointer): (u32, fn(&mut World, ())) = (5, |_, ()| {});
    let capturing = move |_: S, ()| async move { gold };
    assert_panics("captures", || Rig::new(|it| it.script("thief", capturing)));
    assert_panics("function pointer", || {
        Rig::new(|it| it.undo("thief", pointer))
    });
}

#[test]
fn an_unregistered_function_or_a_refused_argument_panics_at_the_call() {
    async fn stranger(_: S, (): ()) {}
    async fn client(_: S, _: Socket) {}
    let rig = Rig::new(|builder| builder.script("client", client));
    let (scheduler, remote) = (&rig.scheduler, rig.scheduler.remote());
    assert_panics("not registered", || scheduler.task("a").start(stranger, ()));
    assert_panics("not registered", || remote.task("a").start(stranger, ()));
    assert_panics("no data", || scheduler.task("a").start(client, Socket));
    assert_panics("no data", || remote.task("a").start(client, Socket));
    assert_eq!(scheduler.live(), 0);
    assert_fails(
        async |s: S, ()| drop(s.defer(|_, ()| {}, ())),
        "not registered",
    );
}

#[test]
fn another_librarys_combinator_fails_the_task_at_once_with_the_line() {
    use futures::FutureExt;

    let at = format!("the await at {}", file!());
    assert_fails(
        async |s: S, ()| _ = futures::join!(s.wait(9), s.wait(8)),
        &at,
    );
    let select = async |s: S, ()| {
        futures::select! {
            () = s.until(|_| false).fuse() => {}
            () = s.wait(8).fuse() => {}
        }
    };
    assert_fails(select, "`select!`");
    let around_ours = async |s: S, ()| {
        let stage = s.stage("inner", async || s.wait(9).await);
        _ = futures::join!(race(s.wait(9), s.timeout(9, s.wait(9))), stage);
    };
    assert_fails(around_ours, "combinator");
    let inside_ours = async |s: S, ()| {
        race(s.wait(9), async {
            futures::join!(s.wait(9), s.get(|_| ()))
        })
        .await;
    };
    assert_fails(inside_ours, "combinator");
}

#[test]
fn a_closure_of_each_tick_that_finds_what_serde_refuses_fails_the_task() {
    assert_fails(
        async |s: S, ()| _ = s.each_tick(|_, _| Some(Socket)).await,
        "a socket is no data",
    );
}
