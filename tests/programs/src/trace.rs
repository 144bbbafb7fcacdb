//! What a run of a program did, as one line of text for each event, and where two runs part.

use std::cell::RefCell;
use std::fmt::{self, Display, Formatter};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use serde::{Deserialize, Serialize};

use crate::allowed::Allowed;

/// How the panics begin that cotick documents for misuse. Programs may cause these.
const MISUSES: [&str; 9] = [
    "cotick: the `each_tick` made at",
    "cotick: nested `with`",
    "cotick: `with` was called outside a tick",
    "cotick: this call acts for the running task",
    "cotick: the wait made at",
    "cotick: a `Task` was awaited after",
    "`give` was called before",
    "a coroutine suspended with",
    "a coroutine returned with",
];

const EVENTS_BEFORE: usize = 20;
const EVENTS_AFTER: usize = 5;

#[derive(Default)]
pub struct Trace {
    pub events: Vec<String>,
    /// The first allowed difference that was met, and how many events came before it.
    pub allowed: Option<(usize, Allowed)>,
    /// The first failed check or unplanned panic, even if cotick or the program caught it.
    panic: Option<Problem>,
}

/// Why a program fails.
#[derive(Serialize, Deserialize)]
pub struct Problem {
    /// One line, which stays the same while the program is shrunk.
    pub kind: String,
    pub details: String,
}

thread_local! {
    static TRACE: RefCell<Option<Trace>> = const { RefCell::new(None) };
}

/// Adds an event to the trace. With `format!`, the text would leak if an argument's temporary panicked in `drop`.
macro_rules! note {
    ($($format:tt)*) => {
        $crate::trace::push(std::fmt::format(format_args!($($format)*)))
    };
}
pub(crate) use note;

pub fn with<R>(act: impl FnOnce(&mut Trace) -> R) -> R {
    TRACE.with_borrow_mut(|trace| act(trace.as_mut().expect("a program is running")))
}

pub fn push(event: String) {
    with(|trace| trace.events.push(event));
}

pub fn len() -> usize {
    with(|trace| trace.events.len())
}

/// Gives the trace of `run`, or its first unplanned panic. Planned ones use `resume_unwind`, which
/// goes past the panic hook.
pub fn record<R>(what: &str, run: impl FnOnce() -> R) -> Result<(Trace, R), Problem> {
    static HOOK: Once = Once::new();
    HOOK.call_once(watch_for_panics);
    TRACE.set(Some(Trace::default()));
    let result = panic::catch_unwind(AssertUnwindSafe(run));
    let mut trace = TRACE.take().expect("runs do not nest");
    match trace.panic.take() {
        Some(Problem { kind, details }) => Err(Problem {
            kind: format!("{what} {kind}"),
            details,
        }),
        None => Ok((
            trace,
            result.unwrap_or_else(|_| panic!("a planned panic has escaped")),
        )),
    }
}

fn watch_for_panics() {
    let usual_hook = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        let message = info.payload_as_str().unwrap_or_default();
        let is_running = TRACE.with_borrow(Option::is_some);
        // These abort, so nothing would be left to report them.
        let aborts = ["during cleanup", "cannot unwind", "unsafe precondition"];
        if !is_running || aborts.iter().any(|words| message.contains(words)) {
            return usual_hook(info);
        }
        if !MISUSES.iter().any(|misuse| message.starts_with(misuse)) {
            with(|trace| {
                let before = lines(' ', before(&trace.events, trace.events.len()));
                trace.panic.get_or_insert(Problem {
                    kind: format!("panics at {}", info.location().expect("it has one")),
                    details: format!("{before}{message}\n"),
                });
            });
        }
    }));
}

/// Fails with the first event in which `found` differs from `expected`.
pub fn same(kind: &str, expected: &[String], found: &[String]) -> Result<(), Problem> {
    let Some(at) =
        (0..expected.len().max(found.len())).find(|&at| expected.get(at) != found.get(at))
    else {
        return Ok(());
    };
    let after =
        |sign, events: &[String]| lines(sign, &events[at..events.len().min(at + EVENTS_AFTER)]);
    let details = lines(' ', before(expected, at)) + &after('-', expected) + &after('+', found);
    Err(Problem {
        kind: kind.into(),
        details,
    })
}

fn before(events: &[String], at: usize) -> &[String] {
    &events[at.saturating_sub(EVENTS_BEFORE)..at]
}

fn lines(sign: char, events: &[String]) -> String {
    events
        .iter()
        .map(|event| format!("{sign} {event}\n"))
        .collect()
}

impl Problem {
    /// The kind, and the first event of each side or else the message.
    pub fn summary(&self) -> String {
        let first = |sign| self.details.lines().find(|line| line.starts_with(sign));
        let lines = match ['-', '+'].map(first) {
            [None, None] => {
                Vec::from_iter(self.details.lines().find(|line| !line.starts_with(' ')))
            }
            sides => sides.into_iter().flatten().collect(),
        };
        format!("{}\n    {}", self.kind, lines.join("\n    "))
    }
}

impl Display for Problem {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}:\n{}", self.kind, self.details)
    }
}
