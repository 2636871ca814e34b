//! The header's constants for element types and for op(·).

use super::status::{Result, Status};
use crate::dispatch::resident::Resident;
use crate::element::Kind;
use crate::update::Series;
use std::ffi::c_int;

/// `fmatmul_type`, from 1 on.
const KINDS: [Kind; 6] = [
    Kind::Real4,
    Kind::Real8,
    Kind::Complex4,
    Kind::Complex8,
    Kind::Real2,
    Kind::Real3,
];

pub fn kind_of(code: c_int) -> Result<Kind> {
    let known = (1..).zip(KINDS).find(|&(own, _)| own == code);
    known
        .map(|(_, kind)| kind)
        .ok_or_else(|| Status::BadType.because(format_args!("{code} names no type")))
}

/// Zero, `FMATMUL_SAME_TYPE`, gives `None`.
pub fn storage_of(code: c_int) -> Result<Option<Kind>> {
    (code != 0).then(|| kind_of(code)).transpose()
}

pub fn code_of(kind: Kind) -> c_int {
    let known = (1..).zip(KINDS).find(|&(_, own)| own == kind);
    known.map_or(0, |(code, _)| code)
}

/// What happens to an operand before it is multiplied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Op {
    pub transposes: bool,
    pub conjugates: bool,
}

impl Op {
    pub const AS_IS: Self = Self::new(false, false);
    pub const TRANSPOSE: Self = Self::new(true, false);
    pub const ADJOINT: Self = Self::new(true, true);
    pub const CONJUGATE: Self = Self::new(false, true);

    pub const fn new(transposes: bool, conjugates: bool) -> Self {
        Self {
            transposes,
            conjugates,
        }
    }

    /// From `fmatmul_op`.
    pub fn of(code: c_int) -> Result<Self> {
        match code {
            0 => Ok(Self::AS_IS),
            1 => Ok(Self::TRANSPOSE),
            2 => Ok(Self::ADJOINT),
            _ => Err(Status::BadArgument.because(format_args!("{code} is no fmatmul_op"))),
        }
    }

    /// Conjugating is left to the batch.
    pub fn orient(self, series: Series) -> Series {
        match self.transposes {
            true => series.transposed(),
            false => series,
        }
    }

    pub fn apply(self, mut matrix: Resident) -> Resident {
        if self.transposes {
            matrix = matrix.transposed();
        }
        if self.conjugates {
            matrix = matrix.conjugated();
        }
        matrix
    }
}
