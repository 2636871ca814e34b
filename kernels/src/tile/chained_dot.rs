//! So few dot products that one sum for each would wait for its multiply-adds.

use super::dot::Dot;
use super::run::{Run, lines};
use crate::arithmetic::Lanewise;
use crate::epilogue::Numbers;
use crate::simd::{Kernel, Register};
use std::marker::PhantomData;

/// One [`Dot`] tile of one column, with `CHAINS` sets of sums that take turns. It adds in another order, so it
/// is only for a whole product.
pub struct ChainedDot<M, R, const HEIGHT: usize, const CHAINS: usize>(PhantomData<(M, R)>);

impl<M: Lanewise<R>, R: Register, const HEIGHT: usize, const CHAINS: usize> Kernel
    for ChainedDot<M, R, HEIGHT, CHAINS>
{
    type Arguments = Run;

    #[inline(always)]
    unsafe fn run(run: &Run) {
        let bytes = run.depth * M::SIZES[0];
        let lines = (lines(run.a.ptr, run.a.row), lines(run.b.ptr, run.b.col));
        let (mut chains, mut at) = ([[[[R::zero(); 2]; HEIGHT]; 1]; CHAINS], 0);
        while at + CHAINS * R::BYTES <= bytes {
            for chain in 0..CHAINS {
                Dot::<M, R, HEIGHT, 1>::step(&mut chains[chain], &lines, at, None);
                at += R::BYTES;
            }
        }
        for chain in 0..CHAINS - 1 {
            if at + R::BYTES <= bytes {
                Dot::<M, R, HEIGHT, 1>::step(&mut chains[chain], &lines, at, None);
                at += R::BYTES;
            }
        }
        Dot::<M, R, HEIGHT, 1>::ragged_step(&mut chains[CHAINS - 1], &lines, bytes);

        let signs = M::signs(&*run.epilogue);
        let mut sums = chains[0];
        for i in 0..HEIGHT {
            sums[0][i][0] = M::finish_lanes(sums[0][i], signs);
            for chain in 1..CHAINS {
                let more = M::finish_lanes(chains[chain][0][i], signs);
                sums[0][i][0] = M::Result::add(sums[0][i][0], more);
            }
        }
        Dot::<M, R, HEIGHT, 1>::write_finished(run, sums, run.c.ptr);
    }
}
