//! The tiles for one pair of types, with the CPU's thresholds for choosing among them.

use crate::tiles::TILES;
use crate::tuning::{Cpu, Tuning};
use crate::view::Product;
use fmatmul_kernels::{Kernels, Tile};
use std::ops::Deref;

/// Narrow tiles lose 7% on longer columns that are read in place, since they take more strips (Zen 4).
const IN_PLACE_REGISTERS: usize = 3;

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

    /// For the BLAS types, which have tiles of two halves in no other register.
    #[inline(always)]
    pub fn has_512_bits(self) -> bool {
        self.halves.is_some()
    }

    /// The main tile for a packed panel of this depth, and dense columns of `b`.
    #[inline(always)]
    pub fn packed_tile(self, depth: usize) -> Tile {
        let is_deep = depth >= self.tuning.word_pairs_from_depth;
        self.word_pairs.filter(|_| is_deep).unwrap_or(self.packed)
    }

    /// With the registers that suit a product that gets a plan.
    #[inline]
    pub fn for_plan(self, product: &Product) -> Self {
        let ((m, k, n), is_dense) = (product.shape(), product.a.has_dense_columns());
        let is_packed = n > self.tuning.few_columns && product.b.has_dense_columns();
        if n == 1 {
            self.for_vector(m, k, m == 1 || !is_dense)
        } else if is_packed || is_dense && m < IN_PLACE_REGISTERS * self.widest().lanes {
            self.for_rows(m)
        } else {
            self
        }
    }

    /// The same for a matrix of this shape times a vector.
    #[inline(always)]
    pub fn for_vector(self, rows: usize, depth: usize, has_dots: bool) -> Self {
        if self.half_width.is_none() {
            return self;
        }
        let elements = rows.saturating_mul(depth);
        let (size, tuning) = (self.element_bytes as usize, self.tuning);
        let (bytes, is_real) = (elements.saturating_mul(size), !self.kinds[0].is_complex());
        // Wide registers are better at transposing short rows, and at adding up complex columns.
        let may_pay = depth > self.rows.len() + 1 && (has_dots || is_real);
        let is_short = (is_real && has_dots)
            && bytes < tuning.half_width_real_below_bytes
            && depth * size < tuning.aligned_row_bytes;
        self.at_half_width_if(may_pay && (is_short || bytes < tuning.half_width_below_bytes))
    }

    /// The same for outer tiles over so many rows.
    #[inline(always)]
    pub fn for_rows(self, rows: usize) -> Self {
        let lanes = self.widest().lanes;
        let (whole, last) = (
            (rows - 1) >> lanes.trailing_zeros(),
            (rows - 1) & (lanes - 1),
        );
        self.at_half_width_if(
            (1..self.tuning.half_width_below_registers).contains(&whole) && 2 * last < lanes,
        )
    }

    #[inline(always)]
    fn at_half_width_if(self, pays: bool) -> Self {
        match self.half_width {
            Some(kernels) if pays => Self { kernels, ..self },
            _ => self,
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::element::Kind::{Complex8, Integer2, Integer4, Real8};
    use crate::tuning::CpuFamily::{IntelAvx512, Zen4};
    use fmatmul_kernels::simd::Isa;

    #[test]
    fn short_real_rows_times_a_vector_take_256_bits_on_intel() {
        for isa in Isa::available() {
            for (kind, rows, depth, has_dots, is_narrow) in [
                (Real8, 30, 30, true, true),
                (Real8, 30, 30, false, false),
                (Real8, 12, 100, true, false),
                (Real8, 40, 40, true, false),
                (Complex8, 20, 20, true, false),
            ] {
                let (kernels, tuning) =
                    (TILES.of(isa).uniform(kind).unwrap(), IntelAvx512.tuning());
                let chosen = Engine { kernels, tuning }.for_vector(rows, depth, has_dots);
                let wanted = kernels.half_width.filter(|_| is_narrow).unwrap_or(kernels);
                assert!(
                    std::ptr::eq(chosen.kernels, wanted),
                    "{kind} {rows}x{depth}"
                );
            }
        }
    }

    #[test]
    fn deep_integer4_panels_take_word_pairs_on_intel() {
        for isa in Isa::available() {
            for (kind, family, depth, is_wanted) in [
                (Integer4, IntelAvx512, 16, true),
                (Integer4, IntelAvx512, 15, false),
                (Integer4, Zen4, 500, false),
                (Integer2, IntelAvx512, 500, false),
            ] {
                let (kernels, tuning) = (TILES.of(isa).uniform(kind).unwrap(), family.tuning());
                let tile = Engine { kernels, tuning }.packed_tile(depth);
                let is_plain = std::ptr::fn_addr_eq(tile, kernels.packed);
                let has_them = isa.to_string() == "avx512";
                assert_eq!(!is_plain, is_wanted && has_them, "{kind} {depth} on {isa}");
            }
        }
    }
}
