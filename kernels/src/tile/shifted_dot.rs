//! Real rows times a vector, in 256 bits, where each row starts half a register off: `malloc` aligns to 16 bytes only.

use super::dot::{Dot, Lines, keep_last};
use super::run::{Run, lines};
use crate::arithmetic::Lanewise;
use crate::simd::{Kernel, Pair, Register};
use std::marker::PhantomData;

pub(super) const HALF: usize = 16;
/// In shorter rows the two half steps cost more than aligned loads save (Zen 3).
const LEAST_ROW_BYTES: usize = 10 * HALF;

/// Whether lines of `bytes`, `stride` apart, all start and end in the middle of a register.
#[inline(always)]
pub(super) fn are_half_off(first: *const u8, stride: isize, bytes: usize) -> bool {
    ((first.addr() ^ HALF) | stride as usize | bytes).is_multiple_of(2 * HALF)
}

/// Whether such rows are also long enough.
#[inline(always)]
pub fn suits_shifted_loads(first: *const u8, stride: isize, bytes: usize) -> bool {
    bytes >= LEAST_ROW_BYTES && are_half_off(first, stride, bytes)
}

#[inline(always)]
pub(super) unsafe fn joined<R: Register>(low: R, high: R) -> R {
    low.xor(high).and(keep_last(HALF)).xor(low)
}

/// A [`Dot`] tile of one column, for rows that [suit it](suits_shifted_loads).
///
/// Its sums have their halves exchanged, which their totals do not notice. Each lane adds the same terms in the
/// same order as in that tile, so the bits do not depend on the address.
pub struct ShiftedDot<M, R, const HEIGHT: usize>(PhantomData<(M, R)>);

impl<M: Lanewise<R>, R: Register, const HEIGHT: usize> ShiftedDot<M, R, HEIGHT> {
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
    unsafe fn half_step<const IS_FIRST: bool>(
        [sums]: &mut [[Pair<R>; HEIGHT]; 1],
        (a, [b]): &Lines<HEIGHT, 1>,
        at: usize,
    ) {
        let factors = Self::load_half::<IS_FIRST>(b.add(at));
        for i in 0..HEIGHT {
            let (old, row) = (sums[i][0], Self::load_half::<IS_FIRST>(a[i].add(at)));
            let new = M::step(old, row, factors, 0).opaque();
            let [low, high] = if IS_FIRST { [old, new] } else { [new, old] };
            sums[i][0] = joined(low, high).opaque();
        }
    }

    #[inline(always)]
    pub(super) unsafe fn sums(lines: &Lines<HEIGHT, 1>, bytes: usize) -> [[Pair<R>; HEIGHT]; 1] {
        let (mut sums, mut at) = ([[[R::zero(); 2]; HEIGHT]], HALF);
        Self::half_step::<true>(&mut sums, lines, 0);
        std::hint::assert_unchecked(at + R::BYTES <= bytes);
        while at + R::BYTES <= bytes {
            Dot::<M, R, HEIGHT, 1>::step(&mut sums, lines, at, None);
            at += R::BYTES;
        }
        Self::half_step::<false>(&mut sums, lines, at);
        sums
    }
}

impl<M: Lanewise<R>, R: Register, const HEIGHT: usize> Kernel for ShiftedDot<M, R, HEIGHT> {
    type Arguments = Run;

    #[inline(always)]
    unsafe fn run(run: &Run) {
        let mut tile = [run.a.ptr, run.b.ptr, run.c.ptr];
        for _ in 0..run.tiles {
            let [a, b, c] = tile;
            let sums = Self::sums(&(lines(a, run.a.row), [b]), run.depth * M::SIZES[0]);
            let run = run.afresh();
            Dot::<M, R, HEIGHT, 1>::write(run, sums, c);
            tile = run.after(tile);
        }
    }
}
