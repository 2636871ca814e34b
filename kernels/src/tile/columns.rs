//! A matrix times a vector, as a sum of scaled columns. The factors stay in registers, and the
//! result in cache.

use super::run::{MOST, Run, STREAM_AHEAD, lines};
use crate::arithmetic::Lanewise;
use crate::epilogue::{Epilogue, Numbers};
use crate::simd::{Kernel, Pair, Register, prefetch};
use std::marker::PhantomData;

/// Each tile of the run adds `DEPTH` dense columns of `a` to the one column of `c`, which fills at
/// least a register. The epilogue is [plain](Epilogue::is_plain).
pub struct Columns<M, R, const DEPTH: usize>(PhantomData<(M, R)>);

impl<M: Lanewise<R>, R: Register, const DEPTH: usize> Columns<M, R, DEPTH> {
    /// One register of the columns' weighted sum, `at` bytes down, added to `old`.
    #[inline(always)]
    unsafe fn sum<const ACCUMULATE: bool>(
        columns: &[*mut u8; DEPTH],
        (factors, signs): &([Pair<R>; DEPTH], R),
        at: usize,
        old: *const u8,
    ) -> R {
        let mut sum = [R::zero(); 2];
        for l in 0..DEPTH {
            let a = R::load(columns[l].add(at), R::BYTES);
            for part in 0..M::SUMS {
                sum[part] = M::step(sum[part], a, factors[l][part], part);
            }
        }
        let sum = M::finish(sum, *signs)[0];
        if ACCUMULATE {
            M::Result::add(sum, R::load(old, R::BYTES))
        } else {
            sum
        }
    }

    /// The registers from `inside.0` up to `inside.1` go to `c`. The first and the last, which may
    /// overlap them, go to `edges`.
    #[inline(always)]
    unsafe fn tile<const ACCUMULATE: bool>(
        run: &Run,
        [a, b, c]: [*mut u8; 3],
        (mut at, last): (usize, usize),
        edges: &mut [R; 2],
    ) {
        let columns = lines(a, run.a.col);
        let mut factors = [[R::zero(); 2]; DEPTH];
        for l in 0..DEPTH {
            for part in 0..M::SUMS {
                factors[l][part] = M::factor(b.offset(l as isize * run.b.row), part);
            }
        }
        let factors = (factors, M::signs(&*run.epilogue));
        edges[0] = Self::sum::<ACCUMULATE>(&columns, &factors, 0, (&raw const edges[0]).cast());
        while at < last {
            if R::BYTES == 64 && DEPTH == MOST && run.prefetch {
                for column in columns {
                    prefetch(column.wrapping_add(at + STREAM_AHEAD));
                }
            }
            Self::sum::<ACCUMULATE>(&columns, &factors, at, c.add(at)).store(c.add(at), R::BYTES);
            at += R::BYTES;
        }
        edges[1] = Self::sum::<ACCUMULATE>(&columns, &factors, last, (&raw const edges[1]).cast());
    }
}

impl<M: Lanewise<R>, R: Register, const DEPTH: usize> Kernel for Columns<M, R, DEPTH> {
    type Arguments = Run;

    #[inline(always)]
    unsafe fn run(run: &Run) {
        let (size, c) = (M::SIZES[0], run.c.ptr);
        let last = run.rows * size - R::BYTES;
        // A load across two cache lines costs two, and `malloc` aligns to 16 bytes only.
        let skew = run.a.ptr.addr() % R::BYTES;
        let may_align = skew.is_multiple_of(size) && (run.a.next as usize).is_multiple_of(R::BYTES);
        let inside = (R::BYTES - if may_align { skew } else { 0 }, last);
        let (mut tile, mut tiles) = ([run.a.ptr, run.b.ptr, c], run.tiles);
        let mut edges = [R::zero(); 2];
        if (*run.epilogue).has(Epilogue::ADD) {
            edges = [R::load(c, R::BYTES), R::load(c.add(last), R::BYTES)];
        } else {
            Self::tile::<false>(run, tile, inside, &mut edges);
            (tile, tiles) = (run.after(tile), tiles - 1);
        }
        for _ in 0..tiles {
            Self::tile::<true>(run, tile, inside, &mut edges);
            tile = run.after(tile);
        }
        edges[0].store(c, R::BYTES);
        edges[1].store(c.add(last), R::BYTES);
    }
}
