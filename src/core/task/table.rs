//! All tasks, by slot and by number, with their names and their [`Details`].
//!
//! Invariant: the table holds a task from its spawn until its future is dropped. Its details
//! stay until its handle is gone too.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::panic::Location;
use std::rc::Rc;

use smallvec::SmallVec;

use super::names::{ELSEWHERE, Names};
use super::pointer::Store;
use super::{Extra, Flags, Record, TaskRef, family};
use crate::store::map::Map;
use crate::store::spares::Spares;
use crate::store::table::Table;
use crate::store::trim::Trim;
use crate::values::{Failure, Identity, Name, Progress, Site, UNNAMED};

/// Most calls reach only a few tasks, and then allocate nothing.
pub(crate) type TaskList = SmallVec<[TaskRef; 8]>;

#[derive(Default)]
pub(crate) struct Details {
    /// The name and the site, if [`Names`] does not have them.
    name: Option<(Name, Site)>,
    pub progress: Option<Progress>,
    /// For a task that restarts and has given up, how many attempts failed before its last.
    pub earlier_failures: u32,
    pub last_failure: Option<Box<Failure>>,
    /// The task has been reported for too many waits that ended without suspending.
    pub has_looped_too_long: bool,
    /// A pinned start for `dt`: the task's `last_resume` at the time, and the point in its time from which `dt` counts
    /// in the following resume.
    pub dt_start: Option<(u64, u64)>,
}

#[derive(Default)]
pub(crate) struct Tasks {
    pub(super) store: Store,
    /// The slots of the live tasks that have the flag `NUMBERED`.
    by_number: RefCell<Map<u32>>,
    live: Cell<usize>,
    names: RefCell<Names>,
    details: RefCell<Table<Details, 8>>,
    spare_extras: RefCell<Spares<Rc<Extra>>>,
}

impl Tasks {
    #[inline]
    pub fn live(&self) -> usize {
        self.live.get()
    }

    /// The task in a slot, unless its future has been dropped.
    #[inline]
    pub fn at(&self, slot: u32) -> Option<TaskRef> {
        self.store.get(slot)
    }

    /// The live task with this number. `slot` is a hint, which is tried first.
    #[inline]
    pub fn find(&self, number: u64, slot: u32) -> Option<TaskRef> {
        match self.at(slot) {
            Some(task) if task.number() == number && task.is_live() => Some(task),
            _ => self.find_by_number(number),
        }
    }

    #[inline(never)]
    fn find_by_number(&self, number: u64) -> Option<TaskRef> {
        self.at(*self.by_number.borrow().get(number)?)
    }

    /// The live tasks, in spawn order.
    pub fn all(&self) -> Vec<TaskRef> {
        let mut tasks = Vec::with_capacity(self.live());
        self.store.list(&mut tasks);
        if tasks.len() != self.live() {
            tasks.retain(|task| task.is_live());
        }
        tasks.sort_unstable_by_key(|task| task.key());
        tasks
    }

    /// Visits the live tasks in these slots. `visit` must not add or remove a task.
    #[inline]
    pub(in crate::core) fn visit(&self, slots: &[u32], visit: impl FnMut(TaskRef)) {
        self.store.visit(slots, visit);
    }

    pub(super) fn number_at(&self, slot: u32) -> u64 {
        self.at(slot).expect("the task is live").number()
    }

    /// The name index for a new task with this name.
    #[inline]
    #[allow(clippy::ptr_arg, reason = "a borrowed name is kept apart")]
    pub(super) fn name_index(&self, name: &Cow<'static, str>, site: Site) -> u16 {
        match *name {
            Cow::Borrowed(name) => self.names.borrow_mut().index(name, site),
            Cow::Owned(_) => ELSEWHERE,
        }
    }

    /// Counts a new task, and stores its name if [`Names`] does not have it.
    #[inline(always)]
    pub(super) fn count_as_live(&self, task: &Record, name: Cow<'static, str>, site: Site) {
        self.live.update(|live| live + 1);
        if task.name_index() == ELSEWHERE {
            self.keep_name(task, name, site);
        }
    }

    #[inline(never)]
    fn keep_name(&self, task: &Record, name: Cow<'static, str>, site: Site) {
        self.change_details(task, |details| details.name = Some((name.into(), site)));
    }

    /// Lets the task be found by an id that has no slot, or a wrong one.
    pub(super) fn list_by_number(&self, task: &Record) {
        task.set(Flags::NUMBERED, true);
        *(self.by_number.borrow_mut()).get_or(task.number(), || 0) = task.slot();
    }

    #[inline]
    pub(super) fn count_as_ended(&self, task: &Record) {
        self.live.update(|live| live - 1);
        if task.has(Flags::NUMBERED) {
            self.by_number.borrow_mut().remove(task.number());
        }
    }

    /// Releases a task whose future was dropped. Also drops its details, unless its handle still exists.
    #[inline(always)]
    pub(super) fn release(&self, task: &TaskRef) {
        self.store.remove(task);
        if task.has(Flags::DETAILS) && !task.has(Flags::HANDLE) {
            self.forget_details(task);
        }
    }

    #[inline(never)]
    fn forget_details(&self, task: &Record) {
        task.set(Flags::DETAILS, false);
        self.details.borrow_mut().remove(task.slot());
    }

    /// Reads the task's details, if it has any.
    #[inline]
    pub fn details<R>(&self, task: &Record, read: impl FnOnce(&Details) -> Option<R>) -> Option<R> {
        (task.has(Flags::DETAILS)).then(|| read(&self.details.borrow()[task.slot()]))?
    }

    /// The task must be live.
    #[inline]
    pub fn change_details<R>(&self, task: &Record, change: impl FnOnce(&mut Details) -> R) -> R {
        task.set(Flags::DETAILS, true);
        change(self.details.borrow_mut().occupy(task.slot()))
    }

    /// How reports name a task. Once the task is dropped and has no handle, its owner and a `String` name are lost.
    pub fn identity(&self, task: &Record) -> Identity {
        let (name, site) = match task.name_index() {
            ELSEWHERE if !task.has(Flags::DETAILS) => (Name::Static(UNNAMED), Location::caller()),
            ELSEWHERE => self.change_details(task, |details| {
                let (name, site) = details.name.as_mut().expect("it was reserved with one");
                (name.share(), *site)
            }),
            index => {
                let (name, site) = self.names.borrow().get(index);
                (Name::Static(name), site)
            }
        };
        Identity {
            task: task.id(),
            name,
            owner: family::owner(task),
            site,
        }
    }

    pub(super) fn new_extra(&self) -> Rc<Extra> {
        self.spare_extras.borrow_mut().take().unwrap_or_default()
    }

    pub(super) fn recycle(&self, mut extra: Rc<Extra>) {
        if let Some(content) = Rc::get_mut(&mut extra) {
            *content = Extra::default();
            self.spare_extras.borrow_mut().put(extra);
        }
    }

    pub(in crate::core) fn trim(&self, trim: &mut Trim) {
        self.store.trim(trim);
        self.by_number.borrow_mut().trim(trim);
        self.details.borrow_mut().trim(trim);
        self.spare_extras.borrow_mut().trim(trim);
    }
}
