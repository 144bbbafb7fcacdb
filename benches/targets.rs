//! The working tree beside the latest release, koryto and tokio: in one process, in CPU time, and taking turns.

#![allow(
    dead_code,
    reason = "the `tables` benchmark uses the rest of the shared modules"
)]

mod harness;
mod scenes;
mod workloads;

/// The source that runs the working tree, compiled against the release.
#[path = "."]
#[allow(clippy::duplicate_mod)]
mod release {
    use cotick_release as cotick;

    #[path = "scenes/on_cotick.rs"]
    pub mod scenes;
    #[path = "workloads/runtimes/on_cotick.rs"]
    pub mod workloads;
}

use std::collections::BTreeMap;
use std::process::{Command, ExitCode};
use std::sync::mpsc;
use std::{env, mem, thread};

use pico_args::Arguments;

use harness::numbers::{number, quantile};
use harness::options::{self, Options, Result};
use harness::program::{Program, run_row};
use harness::table::{Row, Sample, compare_checksums, print_header, print_row};
use scenes::on_cotick::{OnCotick, Resuming};
use scenes::on_peers::OnPeer;
use scenes::scene::{BLEND, Role, Scene, Twist};
use workloads::Workload;
use workloads::runtimes::{koryto::Koryto, on_cotick::Cotick, tokio::Tokio};

const USAGE: &str = "\
usage: cargo bench --bench targets -- [ROW...] [RUNTIME...] [OPTION...]

Naming no row or no runtime selects all.

--rounds N    take the best of N rounds, not of 30
--size N      give each row N tasks
--callgrind   count the instructions of one round, and keep the files for callgrind_annotate
--here        run one row on one runtime in this process, for a profiler";

const RUNTIMES: [&str; 4] = ["cotick", "release", "koryto", "tokio"];

#[rustfmt::skip]
fn rows() -> Vec<Row> {
    vec![
        scene("busy", "a step and `wait(1)`", Scene::busy(Twist::None)),
        scene("aged", "the same, after each task was replaced five times", Scene::busy(Twist::Aged)),
        scene("budget", "the same, for a resume, under a step budget that is too small", Scene::busy(Twist::Overloaded)),
        scene("guard", "a guard", Scene::of(&[Role::Guard])),
        scene("first-of", "`first_of` an `until` and two long waits", Scene::of(&[Role::FirstOf])),
        scene("tween", "a tween", Scene::of(&[Role::Tween])),
        scene("blend", "the blend", Scene::of(&BLEND)),
        workload("sleep", "a tick of 100 among a million sleepers", 1_000_000, Workload::Sleep),
        workload("cancel", "cancel one of 100,000 sleepers", 100_000, Workload::Cancel),
        workload("unordered", "a wait among 10,000 in a `FuturesUnordered`", 10_000, Workload::Unordered),
        workload("bytes", "bytes of one of 100,000 sleepers, beyond its future", 100_000, Workload::Overhead),
    ]
}

fn scene(name: &'static str, title: &'static str, scene: Scene) -> Row {
    use release::scenes as old;
    let mut cases = vec![
        scenes::case::<OnCotick<Resuming>>("cotick", scene),
        scenes::case::<old::OnCotick<old::Resuming>>("release", scene),
    ];
    if scene.twist != Twist::Overloaded {
        cases.push(scenes::case::<OnPeer<koryto::Koryto>>("koryto", scene));
        cases.push(scenes::case::<OnPeer<Tokio>>("tokio", scene));
    }
    Row::new(name, title, 10_000, cases)
}

fn workload(name: &'static str, title: &'static str, size: u32, workload: Workload) -> Row {
    let mut cases = vec![
        workloads::case::<Cotick>("cotick", workload),
        workloads::case::<release::workloads::Cotick>("release", workload),
        workloads::case::<Tokio>("tokio", workload),
    ];
    if workload != Workload::Unordered {
        cases.push(workloads::case::<Koryto>("koryto", workload));
    }
    Row::new(name, title, size, cases)
}

fn main() -> ExitCode {
    options::main(USAGE, run)
}

fn run(mut args: Arguments) -> Result {
    let (callgrind, is_child) = (args.contains("--callgrind"), args.contains("--take-turns"));
    let mut rows = rows();
    let options = Options::parse(args, &mut rows)?;
    let rounds = options.rounds.unwrap_or(30);
    if options.here {
        return options.run_here(&rows);
    }
    if is_child {
        println!("{}", serde_json::to_string(&take_turns(&rows[0], rounds))?);
        return Ok(());
    }

    let unit = if callgrind { "Instructions" } else { "ns" };
    print_header(&format!(
        "{unit} | {} | release ÷ cotick",
        RUNTIMES.join(" | ")
    ));
    for row in &rows {
        let runs = match callgrind {
            true if row.name == "bytes" => continue,
            true => count(row)?,
            false => time(row, rounds)?,
        };
        compare_checksums(row, runs.iter().map(|(name, run)| (&name[..], &run[..])));
        let best = RUNTIMES.map(|name| {
            let samples = runs.get(name).into_iter().flatten();
            quantile(samples.map(|sample| sample.cost), 0.0)
        });
        print_row(
            row.title,
            best.into_iter().chain([best[1] / best[0]]).map(number),
        );
    }
    if callgrind {
        eprintln!(
            "\nThe files are {}/callgrind/targets.ROW.RUNTIME",
            env!("CARGO_TARGET_TMPDIR")
        );
    }
    Ok(())
}

/// The samples of each runtime.
type Runs = BTreeMap<String, Vec<Sample>>;

/// Gives each runtime one sample, whose cost is in instructions.
fn count(row: &Row) -> Result<Runs> {
    let program = Program {
        path: env::current_exe()?,
        table: None,
        label: "targets".into(),
    };
    let mut runs = Runs::new();
    for case in &row.cases {
        let mut count = program.count(row, case)?;
        count.sample.cost = count.instructions;
        runs.insert(case.name.into(), vec![count.sample]);
    }
    Ok(runs)
}

/// Has the runtimes take turns in a new process, so that no row inherits the heap of an earlier one.
fn time(row: &Row, rounds: u32) -> Result<Runs> {
    let mut child = Command::new(env::current_exe()?);
    child
        .args(row.cases.iter().map(|case| case.name))
        .arg("--take-turns");
    // glibc raises these two whenever a large block is freed, so a runtime would gain from what an earlier one did.
    // They are fixed at the greatest values that they can rise to.
    child.env("MALLOC_MMAP_THRESHOLD_", (32 << 20).to_string());
    child.env("MALLOC_TRIM_THRESHOLD_", (64 << 20).to_string());
    run_row(&mut child, row, rounds)
}

/// Plays the rounds of a row, with a thread for each runtime. Only one runs at a time, and all on the same core.
///
/// glibc gives each thread an arena of its own, so a crowd's memory is aged only by what that runtime did.
fn take_turns(row: &Row, rounds: u32) -> Runs {
    let core = core_affinity::get_core_ids().and_then(|mut cores| cores.pop());
    thread::scope(|scope| {
        let mut players = Vec::new();
        for case in &row.cases {
            let (start_round, turns) = mpsc::sync_channel(1);
            let (report, samples) = mpsc::sync_channel(1);
            scope.spawn(move || {
                core.map(core_affinity::set_for_current);
                let mut round = (case.stage)(row.size);
                report.send(round()).expect("the first thread listens");
                for () in turns {
                    report.send(round()).expect("the first thread listens");
                }
                // The process is about to end, and dropping a million tasks takes a while.
                mem::forget(round);
            });
            let first = samples.recv().expect("the runtime is set up");
            players.push((case.name, start_round, samples, vec![first]));
        }
        for _ in 1..rounds {
            for (_, start_round, samples, run) in &mut players {
                start_round
                    .send(())
                    .expect("the runtime waits for its turn");
                run.push(samples.recv().expect("the runtime plays its round"));
            }
            // So that no runtime always follows the same other one. The last stays last, or it would play twice in
            // a row, and find its caches warm.
            let last = players.len() - 1;
            players[..last].reverse();
        }
        let runs = players
            .into_iter()
            .map(|(name, _, _, run)| (name.into(), run));
        runs.collect()
    })
}
