//! Behaviours that interrupt each other.

use std::ops::ControlFlow::{Break, Continue};

use cotick::{Budget, Failure, Owner, join, race};

use crate::support::*;

fn by_gold(game: &mut Game, _: Option<&u32>) -> u32 {
    game.gold
}

/// Logs `key<running`, and chooses by the gold.
fn logged(game: &mut Game, running: Option<&u32>) -> u32 {
    log(format_args!("{}<{running:?}", game.gold));
    game.gold
}

const NAMES: [&str; 3] = ["A", "B", "C"];

/// Logs its name, and sleeps with an undo.
async fn named(cx: &Cx, key: u32) {
    log(NAMES[key as usize]);
    sleeper(NAMES[key as usize])(cx.clone()).await;
}

fn child(cx: &Cx, name: &'static str) {
    cx.task(name).child_of(cx.id()).spawn(sleeper(name));
}

#[test]
fn pick_gets_none_and_then_the_running_key_in_each_tick_while_the_task_sleeps() {
    let mut rig = rig!();
    rig.spawn(async |cx| {
        let choice = cx.choose(logged, async |key| named(&cx, key).await);
        cx.wait(1).await;
        choice.await;
    });
    assert_eq!(rig.figures(4, |report| report.resumed), [1, 1, 0, 0]);
    expect("2:0<None 2:A 3:0<Some(0) 4:0<Some(0)");
    rig.game.gold = 1;
    rig.play(2, "5:1<Some(0) 5:~A 5:B 6:1<Some(1)");
}

#[test]
fn an_interrupted_behaviour_is_not_polled_though_its_wait_is_due() {
    let mut rig = rig!();
    rig.spawn(async |cx| {
        cx.choose(by_gold, async |key| {
            ticker(NAMES[key as usize])(cx.clone()).await
        })
        .await
    });
    rig.run(2);
    rig.game.gold = 1;
    rig.play(2, "1:A 2:A 3:B 4:B");
}

#[test]
fn a_behaviours_children_and_all_undos_go_before_the_next_starts() {
    let mut rig = rig!();
    rig.spawn(async |cx| {
        child(&cx, "elder");
        let choice = cx.choose(by_gold, async |key| {
            if key == 0 {
                child(&cx, "first");
                cx.spawn(sleeper("stranger"));
                cx.wait(1).await;
                child(&cx, "second");
            }
            named(&cx, key).await;
        });
        let beside = async {
            cx.wait(1).await;
            child(&cx, "beside");
        };
        join(choice, beside).await;
    });
    rig.play(3, "2:A");
    rig.game.gold = 1;
    rig.play(2, "4:~A 4:~first 4:~second 4:B");
    assert_eq!(rig.inspect().tasks.len(), 4);
}

#[test]
fn a_child_that_a_behaviour_gets_as_it_is_dropped_is_cancelled() {
    let mut rig = rig!();
    rig.spawn(async |cx| {
        cx.choose(by_gold, async |_| {
            let (in_undo, in_destructor) = (cx.clone(), cx.clone());
            let _undo = cx.defer(move |_| child(&in_undo, "late"));
            let _value = on_drop(move || child(&in_destructor, "later"));
            forever().await;
        })
        .await
    });
    rig.tick();
    rig.game.gold = 1;
    assert_eq!(rig.tick().live, 1);
}

#[test]
fn after_a_behaviour_ends_its_children_go_and_pick_gets_none() {
    let mut rig = rig!();
    rig.spawn(async |cx| {
        let run = async |_| {
            log("begun");
            child(&cx, "child");
            cx.wait(1).await;
        };
        cx.choose(logged, run).await
    });
    rig.play(2, "1:0<None 1:begun 2:0<Some(0) 2:~child 2:0<None 2:begun");
}

#[test]
fn a_behaviour_that_ends_at_once_runs_once_a_tick_skipping_or_not() {
    for is_skipping in [false, true] {
        let mut rig = rig!();
        let task = rig.spawn(async |cx| cx.choose(logged, async |_| log("A")).await);
        rig.set_skipping(&task, is_skipping);
        rig.play(2, "1:0<None 1:A 2:0<None 2:A");
        assert_eq!(rig.flush().resumed, 0);
    }
}

#[test]
fn a_break_ends_it_with_a_value_and_pick_is_called_no_more() {
    let mut rig = rig!();
    rig.spawn(async |cx| {
        let mut laps = 0;
        let run = async |_| {
            child(&cx, "child");
            cx.wait(1).await;
            laps += 1;
            if laps < 2 {
                Continue(())
            } else {
                Break(std::rc::Rc::new(laps))
            }
        };
        log(cx.choose(by_gold, run).await);
        forever().await;
    });
    rig.play(3, "2:~child 3:~child 3:2");
    rig.game.gold = 1;
    assert_eq!(rig.tick().resumed, 0);
}

#[test]
fn dropping_it_is_an_interruption() {
    let mut rig = rig!();
    rig.spawn(async |cx| {
        let run = async |key| {
            child(&cx, "child");
            named(&cx, key).await;
        };
        race(cx.wait(1), cx.choose(logged, run)).await;
        log("after");
        forever().await;
    });
    rig.play(4, "1:0<None 1:A 2:0<Some(0) 2:~A 2:~child 2:after");
}

#[test]
fn one_stands_inside_anothers_behaviour_or_beside_it() {
    let mut rig = rig!();
    rig.spawn(async |cx| {
        let inner = async |key| {
            child(&cx, "child");
            named(&cx, key).await;
        };
        let outer = async |is_open| match is_open {
            false => cx.choose(by_gold, inner).await,
            true => named(&cx, 2).await,
        };
        let beside = async |gold| {
            log(format_args!("gold{gold}"));
            forever().await;
        };
        join(
            cx.choose(|game, _| game.open, outer),
            cx.choose(by_gold, beside),
        )
        .await;
    });
    rig.play(2, "1:A 1:gold0");
    rig.game.gold = 1;
    rig.play(2, "3:~A 3:~child 3:B 3:gold1");
    rig.game = Game {
        gold: 0,
        open: true,
    };
    rig.play(2, "5:~B 5:~child 5:C 5:gold0");
}

#[test]
fn pick_rests_while_the_task_is_paused_and_no_budget_holds_it_back() {
    let (mut rig, guard) = (rig!(budget(Budget::steps(1))), Owner::new(1));
    rig.task("guard")
        .owner(guard)
        .spawn(async |cx| cx.choose(logged, async |key| named(&cx, key).await).await);
    rig.play(1, "1:0<None 1:A");
    rig.pause(guard);
    rig.game.gold = 1;
    rig.play(3, "");
    rig.unpause(guard);
    rig.task("urgent")
        .priority(cotick::Priority::HIGH)
        .spawn(once("urgent"));
    rig.play(2, "5:1<Some(0) 5:urgent 6:~A 6:B");
}

#[test]
fn a_panic_in_pick_or_in_a_behaviour_fails_the_task_and_runs_the_undos() {
    for in_pick in [true, false] {
        let mut rig = rig!(on_failure(|it: &Failure| log(it.message())));
        rig.spawn(async move |cx| {
            let pick =
                move |game: &mut Game, _: Option<&()>| assert!(!(in_pick && game.open), "boom");
            let run = async |()| {
                let _undo = undo(&cx, "A");
                child(&cx, "child");
                cx.until(|game| game.open).await;
                assert!(in_pick, "boom");
            };
            cx.choose(pick, run).await
        });
        rig.tick();
        rig.game.open = true;
        assert_eq!(rig.tick().live, 0);
        let mut events = events();
        events.sort();
        assert_eq!(events, ["2:boom", "2:~A", "2:~child"]);
    }
}

#[test]
fn inspect_has_a_line_with_the_key_and_its_ticks() {
    let mut rig = rig!();
    let task = rig.spawn(async |cx| {
        let pick = |game: &mut Game, _: Option<&_>| if game.open { "two\nlines" } else { "calm" };
        race(cx.choose(pick, async |_| forever().await), cx.wait(6)).await;
        forever().await;
    });
    let lines = |rig: &Rig| {
        let text = rig.inspect().to_string();
        let lines = text.lines().filter(|line| line.contains("choose at"));
        Vec::from_iter(lines.map(|line| line.rsplit(": ").next().unwrap().to_owned()))
    };
    rig.run(4);
    rig.pause(&task);
    rig.run(4);
    assert_eq!(lines(&rig), [r#""calm" for 3 ticks"#]);
    rig.unpause(&task);
    rig.game.open = true;
    rig.run(2);
    assert_eq!(lines(&rig), [r#""two\nlines" for 1 tick"#]);
    rig.tick();
    assert!(lines(&rig).is_empty());
}

#[test]
fn switching_and_short_lived_children_leave_memory_flat() {
    for switches in [true, false] {
        let mut rig = rig!();
        rig.spawn(async |cx| {
            cx.choose(by_gold, async |_| {
                loop {
                    cx.task("shot")
                        .child_of(cx.id())
                        .spawn(async |cx| cx.wait(2).await);
                    cx.wait(1).await;
                }
            })
            .await
        });
        assert_flat(1_000, 2_000, &mut || {
            rig.game.gold += u32::from(switches);
            rig.tick();
        });
    }
}
