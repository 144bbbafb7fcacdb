//! What `choose` costs beside an `each_tick` closure that makes the same check.

use std::time::Duration;

use cotick::{Ctx, Scheduler, TaskId, race};

use crate::harness::table::Row;
use crate::measure::{Results, Table};
use crate::scenes::rules::{Actor, CHASE_FRAMES, FRAME, World};
use crate::scenes::scene::{Role, Scene, Twist};
use crate::scenes::{self, Game};

/// A guard sees the player once in so many frames.
const SIGHTING_FRAMES: u32 = 256;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Mood {
    Patrol,
    Fight,
}

#[derive(Clone, Copy)]
struct Guard {
    id: u32,
    /// How many frames a sighting lasts. With none, his choice stays.
    sighting: u32,
}

impl Guard {
    #[inline]
    fn mood(self, world: &mut World) -> Mood {
        world.step(self.id);
        match (world.frame + self.id) % SIGHTING_FRAMES < self.sighting {
            true => Mood::Fight,
            false => Mood::Patrol,
        }
    }
}

async fn with_choose(cx: Ctx<World>, guard: Guard) {
    let behaviour = async |_| cx.wait(Duration::MAX).await;
    (cx.choose(move |world, _| guard.mood(world), behaviour)).await
}

/// It does less: no children are cancelled, and `inspect` shows no key.
async fn with_each_tick(cx: Ctx<World>, guard: Guard) {
    let mut mood = cx.with(|world| guard.mood(world));
    loop {
        let change = cx.each_tick(move |world, _| Some(guard.mood(world)).filter(|&it| it != mood));
        if let cotick::Winner::First(new) = race(change, cx.wait(Duration::MAX)).await {
            mood = new;
        }
    }
}

struct Guards<const CHOOSE: bool>(Scheduler<World>);

impl<const CHOOSE: bool> Game for Guards<CHOOSE> {
    type Props = ();
    type Task = TaskId;

    fn new((): (), _: u32, _: Twist) -> Self {
        Self(Scheduler::new())
    }

    fn spawn(&mut self, role: Role, actor: Actor) -> TaskId {
        let (id, sighting) = (actor.id, u32::from(role == Role::Guard) * CHASE_FRAMES);
        let guard = Guard { id, sighting };
        match CHOOSE {
            true => self.0.spawn(move |cx| with_choose(cx, guard)).id(),
            false => self.0.spawn(move |cx| with_each_tick(cx, guard)).id(),
        }
    }

    fn replace(&mut self, task: &mut TaskId, role: Role, actor: Actor) {
        self.0.cancel(*task);
        *task = self.spawn(role, actor);
    }

    fn emit(&mut self, _: usize) {}

    fn frame(&mut self, frame: u32) -> u64 {
        let mut world = World { frame, sum: 0 };
        self.0.tick_by(FRAME, &mut world);
        world.sum
    }
}

pub fn table() -> Table {
    let row = |name, title, roles| {
        let cases = [
            scenes::case::<Guards<true>>("choose", Scene::of(roles)),
            scenes::case::<Guards<false>>("each_tick", Scene::of(roles)),
        ];
        Row::new(name, title, 10_000, cases.map(|case| case.counted(true)))
    };
    let rows = [
        row("stays", "his choice stays", &[Role::Patrol][..]),
        row("changes", "it changes twice in 256 frames", &[Role::Guard]),
    ];
    let header = "A guard whose behaviour sleeps | Instructions: `choose` | `each_tick` | ns: `choose` | `each_tick` \
                  | `choose` ÷ `each_tick` | Bytes: `choose` | `each_tick`";
    let cells = |results: &Results| {
        let cases = ["choose", "each_tick"];
        let times = cases.map(|case| results.best(case));
        let bytes = cases.map(|case| results.counted(case, |count| count.sample.bytes));
        let instructions = cases.map(|case| results.instructions(case));
        [&instructions[..], &times, &[times[0] / times[1]], &bytes].concat()
    };
    Table {
        samples: 15,
        ..Table::new("choose", header, 9, rows, cells)
    }
}
