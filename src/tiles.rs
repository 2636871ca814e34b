//! The compiled tiles that this copy of fmatmul uses.
//!
//! A program that multiplies only real(8) links no others. If it then owns the process's products, a
//! library that has them all lends it its tables.

use fmatmul_kernels::simd::{Isa, Level};
use fmatmul_kernels::{KernelSet, Kind};
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering::*};

type Sets = [KernelSet; Level::COUNT];

static LINKED: Sets = KernelSet::ALL;
pub static TILES: Tiles = Tiles(AtomicPtr::new(ptr::from_ref(&LINKED).cast_mut()));

/// Being atomic also hides the tables from the compiler, which believes that no symbol's address is null.
pub struct Tiles(AtomicPtr<Sets>);

impl Tiles {
    #[inline]
    pub fn of(&self, isa: Isa) -> &'static KernelSet {
        &self.sets()[isa.level() as usize]
    }

    pub fn has_every_type(&self) -> bool {
        self.sets()[0].uniform(Kind::Real4).is_some()
    }

    /// # Safety
    /// `lender` must belong to a copy of this build that stays loaded.
    pub unsafe fn borrow_from(&self, lender: &Self) {
        self.0.store(lender.0.load(Acquire), Release);
    }

    #[inline]
    fn sets(&self) -> &'static Sets {
        // SAFETY: the address of a `LINKED` that stays loaded.
        unsafe { &*self.0.load(Acquire) }
    }
}
