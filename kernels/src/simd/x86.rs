//! The registers of SSE2, AVX2 and AVX-512.

// Every method is one or two intrinsics under the trait's own safety contract, and every
// transmute is between vector types of one size.
#![allow(unsafe_op_in_unsafe_fn, clippy::missing_transmute_annotations)]
#![allow(clippy::useless_transmute)]

use super::{Kernel, Register, Word, bitwise_call as call};
use std::arch::asm;
use std::arch::x86_64::*;
use std::mem::transmute;

/// Defines a register in a module of its own. rustc compiles its tiles there, beside the other modules'.
macro_rules! register {
    ($module:ident::$name:ident $($rest:tt)*) => {
        pub use $module::$name;
        mod $module {
            use super::*;
            implement!($name $($rest)*);
        }
    };
}

/// Implements [`Register`] from a list of intrinsics, by lane size.
macro_rules! implement {
    (
        $name:ident($vector:ty), count: $count:literal, features: $features:literal,
        opaque: $opaque:expr,
        splat: [$splat1:path, $splat2:path, $splat4:path, $splat8:path],
        logic: [$and:path, $xor:path],
        swap: $swap:expr,
        $(rotate: $rotate:path,)?
        unpack: [$(($size:pat, $low:path, $high:path)),*],
        sort_unpacked: $sort:expr,
        add_floats: [$addf4:path, $addf8:path],
        mul_floats: [$mulf4:path, $mulf8:path],
        mul_add_floats: [$fma4:path, $fma8:path],
        add_integers: [$add1:path, $add2:path, $add4:path, $add8:path],
        mul_integers: [$mul2:path, $mul4:path, $mul_widening:path $(, $mul8:path)?],
    ) => {
        #[derive(Clone, Copy)]
        #[repr(transparent)]
        pub struct $name($vector);

        impl Word for $name {
            const BYTES: usize = size_of::<$vector>();
            const COUNT: usize = $count;

            #[target_feature(enable = $features)]
            unsafe fn enter<K: Kernel>(arguments: &K::Arguments) {
                K::run(arguments)
            }
            #[inline(always)]
            unsafe fn zero() -> Self {
                transmute([0u8; Self::BYTES])
            }
            #[inline(always)]
            unsafe fn load(from: *const u8, bytes: usize) -> Self {
                match bytes {
                    1 => transmute($splat1(from.cast::<i8>().read())),
                    2 => transmute($splat2(from.cast::<i16>().read_unaligned())),
                    4 => transmute($splat4(from.cast::<f32>().read_unaligned())),
                    8 => transmute($splat8(from.cast::<f64>().read_unaligned())),
                    16 => transmute([from.cast::<__m128i>().read_unaligned(); Self::BYTES / 16]),
                    _ => from.cast::<Self>().read_unaligned(),
                }
            }
            #[inline(always)]
            unsafe fn store(self, to: *mut u8, bytes: usize) {
                to.copy_from_nonoverlapping((&raw const self).cast(), bytes)
            }
            #[inline(always)]
            unsafe fn opaque(self) -> Self {
                Self($opaque(self.0))
            }
        }

        impl Register for $name {
            crate::simd::enter_whole!(#[target_feature(enable = $features)]);

            #[inline(always)]
            unsafe fn and(self, other: Self) -> Self {
                call!($and, self, other)
            }
            #[inline(always)]
            unsafe fn xor(self, other: Self) -> Self {
                call!($xor, self, other)
            }
            #[inline(always)]
            unsafe fn swap(self, size: usize) -> Self {
                Self($swap(self.0, size))
            }
            $(#[inline(always)]
            unsafe fn rotate(self, bytes: usize) -> Self {
                Self($rotate(self.0, bytes))
            })?
            #[inline(always)]
            unsafe fn gather(from: *const u8, stride: isize) -> Self {
                let mut pieces = [_mm_setzero_si128(); Self::BYTES / 16];
                for (i, piece) in pieces.iter_mut().enumerate() {
                    *piece = _mm_loadu_si128(from.offset(i as isize * stride).cast());
                }
                transmute(pieces)
            }
            #[inline(always)]
            unsafe fn unpack(self, other: Self, size: usize) -> [Self; 2] {
                match size {
                    $($size => [call!($low, self, other), call!($high, self, other)],)*
                }
            }
            #[inline(always)]
            unsafe fn zip(self, other: Self, size: usize) -> [Self; 2] {
                let [low, high] = self.unpack(other, size);
                transmute($sort(low.0, high.0))
            }
            #[inline(always)]
            unsafe fn add_floats(self, other: Self, size: usize) -> Self {
                match size {
                    4 => call!($addf4, self, other),
                    _ => call!($addf8, self, other),
                }
            }
            #[inline(always)]
            unsafe fn mul_floats(self, factor: Self, size: usize) -> Self {
                match size {
                    4 => call!($mulf4, self, factor),
                    _ => call!($mulf8, self, factor),
                }
            }
            #[inline(always)]
            unsafe fn mul_add_floats(self, factor: Self, sum: Self, size: usize) -> Self {
                match size {
                    4 => call!($fma4, self, factor, sum),
                    _ => call!($fma8, self, factor, sum),
                }
            }
            #[inline(always)]
            unsafe fn add_integers(self, other: Self, size: usize) -> Self {
                match size {
                    1 => call!($add1, self, other),
                    2 => call!($add2, self, other),
                    4 => call!($add4, self, other),
                    _ => call!($add8, self, other),
                }
            }
            $(const MULTIPLIES_8_BYTES: bool = { let _ = $mul8; true };)?
            #[inline(always)]
            unsafe fn mul_integers(self, other: Self, size: usize) -> Self {
                match size {
                    $(8 => call!($mul8, self, other),)?
                    2 => call!($mul2, self, other),
                    _ => call!($mul4, self, other),
                }
            }
            #[inline(always)]
            unsafe fn mul_widening(self, other: Self) -> Self {
                call!($mul_widening, self, other)
            }
        }
    };
}

/// The 128-bit register, with or without the instructions that came with AVX2.
macro_rules! register_128 {
    ($module:ident::$name:ident, $features:literal, $fma4:path, $fma8:path, $mul4:path) => {
        register! {
            $module::$name(__m128i), count: 16, features: $features,
            opaque: opaque_128,
            splat: [_mm_set1_epi8, _mm_set1_epi16, _mm_set1_ps, _mm_set1_pd],
            logic: [_mm_and_si128, _mm_xor_si128],
            swap: swap_128,
            unpack: [
                (1, _mm_unpacklo_epi8, _mm_unpackhi_epi8),
                (2, _mm_unpacklo_epi16, _mm_unpackhi_epi16),
                (4, _mm_unpacklo_epi32, _mm_unpackhi_epi32),
                (_, _mm_unpacklo_epi64, _mm_unpackhi_epi64)
            ],
            sort_unpacked: |low, high| [low, high],
            add_floats: [_mm_add_ps, _mm_add_pd],
            mul_floats: [_mm_mul_ps, _mm_mul_pd],
            mul_add_floats: [$fma4, $fma8],
            add_integers: [_mm_add_epi8, _mm_add_epi16, _mm_add_epi32, _mm_add_epi64],
            mul_integers: [_mm_mullo_epi16, $mul4, _mm_mul_epu32],
        }
    };
}
register_128!(sse2::Sse2, "sse2", unfused_ps, unfused_pd, mullo_epi32_sse2);
register_128!(
    half_avx2::HalfAvx2,
    "avx2,fma,bmi2",
    _mm_fmadd_ps,
    _mm_fmadd_pd,
    _mm_mullo_epi32
);

/// The 256-bit register. With AVX-512, a multiply-add can broadcast its factor as it loads it.
macro_rules! register_256 {
    ($module:ident::$name:ident, $features:literal) => {
        register! {
            $module::$name(__m256i), count: 16, features: $features,
            opaque: opaque_256,
            splat: [_mm256_set1_epi8, _mm256_set1_epi16, _mm256_set1_ps, _mm256_set1_pd],
            logic: [_mm256_and_si256, _mm256_xor_si256],
            swap: swap_256,
            unpack: [
                (1, _mm256_unpacklo_epi8, _mm256_unpackhi_epi8),
                (2, _mm256_unpacklo_epi16, _mm256_unpackhi_epi16),
                (4, _mm256_unpacklo_epi32, _mm256_unpackhi_epi32),
                (_, _mm256_unpacklo_epi64, _mm256_unpackhi_epi64)
            ],
            sort_unpacked: sort_256,
            add_floats: [_mm256_add_ps, _mm256_add_pd],
            mul_floats: [_mm256_mul_ps, _mm256_mul_pd],
            mul_add_floats: [_mm256_fmadd_ps, _mm256_fmadd_pd],
            add_integers: [_mm256_add_epi8, _mm256_add_epi16, _mm256_add_epi32, _mm256_add_epi64],
            mul_integers: [_mm256_mullo_epi16, _mm256_mullo_epi32, _mm256_mul_epu32],
        }
    };
}
register_256!(avx2::Avx2, "avx2,fma");
register_256!(half_avx512::HalfAvx512, "avx2,fma,avx512f,avx512vl");

register! {
    avx512::Avx512(__m512i), count: 32, features: "avx2,fma,avx512f,avx512bw,avx512dq,avx512vl",
    opaque: opaque_512,
    splat: [_mm512_set1_epi8, _mm512_set1_epi16, _mm512_set1_ps, _mm512_set1_pd],
    logic: [_mm512_and_si512, _mm512_xor_si512],
    swap: swap_512,
    rotate: rotate_512,
    unpack: [
        (1, _mm512_unpacklo_epi8, _mm512_unpackhi_epi8),
        (2, _mm512_unpacklo_epi16, _mm512_unpackhi_epi16),
        (4, _mm512_unpacklo_epi32, _mm512_unpackhi_epi32),
        (_, _mm512_unpacklo_epi64, _mm512_unpackhi_epi64)
    ],
    sort_unpacked: sort_512,
    add_floats: [_mm512_add_ps, _mm512_add_pd],
    mul_floats: [_mm512_mul_ps, _mm512_mul_pd],
    mul_add_floats: [_mm512_fmadd_ps, _mm512_fmadd_pd],
    add_integers: [_mm512_add_epi8, _mm512_add_epi16, _mm512_add_epi32, _mm512_add_epi64],
    mul_integers: [_mm512_mullo_epi16, _mm512_mullo_epi32, _mm512_mul_epu32, mullo_epi64_512],
}

macro_rules! opaque {
    ($($name:ident($vector:ty) in $class:ident needs $feature:literal;)*) => {$(
        #[inline]
        #[target_feature(enable = $feature)]
        unsafe fn $name(mut x: $vector) -> $vector {
            asm!("/* {} */", inout($class) x, options(nomem, nostack, preserves_flags));
            x
        }
    )*};
}
opaque! {
    opaque_128(__m128i) in xmm_reg needs "sse2";
    opaque_256(__m256i) in ymm_reg needs "avx";
    opaque_512(__m512i) in zmm_reg needs "avx512f";
}

#[inline(always)]
unsafe fn unfused_ps(x: __m128, y: __m128, sum: __m128) -> __m128 {
    _mm_add_ps(_mm_mul_ps(x, y), sum)
}

#[inline(always)]
unsafe fn unfused_pd(x: __m128d, y: __m128d, sum: __m128d) -> __m128d {
    _mm_add_pd(_mm_mul_pd(x, y), sum)
}

#[inline(always)]
unsafe fn mullo_epi32_sse2(x: __m128i, y: __m128i) -> __m128i {
    let even = _mm_mul_epu32(x, y);
    let odd = _mm_mul_epu32(swap_128(x, 4), swap_128(y, 4));
    _mm_unpacklo_epi32(
        _mm_shuffle_epi32::<0b1000>(even),
        _mm_shuffle_epi32::<0b1000>(odd),
    )
}

/// Since Golden Cove, Intel's `vpmullq` waits for the old value of its target unless that is cleared.
#[inline]
#[target_feature(enable = "avx512f,avx512dq,avx512vl")]
unsafe fn mullo_epi64_512(x: __m512i, y: __m512i) -> __m512i {
    let product;
    asm!(
        "vpxord {0}, {0}, {0}",
        "vpmullq {0}, {1}, {2}",
        out(zmm_reg) product, in(zmm_reg) x, in(zmm_reg) y,
        options(pure, nomem, nostack, preserves_flags),
    );
    product
}

const SWAP_SINGLES: i32 = 0b10_11_00_01;
const SWAP_PAIRS: i32 = 0b01_00_11_10;

#[inline(always)]
unsafe fn swap_128(x: __m128i, size: usize) -> __m128i {
    match size {
        1 => _mm_or_si128(_mm_slli_epi16::<8>(x), _mm_srli_epi16::<8>(x)),
        2 => _mm_or_si128(_mm_slli_epi32::<16>(x), _mm_srli_epi32::<16>(x)),
        4 => _mm_shuffle_epi32::<SWAP_SINGLES>(x),
        _ => _mm_shuffle_epi32::<SWAP_PAIRS>(x),
    }
}

#[inline(always)]
unsafe fn swap_256(x: __m256i, size: usize) -> __m256i {
    match size {
        1 => _mm256_or_si256(_mm256_slli_epi16::<8>(x), _mm256_srli_epi16::<8>(x)),
        2 => _mm256_or_si256(_mm256_slli_epi32::<16>(x), _mm256_srli_epi32::<16>(x)),
        4 => _mm256_shuffle_epi32::<SWAP_SINGLES>(x),
        8 => _mm256_shuffle_epi32::<SWAP_PAIRS>(x),
        _ => _mm256_permute2x128_si256::<1>(x, x),
    }
}

#[inline(always)]
unsafe fn swap_512(x: __m512i, size: usize) -> __m512i {
    match size {
        1 => _mm512_or_si512(_mm512_slli_epi16::<8>(x), _mm512_srli_epi16::<8>(x)),
        2 => _mm512_rol_epi32::<16>(x),
        4 => _mm512_shuffle_epi32::<SWAP_SINGLES>(x),
        8 => _mm512_shuffle_epi32::<SWAP_PAIRS>(x),
        16 => _mm512_shuffle_i64x2::<SWAP_SINGLES>(x, x),
        _ => _mm512_shuffle_i64x2::<SWAP_PAIRS>(x, x),
    }
}

#[inline(always)]
unsafe fn rotate_512(x: __m512i, bytes: usize) -> __m512i {
    let lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    // Only the low four bits of an index count.
    _mm512_permutexvar_epi32(
        _mm512_add_epi32(lanes, _mm512_set1_epi32(bytes as i32 / 4)),
        x,
    )
}

// The wide unpacks work inside each 128 bits, so the quarters need sorting afterwards.

#[inline(always)]
unsafe fn sort_256(low: __m256i, high: __m256i) -> [__m256i; 2] {
    [
        _mm256_permute2x128_si256::<0x20>(low, high),
        _mm256_permute2x128_si256::<0x31>(low, high),
    ]
}

#[inline(always)]
unsafe fn sort_512(low: __m512i, high: __m512i) -> [__m512i; 2] {
    [
        _mm512_permutex2var_epi64(low, _mm512_setr_epi64(0, 1, 8, 9, 2, 3, 10, 11), high),
        _mm512_permutex2var_epi64(low, _mm512_setr_epi64(4, 5, 12, 13, 6, 7, 14, 15), high),
    ]
}
