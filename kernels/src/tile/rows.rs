//! Many short rows times a vector. The rows are transposed in registers, so no lanes need adding up.

use super::run::Run;
use crate::arithmetic::Arithmetic;
use crate::simd::{Kernel, Register, transposed_patch};
use std::marker::PhantomData;

/// All the run's rows of real numbers, each dense and `DEPTH` long, into one dense column. Rows
/// shorter than 16 bytes must lie back to back, and be at least half that. It takes no epilogue: its
/// last register writes some elements again.
pub struct Rows<M, R, const DEPTH: usize>(PhantomData<(M, R)>);

impl<M: Arithmetic<R>, R: Register, const DEPTH: usize> Kernel for Rows<M, R, DEPTH> {
    type Arguments = Run;

    #[inline(always)]
    unsafe fn run(run: &Run) {
        let size = M::SIZES[0];
        let (lanes, side) = (R::BYTES / size, 16 / size);
        let mut factors = [R::zero(); DEPTH];
        for l in 0..DEPTH {
            factors[l] = M::factor(run.b.ptr.offset(l as isize * run.b.row), 0);
        }
        // A patch wider than the rows reads into the next one, and drops that part. The last has no next.
        let in_patches = run.rows - usize::from(DEPTH < side);
        let mut row = 0;
        while row < in_patches && in_patches >= lanes {
            let top = row.min(in_patches - lanes);
            let a = run.a.ptr.offset(top as isize * run.a.row);
            let mut sum = R::zero();
            for patch in 0..DEPTH.div_ceil(side) {
                let left = (patch * side).min(DEPTH.saturating_sub(side));
                let columns = transposed_patch::<R>(a.add(left * size), run.a.row, size);
                for l in patch * side..DEPTH.min((patch + 1) * side) {
                    sum = M::step(sum, columns[l - left], factors[l], 0);
                }
            }
            sum.store(run.c.ptr.add(top * size), R::BYTES);
            row = top + lanes;
        }
        for row in row..run.rows {
            let a = run.a.ptr.offset(row as isize * run.a.row);
            let mut sum = R::zero();
            for l in 0..DEPTH {
                sum = M::step(sum, R::load(a.add(l * size), size), factors[l], 0);
            }
            sum.opaque().store(run.c.ptr.add(row * size), size);
        }
    }
}
