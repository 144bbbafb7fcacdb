//! Starts scripts, and runs the acts that have a form of their own in one.
//!
//! A script's argument names its body, so that the body is the game's code, which a patch may change.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow::{Break, Continue};

use serde::{Deserialize, Serialize};

use super::acts::{Actor, Ending, Kind, mix, run};
use super::calls::routed;
use super::convert::backoff;
use super::cotick::save::Script;
use super::cotick::{Clock, Owner, Priority, SchedulerBuilder, Span, TaskId};
use super::spawn::{allow_for_spawn, configured, enlist, has_room_for_saved_task, name};
use super::stage::{self, Caller, Frame, Mode, World, clock, count, home, memory};
use crate::allowed::{self, Allowed};
use crate::program::{Label, Length, Node, Recipe, Route, ScriptAct};
use crate::trace::note;

/// From this version of the game, the script has a revision and the undo another name.
pub const RENAMING_VERSION: u32 = 1000;

/// What scripts have done, which no patch may make them repeat or miss.
#[derive(Clone, Default)]
pub struct Progress {
    finished_stages: BTreeSet<String>,
    /// How often each undo has been made, less how often it has run or been dismissed.
    owed_undos: BTreeMap<u64, i32>,
}

impl Progress {
    pub fn disarm_undos(&mut self) {
        self.owed_undos.clear();
    }
}

/// Whether the game's memory can be trusted to fit the scheduler's.
fn is_checked() -> bool {
    let stage = stage::stage();
    stage.program.is_saveable() && stage.mode != Mode::DamagedSaves
}

/// After a shutdown.
pub fn check_undos() {
    let is_settled = memory(|memory| memory.progress.owed_undos.values().all(|owed| *owed == 0));
    assert!(
        is_settled || !is_checked(),
        "a script's undo did not run exactly once"
    );
}

pub fn is_saveable(id: &impl Serialize) -> bool {
    postcard::to_extend(id, Vec::new()).is_ok()
}

pub fn register(builder: SchedulerBuilder<World>) -> SchedulerBuilder<World> {
    match memory(|memory| memory.version) < RENAMING_VERSION {
        true => builder.script("script", script).undo("release", release),
        false => builder.script("script@2", script).undo("let go", release),
    }
}

pub fn start(caller: Caller, label: Label, recipe: Recipe) {
    if caller.home != 0 || !has_room_for_saved_task() {
        return;
    }
    let parent = recipe.parent.and_then(|who| caller.task(who));
    allow_for_spawn(
        caller,
        recipe.route,
        recipe.clock.is_some(),
        parent.is_some(),
    );
    enlist(|place| {
        let argument = (label.number, place as u16);
        if stage::stage().mode != Mode::ScriptsAsTasks {
            return routed!(caller, recipe.route, |it| {
                configured!(it.task(name(place)), recipe, parent).start(script, argument)
            });
        }
        let start = move |_| body(Kind::ScriptAsTask, argument);
        match recipe.route {
            Route::Direct => configured!(caller.cx().task(name(place)), recipe, parent)
                .spawn(start)
                .id(),
            Route::Remote => {
                configured!(home(0).remote().task(name(place)), recipe, parent).spawn(start)
            }
        }
    });
}

async fn script(script: Script<World>, argument: (u32, u16)) -> Ending {
    body(Kind::Script(script), argument).await
}

async fn body(kind: Kind, (label, place): (u32, u16)) -> Ending {
    let block = stage::stage()
        .scripts
        .get(&label)
        .cloned()
        .unwrap_or_default();
    run(
        &Actor::new(
            Caller {
                home: 0,
                me: Some(place.into()),
            },
            kind,
        ),
        &block,
        0,
    )
    .await
}

pub fn version() -> u32 {
    memory(|memory| memory.version)
}

pub fn text(label: Label) -> String {
    let is_revised = label
        .revised_in
        .is_some_and(|version| memory(|memory| memory.version) >= version);
    format!("l{}{}", label.number, if is_revised { "@2" } else { "" })
}

pub async fn repeat(
    actor: &Actor,
    label: Label,
    rounds: u32,
    wait: Option<Length>,
    block: &[Node],
    sum: u64,
) -> Ending {
    // A loop that loses a race is forgotten, and so its stages count as new ones when it comes again.
    let token = if actor.may_lose {
        actor.get(count).await
    } else {
        0
    };
    let round = async |(token, round, sum): &mut (u64, u32, u64)| {
        let actor = actor.under(format_args!("l{}.{token}.{round}", label.number));
        *round = round.saturating_add(1);
        let ending = run(&actor, block, *sum).await;
        if let Some(length) = wait.filter(|_| ending.is_ok()) {
            actor.wait(length).await;
        }
        match ending {
            Ok(next) if *round < rounds => *sum = next,
            ending => return Break(ending),
        }
        Continue(())
    };
    let mut state = (token, 0, sum);
    if let Kind::Script(script) = &actor.kind {
        return script.repeat(text(label), state, round).await;
    }
    loop {
        if let Break(ending) = round(&mut state).await {
            return ending;
        }
    }
}

pub async fn stage(actor: &Actor, label: Label, block: &[Node], sum: u64) -> Ending {
    let actor = &actor.under(format_args!("l{}", label.number));
    let stage = async || {
        actor.with(|| {
            let is_finished =
                memory(|memory| memory.progress.finished_stages.contains(&*actor.path));
            assert!(!is_finished || !is_checked(), "a finished stage runs again");
        });
        let ending = run(actor, block, sum).await;
        actor.with(|| {
            _ = memory(|memory| {
                memory
                    .progress
                    .finished_stages
                    .insert(actor.path.to_string())
            })
        });
        ending
    };
    match &actor.kind {
        Kind::Script(script) => script.stage(text(label), stage).await,
        _ => stage().await,
    }
}

fn owe(token: u64, change: i32) {
    memory(|memory| *memory.progress.owed_undos.entry(token).or_default() += change);
}

fn release(world: &mut Frame<'_>, token: u64) {
    owe(token, -1);
    world.visit(|| note!("undo {token} of a script runs"));
}

pub async fn defer(actor: &Actor, is_dismissed: bool, block: &[Node], sum: u64) -> Ending {
    let token = actor.get(count).await;
    let undos = match &actor.kind {
        Kind::Script(script) => (Some(script.defer(release, token)), None),
        _ => (
            None,
            Some(actor.caller.cx().defer(move |world| release(world, token))),
        ),
    };
    actor.with(|| owe(token, 1));
    let sum = run(actor, block, sum).await?;
    if is_dismissed {
        undos.0.into_iter().for_each(|undo| undo.dismiss());
        undos.1.into_iter().for_each(|undo| undo.dismiss());
        actor.with(|| owe(token, -1));
    }
    Ok(sum)
}

#[derive(Debug, Serialize, Deserialize)]
enum Loot {
    Nothing,
    Gold(i64, f32, Option<Option<()>>),
    Orders(TaskId, Owner, Clock, Priority, Span),
    Chest {
        items: BTreeMap<String, Loot>,
        spare: Vec<Loot>,
    },
}

/// The value holds the task's own readings.
pub async fn get(actor: &Actor) -> u64 {
    let read = |world: &mut Frame<'_>| {
        let (cx, gold) = (actor.caller.cx(), -(world.visit(count) as i64));
        let orders = Loot::Orders(
            cx.id(),
            Owner::new(cx.ticks()),
            Clock::MAIN,
            Priority::HIGH,
            cx.now().into(),
        );
        let gold = Loot::Gold(
            gold,
            actor.caller.dt().as_secs_f32(),
            cx.is_skipping().then_some(None),
        );
        Loot::Chest {
            items: [("ring".into(), gold)].into(),
            spare: vec![orders, Loot::Nothing],
        }
    };
    let loot = match &actor.kind {
        Kind::Script(script) => script.get(read).await,
        _ => actor.caller.cx().with(read),
    };
    mix(format!("{loot:?}"))
}

pub fn allow_for_notify() {
    if stage::stage().whens.get() > 1 {
        allowed::meet(Allowed::OrderOfNotify);
    }
}

pub async fn perform(
    actor: &Actor,
    script: &Script<World>,
    act: ScriptAct,
    node: &Node,
    sum: u64,
) -> Ending {
    let block = &node.block(0);
    Ok(match act {
        ScriptAct::New(act) => {
            allowed::meet(Allowed::NewCall);
            return super::super::new_acts::perform(actor, script, act, node, sum).await;
        }
        ScriptAct::When(topic) => {
            let check = |world: &mut Frame<'_>| {
                note!("{}: checks topic {topic}", actor.path);
                Some(world.visit(count)).filter(|count| count.is_multiple_of(3))
            };
            stage::stage().whens.update(|whens| whens + 1);
            script.when(topic, check).await
        }
        ScriptAct::Notify(topic) => {
            allow_for_notify();
            script.notify(topic);
            0
        }
        ScriptAct::Restarting(delays) => {
            let attempt = async || {
                run(
                    &actor.under(format_args!("try{}", actor.get(count).await)),
                    block,
                    sum,
                )
                .await
            };
            script
                .restarting(backoff(delays), attempt)
                .await
                .is_ok()
                .into()
        }
    })
}
