//! Ordinary tasks that a save leaves out.

use std::time::Duration;

use cotick::{Clock, Ctx, Owner, TaskId};

use crate::rig::*;

async fn flash(cx: Ctx<World>) {
    let _undo = cx.defer(|world| world.note("unflash"));
    cx.wait(Duration::MAX).await;
}

#[test]
fn it_is_left_out_with_its_undos_and_all_the_ordinary_tasks_that_come_of_it() {
    let mut rig = Rig::plain();
    let first = rig.scheduler.task("flash").unsaved().spawn(async |cx| {
        cx.spawn(async |cx| _ = cx.spawn(flash));
        let in_undo = cx.clone();
        let _heir = cx.defer(move |_| _ = in_undo.spawn(flash));
        flash(cx).await;
    });
    rig.run(1);
    rig.scheduler
        .task("child")
        .child_of(first.id())
        .spawn(flash);
    rig.scheduler.remote().task("queued").unsaved().spawn(flash);
    assert_eq!(Rig::plain().after(&rig).scheduler.live(), 0);
    first.cancel();
    assert_eq!(Rig::plain().after(&rig).run(1), "");
    assert_eq!(
        (rig.run(1), rig.scheduler.live()),
        ("2:unflash".to_owned(), 3)
    );

    rig.load(&rig.save());
    assert_eq!((rig.run(1), rig.scheduler.live()), (String::new(), 0));
}

#[test]
fn it_shares_stuns_with_scripts_and_its_lasting_effects_and_scripts_are_saved() {
    let (mut rig, hero) = (Rig::plain(), Owner::new(1));
    rig.scheduler
        .task("flash")
        .owner(hero)
        .unsaved()
        .spawn(async move |cx| {
            cx.task("script").start(ticker, 'S');
            cx.freeze(hero).lasting(2, Clock::MAIN);
            cx.each_tick(|world, _| world.note("flash")).await;
        });
    assert_eq!(rig.run(2), "1:S");
    assert_eq!(Rig::plain().after(&rig).run(2), "4:S");
    assert_eq!(rig.run(2), "4:flash 4:S");
}

#[test]
fn an_ended_on_it_ends_after_a_load() {
    async fn script(s: S, (): ()) {
        let task: TaskId = s
            .call(|cx| cx.task("flash").unsaved().spawn(flash).id())
            .await;
        s.ended(task).await;
        say(&s, "ended");
    }
    let mut rig = Rig::running(script);
    rig.run(1);
    assert_eq!(Rig::of(script).after(&rig).run(1), "2:ended");
    let save = rig.save();
    assert_eq!(rig.run(3), "");
    rig.load(&save);
    assert_eq!(rig.run(1), "2:ended");
}

#[test]
fn a_script_that_is_unsaved_or_its_child_fails_with_the_cause() {
    let mut rig = Rig::plain();
    let parent = rig.scheduler.task("flash").unsaved().spawn(flash).id();
    rig.scheduler.task("a").unsaved().start(ticker, 'A');
    rig.scheduler.task("b").child_of(parent).start(ticker, 'B');
    rig.scheduler
        .remote()
        .task("c")
        .child_of(parent)
        .start(ticker, 'C');
    assert_eq!(rig.run(1), "");
    let failures = rig.failures();
    let causes = failures
        .iter()
        .map(|it| (it.name(), it.message().contains("the child of an unsaved")));
    assert_eq!(
        Vec::from_iter(causes),
        [("a", false), ("b", true), ("c", true)]
    );
    assert!(failures[0].message().contains("`unsaved()`"));
}

#[test]
fn a_task_that_a_script_spawns_is_not_unsaved_and_the_error_says_how_to_make_it_so() {
    let mut rig = Rig::running(async |s: S, ()| s.call(|cx| _ = cx.spawn(flash)).await);
    rig.run(1);
    assert!(
        rig.scheduler
            .save()
            .unwrap_err()
            .to_string()
            .contains("`unsaved()`")
    );
}
