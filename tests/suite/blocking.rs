//! Ticking in real time. Only lower bounds on time are asserted, which no slow machine can break.

use std::future::poll_fn;
use std::task::Poll;
use std::thread;
use std::time::{Duration, Instant};

use cotick::{Scheduler, Stopped};

use crate::support::*;

/// Only an early tick can come within the lifetime of a test.
const NEVER: Duration = Duration::from_secs(3600);

fn scheduler(tick_length: Duration) -> Scheduler<u32> {
    Scheduler::builder()
        .tick_length(tick_length)
        .on_failure(|_| {})
        .build()
}

fn block_on(scheduler: &mut Scheduler<u32>, work: impl Future<Output = u64> + 'static) -> u64 {
    let work = futures::FutureExt::boxed_local(work);
    scheduler.block_on(&mut 0, |_| work).unwrap()
}

#[test]
fn hand_written_futures_are_polled_only_when_woken() {
    watched(|| {
        for (mut left, expected) in [(0, 1), (3, 4)] {
            let mut polls = 0;
            let countdown = poll_fn(move |context| {
                polls += 1;
                if left == 0 {
                    return Poll::Ready(polls);
                }
                left -= 1;
                context.waker().wake_by_ref();
                Poll::Pending
            });
            assert_eq!(block_on(&mut scheduler(ms(1)), countdown), expected);
        }
        for tick_length in [ms(1), NEVER] {
            let (mut polls, mut thread) = (0, None::<thread::JoinHandle<()>>);
            let timer = poll_fn(move |context| {
                polls += 1;
                if let Some(thread) = thread.take() {
                    thread.join().unwrap();
                    return Poll::Ready(polls);
                }
                let waker = context.waker().clone();
                thread = Some(thread::spawn(move || {
                    thread::sleep(ms(10));
                    waker.wake();
                }));
                Poll::Pending
            });
            assert_eq!(block_on(&mut scheduler(tick_length), timer), 2);
        }
    });
}

#[test]
fn block_on_returns_any_output_and_reports_no_err() {
    watched(|| {
        struct NoOutcome;
        let mut rig = rig!(tick_length(NEVER));
        let bystander = rig.spawn(sleeper("by"));
        let Rig {
            scheduler, game, ..
        } = &mut rig;
        assert!(matches!(
            scheduler.block_on(game, async |_| Err::<(), _>(NoOutcome)),
            Ok(Err(NoOutcome))
        ));
        expect("");
        assert_eq!(
            ending(&scheduler.block_on(game, script(async |_| panic!()))),
            "panicked"
        );
        let cancels = script(async |cx| {
            cx.cancel(cx.id());
            forever().await;
        });
        assert_eq!(ending(&scheduler.block_on(game, cancels)), "cancelled");
        assert!(scheduler.is_live(bystander.id()));
    });
}

#[test]
fn game_time_is_real_time_and_ticks_keep_their_length() {
    watched(|| {
        let start = Instant::now();
        let (now, ticks) = scheduler(ms(5))
            .block_on(&mut 0, async |cx| {
                assert!(cx.timeout(ms(20), forever()).await.is_err());
                thread::sleep(ms(15));
                cx.wait(1).await;
                assert!(cx.dt() >= ms(15));
                cx.wait(3).await;
                (cx.now(), cx.ticks())
            })
            .unwrap();
        let elapsed = start.elapsed();
        assert!(ms(35) <= now && now <= elapsed, "{now:?} in {elapsed:?}");
        assert!(
            ms(5) * (ticks as u32 - 1) <= elapsed,
            "{ticks} ticks in {elapsed:?}"
        );
    });
}

#[test]
fn run_until_ends_when_the_condition_holds_or_the_time_is_up() {
    watched(|| {
        let (mut scheduler, mut count) = (scheduler(ms(1)), 0);
        scheduler.spawn(async |cx| cx.tween(3, |count, _| *count += 1).await);
        assert_eq!(
            scheduler.run_until(&mut count, Duration::MAX, |count| *count == 2),
            Ok(())
        );
        assert_eq!(count, 2);
        for mut scheduler in [scheduler, self::scheduler(NEVER)] {
            let start = Instant::now();
            assert_eq!(
                scheduler.run_until(&mut count, ms(10), |_| false),
                Err(Stopped::TimedOut)
            );
            assert!(start.elapsed() >= ms(10));
        }
    });
}

#[test]
fn a_remote_wakes_a_parked_run_with_a_spawn_or_an_interrupt() {
    watched(|| {
        type Call = fn(cotick::Remote<u32>);
        let calls: [(Call, _); 2] = [
            (|remote| remote.interrupt(), Err(Stopped::Interrupted)),
            (
                |remote| _ = remote.spawn(async |cx| cx.with(|count| *count += 1)),
                Ok(()),
            ),
        ];
        let mut scheduler = scheduler(NEVER);
        for (call, expected) in calls {
            let (remote, (started, start)) = (scheduler.remote(), std::sync::mpsc::channel());
            scheduler.spawn(async move |_| started.send(()));
            let caller = thread::spawn(move || {
                start.recv().unwrap();
                thread::sleep(ms(5));
                call(remote);
            });
            assert_eq!(
                scheduler.run_until(&mut 0, NEVER, |count| *count == 1),
                expected
            );
            caller.join().unwrap();
        }
    });
}

#[test]
fn a_task_may_interrupt_the_run_that_ticks_it() {
    watched(|| {
        let mut scheduler = scheduler(NEVER);
        scheduler.spawn(async |cx| cx.remote().interrupt());
        assert_eq!(
            scheduler.run_until(&mut 0, NEVER, |_| false),
            Err(Stopped::Interrupted)
        );
    });
}

#[test]
fn a_task_that_keeps_waking_itself_brings_no_early_tick() {
    let mut scheduler = scheduler(Duration::from_millis(10));
    scheduler.spawn(|_| {
        poll_fn(|context| {
            context.waker().wake_by_ref();
            Poll::<()>::Pending
        })
    });
    let began = Instant::now();
    scheduler
        .block_on(&mut 0, async |cx| cx.wait(5).await)
        .unwrap();
    assert!(began.elapsed() >= Duration::from_millis(50));
}

#[test]
fn a_kept_interrupt_does_not_make_block_on_tick_early() {
    let mut rig = rig!(tick_length(ms(5)));
    rig.remote().interrupt();
    let dt = rig.scheduler.block_on(&mut rig.game, async |cx| {
        cx.wait(1).await;
        cx.dt()
    });
    assert!(dt.unwrap() >= ms(5));
}
