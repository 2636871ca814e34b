//! Whether a matrix of a BLAS type holds only finite numbers.
//!
//! Overflow and invalid operations both leave a result that is not finite. So this test recovers
//! the flags that another library's threads, or a GPU, would lose.

use crate::element::Kind;
use crate::view::Matrix;
use fmatmul_kernels::simd::Isa;

pub fn all_finite(matrix: &Matrix) -> bool {
    let matrix = if matrix.rows == 1 {
        matrix.transposed()
    } else {
        *matrix
    };
    let scan = |x: &Matrix| match x.kind {
        Kind::Real4 => lacks_exponent::<4>(x, 0xff << 23),
        _ => lacks_exponent::<8>(x, 0x7ff << 20),
    };
    if !matrix.kind.is_complex() {
        scan(&matrix)
    } else if matrix.has_dense_columns() {
        let kind = matrix.kind.part();
        scan(&Matrix {
            rows: 2 * matrix.rows,
            row_stride: kind.size() as isize,
            kind,
            ..matrix
        })
    } else {
        matrix.parts().iter().all(scan)
    }
}

/// Works on the top four bytes of each number as an integer, which raises no IEEE flag.
fn lacks_exponent<const SIZE: usize>(matrix: &Matrix, all_ones: u32) -> bool {
    #[inline(always)]
    fn largest<const SIZE: usize>(first: *const u8, stride: isize, len: usize, mask: u32) -> u32 {
        let top = |i: isize| {
            let element = first.wrapping_offset(i * stride);
            // SAFETY: an element of the column.
            unsafe {
                match SIZE {
                    4 => element.cast::<u32>().read_unaligned(),
                    _ => (element.cast::<u64>().read_unaligned() >> 32) as u32,
                }
            }
        };
        (0..len as isize).fold(0, |largest, i| largest.max(top(i) & mask))
    }
    let isa = Isa::best();
    (0..matrix.cols).all(|col| {
        let (first, len) = (matrix.at(0, col), matrix.rows);
        all_ones
            != if matrix.has_dense_columns() {
                isa.vectorize(
                    #[inline(always)]
                    || largest::<SIZE>(first, SIZE as isize, len, all_ones),
                )
            } else {
                largest::<SIZE>(first, matrix.row_stride, len, all_ones)
            }
    })
}
