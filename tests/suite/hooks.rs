//! The failure hook and the stopwatch may panic or call back in.

use std::cell::{Cell, RefCell};
use std::future::pending;
use std::rc::Rc;

use cotick::{Budget, Clock, Ctx, Failure, Status};

use crate::support::*;

#[test]
fn a_hook_may_call_back_in_and_drop_another_scheduler() {
    let slot: Rc<Cell<Option<(Cx, Rig)>>> = Rc::default();
    let (other, hooked) = (rig!(), slot.clone());
    other.spawn(sleeper("other"));
    let mut rig = rig!(on_failure(move |failure: &Failure| {
        log(failure.message());
        if let Some((cx, _other)) = hooked.take() {
            cx.cancel(failure.task());
            cx.cancel(Clock::MAIN);
            cx.try_with(|game| game.gold += 1);
            cx.spawn(async |_| Err::<(), _>("second"));
        }
    }));
    slot.set(Some((leaked_ctx(&mut rig), other)));
    rig.spawn(sleeper("victim"));
    rig.task("A")
        .spawn_restarting(cotick::Backoff::constant(1), async |_| {
            Err::<(), _>("first")
        });
    rig.play(3, "2:first 2:~victim 2:second");
}

#[test]
fn a_hook_that_panics_leaves_the_scheduler_usable() {
    let mut rig = rig!(on_failure(|failure: &Failure| {
        note(failure.message());
        panic!("hook")
    }));
    let task = rig.spawn(async |_| Err::<(), _>("oops"));
    rig.spawn(script(async |_| note("by")));
    assert_recovers(&mut rig);
    expect("oops by");
    assert_eq!(task.status(), Status::Failed);
}

#[test]
fn a_task_cancelled_in_a_hooks_failed_with_ends_before_the_next_resume() {
    let victim = Rc::new(RefCell::new(None::<(Ctx<Game>, _)>));
    let known = victim.clone();
    let mut rig = rig!(on_failure(move |_| {
        let (cx, id) = known.take().unwrap();
        catch(|| {
            cx.with(|_| {
                cx.cancel(id);
                panic!("boom");
            })
        });
    }));
    rig.spawn(async move |cx| {
        let _undo = cx.defer(|_| log("undo"));
        victim.replace(Some((cx.clone(), cx.id())));
        pending::<()>().await;
    });
    rig.spawn(async |_| Err::<(), _>("fails"));
    rig.spawn(once("next"));
    rig.play(1, "1:undo 1:next");
}

#[test]
fn a_stopwatch_may_panic_call_back_in_or_run_backwards() {
    for fatal_read in 0..6 {
        let slot: Rc<Cell<Option<Cx>>> = Rc::default();
        let (reads, shared) = (Cell::new(0), slot.clone());
        let mut rig = rig!(stopwatch(move || {
            let read = reads.replace(reads.get() + 1);
            if read == fatal_read {
                let cx = shared.take().unwrap();
                cx.spawn(script(async |_| note("ran")));
                cx.try_with(|game| game.gold += 1);
                panic!("stopwatch");
            }
            ms(1_000 - read)
        }));
        slot.set(Some(leaked_ctx(&mut rig)));
        rig.set_budget(Budget::time(ms(5)));
        for _ in 0..7 {
            rig.spawn(script(async |_| note("ran")));
        }
        assert_recovers(&mut rig);
        assert_eq!(events(), ["ran"; 8], "read {fatal_read}");
    }
}

#[test]
fn no_task_resumes_between_a_stopwatchs_panic_and_its_escape() {
    for fatal_read in 0..3 {
        let reads = Cell::new(0);
        let mut rig = rig!(stopwatch(move || {
            if reads.replace(reads.get() + 1) == fatal_read {
                note("panics");
                panic!("stopwatch");
            }
            ms(0)
        }));
        rig.set_budget(Budget::time(ms(5)));
        for _ in 0..4 {
            rig.spawn(script(async |_| note("ran")));
        }
        catch(|| rig.tick());
        assert_eq!(events().last().unwrap(), "panics", "read {fatal_read}");
    }
}

#[test]
fn a_further_hook_sees_each_failure_after_the_first() {
    let builder = cotick::Scheduler::builder().on_failure(|_| note("game"));
    let mut scheduler = builder.also_on_failure(|_| note("plugin")).build();
    scheduler.spawn(async |_| Err::<(), _>("oops"));
    assert_eq!(scheduler.tick().failed, 1);
    assert_eq!(events(), ["game", "plugin"]);
}
