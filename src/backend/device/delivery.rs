//! Sums from the device become final elements of the result, in an order that no timing changes.
//!
//! Sums are delivered column by column, in the order of their schedule. Delivery stops at the
//! first column whose sums are not all finite: the CPU must compute that one, to raise the flags
//! that the device cannot. So one count of columns says exactly what is final, and it depends on
//! neither the threads nor the size of the buffers. The later columns are untouched, unless the
//! update neither reads the result nor scales the sums.

use crate::backend::finite::all_finite;
use crate::host::float_env::Flags;
use crate::host::pool::wait_until;
use crate::view::{Matrix, chunks};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::Relaxed};

pub struct Delivery {
    /// Columns that are final, or that a thread is now writing.
    admitted: AtomicUsize,
    /// The first column that was written although it is not finite.
    spoilt: AtomicUsize,
    has_stopped: AtomicBool,
    /// Raised by the arithmetic with α and β.
    flags: AtomicU32,
}

impl Default for Delivery {
    fn default() -> Self {
        Self {
            admitted: 0.into(),
            spoilt: usize::MAX.into(),
            has_stopped: false.into(),
            flags: 0.into(),
        }
    }
}

impl Delivery {
    /// Hands `finish` the leading finite columns of some sums, which have `position` columns before
    /// them. Threads may call this together. Each waits until the columns before its own have been
    /// checked, so other threads must have those in hand.
    pub fn deliver(&self, sums: &Matrix, position: usize, finish: impl FnOnce(&Matrix)) {
        let finite = leading_finite_columns(sums);
        let is_next = || self.admitted.load(Relaxed) == position;
        wait_until(|| is_next() || self.has_stopped());
        if !is_next() {
            return;
        }
        self.admitted.store(position + finite, Relaxed);
        if finite < sums.cols {
            self.stop();
        }
        if finite > 0 {
            // On the thread that calls the device, the flags so far are the driver's.
            Flags::NONE.install();
            finish(&sums.block(0..sums.rows, 0..finite));
            self.flags.fetch_or(Flags::current().0, Relaxed);
        }
    }

    /// The same where the sums are the result, so that the CPU can write over any of them. It waits for
    /// no other thread, and checks columns while `write` has them in the cache. Calls must begin in order.
    pub fn overwrite(&self, sums: &Matrix, position: usize, write: impl Fn(usize, &Matrix)) {
        /// Fits any second-level cache, beside its copy.
        const CHECKED_BYTES: usize = 64 << 10;
        for cols in chunks(
            sums.cols,
            CHECKED_BYTES.div_ceil(sums.rows * sums.kind.size()),
        ) {
            let part = sums.block(0..sums.rows, cols.clone());
            write(cols.start, &part);
            let finite = leading_finite_columns(&part);
            if finite < part.cols {
                self.spoilt
                    .fetch_min(position + cols.start + finite, Relaxed);
                self.stop();
                break;
            }
        }
        self.admitted.fetch_max(position + sums.cols, Relaxed);
    }

    /// Ends all waiting, and tells every thread to take on no more work.
    pub fn stop(&self) {
        self.has_stopped.store(true, Relaxed);
    }

    pub fn has_stopped(&self) -> bool {
        self.has_stopped.load(Relaxed)
    }

    /// What became of the result, once no thread is delivering.
    pub fn into_receipt(self) -> Receipt {
        Receipt {
            columns: self.admitted.into_inner().min(self.spoilt.into_inner()),
            flags: Flags(self.flags.into_inner()),
        }
    }
}

pub struct Receipt {
    /// This many are final, and the rest can still be computed.
    pub columns: usize,
    /// For the caller of the product.
    pub flags: Flags,
}

fn leading_finite_columns(sums: &Matrix) -> usize {
    if all_finite(sums) {
        return sums.cols;
    }
    let is_finite = |&col: &usize| all_finite(&sums.block(0..sums.rows, col..col + 1));
    (0..sums.cols).take_while(is_finite).count()
}
