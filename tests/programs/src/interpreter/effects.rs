//! Freezes and scales, and which of them must and may be in force.

use std::any::Any;
use std::cell::Cell;
use std::rc::Rc;

use super::acts::{Actor, Kind};
use super::calls::routed;
use super::convert::span;
use super::cotick::{Clock, Owner, Target, TaskId, TimeEffect};
use super::scripts::is_saveable;
use super::spawn::{allow_for_spawn, enlist, has_room_for_saved_task};
use super::stage::{Caller, Home, clock, count, home, stage};
use super::traps::on_drop;
use crate::allowed::{self, Allowed};
use crate::program::{Aim, Effect, Length, Route};

/// An effect, and what is known of it.
///
/// The code that runs as a tick opens cannot tell whether the effects have been read yet. So nothing is
/// sure of the tick that an effect is made or dropped in.
pub struct Known {
    pub target: Target,
    /// `None` for a freeze.
    pub scale: Option<f32>,
    effect: Cell<Option<TimeEffect>>,
    timer: Cell<Option<TaskId>>,
    era: u32,
    /// Whether it was made during a `clear`, which may have ended it.
    is_doubtful: bool,
    made_in: u64,
    /// The latest tick that it can have ended in, or after.
    ended_in: Cell<Option<u64>>,
}

impl Known {
    /// After a pass. A timer's end is noticed here.
    pub fn may_hold(&self, home: &Home) -> bool {
        let cx = home.cx();
        if self.timer.get().is_some_and(|timer| !cx.is_live(timer)) {
            self.timer.set(None);
            self.ended_in.set(Some(cx.ticks()));
        }
        self.era == home.ledger.era.get() && self.ended_in.get().is_none_or(|it| it == cx.ticks())
    }

    /// For one that [may](Self::may_hold).
    pub fn must_hold(&self, tick: u64) -> bool {
        !self.is_doubtful && self.made_in < tick && self.ended_in.get().is_none()
    }

    /// Drops the effect, or cancels its timer.
    pub fn end(&self, home: &Home) {
        if self.effect.take().is_some() {
            self.ended_in.set(Some(home.cx().ticks()));
        }
        self.timer.get().inspect(|&timer| home.cx().cancel(timer));
    }
}

pub fn begin(caller: Caller, effect: Effect) -> Option<Rc<Known>> {
    let (target, ledger) = (caller.target(effect.aim)?, &home(caller.home).ledger);
    ledger.note_speed(effect.scale.unwrap_or(0.0));
    let made = routed!(caller, effect.route, |it| match effect.scale {
        Some(factor) => it.scale(target, factor),
        None => it.freeze(target),
    });
    let known = Rc::new(Known {
        target,
        scale: effect
            .scale
            .map(|it| if it > 0.0 { it.min(f32::MAX) } else { 0.0 }),
        effect: Cell::new(Some(made)),
        timer: Cell::new(None),
        era: ledger.era.get(),
        is_doubtful: ledger.is_clearing.get(),
        made_in: caller.cx().ticks(),
        ended_in: Cell::new(None),
    });
    ledger.effects.borrow_mut().push(known.clone());
    Some(known)
}

pub fn end(caller: Caller, back: u32) {
    let home = home(caller.home);
    let known = home
        .ledger
        .effects
        .borrow()
        .iter()
        .nth_back(back as usize)
        .cloned();
    known.inspect(|known| known.end(&home));
}

pub fn lasting(caller: Caller, effect: Effect, length: Length, clock: Clock) {
    if stage().program.is_saveable() && !has_room_for_saved_task() {
        return;
    }
    let Some(known) = begin(caller, effect) else {
        return;
    };
    let (cx, span, made) = (
        caller.cx(),
        span(length),
        known.effect.take().expect("it is new"),
    );
    let takes_time = span.as_duration().is_some_and(|it| !it.is_zero());
    allow_for_spawn(caller, Route::Remote, true, false);
    allow_for_timer(&home(caller.home), effect.aim, &known, length);
    let timer = enlist(|_| made.lasting(span, clock));
    known.timer.set(Some(timer));
    // A look admits the timer, and most should stay queued.
    if !count().is_multiple_of(4) || !cx.is_live(timer) || stage().has_loaded.get() {
        return;
    }
    let stops = known.scale.is_none_or(|factor| factor == 0.0 && takes_time);
    let is_on_own_clock = home(caller.home)
        .ledger
        .above(clock)
        .contains(&known.target);
    assert!(!(stops && is_on_own_clock), "an effect stops its own timer");
    let is_right = match (cx.time_left(timer), length) {
        (None, Length::Time(time)) => time.as_nanos() >= u64::MAX.into(),
        (None, Length::Ticks(_)) => false,
        (Some(left), Length::Time(time)) => left.as_duration().is_none_or(|left| left <= time),
        (Some(left), Length::Ticks(ticks)) => {
            left.as_ticks().is_some_and(|left| left <= ticks.max(1))
        }
    };
    assert!(is_right, "a timer has the wrong time left");
}

/// Ends the comparison if the release may treat the timer of this effect differently.
fn allow_for_timer(home: &Home, aim: Aim, new: &Known, length: Length) {
    if matches!(aim, Aim::Owner(_)) {
        return;
    }
    if matches!(length, Length::Time(time) if time.as_nanos() >= u64::MAX.into()) {
        allowed::meet(Allowed::EndlessTimer);
    }
    let is_new_target = |it: &Rc<Known>| it.timer.get().map(Target::from) == Some(new.target);
    let covers_timers =
        matches!(aim, Aim::Clock(_)) || home.ledger.effects.borrow().iter().any(is_new_target);
    if covers_timers
        && new.scale.is_none_or(|factor| factor == 0.0)
        && home.ledger.has_stopped_timers.replace(true)
    {
        allowed::meet(Allowed::RingOfEffects);
    }
}

/// Gives what ends the effect when it is dropped.
pub async fn hold(actor: &Actor, effect: Effect) -> Option<Box<dyn Any>> {
    let caller = actor.caller;
    let Kind::Script(script) = &actor.kind else {
        let known = begin(
            caller,
            Effect {
                route: Route::Direct,
                ..effect
            },
        )?;
        return Some(Box::new(on_drop(move || known.end(&home(caller.home)))));
    };
    actor.with(|| _ = home(0).ledger.note_speed(effect.scale.unwrap_or(0.0)));
    let target: Target = match effect.aim {
        Aim::Task(who) => actor
            .get(|| caller.task(who).filter(is_saveable))
            .await?
            .into(),
        Aim::Clock(slot) => actor
            .get(|| Some(clock(slot)).filter(is_saveable))
            .await?
            .into(),
        Aim::Owner(owner) => Owner::new(owner.into()).into(),
    };
    Some(Box::new(match effect.scale {
        Some(factor) => script.scale(target, factor),
        None => script.freeze(target),
    }))
}
