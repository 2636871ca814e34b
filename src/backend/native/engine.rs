//! The tiles for one pair of types, with the CPU's thresholds for choosing among them.

use crate::tiles::TILES;
use crate::tuning::{Cpu, Tuning};
use crate::view::Product;
use fmatmul_kernels::Kernels;
use std::ops::Deref;

#[derive(Clone, Copy)]
pub struct Engine {
    pub kernels: &'static Kernels,
    pub tuning: &'static Tuning,
}

impl Engine {
    /// # Panics
    /// If the result is logical, or of kind 10 or 16.
    #[inline]
    pub fn for_product(Product { c, a, b }: &Product, cpu: Cpu) -> Self {
        let kernels = TILES.of(cpu.isa).converting(a.kind, b.kind, c.kind);
        Self {
            kernels: kernels.expect("a type of the engine"),
            tuning: cpu.tuning,
        }
    }
}

impl Deref for Engine {
    type Target = Kernels;

    #[inline(always)]
    fn deref(&self) -> &Kernels {
        self.kernels
    }
}
