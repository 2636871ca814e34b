//! The types of single elements.

/// A floating-point format, by its IR name.
#[derive(Clone, Copy, PartialEq)]
pub struct Real {
    pub name: &'static str,
    /// Fortran's.
    kind: u8,
    pub bits: u64,
    pub exponent_bits: u64,
}

const fn real(name: &'static str, kind: u8, bits: u64, exponent_bits: u64) -> Real {
    Real {
        name,
        kind,
        bits,
        exponent_bits,
    }
}

const REALS: [Real; 6] = [
    real("f16", 2, 16, 5),
    real("bf16", 3, 16, 8),
    real("f32", 4, 32, 8),
    real("f64", 8, 64, 11),
    real("f80", 10, 80, 15),
    real("f128", 16, 128, 15),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Element {
    Integer { bits: u64 },
    Logical { bytes: u64 },
    Real(Real),
    Complex(Real),
}

impl Element {
    pub fn parse(ty: &str) -> Option<Self> {
        let parameter = |name: &str| ty.strip_prefix(name)?.strip_prefix('<')?.strip_suffix('>');
        let named = |name: &str| REALS.into_iter().find(|real| real.name == name);
        if let Some(part) = parameter("complex") {
            named(part).map(Self::Complex)
        } else if let Some(kind) = parameter("!fir.complex") {
            // flang 19's spelling.
            let has_kind = |real: &Real| kind.parse() == Ok(real.kind);
            REALS.into_iter().find(has_kind).map(Self::Complex)
        } else if let Some(kind) = parameter("!fir.logical") {
            kind.parse().ok().map(|bytes| Self::Logical { bytes })
        } else if let Some(width) = ty.strip_prefix('i').or(ty.strip_prefix("ui")) {
            width.parse().ok().map(|bits| Self::Integer { bits })
        } else {
            named(ty).map(Self::Real)
        }
    }

    pub fn bytes(self) -> u64 {
        match self {
            Self::Integer { bits } => bits / 8,
            Self::Logical { bytes } => bytes,
            Self::Real(real) => (real.bits / 8).next_power_of_two(),
            Self::Complex(part) => 2 * Self::Real(part).bytes(),
        }
    }

    /// The format of a real, or of each part of a complex number.
    pub fn part(self) -> Option<Real> {
        match self {
            Self::Real(part) | Self::Complex(part) => Some(part),
            Self::Integer { .. } | Self::Logical { .. } => None,
        }
    }
}
