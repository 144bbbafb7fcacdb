//! Saves of format 1, which every release must load. Between them they hold every variant of the format.
//!
//! **The files are never written again, and the scripts here never change.** If a test fails, the library
//! has broken its players' saved games. Each test also plays the scene up to where its file was saved, to
//! show what the file means.

use std::collections::BTreeMap;
use std::ops::ControlFlow::{Break, Continue};
use std::time::Duration;

use cotick::save::Save;
use cotick::{Backoff, Budget, Clock, Owner, Priority, Span, TaskId, join, join_all, race};
use serde::{Deserialize, Serialize};

use crate::rig::{Builder, Rig, S, World, ms, say};

/// For each tick: how many tasks were resumed, postponed, finished, failed and live; its log; and its
/// failures. Then what shutting down undoes.
fn follow(mut rig: Rig, ticks: u32) -> String {
    let mut lines = Vec::new();
    for _ in 0..ticks {
        let it = rig.tick();
        let counts = [it.resumed, it.postponed, it.finished, it.failed, it.live];
        lines.push(format!("{counts:?} {}", rig.run(0)));
        lines.extend(rig.failures().iter().map(|it| {
            let how = (
                it.attempt(),
                it.is_panic(),
                it.retry_in().and_then(Span::as_duration),
            );
            // Enough to tell them apart, so that the library may reword the rest.
            let words = Vec::from_iter(it.message().split(' ').take(4)).join(" ");
            format!("! {} {} {how:?} {words}", it.name(), it.task())
        }));
    }
    rig.scheduler.shutdown(&mut rig.world);
    lines.push(format!("end {}", rig.run(0)));
    Vec::from_iter(lines.iter().map(|line| line.trim_end())).join("\n")
}

#[track_caller]
pub fn check(
    file: &[u8],
    register: fn(Builder) -> Builder,
    played: Rig,
    ticks: u32,
    expected: &str,
) {
    let expected = Vec::from_iter(expected.trim().lines().map(str::trim)).join("\n");
    let mut loaded = Rig::new(register);
    loaded.world = played.world.clone();
    loaded.load(&Save::from_bytes(file).unwrap());
    assert_eq!(follow(loaded, ticks), expected, "from the file");
    assert_eq!(follow(played, ticks), expected, "as played");
}

/// Plays some ticks, and forgets what they logged.
pub fn play(rig: &mut Rig, ticks: u32) {
    rig.run(ticks);
    rig.failures();
}

fn release(world: &mut World, what: String) {
    world.note(format_args!("release-{what}"));
}

async fn clockwork(s: S, name: String) {
    let _undo = s.defer(release, name.clone());
    s.repeat("turn", (), async |_| {
        let now = s.call(|cx| cx.now().as_nanos()).await;
        say(&s, format!("{name}@{now}"));
        s.wait(1).await;
    })
    .await
}

async fn sleeper(s: S, (name, span): (String, Span)) {
    s.call(|cx| cx.set_progress(1, 3)).await;
    s.wait(span).await;
    say(&s, name);
}

async fn listener(s: S, topic: u64) {
    say(
        &s,
        s.when(topic, |world| {
            (world.tick > 3).then(|| format!("heard{topic}"))
        })
        .await,
    );
}

fn common(builder: Builder) -> Builder {
    let builder = builder
        .script("clockwork", clockwork)
        .script("sleeper", sleeper);
    builder
        .script("listener", listener)
        .undo("release", release)
}

fn wind(rig: &Rig, name: &'static str) -> TaskId {
    rig.scheduler.task(name).start(clockwork, name.to_owned())
}

pub mod waits {
    use super::*;

    async fn all(s: S, other: TaskId) {
        // Each kind ends once before the save, and is open in it.
        for (ticks, tick) in [(1, 2), (4, 7)] {
            let (past, never) = (s.wait(1), s.wait(Duration::MAX));
            let unpolled = s.tween(ticks + 2, |world, t| world.note(format_args!("late{t}")));
            let timed = async {
                s.wait(ms(10 * u64::from(ticks) - 3)).await;
                say(&s, "nanos");
            };
            let limited = async { say(&s, format!("{:?}", s.timeout(ticks, never).await)) };
            let tween = s.tween(ticks, |world, t| world.note(t)).from_now();
            let until = async {
                s.until(|world| world.tick >= tick).await;
                say(&s, "until");
            };
            let some = s.until_some(|world| (world.tick >= tick).then_some(world.tick));
            let found = join(join(join(timed, limited), join(tween, until)), some)
                .await
                .1;
            past.await;
            if ticks > 1 {
                unpolled.await;
            }
            say(&s, found);
        }
        s.ended(other).await;
        say(&s, "all");
    }

    async fn mourner(s: S, other: TaskId) {
        s.when(9, |_| Some(())).await;
        s.ended(other).await;
        say(&s, "mourned");
        s.notify(5);
    }

    async fn drummer(s: S, (): ()) {
        let (mut slow, fast) = (s.every(5).await, s.staggered(ms(30)).await);
        let fast = s.repeat("fast", fast, async |beat| {
            say(&s, format!("beat{}", s.next(beat).await))
        });
        race(fast, s.next(&mut slow)).await;
        let mut late = s.staggered(ms(30)).await;
        s.next(&mut late).await;
        say(&s, "drummed");
    }

    async fn stubborn(s: S, (): ()) {
        let backoff = Backoff::exponential(ms(40), ms(90))
            .jitter(0.5)
            .max_attempts(3);
        let result = s.restarting(backoff, async || Err::<(), _>("stuck")).await;
        say(&s, format!("{result:?}"));
    }

    pub fn register(builder: Builder) -> Builder {
        let builder = common(builder)
            .seed(11)
            .script("all", all)
            .script("mourner", mourner);
        builder
            .script("drummer", drummer)
            .script("stubborn", stubborn)
    }

    pub fn scene() -> Rig {
        let mut rig = Rig::new(register);
        let task = |name| rig.scheduler.task(name);
        let bear = task("bear").start(sleeper, ("bear".to_owned(), 5.into()));
        let skipped = task("skipped").start(sleeper, ("skipped".to_owned(), ms(900).into()));
        task("all").start(all, bear);
        task("mourner").start(mourner, bear);
        task("listener").start(listener, 5);
        task("drummer").start(drummer, ());
        task("stubborn").start(stubborn, ());
        play(&mut rig, 3);
        rig.scheduler.set_skipping(skipped, true);
        rig
    }

    #[test]
    fn every_kind_of_wait_goes_on() {
        check(
            include_bytes!("format-1/waits.save"),
            register,
            scene(),
            11,
            EXPECTED,
        );
    }

    pub const EXPECTED: &str = r#"
        [2, 0, 1, 0, 6] 4:skipped 4:0.5
        [2, 0, 0, 1, 6] 5:0.75
        ! stubborn #7 (2, false, Some(69.505394ms)) stuck
        [5, 0, 3, 0, 3] 6:bear 6:nanos 6:Err(TimedOut) 6:1 6:beat1 6:mourned 6:heard5
        [1, 0, 0, 0, 3] 7:until 7:late0.8333333
        [2, 0, 2, 0, 1] 8:late1 8:7 8:all 8:drummed
        [0, 0, 0, 0, 1]
        [0, 0, 0, 0, 1]
        [0, 0, 0, 0, 1]
        [1, 0, 1, 0, 0] 12:Err("stuck")
        [0, 0, 0, 0, 0]
        [0, 0, 0, 0, 0]
        end
    "#;
}

mod effects {
    use super::*;

    async fn wizard(s: S, (task, clock, gone): (TaskId, Clock, TaskId)) {
        let _held = (s.scale(task, 0.7), s.scale(clock, 1.5), s.freeze(gone));
        let _undo = s.defer(release, "wand".to_owned());
        s.defer(release, "dismissed".to_owned()).dismiss();
        let ending = (s.freeze(Owner::new(1)), s.scale(Owner::new(2), 2.0));
        s.wait(2).await;
        drop(ending);
        let _beginning = s.freeze(Owner::new(2));
        s.call(|cx| cx.scale(Owner::new(1), 0.3).lasting(ms(25), Clock::MAIN))
            .await;
        s.wait(3).await;
    }

    pub fn register(builder: Builder) -> Builder {
        common(builder).script("wizard", wizard)
    }

    pub fn scene() -> Rig {
        let mut rig = Rig::new(register);
        let scheduler = &rig.scheduler;
        let (level, menu) = (
            scheduler.add_clock_under(Clock::MAIN),
            scheduler.add_clock(),
        );
        let room = scheduler.add_clock_under(level);
        scheduler.set_speed(level, 1.0 / 3.0);
        scheduler.pause(menu);
        let a = wind(&rig, "a");
        scheduler
            .task("b")
            .owner(Owner::new(1))
            .start(clockwork, "b".to_owned());
        scheduler
            .task("c")
            .owner(Owner::new(2))
            .child_of(a)
            .start(clockwork, "c".to_owned());
        scheduler
            .task("d")
            .clock(room)
            .start(clockwork, "d".to_owned());
        scheduler
            .task("e")
            .clock(menu)
            .start(clockwork, "e".to_owned());
        let gone = scheduler
            .task("gone")
            .owner(Owner::new(3))
            .start(clockwork, "gone".to_owned());
        scheduler.task("wizard").start(wizard, (a, level, gone));
        scheduler.set_speed(a, 1.37);
        play(&mut rig, 3);
        rig.scheduler.cancel(gone);
        rig.scheduler.remote().freeze(room).lasting(1, level);
        // This timer would stop itself, so its failure waits.
        rig.scheduler.freeze(level).lasting(1, room);
        rig
    }

    #[test]
    fn guards_effects_clocks_and_a_waiting_undo_go_on() {
        check(
            include_bytes!("format-1/effects.save"),
            register,
            scene(),
            5,
            EXPECTED,
        );
    }

    const EXPECTED: &str = "
        [3, 0, 1, 1, 7] 4:release-gone 4:a@42469999 4:b@13000000
        ! time effect #10 (1, false, None) the effect would stop
        [3, 0, 0, 0, 7] 5:a@52059999 5:b@16000000 5:d@18333333
        [5, 0, 2, 0, 5] 6:a@61649999 6:b@19000000 6:d@23333333 6:release-wand
        [4, 0, 0, 0, 5] 7:a@75349999 7:b@29000000 7:c@65759999 7:d@26666666
        [4, 0, 0, 0, 5] 8:a@89049999 8:b@39000000 8:c@79459999 8:d@30000000
        end 8:release-c 8:release-a 8:release-b 8:release-d
    ";
}

mod calls {
    use super::*;

    pub fn register(builder: Builder) -> Builder {
        common(builder).max_tasks(6)
    }

    pub fn scene() -> Rig {
        let mut rig = Rig::new(register);
        let [a, b, c] = ["a", "b", "c"].map(|name| wind(&rig, name));
        let nap = ("nap".to_owned(), 99.into());
        rig.scheduler
            .task("nap")
            .owner(Owner::new(1))
            .start(sleeper, nap);
        rig.scheduler.task("listener").start(listener, 5);
        wind(&rig, "d");
        play(&mut rig, 3);
        wind(&rig, "refused");
        rig.scheduler.pause(c);
        let remote = rig.scheduler.remote();
        remote.cancel(a);
        remote.pause(b);
        remote.unpause(c);
        remote
            .task("queued")
            .priority(Priority::HIGH)
            .start(clockwork, "queued".to_owned());
        remote.set_speed(Clock::MAIN, 0.5);
        remote.set_skipping(Owner::new(1), true);
        remote.set_skipping(c, false);
        remote.notify(5);
        rig
    }

    #[test]
    fn queued_calls_and_a_waiting_failure_are_carried_out() {
        check(
            include_bytes!("format-1/calls.save"),
            register,
            scene(),
            3,
            EXPECTED,
        );
    }

    const EXPECTED: &str = "
        [5, 0, 2, 1, 4] 4:release-a 4:queued@35000000 4:c@35000000 4:nap 4:heard5 4:d@35000000
        ! refused #7 (1, false, None) the spawn was refused:
        [3, 0, 0, 0, 4] 5:queued@40000000 5:c@40000000 5:d@40000000
        [3, 0, 0, 0, 4] 6:queued@45000000 6:c@45000000 6:d@45000000
        end 6:release-b 6:release-c 6:release-d 6:release-queued
    ";
}

mod lines {
    use super::*;

    /// Two of these wake each other until `max_chain` puts one off.
    async fn rally(s: S, side: u64) {
        s.repeat("rally", 0, async |hits| {
            s.notify(1 - side);
            let looks = s.get(|world| world.stock).await;
            s.when(side, |world| {
                world.stock += 1;
                (world.stock > looks + 1).then_some(())
            })
            .await;
            say(&s, format!("hit{side}"));
            *hits += 1;
            if *hits == 5 { Break(()) } else { Continue(()) }
        })
        .await
    }

    pub fn register(builder: Builder) -> Builder {
        common(builder)
            .script("rally", rally)
            .budget(Budget::steps(5))
            .max_chain(1)
    }

    pub fn scene() -> Rig {
        let mut rig = Rig::new(register);
        for side in [0, 1] {
            rig.scheduler
                .task("rally")
                .priority(Priority::HIGH)
                .start(rally, side);
        }
        for name in ["a", "b", "c", "d", "e"] {
            wind(&rig, name);
        }
        play(&mut rig, 2);
        wind(&rig, "f");
        rig
    }

    #[test]
    fn tasks_that_were_ready_put_off_or_postponed_keep_their_order() {
        check(
            include_bytes!("format-1/lines.save"),
            register,
            scene(),
            6,
            EXPECTED,
        );
    }

    const EXPECTED: &str = "
        [5, 3, 0, 0, 8] 3:hit1 3:hit0 3:a@30000000 3:b@30000000 3:c@30000000
        [5, 3, 0, 0, 8] 4:hit1 4:hit0 4:d@40000000 4:e@40000000 4:f@40000000
        [5, 3, 1, 0, 7] 5:hit1 5:hit0 5:a@50000000 5:b@50000000 5:c@50000000
        [5, 1, 0, 0, 7] 6:d@60000000 6:e@60000000 6:f@60000000 6:a@60000000 6:b@60000000
        [5, 1, 0, 0, 7] 7:c@70000000 7:d@70000000 7:e@70000000 7:f@70000000 7:a@70000000
        [5, 1, 0, 0, 7] 8:b@80000000 8:c@80000000 8:d@80000000 8:e@80000000 8:f@80000000
        end 8:release-a 8:release-b 8:release-c 8:release-d 8:release-e 8:release-f
    ";
}

pub mod memories {
    use super::*;

    async fn quest<const NEW: bool>(s: S, (): ()) {
        if NEW {
            s.wait(1).await;
        }
        let side = s.stage("side", async || {
            s.stage("tip", async || say(&s, "tip")).await;
            say(&s, "side");
            s.wait(9).await;
        });
        let _ = s.timeout(1, side).await;
        let reward = s
            .stage("reward", async || s.get(|world| world.tick).await)
            .await;
        let attempt = async || {
            s.call(|cx| cx.task("page").start(clockwork, "page".to_owned()))
                .await
        };
        s.restarting(Backoff::constant(1), async || _ = attempt().await)
            .await
            .unwrap();
        s.repeat("days", 0, async |day| {
            say(&s, format!("day{day}-reward{reward}"));
            s.wait(2).await;
            *day += 1;
        })
        .await
    }

    async fn duty<const NEW: bool>(s: S, (): ()) {
        s.repeat(if NEW { "duty@2" } else { "duty" }, 0, async |round| {
            say(&s, format!("duty{round}"));
            s.wait(3).await;
            *round += 1;
        })
        .await
    }

    /// It is the same in both builds, so its abandoned stage is remembered and never recalled.
    async fn steady(s: S, (): ()) {
        quest::<false>(s, ()).await
    }

    pub fn register(builder: Builder) -> Builder {
        let builder = common(builder).script("steady", steady);
        builder
            .script("quest", quest::<true>)
            .script("duty", duty::<true>)
    }

    /// It is saved just after a load into a changed build.
    pub fn scene() -> Rig {
        let mut old = Rig::new(|builder| {
            let builder = common(builder).script("steady", steady);
            builder
                .script("quest", quest::<false>)
                .script("duty", duty::<false>)
        });
        old.scheduler.task("quest").start(quest::<false>, ());
        old.scheduler.task("duty").start(duty::<false>, ());
        old.scheduler.task("steady").start(steady, ());
        play(&mut old, 5);
        let mut new = Rig::new(register);
        assert_eq!(new.take_over(&old).len(), 2);
        new
    }

    #[test]
    fn remembered_stages_and_loops_are_recalled() {
        check(
            include_bytes!("format-1/memories.save"),
            register,
            scene(),
            5,
            EXPECTED,
        );
    }

    pub const EXPECTED: &str = "
        [4, 0, 0, 0, 4] 6:release-page 6:duty1 6:day2-reward2 6:page@60000000
        [2, 0, 0, 0, 4] 7:side 7:page@70000000
        [4, 0, 0, 0, 5] 8:day1-reward2 8:day3-reward2 8:page@80000000 8:page@80000000
        [3, 0, 0, 0, 5] 9:duty2 9:page@90000000 9:page@90000000
        [4, 0, 0, 0, 5] 10:day2-reward2 10:day4-reward2 10:page@100000000 10:page@100000000
        end 10:release-page 10:release-page
    ";
}

mod values {
    use super::*;

    #[derive(Debug, Serialize, Deserialize)]
    enum Item {
        Key,
        Coins(u32),
        Map(i8, i64),
        Sword { edge: f32, weight: f64 },
    }

    #[derive(Debug, Serialize, Deserialize)]
    struct Pack {
        items: Vec<Item>,
        options: [Option<Option<()>>; 3],
        wide: (u128, i128, u64, i128),
        text: (char, String, std::ffi::CString),
        flags: BTreeMap<u16, bool>,
        own: (Owner, Priority, [Span; 3]),
    }

    fn pack() -> Pack {
        let sword = Item::Sword {
            edge: 0.1,
            weight: -0.1,
        };
        Pack {
            items: vec![
                Item::Key,
                Item::Coins(70_000),
                Item::Map(-1, i64::MIN),
                sword,
            ],
            options: [None, Some(None), Some(Some(()))],
            wide: (u128::MAX, i128::MIN, u64::MAX, -200),
            text: ('é', "dragon".to_owned(), c"raw".into()),
            flags: BTreeMap::from([(1, true), (300, false)]),
            own: (
                Owner::new(7),
                Priority::LOW,
                [3.into(), ms(2).into(), Duration::MAX.into()],
            ),
        }
    }

    async fn porter(s: S, (): ()) {
        let kept = s.get(|_| pack()).await;
        let limits = join_all([0, 9].map(|ticks| {
            s.stage("limit", {
                let s = &s;
                async move || s.timeout(1, race(s.wait(ticks), s.wait(9))).await
            })
        }))
        .await;
        s.wait(2).await;
        say(
            &s,
            format!(
                "{} {limits:?}",
                format!("{kept:?}") == format!("{:?}", pack())
            ),
        );
    }

    async fn clumsy(s: S, (): ()) {
        struct Vase;
        impl Drop for Vase {
            fn drop(&mut self) {
                std::panic::resume_unwind(Box::new("smashed"));
            }
        }
        let _vase = Vase;
        s.wait(9).await;
    }

    pub fn register(builder: Builder) -> Builder {
        builder
            .script("porter", porter)
            .script("clumsy", clumsy)
            .max_tasks(2)
    }

    pub fn scene() -> Rig {
        let mut rig = Rig::new(register);
        rig.scheduler.task("porter").start(porter, ());
        let clumsy = rig.scheduler.task("clumsy").start(clumsy, ());
        play(&mut rig, 2);
        rig.scheduler.task("refused").start(porter, ());
        play(&mut rig, 1);
        rig.scheduler.cancel(clumsy);
        rig
    }

    #[test]
    fn every_kind_of_value_and_a_waiting_panic_are_read() {
        check(
            include_bytes!("format-1/values.save"),
            register,
            scene(),
            2,
            EXPECTED,
        );
    }

    const EXPECTED: &str = "
        [1, 0, 1, 1, 0] 4:true [Ok(First(())), Err(TimedOut)]
        ! clumsy #2 (1, true, None) smashed
        [0, 0, 0, 0, 0]
        end
    ";
}
