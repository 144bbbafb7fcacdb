//! The heavy tests. Skip them with `--skip scale::`.

mod at_once;
mod effects;
mod memory;

use cotick::{Owner, Task, TaskId, secs};

use crate::support::*;

const CROWD: usize = 100_000;

/// Sleeps, holding a value and an undo that adds one gold.
fn holder(value: impl Sized + 'static) -> Script {
    script(async move |cx| {
        let _held = (value, cx.defer(|game| game.gold += 1));
        forever().await;
    })
}

/// Spawns a task, given its index and the task before it.
type Successor<'a> = dyn Fn(&Rig, usize, Task<()>) -> Task<()> + 'a;

/// Builds and starts a crowd, and returns its first and last tasks.
fn crowd(rig: &mut Rig, first: Script, next: &Successor<'_>) -> (TaskId, Task<()>) {
    let first = rig.task("first").owner(Owner::new(0)).spawn(first);
    let ends = (
        first.id(),
        (1..CROWD).fold(first, |last, index| next(rig, index, last)),
    );
    assert_eq!(rig.tick().live, CROWD);
    ends
}

fn descendant(rig: &Rig, _: usize, parent: Task<()>) -> Task<()> {
    rig.task("child").child_of(parent.id()).spawn(holder(()))
}

#[track_caller]
fn assert_all_undone(rig: &mut Rig) {
    assert_eq!((rig.tick().live, rig.game.gold as usize), (0, CROWD));
}

#[test]
fn a_line_of_descendants_is_paused_slowed_and_cancelled_without_recursion() {
    watched(|| {
        let mut rig = rig!();
        let (root, leaf) = crowd(&mut rig, holder(()), &descendant);
        rig.set_speed(root, 0.5);
        rig.pause(root);
        assert_eq!(leaf.status(), cotick::Status::Paused);
        rig.cancel(root);
        assert_all_undone(&mut rig);
    });
}

#[test]
fn a_tree_ends_with_its_root() {
    watched(|| {
        let mut rig = rig!();
        let root = script(async |cx| _ = cotick::race(holder(())(cx.clone()), cx.wait(1)).await);
        let ids = std::cell::RefCell::new(Vec::new());
        crowd(&mut rig, root, &|rig, index, last| {
            ids.borrow_mut().push(last.id());
            // A spine of half the tasks, and the other half all children of the root.
            let parent = if index < CROWD / 2 { index - 1 } else { 0 };
            rig.task("child")
                .child_of(ids.borrow()[parent])
                .spawn(holder(()))
        });
        assert_all_undone(&mut rig);
    });
}

#[test]
fn an_owners_line_of_descendants_is_cancelled_in_one_pass() {
    watched(|| {
        let mut rig = rig!();
        crowd(&mut rig, holder(()), &descendant);
        rig.set_skipping(Owner::new(0), false);
        rig.pause(Owner::new(0));
        rig.cancel(Owner::new(0));
        assert_all_undone(&mut rig);
    });
}

#[test]
fn a_chain_of_awaited_handles_ends_without_recursion() {
    watched(|| {
        let mut rig = rig!(max_chain(u32::MAX));
        let awaiter =
            |rig: &Rig, _, last: Task<()>| rig.spawn(script(async move |_| drop(last.await)));
        let (first, _) = crowd(&mut rig, holder(()), &awaiter);
        rig.cancel(first);
        assert_eq!(rig.tick().finished, CROWD - 1);
    });
}

#[test]
fn a_chain_of_guards_is_cancelled_without_recursion() {
    watched(|| {
        let mut rig = rig!();
        let (_, last) = crowd(&mut rig, holder(()), &|rig, _, last| {
            rig.spawn(holder(rig.cancel_on_drop(&last)))
        });
        last.cancel();
        assert_all_undone(&mut rig);
    });
}

#[test]
fn a_scheduler_full_of_descendants_that_hold_handles_is_dropped_without_recursion() {
    watched(|| {
        let (mut rig, drops) = (rig!(), Drops::new());
        crowd(&mut rig, holder(drops.token()), &|rig, _, last| {
            rig.task("child")
                .child_of(last.id())
                .spawn(holder((last, drops.token())))
        });
        drop(rig);
        assert_eq!(drops.count(), CROWD);
    });
}

#[test]
fn a_chain_of_undos_runs_without_recursion() {
    watched(|| {
        let mut rig = rig!();
        rig.spawn(script(async |cx| {
            let mut chain: Box<dyn std::any::Any> = Box::new(());
            for _ in 0..CROWD {
                chain = Box::new(cx.defer(move |game| {
                    game.gold += 1;
                    drop(chain);
                }));
            }
        }));
        assert_all_undone(&mut rig);
    });
}

#[test]
fn abandoned_timeouts_leave_memory_flat() {
    let mut rig = rig!();
    for _ in 0..10 {
        rig.spawn(script(async |cx| {
            for _ in 0..CROWD {
                cx.timeout(secs(3600.0), async {}).await.unwrap();
                cx.timeout(secs(3600.0), cx.wait(1)).await.unwrap();
            }
        }));
    }
    assert_flat(CROWD / 20, 256 * 1024, &mut || {
        assert_eq!(rig.tick_by(ms(1)).resumed, 10)
    });
}

#[test]
fn an_hour_takes_its_number_of_frames_one_by_one() {
    let (mut rig, dt) = (rig!(), secs(1.0 / 24f32));
    rig.spawn(after(secs(3600.0), "end"));
    rig.run_by(24 * 3_600 + 1, dt);
    expect("86401:end");
}

#[test]
fn a_new_task_lines_up_behind_those_that_ran_however_long_they_have() {
    let mut rig = rig!(budget(cotick::Budget::steps(1)));
    for _ in 0..2 {
        rig.spawn(async |cx| {
            loop {
                if cx.ticks() > 100_000 {
                    log("old");
                }
                cx.wait(1).await;
            }
        });
    }
    (0..100_000).for_each(|_| _ = rig.tick());
    rig.spawn(once("new"));
    rig.play(3, "100001:old 100002:old 100003:new");
}

#[test]
fn past_1_048_576_queued_calls_a_call_panics_but_a_wake_and_a_guard_do_not() {
    let (mut rig, bell) = (rig!(), Bell::default());
    rig.spawn(listener(&bell, "woken"));
    let guard = rig.cancel_on_drop(&rig.spawn(sleeper("guarded")));
    let (remote, freeze) = (rig.remote(), rig.freeze(Owner::new(1)));
    rig.tick();
    (0..1 << 20).for_each(|_| remote.unpause(Owner::new(1)));
    let caught = catch(|| remote.cancel(cotick::Clock::MAIN));
    assert!(caught.message.contains("has not been ticked"), "{caught:?}");
    bell.ring();
    drop((guard, freeze));
    rig.play(1, "2:~guarded 2:woken");
    remote.cancel(cotick::Clock::MAIN);
    assert_eq!(rig.tick().live, 0);
}
