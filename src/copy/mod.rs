//! Copying between views of any layout and kind.

mod packer;

pub use packer::{try_pack, try_pack_panels};

use crate::element::{converter, sign_bit};
use crate::host::temporary::Temporary;
use crate::view::{Matrix, chunks, in_fours};
use fmatmul_kernels::pack::Packer;
use fmatmul_kernels::simd::{Baseline, Word};

/// Columns converted together when the layouts cross: their cache lines stay in L1 for reuse.
const CROSSING_BLOCK: usize = 128;

/// From columns of this many bytes, `memcpy`'s wider moves repay the call (an estimate).
const MEMCPY_FROM: usize = 256;

/// Copies `from` to `to`, converting to its kind. `to` is a result or scratch memory.
#[inline(never)]
pub fn copy(from: &Matrix, to: &Matrix) {
    assert!((from.rows, from.cols) == (to.rows, to.cols));
    // The inner loops run down columns, so make those the short-stride direction of the target.
    let by_rows = to.prefers_rows();
    let (from, to) = &(from.transposed_if(by_rows), to.transposed_if(by_rows));
    if from.kind.signed() != to.kind.signed() {
        return convert(from, to);
    }
    match to.kind.size() {
        1 => copy_bits::<1>(from, to),
        2 => copy_bits::<2>(from, to),
        4 => copy_bits::<4>(from, to),
        8 => copy_bits::<8>(from, to),
        16 => copy_bits::<16>(from, to),
        _ => copy_bits::<32>(from, to),
    }
}

/// Sets every element to zero, or false.
pub fn clear(to: &Matrix) {
    copy(&Matrix::zeros_like(to), to);
}

/// Negates the imaginary parts of a complex result or buffer. It raises no IEEE flag.
pub fn conjugate(matrix: &Matrix) {
    let [_, imaginary] = matrix.transposed_if(matrix.prefers_rows()).parts();
    let byte = sign_bit(matrix.kind) / 8;
    for col in 0..imaginary.cols {
        for row in 0..imaginary.rows {
            // SAFETY: a byte of one element.
            unsafe { *imaginary.at(row, col).add(byte) ^= 0x80 };
        }
    }
}

/// A dense matrix of this shape and kind, with any contents, that lasts as long as its memory.
pub fn dense_like(matrix: &Matrix) -> Option<(Temporary, Matrix)> {
    let memory = Temporary::new(matrix.bytes()?)?;
    // SAFETY: the memory holds every element.
    let dense = unsafe { Matrix::dense(memory.as_ptr(), matrix.kind, matrix.rows, matrix.cols) };
    Some((memory, dense))
}

fn convert(from: &Matrix, to: &Matrix) {
    if !to.kind.is_complex() {
        return convert_scalars(from, to);
    }
    let [real, imaginary] = to.parts();
    if from.kind.is_complex() {
        let parts = from.parts();
        convert_scalars(&parts[0], &real);
        convert_scalars(&parts[1], &imaginary);
    } else {
        convert_scalars(from, &real);
        clear(&imaginary);
    }
}

fn convert_scalars(from: &Matrix, to: &Matrix) {
    let convert_line = converter(from.kind, to.kind);
    let (from, to) = &(from.as_one_column().zip(to.as_one_column())).unwrap_or((*from, *to));
    let crossing = from.col_stride.abs() < from.row_stride.abs();
    for rows in chunks(to.rows, if crossing { CROSSING_BLOCK } else { to.rows }) {
        for col in 0..to.cols {
            let (source, target) = (from.at(rows.start, col), to.at(rows.start, col));
            // SAFETY: both lines lie inside their views.
            unsafe { convert_line(source, from.row_stride, target, to.row_stride, rows.len()) };
        }
    }
}

fn copy_bits<const SIZE: usize>(from: &Matrix, to: &Matrix) {
    let bytes = to.rows * SIZE;
    if bytes >= MEMCPY_FROM && from.has_dense_columns() && to.has_dense_columns() {
        for col in 0..to.cols {
            // SAFETY: one whole column of each view.
            unsafe {
                to.at(0, col)
                    .copy_from_nonoverlapping(from.at(0, col), bytes)
            };
        }
    } else if SIZE > Baseline::BYTES || !try_pack(&const { Packer::of::<Baseline>(SIZE) }, from, to)
    {
        copy_elements::<SIZE>(from, to);
    }
}

fn copy_elements<const SIZE: usize>(from: &Matrix, to: &Matrix) {
    let (from, to) = (from.as_one_column().zip(to.as_one_column())).unwrap_or((*from, *to));
    for col in 0..to.cols {
        // SAFETY: one element of each view.
        in_fours(to.rows, |row| unsafe {
            to.at(row, col)
                .copy_from_nonoverlapping(from.at(row, col), SIZE)
        });
    }
}
