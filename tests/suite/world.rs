//! Lending the world, and what a `Ctx` may do where.

use std::cell::Cell;
use std::rc::Rc;

use cotick::{Borrowed, Budget, Lend, Owner, Priority, Scheduler};

use crate::support::*;

#[track_caller]
fn assert_blames(caught: &Caught, line: u32, word: &str) {
    assert_eq!(
        (caught.file.as_str(), caught.line),
        (file!(), line),
        "{caught:?}"
    );
    assert!(caught.message.contains(word), "{caught:?}");
}

#[test]
fn with_lends_the_world_that_this_tick_was_passed() {
    let mut scheduler = Scheduler::<u32>::new();
    scheduler.spawn(async |cx| {
        let not_send = Rc::new(cx.with(|world| std::mem::replace(world, 0)));
        cx.wait(1).await;
        cx.try_with(|world| *world += *not_send)
    });
    let (mut first, mut second) = (5, 20);
    scheduler.tick_with(&mut first);
    scheduler.tick_with(&mut second);
    assert_eq!((first, second), (0, 25));
}

#[test]
fn a_nested_with_panics_at_the_caller_and_the_world_comes_back() {
    let mut rig = rig!();
    rig.spawn(script(async |cx| {
        assert_eq!(cx.with(|_| cx.try_with(|_| ())), None);
        let (caught, line) = (catch(|| cx.with(|_| cx.with(|_| ()))), line!());
        assert_blames(&caught, line, "with");
        log(cx.with(|game| game.gold));
    }));
    rig.play(1, "1:0");
}

#[test]
fn a_with_outside_a_tick_panics_at_the_caller() {
    let mut rig = rig!();
    let cx = leaked_ctx(&mut rig);
    let (caught, line) = (catch(|| cx.with(|_| ())), line!());
    assert_blames(&caught, line, "tick");
    assert_eq!(cx.try_with(|_| ()), None);
    drop(rig);
    assert_eq!(cx.try_with(|_| ()), None);
}

#[test]
fn calls_that_need_a_task_panic_at_the_caller_without_one() {
    let mut rig = rig!();
    let cx = leaked_ctx(&mut rig);
    let calls: [(&dyn Fn(), u32); 8] = [
        (&|| drop(cx.wait(1)), line!()),
        (&|| drop(cx.every(1)), line!()),
        (&|| _ = cx.id(), line!()),
        (&|| _ = cx.now(), line!()),
        (&|| _ = cx.dt(), line!()),
        (&|| _ = cx.is_skipping(), line!()),
        (&|| cx.set_progress(1, 2), line!()),
        (&|| cx.set_priority(Priority::LOW), line!()),
    ];
    for (call, line) in calls {
        assert_blames(&catch(call), line, "task");
    }
}

#[test]
fn the_shared_calls_need_no_task() {
    let mut rig = rig!();
    let cx = leaked_ctx(&mut rig);
    assert_eq!(cx.ticks(), 1);
    let clock = cx.add_clock();
    let task = cx.task("A").clock(clock).spawn(ticker("A"));
    rig.tick();
    cx.pause(clock);
    rig.tick();
    cx.unpause(clock);
    rig.tick();
    cx.remove_clock(clock);
    rig.play(1, "2:A 4:A");
    assert!(!cx.is_live(task.id()));
}

#[test]
fn a_ctx_acts_for_whichever_task_is_running() {
    let mut rig = rig!();
    let borrowed = leaked_ctx(&mut rig);
    rig.spawn(script(async move |cx| {
        assert_eq!(borrowed.id(), cx.id());
        borrowed.wait(2).await;
        log("end");
    }));
    rig.play(3, "4:end");
}

#[test]
fn no_task_is_running_in_an_ended_ones_undos_and_destructors() {
    let mut rig = rig!();
    let owner = Owner::new(1);
    let victim = rig.task("victim").owner(owner).spawn(script(async |cx| {
        let probe = |cx: Cx| {
            assert!(catch(|| cx.wait(1)).message.contains("task"));
            cx.spawn(after(1, "heir"));
        };
        let (in_undo, in_destructor) = (cx.clone(), cx.clone());
        let _undo = cx.defer(move |_| probe(in_undo));
        let _value = on_drop(move || probe(in_destructor));
        forever().await;
    }));
    rig.task("killer")
        .owner(owner)
        .spawn(script(async move |cx| {
            victim.cancel();
            cx.with(|_| ());
            assert!(cx.is_live(cx.id()));
        }));
    rig.tick();
    rig.cancel(owner);
    rig.play(1, "2:heir 2:heir");
}

#[test]
fn a_struct_of_borrows_is_a_world() {
    struct Frame<'a> {
        input: &'a str,
        output: &'a mut String,
    }
    impl Lend for Frame<'static> {
        type Of<'a> = Frame<'a>;
    }
    let mut scheduler = Scheduler::<Borrowed<Frame<'static>>>::new();
    scheduler.spawn(async |cx| {
        let _undo = cx.defer(|frame| frame.output.push('~'));
        cx.with(|frame| frame.output.push_str(frame.input));
        cx.until(|frame| frame.input == "b").await;
        cx.tween(1, |frame, _| frame.output.push_str(frame.input))
            .await;
        cx.for_each(['x', 'y'], Budget::UNLIMITED, |frame, item| {
            frame.output.push(item)
        })
        .await;
    });
    let mut output = String::new();
    for input in ["a", "b", "c"].map(String::from) {
        scheduler.tick_with(&mut Frame {
            input: &input,
            output: &mut output,
        });
    }
    assert_eq!(output, "acxy~");
}

#[test]
fn a_dyn_trait_is_a_world() {
    trait Stage {
        fn say(&mut self, line: &str);
    }
    impl Stage for &mut String {
        fn say(&mut self, line: &str) {
            self.push_str(line);
        }
    }
    impl Stage for usize {
        fn say(&mut self, line: &str) {
            *self += line.len();
        }
    }
    impl Lend for dyn Stage {
        type Of<'a> = dyn Stage + 'a;
    }
    let mut scheduler = Scheduler::<Borrowed<dyn Stage>>::new();
    scheduler.spawn(async |cx| {
        let _undo = cx.defer(|stage| stage.say("bye"));
        cx.with(|stage| stage.say("hello"));
        forever().await;
    });
    let (mut text, mut length) = (String::new(), 0usize);
    scheduler.tick_with(&mut &mut text);
    scheduler.shutdown(&mut length);
    assert_eq!((text.as_str(), length), ("hello", 3));
}

#[test]
fn a_world_may_be_invariant_in_its_lifetime() {
    struct Shelf<'a> {
        shown: Cell<&'a str>,
        spare: &'a str,
    }
    impl Lend for Shelf<'static> {
        type Of<'a> = Shelf<'a>;
    }
    let mut scheduler = Scheduler::<Borrowed<Shelf<'static>>>::new();
    scheduler.spawn(async |cx| cx.with(|shelf| shelf.spare = shelf.shown.replace(shelf.spare)));
    let texts = ["front", "back"].map(String::from);
    let mut shelf = Shelf {
        shown: Cell::new(&texts[0]),
        spare: &texts[1],
    };
    scheduler.tick_with(&mut shelf);
    assert_eq!((shelf.shown.get(), shelf.spare), ("back", "front"));
}
