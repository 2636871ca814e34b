//! The host's share of the work: copies between the program's arrays and the pinned buffers.

use super::tiling::MAX_SIDE;
use crate::backend::finite::all_finite;
use crate::copy::copy;
use crate::element::Kind;
use crate::host::pages::HUGE_PAGE;
use crate::view::{Matrix, chunks};
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::*};
use std::sync::{Mutex, PoisonError};
use std::{hint, thread, time::Duration};

/// A buffer holds at least one column of any tile.
const MIN_BUFFER: usize = MAX_SIDE * Kind::Complex8.size();
/// The least pinned memory that serves any product: two buffers each way.
pub const MIN_PINNED: usize = 4 * MIN_BUFFER;

/// How the pinned memory and the threads are used for one product. It does not affect the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Staging {
    pub threads: usize,
    /// In each direction.
    pub buffers: usize,
    pub buffer_bytes: usize,
}

impl Staging {
    /// For `traffic` bytes in all, within `pinned` bytes of at least [`MIN_PINNED`].
    pub fn new(traffic: u128, threads: usize, pinned: usize) -> Self {
        /// More would only wait for the bus: each copies 2 to 5 GB/s, and PCIe 5 carries 50.
        const MAX_THREADS: usize = 32;
        /// With an H100 and 16 Xeon cores, buffers of 0.5, 1 and 2 MiB took 61, 68 and 81 ms at
        /// n = 8192. Larger ones fall out of the cache, and smaller ones need too many calls.
        const MAX_BUFFER: usize = 512 << 10;
        /// Enough for the threads to finish at about the same time.
        const TURNS_PER_THREAD: usize = 4;
        let traffic = usize::try_from(traffic).unwrap_or(usize::MAX);
        let threads = threads.min(MAX_THREADS).min(traffic / MIN_BUFFER).max(1);
        // One for each thread to work on, and one on the bus or waiting for its turn.
        let wanted = 2 * threads;
        let largest = (traffic / (TURNS_PER_THREAD * threads)).min(pinned / (2 * wanted));
        let buffer_bytes = 1 << largest.clamp(MIN_BUFFER, MAX_BUFFER).ilog2();
        let buffers = wanted.min(pinned / (2 * buffer_bytes));
        Self {
            threads: threads.min(2 * buffers),
            buffers,
            buffer_bytes,
        }
    }

    pub fn pinned_bytes(&self) -> usize {
        2 * self.buffers * self.buffer_bytes
    }
}

/// One copy. `buffer` numbers the pinned buffer that it fills or drains.
pub struct Job {
    pub from: Matrix,
    pub to: Matrix,
    pub buffer: usize,
    pub is_result: bool,
}

/// Copies that the thread in charge of the card hands to whichever threads come to help.
pub struct Queue {
    jobs: Mutex<VecDeque<Job>>,
    /// Jobs that nobody has claimed. Idle threads watch this, and leave the lock alone.
    unclaimed: AtomicUsize,
    busy: Vec<AtomicBool>,
    helpers: AtomicUsize,
    closed: AtomicBool,
    met_non_finite: AtomicBool,
    result_pages: Pages,
}

impl Queue {
    pub fn new(staging: &Staging, c: &Matrix) -> Self {
        Self {
            jobs: VecDeque::with_capacity(2 * staging.buffers).into(),
            unclaimed: 0.into(),
            busy: (0..2 * staging.buffers).map(|_| false.into()).collect(),
            helpers: 0.into(),
            closed: false.into(),
            met_non_finite: false.into(),
            result_pages: Pages::of(c),
        }
    }

    pub fn post(&self, job: Job) {
        self.busy[job.buffer].store(true, Relaxed);
        self.jobs
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push_back(job);
        self.unclaimed.fetch_add(1, Release);
    }

    pub fn is_done(&self, buffer: usize) -> bool {
        !self.busy[buffer].load(Acquire)
    }

    /// Does the oldest job, if there is one.
    pub fn work_once(&self) -> bool {
        /// Results are checked a little at a time, while the copy has them in the cache.
        const CHECKED_BYTES: usize = 64 << 10;
        if self
            .unclaimed
            .fetch_update(Acquire, Relaxed, |count| count.checked_sub(1))
            .is_err()
        {
            return false;
        }
        let job = self
            .jobs
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .pop_front();
        let Job {
            from,
            to,
            buffer,
            is_result,
        } = job.expect("a claim follows a post");
        for cols in chunks(
            from.cols,
            CHECKED_BYTES.div_ceil(from.rows * from.kind.size()),
        ) {
            let [from, to] = [from, to].map(|matrix| matrix.block(0..matrix.rows, cols.clone()));
            copy(&from, &to);
            if is_result && !all_finite(&from) {
                self.met_non_finite.store(true, Relaxed);
            }
        }
        self.busy[buffer].store(false, Release);
        true
    }

    /// Works until the queue is closed.
    pub fn help(&self) {
        let is_open = || !self.closed.load(Relaxed);
        while is_open() && self.result_pages.populate_next() {}
        self.helpers.fetch_add(1, Relaxed);
        let mut patience = Patience::default();
        while is_open() {
            patience.after(self.work_once());
        }
    }

    pub fn helpers(&self) -> usize {
        self.helpers.load(Relaxed)
    }

    pub fn close(&self) {
        self.closed.store(true, Relaxed);
    }

    pub fn met_non_finite(&self) -> bool {
        self.met_non_finite.load(Relaxed)
    }
}

/// The pages of a result, which the helpers make resident before they copy anything. Faulting a
/// fresh result in later, among the copies, took 15 to 50% longer at n = 1024 to 16384.
struct Pages {
    next: AtomicUsize,
    end: usize,
}

impl Pages {
    /// None of them if the result has gaps, which may be large and never used.
    fn of(c: &Matrix) -> Self {
        let column_bytes = c.rows * c.kind.size();
        let is_dense = c.has_dense_columns() && c.col_stride == column_bytes as isize;
        let end = if is_dense {
            c.ptr.addr() + column_bytes * c.cols
        } else {
            0
        };
        Self {
            next: c.ptr.addr().next_multiple_of(HUGE_PAGE).into(),
            end,
        }
    }

    fn populate_next(&self) -> bool {
        let following = |start: usize| Some(start + HUGE_PAGE).filter(|&end| end <= self.end);
        self.next
            .fetch_update(Relaxed, Relaxed, following)
            .is_ok_and(|start| {
                // SAFETY: this changes no contents. Linux before 5.14 refuses it, which is harmless.
                unsafe { libc::madvise(start as *mut _, HUGE_PAGE, libc::MADV_POPULATE_WRITE) == 0 }
            })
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buffers_keep_to_the_cap_and_threads_to_the_budget() {
        for traffic in (0..50).map(|power| 3 << power) {
            for threads in [1, 2, 7, 16, 256] {
                for pinned in [MIN_PINNED, 3 * MIN_PINNED + 1, 64 << 20, usize::MAX] {
                    let staging = Staging::new(traffic, threads, pinned);
                    assert!(staging.pinned_bytes() <= pinned, "{staging:?}");
                    assert!((1..=threads).contains(&staging.threads), "{staging:?}");
                    assert!(
                        staging.buffers >= 2 && staging.buffer_bytes >= MIN_BUFFER,
                        "{staging:?}"
                    );
                }
            }
        }
    }
}
