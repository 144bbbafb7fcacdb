//! Pause and speed, of tasks and of clocks.

use cotick::{Clock, Owner, Span, Status, secs};

use crate::support::*;

#[test]
fn a_clocks_pause_is_independent_of_a_tasks() {
    for span in [Span::from(10), Span::from(secs(1.0))] {
        for clock_first in [true, false] {
            let mut rig = rig!();
            let task = rig.spawn(after(span, "end"));
            rig.run(5);
            rig.pause(&task);
            rig.pause(Clock::MAIN);
            rig.run(15);
            if clock_first {
                rig.unpause(Clock::MAIN)
            } else {
                rig.unpause(&task)
            }
            rig.run(10);
            assert_eq!(task.status(), Status::Paused);
            if clock_first {
                rig.unpause(&task)
            } else {
                rig.unpause(Clock::MAIN)
            }
            rig.play(10, "36:end");
        }
    }
}

type SetPaused = std::rc::Rc<dyn Fn(bool)>;

/// Runs a test with a task's own pause, then with its clock's. The task is spawned by the test.
fn with_either_pause(test: fn(&mut Rig, &dyn Fn(Script), SetPaused)) {
    for by_clock in [false, true] {
        let mut rig = rig!();
        let (owner, clock) = (Owner::new(1), rig.add_clock());
        let cx = leaked_ctx(&mut rig);
        let spawner = cx.clone();
        let spawn = move |body| {
            drop(
                spawner
                    .task("subject")
                    .owner(owner)
                    .clock(clock)
                    .spawn(body),
            )
        };
        let set_paused = move |paused| match (by_clock, paused) {
            (true, true) => cx.pause(clock),
            (true, false) => cx.unpause(clock),
            (false, true) => cx.pause(owner),
            (false, false) => cx.unpause(owner),
        };
        test(&mut rig, &spawn, std::rc::Rc::new(set_paused));
    }
}

#[test]
fn pause_is_a_flag_and_not_a_count() {
    with_either_pause(|rig, spawn, set_paused| {
        spawn(ticker("A"));
        for paused in [false, true, true, false, false, true, false] {
            set_paused(paused);
            rig.tick();
        }
        expect("2:A 5:A 6:A 8:A");
    });
}

#[test]
fn a_wake_that_arrives_during_a_pause_is_kept() {
    with_either_pause(|rig, spawn, set_paused| {
        let bell = Bell::default();
        spawn(listener(&bell, "woken"));
        spawn(sleeper("unwoken"));
        rig.tick();
        set_paused(true);
        bell.ring();
        assert_eq!(
            rig.figures(2, |report| report.resumed + report.postponed),
            [0, 0]
        );
        set_paused(false);
        assert_eq!(rig.figures(2, |report| report.resumed), [1, 0]);
        expect("5:woken");
    });
}

#[test]
fn a_paused_task_leaves_its_line_and_misses_the_tick_in_which_it_is_unpaused() {
    with_either_pause(|rig, spawn, set_paused| {
        rig.spawn(script(async move |cx| {
            for paused in [true, false] {
                cx.wait(2).await;
                set_paused(paused);
            }
        }));
        spawn(ticker("A"));
        spawn(after(4, "ticks"));
        spawn(after(ms(400), "time"));
        rig.play(7, "2:A 3:A 7:A 8:A 8:ticks 8:time");
    });
}

#[test]
fn a_task_that_pauses_itself_runs_to_its_next_suspension() {
    with_either_pause(|rig, spawn, set_paused| {
        let own = set_paused.clone();
        spawn(script(async move |cx| {
            own(true);
            log("on");
            after(2, "end")(cx).await;
        }));
        rig.run(4);
        set_paused(false);
        rig.play(3, "2:on 7:end");
    });
}

#[test]
fn game_time_stands_still_during_a_pause() {
    with_either_pause(|rig, spawn, set_paused| {
        spawn(timekeeper());
        rig.tick();
        set_paused(true);
        rig.run(3);
        set_paused(false);
        rig.play(1, "2:200+100 6:300+100");
    });
}

#[test]
fn a_paused_clock_holds_new_tasks_but_not_children_on_other_clocks() {
    let mut rig = rig!();
    let menu = rig.add_clock();
    rig.pause(Clock::MAIN);
    let parent = rig.spawn(once("parent"));
    rig.task("child")
        .child_of(parent.id())
        .clock(menu)
        .spawn(ticker("child"));
    rig.run(2);
    rig.unpause(Clock::MAIN);
    rig.play(2, "1:child 2:child 3:parent");
}

#[test]
fn an_owners_pause_and_speed_do_not_reach_later_tasks() {
    let mut rig = rig!();
    let owner = Owner::new(1);
    rig.task("old").owner(owner).spawn(once("old"));
    rig.pause(owner);
    rig.set_speed(owner, 0.0);
    rig.task("new").owner(owner).spawn(after(ms(100), "new"));
    rig.play(2, "2:new");
}

#[test]
fn speed_scales_durations_and_never_tick_counts() {
    for on_clock in [true, false] {
        let mut rig = rig!();
        for (speed, name) in [
            (2.0, "2"),
            (0.5, "half"),
            (0.0, "0"),
            (1.0, "1"),
            (-1.0, "negative"),
            (f32::NAN, "NaN"),
        ] {
            let clock = rig.add_clock();
            for body in [after(secs(1.0), name), after(2, "ticks")] {
                let task = rig.task(name).clock(clock).spawn(body);
                if on_clock {
                    rig.set_speed(clock, speed)
                } else {
                    rig.set_speed(&task, speed)
                }
            }
        }
        rig.play(40, &format!("{}6:2 11:1 21:half", "3:ticks ".repeat(6)));
    }
}

#[test]
fn speeds_multiply_and_a_pending_wait_follows_them() {
    let mut rig = rig!();
    let owner = Owner::new(1);
    for body in [timekeeper(), after(ms(900), "end")] {
        rig.task("A").owner(owner).spawn(body);
    }
    for (clock, task) in [
        (1.0, 1.0),
        (2.0, 1.0),
        (2.0, 3.0),
        (2.0, 0.0),
        (0.5, 0.5),
        (1.0, 1.0),
    ] {
        rig.set_speed(Clock::MAIN, clock);
        rig.set_speed(owner, task);
        rig.tick();
    }
    expect("1:100+100 2:300+200 3:900+600 4:900+0 5:925+25 6:1025+100 6:end");
}

#[test]
fn a_change_of_speed_counts_from_the_next_tick() {
    for on_clock in [true, false] {
        let mut rig = rig!();
        rig.spawn(script(async move |cx| {
            if on_clock {
                cx.set_speed(Clock::MAIN, 3.0)
            } else {
                cx.set_speed(cx.id(), 3.0)
            }
            timekeeper()(cx).await;
        }));
        rig.play(2, "1:100+100 2:400+300");
    }
}

#[test]
fn a_speed_comes_to_at_most_a_million() {
    for on_clock in [true, false] {
        let mut rig = rig!();
        let task = rig.spawn(timekeeper());
        let target: cotick::Target = if on_clock {
            Clock::MAIN.into()
        } else {
            task.id().into()
        };
        rig.tick();
        rig.set_speed(target, f32::INFINITY);
        rig.tick_by(ms(0));
        assert_eq!(rig.speed_of(target), 1e6);
        rig.tick_by(ms(1));
        rig.set_speed(target, 1.0);
        rig.play(1, "1:100+100 2:100+0 3:1000100+1000000 4:1000200+100");
    }
}

#[test]
fn one_tick_adds_at_most_ten_years_and_waits_last_as_before_after_it() {
    let ten_years = std::time::Duration::from_secs(3650 * 86_400);
    // The second gets there only through the speeds of two clocks.
    for (dt, speed) in [(std::time::Duration::MAX, 1.0), (secs(1.0), f32::INFINITY)] {
        let mut rig = rig!();
        let level = rig.add_clock_under(Clock::MAIN);
        rig.set_speed(Clock::MAIN, speed);
        rig.set_speed(level, speed);
        rig.tick_by(dt);
        assert_eq!(
            (rig.now_on(level), rig.dt_on(level)),
            (ten_years, ten_years)
        );
        rig.set_speed(Clock::MAIN, 1.0);
        rig.set_speed(level, 1.0);
        rig.task("A").clock(level).spawn(after(ms(500), "A"));
        rig.play(9, "7:A");
    }
}

#[test]
fn a_tasks_time_starts_from_its_clocks() {
    let mut rig = rig!();
    let slowed = rig.spawn(script(async |cx| {
        cx.wait(2).await;
        cx.spawn(timekeeper());
    }));
    rig.set_speed(&slowed, 0.0);
    rig.play(3, "3:300+100");
}

#[test]
fn removing_a_clock_cancels_its_tasks_and_any_spawned_on_it_later() {
    let other = rig!();
    let mut rig = rig!();
    let removed = rig.add_clock();
    rig.task("A").clock(removed).spawn(sleeper("A"));
    rig.tick();
    rig.pause(removed);
    rig.set_speed(removed, 0.0);
    rig.remove_clock(removed);
    let fresh = rig.add_clock();
    assert_ne!(fresh, removed);
    rig.task("B").clock(fresh).spawn(after(ms(100), "B"));
    for clock in [removed, other.add_clock()] {
        assert_eq!(
            rig.task("lost").clock(clock).spawn(once("lost")).status(),
            Status::Cancelled
        );
        rig.pause(clock);
        rig.remove_clock(clock);
    }
    rig.play(2, "2:~A 3:B");
}

#[test]
fn a_task_may_remove_the_clock_it_runs_on() {
    let mut rig = rig!();
    let clock = rig.add_clock();
    rig.task("A").clock(clock).spawn(script(async move |cx| {
        let _undo = undo(&cx, "A");
        cx.remove_clock(clock);
        cx.spawn(once("inherits"));
        cx.task("B").clock(cx.add_clock()).spawn(after(1, "B"));
        timekeeper()(cx.clone()).await;
    }));
    rig.play(3, "1:100+100 1:~A 2:B");
}

#[test]
fn the_main_clock_stays() {
    let mut rig = rig!();
    rig.remove_clock(Clock::MAIN);
    rig.spawn(after(ms(100), "A"));
    rig.play(2, "2:A");
}

#[test]
fn a_scaled_clock_loses_no_fraction_of_a_nanosecond() {
    let mut rig = rig!();
    rig.set_speed(Clock::MAIN, 0.25);
    rig.spawn(async |cx| {
        cx.wait(7).await;
        log(cx.now().as_nanos());
    });
    rig.run_by(8, std::time::Duration::from_nanos(3));
    expect("8:6");
}

#[test]
fn another_schedulers_clock_matches_nothing_where_none_was_added() {
    let (mut rig, foreign) = (rig!(), cotick::Scheduler::<()>::new().add_clock());
    rig.pause(foreign);
    rig.spawn(once("a"));
    rig.play(1, "1:a");
}

#[test]
fn a_clock_added_by_a_task_that_has_just_removed_its_own_is_a_fresh_one() {
    let mut rig = rig!();
    let old = rig.add_clock();
    rig.task("it").clock(old).spawn(async move |cx| {
        cx.wait(2).await;
        cx.remove_clock(old);
        let new = cx.add_clock();
        cx.task("heir").clock(new).spawn(after(2, "heir"));
        cx.spawn(once("on the removed clock"));
        cx.wait(1).await;
    });
    rig.play(6, "5:heir");
}

#[test]
fn a_wake_during_a_pause_that_ends_in_the_same_tick_is_served_in_it() {
    for on_the_clock in [true, false] {
        let (mut rig, bell) = (rig!(), Bell::default());
        let clock = rig.add_clock();
        let task = rig.task("it").clock(clock).spawn(listener(&bell, "heard"));
        let target: cotick::Target = if on_the_clock {
            clock.into()
        } else {
            task.id().into()
        };
        rig.spawn(async move |cx| {
            cx.pause(target);
            bell.ring();
            cx.unpause(target);
        });
        rig.play(2, "1:heard");
    }
}

#[test]
fn the_tasks_of_a_paused_clock_do_not_count_as_postponed() {
    let mut rig = rig!(budget(cotick::Budget::steps(1)));
    let clock = rig.add_clock();
    rig.spawn(async move |cx| cx.pause(clock));
    rig.task("it").clock(clock).spawn(once("never"));
    assert_eq!(rig.tick().postponed, 0);
}

#[test]
fn tasks_that_come_and_go_on_a_paused_clock_leave_nothing_behind() {
    let mut rig = rig!();
    rig.pause(Clock::MAIN);
    let mut churn = |count| {
        for _ in 0..count {
            rig.spawn(|_| forever()).cancel();
            rig.tick();
        }
        live_bytes()
    };
    assert_eq!(churn(20), churn(200));
}

#[test]
fn a_task_with_no_owner_or_family_hands_its_clock_on() {
    let mut rig = rig!();
    let clock = rig.add_clock();
    rig.task("it")
        .clock(clock)
        .spawn(async |cx| _ = cx.spawn(ticker("heir")));
    rig.play(1, "1:heir");
    rig.pause(clock);
    rig.play(2, "");
}

#[test]
fn a_task_spawned_on_a_clock_that_misses_this_tick_misses_it_too() {
    let mut rig = rig!();
    let clock = rig.add_clock();
    rig.pause(clock);
    rig.spawn(script(async move |cx| {
        cx.unpause(clock);
        cx.task("late").clock(clock).spawn(once("late"));
        cx.spawn(once("main"));
    }));
    rig.play(2, "1:main 2:late");
}
