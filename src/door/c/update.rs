//! The factors α and β as C and Fortran give them, and the update of host arrays.

use super::status::Result;
use super::types::Op;
use crate::dispatch::resident::{Factors, ResidentError};
use crate::dispatch::{Site, execute_batch};
use crate::element::Kind;
use crate::update::{Batch, Scale, Series};
use num_complex::{Complex32, Complex64};
use std::ffi::c_void;

/// As in BLAS, a zero β leaves `c` unread.
#[inline]
pub fn factors(alpha: Option<Complex64>, beta: Option<Complex64>) -> Factors {
    Factors {
        alpha: alpha.unwrap_or(Complex64::ONE),
        beta: beta.filter(|&beta| beta != Complex64::ZERO),
    }
}

/// # Safety
/// Each place must be null or hold a number of the kind in which `kind` is summed.
#[inline]
pub unsafe fn read_factors(places: [*const c_void; 2], kind: Kind) -> Factors {
    // SAFETY: the caller's promise.
    let read = |place: *const c_void| unsafe {
        match kind.working() {
            Kind::Real4 => f64::from(place.cast::<f32>().read_unaligned()).into(),
            Kind::Real8 => place.cast::<f64>().read_unaligned().into(),
            Kind::Complex4 => {
                let number = place.cast::<Complex32>().read_unaligned();
                Complex64::new(number.re.into(), number.im.into())
            }
            _ => place.cast::<Complex64>().read_unaligned(),
        }
    };
    let [alpha, beta] = places.map(|place| (!place.is_null()).then(|| read(place)));
    factors(alpha, beta)
}

/// `count` updates in one of the four BLAS types. The operands may overlap `c`.
#[inline]
pub fn update_on_host(
    count: usize,
    c: Series,
    [(a, op_a), (b, op_b)]: [(Series, Op); 2],
    Factors { alpha, beta }: Factors,
    site: Site,
) -> Result<()> {
    let scale = |factor| scale(factor, c.matrix.kind);
    Batch::new(count, c, op_a.orient(a), op_b.orient(b))?
        .conjugating([op_a.conjugates, op_b.conjugates])
        .scaled(scale(alpha)?)
        .plus(beta.map(scale).transpose()?)
        .without_overlap(|batch| execute_batch(batch, site))?;
    Ok(())
}

#[inline]
fn scale(factor: Complex64, kind: Kind) -> Result<Scale> {
    if factor == Complex64::ONE {
        return Ok(Scale::One);
    }
    let bits = |part: f64| match kind.part() {
        Kind::Real4 => (part as f32).to_bits().into(),
        _ => part.to_bits().into(),
    };
    match kind.is_complex() {
        true => Ok(Scale::By([bits(factor.re), bits(factor.im)])),
        false if factor.im == 0.0 => Ok(Scale::By([bits(factor.re), 0])),
        false => Err(ResidentError::ComplexFactor.into()),
    }
}
