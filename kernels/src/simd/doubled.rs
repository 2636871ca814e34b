//! Two registers acting as one, so that tests can run the 512-bit tile shapes on any AVX2 CPU.

// Every method forwards to the halves under the trait's own safety contract.
#![allow(unsafe_op_in_unsafe_fn)]

use super::{Kernel, Register, Word};

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Doubled<R>(R, R);

macro_rules! on_each_half {
    ($($name:ident($($register:ident),*; $($size:ident)?),)*) => {$(
        #[inline(always)]
        unsafe fn $name(self, $($register: Self,)* $($size: usize)?) -> Self {
            Self(self.0.$name($($register.0,)* $($size)?), self.1.$name($($register.1,)* $($size)?))
        }
    )*};
}

impl<R: Register> Word for Doubled<R> {
    const BYTES: usize = 2 * R::BYTES;
    const COUNT: usize = 32;

    unsafe fn enter<K: Kernel>(arguments: &K::Arguments) {
        R::enter::<K>(arguments)
    }
    #[inline(always)]
    unsafe fn zero() -> Self {
        Self(R::zero(), R::zero())
    }
    #[inline(always)]
    unsafe fn load(from: *const u8, bytes: usize) -> Self {
        let second = if bytes == Self::BYTES { R::BYTES } else { 0 };
        Self(
            R::load(from, bytes - second),
            R::load(from.add(second), bytes - second),
        )
    }
    #[inline(always)]
    unsafe fn store(self, to: *mut u8, bytes: usize) {
        to.copy_from_nonoverlapping((&raw const self).cast(), bytes)
    }
    on_each_half! { opaque(;), }
}

impl<R: Register> Register for Doubled<R> {
    super::enter_whole!(#[target_feature(enable = "avx2,fma")]);

    #[inline(always)]
    unsafe fn swap(self, size: usize) -> Self {
        if size == R::BYTES {
            Self(self.1, self.0)
        } else {
            Self(self.0.swap(size), self.1.swap(size))
        }
    }
    #[inline(always)]
    unsafe fn gather(from: *const u8, stride: isize) -> Self {
        let second = from.offset((R::BYTES / 16) as isize * stride);
        Self(R::gather(from, stride), R::gather(second, stride))
    }
    #[inline(always)]
    unsafe fn unpack(self, other: Self, size: usize) -> [Self; 2] {
        let (first, second) = (self.0.unpack(other.0, size), self.1.unpack(other.1, size));
        [Self(first[0], second[0]), Self(first[1], second[1])]
    }
    #[inline(always)]
    unsafe fn zip(self, other: Self, size: usize) -> [Self; 2] {
        let (low, high) = (self.0.zip(other.0, size), self.1.zip(other.1, size));
        [Self(low[0], low[1]), Self(high[0], high[1])]
    }
    on_each_half! {
        and(other;),
        xor(other;),
        add_floats(other; size),
        mul_floats(factor; size),
        mul_add_floats(factor, sum; size),
        add_integers(other; size),
        mul_integers(other; size),
        mul_widening(other;),
    }
}
