//! What an item costs from a cotick generator, from a hand-written iterator, and from genawaiter's
//! `rc` kind. Its other kind on the heap, `sync`, also takes a mutex for each item.

use std::hint::black_box;
use std::iter;

use cotick::coroutine::Generator;

use crate::harness::meter::measured;
use crate::harness::table::{Case, Sample, mix};

/// The body that both libraries run; `$give` names the call that hands out an item.
macro_rules! dice_rolls {
    ($out:ident.$give:ident, $count:expr) => {{
        let mut roll = 1;
        for _ in 0..$count {
            $out.$give(next_roll(&mut roll)).await;
        }
    }};
}

fn next_roll(roll: &mut u64) -> u64 {
    *roll = roll.wrapping_add(0x9e37_79b9);
    *roll
}

fn on_cotick(count: u64) -> u64 {
    checksum(Generator::new(async move |out| {
        dice_rolls!(out.give, count)
    }))
}

fn on_genawaiter(count: u64) -> u64 {
    let rolls = genawaiter::rc::Gen::new(|co| async move { dice_rolls!(co.yield_, count) });
    checksum(rolls.into_iter())
}

fn by_hand(count: u64) -> u64 {
    let mut roll = 1;
    checksum(iter::repeat_with(|| next_roll(&mut roll)).take(count as usize))
}

/// Hides each item from the optimiser, so that none of the loops can become a formula.
fn checksum(items: impl Iterator<Item = u64>) -> u64 {
    items.fold(0, |sum, item| sum.rotate_left(1) ^ black_box(item))
}

/// Each case makes and drains `generators` generators, of as many items as the row's size.
pub fn cases(generators: u64, units: fn(u64, u64) -> u64) -> [Case; 3] {
    let contenders = [
        ("cotick", on_cotick as fn(u64) -> u64),
        ("peer", on_genawaiter),
        ("hand", by_hand),
    ];
    contenders.map(|(name, drain)| {
        Case::new(name, move |items| {
            let (items, mut sum) = (u64::from(items), 0);
            let elapsed = measured(&mut || {
                sum = (0..generators).fold(0, |sum, _| mix(sum, drain(black_box(items))));
            });
            Sample::timed(elapsed, units(generators, items), sum)
        })
    })
}
