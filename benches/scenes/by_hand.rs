//! The scenes with no scheduler: one `Vec` of state machines, each updated in every frame.

use crate::scenes::Game;
use crate::scenes::rules::{
    Actor, CHASE_FRAMES, FRAME_SECS, HALF_SECOND_FRAMES, Overshoot, SHORT_TWEEN_FRAMES, SIGNALS,
    Stagger, TWEEN_FRAMES, World,
};
use crate::scenes::scene::{Role, Twist};

/// `due` and `limit` are frames, as is `pace`, a guard's next step.
enum State {
    Busy,
    Lookout {
        due: u32,
    },
    Watching {
        due: u32,
        pace: u32,
        swapped: bool,
    },
    Chasing {
        since: u32,
        swapped: bool,
    },
    Tween {
        elapsed: f32,
        length: f32,
        short: bool,
    },
    Patrol {
        due: u32,
        overshoot: Overshoot,
    },
    Rhythm {
        due: u32,
    },
    Timeout {
        due: u32,
        limit: u32,
        overshoot: Overshoot,
    },
    Listener {
        heard: u32,
        limit: u32,
    },
}

impl State {
    /// The state before frame 1.
    fn new(role: Role, actor: &mut Actor, stagger: &mut Stagger) -> Self {
        let overshoot = Overshoot::default();
        match role {
            Role::Busy | Role::Expired => Self::Busy,
            Role::Until | Role::FirstOf => Self::Lookout {
                due: actor.first_sighting(),
            },
            Role::Guard | Role::Swapped => Self::Watching {
                due: actor.first_sighting(),
                pace: 1 + HALF_SECOND_FRAMES,
                swapped: role == Role::Swapped,
            },
            Role::Tween | Role::ShortTween => {
                let short = role == Role::ShortTween;
                Self::Tween {
                    elapsed: -FRAME_SECS,
                    length: tween_length(actor, short),
                    short,
                }
            }
            Role::Patrol => Self::Patrol { due: 1, overshoot },
            Role::Rhythm => Self::Rhythm {
                due: 1 + stagger.first_beat(),
            },
            Role::Timeout => Self::Timeout {
                due: 1,
                limit: 1,
                overshoot,
            },
            Role::Listener => Self::Listener { heard: 0, limit: 1 },
        }
    }

    #[inline]
    fn update(&mut self, actor: &mut Actor, world: &mut World, emits: &[u32; SIGNALS]) {
        let frame = world.frame;
        match self {
            Self::Busy => world.step(actor.id),
            Self::Lookout { due } if frame >= *due => {
                world.step(actor.id);
                *due += actor.frames_between_sightings();
            }
            Self::Watching { due, pace, swapped } => {
                if frame >= *pace && (*swapped || frame < *due) {
                    world.step(actor.id);
                    *pace += HALF_SECOND_FRAMES;
                }
                if frame >= *due {
                    *self = Self::Chasing {
                        since: frame,
                        swapped: *swapped,
                    };
                }
            }
            Self::Chasing { since, swapped } => {
                world.step(actor.id);
                if frame == *since + CHASE_FRAMES {
                    *self = Self::Watching {
                        due: *since + actor.frames_between_sightings(),
                        pace: frame + HALF_SECOND_FRAMES,
                        swapped: *swapped,
                    };
                }
            }
            Self::Tween {
                elapsed,
                length,
                short,
            } => {
                *elapsed += FRAME_SECS;
                world.step((*elapsed / *length).min(1.0).to_bits());
                if elapsed >= length {
                    (*elapsed, *length) = (0.0, tween_length(actor, *short));
                }
            }
            Self::Patrol { due, overshoot } if frame >= *due => {
                world.step(actor.id);
                *due += overshoot.frames(actor.rest_millis());
            }
            Self::Rhythm { due } if frame >= *due => {
                world.step(actor.id);
                *due += HALF_SECOND_FRAMES;
            }
            Self::Timeout {
                due,
                limit,
                overshoot,
            } if frame >= *due || frame >= *limit => {
                world.step(actor.id);
                *due = frame + overshoot.frames(actor.rest_millis());
                *limit = frame + 10 * HALF_SECOND_FRAMES;
            }
            Self::Listener { heard, limit } => {
                let emitted = emits[actor.signal()];
                if emitted != *heard || frame >= *limit {
                    world.step(actor.id);
                    (*heard, *limit) = (emitted, frame + actor.patience_frames());
                }
            }
            Self::Lookout { .. }
            | Self::Patrol { .. }
            | Self::Rhythm { .. }
            | Self::Timeout { .. } => {}
        }
    }
}

fn tween_length(actor: &mut Actor, short: bool) -> f32 {
    let frames = if short {
        &SHORT_TWEEN_FRAMES
    } else {
        &TWEEN_FRAMES
    };
    actor.tween_frames(frames) as f32 * FRAME_SECS
}

pub struct ByHand {
    machines: Vec<(Actor, State)>,
    emits: [u32; SIGNALS],
    stagger: Stagger,
}

impl Game for ByHand {
    type Props = ();
    type Task = usize;

    fn new((): (), tasks: u32, _: Twist) -> Self {
        Self {
            machines: Vec::with_capacity(tasks as usize),
            emits: [0; SIGNALS],
            stagger: Stagger::default(),
        }
    }

    fn spawn(&mut self, role: Role, mut actor: Actor) -> usize {
        let state = State::new(role, &mut actor, &mut self.stagger);
        self.machines.push((actor, state));
        self.machines.len() - 1
    }

    fn replace(&mut self, task: &mut usize, role: Role, actor: Actor) {
        self.spawn(role, actor);
        self.machines.swap_remove(*task);
    }

    fn emit(&mut self, signal: usize) {
        self.emits[signal] += 1;
    }

    fn frame(&mut self, frame: u32) -> u64 {
        let mut world = World { frame, sum: 0 };
        for (actor, state) in &mut self.machines {
            state.update(actor, &mut world, &self.emits);
        }
        world.sum
    }
}
