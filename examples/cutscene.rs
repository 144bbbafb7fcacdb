//! A cutscene is played three times: watched, paused halfway, and skipped. The pause menu lives on
//! another clock, so it keeps animating, and skipping leaves the stage just as watching does.

use cotick::sync::Signal;
use cotick::{Ctx, Scheduler, join, race, secs};

#[derive(Debug, Default, PartialEq)]
struct Stage {
    camera: f32,
    gate: f32,
    has_key: bool,
    input_is_locked: bool,
}

#[derive(Default)]
struct Game {
    stage: Stage,
    next_line: Signal,
    menu_frames: usize,
}

async fn cutscene(cx: Ctx<Game>) {
    cx.with(|game| game.stage.input_is_locked = true);
    let _unlock = cx.defer(|game| game.stage.input_is_locked = false);

    let pan = cx.tween(secs(2.0), |game, t| game.stage.camera = 100.0 * t);
    pan.await;
    say(&cx, "Keeper: Few come this far. Take the key.").await;
    cx.with(|game| game.stage.has_key = true);
    cx.wait(secs(0.5)).await;

    let open_gate = cx.tween(secs(1.5), |game, t| game.stage.gate = t);
    join(open_gate, say(&cx, "Keeper: And do not look back.")).await;
}

/// Skipping ends only waits and tweens, so a wait for the player has to race against `skipped`.
async fn say(cx: &Ctx<Game>, line: &str) {
    if !cx.is_skipping() {
        println!("  tick {:3}  {line}", cx.ticks());
    }
    race(cx.with(|game| game.next_line.once()), cx.skipped()).await;
}

async fn pause_menu(cx: Ctx<Game>) {
    for spinner in ['|', '/', '-', '\\'].into_iter().cycle() {
        let camera = cx.with(|game| game.stage.camera);
        println!(
            "  tick {:3}  PAUSED {spinner}  camera {camera:.0}",
            cx.ticks()
        );
        cx.with(|game| game.menu_frames += 1);
        cx.wait(secs(0.25)).await;
    }
}

enum Key {
    Pause,
    Skip,
}

/// Plays the scene while the player presses `keys` in the given ticks, and reads a line a second.
fn play(title: &str, keys: &[(u64, Key)]) -> (Game, u64) {
    println!("{title}");
    let mut game = Game::default();
    let mut scheduler = Scheduler::<Game>::new();
    let story = scheduler.add_clock();
    let scene = scheduler.task("cutscene").clock(story).spawn(cutscene);
    let mut menu = None;

    loop {
        let tick = scheduler.tick_with(&mut game).tick;
        if !scheduler.is_live(scene.id()) {
            println!("  tick {tick:3}  the end: {:?}", game.stage);
            return (game, tick);
        }
        if tick.is_multiple_of(60) && menu.is_none() {
            game.next_line.emit(());
        }
        match keys.iter().find(|(when, _)| *when == tick) {
            Some((_, Key::Skip)) => scheduler.set_skipping(&scene, true),
            Some((_, Key::Pause)) if menu.is_none() => {
                scheduler.pause(story);
                let task = scheduler.task("pause menu").spawn(pause_menu);
                menu = Some(scheduler.cancel_on_drop(&task));
            }
            Some((_, Key::Pause)) => {
                scheduler.unpause(story);
                menu = None;
            }
            None => {}
        }
    }
}

fn main() {
    let (watched, length) = play("Watched", &[]);

    let (paused, end) = play(
        "Paused for a second",
        &[(50, Key::Pause), (110, Key::Pause)],
    );
    assert_eq!((&paused.stage, end), (&watched.stage, length + 60));
    assert_eq!(paused.menu_frames, 4);

    let (skipped, end) = play("Skipped in tick 50", &[(50, Key::Skip)]);
    assert_eq!((&skipped.stage, end), (&watched.stage, 51));
}
