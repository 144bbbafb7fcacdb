//! A script's waits for a topic, or for the end of a task. They wake the script's task, and keep no waker.

use std::collections::BTreeMap;

use crate::core::task::EndWatch;
use crate::core::wait::sleep;
use crate::core::{Core, TaskRef};
use crate::image::Hold;

/// A topic, the number of a task, and what tells that task's waits apart.
type Listener = (u64, u64, u32);

/// Who listens to which topic, and the slot of each one's task.
pub(super) type Topics = BTreeMap<Listener, u32>;

pub(super) enum Subscription {
    Topic(Listener),
    /// It has no watch if the task had ended when it was loaded.
    End {
        number: u64,
        ticket: u64,
        _watch: Option<EndWatch>,
    },
}

impl Subscription {
    pub fn to_topic(task: &TaskRef, topic: u64, tag: u32) -> Self {
        let listener = (topic, task.number(), tag);
        (task.core().extensions.scripts.topics.borrow_mut()).insert(listener, task.slot());
        Self::Topic(listener)
    }

    /// It has a `ticket` if it is being loaded.
    pub fn to_end(task: &TaskRef, number: u64, ticket: Option<u64>) -> Self {
        let awaited = task.core().find(task.core().task_id(number));
        let watch = awaited.map(|awaited| EndWatch::new(awaited, ticket));
        watch.iter().for_each(|watch| watch.wake_task(task.clone()));
        Self::End {
            number,
            ticket: watch.as_ref().map(EndWatch::ticket).or(ticket).unwrap_or(0),
            _watch: watch,
        }
    }

    pub fn saved(&self) -> Hold {
        match *self {
            Self::Topic((topic, ..)) => Hold::Topic(topic),
            Self::End { number, ticket, .. } => Hold::End {
                task: number,
                ticket,
            },
        }
    }

    pub fn end(self, core: &Core) {
        if let Self::Topic(listener) = self {
            core.extensions
                .scripts
                .topics
                .borrow_mut()
                .remove(&listener);
        }
    }
}

/// Wakes the scripts that listen to a topic, in spawn order.
pub(crate) fn notify(core: &Core, topic: u64) {
    let topics = core.extensions.scripts.topics.borrow();
    let listeners = topics.range((topic, 0, 0)..=(topic, u64::MAX, u32::MAX));
    let tasks = listeners.filter_map(|(_, &slot)| core.tasks().at(slot));
    tasks.for_each(|task| sleep::wake(&task));
}
