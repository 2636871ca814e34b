//! Fortran's `real(16)`.

mod running;
pub(crate) mod soft;

use num_complex::Complex;
use running::{Term, add_usual_products};
use soft::{BIAS, FRACTION_BITS, INFINITY, SIGN};
use std::fmt;
use std::ops::{Add, Mul, Sub};

type SoftQuad = soft::SoftFloat<{ Quad::PRECISION }>;

/// An IEEE binary128 number: Fortran's `real(16)`.
///
/// Arithmetic is correctly rounded in the calling thread's rounding mode, and signals the IEEE
/// exceptions.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Quad(u128);

impl Quad {
    pub(crate) const PRECISION: u32 = 113;

    /// The number with this encoding.
    #[inline]
    pub const fn from_bits(bits: u128) -> Self {
        Self(bits)
    }

    /// The encoding of this number.
    #[inline]
    pub const fn to_bits(self) -> u128 {
        self.0
    }

    /// Rounds an integer.
    #[inline]
    pub fn from_i128(value: i128) -> Self {
        Self(SoftQuad::run(|own| {
            own.scaled(value < 0, value.unsigned_abs(), 0)
        }))
    }

    /// Adds `len` products to `sum` in order, rounding each product and each sum.
    ///
    /// # Safety
    /// `x` and `y` each lead to `len` readable values, their strides in bytes apart.
    pub(crate) unsafe fn add_products(
        sum: Self,
        x: *const u8,
        x_stride: isize,
        y: *const u8,
        y_stride: isize,
        len: usize,
    ) -> Self {
        // SAFETY: the caller's promise.
        let mut pairs = unsafe { pairs(x, x_stride, y, y_stride, len) };
        let mut sum = sum.0;
        SoftQuad::run(|own| {
            while let Some((x, y)) = add_usual_products::<Term>(own, &mut sum, &mut pairs) {
                sum = own.add_product(sum, x, y);
            }
        });
        Self(sum)
    }

    /// As [`Self::add_products`], with `(ac - bd, ad + bc)` for the product.
    ///
    /// # Safety
    /// As for [`Self::add_products`].
    pub(crate) unsafe fn add_complex_products(
        sum: Complex<Self>,
        x: *const u8,
        x_stride: isize,
        y: *const u8,
        y_stride: isize,
        len: usize,
    ) -> Complex<Self> {
        // SAFETY: the caller's promise.
        let mut pairs = unsafe { pairs(x, x_stride, y, y_stride, len) };
        let mut sum = Complex::new(sum.re.0, sum.im.0);
        SoftQuad::run(|own| {
            while let Some((x, y)) = add_usual_products::<Complex<Term>>(own, &mut sum, &mut pairs)
            {
                sum = own.add_complex_product(sum, x, y);
            }
        });
        Complex::new(Self(sum.re), Self(sum.im))
    }
}

/// The values along two strided lines.
///
/// # Safety
/// While the iterator lives, `x` and `y` each lead to `len` readable values.
#[inline(always)]
pub(super) unsafe fn pairs<T: Copy>(
    x: *const u8,
    x_stride: isize,
    y: *const u8,
    y_stride: isize,
    len: usize,
) -> impl Iterator<Item = (T, T)> {
    // SAFETY: the caller's promise.
    let read =
        |line: *const u8, offset| unsafe { line.offset(offset).cast::<T>().read_unaligned() };
    (0..len as isize).map(move |i| (read(x, i * x_stride), read(y, i * y_stride)))
}

impl From<f64> for Quad {
    #[inline]
    fn from(value: f64) -> Self {
        const SOURCE_FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
        const REBIAS: i32 = BIAS - (f64::MAX_EXP - 1);
        let bits = value.to_bits();
        let sign = u128::from(bits >> 63) << 127;
        let magnitude = u128::from(bits << 1 >> 1) << (FRACTION_BITS - SOURCE_FRACTION_BITS);
        let magnitude = match soft::exponent_field(magnitude) {
            0 if magnitude == 0 => 0,
            0 => {
                let (field, significand) = soft::normalized(magnitude);
                ((field + REBIAS) as u128) << FRACTION_BITS
                    | significand << 1 >> (128 - FRACTION_BITS)
            }
            0x7ff => magnitude | INFINITY,
            _ => magnitude + ((REBIAS as u128) << FRACTION_BITS),
        };
        Self(sign | magnitude)
    }
}

impl Add for Quad {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(SoftQuad::run(|own| own.add(self.0, other.0)))
    }
}

impl Sub for Quad {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(SoftQuad::run(|own| own.add(self.0, other.0 ^ SIGN)))
    }
}

impl Mul for Quad {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self(SoftQuad::run(|own| own.multiply(self.0, other.0)))
    }
}

/// As for `f64`, the two zeros are equal and a NaN equals nothing.
impl PartialEq for Quad {
    fn eq(&self, other: &Self) -> bool {
        (self.0 == other.0 && !soft::is_nan(self.0)) || (self.0 | other.0) & !SIGN == 0
    }
}

/// The exact value in hexadecimal, as C's `%a` prints it.
impl fmt::Debug for Quad {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let sign = if self.0 & SIGN == 0 { "" } else { "-" };
        let fraction = self.0 & soft::FRACTION;
        match soft::exponent_field(self.0) {
            soft::SPECIAL if fraction != 0 => write!(f, "NaN"),
            soft::SPECIAL => write!(f, "{sign}inf"),
            0 if fraction == 0 => write!(f, "{sign}0x0p+0"),
            0 => write!(f, "{sign}0x0.{fraction:028x}p{:+}", 1 - BIAS),
            field => write!(f, "{sign}0x1.{fraction:028x}p{:+}", field - BIAS),
        }
    }
}
