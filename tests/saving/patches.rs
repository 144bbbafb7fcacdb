//! A later build loads what an earlier one saved. `NEW` tells the two builds of a script apart.

use std::ops::ControlFlow::{Break, Continue};

use cotick::save::Mismatch;
use cotick::{Backoff, Clock, Owner, join};

use crate::rig::*;

/// Runs the old build for some ticks, and hands over to the new.
macro_rules! patched {
    ($script:ident, $ticks:expr) => {{
        let (mut old, mut new) = (Rig::running($script::<false>), Rig::of($script::<true>));
        old.run($ticks);
        let mismatches = new.take_over(&old);
        (Rig::of($script::<true>).after(&new), new, mismatches)
    }};
}

/// Asserts whether the hero misfits, and the trace that follows, also when saved again at once.
#[track_caller]
fn assert_goes_on(
    (mut again, mut new, found): (Rig, Rig, Vec<Mismatch>),
    misfits: bool,
    ticks: u32,
    trace: &str,
) {
    let expected = misfits.then_some((new.world.tasks[0], "hero", false, 0));
    let found = found
        .iter()
        .map(|it| (it.task(), it.name(), it.is_dropped(), it.lost_undos()));
    assert_eq!(Vec::from_iter(found), Vec::from_iter(expected));
    assert_eq!(new.run(ticks), trace);
    assert_eq!(again.run(ticks), trace, "when saved again");
}

#[test]
fn a_reward_is_not_given_twice() {
    async fn quest<const NEW: bool>(s: S, (): ()) {
        if NEW {
            s.wait(1).await;
        }
        say(&s, "hello");
        s.stage("reward", async || say(&s, "reward")).await;
        s.stage("escort", async || {
            let _undo = s.defer(undo, 'e');
            say(&s, "escort");
            s.wait(5).await;
        })
        .await;
    }
    let patched = patched!(quest, 2);
    assert!(patched.2[0].to_string().contains("hero"));
    assert_goes_on(patched, true, 9, "3:undo-e 4:hello 4:escort 9:undo-e");
}

#[test]
fn only_the_innermost_round_starts_again() {
    async fn script<const NEW: bool>(s: S, (): ()) {
        let _outer = s.defer(undo, 'o');
        s.repeat("laps", 0, async |lap| {
            say(&s, format!("lap{lap}"));
            *lap += 1;
            let (_first, _second) = (s.defer(undo, 'a'), s.defer(undo, 'b'));
            if NEW {
                s.get(|_| ()).await;
            }
            s.wait(3).await;
        })
        .await
    }
    assert_goes_on(patched!(script, 5), true, 1, "6:undo-b 6:undo-a 6:lap1");
}

#[test]
fn an_await_or_a_guard_more_less_or_of_another_kind_is_a_misfit() {
    async fn script<const CHANGE: u8>(s: S, (): ()) {
        say(&s, "begin");
        let _more = (CHANGE == 1).then(|| s.scale(Owner::new(1), 2.0));
        let _less = (CHANGE != 2).then(|| match CHANGE {
            3 => s.freeze(Owner::new(1)),
            _ => s.scale(Owner::new(1), 2.0),
        });
        match CHANGE {
            4 => {}
            5 => s.call(|_| ()).await,
            _ => s.get(|_| ()).await,
        }
        match CHANGE {
            6 => s.until(|_| false).await,
            7 => _ = join(s.wait(9), s.wait(9)).await,
            8 => {}
            _ => s.wait(9).await,
        }
    }
    let mut old = Rig::running(script::<0>);
    old.run(2);
    macro_rules! each {
        ($($change:literal)*) => { [$(Rig::of(script::<$change>)),*] };
    }
    for mut new in each!(1 2 3 4 5 6 7 8) {
        assert_eq!(new.take_over(&old).len(), 1);
        assert_eq!(new.run(1), "3:begin");
    }
}

#[test]
fn what_the_round_began_is_cleaned_up_but_not_what_finished_stages_and_earlier_rounds_did() {
    async fn script<const NEW: bool>(s: S, (): ()) {
        s.call(|cx| cx.task("bystander").owner(Owner::new(1)).start(ticker, 'B'))
            .await;
        s.repeat("waves", 0, async |wave| {
            let start = async |what| s.call(|cx| cx.task("minion").start(holder, what)).await;
            if *wave == 0 {
                *wave = 1;
                start('e').await;
                return;
            }
            if NEW {
                s.until(|_| false).await;
            }
            s.stage("done", async || start('f').await).await;
            start('r').await;
            s.call(|cx| cx.freeze(Owner::new(1)).lasting(99, Clock::MAIN))
                .await;
            let _stun = s.freeze(Owner::new(1));
            s.stage("open", async || {
                start('o').await;
                s.wait(99).await
            })
            .await;
        })
        .await
    }
    assert_goes_on(patched!(script, 3), true, 2, "4:undo-r 4:undo-o 4:B 5:B");
}

#[test]
fn finished_stages_and_open_loops_are_remembered_at_any_depth() {
    async fn script<const NEW: bool>(s: S, (): ()) {
        if NEW {
            s.get(|_| ()).await;
        }
        s.stage("act", async || {
            s.repeat("days", 0, async |day| {
                let today = *day;
                let pay = s
                    .stage("pay", async || s.get(|world| world.tick).await)
                    .await;
                say(&s, format!("day{today}-paid-in-{pay}"));
                s.wait(3).await;
                *day += 1;
            })
            .await
        })
        .await
    }
    assert_goes_on(
        patched!(script, 8),
        true,
        4,
        "9:day2-paid-in-7 12:day3-paid-in-12",
    );
}

#[test]
fn a_stage_that_finished_in_a_branch_that_lost_is_remembered() {
    async fn script<const NEW: bool>(s: S, (): ()) {
        if NEW {
            s.get(|_| ()).await;
        }
        let quest = s.stage("quest", async || {
            s.stage("reward", async || say(&s, "reward")).await;
            say(&s, "travel");
            s.wait(9).await;
        });
        let _ = s.timeout(1, quest).await;
        s.wait(9).await;
    }
    assert_goes_on(patched!(script, 3), true, 1, "4:travel");
}

#[test]
fn a_label_used_twice_is_two_stages_counted_in_order() {
    async fn script<const NEW: bool>(s: S, (): ()) {
        if NEW {
            s.get(|_| ()).await;
        }
        for _ in 0..3 {
            let gift = async || {
                s.wait(2).await;
                s.get(|world| world.tick).await
            };
            say(&s, s.stage("gift", gift).await);
        }
    }
    assert_goes_on(patched!(script, 5), true, 4, "6:3 6:5 8:8");
}

#[test]
fn a_misfit_in_one_branch_leaves_the_other_alone() {
    async fn script<const NEW: bool>(s: S, (): ()) {
        let changed = s.stage("changed", async || {
            say(&s, "again");
            if NEW {
                s.until(|_| false).await
            } else {
                s.wait(9).await
            }
        });
        let same = async {
            s.wait(1).await;
            s.wait(3).await;
            say(&s, "on-time");
        };
        join(changed, same).await;
    }
    assert_goes_on(patched!(script, 2), true, 4, "3:again 5:on-time");
}

#[test]
fn a_misfit_in_an_attempt_starts_the_stage_around_it_again() {
    async fn script<const NEW: bool>(s: S, (): ()) {
        say(&s, "begin");
        s.stage("fight", async || {
            say(&s, "fight");
            let attempt = async || {
                s.stage("reward", async || say(&s, "reward")).await;
                if NEW {
                    s.until(|_| false).await
                } else {
                    s.wait(9).await
                }
            };
            s.restarting(Backoff::constant(1), attempt).await.unwrap()
        })
        .await
    }
    assert_goes_on(patched!(script, 2), true, 2, "3:fight");
}

#[test]
fn a_replay_that_panics_is_a_misfit() {
    async fn script<const NEW: bool>(s: S, (): ()) {
        say(&s, "begin");
        if s.get(|world| world.tick).await == 1 && NEW {
            std::panic::resume_unwind(Box::new("boom"));
        }
        s.wait(9).await;
    }
    assert_goes_on(patched!(script, 2), true, 2, "3:begin");
}

#[test]
fn a_script_whose_name_is_gone_or_whose_argument_misfits_is_cancelled() {
    async fn script(s: S, (): ()) {
        s.call(|cx| cx.task("started").start(holder, 's')).await;
        holder(s, 'h').await
    }
    let mut old = Rig::running(script);
    old.scheduler.task("other").start(ticker, 'T');
    old.run(2);
    let retyped = Rig::new(|builder| builder.script("main", async |_, _: u32| {}));
    for mut new in [Rig::plain(), retyped] {
        let found = new.take_over(&old);
        let found = found
            .iter()
            .map(|it| (it.name(), it.is_dropped(), it.lost_undos()));
        assert_eq!(Vec::from_iter(found), [("hero", true, 0)]);
        assert_eq!(Rig::plain().after(&new).run(2), "3:undo-h 3:undo-s 3:T 4:T");
        assert_eq!(new.run(2), "3:undo-h 3:undo-s 3:T 4:T");
        assert_eq!((new.scheduler.live(), new.failures().len()), (1, 0));
    }
}

#[test]
fn undos_whose_names_are_gone_are_counted() {
    fn gone(_: &mut World, (): ()) {}
    async fn script<const NEW: bool>(s: S, (): ()) {
        let _kept = s.defer(undo, 'k');
        let _gone = (!NEW).then(|| [s.defer(gone, ()), s.defer(gone, ())]);
        s.wait(9).await;
    }
    let mut old = Rig::new(|builder| builder.script("main", script::<false>).undo("gone", gone));
    let ids = ["live", "ended"].map(|name| old.scheduler.task(name).start(script::<false>, ()));
    old.run(1);
    old.scheduler.cancel(ids[1]);
    let mut new = Rig::of(script::<true>);
    let found = new.take_over(&old);
    let found = found
        .iter()
        .map(|it| (it.task(), it.name(), it.is_dropped(), it.lost_undos()));
    assert_eq!(
        Vec::from_iter(found),
        [(ids[0], "live", false, 2), (ids[1], "ended", true, 2)]
    );
    assert_eq!(new.run(1), "2:undo-k 2:undo-k");
}

#[test]
fn a_revised_loop_starts_its_round_again() {
    async fn script<const NEW: bool>(s: S, (): ()) {
        say(&s, "begin");
        let round = async |round: &mut u32| {
            say(&s, *round);
            s.wait(3).await;
            *round += 1;
            if *round == 3 { Break(()) } else { Continue(()) }
        };
        s.repeat(if NEW { "duty@2" } else { "duty" }, 0, round)
            .await
    }
    assert_goes_on(patched!(script, 5), true, 9, "6:1 9:2");
}

#[test]
fn a_revised_stage_starts_again_unless_it_had_finished() {
    async fn script<const NEW: bool>(s: S, (): ()) {
        let stage = async || {
            say(&s, "intro");
            s.wait(2).await
        };
        s.stage(if NEW { "intro@3" } else { "intro@2" }, stage)
            .await;
        s.wait(2).await;
        say(&s, "end");
    }
    assert_goes_on(patched!(script, 2), true, 9, "3:intro 7:end");
    assert_goes_on(patched!(script, 3), false, 9, "5:end");
}

#[test]
fn a_revised_script_starts_again_and_keeps_its_finished_stages() {
    async fn script(s: S, (): ()) {
        say(&s, "begin");
        s.stage("reward", async || say(&s, "reward")).await;
        holder(s, 'h').await
    }
    let build = || Rig::new(|builder| builder.script("main@2", script));
    let (mut old, mut new) = (Rig::running(script), build());
    old.run(2);
    let mismatches = new.take_over(&old);
    assert_goes_on(
        (build().after(&new), new, mismatches),
        true,
        2,
        "3:undo-h 3:begin",
    );
}

#[test]
fn a_replay_that_panics_beside_an_open_stage_is_a_misfit_of_the_scope_around_both() {
    async fn script<const NEW: bool>(s: S, (): ()) {
        say(&s, "begin");
        let fragile = async {
            if s.get(|world| world.tick).await == 1 && NEW {
                std::panic::resume_unwind(Box::new("boom"));
            }
        };
        join(s.stage("inner", async || s.wait(9).await), fragile).await;
    }
    assert_goes_on(patched!(script, 2), true, 2, "3:begin");
}

#[test]
fn a_wait_that_has_begun_keeps_its_deadline() {
    async fn script<const NEW: bool>(s: S, (): ()) {
        s.wait(if NEW { 50 } else { 4 }).await;
        say(&s, NEW);
    }
    assert_goes_on(patched!(script, 2), true, 4, "5:true");
}

#[test]
fn a_mismatch_tells_a_revision_from_an_accident() {
    async fn revised<const NEW: bool>(s: S, (): ()) {
        let label = if NEW { "gate@2" } else { "gate" };
        s.stage(label, async || s.wait(9).await).await;
    }
    async fn also_edited<const NEW: bool>(s: S, (): ()) {
        if NEW {
            say(&s, "hello");
        }
        revised::<NEW>(s, ()).await;
    }
    for (found, is_revision) in [
        (patched!(revised, 2).2, true),
        (patched!(also_edited, 2).2, false),
    ] {
        assert_eq!(found[0].is_revision(), is_revision);
        assert_eq!(found[0].to_string().contains("`patched`"), !is_revision);
    }
}

#[test]
fn a_mismatch_of_calls_says_how_far_the_script_had_come() {
    async fn script<const NEW: bool>(s: S, (): ()) {
        s.wait(if NEW { 2 } else { 1 }).await;
        s.wait(9).await;
    }
    let place = format!("up to {}:{}:", file!(), line!() - 2);
    let mismatch = patched!(script, 3).2[0].to_string();
    assert!(mismatch.contains(&place), "{mismatch}");
}
