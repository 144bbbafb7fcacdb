//! Runs the cases of some tables under criterion, which keeps baselines and says whether a change is significant.
//!
//! A time is for 1,000 of the row's units, so its microseconds read as the table's nanoseconds.

use std::env;
use std::process::Command;
use std::time::Duration;

use criterion::{Criterion, SamplingMode};

use crate::harness::options::Result;
use crate::harness::table::{Case, Row};
use crate::measure::Table;

/// Tells a process which case is its own. Each needs a fresh heap, as harness/program.rs explains.
const CASE: &str = "COTICK_BENCH_CASE";

pub fn is_child() -> bool {
    env::var_os(CASE).is_some()
}

pub fn run(tables: [Table; 2]) -> Result {
    let rows = tables.iter().flat_map(|table| &table.rows);
    let timed = rows.filter(|row| !row.title.contains("bytes"));
    for (row, case) in timed.flat_map(|row| row.cases.iter().map(move |case| (row, case))) {
        let id = format!("{}/{}", row.name, case.name);
        match env::var(CASE) {
            Ok(own) if own == id => bench(row, case),
            Ok(_) => {}
            Err(_) => {
                let mut child = Command::new(env::current_exe()?);
                child.args(env::args().skip(1).filter(|arg| arg != "criterion"));
                if !child.env(CASE, &id).status()?.success() {
                    return Err(format!("criterion failed on {id}").into());
                }
            }
        }
    }
    Ok(())
}

fn bench(row: &Row, case: &Case) {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(2))
        .configure_from_args();
    let mut group = criterion.benchmark_group(row.name);
    // It is set up on first use, so that a case which is filtered out costs nothing.
    let mut round = None;
    group
        .sampling_mode(SamplingMode::Flat)
        .bench_function(case.name, |bencher| {
            let round = round.get_or_insert_with(|| (case.stage)(row.size));
            bencher.iter_custom(|rounds| {
                Duration::from_secs_f64((0..rounds).map(|_| round().cost * 1e-6).sum())
            });
        });
}
