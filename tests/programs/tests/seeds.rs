//! A few seeded programs on the working tree alone. `SEEDS` sets how many, as valgrind needs fewer.

use cotick_programs::{Problem, check, check_repeatable, damage, generate};

fn for_seeds(property: impl Fn(u64) -> Result<(), Problem>) {
    let count = std::env::var("SEEDS").map_or(40, |it| it.parse().expect("SEEDS is a number"));
    for seed in 0..count {
        property(seed).unwrap_or_else(|problem| panic!("seed {seed}: {problem}"));
    }
}

#[test]
fn a_random_program_keeps_every_promise() {
    for_seeds(|seed| check(&generate::from_seed(seed)));
}

#[test]
fn a_random_program_runs_the_same_twice() {
    for_seeds(|seed| check_repeatable(&generate::from_seed(seed)));
}

#[test]
fn a_damaged_save_is_refused_or_plays_on() {
    for_seeds(|seed| {
        let mut bytes = [0; damage::CHOICES + 4];
        fastrand::Rng::with_seed(seed).fill(&mut bytes);
        damage::check(&bytes)
    });
}
