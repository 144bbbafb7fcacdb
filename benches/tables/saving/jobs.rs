//! What is measured. Each job is done twelve times, and its median time counts.
//!
//! The last eight saves are kept, as rollback keeps them, and dropping the oldest is part of saving.

use std::collections::VecDeque;
use std::hint::black_box;
use std::time::Duration;

use cotick::save::Save;

use super::scenes::{Game, World};
use crate::harness::counting;
use crate::harness::meter::measured;
use crate::harness::table::Sample;

const ROUNDS: u32 = 12;

#[derive(Clone, Copy)]
pub struct Job {
    pub name: &'static str,
    pub title: &'static str,
    /// Does one round, and gives the time of the part that counts.
    round: fn(&mut Run) -> Duration,
}

pub const JOBS: [Job; 7] = [
    Job {
        name: "resume",
        title: "a resume",
        round: |run| measured(&mut || run.game.tick()),
    },
    Job {
        name: "save-few",
        title: "`save`, when 1% have run since the last",
        round: Run::tick_and_save,
    },
    Job {
        name: "save",
        title: "`save`, after a tick",
        round: Run::tick_and_save,
    },
    Job {
        name: "checksum",
        title: "`checksum`",
        round: |run| {
            let save = run.game.scheduler.save().unwrap();
            measured(&mut || _ = black_box(save.checksum()))
        },
    },
    Job {
        name: "load",
        title: "`load`, of seven ticks ago",
        round: |run| {
            let time = measured(&mut || run.roll_back());
            run.play(8);
            time
        },
    },
    Job {
        name: "load-new",
        title: "`from_bytes`, and `load` into a new scheduler",
        round: |run| {
            let (bytes, mut game) = (run.game.scheduler.save().unwrap().to_bytes(), Game::empty());
            measured(&mut || {
                let save = Save::from_bytes(&bytes).unwrap();
                assert!(game.scheduler.load(&save).unwrap().is_empty());
            })
        },
    },
    Job {
        name: "worst-frame",
        title: "rollback's worst frame: that first `load`, then eight ticks and saves",
        round: |run| {
            measured(&mut || {
                run.roll_back();
                run.play(8);
            })
        },
    },
];

struct Run {
    game: Game,
    history: VecDeque<(Save, World)>,
}

impl Run {
    fn save(&mut self) {
        if self.history.len() == 8 {
            self.history.pop_front();
        }
        let save = self.game.scheduler.save().unwrap();
        self.history.push_back((save, self.game.world));
    }

    fn tick_and_save(&mut self) -> Duration {
        self.game.tick();
        measured(&mut || self.save())
    }

    fn play(&mut self, frames: u32) {
        for _ in 0..frames {
            self.game.tick();
            self.save();
        }
    }

    /// Goes back seven ticks.
    fn roll_back(&mut self) {
        let (save, world) = &self.history[0];
        assert!(self.game.scheduler.load(save).unwrap().is_empty());
        self.game.world = *world;
    }
}

impl Job {
    pub fn run(&self, scene: &str, crowd: u32) -> Sample {
        let active = if self.name == "save-few" {
            crowd / 100
        } else {
            crowd
        };
        let game = Game::new(scene, crowd, active);
        let history = VecDeque::with_capacity(8);
        let mut run = Run { game, history };
        if self.name != "resume" {
            run.play(8);
        }
        let mut times = Vec::from_iter((0..ROUNDS).map(|_| (self.round)(&mut run)));
        times.sort();
        // The guard must do the same as a script and as an ordinary task.
        let checksum = matches!(scene, "guard" | "plain").then_some(run.game.world.sum);
        Sample {
            units: u64::from(ROUNDS) * u64::from(crowd),
            ..Sample::timed(times[times.len() / 2], crowd.into(), checksum)
        }
    }
}

/// The bytes of a save, and those that the scheduler holds once it has been saved.
pub fn sizes(scene: &str, crowd: u32) -> [f64; 2] {
    counting::start();
    let game = Game::new(scene, crowd, crowd);
    let saved = game
        .scheduler
        .save()
        .map_or(0, |save| save.to_bytes().len());
    [saved as f64, counting::bytes() as f64]
}
