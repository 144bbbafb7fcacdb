//! Draws settings, and the arguments of ops.

use std::time::Duration;

use super::Topic::*;
use super::{Author, Shape};
use crate::program::{
    Aim, CLOCKS, Delays, Effect, Label, Length, Limit, OWNERS, Recipe, Returns, Route, Setting,
    Site, Trap, Waking, Who,
};

impl Author<'_> {
    pub fn settings(&mut self) -> Vec<Setting> {
        let settings = [
            self.maybe(Time, 2, |a| Setting::TickLength(a.dt())),
            self.maybe(Budgets, 1, |a| Setting::Budget(a.budget())),
            self.maybe(Budgets, 1, |a| Setting::MaxDelay(a.below(5))),
            self.maybe(Budgets, 1, |a| Setting::ResumeCost(a.work() / 4)),
            self.maybe(Limits, 2, |a| Setting::MaxChain(a.below(5))),
            self.maybe(Limits, 3, |a| {
                Setting::MaxTasks(a.pick(&[8, 1, 3, 20, 150]))
            }),
            self.maybe(Failures, 2, |a| Setting::Seed(a.below(100))),
        ];
        let mut settings = Vec::from_iter(settings.into_iter().flatten());
        if self.shape != Shape::Saveable {
            settings.extend(self.maybe(Failures, 5, |_| Setting::PanicsEscape));
            settings.extend(self.maybe(Watching, 3, |a| Setting::SlowResume(a.work() / 10)));
        }
        settings
    }

    pub fn length(&mut self) -> Length {
        let is_extreme = self.chance(Extremes, 8);
        let is_long = self.shape == Shape::Marathon && self.one_in(2);
        if !self.chance(Time, 2) {
            return Length::Ticks(match () {
                () if is_long && self.one_in(2) => 2046 + self.below(5),
                () if is_long => self.below(3000),
                () if is_extreme => self.pick(&[0, 0, 0, 64, 300, 2048, u32::MAX]),
                () => self.pick(&[1, 1, 1, 1, 2, 2, 3, 4, 5, 9]),
            });
        }
        Length::Time(match () {
            () if is_long => Duration::from_millis(self.below(40_000).into()),
            () if is_extreme && self.one_in(6) => Duration::MAX,
            () if is_extreme => {
                Duration::from_nanos(self.pick(&[0, 0, 1, 3000, 1 << 34, 1 << 42, u64::MAX / 3]))
            }
            () if self.one_in(3) => Duration::from_millis(self.pick(&[16, 32, 48, 50, 100])),
            () if self.one_in(8) => Duration::from_secs(self.below(4).into()) / 60,
            () => Duration::from_nanos(self.below(120_000_000).into()),
        })
    }

    pub fn dt(&mut self) -> Duration {
        if self.chance(Extremes, 150) {
            return Duration::MAX;
        }
        Duration::from_micros(match self.chance(Extremes, 4) {
            true => self.pick(&[0, 0, 1, 1_000_000, 17_000_000, 20_000_000, 5_000_000_000]),
            false => self.pick(&[16_000, 16_000, 4000, 6944, 33_333, 100_000]),
        })
    }

    pub fn ticks(&mut self) -> u32 {
        let shape = self.shape;
        match shape {
            Shape::Marathon => self.pick(&[1, 2, 30, 200, 700]),
            // Memory is given back after some 300 ticks.
            Shape::Crowd if self.one_in(30) => 420,
            _ => self.pick(&[1, 1, 1, 1, 2, 3, 6]),
        }
    }

    pub fn speed(&mut self) -> f32 {
        match self.chance(Extremes, 5) {
            true => self.pick(&[
                -1.0,
                -0.0,
                f32::NAN,
                1e-6,
                1e-45,
                1000.0,
                1e30,
                f32::INFINITY,
            ]),
            false => self.pick(&[0.5, 0.0, 0.25, 0.3, 1.0, 1.0, 2.0, 3.7]),
        }
    }

    pub fn priority(&mut self) -> i8 {
        self.pick(&[0, 0, -128, -64, -64, 1, 64, 64, 127])
    }

    pub fn work(&mut self) -> Duration {
        Duration::from_micros(self.pick(&[10, 100, 250, 1000]))
    }

    pub fn limit(&mut self, scale: u32) -> Limit {
        let has_time = self.shape != Shape::Saveable && self.one_in(3);
        Limit {
            steps: (!self.one_in(4)).then(|| self.below(8 * scale)),
            time: has_time.then(|| Duration::from_micros(100) * self.below(12 * scale)),
        }
    }

    pub fn budget(&mut self) -> Limit {
        let scale = match self.shape {
            Shape::Crowd => self.pick(&[4, 4, 40]),
            _ => self.pick(&[1, 1, 2]),
        };
        self.limit(scale)
    }

    pub fn who(&mut self) -> Who {
        match self.below(8) {
            0 | 1 => Who::Me,
            2 | 3 => Who::Newest(self.below(5)),
            4 => Who::Oldest(self.below(400)),
            5 => Who::Neighbour(self.pick(&[1, 1, -1, 2])),
            _ => Who::Oldest(self.below(4)),
        }
    }

    pub fn aim(&mut self) -> Aim {
        if self.chance(Clocks, 3) || self.one_in(20) {
            Aim::Clock(self.below(CLOCKS))
        } else if self.chance(Family, 4) {
            Aim::Owner(self.below(OWNERS))
        } else {
            Aim::Task(self.who())
        }
    }

    pub fn route(&mut self) -> Route {
        self.maybe(Remote, 3, |_| Route::Remote).unwrap_or_default()
    }

    pub fn effect(&mut self) -> Effect {
        Effect {
            aim: self.aim(),
            scale: (!self.one_in(3)).then(|| self.speed()),
            route: self.route(),
        }
    }

    pub fn waking(&mut self) -> Waking {
        use Waking::{Noop, Own, Relayed, Stranger};
        self.pick(&[Own, Own, Own, Relayed, Stranger, Noop])
    }

    pub fn delays(&mut self) -> Delays {
        Delays {
            first: self.length(),
            jitter: self.pick(&[0.0, 0.5, 1.0]),
            attempts: self.pick(&[2, 1, 3, 50]),
            reset_after: self.maybe(Basics, 3, Self::length),
        }
    }

    pub fn trap(&mut self) -> Trap {
        use Site::*;
        let site = match self.one_in(6) {
            false => self.pick(&[
                Drop,
                Drop,
                Drop,
                Clone,
                Display,
                World,
                World,
                Closure,
                FailureHook,
                SlowResumeHook,
            ]),
            true => self.pick(&[Wake, Wake, Unpromised, Unpromised, Unpromised, Stopwatch]),
        };
        Trap {
            site,
            after: self.pick(&[0, 0, 0, 1, 2, 7]),
            times: self.pick(&[1, 1, 2, 5]),
        }
    }

    /// A version of the game that a `Patch` may lead to.
    pub fn version(&mut self) -> u32 {
        self.pick(&[1, 1, 2, 3])
    }

    pub fn label(&mut self) -> Label {
        self.labels += 1;
        let revised_in = self
            .is_in_script
            .then(|| self.maybe(Patches, 5, Self::version));
        Label {
            number: self.labels,
            revised_in: revised_in.flatten(),
        }
    }

    pub fn recipe(&mut self) -> Recipe {
        let mut recipe = Recipe {
            copies: self.pick(&[0, 0, 0, 0, 0, 1, 2]),
            route: self.route(),
            priority: self.maybe(Priorities, 2, Self::priority),
            owner: self.maybe(Family, 2, |a| a.below(OWNERS)),
            clock: self.maybe(Clocks, 2, |a| a.below(CLOCKS)),
            parent: self.maybe(Family, 3, Self::who),
            ..Recipe::default()
        };
        if !self.is_in_script {
            use Returns::{Result, Unit, Wide};
            recipe.keeps_handle = self.chance(Handles, 1) || self.one_in(3);
            recipe.returns = self.pick(&[Unit, Unit, Result, Result, Result, Wide]);
            recipe.restarts = self.maybe(Failures, 3, Self::delays);
        }
        recipe
    }
}
