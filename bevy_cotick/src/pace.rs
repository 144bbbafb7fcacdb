//! Turns Bevy's clocks into a tick's `dt`, and into effects on cotick's clocks.
//!
//! Effects stack with the game's own and are never saved. They are made afresh for each tick, so
//! nothing here needs to know of a `clear` or a `load`.

use std::time::Duration;

use bevy_app::{FixedMain, FixedMainScheduleOrder};
use bevy_ecs::prelude::*;
use bevy_time::{Real, Time, Virtual};
use cotick::{Clock, Scheduler, TimeEffect, secs};

/// How time passes in one tick.
#[derive(Clone, Copy)]
pub struct Pace {
    /// Before the speed is applied.
    dt: Duration,
    /// The speed of [`Clock::MAIN`]. Zero freezes it.
    speed: f64,
    /// Since the app began.
    real_time: Duration,
}

impl Pace {
    /// The pace at which `Clock::MAIN` gains what a system would read from `Res<Time>` here.
    pub fn read(world: &World) -> Self {
        let (gain, game) = (delta(world), time::<Virtual>(world));
        let pause = Self::frozen(world);
        let (dt, speed) = match game.effective_speed_f64() {
            // The speed, or the pause, has already decided how many steps there are.
            _ if is_in_fixed_step(world) => (gain, 1.0),
            1.0 => (gain, 1.0),
            // A paused game may advance the time by hand, as for a single step.
            0.0 => match gain.max(game.delta()) {
                Duration::ZERO => return pause,
                gain => (gain, 1.0),
            },
            speed if pause.dt.mul_f64(speed) == gain => (pause.dt, speed),
            // The game has advanced the time by hand.
            speed => (secs(gain.as_secs_f64() / speed), speed),
        };
        Self { dt, speed, ..pause }
    }

    /// If virtual time is paused, the pace of a tick in which only real time passes.
    pub fn of_pause(world: &World) -> Option<Self> {
        (time::<Virtual>(world).effective_speed_f64() == 0.0).then(|| Self::frozen(world))
    }

    fn frozen(world: &World) -> Self {
        let real = time::<Real>(world);
        Self {
            dt: real.delta().min(time::<Virtual>(world).max_delta()),
            speed: 0.0,
            real_time: real.elapsed(),
        }
    }
}

/// What a system would read from `Res<Time>` here.
pub fn delta(world: &World) -> Duration {
    time::<()>(world).delta()
}

/// Bevy takes a schedule out of the world while it runs. So this also finds a schedule that a fixed system runs,
/// as physics engines do. A sub-app may have no fixed steps at all.
pub fn is_in_fixed_step(world: &World) -> bool {
    world.component_id::<FixedMainScheduleOrder>().is_some()
        && !world.resource::<Schedules>().contains(FixedMain)
}

fn time<T: Default + Send + Sync + 'static>(world: &World) -> &Time<T> {
    world.get_resource().expect(
        "bevy_cotick: the app has no `TimePlugin`; add it, `MinimalPlugins` or `DefaultPlugins`",
    )
}

/// Keeps one scheduler's clocks in step with Bevy's.
#[derive(Default)]
pub struct Pacer {
    on_main: Option<TimeEffect>,
    real: Option<RealClock>,
}

struct RealClock {
    clock: Clock,
    /// The real time that it has been given so far.
    time: Duration,
    effect: Option<TimeEffect>,
}

impl Pacer {
    /// A pacer that also keeps `clock` in step with real time.
    pub fn with_real_clock(clock: Clock) -> Self {
        let real = RealClock {
            clock,
            time: Duration::ZERO,
            effect: None,
        };
        Self {
            on_main: None,
            real: Some(real),
        }
    }

    /// Sets the effects for the scheduler's next tick, and gives that tick's `dt`.
    pub fn prepare(&mut self, scheduler: &Scheduler<World>, pace: Pace) -> Duration {
        self.on_main = match pace.speed == 0.0 {
            true => Some(scheduler.freeze(Clock::MAIN)),
            false => scale(scheduler, Clock::MAIN, pace.speed),
        };
        // Real time differs from `dt` in a fixed step, and in a frame that Bevy has cut short. No
        // factor can stretch a `dt` of zero, so then the time is left for the next tick.
        if let Some(real) = self.real.as_mut().filter(|_| !pace.dt.is_zero()) {
            let due = pace.real_time.saturating_sub(real.time);
            real.effect = scale(scheduler, real.clock, due.div_duration_f64(pace.dt));
            real.time = pace.real_time;
        }
        pace.dt
    }
}

fn scale(scheduler: &Scheduler<World>, clock: Clock, factor: f64) -> Option<TimeEffect> {
    (factor != 1.0).then(|| scheduler.scale(clock, factor as f32))
}
