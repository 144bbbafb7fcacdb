//! A query whose state is kept between uses.

use std::cell::{OnceCell, RefCell};
use std::fmt;
use std::rc::Rc;

use bevy_ecs::prelude::*;
use bevy_ecs::query::{QueryData, QueryFilter};

/// A Bevy query for a task that uses it often. `world.query()` builds a query anew in each call, which is slow.
/// All cached queries of one type share a state that is built once.
///
/// ```
/// use bevy::prelude::*;
/// use bevy_cotick::prelude::*;
///
/// async fn drift(cx: Ctx<World>, boat: Entity) {
///     let boats = CachedQuery::<&mut Transform>::new();
///     cx.each_tick(move |world, dt| {
///         boats.with(world, |mut boats| {
///             boats.get_mut(boat).unwrap().translation.x += dt.as_secs_f32();
///         })
///     })
///     .await
/// }
/// ```
///
/// In a script, make it inside the closure that uses it. That still shares the state.
///
/// The filters `Added` and `Changed` see the changes since the last tick ended. So a task misses those that a
/// later task made in that tick.
pub struct CachedQuery<D: QueryData, F: QueryFilter = ()>(OnceCell<Shared<D, F>>);

/// The world holds one for each type of query, as non-send data.
struct Shared<D: QueryData, F: QueryFilter>(Rc<RefCell<QueryState<D, F>>>);

impl<D: QueryData + 'static, F: QueryFilter + 'static> CachedQuery<D, F> {
    /// A query that finds its state at its first use.
    pub fn new() -> Self {
        Self(OnceCell::new())
    }

    /// Calls `act` with the query, as a system would get it, and gives the result.
    ///
    /// # Panics
    ///
    /// If it was used with another world before, or this is not the thread that runs the tasks.
    #[inline]
    pub fn with<R>(&self, world: &mut World, act: impl FnOnce(Query<D, F>) -> R) -> R {
        let Shared(state) = self.0.get_or_init(|| Self::find_state(world));
        act(state.borrow_mut().query_mut(world))
    }

    #[inline(never)]
    fn find_state(world: &mut World) -> Shared<D, F> {
        if let Some(Shared(state)) = world.get_non_send() {
            return Shared(Rc::clone(state));
        }
        let state = Rc::new(RefCell::new(QueryState::new(world)));
        world.insert_non_send(Shared(state.clone()));
        Shared(state)
    }
}

impl<D: QueryData + 'static, F: QueryFilter + 'static> Default for CachedQuery<D, F> {
    fn default() -> Self {
        Self::new()
    }
}

impl<D: QueryData, F: QueryFilter> fmt::Debug for CachedQuery<D, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CachedQuery").finish_non_exhaustive()
    }
}
