//! The calls that saving adds to a scheduler, its builders and its handles.

use std::any::{TypeId, type_name};
use std::panic::Location;
use std::rc::Rc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::body::{self, ScriptBody};
use super::catalog::{Catalog, ScriptEntry, ScriptFuture, UndoEntry};
use super::{LoadError, Mismatch, Save, SaveError, Script, revive, state, value};
use crate::core::inbox::Mail;
use crate::core::inbox::mail::spawn_through;
use crate::core::task::{Flags, Stage, end, family, spawn};
use crate::core::{Core, Inbox, Options, Typed, WorldType, active, failures};
use crate::image::Blob;
use crate::scheduler::{Scheduler, SchedulerBuilder};
use crate::task::{Ctx, Remote, RemoteTaskBuilder, TaskBuilder};
use crate::values::{Outcome, Private, TaskId};

/// Identifies a function by its type. That works only for a function that captures nothing.
#[track_caller]
fn function_id<F: 'static>() -> TypeId {
    assert!(
        size_of::<F>() == 0,
        "cotick: `{}` captures something, or is a function pointer, and no save could hold that; register \
         a function, and pass what it needs as its argument",
        type_name::<F>()
    );
    TypeId::of::<F>()
}

impl<W: WorldType + ?Sized> SchedulerBuilder<W> {
    /// Registers a script, so that it can be [started](TaskBuilder::start), saved and loaded.
    ///
    /// Saves identify the script by `name`, so never change it. Text after an `@` is a revision: change `"guard"` to
    /// `"guard@2"` to make older saves start the script again, with its finished stages still finished. If the script
    /// returns an `Err`, that is reported as a failure. Any other result is dropped.
    ///
    /// Needs the Cargo feature `save`.
    ///
    /// # Panics
    ///
    /// If `name` is already registered, in any revision, or if `script` captures something or is a function pointer.
    #[track_caller]
    pub fn script<F, A, Fut>(mut self, name: impl Into<String>, script: F) -> Self
    where
        F: Fn(Script<W>, A) -> Fut + 'static,
        A: Serialize + DeserializeOwned + 'static,
        Fut: Future<Output: Outcome> + 'static,
    {
        let (name, (catalog, types)) = (name.into(), Catalog::being_built(&mut self.config));
        assert!(
            catalog.script(&name).is_none(),
            "cotick: the script name {name:?} is registered twice; saves tell scripts apart by what precedes `@`"
        );
        types.functions.push(function_id::<F>());
        // `script` is zero-sized, so nothing is leaked.
        let script: &F = Box::leak(Box::new(script));
        let make = move |argument: &[u8]| {
            let argument = value::decode(argument)?;
            let run = async move {
                script(Script::new(), argument)
                    .await
                    .failure_message(Private)
                    .map(Box::new)
            };
            Ok(Box::pin(run) as ScriptFuture)
        };
        catalog.scripts.push(ScriptEntry {
            name: name.into(),
            site: Location::caller(),
            make: Box::new(make),
        });
        self
    }

    /// Registers an undo, so that scripts can [defer](Script::defer) it. Saves identify the undo by `name`, so never
    /// change it.
    ///
    /// Needs the Cargo feature `save`.
    ///
    /// # Panics
    ///
    /// If `name` is already registered, or if `undo` captures something or is a function pointer.
    #[track_caller]
    pub fn undo<F, A>(mut self, name: impl Into<String>, undo: F) -> Self
    where
        F: Fn(&mut W::Of<'_>, A) + 'static,
        A: Serialize + DeserializeOwned + 'static,
    {
        let (name, (catalog, _)) = (name.into(), Catalog::being_built(&mut self.config));
        assert!(
            catalog.undo(name.as_bytes()).is_none(),
            "cotick: the undo name {name:?} is registered twice"
        );
        let run = move |core: Option<&Rc<Core>>, argument: &[u8]| {
            let argument = value::decode(argument)?;
            if let Some(core) = core {
                Typed::<W>::recover(core.clone()).lend_to_scheduler(|world| undo(world, argument));
            }
            Ok(())
        };
        catalog.undos.push(UndoEntry {
            name: name.into(),
            function: function_id::<F>(),
            run: Box::new(run),
        });
        self
    }

    /// Forbids scripts to keep a `T`, because it would mean something else after a load. An engine's entity
    /// handle is such a type.
    ///
    /// A value is refused if its type, or that of any field or item which serde visits, mentions `T`. The
    /// script then fails, or `start` panics, with `advice` in the message. Saves that hold a `T` still load.
    ///
    /// Needs the Cargo feature `save`.
    pub fn refuse_in_scripts<T: ?Sized>(mut self, advice: impl Into<String>) -> Self {
        let (_, types) = Catalog::being_built(&mut self.config);
        types.refused.push((type_name::<T>(), advice.into()));
        self
    }
}

const UNSAVED: &str = "cotick: a script is always saved, and this one was started with `unsaved()`; \
    leave that out, or `spawn` an ordinary task";
const CHILD_OF_UNSAVED: &str = "cotick: a script is always saved, and this one was started as the child of an \
    unsaved task, which a load would end; give it another parent, or an owner";

/// The index of the script to start, and its encoded argument.
struct Start(usize, Blob);

impl Start {
    #[track_caller]
    fn new<F: 'static, A: Serialize + DeserializeOwned>(inbox: &Inbox, argument: A) -> Self {
        let (function, name) = (TypeId::of::<F>(), type_name::<F>());
        let Some(script) = inbox
            .scripts()
            .functions
            .iter()
            .position(|&it| it == function)
        else {
            panic!(
                "cotick: `{name}` is not registered; pass it to `script` on the scheduler's builder"
            )
        };
        match value::keep(argument, inbox) {
            Ok((argument, _)) => Self(script, argument),
            Err(error) => panic!(
                "cotick: the argument of `{name}` cannot be saved, as serde refuses it: {error}; \
                 pass plain data, such as an id"
            ),
        }
    }

    fn spawn(self, core: &Rc<Core>, options: Options) -> TaskId {
        let catalog = Catalog::of(core);
        let site = catalog.scripts[self.0].site;
        let body = ScriptBody::new(core, catalog, self.0, self.1);
        let (is_unsaved, options) = (
            options.is_unsaved,
            Options {
                is_unsaved: Some(false),
                ..options
            },
        );
        let task = body::admit(core, options, site, Some(body));
        let cause = match family::parent(&task) {
            Some(parent) if parent.has(Flags::UNSAVED) => Some(CHILD_OF_UNSAVED),
            _ => is_unsaved.map(|_| UNSAVED),
        };
        if let Some(cause) = cause.filter(|_| task.is_live()) {
            failures::report_for(&task, cause.to_owned().into(), false, None);
            end::finish(&task, Stage::Failed);
        }
        spawn::start(&task);
        task.id()
    }
}

impl<W: WorldType + ?Sized> TaskBuilder<W> {
    /// Leaves the task out of saves, along with its undos and the ordinary tasks that it spawns. Use it for a task that
    /// a load may simply end, such as a hit flash. Any other ordinary task makes [`save`](Scheduler::save) fail.
    ///
    /// After a load the task has ended, and its undos have not run. An effect that it has made
    /// [`lasting`](crate::TimeEffect::lasting) is still saved. A script fails if it is started as unsaved, or as the
    /// child of an unsaved task.
    ///
    /// Unsaved tasks use up ids, jitter and staggering, as scripts do. For rollback or checksums, keep them on a second
    /// scheduler.
    ///
    /// Needs the Cargo feature `save`.
    pub fn unsaved(mut self) -> Self {
        self.options.is_unsaved = Some(true);
        self
    }

    /// Starts a [registered](SchedulerBuilder::script) script, as [`spawn`](Self::spawn) starts a task.
    ///
    /// Needs the Cargo feature `save`.
    ///
    /// # Panics
    ///
    /// If `script` is not registered, or serde refuses `argument`.
    #[track_caller]
    pub fn start<F, A, Fut>(self, script: F, argument: A) -> TaskId
    where
        F: Fn(Script<W>, A) -> Fut + 'static,
        A: Serialize + DeserializeOwned + 'static,
        Fut: Future<Output: Outcome> + 'static,
    {
        let (core, _) = (self.typed.core(), script);
        Start::new::<F, A>(core.inbox(), argument).spawn(core, self.options)
    }
}

impl<W: WorldType + ?Sized> RemoteTaskBuilder<W> {
    /// Leaves the task out of saves. See [`TaskBuilder::unsaved`].
    ///
    /// Needs the Cargo feature `save`.
    pub fn unsaved(mut self) -> Self {
        self.options.is_unsaved = Some(true);
        self
    }

    /// Starts a [registered](SchedulerBuilder::script) script, as [`Remote::spawn`] starts a task.
    ///
    /// Needs the Cargo feature `save`.
    ///
    /// # Panics
    ///
    /// If `script` is not registered, or serde refuses `argument`.
    #[track_caller]
    pub fn start<F, A, Fut>(self, script: F, argument: A) -> TaskId
    where
        F: Fn(Script<W>, A) -> Fut + 'static,
        A: Serialize + DeserializeOwned + 'static,
        Fut: Future<Output: Outcome> + 'static,
    {
        let (inbox, options, _) = (self.remote.inbox(), self.options, script);
        let start = Start::new::<F, A>(inbox, argument);
        let spawn = |core, options| start.spawn(&core, options);
        spawn_through(inbox, options, Location::caller(), spawn)
    }
}

impl<W: WorldType + ?Sized> Scheduler<W> {
    /// Saves the scripts, the clocks, lasting effects, the effects that scripts hold, and whatever is queued for the
    /// next pass. Saving does not change how the game goes on. The world is not included: store it as it is at this
    /// moment.
    ///
    /// Needs the Cargo feature `save`.
    ///
    /// # Errors
    ///
    /// If an ordinary task is live or queued, or has left an undo that has not run yet. Start that task as a script, or
    /// spawn it with [`unsaved`](TaskBuilder::unsaved).
    pub fn save(&self) -> Result<Save, SaveError> {
        let image = state::capture(self.typed.core());
        (image.map(|image| Save::new(image.into(), &[]))).map_err(SaveError)
    }

    /// Replaces all tasks, clocks and queued calls with those of `save`. Restore the world first. With the same code,
    /// settings and calls, the game then goes on exactly as it would have after the save.
    ///
    /// No undo runs. Existing undos and [`CancelGuard`](crate::CancelGuard)s are disarmed, as by
    /// [`clear`](Self::clear), so make the guards of the restored world after this call. A
    /// [`TimeEffect`](crate::TimeEffect) that the game holds stays in force, unless its task or clock is not in the
    /// save.
    ///
    /// Returns a [`Mismatch`] for each task whose script has changed and no longer fits the save, in spawn order.
    /// Unless [`on_failure`](SchedulerBuilder::on_failure) is set, each also goes to stderr, and to `log` or `tracing`
    /// if that Cargo feature is on.
    ///
    /// Needs the Cargo feature `save`.
    ///
    /// # Errors
    ///
    /// If the save has more tasks than [`max_tasks`](SchedulerBuilder::max_tasks). The scheduler is then unchanged.
    #[track_caller]
    pub fn load(&mut self, save: &Save) -> Result<Vec<Mismatch>, LoadError> {
        let (core, image) = (self.typed.core(), save.image());
        let tasks = image.tasks.iter().filter(|task| !task.is_queued()).count();
        match core.config().max_tasks {
            max_tasks if tasks > max_tasks => Err(LoadError::TooManyTasks { tasks, max_tasks }),
            _ => Ok(revive::load(core, image, Location::caller())),
        }
    }

    /// Wakes the scripts that wait in a [`when`](Script::when) on `topic`. They line up in spawn order.
    ///
    /// Needs the Cargo feature `save`.
    pub fn notify(&self, topic: u64) {
        super::notify(self.typed.core(), topic);
    }
}

impl<W: WorldType + ?Sized> Ctx<W> {
    /// Wakes the scripts that wait in a [`when`](Script::when) on `topic`, the longest waiter first.
    ///
    /// Needs the Cargo feature `save`.
    pub fn notify(&self, topic: u64) {
        super::notify(self.core(), topic);
    }
}

impl<W: WorldType + ?Sized> Remote<W> {
    /// Wakes the scripts that wait in a [`when`](Script::when) on `topic`. If a running task calls this, the longest
    /// waiter is woken first. Otherwise they line up in spawn order.
    ///
    /// Needs the Cargo feature `save`.
    pub fn notify(&self, topic: u64) {
        match active(self.inbox()) {
            Some(core) => super::notify(&core, topic),
            None => self.inbox().post_call(|_| Mail::Notify(topic)),
        }
    }
}
