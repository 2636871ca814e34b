//! Why a call on resident matrices was refused.

use crate::backend::device::{DeviceError, MAX_EXTENT};
use crate::element::Kind;
use std::fmt;
use std::sync::{Mutex, PoisonError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResidentError {
    OperandShapes {
        a: [usize; 2],
        b: [usize; 2],
    },
    ResultShape {
        found: [usize; 2],
        wanted: [usize; 2],
    },
    Counts {
        found: usize,
        wanted: usize,
    },
    /// `index` counts from zero.
    NoSuchMember {
        index: usize,
        count: usize,
    },
    Types {
        found: Kind,
        wanted: Kind,
    },
    UnsupportedType(Kind),
    Storage {
        from: Kind,
        to: Kind,
    },
    ComplexFactor,
    ResultsOverlap,
    TooLarge,
    HostFull,
    DeviceFull,
    /// A failed call, a reset, a forked child or an exit keeps the GPU's matrices out of reach.
    Unavailable(&'static str),
}

pub type Result<T> = std::result::Result<T, ResidentError>;

impl fmt::Display for ResidentError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OperandShapes {
                a: [m, k],
                b: [l, n],
            } => write!(f, "cannot multiply {m}x{k} by {l}x{n}"),
            Self::ResultShape {
                found: [p, q],
                wanted: [m, n],
            } => write!(f, "the result is {p}x{q}, not {m}x{n}"),
            Self::Counts { found, wanted } => {
                write!(f, "one batch has {wanted} matrices and another {found}")
            }
            Self::NoSuchMember { index, count } => {
                write!(f, "a batch of {count} matrices has none at offset {index}")
            }
            Self::Types { found, wanted } => {
                write!(f, "one matrix is {wanted} and another {found}")
            }
            Self::UnsupportedType(kind) => write!(f, "a device matrix cannot be {kind}"),
            Self::Storage { from, to } => write!(f, "{from} cannot be stored as {to}"),
            Self::ComplexFactor => write!(f, "a factor of a real product has an imaginary part"),
            Self::ResultsOverlap => write!(f, "elements of the result overlap each other"),
            Self::TooLarge => write!(
                f,
                "too large: extents and counts end at {LARGEST}, and bytes at 2^63"
            ),
            Self::HostFull => write!(f, "not enough memory"),
            Self::DeviceFull => write!(f, "not enough memory on the GPU"),
            Self::Unavailable(cause) => write!(f, "cannot reach the matrix on the GPU: {cause}"),
        }
    }
}

/// For extents and counts. It leaves room for the padding of a column.
pub const LARGEST: usize = MAX_EXTENT - 7;

/// Only for the thread whose turn it is on the GPU, so that no `fork` finds the lock taken.
impl From<DeviceError> for ResidentError {
    fn from(error: DeviceError) -> Self {
        /// Each different text is kept once, so that errors can be `Copy`.
        static CAUSES: Mutex<Vec<&'static str>> = Mutex::new(vec![]);
        if let DeviceError::Full { .. } = error {
            return Self::DeviceFull;
        }
        let (mut causes, text) = (
            CAUSES.lock().unwrap_or_else(PoisonError::into_inner),
            error.to_string(),
        );
        let known = causes.iter().copied().find(|&cause| cause == text);
        Self::Unavailable(known.unwrap_or_else(|| {
            let cause = &*text.leak();
            causes.push(cause);
            cause
        }))
    }
}
