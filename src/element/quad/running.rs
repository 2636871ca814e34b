//! Sums of `real(16)` products that stay unpacked between steps.
//!
//! This gives the bits of [`soft`](super::soft) in about half the instructions, by serving only
//! the usual case: rounding to nearest, far from overflow and underflow.

use super::SoftQuad;
use super::soft::{self, BIAS, SIGN, SPECIAL, exponent_field, is_normal};
use num_complex::Complex;
use std::hint::select_unpredictable;

/// Where a sum has its leading bit. A product may have it one place lower.
const LEADING: u32 = 124;
const GUARD_BITS: u32 = LEADING - soft::FRACTION_BITS;
/// No sum of terms this far inside the exponent range can leave it: cancellation takes at most
/// 113 binades, and growth fewer.
const MARGIN: i32 = 256;

/// The number `value · 2^(field - BIAS - LEADING)`, which has at most 113 significant bits.
#[derive(Clone, Copy)]
pub struct Term {
    value: i128,
    field: i32,
}

/// A real or complex sum in progress. Each step sets bits of `lost` if it was inexact.
pub trait Running: Copy {
    type Bits: Copy;

    fn unpack(bits: Self::Bits) -> Option<Self>;
    fn pack(self, arithmetic: &mut SoftQuad) -> Self::Bits;
    fn product(x: Self::Bits, y: Self::Bits, lost: &mut u64) -> Option<Self>;
    fn plus(self, other: Self, lost: &mut u64) -> Self;
}

/// Adds products to `sum` for as long as they are usual, and returns the first pair that is not.
#[inline(always)]
pub fn add_usual_products<T: Running>(
    arithmetic: &mut SoftQuad,
    sum: &mut T::Bits,
    pairs: &mut impl Iterator<Item = (T::Bits, T::Bits)>,
) -> Option<(T::Bits, T::Bits)> {
    let (true, Some(mut running)) = (arithmetic.rounds_to_nearest(), T::unpack(*sum)) else {
        return pairs.next();
    };
    let mut lost = 0;
    let unusual = loop {
        let Some((x, y)) = pairs.next() else {
            break None;
        };
        let Some(product) = T::product(x, y, &mut lost) else {
            break Some((x, y));
        };
        running = running.plus(product, &mut lost);
    };
    arithmetic.note_loss(lost);
    *sum = running.pack(arithmetic);
    unusual
}

impl Term {
    /// Stands for both zeros: a sum that does not start as -0 never becomes it.
    const ZERO: Self = Self {
        value: 0,
        field: -SPECIAL,
    };

    #[inline(always)]
    fn signed(sign_of: u128, magnitude: i128, field: i32) -> Option<Self> {
        let sign = sign_of as i128 >> 127;
        (MARGIN..SPECIAL - MARGIN).contains(&field).then_some(Self {
            value: (magnitude ^ sign) - sign,
            field,
        })
    }
}

/// Rounds to a multiple of `unit`, ties to even. Two's complement makes that right for both signs.
#[inline(always)]
fn round(value: i128, unit: u64, lost: &mut u64) -> i128 {
    let guard = unit - 1;
    *lost |= value as u64 & guard;
    let odd = u64::from(value as u64 & unit != 0);
    (value + i128::from(guard / 2 + odd)) & !i128::from(guard)
}

impl Running for Term {
    type Bits = u128;

    #[inline(always)]
    fn unpack(bits: u128) -> Option<Self> {
        if bits == 0 {
            return Some(Self::ZERO);
        }
        Self::signed(
            bits,
            (soft::significand(bits) >> (127 - LEADING)) as i128,
            exponent_field(bits),
        )
    }

    #[inline(always)]
    fn pack(self, arithmetic: &mut SoftQuad) -> u128 {
        arithmetic.scaled(
            self.value < 0,
            self.value.unsigned_abs(),
            self.field - BIAS - LEADING as i32,
        )
    }

    #[inline(always)]
    fn product(x: u128, y: u128, lost: &mut u64) -> Option<Self> {
        let (x_field, y_field) = (exponent_field(x), exponent_field(y));
        if !is_normal(x_field) || !is_normal(y_field) {
            let is_zero =
                (x & !SIGN == 0 || y & !SIGN == 0) && x_field != SPECIAL && y_field != SPECIAL;
            return is_zero.then_some(Self::ZERO);
        }
        let exact = soft::multiply_sticky(
            soft::significand(x),
            soft::significand(y) >> (127 - LEADING),
        );
        let unit = (1 + (exact >> LEADING) as u64) << (GUARD_BITS - 1);
        Self::signed(
            x ^ y,
            round(exact as i128, unit, lost),
            x_field + y_field - BIAS + 1,
        )
    }

    #[inline(always)]
    fn plus(self, other: Self, lost: &mut u64) -> Self {
        let (large, small) =
            select_unpredictable(self.field < other.field, (other, self), (self, other));
        let places = (large.field - small.field) as u32;
        let aligned = if places < 64 {
            small.value >> places | i128::from(small.value as u64 & !(u64::MAX << places) != 0)
        } else if small.value == 0 {
            return large;
        } else {
            small.value >> places.min(127) | i128::from(small.value.trailing_zeros() < places)
        };
        // Two places up, even a sum that carried is normalised by a shift to the left.
        let sum = large.value + aligned;
        let unsigned = sum ^ sum >> 127;
        let (raised, zeros) = if unsigned >> 64 != 0 {
            let zeros = ((unsigned >> 64) as u64).leading_zeros();
            (sum << ((zeros - 1) % 64), zeros)
        } else if sum == 0 {
            return Self::ZERO;
        } else {
            (
                sum << (unsigned.leading_zeros() - 1),
                unsigned.leading_zeros(),
            )
        };
        let value = raised >> (126 - LEADING) | i128::from(raised & 3 != 0);
        Self {
            value: round(value, 1 << GUARD_BITS, lost),
            field: large.field + (127 - LEADING) as i32 - zeros as i32,
        }
    }
}

impl Running for Complex<Term> {
    type Bits = Complex<u128>;

    #[inline(always)]
    fn unpack(bits: Self::Bits) -> Option<Self> {
        Some(Self::new(Term::unpack(bits.re)?, Term::unpack(bits.im)?))
    }

    #[inline(always)]
    fn pack(self, arithmetic: &mut SoftQuad) -> Self::Bits {
        Complex::new(self.re.pack(arithmetic), self.im.pack(arithmetic))
    }

    #[inline(always)]
    fn product(x: Self::Bits, y: Self::Bits, lost: &mut u64) -> Option<Self> {
        let re =
            Term::product(x.re, y.re, lost)?.plus(Term::product(x.im ^ SIGN, y.im, lost)?, lost);
        let im = Term::product(x.re, y.im, lost)?.plus(Term::product(x.im, y.re, lost)?, lost);
        Some(Self::new(re, im))
    }

    #[inline(always)]
    fn plus(self, other: Self, lost: &mut u64) -> Self {
        Self::new(self.re.plus(other.re, lost), self.im.plus(other.im, lost))
    }
}
