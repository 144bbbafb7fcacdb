//! All that another thread, or another copy of the crate, may touch.
//!
//! A waker or a `Remote` first asks whether its scheduler is [active] on this thread. If so it acts at
//! once. If not it posts to the [`Inbox`], and the next pass reads that [mail].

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
