//! 10,000 guards in macroquad and hecs, each with a task of its own.
//!
//! `--check picture.png` tests the controls, saves a screenshot and exits.

mod check;
mod draw;
mod game;
mod level;

use std::process::ExitCode;

use cotick::secs;
use macroquad::Window;
use macroquad::prelude::*;

use game::{Control, Game};

const KEYS: [(KeyCode, Control); 4] = [
    (KeyCode::Space, Control::Pause),
    (KeyCode::S, Control::SlowMotion),
    (KeyCode::B, Control::NextBudget),
    (KeyCode::X, Control::DespawnSelected),
];

async fn play(mut game: Game) {
    while !is_key_pressed(KeyCode::Escape) {
        for (key, control) in KEYS {
            if is_key_pressed(key) {
                game.apply(control);
            }
        }
        if is_mouse_button_pressed(MouseButton::Left) {
            game.apply(Control::SelectNear(mouse_position().into()));
        }
        game.tick(secs(get_frame_time()));
        draw::draw(&game);
        next_frame().await;
    }
}

fn main() -> ExitCode {
    let window = Conf {
        window_title: "cotick: 10,000 guards".into(),
        window_width: draw::WIDTH,
        window_height: draw::HEIGHT,
        window_resizable: false,
        ..Conf::default()
    };
    match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [] => Window::from_config(window, play(Game::new())),
        [flag, path] if flag == "--check" => {
            let path = path.clone();
            Window::from_config(window, async move { check::run(Game::new(), &path).await });
        }
        _ => {
            eprintln!("usage: cotick-macroquad-example [--check picture.png]");
            return ExitCode::from(2);
        }
    }
    ExitCode::SUCCESS
}
