//! The floor: boxed futures in a bucket ring, and nothing else. No wakers, ids, order, budget or panic handling.

use std::cell::Cell;
use std::future::poll_fn;
use std::mem;
use std::ops::Range;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use super::ring::Ring;
use super::{Cx, Runtime, Script, local_world};

type Boxed = Pin<Box<dyn Future<Output = ()>>>;

thread_local! {
    /// How long the task that has just suspended wants to wait.
    static WANTED: Cell<u32> = const { Cell::new(0) };
}

pub struct Floor {
    ring: Ring<Boxed>,
    /// A future in a ring cannot be found, so cancellable ones stay here, and a ring of their own holds their indices.
    table: Vec<Option<Boxed>>,
    indices: Ring<usize>,
}

impl Runtime for Floor {
    type Cx = FloorCx;
    type Handle = usize;

    fn new() -> Self {
        local_world::reset();
        Self {
            ring: Ring::new(),
            table: Vec::new(),
            indices: Ring::new(),
        }
    }

    fn spawn_all<F: Script>(
        &mut self,
        ids: Range<u32>,
        task: impl Fn(Self::Cx, u32) -> F + Copy + 'static,
    ) {
        for id in ids {
            self.ring.insert(1, Box::pin(task(FloorCx, id)));
        }
    }

    fn spawn_cancellable<F: Script>(
        &mut self,
        task: impl FnOnce(Self::Cx) -> F + 'static,
    ) -> Self::Handle {
        let index = self.table.len();
        self.table.push(Some(Box::pin(task(FloorCx))));
        self.indices.insert(1, index);
        index
    }

    fn cancel_all(&mut self, handles: impl Iterator<Item = Self::Handle>) {
        handles.for_each(|index| self.table[index] = None);
    }

    fn forget_cancelled(&mut self) {
        self.table.clear();
        self.indices = Ring::new();
    }

    fn tick(&mut self) {
        local_world::advance();
        let mut context = Context::from_waker(Waker::noop());
        self.ring.advance(|ring, mut future| {
            if future.as_mut().poll(&mut context).is_pending() {
                ring.insert(WANTED.get(), future);
            }
        });
        self.indices.advance(|indices, index| {
            let slot = &mut self.table[index];
            match slot
                .as_mut()
                .map(|future| future.as_mut().poll(&mut context))
            {
                Some(Poll::Pending) => indices.insert(WANTED.get(), index),
                _ => *slot = None,
            }
        });
    }
}

pub struct FloorCx;

impl Cx for FloorCx {
    #[inline]
    fn touch(&self, id: u32) {
        local_world::touch(id);
    }

    #[inline]
    fn wait(&self, mut ticks: u32) -> impl Future<Output = ()> {
        poll_fn(move |_| {
            if ticks == 0 {
                return Poll::Ready(());
            }
            WANTED.set(mem::take(&mut ticks));
            Poll::Pending
        })
    }
}
