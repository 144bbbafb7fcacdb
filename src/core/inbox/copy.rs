//! Tells apart the copies of this crate in one process. A host and its dynamic library may each have one.
//!
//! Each copy has its own thread-locals, and cannot catch the other's panics. So the tasks of one scheduler
//! must all be spawned and resumed by one copy.

use std::sync::atomic::AtomicU8;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(in crate::core) struct CrateCopy(usize);

impl CrateCopy {
    #[inline(always)]
    pub fn this() -> Self {
        static HERE: AtomicU8 = AtomicU8::new(0);
        Self(HERE.as_ptr().addr())
    }

    #[cold]
    pub fn clash() -> ! {
        panic!(
            "cotick: there are two copies of cotick in this process, and this scheduler has tasks of \
             the other; spawn and tick from the same side of a dynamic library, `clear` before \
             changing sides, or link both to one shared `dylib` that holds cotick"
        )
    }
}
