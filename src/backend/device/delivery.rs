//! Sums from the device become final elements of the result, in an order that no timing changes.
//!
//! The result is delivered band by band, and each band column by column. Delivery stops at the
//! first column whose sums are not all finite: the CPU must compute that one, to raise the flags
//! that the device cannot. So one count of columns says exactly what is final, and it depends on
//! neither the threads nor the size of the buffers.

use crate::backend::Block;
use crate::backend::finite::all_finite;
use crate::host::float_env::Flags;
use crate::host::pool::wait_until;
use crate::update::Update;
use crate::view::Matrix;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::Relaxed};

pub struct Delivery<'a> {
    update: &'a Update,
    band_rows: usize,
    /// Columns of all bands that are final, or that a thread is now writing.
    admitted: AtomicUsize,
    has_stopped: AtomicBool,
    /// Raised by the arithmetic with α and β.
    flags: AtomicU32,
}

impl<'a> Delivery<'a> {
    pub fn new(update: &'a Update, band_rows: usize) -> Self {
        Self {
            update,
            band_rows,
            admitted: 0.into(),
            has_stopped: false.into(),
            flags: Flags::NONE.0.into(),
        }
    }

    /// Finishes some columns of a band from their sums. Threads may call this together. Each waits
    /// until the columns before its own have been checked, so other threads must have those in hand.
    pub fn deliver(&self, sums: &Matrix, rows: Range<usize>, first_col: usize) {
        let finite = leading_finite_columns(sums);
        let position = rows.start / self.band_rows * self.update.product.c.cols + first_col;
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
            let block = self.update.block(rows, first_col..first_col + finite);
            block.finish(&sums.block(0..sums.rows, 0..finite));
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
        let Matrix { rows, cols, .. } = self.update.product.c;
        let admitted = self.admitted.into_inner();
        let mut first_row = admitted / cols * self.band_rows;
        let mut untouched = vec![];
        if !admitted.is_multiple_of(cols) {
            let band = first_row..rows.min(first_row + self.band_rows);
            first_row = band.end;
            untouched.push(Block {
                rows: band,
                cols: admitted % cols..cols,
            });
        }
        if first_row < rows {
            untouched.push(Block {
                rows: first_row..rows,
                cols: 0..cols,
            });
        }
        Receipt {
            has_written: admitted > 0,
            untouched,
            flags: Flags(self.flags.into_inner()),
        }
    }
}

pub struct Receipt {
    pub has_written: bool,
    /// Every other element of the result is final.
    pub untouched: Vec<Block>,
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
