//! Lends the world to a scheduler that is kept in that world.

use bevy_ecs::prelude::*;

use crate::report;

/// Takes the scheduler `S` out of the world for the length of `pass`, and then reports the errors of its tasks.
pub fn with_scheduler<S: 'static>(world: &mut World, pass: impl FnOnce(&mut S, &mut World)) {
    /// Puts the scheduler back, also after a panic.
    struct Loan<'w, S: 'static>(Option<S>, &'w mut World);

    impl<S> Drop for Loan<'_, S> {
        fn drop(&mut self) {
            if let Some(scheduler) = self.0.take() {
                self.1.insert_non_send(scheduler);
            }
        }
    }

    match &mut Loan(world.remove_non_send::<S>(), world) {
        Loan(Some(scheduler), world) => pass(scheduler, world),
        Loan(None, _) => panic!(
            "bevy_cotick: the scheduler is not in the world: it was removed, or a task ran the \
             schedule that ticks the tasks"
        ),
    }
    report::hand_over_errors(world);
}
