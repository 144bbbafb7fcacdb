//! Scripts, which are the tasks that can be saved.
//!
//! They have a scheduler of their own, since one ordinary task would make a save fail, and a load would
//! end it.

pub(crate) mod runner;
mod scripts;
mod start;

use bevy_ecs::prelude::*;
use cotick::save::{LoadError, Mismatch, Save, SaveError};
use cotick::{Owner, Scheduler};

pub use scripts::{ScriptScheduler, Scripts};

use crate::sealed::Sealed;
use crate::spawn::apply_early_commands;
use crate::{entity, report};

/// Saves and loads the scripts of a [`World`]. This needs the feature `save`.
///
/// Scripts have a scheduler of their own, which ticks just before that of the tasks. So a `spawn_task`
/// never blocks a save and runs on through a load, and may itself save and load, inside `cx.with`.
/// Virtual time's speed and pause apply to scripts too, and are not saved.
///
/// ```
/// use bevy::prelude::*;
/// use bevy_cotick::cotick::save::Script;
/// use bevy_cotick::prelude::*;
///
/// #[derive(Component)]
/// struct Steps(u32);
///
/// async fn patrol(s: Script<World>, guard: Entity) {
///     s.repeat("patrol", (), async |_| {
///         s.with(|world| world.get_mut::<Steps>(guard).unwrap().0 += 1);
///         s.wait(3).await;
///     })
///     .await
/// }
///
/// let plugin = CotickPlugin::default().with_scripts(|builder| builder.script("patrol", patrol));
/// let mut app = App::new();
/// app.add_plugins((MinimalPlugins, plugin));
/// let guard = app.world_mut().spawn(Steps(0)).id();
/// app.world_mut().entity_mut(guard).task("patrol").start(patrol, guard);
/// app.update();
///
/// let save = app.world_mut().save_scripts().unwrap(); // keep it with the world's own
/// app.update();
/// let mismatches = app.world_mut().load_scripts(&save).unwrap();
/// assert!(mismatches.is_empty());
/// ```
///
/// # Entities after a load
///
/// An [`Entity`] is saved as its bits, as an owner and in a script's values, and is never mapped. A
/// script whose entity exists at the load ends with it, as before. One whose entity does not exist is
/// cancelled before it resumes: its undos run, and a warning is logged.
///
/// That suits a checkpoint or a rollback that keeps its entities. Where they are spawned anew, as from a
/// scene or in another run of the game, the same bits name nothing or something else. For such a save,
/// give scripts a number of your own as their argument and their `owner`. To end them with their entity,
/// keep `scripts.remote().cancel_on_drop(owner)` in a component. A load disarms such guards, so make
/// them after it.
///
/// # Panics
///
/// If a script is running, as in its `with` or in an observer that it sets off. Have it write a message,
/// and save from a system or a task.
pub trait SaveScriptsExt: Sealed {
    /// Saves every script. A start that is still in a system's `Commands` is not among them.
    ///
    /// It fails only if an ordinary task was spawned on the scripts' own scheduler.
    #[track_caller]
    fn save_scripts(&mut self) -> Result<Save, SaveError>;

    /// Replaces every script with those of `save`, and runs no undo of the old ones. Restore the world
    /// first, so that the entities are there, and no despawn cancels a script that was just loaded.
    ///
    /// It gives the scripts whose code has changed since. If it fails, it changes nothing.
    #[track_caller]
    fn load_scripts(&mut self, save: &Save) -> Result<Vec<Mismatch>, LoadError>;

    /// Drops every script and runs no undo, as for a new game.
    #[track_caller]
    fn clear_scripts(&mut self);
}

impl SaveScriptsExt for World {
    fn save_scripts(&mut self) -> Result<Save, SaveError> {
        scheduler(self).save()
    }

    fn load_scripts(&mut self, save: &Save) -> Result<Vec<Mismatch>, LoadError> {
        let scheduler = scheduler(self);
        let mismatches = scheduler.load(save)?;
        let mut lost = Vec::new();
        for script in scheduler.inspect().tasks {
            let Some(owner) = script.owner.and_then(entity_of) else {
                continue;
            };
            if !entity::tie(self, owner) {
                Scripts::of(self).cancel(owner);
                lost.push((script.name, owner));
            }
        }
        if let Some((name, owner)) = lost.first() {
            report::warn(format_args!(
                "a load cancels the scripts whose entities do not exist: {name:?} of {owner}, {} in all",
                lost.len()
            ));
        }
        Ok(mismatches)
    }

    fn clear_scripts(&mut self) {
        scheduler(self).clear();
    }
}

/// The scripts' scheduler, with every start that has left its command queue.
#[track_caller]
fn scheduler(world: &mut World) -> &mut Scheduler<World> {
    Scripts::of(world);
    apply_early_commands(world);
    let scheduler = world.get_non_send_mut::<ScriptScheduler>().expect(
        "bevy_cotick: scripts cannot be saved, loaded or cleared while one is running; have it write a \
         message, and do this from a system or a task",
    );
    &mut scheduler.into_inner().0
}

/// Undoes [`owner_of`](crate::owner_of). Bevy stores an index inverted, so bit 31 is set in all that it
/// can hand out before it has 2³¹ entities.
fn entity_of(owner: Owner) -> Option<Entity> {
    Entity::try_from_bits(owner.get()).filter(|entity| entity.index_u32() < 1 << 31)
}
