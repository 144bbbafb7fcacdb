//! A siege in scripts. Its saves go into the trace, so both builds must write the same bytes.

use std::time::Duration;

use cotick::save::{Save, Script};
use cotick::{Backoff, Budget, Clock, Owner, Scheduler, SchedulerBuilder, secs};

use crate::Game;

async fn archer(s: Script<Game>, me: u64) {
    let volleys = s.staggered(secs(0.137)).await;
    // A `usize` has another width on the web, and must be stored alike.
    s.repeat("shoot", (volleys, 0_usize), async |(volleys, arrows)| {
        *arrows += s.next(volleys).await as usize;
        let _steady = s.scale(Owner::new(me), 0.83);
        s.wait(secs(0.071)).await;
        let (arrows, now) = (*arrows, s.call(|cx| cx.now()).await);
        s.with(|game| game.log(format!("archer {me} shoots arrow {arrows} at {now:?}")));
    })
    .await
}

async fn catapult(s: Script<Game>, reach: f64) {
    let backoff = Backoff::exponential(secs(0.03), secs(0.4)).factor(1.7);
    let throw = async || {
        s.wait(secs(0.05)).await;
        let short = s.get(|game| reach / f64::from(1.0 + game.gate)).await;
        s.wait(1).await;
        Err::<(), _>(format!("{short} paces short"))
    };
    let _ = s.restarting(backoff.jitter(0.6), throw).await;
}

/// The patch puts a wait before both stages.
async fn ram<const PATCHED: bool>(s: Script<Game>, (): ()) {
    if PATCHED {
        s.wait(2).await;
    }
    s.stage("wages", async || s.with(|game| game.log(WAGES)))
        .await;
    s.stage("batter", async || {
        s.with(|game| game.log(LIFT));
        let _ram = s.defer(put_down, ());
        s.tween(secs(9.0), |game, t| game.gate = t).await;
    })
    .await;
}

const WAGES: &str = "the crew is paid";
const LIFT: &str = "the crew lifts the ram";
const DROP: &str = "the crew drops the ram";

fn put_down(game: &mut Game, (): ()) {
    game.log(DROP);
}

fn builder() -> SchedulerBuilder<Game> {
    Scheduler::<Game>::builder()
        .script("archer", archer)
        .script("catapult", catapult)
        .undo("put down", put_down)
        .seed(11)
        .budget(Budget::steps(3))
        .on_failure(|_| {})
}

/// Plays uneven frames, and gives the checksum after each.
fn play(scheduler: &mut Scheduler<Game>, game: &mut Game, frames: usize) -> Vec<u64> {
    let frame = |_| {
        game.tick = scheduler.ticks() + 1;
        let dt = Duration::from_nanos(9_000_001 + game.tick % 7 * 3_333_331);
        if game.tick % 25 == 14 {
            let stun = scheduler.freeze(Owner::new(game.tick % 3));
            stun.lasting(secs(0.19), Clock::MAIN);
        }
        scheduler.tick_by(dt, game);
        let checksum = scheduler.save().expect("all are scripts").checksum();
        game.log(format!("save {checksum:016x}"));
        checksum
    };
    (0..frames).map(frame).collect()
}

pub fn run(game: &mut Game) {
    let mut scheduler = builder().script("ram", ram::<false>).build();
    let field = scheduler.add_clock();
    let wall = scheduler.add_clock_under(field);
    scheduler.set_speed(field, 0.7);
    scheduler.set_speed(wall, 1.9);
    for me in 0..3 {
        let task = scheduler.task("archer").owner(Owner::new(me));
        let id = task.clock(wall).start(archer, me);
        scheduler.set_speed(id, 1.0 / (1.1 + me as f32));
    }
    scheduler.task("catapult").clock(field).start(catapult, 0.1);
    scheduler.task("ram").start(ram::<false>, ());
    play(&mut scheduler, game, 40);

    let (bytes, gate) = (scheduler.save().unwrap().to_bytes(), game.gate);
    for line in bytes.chunks(32) {
        game.log(String::from_iter(line.iter().map(|it| format!("{it:02x}"))));
    }
    let save = Save::from_bytes(&bytes).unwrap();
    let future = play(&mut scheduler, game, 30);

    game.gate = gate;
    let mut same = builder().script("ram", ram::<false>).build();
    assert_eq!(same.load(&save).unwrap(), []);
    assert_eq!(play(&mut same, game, 30), future);

    game.gate = gate;
    load_after_a_patch(&save, game);
}

/// Loads the save into a changed script. Panics abort on the web, so this also shows that a load needs no
/// unwinding.
fn load_after_a_patch(save: &Save, game: &mut Game) {
    let mut patched = builder().script("ram", ram::<true>).build();
    let [mismatch] = &patched.load(save).unwrap()[..] else {
        panic!("the ram, and only the ram, has changed");
    };
    assert_eq!((mismatch.name(), mismatch.is_dropped()), ("ram", false));
    game.log(mismatch);

    let start = game.trace.len();
    play(&mut patched, game, 20);
    let lines = game.trace[start..].lines();
    let crew = lines.filter_map(|line| Some(&line[line.find("the crew")?..]));
    assert_eq!(Vec::from_iter(crew), [DROP, LIFT]);
}
