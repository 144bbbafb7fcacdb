//! The peers' world: a thread-local, which is cheaper than an `Rc<RefCell<_>>` in every task.

use std::cell::RefCell;

use crate::workloads::world::World;

thread_local! {
    static WORLD: RefCell<World> = const { RefCell::new(World::NEW) };
}

pub fn reset() {
    WORLD.set(World::NEW);
}

pub fn advance() {
    WORLD.with_borrow_mut(|world| world.tick += 1);
}

#[inline]
pub fn touch(id: u32) {
    WORLD.with_borrow_mut(|world| world.touch(id));
}

pub fn get() -> World {
    WORLD.with_borrow(|world| *world)
}
