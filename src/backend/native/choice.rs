//! Which way round to compute a product, and with which tiles.

use super::engine::Engine;
use crate::view::{Matrix, Product};
use fmatmul_kernels::Kernels;

/// The most elements in the three matrices of a small product: those of 64×64×64.
const SMALL_ELEMENTS: usize = 3 * 64 * 64;
/// Its most rows or columns. Longer lines of tiles are better run down than across.
const SMALL_SIDE: usize = 128;

/// Each has its function in `sweep`, and its own order of additions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tiles {
    Outer,
    Dot,
    Columns,
    Chained,
    Rows,
}

/// Whether a product needs no blocking. False for empty ones.
#[inline(always)]
pub fn is_small((m, k, n): (usize, usize, usize)) -> bool {
    let all = m.wrapping_sub(1) | k.wrapping_sub(1) | n.wrapping_sub(1);
    all < 64 || (all < SMALL_SIDE && m * k + k * n + m * n <= SMALL_ELEMENTS)
}

/// Whether the transposed product would give the tiles the dense columns they write best.
#[inline(always)]
pub fn is_row_major(c: &Matrix) -> bool {
    c.cols > 1 && (c.rows == 1 || (!c.has_dense_columns() && c.has_dense_rows()))
}

/// Whether to compute `cᵀ = bᵀ · aᵀ` instead: also when the rows cannot fill a register.
pub fn should_transpose(engine: Engine, product: &Product) -> bool {
    let (Product { c, b, .. }, (m, k, n)) = (product, product.shape());
    let long =
        k >= engine.tuning.transpose_from_depth && (b.has_dense_columns() || b.has_dense_rows());
    is_row_major(c) || (m < engine.widest().lanes && n > m && long)
}

/// Whether adding up the lanes of each sum costs less than transposing `a`.
#[inline(always)]
pub fn dots_pay(engine: Engine, (m, k, n): (usize, usize, usize)) -> bool {
    let (lanes, tuning) = (engine.widest().lanes, engine.tuning);
    let pay = n == 1 || (n == 2 && m <= tuning.dot_pair_rows)
        // Outer tiles would be one register high.
        || (m <= lanes && k >= tuning.dot_depth_per_row * m)
        || (n <= tuning.dot_columns && k >= tuning.dot_registers_per_column * lanes * n);
    pay && engine.dot_for(k).is_some()
}

/// Whether an `a` with dense rows, and `c`, suit [`Tiles::Rows`].
#[inline(always)]
pub fn has_short_rows(kernels: &Kernels, Product { c, a, .. }: &Product) -> bool {
    let size = kernels.element_bytes;
    let bytes = || a.cols as isize * size;
    a.cols.wrapping_sub(2) < kernels.rows.len()
        && c.cols == 1
        && c.row_stride == size
        && c.rows > kernels.widest().lanes
        && (bytes() >= 16 || a.row_stride == bytes())
}

/// The tiles for an `a` with dense columns.
#[inline(always)]
pub fn for_dense_columns(engine: Engine, (m, k, n): (usize, usize, usize)) -> Tiles {
    if n > 1 {
        return Tiles::Outer;
    }
    let (family, tuning) = (engine.outer_for(m), engine.tuning);
    let registers = family.registers(m);
    let is_long = registers > family.tall && m >= engine.widest().lanes;
    let is_small_complex = || {
        engine.kinds[0].is_complex()
            && registers < tuning.complex_columns_from_registers
            && k < tuning.complex_columns_from_depth
    };
    if registers <= family.chained.len() && k >= tuning.chained_from_depth {
        Tiles::Chained
    } else if is_long && !is_small_complex() && !engine.columns.is_empty() {
        Tiles::Columns
    } else {
        Tiles::Outer
    }
}
