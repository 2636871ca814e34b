//! Correctly rounded arithmetic on binary128 bit patterns.
//!
//! Rust's own quad routines ignore the rounding mode and raise no flags. The x87 format has the
//! same exponents, so its values are the patterns with a 64-bit significand, and the same code
//! serves it with `PRECISION = 64`.

use crate::host::float_env::{Exception, Modes, Rounding};
use num_complex::Complex;
use std::hint::select_unpredictable;

pub const SIGN: u128 = 1 << 127;
pub const FRACTION_BITS: u32 = 112;
pub const FRACTION: u128 = (1 << FRACTION_BITS) - 1;
pub const BIAS: i32 = 16383;
/// The exponent field of infinities and NaNs.
pub const SPECIAL: i32 = 0x7fff;
pub const INFINITY: u128 = (SPECIAL as u128) << FRACTION_BITS;
const QUIET: u128 = 1 << (FRACTION_BITS - 1);
pub const NAN: u128 = INFINITY | QUIET;

/// Where the leading bit stands before rounding. The bit above takes the carry.
const LEADING: u32 = 126;
/// Each architecture's own quad routines follow its hardware here.
const TINY_BEFORE_ROUNDING: bool = cfg!(target_arch = "aarch64");

#[inline(always)]
pub fn exponent_field(x: u128) -> i32 {
    (x >> FRACTION_BITS) as i32 & SPECIAL
}

#[inline(always)]
pub fn is_nan(x: u128) -> bool {
    x & !SIGN > INFINITY
}

/// Whether an exponent field is that of a normal number.
#[inline(always)]
pub fn is_normal(field: i32) -> bool {
    (1..SPECIAL).contains(&field)
}

/// The significand of a normal number, with its leading bit at bit 127.
#[inline(always)]
pub fn significand(x: u128) -> u128 {
    x << (127 - FRACTION_BITS) | SIGN
}

/// The exponent and [`significand`] of any finite number but zero.
pub fn normalized(x: u128) -> (i32, u128) {
    match exponent_field(x) {
        0 => {
            let fraction = x << (128 - FRACTION_BITS);
            let zeros = fraction.leading_zeros();
            (-(zeros as i32), fraction << zeros)
        }
        field => (field, significand(x)),
    }
}

/// Shifts right, and sets the last bit if anything was lost. `x` is below 2¹²⁷ and not zero.
#[inline(always)]
fn shift_sticky(x: u128, places: u32) -> u128 {
    x >> places.min(127) | u128::from(x.trailing_zeros() < places)
}

/// The upper half of `x * y`, with the last bit set if the lower half is not zero.
#[inline(always)]
pub fn multiply_sticky(x: u128, y: u128) -> u128 {
    let halves = |v: u128| (v >> 64, u128::from(v as u64));
    let ((x1, x0), (y1, y0)) = (halves(x), halves(y));
    let (carry, lowest) = halves(x0 * y0);
    let (first_carry, middle) = halves(x1 * y0 + carry);
    let (second_carry, middle) = halves(x0 * y1 + middle);
    (x1 * y1 + first_carry + second_carry) | u128::from(middle | lowest != 0)
}

/// A run of operations in one rounding direction, and the inexactness that it has yet to signal.
pub struct SoftFloat<const PRECISION: u32> {
    rounding: Rounding,
    /// What to add before truncating a positive and a negative number.
    increments: [u64; 2],
    /// 1 if ties go to even.
    ties: u64,
    /// Not zero once some result was rounded.
    lost: u64,
}

impl<const PRECISION: u32> SoftFloat<PRECISION> {
    const GUARD_BITS: u32 = LEADING + 1 - PRECISION;
    const GUARD: u64 = (1 << Self::GUARD_BITS) - 1;
    const UNUSED_BITS: u32 = FRACTION_BITS + 1 - PRECISION;

    /// Runs `work` in the caller's rounding mode.
    #[inline(always)]
    pub fn run<R>(work: impl FnOnce(&mut Self) -> R) -> R {
        let rounding = Modes::current().rounding();
        let mut arithmetic = Self::new(rounding);
        let result = work(&mut arithmetic);
        if arithmetic.lost != 0 {
            Exception::Inexact.signal();
        }
        result
    }

    #[inline(always)]
    fn new(rounding: Rounding) -> Self {
        let increments = match rounding {
            Rounding::Nearest => [Self::GUARD / 2; 2],
            Rounding::Up => [Self::GUARD, 0],
            Rounding::Down => [0, Self::GUARD],
            Rounding::TowardZero => [0; 2],
        };
        let ties = u64::from(rounding == Rounding::Nearest);
        Self {
            rounding,
            increments,
            ties,
            lost: 0,
        }
    }

    #[inline(always)]
    pub fn multiply(&mut self, x: u128, y: u128) -> u128 {
        let (x_field, y_field) = (exponent_field(x), exponent_field(y));
        if is_normal(x_field) && is_normal(y_field) {
            self.multiply_finite(
                (x ^ y) & SIGN,
                (x_field, significand(x)),
                (y_field, significand(y)),
            )
        } else {
            Self::multiply_unusual(x, y)
        }
    }

    #[inline(always)]
    fn multiply_finite(&mut self, sign: u128, x: (i32, u128), y: (i32, u128)) -> u128 {
        let product = multiply_sticky(x.1, y.1 >> 1);
        let carried = product >> LEADING != 0;
        let product = select_unpredictable(carried, product, product << 1);
        self.round(sign, x.0 + y.0 - BIAS + i32::from(carried), product)
    }

    #[inline(never)]
    fn multiply_unusual(x: u128, y: u128) -> u128 {
        let sign = (x ^ y) & SIGN;
        let (smaller, larger) = ((x & !SIGN).min(y & !SIGN), (x & !SIGN).max(y & !SIGN));
        match (smaller, larger) {
            (0, ..INFINITY) => sign,
            (0, INFINITY) => invalid(),
            (_, INFINITY) => sign | INFINITY,
            (_, ..INFINITY) => {
                Self::run(|own| own.multiply_finite(sign, normalized(x), normalized(y)))
            }
            _ => propagate_nan(x, y),
        }
    }

    #[inline(always)]
    pub fn add(&mut self, x: u128, y: u128) -> u128 {
        let (large, small) = select_unpredictable(x << 1 < y << 1, (y, x), (x, y));
        let (large_field, small_field) = (exponent_field(large), exponent_field(small));
        if large_field == SPECIAL || small_field == 0 {
            return Self::add_unusual(self.rounding, large, small);
        }
        let magnitudes = [
            (large_field, significand(large)),
            (small_field, significand(small)),
        ];
        self.add_finite(large & SIGN, (x ^ y) & SIGN != 0, magnitudes)
    }

    #[inline(always)]
    fn add_finite(&mut self, sign: u128, opposed: bool, [large, small]: [(i32, u128); 2]) -> u128 {
        let aligned = shift_sticky(small.1 >> 2, (large.0 - small.0) as u32);
        let sum = (large.1 >> 2).wrapping_add(select_unpredictable(
            opposed,
            aligned.wrapping_neg(),
            aligned,
        ));
        if sum == 0 {
            return cancelled(self.rounding);
        }
        let shift = sum.leading_zeros() - 1;
        self.round(sign, large.0 + 1 - shift as i32, sum << shift)
    }

    #[inline(never)]
    fn add_unusual(rounding: Rounding, large: u128, small: u128) -> u128 {
        let opposed = (large ^ small) & SIGN != 0;
        match (small & !SIGN, large & !SIGN) {
            (0, 0) if opposed => cancelled(rounding),
            (INFINITY, INFINITY) if opposed => invalid(),
            (0, ..INFINITY) | (_, INFINITY) => large,
            (_, ..INFINITY) => Self::run(|own| {
                own.add_finite(
                    large & SIGN,
                    opposed,
                    [normalized(large), normalized(small)],
                )
            }),
            _ => propagate_nan(large, small),
        }
    }

    /// The nearest number, in the rounding direction, to `±magnitude · 2^scale`.
    #[inline(always)]
    pub fn scaled(&mut self, negative: bool, magnitude: u128, scale: i32) -> u128 {
        let sign = u128::from(negative) << 127;
        if magnitude == 0 {
            return sign;
        }
        let zeros = magnitude.leading_zeros();
        let leading = magnitude << zeros;
        self.round(
            sign,
            BIAS + 127 - zeros as i32 + scale,
            leading >> 1 | leading & 1,
        )
    }

    /// Rounds `±magnitude · 2^scale` to nearest, and sets `inexact` instead of signalling.
    /// `magnitude` has its leading bit at bit 127 or is zero, and the result is not subnormal.
    #[inline(always)]
    pub fn nearest(negative: bool, magnitude: u128, scale: i32, inexact: &mut bool) -> u128 {
        if magnitude == 0 {
            return 0;
        }
        let mut own = Self::new(Rounding::Nearest);
        let sign = u128::from(negative) << 127;
        let rounded = own.round(sign, BIAS + 127 + scale, magnitude >> 1 | magnitude & 1);
        *inexact |= own.lost != 0;
        rounded
    }

    /// Drops the guard bits of `value`.
    #[inline(always)]
    fn shorten(&mut self, sign: u128, value: u128) -> u128 {
        self.lost |= value as u64 & Self::GUARD;
        let odd = (value >> Self::GUARD_BITS) as u64 & self.ties;
        let increment = select_unpredictable(sign == 0, self.increments[0], self.increments[1]);
        (value + u128::from(increment + odd)) >> Self::GUARD_BITS << Self::UNUSED_BITS
    }

    /// Encodes `value`, which has its leading bit at [`LEADING`] and a sticky last bit.
    #[inline(always)]
    fn round(&mut self, sign: u128, field: i32, value: u128) -> u128 {
        if !(1..SPECIAL - 1).contains(&field) {
            return Self::round_extreme(sign, field, value);
        }
        // The leading bit, and a carry out of it, add themselves to the exponent.
        sign | ((((field - 1) as u128) << FRACTION_BITS) + self.shorten(sign, value))
    }

    #[cold]
    fn round_extreme(sign: u128, field: i32, value: u128) -> u128 {
        Self::run(|own| {
            let rounded = own.shorten(sign, value);
            let rounded_field = field + (rounded >> (FRACTION_BITS + 1)) as i32;
            if rounded_field >= SPECIAL {
                Exception::Overflow.signal();
                let truncates = own.increments[usize::from(sign != 0)] == 0;
                return sign | (INFINITY - (u128::from(truncates) << Self::UNUSED_BITS));
            }
            if field > 0 {
                return sign | ((((field - 1) as u128) << FRACTION_BITS) + rounded);
            }
            let subnormal = shift_sticky(value, (1 - field) as u32);
            if subnormal as u64 & Self::GUARD != 0 && (TINY_BEFORE_ROUNDING || rounded_field < 1) {
                Exception::Underflow.signal();
            }
            sign | own.shorten(sign, subnormal)
        })
    }

    /// `sum + x * y`, with both roundings.
    #[inline(always)]
    pub fn add_product(&mut self, sum: u128, x: u128, y: u128) -> u128 {
        let product = self.multiply(x, y);
        self.add(sum, product)
    }

    /// As [`Self::add_product`], with `(ac - bd, ad + bc)` for the product.
    pub fn add_complex_product(
        &mut self,
        sum: Complex<u128>,
        x: Complex<u128>,
        y: Complex<u128>,
    ) -> Complex<u128> {
        let (minus_bd, bc) = (self.multiply(x.im, y.im) ^ SIGN, self.multiply(x.im, y.re));
        let (re, im) = (
            self.add_product(minus_bd, x.re, y.re),
            self.add_product(bc, x.re, y.im),
        );
        Complex::new(self.add(sum.re, re), self.add(sum.im, im))
    }

    #[inline(always)]
    pub fn rounds_to_nearest(&self) -> bool {
        self.rounding == Rounding::Nearest
    }

    /// Records a rounding made elsewhere, unless `lost` is zero.
    #[inline(always)]
    pub fn note_loss(&mut self, lost: u64) {
        self.lost |= lost;
    }
}

/// The zero that `x - x` gives.
#[inline(always)]
fn cancelled(rounding: Rounding) -> u128 {
    if rounding == Rounding::Down { SIGN } else { 0 }
}

fn invalid() -> u128 {
    Exception::Invalid.signal();
    NAN
}

fn propagate_nan(x: u128, y: u128) -> u128 {
    if [x, y].iter().any(|&v| is_nan(v) && v & QUIET == 0) {
        Exception::Invalid.signal();
    }
    QUIET | if is_nan(x) { x } else { y }
}
