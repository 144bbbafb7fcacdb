//! Runs a case in a process of its own, by the clock or under callgrind.
//!
//! On a shared heap, a runtime would inherit the fragments that the last one left, and could be several times slower
//! for coming later.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use serde::de::DeserializeOwned;

use super::options::Result;
use super::table::{Case, Row, Sample};

/// The function of meter.rs in which callgrind counts.
const COUNTED: &str = "*::meter::counted";

/// A build of a benchmark.
pub struct Program {
    pub path: PathBuf,
    /// The word that selects a table, if the benchmark has several.
    pub table: Option<&'static str>,
    /// What the names of its callgrind files begin with.
    pub label: String,
}

/// What callgrind found in one round.
pub struct Count {
    pub sample: Sample,
    /// Instructions for each unit.
    pub instructions: f64,
    /// The instructions of the dearest call of `measured`, if the case asks for [`spikes`](Case::spikes).
    pub dearest: f64,
}

impl Program {
    pub fn run(&self, row: &Row, case: &Case, rounds: u32) -> Result<Vec<Sample>> {
        self.run_with(Command::new(&self.path), row, case, rounds)
    }

    pub fn count(&self, row: &Row, case: &Case) -> Result<Count> {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("callgrind");
        fs::create_dir_all(&folder)?;
        let file = folder.join(format!("{}.{}.{}", self.label, row.name, case.name));
        // Only on x86-64 can meter.rs turn the instrumentation on.
        let from_start = if env::consts::ARCH == "x86_64" {
            "no"
        } else {
            "yes"
        };
        let mut valgrind = Command::new("valgrind");
        valgrind
            .args(["--quiet", "--tool=callgrind", "--collect-atstart=no"])
            .arg(format!("--instr-atstart={from_start}"))
            .arg(format!("--toggle-collect={COUNTED}"))
            .arg(format!("--callgrind-out-file={}", file.display()));
        if case.spikes {
            valgrind.args([&format!("--dump-after={COUNTED}"), "--combine-dumps=yes"]);
        }
        valgrind.arg(&self.path);
        let sample = self.run_with(valgrind, row, case, 1)?.remove(0);

        let dumps: Vec<f64> = (fs::read_to_string(&file)?.lines())
            .filter_map(|line| line.strip_prefix("totals: ")?.parse().ok())
            .collect();
        let total: f64 = dumps.iter().sum();
        assert!(total > 0.0, "callgrind did not find `{COUNTED}`");
        Ok(Count {
            instructions: total / sample.units as f64,
            dearest: dumps.into_iter().fold(0.0, f64::max),
            sample,
        })
    }

    fn run_with(
        &self,
        mut command: Command,
        row: &Row,
        case: &Case,
        rounds: u32,
    ) -> Result<Vec<Sample>> {
        command.args(self.table).args([case.name, "--here"]);
        run_row(&mut command, row, rounds)
    }
}

/// Has a benchmark run a row, and reads the JSON that it prints.
pub fn run_row<T: DeserializeOwned>(command: &mut Command, row: &Row, rounds: u32) -> Result<T> {
    command.args([row.name, "--bench"]);
    command.args(["--size", &row.size.to_string()]);
    command.args(["--rounds", &rounds.to_string()]);
    Ok(serde_json::from_str(&output(command)?)?)
}

pub fn output(command: &mut Command) -> Result<String> {
    match command.stderr(Stdio::inherit()).output() {
        Ok(output) if output.status.success() => Ok(String::from_utf8(output.stdout)?),
        Ok(output) => Err(format!("{command:?} failed with {}", output.status).into()),
        Err(error) => Err(format!("cannot start {:?}: {error}", command.get_program()).into()),
    }
}
