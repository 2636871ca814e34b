//! How each type multiplies and adds on whole registers. The tiles are written once over this.

// Every method is a few register operations under the contract of `Word`.
#![allow(unsafe_op_in_unsafe_fn)]

use crate::epilogue::{Epilogue, Floats, Integers, Numbers};
use crate::simd::{Pair, Register, Word, in_even_lanes, repeated};

/// # Safety
/// As for [`Word`].
pub trait Arithmetic<R: Word> {
    type Result: Numbers<R>;
    /// Bytes in an element of `a`, `b` and `c`.
    const SIZES: [usize; 3];
    /// The main tile, as registers of `a` by columns of `b`: with 16 registers, and with 32.
    /// Its sums fill the registers that the operands and temporaries leave.
    const TILES: [(usize, usize); 2];
    /// Registers in a sum.
    const SUMS: usize = 1;
    /// Whether all three are real: vector products of those get tiles for more shapes.
    const IS_REAL: bool = false;
    const IS_INTEGER: bool = false;

    /// One element of `b`, ready to multiply a register of `a` for that `part` of a sum.
    #[inline(always)]
    unsafe fn factor(b: *const u8, _part: usize) -> R {
        R::load(b, Self::SIZES[1])
    }
    /// One part at a time, so that a tile needs only one register for factors.
    unsafe fn step(sum: R, a: R, factor: R, part: usize) -> R;
    /// The term that [`Self::step`] adds.
    #[inline(always)]
    unsafe fn term(a: R, factor: R, part: usize) -> R {
        Self::step(R::zero(), a, factor, part)
    }
    /// What [`Self::finish`] needs to know of the epilogue: the signs with which two complex sums meet.
    #[inline(always)]
    unsafe fn signs(_: &Epilogue) -> R {
        R::zero()
    }
    /// Sums in the result's format. The second is used only if `c`'s elements are wider than `a`'s.
    #[inline(always)]
    unsafe fn finish(sum: Pair<R>, _signs: R) -> Pair<R> {
        sum
    }
}

/// Arithmetic of one type that can also multiply two registers lane by lane.
pub trait Lanewise<R: Register>: Arithmetic<R> {
    /// A register of `b`, as a factor for each lane.
    #[inline(always)]
    unsafe fn factors(b: R) -> Pair<R> {
        [b; 2]
    }
    /// Sums made with those factors, in the result's format.
    #[inline(always)]
    unsafe fn finish_lanes(sum: Pair<R>, signs: R) -> R {
        Self::finish(sum, signs)[0]
    }
}

/// Even lanes from `even`, odd lanes from `odd`.
#[inline(always)]
unsafe fn blend<R: Register>(even: R, odd: R, size: usize) -> R {
    let mask = in_even_lanes::<R>(u64::MAX, size);
    even.and(mask).xor(odd.and(mask.xor(repeated(u128::MAX))))
}

/// Real numbers of `S` bytes. With `PARTS` = 2, `a` is complex: each part is scaled alike.
pub struct Real<const S: usize, const PARTS: usize = 1>;

impl<R: Register, const S: usize, const PARTS: usize> Arithmetic<R> for Real<S, PARTS> {
    type Result = Floats<S, PARTS>;
    const SIZES: [usize; 3] = [PARTS * S, S, PARTS * S];
    const TILES: [(usize, usize); 2] = [(3, 4), (4, 6)];
    const IS_REAL: bool = PARTS == 1;

    #[inline(always)]
    unsafe fn step(sum: R, a: R, factor: R, _: usize) -> R {
        a.mul_add_floats(factor, sum, S)
    }
    #[inline(always)]
    unsafe fn term(a: R, factor: R, _: usize) -> R {
        a.mul_floats(factor, S)
    }
}

impl<R: Register, const S: usize> Lanewise<R> for Real<S> {}

/// Complex numbers with parts of `S` bytes. With `PARTS` = 1, `a` is real.
///
/// One sum collects `a` times the real parts of `b`, the other `a` times the imaginary parts.
/// They meet only at the end, so the inner loop has no shuffles.
pub struct Complex<const S: usize, const PARTS: usize = 2>;

impl<R: Register, const S: usize, const PARTS: usize> Arithmetic<R> for Complex<S, PARTS> {
    type Result = Floats<S, 2>;
    const SIZES: [usize; 3] = [PARTS * S, 2 * S, 2 * S];
    const TILES: [(usize, usize); 2] = [(3, 2), (3, 4)];
    const SUMS: usize = 2;

    #[inline(always)]
    unsafe fn factor(b: *const u8, part: usize) -> R {
        R::load(b.add(part * S), S)
    }
    #[inline(always)]
    unsafe fn step(sum: R, a: R, factor: R, _: usize) -> R {
        a.mul_add_floats(factor, sum, S)
    }
    #[inline(always)]
    unsafe fn signs(epilogue: &Epilogue) -> R {
        let both = const {
            let (plus, minus) = (
                Floats::<S, 2>::ONE as u128,
                Floats::<S, 2>::MINUS_ONE as u128,
            );
            &[minus | plus << (8 * S), plus | minus << (8 * S)]
        };
        let signs = &both[usize::from(epilogue.has(Epilogue::CONJUGATE_B))];
        R::load(std::ptr::from_ref(signs).cast(), 2 * S)
    }
    #[inline(always)]
    unsafe fn finish([by_real, by_imaginary]: Pair<R>, signs: R) -> Pair<R> {
        if PARTS == 1 {
            return by_real.zip(by_imaginary, S);
        }
        [by_imaginary.swap(S).mul_add_floats(signs, by_real, S); 2]
    }
}

impl<R: Register, const S: usize> Lanewise<R> for Complex<S> {
    #[inline(always)]
    unsafe fn factors(b: R) -> Pair<R> {
        [b, b.swap(S)]
    }
    #[inline(always)]
    unsafe fn finish_lanes([like_parts, unlike_parts]: Pair<R>, signs: R) -> R {
        let by_real = blend(like_parts, unlike_parts, S);
        let by_imaginary = blend(unlike_parts, like_parts, S);
        Self::finish([by_real, by_imaginary], signs)[0]
    }
}

/// Wrapping integers of `S` bytes.
///
/// No instruction set multiplies bytes, so they are multiplied as 16-bit lanes, the even and the odd
/// ones apart. Only AVX-512 multiplies 8 bytes. Elsewhere one sum collects the low halves' full products
/// and the other both cross terms, which one 32-bit multiply gives.
pub struct Integer<const S: usize>;

/// Whether a product of `size` bytes takes two multiplications.
const fn is_split<R: Register>(size: usize) -> bool {
    size == 1 || (size == 8 && !R::MULTIPLIES_8_BYTES)
}

impl<R: Register, const S: usize> Arithmetic<R> for Integer<S> {
    type Result = Integers<S>;
    const SIZES: [usize; 3] = [S; 3];
    const TILES: [(usize, usize); 2] = if is_split::<R>(S) {
        [(2, 2), (2, 4)]
    } else {
        [(2, 4), (4, 4)]
    };
    const SUMS: usize = if is_split::<R>(S) { 2 } else { 1 };
    const IS_INTEGER: bool = true;

    #[inline(always)]
    unsafe fn factor(b: *const u8, part: usize) -> R {
        let b = R::load(b, S);
        if (S, part) == (8, 1) { b.swap(4) } else { b }
    }
    #[inline(always)]
    unsafe fn step(sum: R, a: R, factor: R, part: usize) -> R {
        match (S, part) {
            _ if !is_split::<R>(S) => sum.add_integers(a.mul_integers(factor, S), S),
            (1, 0) => sum.add_integers(a.mul_integers(factor, 2), 2),
            (1, _) => sum.add_integers(blend(R::zero(), a, 1).mul_integers(factor, 2), 2),
            (_, 0) => sum.add_integers(a.mul_widening(factor), 8),
            _ => sum.add_integers(a.mul_integers(factor, 4), 4),
        }
    }
    #[inline(always)]
    unsafe fn finish(sum: Pair<R>, _signs: R) -> Pair<R> {
        [match S {
            1 => blend(sum[0], sum[1], 1),
            8 if is_split::<R>(S) => sum[0].add_integers(
                blend(R::zero(), sum[1].add_integers(sum[1].swap(4), 4), 4),
                8,
            ),
            _ => sum[0],
        }; 2]
    }
}

impl<R: Register, const S: usize> Lanewise<R> for Integer<S> {
    #[inline(always)]
    unsafe fn factors(b: R) -> Pair<R> {
        [b, b.swap(if S == 8 { 4 } else { 1 })]
    }
}

/// One integer in general registers, for the sizes that take a vector register two multiplications or more.
macro_rules! in_general_registers {
    ($($word:ty: $tile:expr),*) => {$(
        impl<const S: usize> Arithmetic<$word> for Integer<S> {
            type Result = Integers<S>;
            const SIZES: [usize; 3] = [S; 3];
            const TILES: [(usize, usize); 2] = [$tile; 2];
            const IS_INTEGER: bool = true;

            #[inline(always)]
            unsafe fn step(sum: $word, a: $word, factor: $word, _: usize) -> $word {
                sum.wrapping_add(a.wrapping_mul(factor))
            }
        }
    )*};
}
in_general_registers!(i64: (2, 2), i128: (2, 1));
