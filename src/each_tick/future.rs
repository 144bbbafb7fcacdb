//! The future of an `each_tick`: it adds its closure to a group, and waits for the closure's result.

use std::any::{Any, TypeId};
use std::marker::PhantomData;
use std::task::{Context, Poll, Waker};

use super::calls::{self, Update};
use super::groups::{ClosureChange, Finding, Group, Place};
use super::list::{Closure, List};
use crate::core::task::Flags;
use crate::core::wait::note::{self, Measure};
use crate::core::wait::{Note, NoteData, NoteId, NoteState, wakes_own_task};
use crate::core::{TaskRef, WorldType, deferred};
use crate::values::{Site, WaitKind};

/// Waits for a closure to return `Some(T)`.
pub(crate) struct Finder<T> {
    registration: Registration,
    value: PhantomData<fn() -> T>,
}

/// The part of a `Finder` that does not depend on `T`.
struct Registration {
    /// The task that started the closure. `None` after `end`.
    task: Option<TaskRef>,
    note: NoteId,
}

impl<T: 'static> Finder<T> {
    /// Adds `closure` to its group. Without a `kind`, snapshots do not list the wait.
    pub fn start<W, F>(task: TaskRef, closure: F, kind: Option<WaitKind>, site: Site) -> Self
    where
        W: WorldType + ?Sized,
        F: Closure<W, T>,
    {
        let mut groups = task.core().extensions.closures.groups.borrow_mut();
        let key = (task.clock().id(), TypeId::of::<List<W, F, T>>());
        let (group, list) = groups.join(key, List::<W, F, T>::new_group);
        let list: &List<W, F, T> = (list as &dyn Any).downcast_ref().expect("it has one type");

        let position = list.len();
        let place = Place { group, position }.into();
        let note = NoteData::new(NoteState::Closure, kind, site, Measure::Ticks, place);
        let note = note::add(&task, note);
        list.push(closure, calls::mode_of(&task), task.clone(), note);
        task.set(Flags::CLOSURES, true);
        drop(groups);
        let task = Some(task);
        Self {
            registration: Registration { task, note },
            value: PhantomData,
        }
    }

    /// Polls for the closure's result. The closure's entry stays until `end` or the drop.
    #[inline]
    pub fn poll(&mut self, cx: &mut Context<'_>) -> Poll<T> {
        let mut value = None;
        (self.registration).poll(cx.waker(), &mut value, <dyn Group>::take_found);
        value.map_or(Poll::Pending, Poll::Ready)
    }

    /// Stops the calls, and returns the closure. It is pending only while the closure's group is being called.
    pub fn take_closure<F: 'static>(&mut self, cx: &mut Context<'_>) -> Poll<F> {
        let mut closure = None;
        (self.registration).poll(cx.waker(), &mut closure, <dyn Group>::take_closure);
        closure.map_or(Poll::Pending, Poll::Ready)
    }

    /// Removes the closure, as dropping the finder does.
    #[inline]
    pub fn end(&mut self) {
        self.registration.end();
    }
}

/// Moves something out of a group's entry at this position.
type Take = fn(&(dyn Group + 'static), u32, &mut dyn Any) -> Finding;

impl Registration {
    fn with_note<R>(&self, task: &TaskRef, visit: impl FnOnce(Note<'_>) -> R) -> R {
        note::find(task, self.note, visit).expect("a future keeps its note")
    }

    fn poll(&mut self, waker: &Waker, into: &mut dyn Any, take: Take) {
        let task = (self.task.as_ref()).expect("cotick: an `each_tick` was polled after its end");
        // Cloning a waker is user code, and may run the closure or end the task. So it comes first.
        let foreign = (!wakes_own_task(task, Some(waker))).then(|| waker.clone());
        let closures = &task.core().extensions.closures;
        let Place { group, position } = self.with_note(task, |note| note.at()).into();
        let finding = take(&**closures.groups.borrow().get(group), position, into);
        match finding {
            Finding::Found => {}
            Finding::Busy => waker.wake_by_ref(),
            Finding::Pending if task.is_live() => _ = closures.set_waker(task, self.note, foreign),
            Finding::Pending | Finding::Never => panic!(
                "cotick: the `each_tick` made at {} was awaited after its task had ended or its \
                 closure had panicked; it belongs to the task that calls `each_tick`",
                self.with_note(task, |note| note.site())
            ),
        }
    }

    fn end(&mut self) {
        let Some(task) = self.task.take() else { return };
        let (core, place) = (task.core(), self.with_note(&task, |note| note.at()).into());
        let waker = core.extensions.closures.set_waker(&task, self.note, None);
        _ = note::remove(&task, self.note);
        Update::defer(&task, place, ClosureChange::Vacate);
        deferred::run_if_any(core);
        drop(waker);
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.end();
    }
}
