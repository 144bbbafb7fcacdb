//! A scheduler with a world whose log reads `tick:event`.

use std::cell::RefCell;
use std::fmt::Display;
use std::rc::Rc;
use std::time::Duration;

use cotick::save::{Mismatch, Save, Script};
use cotick::{Failure, Report, Scheduler, SchedulerBuilder, TaskId};

#[derive(Clone, Debug, Default)]
pub struct World {
    pub tick: u64,
    pub log: Vec<String>,
    pub stock: u32,
    pub tasks: Vec<TaskId>,
}

impl World {
    pub fn note(&mut self, event: impl Display) {
        self.log.push(format!("{}:{event}", self.tick));
    }
}

pub type S = Script<World>;
pub type Builder = SchedulerBuilder<World>;

pub fn say(s: &S, event: impl Display + Sync) {
    s.with(|world| world.note(&event));
}

pub fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// Every rig has this undo, as "undo".
pub fn undo(world: &mut World, what: char) {
    world.note(format_args!("undo-{what}"));
}

/// Every rig has this script, as "ticker". It logs its name in each tick.
pub async fn ticker(s: S, name: char) {
    s.repeat("tick", (), async |_| {
        say(&s, name);
        s.wait(1).await;
    })
    .await
}

/// Every rig has this script, as "holder". It holds an undo, and sleeps.
pub async fn holder(s: S, what: char) {
    let _undo = s.defer(undo, what);
    s.wait(Duration::MAX).await;
}

pub struct Rig {
    pub scheduler: Scheduler<World>,
    pub world: World,
    failures: Rc<RefCell<Vec<Failure>>>,
}

impl Rig {
    /// Its ticks are 10 ms.
    pub fn new(register: impl FnOnce(Builder) -> Builder) -> Self {
        let failures = Rc::<RefCell<Vec<Failure>>>::default();
        let hook = failures.clone();
        let builder = Scheduler::builder()
            .tick_length(ms(10))
            .on_failure(move |failure| hook.borrow_mut().push(failure.clone()))
            .script("ticker", ticker)
            .script("holder", holder)
            .undo("undo", undo);
        Self {
            scheduler: register(builder).build(),
            world: World::default(),
            failures,
        }
    }

    pub fn plain() -> Self {
        Self::new(|builder| builder)
    }

    /// With `script` registered as "main".
    pub fn of<F, Fut>(script: F) -> Self
    where
        F: Fn(S, ()) -> Fut + 'static,
        Fut: Future<Output: cotick::Outcome> + 'static,
    {
        Self::new(|builder| builder.script("main", script))
    }

    /// A rig with one script, started as the task "hero".
    pub fn running<F, Fut>(script: F) -> Self
    where
        F: Fn(S, ()) -> Fut + Copy + 'static,
        Fut: Future<Output: cotick::Outcome> + 'static,
    {
        let mut rig = Self::of(script);
        rig.world
            .tasks
            .push(rig.scheduler.task("hero").start(script, ()));
        rig
    }

    pub fn tick(&mut self) -> Report {
        self.world.tick = self.scheduler.ticks() + 1;
        self.scheduler.tick_with(&mut self.world)
    }

    /// Ticks, and takes the log.
    pub fn run(&mut self, ticks: u32) -> String {
        (0..ticks).for_each(|_| _ = self.tick());
        std::mem::take(&mut self.world.log).join(" ")
    }

    pub fn failures(&self) -> Vec<Failure> {
        self.failures.take()
    }

    /// It has been through bytes.
    #[track_caller]
    pub fn save(&self) -> Save {
        Save::from_bytes(&self.bytes()).unwrap()
    }

    #[track_caller]
    pub fn bytes(&self) -> Vec<u8> {
        self.scheduler.save().unwrap().to_bytes()
    }

    #[track_caller]
    pub fn load(&mut self, save: &Save) {
        assert_eq!(self.scheduler.load(save).unwrap(), []);
    }

    /// Goes on from where `old` is.
    #[track_caller]
    pub fn take_over(&mut self, old: &Self) -> Vec<Mismatch> {
        self.world = old.world.clone();
        self.scheduler.load(&old.save()).unwrap()
    }

    /// Goes on from where `old` is. Every script must fit.
    #[track_caller]
    pub fn after(mut self, old: &Self) -> Self {
        assert_eq!(self.take_over(old), []);
        self
    }
}

/// Asserts a script's trace, both uninterrupted and moved to a new scheduler before every tick.
#[track_caller]
pub fn expect<F, Fut>(script: F, ticks: u32, trace: &str)
where
    F: Fn(S, ()) -> Fut + Copy + 'static,
    Fut: Future<Output: cotick::Outcome> + 'static,
{
    assert_eq!(Rig::running(script).run(ticks), trace);
    let mut rig = Rig::running(script);
    for _ in 0..ticks {
        rig = Rig::of(script).after(&rig);
        rig.tick();
    }
    assert_eq!(rig.run(0), trace, "when reloaded");
}
