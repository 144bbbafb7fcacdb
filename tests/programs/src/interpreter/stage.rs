//! What all the code of one run shares.
//!
//! It is reached through a thread-local, as the closures of `Remote` spawns must be `Send` and those of
//! scripts `Sync`. Invariant: no borrow of a field is held over a call that can run the program's code.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::hint::black_box;
use std::rc::Rc;
use std::time::Duration;

use super::checks::Ledger;
use super::cotick::{self, Borrowed, Clock, Lend, Owner, Remote, Scheduler, Target, TaskId};
use super::drive::Saved;
use super::foreign::Shelf;
use super::scripts::Progress;
use super::sync::Objects;
use super::traps::{self, Traps};
use crate::allowed::NEW_READING;
use crate::program::{Aim, Block, CLOCKS, Call, Drive, Op, Program, Site, Who};
use crate::trace::note;

/// After so many ops, calls are left out and ordinary tasks stand still. So every program ends.
pub const MOST_STEPS: u32 = 12_000;

pub type World = Borrowed<Frame<'static>>;
pub type Ctx = cotick::Ctx<World>;

/// The world. It borrows memory that is freed after each pass, for AddressSanitizer to watch.
pub struct Frame<'a> {
    is_lent: &'a mut bool,
}

impl Lend for Frame<'static> {
    type Of<'a> = Frame<'a>;
}

impl Frame<'_> {
    pub fn for_pass<R>(pass: impl FnOnce(&mut Frame<'_>) -> R) -> R {
        let mut is_lent = black_box(Box::new(false));
        pass(&mut Frame {
            is_lent: &mut is_lent,
        })
    }

    /// Runs `act` while it holds the world.
    pub fn visit<R>(&mut self, act: impl FnOnce() -> R) -> R {
        assert!(
            !std::mem::replace(self.is_lent, true),
            "the world was lent twice"
        );
        let _leave = traps::on_drop(|| *black_box(&mut *self.is_lent) = false);
        traps::spring(Site::World);
        act()
    }
}

/// Who makes a call: on which scheduler, and in the body of which of [`Memory::tasks`].
#[derive(Clone, Copy)]
pub struct Caller {
    pub home: usize,
    pub me: Option<usize>,
}

impl Caller {
    pub const HOST: Self = Self { home: 0, me: None };

    pub fn cx(self) -> Ctx {
        home(self.home).cx()
    }

    /// The running task's `dt`. If that may have time that it missed, it is traced, and this gives zero.
    pub fn dt(self) -> Duration {
        let dt = self.cx().dt();
        if !memory(|memory| memory.has_postponed[self.home]) {
            return dt;
        }
        note!("{NEW_READING}{dt:?}");
        Duration::ZERO
    }

    pub fn task(self, who: Who) -> Option<TaskId> {
        memory(|memory| {
            let count = memory.tasks.len();
            let newest = count.checked_sub(1)?;
            let me = self.me.unwrap_or(newest);
            let index = match who {
                Who::Me => me,
                Who::Oldest(index) => index as usize,
                Who::Newest(index) => newest - index as usize % count,
                Who::Neighbour(offset) => (me + count).wrapping_add_signed(offset as isize),
            };
            memory.tasks[index % count]
        })
    }

    pub fn target(self, aim: Aim) -> Option<Target> {
        Some(match aim {
            Aim::Task(who) => self.task(who)?.into(),
            Aim::Owner(owner) => Owner::new(owner.into()).into(),
            Aim::Clock(slot) => clock(slot).into(),
        })
    }
}

/// The game's own state, which is saved and restored with the scheduler's.
#[derive(Clone, Default)]
pub struct Memory {
    /// How many patches the game has had.
    pub version: u32,
    /// Of both schedulers, in spawn order. An id is `None` until its spawn returns.
    pub tasks: Vec<Option<TaskId>>,
    pub clocks: [Clock; CLOCKS as usize],
    pub steps: u32,
    pub progress: Progress,
    /// For each scheduler, whether its latest pass may have postponed tasks.
    pub has_postponed: [bool; 2],
    /// For each scheduler, at most how many spawns have been queued since its latest pass.
    pub queued_spawns: [u32; 2],
    count: u64,
}

/// One of the two schedulers. Only the first has scripts.
#[derive(Default)]
pub struct Home {
    pub scheduler: RefCell<Option<Scheduler<World>>>,
    /// A `Ctx` acts for whichever task is running, so this one serves for all.
    pub handles: RefCell<Option<(Ctx, Remote<World>)>>,
    pub ledger: Ledger,
}

impl Home {
    pub fn cx(&self) -> Ctx {
        self.handles
            .borrow()
            .as_ref()
            .expect("it is built")
            .0
            .clone()
    }

    pub fn remote(&self) -> Remote<World> {
        self.handles
            .borrow()
            .as_ref()
            .expect("it is built")
            .1
            .clone()
    }

    /// Does nothing if the scheduler is gone, or in use further up the stack.
    pub fn with_scheduler<R>(&self, act: impl FnOnce(&mut Scheduler<World>) -> R) -> Option<R> {
        self.scheduler.try_borrow_mut().ok()?.as_mut().map(act)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Usual,
    ScriptsAsTasks,
    DamagedSaves,
}

pub struct Stage {
    pub program: Program,
    pub mode: Mode,
    /// The body of each script, by the number of its label.
    pub scripts: HashMap<u32, Block>,
    pub uses_saving: bool,
    pub homes: [Rc<Home>; 2],
    pub saves: RefCell<Vec<Saved>>,
    /// A load issues ids again, so that what was known by id no longer holds.
    pub has_loaded: Cell<bool>,
    pub stopwatch: Cell<Duration>,
    /// How many calls are on the stack.
    pub depth: Cell<u32>,
    /// How many `when`s scripts have come to.
    pub whens: Cell<u32>,
    /// How many undos are on the stack.
    pub undo_depth: Cell<u32>,
    /// The probe of the ordinary task that is being polled.
    pub running: Cell<Option<usize>>,
    pub traps: Traps,
    pub sync: Objects,
    pub shelf: Shelf,
    memory: RefCell<Memory>,
}

thread_local! {
    static STAGE: RefCell<Option<Rc<Stage>>> = const { RefCell::new(None) };
}

impl Stage {
    pub fn set_up(program: &Program, mode: Mode) {
        let (mut scripts, mut uses_saving) = (HashMap::new(), program.is_saveable());
        for node in program.nodes() {
            match node.op {
                Op::Call(Call::Start(label, _)) => _ = scripts.insert(label.number, node.block(0)),
                Op::Call(Call::Drive(Drive::Save)) => uses_saving = true,
                _ => {}
            }
        }
        let stage = Self {
            program: program.clone(),
            mode,
            uses_saving: uses_saving || !scripts.is_empty(),
            scripts,
            homes: Default::default(),
            saves: RefCell::default(),
            has_loaded: Cell::default(),
            stopwatch: Cell::default(),
            depth: Cell::default(),
            whens: Cell::default(),
            undo_depth: Cell::default(),
            running: Cell::default(),
            traps: Traps::default(),
            sync: Objects::new(),
            shelf: Shelf::default(),
            memory: RefCell::default(),
        };
        // A run that failed has left its stage, whose destructors would act on this one.
        std::mem::forget(STAGE.replace(Some(Rc::new(stage))));
    }

    pub fn take_down() {
        assert_eq!(
            STAGE.take().as_ref().map(Rc::strong_count),
            Some(2),
            "the stage was kept"
        );
    }
}

pub fn stage() -> Rc<Stage> {
    STAGE.with_borrow(|stage| stage.clone().expect("a program is running"))
}

pub fn home(index: usize) -> Rc<Home> {
    stage().homes[index].clone()
}

pub fn memory<R>(act: impl FnOnce(&mut Memory) -> R) -> R {
    act(&mut stage().memory.borrow_mut())
}

pub fn clock(slot: u32) -> Clock {
    memory(|memory| memory.clocks[slot as usize])
}

/// A number that is one higher at each call.
pub fn count() -> u64 {
    memory(|memory| {
        memory.count += 1;
        memory.count
    })
}

/// Counts a step, and says whether the program may still take it.
pub fn take_step() -> bool {
    memory(|memory| {
        memory.steps = MOST_STEPS.min(memory.steps + 1);
        memory.steps < MOST_STEPS
    })
}

/// Moves the stopwatch.
pub fn work(time: Duration) {
    stage().stopwatch.update(|reading| reading + time);
}
