//! The register of NEON.

// Every method is one or two intrinsics under the trait's own safety contract, and every
// transmute is between vector types of one size.
#![allow(unsafe_op_in_unsafe_fn, clippy::missing_transmute_annotations)]
#![allow(clippy::useless_transmute)]

use super::{Kernel, Register, Word, bitwise_call as call};
use std::arch::aarch64::*;
use std::arch::asm;
use std::mem::transmute;

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Neon(uint8x16_t);

impl Word for Neon {
    const BYTES: usize = 16;
    const COUNT: usize = 32;

    unsafe fn enter<K: Kernel>(arguments: &K::Arguments) {
        K::run(arguments)
    }
    #[inline(always)]
    unsafe fn zero() -> Self {
        Self(vdupq_n_u8(0))
    }
    #[inline(always)]
    unsafe fn load(from: *const u8, bytes: usize) -> Self {
        match bytes {
            1 => Self(vdupq_n_u8(from.read())),
            2 => transmute(vdupq_n_u16(from.cast::<u16>().read_unaligned())),
            4 => transmute(vdupq_n_f32(from.cast::<f32>().read_unaligned())),
            8 => transmute(vdupq_n_f64(from.cast::<f64>().read_unaligned())),
            _ => from.cast::<Self>().read_unaligned(),
        }
    }
    #[inline(always)]
    unsafe fn store(self, to: *mut u8, bytes: usize) {
        to.copy_from_nonoverlapping((&raw const self).cast(), bytes)
    }
    #[inline(always)]
    unsafe fn opaque(mut self) -> Self {
        asm!("/* {:v} */", inout(vreg) self.0, options(pure, nomem, nostack, preserves_flags));
        self
    }
}

impl Register for Neon {
    #[inline(always)]
    unsafe fn and(self, other: Self) -> Self {
        Self(vandq_u8(self.0, other.0))
    }
    #[inline(always)]
    unsafe fn xor(self, other: Self) -> Self {
        Self(veorq_u8(self.0, other.0))
    }
    #[inline(always)]
    unsafe fn swap(self, size: usize) -> Self {
        match size {
            1 => call!(vrev16q_u8, self),
            2 => call!(vrev32q_u16, self),
            4 => call!(vrev64q_u32, self),
            _ => call!(vextq_u64::<1>, self, self),
        }
    }
    #[inline(always)]
    unsafe fn gather(from: *const u8, _: isize) -> Self {
        Self::load(from, Self::BYTES)
    }
    #[inline(always)]
    unsafe fn unpack(self, other: Self, size: usize) -> [Self; 2] {
        self.zip(other, size)
    }
    #[inline(always)]
    unsafe fn zip(self, other: Self, size: usize) -> [Self; 2] {
        match size {
            1 => [call!(vzip1q_u8, self, other), call!(vzip2q_u8, self, other)],
            2 => [
                call!(vzip1q_u16, self, other),
                call!(vzip2q_u16, self, other),
            ],
            4 => [
                call!(vzip1q_u32, self, other),
                call!(vzip2q_u32, self, other),
            ],
            _ => [
                call!(vzip1q_u64, self, other),
                call!(vzip2q_u64, self, other),
            ],
        }
    }
    #[inline(always)]
    unsafe fn add_floats(self, other: Self, size: usize) -> Self {
        match size {
            4 => call!(vaddq_f32, self, other),
            _ => call!(vaddq_f64, self, other),
        }
    }
    #[inline(always)]
    unsafe fn mul_floats(self, factor: Self, size: usize) -> Self {
        match size {
            4 => call!(vmulq_f32, self, factor),
            _ => call!(vmulq_f64, self, factor),
        }
    }
    #[inline(always)]
    unsafe fn mul_add_floats(self, factor: Self, sum: Self, size: usize) -> Self {
        match size {
            4 => call!(vfmaq_f32, sum, self, factor),
            _ => call!(vfmaq_f64, sum, self, factor),
        }
    }
    #[inline(always)]
    unsafe fn add_integers(self, other: Self, size: usize) -> Self {
        match size {
            1 => call!(vaddq_u8, self, other),
            2 => call!(vaddq_u16, self, other),
            4 => call!(vaddq_u32, self, other),
            _ => call!(vaddq_u64, self, other),
        }
    }
    #[inline(always)]
    unsafe fn mul_integers(self, other: Self, size: usize) -> Self {
        match size {
            2 => call!(vmulq_u16, self, other),
            _ => call!(vmulq_u32, self, other),
        }
    }
    #[inline(always)]
    unsafe fn mul_widening(self, other: Self) -> Self {
        transmute(vmull_u32(
            vmovn_u64(transmute(self)),
            vmovn_u64(transmute(other)),
        ))
    }
}
