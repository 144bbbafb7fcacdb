//! Uses each control, at a fixed frame rate, and asserts what it does.

use cotick::secs;
use macroquad::prelude::*;

use crate::draw::{CALM, draw};
use crate::game::{BUDGETS, Control, Game, SLOW_MOTION};
use crate::level::{Alert, GUARDS, Position};

pub async fn run(mut game: Game, screenshot: &str) {
    play(&mut game, 240).await;
    assert_eq!(game.report.live, GUARDS + 1, "the guards and the level");
    assert_eq!(game.report.postponed, 0);
    game.apply(Control::SelectNear(vec2(200.0, 120.0)));
    let normal = play(&mut game, 4).await;
    assert!(normal > 0.0, "the guards walk");
    assert!(game.report.resumed < GUARDS / 20, "their tasks sleep");

    game.apply(Control::Pause);
    assert_eq!(play(&mut game, 30).await, 0.0, "a pause stops everyone");
    assert_eq!(game.report.resumed, 0);
    assert!(game.inspector.contains("\"guard\" paused by its clock"));
    game.apply(Control::Pause);

    game.apply(Control::SlowMotion);
    let pace = play(&mut game, 4).await / normal;
    assert!((pace - SLOW_MOTION).abs() < 0.02, "the pace is {pace}");
    game.apply(Control::SlowMotion);

    for steps in BUDGETS.into_iter().flatten() {
        game.apply(Control::NextBudget);
        let pace = play(&mut game, 4).await / normal;
        assert!(pace > 0.8, "a budget slows the walkers to {pace}");
        assert_eq!(game.report.resumed, steps as usize);
        assert!(game.report.postponed > 0);
    }
    game.apply(Control::NextBudget);
    play(&mut game, 1).await;
    assert_eq!(game.report.postponed, 0, "the crowd catches up at once");

    play(&mut game, 45).await;
    game.apply(Control::SelectNear(game.level.intruder - vec2(0.0, 20.0)));
    play(&mut game, 1).await;
    let selected = game.selected.expect("a guard is selected");
    let is_chasing = game.level.ecs.get::<&Alert>(selected).is_ok();
    assert!(is_chasing, "the guard next to the intruder has seen him");
    assert!(game.inspector.contains("timeout at"));
    assert!(game.inspector.contains("each_tick at"));
    draw(&game);
    let picture = get_screen_data();
    let calm: [u8; 4] = CALM.into();
    let pixels = picture.get_image_data().iter();
    let is_guard = |pixel: &&[u8; 4]| (0..3).all(|i| pixel[i].abs_diff(calm[i]) <= 1);
    assert!(pixels.filter(is_guard).count() > GUARDS, "guards are drawn");
    picture.export_png(screenshot);

    game.apply(Control::DespawnSelected);
    play(&mut game, 1).await;
    assert_eq!((game.report.live, game.report.failed), (GUARDS, 0));
    println!("pause, slow motion, the budget, the inspector and despawning all work");
}

/// Runs some ticks and draws the last. Returns the total distance that the guards moved.
async fn play(game: &mut Game, ticks: u32) -> f32 {
    let before = positions(game);
    for _ in 0..ticks {
        game.tick(secs(1.0 / 60.0));
    }
    draw(game);
    next_frame().await;
    let moves = before.into_iter().filter_map(|(guard, from)| {
        let to = game.level.ecs.get::<&Position>(guard).ok()?;
        Some(to.0.distance(from))
    });
    moves.sum()
}

fn positions(game: &mut Game) -> Vec<(hecs::Entity, Vec2)> {
    let guards = game.level.ecs.query_mut::<(hecs::Entity, &Position)>();
    guards.into_iter().map(|(e, at)| (e, at.0)).collect()
}
