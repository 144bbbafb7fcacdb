//! Saving, inspecting and loading at any point leave the same future.

use std::ops::Range;

use cotick::save::Save;
use fastrand::Rng;

use crate::allowed::without_new_readings;
use crate::program::Program;
use crate::trace::{self, Problem, Trace, record, same};
use crate::tree::interpreter::{Game, Saved};

const LOADS: usize = 10;

/// The state before one of the host's calls, and which events that call gave.
struct Point {
    saved: Saved,
    look: Vec<String>,
    events: Range<usize>,
}

/// Plays a saveable program while saving before each of the host's calls. Then it jumps from save to
/// save, and plays on a little from each. With `foreign`, it loads another build's saves of those moments.
pub fn check(
    program: &Program,
    unwatched: &Trace,
    foreign: Option<&[Vec<u8>]>,
) -> Result<(), Problem> {
    let what = match foreign {
        None => "with saves and loads, it",
        Some(_) => "with the release's saves, it",
    };
    let differ = |how: &str, expected: &[String], found: &[String]| {
        let [expected, found] = [expected, found].map(|events| match foreign {
            None => events.to_vec(),
            Some(_) => without_new_readings(events),
        });
        same(&format!("{what} differs (+) {how}"), &expected, &found)
    };
    let play = || {
        let game = Game::new(program);
        let mut points = Vec::new();
        for node in program.host.iter() {
            let (saved, look, start) = (game.save(), game.look(), trace::len());
            game.step(node);
            points.push(Point {
                saved,
                look,
                events: start..trace::len(),
            });
        }
        let watched = trace::with(|trace| trace.events.clone());
        let expected = &unwatched.events[..watched.len().min(unwatched.events.len())];
        differ("before any load", expected, &watched)?;

        let (mut dice, mut at) = (Rng::with_seed(0), points.len());
        for _ in (0..LOADS).filter(|_| !points.is_empty()) {
            at = match dice.bool() {
                true => at.saturating_sub(dice.usize(1..8)),
                false => dice.usize(..points.len()),
            };
            let (mut saved, from) = (points[at].saved.clone(), at);
            if foreign.is_some() || dice.bool() {
                let bytes =
                    foreign.map_or_else(|| saved.save.to_bytes(), |saves| saves[at].clone());
                saved.save = Save::from_bytes(&bytes).expect("a save is read");
            }
            let mismatches = game.load(&saved, dice.u8(..4) == 0).expect("a save loads");
            assert_eq!(
                mismatches,
                [],
                "loading the save before the host's call {at}"
            );

            let is_watched = dice.bool();
            while at < points.len() && dice.u8(..10) != 0 {
                let (point, start) = (&points[at], trace::len());
                let tell = |mut problem: Problem| {
                    problem.details +=
                        &format!("loaded before the host's call {from}, and now at {at}\n");
                    problem
                };
                if is_watched || dice.u8(..8) == 0 {
                    differ("in a snapshot", &point.look, &game.look()).map_err(tell)?;
                    // The same calls give the same bytes only within a release.
                    let is_equal = game.save().save.to_bytes() == point.saved.save.to_bytes();
                    assert!(
                        is_equal || foreign.is_some(),
                        "other bytes at call {at}, loaded at {from}"
                    );
                }
                game.step(&program.host[at]);
                let found = trace::with(|trace| trace.events[start..].to_vec());
                differ("after a load", &watched[point.events.clone()], &found).map_err(tell)?;
                at += 1;
            }
        }
        game.finish();
        Ok(())
    };
    record(what, play)?.1
}
