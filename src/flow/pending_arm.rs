//! Detects another library's combinator in a script, where only cotick's are allowed.
//!
//! A script's step sets a flag when it returns `Pending`. cotick's combinators clear the flag before they
//! poll their next arm. So a step that finds the flag set is inside a foreign combinator.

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
