//! The factors α and β of an update.

use crate::element::{Category, Kind, sign_bit};

/// A factor of the result's type. One and minus one multiply nothing, so unlike the complex number
/// (1, 0) they cannot turn an infinity into a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scale {
    One,
    MinusOne,
    /// The bits of the real and the imaginary part, or of an integer.
    By([u128; 2]),
}

impl Scale {
    /// The number at `place`, or one if that is null, negated if asked.
    ///
    /// # Safety
    /// `place` must be null or hold a number of this kind.
    #[inline(always)]
    pub unsafe fn read(place: *const u8, kind: Kind, negated: bool) -> Self {
        if place.is_null() {
            return if negated { Self::MinusOne } else { Self::One };
        }
        let size = kind.part().size();
        // SAFETY: the caller's promise; only a complex number's second part is read.
        let part = |index: usize| unsafe {
            let place = place.add(index * size);
            match size {
                8 => place.cast::<u64>().read_unaligned().into(),
                4 => place.cast::<u32>().read_unaligned().into(),
                16 => place.cast::<u128>().read_unaligned(),
                2 => place.cast::<u16>().read_unaligned().into(),
                _ => place.read().into(),
            }
        };
        let parts: [u128; 2] = [part(0), if kind.is_complex() { part(1) } else { 0 }];
        Self::By(match kind.category() {
            _ if !negated => parts,
            Category::Real | Category::Complex => {
                let sign = 1 << sign_bit(kind);
                [parts[0] ^ sign, parts[1] ^ sign]
            }
            _ => [parts[0].wrapping_neg(), 0],
        })
    }

    /// [`Self::One`] if it is exactly one, or true. For callers who cannot leave a factor out.
    #[inline(always)]
    pub fn simplified(self, kind: Kind) -> Self {
        let one: u128 = match kind.part() {
            Kind::Real2 => half::f16::ONE.to_bits().into(),
            Kind::Real3 => half::bf16::ONE.to_bits().into(),
            Kind::Real4 => 1f32.to_bits().into(),
            Kind::Real8 => 1f64.to_bits().into(),
            Kind::Real10 => 0x3fff << 64 | 1 << 63,
            Kind::Real16 => 0x3fff << 112,
            _ => 1,
        };
        if self == Self::By([one, 0]) {
            Self::One
        } else {
            self
        }
    }

    /// Its bytes as a number of a BLAS type.
    #[inline(always)]
    pub fn bytes(self, kind: Kind) -> [u8; 16] {
        let is_single = kind.part() == Kind::Real4;
        let real = |single: f32, double: f64| match is_single {
            true => single.to_bits().into(),
            false => double.to_bits().into(),
        };
        let bits: u128 = match self {
            Self::One => real(1.0, 1.0),
            Self::MinusOne => real(-1.0, -1.0),
            Self::By([re, im]) if is_single => re | im << 32,
            Self::By([re, im]) => re | im << 64,
        };
        bits.to_le_bytes()
    }

    /// For a BLAS type. Works on the bits, which raises no IEEE flag.
    #[inline(always)]
    pub fn is_finite(self, kind: Kind) -> bool {
        let exponent: u64 = match kind.part() {
            Kind::Real4 => f32::INFINITY.to_bits().into(),
            _ => f64::INFINITY.to_bits(),
        };
        match self {
            Self::By([re, im]) => {
                re as u64 & exponent != exponent && im as u64 & exponent != exponent
            }
            Self::One | Self::MinusOne => true,
        }
    }
}
