//! The time that a join, a race or a timeout carries into its branches and into what follows.
//!
//! A tick is 16 ms, so a wait of 70 ms ends after 80 with 10 to carry, as does `wait(5)` with none.

use cotick::{first_of, join, join_all, race, race_all};
use futures::FutureExt;

use crate::support::*;

/// In milliseconds, how long `work` takes and how much it takes off the next wait.
fn took_and_carried(work: impl AsyncFnOnce(&Cx) + 'static) -> (u64, u64) {
    let mut rig = rig!(tick_length(ms(16)));
    rig.spawn(script(async move |cx| {
        work(&cx).await;
        cx.with(|game| game.open = true);
        cx.wait(ms(100)).await;
    }));
    let ended_in = (1..2_000).find(|_| rig.tick().live == 0 || rig.game.open);
    let rest = (1..=100).find(|_| rig.tick_by(ms(1)).live == 0);
    ((ended_in.unwrap() - 1) * 16, 100 - rest.unwrap())
}

macro_rules! assert_times {
    ($cx:ident: $($work:expr => $times:expr;)*) => {$(
        let times = took_and_carried(async |$cx| _ = $work.await);
        assert_eq!(times, $times, "{}", stringify!($work));
    )*};
}

/// Waits out each length in turn.
async fn waits(cx: &Cx, lengths: &[u64]) {
    for &length in lengths {
        cx.wait(ms(length)).await;
    }
}

/// Awaits `next` with 10 ms to carry, 80 ms from now.
async fn after_70(cx: &Cx, next: impl Future) {
    cx.wait(ms(70)).await;
    next.await;
}

async fn hundred_rounds<F: Future>(round: impl Fn() -> F) {
    for _ in 0..100 {
        round().await;
    }
}

fn tween(cx: &Cx, length: u64) -> AnyWait {
    cx.tween(ms(length), |_, _| {}).boxed_local()
}

#[test]
fn parallel_tweens_last_as_long_as_the_longest() {
    assert_times! { cx:
        hundred_rounds(|| join(tween(cx, 70), tween(cx, 65))) => (7_008, 8);
        hundred_rounds(|| join(tween(cx, 65), tween(cx, 70))) => (7_008, 8);
        hundred_rounds(|| join_all([65, 70, 66].map(|length| tween(cx, length)))) => (7_008, 8);
    }
}

#[test]
fn parallel_sequences_last_as_long_as_the_longest() {
    assert_times! { cx:
        hundred_rounds(|| join(waits(cx, &[70, 75]), waits(cx, &[65, 40, 38]))) => (14_512, 12);
        hundred_rounds(|| join(waits(cx, &[65, 40, 38]), waits(cx, &[70, 75]))) => (14_512, 12);
    }
}

#[test]
fn a_sequence_in_a_race_or_a_timeout_lasts_as_long_as_alone() {
    assert_times! { cx:
        hundred_rounds(|| race(waits(cx, &[33; 9]), waits(cx, &[70, 75]))) => (14_512, 12);
        hundred_rounds(|| race(waits(cx, &[70, 75]), waits(cx, &[33; 9]))) => (14_512, 12);
        hundred_rounds(|| cx.timeout(ms(500), waits(cx, &[70, 75]))) => (14_512, 12);
    }
}

#[test]
fn a_join_gives_the_least_carry_of_the_branches_that_ended_last() {
    assert_times! { cx:
        join(cx.wait(ms(70)), cx.wait(ms(65))) => (80, 10);
        join(cx.wait(ms(65)), cx.wait(ms(70))) => (80, 10);
        join(cx.wait(ms(70)), cx.wait(ms(63))) => (80, 10);
        join(cx.wait(ms(70)), cx.wait(2)) => (80, 10);
        join(cx.wait(2), cx.wait(ms(70))) => (80, 10);
        join(cx.wait(ms(70)), async {}) => (80, 10);
        join_all([65, 78, 70, 63].map(|length| cx.wait(ms(length)))) => (80, 2);
    }
}

#[test]
fn a_branch_that_ends_last_with_no_carry_leaves_a_join_none() {
    assert_times! { cx:
        join(cx.wait(ms(70)), cx.wait(5)) => (80, 0);
        join(cx.wait(5), cx.wait(ms(70))) => (80, 0);
        join(cx.wait(ms(70)), cx.wait(ms(80))) => (80, 0);
        join(cx.wait(ms(70)), cx.tween(5, |_, _| {})) => (80, 0);
        join(cx.wait(ms(70)), cx.until(|_| cx.ticks() == 6)) => (80, 0);
        join(cx.wait(ms(70)), async { cx.every(ms(70)).next().await }) => (80, 0);
        join(cx.wait(ms(70)), cx.timeout(ms(70), forever())) => (80, 0);
        join(cx.wait(ms(70)), cx.spawn(after(ms(70), "other"))) => (80, 0);
    }
}

#[test]
fn a_race_gives_its_winners_carry() {
    assert_times! { cx:
        race(cx.wait(ms(70)), cx.wait(ms(65))) => (80, 10);
        race(cx.wait(ms(65)), cx.wait(ms(70))) => (80, 15);
        race(cx.wait(ms(70)), cx.wait(5)) => (80, 10);
        race(cx.wait(5), cx.wait(ms(70))) => (80, 0);
        race(waits(cx, &[78, 100]), cx.wait(ms(70))) => (80, 10);
        race(waits(cx, &[70, 100]), cx.wait(5)) => (80, 0);
        race_all([waits(cx, &[70, 100]).boxed_local(), cx.wait(5).boxed_local()]) => (80, 0);
        race_all([waits(cx, &[78, 100]), waits(cx, &[65]), waits(cx, &[70])]) => (80, 15);
    }
}

#[test]
fn first_of_shares_out_the_carry_as_a_race_does() {
    assert_times! { cx:
        first_of((forever(), cx.wait(ms(70)), cx.wait(ms(65)))) => (80, 10);
        first_of((cx.wait(ms(65)), forever(), cx.wait(ms(70)))) => (80, 15);
        first_of((cx.wait(5), cx.wait(ms(70)))) => (80, 0);
        first_of((waits(cx, &[78, 100]), forever(), cx.wait(ms(70)))) => (80, 10);
        first_of((waits(cx, &[70, 100]), forever(), cx.wait(5))) => (80, 0);
        after_70(cx, first_of((waits(cx, &[200]), waits(cx, &[300]), waits(cx, &[100])))) => (176, 6);
        after_70(cx, first_of((forever(), forever(), async {}))) => (80, 10);
    }
}

#[test]
fn a_timeout_gives_its_works_carry_and_none_if_it_expires() {
    assert_times! { cx:
        cx.timeout(ms(500), cx.wait(ms(70))) => (80, 10);
        cx.timeout(ms(75), cx.wait(ms(70))) => (80, 10);
        cx.timeout(ms(75), waits(cx, &[70, 100])) => (80, 0);
        cx.timeout(5, waits(cx, &[70, 100])) => (80, 0);
        after_70(cx, cx.timeout(1, forever())) => (80, 0);
    }
}

#[test]
fn every_branch_starts_with_the_carry_of_the_whole() {
    assert_times! { cx:
        after_70(cx, join(waits(cx, &[100]), waits(cx, &[101]))) => (176, 5);
        after_70(cx, join(waits(cx, &[101]), waits(cx, &[100]))) => (176, 5);
        after_70(cx, race(waits(cx, &[200]), waits(cx, &[100]))) => (176, 6);
        after_70(cx, cx.timeout(ms(500), waits(cx, &[100]))) => (176, 6);
        after_70(cx, join(cx.wait(ms(65)), waits(cx, &[100]))) => (176, 6);
    }
}

#[test]
fn branches_that_end_at_once_pass_the_carry_on() {
    assert_times! { cx:
        after_70(cx, join(async {}, async {})) => (80, 10);
        after_70(cx, race(forever(), async {})) => (80, 10);
        after_70(cx, cx.timeout(9, async {})) => (80, 10);
    }
}

#[test]
fn no_branch_takes_the_carry_of_a_sibling() {
    async fn ticks_then_time(cx: &Cx) {
        cx.wait(5).await;
        cx.wait(ms(100)).await;
    }
    assert_times! { cx:
        join(cx.wait(ms(70)), ticks_then_time(cx)) => (192, 12);
        join(ticks_then_time(cx), cx.wait(ms(70))) => (192, 12);
        race(waits(cx, &[70, 500]), ticks_then_time(cx)) => (192, 12);
        join_all([waits(cx, &[70]).boxed_local(), ticks_then_time(cx).boxed_local()]) => (192, 12);
    }
}

#[test]
fn nested_branches_follow_the_same_rule() {
    assert_times! { cx:
        join(join(cx.wait(ms(75)), cx.wait(ms(70))), cx.wait(ms(65))) => (80, 5);
        join(cx.wait(ms(75)), race(cx.wait(9), cx.wait(ms(65)))) => (80, 5);
        race(join(cx.wait(ms(70)), cx.wait(9)), cx.wait(5)) => (80, 0);
        cx.timeout(9, join(cx.wait(ms(70)), cx.wait(ms(65)))) => (80, 10);
        hundred_rounds(|| join(join(tween(cx, 70), tween(cx, 50)), race(tween(cx, 99), tween(cx, 65)))) => (7_008, 8);
    }
}

#[test]
fn a_wait_that_ends_in_a_closure_of_each_tick_carries_nothing_into_a_task() {
    let mut rig = rig!();
    rig.spawn(async |cx| {
        let mut wait = cx.wait(ms(10));
        cx.each_tick(move |_, _| _ = (&mut wait).now_or_never())
            .await;
    });
    rig.tick();
    rig.spawn(after(ms(150), "end"));
    rig.play(3, "4:end");
}

#[test]
fn an_outer_tasks_wait_carries_nothing_into_other_tasks_of_an_inner_scheduler() {
    let mut rig = rig!();
    rig.spawn(async |outer| {
        let wait = outer.wait(ms(10));
        outer.wait(1).await;
        let mut inner: cotick::Scheduler = cotick::Scheduler::new();
        inner.spawn(async move |cx| {
            wait.await;
            cx.wait(1).await;
        });
        inner.spawn(async |cx| {
            cx.wait(ms(150)).await;
            log(cx.ticks());
        });
        (0..3).for_each(|_| _ = inner.tick_by(ms(100), &mut ()));
    });
    rig.play(2, "2:3");
}
