//! A whole small product in one call: all of `a` is held in registers while the columns of `b` pass.

use super::run::{afresh, hidden};
use crate::arithmetic::Arithmetic;
use crate::epilogue::{Epilogue, Numbers, Places};
use crate::simd::{Register, WholeKernel, assembled, transposed_lines};
use std::marker::PhantomData;
use std::mem::MaybeUninit;

/// The extents of a product, and the row and column strides of its matrices in bytes. Compiled
/// programs write this, so it can never change.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Layout {
    pub m: usize,
    pub k: usize,
    pub n: usize,
    pub a: [isize; 2],
    pub b: [isize; 2],
    pub c: [isize; 2],
}

impl Layout {
    /// Of `cᵀ = bᵀ · aᵀ`.
    #[inline(always)]
    pub fn transposed(&self) -> Self {
        let [a, b, c] = [self.b, self.a, self.c].map(|[row, col]| [col, row]);
        Self {
            m: self.n,
            k: self.k,
            n: self.m,
            a,
            b,
            c,
        }
    }
}

/// `a` and `b` have dense columns, and the sums overwrite `c`. The epilogue is not read.
pub const BARE: u8 = 0;
/// `a` has dense columns.
pub const BY_COLUMNS: u8 = 1;
/// `a` has dense rows, and is transposed in registers.
pub const BY_ROWS: u8 = 2;

/// From this depth, a column of one real register, or two of 512 bits, has two chains of sums. With one, the
/// CPU's scheduler cannot see enough columns ahead to keep its multipliers busy.
const TWO_CHAINS_FROM_DEPTH: usize = 7;
/// Pairs of registers that leave room for four sums, a factor and the epilogue.
const KEPT_BESIDE_TWO_CHAINS: usize = 12;

/// `DEPTH` columns of `a`, of `HEIGHT` registers each, or with `HALVES` of one register whose halves
/// overlap. `c` has dense columns.
///
/// It reads all of `a` first, and a column of `b` and of the addend before it writes that of `c`. So
/// `c` may overlap `a`, or be `b` itself.
pub struct Held<M, R, const HEIGHT: usize, const HALVES: bool, const FORM: u8, const DEPTH: usize>(
    PhantomData<(M, R)>,
);

impl<
    M: Arithmetic<R>,
    R: Register,
    const HEIGHT: usize,
    const HALVES: bool,
    const FORM: u8,
    const DEPTH: usize,
> Held<M, R, HEIGHT, HALVES, FORM, DEPTH>
{
    const SIZE: usize = M::SIZES[0];
    const LANES: usize = R::BYTES / Self::SIZE;
    const HAS_FEW_SUMS: bool = M::SUMS == 1 && HEIGHT <= 1 + R::BYTES / 64;
    const CHAINS: usize = 1 + (Self::HAS_FEW_SUMS && DEPTH >= TWO_CHAINS_FROM_DEPTH) as usize;

    /// Whether `a`, the sums and a factor need more registers than there are.
    const SPILLS: bool = HEIGHT * (DEPTH + Self::CHAINS * M::SUMS) >= R::COUNT;

    /// The columns of `a` that stay in registers. The rest are parked on the stack, which is 7% faster at a
    /// depth of 16 than the compiler's own spills (Skylake).
    const KEPT: usize = match HEIGHT > 1 && Self::CHAINS > 1 && DEPTH > KEPT_BESIDE_TWO_CHAINS {
        true => KEPT_BESIDE_TWO_CHAINS,
        false => DEPTH,
    };

    /// The row that a lane of register `i` holds. The last register, or half, ends with the last row.
    #[inline(always)]
    fn row(rows: usize, i: usize, lane: usize) -> isize {
        let steps_back = match HALVES {
            true => lane >= Self::LANES / 2,
            false => i > 0 && i == HEIGHT - 1,
        };
        let first = match steps_back {
            true => rows.wrapping_sub(Self::LANES),
            false => i * Self::LANES,
        };
        first.wrapping_add(lane) as isize
    }

    /// Where the registers of a dense column lie.
    #[inline(always)]
    fn places(rows: usize, corner: *mut u8) -> Places<HEIGHT> {
        let offset = |i, lane| Self::row(rows, i, lane) * Self::SIZE as isize;
        Places {
            corner,
            rows: std::array::from_fn(|i| offset(i, 0)),
            col: 0,
            registers: 1,
            bytes: R::BYTES,
            second_half: HALVES.then(|| offset(0, Self::LANES / 2)),
        }
    }

    #[inline(always)]
    unsafe fn from_columns(mut a: *mut u8, layout: &Layout) -> [[R; HEIGHT]; DEPTH] {
        let mut held = [[R::zero(); HEIGHT]; DEPTH];
        for l in 0..DEPTH {
            let places = Self::places(layout.m, a);
            for i in 0..HEIGHT {
                held[l][i] = places.load(places.at(i, 0, 0));
            }
            a = a.wrapping_offset(layout.a[1]);
        }
        held
    }

    #[inline(always)]
    unsafe fn from_rows(a: *mut u8, layout: &Layout) -> [[R; HEIGHT]; DEPTH] {
        let (size, side) = (Self::SIZE, 16 / Self::SIZE);
        let mut held = [[R::zero(); HEIGHT]; DEPTH];
        for i in 0..HEIGHT {
            let at = |lane, col: usize| {
                a.wrapping_offset(Self::row(layout.m, i, lane) * layout.a[0])
                    .wrapping_add(col * size)
                    .cast_const()
            };
            if DEPTH < side {
                for l in 0..DEPTH {
                    held[l][i] = assembled(size, |lane| at(lane, l));
                }
                continue;
            }
            for patch in 0..DEPTH.div_ceil(side) {
                let left = (patch * side).min(DEPTH - side);
                let mut lines = [R::zero(); 16];
                for line in 0..side {
                    lines[line] = assembled(16, |piece| at(piece * side + line, left));
                }
                let columns = transposed_lines(lines, size);
                for l in patch * side..left + side {
                    held[l][i] = columns[l - left];
                }
            }
        }
        held
    }

    /// The registers that `held` gives, by column and height, times one column of `b`, whose elements are
    /// `stride` bytes apart.
    #[inline(always)]
    unsafe fn column(
        held: impl Fn(usize, usize) -> R,
        mut b: *mut u8,
        stride: isize,
    ) -> [[R; 2]; HEIGHT] {
        let mut chains = [[[R::zero(); 2]; HEIGHT]; 2];
        // The compiler would not unroll the longest loops, and so keep their sums in memory.
        macro_rules! steps {
            ($($l:literal)*) => {$(
                if $l < DEPTH {
                    // Three strides fit an address, where more would each take a register.
                    if $l > 0 && $l % 3 == 0 {
                        let next = b.wrapping_offset(3 * stride);
                        b = if FORM == BARE { next } else { hidden(next) };
                    }
                    let sums = &mut chains[$l % Self::CHAINS];
                    for part in 0..M::SUMS {
                        let factor = M::factor(b.offset($l % 3 * stride), part);
                        for i in 0..HEIGHT {
                            sums[i][part] = M::step(sums[i][part], held($l, i), factor, part);
                        }
                    }
                }
            )*};
        }
        const { assert!(DEPTH <= 16) };
        steps!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
        for i in 0..if Self::CHAINS == 2 { HEIGHT } else { 0 } {
            chains[0][i][0] = M::Result::add(chains[0][i][0], chains[1][i][0]);
        }
        chains[0]
    }
}

impl<
    M: Arithmetic<R>,
    R: Register,
    const HEIGHT: usize,
    const HALVES: bool,
    const FORM: u8,
    const DEPTH: usize,
> WholeKernel for Held<M, R, HEIGHT, HALVES, FORM, DEPTH>
{
    type Layout = Layout;
    type Epilogue = Epilogue;

    #[inline(always)]
    unsafe fn run([mut c, a, mut b]: [*mut u8; 3], layout: &Layout, epilogue: *const Epilogue) {
        if Self::SPILLS && FORM == BARE && layout.n == 1 {
            // One column uses each register once, so none need go through the stack.
            let held = Self::from_columns(hidden(a), layout);
            let sums = Self::column(|l, i| held[l][i], b, Self::SIZE as isize);
            let (places, signs) = (Self::places(layout.m, c), M::signs(&Epilogue::OVERWRITE));
            for i in 0..HEIGHT {
                places.store(M::finish(sums[i], signs)[0], places.at(i, 0, 0));
            }
            return;
        }
        let held = match FORM {
            BY_ROWS => Self::from_rows(a, layout),
            _ => Self::from_columns(a, layout),
        };
        let mut parked = MaybeUninit::<[[R; HEIGHT]; DEPTH]>::uninit();
        let parked = parked.as_mut_ptr().cast::<[R; HEIGHT]>();
        for l in Self::KEPT..DEPTH {
            parked.add(l).write(held[l]);
        }
        let held = |l: usize, i: usize| match l < Self::KEPT {
            true => held[l][i],
            false => parked.add(l).cast::<R>().add(i).read_volatile(),
        };
        let (epilogue, stride) = match FORM {
            BARE => (const { &Epilogue::OVERWRITE }, Self::SIZE as isize),
            _ => (&*epilogue, layout.b[0]),
        };
        let (mut left, signs) = (layout.n, M::signs(epilogue));
        while left > 0 {
            let mut sums = [Self::column(held, b, stride)];
            let places = Self::places(layout.m, c);
            for i in 0..HEIGHT {
                sums[0][i] = M::finish(sums[0][i], signs);
            }
            // Read afresh for each column, or the compiler would copy the loop for each set of steps.
            let epilogue = match FORM {
                BARE => epilogue,
                _ => afresh(epilogue),
            };
            if epilogue.has(!Epilogue::CONJUGATE_B) {
                M::Result::apply(epilogue, &mut sums, &places.in_addend(epilogue));
            }
            for i in 0..HEIGHT {
                places.store(sums[0][i][0], places.at(i, 0, 0));
            }
            // Hidden, or the compiler would unroll the loop.
            (b, c) = (
                hidden(b.wrapping_offset(layout.b[1])),
                c.wrapping_offset(layout.c[1]),
            );
            left -= 1;
        }
    }
}
