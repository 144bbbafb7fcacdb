//! The scripts that are saved, and the same guard as an ordinary task.

use std::ops::ControlFlow;

use cotick::save::Script;
use cotick::{Clock, Ctx, Owner, Scheduler, race, secs};

#[derive(Clone, Copy, Default, PartialEq, Debug)]
pub struct World {
    pub frame: u32,
    pub sum: u64,
}

impl World {
    fn step(&mut self, amount: u32) {
        self.sum += u64::from(amount) + 1;
    }

    /// Once in 300 frames, spread over the crowd.
    fn sees_player(&self, id: u32) -> bool {
        (self.frame + id).is_multiple_of(300)
    }
}

const CHASE_FRAMES: u32 = 10;

async fn busy(s: Script<World>, id: u32) {
    s.repeat("busy", (), async |_| {
        s.with(|world| world.step(id));
        s.wait(1).await;
    })
    .await
}

async fn lookout(s: Script<World>, id: u32) {
    s.until(|world| world.frame == !id).await;
}

async fn guard(s: Script<World>, id: u32) {
    s.repeat("duty", (), async |_| {
        race(s.until(|world| world.sees_player(id)), patrol(&s, id)).await;
        pursue(&s, id).await;
    })
    .await
}

/// The guard, who watches with `each_tick`. The release cannot.
#[cfg(not(on_release))]
async fn watchful_guard(s: Script<World>, id: u32) {
    s.repeat("duty", (), async |_| {
        race(
            s.each_tick(move |world, _| world.sees_player(id)),
            patrol(&s, id),
        )
        .await;
        pursue(&s, id).await;
    })
    .await
}

/// Watches in every frame, and otherwise sleeps.
async fn sentry<const EACH_TICK: bool>(s: Script<World>, id: u32) {
    s.repeat("duty", (), async |_| {
        match EACH_TICK {
            #[cfg(not(on_release))]
            true => s.each_tick(move |world, _| world.sees_player(id)).await,
            _ => s.until(|world| world.sees_player(id)).await,
        }
        pursue(&s, id).await;
    })
    .await
}

async fn pursue(s: &Script<World>, id: u32) {
    let cover = s.get(|world| world.frame % 16).await;
    let _release = s.defer(World::step, cover);
    let _ = s.timeout(secs(8.0), chase(s, id)).await;
}

async fn patrol(s: &Script<World>, id: u32) {
    s.repeat("patrol", 0, async |leg| {
        let to = *leg;
        s.with(|world| world.step(id + to));
        s.wait(3).await;
        *leg += 1;
    })
    .await
}

async fn chase(s: &Script<World>, id: u32) {
    s.repeat("chase", 0, async |frames| {
        s.wait(1).await;
        s.with(|world| world.step(id));
        *frames += 1;
        match *frames {
            CHASE_FRAMES => ControlFlow::Break(()),
            _ => ControlFlow::Continue(()),
        }
    })
    .await
}

async fn plain_guard(cx: Ctx<World>, id: u32) {
    loop {
        let patrol = async {
            for leg in 0.. {
                cx.with(|world| world.step(id + leg));
                cx.wait(3).await;
            }
        };
        race(cx.until(|world| world.sees_player(id)), patrol).await;
        let cover = cx.with(|world| world.frame % 16);
        let _release = cx.defer(move |world| world.step(cover));
        let chase = async {
            for _ in 0..CHASE_FRAMES {
                cx.wait(1).await;
                cx.with(|world| world.step(id));
            }
        };
        let _ = cx.timeout(secs(8.0), chase).await;
    }
}

pub const SCENES: [&str; 4] = ["repeat", "until", "guard", "plain"];

pub struct Game {
    pub scheduler: Scheduler<World>,
    pub world: World,
}

impl Game {
    pub fn empty() -> Self {
        let scheduler = Scheduler::<World>::builder()
            .script("busy", busy)
            .script("lookout", lookout)
            .script("guard", guard)
            .script("sentry", sentry::<false>)
            .script("watchful sentry", sentry::<true>)
            .undo("release", World::step);
        #[cfg(not(on_release))]
        let scheduler = scheduler.script("watchful guard", watchful_guard);
        Self {
            scheduler: scheduler.build(),
            world: World::default(),
        }
    }

    /// A crowd in its steady state, of which all but the first `active` have been paused since.
    pub fn new(scene: &str, crowd: u32, active: u32) -> Self {
        let mut game = Self::empty();
        let rest = game.scheduler.add_clock();
        for id in 0..crowd {
            let clock = if id < active { Clock::MAIN } else { rest };
            let task = game.scheduler.task("actor").clock(clock);
            match scene {
                "repeat" => task.start(busy, id),
                "until" => task.start(lookout, id),
                "guard" => task.owner(Owner::new(id.into())).start(guard, id),
                #[cfg(not(on_release))]
                "watchful guard" => task.owner(Owner::new(id.into())).start(watchful_guard, id),
                "sentry" => task.start(sentry::<false>, id),
                "watchful sentry" => task.start(sentry::<true>, id),
                _ => (task
                    .owner(Owner::new(id.into()))
                    .spawn(move |cx| plain_guard(cx, id)))
                .id(),
            };
        }
        (0..32).for_each(|_| game.tick());
        game.scheduler.pause(rest);
        game
    }

    pub fn tick(&mut self) {
        self.world.frame += 1;
        let report = self.scheduler.tick_with(&mut self.world);
        assert_eq!(report.failed, 0);
    }
}
