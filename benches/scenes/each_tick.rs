//! The scenes on cotick, with the work of every frame left to `Ctx::each_tick`.

use std::time::Duration;

use super::on_cotick::{Cx, Style};
use crate::scenes::rules::CHASE_FRAMES;

/// The task sleeps while the scheduler calls its closure.
pub struct EachTick;

impl Style for EachTick {
    async fn busy(cx: Cx, id: u32) {
        cx.each_tick(move |world, _| world.step(id)).await;
    }

    fn sighting(cx: &Cx, due: u32) -> impl Future<Output = ()> {
        cx.each_tick(move |world, _| world.frame >= due)
    }

    fn chase(cx: &Cx, id: u32) -> impl Future<Output = ()> {
        let mut left = CHASE_FRAMES;
        cx.each_tick(move |world, _| {
            world.step(id);
            left -= 1;
            left == 0
        })
    }

    fn tween(cx: &Cx, length: Duration) -> impl Future<Output = ()> {
        // `as_secs_f32` would round the nanoseconds, and move the shares off those of the other variants.
        let (mut elapsed, length) = (0.0, length.as_secs_f64() as f32);
        cx.each_tick(move |world, dt| {
            elapsed += dt.as_secs_f32();
            world.step((elapsed / length).min(1.0).to_bits());
            elapsed >= length
        })
    }
}
