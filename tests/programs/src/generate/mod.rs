//! Reads bytes as a program. Any bytes will do, and past their end every choice is the first.
//!
//! A program uses only some topics, and dwells on a few, so that their ops meet each other often.

mod ops;
mod values;

use crate::program::{Act, Block, CLOCKS, Call, Drive, Node, Op, Program, Setting};

/// How deep blocks nest.
const DEPTH: u32 = 4;

/// How much likelier the ops of a topic are if the program dwells on it.
const EMPHASIS: u32 = 4;

pub fn from_seed(seed: u64) -> Program {
    let mut dice = fastrand::Rng::with_seed(seed);
    Author::new(&mut std::iter::repeat_with(|| dice.u8(..)))
        .styled()
        .program()
}

pub fn from_bytes(bytes: &[u8]) -> Program {
    Author::new(&mut bytes.iter().copied()).styled().program()
}

/// A saveable program that has every topic.
pub(crate) fn saveable(seed: u64) -> Program {
    let mut dice = fastrand::Rng::with_seed(seed);
    Author::new(&mut std::iter::repeat_with(|| dice.u8(..))).program()
}

/// So many calls for the host of a saveable program. None is a patch.
pub(crate) fn saveable_calls(bytes: &[u8], count: u32) -> Block {
    let mut bytes = bytes.iter().copied();
    let mut author = Author::new(&mut bytes);
    author.likings[Topic::Patches as usize] = 0;
    author.nested(count, Author::host_call)
}

#[derive(Clone, Copy, PartialEq)]
enum Topic {
    Basics,
    Time,
    Extremes,
    Clocks,
    Pause,
    Speed,
    Effects,
    Skip,
    Cancel,
    Priorities,
    Budgets,
    Limits,
    Flushes,
    Family,
    Tweens,
    Rhythms,
    Slices,
    EachTick,
    Branches,
    Wakers,
    Shelf,
    Remote,
    Sync,
    Handles,
    Cleanup,
    Failures,
    Resets,
    Traps,
    /// Calls where they do not belong, and a second scheduler.
    Misuse,
    Scripts,
    Patches,
    NewInScripts,
    Watching,
}

const TOPICS: usize = Topic::Watching as usize + 1;

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    /// A few tasks with much to do.
    Small,
    /// Only scripts, and only calls that a save holds.
    Saveable,
    /// Hundreds of tasks in short loops.
    Crowd,
    /// Thousands of ticks, and waits as long.
    Marathon,
}

/// A way to write some nodes: its topic, and its weight.
type Choice = (Topic, u32, fn(&mut Author<'_>) -> Vec<Node>);

struct Author<'a> {
    bytes: &'a mut dyn Iterator<Item = u8>,
    /// What the weight of each topic's ops is multiplied by.
    likings: [u32; TOPICS],
    shape: Shape,
    depth: u32,
    is_in_script: bool,
    labels: u32,
}

fn node(op: Op, blocks: impl Into<Vec<Block>>) -> Vec<Node> {
    vec![Node {
        op,
        blocks: blocks.into(),
    }]
}

fn call(call: Call) -> Vec<Node> {
    node(Op::Call(call), [])
}

fn act(act: Act) -> Vec<Node> {
    node(Op::Act(act), [])
}

impl<'a> Author<'a> {
    /// It writes saveable programs that have every topic.
    fn new(bytes: &'a mut dyn Iterator<Item = u8>) -> Self {
        Self {
            bytes,
            likings: [1; TOPICS],
            shape: Shape::Saveable,
            depth: 0,
            is_in_script: false,
            labels: 0,
        }
    }

    /// Lets the first bytes choose the shape and the topics.
    fn styled(mut self) -> Self {
        self.shape = match self.below(40) {
            0..27 => Shape::Small,
            27..36 => Shape::Saveable,
            36..39 => Shape::Crowd,
            _ => Shape::Marathon,
        };
        let tenths = self.pick(&[3, 0, 1, 2, 4, 5, 7, 9]);
        self.likings = std::array::from_fn(|_| (9 - self.below(10) < tenths).into());
        for _ in 0..self.below(6) {
            self.likings[self.below(TOPICS as u32) as usize] = EMPHASIS;
        }
        self.likings[Topic::Basics as usize] = 1;
        // Such a program cannot be compared with the release.
        self.likings[Topic::NewInScripts as usize] *= u32::from(self.one_in(4));
        self
    }

    fn program(mut self) -> Program {
        let (mut settings, mut host) = (self.settings(), Vec::new());
        settings.extend((self.shape == Shape::Saveable).then_some(Setting::Saveable));
        for slot in 1..CLOCKS {
            host.extend(
                self.maybe(Topic::Clocks, 1, |a| a.add_clock(slot))
                    .unwrap_or_default(),
            );
        }
        for round in 0..=self.below(7) {
            host.extend(self.spawn());
            if self.shape == Shape::Crowd && (round == 0 || self.one_in(3)) {
                host.extend(self.crowd());
            }
        }
        for _ in 0..10 + self.below(60) {
            host.extend(self.host_call());
        }
        host.extend(call(Call::Inspect));
        if self.shape != Shape::Saveable && self.one_in(3) {
            host.push(Drive::DropScheduler.into());
        }
        Program {
            settings,
            host: host.into(),
        }
    }

    fn below(&mut self, bound: u32) -> u32 {
        // A byte more than the bound needs keeps large choices nearly even.
        let width = if bound <= 40 {
            1
        } else {
            bound.ilog2() / 8 + 2
        };
        let bytes = (0..width).map(|_| self.bytes.next().unwrap_or(0));
        (bytes.fold(0, |number, byte| number << 8 | u64::from(byte)) % u64::from(bound)) as u32
    }

    /// With odds above 1, it is `false` once the bytes have run out.
    fn one_in(&mut self, odds: u32) -> bool {
        self.below(odds) == odds - 1
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len() as u32) as usize]
    }

    fn chance(&mut self, topic: Topic, odds: u32) -> bool {
        self.likings[topic as usize] != 0 && self.one_in(odds)
    }

    /// Draws a value now and then, if the program has the topic.
    fn maybe<T>(
        &mut self,
        topic: Topic,
        odds: u32,
        draw: impl FnOnce(&mut Self) -> T,
    ) -> Option<T> {
        self.chance(topic, odds).then(|| draw(self))
    }

    fn choose(&mut self, tables: &[&[Choice]]) -> Vec<Node> {
        let likings = self.likings;
        let weigh = |&(topic, weight, _): &Choice| weight * likings[topic as usize];
        let mut choices = tables.iter().copied().flatten();
        let mut left = self.below(choices.clone().map(weigh).sum());
        let chosen = choices.find(|choice| {
            left.checked_sub(weigh(choice))
                .map(|it| left = it)
                .is_none()
        });
        chosen.expect("the draw is below the sum of the weights").2(self)
    }

    /// A block one level further in. At the deepest level it is empty.
    fn nested(&mut self, count: u32, write: fn(&mut Self) -> Vec<Node>) -> Block {
        if self.depth == DEPTH {
            return Block::default();
        }
        self.depth += 1;
        let nodes = (0..count).flat_map(|_| write(self)).collect();
        self.depth -= 1;
        nodes
    }
}
