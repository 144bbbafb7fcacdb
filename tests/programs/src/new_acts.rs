//! Runs the acts that only the working tree has.

use std::ops::ControlFlow::{Break, Continue};

use super::cotick::save::Script;
use super::interpreter::for_new_acts::{
    Actor, Ending, Frame, World, count, label_text, make_calls, run, version,
};
use crate::program::{NewAct, Node};
use crate::trace::note;

pub async fn perform(
    actor: &Actor,
    script: &Script<World>,
    act: NewAct,
    node: &Node,
    sum: u64,
) -> Ending {
    let (first, second) = (node.block(0), node.block(1));
    match act {
        NewAct::EachTick(factor) => {
            let (caller, path) = (actor.caller, actor.path.clone());
            let found = script.each_tick(move |world: &mut Frame<'_>, dt| {
                note!("{path}: its closure is called with {dt:?}");
                world.visit(|| make_calls(caller, &first));
                Some(count()).filter(|count| count.is_multiple_of(factor))
            });
            let sum = run(actor, &second, sum).await?;
            Ok(sum.wrapping_add(found.await))
        }
        NewAct::Acquire(topic, permits) => {
            let _permit = script.acquire(topic, permits).await;
            run(actor, &first, sum).await
        }
        NewAct::Skipped => {
            script.skipped().await;
            Ok(0)
        }
        NewAct::Choose(label, factor) => {
            // The key is never the same twice, so each behaviour's stages have paths of their own.
            let pick = move |world: &mut Frame<'_>, now: Option<&u64>| {
                let count = world.visit(count);
                now.copied()
                    .filter(|_| !count.is_multiple_of(factor))
                    .unwrap_or(count)
            };
            let behaviour = async |key: u64| {
                let actor = Actor {
                    may_lose: true,
                    ..actor.under(format_args!("key{key}"))
                };
                match run(&actor, &node.block(key as usize % 2), sum).await {
                    Ok(_) if !key.is_multiple_of(3) => Continue(()),
                    ending => Break(ending),
                }
            };
            script.choose(label_text(label), pick, behaviour).await
        }
        NewAct::Patched(label, from) => {
            let is_new = version() >= from && script.patched(label.number.to_string());
            run(actor, &node.block(is_new.into()), sum).await
        }
    }
}
