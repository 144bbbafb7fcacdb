//! All that another thread, or another copy of the crate, may touch.
//!
//! A waker or a `Remote` first checks whether its scheduler is [active] on this thread, which means in a pass. If so,
//! it acts at once. If not, it posts [mail] to the [`Inbox`], which the next pass reads.

pub(super) mod active;
mod copy;
pub(crate) mod early;
#[cfg(all(test, loom))]
mod loom_tests;
pub(crate) mod mail;
mod queues;
mod wakers;

pub(super) use copy::CrateCopy;
pub(super) use early::Unconfirmed;
pub(crate) use queues::{Inbox, Mail};
pub(super) use wakers::{TaskWaker, Wakers};
