//! A tile of the result, summed in registers from outer products.

use super::ahead::{NextColumns, OwnColumns, UNROLL, spreads};
use super::run::{Run, hidden, in_order, lines};
use crate::arithmetic::Arithmetic;
use crate::epilogue::{Epilogue, Numbers, Places};
use crate::simd::{Kernel, Pair, Word, gathered, prefetch};
use std::marker::PhantomData;

/// What a register holds of `a`: one element, at any strides.
pub const SINGLE: u8 = 0;
/// Neighbouring elements.
pub const DENSE: u8 = 1;
/// Neighbouring elements of a full packed panel.
pub const PACKED: u8 = 2;
/// Elements of neighbouring rows, at any strides, read one by one.
pub const GATHERED: u8 = 3;
/// Neighbouring elements that fill half of the narrowest register.
pub const EIGHT_BYTES: u8 = 4;
/// Neighbouring elements that fill more than half of it, as two halves that overlap. One register high.
pub const HALVES: u8 = 5;

/// Bytes of `a` in a register.
pub const fn register_bytes<M: Arithmetic<R>, R: Word>(layout: u8) -> usize {
    match layout {
        SINGLE => M::SIZES[0],
        EIGHT_BYTES => 8,
        _ => R::BYTES,
    }
}

/// On Zen 3 it gains 10% with one column and 50% with eight; 256 and 512 tie, and 1024 is worse.
pub const PREFETCH_BYTES: usize = 384;
/// Steps between branches where each column of `b` has a pointer to move. On Skylake a product gains 5 to 20%.
const LONG_UNROLL: usize = 8;

/// `HEIGHT` registers down a column of `a`, times `WIDTH` single elements along a row of `b`.
///
/// A tile with few sums waits for each multiply-add. `CHAINS` sets of floating sums can take turns instead.
pub struct Outer<
    M,
    R,
    const LAYOUT: u8,
    const HEIGHT: usize,
    const WIDTH: usize,
    const CHAINS: usize = 1,
>(PhantomData<(M, R)>);

impl<
    M: Arithmetic<R>,
    R: Word,
    const LAYOUT: u8,
    const HEIGHT: usize,
    const WIDTH: usize,
    const CHAINS: usize,
> Outer<M, R, LAYOUT, HEIGHT, WIDTH, CHAINS>
{
    const BYTES: usize = register_bytes::<M, R>(LAYOUT);
    /// The registers that a register's worth of sums fills in `c`, and the bytes in each.
    const OUTPUT: (usize, usize) = if LAYOUT == SINGLE {
        (1, M::SIZES[2])
    } else {
        (M::SIZES[2] / M::SIZES[0], Self::BYTES)
    };

    /// Takes the first step, after `fetch`, if that is to be unfused. Returns the number of steps left.
    ///
    /// On AMD's cores a tile's stores wait behind the next tile's multiply-adds, until the core stalls. Plain
    /// multiplications let them pass. Complex tiles gain nothing.
    #[inline(always)]
    pub(super) unsafe fn start(
        run: &Run,
        sums: &mut [[Pair<R>; HEIGHT]; WIDTH],
        (a, b): (&mut *mut u8, &mut *mut u8),
        fetch: impl FnOnce(*const u8),
    ) -> usize {
        let is_whole = LAYOUT == DENSE || LAYOUT == PACKED;
        if !(R::BYTES >= 32 && M::IS_REAL && CHAINS == 1 && is_whole && run.starts_unfused) {
            return run.depth;
        }
        fetch(*a);
        Self::step::<true>(run, sums, a, b);
        run.depth - 1
    }

    /// Where register `i` starts in a column of `a` and of `c`.
    #[inline(always)]
    fn offsets(run: &Run, i: usize) -> (isize, isize) {
        if LAYOUT == SINGLE {
            return (i as isize * run.a.row, i as isize * run.c.row);
        }
        let steps_back = LAYOUT != PACKED && i > 0 && i == HEIGHT - 1;
        let bytes = if steps_back {
            run.rows * M::SIZES[0] - Self::BYTES
        } else {
            i * Self::BYTES
        };
        let in_a = match LAYOUT {
            GATHERED => (bytes / M::SIZES[0]) as isize * run.a.row,
            _ => bytes as isize,
        };
        (in_a, (bytes * Self::OUTPUT.0) as isize)
    }

    #[inline(always)]
    fn second_half(run: &Run) -> Option<isize> {
        (LAYOUT == HALVES).then(|| (run.rows * M::SIZES[0] - R::BYTES / 2) as isize)
    }

    #[inline(always)]
    pub(super) unsafe fn step<const IS_FIRST: bool>(
        run: &Run,
        sums: &mut [[Pair<R>; HEIGHT]; WIDTH],
        a: &mut *mut u8,
        b: &mut *mut u8,
    ) {
        let first = *b;
        Self::multiply::<IS_FIRST>(run, sums, a, |j| first.offset(j as isize * run.b.col));
        *b = match LAYOUT {
            PACKED => b.wrapping_add(M::SIZES[1]),
            // Else the compiler reaches each column from the last, in a chain of additions.
            _ if WIDTH > 2 => hidden(b.wrapping_offset(run.b.row)),
            _ => b.wrapping_offset(run.b.row),
        };
    }

    /// Takes most of `depth` steps of a low, wide tile over dense columns of `b`, and returns the number left.
    ///
    /// Each factor is used once, so its load is part of a multiply-add. Intel's cores split such an instruction
    /// if its address has an index, so here each column has a pointer of its own.
    #[inline(always)]
    pub(super) unsafe fn steps_without_index(
        run: &Run,
        sums: &mut [[Pair<R>; HEIGHT]; WIDTH],
        (a, b): (&mut *mut u8, &mut *mut u8),
        mut depth: usize,
    ) -> usize {
        let (size, is_wide) = (M::SIZES[1], R::BYTES == 64 && WIDTH > 3);
        let applies = is_wide && M::IS_REAL && HEIGHT == 1 && matches!(LAYOUT, DENSE | HALVES);
        if !applies || depth < 2 * LONG_UNROLL || run.b.row != size as isize {
            return depth;
        }
        let mut columns = lines::<WIDTH>(*b, run.b.col);
        while depth >= LONG_UNROLL {
            for l in 0..LONG_UNROLL {
                if run.prefetch {
                    Self::fetch_further_down(*a);
                }
                Self::multiply::<false>(run, sums, a, |j| columns[j].add(l * size));
                *a = hidden(*a);
            }
            for j in 0..WIDTH {
                columns[j] = hidden(columns[j].add(LONG_UNROLL * size));
            }
            depth -= LONG_UNROLL;
        }
        *b = columns[0];
        depth
    }

    /// Takes most of `depth` steps of the tile at `index` in a run over packed panels, and returns the number left.
    #[inline(always)]
    unsafe fn packed_steps(
        run: &Run,
        sums: &mut [[Pair<R>; HEIGHT]; WIDTH],
        (a, b): (&mut *mut u8, &mut *mut u8),
        c: *mut u8,
        index: usize,
        mut depth: usize,
    ) -> usize {
        let is_wide = R::BYTES == 64;
        let spreads = spreads::<R, WIDTH>(run, M::IS_REAL);
        let mut next_b = NextColumns::new::<WIDTH>(run, *b, index, M::SIZES[1], spreads);
        let mut own_c =
            OwnColumns::<R, WIDTH>::new(run, c, HEIGHT * Self::OUTPUT.0 * R::BYTES, spreads);
        loop {
            let left = own_c.fetch(run, depth);
            while depth >= left + UNROLL {
                next_b.fetch::<R>();
                for _ in 0..UNROLL {
                    // A 512-bit tile eats cache lines faster than the hardware brings them from L2.
                    for line in 0..if is_wide { HEIGHT } else { 0 } {
                        prefetch(a.wrapping_add(64 * (2 * UNROLL * HEIGHT + line)));
                    }
                    Self::step::<false>(run, sums, a, b);
                }
                depth -= UNROLL;
            }
            if left == 0 {
                return depth;
            }
        }
    }

    /// Adds the next column of `a`, times the elements that `factor_of` gives for the tile's columns.
    #[inline(always)]
    unsafe fn multiply<const IS_FIRST: bool>(
        run: &Run,
        sums: &mut [[Pair<R>; HEIGHT]; WIDTH],
        a: &mut *mut u8,
        factor_of: impl Fn(usize) -> *mut u8,
    ) {
        let mut column = [R::zero(); HEIGHT];
        for i in 0..HEIGHT {
            let top = a.offset(Self::offsets(run, i).0);
            column[i] = match (LAYOUT, Self::second_half(run)) {
                (GATHERED, _) => gathered(top, run.a.row, M::SIZES[0]),
                (_, Some(distance)) => gathered(top, distance, R::BYTES / 2),
                _ => R::load(top, Self::BYTES),
            };
        }
        for j in 0..WIDTH {
            for part in 0..M::SUMS {
                let factor = M::factor(factor_of(j), part);
                for i in 0..HEIGHT {
                    sums[j][i][part] = match IS_FIRST {
                        true => M::term(column[i], factor, part),
                        // The compiler would regroup the sums of an unrolled loop, and spill them.
                        false if M::IS_INTEGER && LAYOUT == PACKED && R::COUNT == 32 => {
                            M::step(sums[j][i][part], column[i], factor, part).opaque()
                        }
                        false => in_order(
                            M::step(sums[j][i][part], column[i], factor, part),
                            HEIGHT * WIDTH * CHAINS * M::SUMS,
                        ),
                    };
                }
            }
        }
        if IS_FIRST {
            // A sum of negative zeros is positive, as it is for the compilers.
            let zero = R::zero().opaque();
            for sum in sums.as_flattened_mut() {
                sum[0] = M::Result::add(sum[0], zero).opaque();
            }
        }
        *a = a.wrapping_offset(if LAYOUT == PACKED {
            (HEIGHT * R::BYTES) as isize
        } else {
            run.a.col
        });
    }

    #[inline(always)]
    fn fetch_further_down(a: *const u8) {
        for line in 0..(HEIGHT * R::BYTES).div_ceil(64) {
            prefetch(a.wrapping_add(PREFETCH_BYTES + 64 * line));
        }
    }

    #[inline(always)]
    pub(super) unsafe fn write(run: &Run, mut sums: [[Pair<R>; HEIGHT]; WIDTH], c: *mut u8) {
        let (epilogue, (registers, bytes)) = (&*run.epilogue, Self::OUTPUT);
        let mut places = Places {
            corner: c,
            rows: [0; HEIGHT],
            col: run.c.col,
            registers,
            bytes,
            second_half: Self::second_half(run),
        };
        let signs = M::signs(epilogue);
        for i in 0..HEIGHT {
            places.rows[i] = Self::offsets(run, i).1;
            for j in 0..WIDTH {
                sums[j][i] = M::finish(sums[j][i], signs);
            }
        }
        if epilogue.has(!Epilogue::CONJUGATE_B) {
            M::Result::apply(epilogue, &mut sums, &places.in_addend(epilogue));
        }
        for j in 0..WIDTH {
            for i in 0..HEIGHT {
                for r in 0..registers {
                    let value = if LAYOUT == SINGLE || LAYOUT == EIGHT_BYTES {
                        sums[j][i][r].opaque()
                    } else {
                        sums[j][i][r]
                    };
                    places.store(value, places.at(i, j, r));
                }
            }
        }
    }
}

impl<
    M: Arithmetic<R>,
    R: Word,
    const LAYOUT: u8,
    const HEIGHT: usize,
    const WIDTH: usize,
    const CHAINS: usize,
> Kernel for Outer<M, R, LAYOUT, HEIGHT, WIDTH, CHAINS>
{
    type Arguments = Run;

    #[inline(always)]
    unsafe fn run(run: &Run) {
        std::hint::assert_unchecked(run.depth > 0 && run.tiles > 0);
        let mut tile = [run.a.ptr, run.b.ptr, run.c.ptr];
        for index in 0..run.tiles {
            let [mut a, mut b, c] = tile;
            let mut sums = [[[R::zero(); 2]; HEIGHT]; WIDTH];
            let fetches = LAYOUT == DENSE
                && HEIGHT >= M::TILES[R::COUNT / 32].0
                && R::BYTES > 16
                && run.prefetch;
            let mut depth = Self::start(run, &mut sums, (&mut a, &mut b), |a| {
                if fetches {
                    Self::fetch_further_down(a);
                }
            });
            if CHAINS > 1 {
                let mut chains = [sums; CHAINS];
                while depth >= CHAINS {
                    for chain in 0..CHAINS {
                        Self::step::<false>(run, &mut chains[chain], &mut a, &mut b);
                    }
                    depth -= CHAINS;
                }
                for j in 0..WIDTH {
                    for i in 0..HEIGHT {
                        for chain in 0..CHAINS {
                            for part in 0..M::SUMS {
                                let more = chains[chain][j][i][part];
                                sums[j][i][part] = M::Result::add(sums[j][i][part], more);
                            }
                        }
                    }
                }
            }
            if LAYOUT == PACKED {
                depth = Self::packed_steps(run, &mut sums, (&mut a, &mut b), c, index, depth);
            }
            depth = Self::steps_without_index(run, &mut sums, (&mut a, &mut b), depth);
            if fetches {
                for _ in 0..depth {
                    Self::fetch_further_down(a);
                    Self::step::<false>(run, &mut sums, &mut a, &mut b);
                }
            } else {
                for _ in 0..depth {
                    Self::step::<false>(run, &mut sums, &mut a, &mut b);
                }
            }
            let run = run.afresh();
            Self::write(run, sums, c);
            tile = run.after(tile);
        }
    }
}
