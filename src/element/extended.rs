//! Fortran's `real(10)`.

#[cfg(not(target_arch = "x86_64"))]
#[path = "extended/emulated.rs"]
mod arithmetic;
#[cfg(target_arch = "x86_64")]
#[path = "extended/x87.rs"]
mod arithmetic;

use super::quad::{Quad, soft};
use std::fmt;
use std::ops::Sub;

type Emulation = soft::SoftFloat<{ Extended::PRECISION }>;

/// An x87 80-bit number in 16 bytes: Fortran's `real(10)`.
///
/// Arithmetic is correctly rounded in the calling thread's rounding mode, and signals the IEEE
/// exceptions. The six bytes of padding are ignored.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Extended(u128);

impl Extended {
    pub(crate) const PRECISION: u32 = 64;
    const SIGN: u128 = 1 << 79;
    /// Unlike the IEEE formats, this one stores its leading bit.
    const LEADING_BIT: u64 = 1 << 63;

    /// The number that the low 80 bits encode.
    #[inline]
    pub const fn from_bits(bits: u128) -> Self {
        Self(bits & ((Self::SIGN << 1) - 1))
    }

    /// The encoding of this number, in the low 80 bits.
    #[inline]
    pub const fn to_bits(self) -> u128 {
        Self::from_bits(self.0).0
    }

    /// Rounds an integer.
    #[inline]
    pub fn from_i128(value: i128) -> Self {
        Self::narrowed(Emulation::run(|own| {
            own.scaled(value < 0, value.unsigned_abs(), 0)
        }))
    }

    /// The number with the value of a binary128 pattern that has at most 64 significant bits.
    #[inline]
    pub(crate) fn narrowed(quad: u128) -> Self {
        let leading = if soft::exponent_field(quad) == 0 {
            0
        } else {
            Self::LEADING_BIT
        };
        let fraction = (quad >> (Quad::PRECISION - Self::PRECISION)) as u64 & !Self::LEADING_BIT;
        Self(quad >> soft::FRACTION_BITS << 64 | u128::from(leading | fraction))
    }

    /// The binary128 pattern of the same value.
    #[inline]
    pub(crate) fn widened(self) -> u128 {
        let top = u128::from((self.0 >> 64) as u16) << soft::FRACTION_BITS;
        let significand = u128::from(self.0 as u64) << (Quad::PRECISION - Self::PRECISION);
        if soft::exponent_field(top) == 0 {
            // A stray leading bit lands in the exponent, which is how the x87 reads it too.
            top | significand
        } else if self.0 as u64 & Self::LEADING_BIT != 0 {
            top | significand & soft::FRACTION
        } else {
            // The x87 treats these encodings as signalling NaNs.
            soft::INFINITY | 1
        }
    }
}

impl From<f64> for Extended {
    #[inline]
    fn from(value: f64) -> Self {
        let bits = value.to_bits();
        let field = bits >> 52 & 0x7ff;
        if !(1..0x7ff).contains(&field) {
            return Self::narrowed(Quad::from(value).to_bits());
        }
        let top = (bits >> 63 << 15) + field + (soft::BIAS - (f64::MAX_EXP - 1)) as u64;
        Self(u128::from(top) << 64 | u128::from(bits << 11 | Self::LEADING_BIT))
    }
}

impl From<Extended> for Quad {
    #[inline]
    fn from(value: Extended) -> Self {
        Self::from_bits(value.widened())
    }
}

impl Sub for Extended {
    type Output = Self;

    #[inline]
    #[allow(clippy::suspicious_arithmetic_impl)]
    fn sub(self, other: Self) -> Self {
        self + Self(other.0 ^ Self::SIGN)
    }
}

/// As for `f64`, the two zeros are equal and a NaN equals nothing.
impl PartialEq for Extended {
    fn eq(&self, other: &Self) -> bool {
        Quad::from(*self) == Quad::from(*other)
    }
}

impl fmt::Debug for Extended {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        Quad::from(*self).fmt(f)
    }
}
