//! A private thread pool for one product at a time.
//!
//! The caller works too, and never waits for a worker that has not begun. So a pool that is busy,
//! asleep, short of threads or left behind by `fork` costs time, and cannot cause a hang.

use super::float_env::{Flags, Modes};
use super::linker::at_unload;
use super::once::PerProcess;
use super::process::has_spare_heap;
use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicPtr, AtomicU8, AtomicU32, AtomicUsize, Ordering::*};
use std::sync::{Arc, Mutex};
use std::{hint, ptr, thread};

pub const MAX_THREADS: usize = 256;
/// Polls before an idle worker sleeps: 0.1 ms on Zen 3, which spans the gaps in a loop of products.
const SPINS: u32 = 4000;
/// Workers get the default stack, which has room for the program's thread-local storage, unless an
/// extreme `ulimit -s` puts that outside these bounds.
const LEAST_STACK: usize = 512 << 10;
const MOST_STACK: usize = 1 << 30;

static POOL: PerProcess<Mutex<Pool>> = PerProcess::new();

/// Runs `task(0)` to `task(tasks - 1)` on up to `threads` threads, in the caller's IEEE modes, and
/// adds the flags they raise to the caller's. All tasks may run on this thread, one by one; task 0
/// always does, and first.
pub fn run(threads: usize, tasks: usize, task: &(dyn Fn(usize) + Sync)) {
    let helpers = threads.min(tasks).min(MAX_THREADS).saturating_sub(1);
    let modes = Modes::current();
    // A halting mode must stop the thread that asked for it.
    let pool = (helpers > 0 && !modes.halts()).then(|| POOL.get_or_default()?.try_lock().ok());
    let Some(mut pool) = pool.flatten() else {
        return (0..tasks).for_each(task);
    };
    let job = Job {
        task,
        tasks,
        next: AtomicUsize::new(1),
        modes,
        flags: AtomicU32::new(0),
    };
    let team = Team::offer(pool.workers(helpers), &job);
    // The same first task in every call finds its data in this core's cache.
    task(0);
    job.work();
    drop(team);
    Flags(job.flags.into_inner()).merge();
}

struct Job<'a> {
    task: &'a (dyn Fn(usize) + Sync),
    tasks: usize,
    next: AtomicUsize,
    modes: Modes,
    flags: AtomicU32,
}

impl Job<'_> {
    fn work(&self) {
        loop {
            let index = self.next.fetch_add(1, Relaxed);
            if index >= self.tasks {
                return;
            }
            (self.task)(index);
        }
    }
}

const IDLE: u8 = 0;
const OFFERED: u8 = 1;
const WORKING: u8 = 2;
const DISMISSED: u8 = 3;

#[derive(Default)]
#[repr(align(128))]
struct Mailbox {
    state: AtomicU8,
    job: AtomicPtr<Job<'static>>,
    /// A futex: 1 while the worker sleeps or is about to.
    asleep: AtomicU32,
}

impl Mailbox {
    fn serve(&self) {
        let mut polls = 0;
        loop {
            match self.state.load(Acquire) {
                OFFERED => {
                    if self
                        .state
                        .compare_exchange(OFFERED, WORKING, Acquire, Relaxed)
                        .is_ok()
                    {
                        // SAFETY: the `Team` keeps the job alive while this mailbox says `WORKING`.
                        let job = unsafe { &*self.job.load(Relaxed) };
                        job.modes.install();
                        Flags::NONE.install();
                        job.work();
                        job.flags.fetch_or(Flags::current().0, Relaxed);
                        self.state.store(IDLE, Release);
                    }
                }
                DISMISSED => return,
                _ if polls < SPINS => {
                    polls += 1;
                    hint::spin_loop();
                    continue;
                }
                _ => self.sleep(),
            }
            polls = 0;
        }
    }

    fn sleep(&self) {
        self.asleep.store(1, SeqCst);
        if self.state.load(SeqCst) == IDLE {
            self.futex(libc::FUTEX_WAIT);
        }
        self.asleep.store(0, Relaxed);
    }

    fn post(&self, state: u8) {
        self.state.store(state, SeqCst);
        if self.asleep.swap(0, SeqCst) == 1 {
            self.futex(libc::FUTEX_WAKE);
        }
    }

    /// Waits while `asleep` is 1, or wakes one thread.
    fn futex(&self, operation: c_int) {
        let (word, operation) = (self.asleep.as_ptr(), operation | libc::FUTEX_PRIVATE_FLAG);
        let no_timeout = ptr::null::<libc::timespec>();
        // SAFETY: the kernel only reads the word, which outlives the call.
        unsafe { libc::syscall(libc::SYS_futex, word, operation, 1, no_timeout) };
    }
}

/// A bare POSIX thread: one of Rust's allocates as it starts, and aborts the process if it cannot.
struct Worker {
    mailbox: Arc<Mailbox>,
    thread: libc::pthread_t,
}

impl Worker {
    fn start() -> Option<Self> {
        extern "C" fn serve(mailbox: *mut c_void) -> *mut c_void {
            // SAFETY: names this thread. The `Worker` keeps the mailbox until it has joined us.
            unsafe {
                libc::prctl(libc::PR_SET_NAME, c"fmatmul".as_ptr());
                (*mailbox.cast::<Mailbox>()).serve();
            }
            ptr::null_mut()
        }
        has_spare_heap().then_some(())?;
        let mailbox = Arc::<Mailbox>::default();
        let shared = Arc::as_ptr(&mailbox).cast_mut().cast();
        let (mut thread, mut attributes, mut stack) = (0, MaybeUninit::uninit(), 0);
        let attributes = attributes.as_mut_ptr();
        // SAFETY: the attributes are initialised first, and `serve` gets the pointer that it expects.
        let error = without_signals(|| unsafe {
            libc::pthread_attr_init(attributes);
            libc::pthread_attr_getstacksize(attributes, &mut stack);
            libc::pthread_attr_setstacksize(attributes, stack.clamp(LEAST_STACK, MOST_STACK));
            let error = libc::pthread_create(&mut thread, attributes, serve, shared);
            libc::pthread_attr_destroy(attributes);
            error
        });
        (error == 0).then_some(Self { mailbox, thread })
    }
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

/// Workers that may be reading a job. Dropping it ends that.
struct Team<'a>(&'a [Worker]);

impl<'a> Team<'a> {
    fn offer(workers: &'a [Worker], job: &'a Job<'a>) -> Self {
        for worker in workers {
            worker
                .mailbox
                .job
                .store(ptr::from_ref(job).cast_mut().cast(), Relaxed);
            worker.mailbox.post(OFFERED);
        }
        Self(workers)
    }
}

impl Drop for Team<'_> {
    fn drop(&mut self) {
        for Worker { mailbox, .. } in self.0 {
            let _ = mailbox
                .state
                .compare_exchange(OFFERED, IDLE, Relaxed, Relaxed);
            wait_until(|| mailbox.state.load(Acquire) != WORKING);
        }
    }
}

/// Waits for another thread that is at work, and may need this CPU for it.
pub fn wait_until(is_over: impl Fn() -> bool) {
    let mut polls = 0;
    while !is_over() {
        if polls < SPINS {
            polls += 1;
            hint::spin_loop();
        } else {
            thread::yield_now();
        }
    }
}

#[derive(Default)]
struct Pool {
    workers: Vec<Worker>,
    closed: bool,
}

impl Pool {
    /// Up to `wanted` workers, as many as the system lets us start.
    fn workers(&mut self, wanted: usize) -> &[Worker] {
        while self.workers.len() < wanted && !self.closed && self.workers.try_reserve(1).is_ok() {
            let Some(worker) = Worker::start() else { break };
            self.workers.push(worker);
        }
        &self.workers[..wanted.min(self.workers.len())]
    }
}

/// Ends idle workers, so that none outlives our code and leak checkers find nothing.
extern "C" fn close() {
    if let Some(mut pool) = POOL.get().and_then(|pool| pool.try_lock().ok()) {
        pool.closed = true;
        pool.workers
            .iter()
            .for_each(|worker| worker.mailbox.post(DISMISSED));
        for worker in pool.workers.drain(..) {
            // SAFETY: each worker is joined once.
            unsafe { libc::pthread_join(worker.thread, ptr::null_mut()) };
        }
    }
}
at_unload!(close);
