//! A whole strip of a small product in one call: outer tiles across all its columns.

use super::held::Layout;
use super::outer::Outer;
use super::run::{Cursor, MOST, Run, afresh};
use crate::arithmetic::Arithmetic;
use crate::epilogue::Epilogue;
use crate::simd::{Register, WholeKernel};
use std::marker::PhantomData;

/// Narrow tiles leave the multipliers idle, so this many share the last columns evenly.
const SHARING_TILES: usize = 3;

/// `a` and `c` have dense columns of `HEIGHT` registers. It gives the bits of [`Outer`] tiles, which start unfused
/// in 256 bits, and fused in 512.
pub struct Strip<M, R, const LAYOUT: u8, const HEIGHT: usize>(PhantomData<(M, R)>);

impl<M: Arithmetic<R>, R: Register, const LAYOUT: u8, const HEIGHT: usize>
    Strip<M, R, LAYOUT, HEIGHT>
{
    /// Beside the sums, registers hold a column of `a` and one factor.
    const WIDEST: usize = match (R::COUNT - HEIGHT - 1) / (HEIGHT * M::SUMS) {
        MOST.. => MOST,
        fitting => fitting,
    };

    /// The width of the next tile, by the columns that are left, less one.
    const LAST_WIDTHS: [u8; SHARING_TILES * MOST] = {
        let mut widths = [Self::WIDEST as u8; _];
        let mut left = SHARING_TILES * Self::WIDEST;
        while left > 0 {
            widths[left - 1] = left.div_ceil(left.div_ceil(Self::WIDEST)) as u8;
            left -= 1;
        }
        widths
    };

    /// Read afresh, so that the compiler keeps nothing of one tile's loop for another's.
    #[inline(always)]
    unsafe fn run_of(layout: &Layout, epilogue: *const Epilogue) -> Run {
        let layout = afresh(layout);
        let cursor = |[row, col]: [isize; 2]| Cursor {
            ptr: std::ptr::null_mut(),
            row,
            col,
            next: 0,
        };
        Run {
            a: cursor(layout.a),
            b: cursor(layout.b),
            c: cursor(layout.c),
            rows: layout.m,
            depth: layout.k,
            tiles: 1,
            epilogue,
            prefetch: false,
            starts_unfused: R::BYTES == 32,
        }
    }

    #[inline(always)]
    unsafe fn tile<const WIDTH: usize>(
        [c, mut a, mut b]: [*mut u8; 3],
        layout: &Layout,
        epilogue: *const Epilogue,
    ) {
        let run = &Self::run_of(layout, epilogue);
        std::hint::assert_unchecked(run.depth > 0);
        let mut sums = [[[R::zero(); 2]; HEIGHT]; WIDTH];
        let depth =
            Outer::<M, R, LAYOUT, HEIGHT, WIDTH>::start(run, &mut sums, (&mut a, &mut b), |_| ());
        let left = Outer::<M, R, LAYOUT, HEIGHT, WIDTH>::steps_without_index(
            run,
            &mut sums,
            (&mut a, &mut b),
            depth,
        );
        for _ in 0..left {
            Outer::<M, R, LAYOUT, HEIGHT, WIDTH>::step::<false>(run, &mut sums, &mut a, &mut b);
        }
        Outer::<M, R, LAYOUT, HEIGHT, WIDTH>::write(&Self::run_of(layout, epilogue), sums, c);
    }
}

impl<M: Arithmetic<R>, R: Register, const LAYOUT: u8, const HEIGHT: usize> WholeKernel
    for Strip<M, R, LAYOUT, HEIGHT>
{
    type Layout = Layout;
    type Epilogue = Epilogue;

    #[inline(always)]
    unsafe fn run([mut c, a, mut b]: [*mut u8; 3], layout: &Layout, epilogue: *const Epilogue) {
        let mut left = layout.n;
        while left > 0 {
            let width = (const { &Self::LAST_WIDTHS }.get(left - 1))
                .map_or(Self::WIDEST, |&width| width.into());
            macro_rules! by_width {
                ($($width:literal)*) => {
                    match width {
                        $($width if const { $width <= Self::WIDEST } => {
                            Self::tile::<$width>([c, a, b], layout, epilogue)
                        })*
                        _ => std::hint::unreachable_unchecked(),
                    }
                };
            }
            by_width!(1 2 3 4 5 6 7 8);
            b = b.wrapping_offset(width as isize * layout.b[1]);
            c = c.wrapping_offset(width as isize * layout.c[1]);
            left -= width;
        }
    }
}
