//! What scripts cost to run, save and load.

mod jobs;
mod scenes;

use crate::harness::table::{Case, Row, Sample};
use crate::measure::Table;
use jobs::JOBS;
use scenes::SCENES;

const SCRIPTS: u32 = 1_000;

/// An ordinary task cannot be saved, so it takes part only where `with_plain` says so.
fn scenes(with_plain: bool) -> impl Iterator<Item = &'static str> {
    SCENES
        .into_iter()
        .filter(move |&scene| with_plain || scene != "plain")
}

pub fn costs() -> Table {
    let rows = JOBS.map(|job| {
        let case = |scene| Case::new(scene, move |crowd| job.run(scene, crowd)).counted(true);
        Row::new(
            job.name,
            job.title,
            SCRIPTS,
            scenes(job.name == "resume").map(case),
        )
    });
    let header = "Job | Instructions: a `repeat` of `wait(1)` | a pending `until` | the guard | the guard as an ordinary \
                  task | ns: `repeat` | `until` | guard | ordinary";
    Table::new("saving", header, 5, rows, |results| {
        let instructions = SCENES.map(|scene| results.instructions(scene));
        [instructions, SCENES.map(|scene| results.best(scene))].concat()
    })
}

/// Rollback's worst frame, for scripts that watch with `until` and with `each_tick`.
#[cfg(not(on_release))]
pub fn watching() -> Table {
    let row = |name, title, scenes: [&'static str; 2]| {
        let case =
            |name, scene| Case::new(name, move |crowd| JOBS[6].run(scene, crowd)).counted(true);
        Row::new(
            name,
            title,
            SCRIPTS,
            [case("until", scenes[0]), case("each_tick", scenes[1])],
        )
    };
    let rows = [
        row(
            "guard",
            "the guard, who takes a step in every third tick",
            ["guard", "watchful guard"],
        ),
        row(
            "sentry",
            "a guard who stands still",
            ["sentry", "watchful sentry"],
        ),
    ];
    let header = "Rollback's worst frame | Instructions: `until` | `each_tick` | ns: `until` | `each_tick` | `each_tick` ÷ `until`";
    Table::new("saving-watch", header, 9, rows, |results| {
        let [until, each_tick] = ["until", "each_tick"].map(|case| results.best(case));
        let instructions = ["until", "each_tick"].map(|case| results.instructions(case));
        [&instructions[..], &[until, each_tick, each_tick / until]].concat()
    })
}

pub fn sizes() -> Table {
    let rows =
        [("saved", "in a save", 0), ("heap", "on the heap", 1)].map(|(name, title, part)| {
            let case = |scene| {
                Case::new(scene, move |crowd| {
                    Sample::of(jobs::sizes(scene, crowd)[part] / f64::from(crowd))
                })
            };
            Row::new(name, title, SCRIPTS, scenes(name == "heap").map(case))
        });
    let header = "Bytes | `repeat` | `until` | guard | ordinary";
    Table::new("saving-size", header, 1, rows, |results| {
        SCENES.map(|scene| results.best(scene)).into()
    })
}
