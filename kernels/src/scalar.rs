//! Single real numbers and integers, and how an operand of a lower kind becomes one.

use std::arch::asm;

/// A type in which sums are kept, one to a register.
pub trait Scalar: Copy + Default + 'static {
    /// Sums for each dot product, which take turns so that none waits for an addition.
    const CHAINS: usize;
    /// The most dot products that have registers at a time.
    const HEIGHT: usize;

    fn add(self, other: Self) -> Self;
    fn multiply(self, other: Self) -> Self;
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Scalar for $type {
            const CHAINS: usize = 1;
            const HEIGHT: usize = if size_of::<$type>() == 16 { 1 } else { 4 };

            #[inline(always)]
            fn add(self, other: Self) -> Self {
                self.wrapping_add(other)
            }
            #[inline(always)]
            fn multiply(self, other: Self) -> Self {
                self.wrapping_mul(other)
            }
        }
    )*};
}
integers!(i8, i16, i32, i64, i128);

macro_rules! reals {
    ($($type:ty),*) => {$(
        impl Scalar for $type {
            const CHAINS: usize = 2;
            const HEIGHT: usize = 4;

            /// The compiler must not pair sums into a vector: its spare lanes could raise a flag.
            #[inline(always)]
            fn add(self, other: Self) -> Self {
                let mut sum = self + other;
                // SAFETY: no instruction.
                unsafe {
                    #[cfg(target_arch = "x86_64")]
                    asm!("/* {} */", inout(xmm_reg) sum, options(pure, nomem, nostack, preserves_flags));
                    #[cfg(target_arch = "aarch64")]
                    asm!("/* {:v} */", inout(vreg) sum, options(pure, nomem, nostack, preserves_flags));
                }
                sum
            }
            #[inline(always)]
            fn multiply(self, other: Self) -> Self {
                self * other
            }
        }
    )*};
}
reals!(f32, f64);

/// An operand's type, in a product of type `T`.
pub trait Promotes<T>: Copy + 'static {
    fn promote(self) -> T;

    /// # Safety
    /// `from` must be valid for reading, at any alignment.
    #[inline(always)]
    unsafe fn read(from: *const u8) -> T {
        // SAFETY: the caller's promise.
        unsafe { from.cast::<Self>().read_unaligned() }.promote()
    }
}

macro_rules! promotions {
    ($($to:ty: $($from:ty),*;)*) => {$($(
        impl Promotes<$to> for $from {
            #[inline(always)]
            fn promote(self) -> $to {
                self as $to
            }
        }
    )*)*};
}
promotions! {
    i8: i8;
    i16: i8, i16;
    i32: i8, i16, i32;
    i64: i8, i16, i32, i64;
    i128: i8, i16, i32, i64, i128;
    f32: i8, i16, i32, i64, f32;
    f64: i8, i16, i32, i64, f32, f64;
}
