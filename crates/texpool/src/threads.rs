//! Starts the threads of a pool.

use std::thread::JoinHandle;

use crate::Error;

pub fn start_thread(run: impl FnOnce() + Send + 'static) -> Result<JoinHandle<()>, Error> {
    let thread = std::thread::Builder::new().name("texpool".into()).spawn(|| {
        defer_to_other_threads();
        run();
    });
    thread.map_err(|error| Error::System(format!("cannot start a worker: {error}")))
}

/// Linux lets a thread that wakes take the waker's core, which here would be in the middle of
/// `next_frame`. A batch thread has the same share of time, but waits its turn.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "a system call")]
fn defer_to_other_threads() {
    // SAFETY: all zeros is a valid `sched_param`, and it outlives the call, which only reads it.
    unsafe { libc::pthread_setschedparam(libc::pthread_self(), libc::SCHED_BATCH, &std::mem::zeroed()) };
}

#[cfg(not(target_os = "linux"))]
fn defer_to_other_threads() {}
