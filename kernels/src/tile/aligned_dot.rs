//! Long rows times a vector, with no load of the matrix across two cache lines.

use super::dot::{Dot, keep_last};
use super::run::{MOST, Run, lines};
use crate::arithmetic::Lanewise;
use crate::simd::{Kernel, Pair, Register, repeated};
use std::marker::PhantomData;

/// A [`Dot`] tile of `MOST` rows and one column, whose rows start at the same place in a register's worth of
/// memory, a whole number of elements from its start.
///
/// The sums are rotated while it loads aligned registers. So each lane adds the same terms in the same order
/// as in that tile, and the bits do not depend on the alignment.
pub struct AlignedDot<M, R>(PhantomData<(M, R)>);

type Plain<M, R> = Dot<M, R, MOST, 1>;
type Sums<R> = [[Pair<R>; MOST]; 1];

impl<M: Lanewise<R>, R: Register> AlignedDot<M, R> {
    #[inline(always)]
    unsafe fn rotate(sums: &mut Sums<R>, bytes: usize) {
        for sum in sums.as_flattened_mut() {
            for part in 0..M::SUMS {
                sum[part] = sum[part].rotate(bytes);
            }
        }
    }

    /// Adding 0 × 0 would turn a negative zero positive, so the lanes outside `keep` get their old values back.
    #[inline(always)]
    unsafe fn restore(sums: &mut Sums<R>, old: &Sums<R>, keep: R) {
        for i in 0..MOST {
            for part in 0..M::SUMS {
                let (new, old) = (sums[0][i][part], old[0][i][part]);
                sums[0][i][part] = new.xor(old).and(keep).xor(old);
            }
        }
    }
}

impl<M: Lanewise<R>, R: Register> Kernel for AlignedDot<M, R> {
    type Arguments = Run;

    #[inline(always)]
    unsafe fn run(run: &Run) {
        let bytes = run.depth * M::SIZES[0];
        std::hint::assert_unchecked(bytes >= R::BYTES && run.tiles > 0);
        let last = bytes - bytes % R::BYTES - R::BYTES;
        let mut tile = [run.a.ptr, run.b.ptr, run.c.ptr];
        for _ in 0..run.tiles {
            let [a, b, c] = tile;
            let (lines, skew) = ((lines(a, run.a.row), [b]), a.addr() % R::BYTES);
            // The first whole register lacks these lanes, and the last has only them.
            let late = keep_last::<R>(skew);
            let mut sums = [[[R::zero(); 2]; MOST]];
            Plain::<M, R>::step(&mut sums, &lines, 0, Some(late.xor(repeated(u128::MAX))));
            let mut at = R::BYTES - skew;
            Self::rotate(&mut sums, at);
            while at <= last {
                if run.prefetch {
                    Plain::<M, R>::fetch_further_along(&lines, at);
                }
                Plain::<M, R>::step(&mut sums, &lines, at, None);
                at += R::BYTES;
            }
            Self::rotate(&mut sums, skew);
            let before = sums;
            Plain::<M, R>::step(&mut sums, &lines, last, Some(late));
            Self::restore(&mut sums, &before, late);
            Plain::<M, R>::ragged_step(&mut sums, &lines, bytes);
            let run = run.afresh();
            Plain::<M, R>::write(run, sums, c);
            tile = run.after(tile);
        }
    }
}
