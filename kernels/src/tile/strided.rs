//! A matrix times a vector, one element at a time and at any strides. Packing would read the matrix twice.
//!
//! `a` holds `A`, and `b` and `c` hold `T`. The epilogue is [plain](Epilogue::is_plain).

use super::run::{Cursor, Run};
use crate::epilogue::Epilogue;
use crate::scalar::{Promotes, Scalar};
use crate::simd::Kernel;
use std::marker::PhantomData;

/// Columns that are added to `c` in one pass.
pub(super) const PASS_DEPTH: usize = 4;

/// What the sums are added to: `c`, or zeros that fill a register at every row.
#[inline(always)]
pub(super) unsafe fn addend(run: &Run) -> Cursor {
    static ZEROS: [u8; 64] = [0; 64];
    match (*run.epilogue).has(Epilogue::ADD) {
        true => run.c,
        false => Cursor {
            ptr: ZEROS.as_ptr().cast_mut(),
            row: 0,
            ..run.c
        },
    }
}

/// Each row is one dot product.
pub struct StridedDots<A, T>(PhantomData<(A, T)>);

impl<A: Promotes<T>, T: Scalar + Promotes<T>> StridedDots<A, T> {
    #[inline(always)]
    unsafe fn rows<const HEIGHT: usize>(run: &Run, top: usize) {
        let (mut a, mut b) = (run.a.at(top, 0), run.b.ptr);
        let mut sums = [[T::default(); HEIGHT]; 2];
        let mut step = |sums: &mut [T; HEIGHT]| {
            let factor = T::read(b);
            for i in 0..HEIGHT {
                sums[i] = sums[i].add(A::read(a.offset(i as isize * run.a.row)).multiply(factor));
            }
            (a, b) = (a.wrapping_offset(run.a.col), b.wrapping_offset(run.b.row));
        };
        for _ in 0..run.depth / 2 {
            step(&mut sums[0]);
            step(&mut sums[T::CHAINS - 1]);
        }
        if run.depth % 2 == 1 {
            step(&mut sums[0]);
        }
        let old = addend(run);
        for i in 0..HEIGHT {
            let sum = sums[0][i].add(sums[1][i]).add(T::read(old.at(top + i, 0)));
            run.c.at(top + i, 0).cast::<T>().write_unaligned(sum);
        }
    }
}

impl<A: Promotes<T>, T: Scalar + Promotes<T>> Kernel for StridedDots<A, T> {
    type Arguments = Run;

    #[inline(always)]
    unsafe fn run(run: &Run) {
        let mut top = 0;
        while T::HEIGHT == 4 && top + 4 <= run.rows {
            Self::rows::<4>(run, top);
            top += 4;
        }
        if T::HEIGHT == 4 && top + 3 == run.rows {
            return Self::rows::<3>(run, top);
        }
        while T::HEIGHT > 1 && top + 2 <= run.rows {
            Self::rows::<2>(run, top);
            top += 2;
        }
        for top in top..run.rows {
            Self::rows::<1>(run, top);
        }
    }
}

/// Scaled columns are added to `c`, a few in each pass.
pub struct StridedColumns<A, T>(PhantomData<(A, T)>);

impl<A: Promotes<T>, T: Scalar + Promotes<T>> StridedColumns<A, T> {
    #[inline(always)]
    unsafe fn pass<const DEPTH: usize>(run: &Run, left: usize, old: impl Fn(usize) -> T) {
        let mut factors = [T::default(); DEPTH];
        for l in 0..DEPTH {
            factors[l] = T::read(run.b.at(left + l, 0));
        }
        let add_to = |row: usize| {
            let mut sum = old(row);
            for l in 0..DEPTH {
                sum = sum.add(A::read(run.a.at(row, left + l)).multiply(factors[l]));
            }
            run.c.at(row, 0).cast::<T>().write_unaligned(sum);
        };
        // With one term, a row takes less time than the loop's branch.
        let together = if DEPTH == 1 { 4 } else { 1 };
        let whole = run.rows - run.rows % together;
        for top in (0..whole).step_by(together) {
            (0..together).for_each(|i| add_to(top + i));
        }
        (whole..run.rows).for_each(add_to);
    }

    /// The columns from `left` on, which are too few for a whole pass.
    #[inline(always)]
    unsafe fn last_pass(run: &Run, left: usize, old: impl Fn(usize) -> T) {
        match run.depth - left {
            1 => Self::pass::<1>(run, left, old),
            2 => Self::pass::<2>(run, left, old),
            3 => Self::pass::<3>(run, left, old),
            _ => {}
        }
    }
}

impl<A: Promotes<T>, T: Scalar + Promotes<T>> Kernel for StridedColumns<A, T> {
    type Arguments = Run;

    #[inline(always)]
    unsafe fn run(run: &Run) {
        // With so few terms, reading the zeros takes up to a quarter of the time.
        if run.depth < PASS_DEPTH && !(*run.epilogue).has(Epilogue::ADD) {
            return Self::last_pass(run, 0, |_| T::default());
        }
        let rows_of = |old: Cursor| move |row| T::read(old.at(row, 0));
        let (mut left, mut old) = (0, rows_of(addend(run)));
        while left + PASS_DEPTH <= run.depth {
            Self::pass::<PASS_DEPTH>(run, left, old);
            (left, old) = (left + PASS_DEPTH, rows_of(run.c));
        }
        Self::last_pass(run, left, old);
    }
}
