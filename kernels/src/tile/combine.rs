//! The epilogue alone, for sums that were collected in a buffer or by another library.

use super::run::Run;
use crate::arithmetic::Arithmetic;
use crate::epilogue::{Numbers, Places};
use crate::simd::{Kernel, Word};
use std::marker::PhantomData;

/// Sets `c` from the sums in `a` and the addend in `b`, all of the result's type and `rows` ×
/// `depth`, at any strides. Either may be `c` itself.
pub struct Combine<M, R>(PhantomData<(M, R)>);

impl<M: Arithmetic<R>, R: Word> Combine<M, R> {
    /// `COUNT` registers of `bytes` each, from `row` on. Only single elements may have strides.
    #[inline(always)]
    unsafe fn registers<const COUNT: usize>(run: &Run, row: usize, col: usize, bytes: usize) {
        let [from, addend, to] = [run.a.at(row, col), run.b.at(row, col), run.c.at(row, col)];
        let (mut sums, mut rows) = ([[[R::zero(); 2]; COUNT]], [0; COUNT]);
        let offset = |i: usize, stride: isize| match bytes == M::SIZES[2] {
            true => i as isize * stride,
            false => (i * bytes) as isize,
        };
        for i in 0..COUNT {
            rows[i] = offset(i, run.b.row);
            sums[0][i][0] = R::load(from.offset(offset(i, run.a.row)), bytes);
        }
        let addend = Places {
            corner: addend,
            rows,
            col: 0,
            registers: 1,
            bytes,
            second_half: None,
        };
        M::Result::apply(&*run.epilogue, &mut sums, &addend);
        for i in 0..COUNT {
            sums[0][i][0]
                .opaque()
                .store(to.offset(offset(i, run.c.row)), bytes);
        }
    }
}

impl<M: Arithmetic<R>, R: Word> Kernel for Combine<M, R> {
    type Arguments = Run;

    #[inline(always)]
    unsafe fn run(run: &Run) {
        /// Registers that share the epilogue's branches.
        const UNROLL: usize = 4;
        let (size, lanes) = (M::SIZES[2], R::BYTES / M::SIZES[2]);
        let is_dense =
            run.a.row == size as isize && run.b.row == run.a.row && run.c.row == run.a.row;
        for col in 0..run.depth {
            let mut row = 0;
            while is_dense && row + UNROLL * lanes <= run.rows {
                Self::registers::<UNROLL>(run, row, col, R::BYTES);
                row += UNROLL * lanes;
            }
            while is_dense && row + lanes <= run.rows {
                Self::registers::<1>(run, row, col, R::BYTES);
                row += lanes;
            }
            // An overlapping register would add twice.
            while row + UNROLL <= run.rows {
                Self::registers::<UNROLL>(run, row, col, size);
                row += UNROLL;
            }
            for row in row..run.rows {
                Self::registers::<1>(run, row, col, size);
            }
        }
    }
}
