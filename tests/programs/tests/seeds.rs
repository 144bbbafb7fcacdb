//! A few seeded programs on the working tree alone. `SEEDS` sets how many, as valgrind needs fewer.

use std::ops::Range;

use cotick_programs::{check, check_repeatable, damage, generate};

fn seeds() -> Range<u64> {
    0..std::env::var("SEEDS").map_or(50, |count| count.parse().expect("SEEDS is a number"))
}

#[test]
fn random_programs_keep_every_promise_and_run_the_same_twice() {
    for seed in seeds() {
        let program = generate::from_seed(seed);
        if let Err(problem) = check(&program).and_then(|()| check_repeatable(&program)) {
            panic!("seed {seed}: {problem}");
        }
    }
}

#[test]
fn a_damaged_save_is_refused_or_plays_on() {
    for seed in seeds() {
        let mut bytes = [0; damage::CHOICES + 4];
        fastrand::Rng::with_seed(seed).fill(&mut bytes);
        if let Err(problem) = damage::check(&bytes) {
            panic!("seed {seed}: {problem}");
        }
    }
}
