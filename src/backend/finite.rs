//! The sizes of the numbers in a matrix of a BLAS type.
//!
//! Another library's threads, or a GPU, lose the IEEE flags. Overflow and invalid operations both
//! leave a result that is not finite, and cannot occur among operands that are small enough. So a
//! look at the result, or at the operands, recovers what was lost. The look itself uses integers,
//! and raises no flag.

use crate::element::Kind;
use crate::host::pool;
use crate::view::{Matrix, chunks};
use fmatmul_kernels::simd::{Isa, prefetch};
use std::mem::transmute;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// About a millisecond of reading. With less, a worker of ours only gets in the way of a BLAS's.
const BYTES_PER_THREAD: usize = 16 << 20;
/// Places that one thread reads side by side, and how far ahead it fetches in each. Beyond L2, an
/// Ice Lake reads 6 GB/s from one place, 11 from eight, and 14 with the prefetch.
const STREAMS: usize = 8;
const PREFETCH_BYTES: usize = 512;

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
    /// After a step towards zero, so that a zero wraps round and does not count.
    smallest: u32,
}

impl Extremes {
    fn of(real: &Matrix) -> Self {
        Isa::best().vectorize(
            #[inline(always)]
            || match real.kind {
                Kind::Real4 => Lanes::<4>::scan(real),
                _ => Lanes::<8>::scan(real),
            },
        )
    }

    fn magnitudes(self, kind: Kind) -> Option<Magnitudes> {
        let normal = Magnitudes::of_normal_numbers(kind);
        let (fraction_bits_in_top, digits) = match kind {
            Kind::Real4 => (23, f32::MANTISSA_DIGITS),
            _ => (20, f64::MANTISSA_DIGITS),
        };
        let exponent = |top: u32| (top >> fraction_bits_in_top) as i32 + normal.from - 1;
        let below = exponent(self.largest) + 1;
        let from = match exponent(self.smallest) {
            subnormal if subnormal < normal.from => normal.from + 1 - digits as i32,
            least => least,
        };
        (below <= normal.below).then_some(Magnitudes { below, from })
    }
}

/// [`Extremes`] for each word of a cache line, which holds real numbers of `SIZE` bytes.
struct Lanes<const SIZE: usize> {
    largest: Line,
    smallest: Line,
}

type Line = [u32; 16];

impl<const SIZE: usize> Lanes<SIZE> {
    const NUMBERS: usize = size_of::<Line>() / SIZE;

    #[inline(always)]
    fn scan(real: &Matrix) -> Extremes {
        let mut lanes = Self {
            largest: [0; _],
            smallest: [u32::MAX; _],
        };
        let (rows, cols) = (real.rows, real.cols);
        let rest = if cols >= STREAMS {
            let each = cols / STREAMS;
            lanes.read::<STREAMS>(
                &real.block(0..rows, 0..each),
                each as isize * real.col_stride,
            );
            real.block(0..rows, each * STREAMS..cols)
        } else {
            let each = rows / STREAMS / Self::NUMBERS * Self::NUMBERS;
            lanes.read::<STREAMS>(
                &real.block(0..each, 0..cols),
                each as isize * real.row_stride,
            );
            real.block(each * STREAMS..rows, 0..cols)
        };
        lanes.read::<1>(&rest, 0);
        let tops = |line: Line| line.into_iter().skip(SIZE / 4 - 1).step_by(SIZE / 4);
        Extremes {
            largest: tops(lanes.largest).fold(0, u32::max),
            smallest: tops(lanes.smallest).fold(u32::MAX, u32::min),
        }
    }

    /// Reads `BLOCKS` blocks of one matrix side by side: `first`, and others every `distance` bytes.
    #[inline(always)]
    fn read<const BLOCKS: usize>(&mut self, first: &Matrix, distance: isize) {
        let in_whole_lines = match first.has_dense_columns() {
            true => first.rows / Self::NUMBERS * Self::NUMBERS,
            false => 0,
        };
        let at = |block: usize, row, col| {
            first
                .at(row, col)
                .wrapping_offset(block as isize * distance)
        };
        for col in 0..first.cols {
            for row in (0..in_whole_lines).step_by(Self::NUMBERS) {
                for block in 0..BLOCKS {
                    let line = at(block, row, col);
                    prefetch(line.wrapping_add(PREFETCH_BYTES));
                    // SAFETY: neighbours in a dense column.
                    self.add(unsafe { line.cast::<Line>().read_unaligned() });
                }
            }
            for rows in chunks(first.rows - in_whole_lines, Self::NUMBERS) {
                for block in 0..BLOCKS {
                    // Zeros change nothing.
                    let mut line: Line = [0; _];
                    for (index, row) in rows.clone().enumerate() {
                        let number = at(block, in_whole_lines + row, col);
                        // SAFETY: an element, and its place in the line.
                        unsafe {
                            number.copy_to_nonoverlapping(
                                line.as_mut_ptr().cast::<u8>().add(index * SIZE),
                                SIZE,
                            )
                        };
                    }
                    self.add(line);
                }
            }
        }
    }

    #[inline(always)]
    fn add(&mut self, line: Line) {
        let sizes = line.map(|word| word & (u32::MAX >> 1));
        let lessened: Line = if SIZE == 4 {
            sizes.map(|size| size.wrapping_sub(1))
        } else {
            // SAFETY: both are integers, with as many bytes.
            let numbers = unsafe { transmute::<Line, [u64; 8]>(line) };
            // SAFETY: as above.
            unsafe {
                transmute::<[u64; 8], Line>(
                    numbers.map(|bits| (bits & (u64::MAX >> 1)).wrapping_sub(1)),
                )
            }
        };
        for lane in 0..line.len() {
            self.largest[lane] = self.largest[lane].max(sizes[lane]);
            self.smallest[lane] = self.smallest[lane].min(lessened[lane]);
        }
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
        let doubles = [1.5, -7.9, f64::MAX, f64::MIN_POSITIVE, f64::from_bits(1)];
        let bounds = [(0, 1), (2, 3), (1023, 1024), (-1074, -1021), (-1074, -1022)];
        assert_eq!(doubles.map(|x| of_one(x, Kind::Real8).unwrap()), bounds);
        let singles = [[0.0, -1.5], [f32::MAX, f32::from_bits(1)]];
        assert_eq!(
            singles.map(|z| of_one(z, Kind::Complex4).unwrap()),
            [(0, 1), (-149, 128)]
        );
        assert_eq!(of_one(f64::NEG_INFINITY, Kind::Real8), None);
        assert_eq!(of_one([1.0, f32::NAN], Kind::Complex4), None);
    }

    /// Puts the only large and small parts at each of these places in turn, with NaNs between the elements.
    fn finds(places: impl Iterator<Item = [usize; 2]> + Clone, [rows, cols]: [usize; 2]) {
        for steps in [[1, rows], [1, rows + 3], [cols + 3, 1], [2, 2 * rows + 1]] {
            let at = |[row, col]: [usize; 2]| row * steps[0] + col * steps[1];
            let mut data = vec![[f64::NAN; 2]; at([rows, cols])];
            (0..rows * cols).for_each(|i| data[at([i % rows, i / rows])] = [1.5; 2]);
            for (turn, place) in places.clone().map(at).enumerate() {
                data[place] = [[0.3, 8.0], [8.0, 0.3]][turn % 2];
                let (first, strides) = (
                    data.as_mut_ptr().cast(),
                    steps.map(|step| 16 * step as isize),
                );
                // SAFETY: the vector holds the matrix.
                let matrix = unsafe { Matrix::new(first, Kind::Complex8, [rows, cols], strides) };
                let found = Magnitudes::of(&matrix, 2).unwrap();
                assert_eq!((found.from, found.below), (-2, 4), "{steps:?} {place}");
                data[place] = [1.5; 2];
            }
        }
    }

    #[test]
    fn every_element_counts_and_nothing_between_them() {
        for [rows, cols] in [[1, 1], [75, 3], [11, 19]] {
            finds((0..rows * cols).map(|i| [i % rows, i / rows]), [rows, cols]);
        }
    }

    #[test]
    fn threads_leave_nothing_out() {
        let side = (2 * BYTES_PER_THREAD / 16).isqrt() + 1;
        let (middle, last) = (side / 2, side - 1);
        finds(
            [[0, 0], [last, middle - 1], [0, middle], [last, last]].into_iter(),
            [side; 2],
        );
    }
}
