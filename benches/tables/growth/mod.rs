//! Costs that must not grow faster than their job, and memory that must come back.

mod calls;
mod effects;
mod gauge;
mod messages;
mod peaks;
#[cfg(all(feature = "save", not(on_release)))]
mod scripts;
mod watches;

use crate::harness::table::{Case, Row, Sample};
use crate::measure::Table;
use gauge::Gauge;

/// A row's name, its title, its n, and what it runs.
type Trial = (&'static str, &'static str, u32, fn(Gauge, u32) -> Sample);

#[rustfmt::skip]
const GROWTH: &[Trial] = &[
    ("receivers", "each of n receivers of one channel, which resume in a random order", 2_000, messages::receivers),
    ("spawns", "each of n queued and n local spawns under one parent", 500, calls::spawns),
    ("guards", "each of n `CancelGuard`s of one owner, dropped before n spawns for it", 500, calls::guards),
    ("remove-clock", "`remove_clock`, beside n tasks on another clock", 10_000, calls::remove_clock),
    ("cancel-clock", "`cancel` of a clock, likewise", 10_000, calls::cancel_clock),
    ("pause", "`pause` of a paused clock and a tick, beside n postponed tasks", 10_000, calls::pause),
    ("pause-parent", "`pause` of a paused parent of n children, and a tick", 1_000, calls::pause_parent),
    ("priorities", "a tick of one task, after n priorities were each used once", 25, calls::priorities),
    ("clocks", "each of n clocks with two sleepers, in a tick", 100, calls::clocks),
    ("waves", "each of a wave of n tasks, of which one comes every 300 ticks", 1_500, peaks::waves),
    ("inspect", "`inspect` of ten tasks, after n others have ended", 10_000, peaks::inspect),
    ("timeline", "a resume of one of n tasks with `String` names, with the timeline on", 100, calls::timeline),
    ("watch-idle", "a tick, while n tasks are in `Watch::until`", 10_000, watches::idle),
    ("watch-set", "each of their checks that fails, after a `set`", 1_000, watches::set),
];

#[rustfmt::skip]
const EFFECTS: &[Trial] = &[
    ("stuns", "a stun or a recovery, of 100 each in a frame, among n enemies", 10_000, effects::stuns),
    ("slows", "the same with slows", 10_000, effects::slows),
    ("family", "each of n descendants of an owner, on which a freeze and a scale begin and end", 1_000, effects::on_family),
    ("clock", "the same on a clock over n sleepers, for the two whole ticks", 10_000, effects::on_clock),
    ("clocks", "each of n clocks under such a clock", 100, effects::on_clocks),
    ("chain", "each of a chain of n children, whose n owners are slowed and recover", 300, effects::on_chain),
    ("unaffected", "a resume among n, where no effect was ever made", 1_000, effects::unaffected),
    ("bystanders", "the same, beside a stunned enemy", 1_000, effects::bystanders),
    ("recovered", "the same, after all were stunned and slowed", 1_000, effects::recovered),
    ("readings", "`speed_of`, `is_paused` and `time_left` of one enemy among n", 10_000, effects::readings),
    ("inspect-of", "`inspect_of` one enemy among n", 10_000, effects::inspect_of),
];

#[rustfmt::skip]
const PEAKS: &[Trial] = &[
    ("tasks", "1,000,000 tasks have ended and ten stay, 600 ticks later", 1_000_000, peaks::ebb),
    ("handle", "then the scheduler is dropped, and one `Task` is kept", 1_000_000, peaks::handle),
    ("channel", "200,000 messages have passed through a channel", 200_000, messages::channel),
    ("signal", "as many listeners through a signal", 200_000, messages::signal),
    ("signal-twice", "as many again", 200_000, messages::signal_twice),
    ("abandoned", "as many listeners have given up before an emit", 200_000, messages::abandoned),
    ("subscribers", "as many subscribers were dropped", 200_000, messages::subscribers),
    ("semaphore", "as many waiters have passed through a semaphore", 200_000, messages::semaphore),
    ("remote", "as many calls through the `Remote` queue, 600 ticks later", 200_000, peaks::remote),
    ("clocks", "a clock with two sleepers was added: the mean of 1,000", 1_000, calls::clocks),
];

pub fn growth() -> Table {
    at_two_sizes("growth", GROWTH)
}

pub fn effects() -> Table {
    at_two_sizes("effects", EFFECTS)
}

#[cfg(all(feature = "save", not(on_release)))]
pub fn scripts() -> Table {
    at_two_sizes("saving-growth", scripts::TRIALS)
}

fn at_two_sizes(name: &'static str, trials: &[Trial]) -> Table {
    let rows = trials.iter().map(|&(name, title, size, run)| {
        let cases = [("n", 1), ("10n", 10)].map(|(name, factor)| {
            Case::new(name, move |n| run(Gauge::start(), factor * n)).counted(true)
        });
        Row::new(name, title, size, cases)
    });
    let header = "Case | n | At n | At 10 n | All allocations at 10 n";
    Table::new(name, header, 0, rows, |results| {
        vec![
            results.size,
            results.instructions("n"),
            results.instructions("10n"),
            results.counted("10n", |count| count.sample.allocations as f64),
        ]
    })
}

pub fn peaks() -> Table {
    let rows = PEAKS.iter().map(|&(name, title, size, run)| {
        let case = Case {
            spikes: true,
            ..Case::new("cotick", move |n| run(Gauge::start(), n)).counted(true)
        };
        Row::new(name, title, size, [case])
    });
    let header = "After | kB held | Instructions of the dearest step";
    Table::new("peaks", header, 0, rows, |results| {
        vec![
            results.counted("cotick", |count| count.sample.bytes / 1e3),
            results.counted("cotick", |count| count.dearest),
        ]
    })
}
