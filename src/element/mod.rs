//! Element types: Fortran's kinds, their promotion, and the types that Rust lacks.

mod convert;
pub(crate) mod extended;
pub(crate) mod quad;

pub use convert::{Converter, converter};
pub use extended::Extended;
pub use fmatmul_kernels::{Category, Kind};
pub use quad::Quad;

use num_complex::Complex;

/// Which bit holds the sign of a real number, or of each part of a complex one.
#[inline(always)]
pub fn sign_bit(kind: Kind) -> usize {
    match kind.part() {
        Kind::Real10 => 79,
        part => 8 * part.size() - 1,
    }
}

/// A type that [`matmul`](crate::matmul) can multiply.
///
/// | Rust | Fortran |
/// |---|---|
/// | `i8` to `i128`, `u8` to `u128` | `integer` and `unsigned`; sums wrap |
/// | `half::f16`, `half::bf16`, `f32`, `f64`, [`Extended`], [`Quad`] | `real` 2, 3, 4, 8, 10, 16 |
/// | `num_complex::Complex` of those | `complex` |
/// | `bool` | `logical(1)` |
pub trait Element: Copy + Default + sealed::Typed {}

pub(crate) mod sealed {
    /// Sealed, because the back ends trust `KIND` for the size and meaning of the bytes.
    pub trait Typed {
        const KIND: crate::element::Kind;
    }
}

macro_rules! elements {
    ($($type:ty => $kind:ident,)*) => {$(
        impl Element for $type {}
        impl sealed::Typed for $type {
            const KIND: Kind = Kind::$kind;
        }
        const _: () = assert!(size_of::<$type>() == Kind::$kind.size());
    )*};
}

elements! {
    i8 => Integer1, i16 => Integer2, i32 => Integer4, i64 => Integer8, i128 => Integer16,
    u8 => Unsigned1, u16 => Unsigned2, u32 => Unsigned4, u64 => Unsigned8, u128 => Unsigned16,
    half::f16 => Real2, half::bf16 => Real3, f32 => Real4, f64 => Real8,
    Extended => Real10, Quad => Real16,
    Complex<half::f16> => Complex2, Complex<half::bf16> => Complex3,
    Complex<f32> => Complex4, Complex<f64> => Complex8,
    Complex<Extended> => Complex10, Complex<Quad> => Complex16,
    bool => Logical1,
}
