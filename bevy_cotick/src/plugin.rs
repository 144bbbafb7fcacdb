//! The plugin and its settings.

use std::fmt;

use bevy_app::{App, Plugin, Update};
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{InternedScheduleLabel, ScheduleLabel};
use bevy_platform::time::Instant;
use cotick::{Scheduler, SchedulerBuilder};

use crate::{frame, report, runner};

/// Runs tasks: by default once a frame, at the end of [`Update`]. It needs only Bevy's `TimePlugin`.
///
/// ```
/// use bevy::prelude::*;
/// use bevy_cotick::prelude::*;
///
/// let plugin = CotickPlugin::default()
///     .in_schedule(FixedUpdate)
///     .with_scheduler(|builder| builder.budget(Budget::steps(500)).seed(7));
/// App::new().add_plugins((MinimalPlugins, plugin));
/// ```
///
/// # Time
///
/// [`Clock::MAIN`](cotick::Clock::MAIN) follows `Time<Virtual>`. The virtual speed scales waits in seconds. A
/// pause, or a speed of zero, also stops waits in ticks, and keeps new tasks from starting. A change shows from
/// the next frame, as it does for a system. Your own pauses, freezes and speeds stack with Bevy's. Tasks in
/// [real time](crate::TaskSpawner::real_time) ignore virtual time.
///
/// # The scheduler
///
/// Between ticks, the world holds the scheduler as non-send data. A system can take `NonSend<Scheduler<World>>`
/// to inspect tasks, read their time or add clocks, and `NonSendMut` to `clear` them. During a tick the scheduler
/// is out of the world, so the systems and observers that a task sets off must use [`Tasks`](crate::Tasks).
///
/// # Failures and exit
///
/// A task's `Err` or panic is logged as an error with the target `cotick`, or printed to standard error if the
/// app has no logger. If the app has set an error handler, that also gets the text of each `Err`, after the tick.
///
/// At the end of a frame in which [`AppExit`](bevy_app::AppExit) was written, every task and script is cancelled
/// and its undos run.
#[must_use = "add the plugin to an `App`"]
pub struct CotickPlugin {
    schedule: InternedScheduleLabel,
    tasks: Settings,
    #[cfg(feature = "save")]
    scripts_schedule: Option<InternedScheduleLabel>,
    #[cfg(feature = "save")]
    scripts: Settings,
}

impl Default for CotickPlugin {
    fn default() -> Self {
        Self {
            schedule: Update.intern(),
            tasks: Settings::default(),
            #[cfg(feature = "save")]
            scripts_schedule: None,
            #[cfg(feature = "save")]
            scripts: Settings::default(),
        }
    }
}

impl CotickPlugin {
    /// Ticks each time that `schedule` runs, in the set [`CotickSystems`](crate::CotickSystems).
    ///
    /// In `FixedUpdate`, or anywhere else inside `FixedMain`, a tick is one step, and lasts exactly the time
    /// step. The virtual speed sets how often steps come, and so does not show in `speed_of`. Tasks in real time
    /// also resume with the steps. While virtual time is paused there are no steps, and those tasks get one tick
    /// a frame.
    pub fn in_schedule(mut self, schedule: impl ScheduleLabel) -> Self {
        self.schedule = schedule.intern();
        self
    }

    /// Changes the scheduler's settings. Several calls add up.
    ///
    /// Failures are logged whether or not you set `on_failure`.
    pub fn with_scheduler(
        mut self,
        change: impl Fn(SchedulerBuilder<World>) -> SchedulerBuilder<World> + Send + Sync + 'static,
    ) -> Self {
        self.tasks.0.push(Box::new(change));
        self
    }

    /// Registers [scripts](crate::SaveScriptsExt) and their undos, and changes the settings of the scripts'
    /// scheduler. That takes no settings from [`with_scheduler`](Self::with_scheduler). Several calls add up.
    /// This needs the feature `save`.
    #[cfg(feature = "save")]
    pub fn with_scripts(
        mut self,
        change: impl Fn(SchedulerBuilder<World>) -> SchedulerBuilder<World> + Send + Sync + 'static,
    ) -> Self {
        self.scripts.0.push(Box::new(change));
        self
    }

    /// Gives the scripts a schedule of their own, such as a rollback library's. Tasks stay where they are. This
    /// needs the feature `save`.
    ///
    /// Scripts and their undos then run only in `schedule`, in the set [`CotickSystems`](crate::CotickSystems).
    /// Each run is one tick, which lasts for the delta of `Res<Time>`. The scripts' checksum then depends on
    /// nothing that differs between peers, such as entity ids, the virtual speed, or entities that have only tasks.
    #[cfg(feature = "save")]
    pub fn scripts_in(mut self, schedule: impl ScheduleLabel) -> Self {
        self.scripts_schedule = Some(schedule.intern());
        self
    }
}

impl Plugin for CotickPlugin {
    fn build(&self, app: &mut App) {
        let tasks = self.tasks.builder(app.world_mut());
        runner::install(app.world_mut(), tasks.build());
        frame::add_systems(app, self.schedule);
        #[cfg(feature = "state")]
        crate::transitions::add_systems(app);
        #[cfg(feature = "save")]
        {
            let scripts = self.scripts.builder(app.world_mut());
            crate::scripts::install(app.world_mut(), scripts, self.scripts_schedule.is_some());
            if let Some(schedule) = self.scripts_schedule {
                frame::add_scripts_tick(app, schedule);
            }
        }
    }
}

impl fmt::Debug for CotickPlugin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CotickPlugin")
            .field("schedule", &self.schedule)
            .finish_non_exhaustive()
    }
}

/// A plugin must be `Send`, and a builder is not, so the plugin keeps the changes to make to one.
#[derive(Default)]
struct Settings(Vec<Box<Change>>);

type Change = dyn Fn(SchedulerBuilder<World>) -> SchedulerBuilder<World> + Send + Sync;

impl Settings {
    fn builder(&self, world: &mut World) -> SchedulerBuilder<World> {
        // Unlike the standard library's, Bevy's `Instant` works on the web.
        let start = Instant::now();
        let builder = Scheduler::builder().stopwatch(move || start.elapsed());
        let builder = self.0.iter().fold(builder, |it, change| change(it));
        builder.also_on_failure(report::failure_hook(world))
    }
}
