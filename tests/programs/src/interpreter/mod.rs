//! Runs a program on one build of cotick, traces all that the manual promises of it, and asserts what
//! holds for every program.
//!
//! This file plays the host. It is compiled once for each build, and names that build `cotick`.

mod acts;
mod calls;
mod checks;
mod convert;
mod describe;
mod drive;
mod each_tick;
mod effects;
mod foreign;
mod scripts;
mod spawn;
mod stage;
mod sync;
mod task_acts;
mod traps;
mod undos;

/// What `new_acts` needs.
pub(super) mod for_new_acts {
    pub use super::acts::{Actor, Ending, run};
    pub use super::calls::make_all as make_calls;
    pub use super::scripts::{text as label_text, version};
    pub use super::stage::{Frame, World, count};
}

use cotick::save::{LoadError, Mismatch};
pub use drive::Saved;
pub use scripts::RENAMING_VERSION;
use stage::{Caller, Mode, Stage, home, memory, stage};
use traps::contain;

use super::cotick;
use crate::program::{Drive, Node, Program};
use crate::trace::note;

/// A program that is being run. A thread has one at a time, inside `trace::record`.
pub struct Game(());

pub fn run(program: &Program) {
    play(Game::new(program), program, |_| {});
}

/// Runs the body of each script as an ordinary task.
pub fn run_as_tasks(program: &Program) {
    play(Game::start(program, Mode::ScriptsAsTasks), program, |_| {});
}

/// Also gives the save before each of the host's calls, if the program is saveable.
#[cfg(feature = "release")]
#[allow(dead_code, reason = "only the release's saves are wanted")]
pub fn run_saving(program: &Program) -> Vec<Vec<u8>> {
    let mut saves = Vec::new();
    play(Game::new(program), program, |game| {
        saves.extend(program.is_saveable().then(|| game.save().save.to_bytes()));
    });
    saves
}

fn play(game: Game, program: &Program, mut before_each_call: impl FnMut(&Game)) {
    for node in program.host.iter() {
        before_each_call(&game);
        game.step(node);
    }
    game.finish();
}

impl Game {
    pub fn new(program: &Program) -> Self {
        Self::start(program, Mode::Usual)
    }

    /// A game that asserts nothing of what its scripts have done, since a save may lie about that.
    pub fn for_damaged_saves(program: &Program) -> Self {
        Self::start(program, Mode::DamagedSaves)
    }

    fn start(program: &Program, mode: Mode) -> Self {
        Stage::set_up(program, mode);
        (0..2).for_each(drive::build);
        Self(())
    }

    /// Makes one of the host's calls.
    pub fn step(&self, node: &Node) {
        if contain(|| calls::make(Caller::HOST, node)).is_err() {
            note!("the host catches a panic");
        }
        foreign::note_strangers();
    }

    pub fn save(&self) -> Saved {
        self.try_save().expect("the program is saveable")
    }

    pub fn try_save(&self) -> Option<Saved> {
        drive::save()
    }

    pub fn load(&self, saved: &Saved, is_new_scheduler: bool) -> Result<Vec<Mismatch>, LoadError> {
        drive::load(saved, is_new_scheduler).expect("the scheduler is free")
    }

    /// The snapshot and all readings.
    pub fn look(&self) -> Vec<String> {
        describe::everything(&home(0).cx())
    }

    /// Lets time run out, shuts down, and checks that nothing is left behind.
    pub fn finish(self) {
        note!("the host finishes");
        memory(|memory| memory.steps = stage::MOST_STEPS);
        for index in 0..2 {
            checks::run_out(index);
            _ = contain(|| drive::drive(index, Drive::DropScheduler));
        }
        scripts::check_undos();
        let stage = stage();
        stage.shelf.clear();
        stage.homes.iter().for_each(|home| home.ledger.clear());
        stage.sync.check_and_clear();
        stage
            .homes
            .iter()
            .for_each(|home| drop(home.handles.take()));
        stage.traps.check_drops();
        Stage::take_down();
    }
}
