//! Tells cotick's combinators from another library's, which a script may not use.
//!
//! A step of a script that stays pending sets a flag. cotick's combinators clear it when they go on to their
//! next arm. So a step that finds it set is being polled by a combinator that knows nothing of it.

#[cfg(feature = "save")]
thread_local! {
    static IS_PENDING: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

#[inline(always)]
pub(super) fn next_arm() {
    #[cfg(feature = "save")]
    IS_PENDING.set(false);
}

#[cfg(feature = "save")]
#[inline(always)]
pub(crate) fn get() -> bool {
    IS_PENDING.get()
}

#[cfg(feature = "save")]
#[inline(always)]
pub(crate) fn replace(is_pending: bool) -> bool {
    IS_PENDING.replace(is_pending)
}
