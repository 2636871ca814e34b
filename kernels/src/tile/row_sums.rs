//! A whole real matrix of dense rows times a vector, in one call. Neighbouring rows add up their lanes together.

use super::dot::Dot;
use super::held::Layout;
use super::run::{MOST, afresh, lines};
use super::shifted_dot::{HALF, ShiftedDot, joined, suits_shifted_loads};
use crate::arithmetic::Lanewise;
use crate::epilogue::{Epilogue, Numbers};
use crate::simd::{Register, WholeKernel};
use std::marker::PhantomData;

/// For registers of two halves, which hold `LANES` real numbers. `a` has dense rows, and `b` and `c` are dense.
/// Each extent fills a register.
pub struct RowSums<M, R, const LANES: usize>(PhantomData<(M, R)>);

impl<M: Lanewise<R>, R: Register, const LANES: usize> RowSums<M, R, LANES> {
    const SIZE: usize = M::SIZES[0];

    /// Of the first `LANES` sums, one in each lane. The halves meet last, so their order does not matter.
    #[inline(always)]
    unsafe fn totals(mut sums: [R; MOST]) -> R {
        // The compiler would not unroll two loops.
        macro_rules! within_halves {
            ($($size:literal)*) => {$(
                for i in 0..if Self::SIZE <= $size { HALF / $size } else { 0 } {
                    let [low, high] = sums[2 * i].unpack(sums[2 * i + 1], $size);
                    sums[i] = M::Result::add(low.opaque(), high.opaque());
                }
            )*};
        }
        within_halves!(4 8);
        let [x, y, ..] = sums;
        M::Result::add(joined(x, y).opaque(), joined(x.swap(HALF), y.swap(HALF)))
    }

    /// The results of `ROWS` rows from `top` on, in its first registers.
    #[inline(always)]
    unsafe fn results<const ROWS: usize, const IS_SHIFTED: bool>(
        [c, a, b]: [*mut u8; 3],
        layout: &Layout,
        epilogue: *const Epilogue,
        top: usize,
    ) -> [R; ROWS] {
        let layout = afresh(layout);
        let lines = (
            lines(a.offset(top as isize * layout.a[0]), layout.a[0]),
            [b],
        );
        let bytes = layout.k * Self::SIZE;
        let [sums] = match IS_SHIFTED {
            true => ShiftedDot::<M, R, ROWS>::sums(&lines, bytes),
            false => Dot::<M, R, ROWS, 1>::sums(&lines, bytes, |_| ()),
        };
        let (mut results, epilogue) = ([R::zero(); ROWS], afresh(&*epilogue));
        for i in 0..ROWS / LANES {
            let mut rows = [R::zero(); MOST];
            for lane in 0..LANES {
                rows[lane] = sums[i * LANES + lane][0];
            }
            let place = c.add((top + i * LANES) * Self::SIZE);
            results[i] = M::Result::applied(epilogue, Self::totals(rows), place, R::BYTES);
        }
        results
    }

    #[inline(always)]
    unsafe fn all<const IS_SHIFTED: bool>(
        places: [*mut u8; 3],
        layout: &Layout,
        epilogue: *const Epilogue,
    ) {
        let (rows, place) = (layout.m, |top: usize| places[0].add(top * Self::SIZE));
        // The last register may overlap the one before, so it reads its addend first, and is stored last.
        let (mut last, mut end) = (None, rows);
        while !end.is_multiple_of(MOST) {
            let top = end - LANES;
            let register = Self::results::<LANES, IS_SHIFTED>(places, layout, epilogue, top)[0];
            match end.is_multiple_of(LANES) {
                true => register.store(place(top), R::BYTES),
                false => last = Some(register),
            }
            end = top.next_multiple_of(LANES);
        }
        let mut top = 0;
        while top < end {
            let results = Self::results::<MOST, IS_SHIFTED>(places, layout, epilogue, top);
            for i in 0..MOST / LANES {
                results[i].store(place(top + i * LANES), R::BYTES);
            }
            top += MOST;
        }
        if let Some(register) = last {
            register.store(place(rows - LANES), R::BYTES);
        }
    }
}

impl<M: Lanewise<R>, R: Register, const LANES: usize> WholeKernel for RowSums<M, R, LANES> {
    type Layout = Layout;
    type Epilogue = Epilogue;

    #[inline(always)]
    unsafe fn run(places: [*mut u8; 3], layout: &Layout, epilogue: *const Epilogue) {
        match suits_shifted_loads(places[1], layout.a[0], layout.k * Self::SIZE) {
            true => Self::all::<true>(places, layout, epilogue),
            false => Self::all::<false>(places, layout, epilogue),
        }
    }
}
