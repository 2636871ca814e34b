//! Filling the upper triangle of a symmetric or Hermitian result from the lower one.

use super::engine::Engine;
use super::panels::pack;
use crate::copy::{conjugate, copy, dense_like};
use crate::host::pool;
use crate::tuning::Cpu;
use crate::update::Symmetry;
use crate::view::{Matrix, Product, chunks};
use std::ops::Range;

/// The side of a block that is transposed into a buffer, and then copied out by whole columns. Written
/// a few rows at a time, a result beyond L2 took three times as long (Ice Lake, 1000 and 1500 a side).
/// It is no power of two, so that the buffer's columns keep out of each other's cache sets.
const SIDE: usize = 120;
/// A block on the diagonal is cut into bands this wide, and their own blocks into single columns.
const NARROW: usize = 8;

/// `c` is square, and of a kind that the engine has tiles for.
pub fn lower_to_upper(c: &Matrix, symmetry: Symmetry, cpu: Cpu, threads: usize) {
    let engine = Engine::for_product(&Product::new(*c, *c, *c), cpu);
    let mirror = Mirror { engine, symmetry };
    let bands = c.cols.div_ceil(SIDE);
    // The longest first, so that the threads end together.
    pool::run(threads, bands, &|index| {
        let start = (bands - 1 - index) * SIDE;
        mirror.fill_band(c, start..c.cols.min(start + SIDE));
    });
}

struct Mirror {
    engine: Engine,
    symmetry: Symmetry,
}

impl Mirror {
    /// Fills these columns above the diagonal.
    fn fill_band(&self, c: &Matrix, cols: Range<usize>) {
        for rows in chunks(cols.start, SIDE) {
            let upper = c.block(rows.clone(), cols.clone());
            let lower = c.block(cols.clone(), rows);
            match (c.cols > SIDE).then(|| dense_like(&upper)).flatten() {
                Some((_memory, buffer)) => {
                    self.reflect(&lower, &buffer);
                    copy(&buffer, &upper);
                }
                None => self.reflect(&lower, &upper),
            }
        }
        if cols.len() > 1 {
            let diagonal = c.block(cols.clone(), cols.clone());
            let width = if cols.len() > NARROW { NARROW } else { 1 };
            chunks(cols.len(), width).for_each(|inner| self.fill_band(&diagonal, inner));
        }
    }

    fn reflect(&self, from: &Matrix, to: &Matrix) {
        pack(&self.engine, &from.transposed(), to);
        if self.symmetry == Symmetry::Hermitian {
            conjugate(to);
        }
    }
}
