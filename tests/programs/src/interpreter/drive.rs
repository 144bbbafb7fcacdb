//! The calls that take the `Scheduler` itself: passes, clearing, saving and loading.

use std::cell::{Cell, OnceCell};
use std::collections::HashSet;
use std::rc::Rc;
use std::time::Duration;

use super::cotick::save::{LoadError, Mismatch, Save};
use super::cotick::{Report, Scheduler};
use super::stage::{Frame, Memory, World, home, memory, stage, take_step};
use super::traps::{self, Probe, on_drop};
use super::{checks, convert, describe, scripts};
use crate::allowed::{self, Allowed};
use crate::program::{Drive, Setting, Site};
use crate::trace::{self, note};

/// A clock that has come so far is as good as used up.
const NEAR_THE_END: Duration = Duration::from_nanos(u64::MAX / 8 * 7);

/// A whole saved game.
#[derive(Clone)]
pub struct Saved {
    pub save: Save,
    pub memory: Memory,
}

/// Makes a scheduler, in place of any that was there.
pub fn build(index: usize) {
    let (stage, hook, stopwatch) = (stage(), Probe::new(None, 0), Probe::new(None, 0));
    let mut builder = Scheduler::<World>::builder()
        .on_failure(move |failure| {
            let _ = (&hook, failure.to_string());
            note!("the hook hears: {}", describe::failure(failure));
            traps::spring(Site::FailureHook);
        })
        .stopwatch(move || {
            let _ = &stopwatch;
            traps::spring(Site::Stopwatch);
            self::stage().stopwatch.get()
        });
    if index == 0 && stage.uses_saving {
        builder = scripts::register(builder);
    }
    for &setting in &stage.program.settings {
        builder = match setting {
            Setting::Budget(limit) => {
                stage.homes[index].ledger.budget.set(limit);
                builder.budget(convert::budget(limit))
            }
            Setting::TickLength(length) => builder.tick_length(length),
            Setting::MaxDelay(ticks) => builder.max_delay(ticks),
            Setting::MaxChain(links) => builder.max_chain(links),
            Setting::MaxTasks(tasks) => builder.max_tasks(tasks as usize),
            Setting::Seed(seed) => builder.seed(seed.into()),
            Setting::PanicsEscape => builder.catch_panics(false),
            Setting::SlowResume(threshold) => builder.on_slow_resume(threshold, |slow| {
                // The task that fetches the `Ctx` is no part of the program.
                if slow.name != "unnamed" || slow.tick != 0 {
                    note!("{} takes {:?} in tick {}", slow.task, slow.took, slow.tick);
                    traps::spring(Site::SlowResumeHook);
                }
            }),
            Setting::Saveable | Setting::ResumeCost(_) => builder,
        };
    }
    let (mut scheduler, cx) = (builder.build(), Rc::new(OnceCell::new()));
    let out = cx.clone();
    scheduler.spawn(async move |cx| _ = out.set(cx));
    Frame::for_pass(|world| scheduler.flush(world));
    let cx = cx.get().expect("a flush starts a new task").clone();
    let home = home(index);
    drop(home.handles.replace(Some((cx, scheduler.remote()))));
    drop(home.scheduler.replace(Some(scheduler)));
}

pub fn drive(index: usize, drive: Drive) {
    let (home, stage) = (home(index), stage());
    let ledger = &home.ledger;
    match drive {
        Drive::Tick(count, dt) => {
            // The checks take long, so a long run of ticks has them only at its start and its end.
            for tick in (0..count).take_while(|&tick| tick == 0 || take_step()) {
                self::tick(index, dt, tick < 4 || tick + 1 == count);
            }
        }
        Drive::Flush => {
            let report = pass(index, |scheduler, world| scheduler.flush(world));
            report.inspect(|&report| checks::after_pass(index, report, false));
        }
        Drive::RunUntil => {
            allowed::meet(Allowed::RealTime);
            ledger.is_warped.set(true);
            home.with_scheduler(|it| {
                Frame::for_pass(|world| it.run_until(world, Duration::ZERO, |_| false))
            });
        }
        Drive::SetBudget(limit) => {
            let is_set = home.with_scheduler(|it| it.set_budget(convert::budget(limit)));
            is_set.inspect(|()| ledger.budget.set(limit));
        }
        Drive::Shutdown => {
            let is_done = home.with_scheduler(|it| Frame::for_pass(|world| it.shutdown(world)));
            is_done.inspect(|()| checks::endings(index, 0));
        }
        Drive::Clear => {
            let is_done = home.with_scheduler(|it| ledger.clearing(|| it.clear()));
            is_done.inspect(|()| checks::endings(index, 0));
            memory(|memory| memory.progress.disarm_undos());
        }
        Drive::DropScheduler => {
            if let Ok(Some(scheduler)) = home.scheduler.try_borrow_mut().map(|mut it| it.take()) {
                ledger.is_dropped.set(true);
                ledger.clearing(|| drop(scheduler));
                checks::endings(index, 0);
            }
        }
        _ if index != 0 => {}
        Drive::Save => {
            let saved = save();
            note!("saved: {}", saved.is_some());
            stage.saves.borrow_mut().extend(saved);
        }
        Drive::Load(back) => {
            let saved = stage
                .saves
                .borrow()
                .iter()
                .rev()
                .cycle()
                .nth(back as usize)
                .cloned();
            if let Some(mut saved) = saved {
                // Or else the program might never end.
                saved.memory.steps = memory(|memory| memory.steps);
                let mismatches = load(&saved, false).map(|it| it.expect("its own save loads"));
                assert_eq!(mismatches.unwrap_or_default(), []);
            }
        }
        Drive::Patch => {
            let Some(mut saved) = save().filter(|_| stage.program.is_saveable()) else {
                return;
            };
            saved.memory.version += 1;
            let mut tasks = HashSet::new();
            for mismatch in load(&saved, true)
                .into_iter()
                .flat_map(|it| it.expect("its own save loads"))
            {
                let (task, what) = (
                    mismatch.task(),
                    (mismatch.is_dropped(), mismatch.lost_undos()),
                );
                note!("{task} {} does not fit: {what:?}", mismatch.name());
                assert!(tasks.insert(task), "a task has two mismatches");
            }
        }
    }
}

pub fn tick(index: usize, dt: Option<Duration>, is_checked: bool) {
    let (home, start) = (home(index), trace::len());
    let _look_at_clocks = on_drop(|| {
        if home
            .ledger
            .clocks()
            .iter()
            .any(|&clock| home.cx().now_on(clock) > NEAR_THE_END)
        {
            allowed::meet_at(start, Allowed::UsedUpClock);
        }
    });
    let report = pass(index, |scheduler, world| {
        home.ledger.note_tick(dt);
        match dt {
            Some(dt) => scheduler.tick_by(dt, world),
            None => scheduler.tick_with(world),
        }
    });
    report
        .filter(|_| is_checked)
        .inspect(|&report| checks::after_pass(index, report, true));
}

fn pass(
    index: usize,
    run: impl FnOnce(&mut Scheduler<World>, &mut Frame<'_>) -> Report,
) -> Option<Report> {
    let home = home(index);
    let report = home.with_scheduler(|scheduler| {
        let was_cut_short = home.ledger.was_cut_short.replace(true);
        let postponed = Cell::new(true);
        let _remember = on_drop(|| memory(|it| it.has_postponed[index] = postponed.get()));
        let report = Frame::for_pass(|world| run(scheduler, world));
        postponed.set(report.postponed != 0);
        memory(|memory| memory.queued_spawns[index] = 0);
        home.ledger.was_cut_short.set(was_cut_short);
        report
    });
    report.inspect(|&report| trace::push(describe::report(report)))
}

/// `None` if the scheduler refuses, or cannot be had.
pub fn save() -> Option<Saved> {
    let save = home(0).with_scheduler(|scheduler| scheduler.save())?.ok()?;
    Some(Saved {
        save,
        memory: memory(|memory| memory.clone()),
    })
}

/// `None` if the scheduler cannot be had. Another version of the game always takes a new one.
pub fn load(saved: &Saved, is_new_scheduler: bool) -> Option<Result<Vec<Mismatch>, LoadError>> {
    let home = home(0);
    home.with_scheduler(|_| ())?;
    let old = memory(|memory| std::mem::replace(memory, saved.memory.clone()));
    if is_new_scheduler || old.version != saved.memory.version {
        build(0);
    }
    stage().has_loaded.set(true);
    home.ledger.forget_ids();
    let start = trace::len();
    let _look_at_hook = on_drop(|| {
        if trace::with(|trace| {
            trace.events[start..]
                .iter()
                .any(|it| it.starts_with("the hook hears"))
        }) {
            allowed::meet_at(start, Allowed::FailureBeforeLoad);
        }
    });
    home.with_scheduler(|scheduler| {
        let mismatches = home.ledger.clearing(|| scheduler.load(&saved.save))?;
        if mismatches
            .iter()
            .any(|it| it.to_string().contains("goes on from where it was"))
        {
            allowed::meet(Allowed::TrailDiffers);
        }
        Ok(mismatches)
    })
}
