//! A whole matrix of moderate size times a vector, in one call, with the sums in registers.

use super::held::Layout;
use super::run::{afresh, hidden};
use super::shifted_dot::{HALF, are_half_off};
use crate::arithmetic::Arithmetic;
use crate::epilogue::{Epilogue, Numbers, Places};
use crate::simd::{Pair, Register, WholeKernel};
use std::marker::PhantomData;
use std::mem::MaybeUninit;

/// `a` and `c` have dense columns. It takes strips of `UPPER` registers until `LOWER` and a *rim* are left.
///
/// The rim is a column's last register, unless each real column starts and ends in the middle of one, as `malloc`
/// may place it. Then it is the half at each end, and no load crosses a cache line.
pub struct Tall<M, R, const UPPER: usize, const LOWER: usize>(PhantomData<(M, R)>);

impl<M: Arithmetic<R>, R: Register, const UPPER: usize, const LOWER: usize>
    Tall<M, R, UPPER, LOWER>
{
    /// Pieces of `bytes`, at these distances from `corner`.
    #[inline(always)]
    fn places<const N: usize>(corner: *mut u8, rows: [usize; N], bytes: usize) -> Places<N> {
        Places {
            corner,
            rows: rows.map(|row| row as isize),
            col: 0,
            registers: 1,
            bytes,
            second_half: None,
        }
    }

    /// `HEIGHT` registers from `top` bytes down, and the pieces of a rim.
    #[inline(always)]
    unsafe fn strip<const HEIGHT: usize, const PIECES: usize>(
        [c, mut a, mut b]: [*mut u8; 3],
        layout: &Layout,
        epilogue: *const Epilogue,
        top: usize,
        rim: Places<PIECES>,
    ) {
        let registers = std::array::from_fn(|i| i * R::BYTES);
        let body = Self::places::<HEIGHT>(c.add(top), registers, R::BYTES);
        let (mut body_sums, mut rim_sums) =
            ([[[R::zero(); 2]; HEIGHT]], [[[R::zero(); 2]; PIECES]]);
        let (layout, mut parked) = (*afresh(layout), MaybeUninit::<R>::uninit());
        let parked = parked.as_mut_ptr();
        std::hint::assert_unchecked(layout.k > 0);
        for _ in 0..layout.k {
            let mut factors = [R::zero(); 2];
            for part in 0..M::SUMS {
                factors[part] = M::factor(b, part);
            }
            Self::step(&mut body_sums, a.add(top), &body, factors);
            if rim.second_half.is_some() {
                // Read again from the stack, which frees its register for joining the halves.
                parked.write(factors[0]);
                factors[0] = hidden(parked.cast()).cast::<R>().read();
            }
            Self::step(&mut rim_sums, a, &rim, factors);
            (a, b) = (
                a.wrapping_offset(layout.a[1]),
                b.wrapping_offset(layout.b[0]),
            );
        }
        // The rim may overlap the body, so both read their addend before either stores.
        let epilogue = afresh(&*epilogue);
        Self::finish(epilogue, &mut body_sums, &body);
        Self::finish(epilogue, &mut rim_sums, &rim);
        Self::store(body_sums, &body);
        Self::store(rim_sums, &rim);
    }

    #[inline(always)]
    unsafe fn step<const N: usize>(
        [sums]: &mut [[Pair<R>; N]; 1],
        column: *mut u8,
        places: &Places<N>,
        factors: Pair<R>,
    ) {
        for i in 0..N {
            let register = places.load(column.offset(places.rows[i]));
            for part in 0..M::SUMS {
                sums[i][part] = M::step(sums[i][part], register, factors[part], part).opaque();
            }
        }
    }

    #[inline(always)]
    unsafe fn finish<const N: usize>(
        epilogue: &Epilogue,
        sums: &mut [[Pair<R>; N]; 1],
        places: &Places<N>,
    ) {
        let signs = M::signs(epilogue);
        for i in 0..N {
            sums[0][i] = M::finish(sums[0][i], signs);
        }
        if epilogue.has(!Epilogue::CONJUGATE_B) {
            M::Result::apply(epilogue, sums, &places.in_addend(epilogue));
        }
    }

    #[inline(always)]
    unsafe fn store<const N: usize>([sums]: [[Pair<R>; N]; 1], places: &Places<N>) {
        for i in 0..N {
            places.store(sums[i][0].opaque(), places.at(i, 0, 0));
        }
    }
}

impl<M: Arithmetic<R>, R: Register, const UPPER: usize, const LOWER: usize> WholeKernel
    for Tall<M, R, UPPER, LOWER>
{
    type Layout = Layout;
    type Epilogue = Epilogue;

    #[inline(always)]
    unsafe fn run(places: [*mut u8; 3], layout: &Layout, epilogue: *const Epilogue) {
        let (bytes, half) = (layout.m * M::SIZES[0], R::BYTES / 2);
        let is_shifted = M::IS_REAL && half == HALF && are_half_off(places[1], layout.a[1], bytes);
        let mut top = if is_shifted { half } else { 0 };
        let c = places[0];
        while top + (LOWER + 1) * R::BYTES + half < bytes {
            Self::strip::<UPPER, 0>(places, layout, epilogue, top, Self::places(c, [], 0));
            top += UPPER * R::BYTES;
        }
        if !is_shifted {
            let last = Self::places(c, [bytes - R::BYTES], R::BYTES);
            Self::strip::<LOWER, 1>(places, layout, epilogue, top, last);
        } else if LOWER + 4 <= R::COUNT {
            let ends = Self::places(c, [0, bytes - half], half);
            Self::strip::<LOWER, 2>(places, layout, epilogue, top, ends);
        } else {
            // Joining them costs more than a second sum, but there is no register for that.
            let mut ends = Self::places(c, [0], R::BYTES);
            ends.second_half = Some((bytes - half) as isize);
            Self::strip::<LOWER, 1>(places, layout, epilogue, top, ends);
        }
    }
}
