//! A benchmark is a table. Each row has cases, such as one for each runtime, and a case is measured in rounds.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// What one round of a case found. A case fills in only what its table prints.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Sample {
    /// Nanoseconds for each unit or, in a row about memory, bytes.
    pub cost: f64,
    /// The resumes, ticks or tasks that the time and the instructions are divided by.
    pub units: u64,
    /// All cases of a row that give one must give the same in the same round.
    pub checksum: Option<u64>,
    pub bytes: f64,
    pub allocations: u64,
    /// A figure for each tick, or for each minute.
    pub series: Vec<f64>,
    /// How many tasks resumed in each tick of the series.
    pub resumes: Vec<usize>,
}

impl Sample {
    pub fn timed(elapsed: Duration, units: u64, checksum: impl Into<Option<u64>>) -> Self {
        Self {
            units,
            checksum: checksum.into(),
            ..Self::of(elapsed.as_nanos() as f64 / units as f64)
        }
    }

    pub fn of(cost: f64) -> Self {
        Self {
            cost,
            ..Self::default()
        }
    }
}

/// Adds a value to a checksum that depends on the order of its values.
#[inline]
pub fn mix(checksum: u64, value: u64) -> u64 {
    checksum.wrapping_mul(0x100_0000_01b3).wrapping_add(value)
}

/// A case that is set up and warm. Each call plays and measures one more round.
pub type Rounds = Box<dyn FnMut() -> Sample>;

pub struct Case {
    pub name: &'static str,
    /// Sets the case up at a size. Peers keep their state in thread-locals, so a thread can hold one case at a time.
    pub stage: Box<dyn Fn(u32) -> Rounds + Sync>,
    /// Whether its table also counts its instructions.
    pub counted: bool,
    /// Whether callgrind counts each call of `measured` apart, to find the dearest. `callgrind_annotate` cannot add those up.
    pub spikes: bool,
}

impl Case {
    pub fn staged(name: &'static str, stage: impl Fn(u32) -> Rounds + Sync + 'static) -> Self {
        Self {
            name,
            stage: Box::new(stage),
            counted: false,
            spikes: false,
        }
    }

    /// A case that sets itself up anew in each round.
    pub fn new(name: &'static str, run: impl Fn(u32) -> Sample + Copy + Sync + 'static) -> Self {
        Self::staged(name, move |size| Box::new(move || run(size)))
    }

    pub fn counted(self, counted: bool) -> Self {
        Self { counted, ..self }
    }
}

pub struct Row {
    /// What selects it on the command line.
    pub name: &'static str,
    pub title: &'static str,
    /// How many tasks or items its cases have.
    pub size: u32,
    pub cases: Vec<Case>,
}

impl Row {
    pub fn new(
        name: &'static str,
        title: &'static str,
        size: u32,
        cases: impl IntoIterator<Item = Case>,
    ) -> Self {
        Self {
            name,
            title,
            size,
            cases: cases.into_iter().collect(),
        }
    }
}

/// Panics unless these runs, each with the name of its case, have the same checksums round by round.
pub fn compare_checksums<'a>(row: &Row, runs: impl IntoIterator<Item = (&'a str, &'a [Sample])>) {
    let mut expected: Vec<(&str, u64)> = Vec::new();
    for (name, samples) in runs {
        for (round, checksum) in samples.iter().filter_map(|it| it.checksum).enumerate() {
            match expected.get(round) {
                Some(&(first, theirs)) => assert_eq!(
                    checksum, theirs,
                    "in round {round} of `{}`, {name} and {first} have different checksums",
                    row.name
                ),
                None => expected.push((name, checksum)),
            }
        }
    }
}

/// Prints the head of a Markdown table whose first column is text and whose others are numbers.
pub fn print_header(header: &str) {
    println!("| {header} |");
    println!("|---|{}", "--:|".repeat(header.matches('|').count()));
}

pub fn print_row(title: &str, cells: impl IntoIterator<Item = String>) {
    let cells: String = cells.into_iter().map(|it| format!(" {it} |")).collect();
    println!("| {title} |{}", cells.replace("  ", " "));
}
