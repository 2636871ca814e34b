//! An outer tile that asks for a later member of a batch while it sums.

use super::outer::{DENSE, Outer};
use super::run::{Run, afresh};
use crate::arithmetic::Arithmetic;
use crate::simd::{Kernel, Word, prefetch};
use std::marker::PhantomData;

/// A line of tiles, and three stretches of memory to fetch meanwhile. Those may be anywhere.
pub struct FetchingRun {
    pub run: Run,
    pub starts: [*const u8; 3],
    /// Bytes to go on in each stretch, for each term of each tile.
    pub steps: [usize; 3],
}

/// The requests go out evenly. In bursts between tiles they overflow the core's queue of misses, and gain nothing.
pub struct Fetching<M, R, const HEIGHT: usize, const WIDTH: usize>(PhantomData<(M, R)>);

impl<M, R, const HEIGHT: usize, const WIDTH: usize> Fetching<M, R, HEIGHT, WIDTH> {
    #[inline(always)]
    unsafe fn fetch(arguments: &FetchingRun, ahead: &mut [*const u8; 3]) {
        // From memory, since the columns of `b` take the general registers.
        let steps = afresh(&arguments.steps);
        for side in 0..3 {
            prefetch(ahead[side]);
            ahead[side] = ahead[side].wrapping_add(steps[side]);
        }
    }
}

impl<M: Arithmetic<R>, R: Word, const HEIGHT: usize, const WIDTH: usize> Kernel
    for Fetching<M, R, HEIGHT, WIDTH>
{
    type Arguments = FetchingRun;

    #[inline(always)]
    unsafe fn run(arguments: &FetchingRun) {
        let (run, mut ahead) = (&arguments.run, arguments.starts);
        std::hint::assert_unchecked(run.depth > 0 && run.tiles > 0);
        let mut tile = [run.a.ptr, run.b.ptr, run.c.ptr];
        for _ in 0..run.tiles {
            let [mut a, mut b, c] = tile;
            let mut sums = [[[R::zero(); 2]; HEIGHT]; WIDTH];
            let depth = Outer::<M, R, DENSE, HEIGHT, WIDTH>::start(
                run,
                &mut sums,
                (&mut a, &mut b),
                |_| Self::fetch(arguments, &mut ahead),
            );
            for _ in 0..depth {
                Self::fetch(arguments, &mut ahead);
                Outer::<M, R, DENSE, HEIGHT, WIDTH>::step::<false>(run, &mut sums, &mut a, &mut b);
            }
            let run = run.afresh();
            Outer::<M, R, DENSE, HEIGHT, WIDTH>::write(run, sums, c);
            tile = run.after(tile);
        }
    }
}
