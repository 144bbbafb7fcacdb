//! Marks the work that is timed, or counted by callgrind.

use std::sync::Once;
use std::time::Duration;

use cpu_time::ThreadTime;

/// Gives the thread's CPU time for `work`, of which callgrind counts the instructions.
pub fn measured(work: &mut dyn FnMut()) -> Duration {
    static INSTRUMENTED: Once = Once::new();
    INSTRUMENTED.call_once(start_instrumentation);
    let start = ThreadTime::now();
    counted(work);
    start.elapsed()
}

/// callgrind finds this function by name.
#[inline(never)]
fn counted(work: &mut dyn FnMut()) {
    work();
    // Rules out a tail call, which would leave the function before the work is done.
    std::hint::black_box(());
}

/// Valgrind's client request of that name, which lets the set-up before it run many times faster.
#[cfg(target_arch = "x86_64")]
fn start_instrumentation() {
    let request: [u64; 6] = [u64::from_be_bytes(*b"\0\0\0\0CT\0\x04"), 0, 0, 0, 0, 0];
    // SAFETY: the rotations add up to two whole turns and the exchange is of a register with itself, so a
    // processor changes only its flags. Valgrind reads the six words at `rax`, and answers in `rdx`.
    unsafe {
        std::arch::asm!(
            "rol rdi, 3", "rol rdi, 13", "rol rdi, 61", "rol rdi, 51", "xchg rbx, rbx",
            in("rax") &request,
            inout("rdx") 0_u64 => _,
            options(nostack),
        );
    }
}

/// Here callgrind instruments the whole run.
#[cfg(not(target_arch = "x86_64"))]
fn start_instrumentation() {}
