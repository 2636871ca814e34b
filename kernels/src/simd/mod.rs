//! Vector registers as plain bits, with the few operations that the kernels are made of.

#[cfg(feature = "emulated-avx512")]
pub mod doubled;
#[cfg(target_arch = "aarch64")]
pub mod neon;
#[cfg(target_arch = "x86_64")]
pub mod x86;

use std::fmt;

/// The register that every CPU of this architecture has.
#[cfg(target_arch = "x86_64")]
pub type Baseline = x86::Sse2;
#[cfg(target_arch = "aarch64")]
pub type Baseline = neon::Neon;

/// An instruction set that this CPU has: only [`Isa::available`] makes one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Isa(Level);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// SSE2, or NEON.
    Baseline,
    /// With FMA and BMI.
    #[cfg(target_arch = "x86_64")]
    Avx2,
    /// F, BW, DQ and VL: Skylake-SP and later.
    #[cfg(target_arch = "x86_64")]
    Avx512,
    /// AVX-512's tile shapes on pairs of AVX2 registers, for tests.
    #[cfg(all(target_arch = "x86_64", feature = "emulated-avx512"))]
    EmulatedAvx512,
}

impl Level {
    pub const COUNT: usize = match cfg!(target_arch = "x86_64") {
        true => 3 + cfg!(feature = "emulated-avx512") as usize,
        false => 1,
    };
}

impl Isa {
    /// Slowest first.
    pub fn available() -> impl Iterator<Item = Isa> {
        #[cfg(target_arch = "x86_64")]
        let levels = {
            use std::arch::is_x86_feature_detected as has;
            let avx2 = has!("avx2") && has!("fma") && has!("bmi1") && has!("bmi2") && has!("lzcnt");
            let avx512 =
                has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl");
            [
                (Level::Baseline, true),
                #[cfg(feature = "emulated-avx512")]
                (Level::EmulatedAvx512, avx2),
                (Level::Avx2, avx2),
                (Level::Avx512, avx2 && avx512),
            ]
        };
        #[cfg(target_arch = "aarch64")]
        let levels = [(Level::Baseline, true)];
        levels
            .into_iter()
            .filter_map(|(level, present)| present.then_some(Isa(level)))
    }

    pub fn best() -> Isa {
        Self::available().last().unwrap_or(Isa(Level::Baseline))
    }

    #[inline]
    pub fn level(self) -> Level {
        self.0
    }

    /// The width of its registers.
    #[inline]
    pub fn vector_bytes(self) -> usize {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => 64,
            level if level == Level::Baseline => 16,
            _ => 32,
        }
    }

    /// Runs `work`, an `#[inline(always)]` closure, compiled for this instruction set.
    #[inline(always)]
    pub fn vectorize<T>(self, work: impl FnOnce() -> T) -> T {
        #[cfg(target_arch = "x86_64")]
        if self.0 != Level::Baseline {
            #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt")]
            fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
                work()
            }
            // SAFETY: every level above the baseline has these instructions.
            return unsafe { with_avx2(work) };
        }
        work()
    }
}

impl fmt::Display for Isa {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.0 {
            Level::Baseline if cfg!(target_arch = "aarch64") => "neon",
            Level::Baseline => "sse2",
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => "avx2",
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => "avx512",
            #[cfg(all(target_arch = "x86_64", feature = "emulated-avx512"))]
            Level::EmulatedAvx512 => "avx512 (emulated)",
        })
    }
}

/// Code to be compiled with a register's instructions enabled, by [`Word::enter`].
pub trait Kernel {
    type Arguments;

    /// # Safety
    /// Whatever the kernel asks of its arguments.
    unsafe fn run(arguments: &Self::Arguments);
}

/// A [`Kernel`] for a whole product, which gets the addresses of `c`, `a` and `b` in registers.
pub trait WholeKernel {
    type Layout;
    type Epilogue;

    /// # Safety
    /// Whatever the kernel asks of its arguments.
    unsafe fn run(matrices: [*mut u8; 3], layout: &Self::Layout, epilogue: *const Self::Epilogue);
}

/// Defines [`Register::enter_whole`], with these attributes.
macro_rules! enter_whole {
    ($(#[$attribute:meta])*) => {
        $(#[$attribute])*
        unsafe extern "C" fn enter_whole<K: $crate::simd::WholeKernel>(
            c: *mut u8,
            a: *mut u8,
            b: *mut u8,
            layout: &K::Layout,
            epilogue: *const K::Epilogue,
        ) {
            // SAFETY: the caller's promise.
            unsafe { K::run([c, a, b], layout, epilogue) }
        }
    };
}
#[cfg(target_arch = "x86_64")]
use enter_whole;

/// What a kernel holds in a register. `size` and `bytes` are constants at every call, so each method folds to an
/// instruction or two.
///
/// # Safety
/// Every method needs the register's instruction set, and pointers must be valid for `bytes`.
pub trait Word: Copy + 'static {
    const BYTES: usize;
    /// How many such registers the CPU has.
    const COUNT: usize;

    unsafe fn enter<K: Kernel>(arguments: &K::Arguments);

    unsafe fn zero() -> Self;
    /// Reads `bytes` (1 to 16, or `BYTES`), repeated to fill the register. Spare lanes thus
    /// hold copies, never padding, and cannot raise an IEEE flag of their own.
    unsafe fn load(from: *const u8, bytes: usize) -> Self;
    /// Writes the first `bytes`.
    unsafe fn store(self, to: *mut u8, bytes: usize);
    /// Hides from the optimiser that some lanes are unused; it might compute on junk in them.
    /// On x86-64 it also keeps later loads from moving above this value.
    unsafe fn opaque(self) -> Self;
}

/// A vector register, under the contract of [`Word`].
pub trait Register: Word {
    enter_whole!();

    unsafe fn and(self, other: Self) -> Self;
    unsafe fn xor(self, other: Self) -> Self;
    /// Exchanges neighbouring groups of `size` bytes.
    unsafe fn swap(self, size: usize) -> Self;
    /// Moves the first `bytes` to the end: a multiple of 4, up to the whole register.
    #[inline(always)]
    unsafe fn rotate(self, bytes: usize) -> Self {
        // SAFETY: the caller's promise; the load lies inside the pair.
        unsafe { Self::load([self; 2].as_ptr().byte_add(bytes).cast(), Self::BYTES) }
    }
    /// Reads each 16 bytes from a place of its own, `stride` bytes after the last.
    unsafe fn gather(from: *const u8, stride: isize) -> Self;
    /// [`Register::zip`] inside each 16 bytes.
    unsafe fn unpack(self, other: Self, size: usize) -> [Self; 2];
    /// Alternates lanes of `size` bytes from both registers.
    unsafe fn zip(self, other: Self, size: usize) -> [Self; 2];

    unsafe fn add_floats(self, other: Self, size: usize) -> Self;
    unsafe fn mul_floats(self, factor: Self, size: usize) -> Self;
    /// `self * factor + sum`, fused where the instruction set can.
    unsafe fn mul_add_floats(self, factor: Self, sum: Self, size: usize) -> Self;

    unsafe fn add_integers(self, other: Self, size: usize) -> Self;
    const MULTIPLIES_8_BYTES: bool = false;
    /// The low halves of products of 2 or 4 bytes, or if it [can](Self::MULTIPLIES_8_BYTES), of 8.
    unsafe fn mul_integers(self, other: Self, size: usize) -> Self;
    /// The full products of the low 4 bytes of each 8.
    unsafe fn mul_widening(self, other: Self) -> Self;
}

/// Some types need two registers for a sum or a factor. The others leave the second unused, and
/// the compiler drops it.
pub type Pair<R> = [R; 2];

/// `pattern` in each 16 bytes.
#[inline(always)]
pub unsafe fn repeated<R: Register>(pattern: u128) -> R {
    // SAFETY: no register is wider than the array.
    unsafe { R::load([pattern; 4].as_ptr().cast(), R::BYTES) }
}

/// `pattern` in each even lane of `size` bytes, and zero in the odd ones.
#[inline(always)]
pub unsafe fn in_even_lanes<R: Register>(pattern: u64, size: usize) -> R {
    let lane = u128::from(pattern) & (u128::MAX >> (128 - 8 * size));
    // SAFETY: the caller's promise.
    unsafe { repeated(lane * (u128::MAX / (u128::MAX >> (128 - 16 * size)))) }
}

/// Reads each piece of `size` bytes from the address that `place` gives for its number.
///
/// # Safety
/// As for [`Word`].
#[inline(always)]
pub unsafe fn assembled<R: Word>(size: usize, place: impl Fn(usize) -> *const u8) -> R {
    // SAFETY: the caller's promise.
    unsafe {
        let mut register = R::zero();
        for piece in 0..R::BYTES / size {
            let to = (&raw mut register).cast::<u8>().add(piece * size);
            to.copy_from_nonoverlapping(place(piece), size);
        }
        register
    }
}

/// Reads each lane of `size` bytes from a place of its own, `stride` bytes after the last.
///
/// # Safety
/// As for [`Word`].
#[inline(always)]
pub unsafe fn gathered<R: Word>(from: *const u8, stride: isize, size: usize) -> R {
    // SAFETY: the caller's promise.
    unsafe { assembled(size, |lane| from.offset(lane as isize * stride)) }
}

/// Reads 16 bytes from as many rows as a register has lanes of `size`, and returns their `16 / size` columns.
///
/// # Safety
/// As for [`Word`].
#[inline(always)]
#[allow(clippy::needless_range_loop)]
pub unsafe fn transposed_patch<R: Register>(
    from: *const u8,
    row_stride: isize,
    size: usize,
) -> [R; 16] {
    let side = 16 / size;
    // SAFETY: the caller's promise.
    unsafe {
        let mut lines = [R::zero(); 16];
        for i in 0..side {
            lines[i] = R::gather(
                from.offset(i as isize * row_stride),
                side as isize * row_stride,
            );
        }
        transposed_lines(lines, size)
    }
}

/// Transposes the square that the first `16 / size` lines have in each 16 bytes.
///
/// # Safety
/// As for [`Word`].
#[inline(always)]
pub unsafe fn transposed_lines<R: Register>(mut lines: [R; 16], size: usize) -> [R; 16] {
    let side = 16 / size;
    for _ in 0..side.ilog2() {
        let before = lines;
        for i in 0..side / 2 {
            // SAFETY: the caller's promise.
            [lines[2 * i], lines[2 * i + 1]] =
                unsafe { before[i].unpack(before[i + side / 2], size) };
        }
    }
    lines
}

/// Calls an intrinsic on registers, whatever lane type it declares.
macro_rules! bitwise_call {
    ($intrinsic:expr $(, $register:expr)*) => {
        std::mem::transmute($intrinsic($(std::mem::transmute($register)),*))
    };
}
use bitwise_call;

/// Asks for a cache line. Any address is allowed.
#[inline(always)]
pub fn prefetch(address: *const u8) {
    // SAFETY: a prefetch never faults.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
}

/// Asks for a cache line, but leaves it in L2.
#[inline(always)]
pub fn prefetch_far(address: *const u8) {
    // SAFETY: a prefetch never faults.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T2 }>(address.cast());
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("prfm pldl2keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
}

/// General registers, for single integers. A narrower one lies in the low bytes.
macro_rules! general_registers {
    ($($word:ty),*) => {$(
        impl Word for $word {
            const BYTES: usize = size_of::<$word>();
            const COUNT: usize = 4;

            unsafe fn enter<K: Kernel>(arguments: &K::Arguments) {
                // SAFETY: the caller's promise.
                unsafe { K::run(arguments) }
            }
            #[inline(always)]
            unsafe fn zero() -> Self {
                0
            }
            #[inline(always)]
            unsafe fn load(from: *const u8, bytes: usize) -> Self {
                // SAFETY: the caller's promise.
                unsafe {
                    match bytes {
                        1 => from.read().into(),
                        2 => from.cast::<u16>().read_unaligned().into(),
                        4 => from.cast::<u32>().read_unaligned().into(),
                        _ => from.cast::<Self>().read_unaligned(),
                    }
                }
            }
            #[inline(always)]
            unsafe fn store(self, to: *mut u8, bytes: usize) {
                // SAFETY: the caller's promise.
                unsafe { to.copy_from_nonoverlapping(self.to_le_bytes().as_ptr(), bytes) }
            }
            #[inline(always)]
            unsafe fn opaque(self) -> Self {
                self
            }
        }
    )*};
}
general_registers!(i64, i128);
