//! Prints what an entity costs in each frame of a Bevy app, in instructions: for a plain system, bevy_defer,
//! bevy_flurx and bevy_cotick. It needs valgrind.
//!
//! Each case runs in a process of its own under callgrind, once with entities and once without. The difference
//! leaves out what an empty app costs.

mod cases;

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use cases::{Case, ROWS};

const ENTITIES: u32 = 1_000;
const WARM_UP_FRAMES: u32 = 120;
const FRAMES: u32 = 240;

fn main() {
    let numbers = Vec::from_iter(env::args().filter_map(|it| it.parse::<usize>().ok()));
    match numbers[..] {
        [row, column, entities] => play(ROWS[row].1[column].unwrap(), entities as u32),
        _ => print_table(),
    }
}

/// Prints how many times the entities have acted.
fn play(case: Case, entities: u32) {
    let (mut app, mut frame) = case(entities);
    (0..WARM_UP_FRAMES).for_each(|_| frame(&mut app));
    let before = cases::acts(&mut app);
    counted(&mut || (0..FRAMES).for_each(|_| frame(&mut app)));
    print!("{}", cases::acts(&mut app) - before);
}

/// callgrind finds this function by name.
#[inline(never)]
fn counted(work: &mut dyn FnMut()) {
    std::hint::black_box(work)();
}

fn print_table() {
    println!("| work | a system | bevy_defer | bevy_flurx | bevy_cotick |\n|---|--:|--:|--:|--:|");
    for (row, (title, cases)) in ROWS.iter().enumerate() {
        let mut first_acts = None;
        let cells = (0..cases.len()).map(|column| {
            cases[column]?;
            let [(empty, _), (full, acts)] = [0, ENTITIES].map(|it| count(row, column, it));
            // The libraries round a cooldown to whole frames in different ways.
            let expected = *first_acts.get_or_insert(acts);
            assert!(
                (acts - expected).abs() <= expected / 16.0,
                "{title}: {acts} acts, not {expected}"
            );
            let cost = (full - empty) / f64::from(ENTITIES * FRAMES);
            Some(format!("{cost:.*} ", usize::from(cost < 10.0)))
        });
        let cells = Vec::from_iter(cells.map(Option::unwrap_or_default));
        println!("| {title} | {}|", cells.join("| "));
    }
}

/// The instructions of a case, and its acts.
fn count(row: usize, column: usize, entities: u32) -> (f64, f64) {
    let name = format!("bevy.{row}.{column}.{entities}");
    let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    let output = Command::new("valgrind")
        .args([
            "--quiet",
            "--tool=callgrind",
            "--toggle-collect=costs::counted",
        ])
        .arg(format!("--callgrind-out-file={}", file.display()))
        .arg(env::current_exe().expect("the program knows its path"))
        .args([row, column, entities as usize].map(|it| it.to_string()))
        .output()
        .expect("valgrind is installed");
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let profile = fs::read_to_string(file).expect("callgrind wrote it");
    let total = profile.lines().find_map(|it| it.strip_prefix("summary: "));
    let number = |text: &str| text.parse::<f64>().expect("it is a number");
    (
        number(total.expect("a profile has a summary")),
        number(&String::from_utf8_lossy(&output.stdout)),
    )
}
