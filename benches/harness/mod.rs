//! What the benchmarks are described with, measured with and printed with.

pub mod counting;
pub mod dice;
pub mod meter;
pub mod numbers;
pub mod options;
pub mod program;
pub mod table;
