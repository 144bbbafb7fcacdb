//! A knight fights an ogre, through stuns, slows, haste, hit-stop and a pause menu.
//! Each of those is one call, and none knows of the others: the scheduler stacks them, and the bars
//! and speeds in the log are read straight from it.

use std::time::Duration;

use cotick::{Clock, Ctx, Owner, Scheduler, TaskId, secs};

const KNIGHT: Owner = Owner::new(1);
const OGRE: Owner = Owner::new(2);
const COOLDOWN: Duration = Duration::from_secs(1);

/// Who struck in which tick.
type Blows = Vec<(u64, &'static str)>;

async fn fighter(cx: Ctx<Blows>, name: &'static str, level: Clock) {
    loop {
        cx.wait(COOLDOWN).await;
        println!("      the {name} strikes: hit-stop for 3 ticks");
        cx.with(|blows| blows.push((cx.ticks(), name)));
        // Timed on the main clock, which the hit-stop leaves running and the menu stops.
        cx.freeze(level).lasting(3, Clock::MAIN);
    }
}

/// A cooldown bar, and the speed at which it fills.
fn gauge(scheduler: &Scheduler<Blows>, fighter: TaskId) -> String {
    let left = scheduler
        .time_left(fighter)
        .and_then(|left| left.as_duration());
    let share = 1.0 - left.unwrap_or_default().div_duration_f32(COOLDOWN);
    let bar = "#".repeat((20.0 * share).round() as usize);
    let pace = match scheduler.is_paused(fighter) {
        true => "frozen".to_owned(),
        false => format!("x{}", scheduler.speed_of(fighter)),
    };
    format!("[{bar:.<20}] {pace:6}")
}

fn main() {
    let mut scheduler = Scheduler::<Blows>::builder().tick_length(secs(0.1)).build();
    let level = scheduler.add_clock_under(Clock::MAIN);
    let [knight, ogre] = [("knight", KNIGHT), ("ogre", OGRE)].map(|(name, owner)| {
        let task = scheduler.task(name).owner(owner).clock(level);
        task.spawn(move |cx| fighter(cx, name, level)).id()
    });

    let (mut blows, mut ogre_speeds) = (Blows::new(), Vec::new());
    let (mut menu, mut chill) = (None, None);
    println!("tick  level  {:29}  ogre", "knight");
    for tick in 1..=36 {
        scheduler.tick_with(&mut blows);
        let time = scheduler.now_on(level).as_secs_f32();
        let [left, right] = [knight, ogre].map(|fighter| gauge(&scheduler, fighter));
        println!("{tick:4}  {time:.1} s  {left}  {right}");
        ogre_speeds.push((tick, scheduler.speed_of(OGRE)));

        // What the player does.
        match tick {
            2 => {
                println!("      a shield bash stuns the ogre for 0.5 s");
                scheduler.freeze(OGRE).lasting(secs(0.5), level);
            }
            4 => {
                println!("      a rock stuns it for 0.2 s, which does not cut the bash short");
                scheduler.freeze(OGRE).lasting(secs(0.2), level);
            }
            8 => {
                println!("      a chill halves its speed for 3 s");
                chill = Some(scheduler.scale(OGRE, 0.5).lasting(secs(3.0), level));
            }
            10 => {
                println!("      tar halves it again for 0.6 s");
                scheduler.scale(OGRE, 0.5).lasting(secs(0.6), level);
            }
            12 => {
                println!("      the menu opens, one tick into the hit-stop");
                menu = Some(scheduler.freeze(Clock::MAIN));
            }
            18 => {
                println!("      the menu closes, and the hit-stop has its other two ticks");
                drop(menu.take());
            }
            22 => {
                println!("      haste doubles the knight's speed for 0.4 s");
                scheduler.scale(KNIGHT, 2.0).lasting(secs(0.4), level);
            }
            31 => {
                let chill = chill.expect("it was cast");
                let left = scheduler.time_left(chill).expect("it has not run out");
                println!("      the chill is dispelled with {left} to go");
                scheduler.cancel(chill);
            }
            _ => {}
        }
    }

    assert_eq!(blows, [(11, "knight"), (26, "knight"), (35, "ogre")]);
    ogre_speeds.dedup_by_key(|&mut (_, speed)| speed);
    let changes = [
        (1, 1.0),
        (3, 0.0), // both stuns, to the end of the longer
        (8, 1.0),
        (9, 0.5),   // the chill
        (11, 0.25), // and the tar
        (12, 0.0),  // three ticks of hit-stop, and six of the menu
        (21, 0.25), // the slows have lost no time
        (26, 0.5),
        (27, 0.0),
        (30, 0.5),
        (32, 1.0), // dispelled
        (36, 0.0),
    ];
    assert_eq!(ogre_speeds, changes);
}
