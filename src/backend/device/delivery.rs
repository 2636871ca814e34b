//! Sums from the device become final elements of the result, in an order that no timing changes.
//!
//! Sums are delivered column by column, in the order of their schedule. Delivery stops at the
//! first column whose sums are not all finite: the CPU must compute that one, to raise the flags
//! that the device cannot. So one count of columns says exactly what is final, and it depends on
//! neither the threads nor the size of the buffers.

use crate::backend::finite::all_finite;
use crate::host::float_env::Flags;
use crate::host::pool::wait_until;
use crate::view::Matrix;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::Relaxed};

#[derive(Default)]
pub struct Delivery {
    /// Columns that are final, or that a thread is now writing.
    admitted: AtomicUsize,
    has_stopped: AtomicBool,
    /// Raised by the arithmetic with α and β.
    flags: AtomicU32,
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
            columns: self.admitted.into_inner(),
            flags: Flags(self.flags.into_inner()),
        }
    }
}

pub struct Receipt {
    /// This many are final, and the rest are untouched.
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
