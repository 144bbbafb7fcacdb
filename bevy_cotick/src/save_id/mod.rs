//! The names that scripts have for entities.

mod id;
mod index;

pub use id::SaveId;
pub(crate) use index::SharedIndex;
