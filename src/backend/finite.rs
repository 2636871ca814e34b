//! The sizes of the numbers in a matrix of a BLAS type.
//!
//! Another library's threads, or a GPU, lose the IEEE flags. Overflow and invalid operations both
//! leave a result that is not finite, and cannot occur among operands that are small enough. So a
//! look at the result, or at the operands, recovers what was lost. The look itself uses integers,
//! and raises no flag.

use crate::element::Kind;
use crate::host::pool;
use crate::view::Matrix;
use fmatmul_kernels::simd::Isa;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Less than this is not worth another thread: reading it takes about 0.1 ms on an Ice Lake.
const BYTES_PER_THREAD: usize = 1 << 20;

pub fn all_finite(matrix: &Matrix) -> bool {
    Magnitudes::of(matrix, 1).is_some()
}

/// Powers of two around some finite numbers, or around the parts of complex ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Magnitudes {
    /// Each is below two to this power.
    pub below: i32,
    /// Each is zero, or at least two to this power.
    pub from: i32,
}

impl Magnitudes {
    /// `None` if there is an infinity or a NaN.
    pub fn of(matrix: &Matrix, threads: usize) -> Option<Self> {
        let (largest, smallest) = (AtomicU32::new(0), AtomicU32::new(u32::MAX));
        let scan = |real: &Matrix| {
            let tasks =
                (real.rows * real.cols * real.kind.size() / BYTES_PER_THREAD).clamp(1, threads);
            pool::run(tasks, tasks, &|task| {
                let found = Extremes::of(&share(real, task, tasks));
                largest.fetch_max(found.largest, Relaxed);
                smallest.fetch_min(found.smallest, Relaxed);
            });
        };
        let matrix = in_memory_order(matrix);
        if !matrix.kind.is_complex() {
            scan(&matrix);
        } else if matrix.has_dense_columns() {
            let kind = matrix.kind.part();
            scan(&Matrix {
                rows: 2 * matrix.rows,
                row_stride: kind.size() as isize,
                kind,
                ..matrix
            });
        } else {
            matrix.parts().iter().for_each(scan);
        }
        let extremes = Extremes {
            largest: largest.into_inner(),
            smallest: smallest.into_inner(),
        };
        extremes.magnitudes(matrix.kind.part())
    }

    /// Those of all the normal numbers of a kind.
    pub fn of_normal_numbers(kind: Kind) -> Self {
        let (below, least) = match kind.part() {
            Kind::Real4 => (f32::MAX_EXP, f32::MIN_EXP),
            _ => (f64::MAX_EXP, f64::MIN_EXP),
        };
        Self {
            below,
            from: least - 1,
        }
    }
}

/// The same elements, with the short stride down the columns, and in one column if there are no gaps.
fn in_memory_order(matrix: &Matrix) -> Matrix {
    let by_rows = matrix.rows == 1 || (matrix.cols > 1 && matrix.has_dense_rows());
    let view = if by_rows {
        matrix.transposed()
    } else {
        *matrix
    };
    if view.col_stride != view.row_stride.wrapping_mul(view.rows as isize) {
        return view;
    }
    Matrix {
        rows: view.rows * view.cols,
        cols: 1,
        ..view
    }
}

/// One of `tasks` blocks that make up the matrix.
fn share(matrix: &Matrix, task: usize, tasks: usize) -> Matrix {
    let part = |len: usize| len * task / tasks..len * (task + 1) / tasks;
    if matrix.cols >= tasks {
        matrix.block(0..matrix.rows, part(matrix.cols))
    } else {
        matrix.block(part(matrix.rows), 0..matrix.cols)
    }
}

/// Among the top 32 bits of some real numbers, without their signs.
#[derive(Clone, Copy)]
struct Extremes {
    largest: u32,
    /// Less one, so that a zero wraps round and does not count.
    smallest: u32,
}

impl Extremes {
    const OF_NOTHING: Self = Self {
        largest: 0,
        smallest: u32::MAX,
    };

    fn of(real: &Matrix) -> Self {
        match real.kind {
            Kind::Real4 => Self::of_size::<4>(real),
            _ => Self::of_size::<8>(real),
        }
    }

    fn of_size<const SIZE: usize>(real: &Matrix) -> Self {
        if !real.has_dense_columns() {
            return Self::scan::<SIZE>(real, real.row_stride);
        }
        Isa::best().vectorize(
            #[inline(always)]
            || Self::scan::<SIZE>(real, SIZE as isize),
        )
    }

    /// `row_stride` is the matrix's own, as a constant where it is one.
    #[inline(always)]
    fn scan<const SIZE: usize>(real: &Matrix, row_stride: isize) -> Self {
        let mut found = Self::OF_NOTHING;
        for col in 0..real.cols {
            let first = real.at(0, col);
            for row in 0..real.rows as isize {
                let element = first.wrapping_offset(row * row_stride);
                let top = if SIZE == 4 {
                    // SAFETY: an element of the matrix.
                    unsafe { element.cast::<u32>().read_unaligned() }
                } else {
                    // SAFETY: as above.
                    let bits = unsafe { element.cast::<u64>().read_unaligned() };
                    // The least subnormal numbers differ from zero only in their low half.
                    (bits >> 32) as u32 | (bits as u32).min(1)
                };
                let size = top & (u32::MAX >> 1);
                found.largest = found.largest.max(size);
                found.smallest = found.smallest.min(size.wrapping_sub(1));
            }
        }
        found
    }

    fn magnitudes(self, kind: Kind) -> Option<Magnitudes> {
        let normal = Magnitudes::of_normal_numbers(kind);
        let (fraction_bits_in_top, digits) = match kind {
            Kind::Real4 => (23, f32::MANTISSA_DIGITS),
            _ => (20, f64::MANTISSA_DIGITS),
        };
        let exponent = |top: u32| (top >> fraction_bits_in_top) as i32 + normal.from - 1;
        let below = exponent(self.largest) + 1;
        let from = match exponent(self.smallest.saturating_add(1)) {
            subnormal if subnormal < normal.from => normal.from + 1 - digits as i32,
            least => least,
        };
        (below <= normal.below).then_some(Magnitudes { below, from })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of_one<T>(mut number: T, kind: Kind) -> Option<(i32, i32)> {
        // SAFETY: one number of this kind.
        let matrix = unsafe { Matrix::dense((&raw mut number).cast(), kind, 1, 1) };
        Magnitudes::of(&matrix, 1).map(|found| (found.from, found.below))
    }

    #[test]
    fn the_ends_of_each_range() {
        let doubles = [1.0, -7.9, f64::MAX, f64::MIN_POSITIVE, f64::from_bits(1)];
        let bounds = [(0, 1), (2, 3), (1023, 1024), (-1022, -1021), (-1074, -1022)];
        assert_eq!(doubles.map(|x| of_one(x, Kind::Real8).unwrap()), bounds);
        let singles = [[0.0, -1.0], [f32::MAX, f32::from_bits(1)]];
        assert_eq!(
            singles.map(|z| of_one(z, Kind::Complex4).unwrap()),
            [(0, 1), (-149, 128)]
        );
        assert_eq!(of_one(f64::NEG_INFINITY, Kind::Real8), None);
        assert_eq!(of_one([1.0, f32::NAN], Kind::Complex4), None);
    }

    #[test]
    fn every_element_counts_and_nothing_between_them() {
        // Large enough for three threads.
        const SIDE: usize = 450;
        let mut random = fastrand::Rng::with_seed(1);
        for steps in [[1, SIDE], [1, SIDE + 3], [SIDE + 3, 1], [2, 2 * SIDE + 1]] {
            let at = |row: usize, col: usize| row * steps[0] + col * steps[1];
            let mut data = vec![[f64::NAN; 2]; at(SIDE, SIDE)];
            (0..SIDE * SIDE).for_each(|i| data[at(i % SIDE, i / SIDE)] = [1.0; 2]);
            let inside = [(); 4].map(|()| at(random.usize(..SIDE), random.usize(..SIDE)));
            for (turn, place) in [0, at(SIDE - 1, SIDE - 1)]
                .into_iter()
                .chain(inside)
                .enumerate()
            {
                data[place] = if turn % 2 == 0 {
                    [0.25, 8.0]
                } else {
                    [8.0, 0.25]
                };
                let strides = steps.map(|step| 16 * step as isize);
                // SAFETY: the vector holds the matrix.
                let matrix = unsafe {
                    Matrix::new(data.as_mut_ptr().cast(), Kind::Complex8, [SIDE; 2], strides)
                };
                assert_eq!(
                    Magnitudes::of(&matrix, 3),
                    Some(Magnitudes { below: 4, from: -2 })
                );
                data[place] = [1.0; 2];
            }
        }
    }
}
