//! The limit on live tasks.

use cotick::Failure;

use crate::support::*;

#[test]
fn past_the_limit_a_spawn_is_refused_with_one_failure_a_tick() {
    let mut rig = rig!(
        max_tasks(13),
        on_failure(|failure: &Failure| log(failure.message().contains("13")))
    );
    let drops = Drops::new();
    for _ in 0..12 {
        rig.spawn(sleeper("filler"));
    }
    let tokens = drops.clone();
    rig.spawn(script(async move |cx| {
        for _ in 0..2 {
            for _ in 0..3 {
                let token = tokens.token();
                let result = cx.spawn(async move |_| Some(token)).await;
                assert_eq!(ending(&result), "refused");
                assert!(result.unwrap_err().to_string().contains("13"));
            }
            cx.wait(1).await;
        }
    }));
    assert_eq!(rig.figures(3, |report| report.failed), [1, 1, 0]);
    assert_eq!(drops.count(), 6);
    rig.spawn(once("room"));
    rig.play(1, "1:true 2:true 4:room");
}

#[test]
fn refusals_between_ticks_count_in_the_next_report() {
    let mut rig = rig!(max_tasks(1), on_failure(|_: &Failure| note("refused")));
    let kept = rig.spawn(sleeper("kept"));
    let near = rig.spawn(once("near")).id();
    let far = rig.remote().spawn(|cx| once("far")(cx));
    let report = rig.tick();
    assert_eq!((report.failed, report.live), (1, 1));
    assert_eq!(
        [kept.id(), near, far].map(|id| rig.is_live(id)),
        [true, false, false]
    );
    expect("refused");
}

#[test]
fn an_ended_task_makes_room_though_its_handle_is_kept() {
    let mut rig = rig!(max_tasks(1));
    let handles = ["A", "B", "C"].map(|name| {
        let task = rig.spawn(once(name));
        rig.tick();
        task
    });
    expect("1:A 2:B 3:C");
    drop(handles);
}

#[test]
fn refusals_before_a_tick_and_in_it_are_one_failure() {
    let mut rig = rig!(max_tasks(1));
    rig.tick();
    rig.spawn(async |cx| _ = cx.spawn(once("in the tick")));
    rig.spawn(once("before the tick"));
    assert_eq!(rig.tick().failed, 1);
}

#[test]
fn an_error_tells_a_refusal_from_a_cancel_and_a_panic() {
    let mut rig = rig!(max_tasks(3), on_failure(|_: &Failure| ()));
    let cx = leaked_ctx(&mut rig);
    let cancelled = rig.spawn(sleeper("cancelled"));
    let panicked = rig.spawn(async |cx| assert_eq!(cx.ticks(), 0));
    let full = [(); 2].map(|()| rig.spawn(sleeper("filler")));
    cancelled.cancel();
    rig.tick();
    drop(rig);
    let closed = cx.spawn(sleeper("too late"));

    let kinds = [&cancelled, &panicked, &full[1], &closed].map(|task| {
        let error = task.try_take().unwrap().unwrap_err();
        (error.is_refused(), error.is_cancelled(), error.is_panic())
    });
    let expected = [
        (false, true, false),
        (false, false, true),
        (true, false, false),
        (true, true, false),
    ];
    assert_eq!(kinds, expected);
}

#[test]
fn past_max_tasks_queued_spawns_are_dropped_at_the_call_and_the_next_pass_reports_one() {
    let mut rig = rig!(max_tasks(2), on_failure(|it: &Failure| log(it.name())));
    let (remote, drops) = (rig.remote(), Drops::new());
    let ids = ["A", "B", "C", "D"].map(|name| {
        let token = drops.token();
        remote.task(name).spawn(async move |_| {
            let _token = token;
            log("ran");
        })
    });
    assert_eq!(drops.count(), 2);
    assert!(!rig.is_live(ids[2]));
    assert_eq!(rig.tick().failed, 1);
    expect("1:C 1:ran 1:ran");
    remote.spawn(|cx| once("room")(cx));
    rig.play(1, "2:room");
}

#[test]
fn spawns_without_a_tick_leave_memory_flat() {
    let rig = rig!(max_tasks(100));
    let remote = rig.remote();
    assert_flat(2_000, 1_000, &mut || {
        remote.spawn(async |_| {});
        remote
            .freeze(cotick::Owner::new(1))
            .lasting(1, cotick::Clock::MAIN);
    });
}
