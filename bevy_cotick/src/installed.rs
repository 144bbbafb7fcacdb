//! Finds what the plugin has put into the world.

use bevy_ecs::prelude::*;

/// One of the plugin's resources.
#[track_caller]
pub fn installed<R: Resource>(world: &World) -> &R {
    (world.get_resource())
        .expect("bevy_cotick: the app has no `CotickPlugin`; add it before you use tasks")
}
