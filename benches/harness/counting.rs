//! The system allocator, which counts once it is told to.
//!
//! It is off while anything is timed, which then pays one load and one untaken branch a call, whatever the runtime.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

static COUNTING: AtomicBool = AtomicBool::new(false);
static BYTES: AtomicU64 = AtomicU64::new(0);
static CALLS: AtomicU64 = AtomicU64::new(0);

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Counts from zero. Nothing that was allocated before this call may be freed before the last reading.
pub fn start() {
    BYTES.store(0, Relaxed);
    CALLS.store(0, Relaxed);
    COUNTING.store(true, Relaxed);
}

/// Leaves the readings as they are from now on.
pub fn stop() {
    COUNTING.store(false, Relaxed);
}

/// The bytes that were asked for and are still held.
pub fn bytes() -> u64 {
    BYTES.load(Relaxed)
}

/// Allocations and reallocations so far.
pub fn calls() -> u64 {
    CALLS.load(Relaxed)
}

#[inline]
fn note(freed: usize, taken: usize) {
    if COUNTING.load(Relaxed) {
        BYTES.fetch_add((taken as u64).wrapping_sub(freed as u64), Relaxed);
        CALLS.fetch_add(u64::from(taken > 0), Relaxed);
    }
}

struct Counting;

// SAFETY: every call goes to `System` unchanged, and `note` neither allocates nor unwinds.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        note(0, layout.size());
        // SAFETY: the caller upholds the same conditions.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        note(0, layout.size());
        // SAFETY: the caller upholds the same conditions.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        note(layout.size(), size);
        // SAFETY: the caller upholds the same conditions, and the block came from `System`.
        unsafe { System.realloc(block, layout, size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        note(layout.size(), 0);
        // SAFETY: the caller upholds the same conditions, and the block came from `System`.
        unsafe { System.dealloc(block, layout) }
    }
}
