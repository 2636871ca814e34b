//! Conversion of a strided line of scalars from one kind to another.

use super::{Extended, Kind, Quad};
use crate::host::float_env::{Exception, Modes, Rounding};
use half::{bf16, f16};

/// Converts `len` scalars: `(from, from_stride, to, to_stride, len)`, strides in bytes.
/// Both lines must be valid and must not overlap; neither need be aligned.
pub type Converter = unsafe fn(*const u8, isize, *mut u8, isize, usize);

/// Any scalar, exactly. Inlining removes this step from every converter.
#[derive(Clone, Copy)]
enum Value {
    Signed(i128),
    Unsigned(u128),
    Double(f64),
    Extended(Extended),
    Quad(Quad),
}

trait Source: Copy {
    fn value(self) -> Value;
}

trait Target: Copy {
    fn from_value(value: Value) -> Self;
}

macro_rules! sources {
    ($variant:ident: $($type:ty),*) => {$(
        impl Source for $type {
            #[inline(always)]
            fn value(self) -> Value {
                Value::$variant(self.into())
            }
        }
    )*};
}
sources!(Signed: i8, i16, i32, i64, i128);
sources!(Unsigned: u8, u16, u32, u64, u128);
sources!(Double: f32, f64);
sources!(Extended: Extended);
sources!(Quad: Quad);

macro_rules! primitive_targets {
    ($($type:ty),*) => {$(
        impl Target for $type {
            #[inline(always)]
            fn from_value(value: Value) -> Self {
                match value {
                    Value::Signed(x) => x as Self,
                    Value::Unsigned(x) => x as Self,
                    Value::Double(x) => x as Self,
                    _ => unreachable!("no product narrows a wide real"),
                }
            }
        }
    )*};
}
primitive_targets!(i8, i16, i32, i64, i128, f32, f64);

macro_rules! wide_targets {
    ($($type:ty: $($variant:ident),*;)*) => {$(
        impl Target for $type {
            #[inline(always)]
            fn from_value(value: Value) -> Self {
                #[allow(unreachable_patterns, clippy::useless_conversion)]
                match value {
                    Value::Signed(x) => Self::from_i128(x),
                    // Both halves are exact, so the sum is the only rounding.
                    Value::Unsigned(x) => {
                        Self::from_i128((x >> 64) as i128) * Self::from(2f64.powi(64))
                            + Self::from_i128(i128::from(x as u64))
                    }
                    Value::Double(x) => x.into(),
                    $(Value::$variant(x) => x.into(),)*
                    _ => unreachable!("no product narrows a wide real"),
                }
            }
        }
    )*};
}
wide_targets!(Extended: Extended; Quad: Extended, Quad;);

macro_rules! halves {
    ($($type:ty),*) => {$(
        impl Source for $type {
            #[inline(always)]
            fn value(self) -> Value {
                Value::Double(self.to_f32_const().into())
            }
        }

        impl Target for $type {
            #[inline(always)]
            fn from_value(value: Value) -> Self {
                const SMALLEST: f64 = <$type>::MIN_POSITIVE.to_f64_const();
                const LARGEST: f64 = <$type>::MAX.to_f64_const();
                let x = f64::from_value(value);
                Self::from_f64_const(round_to_format(x, Self::MANTISSA_DIGITS, SMALLEST, LARGEST))
            }
        }
    )*};
}
halves!(f16, bf16);

/// Rounds to a shorter format as hardware would: in the caller's mode, with the IEEE exceptions.
#[inline]
fn round_to_format(x: f64, digits: u32, smallest_normal: f64, largest: f64) -> f64 {
    let binade = x.to_bits() & f64::INFINITY.to_bits();
    if binade == f64::INFINITY.to_bits() {
        return x;
    }
    // Adding a number whose last bit is the short format's makes the hardware do the rounding.
    let shift = u64::from(f64::MANTISSA_DIGITS - digits) << 52;
    let binade = binade.clamp(
        smallest_normal.to_bits(),
        largest.to_bits() & f64::INFINITY.to_bits(),
    );
    let anchor = f64::from_bits(binade + shift).copysign(x);
    let rounded = ((x + anchor) - anchor).copysign(x);
    if rounded.abs() > largest {
        Exception::Overflow.signal();
        let saturates = match Modes::current().rounding() {
            Rounding::Nearest => false,
            Rounding::Down => x > 0.0,
            Rounding::Up => x < 0.0,
            Rounding::TowardZero => true,
        };
        return if saturates { largest } else { f64::INFINITY }.copysign(x);
    }
    if rounded.abs() < smallest_normal && rounded != x {
        Exception::Underflow.signal();
    }
    rounded
}

/// A logical as a target: any non-zero source becomes 1.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Truth<T>(T);

impl<T: Target> Target for Truth<T> {
    #[inline(always)]
    fn from_value(value: Value) -> Self {
        let truth = !matches!(value, Value::Signed(0));
        Self(T::from_value(Value::Signed(truth.into())))
    }
}

unsafe fn convert<S: Source, T: Target>(
    from: *const u8,
    from_stride: isize,
    to: *mut u8,
    to_stride: isize,
    len: usize,
) {
    let run = |from_stride: isize, to_stride: isize| {
        for i in 0..len as isize {
            // SAFETY: the caller vouches for `len` elements on both lines.
            unsafe {
                let source = from.offset(i * from_stride).cast::<S>().read_unaligned();
                let target = to.offset(i * to_stride).cast::<T>();
                target.write_unaligned(T::from_value(source.value()));
            }
        }
    };
    // Constant strides let the compiler vectorise the common case.
    let dense = (size_of::<S>() as isize, size_of::<T>() as isize);
    if (from_stride, to_stride) == dense {
        run(dense.0, dense.1);
    } else {
        run(from_stride, to_stride);
    }
}

/// The converter between two kinds that are not complex.
///
/// # Panics
/// If no product needs that conversion.
pub fn converter(from: Kind, to: Kind) -> Converter {
    macro_rules! pairs {
        ($($sources:tt => [$($to:ident: $target:ty),*];)*) => {
            $($(pairs!(@into $to, $target, $sources);)*)*
        };
        (@into $to:ident, $target:ty, [$($from:ident: $source:ty),*]) => {
            if to.signed() == Kind::$to {
                match from {
                    $(Kind::$from => return convert::<$source, $target>,)*
                    _ => {}
                }
            }
        };
    }
    pairs! {
        [Integer1: i8, Integer2: i16, Integer4: i32, Integer8: i64, Integer16: i128,
         Unsigned1: u8, Unsigned2: u16, Unsigned4: u32, Unsigned8: u64, Unsigned16: u128]
            => [Real4: f32, Real8: f64, Integer1: i8, Integer2: i16, Integer4: i32, Integer8: i64,
                Integer16: i128, Real10: Extended, Real16: Quad];
        [Real2: f16, Real3: bf16, Real4: f32, Real8: f64]
            => [Real4: f32, Real8: f64, Real10: Extended, Real16: Quad];
        [Real4: f32, Real8: f64] => [Real2: f16, Real3: bf16];
        [Real10: Extended] => [Real10: Extended, Real16: Quad];
        [Real16: Quad] => [Real16: Quad];
        [Logical1: i8, Logical2: i16, Logical4: i32, Logical8: i64]
            => [Logical1: Truth<i8>, Logical2: Truth<i16>, Logical4: Truth<i32>,
                Logical8: Truth<i64>];
    }
    unreachable!("no product converts {from} to {to}")
}
