//! Prints the tables of docs/benchmarks.md, or runs the comparisons with other runtimes under criterion.

// builds.rs sets this for `--beside-release`.
#[cfg(on_release)]
extern crate cotick_release as cotick;

#[path = "../harness/mod.rs"]
mod harness;
#[allow(dead_code, reason = "some scenes are only for the `targets` benchmark")]
#[path = "../scenes/mod.rs"]
mod scenes;
#[allow(
    dead_code,
    reason = "some workloads are only for the `targets` benchmark"
)]
#[path = "../workloads/mod.rs"]
mod workloads;

mod builds;
mod chart;
#[cfg(not(on_release))]
mod choose;
mod compare;
mod frames;
mod game;
mod generators;
mod growth;
mod measure;
mod memory;
mod messages;
#[cfg(feature = "save")]
mod saving;
mod stalls;
mod statistics;

use std::fs;
use std::process::ExitCode;

use pico_args::Arguments;

use harness::options::{self, Options, Result};
use measure::Table;

const USAGE: &str = "\
usage: cargo bench --bench tables -- TABLE [ROW...] [CASE...] [OPTION...]
       cargo bench --bench tables -- criterion [criterion's arguments]

A case is a runtime or a variant. Naming no row or no case selects all.

--rounds N         time each case in N processes
--size N           give each row N tasks or items
--beside-release   also measure the latest release. Its figure follows in brackets, if it is another.
                   A figure that is over 15% greater than the release's is bold
--chart FILE.svg   draw the table `runtimes`. The path starts from benches/
--here             run one case of one row in this process, for a profiler";

fn tables() -> Vec<Table> {
    vec![
        compare::scenes(),
        #[cfg(not(on_release))]
        choose::table(),
        compare::debug(),
        compare::runtimes(),
        compare::mixed(),
        frames::ticks(),
        frames::overload(),
        memory::size(),
        memory::hour(),
        frames::pause(),
        growth::growth(),
        growth::peaks(),
        growth::effects(),
        #[cfg(feature = "save")]
        saving::costs(),
        #[cfg(feature = "save")]
        saving::sizes(),
        #[cfg(all(feature = "save", not(on_release)))]
        saving::watching(),
        #[cfg(all(feature = "save", not(on_release)))]
        growth::scripts(),
        messages::table(),
        stalls::table(),
    ]
}

fn main() -> ExitCode {
    options::main(USAGE, run)
}

fn run(mut args: Arguments) -> Result {
    let name = args.subcommand()?.unwrap_or_default();
    let is_plain = name.is_empty() && args.clone().finish().is_empty();
    if is_plain || name == "criterion" || statistics::is_child() {
        return statistics::run([compare::runtimes(), messages::table()]);
    }
    let beside_release = args.contains("--beside-release");
    let chart: Option<String> = args.opt_value_from_str("--chart")?;
    let Some(mut table) = tables().into_iter().find(|table| table.name == name) else {
        let names: Vec<_> = tables().iter().map(|table| table.name).collect();
        let hint = "those on saving need `--features save`";
        return Err(format!("{name:?} is no table; {hint}\ntables: {}", names.join(" ")).into());
    };
    if chart.is_some() && table.name != "runtimes" {
        return Err("--chart draws only the table `runtimes`".into());
    }
    let options = Options::parse(args, &mut table.rows)?;
    if options.here {
        return options.run_here(&table.rows);
    }
    if table.rounds > 0 {
        table.rounds = options.rounds.unwrap_or(table.rounds);
    }
    let results = table.print(beside_release)?;
    if let Some(path) = chart {
        fs::write(path, chart::draw(&compare::panels(&table, &results)))?;
    }
    Ok(())
}
