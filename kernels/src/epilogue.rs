//! A tile's last step, while its sums are still in registers: `c ← α·sums + β·d`.

// Register operations under the contract of `Word`. Indexed loops over constants are what the compiler unrolls.
#![allow(unsafe_op_in_unsafe_fn, clippy::needless_range_loop)]

use crate::simd::{Pair, Register, Word, gathered, in_even_lanes};

/// What to do with finished sums. The scalars have the result's type. Integers can only be added.
#[derive(Clone, Copy, Debug)]
pub struct Epilogue {
    /// A set of the constants below, which take effect in their order.
    pub steps: u8,
    pub alpha: [u8; 16],
    pub beta: [u8; 16],
    /// From an element of `c` to the same one of the addend `d`, whose provenance is exposed.
    pub addend_offset: isize,
}

impl Epilogue {
    /// Sum `a · conj(b)`. Only for two complex operands.
    pub const CONJUGATE_B: u8 = 1;
    pub const CONJUGATE_SUMS: u8 = 2;
    /// Multiply by α's real part.
    pub const REAL_ALPHA: u8 = 4;
    pub const COMPLEX_ALPHA: u8 = 8;
    /// Add `d`, scaled if one of the next two says so.
    pub const ADD: u8 = 16;
    pub const REAL_BETA: u8 = 32;
    pub const COMPLEX_BETA: u8 = 64;

    pub const OVERWRITE: Self = Self::of(0);

    #[inline(always)]
    pub const fn of(steps: u8) -> Self {
        Self {
            steps,
            alpha: [0; 16],
            beta: [0; 16],
            addend_offset: 0,
        }
    }

    /// Whether it takes any of these steps.
    #[inline(always)]
    pub fn has(&self, steps: u8) -> bool {
        self.steps & steps != 0
    }

    /// Whether it does no more to the sums than overwrite `c` with them, or add them to it.
    #[inline(always)]
    pub fn is_plain(&self) -> bool {
        !self.has(!(Self::CONJUGATE_B | Self::ADD)) && self.addend_offset == 0
    }

    /// For the later passes along the inner extent, which add to what the first one wrote.
    #[inline(always)]
    pub fn continued(&self) -> Self {
        Self {
            steps: self.steps & !(Self::REAL_BETA | Self::COMPLEX_BETA) | Self::ADD,
            addend_offset: 0,
            ..*self
        }
    }

    /// For sums that are collected in a buffer, to which the rest of the epilogue is then applied.
    #[inline(always)]
    pub fn for_buffer(&self) -> Self {
        Self::of(self.steps & Self::CONJUGATE_B)
    }

    /// For `cᵀ = bᵀ · aᵀ`, where the other operand is second: `conj(x) · y = conj(x · conj(y))`.
    #[inline(always)]
    pub fn transposed(&self) -> Self {
        let mut other = *self;
        if self.has(Self::CONJUGATE_B) {
            other.steps ^= Self::CONJUGATE_SUMS;
        }
        other
    }
}

/// Where a tile's registers lie in a matrix with the result's type. All distances are in bytes.
#[derive(Clone, Copy)]
pub struct Places<const HEIGHT: usize> {
    pub corner: *mut u8,
    pub rows: [isize; HEIGHT],
    pub col: isize,
    /// How many registers of each [`Pair`] hold results, side by side, and the bytes in each.
    pub registers: usize,
    pub bytes: usize,
    /// From a register's first half to its second, if the two overlap in memory.
    pub second_half: Option<isize>,
}

impl<const HEIGHT: usize> Places<HEIGHT> {
    #[inline(always)]
    pub fn at(&self, i: usize, j: usize, register: usize) -> *mut u8 {
        self.corner
            .wrapping_offset(j as isize * self.col)
            .wrapping_offset(self.rows[i])
            .wrapping_add(register * self.bytes)
    }

    #[inline(always)]
    pub unsafe fn load<R: Word>(&self, place: *mut u8) -> R {
        match self.second_half {
            Some(distance) => gathered(place, distance, R::BYTES / 2),
            None => R::load(place, self.bytes),
        }
    }

    #[inline(always)]
    pub unsafe fn store<R: Word>(&self, value: R, place: *mut u8) {
        let Some(distance) = self.second_half else {
            return value.store(place, self.bytes);
        };
        let (second, half) = (place.offset(distance), R::BYTES / 2);
        value.store(place, half);
        second.copy_from_nonoverlapping((&raw const value).cast::<u8>().add(half), half);
    }

    /// The same places in the epilogue's addend.
    #[inline(always)]
    pub fn in_addend(&self, epilogue: &Epilogue) -> Self {
        let address = (self.corner.expose_provenance()).wrapping_add_signed(epilogue.addend_offset);
        Self {
            corner: std::ptr::with_exposed_provenance_mut(address),
            ..*self
        }
    }
}

/// The type of a result.
///
/// # Safety
/// As for [`Word`].
pub trait Numbers<R: Word> {
    unsafe fn add(x: R, y: R) -> R;

    /// [`Self::apply`] for one register, of which `bytes` go to `place` in `c`.
    #[inline(always)]
    unsafe fn applied(epilogue: &Epilogue, sum: R, place: *mut u8, bytes: usize) -> R {
        let mut sums = [[[sum; 2]]];
        if epilogue.steps != 0 {
            let places = Places {
                corner: place,
                rows: [0],
                col: 0,
                registers: 1,
                bytes,
                second_half: None,
            };
            Self::apply(epilogue, &mut sums, &places.in_addend(epilogue));
        }
        sums[0][0][0]
    }

    /// Takes every step after [`Epilogue::CONJUGATE_B`]. It stores nothing, so registers of a tile
    /// that overlap in memory all see the old addend.
    #[inline(always)]
    unsafe fn apply<const HEIGHT: usize, const WIDTH: usize>(
        epilogue: &Epilogue,
        sums: &mut [[Pair<R>; HEIGHT]; WIDTH],
        addend: &Places<HEIGHT>,
    ) {
        if epilogue.has(Epilogue::ADD) {
            for_each!(sums, addend, |sum, place| Self::add(
                sum,
                addend.load(place)
            ));
        }
    }
}

/// Replaces each sum by an expression of it and its place. A closure would lose the target features.
macro_rules! for_each {
    ($sums:ident, $places:ident, |$sum:ident, $place:pat_param| $new:expr) => {
        for j in 0..WIDTH {
            for i in 0..HEIGHT {
                for register in 0..$places.registers {
                    let ($sum, $place) = ($sums[j][i][register], $places.at(i, j, register));
                    $sums[j][i][register] = $new;
                }
            }
        }
    };
}
use for_each;

/// Wrapping integers of `S` bytes.
pub struct Integers<const S: usize>;

impl<R: Register, const S: usize> Numbers<R> for Integers<S> {
    #[inline(always)]
    unsafe fn add(x: R, y: R) -> R {
        x.add_integers(y, S)
    }
}

impl<const S: usize> Numbers<i64> for Integers<S> {
    #[inline(always)]
    unsafe fn add(x: i64, y: i64) -> i64 {
        x.wrapping_add(y)
    }
}

impl<const S: usize> Numbers<i128> for Integers<S> {
    #[inline(always)]
    unsafe fn add(x: i128, y: i128) -> i128 {
        x.wrapping_add(y)
    }
}

/// Real numbers of `S` bytes, or with `PARTS` = 2, complex ones.
pub struct Floats<const S: usize, const PARTS: usize>;

impl<const S: usize, const PARTS: usize> Floats<S, PARTS> {
    const SIGN: u64 = 1 << (8 * S - 1);
    /// In its first `S` bytes.
    pub const ONE: u64 = match S {
        4 => 1f32.to_bits() as u64,
        _ => 1f64.to_bits(),
    };
    pub const MINUS_ONE: u64 = Self::ONE | Self::SIGN;

    /// Opaque, or the compiler might compute a step that is not taken, and raise its flags.
    #[inline(always)]
    unsafe fn factor<R: Register>(part: *const u8) -> R {
        R::load(part, S).opaque()
    }

    /// The factors for `x` and for `x` with its parts exchanged, whose sum is `scalar · x`.
    #[inline(always)]
    unsafe fn complex_factors<R: Register>(scalar: &[u8; 16]) -> Pair<R> {
        let imaginary = Self::factor::<R>(scalar.as_ptr().add(S));
        [
            Self::factor(scalar.as_ptr()),
            imaginary.xor(in_even_lanes(Self::SIGN, S)),
        ]
    }

    #[inline(always)]
    unsafe fn multiply_complex<R: Register>(x: R, factors: Pair<R>) -> R {
        x.mul_add_floats(factors[0], x.swap(S).mul_floats(factors[1], S), S)
    }
}

impl<R: Register, const S: usize, const PARTS: usize> Numbers<R> for Floats<S, PARTS> {
    #[inline(always)]
    unsafe fn add(x: R, y: R) -> R {
        x.add_floats(y, S)
    }

    #[inline(always)]
    unsafe fn apply<const HEIGHT: usize, const WIDTH: usize>(
        epilogue: &Epilogue,
        sums: &mut [[Pair<R>; HEIGHT]; WIDTH],
        addend: &Places<HEIGHT>,
    ) {
        let is_complex = PARTS == 2;
        if is_complex && epilogue.has(Epilogue::CONJUGATE_SUMS) {
            let imaginary_signs = in_even_lanes::<R>(Self::SIGN, S).swap(S);
            for_each!(sums, addend, |sum, _| sum.xor(imaginary_signs));
        }
        if epilogue.has(Epilogue::REAL_ALPHA) {
            let alpha = Self::factor(epilogue.alpha.as_ptr());
            for_each!(sums, addend, |sum, _| sum.mul_floats(alpha, S));
        } else if is_complex && epilogue.has(Epilogue::COMPLEX_ALPHA) {
            let alpha = Self::complex_factors(&epilogue.alpha);
            for_each!(sums, addend, |sum, _| Self::multiply_complex(sum, alpha));
        }
        if is_complex && epilogue.has(Epilogue::COMPLEX_BETA) {
            let beta = Self::complex_factors(&epilogue.beta);
            for_each!(sums, addend, |sum, place| {
                sum.add_floats(Self::multiply_complex(addend.load(place), beta), S)
            });
        } else if epilogue.has(Epilogue::ADD) {
            // Multiplying by one is exact, and saves a second copy of this code in every tile.
            let beta = match epilogue.has(Epilogue::REAL_BETA) {
                true => epilogue.beta.as_ptr(),
                false => std::ptr::from_ref(const { &Self::ONE }).cast(),
            };
            let beta = Self::factor(beta);
            for_each!(sums, addend, |sum, place| addend
                .load::<R>(place)
                .mul_add_floats(beta, sum, S));
        }
    }
}
