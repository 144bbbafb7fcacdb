//! Tasks as games write them: on cotick, on its peers and by hand. A scene is played into its steady state, and
//! measured there.

pub mod by_hand;
pub mod each_tick;
pub mod on_cotick;
pub mod on_peers;
mod peers;
pub mod rules;
pub mod scene;

// targets.rs compiles on_cotick.rs a second time, with the release under this name.
use ::cotick;

use crate::harness::counting;
use crate::harness::dice::Dice;
use crate::harness::meter::measured;
use crate::harness::table::{Case, Rounds, Sample, mix};
use rules::{Actor, SIGNALS};
use scene::{OVERLOAD, Role, Scene, Twist};

/// By then every guard has given chase.
const WARM_UP_FRAMES: u32 = 512;
/// The length of a round. Each signal is emitted once in this many frames.
const CROWD_FRAMES: u32 = SIGNALS as u32;
const SMALL_GAME_FRAMES: u32 = 64 * CROWD_FRAMES;

/// One way to run the scenes.
pub trait Game: 'static {
    /// What the game owns whatever runs its tasks, and is not weighed.
    type Props: Default;
    type Task;

    fn new(props: Self::Props, tasks: u32, twist: Twist) -> Self;

    fn spawn(&mut self, role: Role, actor: Actor) -> Self::Task;

    /// Cancels a task, and spawns another.
    fn replace(&mut self, task: &mut Self::Task, role: Role, actor: Actor);

    fn emit(&mut self, signal: usize);

    /// Runs the frame with this number, and gives the sum of its steps.
    fn frame(&mut self, frame: u32) -> u64;
}

pub fn case<G: Game>(name: &'static str, scene: Scene) -> Case {
    Case::staged(name, move |crowd| stage::<G>(scene, crowd))
}

/// The checksum depends on which task stepped in which frame, but not on the order within a frame.
fn stage<G: Game>(scene: Scene, crowd: u32) -> Rounds {
    let size = scene.tasks.unwrap_or(crowd);
    let (frames, sharers) = match (scene.tasks, scene.twist) {
        (Some(_), _) => (SMALL_GAME_FRAMES, 1),
        (None, Twist::Overloaded) => (CROWD_FRAMES, size.div_ceil(OVERLOAD)),
        (None, _) => (CROWD_FRAMES, size),
    };
    let role = |index: usize| scene.roles[index % scene.roles.len()];
    let has_listeners = size > 0 && scene.roles.contains(&Role::Listener);
    let play = move |game: &mut G, frame: u32| {
        if has_listeners {
            game.emit(frame as usize % SIGNALS);
        }
        game.frame(frame)
    };
    let victims = match scene.twist {
        Twist::Aged => five_shuffles(size),
        _ => Vec::new(),
    };
    let mut victims = victims.chunks(victims.len() / WARM_UP_FRAMES as usize + 1);
    let (props, mut tasks) = (G::Props::default(), Vec::with_capacity(size as usize));

    counting::start();
    let mut game = G::new(props, size, scene.twist);
    tasks.extend((0..size as usize).map(|index| game.spawn(role(index), Actor::new(index))));
    for frame in 1..=WARM_UP_FRAMES {
        play(&mut game, frame);
        for &index in victims.next().unwrap_or_default() {
            game.replace(&mut tasks[index], role(index), Actor::new(index));
        }
    }
    counting::stop();
    let bytes = counting::bytes() as f64 / f64::from(sharers);

    let mut next = WARM_UP_FRAMES + 1;
    Box::new(move || {
        let mut checksum = 0;
        let elapsed = measured(&mut || {
            checksum = (next..next + frames).fold(0, |sum, frame| mix(sum, play(&mut game, frame)));
        });
        next += frames;
        assert!(checksum != 0 || size == 0, "no task stepped");
        Sample {
            bytes,
            ..Sample::timed(elapsed, u64::from(frames) * u64::from(sharers), checksum)
        }
    })
}

/// The indices below `size`, five times over, each time in another order.
fn five_shuffles(size: u32) -> Vec<usize> {
    let (mut dice, mut order) = (Dice::new(0), Vec::from_iter(0..size as usize));
    let shuffle = |_| {
        (1..size).for_each(|last| order.swap(last as usize, dice.roll(0, last) as usize));
        order.clone()
    };
    (0..5).flat_map(shuffle).collect()
}
