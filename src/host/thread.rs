//! Threads of our own, and where they may run.

use super::cpus::CpuSet;
use super::openmp;
use super::process::has_spare_heap;
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::Arc;

/// A thread gets the default stack, which has room for the program's thread-local storage, unless
/// an extreme `ulimit -s` puts that outside these bounds.
const LEAST_STACK: usize = 512 << 10;
const MOST_STACK: usize = 1 << 30;

/// A bare POSIX thread: one of Rust's allocates as it starts, and aborts the process if it cannot.
/// Dropping it waits for its end.
pub struct BareThread<T> {
    id: libc::pthread_t,
    task: Arc<T>,
}

/// What a [`BareThread`] does.
pub trait Runs: Send + Sync {
    fn run(&self);
}

impl<T: Runs> BareThread<T> {
    /// `None` if the system has no thread or memory to give.
    pub fn start(task: T) -> Option<Self> {
        extern "C" fn run<T: Runs>(task: *mut c_void) -> *mut c_void {
            // SAFETY: the `BareThread` keeps the task until it has joined us.
            unsafe { &*task.cast::<T>() }.run();
            ptr::null_mut()
        }
        has_spare_heap().then_some(())?;
        let task = Arc::new(task);
        let shared = Arc::as_ptr(&task).cast_mut().cast();
        let (mut id, mut attributes, mut stack) = (0, MaybeUninit::uninit(), 0);
        let attributes = attributes.as_mut_ptr();
        // SAFETY: the attributes are initialised first, and `run` gets the pointer that it expects.
        let error = without_signals(|| unsafe {
            libc::pthread_attr_init(attributes);
            libc::pthread_attr_getstacksize(attributes, &mut stack);
            libc::pthread_attr_setstacksize(attributes, stack.clamp(LEAST_STACK, MOST_STACK));
            let error = libc::pthread_create(&mut id, attributes, run::<T>, shared);
            libc::pthread_attr_destroy(attributes);
            error
        });
        (error == 0).then_some(())?;
        // SAFETY: the thread has not been joined.
        unsafe { libc::pthread_setname_np(id, c"fmatmul".as_ptr()) };
        Some(Self { id, task })
    }

    pub fn task(&self) -> &T {
        &self.task
    }

    pub fn confine(&self, cpus: &CpuSet) {
        // SAFETY: only `drop` joins the thread.
        unsafe { cpus.confine(self.id) };
    }
}

impl<T> Drop for BareThread<T> {
    fn drop(&mut self) {
        // SAFETY: the thread is joined once.
        unsafe { libc::pthread_join(self.id, ptr::null_mut()) };
    }
}

/// Where threads that help the calling one belong: on its CPUs, except that OpenMP's binding of it
/// to one place does not extend to them.
pub fn cpus_for_helpers() -> CpuSet {
    let own = CpuSet::of_this_thread();
    openmp::cpus_around(&own).cloned().unwrap_or(own)
}

/// Threads started inside inherit a mask that leaves the program's signals to its own threads.
pub fn without_signals<R>(start: impl FnOnce() -> R) -> R {
    let (mut blocked, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: each set is filled before it is read.
    unsafe {
        libc::sigfillset(blocked.as_mut_ptr());
        for fault in [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL] {
            libc::sigdelset(blocked.as_mut_ptr(), fault);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, blocked.as_ptr(), before.as_mut_ptr());
    }
    let result = start();
    // SAFETY: restores the mask saved above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), ptr::null_mut()) };
    result
}
