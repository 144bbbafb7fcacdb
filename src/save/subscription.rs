//! A script's waits for a topic, or for the end of a task. They wake the script's task, and keep no waker.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use crate::core::task::{EndWatch, TaskList, take_ticket};
use crate::core::wait::sleep;
use crate::core::{Core, TaskRef};
use crate::image::Hold;

/// A place in the line of a topic: the topic, a ticket, the task's number and the step's index. The last two break
/// ties, since all waits loaded from format 1 have the ticket 0.
pub(super) type Listener = (u64, u64, u64, u32);

/// The listeners of all topics, each with its task's slot.
pub(super) type Topics = BTreeMap<Listener, u32>;

/// All places in the line of a topic.
pub(super) fn line_of(topic: u64) -> RangeInclusive<Listener> {
    (topic, 0, 0, 0)..=(topic, u64::MAX, u64::MAX, u32::MAX)
}

pub(super) enum Subscription {
    Topic(Listener),
    /// `_watch` is `None` if the awaited task had already ended at the load.
    End {
        number: u64,
        ticket: u64,
        _watch: Option<EndWatch>,
    },
}

impl Subscription {
    /// Subscribes to a topic. Only a load passes a `ticket`.
    pub fn to_topic(task: &TaskRef, topic: u64, ticket: Option<u64>, step: u32) -> Self {
        let ticket = ticket.unwrap_or_else(|| take_ticket(task.core()));
        let listener = (topic, ticket, task.number(), step);
        (task.core().extensions.scripts.topics.borrow_mut()).insert(listener, task.slot());
        Self::Topic(listener)
    }

    /// Subscribes to the end of task `number`. Only a load passes a `ticket`.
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

    pub fn awaited_task(&self) -> Option<u64> {
        match *self {
            Self::End { number, .. } => Some(number),
            Self::Topic(_) => None,
        }
    }

    pub fn saved(&self) -> Hold {
        match *self {
            Self::Topic((topic, ticket, ..)) => Hold::Listener { topic, ticket },
            Self::End { number, ticket, .. } => Hold::End {
                task: number,
                ticket,
            },
        }
    }

    pub fn end(self, core: &Core) {
        if let Self::Topic(listener) = self {
            (core.extensions.scripts.topics.borrow_mut()).remove(&listener);
        }
    }
}

/// Wakes the scripts that listen to a topic. If a task is running, the longest waiter is first. Otherwise they are
/// woken in spawn order.
pub(crate) fn notify(core: &Core, topic: u64) {
    let topics = core.extensions.scripts.topics.borrow();
    let listeners = topics.range(line_of(topic));
    let mut tasks: TaskList = listeners
        .filter_map(|(_, &slot)| core.tasks().at(slot))
        .collect();
    if !core.has_running_task() {
        tasks.sort_unstable_by_key(|task| task.number());
    }
    tasks.iter().for_each(sleep::wake);
}
