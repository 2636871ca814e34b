//! A lock around a foreign library, which `fork` and `exit` wait for.
//!
//! Such a library stops its threads or frees its buffers when the process forks or exits, even
//! under a product that another thread is running. Its owner therefore calls [`Exclusive::hold`]
//! and [`Exclusive::release`] from fork handlers, and [`Exclusive::close`] from an exit handler.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::*};
use std::{thread, time::Duration};

/// Whoever waits here waits for a whole product, so polling costs nothing that shows.
const POLL: Duration = Duration::from_micros(50);
/// But a crowd that polled so often would starve the owner. Each pause is an eighth longer, up to this.
const LONGEST_POLL: Duration = Duration::from_millis(20);

#[derive(Default)]
pub struct Exclusive {
    /// The owner's `pthread_t`, or zero.
    owner: AtomicUsize,
    /// Threads that wait to fork. They go first, or a loop of products would starve them.
    forking: AtomicUsize,
    held_for_fork: AtomicBool,
    closed: AtomicBool,
}

pub struct Guard<'a>(&'a Exclusive);

impl Drop for Guard<'_> {
    fn drop(&mut self) {
        self.0.owner.store(0, Release);
    }
}

fn this_thread() -> usize {
    // SAFETY: always succeeds.
    unsafe { libc::pthread_self() as usize }
}

impl Exclusive {
    pub const fn new() -> Self {
        Self {
            owner: AtomicUsize::new(0),
            forking: AtomicUsize::new(0),
            held_for_fork: AtomicBool::new(false),
            closed: AtomicBool::new(false),
        }
    }

    /// Waits for the lock. `None` once closed, or if this thread already has it: in a signal
    /// handler, or when the library calls back into MATMUL.
    pub fn lock(&self) -> Option<Guard<'_>> {
        let mut pause = POLL;
        while self.owner.load(Relaxed) != this_thread() && !self.closed.load(Acquire) {
            if self.forking.load(Relaxed) == 0 && self.try_take() {
                return Some(Guard(self)).filter(|_| !self.closed.load(Acquire));
            }
            thread::sleep(pause);
            pause = LONGEST_POLL.min(pause + pause / 8);
        }
        None
    }

    /// Before a fork: waits for the running product and holds off the next.
    pub fn hold(&self) {
        self.forking.fetch_add(1, Relaxed);
        if self.take_unless_ours() {
            self.held_for_fork.store(true, Relaxed);
        }
        self.forking.fetch_sub(1, Relaxed);
    }

    /// After a fork, in both processes.
    pub fn release(&self) {
        if self.held_for_fork.swap(false, Relaxed) {
            drop(Guard(self));
        }
    }

    /// At exit: waits for the running product and refuses all later ones.
    pub fn close(&self) {
        self.closed.store(true, Release);
        if self.take_unless_ours() {
            drop(Guard(self));
        }
    }

    fn try_take(&self) -> bool {
        self.owner
            .compare_exchange(0, this_thread(), Acquire, Relaxed)
            .is_ok()
    }

    fn take_unless_ours(&self) -> bool {
        let ours = self.owner.load(Relaxed) == this_thread();
        while !ours && !self.try_take() {
            thread::sleep(POLL);
        }
        !ours
    }
}

/// Makes `fork` and `exit` wait for a static [`Exclusive`]. Use it once, after loading the library:
/// handlers run in reverse order, so ours then run before the library's own.
macro_rules! guard_fork_and_exit {
    ($lock:path) => {{
        extern "C" fn hold() {
            $lock.hold();
        }
        extern "C" fn release() {
            $lock.release();
        }
        // SAFETY: the handlers touch only a static.
        unsafe { libc::pthread_atfork(Some(hold), Some(release), Some(release)) };
        $crate::host::exclusive::guard_exit!($lock);
    }};
}

/// Makes `exit` wait for a static [`Exclusive`], and close it, before any handler registered so far.
macro_rules! guard_exit {
    ($lock:path) => {{
        extern "C" fn close() {
            // A fork that began before forks were made to wait may have left the lock taken.
            if !$crate::host::process::is_forked_child() {
                $lock.close();
            }
        }
        // SAFETY: the handler touches only a static.
        unsafe { libc::atexit(close) };
    }};
}
pub(crate) use {guard_exit, guard_fork_and_exit};
