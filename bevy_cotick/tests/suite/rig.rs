//! The app that the tests share, and its trace.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

pub use bevy::prelude::*;
use bevy::time::{TimePlugin, TimeUpdateStrategy};
pub use bevy_cotick::prelude::*;

pub const NOTHING: [&str; 0] = [];

pub fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

#[derive(Resource, Default)]
pub struct Trace {
    frame: u32,
    lines: Vec<String>,
}

impl Trace {
    pub fn say(&mut self, text: impl ToString) {
        let line = format!("{}:{}", self.frame, text.to_string());
        self.lines.push(line);
    }
}

pub fn note(world: &mut World, text: impl ToString) {
    world.resource_mut::<Trace>().say(text);
}

pub fn say(cx: &Ctx<World>, text: impl ToString) {
    cx.with(|world| note(world, text));
}

/// Says its name in each tick.
pub async fn ticker(cx: Ctx<World>, name: &'static str) {
    loop {
        say(&cx, name);
        cx.wait(1).await;
    }
}

/// A ticker whose undo speaks too.
pub async fn holder(cx: Ctx<World>, name: &'static str) {
    let _undo = cx.defer(move |world| note(world, format!("undo {name}")));
    ticker(cx, name).await;
}

/// Says its `dt` in each tick, in milliseconds.
pub async fn pacer(cx: Ctx<World>, name: &'static str) {
    loop {
        let millis = (cx.dt().as_secs_f64() * 1e3).round();
        say(&cx, format!("{name} {millis}"));
        cx.wait(1).await;
    }
}

pub fn app() -> App {
    app_with(CotickPlugin::default())
}

pub fn app_with(plugin: CotickPlugin) -> App {
    _ = log::set_logger(&Logger);
    log::set_max_level(log::LevelFilter::Warn);
    let mut app = App::new();
    app.add_plugins((plugin, TimePlugin))
        .insert_resource(TimeUpdateStrategy::ManualDuration(ms(10)))
        .init_resource::<Trace>()
        .add_systems(First, |mut trace: ResMut<Trace>| trace.frame += 1);
    app
}

/// An app whose tasks run in `FixedUpdate`.
pub fn fixed_app(step: Duration) -> App {
    let mut app = app_with(CotickPlugin::default().in_schedule(FixedUpdate));
    app.insert_resource(Time::<Fixed>::from_duration(step));
    app
}

/// A run condition.
pub fn in_frame(frame: u32) -> impl Fn(Res<Trace>) -> bool {
    move |trace| trace.frame == frame
}

pub trait Rig {
    /// Runs some frames, and takes the trace.
    fn play(&mut self, frames: u32) -> Vec<String>;
    /// Runs until no task is left. Other threads decide the frames, so the trace has none.
    fn play_to_the_end(&mut self) -> Vec<String>;
    fn tasks(&self) -> &Tasks;
    fn scheduler(&mut self) -> Mut<'_, Scheduler<World>>;
    fn time(&mut self) -> Mut<'_, Time<Virtual>>;
}

impl Rig for App {
    fn play(&mut self, frames: u32) -> Vec<String> {
        (0..frames).for_each(|_| self.update());
        std::mem::take(&mut self.world_mut().resource_mut::<Trace>().lines)
    }

    fn play_to_the_end(&mut self) -> Vec<String> {
        let deadline = Instant::now() + secs(60.0);
        while self.scheduler().live() > 0 {
            assert!(Instant::now() < deadline, "{}", self.scheduler().inspect());
            self.update();
            std::thread::sleep(ms(1));
        }
        let text = |line: String| line.split_once(':').unwrap().1.to_owned();
        self.play(0).into_iter().map(text).collect()
    }

    fn tasks(&self) -> &Tasks {
        self.world().resource()
    }

    fn scheduler(&mut self) -> Mut<'_, Scheduler<World>> {
        self.world_mut().non_send_mut()
    }

    fn time(&mut self) -> Mut<'_, Time<Virtual>> {
        self.world_mut().resource_mut()
    }
}

struct Logger;

thread_local! {
    static LOG: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

impl log::Log for Logger {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }

    fn log(&self, record: &log::Record) {
        if record.target() == "cotick" {
            LOG.with_borrow_mut(|log| log.push(format!("{} {}", record.level(), record.args())));
        }
    }

    fn flush(&self) {}
}

/// Takes what this test has logged, without the spawn sites.
pub fn log() -> Vec<String> {
    let without_site = |line: String| match line.split_once(" (spawned at ") {
        Some((head, rest)) => format!("{head}{}", rest.split_once(')').unwrap().1),
        None => line,
    };
    LOG.take().into_iter().map(without_site).collect()
}

pub fn panic_of<T>(act: impl FnOnce() -> T) -> String {
    let payload = catch_unwind(AssertUnwindSafe(|| _ = act())).expect_err("it should panic");
    match payload.downcast::<String>() {
        Ok(text) => *text,
        Err(payload) => payload.downcast_ref::<&str>().unwrap().to_string(),
    }
}

/// Despawns every entity that is not a resource, observers included, as a game may between two levels.
pub fn despawn_all_but(app: &mut App, kept: Entity) {
    let world = app.world_mut();
    let mut all = world.query_filtered::<Entity, Without<bevy::ecs::resource::IsResource>>();
    for entity in Vec::from_iter(all.iter(world).filter(|&it| it != kept)) {
        _ = world.try_despawn(entity);
    }
}
