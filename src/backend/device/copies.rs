//! The host's share of the work: copies between the program's arrays and the pinned buffers.

use super::delivery::Delivery;
use super::result_pages::ResultPages;
use super::schedule::{Piece, WhichMatrix};
use crate::element::Kind;
use crate::host::pool;
use crate::view::Matrix;
use std::any::Any;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::*};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{hint, slice, thread, time::Duration};

/// Fills or empties the buffer in which a piece lies as this matrix.
pub type CopyJob<'a> = &'a (dyn Fn(&Piece, &Matrix) + Sync);

pub type Panic = Box<dyn Any + Send>;

/// Copies that the thread in charge of the device hands to whichever threads come to help. They
/// are begun in the order of posting, which [`Delivery::deliver`] relies on.
pub struct CopyQueue<'a> {
    job: CopyJob<'a>,
    /// Each with the number of its buffer.
    jobs: Mutex<VecDeque<(usize, Piece, Matrix)>>,
    /// Jobs that nobody has claimed. Idle threads watch this, and leave the lock alone.
    unclaimed: AtomicUsize,
    /// By buffer: its job is waiting or under way.
    busy: Vec<AtomicBool>,
    helpers: AtomicUsize,
    delivery: &'a Delivery,
    result_pages: ResultPages,
}

impl<'a> CopyQueue<'a> {
    pub fn new(
        buffers: usize,
        job: CopyJob<'a>,
        delivery: &'a Delivery,
        result_pages: ResultPages,
    ) -> Self {
        Self {
            job,
            jobs: VecDeque::with_capacity(buffers).into(),
            unclaimed: 0.into(),
            busy: (0..buffers).map(|_| false.into()).collect(),
            helpers: 0.into(),
            delivery,
            result_pages,
        }
    }

    pub fn post(&self, buffer: usize, piece: Piece, staged: Matrix) {
        self.busy[buffer].store(true, Relaxed);
        self.jobs().push_back((buffer, piece, staged));
        self.unclaimed.fetch_add(1, Release);
    }

    pub fn is_done(&self, buffer: usize) -> bool {
        !self.busy[buffer].load(Acquire)
    }

    pub fn is_open(&self) -> bool {
        !self.delivery.has_stopped()
    }

    /// Does the oldest job, after `before_draining` if it is a piece of the result. Says whether there was one.
    fn work_once(&self, before_draining: impl FnOnce()) -> bool {
        let claim = |count: usize| count.checked_sub(1);
        if self
            .unclaimed
            .fetch_update(Acquire, Relaxed, claim)
            .is_err()
        {
            return false;
        }
        let (buffer, piece, staged) = self.jobs().pop_front().expect("a claim follows a post");
        if piece.matrix == WhichMatrix::C {
            before_draining();
        }
        (self.job)(&piece, &staged);
        self.busy[buffer].store(false, Release);
        true
    }

    /// Runs `conduct` on this thread, while up to `threads - 1` others take jobs. A panic on any of
    /// them stops all, and is the caller's to resume once it has left the device.
    pub fn serve(&self, threads: usize, conduct: impl FnMut() + Send) -> Option<Panic> {
        /// With 16 threads and an H100, real(8) at n = 8192 took 57 ms when all began by populating the
        /// result, which leaves the bus idle; 52 ms when four did; and 53 ms when none did.
        const THREADS_PER_POPULATOR: usize = 4;
        let (conduct, panic) = (Mutex::new(conduct), Mutex::new(None));
        // Task 0 runs on this thread, ahead of any other that does, and can do all the work alone.
        pool::run(threads, threads, &|task| {
            let ended = catch_unwind(AssertUnwindSafe(|| match task {
                0 => conduct.lock().expect("no other task locks it")(),
                _ => self.help(task <= threads / THREADS_PER_POPULATOR),
            }));
            self.delivery.stop();
            if let Err(payload) = ended {
                *panic.lock().unwrap_or_else(PoisonError::into_inner) = Some(payload);
            }
        });
        panic.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    /// Works until the delivery stops. The result's pages come after filling, and before draining.
    fn help(&self, populates_first: bool) {
        let populate_all = || while self.is_open() && self.result_pages.populate_next() {};
        if populates_first {
            populate_all();
        }
        self.helpers.fetch_add(1, Relaxed);
        let mut patience = Patience::default();
        while self.is_open() {
            patience.after(self.work_once(populate_all) || self.result_pages.populate_next());
        }
    }

    /// For the thread in charge: does a job if it has few helpers, and says whether it did.
    pub fn lend_a_hand(&self) -> bool {
        /// With fewer, another pair of hands is worth more than a prompt answer to the device.
        const ENOUGH_HELPERS: usize = 4;
        self.helpers.load(Relaxed) < ENOUGH_HELPERS && self.work_once(|| {})
    }

    fn jobs(&self) -> MutexGuard<'_, VecDeque<(usize, Piece, Matrix)>> {
        self.jobs.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Flips the signs of the imaginary parts as bits, which raises no IEEE flag.
pub fn conjugate(staged: &Matrix) {
    #[inline(always)]
    fn flip<const WORDS: usize>(staged: &Matrix) {
        assert!(staged.kind.size() == 8 * WORDS && staged.has_dense_columns());
        for col in 0..staged.cols {
            let first = staged.at(0, col).cast::<[u64; WORDS]>();
            assert!(first.is_aligned());
            // SAFETY: one column of a buffer that this job has to itself.
            for element in unsafe { slice::from_raw_parts_mut(first, staged.rows) } {
                // Our machines are little-endian, so the sign is the element's very last bit.
                element[WORDS - 1] ^= 1 << 63;
            }
        }
    }
    match staged.kind {
        Kind::Complex4 => flip::<1>(staged),
        Kind::Complex8 => flip::<2>(staged),
        kind => unreachable!("{kind} has no conjugate"),
    }
}

/// Paces a polling loop: it spins through short waits, and sleeps through long ones.
#[derive(Default)]
pub struct Patience {
    idle_polls: u32,
}

impl Patience {
    pub fn after(&mut self, progress: bool) {
        /// A few tenths of a millisecond: about one copy, so that threads sleep only behind a GEMM.
        const SPINS: u32 = 4000;
        const NAP: Duration = Duration::from_micros(20);
        if progress {
            self.idle_polls = 0;
        } else if self.idle_polls < SPINS {
            self.idle_polls += 1;
            hint::spin_loop();
        } else {
            thread::sleep(NAP);
        }
    }
}
