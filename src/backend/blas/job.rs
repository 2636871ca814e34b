//! One update on a BLAS, in a way that leaves the result untouched if it cannot be trusted.
//!
//! Either the operands prove beforehand that nothing can go wrong, and the BLAS does the whole update
//! in place. Or it puts the bare sums in a temporary, which is checked before the update is finished.

use super::layout::{Routine, largest_integer};
use super::library::{Factors, Library};
use super::proof::{hides_invalid, stays_in_range};
use crate::backend::finite::all_finite;
use crate::backend::native;
use crate::copy::{clear, conjugate, copy};
use crate::host::float_env::Flags;
use crate::host::temporary::Temporary;
use crate::tuning::Cpu;
use crate::update::{Scale, Symmetry, Update};
use crate::view::{Matrix, Product};
use std::ptr::NonNull;

/// Clearing, checking and copying an element of a temporary takes about as long as reading this many.
const TEMPORARY_COST: usize = 8;
/// From this inner extent, half the arithmetic repays a temporary (an estimate).
const HALVES_APART_FROM_DEPTH: usize = 256;

/// Whether a BLAS could read the operands where they lie.
pub fn can_take(product: &Product) -> bool {
    Job::new(&Update::from(*product)).is_ok()
}

pub struct Job {
    update: Update,
    method: Method,
    /// Whether the BLAS computes `cᵀ = bᵀ · aᵀ`.
    transposed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Method {
    InPlace,
    Apart,
    /// Through `conj(a) · b = conj(a · conj(b))`, for a conjugate that has no transpose with it.
    ApartAndConjugated,
}

impl Job {
    /// For an update that is not empty. This looks at no element.
    pub fn new(update: &Update) -> Result<Self, &'static str> {
        let (m, k, n) = update.product.shape();
        let is_small = TEMPORARY_COST.saturating_mul(m * n) <= k.saturating_mul(m + n);
        let loses_halves = update.gram().is_some() && !keeps_symmetry(update);
        let prefers_apart =
            m == 1 || n == 1 || is_small || (loses_halves && k >= HALVES_APART_FROM_DEPTH);
        let methods = [Method::InPlace, Method::Apart, Method::ApartAndConjugated];
        // A row times a matrix is a GEMV only when it is transposed.
        let orientations = [m == 1, m != 1];
        (methods.into_iter().skip(prefers_apart.into()))
            .flat_map(|method| orientations.map(|transposed| (method, transposed)))
            .map(|(method, transposed)| Self {
                update: *update,
                method,
                transposed,
            })
            .find(|job| {
                job.routine(NonNull::<u128>::dangling().as_ptr().cast())
                    .is_some()
            })
            .ok_or("no BLAS takes these types, or arrays that lie like these")
    }

    /// What our own checks and copies cost, in elements read.
    pub fn overhead(&self) -> usize {
        let (m, k, n) = self.update.product.shape();
        match self.method {
            Method::InPlace => k * (m + n) + self.update.addend.map_or(0, |_| m * n),
            _ => TEMPORARY_COST.saturating_mul(m * n),
        }
    }

    /// The proof for an update in place, which needs no library.
    pub(super) fn check_operands(&self, threads: usize) -> Result<(), &'static str> {
        match self.method {
            Method::InPlace => stays_in_range(&self.update, threads),
            _ => Ok(()),
        }
    }

    /// An error leaves the result untouched.
    pub(super) fn run(
        &self,
        library: &Library,
        cpu: Cpu,
        threads: usize,
    ) -> Result<(), &'static str> {
        let (update, c) = (&self.update, &self.update.product.c);
        if largest_integer(&update.product) > library.largest_integer {
            return Err("the arrays are too large for its integers");
        }
        let temporary = match self.method {
            Method::InPlace => None,
            _ => Some(
                c.bytes()
                    .and_then(Temporary::new)
                    .ok_or("there is no memory for a temporary")?,
            ),
        };
        let storage = temporary.as_ref().map_or(c.ptr, Temporary::as_ptr);
        let (part, routine) = self.routine(storage).expect("`new` found one");
        if library.reads_out_of_bounds(c.kind, &routine) {
            return Err("this BLAS may read past such arrays");
        }
        self.check_operands(threads)?;
        if temporary.is_some() && hides_invalid(&update.product) {
            return Err("a BLAS might skip 0 × Inf");
        }

        let target = &part.product.c;
        match part.addend {
            Some(addend) if !part.reads_result() => copy(&addend.matrix, target),
            // Some GEMVs and SYRKs scale the old result by zero, which keeps a stale NaN.
            None if !matches!(routine, Routine::Gemm { symmetry: None, .. }) => clear(target),
            _ => {}
        }
        let factors = Factors {
            alpha: part.alpha,
            beta: part.addend.map(|addend| addend.beta),
        };
        let before = Flags::current();
        // SAFETY: the routine describes the update's views or the temporary, within the library's integers.
        unsafe { library.call(c.kind, &routine, factors) };
        let raised = Flags::current();
        before.install();
        if let Some(symmetry) = routine.symmetry() {
            native::lower_to_upper(target, symmetry, cpu, threads);
        }
        if temporary.is_some() {
            self.finish(target)?;
        }
        // Every sum is finite, so those two can only have come from the spare lanes of its registers.
        raised.without_overflow_and_invalid().merge();
        Ok(())
    }

    fn finish(&self, sums: &Matrix) -> Result<(), &'static str> {
        if !all_finite(sums) {
            return Err("a sum is not finite, and a BLAS might lose the flags");
        }
        if self.method == Method::ApartAndConjugated {
            conjugate(sums);
        }
        self.oriented().finish(sums);
        Ok(())
    }

    fn oriented(&self) -> Update {
        if self.transposed {
            self.update.transposed()
        } else {
            self.update
        }
    }

    /// The part of the update that the BLAS does, and its call. `storage` is for sums that go apart.
    fn routine(&self, storage: *mut u8) -> Option<(Update, Routine)> {
        let mut part = self.oriented();
        if self.method != Method::InPlace {
            let Product { c, .. } = part.product;
            // SAFETY: `run` gives room for the result, and `new` touches no element.
            part = part.sums_into(unsafe { Matrix::dense(storage, c.kind, c.rows, c.cols) });
        }
        if self.method == Method::ApartAndConjugated {
            part = part.conjugating(part.conjugates.map(|conjugated| !conjugated));
        }
        let symmetry = part.gram().filter(|_| keeps_symmetry(&part));
        Some((part, Routine::of(&part, symmetry)?))
    }
}

/// Whether the result has whatever symmetry the sums have.
fn keeps_symmetry(update: &Update) -> bool {
    let has_imaginary_part = matches!(update.alpha, Scale::By([_, imaginary]) if imaginary != 0);
    update.addend.is_none() && !(has_imaginary_part && update.gram() == Some(Symmetry::Hermitian))
}
