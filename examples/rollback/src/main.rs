//! Scripts under rollback netcode. One match is played three ways: straight through, in ggrs's sync
//! test, and by two peers over loopback UDP. Every frame must have the same checksum in all of them.

mod game;
mod link;
mod scene;

use std::error::Error;
use std::time::{Duration, Instant};

use ggrs::{DesyncDetection, GgrsError, GgrsEvent, P2PSession, PlayerType, SessionBuilder};

use game::{Config, Game};
use link::Link;
use scene::{SHOUT, STRIKE, STUN};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const FRAMES: i32 = 900;
const INPUT_DELAY: i32 = 2;
const CHECK_DISTANCE: usize = 7;

/// Long enough that a machine which stalls is not taken for a peer that has left.
const PATIENCE: Duration = Duration::from_secs(300);

/// What a player presses in a frame. It changes too often for ggrs to predict.
fn buttons(player: usize, frame: i32) -> u8 {
    let frame = frame + 11 * player as i32;
    let held = |button, period, frames| if frame % period < frames { button } else { 0 };
    held(STRIKE, 13, 4) | held(STUN, 37, 1) | held(SHOUT, 29, 1)
}

fn straight_through() -> Game {
    let mut game = Game::new();
    for frame in -INPUT_DELAY..=FRAMES - INPUT_DELAY {
        game.save();
        game.advance([0, 1].map(|player| if frame < 0 { 0 } else { buttons(player, frame) }));
    }
    game
}

fn builder() -> SessionBuilder<Config> {
    SessionBuilder::new().with_input_delay(INPUT_DELAY as usize)
}

/// In every frame ggrs goes back, plays the last frames again, and compares their checksums.
fn sync_test() -> Result<Game> {
    let builder = builder().with_check_distance(CHECK_DISTANCE);
    let (mut session, mut game) = (builder.start_synctest_session()?, Game::new());
    for frame in 0..=FRAMES {
        for player in 0..2 {
            session.add_local_input(player, buttons(player, frame))?;
        }
        for request in session.advance_frame()? {
            game.handle(request);
        }
    }
    Ok(game)
}

struct Peer {
    player: usize,
    session: P2PSession<Config>,
    game: Game,
}

impl Peer {
    fn new(player: usize, link: Link) -> Result<Self> {
        let session = builder()
            .with_desync_detection_mode(DesyncDetection::On { interval: 10 })
            .with_disconnect_timeout(PATIENCE)
            .add_player(PlayerType::Local, player)?
            .add_player(PlayerType::Remote(link.peer), 1 - player)?
            .start_p2p_session(link)?;
        Ok(Self {
            player,
            session,
            game: Game::new(),
        })
    }

    /// Plays a frame, unless it must wait for the other peer.
    fn step(&mut self) -> Result<()> {
        let pressed = buttons(self.player, self.session.current_frame());
        self.session.add_local_input(self.player, pressed)?;
        match self.session.advance_frame() {
            Err(GgrsError::NotSynchronized | GgrsError::PredictionThreshold) => {}
            requests => requests?.into_iter().for_each(|it| self.game.handle(it)),
        }
        for event in self.session.events() {
            if let GgrsEvent::DesyncDetected { .. } | GgrsEvent::Disconnected { .. } = event {
                return Err(format!("peer {}: {event:?}", self.player).into());
            }
        }
        Ok(())
    }

    /// Whether every frame of the match has been played with confirmed inputs.
    fn has_finished(&self) -> bool {
        self.session.current_frame() > FRAMES && self.session.confirmed_frame() >= FRAMES
    }
}

fn two_peers() -> Result<[Game; 2]> {
    let [left, right] = Link::pair([6, 8])?;
    let mut peers = [Peer::new(0, left)?, Peer::new(1, right)?];
    let start = Instant::now();
    while !peers.iter().all(Peer::has_finished) {
        if start.elapsed() > PATIENCE {
            return Err("the peers no longer hear each other".into());
        }
        peers.iter_mut().try_for_each(Peer::step)?;
    }
    Ok(peers.map(|peer| peer.game))
}

fn compare(name: &str, game: &Game, straight: &Game) {
    for (frame, checksum) in straight.checksums.iter().enumerate() {
        assert_eq!(game.checksums[frame], *checksum, "{name}, frame {frame}");
    }
    let (rollbacks, undone) = (game.rollbacks, game.frames_undone);
    assert!(rollbacks >= 100, "{name} rolled back {rollbacks} times");
    let last = game.checksums[FRAMES as usize];
    println!("{name:9}  {last:032x}  after {rollbacks} rollbacks of {undone} frames in all");
}

fn main() -> Result<()> {
    let straight = straight_through();
    let tally = &straight.world.tally;
    println!("In {FRAMES} frames: {tally:?}");
    let least = (tally.bosses.min(tally.minions)).min(tally.undos.min(tally.stuns));
    assert!(least > 0 && tally.failures > 0 && tally.postponed > 0);

    compare("sync test", &sync_test()?, &straight);
    for (player, game) in two_peers()?.iter().enumerate() {
        compare(&format!("peer {player}"), game, &straight);
    }
    Ok(())
}
