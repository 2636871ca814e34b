//! Wide floating-point numbers as fixed-point integers, with one scale for each line.

use crate::element::quad::soft::{self, BIAS, SPECIAL, SoftFloat};
use crate::element::{Extended, Quad};

/// The integers are held as signed digits of this many bits.
pub const DIGIT_BITS: u32 = 26;
/// Smaller magnitudes count as `2^-SMALLEST`, so that their products are normal in `real(8)`.
pub const SMALLEST: i64 = 510;

/// The bytes of one number.
pub type Words = [u64; 2];

/// The parts of an encoding. A normal number is `±high:low · 2^(field - BIAS - 127)`.
pub struct Fields {
    /// All ones for a negative number.
    sign: u64,
    field: i64,
    high: u64,
    low: u64,
}

/// A 16-byte floating-point format.
pub trait Format {
    const PRECISION: u32;
    /// The sign bit of the second word.
    const SIGN: u64;

    fn fields(bits: Words) -> Fields;

    /// Encodes what [`SoftFloat::nearest`] gives.
    fn rounded(negative: bool, magnitude: u128, scale: i32, inexact: &mut bool) -> u128;
}

impl Format for Quad {
    const PRECISION: u32 = Quad::PRECISION;
    const SIGN: u64 = 1 << 63;

    #[inline(always)]
    fn fields([low, high]: Words) -> Fields {
        const RAISE: u32 = 127 - soft::FRACTION_BITS;
        let field = (high >> (63 - RAISE)) as i64 & i64::from(SPECIAL);
        Fields {
            sign: (high as i64 >> 63) as u64,
            field,
            high: u64::from(field != 0) << 63 | high << RAISE | low >> (64 - RAISE),
            low: low << RAISE,
        }
    }

    #[inline(always)]
    fn rounded(negative: bool, magnitude: u128, scale: i32, inexact: &mut bool) -> u128 {
        SoftFloat::<{ Quad::PRECISION }>::nearest(negative, magnitude, scale, inexact)
    }
}

impl Format for Extended {
    const PRECISION: u32 = Extended::PRECISION;
    const SIGN: u64 = 1 << 15;

    #[inline(always)]
    fn fields([high, top]: Words) -> Fields {
        Fields {
            sign: (top >> 15 & 1).wrapping_neg(),
            field: top as i64 & i64::from(SPECIAL),
            high,
            low: 0,
        }
    }

    #[inline(always)]
    fn rounded(negative: bool, magnitude: u128, scale: i32, inexact: &mut bool) -> u128 {
        let quad =
            SoftFloat::<{ Extended::PRECISION }>::nearest(negative, magnitude, scale, inexact);
        Extended::narrowed(quad).to_bits()
    }
}

/// Which binary places the numbers of one line occupy.
#[derive(Clone, Copy)]
pub struct Span {
    /// The largest exponent field, or `SPECIAL` if some number is neither normal nor zero.
    top: i32,
    /// The exponent field that the lowest set bit would have on its own.
    bottom: i32,
}

impl Span {
    pub const EMPTY: Self = Self {
        top: 0,
        bottom: SPECIAL,
    };

    #[inline(always)]
    pub fn include<F: Format>(&mut self, values: &[Words]) {
        let Self {
            mut top,
            mut bottom,
        } = *self;
        for &value in values {
            let Fields {
                field, high, low, ..
            } = F::fields(value);
            let field = field as i32;
            let zeros = (u128::from(high) << 64 | u128::from(low)).trailing_zeros() as i32;
            let is_zero = (field == 0) & (high | low == 0);
            let has_leading_bit = (field != 0) & (high >> 63 != 0);
            top = top.max(if has_leading_bit | is_zero {
                field
            } else {
                SPECIAL
            });
            bottom = bottom.min(if is_zero {
                SPECIAL
            } else {
                field - 127 + zeros
            });
        }
        *self = Self { top, bottom };
    }

    /// Whether the line is free of infinities, NaNs and subnormals.
    #[inline(always)]
    pub fn is_regular(self) -> bool {
        self.top != SPECIAL
    }

    /// The width of the integers that hold the line exactly.
    #[inline(always)]
    pub fn width(self) -> u32 {
        (self.top + 1 - self.bottom).max(0) as u32
    }

    /// Every number of the line is below 2 to this power.
    #[inline(always)]
    pub fn exponent(self) -> i32 {
        if self.width() == 0 {
            0
        } else {
            self.top - BIAS + 1
        }
    }

    /// The absolute values in units of `2^exponent`, rounded down, but zero only for a zero.
    #[inline(always)]
    pub fn magnitudes<F: Format>(self, values: &[Words], magnitudes: &mut [f64]) {
        const HALF: i64 = f64::MAX_EXP as i64 - 2;
        for (magnitude, &value) in magnitudes.iter_mut().zip(values) {
            let Fields { field, high, .. } = F::fields(value);
            let exponent = HALF - (i64::from(self.top) - field).min(SMALLEST);
            let bits = (exponent as u64) << 52 | high << 1 >> 12;
            *magnitude = f64::from_bits(if field == 0 { 0 } else { bits });
        }
    }

    /// Digit `index` of each value in units of `2^(exponent - width)`, truncated towards zero.
    #[inline(always)]
    pub fn digits<F: Format>(self, values: &[Words], width: u32, index: usize, digits: &mut [i32]) {
        // Counts outside 0..64 give zero, as in the vector instructions that this becomes.
        #[inline(always)]
        fn shifted(word: u64, right: i64) -> u64 {
            let down = if (right as u64) < 64 {
                word >> right
            } else {
                0
            };
            down | if (-right as u64) < 64 {
                word << -right
            } else {
                0
            }
        }
        let offset =
            i64::from(self.top) + 128 - i64::from(width) + i64::from(DIGIT_BITS) * index as i64;
        for (digit, &value) in digits.iter_mut().zip(values) {
            let Fields {
                sign,
                field,
                high,
                low,
            } = F::fields(value);
            let places = offset - field;
            let magnitude =
                (shifted(low, places) | shifted(high, places - 64)) & ((1 << DIGIT_BITS) - 1);
            *digit = (magnitude ^ sign).wrapping_sub(sign) as i32;
        }
    }
}
