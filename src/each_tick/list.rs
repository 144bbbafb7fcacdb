//! The dense list of the closures of one type, and the loop that calls them.
//!
//! Invariant: the entries are in the order their closures were made. `called` counts the entries with a
//! closure to call, now or after a pause. `vacant` counts those whose futures are gone.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::time::Duration;

use super::calls;
use super::groups::{ClosureChange, Finding, Group, Mode, Place, Stop};
use crate::core::wait::NoteId;
use crate::core::{Core, TaskRef, Typed, WorldType};
use crate::hint::cold_path;
use crate::store::NONE;
use crate::store::trim::{Buffer, Trim};

/// Is called in every tick until it returns `Some`. Each implementing type has its own groups.
pub(crate) trait Closure<W: WorldType + ?Sized, T>: 'static {
    /// Whether it is a script's.
    #[cfg(feature = "save")]
    const IS_SAVED: bool = false;

    fn call(&mut self, world: &mut W::Of<'_>, dt: Duration) -> Option<T>;
}

enum State<F, T> {
    InStep(F),
    OwnPace(F),
    Paused(F),
    /// The closure has returned its result. It is dropped with its future, or when its task ends.
    Done(F, Option<T>),
    /// The closure was dropped. This is its result, if it had one.
    Dropped(Option<T>),
}

impl<F, T> State<F, T> {
    #[inline]
    fn new(closure: F, mode: Mode) -> Self {
        match mode {
            Mode::InStep => Self::InStep(closure),
            Mode::OwnPace => Self::OwnPace(closure),
            Mode::Paused => Self::Paused(closure),
        }
    }

    #[inline]
    fn is_called(&self) -> bool {
        matches!(self, Self::InStep(_) | Self::OwnPace(_) | Self::Paused(_))
    }

    /// Takes out the closure and its result.
    #[inline]
    fn take(&mut self) -> (Option<F>, Option<T>) {
        match mem::replace(self, Self::Dropped(None)) {
            Self::InStep(closure) | Self::OwnPace(closure) | Self::Paused(closure) => {
                (Some(closure), None)
            }
            Self::Done(closure, found) => (Some(closure), found),
            Self::Dropped(found) => (None, found),
        }
    }

    #[inline]
    fn set_mode(&mut self, mode: Mode) {
        if self.is_called()
            && let (Some(closure), _) = self.take()
        {
            *self = Self::new(closure, mode);
        }
    }
}

struct Entry<F, T> {
    state: State<F, T>,
    task: TaskRef,
    /// The task's note that says where this entry is.
    note: NoteId,
}

/// `None` where the future is gone.
type Entries<F, T> = Vec<Option<Entry<F, T>>>;

pub(super) struct List<W: ?Sized, F, T> {
    entries: RefCell<Buffer<Entries<F, T>>>,
    /// Entries that were added while `entries` was being called.
    newcomers: RefCell<Entries<F, T>>,
    /// The length of `entries` and `newcomers` together.
    len: Cell<u32>,
    called: Cell<u32>,
    vacant: Cell<u32>,
    world: PhantomData<fn(*mut W)>,
}

impl<W, F, T> List<W, F, T>
where
    W: WorldType + ?Sized,
    F: Closure<W, T>,
    T: 'static,
{
    pub fn new_group() -> Rc<dyn Group> {
        Rc::new(Self {
            entries: RefCell::default(),
            newcomers: RefCell::default(),
            len: Cell::new(0),
            called: Cell::new(0),
            vacant: Cell::new(0),
            world: PhantomData,
        })
    }

    /// The position that the next closure gets.
    #[inline]
    pub fn len(&self) -> u32 {
        self.len.get()
    }

    #[inline]
    pub fn push(&self, closure: F, mode: Mode, task: TaskRef, note: NoteId) {
        let state = State::new(closure, mode);
        let entry = Some(Entry { state, task, note });
        match self.entries.try_borrow_mut() {
            Ok(mut entries) => entries.push(entry),
            Err(_) => self.newcomers.borrow_mut().push(entry),
        }
        self.called.update(|called| called + 1);
        self.len.update(|len| len + 1);
    }

    /// Calls the closures from `from` on, and keeps the position of the latest call in `last`.
    #[inline(never)]
    fn call_each(
        &self,
        core: &Core,
        world: &mut W::Of<'_>,
        entries: &mut [Option<Entry<F, T>>],
        (from, last): (Place, &mut u32),
        dt: Duration,
    ) {
        // In a debug build, an iterator would cost more than the rest of the loop.
        let mut next = from.position as usize;
        while next < entries.len() {
            let (entry, position) = (&mut entries[next], next as u32);
            next += 1;
            let Some(Entry { state, task, note }) = entry else {
                continue;
            };
            let found = match state {
                State::InStep(closure) => {
                    *last = position;
                    core.acting_for(task, || closure.call(world, dt))
                }
                State::OwnPace(closure) => {
                    cold_path();
                    *last = position;
                    let (is_in_step, dt) = calls::own_pace(task);
                    let found = dt.and_then(|dt| core.acting_for(task, || closure.call(world, dt)));
                    if is_in_step {
                        state.set_mode(Mode::InStep);
                    }
                    found
                }
                _ => continue,
            };
            if found.is_some() {
                cold_path();
                if let (Some(closure), _) = state.take() {
                    *state = State::Done(closure, found);
                }
                self.called.update(|called| called - 1);
                calls::wake_finder(task, *note, Place { position, ..from });
            }
            if core.is_interrupted() {
                return;
            }
        }
    }
}

impl<W, F, T> Group for List<W, F, T>
where
    W: WorldType + ?Sized,
    F: Closure<W, T>,
    T: 'static,
{
    fn call(&self, core: &Rc<Core>, from: Place, end: u32, dt: Duration) -> Stop {
        let (mut entries, mut last) = (self.entries.borrow_mut(), NONE);
        let (due, typed) = (
            &mut entries[..end as usize],
            Typed::<W>::recover(core.clone()),
        );
        let panic = catch_unwind(AssertUnwindSafe(|| {
            typed
                .lend_to_scheduler(|world| self.call_each(core, world, due, (from, &mut last), dt));
        }));
        entries.append(&mut self.newcomers.borrow_mut());
        let has_stopped_early = panic.is_err() || core.is_interrupted();
        let last_entry = entries.get(last as usize).and_then(Option::as_ref);
        Stop {
            next: if has_stopped_early && last != NONE {
                last + 1
            } else {
                end
            },
            task: last_entry.map(|entry| entry.task.clone()),
            panic: panic.err(),
        }
    }

    fn change(&self, position: u32, change: ClosureChange) {
        let mut entries = self.entries.borrow_mut();
        let place = &mut entries[position as usize];
        let Some(Entry { state, .. }) = place else {
            return;
        };
        let was_called = state.is_called();
        let to_drop = match change {
            ClosureChange::Mode(mode) => return state.set_mode(mode),
            ClosureChange::DropClosure => {
                let (closure, found) = state.take();
                *state = State::Dropped(found);
                (closure, None)
            }
            ClosureChange::Vacate => {
                self.vacant.update(|vacant| vacant + 1);
                (None, place.take())
            }
        };
        self.called.update(|called| called - u32::from(was_called));
        // The destructors may re-enter this list, so release the borrow first.
        drop(entries);
        drop(to_drop);
    }

    fn take_found(&self, position: u32, into: &mut dyn Any) -> Finding {
        let Ok(mut entries) = self.entries.try_borrow_mut() else {
            return Finding::Busy;
        };
        match entries[position as usize].as_mut().map(|it| &mut it.state) {
            Some(State::Done(_, found) | State::Dropped(found)) if found.is_some() => {
                *into
                    .downcast_mut()
                    .expect("a future has its closure's type") = found.take();
                Finding::Found
            }
            Some(state) if state.is_called() => Finding::Pending,
            _ => Finding::Never,
        }
    }

    fn take_closure(&self, position: u32, into: &mut dyn Any) -> Finding {
        let Ok(mut entries) = self.entries.try_borrow_mut() else {
            return Finding::Busy;
        };
        let Some(Entry { state, .. }) = &mut entries[position as usize] else {
            return Finding::Never;
        };
        (self.called).update(|called| called - u32::from(state.is_called()));
        let (closure, found) = state.take();
        *state = State::Dropped(found);
        let finding = closure.as_ref().map_or(Finding::Never, |_| Finding::Found);
        *into.downcast_mut().expect("it is the closure's type") = closure;
        finding
    }

    fn prepare(&self, moved: &mut dyn FnMut(&TaskRef, NoteId, u32)) -> Option<u32> {
        let entries = &mut *self.entries.borrow_mut();
        entries.note_use();
        if 4 * self.vacant.get() > self.len() {
            let first_gap = entries.iter().position(Option::is_none).unwrap_or(0);
            entries.retain(Option::is_some);
            for (entry, position) in entries[first_gap..]
                .iter()
                .flatten()
                .zip(first_gap as u32..)
            {
                moved(&entry.task, entry.note, position);
            }
            self.len.set(entries.len() as u32);
            self.vacant.set(0);
        }
        (self.called.get() != 0).then(|| self.len())
    }

    #[cfg(feature = "save")]
    fn is_empty_and_saved(&self) -> bool {
        F::IS_SAVED && self.called.get() == 0
    }

    fn trim(&self, trim: &Trim) -> bool {
        self.entries.borrow_mut().trim(trim);
        self.vacant.get() == self.len()
    }
}
