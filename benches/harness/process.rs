//! Runs each measurement in a process of its own.
//!
//! In one process, a runtime would inherit the heap as the last one fragmented it, and a second run of a growing
//! table would find its pages already mapped. A child prints its result as one line of whole numbers.

use std::env;
use std::process::{Command, Stdio};

/// Runs this program with the words of `job`, and gives the numbers that it passed to [`answer`].
pub fn run(job: &str) -> Vec<u64> {
    let output = Command::new(env::current_exe().expect("the program knows its path"))
        .args(job.split(' '))
        .stderr(Stdio::inherit())
        .output()
        .expect("the program can start itself");
    assert!(output.status.success(), "`{job}` failed: {}", output.status);
    let text = String::from_utf8_lossy(&output.stdout);
    text.split_whitespace()
        .map(|word| word.parse().expect("a child prints numbers"))
        .collect()
}

pub fn answer(numbers: &[u64]) {
    let words: Vec<_> = numbers.iter().map(u64::to_string).collect();
    println!("{}", words.join(" "));
}
