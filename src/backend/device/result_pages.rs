//! The pages of a result, which the copying threads make resident before they write to it.
//! Faulting a fresh result in later, among the copies, took 15 to 50% longer at n = 1024 to 16384.

use crate::host::pages::HUGE_PAGE;
use crate::update::Series;
use crate::view::Matrix;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The addresses that no thread has taken yet.
#[derive(Default)]
pub struct ResultPages {
    next: AtomicUsize,
    end: usize,
}

impl ResultPages {
    /// None of them if the result has gaps, which may be large and never used.
    pub fn of(c: &Matrix) -> Self {
        let column_bytes = c.rows * c.kind.size();
        let is_dense = c.has_dense_columns() && c.col_stride == column_bytes as isize;
        let bytes = if is_dense { column_bytes * c.cols } else { 0 };
        Self {
            next: c.ptr.addr().next_multiple_of(HUGE_PAGE).into(),
            end: c.ptr.addr() + bytes,
        }
    }

    pub fn of_series(series: &Series, count: usize) -> Self {
        let wide = match count {
            1 => Some(series.member(0)),
            _ => series.side_by_side(count),
        };
        wide.as_ref().map(Self::of).unwrap_or_default()
    }

    /// Whether there is reason to call again. It asks the kernel and writes nothing, since the
    /// result may also be the addend.
    pub fn populate_next(&self) -> bool {
        let following = |start: usize| Some(start + HUGE_PAGE).filter(|&end| end <= self.end);
        self.next
            .fetch_update(Relaxed, Relaxed, following)
            .is_ok_and(|start| {
                // SAFETY: this changes no contents. Linux before 5.14 refuses it, which is harmless.
                unsafe { libc::madvise(start as *mut _, HUGE_PAGE, libc::MADV_POPULATE_WRITE) == 0 }
            })
    }
}
