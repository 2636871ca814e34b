//! Filling the upper triangle of a symmetric or Hermitian result from the lower one.

use super::engine::Engine;
use super::panels::pack;
use crate::copy::conjugate;
use crate::host::pool;
use crate::tuning::Cpu;
use crate::update::Symmetry;
use crate::view::{Matrix, Product, chunks};
use std::ops::Range;

/// Columns filled at a time. Those above the diagonal block are one transposing copy; that block is
/// cut again, by `SHRINK`, down to single columns.
const BAND: usize = 64;
const SHRINK: usize = 8;

/// `c` is square, and of a kind that the engine has tiles for.
pub fn lower_to_upper(c: &Matrix, symmetry: Symmetry, cpu: Cpu, threads: usize) {
    let engine = Engine::for_product(&Product::new(*c, *c, *c), cpu);
    let bands = c.cols.div_ceil(BAND);
    // The longest first, so that the threads end together.
    pool::run(threads, bands, &|index| {
        let start = (bands - 1 - index) * BAND;
        fill_band(engine, c, start..c.cols.min(start + BAND), symmetry);
    });
}

fn fill_band(engine: Engine, c: &Matrix, cols: Range<usize>, symmetry: Symmetry) {
    if cols.start > 0 {
        let upper = c.block(0..cols.start, cols.clone());
        let lower = c.block(cols.clone(), 0..cols.start);
        pack(&engine, &lower.transposed(), &upper);
        if symmetry == Symmetry::Hermitian {
            conjugate(&upper);
        }
    }
    if cols.len() > 1 {
        let diagonal = c.block(cols.clone(), cols.clone());
        for inner in chunks(cols.len(), cols.len().div_ceil(SHRINK)) {
            fill_band(engine, &diagonal, inner, symmetry);
        }
    }
}
