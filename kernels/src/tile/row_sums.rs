//! A whole real matrix of dense rows times a vector, in one call. Neighbouring rows add up their lanes together.

use super::dot::{Dot, keep_last};
use super::held::Layout;
use super::run::{MOST, afresh, lines};
use crate::arithmetic::Lanewise;
use crate::epilogue::{Epilogue, Numbers, Places};
use crate::simd::{Pair, Register, WholeKernel};
use std::marker::PhantomData;

const HALF: usize = 16;
/// In shorter rows the two half steps cost more than aligned loads save (Zen 3).
const SHIFTED_FROM_REGISTERS: usize = 5;

/// For registers of two halves, which hold `LANES` real numbers. `a` has dense rows, and `b` and `c` are dense.
/// Each extent fills a register.
///
/// Where the rows start in the middle of a register, as `malloc` may place them, the loads start a half later and
/// the sums have their halves exchanged. Each lane still adds the same terms in the same order, so the bits do not
/// depend on the address.
pub struct RowSums<M, R, const LANES: usize>(PhantomData<(M, R)>);

type Lines<const ROWS: usize> = ([*mut u8; ROWS], [*mut u8; 1]);

#[inline(always)]
unsafe fn joined<R: Register>(low: R, high: R) -> R {
    low.xor(high).and(keep_last(HALF)).xor(low)
}

impl<M: Lanewise<R>, R: Register, const LANES: usize> RowSums<M, R, LANES> {
    const SIZE: usize = M::SIZES[0];

    /// Sums of zero can take the same terms in both halves. Others might overflow by that, so their spare half gets 0 × 0.
    #[inline(always)]
    unsafe fn load_half<const IS_FIRST: bool>(from: *const u8) -> R {
        match IS_FIRST {
            true => R::load(from, HALF),
            false => joined(R::load(from, HALF), R::zero()),
        }
    }

    /// Adds half a register of each line, `at` bytes along, to one half of its sums. The other half keeps its bits.
    #[inline(always)]
    unsafe fn half_step<const ROWS: usize, const IS_FIRST: bool>(
        [sums]: &mut [[Pair<R>; ROWS]; 1],
        (a, [b]): &Lines<ROWS>,
        at: usize,
    ) {
        let factors = Self::load_half::<IS_FIRST>(b.add(at));
        for i in 0..ROWS {
            let (old, row) = (sums[i][0], Self::load_half::<IS_FIRST>(a[i].add(at)));
            let new = M::step(old, row, factors, 0).opaque();
            let [low, high] = if IS_FIRST { [old, new] } else { [new, old] };
            sums[i][0] = joined(low, high).opaque();
        }
    }

    #[inline(always)]
    unsafe fn sums<const ROWS: usize, const IS_SHIFTED: bool>(
        lines: &Lines<ROWS>,
        bytes: usize,
    ) -> [Pair<R>; ROWS] {
        let (mut sums, mut at) = ([[[R::zero(); 2]; ROWS]], 0);
        if IS_SHIFTED {
            Self::half_step::<ROWS, true>(&mut sums, lines, 0);
            at = HALF;
        }
        std::hint::assert_unchecked(at + R::BYTES <= bytes);
        while at + R::BYTES <= bytes {
            Dot::<M, R, ROWS, 1>::step(&mut sums, lines, at, None);
            at += R::BYTES;
        }
        match IS_SHIFTED {
            true => Self::half_step::<ROWS, false>(&mut sums, lines, at),
            false => Dot::<M, R, ROWS, 1>::ragged_step(&mut sums, lines, bytes),
        }
        sums[0]
    }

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
        let sums = Self::sums::<ROWS, IS_SHIFTED>(&lines, layout.k * Self::SIZE);
        let (mut results, epilogue) = ([R::zero(); ROWS], afresh(&*epilogue));
        for i in 0..ROWS / LANES {
            let mut rows = [R::zero(); MOST];
            for lane in 0..LANES {
                rows[lane] = sums[i * LANES + lane][0];
            }
            let mut register = [[[Self::totals(rows); 2]]];
            if epilogue.steps != 0 {
                let places = Places {
                    corner: c.add((top + i * LANES) * Self::SIZE),
                    rows: [0],
                    col: 0,
                    registers: 1,
                    bytes: R::BYTES,
                    second_half: None,
                };
                M::Result::apply(epilogue, &mut register, &places.in_addend(epilogue));
            }
            results[i] = register[0][0][0];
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
        let bytes = layout.k * Self::SIZE;
        let offsets = (places[1].addr() ^ HALF) | layout.a[0] as usize | bytes;
        match bytes >= SHIFTED_FROM_REGISTERS * R::BYTES && offsets.is_multiple_of(R::BYTES) {
            true => Self::all::<true>(places, layout, epilogue),
            false => Self::all::<false>(places, layout, epilogue),
        }
    }
}
