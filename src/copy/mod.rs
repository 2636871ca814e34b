//! Copying between views of any layout and kind. Packing, staging and conversion all end here.

use crate::element::converter;
use crate::simd::{Baseline, Register, Word};
use crate::view::{Matrix, chunks};

/// Columns converted together when the layouts cross: their cache lines stay in L1 for reuse.
const CROSSING_BLOCK: usize = 128;

/// Source rows transposed together. With 128, the prefetcher lost track and packing took a fifth longer.
const TRANSPOSED_BAND: usize = 16;

/// Copies `from` to `to`, converting to its kind. `to` is a result or scratch memory.
#[inline]
pub fn copy(from: &Matrix, to: &Matrix) {
    assert!((from.rows, from.cols) == (to.rows, to.cols));
    // The inner loops run down columns, so make those the short-stride direction of the target.
    let by_rows = to.rows == 1 || (to.cols > 1 && to.col_stride.abs() < to.row_stride.abs());
    let (from, to) = &if by_rows {
        (from.transposed(), to.transposed())
    } else {
        (*from, *to)
    };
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
    static ZERO: [u8; 32] = [0; 32];
    let ptr = ZERO.as_ptr().cast_mut();
    copy(
        &Matrix {
            ptr,
            row_stride: 0,
            col_stride: 0,
            ..*to
        },
        to,
    );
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
    let dense = SIZE as isize;
    if to.row_stride != dense {
        copy_elements::<SIZE>(from, to);
    } else if from.row_stride == dense && to.rows * SIZE >= Baseline::BYTES {
        copy_columns(from, to, to.rows * SIZE);
    } else if from.col_stride == dense && SIZE <= 16 && to.rows.min(to.cols) * SIZE >= 16 {
        transpose::<SIZE>(from, to);
    } else {
        copy_elements::<SIZE>(from, to);
    }
}

fn copy_elements<const SIZE: usize>(from: &Matrix, to: &Matrix) {
    for col in 0..to.cols {
        for row in 0..to.rows {
            // SAFETY: one element of each view.
            unsafe {
                to.at(row, col)
                    .copy_from_nonoverlapping(from.at(row, col), SIZE)
            };
        }
    }
}

/// Columns of at least one register.
fn copy_columns(from: &Matrix, to: &Matrix, bytes: usize) {
    /// Below this, the call to `memcpy` costs more than its wider moves save (an estimate).
    const MEMCPY_FROM: usize = 256;
    const STEP: usize = Baseline::BYTES;
    for col in 0..to.cols {
        let (source, target) = (from.at(0, col), to.at(0, col));
        // SAFETY: `bytes` is the length of both columns, and the last move ends with them.
        unsafe {
            if bytes >= MEMCPY_FROM {
                target.copy_from_nonoverlapping(source, bytes);
                continue;
            }
            for offset in (0..bytes).step_by(STEP) {
                let offset = offset.min(bytes - STEP);
                Baseline::load(source.add(offset), STEP).store(target.add(offset), STEP);
            }
        }
    }
}

/// Dense rows to dense columns, by squares of one register a side. Edge squares overlap.
fn transpose<const SIZE: usize>(from: &Matrix, to: &Matrix) {
    const BYTES: usize = Baseline::BYTES;
    let side = (BYTES / SIZE).max(1);
    let (from, to) = (*from, *to);
    let square = |row: usize, col: usize| {
        // SAFETY: the callers keep the square inside both views, and every CPU has `Baseline`.
        unsafe {
            let mut lines = [Baseline::zero(); BYTES];
            for (i, line) in lines.iter_mut().enumerate().take(side) {
                *line = Baseline::load(from.at(row + i, 0).add(col * SIZE), BYTES);
            }
            for _ in 0..side.ilog2() {
                let before = lines;
                for i in 0..side / 2 {
                    [lines[2 * i], lines[2 * i + 1]] = before[i].zip(before[i + side / 2], SIZE);
                }
            }
            for (j, line) in lines.iter().enumerate().take(side) {
                line.store(to.at(0, col + j).add(row * SIZE), BYTES);
            }
        }
    };
    // A cache line of each source row at a time, so that none is fetched twice.
    let line = (64 / SIZE).max(side);
    for band in chunks(to.rows, TRANSPOSED_BAND) {
        for cols in chunks(to.cols, line) {
            let mut row = band.start;
            while row < band.end {
                let top = row.min(to.rows - side);
                if cols.len() == line {
                    (0..line / side).for_each(|j| square(top, cols.start + j * side));
                } else {
                    cols.clone()
                        .step_by(side)
                        .for_each(|col| square(top, col.min(to.cols - side)));
                }
                row += side;
            }
        }
    }
}
