//! The one part of a scheduler that other threads touch: wakes, calls and spawns that wait for a pass.
//!
//! Invariant: task numbers put spawns and calls in one order. Under the lock, a spawn takes the next number, and a call
//! records it.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::mem;
use std::rc::Rc;
use std::sync::{Arc, LazyLock};

use super::CrateCopy;
use super::wakers::WakerState;
use crate::core::{Action, Core, Options, ScriptTypes};
use crate::extensions::SharedExtensions;
use crate::store::NONE;
use crate::store::trim::{Buffer, Demand, Trim};
use crate::threads::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use crate::threads::{Condvar, Mutex, lock};
use crate::values::{Identity, Name, SHARED_IDS, Site, TargetKind, TaskId, UNNAMED};

pub(crate) enum Mail {
    Wake(Arc<WakerState>),
    /// It acts only on tasks whose numbers are below `before`.
    Call {
        target: TargetKind,
        action: Action,
        before: u64,
    },
    /// Wakes the scripts that wait on this topic.
    Notify(u64),
}

impl Mail {
    pub fn call(target: TargetKind, action: Action, before: u64) -> Self {
        Self::Call {
            target,
            action,
            before,
        }
    }
}

/// The most `Remote` calls that can be queued. Spawns, wakes and dropped guards do not count.
const MAX_CALLS: usize = 1 << 20;

/// Spawns a task. The options include its number.
type Spawn = Box<dyn FnOnce(Rc<Core>, Options) + Send>;

/// What the queue of spawns has next.
pub(super) enum NextSpawn {
    Nothing,
    Queued(Options, Spawn),
    /// A spawn that found the queue full, and has not been reported yet.
    Dropped(Identity),
    /// A spawn that another copy of the crate has posted.
    OfOtherCopy,
}

#[derive(Default)]
struct Queues {
    mail: Buffer<Vec<Mail>>,
    /// Separate from the mail, so that they can be admitted before a pass.
    spawns: Buffer<VecDeque<(CrateCopy, Options, Spawn)>>,
    /// The first spawn that found the queue full.
    dropped_spawn: Option<Box<Identity>>,
    /// How much of the mail counts towards [`MAX_CALLS`].
    calls: usize,
    refuses_spawns: bool,
    scheduler_is_gone: bool,
    is_interrupted: bool,
    /// The scheduler's thread waits for something to be posted.
    is_parked: bool,
}

pub(crate) struct Inbox {
    scheduler: u32,
    id_space: u32,
    scripts: ScriptTypes,
    max_spawns: usize,
    /// The spawns that were [admitted early](super::early) since the last pass. They still count as queued.
    admitted_early: AtomicUsize,
    next_number: AtomicU64,
    /// Whether a `Remote` was ever made, so that another thread may be numbering tasks too.
    has_remotes: AtomicBool,
    /// The *era* goes up with each clear or load. Undos and guards from an earlier era are disarmed.
    era: AtomicU64,
    /// Whether the queues hold anything. These flags are written under the lock and read without it. A pass sees every
    /// post that happens before it, and a concurrent post may have to wait for the next pass.
    has_mail: AtomicBool,
    has_spawns: AtomicBool,
    /// Whether the queues may have memory to give back.
    has_buffers: AtomicBool,
    queues: Mutex<Queues>,
    unpark: Condvar,
    pub extensions: SharedExtensions,
}

impl Inbox {
    pub(in crate::core) fn new(scripts: ScriptTypes, max_spawns: usize) -> Self {
        // The counter starts at random, so that schedulers in two copies of the crate are unlikely to share a number.
        static SCHEDULERS: LazyLock<std::sync::atomic::AtomicU32> =
            LazyLock::new(|| (RandomState::new().hash_one(()) as u32).into());
        let mut numbers = std::iter::repeat_with(|| SCHEDULERS.fetch_add(1, Relaxed));
        let scheduler = (numbers.find(|&it| it != SHARED_IDS)).expect("there is no end of them");
        Self {
            scheduler,
            id_space: match scripts.functions[..] {
                [] => scheduler,
                _ => SHARED_IDS,
            },
            scripts,
            max_spawns,
            admitted_early: AtomicUsize::new(0),
            next_number: AtomicU64::new(1),
            has_remotes: AtomicBool::new(false),
            era: AtomicU64::new(0),
            has_mail: AtomicBool::new(false),
            has_spawns: AtomicBool::new(false),
            has_buffers: AtomicBool::new(false),
            queues: Mutex::default(),
            unpark: Condvar::new(),
            extensions: SharedExtensions::default(),
        }
    }

    /// A number that is unique to this scheduler. It differs from run to run, and must never be shown.
    #[inline(always)]
    pub(in crate::core) fn scheduler(&self) -> u32 {
        self.scheduler
    }

    /// The `scheduler` field of this scheduler's ids. It is the scheduler's own number, except that all schedulers with
    /// scripts use `SHARED_IDS`.
    #[inline(always)]
    pub fn id_space(&self) -> u32 {
        self.id_space
    }

    /// Whether the scheduler has scripts. If so, an id may come from a save, and have no slot or a wrong one.
    #[inline(always)]
    pub fn shares_ids(&self) -> bool {
        self.id_space == SHARED_IDS
    }

    #[inline]
    pub fn scripts(&self) -> &ScriptTypes {
        &self.scripts
    }

    /// Clones the inbox for a `Remote`. Only the scheduler's thread may call this.
    pub fn share(self: &Arc<Self>) -> Arc<Self> {
        self.has_remotes.store(true, Relaxed);
        self.clone()
    }

    /// Takes the next task number. Until there is a `Remote`, only one thread does so, and needs no atomic addition.
    #[inline(always)]
    pub(in crate::core) fn take_number(&self) -> u64 {
        if self.has_remotes.load(Relaxed) {
            return self.next_number.fetch_add(1, Relaxed);
        }
        let number = self.next_number();
        self.next_number.store(number + 1, Relaxed);
        number
    }

    /// The number that the next task gets.
    #[inline]
    pub fn next_number(&self) -> u64 {
        self.next_number.load(Relaxed)
    }

    pub fn era(&self) -> u64 {
        self.era.load(Relaxed)
    }

    /// Queues mail that is never refused.
    pub(super) fn post(&self, mail: Mail) {
        self.change(|queues| self.push(queues, mail));
    }

    /// Queues the cancel of a dropped `CancelGuard`, unless the guard's `era` is over.
    pub fn post_guard(&self, target: TargetKind, era: u64) {
        self.change(|queues| {
            if era == self.era() {
                self.push(
                    queues,
                    Mail::call(target, Action::Cancel, self.next_number()),
                );
            }
        });
    }

    /// Queues a call of a `Remote`. `mail` is given the number that the next spawn will get.
    ///
    /// # Panics
    ///
    /// If the queue is full.
    pub fn post_call(&self, mail: impl FnOnce(u64) -> Mail) {
        let has_room = self.change(|queues| {
            let has_room = queues.calls < MAX_CALLS;
            if has_room && !queues.scheduler_is_gone {
                queues.calls += 1;
                self.push(queues, mail(self.next_number()));
            }
            has_room
        });
        assert!(
            has_room,
            "cotick: 1,048,576 calls of a `Remote` are queued, and the scheduler has not been ticked or flushed \
             since the first; tick it, or send such input through a bounded `channel`"
        );
    }

    fn push(&self, queues: &mut Queues, mail: Mail) {
        if !queues.scheduler_is_gone {
            queues.mail.push(mail);
            queues.mail.note_use();
            self.has_mail.store(true, Relaxed);
        }
    }

    /// Queues a spawn, unless `max_tasks` spawns are already queued. `site` is used to report that refusal.
    pub fn post_spawn(
        &self,
        options: Options,
        site: Site,
        spawn: impl FnOnce(Rc<Core>, Options) + Send + 'static,
    ) -> TaskId {
        // A closure that is refused is dropped here, outside the lock.
        let mut spawn = Some(Box::new(spawn) as Spawn);
        self.change(|queues| {
            let task = TaskId {
                number: self.take_number(),
                scheduler: self.id_space,
                slot: NONE,
            };
            if queues.refuses_spawns {
                return task;
            }
            let has_room = queues.spawns.len() + self.admitted_early() < self.max_spawns;
            if let Some(spawn) = spawn.take_if(|_| has_room) {
                let number = Some(task.number);
                (queues.spawns).push_back((
                    CrateCopy::this(),
                    Options { number, ..options },
                    spawn,
                ));
                queues.spawns.note_use();
            } else {
                let identity = || Identity {
                    task,
                    name: options.name.map_or(Name::Static(UNNAMED), Name::from),
                    owner: options.owner.flatten(),
                    site,
                };
                (queues.dropped_spawn).get_or_insert_with(|| Box::new(identity()));
            }
            self.has_spawns.store(true, Relaxed);
            task
        })
    }

    #[inline]
    pub(in crate::core) fn admitted_early(&self) -> usize {
        self.admitted_early.load(Relaxed)
    }

    #[inline]
    pub(in crate::core) fn set_admitted_early(&self, count: usize) {
        self.admitted_early.store(count, Relaxed);
    }

    /// Stops a `run_until`.
    pub fn interrupt(&self) {
        self.change(|queues| queues.is_interrupted = true);
    }

    #[inline]
    pub(in crate::core) fn has_spawns(&self) -> bool {
        self.has_spawns.load(Relaxed)
    }

    #[inline]
    pub(in crate::core) fn has_post(&self) -> bool {
        self.has_mail.load(Relaxed) || self.has_spawns()
    }

    /// Takes the mail. Also returns the number that the next spawn will get.
    pub(super) fn take_mail(&self) -> (Vec<Mail>, u64) {
        let mut queues = lock(&self.queues);
        self.has_mail.store(false, Relaxed);
        queues.calls = 0;
        (mem::take(&mut *queues.mail), self.next_number())
    }

    /// Takes back the buffer of the mail that was read.
    pub(super) fn put_buffer(&self, mut buffer: Vec<Mail>) {
        let mail = &mut *lock(&self.queues).mail;
        buffer.append(mail);
        *mail = buffer;
        self.has_buffers.store(true, Relaxed);
    }

    /// Takes the first spawn, if its number is below `before`. A spawn from a copy of the crate other than `owner`
    /// stays queued, unless it is going to be refused anyway.
    pub(super) fn take_spawn(
        &self,
        before: u64,
        owner: Option<CrateCopy>,
        is_early: bool,
    ) -> NextSpawn {
        let queues = &mut *lock(&self.queues);
        let first = (queues.spawns.front()).filter(|first| first.1.number < Some(before));
        let next = match (queues.dropped_spawn.take(), first) {
            (Some(dropped), _) => NextSpawn::Dropped(*dropped),
            (None, None) => NextSpawn::Nothing,
            (None, Some(first))
                if owner.is_some_and(|it| it != first.0) && !queues.refuses_spawns =>
            {
                NextSpawn::OfOtherCopy
            }
            (None, Some(_)) => {
                self.set_admitted_early(self.admitted_early() + usize::from(is_early));
                let (_, options, spawn) = queues.spawns.pop_front().expect("there is a first");
                NextSpawn::Queued(options, spawn)
            }
        };
        self.has_spawns.store(!queues.spawns.is_empty(), Relaxed);
        next
    }

    /// Visits the mail. Returns the number that the next spawn will get.
    pub fn look_at_mail(&self, visit: impl FnMut(&Mail)) -> u64 {
        let queues = lock(&self.queues);
        queues.mail.iter().for_each(visit);
        self.next_number()
    }

    /// Replaces the mail and the next task's number, for a load. No spawn may be queued.
    pub fn restore(&self, next_number: u64, mail: impl Iterator<Item = Mail>) {
        self.change(|queues| {
            queues.mail.clear();
            queues.calls = 0;
            mail.for_each(|mail| self.push(queues, mail));
            self.next_number.store(next_number, Relaxed);
        });
    }

    pub(in crate::core) fn refuse_spawns(&self, refuses: bool) {
        lock(&self.queues).refuses_spawns = refuses;
    }

    pub fn scheduler_is_gone(&self) -> bool {
        lock(&self.queues).scheduler_is_gone
    }

    /// Forgets the mail and an interrupt, and disarms all undos and guards that were made so far.
    pub fn begin_era(&self, scheduler_is_gone: bool) {
        let mut queues = lock(&self.queues);
        queues.mail.clear();
        (queues.calls, queues.dropped_spawn) = (0, None);
        self.set_admitted_early(0);
        (queues.is_interrupted, queues.scheduler_is_gone) = (false, scheduler_is_gone);
        self.era.fetch_add(1, Relaxed);
    }

    #[inline]
    pub(in crate::core) fn trim(&self, trim: &Trim) {
        if self.has_buffers.load(Relaxed) {
            let queues = &mut *lock(&self.queues);
            queues.mail.trim(trim);
            queues.spawns.trim(trim);
            let capacity = queues.mail.capacity().max(queues.spawns.capacity());
            self.has_buffers.store(Demand::is_large(capacity), Relaxed);
        }
    }

    fn change<R>(&self, change: impl FnOnce(&mut Queues) -> R) -> R {
        let mut queues = lock(&self.queues);
        let result = change(&mut queues);
        self.has_buffers.store(true, Relaxed);
        if mem::take(&mut queues.is_parked) {
            self.unpark.notify_one();
        }
        result
    }
}

#[cfg(not(all(target_family = "wasm", target_os = "unknown")))]
impl Inbox {
    pub fn take_interrupt(&self) -> bool {
        mem::take(&mut lock(&self.queues).is_interrupted)
    }

    /// Blocks for up to `limit`, maybe less. Returns whether there is now a reason to tick early.
    pub fn park(&self, limit: std::time::Duration, is_interruptible: bool) -> bool {
        let has_news = |queues: &Queues| {
            !queues.mail.is_empty()
                || !queues.spawns.is_empty()
                || (is_interruptible && queues.is_interrupted)
        };
        let mut queues = lock(&self.queues);
        if !has_news(&queues) {
            queues.is_parked = true;
            let woken = self.unpark.wait_timeout(queues, limit);
            queues = woken.unwrap_or_else(|poison| poison.into_inner()).0;
            queues.is_parked = false;
        }
        has_news(&queues)
    }
}
