//! The scheduler beside its world, and what the controls do to them.

use std::time::Duration;

use cotick::{Budget, Clock, Report, Scheduler, secs};
use hecs::Entity;
use macroquad::prelude::*;

use crate::level::{self, Level, Position, owner};

pub const SLOW_MOTION: f32 = 0.25;
pub const BUDGETS: [Option<u32>; 4] = [None, Some(60), Some(30), Some(10)];

#[derive(Clone, Copy)]
pub enum Control {
    Pause,
    SlowMotion,
    NextBudget,
    SelectNear(Vec2),
    DespawnSelected,
}

/// The tasks' world is one field and the scheduler another, so a tick can borrow both.
pub struct Game {
    scheduler: Scheduler<Level>,
    pub level: Level,
    pub report: Report,
    pub is_paused: bool,
    pub is_slow: bool,
    /// An index into `BUDGETS`.
    pub budget: usize,
    pub selected: Option<Entity>,
    pub inspector: String,
    inspector_age: Duration,
}

impl Game {
    pub fn new() -> Self {
        let scheduler = Scheduler::new();
        scheduler.task("level").spawn(level::run);
        Self {
            scheduler,
            level: Level::default(),
            report: Report::default(),
            is_paused: false,
            is_slow: false,
            budget: 0,
            selected: None,
            inspector: String::new(),
            inspector_age: Duration::ZERO,
        }
    }

    pub fn apply(&mut self, control: Control) {
        match control {
            Control::Pause => {
                self.is_paused = !self.is_paused;
                if self.is_paused {
                    self.scheduler.pause(Clock::MAIN);
                } else {
                    self.scheduler.unpause(Clock::MAIN);
                }
            }
            Control::SlowMotion => {
                self.is_slow = !self.is_slow;
                let speed = if self.is_slow { SLOW_MOTION } else { 1.0 };
                self.scheduler.set_speed(Clock::MAIN, speed);
            }
            Control::NextBudget => {
                self.budget = (self.budget + 1) % BUDGETS.len();
                let budget = BUDGETS[self.budget].map_or(Budget::UNLIMITED, Budget::steps);
                self.scheduler.set_budget(budget);
            }
            Control::SelectNear(point) => {
                let guards = self.level.ecs.query_mut::<(Entity, &Position)>();
                let distances = guards.into_iter().map(|(e, at)| (e, at.0.distance(point)));
                self.selected = distances.min_by(|a, b| a.1.total_cmp(&b.1)).map(|a| a.0);
            }
            Control::DespawnSelected => {
                if let Some(guard) = self.selected.take() {
                    _ = self.level.ecs.despawn(guard);
                }
            }
        }
        self.inspector_age = Duration::MAX;
    }

    pub fn tick(&mut self, dt: Duration) {
        self.report = self.scheduler.tick_by(dt, &mut self.level);

        // A snapshot copies every task, and nobody reads sixty of them a second.
        self.inspector_age = self.inspector_age.saturating_add(dt);
        if self.inspector_age >= secs(0.2) {
            self.inspector_age = Duration::ZERO;
            let describe = |guard| self.scheduler.inspect().owned_by(owner(guard)).to_string();
            self.inspector = self.selected.map(describe).unwrap_or_default();
        }
    }
}
