//! A quest that is saved in the middle of its boss fight. The game exits, and a new process goes on from
//! the file: the troll's club is still in the air, the gate is still barred, and the reward comes once.
//!
//! Overnight the game gets a patch, which adds a scene before the fight. The player's save is past that
//! point, so it goes on as it was, and only a new game has the scene.
//!
//! `quest play FILE` and `quest resume FILE` are the two evenings. With no arguments it runs both, and
//! compares their story with that of a game that never stopped.

use std::process::Command;
use std::{env, fs};

use anyhow::{Result, bail, ensure};
use cotick::save::{Save, Script};
use cotick::{Scheduler, race, secs};
use serde::{Deserialize, Serialize};

const BEDTIME: u64 = 430;

#[derive(Default, Serialize, Deserialize)]
struct World {
    tick: u64,
    troll_health: u32,
    gold: u32,
    story: String,
}

impl World {
    fn tell(&mut self, event: &str) {
        self.story += &format!("tick {:3}  {event}\n", self.tick);
    }
}

#[derive(Serialize, Deserialize)]
struct SavedGame {
    world: World,
    scripts: Save,
}

/// `VERSION` simulates the game before and after the patch. A real game has only its latest code.
async fn quest<const VERSION: u32>(s: Script<World>, reward: u32) {
    s.stage("road", async || {
        s.with(|world| world.tell("the miller begs for help"));
        s.wait(secs(2.0)).await;
    })
    .await;
    if VERSION >= 2 && s.patched("charm") {
        s.with(|world| world.tell("a witch sells a charm"));
        s.wait(secs(1.0)).await;
    }
    s.stage("fight", async || {
        s.with(|world| world.tell("the gate slams shut"));
        let _gate = s.defer(open, "the gate".to_owned());
        s.with(|world| world.troll_health = 100);
        let summon = s.call(|cx| cx.task("troll").child_of(cx.id()).start(troll, ()));
        s.ended(summon.await).await;
    })
    .await;
    s.wait(secs(1.0)).await;
    s.with(|world| {
        world.gold += reward;
        world.tell(&format!("the miller pays {reward} gold"));
    });
}

async fn troll(s: Script<World>, (): ()) {
    let health_falls_to = |level| s.each_tick(move |world, _| world.troll_health <= level);
    race(health_falls_to(60), swing(&s)).await;

    s.with(|world| world.tell("the troll rages, half again as fast"));
    let me = s.call(|cx| cx.id()).await;
    let _rage = s.scale(me, 1.5);
    race(health_falls_to(0), swing(&s)).await;
    s.with(|world| world.tell("the troll falls"));
}

async fn swing(s: &Script<World>) {
    s.repeat("swing", 1, async |count| {
        let number = *count;
        s.with(|world| world.tell(&format!("  the club rises for blow {number}")));
        s.wait(secs(1.2)).await;
        s.with(|world| world.tell(&format!("  blow {number} lands")));
        s.wait(secs(0.5)).await;
        *count += 1;
    })
    .await
}

fn open(world: &mut World, door: String) {
    world.tell(&format!("{door} swings open"));
}

/// A save names its scripts and undos, so every process registers the same ones.
fn scheduler<const VERSION: u32>() -> Scheduler<World> {
    Scheduler::<World>::builder()
        .script("quest", quest::<VERSION>)
        .script("troll", troll)
        .undo("open", open)
        .build()
}

fn new_game<const VERSION: u32>() -> (Scheduler<World>, World) {
    let scheduler = scheduler::<VERSION>();
    scheduler.task("the mill").start(quest::<VERSION>, 50);
    (scheduler, World::default())
}

fn play(scheduler: &mut Scheduler<World>, world: &mut World, last_tick: u64) {
    while scheduler.live() > 0 && world.tick < last_tick {
        world.tick += 1;
        if world.tick.is_multiple_of(45) {
            world.troll_health = world.troll_health.saturating_sub(10);
        }
        scheduler.tick_with(world);
    }
}

fn first_evening(file: &str) -> Result<()> {
    let (mut scheduler, mut world) = new_game::<1>();
    play(&mut scheduler, &mut world, BEDTIME);
    ensure!((1..100).contains(&world.troll_health), "no fight is on");
    print!("{}", std::mem::take(&mut world.story));
    let scripts = scheduler.save()?;
    let json = serde_json::to_vec(&SavedGame { world, scripts })?;
    Ok(fs::write(file, json)?)
}

fn second_evening(file: &str) -> Result<()> {
    let SavedGame { mut world, scripts } = serde_json::from_slice(&fs::read(file)?)?;
    let mut scheduler = scheduler::<2>();
    let mismatches = scheduler.load(&scripts)?;
    ensure!(mismatches.is_empty(), "{mismatches:?}");
    play(&mut scheduler, &mut world, 10 * BEDTIME);
    print!("{}", world.story);
    Ok(())
}

fn both_evenings() -> Result<()> {
    let file = env::temp_dir().join(format!("cotick-quest-{}.json", std::process::id()));
    let evenings = ["play", "resume"].map(|evening| {
        let mut game = Command::new(env::current_exe()?);
        let output = game.arg(evening).arg(&file).output()?;
        let errors = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "`{evening}` failed: {errors}");
        Ok(String::from_utf8(output.stdout)?)
    });
    let removed = fs::remove_file(&file);
    let [first, second] = evenings;
    let (first, second, ()) = (first?, second?, removed?);
    print!("{first}Saved at tick {BEDTIME}. The game exits, and a patched one goes on.\n{second}");

    let (mut scheduler, mut world) = new_game::<1>();
    play(&mut scheduler, &mut world, 10 * BEDTIME);
    assert_eq!((first + &second, 50), (world.story, world.gold));
    println!("That is the story of a game that never stopped.");

    let (mut scheduler, mut world) = new_game::<2>();
    play(&mut scheduler, &mut world, 150);
    ensure!(world.story.contains("charm"), "a new game lacks the patch");
    print!("A new game begins with the patch:\n{}", world.story);
    Ok(())
}

fn main() -> Result<()> {
    match &Vec::from_iter(env::args().skip(1))[..] {
        [] => both_evenings(),
        [evening, file] if evening == "play" => first_evening(file),
        [evening, file] if evening == "resume" => second_evening(file),
        _ => bail!("usage: quest [play FILE | resume FILE]"),
    }
}
