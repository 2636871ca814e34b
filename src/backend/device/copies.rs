//! The host's share of the work: copies between the program's arrays and the pinned buffers.

use super::delivery::Delivery;
use super::result_pages::ResultPages;
use crate::copy::copy;
use crate::element::Kind;
use crate::view::Matrix;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::*};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{hint, slice, thread, time::Duration};

pub enum CopyJob {
    /// Gathers part of an operand into a buffer, converting it to the result's kind. Conjugating
    /// it here, in the cache, spares the device a case that no BLAS has: without a transpose.
    Fill {
        operand: Matrix,
        staged: Matrix,
        conjugates: bool,
    },
    /// Delivers the sums in a buffer.
    Drain {
        sums: Matrix,
        rows: Range<usize>,
        first_col: usize,
    },
}

/// Copies that the thread in charge of the device hands to whichever threads come to help. They
/// are begun in the order of posting, which [`Delivery::deliver`] relies on.
pub struct CopyQueue<'a> {
    /// Each with the number of its buffer.
    jobs: Mutex<VecDeque<(usize, CopyJob)>>,
    /// Jobs that nobody has claimed. Idle threads watch this, and leave the lock alone.
    unclaimed: AtomicUsize,
    /// By buffer: its job is waiting or under way.
    busy: Vec<AtomicBool>,
    helpers: AtomicUsize,
    delivery: &'a Delivery<'a>,
    result_pages: ResultPages,
}

impl<'a> CopyQueue<'a> {
    pub fn new(buffers: usize, delivery: &'a Delivery<'a>, result_pages: ResultPages) -> Self {
        Self {
            jobs: VecDeque::with_capacity(buffers).into(),
            unclaimed: 0.into(),
            busy: (0..buffers).map(|_| false.into()).collect(),
            helpers: 0.into(),
            delivery,
            result_pages,
        }
    }

    pub fn post(&self, buffer: usize, job: CopyJob) {
        self.busy[buffer].store(true, Relaxed);
        self.jobs().push_back((buffer, job));
        self.unclaimed.fetch_add(1, Release);
    }

    pub fn is_done(&self, buffer: usize) -> bool {
        !self.busy[buffer].load(Acquire)
    }

    pub fn is_open(&self) -> bool {
        !self.delivery.has_stopped()
    }

    /// Does the oldest job, and says whether there was one.
    pub fn work_once(&self) -> bool {
        let claim = |count: usize| count.checked_sub(1);
        if self
            .unclaimed
            .fetch_update(Acquire, Relaxed, claim)
            .is_err()
        {
            return false;
        }
        let (buffer, job) = self.jobs().pop_front().expect("a claim follows a post");
        match job {
            CopyJob::Fill {
                operand,
                staged,
                conjugates,
            } => {
                copy(&operand, &staged);
                if conjugates {
                    conjugate(&staged);
                }
            }
            CopyJob::Drain {
                sums,
                rows,
                first_col,
            } => self.delivery.deliver(&sums, rows, first_col),
        }
        self.busy[buffer].store(false, Release);
        true
    }

    /// Works until the delivery stops.
    pub fn help(&self) {
        while self.is_open() && self.result_pages.populate_next() {}
        self.helpers.fetch_add(1, Relaxed);
        let mut patience = Patience::default();
        while self.is_open() {
            patience.after(self.work_once());
        }
    }

    /// The threads that are taking jobs in [`help`](Self::help).
    pub fn helpers(&self) -> usize {
        self.helpers.load(Relaxed)
    }

    fn jobs(&self) -> MutexGuard<'_, VecDeque<(usize, CopyJob)>> {
        self.jobs.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Flips the signs of the imaginary parts as bits, which raises no IEEE flag.
fn conjugate(staged: &Matrix) {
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
