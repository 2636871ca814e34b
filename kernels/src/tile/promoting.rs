//! A matrix of a lower kind times a vector, converted a register at a time as it is read.
//!
//! `a` holds `A`, and `b` and `c` hold `T`, whose arithmetic is `M`. The epilogue is
//! [plain](crate::Epilogue::is_plain).

use super::dot::{keep_last, total};
use super::run::{Cursor, Run, lines};
use super::strided::{PASS_DEPTH, addend};
use crate::arithmetic::Lanewise;
use crate::epilogue::Numbers;
use crate::scalar::{Promotes, Scalar};
use crate::simd::{Kernel, Pair, Register};
use std::marker::PhantomData;

/// One register of `T`, from a dense line of `A`, `at` elements along.
#[inline(always)]
unsafe fn promoted<A: Promotes<T>, T: Scalar, R: Register>(line: *const u8, at: usize) -> R {
    let mut lanes = [T::default(); 32];
    for lane in 0..R::BYTES / size_of::<T>() {
        lanes[lane] = A::read(line.add((at + lane) * size_of::<A>()));
    }
    R::load(lanes.as_ptr().cast(), R::BYTES)
}

/// Dense rows of `a` times a dense `b`, which fills a register.
pub struct PromotingDots<A, T, M, R>(PhantomData<(A, T, M, R)>);

impl<A: Promotes<T>, T: Scalar, M: Lanewise<R>, R: Register> PromotingDots<A, T, M, R> {
    const LANES: usize = R::BYTES / size_of::<T>();

    /// Both operands lose the lanes that `keep` lacks: 0 × 0 raises nothing.
    #[inline(always)]
    unsafe fn step<const HEIGHT: usize>(
        sums: &mut [Pair<R>; HEIGHT],
        (a, b): (&[*mut u8; HEIGHT], *const u8),
        at: usize,
        keep: Option<R>,
    ) {
        let mut b = R::load(b.add(at * size_of::<T>()), R::BYTES);
        if let Some(keep) = keep {
            b = b.and(keep);
        }
        let factors = M::factors(b);
        for i in 0..HEIGHT {
            let mut row = promoted::<A, T, R>(a[i], at);
            if let Some(keep) = keep {
                row = row.opaque().and(keep);
            }
            for part in 0..M::SUMS {
                sums[i][part] = M::step(sums[i][part], row, factors[part], part);
            }
        }
    }

    #[inline(always)]
    unsafe fn rows<const HEIGHT: usize>(run: &Run, top: usize) {
        let (a, size) = (lines(run.a.at(top, 0), run.a.row), size_of::<T>());
        let (operands, lanes) = ((&a, run.b.ptr.cast_const()), Self::LANES);
        // Two sets of sums take turns, so that one row alone does not wait for them.
        let [mut even, mut odd] = [[[R::zero(); 2]; HEIGHT]; 2];
        let mut at = 0;
        while at + 2 * lanes <= run.depth {
            Self::step(&mut even, operands, at, None);
            Self::step(&mut odd, operands, at + lanes, None);
            at += 2 * lanes;
        }
        if at + lanes <= run.depth {
            Self::step(&mut even, operands, at, None);
            at += lanes;
        }
        if at < run.depth {
            let keep = keep_last((run.depth - at) * size);
            Self::step(&mut odd, operands, run.depth - lanes, Some(keep));
        }
        let (old, signs) = (addend(run), R::zero());
        for i in 0..HEIGHT {
            let (even, odd) = (M::finish(even[i], signs)[0], M::finish(odd[i], signs)[0]);
            let sum = total::<M, R>(M::Result::add(even, odd));
            let sum = M::Result::add(sum, R::load(old.at(top + i, 0), size));
            sum.opaque().store(run.c.at(top + i, 0), size);
        }
    }
}

impl<A: Promotes<T>, T: Scalar, M: Lanewise<R>, R: Register> Kernel for PromotingDots<A, T, M, R> {
    type Arguments = Run;

    #[inline(always)]
    unsafe fn run(run: &Run) {
        let mut top = 0;
        while top + 3 <= run.rows {
            Self::rows::<3>(run, top);
            top += 3;
        }
        for top in top..run.rows {
            Self::rows::<1>(run, top);
        }
    }
}

/// Scaled dense columns are added to a dense `c`, which fills a register, a few in each pass.
pub struct PromotingColumns<A, T, M, R>(PhantomData<(A, T, M, R)>);

impl<A: Promotes<T>, T: Scalar, M: Lanewise<R>, R: Register> PromotingColumns<A, T, M, R> {
    #[inline(always)]
    unsafe fn sum<const DEPTH: usize>(
        columns: &[*mut u8; DEPTH],
        factors: &[Pair<R>; DEPTH],
        row: usize,
        old: R,
    ) -> R {
        let mut sum = [old, R::zero()];
        for l in 0..DEPTH {
            let a = promoted::<A, T, R>(columns[l], row);
            for part in 0..M::SUMS {
                sum[part] = M::step(sum[part], a, factors[l][part], part);
            }
        }
        M::finish(sum, R::zero())[0]
    }

    /// The last register overlaps the one before, so it stays in `edge` until the passes are over.
    #[inline(always)]
    unsafe fn pass<const DEPTH: usize>(run: &Run, left: usize, old: Cursor, edge: &mut R) {
        let (columns, lanes) = (lines(run.a.at(0, left), run.a.col), R::BYTES / M::SIZES[2]);
        let mut factors = [[R::zero(); 2]; DEPTH];
        for l in 0..DEPTH {
            for part in 0..M::SUMS {
                factors[l][part] = M::factor(run.b.at(left + l, 0), part);
            }
        }
        let (mut row, last) = (0, run.rows - lanes);
        while row < last {
            let sum = Self::sum(&columns, &factors, row, R::load(old.at(row, 0), R::BYTES));
            sum.store(run.c.ptr.add(row * M::SIZES[2]), R::BYTES);
            row += lanes;
        }
        *edge = Self::sum(&columns, &factors, last, *edge);
    }
}

impl<A: Promotes<T>, T: Scalar, M: Lanewise<R>, R: Register> Kernel
    for PromotingColumns<A, T, M, R>
{
    type Arguments = Run;

    #[inline(always)]
    unsafe fn run(run: &Run) {
        let (mut left, mut old, last) = (0, addend(run), run.rows - R::BYTES / M::SIZES[2]);
        let mut edge = R::load(old.at(last, 0), R::BYTES);
        while left + PASS_DEPTH <= run.depth {
            Self::pass::<PASS_DEPTH>(run, left, old, &mut edge);
            (left, old) = (left + PASS_DEPTH, run.c);
        }
        match run.depth - left {
            1 => Self::pass::<1>(run, left, old, &mut edge),
            2 => Self::pass::<2>(run, left, old, &mut edge),
            3 => Self::pass::<3>(run, left, old, &mut edge),
            _ => {}
        }
        edge.store(run.c.at(last, 0), R::BYTES);
    }
}
