//! What a load says about a task that this build's code does not fit.

use std::collections::BTreeSet;
use std::fmt;

use super::journal::paths_of;
use crate::image::{Memory, Remembered};
use crate::values::{OneLine, Owner, TaskId};

pub(super) const REVISED_LABEL: &str = "a label was revised";
pub(super) const REVISED_SCRIPT: &str = "its script was revised";

/// A report from [`Scheduler::load`](crate::Scheduler::load): a script's code has changed, and no longer fits one of
/// the saved tasks.
///
/// It displays as one line, which names each part that differs by its labels, and says what the load did about it. To
/// avoid a mismatch, mark the edit with [`patched`](super::Script::patched).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mismatch {
    pub(super) task: TaskId,
    pub(super) name: Box<str>,
    pub(super) owner: Option<Owner>,
    pub(super) is_dropped: bool,
    pub(super) has_restarted: bool,
    pub(super) is_revision: bool,
    pub(super) lost_undos: usize,
    pub(super) findings: Vec<String>,
}

impl Mismatch {
    /// The id that the task had in the save.
    pub fn task(&self) -> TaskId {
        self.task
    }

    /// The task's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The task's owner.
    pub fn owner(&self) -> Option<Owner> {
        self.owner
    }

    /// Whether the task is gone: the load had to cancel it, or it had ended before the save and left an undo.
    pub fn is_dropped(&self) -> bool {
        self.is_dropped
    }

    /// Whether a part of the task starts again, and so repeats what it had done. If this and
    /// [`is_dropped`](Self::is_dropped) are `false`, the task goes on from where it was.
    pub fn has_restarted(&self) -> bool {
        self.has_restarted
    }

    /// Whether all that differs is the revision of a label or of the script's name, as from `"duty"` to
    /// `"duty@2"`. You asked for that restart, so a test of old saves can let it pass.
    pub fn is_revision(&self) -> bool {
        self.is_revision
    }

    /// How many of the task's undos will never run, because their names are no longer registered or their arguments no
    /// longer decode.
    pub fn lost_undos(&self) -> usize {
        self.lost_undos
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "task \"{}\" ({}", OneLine(&self.name), self.task)?;
        if let Some(owner) = self.owner {
            write!(f, ", owner {}", owner.get())?;
        }
        write!(f, "): {}", OneLine(&self.findings.join("; ")))
    }
}

/// Describes, for a `Mismatch`, what a scope that starts again remembers.
pub(super) fn describe_memories(memories: &[Memory]) -> impl Iterator<Item = String> {
    let (mut finished, mut open) = (Vec::new(), Vec::new());
    let (mut seen, mut repeated) = (BTreeSet::new(), BTreeSet::new());
    for (path, what) in paths_of(memories) {
        if !seen.insert(path.clone()) {
            repeated.insert(path.clone());
        }
        match what {
            Remembered::Finished(_) => finished.push(path),
            // A stage's checkpoint is nil, and so is that of a loop without a state.
            Remembered::Open(checkpoint) if **checkpoint == [rmp::Marker::Null.to_u8()] => {}
            Remembered::Open(_) | Remembered::Choosing(..) => open.push(path),
            Remembered::Abandoned => {}
        }
    }
    let lists = [
        ("these stay finished", finished),
        ("these loops keep their state", open),
        (
            "these labels are used more than once, and count in the order they are reached",
            Vec::from_iter(repeated),
        ),
    ];
    lists
        .into_iter()
        .filter_map(|(what, paths)| listed(what, &paths))
}

pub(super) fn listed(what: &str, items: &[String]) -> Option<String> {
    (!items.is_empty()).then(|| format!("{what}: {}", items.join(", ")))
}
