//! Only this crate implements its traits, so that they can gain methods.

pub trait Sealed {}

impl Sealed for bevy_ecs::world::World {}
