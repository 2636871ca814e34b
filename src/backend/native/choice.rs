//! Which way round to compute a product, and with which tiles. Figures are from `cargo bench` on Zen 3.

use crate::view::{Matrix, Product};
use fmatmul_kernels::{KernelSet, Kernels};

/// Dot tiles beat transposing `a` up to this many columns, if they are deep enough to hide the adding
/// of their lanes. Each figure is where the two tied, on a grid of shapes in the four BLAS types.
const DOT_COLUMNS: usize = 24;
const DOT_REGISTERS_PER_COLUMN: usize = 2;
const DOT_DEPTH_PER_ROW: usize = 6;
/// Two columns of any depth: dot tiles led at 40 rows, and ran at half the speed at 5000.
const DOT_PAIR_ROWS: usize = 64;
/// Chains of sums tie with one sum near this depth, and are up to 2.7 times as fast at 4000.
const CHAINED_FROM_DEPTH: usize = 24;
/// Complex columns are summed in cache from this many registers, or this depth. Below both, all is in
/// L1, and two or three strips of outer tiles win by up to 30%.
const COMPLEX_COLUMNS_FROM: (usize, usize) = (16, 96);
/// Transposing a product with few rows pays once the inner extent hides a strided result (an estimate).
const TRANSPOSE_FROM_DEPTH: usize = 32;

/// Each has its function in `sweep`, and its own order of additions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tiles {
    Outer,
    Dot,
    Columns,
    Chained,
    Rows,
}

/// Whether the transposed product would give the tiles the dense columns they write best.
#[inline(always)]
pub fn is_row_major(c: &Matrix) -> bool {
    c.cols > 1 && (c.rows == 1 || (!c.has_dense_columns() && c.has_dense_rows()))
}

/// Whether to compute `cᵀ = bᵀ · aᵀ` instead: also when the rows cannot fill a register.
pub fn should_transpose(set: &KernelSet, product: &Product) -> bool {
    let Product { c, a, b } = product;
    let (m, k, n) = product.shape();
    let lanes = set
        .converting(a.kind, b.kind, c.kind)
        .map_or(1, |kernels| kernels.widest().lanes);
    let long = k >= TRANSPOSE_FROM_DEPTH && (b.has_dense_columns() || b.has_dense_rows());
    is_row_major(c) || (m < lanes && n > m && long)
}

/// Whether adding up the lanes of each sum costs less than transposing `a`.
#[inline(always)]
pub fn dots_pay(kernels: &Kernels, (m, k, n): (usize, usize, usize)) -> bool {
    let lanes = kernels.widest().lanes;
    let pay = n == 1 || (n == 2 && m <= DOT_PAIR_ROWS)
        // Outer tiles would be one register high.
        || (m <= lanes && k >= DOT_DEPTH_PER_ROW * m)
        || (n <= DOT_COLUMNS && k >= DOT_REGISTERS_PER_COLUMN * lanes * n);
    pay && kernels.dot_for(k).is_some()
}

/// Whether an `a` with dense rows, and `c`, suit [`Tiles::Rows`].
#[inline(always)]
pub fn has_short_rows(kernels: &Kernels, Product { c, a, .. }: &Product) -> bool {
    let (size, bytes) = (
        kernels.element_bytes,
        a.cols as isize * kernels.element_bytes,
    );
    a.cols.wrapping_sub(2) < kernels.rows.len()
        && c.cols == 1
        && c.row_stride == size
        && c.rows > kernels.widest().lanes
        && (bytes >= 16 || a.row_stride == bytes)
}

/// The tiles for an `a` with dense columns.
#[inline(always)]
pub fn for_dense_columns(kernels: &Kernels, (m, k, n): (usize, usize, usize)) -> Tiles {
    if n > 1 {
        return Tiles::Outer;
    }
    let family = kernels.outer_for(m);
    let registers = family.registers(m);
    let is_long = registers > family.tall && m >= kernels.widest().lanes;
    let is_small_complex = kernels.kinds[0].is_complex()
        && registers < COMPLEX_COLUMNS_FROM.0
        && k < COMPLEX_COLUMNS_FROM.1;
    if registers <= family.chained.len() && k >= CHAINED_FROM_DEPTH {
        Tiles::Chained
    } else if is_long && !is_small_complex && !kernels.columns.is_empty() {
        Tiles::Columns
    } else {
        Tiles::Outer
    }
}
