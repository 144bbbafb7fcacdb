//! Loads saves that no scheduler wrote, under a good checksum, and plays on from them.
//!
//! Random bytes seldom get past the decoder, so most inputs choose a real save and edit its fields:
//!
//! | bytes | meaning |
//! |---|---|
//! | 0 | which saveable program to play; with 255, the rest is the body itself |
//! | 1 | which of its saves to start from |
//! | 2 | the scheduler to load into: a new one, one with a live scene, or a later version; its budget; and the format |
//! | 3 | after which of the host's calls it saves and loads again |
//! | 4 to 39 | the calls that the host makes after the load |
//! | the rest | edits, of four bytes each |
//!
//! With `SHOW_SAVE=1` it prints the edits and each save.

mod body;
mod format;

use std::sync::OnceLock;

use cotick::save::{LoadError, Save};
use twox_hash::XxHash64;

use crate::generate;
use crate::program::{Drive, Limit, Program};
use crate::trace::{Problem, record};
use crate::tree::interpreter::{Game, RENAMING_VERSION, Saved};
use body::Field;

/// How many bytes of an input come before its edits.
pub const CHOICES: usize = 40;
pub const MAX_EDITS: usize = 16;

const MAGIC: &[u8] = b"cotick";
const NEWEST_FORMAT: u8 = 2;
const SCENES: usize = 32;
const CALLS: u32 = 8;

/// A saveable program, and the saves before its host's calls.
type Scene = (Program, Vec<Saved>);

fn scene(number: usize) -> &'static Scene {
    static MADE: [OnceLock<Scene>; SCENES] = [const { OnceLock::new() }; SCENES];
    MADE[number].get_or_init(|| with_saves(generate::saveable(number as u64)))
}

fn with_saves(program: Program) -> Scene {
    let play = || {
        let game = Game::new(&program);
        let saves = program
            .host
            .iter()
            .map(|node| (game.save(), game.step(node)).0)
            .collect();
        game.finish();
        saves
    };
    let saves: Vec<Saved> = record("a scene", play)
        .unwrap_or_else(|problem| panic!("{problem}"))
        .1;
    // With a wrong envelope or grammar, every input would be refused, and nothing would be found.
    for Saved { save, .. } in &saves {
        let body = fields(save).to_bytes(NEWEST_FORMAT);
        assert_eq!(sealed(NEWEST_FORMAT, &body), save.to_bytes());
    }
    (program, saves)
}

/// Any panic that the program did not plan is a problem, even one that the scheduler would catch.
pub fn check(input: &[u8]) -> Result<(), Problem> {
    let Some(([scene, moment, destination, reloads, calls @ ..], rest)) =
        input.split_first_chunk::<CHOICES>()
    else {
        return Ok(());
    };
    let (program, saves) = self::scene(usize::from(*scene) % SCENES);
    let real = &saves[usize::from(*moment) % saves.len()];
    let mut fields = fields(&real.save);
    rest.as_chunks()
        .0
        .iter()
        .take(MAX_EDITS)
        .for_each(|&edit| fields.edit(edit));
    let format = NEWEST_FORMAT - destination / 128;
    let body = if *scene == 255 {
        rest.to_vec()
    } else {
        fields.to_bytes(format)
    };
    let mut damaged = real.clone();
    match Save::from_bytes(&sealed(format, &body)) {
        Ok(save) => damaged.save = save,
        Err(error) => {
            assert_eq!(error, LoadError::Damaged);
            return Ok(());
        }
    }
    show("loaded", &damaged.save);
    let may_outgrow = Field::of_body(&body).is_near_a_limit();

    let play = || {
        let game = Game::for_damaged_saves(program);
        match destination % 4 {
            0 => {}
            1 => damaged.memory.version += 1,
            2 => damaged.memory.version = RENAMING_VERSION,
            // Many of its scripts have the saved journals, and so stay in place.
            _ => {
                game.load(real, false).expect("a real save loads");
                game.step(&Drive::Tick(u32::from(destination / 4 % 3), None).into());
            }
        }
        match game.load(&damaged, false) {
            Err(LoadError::TooManyTasks { .. }) => return game.finish(),
            other => _ = other.expect("what was read loads"),
        }
        let steps = Some(u32::from(destination / 8 % 8)).filter(|steps| *steps != 0);
        game.step(&Drive::SetBudget(Limit { steps, time: None }).into());
        let reload = |is_new_scheduler| {
            game.look();
            let Some(mut own) = game.try_save() else {
                return assert!(may_outgrow, "the scheduler cannot be saved");
            };
            show("saved", &own.save);
            own.save =
                Save::from_bytes(&own.save.to_bytes()).expect("the scheduler's own save is read");
            game.load(&own, is_new_scheduler)
                .expect("the scheduler's own save loads");
        };
        for (call, index) in generate::saveable_calls(calls, CALLS).iter().zip(0..) {
            if reloads.unbounded_shr(index) & 3 == 3 {
                reload(destination & 64 != 0);
            }
            game.step(call);
        }
        reload(true);
        game.step(&Drive::Tick(1, None).into());
        game.finish();
    };
    record("after a damaged save, it", play).map(drop)
}

fn show(what: &str, save: &Save) {
    if *body::IS_SHOWN {
        eprintln!("{what}: {:?}", fields(save));
    }
}

fn fields(save: &Save) -> Field {
    let bytes = save.to_bytes();
    Field::of_body(&bytes[MAGIC.len() + size_of::<u16>()..bytes.len() - size_of::<u64>()])
}

fn sealed(format: u8, body: &[u8]) -> Vec<u8> {
    let mut bytes = [MAGIC, &[format, 0], body].concat();
    bytes.extend(XxHash64::oneshot(0, &bytes).to_le_bytes());
    bytes
}

/// Makes the real saves now, so that the first input is not charged with their time and coverage.
pub fn prepare() {
    (0..SCENES).for_each(|number| _ = scene(number));
}
