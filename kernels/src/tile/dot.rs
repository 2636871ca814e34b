//! A tile of the result, as dot products with registers along the inner index.

use super::run::{Run, STREAM_AHEAD, in_order, lines};
use crate::arithmetic::Lanewise;
use crate::epilogue::{Epilogue, Numbers, Places};
use crate::simd::{Kernel, Pair, Register, prefetch};
use std::marker::PhantomData;

/// `HEIGHT` dense rows of `a` times `WIDTH` dense columns of `b`, with registers along the inner
/// index. The depth fills at least one register.
pub struct Dot<M, R, const HEIGHT: usize, const WIDTH: usize>(PhantomData<(M, R)>);

/// A tile of this many sums is bound by arithmetic, and has loads to spare for prefetching.
const BUSY_SUMS: usize = 12;

/// A mask of zeros in front, and ones in the last `bytes`.
#[inline(always)]
pub(super) unsafe fn keep_last<R: Register>(bytes: usize) -> R {
    static MASKS: [[u8; 64]; 2] = [[0; 64], [0xff; 64]];
    R::load(
        MASKS.as_ptr().cast::<u8>().add(64 - R::BYTES + bytes),
        R::BYTES,
    )
}

/// Adds the lanes pairwise, so that every lane ends with the total.
#[inline(always)]
pub(super) unsafe fn total<M: Lanewise<R>, R: Register>(mut sums: R) -> R {
    for level in 1..=(R::BYTES / M::SIZES[2]).ilog2() {
        sums = M::Result::add(sums, sums.swap(R::BYTES >> level));
    }
    sums
}

pub(super) type Lines<const HEIGHT: usize, const WIDTH: usize> =
    ([*mut u8; HEIGHT], [*mut u8; WIDTH]);

impl<M: Lanewise<R>, R: Register, const HEIGHT: usize, const WIDTH: usize>
    Dot<M, R, HEIGHT, WIDTH>
{
    /// One register of each line, `at` bytes along.
    #[inline(always)]
    pub(super) unsafe fn step(
        sums: &mut [[Pair<R>; HEIGHT]; WIDTH],
        (a, b): &Lines<HEIGHT, WIDTH>,
        at: usize,
        keep: Option<R>,
    ) {
        let mut rows = [R::zero(); HEIGHT];
        for i in 0..HEIGHT {
            rows[i] = Self::load(a[i].add(at), keep);
        }
        for j in 0..WIDTH {
            let factors = M::factors(Self::load(b[j].add(at), keep));
            for part in 0..M::SUMS {
                for i in 0..HEIGHT {
                    sums[j][i][part] = in_order(
                        M::step(sums[j][i][part], rows[i], factors[part], part),
                        HEIGHT * WIDTH * M::SUMS,
                    );
                }
            }
        }
    }

    /// What is left of lines of `bytes` after their whole registers.
    #[inline(always)]
    pub(super) unsafe fn ragged_step(
        sums: &mut [[Pair<R>; HEIGHT]; WIDTH],
        lines: &Lines<HEIGHT, WIDTH>,
        bytes: usize,
    ) {
        let ragged = bytes % R::BYTES;
        if ragged > 0 {
            // Both operands lose the lanes already counted: 0 × 0 raises nothing.
            Self::step(sums, lines, bytes - R::BYTES, Some(keep_last(ragged)));
        }
    }

    /// Of lines of `bytes`. `fetch` is told where each whole step starts.
    #[inline(always)]
    pub(super) unsafe fn sums(
        lines: &Lines<HEIGHT, WIDTH>,
        bytes: usize,
        fetch: impl Fn(usize),
    ) -> [[Pair<R>; HEIGHT]; WIDTH] {
        std::hint::assert_unchecked(bytes >= R::BYTES);
        let (mut sums, mut at) = ([[[R::zero(); 2]; HEIGHT]; WIDTH], 0);
        while at < bytes - bytes % R::BYTES {
            fetch(at);
            Self::step(&mut sums, lines, at, None);
            at += R::BYTES;
        }
        Self::ragged_step(&mut sums, lines, bytes);
        sums
    }

    #[inline(always)]
    pub(super) fn fetch_further_along((rows, _): &Lines<HEIGHT, WIDTH>, at: usize) {
        for i in 0..HEIGHT {
            prefetch(rows[i].wrapping_add(at + STREAM_AHEAD));
        }
    }

    #[inline(always)]
    unsafe fn load(from: *mut u8, keep: Option<R>) -> R {
        match keep {
            Some(mask) => R::load(from, R::BYTES).and(mask),
            None => R::load(from, R::BYTES),
        }
    }

    #[inline(always)]
    pub(super) unsafe fn write(run: &Run, mut sums: [[Pair<R>; HEIGHT]; WIDTH], c: *mut u8) {
        let signs = M::signs(&*run.epilogue);
        for i in 0..HEIGHT {
            for j in 0..WIDTH {
                sums[j][i][0] = M::finish_lanes(sums[j][i], signs);
            }
        }
        Self::write_finished(run, sums, c);
    }

    /// For sums whose lanes are in the result's format.
    #[inline(always)]
    pub(super) unsafe fn write_finished(
        run: &Run,
        mut sums: [[Pair<R>; HEIGHT]; WIDTH],
        c: *mut u8,
    ) {
        let (epilogue, size) = (&*run.epilogue, M::SIZES[2]);
        let mut places = Places {
            corner: c,
            rows: [0; HEIGHT],
            col: run.c.col,
            registers: 1,
            bytes: size,
            second_half: None,
        };
        for i in 0..HEIGHT {
            places.rows[i] = i as isize * run.c.row;
            for j in 0..WIDTH {
                sums[j][i][0] = total::<M, R>(sums[j][i][0]);
            }
        }
        if epilogue.has(!Epilogue::CONJUGATE_B) {
            M::Result::apply(epilogue, &mut sums, &places.in_addend(epilogue));
        }
        for j in 0..WIDTH {
            for i in 0..HEIGHT {
                sums[j][i][0].opaque().store(places.at(i, j, 0), size);
            }
        }
    }
}

impl<M: Lanewise<R>, R: Register, const HEIGHT: usize, const WIDTH: usize> Kernel
    for Dot<M, R, HEIGHT, WIDTH>
{
    type Arguments = Run;

    #[inline(always)]
    unsafe fn run(run: &Run) {
        let bytes = run.depth * M::SIZES[0];
        std::hint::assert_unchecked(run.tiles > 0);
        let mut tile = [run.a.ptr, run.b.ptr, run.c.ptr];
        for index in 0..run.tiles {
            let [a, b, c] = tile;
            let lines = (lines(a, run.a.row), lines(b, run.b.col));
            // The tiles take turns to fetch a row of the next strip: up to 45% on Zen 3.
            let rows_ahead = if run.prefetch {
                HEIGHT + index % HEIGHT
            } else {
                0
            };
            let ahead = a.wrapping_offset((rows_ahead as isize).wrapping_mul(run.a.row));
            let sums = Self::sums(&lines, bytes, |at| {
                if WIDTH > 1 && HEIGHT * WIDTH * M::SUMS >= BUSY_SUMS {
                    prefetch(ahead.wrapping_add(at));
                } else if WIDTH == 1 && R::BYTES == 64 && run.prefetch {
                    Self::fetch_further_along(&lines, at);
                }
            });
            let run = run.afresh();
            Self::write(run, sums, c);
            tile = run.after(tile);
        }
    }
}
