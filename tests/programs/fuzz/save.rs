//! Reads the fuzzer's bytes as damage to a save, and loads that.

#![no_main]

use cotick_programs::damage::{self, CHOICES, MAX_EDITS};

libfuzzer_sys::fuzz_target!(init: damage::prepare(), |bytes: &[u8]| {
    if let Err(problem) = damage::check(bytes) {
        panic!("{problem}");
    }
});

// Half of all mutations add or replace a whole edit, which libFuzzer's own would mostly shift apart.
// Having a mutator also lifts its limit on length, under which inputs would stay too short for one.
libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, room: usize, seed: u32| {
    let mut dice = fastrand::Rng::with_seed(seed.into());
    let edits = size.saturating_sub(CHOICES) / 4;
    let at = CHOICES + 4 * dice.usize(..(edits + 1).min(MAX_EDITS));
    if dice.bool() || at + 4 > room {
        return libfuzzer_sys::fuzzer_mutate(data, size, room);
    }
    dice.fill(&mut data[size.min(at)..at + 4]);
    size.max(at + 4).min(room)
});
