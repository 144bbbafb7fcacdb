//! Makes the calls, which need no running task.

use std::hint::black_box;

use super::cotick::coroutine::{Coroutine, Generator};
use super::cotick::{Status, Target};
use super::stage::{Caller, clock, home, memory, stage, take_step, work};
use super::traps::{self, Probe, on_drop};
use super::{checks, describe, drive, effects, foreign, scripts, spawn, sync};
use crate::allowed::{self, Allowed};
use crate::program::{Aim, Call, Node, Op, Route, Site, Verb};
use crate::trace::{self, note};

/// Calls that would nest deeper are left out.
const MOST_DEPTH: u32 = 6;

/// Makes a call that a `Ctx` and a `Remote` both have.
macro_rules! routed {
    ($caller:expr, $route:expr, |$it:ident| $call:expr) => {
        match $route {
            Route::Direct => {
                let $it = $caller.cx();
                $call
            }
            Route::Remote => {
                let $it = home($caller.home).remote();
                $call
            }
        }
    };
}
pub(super) use routed;

pub fn make_all(caller: Caller, calls: &[Node]) {
    calls.iter().for_each(|node| make(caller, node));
}

pub fn make(caller: Caller, node: &Node) {
    let stage = stage();
    let Op::Call(call) = node.op else { return };
    if stage.depth.get() == MOST_DEPTH || !take_step() {
        return;
    }
    note!("{:?}", node.op);
    if let Call::OtherScheduler = call {
        return make_all(
            Caller {
                home: 1 - caller.home,
                ..caller
            },
            &node.block(0),
        );
    }
    stage.depth.update(|depth| depth + 1);
    let _leave = on_drop(|| stage.depth.update(|depth| depth - 1));

    let (cx, ledger) = (caller.cx(), &stage.homes[caller.home].ledger);
    match call {
        Call::OtherScheduler => unreachable!("it is no call of cotick's"),
        Call::Drive(what) => drive::drive(caller.home, what),
        Call::Spawn(recipe) => {
            (0..=recipe.copies).for_each(|_| spawn::spawn(caller, recipe, node.block(0)))
        }
        Call::Start(label, recipe) => {
            (0..=recipe.copies).for_each(|_| scripts::start(caller, label, recipe))
        }
        Call::Control(verb, aim, route) => {
            caller
                .target(aim)
                .inspect(|&target| control(caller, verb, target, route));
        }
        Call::AddClock(slot, parent) => {
            let parent = parent.map(clock);
            let new = parent.map_or_else(|| cx.add_clock(), |parent| cx.add_clock_under(parent));
            ledger.note_clock(new, parent);
            memory(|memory| memory.clocks[slot as usize] = new);
        }
        Call::RemoveClock(slot) => {
            let clock = clock(slot);
            ledger.is_warped.set(true);
            ledger.cancelling(clock.into(), Route::Direct, || cx.remove_clock(clock));
        }
        Call::BeginEffect(effect) => _ = effects::begin(caller, effect),
        Call::Lasting(effect, length, slot) => {
            effects::lasting(caller, effect, length, clock(slot))
        }
        Call::EndEffect(back) => effects::end(caller, back),
        Call::Handle(what, who) => spawn::use_handle(caller, what, who),
        Call::Sync(what) => sync::call(what),
        Call::Notify(topic, route) => {
            if stage.depth.get() > 1 {
                scripts::allow_for_notify();
            }
            routed!(caller, route, |it| it.notify(topic))
        }
        // Nothing is promised of what a scheduler reads as once it has been dropped.
        Call::Inspect | Call::Read(_) if ledger.is_dropped.get() => _ = describe::everything(&cx),
        Call::Inspect => {
            let lines = describe::everything(&cx);
            // Each line counts as a step, or a crowd could spend minutes looking at itself.
            memory(|memory| memory.steps += lines.len() as u32);
            lines.into_iter().for_each(trace::push);
        }
        Call::Read(aim) => read(caller, aim),
        Call::Profiling(is_on) => {
            for entry in cx.profile().entries {
                note!(
                    "  {} {:?}",
                    entry.name,
                    (entry.resumes, entry.total, entry.worst)
                );
            }
            cx.set_profiling(is_on);
        }
        Call::Timeline(events) => {
            cx.timeline()
                .to_json()
                .lines()
                .for_each(|line| note!("  {line}"));
            cx.set_timeline_capacity(events as usize);
        }
        Call::With => cx.with(|world| world.visit(|| make_all(caller, &node.block(0)))),
        Call::Begin(waking) => foreign::begin(caller, waking, node.block(0)),
        Call::PollShelved(waking) => foreign::poll_oldest(waking),
        Call::DropShelved => drop(stage.shelf.take()),
        Call::ForgetShelved => stage.shelf.forget_oldest(),
        Call::WakeParked => {
            if stage.has_loaded.get() {
                allowed::meet(Allowed::WakerOutlivesLoad);
            }
            stage.shelf.wake_parked();
        }
        Call::Trap(trap) => stage.traps.set(trap, caller, node.block(0)),
        Call::Coroutine(resumes) => use_coroutine(resumes),
        Call::Work(time) => work(time),
        Call::Panic => traps::explode(),
    }
}

fn control(caller: Caller, verb: Verb, target: Target, route: Route) {
    let home = &stage().homes[caller.home];
    let ledger = &home.ledger;
    let guard = || routed!(caller, route, |it| it.cancel_on_drop(target));
    match verb {
        Verb::Cancel => ledger.cancelling(target, route, || {
            routed!(caller, route, |it| it.cancel(target))
        }),
        Verb::DropGuard => drop(guard()),
        Verb::DismissGuard => guard().dismiss(),
        Verb::Pause => ledger.pausing(target, route, || {
            routed!(caller, route, |it| it.pause(target))
        }),
        Verb::Unpause => ledger.unpausing(|| routed!(caller, route, |it| it.unpause(target))),
        Verb::Speed(speed) => routed!(caller, route, |it| it
            .set_speed(target, ledger.note_speed(speed))),
        Verb::Skip(is_on) => {
            if !is_on
                && ledger.has_skipped.get()
                && (route == Route::Remote || has_skipped_wait(caller, target))
            {
                allowed::meet(Allowed::SkipTakenBack);
            }
            ledger.has_skipped.update(|has| has || is_on);
            routed!(caller, route, |it| it.set_skipping(target, is_on));
        }
    }
}

/// A task that is skipping and `Waiting` has polled every wait that was skipped.
fn has_skipped_wait(caller: Caller, target: Target) -> bool {
    let tasks = caller.cx().inspect_of(target).tasks;
    tasks
        .iter()
        .any(|task| task.skipping && task.status != Status::Waiting)
}

fn read(caller: Caller, aim: Aim) {
    let Some(target) = caller.target(aim) else {
        return;
    };
    let (cx, home) = (caller.cx(), home(caller.home));
    let task = if let Aim::Task(who) = aim {
        caller.task(who)
    } else {
        None
    };
    note!("  {}", describe::readings(&cx, target, task));
    assert!((0.0..=f32::MAX).contains(&cx.speed_of(target)));
    if let Some(record) = task.and_then(|task| home.ledger.record(task)) {
        note!(
            "  {:?}",
            record
                .handle
                .borrow()
                .as_ref()
                .map(|it| (it.status(), it.progress()))
        );
    }
    let snapshot = cx.inspect_of(target);
    memory(|memory| memory.steps += snapshot.tasks.len() as u32);
    black_box(snapshot.to_string());
    note!(
        "  it means {:?}",
        Vec::from_iter(snapshot.tasks.iter().map(|task| task.id))
    );
    checks::live_count(&home);
}

fn use_coroutine(resumes: u32) {
    let mut coroutine = Coroutine::new(async |co, first: Probe| {
        let items = Generator::new(async |out| {
            for _ in 0..3 {
                out.give(first.clone()).await;
            }
        });
        for (item, index) in items.zip(0..) {
            let answer = co.give(item);
            traps::spring(Site::Closure);
            // Leaving out an `await` is a misuse.
            if (resumes, index) != (5, 1) {
                answer.await;
            }
        }
        first
    });
    for resume in 0..=resumes {
        let was_dead = coroutine.is_dead();
        assert_eq!(
            coroutine
                .resume(Probe::new("answer", resume.into()))
                .is_err(),
            was_dead
        );
    }
}
