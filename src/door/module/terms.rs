//! The optional arguments of `matmul_update`, as the module's type `terms` holds them.

use crate::dispatch::resident::Factors;
use crate::door::c::status::{Result, Status};
use crate::door::c::types::Op;
use crate::door::c::update::factors;
use num_complex::Complex64;
use std::ffi::c_int;

#[repr(C)]
pub struct Terms {
    alpha: Factor,
    beta: Factor,
    letters: [u8; 2],
}

#[repr(C)]
struct Factor {
    value: Complex64,
    state: c_int,
}

impl Factor {
    const ABSENT: c_int = 0;
    const GIVEN: c_int = 1;

    fn get(&self) -> Result<Option<Complex64>> {
        match self.state {
            Self::ABSENT => Ok(None),
            Self::GIVEN => Ok(Some(self.value)),
            _ => Err(Status::BadType.because("alpha and beta must be numbers of kind 4 or 8")),
        }
    }
}

impl Terms {
    pub fn ops(&self) -> Result<[Op; 2]> {
        let op = |letter: u8| match letter.to_ascii_uppercase() {
            b'N' => Ok(Op::AS_IS),
            b'T' => Ok(Op::TRANSPOSE),
            b'C' => Ok(Op::ADJOINT),
            _ => {
                let letter = letter.escape_ascii();
                let reason = format_args!("an op is '{letter}', not 'N', 'T' or 'C'");
                Err(Status::BadArgument.because(reason))
            }
        };
        Ok([op(self.letters[0])?, op(self.letters[1])?])
    }

    pub fn factors(&self) -> Result<Factors> {
        Ok(factors(self.alpha.get()?, self.beta.get()?))
    }
}
