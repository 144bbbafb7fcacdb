//! The acts that only an ordinary task has.

use std::time::Duration;

use super::acts::{Actor, Ending, mix, run};
use super::convert::{backoff, budget};
use super::stage::{home, work};
use super::traps::{Probe, in_destructor, on_drop};
use super::{calls, each_tick, foreign, sync};
use crate::program::{Node, TaskAct};
use crate::trace::note;

/// How far each step of a slice moves the stopwatch.
const STEP_COST: Duration = Duration::from_micros(70);

pub async fn perform(actor: &Actor, act: TaskAct, node: &Node, sum: u64) -> Ending {
    let (caller, cx, first) = (actor.caller, actor.caller.cx(), node.block(0));
    let inner = || run(actor, &first, sum);
    match act {
        TaskAct::EachTick(calls, verdict) => {
            let mut closure = each_tick::start(actor, calls, verdict, first);
            let sum = run(actor, &node.block(1), sum).await?;
            closure.end().await;
            return Ok(sum);
        }
        TaskAct::Skipped => cx.skipped().await,
        TaskAct::Slice(limit, steps) => {
            let mut slice = cx.slice(budget(limit));
            for step in 0..steps {
                work(STEP_COST);
                slice.step().await;
                note!("{}: step {step}", actor.path);
            }
        }
        TaskAct::ForEach(limit, items) => {
            let items = Vec::from_iter((0..items).map(|item| Probe::new("item", item.into())));
            cx.for_each(items, budget(limit), |world, _| {
                world.visit(|| work(STEP_COST))
            })
            .await;
        }
        TaskAct::Retry(delays) => return Ok(mix(cx.retry(backoff(delays), inner).await)),
        TaskAct::PollEachTick => return cx.poll_each_tick(inner()).await,
        TaskAct::Await(who) => {
            let record = caller
                .task(who)
                .and_then(|task| home(caller.home).ledger.record(task));
            if let Some(handle) = record.and_then(|record| record.handle.take()) {
                return Ok(handle.join().await);
            }
        }
        TaskAct::Sync(act) => return sync::perform(actor, act, &first, sum).await,
        TaskAct::OnDrop => {
            let _value = on_drop(|| {
                in_destructor(|| {
                    let has_world = cx.try_with(|world| world.visit(|| ())).is_some();
                    note!(
                        "{}: a destructor runs, and has the world: {has_world}",
                        actor.path
                    );
                    calls::make_all(caller, &node.block(1));
                });
            });
            return inner().await;
        }
        TaskAct::Guard(aim) => {
            let _guard = caller.target(aim).map(|target| cx.cancel_on_drop(target));
            return inner().await;
        }
        TaskAct::Select => return foreign::select(actor, &node.blocks, sum).await,
        TaskAct::Unordered(count) => {
            return foreign::unordered(actor, count, &node.blocks, sum).await;
        }
        TaskAct::Abandon(waking) => {
            return Ok(foreign::poll_once(actor, waking, first)
                .await
                .is_some()
                .into());
        }
        TaskAct::Shelve(waking) => foreign::shelve(foreign::poll_once(actor, waking, first).await),
        TaskAct::TakeShelved => return foreign::take_oldest().await,
        TaskAct::Yield => foreign::suspend(std::task::Waker::wake_by_ref).await,
        TaskAct::Park => foreign::suspend(foreign::park).await,
        TaskAct::Stall => foreign::suspend(|_| {}).await,
    }
    Ok(0)
}
