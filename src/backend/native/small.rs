//! Small products, and vector products of moderate size: straight to the tiles, with no plan.

use super::choice::{self, Tiles};
use super::panels::pack;
use super::{blocked, plan, sweep};
use crate::copy::copy;
use crate::view::{Matrix, Product};
use fmatmul_kernels::{Family, Kernels};

/// The most elements in the three matrices together: those of 64×64×64.
const SMALL_ELEMENTS: usize = 3 * 64 * 64;
/// The most rows or columns. Longer lines of tiles are better run down than across.
const SMALL_SIDE: usize = 128;
/// Up to here a vector product needs neither blocking nor a second thread, and a plan's 1300
/// instructions (Callgrind) would be 5% of its time or more.
const VECTOR_TERMS: usize = 1 << 16;
/// Up to this many multiply-adds, tiles of single elements beat rearranging an operand. Transposing
/// won from 4×4×4. The second is for one strip of such tiles, which still won by half at 3×8×3.
const SCATTERED_TERMS: [usize; 2] = [48, 216];

/// Gathering the rows of `a` is two to three times as fast as the other ways at 4×2×2. On a grid of
/// shapes in the four BLAS types, it ties near this many multiply-adds, and dot tiles win beyond this depth.
const GATHERED_TERMS: usize = 512;
const GATHERED_DEPTH: usize = 16;

/// See [`crowds_the_cache`]. On Zen 3, packing gained 15% at this size and lost 10% at half of it.
const CROWDED_BYTES: usize = 64 << 10;

/// False for empty products.
#[inline(always)]
pub fn is_small((m, k, n): (usize, usize, usize)) -> bool {
    let all = m.wrapping_sub(1) | k.wrapping_sub(1) | n.wrapping_sub(1);
    all < 64 || (all < SMALL_SIDE && m * k + k * n + m * n <= SMALL_ELEMENTS)
}

/// Whether `a`'s columns, a large power of two apart, would evict each other from L1 on every pass.
#[inline(always)]
fn crowds_the_cache(Product { a, c, .. }: &Product) -> bool {
    c.cols > plan::FEW_COLUMNS
        && (1 << (a.col_stride | 4096).trailing_zeros()) * a.cols >= CROWDED_BYTES
}

/// Whether [`multiply`] takes this shape: a small one, or a vector product for one thread.
#[inline(always)]
pub fn takes((m, k, n): (usize, usize, usize)) -> bool {
    let all = m.wrapping_sub(1) | k.wrapping_sub(1) | n.wrapping_sub(1);
    is_small((m, k, n)) || (all < VECTOR_TERMS && (m == 1 || n == 1) && m * k * n <= VECTOR_TERMS)
}

/// All three matrices hold the kernels' kind.
#[inline(always)]
pub fn multiply(kernels: &Kernels, product: &Product) {
    let Product { c, a, .. } = product;
    let size = kernels.element_bytes;
    if a.row_stride == size && c.row_stride == size && c.rows > 1 && !crowds_the_cache(product) {
        with_dense_columns(kernels, product);
    } else if c.cols == 1 && a.col_stride == size && product.b.row_stride == size {
        with_dense_rows(kernels, product);
    } else if let Some(family) = gathering_family(kernels, product) {
        sweep::gathering(family, product);
    } else {
        // A new value, so that the other branches need not keep the product in memory.
        in_other_layouts(kernels, &product.block(0..c.rows, 0..c.cols));
    }
}

/// The tiles that read `a` where it is, if the product is too small to repay rearranging it.
#[inline(always)]
fn gathering_family<'a>(kernels: &'a Kernels, product: &Product) -> Option<&'a Family> {
    let (m, k, n) = product.shape();
    let pays = m > 1 && k <= GATHERED_DEPTH && m * k * n <= GATHERED_TERMS;
    if !pays || product.c.row_stride != kernels.element_bytes {
        return None;
    }
    kernels.gathered_for(m)
}

#[inline(always)]
fn with_dense_columns(kernels: &Kernels, product: &Product) {
    match choice::for_dense_columns(kernels, product.shape()) {
        Tiles::Columns => sweep::columns(kernels, product, false),
        Tiles::Chained => sweep::chained(kernels, product, false),
        _ => sweep::across(kernels, product, false),
    }
}

#[inline(always)]
fn with_dense_rows(kernels: &Kernels, product: &Product) {
    if choice::has_short_rows(kernels, product) {
        sweep::rows(kernels, product);
    } else {
        sweep::dots(kernels, product, false, false);
    }
}

#[inline(never)]
fn in_other_layouts(kernels: &Kernels, product: &Product) {
    let (Product { c, a, b }, (m, k, n)) = (product, product.shape());
    if choice::is_row_major(c) {
        return in_other_layouts(kernels, &product.transposed());
    }
    let wants_dots = a.has_dense_rows() && choice::dots_pay(kernels, (m, k, n));
    if m > 1 && a.has_dense_columns() && c.has_dense_columns() && !crowds_the_cache(product) {
        with_dense_columns(kernels, product);
    } else if a.has_dense_rows() && choice::has_short_rows(kernels, product) {
        sweep::rows(kernels, product);
    } else if wants_dots && b.has_dense_columns() {
        sweep::dots(kernels, product, false, false);
    } else if m * k * n <= SCATTERED_TERMS[usize::from(m <= kernels.single.height)] {
        sweep::scattered(kernels, product, false);
    } else if wants_dots && fits_the_stack(b) {
        with_dense_copy(kernels, b, |b| {
            sweep::dots(kernels, &Product { b, ..*product }, false, false)
        });
    } else if !wants_dots && !a.has_dense_columns() && c.has_dense_columns() && fits_the_stack(a) {
        with_dense_copy(kernels, a, |a| {
            with_dense_columns(kernels, &Product { a, ..*product })
        });
    } else if !multiply_converting(kernels, product) {
        blocked::multiply(&plan::Plan::new(kernels, product), product, None);
    }
}

#[inline(always)]
fn fits_the_stack(matrix: &Matrix) -> bool {
    matrix.rows * matrix.cols * matrix.kind.size() <= plan::STACK_BYTES
}

/// The usual case of [`multiply_converting`], without its bookkeeping, which tiny products notice.
#[inline(always)]
fn with_dense_copy(kernels: &Kernels, matrix: &Matrix, work: impl FnOnce(Matrix)) {
    assert!(fits_the_stack(matrix));
    blocked::on_stack(|memory| {
        // SAFETY: it fits.
        let dense = unsafe { Matrix::dense(memory, matrix.kind, matrix.rows, matrix.cols) };
        pack(kernels, matrix, &dense);
        work(dense);
    });
}

/// For any kinds and layouts: each matrix that the outer tiles cannot use is copied whole, on the
/// stack. Returns false, with nothing done, if the copies would not fit.
pub fn multiply_converting(kernels: &Kernels, product: &Product) -> bool {
    let given = [product.a, product.b, product.c];
    let mut bytes = [0; 3];
    for (i, (matrix, kind)) in given.iter().zip(kernels.kinds).enumerate() {
        let is_usable = matrix.kind.signed() == kind && (i == 1 || matrix.has_dense_columns());
        if !is_usable {
            bytes[i] = (matrix.rows * matrix.cols * kind.size()).next_multiple_of(plan::CACHE_LINE);
        }
    }
    if bytes.iter().sum::<usize>() > plan::STACK_BYTES || crowds_the_cache(product) {
        return false;
    }
    blocked::on_stack(|mut memory| {
        let mut staged = given;
        for i in (0..3).filter(|&i| bytes[i] > 0) {
            // SAFETY: `bytes` counted room for this matrix.
            staged[i] =
                unsafe { Matrix::dense(memory, kernels.kinds[i], given[i].rows, given[i].cols) };
            memory = memory.wrapping_add(bytes[i]);
            if i < 2 {
                pack(kernels, &given[i], &staged[i]);
            }
        }
        let [a, b, c] = staged;
        with_dense_columns(kernels, &Product { c, a, b });
        if bytes[2] > 0 {
            copy(&c, &product.c);
        }
    });
    true
}
