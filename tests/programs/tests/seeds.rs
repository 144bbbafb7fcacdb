//! A few seeded programs on the working tree alone: few enough for valgrind.

use cotick_programs::{check, check_repeatable, damage, generate};

#[test]
fn random_programs_keep_every_promise_and_run_the_same_twice() {
    for seed in 0..60 {
        let program = generate::from_seed(seed);
        if let Err(problem) = check(&program).and_then(|()| check_repeatable(&program)) {
            panic!("seed {seed}: {problem}");
        }
    }
}

#[test]
fn a_damaged_save_is_refused_or_plays_on() {
    for seed in 0..100 {
        let mut bytes = [0; damage::CHOICES + 4];
        fastrand::Rng::with_seed(seed).fill(&mut bytes);
        if let Err(problem) = damage::check(&bytes) {
            panic!("seed {seed}: {problem}");
        }
    }
}
