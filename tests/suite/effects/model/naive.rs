//! The rules at their plainest: who is stopped, and each speed, is worked out afresh whenever it is needed.

use std::iter::successors;
use std::time::Duration;

use cotick::Span;

use super::{Aim, Change, OWNERS, Reading, Recipe, Step};

pub struct Naive {
    tick: u64,
    clocks: Vec<Clock>,
    tasks: Vec<Task>,
    effects: Vec<Effect>,
}

/// What clocks and tasks have in common.
#[derive(Clone, Copy)]
struct Own {
    is_live: bool,
    is_paused: bool,
    speed: f32,
}

impl Own {
    fn new(is_live: bool, speed: f32) -> Self {
        Self {
            is_live,
            is_paused: false,
            speed,
        }
    }
}

struct Clock {
    own: Own,
    parent: Option<usize>,
    now: Duration,
    dt: Duration,
}

struct Task {
    own: Own,
    recipe: Recipe,
    /// Its game time since it first ran, and the ticks and time that its lap has left.
    lap: Option<(Duration, u32, Duration)>,
}

struct Effect {
    aim: Aim,
    factor: Option<f32>,
    /// What is left of its span, and the clock of that.
    timer: Option<(Span, usize)>,
    is_held: bool,
    /// Whether it was held as the latest tick started.
    is_in_force: bool,
}

/// A speed, or `None` while stopped.
type Pace = Option<f32>;

fn share(dt: Duration, speed: f32) -> Duration {
    Duration::from_nanos((dt.as_nanos() as f64 * f64::from(speed)) as u64)
}

impl Naive {
    pub fn new() -> Self {
        let mut naive = Self {
            tick: 0,
            clocks: Vec::new(),
            tasks: Vec::new(),
            effects: Vec::new(),
        };
        naive.step(Step::AddClock(None));
        naive
    }

    fn clock_and_above(&self, clock: usize) -> impl Iterator<Item = usize> {
        successors(Some(clock), |&clock| self.clocks[clock].parent)
    }

    fn task_and_above(&self, task: usize) -> impl Iterator<Item = usize> {
        successors(Some(task), |&task| self.tasks[task].recipe.parent)
    }

    fn is_within(&self, clock: usize, aim: Aim) -> bool {
        let mut line = self.clock_and_above(clock);
        line.any(|clock| aim == Aim::Clock(clock))
    }

    fn names(&self, aim: Aim, task: usize) -> bool {
        aim == Aim::Task(task) || self.tasks[task].recipe.owner.map(Aim::Owner) == Some(aim)
    }

    fn descends_from(&self, task: usize, aim: Aim) -> bool {
        self.task_and_above(task).any(|task| self.names(aim, task))
    }

    fn pace_of_effects(&self, covers: impl Fn(Aim) -> bool) -> Pace {
        let in_force = self.effects.iter().filter(|effect| effect.is_in_force);
        let covering = in_force.filter(|effect| covers(effect.aim));
        covering.map(|effect| effect.factor).product()
    }

    fn pace_of_clock(&self, clock: usize) -> Pace {
        let line = self.clock_and_above(clock).map(|at| self.clocks[at].own);
        let speed: Pace = line
            .map(|own| (!own.is_paused).then_some(own.speed))
            .product();
        Some(speed? * self.pace_of_effects(|aim| self.is_within(clock, aim))?)
    }

    fn pace_of_task(&self, task: usize) -> Pace {
        if self
            .task_and_above(task)
            .any(|at| self.tasks[at].own.is_paused)
        {
            return None;
        }
        let Task { own, recipe, .. } = &self.tasks[task];
        let effects = self.pace_of_effects(|aim| self.descends_from(task, aim))?;
        Some(own.speed * effects * self.pace_of_clock(recipe.clock)?)
    }

    fn pace(&self, aim: Aim) -> Pace {
        match aim {
            Aim::Task(task) if self.tasks[task].own.is_live => self.pace_of_task(task),
            Aim::Clock(clock) if self.clocks[clock].own.is_live => self.pace_of_clock(clock),
            Aim::Owner(_) => match self.live_tasks(|task| self.names(aim, task)).first() {
                Some(&oldest) => self.pace_of_task(oldest),
                None => Some(self.pace_of_clock(0)? * self.pace_of_effects(|it| it == aim)?),
            },
            _ => Some(1.0),
        }
    }

    fn live_tasks(&self, filter: impl Fn(usize) -> bool) -> Vec<usize> {
        let live = (0..self.tasks.len()).filter(|&task| self.tasks[task].own.is_live);
        live.filter(|&task| filter(task)).collect()
    }

    pub fn readings(&self) -> impl Iterator<Item = Reading> {
        let aims = (0..self.tasks.len()).map(Aim::Task);
        let aims = aims.chain((0..OWNERS).map(Aim::Owner));
        let aims = aims.chain((0..self.clocks.len()).map(Aim::Clock));
        aims.map(|aim| Reading {
            aim,
            speed: self.pace(aim).unwrap_or(0.0),
            is_paused: self.pace(aim).is_none(),
            time: match aim {
                Aim::Clock(at) if !self.clocks[at].own.is_live => Some(Default::default()),
                Aim::Clock(at) => Some((self.clocks[at].now, self.clocks[at].dt)),
                _ => None,
            },
        })
    }

    /// Gives what the tasks would log.
    pub fn step(&mut self, step: Step) -> Vec<String> {
        match step {
            Step::Tick(dt, change) => {
                let log = self.tick(dt);
                change.into_iter().for_each(|change| self.change(change));
                return log;
            }
            Step::Change(change) => self.change(change),
            Step::Spawn(recipe) => {
                let parent = recipe.parent.map(|parent| self.tasks[parent].own);
                let parent = parent.unwrap_or(Own::new(true, 1.0));
                let is_live = parent.is_live && self.clocks[recipe.clock].own.is_live;
                self.tasks.push(Task {
                    own: Own::new(is_live, parent.speed),
                    recipe,
                    lap: None,
                });
            }
            Step::AddClock(parent) => self.clocks.push(Clock {
                own: Own::new(parent.is_none_or(|at| self.clocks[at].own.is_live), 1.0),
                parent,
                now: Duration::ZERO,
                dt: Duration::ZERO,
            }),
            Step::RemoveClock(clock) => {
                self.cancel(Aim::Clock(clock));
                for at in 1..self.clocks.len() {
                    let is_removed = self.is_within(at, Aim::Clock(clock));
                    self.clocks[at].own.is_live &= !is_removed;
                }
            }
            Step::Cancel(aim) => self.cancel(aim),
            Step::Paused(Aim::Clock(clock), flag) => self.clocks[clock].own.is_paused = flag,
            Step::Speed(Aim::Clock(clock), speed) => self.clocks[clock].own.speed = speed,
            Step::Paused(aim, flag) => {
                for task in self.live_tasks(|task| self.names(aim, task)) {
                    self.tasks[task].own.is_paused = flag;
                }
            }
            Step::Speed(aim, speed) => {
                for task in self.live_tasks(|task| self.descends_from(task, aim)) {
                    self.tasks[task].own.speed = speed;
                }
            }
        }
        Vec::new()
    }

    fn cancel(&mut self, aim: Aim) {
        let is_hit = |at| self.names(aim, at) || self.is_within(self.tasks[at].recipe.clock, aim);
        for task in self.live_tasks(|task| self.task_and_above(task).any(is_hit)) {
            self.tasks[task].own.is_live = false;
        }
        for at in 0..self.effects.len() {
            let timer = self.effects[at].timer;
            if timer.is_some_and(|(_, clock)| self.is_within(clock, aim)) {
                self.effects[at].is_held = false;
            }
        }
    }

    fn change(&mut self, change: Change) {
        match change {
            Change::Begin(aim, factor, timer) => {
                self.effects.push(Effect {
                    aim,
                    factor,
                    timer,
                    is_held: timer.is_none_or(|(_, clock)| self.clocks[clock].own.is_live),
                    is_in_force: false,
                });
                let new = self.effects.len() - 1;
                self.effects[new].is_held &= !self.closes_ring(new);
            }
            Change::End(effect) => self.effects[effect].is_held = false,
        }
    }

    fn stops_timer(&self, effect: usize, other: usize) -> bool {
        let (Effect { aim, factor, .. }, other) = (&self.effects[effect], &self.effects[other]);
        other.timer.is_some_and(|(span, clock)| {
            let needs_time = span.as_duration().is_some_and(|time| !time.is_zero());
            let stops = factor.is_none_or(|factor| factor == 0.0 && needs_time);
            other.is_held && stops && self.is_within(clock, *aim)
        })
    }

    fn closes_ring(&self, new: usize) -> bool {
        let (mut held_up, mut left) = (Vec::new(), vec![new]);
        while let Some(effect) = left.pop() {
            for other in 0..self.effects.len() {
                if self.stops_timer(effect, other) && !held_up.contains(&other) {
                    held_up.push(other);
                    left.push(other);
                }
            }
        }
        held_up.contains(&new)
    }

    fn tick(&mut self, dt: Duration) -> Vec<String> {
        self.tick += 1;
        for effect in &mut self.effects {
            effect.is_in_force = effect.is_held;
        }
        for at in 0..self.clocks.len() {
            let (pace, clock) = (self.pace_of_clock(at), &mut self.clocks[at]);
            clock.dt = share(dt, pace.unwrap_or(0.0));
            clock.now += clock.dt;
        }
        (0..self.effects.len()).for_each(|effect| self.advance_timer(effect));
        let tasks = self.live_tasks(|_| true).into_iter();
        tasks.filter_map(|task| self.advance(task, dt)).collect()
    }

    fn advance_timer(&mut self, effect: usize) {
        if let Some((span, clock)) = self.effects[effect].timer
            && self.pace_of_clock(clock).is_some()
        {
            let left: Span = match span.as_duration() {
                Some(time) => time.saturating_sub(self.clocks[clock].dt).into(),
                None => span.as_ticks().unwrap().saturating_sub(1).into(),
            };
            self.effects[effect].timer = Some((left, clock));
            self.effects[effect].is_held &= left != 0.into() && left != Duration::ZERO.into();
        }
    }

    /// Gives what the task logs in this tick.
    fn advance(&mut self, task: usize, dt: Duration) -> Option<String> {
        let dt = share(dt, self.pace_of_task(task)?);
        let Task { recipe, lap, .. } = &mut self.tasks[task];
        let (now, ticks, time) = lap.map_or_else(Default::default, |(now, ticks, time)| {
            (now + dt, ticks.saturating_sub(1), time.saturating_sub(dt))
        });
        if ticks > 0 && !time.is_zero() {
            *lap = Some((now, ticks, time));
            return None;
        }
        *lap = Some((now, recipe.ticks, recipe.time));
        Some(format!("{}:{task} {now:?}+{dt:?}", self.tick))
    }
}
