//! State that many schedulers or clocks never need, and that takes one word until they do.

use std::cell::OnceCell;
use std::ops::Deref;

/// The value is created when it is first dereferenced.
#[derive(Default)]
pub(crate) struct Lazy<T>(OnceCell<Box<T>>);

impl<T> Lazy<T> {
    #[inline]
    pub fn if_made(&self) -> Option<&T> {
        self.0.get().map(|made| &**made)
    }
}

impl<T: Default> Deref for Lazy<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.0.get_or_init(Box::default)
    }
}
