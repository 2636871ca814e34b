//! A `device_matrix` holds a handle, and only the variable at the address on record may release it.
//!
//! flang copies such variables without telling us, as in `allocate(b, source=a)`. That copy borrows the
//! matrix. An update gives the matrix a new handle, so a borrower gets an error and never a changed value.

use super::ranks::{Arranged, require_rank};
use super::terms::Terms;
use crate::dispatch::Site;
use crate::dispatch::resident::Resident;
use crate::door::c::handles::{self, Handle, Held};
use crate::door::c::status::{Result, Status};
use std::cell::Cell;
use std::ptr;

/// A variable's handle. In one call, a result's may also be an operand's.
#[repr(transparent)]
pub struct Holder(Cell<Handle>);

impl Holder {
    pub fn is_empty(&self) -> bool {
        self.0.get() == 0
    }

    pub fn get(&self) -> Result<Held> {
        if self.is_empty() {
            return Err(Status::NoMatrix.because("a device_matrix was released, or never set"));
        }
        handles::get(self.0.get()).map_err(|_| {
            Status::NoMatrix.because(
                "a device_matrix was copied other than by a plain assignment, \
                 and its original has since changed or gone",
            )
        })
    }

    pub fn set(&self, matrix: Resident, rank: u8) -> Result<()> {
        let handle = handles::insert(Held {
            matrix,
            rank,
            holder: self.address(),
        })?;
        self.release();
        self.0.set(handle);
        Ok(())
    }

    pub fn release(&self) {
        drop(self.take_own());
        self.0.set(0);
    }

    /// An empty holder gets a new matrix, unless β asks for its old values.
    pub fn update(&self, operands: [&Self; 2], terms: &Terms, site: Site) -> Result<()> {
        let (a, b) = (operands[0].get()?, operands[1].get()?);
        let arranged = Arranged::new([a.matrix, b.matrix], [a.rank, b.rank], terms.ops()?)?;
        let [a, b] = arranged.operands.map(|(matrix, op)| op.apply(matrix));
        let factors = terms.factors()?;
        if self.is_empty() && factors.beta.is_none() {
            return self.set(
                Resident::scaled_product(factors.alpha, &a, &b, site)?,
                arranged.rank,
            );
        }
        require_rank(self.get()?.rank, arranged.rank)?;

        // A copy would share its memory, which could then not be updated in place.
        let Some(mut held) = self.take_own() else {
            let mut copy = self.get()?.matrix;
            copy.update(factors, &a, &b, site)?;
            return self.set(copy, arranged.rank);
        };
        let outcome = held.matrix.update(factors, &a, &b, site);
        match outcome {
            Ok(()) => self.0.set(handles::restore_renumbered(held)),
            Err(_) => handles::restore(self.0.get(), held),
        }
        Ok(outcome?)
    }

    fn take_own(&self) -> Option<Held> {
        handles::remove(self.0.get(), self.address())
    }

    fn address(&self) -> usize {
        ptr::from_ref(self).addr()
    }
}
