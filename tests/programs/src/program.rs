//! The language. A program is a tree of ops that names nothing of cotick's, so any build can run it.
//!
//! Invariant: every tree is a valid program that ends. A missing block is empty, and an op that makes
//! no sense where it stands does nothing. So the shrinker may cut anywhere.

use std::fmt::{self, Debug, Display, Formatter};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use crate::arguments::*;

#[derive(Clone, Serialize, Deserialize)]
pub struct Program {
    pub settings: Vec<Setting>,
    /// The calls that the game loop makes.
    pub host: Block,
}

pub type Block = Arc<[Node]>;

#[derive(Clone, Serialize, Deserialize)]
pub struct Node {
    pub op: Op,
    pub blocks: Vec<Block>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Op {
    Call(Call),
    Act(Act),
}

/// What any code can do: the host, a task, an undo, a destructor, a waker or a hook.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Call {
    Drive(Drive),
    /// Makes the calls of its block on the other of the two schedulers.
    OtherScheduler,
    /// Its block is the task's body.
    Spawn(Recipe),
    /// Its block is the script's body, which a save knows by the label.
    Start(Label, Recipe),
    Control(Verb, Aim, Route),
    /// Fills a slot with a new clock, perhaps under that of another slot.
    AddClock(u32, Option<u32>),
    RemoveClock(u32),
    /// Makes an effect that lasts until an `EndEffect`.
    BeginEffect(Effect),
    /// Makes an effect that is timed on a clock.
    Lasting(Effect, Length, u32),
    /// Counts back from the newest effect.
    EndEffect(u32),
    Handle(HandleCall, Who),
    Sync(SyncCall),
    Notify(u64, Route),
    Inspect,
    Read(Aim),
    Profiling(bool),
    Timeline(u32),
    /// Makes the calls of its block inside `with`.
    With,
    /// Polls its block once, as a future, and leaves it on the shelf.
    Begin(Waking),
    /// Polls the oldest future on the shelf once.
    PollShelved(Waking),
    DropShelved,
    /// Keeps the oldest future on the shelf from being polled or dropped, as `mem::forget` would.
    ForgetShelved,
    /// Calls the wakers that `Park` has left.
    WakeParked,
    /// Sets a trap, which makes the calls of its block when cotick runs a kind of user code.
    Trap(Trap),
    /// Resumes a coroutine so many times.
    Coroutine(u32),
    /// Moves the stopwatch.
    Work(Duration),
    Panic,
}

/// What takes the `Scheduler` itself. It is left out if that is gone, or in use further up the stack.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Drive {
    /// So many ticks, of the tick length or of this game time.
    Tick(u32, Option<Duration>),
    Flush,
    /// One tick in real time.
    RunUntil,
    SetBudget(Limit),
    Clear,
    Shutdown,
    DropScheduler,
    Save,
    /// Counts back from the newest save.
    Load(u32),
    /// Saves, and loads that into the next version of the game.
    Patch,
}

/// What the body of a task or a script can do.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Act {
    Wait(Length),
    /// Makes a wait, runs its block, and then awaits the wait.
    WaitLater(Length),
    /// Races a wait with its block. If the wait loses, it is awaited again a tick later.
    WaitTwice(Length),
    Tween {
        length: Length,
        from_now: bool,
    },
    /// Waits until a count that each check raises is a multiple of this.
    Until(u64),
    UntilSome(u64),
    Ended(Who),
    /// Runs its block after each beat. The period may change after the first.
    Rhythm {
        period: Length,
        is_staggered: bool,
        beats: u32,
        then: Option<Length>,
    },
    Timeout(Length),
    Race,
    RaceAll,
    FirstOf,
    Join,
    JoinAll,
    /// Runs its block so many times. With a length, each round ends with that wait.
    Repeat(Label, u32, Option<Length>),
    Stage(Label),
    /// Runs its block about once in so many times.
    Sometimes(u64),
    /// Runs its first block in versions of the game before this one, and else its second.
    Edited(u32),
    /// Holds an undo while its first block runs. In a task, the undo makes the calls of the second.
    Defer {
        is_dismissed: bool,
    },
    /// Holds an effect while its block runs.
    Hold(Effect),
    SetPriority(i8),
    SetProgress(u32),
    /// Gets a value that has most of what serde can say.
    Get,
    Fail,
    Task(TaskAct),
    Script(ScriptAct),
}

/// What only an ordinary task can do.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum TaskAct {
    /// The closure makes the calls of the first block. The second runs before the future is awaited.
    EachTick(u32, Verdict),
    Skipped,
    Slice(Limit, u32),
    ForEach(Limit, u32),
    Retry(Delays),
    PollEachTick,
    Await(Who),
    Sync(SyncAct),
    /// Holds a value while its first block runs, whose destructor makes the calls of the second.
    OnDrop,
    /// Holds a `CancelGuard` while its block runs.
    Guard(Aim),
    /// Races its blocks as a `select!` would, but with a waker for each. It polls only the woken.
    Select,
    /// Runs its blocks in a `FuturesUnordered`, until so many have ended.
    Unordered(u32),
    /// Polls its block once, and drops it.
    Abandon(Waking),
    /// Polls its block once, and leaves it on the shelf.
    Shelve(Waking),
    /// Takes the oldest future from the shelf, and awaits it.
    TakeShelved,
    /// Suspends once, and wakes itself.
    Yield,
    /// Suspends once, and leaves its waker for `WakeParked`.
    Park,
    /// Suspends once, with no wait and no waker.
    Stall,
}

/// What only a script can do.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum ScriptAct {
    When(u64),
    Notify(u64),
    Restarting(Delays),
    New(NewAct),
}

/// What the release's scripts cannot do.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum NewAct {
    /// Its closure ends about once in so many calls, and makes the calls of the first block. The second runs
    /// before the future is awaited.
    EachTick(u64),
    /// Holds one of so many permits of a topic while its block runs.
    Acquire(u64, usize),
    Skipped,
    /// Its behaviours are its blocks. About once in so many ticks it picks anew.
    Choose(Label, u64),
    /// As [`Act::Edited`], with the edit marked.
    Patched(Label, u32),
}

impl Program {
    /// Whether a save must hold all of it: it has one scheduler, and no tasks but scripts.
    pub fn is_saveable(&self) -> bool {
        self.settings.contains(&Setting::Saveable)
    }

    /// All of its nodes, at any depth.
    pub fn nodes(&self) -> Vec<&Node> {
        let (mut nodes, mut next) = (Vec::from_iter(self.host.iter()), 0);
        while let Some(&node) = nodes.get(next) {
            nodes.extend(node.blocks.iter().flat_map(|block| block.iter()));
            next += 1;
        }
        nodes
    }
}

impl Node {
    pub fn block(&self, index: usize) -> Block {
        self.blocks.get(index).cloned().unwrap_or_default()
    }
}

impl From<Drive> for Node {
    fn from(drive: Drive) -> Self {
        Self {
            op: Op::Call(Call::Drive(drive)),
            blocks: Vec::new(),
        }
    }
}

impl Debug for Op {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Call(Call::Drive(drive)) => drive.fmt(f),
            Self::Call(call) => call.fmt(f),
            Self::Act(Act::Task(act)) => act.fmt(f),
            Self::Act(Act::Script(act)) => act.fmt(f),
            Self::Act(act) => act.fmt(f),
        }
    }
}

impl Display for Program {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "  settings {:?}", self.settings)?;
        show(&self.host, 2, f)
    }
}

fn show(block: &[Node], indent: usize, f: &mut Formatter<'_>) -> fmt::Result {
    for node in block {
        write!(f, "{:indent$}{:?}", "", node.op)?;
        for inner in &node.blocks {
            if inner.is_empty() {
                f.write_str(" {}")?;
            } else {
                f.write_str(" {\n")?;
                show(inner, indent + 2, f)?;
                write!(f, "{:indent$}}}", "")?;
            }
        }
        writeln!(f)?;
    }
    Ok(())
}
