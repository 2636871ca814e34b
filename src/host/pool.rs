//! A private thread pool for one product at a time.
//!
//! The caller works too, and never waits for a worker that has not begun. So a pool that is busy,
//! asleep, short of threads or left behind by `fork` costs time, and cannot cause a hang.

use super::cpus::CpuSet;
use super::float_env::{Flags, Modes};
use super::linker::at_unload;
use super::once::{PerProcess, ThisProcess};
use super::thread::{BareThread, Runs, cpus_for_helpers};
use super::users::{KeepsThreads, Users};
use std::any::Any;
use std::ffi::c_int;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU8, AtomicU32, AtomicUsize, Ordering::*};
use std::sync::{Mutex, MutexGuard, TryLockError};
use std::{hint, ptr, thread};

pub use super::thread::without_signals;

pub const MAX_THREADS: usize = 256;
/// Polls before an idle worker sleeps: 0.1 ms on Zen 3, which spans the gaps in a loop of products.
const SPINS: u32 = 4000;

static POOL: PerProcess<Mutex<Pool>> = PerProcess::new();
static USERS: Users<Pool> = Users::new();
/// Set as our code is unloaded. Destructors that run later must start no worker.
static CLOSED: AtomicBool = AtomicBool::new(false);

/// Runs `task(0)` to `task(tasks - 1)` on up to `threads` threads, in the caller's IEEE modes, and
/// adds the flags they raise to the caller's. All tasks may run on this thread, one by one; task 0
/// always does, and first. A task's panic reaches the caller, once the other threads have stopped.
pub fn run(threads: usize, tasks: usize, task: &(dyn Fn(usize) + Sync)) {
    let helpers = threads.min(tasks).min(MAX_THREADS).saturating_sub(1);
    let modes = Modes::current();
    // A halting mode must stop the thread that asked for it.
    let pool = (helpers > 0 && !modes.halts()).then(Pool::take);
    let Some(mut pool) = pool.flatten() else {
        return (0..tasks).for_each(task);
    };
    let job = Job {
        task,
        tasks,
        next: AtomicUsize::new(1),
        modes,
        flags: AtomicU32::new(0),
        panic: Mutex::new(None),
    };
    let team = Team::offer(pool.workers(helpers), &job);
    // The same first task in every call finds its data in this core's cache.
    task(0);
    job.work();
    drop(team);
    Flags(job.flags.into_inner()).merge();
    if let Ok(Some(panic)) = job.panic.into_inner() {
        panic::resume_unwind(panic);
    }
}

struct Job<'a> {
    task: &'a (dyn Fn(usize) + Sync),
    tasks: usize,
    next: AtomicUsize,
    modes: Modes,
    flags: AtomicU32,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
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

    /// Works on another thread than the caller's.
    fn help(&self) {
        self.modes.install();
        Flags::NONE.install();
        if let Err(panic) = panic::catch_unwind(AssertUnwindSafe(|| self.work()))
            && let Ok(mut first) = self.panic.lock()
        {
            first.get_or_insert(panic);
        }
        self.flags.fetch_or(Flags::current().0, Relaxed);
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

impl Runs for Mailbox {
    fn run(&self) {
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
                        unsafe { &*self.job.load(Relaxed) }.help();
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
}

impl Mailbox {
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

type Worker = BareThread<Mailbox>;

/// Workers that may be reading a job. Dropping it ends that.
struct Team<'a>(&'a [Worker]);

impl<'a> Team<'a> {
    fn offer(workers: &'a [Worker], job: &'a Job<'a>) -> Self {
        for mailbox in workers.iter().map(Worker::task) {
            let job = ptr::from_ref(job).cast_mut().cast();
            mailbox.job.store(job, Relaxed);
            mailbox.post(OFFERED);
        }
        Self(workers)
    }
}

impl Drop for Team<'_> {
    fn drop(&mut self) {
        for mailbox in self.0.iter().map(Worker::task) {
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
    /// Where the workers run.
    cpus: CpuSet,
}

impl Pool {
    /// `None` if another product has the pool.
    fn take() -> Option<MutexGuard<'static, Self>> {
        (!CLOSED.load(Relaxed)).then_some(())?;
        let process = ThisProcess::ask();
        let pool = Self::if_free(POOL.get_or_default(process)?)?;
        // Not sooner: a worker that asks for the pool must not count as its user.
        USERS.join(process)?;
        Some(pool)
    }

    fn if_free(pool: &Mutex<Self>) -> Option<MutexGuard<'_, Self>> {
        match pool.try_lock() {
            Ok(pool) => Some(pool),
            // A task's panic leaves the pool as it was.
            Err(TryLockError::Poisoned(pool)) => Some(pool.into_inner()),
            Err(TryLockError::WouldBlock) => None,
        }
    }

    /// Up to `wanted` workers, as many as the system lets us start.
    fn workers(&mut self, wanted: usize) -> &[Worker] {
        let cpus = cpus_for_helpers();
        if cpus != self.cpus {
            self.workers.iter().for_each(|worker| worker.confine(&cpus));
            self.cpus = cpus;
        }
        while self.workers.len() < wanted
            && self.workers.try_reserve(1).is_ok()
            && let Some(worker) = Worker::start(Mailbox::default())
        {
            worker.confine(&self.cpus);
            self.workers.push(worker);
        }
        &self.workers[..wanted.min(self.workers.len())]
    }
}

impl KeepsThreads for Pool {
    fn end_threads() {
        if let Some(mut pool) = POOL.get().and_then(Self::if_free) {
            for worker in &pool.workers {
                worker.task().post(DISMISSED);
            }
            pool.workers.clear();
        }
    }
}

/// Ends idle workers, so that none outlives our code and leak checkers find nothing.
extern "C" fn close() {
    CLOSED.store(true, Relaxed);
    Pool::end_threads();
}
at_unload!(close);

#[cfg(test)]
mod tests {
    use super::*;
    use std::cell::UnsafeCell;
    use std::time::Duration;

    const ROUNDS: usize = if cfg!(miri) { 3 } else { 50 };

    /// Memory with no lock of its own, so that a checker sees any gap in the pool's ordering.
    struct Cells([UnsafeCell<usize>; 5]);
    // SAFETY: each task has its own cell.
    unsafe impl Sync for Cells {}

    impl Cells {
        fn add_one(&self, task: usize) {
            // SAFETY: as above.
            unsafe { *self.0[task].get() += 1 };
        }
    }

    #[test]
    fn each_task_runs_once_and_its_caller_sees_what_it_wrote() {
        let caller = || {
            for round in 0..ROUNDS {
                let cells = Cells([round; 5].map(UnsafeCell::new));
                run(3, 5, &|task| {
                    cells.add_one(task);
                    thread::yield_now();
                });
                assert_eq!(cells.0.map(UnsafeCell::into_inner), [round + 1; 5]);
            }
        };
        // Callers compete for the pool, and the last of each pair ends its workers.
        for _ in 0..3 {
            thread::scope(|scope| (0..2).for_each(|_| drop(scope.spawn(caller))));
        }
    }

    /// Runs `on_caller` and `on_worker` as two tasks, on two threads.
    fn run_on_both(on_caller: fn(), on_worker: fn()) {
        let (caller, helped) = (thread::current().id(), AtomicBool::new(false));
        // Another test may have the pool.
        for _ in 0..100_000 {
            run(2, 2, &|task| {
                if thread::current().id() != caller {
                    helped.store(true, Relaxed);
                    on_worker();
                } else if task == 0 {
                    thread::sleep(Duration::from_millis(1));
                    helped.load(Relaxed).then(on_caller);
                }
            });
            if helped.load(Relaxed) {
                return;
            }
        }
        panic!("no worker ever helped");
    }

    #[test]
    fn a_panic_reaches_the_caller_and_the_pool_lives_on() {
        let in_worker = || run_on_both(|| (), || panic!("in a worker"));
        let in_caller = || loop {
            run_on_both(|| panic!("in the caller"), || ());
        };
        for (failing, text) in [
            (in_worker as fn(), "in a worker"),
            (in_caller, "in the caller"),
        ] {
            let panic = panic::catch_unwind(failing).unwrap_err();
            assert_eq!(panic.downcast_ref(), Some(&text));
            run_on_both(|| (), || ());
        }
    }
}
