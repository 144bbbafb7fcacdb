//! What a scene is: which tasks it has, and what the host does to them.

/// What a task does, for ever.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Steps in every frame.
    Busy,
    /// Steps in every frame, once a timeout has expired.
    Expired,
    /// Steps at each sighting, which it checks for in every frame.
    Until,
    /// Steps at each sighting, which it races against two long waits.
    FirstOf,
    /// Has an owner. Races a sighting against a step each half second, then chases for ten frames.
    Guard,
    /// The guard, with the arms of its race swapped.
    Swapped,
    /// Tweens for 0.5 to 2 s.
    Tween,
    /// Tweens for 6 to 14 frames.
    ShortTween,
    /// Has an owner. Steps and waits 0.3 to 1 s.
    Patrol,
    /// Steps each half second, staggered.
    Rhythm,
    /// Steps and waits 0.3 to 1 s, under a timeout of 5 s.
    Timeout,
    /// Steps and waits for its signal, under a timeout of 1 to 3 s.
    Listener,
}

/// What the host does to the tasks. Only cotick has pauses, speeds and budgets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Twist {
    None,
    /// Each task is paused for one early frame.
    Unpaused,
    /// Each task has a speed of 0.5.
    Slowed,
    /// There is a time budget that is never spent.
    Budgeted,
    /// A step budget lets one task in [`OVERLOAD`] resume in a frame. No peer can take part, as this changes the steps.
    Overloaded,
    /// Each task is replaced five times, in a random order, while the scene settles.
    Aged,
}

pub const OVERLOAD: u32 = 4;

#[derive(Clone, Copy)]
pub struct Scene {
    /// Dealt to the tasks in turn.
    pub roles: &'static [Role],
    pub twist: Twist,
    /// The size of a small game, whose figures are for the whole of it.
    pub tasks: Option<u32>,
}

impl Scene {
    pub const fn of(roles: &'static [Role]) -> Self {
        Self {
            roles,
            twist: Twist::None,
            tasks: None,
        }
    }

    pub const fn busy(twist: Twist) -> Self {
        Self {
            twist,
            ..Self::of(&[Role::Busy])
        }
    }

    pub const fn small(tasks: u32) -> Self {
        Self {
            tasks: Some(tasks),
            ..Self::of(&BLEND)
        }
    }
}

#[rustfmt::skip]
pub const BLEND: [Role; 20] = {
    use Role::*;
    [
        Guard, Tween, Patrol, Guard, Busy, Rhythm, Guard, Timeout, Tween, Listener,
        Guard, Tween, Patrol, Guard, Busy, Rhythm, Guard, Timeout, Until, Listener,
    ]
};
