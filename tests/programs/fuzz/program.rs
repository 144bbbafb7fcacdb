//! Reads the fuzzer's bytes as a program, and runs all of it on the working tree.

#![no_main]

use cotick_programs::{check, generate};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Err(problem) = check(&generate::from_bytes(bytes)) {
        panic!("{problem}");
    }
});
