//! Closures for `each_tick`, and when they must and must not be called.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use super::acts::{Actor, Running};
use super::calls;
use super::cotick::TaskId;
use super::stage::{Frame, Home, count, home, stage};
use super::traps::{Probe, Wide};
use crate::allowed::{self, Allowed};
use crate::program::{Block, Call, Op, Verdict};
use crate::trace::note;

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    Live,
    /// It is being called, or has panicked.
    Busy,
    Found,
}

/// What is known of a closure.
pub struct Log {
    task: TaskId,
    probe: usize,
    /// The tick in which it was made, or last called.
    tick: Cell<u64>,
    state: Cell<State>,
    has_future: Cell<bool>,
}

impl Log {
    /// After a pass, or the end of an era.
    pub fn check(&self, home: &Home) {
        if stage().traps.is_dropped(self.probe) {
            return;
        }
        let (cx, ledger) = (home.cx(), &home.ledger);
        assert!(cx.is_live(self.task), "a closure outlived its task");
        assert!(self.has_future.get(), "a closure outlived its future");
        let may_rest =
            self.state.get() != State::Live || ledger.is_warped.get() || ledger.was_cut_short.get();
        assert!(
            may_rest || self.tick.get() == cx.ticks(),
            "a closure missed a tick"
        );
    }

    fn check_call(&self, home: &Home, dt: Duration) {
        let cx = home.cx();
        assert!(
            self.tick.replace(cx.ticks()) < cx.ticks(),
            "called too soon"
        );
        assert_eq!(
            self.state.replace(State::Busy),
            State::Live,
            "called after its end"
        );
        assert!(self.has_future.get(), "called without a future");
        assert!(cx.is_live(self.task), "called after its task's end");
        assert_eq!((cx.id(), cx.dt()), (self.task, dt));
        home.ledger
            .record(self.task)
            .inspect(|record| record.check_may_run(&cx));
    }
}

/// The future of a closure.
pub struct Closure(Running<'static, ()>, Rc<Log>);

impl Closure {
    pub async fn end(&mut self) {
        self.0.as_mut().await;
        assert_eq!(
            self.1.state.get(),
            State::Found,
            "it ended before its closure"
        );
    }
}

impl Drop for Closure {
    fn drop(&mut self) {
        self.1.has_future.set(false);
    }
}

/// Starts a closure for the running task. Unless it gives `()`, it ends at its last call.
pub fn start(actor: &Actor, mut calls_left: u32, verdict: Verdict, calls: Block) -> Closure {
    let (caller, cx) = (actor.caller, actor.caller.cx());
    let (task, probe) = (cx.id(), Probe::new(None, count()));
    let log = Rc::new(Log {
        task,
        probe: probe.number,
        tick: Cell::new(cx.ticks()),
        state: Cell::new(State::Live),
        has_future: Cell::new(true),
    });
    let kept = log.clone();
    let mut step = move |world: &mut Frame<'_>, dt| {
        let probe = &probe;
        kept.check_call(&home(caller.home), dt);
        note!("closure {} of {task} is called with {dt:?}", probe.value);
        if calls
            .iter()
            .any(|it| matches!(it.op, Op::Call(Call::PollShelved(_) | Call::Begin(_))))
        {
            allowed::meet(Allowed::PolledInClosure);
        }
        world.visit(|| calls::make_all(caller, &calls));
        calls_left = calls_left.saturating_sub(1);
        let has_found = calls_left == 0 && !matches!(verdict, Verdict::Unit);
        kept.state
            .set(if has_found { State::Found } else { State::Live });
        has_found
    };
    let future: Running<'static, ()> = match verdict {
        Verdict::Unit => Box::pin(cx.each_tick(move |world, dt| _ = step(world, dt))),
        Verdict::Bool => Box::pin(cx.each_tick(step)),
        Verdict::Wide => {
            let wide = Wide(Probe::new(None, 0));
            let found = cx.each_tick(move |world, dt| {
                let wide = &wide;
                step(world, dt).then(|| Wide(Probe::new(None, wide.0.value)))
            });
            Box::pin(async { _ = found.await })
        }
    };
    home(caller.home)
        .ledger
        .closures
        .borrow_mut()
        .push(log.clone());
    Closure(future, log)
}
