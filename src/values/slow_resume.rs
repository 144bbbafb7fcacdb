//! What `on_slow_resume` is told.

use std::borrow::Cow;
use std::fmt::{self, Display, Formatter};
use std::panic::Location;
use std::time::Duration;

use super::{Identity, OneLine, Owner, TaskId};

/// Describes a slow resume to the [`on_slow_resume`](crate::SchedulerBuilder::on_slow_resume) hook. It always
/// displays as one line.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SlowResume {
    /// The task, which may have ended in this resume.
    pub task: TaskId,
    /// The task's name, or `"unnamed"`.
    pub name: Cow<'static, str>,
    /// The task's owner.
    pub owner: Option<Owner>,
    /// The source line that spawned the task.
    pub spawned_at: &'static Location<'static>,
    /// The tick's number.
    pub tick: u64,
    /// How long the resume took.
    pub took: Duration,
}

impl SlowResume {
    pub(crate) fn new(task: Identity, tick: u64, took: Duration) -> Self {
        Self {
            task: task.task,
            name: task.name.into(),
            owner: task.owner,
            spawned_at: task.site,
            tick,
            took,
        }
    }
}

impl Display for SlowResume {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "task \"{}\" (spawned at {}) took {:.3} ms in tick {}",
            OneLine(&self.name),
            self.spawned_at,
            self.took.as_secs_f64() * 1e3,
            self.tick
        )
    }
}
