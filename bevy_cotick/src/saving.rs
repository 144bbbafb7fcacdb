//! The calls that saving adds to the world.

use bevy_ecs::prelude::*;
use cotick::Scheduler;
use cotick::save::{LoadError, Mismatch, Save, SaveError};

use crate::controls::Scripts;
use crate::installed::installed;
use crate::save_id::SaveId;
use crate::scripts::{self, ScriptScheduler};
use crate::sealed::Sealed;
use crate::spawn::apply_early_commands;
use crate::{disabled, report};

/// Saves and loads the scripts of a [`World`], and names its entities for them. This needs the feature `save`.
///
/// Scripts have a scheduler of their own, which by default ticks just before that of the tasks. So an ordinary task
/// never blocks a save, runs on through a load, and may itself save and load inside `cx.with`. Virtual time's speed
/// and pause apply to scripts too, and are not saved.
///
/// ```
/// use bevy::prelude::*;
/// use bevy_cotick::cotick::save::Script;
/// use bevy_cotick::prelude::*;
///
/// #[derive(Component)]
/// struct Steps(u32);
///
/// async fn patrol(s: Script<World>, guard: SaveId) {
///     s.repeat("patrol", (), async |_| {
///         s.with(|world| {
///             let guard = world.entity_of(guard).unwrap(); // the script ends with him
///             world.get_mut::<Steps>(guard).unwrap().0 += 1;
///         });
///         s.wait(3).await;
///     })
///     .await
/// }
///
/// let plugin = CotickPlugin::default().with_scripts(|builder| builder.script("patrol", patrol));
/// let mut app = App::new();
/// app.add_plugins((MinimalPlugins, plugin));
/// app.world_mut().spawn(Steps(0)).task("patrol").start_with(patrol, |guard| guard);
/// app.update();
///
/// let save = app.world_mut().save_scripts().unwrap(); // keep it with the world's own save
/// app.update();
/// let mismatches = app.world_mut().load_scripts(&save).unwrap();
/// assert!(mismatches.is_empty());
/// ```
///
/// # Panics
///
/// Saving, loading and clearing panic while a script is running, as in its `with` or in an observer that it sets
/// off. Have the script write a message, and save from a system or a task.
pub trait SaveScriptsExt: Sealed {
    /// Saves every script. A start that is still in a system's `Commands` is not saved.
    ///
    /// It fails if a script has spawned an ordinary task through its `Ctx`, and that task is live.
    #[track_caller]
    fn save_scripts(&mut self) -> Result<Save, SaveError>;

    /// Replaces every script with those of `save`, and runs no undo of the old ones. If it fails, it changes nothing.
    ///
    /// Restore the world first, with each entity's [`SaveId`]. A script whose id no entity has is cancelled before
    /// it resumes: its undos run, and a warning is logged.
    ///
    /// Tasks are left alone. A task whose entity you despawned for the load runs its undos in the next tick, on the
    /// restored world. To prevent that, [`clear`](Scheduler::clear) the tasks' scheduler first.
    ///
    /// It returns the scripts whose code has changed since the save, and logs each as a warning.
    #[track_caller]
    fn load_scripts(&mut self, save: &Save) -> Result<Vec<Mismatch>, LoadError>;

    /// Drops every script and runs no undo, as for a new game.
    #[track_caller]
    fn clear_scripts(&mut self);

    /// The entity's [`SaveId`]. If it has none, this inserts a new one.
    ///
    /// # Panics
    ///
    /// If the entity does not exist.
    #[track_caller]
    fn save_id(&mut self, entity: Entity) -> SaveId;

    /// The entity that has this id, or `None` if it was despawned.
    #[track_caller]
    fn entity_of(&self, id: SaveId) -> Option<Entity>;
}

impl SaveScriptsExt for World {
    fn save_scripts(&mut self) -> Result<Save, SaveError> {
        let save = scheduler(self).save()?;
        Ok(scripts::attach_ids(self, &save))
    }

    fn load_scripts(&mut self, save: &Save) -> Result<Vec<Mismatch>, LoadError> {
        let mismatches = scheduler(self).load(save)?;
        scripts::restore_ids(self, save);
        disabled::renew_all::<SaveId>(self);
        (mismatches.iter()).for_each(|it| report::warn(format_args!("{it}")));
        Ok(mismatches)
    }

    fn clear_scripts(&mut self) {
        scheduler(self).clear();
        disabled::renew_all::<SaveId>(self);
    }

    fn save_id(&mut self, entity: Entity) -> SaveId {
        let Some(id) = scripts::save_id(self, entity) else {
            panic!("bevy_cotick: the entity {entity} does not exist, so it cannot have a `SaveId`");
        };
        id
    }

    fn entity_of(&self, id: SaveId) -> Option<Entity> {
        scripts::entity_of(self, id)
    }
}

/// The scripts' scheduler, with every start that has left its command queue.
#[track_caller]
fn scheduler(world: &mut World) -> &mut Scheduler<World> {
    installed::<Scripts>(world);
    apply_early_commands(world);
    let scheduler = world.get_non_send_mut::<ScriptScheduler>().expect(
        "bevy_cotick: scripts cannot be saved, loaded or cleared while one is running; have it write a \
         message, and do this from a system or a task",
    );
    &mut scheduler.into_inner().0
}
