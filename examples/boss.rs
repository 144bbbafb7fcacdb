//! A boss fight in three phases. The boss locks the doors, takes over the music, summons minions and
//! floods the floor. It dies in the middle of an attack, and one `cancel` gives everything back.

use cotick::sync::Semaphore;
use cotick::{Ctx, Owner, Scheduler, Undo, race, secs};

const BOSS: Owner = Owner::new(1);
const SPAWN_PADS: usize = 3;

struct Arena {
    boss_health: u32,
    /// What the boss has changed in the room, and must change back.
    held: Vec<&'static str>,
    spawn_pads: Semaphore,
}

async fn boss(cx: Ctx<Arena>) {
    let _doors = hold(&cx, "the doors");
    let _music = hold(&cx, "the music");
    let health_falls_to = |level| cx.until(move |arena| arena.boss_health <= level);

    say(&cx, "phase 1");
    race(health_falls_to(70), slam(&cx)).await;

    say(&cx, "phase 2");
    race(health_falls_to(35), summon(&cx)).await;

    say(&cx, "phase 3, at double speed");
    cx.set_speed(cx.id(), 2.0);
    let _lava = hold(&cx, "the lava floor");
    slam(&cx).await;
}

async fn slam(cx: &Ctx<Arena>) {
    loop {
        cx.wait(secs(1.0)).await;
        let _camera = hold(cx, "the camera");
        cx.wait(secs(1.5)).await;
        say(cx, "SLAM");
    }
}

async fn summon(cx: &Ctx<Arena>) {
    // The shield drops with this phase. The minions are tasks, so they fight on into the next.
    let _shield = hold(cx, "the shield");
    loop {
        cx.task("minion").child_of(cx.id()).spawn(minion);
        cx.wait(secs(0.75)).await;
    }
}

async fn minion(cx: Ctx<Arena>) {
    let _pad = cx.with(|arena| arena.spawn_pads.acquire()).await;
    let _body = hold(&cx, "a minion");
    cx.wait(secs(30.0)).await;
}

/// Takes something from the arena, and gives it back when the returned undo is dropped.
fn hold(cx: &Ctx<Arena>, what: &'static str) -> Undo {
    say(cx, &format!("  takes {what}"));
    cx.with(|arena| arena.held.push(what));
    let later = cx.clone();
    cx.defer(move |arena| {
        say(&later, &format!("  gives back {what}"));
        let place = arena.held.iter().position(|&held| held == what);
        arena.held.remove(place.expect("an undo runs only once"));
    })
}

fn say(cx: &Ctx<Arena>, event: &str) {
    println!("tick {:3}  {event}", cx.ticks());
}

fn main() {
    let mut arena = Arena {
        boss_health: 100,
        held: Vec::new(),
        spawn_pads: Semaphore::new(SPAWN_PADS),
    };
    let mut scheduler = Scheduler::<Arena>::new();
    scheduler.task("boss").owner(BOSS).spawn(boss);

    while arena.boss_health > 0 {
        if scheduler.tick_with(&mut arena).tick.is_multiple_of(38) {
            arena.boss_health -= 5;
        }
    }
    println!("The boss dies, holding {}.", arena.held.join(", "));
    assert_eq!(arena.spawn_pads.available(), 0);

    scheduler.cancel(BOSS);
    let live = scheduler.tick_with(&mut arena).live;
    let (held, free) = (arena.held.len(), arena.spawn_pads.available());
    println!("Left: {live} tasks, {held} things held, {free} of {SPAWN_PADS} spawn pads free.");
    assert_eq!((live, held, free), (0, 0, SPAWN_PADS));
}
