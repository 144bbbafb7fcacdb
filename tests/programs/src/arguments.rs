//! The settings of a program, and the arguments of its ops.

use std::fmt::{self, Debug, Formatter};
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// The slots for clocks. Slot 0 holds `Clock::MAIN`, as does any that has not been filled.
pub const CLOCKS: u32 = 4;
pub const OWNERS: u32 = 3;
pub const CHANNELS: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Setting {
    /// The program uses nothing that a save does not hold.
    Saveable,
    Budget(Limit),
    TickLength(Duration),
    MaxDelay(u32),
    MaxChain(u32),
    MaxTasks(u32),
    Seed(u32),
    PanicsEscape,
    SlowResume(Duration),
    /// How far each resume of an ordinary task moves the stopwatch.
    ResumeCost(Duration),
}

/// Names a script, a loop or a stage. The label of a loop or a stage may get a revision in some
/// version of the game.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Label {
    pub number: u32,
    pub revised_in: Option<u32>,
}

/// How to spawn a task or start a script.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Recipe {
    /// How many more than one.
    pub copies: u32,
    pub route: Route,
    pub priority: Option<i8>,
    pub owner: Option<u32>,
    pub clock: Option<u32>,
    pub parent: Option<Who>,
    /// The rest is for ordinary tasks.
    pub keeps_handle: bool,
    pub returns: Returns,
    pub restarts: Option<Delays>,
}

/// Whether a call is made on a `Ctx` or on a `Remote`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Route {
    #[default]
    Direct,
    Remote,
}

/// The type of a task's outcome.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Returns {
    /// `Fail` only ends the task.
    #[default]
    Unit,
    /// A `Result` whose values have destructors.
    Result,
    /// The same `Result`, aligned to 128 bytes.
    Wide,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Verb {
    Cancel,
    DropGuard,
    DismissGuard,
    Pause,
    Unpause,
    Speed(f32),
    Skip(bool),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Aim {
    Task(Who),
    Owner(u32),
    Clock(u32),
}

/// A task of either scheduler. Numbers wrap round to one that has been spawned.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Who {
    /// The task in whose body the op stands, or else the newest.
    Me,
    Oldest(u32),
    Newest(u32),
    /// So many after `Me` in spawn order, and so perhaps in line too.
    Neighbour(i32),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Effect {
    pub aim: Aim,
    /// `None` for a freeze.
    pub scale: Option<f32>,
    pub route: Route,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum HandleCall {
    TryTake,
    Cancel,
    Drop,
}

/// A number names a channel.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum SyncCall {
    Emit,
    /// Drops the signal, and makes another.
    RenewSignal,
    SetWatch,
    GetWatch,
    TryAcquire,
    TrySend(u32),
    TryRecv(u32),
    DropSender(u32),
    DropReceiver(u32),
    /// Answers the oldest callback, or else drops its `Reply`.
    Reply(bool),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum SyncAct {
    Once,
    Subscribe(u32),
    /// Waits until the watch has been set a multiple of so many times.
    Watch(u64),
    /// Holds a permit while its block runs.
    Acquire,
    Send(u32),
    Recv(u32),
    Callback,
}

/// The waker that a future is polled with.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Waking {
    /// The task's own. A call has none, and takes the newest that is parked.
    Own,
    /// Another library's, which passes each wake on to the task's own.
    Relayed,
    /// Another library's, which wakes nobody.
    Stranger,
    Noop,
}

/// What the closure of an `each_tick` returns.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Verdict {
    Unit,
    Bool,
    /// An `Option` of a value with a destructor, aligned to 128 bytes.
    Wide,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Trap {
    pub site: Site,
    /// How many times such code runs before the trap first springs.
    pub after: u32,
    pub times: u32,
}

/// A kind of user code that cotick runs.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Site {
    /// The destructor of a capture, an outcome, a message or a panic's payload.
    Drop,
    /// The `clone` of a restarting task's closure, or of a watch's value.
    Clone,
    /// The `Display` of a task's error.
    Display,
    /// A closure that has the world.
    World,
    /// The closure of a `callback`, the check of a watch, or the body of a coroutine.
    Closure,
    FailureHook,
    SlowResumeHook,
    Wake,
    /// A destructor or a `clone` whose time is not promised: of a waker, a hook, what a signal emits,
    /// the closure of an `each_tick`, or what that gives.
    Unpromised,
    Stopwatch,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Length {
    Ticks(u32),
    Time(Duration),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Limit {
    pub steps: Option<u32>,
    pub time: Option<Duration>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Delays {
    pub first: Length,
    pub jitter: f64,
    pub attempts: u32,
    pub reset_after: Option<Length>,
}

impl Debug for Length {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Ticks(ticks) => write!(f, "{ticks}"),
            Self::Time(Duration::MAX) => f.write_str("forever"),
            Self::Time(time) => write!(f, "{time:?}"),
        }
    }
}

impl Debug for Label {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "l{}", self.number)?;
        self.revised_in
            .map_or(Ok(()), |version| write!(f, " revised in version {version}"))
    }
}

/// Shows only what is set.
impl Debug for Recipe {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let parts = [
            (self.copies != 0).then(|| format!("{} times", self.copies + 1)),
            (self.route == Route::Remote).then(|| "remote".into()),
            self.priority.map(|value| format!("priority {value}")),
            self.owner.map(|owner| format!("owner {owner}")),
            self.clock.map(|clock| format!("clock {clock}")),
            self.parent.map(|parent| format!("child of {parent:?}")),
            self.keeps_handle.then(|| "handle".into()),
            (self.returns != Returns::Unit).then(|| format!("returns {:?}", self.returns)),
            self.restarts.map(|delays| format!("restarts {delays:?}")),
        ];
        f.write_str(&Vec::from_iter(parts.into_iter().flatten()).join(", "))
    }
}
