//! Measures the rows of a table, and prints them.

use std::collections::HashMap;

use crate::builds::{self, Profile};
use crate::harness::numbers::{number, quantile};
use crate::harness::options::Result;
use crate::harness::program::{Count, Program};
use crate::harness::table::{Row, Sample, compare_checksums, print_header, print_row};

pub struct Table {
    pub name: &'static str,
    /// The titles of the columns, with `|` between them.
    pub header: &'static str,
    pub rows: Vec<Row>,
    /// A row's figures, for all columns but the first.
    pub cells: fn(&Results) -> Vec<f64>,
    /// In how many fresh processes each case runs by the clock.
    pub rounds: u32,
    /// How many samples each of those processes takes.
    pub samples: u32,
    /// A cell has a figure for each of these.
    pub profiles: &'static [Profile],
}

/// What one program found for the cases of a row. A figure that was not measured is NaN.
#[derive(Default)]
pub struct Results {
    pub size: f64,
    /// The samples of each process.
    runs: HashMap<&'static str, Vec<Vec<Sample>>>,
    counts: HashMap<&'static str, Count>,
}

impl Results {
    pub fn samples(&self, case: &str) -> impl Iterator<Item = &Sample> + use<'_> {
        self.runs.get(case).into_iter().flatten().flatten()
    }

    /// The median cost in the process where that was lowest. The machine's noise only ever adds time.
    pub fn best(&self, case: &str) -> f64 {
        let median = |run: &Vec<Sample>| quantile(run.iter().map(|sample| sample.cost), 0.5);
        quantile(self.runs.get(case).into_iter().flatten().map(median), 0.0)
    }

    pub fn counted(&self, case: &str, figure: fn(&Count) -> f64) -> f64 {
        self.counts.get(case).map_or(f64::NAN, figure)
    }

    pub fn instructions(&self, case: &str) -> f64 {
        self.counted(case, |count| count.instructions)
    }

    fn all_runs(&self) -> impl Iterator<Item = (&str, &[Sample])> {
        let timed = self
            .runs
            .iter()
            .flat_map(|(&name, runs)| runs.iter().map(move |run| (name, &run[..])));
        let counted = self
            .counts
            .iter()
            .map(|(&name, count)| (name, std::slice::from_ref(&count.sample)));
        timed.chain(counted)
    }
}

impl Table {
    pub fn new(
        name: &'static str,
        header: &'static str,
        rounds: u32,
        rows: impl IntoIterator<Item = Row>,
        cells: fn(&Results) -> Vec<f64>,
    ) -> Self {
        Self {
            name,
            header,
            rows: rows.into_iter().collect(),
            cells,
            rounds,
            samples: 1,
            profiles: &[Profile::Bench],
        }
    }

    /// Measures and prints row by row. Gives the working tree's results for each row, in the first profile.
    pub fn print(&self, beside_release: bool) -> Result<Vec<Results>> {
        let versions: &[bool] = if beside_release {
            &[false, true]
        } else {
            &[false]
        };
        let mut programs = Vec::new();
        for &profile in self.profiles {
            for &on_release in versions {
                programs.push(builds::program(self.name, profile, on_release)?);
            }
        }
        print_header(self.header);
        let print = |row: &Row| {
            let mut results = self.measure(row, &programs)?;
            let figures: Vec<_> = results.iter().map(self.cells).collect();
            let cell = |column: usize| {
                let by_profile = figures
                    .chunks(versions.len())
                    .map(|pair| beside(pair[0][column], pair[pair.len() - 1][column]));
                let texts: Vec<_> = by_profile.filter(|text| !text.is_empty()).collect();
                texts.join(" / ")
            };
            print_row(row.title, (0..figures[0].len()).map(cell));
            Ok(results.remove(0))
        };
        self.rows.iter().map(print).collect()
    }

    /// The cases and the programs take turns, so that a slow spell of the machine falls on all of them.
    fn measure(&self, row: &Row, programs: &[Program]) -> Result<Vec<Results>> {
        let mut all: Vec<Results> = programs.iter().map(|_| Results::default()).collect();
        for _ in 0..self.rounds {
            for case in &row.cases {
                for (program, results) in programs.iter().zip(&mut all) {
                    let run = program.run(row, case, self.samples)?;
                    results.runs.entry(case.name).or_default().push(run);
                }
            }
        }
        for (program, results) in programs.iter().zip(&mut all) {
            results.size = row.size.into();
            for case in row.cases.iter().filter(|case| case.counted) {
                results.counts.insert(case.name, program.count(row, case)?);
            }
        }
        compare_checksums(row, all.iter().flat_map(Results::all_runs));
        Ok(all)
    }
}

fn beside(tree: f64, release: f64) -> String {
    match (number(tree), number(release)) {
        (ours, theirs) if ours == theirs => ours,
        (ours, theirs) if tree > 1.15 * release => format!("**{ours}** ({theirs})"),
        (ours, theirs) => format!("{ours} ({theirs})"),
    }
}
