//! Random programs that use all of cotick, and misuse it.
//!
//! [`generate`] reads bytes, from a seed or a fuzzer, as a [`Program`]. The interpreter runs it on one
//! build of cotick, checks the promises that hold for every program, and leaves a trace. [`check`] does
//! that for the working tree, and `compare` also holds the trace against the release's.
//!
//! To add an op, give it a variant in `program.rs`, a row in `generate/ops.rs`, and an arm in the
//! interpreter. To let a rule change, add it to `allowed.rs`.

mod allowed;
mod arguments;
pub mod damage;
pub mod generate;
mod program;
mod rollback;
pub mod shrink;
mod trace;

pub use allowed::Allowed;
pub use program::Program;
pub use trace::Problem;

use program::{Act, Call, Drive, Op};
use trace::{Trace, record, same};

/// The interpreter, compiled against the working tree.
#[path = "."]
mod tree {
    use ::cotick;
    pub mod interpreter;
    mod new_acts;
}

/// The interpreter, compiled against the release.
#[cfg(feature = "release")]
#[path = "."]
#[allow(clippy::duplicate_mod, dead_code, unused_imports)]
mod release {
    use cotick_release as cotick;
    pub mod interpreter;

    mod new_acts {
        use super::interpreter::for_new_acts::Ending;

        pub async fn perform<A, S, N>(
            _: A,
            _: S,
            _: crate::program::NewAct,
            _: N,
            _: u64,
        ) -> Ending {
            Ok(0)
        }
    }
}

/// Runs a program on the working tree, with every check that needs no other build.
pub fn check(program: &Program) -> Result<(), Problem> {
    checked_trace(program).map(drop)
}

/// Checks that two runs of a program have the same trace.
pub fn check_repeatable(program: &Program) -> Result<(), Problem> {
    let is_real_time = |op| matches!(op, Op::Call(Call::Drive(Drive::RunUntil)));
    if program.nodes().iter().any(|node| is_real_time(node.op)) {
        return Ok(());
    }
    let (first, second) = (run(program)?, run(program)?);
    same(
        "the first run (-) and the second (+) differ",
        &first.events,
        &second.events,
    )
}

fn run(program: &Program) -> Result<Trace, Problem> {
    Ok(record("the working tree", || tree::interpreter::run(program))?.0)
}

fn checked_trace(program: &Program) -> Result<Trace, Problem> {
    let trace = run(program)?;
    if program.is_saveable() {
        rollback::check(program, &trace, None)?;
        check_as_tasks(program, &trace)?;
    }
    Ok(trace)
}

/// A script has the trace of the same code in an ordinary task.
fn check_as_tasks(program: &Program, scripts: &Trace) -> Result<(), Problem> {
    let needs_scripts = |op| {
        matches!(
            op,
            Op::Act(Act::Script(_)) | Op::Call(Call::Drive(Drive::Patch))
        )
    };
    if program.nodes().iter().any(|node| needs_scripts(node.op)) {
        return Ok(());
    }
    let (tasks, ()) = record("as tasks, it", || tree::interpreter::run_as_tasks(program))?;
    // If what it waits for in `ended` ends between passes, a script is ready at once, and a task only
    // as the next pass opens.
    let blur = |event: &String| match event.contains("[Ended") {
        true => event.replace(" Ready", " Waiting"),
        false => event.clone(),
    };
    let [tasks, scripts] = [&tasks, scripts].map(|it| Vec::from_iter(it.events.iter().map(blur)));
    same("tasks (-) and scripts (+) differ", &tasks, &scripts)
}

/// How much of a program's trace was compared with the release's.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Agreement {
    pub events: usize,
    pub compared: usize,
    pub stopped_by: Option<Allowed>,
}

/// Checks a program, and compares the working tree with the release.
#[cfg(feature = "release")]
pub fn compare(program: &Program) -> Result<Agreement, Problem> {
    let ours = checked_trace(program)?;
    let (theirs, saves) = record("the release", || release::interpreter::run_saving(program))?;
    let allowed = theirs.allowed.into_iter().chain(ours.allowed).min();
    let end = allowed.map_or(usize::MAX, |(events, _)| events);
    let events = [&theirs, &ours].map(|it| allowed::without_new_readings(&it.events));
    let [expected, found] = events.each_ref().map(|it| &it[..end.min(it.len())]);
    same(
        "the release (-) and the working tree (+) differ",
        expected,
        found,
    )?;
    // If the two may have parted, the release's saves are those of another game.
    if program.is_saveable() && allowed.is_none() {
        rollback::check(program, &ours, Some(&saves))?;
    }
    Ok(Agreement {
        events: ours.events.len(),
        compared: found.len(),
        stopped_by: allowed.map(|(_, allowed)| allowed),
    })
}
