//! Of more than 32 arms, `join_all` and `race_all` poll only those that were woken.

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::pin;
use std::rc::Rc;
use std::task::Poll;

use cotick::{join_all, race_all};
use futures::FutureExt;

use crate::support::*;

/// Counts the polls of `wait`.
async fn counted<T>(polls: &Cell<usize>, wait: impl Future<Output = T>) -> T {
    let mut wait = pin!(wait);
    poll_fn(|context| {
        polls.update(|polls| polls + 1);
        wait.as_mut().poll(context)
    })
    .await
}

/// Puts sleeping arms between the given ones, so that the list is long.
fn padded(arms: impl IntoIterator<Item = AnyWait>) -> Vec<AnyWait> {
    let padding = || (0..20).map(|_| forever().boxed_local());
    (arms.into_iter().flat_map(|arm| padding().chain([arm]))).collect()
}

#[test]
fn a_join_of_tasks_that_end_one_by_one_polls_each_twice() {
    const TASKS: u32 = 500;
    let (mut rig, polls) = (rig!(), Rc::new(Cell::new(0)));
    let counter = polls.clone();
    let all = rig.spawn(async move |cx| {
        let task = |at| cx.spawn(async move |cx| Some(cx.wait(TASKS - at).map(|()| at).await));
        let ended = join_all((0..TASKS).map(|at| counted(&counter, task(at)))).await;
        Some(Vec::from_iter(ended.into_iter().flatten().flatten()))
    });
    rig.run(TASKS as usize + 1);
    assert_eq!(
        all.try_take().unwrap().unwrap(),
        Some(Vec::from_iter(0..TASKS))
    );
    assert_eq!(polls.get(), 2 * TASKS as usize);
}

#[test]
fn up_to_32_arms_are_all_polled_in_each_resume() {
    for (arms, expected) in [(32, 3 * 32), (33, 33 + 2)] {
        let (mut rig, polls) = (rig!(), Rc::new(Cell::new(0)));
        let counter = polls.clone();
        rig.spawn(async move |cx| {
            let body = |at| if at == 0 { ticker("A") } else { sleeper("") };
            let arm = |at| counted(&counter, body(at)(cx.clone()));
            race_all((0..arms).map(arm)).await;
        });
        rig.play(3, "1:A 2:A 3:A");
        assert_eq!(polls.get(), expected);
    }
}

#[test]
fn woken_arms_are_polled_in_order_and_one_that_an_earlier_arm_wakes_in_the_same_resume() {
    let (mut rig, bells) = (rig!(), [(); 4].map(|()| Bell::default()));
    let heard = bells.clone();
    rig.spawn(async move |_| {
        let arm = |(at, bell): (usize, &Bell)| {
            let (bell, all) = (bell.clone(), heard.clone());
            let body = async move {
                bell.heard().await;
                log(at);
                if at == 1 {
                    all[2].ring();
                    all[0].ring();
                }
            };
            body.boxed_local()
        };
        join_all(padded(heard.iter().enumerate().map(arm))).await;
    });
    rig.tick();
    bells[3].ring();
    bells[1].ring();
    assert_eq!(rig.figures(3, |report| report.resumed), [1, 1, 0]);
    expect("2:1 2:2 2:3 3:0");
}

#[test]
fn the_earliest_of_a_tie_wins_a_long_race_and_the_rest_are_dropped() {
    let mut rig = rig!();
    rig.spawn(async |cx| {
        let arms = [after(3, "late"), after(2, "A"), after(2, "B"), sleeper("C")];
        let winner = race_all(padded(arms.map(|arm| arm(cx.clone())))).await;
        log(winner.unwrap().0);
    });
    rig.play(5, "3:A 3:~C 3:41");
}

#[test]
fn every_kind_of_wait_ends_in_its_tick_in_a_long_list() {
    for (name, make) in timed_waits() {
        let mut rig = rig!();
        let task = rig.spawn(async move |cx| {
            race_all(padded([make(&cx, 9), make(&cx, 3)])).await;
            log("timed");
            race_all(padded([
                forever().boxed_local(),
                cx.until(|game| game.open).boxed_local(),
            ]))
            .await;
            log("until");
            race_all(padded([
                forever().boxed_local(),
                cx.skipped().boxed_local(),
            ]))
            .await;
            log("skipped");
        });
        rig.run(6);
        rig.game.open = true;
        rig.run(2);
        rig.set_skipping(&task, true);
        rig.run(2);
        expect_in(name, "4:timed 7:until 9:skipped");
    }
}

#[test]
fn under_poll_each_tick_an_arm_that_never_wakes_is_polled() {
    let mut rig = rig!();
    rig.spawn(async |cx| {
        let clock = cx.clone();
        let silent = poll_fn(move |_| match clock.ticks() {
            4.. => Poll::Ready(()),
            _ => Poll::Pending,
        });
        let arms = padded([forever().boxed_local(), silent.boxed_local()]);
        log(cx.poll_each_tick(race_all(arms)).await.unwrap().0);
    });
    rig.play(5, "4:41");
}

#[test]
fn the_waker_of_a_dropped_lists_arm_wakes_nobody() {
    let (mut rig, bell) = (rig!(), Bell::default());
    let heard = bell.clone();
    rig.spawn(async move |cx| {
        race_all(padded([
            listener(&heard, "A")(cx.clone()),
            cx.wait(1).boxed_local(),
        ]))
        .await;
        forever().await;
    });
    rig.run(2);
    bell.ring();
    assert_eq!(rig.tick().resumed, 0);
}
