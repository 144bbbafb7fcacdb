//! The scenes on cotick, with its default settings, as a game would write them.

use std::marker::PhantomData;
use std::ops::RangeInclusive;
use std::time::Duration;

use super::cotick::sync::Signal;
use super::cotick::{Budget, Ctx, Owner, Scheduler, TaskId, first_of, race, secs};
use crate::scenes::Game;
use crate::scenes::rules::{
    Actor, CHASE_FRAMES, FRAME, LONG_WAIT_FRAMES, SHORT_TWEEN_FRAMES, SIGNALS, TWEEN_FRAMES, World,
};
use crate::scenes::scene::{OVERLOAD, Role, Twist};

pub type Cx = Ctx<World>;

/// How a task does the work that is due in every frame.
pub trait Style: 'static {
    fn busy(cx: Cx, id: u32) -> impl Future<Output = ()>;

    /// Ends in the frame `due`.
    fn sighting(cx: &Cx, due: u32) -> impl Future<Output = ()>;

    /// Steps in each of the next [`CHASE_FRAMES`].
    fn chase(cx: &Cx, id: u32) -> impl Future<Output = ()>;

    fn tween(cx: &Cx, length: Duration) -> impl Future<Output = ()>;
}

/// The task resumes in every frame.
pub struct Resuming;

impl Style for Resuming {
    async fn busy(cx: Cx, id: u32) {
        loop {
            cx.with(|world| world.step(id));
            cx.wait(1).await;
        }
    }

    fn sighting(cx: &Cx, due: u32) -> impl Future<Output = ()> {
        cx.until(move |world| world.frame >= due)
    }

    async fn chase(cx: &Cx, id: u32) {
        for _ in 0..CHASE_FRAMES {
            cx.wait(1).await;
            cx.with(|world| world.step(id));
        }
    }

    fn tween(cx: &Cx, length: Duration) -> impl Future<Output = ()> {
        cx.tween(length, |world, share| world.step(share.to_bits()))
    }
}

async fn expired(cx: Cx, id: u32) {
    let waited = cx.timeout(secs(0.1), cx.wait(secs(1.0))).await;
    assert!(waited.is_err());
    loop {
        cx.with(|world| world.step(id));
        cx.wait(1).await;
    }
}

async fn lookout<S: Style>(cx: Cx, mut actor: Actor) {
    let mut due = actor.first_sighting();
    loop {
        S::sighting(&cx, due).await;
        cx.with(|world| world.step(actor.id));
        due += actor.frames_between_sightings();
    }
}

async fn patient_lookout<S: Style>(cx: Cx, mut actor: Actor) {
    let (mut due, long) = (actor.first_sighting(), FRAME * LONG_WAIT_FRAMES);
    loop {
        first_of((S::sighting(&cx, due), cx.wait(long), cx.wait(2 * long))).await;
        cx.with(|world| world.step(actor.id));
        due += actor.frames_between_sightings();
    }
}

async fn guard<S: Style, const SWAPPED: bool>(cx: Cx, mut actor: Actor) {
    let mut due = actor.first_sighting();
    loop {
        if SWAPPED {
            race(pace(&cx, actor.id), S::sighting(&cx, due)).await;
        } else {
            race(S::sighting(&cx, due), pace(&cx, actor.id)).await;
        }
        S::chase(&cx, actor.id).await;
        due += actor.frames_between_sightings();
    }
}

async fn pace(cx: &Cx, id: u32) {
    loop {
        cx.wait(secs(0.5)).await;
        cx.with(|world| world.step(id));
    }
}

async fn tweens<S: Style>(cx: Cx, mut actor: Actor, frames: &RangeInclusive<u32>) {
    loop {
        S::tween(&cx, FRAME * actor.tween_frames(frames)).await;
    }
}

async fn patrol(cx: Cx, mut actor: Actor) {
    loop {
        cx.with(|world| world.step(actor.id));
        cx.wait(millis(actor.rest_millis())).await;
    }
}

async fn rhythm(cx: Cx, id: u32) {
    let mut pulse = cx.every(secs(0.5)).staggered();
    loop {
        pulse.next().await;
        cx.with(|world| world.step(id));
    }
}

async fn timeout(cx: Cx, mut actor: Actor) {
    loop {
        cx.with(|world| world.step(actor.id));
        let _ = cx
            .timeout(secs(5.0), cx.wait(millis(actor.rest_millis())))
            .await;
    }
}

async fn listener(cx: Cx, mut actor: Actor, signal: Signal) {
    loop {
        cx.with(|world| world.step(actor.id));
        let _ = cx
            .timeout(millis(actor.patience_millis()), signal.once())
            .await;
    }
}

fn millis(millis: u32) -> Duration {
    Duration::from_millis(millis.into())
}

pub struct Signals([Signal; SIGNALS]);

impl Default for Signals {
    fn default() -> Self {
        Self(std::array::from_fn(|_| Signal::new()))
    }
}

pub struct OnCotick<S> {
    scheduler: Scheduler<World>,
    signals: Signals,
    twist: Twist,
    /// Those who are yet to be paused and unpaused.
    to_pause: Vec<TaskId>,
    style: PhantomData<S>,
}

impl<S: Style> OnCotick<S> {
    fn start(&self, role: Role, actor: Actor) -> TaskId {
        let (scheduler, id) = (&self.scheduler, actor.id);
        let owned = |name| scheduler.task(name).owner(Owner::new(id.into()));
        let task = match role {
            Role::Busy => scheduler.spawn(move |cx| S::busy(cx, id)),
            Role::Expired => scheduler.spawn(move |cx| expired(cx, id)),
            Role::Until => scheduler.spawn(|cx| lookout::<S>(cx, actor)),
            Role::FirstOf => scheduler.spawn(|cx| patient_lookout::<S>(cx, actor)),
            Role::Guard => owned("guard").spawn(|cx| guard::<S, false>(cx, actor)),
            Role::Swapped => owned("guard").spawn(|cx| guard::<S, true>(cx, actor)),
            Role::Tween => scheduler.spawn(|cx| tweens::<S>(cx, actor, &TWEEN_FRAMES)),
            Role::ShortTween => scheduler.spawn(|cx| tweens::<S>(cx, actor, &SHORT_TWEEN_FRAMES)),
            Role::Patrol => owned("patrol").spawn(|cx| patrol(cx, actor)),
            Role::Rhythm => scheduler.spawn(move |cx| rhythm(cx, id)),
            Role::Timeout => scheduler.spawn(|cx| timeout(cx, actor)),
            Role::Listener => {
                let signal = self.signals.0[actor.signal()].clone();
                scheduler.spawn(|cx| listener(cx, actor, signal))
            }
        };
        task.id()
    }

    #[cold]
    fn pause_once(&mut self, frame: u32) {
        if frame == 4 {
            self.to_pause
                .iter()
                .for_each(|&task| self.scheduler.pause(task));
        } else if frame == 5 {
            for task in std::mem::take(&mut self.to_pause) {
                self.scheduler.unpause(task);
            }
        }
    }
}

impl<S: Style> Game for OnCotick<S> {
    type Props = Signals;
    type Task = TaskId;

    fn new(signals: Signals, tasks: u32, twist: Twist) -> Self {
        let mut game = Self {
            scheduler: Scheduler::new(),
            signals,
            twist,
            to_pause: Vec::new(),
            style: PhantomData,
        };
        match twist {
            Twist::Budgeted => game.scheduler.set_budget(Budget::time(secs(3_600.0))),
            Twist::Overloaded => game
                .scheduler
                .set_budget(Budget::steps(tasks.div_ceil(OVERLOAD))),
            _ => {}
        }
        game
    }

    fn spawn(&mut self, role: Role, actor: Actor) -> TaskId {
        let task = self.start(role, actor);
        match self.twist {
            Twist::Unpaused => self.to_pause.push(task),
            Twist::Slowed => self.scheduler.set_speed(task, 0.5),
            _ => {}
        }
        task
    }

    fn replace(&mut self, task: &mut TaskId, role: Role, actor: Actor) {
        self.scheduler.cancel(*task);
        *task = self.spawn(role, actor);
    }

    fn emit(&mut self, signal: usize) {
        self.signals.0[signal].emit(());
    }

    fn frame(&mut self, frame: u32) -> u64 {
        if !self.to_pause.is_empty() {
            self.pause_once(frame);
        }
        let mut world = World { frame, sum: 0 };
        self.scheduler.tick_by(FRAME, &mut world);
        world.sum
    }
}
