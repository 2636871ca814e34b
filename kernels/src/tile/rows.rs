//! Many short rows times a vector. The rows are transposed in registers, so no lanes need adding up.

use super::run::Run;
use crate::arithmetic::Arithmetic;
use crate::epilogue::Numbers;
use crate::simd::{Kernel, Pair, Register, transposed_patch};
use std::marker::PhantomData;

/// All the run's rows of real numbers or integers, each dense and `DEPTH` long, into one dense column. Rows
/// shorter than 16 bytes must lie back to back.
pub struct Rows<M, R, const DEPTH: usize>(PhantomData<(M, R)>);

impl<M: Arithmetic<R>, R: Register, const DEPTH: usize> Rows<M, R, DEPTH> {
    #[inline(always)]
    unsafe fn step(sum: &mut Pair<R>, column: R, factors: Pair<R>) {
        for part in 0..M::SUMS {
            sum[part] = M::step(sum[part], column, factors[part], part);
        }
    }

    /// The value for `bytes` of `c` at `place`.
    #[inline(always)]
    unsafe fn finished(run: &Run, sum: Pair<R>, place: *mut u8, bytes: usize) -> R {
        M::Result::applied(&*run.epilogue, M::finish(sum, R::zero())[0], place, bytes)
    }
}

impl<M: Arithmetic<R>, R: Register, const DEPTH: usize> Kernel for Rows<M, R, DEPTH> {
    type Arguments = Run;

    #[inline(always)]
    unsafe fn run(run: &Run) {
        let size = M::SIZES[0];
        let (lanes, side) = (R::BYTES / size, 16 / size);
        let mut factors = [[R::zero(); 2]; DEPTH];
        for l in 0..DEPTH {
            for part in 0..M::SUMS {
                factors[l][part] = M::factor(run.b.ptr.offset(l as isize * run.b.row), part);
            }
        }
        // A patch wider than the rows reads into the next ones, and drops that part. The last have too few after them.
        let in_patches = run.rows.saturating_sub(side.div_ceil(DEPTH) - 1);
        let mut row = 0;
        // Each store waits a turn, since the last register overlaps the one before and must see the old `c`.
        let mut pending: Option<(R, *mut u8)> = None;
        while row < in_patches && in_patches >= lanes {
            let top = row.min(in_patches - lanes);
            let a = run.a.ptr.offset(top as isize * run.a.row);
            let mut sum = [R::zero(); 2];
            for patch in 0..DEPTH.div_ceil(side) {
                let left = (patch * side).min(DEPTH.saturating_sub(side));
                let columns = transposed_patch::<R>(a.add(left * size), run.a.row, size);
                for l in patch * side..DEPTH.min((patch + 1) * side) {
                    Self::step(&mut sum, columns[l - left], factors[l]);
                }
            }
            let place = run.c.ptr.add(top * size);
            let value = Self::finished(run, sum, place, R::BYTES);
            if let Some((value, place)) = pending {
                value.store(place, R::BYTES);
            }
            (pending, row) = (Some((value, place)), top + lanes);
        }
        if let Some((value, place)) = pending {
            value.store(place, R::BYTES);
        }
        for row in row..run.rows {
            let a = run.a.ptr.offset(row as isize * run.a.row);
            let mut sum = [R::zero(); 2];
            for l in 0..DEPTH {
                Self::step(&mut sum, R::load(a.add(l * size), size), factors[l]);
            }
            let place = run.c.ptr.add(row * size);
            Self::finished(run, sum, place, size)
                .opaque()
                .store(place, size);
        }
    }
}
