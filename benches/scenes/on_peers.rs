//! The scenes on koryto and on tokio, written once for both.
//!
//! They are spared what they can be. The world is in statics, a race is two polls with none of the bookkeeping of
//! `select!`, and nothing has an owner.

use std::future::poll_fn;
use std::ops::RangeInclusive;
use std::pin::pin;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::task::Poll;

use super::Game;
use super::rules::{
    Actor, CHASE_FRAMES, FRAME_SECS, HALF_SECOND_FRAMES, LONG_WAIT_FRAMES, Overshoot,
    SHORT_TWEEN_FRAMES, Stagger, TWEEN_FRAMES,
};
use super::scene::{Role, Twist};

/// A runtime, and the cheapest way found to wait on it.
pub trait Peer: 'static {
    type Task;

    fn new() -> Self;
    fn spawn(&mut self, future: impl Future<Output = ()> + 'static) -> Self::Task;
    fn cancel(&mut self, task: &Self::Task);
    fn emit(&mut self, signal: usize);
    fn tick(&mut self);

    fn next_frame() -> impl Future;
    fn wait(frames: u32) -> impl Future + Unpin;
    /// Checks `condition` now, and then in every frame.
    fn until(condition: impl FnMut() -> bool + Unpin) -> impl Future + Unpin;
    /// Waits for the next emit.
    fn listen(signal: usize) -> impl Future + Unpin;
}

// Only loaded and stored, which takes plain moves. Whether a thread-local's accessor is inlined depends on
// how the compiler splits the crate, and costs a quarter more when it is not.
static FRAME: AtomicU32 = AtomicU32::new(0);
static SUM: AtomicU64 = AtomicU64::new(0);

#[inline]
pub fn frame() -> u32 {
    FRAME.load(Relaxed)
}

#[inline]
fn step(amount: u32) {
    SUM.store(SUM.load(Relaxed) + u64::from(amount), Relaxed);
}

#[inline]
fn sighting<P: Peer>(due: u32) -> impl Future + Unpin {
    P::until(move || FRAME.load(Relaxed) >= due)
}

#[inline]
fn race(
    mut first: impl Future + Unpin,
    mut second: impl Future + Unpin,
) -> impl Future<Output = ()> + Unpin {
    poll_fn(move |cx| match pin!(&mut first).poll(cx) {
        Poll::Ready(_) => Poll::Ready(()),
        Poll::Pending => pin!(&mut second).poll(cx).map(drop),
    })
}

async fn busy<P: Peer>(id: u32) {
    loop {
        step(id);
        P::next_frame().await;
    }
}

async fn lookout<P: Peer>(mut actor: Actor) {
    let mut due = actor.first_sighting();
    loop {
        sighting::<P>(due).await;
        step(actor.id);
        due += actor.frames_between_sightings();
    }
}

async fn patient_lookout<P: Peer>(mut actor: Actor) {
    let mut due = actor.first_sighting();
    loop {
        let long_waits = race(P::wait(LONG_WAIT_FRAMES), P::wait(2 * LONG_WAIT_FRAMES));
        race(sighting::<P>(due), long_waits).await;
        step(actor.id);
        due += actor.frames_between_sightings();
    }
}

async fn guard<P: Peer, const SWAPPED: bool>(mut actor: Actor) {
    let mut due = actor.first_sighting();
    loop {
        if SWAPPED {
            race(
                pin!(pulse::<P>(actor.id, HALF_SECOND_FRAMES)),
                sighting::<P>(due),
            )
            .await;
        } else {
            race(
                sighting::<P>(due),
                pin!(pulse::<P>(actor.id, HALF_SECOND_FRAMES)),
            )
            .await;
        }
        for _ in 0..CHASE_FRAMES {
            P::next_frame().await;
            step(actor.id);
        }
        due += actor.frames_between_sightings();
    }
}

/// Steps after `frames`, and then each half second.
async fn pulse<P: Peer>(id: u32, mut frames: u32) {
    loop {
        P::wait(frames).await;
        step(id);
        frames = HALF_SECOND_FRAMES;
    }
}

async fn tweens<P: Peer>(mut actor: Actor, frames: &RangeInclusive<u32>) {
    loop {
        let (mut elapsed, length) = (0.0, actor.tween_frames(frames) as f32 * FRAME_SECS);
        while elapsed < length {
            P::next_frame().await;
            elapsed += FRAME_SECS;
            step((elapsed / length).min(1.0).to_bits());
        }
    }
}

async fn patrol<P: Peer>(mut actor: Actor) {
    let mut overshoot = Overshoot::default();
    loop {
        step(actor.id);
        P::wait(overshoot.frames(actor.rest_millis())).await;
    }
}

async fn timeout<P: Peer>(mut actor: Actor) {
    let mut overshoot = Overshoot::default();
    loop {
        step(actor.id);
        let rest = P::wait(overshoot.frames(actor.rest_millis()));
        race(rest, P::wait(10 * HALF_SECOND_FRAMES)).await;
    }
}

async fn listener<P: Peer>(mut actor: Actor) {
    loop {
        step(actor.id);
        race(P::listen(actor.signal()), P::wait(actor.patience_frames())).await;
    }
}

pub struct OnPeer<P> {
    peer: P,
    stagger: Stagger,
}

impl<P: Peer> Game for OnPeer<P> {
    type Props = ();
    type Task = P::Task;

    fn new((): (), _: u32, _: Twist) -> Self {
        Self {
            peer: P::new(),
            stagger: Stagger::default(),
        }
    }

    fn spawn(&mut self, role: Role, actor: Actor) -> P::Task {
        let peer = &mut self.peer;
        match role {
            Role::Busy | Role::Expired => peer.spawn(busy::<P>(actor.id)),
            Role::Until => peer.spawn(lookout::<P>(actor)),
            Role::FirstOf => peer.spawn(patient_lookout::<P>(actor)),
            Role::Guard => peer.spawn(guard::<P, false>(actor)),
            Role::Swapped => peer.spawn(guard::<P, true>(actor)),
            Role::Tween => peer.spawn(tweens::<P>(actor, &TWEEN_FRAMES)),
            Role::ShortTween => peer.spawn(tweens::<P>(actor, &SHORT_TWEEN_FRAMES)),
            Role::Patrol => peer.spawn(patrol::<P>(actor)),
            Role::Rhythm => peer.spawn(pulse::<P>(actor.id, self.stagger.first_beat())),
            Role::Timeout => peer.spawn(timeout::<P>(actor)),
            Role::Listener => peer.spawn(listener::<P>(actor)),
        }
    }

    fn replace(&mut self, task: &mut P::Task, role: Role, actor: Actor) {
        self.peer.cancel(task);
        *task = self.spawn(role, actor);
    }

    fn emit(&mut self, signal: usize) {
        self.peer.emit(signal);
    }

    fn frame(&mut self, frame: u32) -> u64 {
        FRAME.store(frame, Relaxed);
        SUM.store(0, Relaxed);
        self.peer.tick();
        SUM.load(Relaxed)
    }
}
