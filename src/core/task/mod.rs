//! Tasks: what one is made of, how it is found, and how it begins and ends.
//!
//! A task is one block of memory: its [`Record`], followed by its closure, future or outcome. The block's index is the
//! task's *slot*. Data that few tasks need is in tables indexed by slot, and a flag in the record says whether there is
//! an entry.

mod arena;
mod awaiters;
mod body;
mod current;
pub(crate) mod end;
pub(crate) mod family;
mod handle;
mod home;
mod names;
mod pointer;
mod record;
mod roll;
mod running;
pub(crate) mod spawn;
mod table;

pub(super) use awaiters::Awaiters;
pub(crate) use awaiters::EndWatch;
#[cfg(feature = "save")]
pub(crate) use awaiters::take_ticket;
pub(super) use body::Step;
pub(super) use current::Current;
pub(super) use family::Family;
pub(crate) use handle::Handle;
pub(super) use home::View;
pub(super) use pointer::TaskCell;
pub(crate) use pointer::TaskRef;
pub(super) use record::Extra;
pub(crate) use record::{Flags, Record, Stage};
pub(crate) use roll::TaskRoll;
pub(crate) use running::Running;
pub(crate) use spawn::Options;
pub(crate) use table::{TaskList, Tasks};
