//! Saves of format 2, which every later release must load. With those of format 1, they use every field.
//!
//! **The files are never written again, and the scripts here never change.** While this is the newest format,
//! each scene must also give its file's very bytes, which pins the order of the fields and the trails' hash.

use std::collections::HashSet;
use std::net::Ipv4Addr;
use std::time::Duration;

use cotick::{Backoff, Budget, Clock, Owner, Priority, Winner, join, race};

use crate::format_1::{check, memories, play, waits};
use crate::rig::*;

#[track_caller]
fn check_exactly(
    file: &[u8],
    register: fn(Builder) -> Builder,
    played: Rig,
    ticks: u32,
    expected: &str,
) {
    assert_eq!(played.bytes(), file);
    check(file, register, played, ticks, expected);
}

#[test]
fn waits_of_every_kind_go_on() {
    let file = include_bytes!("format-2/waits.save");
    check_exactly(file, waits::register, waits::scene(), 11, waits::EXPECTED);
}

#[test]
fn memories_are_recalled() {
    let file = include_bytes!("format-2/memories.save");
    check_exactly(
        file,
        memories::register,
        memories::scene(),
        5,
        memories::EXPECTED,
    );
}

async fn watcher(s: S, (name, last): (char, u64)) {
    let found = s.each_tick(move |world, _| {
        world.note(name);
        (world.tick == last).then(|| (Ipv4Addr::LOCALHOST, HashSet::from([300, 2, 1])))
    });
    if let Winner::First((address, set)) = race(found, s.skipped()).await {
        let dt = s.call(|cx| cx.dt()).await;
        say(&s, format!("{address}+{}+{dt:?}", set.len()));
    }
}

async fn worker(s: S, name: char) {
    let _bench = s.acquire(5, 1).await;
    s.notify(6);
    let _slow = s.scale(Owner::new(9), 0.5);
    s.tween(5, |world, t| world.note(format_args!("{name}{t}")))
        .await;
}

async fn listener(s: S, (name, delay): (char, u32)) {
    s.wait(delay).await;
    s.when(6, |world| world.tick > 4).await;
    say(&s, name);
}

async fn clumsy(s: S, (): ()) {
    let attempt = async || {
        let smash = |world: &mut World, _| {
            if world.tick == 4 {
                std::panic::resume_unwind(Box::new("smashed"));
            }
        };
        s.each_tick(smash).await
    };
    _ = s.restarting(Backoff::constant(1), attempt).await;
}

async fn moody<const NEW: bool>(s: S, starts_again: bool) {
    if NEW && starts_again {
        s.get(|_| ()).await;
    }
    let is_new = NEW && s.patched("edit");
    let run = async |is_late| {
        say(&s, format!("{is_late}/{is_new}"));
        let pet = async || {
            s.call(|cx| cx.task("pet").child_of(cx.id()).start(holder, 'p'))
                .await
        };
        s.stage("pet", pet).await;
        s.wait(Duration::MAX).await;
    };
    let restless = s.choose("restless", |_, _| (), async |()| ());
    _ = join(
        s.choose("mood", |world, _| world.tick > 6, run),
        s.timeout(5, restless),
    )
    .await;
}

fn common(builder: Builder) -> Builder {
    let builder = builder.script("watcher", watcher).script("worker", worker);
    builder
        .script("listener", listener)
        .script("clumsy", clumsy)
}

fn register(builder: Builder) -> Builder {
    common(builder).script("moody", moody::<true>)
}

/// Its last tick has room for one resume, and it is saved just after a load into a changed build.
fn scene() -> Rig {
    let mut old = Rig::new(|builder| common(builder).script("moody", moody::<false>));
    let level = old.scheduler.add_clock_under(Clock::MAIN);
    let task = |name| old.scheduler.task(name);
    task("first").priority(Priority::HIGH).start(worker, 'A');
    task("second").start(worker, 'B');
    task("late").start(listener, ('L', 2));
    task("early").start(listener, ('E', 1));
    task("finds").start(watcher, ('f', 4));
    task("clumsy").start(clumsy, ());
    task("watches").start(watcher, ('w', 6));
    task("goes on").start(moody::<false>, false);
    task("starts again").start(moody::<false>, true);
    let doomed = task("doomed").clock(level).start(holder, 'd');
    play(&mut old, 3);
    old.scheduler.set_budget(Budget::steps(1));
    play(&mut old, 1);

    let mut new = Rig::new(register);
    assert_eq!(new.take_over(&old).len(), 1);
    new.scheduler.cancel(doomed);
    new.scheduler
        .remote()
        .task("queued")
        .start(moody::<true>, false);
    new
}

#[test]
fn scripts_with_closures_permits_choices_and_answers_go_on() {
    check_exactly(
        include_bytes!("format-2/scripts.save"),
        register,
        scene(),
        4,
        EXPECTED,
    );
}

const EXPECTED: &str = "
    [7, 0, 1, 1, 12] 5:undo-d 5:w 5:A0.8 5:127.0.0.1+3+20ms 5:false/true 5:false/true
    ! clumsy #6 (1, true, None) smashed
    [9, 0, 4, 0, 8] 6:w 6:A1 6:127.0.0.1+3+10ms 6:E 6:L
    [7, 0, 0, 0, 8] 7:B0.2 7:undo-p 7:true/false 7:undo-p 7:true/true 7:undo-p 7:true/true
    [3, 0, 0, 0, 8] 8:B0.4
    end 8:undo-p 8:undo-p 8:undo-p
";
