//! The world, and the tasks that act in it.

use std::f32::consts::TAU;

use cotick::{CancelGuard, Ctx, Owner, TaskResult, race, secs};
use hecs::Entity;
use macroquad::prelude::*;
use macroquad::rand::gen_range;

pub const GUARDS: usize = 10_000;
const SIGHT: f32 = 55.0;
const LAP_SECONDS: f32 = 24.0;

#[derive(Default)]
pub struct Level {
    pub ecs: hecs::World,
    pub rooms: Vec<Rect>,
    pub intruder: Vec2,
}

pub struct Position(pub Vec2);

/// A guard has this component while it chases.
pub struct Alert;

pub fn owner(entity: Entity) -> Owner {
    Owner::new(entity.to_bits().get())
}

/// Loads the rooms, fills them with guards, and then walks the intruder through them.
pub async fn run(cx: Ctx<Level>) -> TaskResult {
    // macroquad's futures never wake their task, so they have to be polled in every tick.
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/rooms.txt");
    let text = cx.poll_each_tick(load_string(path)).await?;
    let rooms: Vec<Rect> = text.lines().map(room).collect::<TaskResult<_>>()?;

    for &room in rooms.iter().cycle().take(GUARDS) {
        let me = cx.with(|level| level.ecs.spawn((Position(anywhere_in(room)),)));
        let task = cx.task("guard").owner(owner(me));
        task.spawn(move |cx| guard(cx, me, room));
        // As a component, this makes despawning the entity end its tasks.
        let leash: CancelGuard = cx.cancel_on_drop(owner(me));
        cx.with(|level| level.ecs.insert_one(me, leash))?;
    }
    cx.with(|level| level.rooms = rooms);

    let mut angle = 0.0;
    cx.each_tick(move |level, dt| {
        angle = (angle + TAU * dt.as_secs_f32() / LAP_SECONDS) % TAU;
        level.intruder = vec2(480.0, 225.0) + vec2(370.0, 130.0) * Vec2::from_angle(angle);
    })
    .await;
    Ok(())
}

fn room(line: &str) -> TaskResult<Rect> {
    let numbers = line.split_whitespace().map(str::parse);
    match numbers.collect::<Result<Vec<f32>, _>>()?[..] {
        [x, y, width, height] => Ok(Rect::new(x, y, width, height)),
        _ => Err(format!("a room is x, y, width and height, not {line:?}").into()),
    }
}

async fn guard(cx: Ctx<Level>, me: Entity, room: Rect) {
    loop {
        let sees_intruder = cx.each_tick(move |level, _| level.sees_intruder(me, room));
        race(sees_intruder, patrol(&cx, me, room)).await;
        cx.with(|level| _ = level.ecs.insert_one(me, Alert));
        let _calm_down = cx.defer(move |level| _ = level.ecs.remove_one::<Alert>(me));
        let _ = cx.timeout(secs(2.0), chase(&cx, me, room)).await;
    }
}

async fn patrol(cx: &Ctx<Level>, me: Entity, room: Rect) {
    loop {
        walk(cx, me, anywhere_in(room), 60.0).await;
        cx.wait(secs(gen_range(0.5, 4.0))).await;
    }
}

async fn chase(cx: &Ctx<Level>, me: Entity, room: Rect) {
    loop {
        let around = Vec2::from_angle(gen_range(0.0, TAU)) * gen_range(12.0, SIGHT);
        let goal = cx.with(|level| level.intruder) + around;
        walk(
            cx,
            me,
            goal.clamp(room.point(), room.point() + room.size()),
            70.0,
        )
        .await;
    }
}

/// The task sleeps during the walk. The scheduler calls the closure in every tick, whatever the budget.
async fn walk(cx: &Ctx<Level>, me: Entity, to: Vec2, speed: f32) {
    cx.each_tick(move |level, dt| {
        let at = level.position(me);
        *at = at.move_towards(to, speed * dt.as_secs_f32());
        *at == to
    })
    .await;
}

fn anywhere_in(room: Rect) -> Vec2 {
    room.point() + room.size() * vec2(gen_range(0.0, 1.0), gen_range(0.0, 1.0))
}

impl Level {
    fn sees_intruder(&mut self, guard: Entity, room: Rect) -> bool {
        let intruder = self.intruder;
        room.contains(intruder) && self.position(guard).distance(intruder) < SIGHT
    }

    fn position(&mut self, guard: Entity) -> &mut Vec2 {
        let found = self.ecs.query_one_mut::<&mut Position>(guard);
        &mut found.expect("a task ends with its entity").0
    }
}
