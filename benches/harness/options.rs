//! The command line of a table.

use std::ffi::OsStr;
use std::num::NonZeroU32;
use std::process::ExitCode;
use std::{error, mem};

use pico_args::Arguments;

use super::table::Row;

pub type Result<T = ()> = std::result::Result<T, Box<dyn error::Error>>;

/// Runs a benchmark, and prints `usage` with its error.
pub fn main(usage: &str, run: fn(Arguments) -> Result) -> ExitCode {
    let mut args = Arguments::from_env();
    // Only `cargo bench` passes `--bench`. `cargo test --all-targets` does not, and should measure nothing.
    if args.contains("--bench")
        && let Err(error) = run(args)
    {
        eprintln!("error: {error}\n\n{usage}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

pub struct Options {
    pub rounds: Option<u32>,
    /// Whether to run one case in this process, and print its samples.
    pub here: bool,
}

impl Options {
    /// Takes all that is left of `args`. Keeps the rows and cases that its words name, or all where they name none.
    pub fn parse(mut args: Arguments, rows: &mut Vec<Row>) -> Result<Self> {
        let rounds: Option<NonZeroU32> = args.opt_value_from_str("--rounds")?;
        let size: Option<NonZeroU32> = args.opt_value_from_str("--size")?;
        let here = args.contains("--here");
        let words = args.finish();

        let row_names: Vec<_> = rows.iter().map(|row| row.name).collect();
        let cases = rows.iter().flat_map(|row| &row.cases);
        let mut case_names: Vec<_> = cases.map(|case| case.name).collect();
        case_names.sort_unstable();
        case_names.dedup();
        let is_known = |word: &OsStr| row_names.iter().chain(&case_names).any(|it| word == *it);
        if let Some(word) = words.iter().find(|word| !is_known(word)) {
            let (rows, cases) = (row_names.join(" "), case_names.join(" "));
            return Err(
                format!("{word:?} is no row or case\nrows:  {rows}\ncases: {cases}").into(),
            );
        }

        let is_named = |name: &str| words.iter().any(|word| word == name);
        let keeps = |name, kind: &[&str]| is_named(name) || !kind.iter().any(|it| is_named(it));
        rows.retain_mut(|row| {
            row.size = size.map_or(row.size, NonZeroU32::get);
            row.cases.retain(|case| keeps(case.name, &case_names));
            keeps(row.name, &row_names) && !row.cases.is_empty()
        });
        if rows.is_empty() {
            return Err("none of those rows has one of those cases".into());
        }
        Ok(Self {
            rounds: rounds.map(NonZeroU32::get),
            here,
        })
    }

    /// Does what `--here` asks for. [`Program`](super::program::Program) reads the output.
    pub fn run_here(&self, rows: &[Row]) -> Result {
        let [Row { size, cases, .. }] = rows else {
            return Err("--here takes one row".into());
        };
        let [case] = &cases[..] else {
            return Err("--here takes one case".into());
        };
        let mut round = (case.stage)(*size);
        let samples: Vec<_> = (0..self.rounds.unwrap_or(1)).map(|_| round()).collect();
        println!("{}", serde_json::to_string(&samples)?);
        // The process is about to end, and dropping a million tasks takes a while.
        mem::forget(round);
        Ok(())
    }
}
