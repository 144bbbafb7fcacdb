//! Compares the working tree with the release, on seeded programs or on a fuzzer's input.

mod worker;

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::time::Duration;
use std::{env, fs};

use cotick_programs::{Problem, Program, generate, shrink};
use worker::Worker;

const COMMAND: &str = "cargo run -p cotick-programs --features release --";
const DEFAULT_SEEDS: u64 = 1000;
const MOST_FAILURES: usize = 20;

const PATIENCE: Duration = Duration::from_secs(60);
/// A hang is shrunk by waiting this long many times.
const PATIENCE_IN_SHRINKING: Duration = Duration::from_secs(4);

/// A long run fails if the allowed differences leave less of its events to compare than this.
const LEAST_SHARE: f64 = 0.6;

fn main() -> ExitCode {
    let words = Vec::from_iter(env::args().skip(1));
    let numbers: Option<Vec<u64>> = words.iter().map(|word| word.parse().ok()).collect();
    let has_passed = match (numbers.as_deref(), &words[..]) {
        (Some([]), _) => run_seeds(DEFAULT_SEEDS, 0),
        (Some(&[count]), _) => run_seeds(count, 0),
        (Some(&[count, first]), _) => run_seeds(count, first),
        (_, [word]) if word == worker::FLAG => worker::serve(),
        (_, [path]) if let Ok(bytes) = fs::read(path) => run_file(path, &bytes),
        _ => {
            eprintln!("usage: {COMMAND} [SEEDS [FIRST_SEED] | FUZZER_INPUT_FILE]");
            return ExitCode::from(2);
        }
    };
    ExitCode::from(u8::from(!has_passed))
}

/// Lists the seeds that fail, and explains the shortest program among them.
fn run_seeds(count: u64, first: u64) -> bool {
    let (mut worker, mut stops) = (Worker::default(), BTreeMap::new());
    let (mut events, mut compared, mut failures) = (0, 0, Vec::new());
    for seed in first..first.saturating_add(count) {
        let program = generate::from_seed(seed);
        match worker.compare(&program, PATIENCE) {
            Ok(agreement) => {
                (events, compared) = (events + agreement.events, compared + agreement.compared);
                if let Some(allowed) = agreement.stopped_by {
                    *stops.entry(allowed).or_insert(0) += 1;
                }
            }
            Err(problem) => {
                println!("seed {seed}: {}", problem.summary());
                failures.push((seed, program, problem));
                if failures.len() == MOST_FAILURES {
                    break;
                }
            }
        }
    }
    let shortest = failures
        .into_iter()
        .min_by_key(|(_, program, _)| program.nodes().len());
    if let Some((seed, program, problem)) = shortest {
        println!("\nShrinking seed {seed}. To repeat it: {COMMAND} 1 {seed}");
        explain(&mut worker, program, problem);
        return false;
    }
    println!(
        "{count} programs agree with the release, in the {compared} of their {events} events that were compared"
    );
    for (allowed, programs) in stops {
        println!("{programs:>7} were compared up to {allowed:?}");
    }
    let is_enough = count < 500 || compared as f64 >= LEAST_SHARE * events as f64;
    if !is_enough {
        println!("too little was compared");
    }
    is_enough
}

fn run_file(path: &str, bytes: &[u8]) -> bool {
    let (mut worker, program) = (Worker::default(), generate::from_bytes(bytes));
    let Err(problem) = worker.compare(&program, PATIENCE) else {
        println!("{program}\n{path} passes");
        return true;
    };
    println!("{path} fails");
    explain(&mut worker, program, problem);
    false
}

fn explain(worker: &mut Worker, program: Program, mut problem: Problem) {
    let small = shrink::shrink(program, |program| {
        match worker.compare(program, PATIENCE_IN_SHRINKING) {
            Err(found) if found.kind == problem.kind => {
                problem = found;
                true
            }
            _ => false,
        }
    });
    print!("\n{small}\n{problem}");
}
