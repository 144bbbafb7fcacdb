//! Connects cotick to ggrs. A saved state is the world and a `Save`.

use std::hash::{Hash, Hasher};
use std::net::SocketAddr;

use cotick::Scheduler;
use cotick::save::Save;
use ggrs::{GgrsRequest, PredictRepeatLast};
use twox_hash::XxHash64;

use crate::scene::{self, World};

#[derive(Debug)]
pub struct Config;

impl ggrs::Config for Config {
    type Input = u8;
    type InputPredictor = PredictRepeatLast;
    type State = (World, Save);
    type Address = SocketAddr;
}

pub struct Game {
    scheduler: Scheduler<World>,
    pub world: World,
    pub rollbacks: u32,
    pub frames_undone: u64,
    /// The checksum of each frame so far, from the last time it was played.
    pub checksums: Vec<u128>,
}

impl Game {
    pub fn new() -> Self {
        let (scheduler, world) = scene::start();
        Self {
            scheduler,
            world,
            rollbacks: 0,
            frames_undone: 0,
            checksums: Vec::new(),
        }
    }

    pub fn handle(&mut self, request: GgrsRequest<Config>) {
        match request {
            GgrsRequest::SaveGameState { cell, frame } => {
                let (save, checksum) = self.save();
                cell.save(frame, Some((self.world.clone(), save)), Some(checksum));
            }
            GgrsRequest::LoadGameState { cell, frame } => {
                self.rollbacks += 1;
                self.frames_undone += self.scheduler.ticks() - frame as u64;
                let (world, save) = cell.load().expect("ggrs loads only what was saved");
                self.world = world;
                assert_eq!(self.scheduler.load(&save), Ok(Vec::new()));
            }
            GgrsRequest::AdvanceFrame { inputs } => self.advance([inputs[0].0, inputs[1].0]),
        }
    }

    pub fn advance(&mut self, buttons: [u8; 2]) {
        scene::advance(&mut self.scheduler, &mut self.world, buttons);
    }

    pub fn save(&mut self) -> (Save, u128) {
        let save = self.scheduler.save().expect("every task is a script");
        // `Hash` differs between platforms. For cross-play, hash the world's serialised bytes.
        let mut world = XxHash64::with_seed(0);
        self.world.hash(&mut world);
        let checksum = u128::from(world.finish()) << 64 | u128::from(save.checksum());
        self.checksums.truncate(self.scheduler.ticks() as usize);
        self.checksums.push(checksum);
        (save, checksum)
    }
}
