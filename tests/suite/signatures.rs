//! What must compile: closure forms, outcome types and marker traits.

use std::error::Error;
use std::fmt::Debug;
use std::hash::Hash;
use std::rc::Rc;
use std::time::Duration;

use cotick::{
    Backoff, CancelGuard, Clock, Ctx, Outcome, Owner, Remote, Scheduler, Task, TaskError, TaskId,
    TaskResult, TimedOut,
};

use crate::support::*;

async fn named(cx: Ctx<u32>) {
    cx.with(|count| *count += 1);
}

async fn with_argument(cx: Ctx<u32>, text: String) {
    cx.with(|count| *count += text.len() as u32);
}

#[test]
fn every_closure_form_spawns() {
    let mut scheduler = Scheduler::<u32>::new();
    let [a, b, c, d] = ["a"; 4].map(String::from);
    scheduler.spawn(named);
    scheduler.spawn(move |cx| with_argument(cx, a));
    scheduler.spawn(|cx| async move { cx.with(|count| *count += 1) });
    scheduler.spawn(async |cx| cx.with(|count| *count += 1));
    scheduler.spawn(async move |cx| cx.with(|count| *count += b.len() as u32));
    scheduler
        .task("literal")
        .spawn(async move |cx| with_argument(cx, c).await);
    scheduler.task(d).spawn(async |cx| {
        loop {
            cx.with(|count| *count += 1);
            forever().await;
        }
    });
    let mut count = 0;
    assert_eq!(scheduler.tick_with(&mut count).live, 1);
    assert_eq!(count, 7);
}

#[test]
fn every_closure_form_restarts_and_crosses_threads() {
    let mut scheduler = Scheduler::<u32>::new();
    let [a, b, c] = ["a"; 3].map(String::from);
    let backoff = || Backoff::constant(1);
    scheduler.task("named").spawn_restarting(backoff(), named);
    scheduler
        .task("consumes")
        .spawn_restarting(backoff(), move |cx| with_argument(cx, a));
    scheduler
        .task("async")
        .spawn_restarting(backoff(), async move |cx| with_argument(cx, b).await);
    let remote = scheduler.remote();
    remote.spawn(named);
    remote.task("restarting").spawn_restarting(backoff(), named);
    remote.spawn(async move |cx| {
        let not_send = Rc::new(c);
        with_argument(cx, not_send.to_string()).await;
    });
    let mut count = 0;
    assert_eq!(scheduler.tick_with(&mut count).finished, 6);
    assert_eq!(count, 6);
}

#[test]
fn plain_values_are_outcomes() {
    #[derive(Debug, PartialEq, Clone)]
    struct Loot(u8);
    impl Outcome for Loot {}

    fn comes_back<O: Outcome + Clone + PartialEq + Debug + 'static>(value: O) {
        let mut scheduler: Scheduler = Scheduler::new();
        let sent = value.clone();
        let task = scheduler.spawn(|_| std::future::ready(sent));
        let report = scheduler.tick();
        assert_eq!((report.finished, report.failed), (1, 0));
        assert_eq!(task.try_take().unwrap().unwrap(), value);
    }
    comes_back(Loot(3));
    comes_back(None::<Rc<u8>>);
    comes_back(Ok::<_, String>(Rc::new(1)));
    comes_back((1, Rc::new("two")));

    fn is_outcome<O: Outcome>() {}
    macro_rules! outcomes {
        ($($kind:ty),*) => { $(is_outcome::<$kind>();)* };
    }
    outcomes!(
        u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f32, f64
    );
    outcomes!(
        (),
        bool,
        String,
        Duration,
        Vec<Rc<u8>>,
        (u8, u8, u8),
        TaskResult,
        TaskResult<Loot>
    );
}

#[test]
fn a_task_result_takes_any_error_by_question_mark() {
    async fn parse(cx: Cx) -> TaskResult<u8> {
        cx.timeout(1, async {}).await?;
        cx.spawn(once("helper")).await?;
        Ok("300".parse()?)
    }
    let mut rig = rig!();
    rig.task("parse").spawn(parse);
    rig.play(1, "1:helper 1:parse!number too large to fit in target type");
}

// Checked by the compiler alone.
const _: () = {
    const fn key<T: Copy + Send + Sync + Eq + Hash + Debug>() {}
    const fn shared<T: Send + Sync>() {}
    const fn cloned<T: Clone>() {}
    const fn error<T: Error + Send + Sync + 'static>() {}
    key::<TaskId>();
    key::<Owner>();
    key::<Clock>();
    shared::<CancelGuard>();
    shared::<cotick::TimeEffect>();
    shared::<Remote<Rc<u8>>>();
    cloned::<Remote<Game>>();
    cloned::<Cx>();
    error::<TaskError>();
    error::<TimedOut>();
    error::<cotick::Stopped>();

    // For a type that is `Send` both impls apply, and the marker cannot be inferred.
    trait NotSend<Marker> {
        const HOLDS: () = ();
    }
    impl<T> NotSend<()> for T {}
    impl<T: Send> NotSend<u8> for T {}
    let () = <Task<()> as NotSend<_>>::HOLDS;
    let () = <Ctx<()> as NotSend<_>>::HOLDS;
    let () = <Scheduler as NotSend<_>>::HOLDS;
};

#[test]
fn calls_whose_bounds_are_coticks_own_traits_can_be_wrapped() {
    async fn watch<V: cotick::Verdict>(cx: &Cx, check: fn(&mut Game) -> V) -> V::Found {
        cx.each_tick(move |game, _| check(game)).await
    }

    async fn by_gate<R: cotick::Continuation>(
        cx: &Cx,
        run: impl AsyncFnMut(bool) -> R,
    ) -> R::Output {
        cx.choose(|game, _| game.open, run).await
    }

    let mut rig = rig!();
    rig.spawn(async |cx| {
        log(watch(&cx, |game| Some(game.gold)).await);
        log(by_gate(&cx, async |open| std::ops::ControlFlow::Break(open)).await);
    });
    rig.play(2, "2:0 2:false");
}
