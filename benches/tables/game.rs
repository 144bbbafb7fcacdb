//! The mixed game: squads of guards who patrol, raise alarms, give chase, die and are replaced.
//!
//! Each resume does the same small piece of world work as a patrol's, so that the two costs compare.

use std::time::Duration;

use cotick::sync::Signal;
use cotick::{Budget, Ctx, Owner, Priority, Report, Scheduler, race, secs};

use crate::harness::dice::Dice;
use crate::workloads::runtimes::Cx;
use crate::workloads::world::World;

const TASKS_A_GUARD: u32 = 4;
const GUARDS_A_SQUAD: usize = 8;

pub struct Game {
    pub scheduler: Scheduler<World>,
    pub world: World,
    /// The id of the guard at each post. Ids are never reused, as an engine's entity ids are not.
    posts: Vec<u32>,
    alarms: Vec<Signal<u32>>,
    next_id: u32,
    dice: Dice,
}

impl Game {
    pub const TASKS: u32 = 100_000;
    pub const TICKS_BETWEEN_EXPLOSIONS: u32 = 600;

    /// A game of about `tasks` tasks, played for ten seconds so that the rush of its start is over.
    pub fn warm(tasks: u32) -> Self {
        let guards = tasks.div_ceil(TASKS_A_GUARD) as usize;
        let mut game = Self {
            // An ordinary tick needs about three quarters of this, and an explosion more than all.
            scheduler: Scheduler::builder()
                .budget(Budget::steps(tasks.div_ceil(40)))
                .build(),
            world: World::NEW,
            posts: vec![0; guards],
            alarms: (0..guards.div_ceil(GUARDS_A_SQUAD))
                .map(|_| Signal::new())
                .collect(),
            next_id: 0,
            dice: Dice::new(u32::MAX),
        };
        (0..guards).for_each(|post| game.man(post));
        for _ in 0..600 {
            game.frame();
        }
        game
    }

    /// The host's part of a frame, then the tick.
    pub fn frame(&mut self) -> Report {
        self.world.tick += 1;
        // A guard lives for 2,500 ticks on average, about forty seconds.
        let guards = self.posts.len() as u32;
        for _ in 0..(guards + self.dice.roll(0, 2_499)) / 2_500 {
            let post = self.dice.roll(0, guards - 1) as usize;
            self.scheduler.cancel(Owner::new(self.posts[post].into()));
            self.man(post);
        }
        if self
            .world
            .tick
            .is_multiple_of(Self::TICKS_BETWEEN_EXPLOSIONS.into())
        {
            for alarm in self
                .alarms
                .iter()
                .skip(self.dice.roll(0, 7) as usize)
                .step_by(8)
            {
                alarm.emit(0);
            }
        }
        let report = self.scheduler.tick_with(&mut self.world);
        assert_eq!(report.failed, 0, "no task of the game fails");
        report
    }

    fn man(&mut self, post: usize) {
        let (id, alarm) = (self.next_id, self.alarms[post / GUARDS_A_SQUAD].clone());
        self.next_id += 1;
        self.posts[post] = id;
        self.scheduler
            .task("guard")
            .owner(Owner::new(id.into()))
            .spawn(move |cx| guard(cx, id, alarm));
    }
}

fn millis(dice: &mut Dice, low: u32, high: u32) -> Duration {
    Duration::from_millis(dice.roll(low, high).into())
}

/// Walks its route until the squad's alarm sounds, then chases for at most three seconds.
async fn guard(cx: Ctx<World>, id: u32, alarm: Signal<u32>) {
    let child = |name: &'static str, priority| cx.task(name).child_of(cx.id()).priority(priority);
    let raised = alarm.clone();
    child("senses", Priority::HIGH).spawn(move |cx| senses(cx, id, raised));
    child("fidget", Priority::LOW).spawn(move |cx| fidget(cx, id));
    child("heal", Priority::LOW).spawn(move |cx| heal(cx, id));
    let mut dice = Dice::new(id * TASKS_A_GUARD);
    loop {
        race(alarm.once(), walk(&cx, id, &mut dice)).await;
        let _ = cx.timeout(secs(3.0), chase(&cx, id, &mut dice)).await;
    }
}

async fn walk(cx: &Ctx<World>, id: u32, dice: &mut Dice) {
    loop {
        cx.touch(id);
        cx.wait(millis(dice, 250, 2_000)).await;
    }
}

/// Takes a step every quarter of a second. About half of all chases outlast their timeout.
async fn chase(cx: &Ctx<World>, id: u32, dice: &mut Dice) {
    for _ in 0..dice.roll(4, 20) {
        cx.touch(id);
        cx.wait(15).await;
    }
}

/// Looks around a few times a second, and now and then sees something.
async fn senses(cx: Ctx<World>, id: u32, alarm: Signal<u32>) {
    let mut dice = Dice::new(id * TASKS_A_GUARD + 1);
    loop {
        cx.touch(id);
        if dice.roll(1, 250) == 1 {
            alarm.emit(id);
        }
        cx.wait(millis(&mut dice, 250, 1_000)).await;
    }
}

async fn fidget(cx: Ctx<World>, id: u32) {
    walk(&cx, id, &mut Dice::new(id * TASKS_A_GUARD + 2)).await;
}

async fn heal(cx: Ctx<World>, id: u32) {
    let mut pulse = cx.every(secs(1.0)).staggered();
    loop {
        cx.touch(id);
        pulse.next().await;
    }
}
