//! What a save holds, and what a load replaces and leaves.

use cotick::save::LoadError;
use cotick::{Budget, Clock, Owner};

use crate::rig::*;

#[test]
fn clocks_come_back_with_their_time_speed_and_last_dt() {
    let mut old = Rig::plain();
    let level = old.scheduler.add_clock_under(Clock::MAIN);
    old.scheduler.set_speed(level, 0.5);
    old.run(3);
    let mut new = Rig::plain().after(&old);
    let read = |it: &Rig| {
        (
            it.scheduler.ticks(),
            it.scheduler.now_on(level),
            it.scheduler.dt_on(level),
        )
    };
    assert_eq!(read(&new), (3, ms(15), ms(5)));
    new.run(1);
    assert_eq!(read(&new), (4, ms(20), ms(5)));
}

#[test]
fn the_steps_spent_in_a_tick_are_saved_and_the_budget_is_not() {
    let limited = || Rig::new(|builder| builder.budget(Budget::steps(2)));
    let mut old = limited();
    for name in ['A', 'B', 'C'] {
        old.scheduler.task("ticker").start(ticker, name);
    }
    assert_eq!(old.run(1), "1:A 1:B");
    for (mut new, trace) in [(limited(), ""), (Rig::plain(), "1:C")] {
        new.take_over(&old);
        new.scheduler.flush(&mut new.world);
        assert_eq!(new.run(0), trace);
    }
}

#[test]
fn queued_calls_and_starts_are_saved() {
    let mut old = Rig::plain();
    let a = old.scheduler.task("a").start(ticker, 'A');
    old.run(1);
    let remote = old.scheduler.remote();
    remote.cancel(a);
    remote.task("b").owner(Owner::new(1)).start(ticker, 'B');
    remote.pause(Owner::new(1));
    remote.task("c").owner(Owner::new(1)).start(ticker, 'C');
    assert_eq!(Rig::plain().after(&old).run(2), "2:C 3:C");
    assert_eq!(old.run(2), "2:C 3:C");
}

#[test]
fn the_undo_of_a_script_that_was_cancelled_between_ticks_runs_once() {
    let mut rig = Rig::plain();
    let id = rig.scheduler.task("a").start(holder, 'a');
    rig.run(1);
    rig.scheduler.cancel(id);
    assert_eq!(Rig::plain().after(&rig).run(2), "2:undo-a");
    rig.load(&rig.save());
    assert_eq!(rig.run(2), "2:undo-a");
}

#[test]
fn a_failure_that_waits_for_the_next_pass_is_reported_once() {
    let build = || Rig::new(|builder| builder.max_tasks(1));
    let mut rig = build();
    rig.scheduler.task("a").start(ticker, 'A');
    rig.scheduler.task("b").start(ticker, 'B');
    let new = build().after(&rig);
    rig.load(&rig.save());
    for mut rig in [rig, new] {
        assert_eq!(rig.run(2), "1:A 2:A");
        assert_eq!(
            Vec::from_iter(rig.failures().iter().map(|it| it.name())),
            ["b"]
        );
    }
}

#[test]
fn a_load_replaces_tasks_clocks_and_queued_calls_and_runs_no_undo() {
    let mut rig = Rig::plain();
    let a = rig.scheduler.task("a").start(ticker, 'A');
    rig.run(1);
    let save = rig.save();
    let clock = rig.scheduler.add_clock();
    rig.scheduler.task("held").clock(clock).start(holder, 'h');
    let gone = rig.scheduler.task("gone").start(holder, 'g');
    rig.scheduler.spawn(async |cx| {
        let _undo = cx.defer(|world| world.note("ordinary"));
        cx.wait(9).await
    });
    rig.run(2);
    rig.scheduler.cancel(gone);
    let remote = rig.scheduler.remote();
    remote.cancel(a);
    remote.task("queued").start(ticker, 'Q');
    rig.load(&save);
    assert_eq!(
        (rig.scheduler.live(), rig.scheduler.now_on(clock)),
        (1, ms(0))
    );
    assert_eq!(rig.run(2), "2:A 3:A");
}

#[test]
fn a_load_disarms_cancel_guards_and_leaves_remotes_good() {
    let mut rig = Rig::plain();
    let a = rig.scheduler.task("a").start(ticker, 'A');
    let (guard, remote) = (rig.scheduler.cancel_on_drop(a), rig.scheduler.remote());
    rig.load(&rig.save());
    drop(guard);
    assert_eq!(rig.run(1), "1:A");
    remote.cancel(a);
    remote.task("b").start(ticker, 'B');
    assert_eq!(rig.run(1), "2:B");
}

#[test]
fn the_undo_of_a_script_that_a_load_has_kept_still_runs() {
    let mut rig = Rig::plain();
    let id = rig.scheduler.task("a").start(holder, 'a');
    rig.run(1);
    rig.load(&rig.save());
    rig.scheduler.cancel(id);
    assert_eq!(rig.run(2), "2:undo-a");
}

#[test]
fn a_save_from_the_pause_menu_does_not_hold_the_pause() {
    let mut rig = Rig::plain();
    rig.scheduler.task("a").start(ticker, 'A');
    rig.run(1);
    let menu = rig.scheduler.freeze(Clock::MAIN);
    assert_eq!(rig.run(2), "");
    assert_eq!(Rig::plain().after(&rig).run(2), "4:A 5:A");

    rig.load(&rig.save());
    assert_eq!(rig.run(2), "");
    drop(menu);
    assert_eq!(rig.run(1), "6:A");
}

#[test]
fn an_effect_that_the_game_holds_outlasts_a_load_if_its_target_is_in_the_save() {
    for ticks in [0, 1] {
        let mut rig = Rig::plain();
        let a = rig.scheduler.task("a").start(ticker, 'A');
        rig.scheduler
            .task("b")
            .owner(Owner::new(1))
            .start(ticker, 'B');
        let save = rig.save();
        rig.run(2);
        let effects = [rig.scheduler.freeze(a), rig.scheduler.freeze(Owner::new(1))];
        rig.run(ticks);
        rig.load(&save);
        assert_eq!(rig.run(2), "");
        drop(effects);
        assert_eq!(rig.run(1), "3:A 3:B");
    }
}

#[test]
fn an_effect_whose_target_is_not_in_the_save_ends_for_good() {
    for ticks in [0, 1] {
        let mut rig = Rig::plain();
        let save = rig.save();
        let populate = |rig: &Rig| {
            let clock = rig.scheduler.add_clock();
            rig.scheduler.task("a").clock(clock).start(ticker, 'A');
            (clock, rig.scheduler.task("b").start(ticker, 'B'))
        };
        let (clock, b) = populate(&rig);
        let _effects = [rig.scheduler.freeze(clock), rig.scheduler.freeze(b)];
        rig.run(ticks);
        rig.load(&save);
        assert_eq!(populate(&rig), (clock, b));
        assert_eq!(rig.run(2), "1:A 1:B 2:A 2:B");
    }
}

#[test]
fn a_load_that_fails_changes_nothing() {
    let big = Rig::plain();
    (0..3).for_each(|_| _ = big.scheduler.task("x").start(ticker, 'X'));
    let mut rig = Rig::new(|builder| builder.max_tasks(2));
    let id = rig.scheduler.task("a").start(holder, 'a');
    rig.run(1);
    let (guard, before) = (rig.scheduler.cancel_on_drop(id), rig.bytes());
    let error = rig.scheduler.load(&big.save()).unwrap_err();
    assert!(matches!(error, LoadError::TooManyTasks { .. }));
    assert_eq!(rig.bytes(), before);
    drop(guard);
    assert_eq!(rig.run(1), "2:undo-a");
}

#[test]
fn saving_does_not_change_what_becomes_of_a_queued_start() {
    let doomed: [fn(&Rig, Clock); 3] = [
        |rig, clock| _ = rig.scheduler.freeze(clock).lasting(1, clock),
        |rig, clock| {
            _ = rig
                .scheduler
                .remote()
                .task("b")
                .clock(clock)
                .start(ticker, 'B')
        },
        |rig, _| {
            _ = rig
                .scheduler
                .remote()
                .task("b")
                .child_of(rig.world.tasks[0])
                .start(ticker, 'B')
        },
    ];
    let then: [fn(&mut Rig, Clock); 8] = [
        |_, _| {},
        |rig, clock| rig.scheduler.remove_clock(clock),
        |rig, _| rig.scheduler.cancel(rig.world.tasks[0]),
        |rig, _| _ = rig.scheduler.task("c").start(ticker, 'C'),
        |rig, _| _ = rig.scheduler.flush(&mut rig.world),
        |rig, _| {
            rig.load(&Rig::plain().save());
            // A start that the save has admitted may have failed, and a load reports that.
            rig.failures();
        },
        |rig, _| rig.scheduler.clear(),
        |rig, _| rig.scheduler.shutdown(&mut rig.world),
    ];
    let pairs = doomed.map(|it| then.map(|then| (it, then)));
    for (case, (doomed, then)) in pairs.into_iter().flatten().enumerate() {
        for room in [2, 9] {
            let [unsaved, saved] = [false, true].map(|saves| {
                let mut rig = Rig::new(|builder| builder.max_tasks(room));
                rig.world.tasks =
                    Vec::from(['A', 'Z'].map(|it| rig.scheduler.task("a").start(ticker, it)));
                let clock = rig.scheduler.add_clock();
                doomed(&rig, clock);
                saves.then(|| rig.save());
                then(&mut rig, clock);
                let reports = [rig.tick(), rig.tick()];
                let failures = Vec::from_iter(rig.failures().iter().map(ToString::to_string));
                (reports, rig.run(0), failures, rig.bytes())
            });
            assert_eq!(saved, unsaved, "case {case}, with room for {room}");
        }
    }
}

#[test]
fn a_tick_reports_one_refusal_even_if_it_is_loaded_before_its_flush() {
    let build = || Rig::new(|builder| builder.max_tasks(1));
    let mut old = build();
    for name in ['A', 'B'] {
        old.scheduler.task("ticker").start(ticker, name);
    }
    assert_eq!(old.tick().failed, 1);
    for mut rig in [build().after(&old), old] {
        rig.scheduler.remote().task("ticker").start(ticker, 'C');
        assert_eq!(rig.scheduler.flush(&mut rig.world).failed, 0);
    }
}

#[test]
fn a_queued_start_never_runs_on_a_clock_that_an_undo_has_removed() {
    let mut rig = Rig::plain();
    let clock = rig.scheduler.add_clock();
    let remover = rig.scheduler.spawn(async move |cx| {
        let same = cx.clone();
        let _undo = cx.defer(move |_| same.remove_clock(clock));
        cx.wait(9).await
    });
    rig.run(1);
    remover.cancel();
    let remote = rig.scheduler.remote();
    remote.task("a").clock(clock).start(ticker, 'A');
    assert_eq!((rig.run(2), rig.scheduler.live()), (String::new(), 0));
}

#[test]
fn a_waiting_failure_is_reported_once_whether_the_save_has_it_or_not() {
    let mut rig = Rig::plain();
    let fail = |rig: &Rig, name| _ = rig.scheduler.task(name).unsaved().start(ticker, 'X');
    let names = |rig: &Rig| Vec::from_iter(rig.failures().iter().map(|it| it.name().to_owned()));
    fail(&rig, "saved");
    let save = rig.save();
    fail(&rig, "later");
    rig.load(&save);
    assert_eq!(names(&rig), ["later"]);
    assert_eq!(rig.tick().failed, 1);
    assert_eq!(names(&rig), ["saved"]);
}

#[test]
fn a_handle_from_before_a_load_reaches_no_task_that_has_its_id() {
    let mut rig = Rig::plain();
    let save = rig.save();
    let old = rig.scheduler.spawn(async |cx| cx.wait(9).await);
    rig.load(&save);
    assert_eq!(rig.scheduler.task("new").start(ticker, 'N'), old.id());
    old.cancel();
    rig.scheduler.cancel(&old);
    rig.scheduler.pause(&old);
    assert_eq!(rig.run(1), "1:N");
}

#[test]
fn a_queued_child_of_an_id_from_before_a_load_leaves_a_save_that_loads() {
    let mut rig = Rig::plain();
    let save = rig.save();
    let stale = [(); 2].map(|()| rig.scheduler.task("old").start(ticker, 'O'))[1];
    rig.load(&save);
    rig.scheduler
        .remote()
        .task("child")
        .child_of(stale)
        .start(ticker, 'C');
    rig.scheduler.remote().task("next").start(ticker, 'N');
    assert_eq!(Rig::plain().after(&rig).run(1), "1:N");
}
