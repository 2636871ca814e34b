//! Copying views by whole registers into dense columns, which may be cut into panels.

use crate::view::Matrix;
use fmatmul_kernels::pack::{Bands, Packer};

/// Source rows transposed together. With 128, the prefetcher lost track and packing took a fifth longer.
const TRANSPOSED_BAND: usize = 16;

/// From the top of `from`, to places like `to`.
#[inline(always)]
fn bands(from: &Matrix, to: &Matrix, next: isize, count: usize) -> Bands {
    let is_straight = from.row_stride == to.row_stride;
    Bands {
        from: from.ptr,
        from_stride: if is_straight {
            from.col_stride
        } else {
            from.row_stride
        },
        to: to.ptr,
        to_stride: to.col_stride,
        next,
        bytes: to.rows * to.row_stride as usize,
        cols: to.cols,
        count,
    }
}

/// The kernel that can copy `from` to a band like `to`.
#[inline(always)]
fn kernel(packer: &Packer, from: &Matrix, to: &Matrix) -> Option<unsafe fn(&Bands)> {
    let dense = packer.size as isize;
    if from.kind.signed() != to.kind.signed()
        || to.kind.size() != packer.size
        || to.row_stride != dense
        || to.rows < packer.lanes
        || to.cols == 0
    {
        None
    } else if from.row_stride == dense {
        Some(packer.straight)
    } else {
        (from.col_stride == dense && to.cols * packer.size >= 16).then_some(packer.transposing)
    }
}

/// Returns false, with nothing done, if the kinds or layouts do not suit.
#[inline(always)]
pub fn try_pack(packer: &Packer, from: &Matrix, to: &Matrix) -> bool {
    assert!((from.rows, from.cols) == (to.rows, to.cols));
    let Some(kernel) = kernel(packer, from, to) else {
        return false;
    };
    let band = TRANSPOSED_BAND.max(packer.lanes);
    let mut top = 0;
    if from.row_stride != to.row_stride && to.rows >= 2 * band {
        let count = to.rows / band - 1;
        top = count * band;
        let (first, next) = (to.block(0..band, 0..to.cols), band as isize * to.row_stride);
        // SAFETY: these bands are the top of both views.
        unsafe { kernel(&bands(from, &first, next, count)) };
    }
    let rest = |matrix: &Matrix| matrix.block(top..matrix.rows, 0..matrix.cols);
    // SAFETY: one band, of all the rows left.
    unsafe { kernel(&bands(&rest(from), &rest(to), 0, 1)) };
    true
}

/// Cuts `from` into panels like `first`, or returns false as [`try_pack`] does.
///
/// # Safety
/// There must be room for the panels, `bytes` apart.
#[inline(always)]
pub unsafe fn try_pack_panels(
    packer: &Packer,
    from: &Matrix,
    first: &Matrix,
    bytes: isize,
) -> bool {
    assert!(from.cols == first.cols);
    kernel(packer, from, first)
        // SAFETY: the caller's promise.
        .map(|kernel| unsafe { kernel(&bands(from, first, bytes, from.rows / first.rows)) })
        .is_some()
}
