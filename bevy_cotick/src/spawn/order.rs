//! A spawn as plain data, which can wait in a command queue.

use std::borrow::Cow;
use std::panic::Location;

use bevy_ecs::prelude::*;
use cotick::{Backoff, Clock, Ctx, Outcome, Owner, Priority, Remote, RemoteTaskBuilder, TaskId};

use crate::controls::Tasks;
use crate::installed::installed;
use crate::owner::owner_of;
use crate::{entity, report};

/// A task's settings. `None` leaves one to the parent, or to the default.
pub struct Order {
    pub name: Cow<'static, str>,
    pub site: &'static Location<'static>,
    pub priority: Option<Priority>,
    pub owner: Option<Option<Owner>>,
    pub clock: Option<ClockChoice>,
    pub parent: Option<TaskId>,
    pub entity: Option<Entity>,
    pub scopes: Vec<Box<Scope>>,
}

#[derive(Clone, Copy)]
pub enum ClockChoice {
    Real,
    Given(Clock),
}

/// Has the end of something cancel a task, or says why it cannot.
pub type Scope = dyn FnOnce(&mut World, TaskId) -> Result<(), String> + Send;

impl Order {
    #[track_caller]
    pub fn new(name: Cow<'static, str>) -> Self {
        Self {
            name,
            site: Location::caller(),
            priority: None,
            owner: None,
            clock: None,
            parent: None,
            entity: None,
            scopes: Vec::new(),
        }
    }

    pub fn for_entity(mut self, entity: Entity) -> Self {
        self.entity = Some(entity);
        self
    }

    /// A task that must not start is spawned and then cancelled, so that the caller still gets an id. It cannot
    /// resume in between, since the world is borrowed here.
    pub fn carry_out<B: Body>(mut self, world: &mut World, mut body: B) -> TaskId {
        if let Some(entity) = self.entity {
            self.owner = Some(body.tie(world, entity));
        }
        let task = body.spawn(self.builder(world, B::remote(world)));
        // To lose a race with a despawn is no mistake, so that is not logged.
        let is_entity_gone = self.entity.is_some_and(|it| world.get_entity(it).is_err());
        if is_entity_gone || !self.tie_to_scopes(world, task) {
            B::remote(world).cancel(task);
        }
        task
    }

    fn builder(&self, world: &World, remote: &Remote<World>) -> RemoteTaskBuilder<World> {
        let mut builder = remote.task(self.name.clone()).spawned_at(self.site);
        builder = match self.parent {
            Some(parent) => builder.child_of(parent),
            // Commands may be applied inside any task's `with`, and must not inherit from that one.
            None => builder.owner(None).clock(Clock::MAIN),
        };
        if let Some(priority) = self.priority {
            builder = builder.priority(priority);
        }
        if let Some(owner) = self.owner {
            builder = builder.owner(owner);
        }
        match self.clock {
            Some(ClockChoice::Real) => builder.clock(installed::<Tasks>(world).real_clock()),
            Some(ClockChoice::Given(clock)) => builder.clock(clock),
            None => builder,
        }
    }

    /// Has the task end with its scopes. Returns `false` if one of them is over already.
    fn tie_to_scopes(self, world: &mut World, task: TaskId) -> bool {
        let Self { name, site, .. } = self;
        let tied = self.scopes.into_iter().try_for_each(|tie| tie(world, task));
        if let Err(cause) = &tied {
            report::warn(format_args!(
                "task {name:?} (spawned at {site}) never starts: {cause}"
            ));
        }
        tied.is_ok()
    }
}

/// What a task runs.
pub trait Body: Send + 'static {
    /// The handle of the scheduler that runs it.
    fn remote(world: &World) -> &Remote<World> {
        installed::<Tasks>(world).remote()
    }

    /// Gives the owner whose tasks end with `entity`, unless the entity is gone.
    fn tie(&mut self, world: &mut World, entity: Entity) -> Option<Owner> {
        entity::tie(world, entity).then_some(owner_of(entity))
    }

    fn spawn(self, builder: RemoteTaskBuilder<World>) -> TaskId;
}

pub struct Once<F>(pub F);

impl<F, Fut> Body for Once<F>
where
    F: FnOnce(Ctx<World>) -> Fut + Send + 'static,
    Fut: Future<Output: Outcome> + 'static,
{
    fn spawn(self, builder: RemoteTaskBuilder<World>) -> TaskId {
        builder.spawn(self.0)
    }
}

pub struct Restarting<F>(pub Backoff, pub F);

impl<F, Fut> Body for Restarting<F>
where
    F: FnOnce(Ctx<World>) -> Fut + Clone + Send + 'static,
    Fut: Future<Output: Outcome> + 'static,
{
    fn spawn(self, builder: RemoteTaskBuilder<World>) -> TaskId {
        builder.spawn_restarting(self.0, self.1)
    }
}
