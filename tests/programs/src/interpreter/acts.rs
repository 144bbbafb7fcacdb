//! Runs the body of a task or a script.
//!
//! Each op gives a number, which is traced and folded into a running sum. So a replay that hands back
//! a wrong value shows in every later event.

use std::cell::Cell;
use std::future::pending;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::panic::resume_unwind;
use std::pin::Pin;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::convert::span;
use super::cotick::save::Script;
use super::cotick::{Priority, Winner, first_of, join, join_all, race, race_all};
use super::stage::{Caller, Frame, World, count, memory, take_step};
use super::traps::{PLANNED, Planned};
use super::{calls, checks, effects, scripts, task_acts, undos};
use crate::program::{Act, Block, Call, Length, Node, Op};
use crate::trace::note;

pub type Ending = Result<u64, Planned>;
pub type Running<'a, T = Ending> = Pin<Box<dyn Future<Output = T> + 'a>>;

#[derive(Clone)]
pub enum Kind {
    Task,
    Script(Script<World>),
    /// A script's body in an ordinary task. It takes the world wherever the script would.
    ScriptAsTask,
}

/// Where an op runs.
#[derive(Clone)]
pub struct Actor {
    pub caller: Caller,
    pub kind: Kind,
    /// The task, and the stages and rounds around the op.
    pub path: Arc<str>,
    /// Whether the op may be dropped unfinished, as in a race.
    pub may_lose: bool,
    /// Whether it stays in one task, which polls it whenever it is woken.
    pub is_attended: bool,
}

/// Makes a call that a `Script` and a `Ctx` both have.
macro_rules! either {
    ($actor:expr, |$it:ident| $call:expr) => {
        match &$actor.kind {
            Kind::Script($it) => $call,
            _ => {
                let $it = &$actor.caller.cx();
                $call
            }
        }
    };
}

impl Actor {
    pub fn new(caller: Caller, kind: Kind) -> Self {
        let path = caller
            .me
            .map_or("the host".into(), |place| format!("t{place}"))
            .into();
        Self {
            caller,
            kind,
            path,
            may_lose: false,
            is_attended: true,
        }
    }

    pub fn task(caller: Caller) -> Self {
        Self::new(caller, Kind::Task)
    }

    pub fn under(&self, part: impl std::fmt::Display) -> Self {
        Self {
            path: format!("{}/{part}", self.path).into(),
            ..self.clone()
        }
    }

    /// Touches the game's state. A load skips it.
    pub fn with(&self, change: impl Fn() + Sync) {
        match self.kind {
            Kind::Task => change(),
            _ => either!(self, |it| it.with(|world| world.visit(&change))),
        }
    }

    /// Gets a value from the game's state or the scheduler's. A load gives the same value again.
    pub async fn get<T: Serialize + DeserializeOwned>(&self, read: impl Fn() -> T + Sync) -> T {
        match &self.kind {
            Kind::Script(script) => script.call(|_| read()).await,
            _ => read(),
        }
    }

    pub fn wait(&self, length: Length) -> Running<'static, ()> {
        match &self.kind {
            Kind::Script(script) => Box::pin(script.wait(span(length))),
            _ => checks::wait(self, length),
        }
    }
}

pub fn mix(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish() % 10_000
}

pub fn run<'a>(actor: &'a Actor, block: &'a [Node], mut sum: u64) -> Running<'a> {
    let is_task = matches!(actor.kind, Kind::Task);
    Box::pin(async move {
        for node in block {
            if is_task && !take_step() {
                pending::<()>().await;
            }
            match node.op {
                Op::Call(Call::Panic) if !is_task => resume_unwind(Box::new(PLANNED)),
                Op::Call(_) => actor.get(|| calls::make(actor.caller, node)).await,
                Op::Act(act) => {
                    let value = perform(actor, act, node, sum).await?;
                    sum = mix((sum, value));
                    actor.with(|| {
                        take_step();
                        note!("{}: {:?} gives {value}, sum {sum}", actor.path, node.op);
                    });
                }
            }
        }
        Ok(sum)
    })
}

async fn perform(actor: &Actor, act: Act, node: &Node, sum: u64) -> Ending {
    let (caller, first) = (actor.caller, &node.block(0));
    let raced = &Actor {
        may_lose: true,
        ..actor.clone()
    };
    let arms = |actor| {
        (node.blocks.iter().zip(0..)).map(move |(block, n)| run(actor, block, sum.wrapping_add(n)))
    };
    let counts = |factor| {
        move |world: &mut Frame<'_>| Some(world.visit(count)).filter(|it| it.is_multiple_of(factor))
    };
    match act {
        Act::Wait(length) => checks::awaited(actor, length).await,
        Act::WaitLater(length) => {
            let wait = actor.wait(length);
            let ending = run(actor, first, sum).await;
            wait.await;
            return ending;
        }
        Act::WaitTwice(length) => {
            let mut wait = actor.wait(length);
            if let Winner::Second(ending) = race(&mut wait, run(raced, first, sum)).await {
                actor.wait(Length::Ticks(1)).await;
                wait.await;
                return ending;
            }
        }
        Act::Tween { length, from_now } => {
            let step = |world: &mut Frame<'_>, t: f32| {
                assert!((0.0..=1.0).contains(&t));
                world.visit(|| note!("{}: a tween is at {t}", actor.path));
            };
            match &actor.kind {
                Kind::Script(script) if from_now => {
                    script.tween(span(length), step).from_now().await
                }
                Kind::Script(script) => script.tween(span(length), step).await,
                _ => checks::tween(actor, length, from_now, &step).await,
            }
        }
        Act::Until(factor) => either!(actor, |it| it
            .until(|world| counts(factor)(world).is_some())
            .await),
        Act::UntilSome(factor) => {
            return Ok(either!(actor, |it| it.until_some(counts(factor)).await));
        }
        Act::Ended(who) => {
            // Only the ids of the scheduler that has the scripts can be saved.
            let find = || {
                caller
                    .task(who)
                    .filter(|id| !matches!(actor.kind, Kind::Script(_)) || scripts::is_saveable(id))
            };
            if let Some(task) = actor.get(find).await {
                let _expected = checks::expect(actor, move || !caller.cx().is_live(task));
                either!(actor, |it| it.ended(task).await);
                // After a patch, a script may have been waiting for another task.
                let may_differ = matches!(actor.kind, Kind::Script(_));
                assert!(
                    may_differ || !caller.cx().is_live(task),
                    "a live task counts as ended"
                );
            }
        }
        Act::Rhythm {
            period,
            is_staggered,
            beats,
            then,
        } => {
            let (period, mut sum) = (span(period), sum);
            macro_rules! beats {
                ($rhythm:ident, $next:expr) => {
                    for beat in 0..beats {
                        let periods: u64 = $next.await;
                        assert!(periods != 0 || matches!(actor.kind, Kind::Script(_)));
                        sum = run(&actor.under(beat), first, mix((sum, periods))).await?;
                        then.inspect(|&period| $rhythm.set_period(span(period)));
                    }
                };
            }
            if let Kind::Script(it) = &actor.kind {
                let mut beat = if is_staggered {
                    it.staggered(period).await
                } else {
                    it.every(period).await
                };
                beats!(beat, it.next(&mut beat));
            } else {
                let rhythm = caller.cx().every(period);
                let mut rhythm = if is_staggered {
                    rhythm.staggered()
                } else {
                    rhythm
                };
                beats!(rhythm, rhythm.next());
            }
            return Ok(sum);
        }
        Act::Timeout(length) => {
            return either!(actor, |it| it
                .timeout(span(length), run(raced, first, sum))
                .await)
            .unwrap_or(Ok(1));
        }
        Act::Race => {
            return match race(run(raced, first, sum), run(raced, &node.block(1), !sum)).await {
                Winner::First(ending) | Winner::Second(ending) => ending,
            };
        }
        Act::Join => {
            let (first, second) =
                join(run(actor, first, sum), run(actor, &node.block(1), !sum)).await;
            return Ok(mix((first?, second?)));
        }
        Act::RaceAll => return Ok(mix(race_all(arms(raced)).await)),
        Act::JoinAll => return Ok(mix(join_all(arms(actor)).await)),
        Act::FirstOf => return first_to_end(raced, &node.blocks, sum).await,
        Act::Repeat(label, rounds, wait) => {
            return Box::pin(scripts::repeat(actor, label, rounds, wait, first, sum)).await;
        }
        Act::Stage(label) => return Box::pin(scripts::stage(actor, label, first, sum)).await,
        Act::Sometimes(odds) => {
            if actor.get(|| mix(count()).is_multiple_of(odds)).await {
                return run(actor, first, sum).await;
            }
        }
        Act::Edited(version) => {
            let is_new = memory(|memory| memory.version) >= version;
            return run(actor, &node.block(is_new.into()), sum).await;
        }
        Act::Defer { is_dismissed } if matches!(actor.kind, Kind::Task) => {
            let undo = undos::defer(caller, node.block(1));
            let sum = run(actor, first, sum).await?;
            if is_dismissed {
                undo.dismiss();
            }
            return Ok(sum);
        }
        Act::Defer { is_dismissed } => {
            return Box::pin(scripts::defer(actor, is_dismissed, first, sum)).await;
        }
        Act::Hold(effect) => {
            let _held = effects::hold(actor, effect).await;
            return run(actor, first, sum).await;
        }
        Act::SetPriority(to) => {
            actor
                .get(|| caller.cx().set_priority(Priority::new(to)))
                .await
        }
        Act::SetProgress(done) => {
            actor
                .get(|| caller.cx().set_progress(done as usize, 8))
                .await
        }
        Act::Get => return Ok(scripts::get(actor).await),
        Act::Fail => return Err(Planned),
        Act::Task(act) if matches!(actor.kind, Kind::Task) => {
            return Box::pin(task_acts::perform(actor, act, node, sum)).await;
        }
        Act::Script(act) if let Kind::Script(script) = &actor.kind => {
            return Box::pin(scripts::perform(actor, script, act, node, sum)).await;
        }
        Act::Task(_) | Act::Script(_) => {}
    }
    Ok(0)
}

/// A `first_of`, which must give the value of the one arm that ends. Missing arms never end.
async fn first_to_end(actor: &Actor, blocks: &[Block], sum: u64) -> Ending {
    let winner = &Cell::new(None);
    let arm = async |place: usize| {
        let ending = match blocks.get(place) {
            Some(block) => run(actor, block, sum).await,
            None => {
                actor.wait(Length::Time(std::time::Duration::MAX)).await;
                Ok(0)
            }
        };
        assert_eq!(winner.replace(Some(place)), None, "two arms ended");
        (place, ending)
    };
    let (place, ending) = match blocks.len() {
        0..=2 => first_of((arm(0), arm(1))).await,
        3 => first_of((arm(0), arm(1), arm(2))).await,
        _ => {
            first_of((
                arm(4),
                arm(0),
                arm(5),
                arm(1),
                arm(6),
                arm(2),
                arm(7),
                arm(3),
            ))
            .await
        }
    };
    assert_eq!(Some(place), winner.get());
    Ok(mix((place, ending?)))
}
