//! Every interleaving of the scheduler's thread with one that wakes or calls it. loom's condition
//! variable never times out, so a lost unpark shows as a deadlock.

use std::cell::Cell;
use std::future::{pending, poll_fn};
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::Duration;

use loom::sync::atomic::{AtomicU32, Ordering::Relaxed};
use loom::thread;

use super::Inbox;
use crate::{Owner, Scheduler, Status, Task};

const OWNER: Owner = Owner::new(7);

/// A scheduler does not fit on the stack of loom's first thread.
fn model(test: fn(Scheduler)) {
    loom::model(move || {
        let thread = thread::Builder::new().stack_size(1 << 16);
        let run = move || test(Scheduler::new());
        thread.spawn(run).unwrap().join().unwrap();
    });
}

/// Runs `there` on another thread, while this one runs `here`.
fn both<T: 'static>(there: impl FnOnce() -> T + 'static, here: impl FnOnce()) -> T {
    let other = thread::spawn(there);
    here();
    other.join().unwrap()
}

/// Starts a task that ends when it reads `goal` in the counter. Only the waker synchronises that read.
fn watcher(scheduler: &mut Scheduler, goal: u32) -> (Task, Arc<AtomicU32>, Waker) {
    let (counter, waker) = (Arc::new(AtomicU32::new(0)), Rc::new(Cell::new(None)));
    let (seen, kept) = (counter.clone(), waker.clone());
    let task = scheduler.spawn(move |_| {
        poll_fn(move |cx| {
            kept.set(Some(cx.waker().clone()));
            match seen.load(Relaxed) == goal {
                true => Poll::Ready(()),
                false => Poll::Pending,
            }
        })
    });
    scheduler.tick();
    (task, counter, waker.take().unwrap())
}

fn inbox(scheduler: &Scheduler) -> Arc<Inbox> {
    scheduler.typed.core().inbox().clone()
}

fn mail_count(inbox: &Inbox) -> usize {
    inbox.take_mail().0.len()
}

fn wakes_race_a_tick(mut scheduler: Scheduler, wakes: u32) {
    let (task, counter, waker) = watcher(&mut scheduler, wakes);
    let count = move || {
        for count in 1..=wakes {
            counter.store(count, Relaxed);
            waker.wake_by_ref();
        }
    };
    both(count, || _ = scheduler.tick());
    scheduler.tick();
    assert_eq!(task.status(), Status::Finished);
}

#[test]
fn a_wake_that_races_a_tick_is_never_lost() {
    model(|scheduler| wakes_race_a_tick(scheduler, 1));
}

#[test]
fn a_wake_that_finds_another_posted_still_shows_what_came_before_it() {
    model(|scheduler| wakes_race_a_tick(scheduler, 2));
}

#[test]
fn a_wake_that_races_the_taking_of_other_mail_is_never_lost() {
    model(|mut scheduler| {
        let (task, counter, waker) = watcher(&mut scheduler, 1);
        counter.store(1, Relaxed);
        scheduler.remote().cancel(OWNER);
        both(|| waker.wake(), || _ = scheduler.tick());
        scheduler.tick();
        assert_eq!(task.status(), Status::Finished);
    });
}

#[test]
fn wakes_from_two_threads_are_posted_once() {
    model(|mut scheduler| {
        let (_task, _, waker) = watcher(&mut scheduler, 1);
        let other = waker.clone();
        both(move || other.wake(), || waker.wake());
        assert_eq!(mail_count(&inbox(&scheduler)), 1);
    });
}

#[test]
fn a_remote_cancel_hits_the_spawn_before_it_and_spares_the_one_after() {
    model(|mut scheduler| {
        let remote = scheduler.remote();
        let replace = move || {
            let spawn = || remote.task("it").owner(OWNER).spawn(|_| pending::<()>());
            let old = spawn();
            remote.cancel(OWNER);
            [old, spawn()]
        };
        let tasks = both(replace, || _ = scheduler.tick());
        assert_eq!(scheduler.tick().live, 1);
        assert_eq!(tasks.map(|task| scheduler.is_live(task)), [false, true]);
    });
}

/// Parks while another thread makes `call`, which must end the park.
fn unparks(scheduler: &Scheduler, call: impl FnOnce() + 'static) {
    both(call, || assert!(inbox(scheduler).park(Duration::MAX, true)));
}

#[test]
fn a_wake_ends_a_park() {
    model(|mut scheduler| {
        let (_task, _, waker) = watcher(&mut scheduler, 1);
        unparks(&scheduler, || waker.wake());
    });
}

#[test]
fn a_remote_spawn_ends_a_park() {
    model(|scheduler| {
        let remote = scheduler.remote();
        unparks(&scheduler, move || _ = remote.spawn(async |_| ()));
    });
}

#[test]
fn an_interrupt_ends_a_park() {
    model(|scheduler| {
        let remote = scheduler.remote();
        unparks(&scheduler, move || remote.interrupt());
    });
}

#[test]
fn a_waker_whose_wake_a_clear_dropped_works_for_the_next_task() {
    model(|mut scheduler| {
        let (_old, _, waker) = watcher(&mut scheduler, 1);
        both(|| waker.wake(), || scheduler.clear());
        // The first takes the spare waker, and the second the one that was recycled.
        let watchers = [(); 2].map(|()| watcher(&mut scheduler, 1));
        for (task, counter, waker) in watchers {
            counter.store(1, Relaxed);
            waker.wake();
            scheduler.tick();
            assert_eq!(task.status(), Status::Finished);
        }
    });
}

#[test]
fn a_guard_dropped_during_a_clear_spares_the_tasks_that_follow() {
    model(|mut scheduler| {
        let guard = scheduler.cancel_on_drop(OWNER);
        let reload = || {
            scheduler.clear();
            scheduler
                .task("new")
                .owner(OWNER)
                .spawn(|_| pending::<()>());
        };
        both(|| drop(guard), reload);
        assert_eq!(scheduler.tick().live, 1);
    });
}

#[test]
fn what_is_posted_while_the_scheduler_is_dropped_is_freed() {
    model(|mut scheduler| {
        let (task, _, waker) = watcher(&mut scheduler, 1);
        let (remote, inbox) = (scheduler.remote(), inbox(&scheduler));
        // The wake and the spawn both hold the inbox, so either would leak it if it stayed queued.
        let post = move || {
            waker.wake();
            let held = remote.clone();
            remote.spawn(async |_| drop(held));
        };
        both(post, || drop((task, scheduler)));
        assert_eq!(Arc::strong_count(&inbox), 1);
    });
}
