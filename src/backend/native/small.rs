//! Small products, and vector products of moderate size: straight to the tiles, with no plan.
//!
//! Every unsafe function here needs a product that [`takes`] accepts, whose three matrices hold the
//! engine's kind, and the epilogue of that product's update.

// Each branch checks the layout that its sweep needs, and passes on the contract above.
#![allow(unsafe_op_in_unsafe_fn)]

use super::choice::{self, Tiles, has_few_elements, is_small};
pub use super::dense::{held_tile as held, multiply as multiply_dense};
use super::engine::Engine;
use super::panels::pack;
use super::stack::{CACHE_LINE, STACK_BYTES, on_stack};
pub use super::transposed::{multiply as multiply_transposed, packer_for as transposing_packer};
pub use super::vector::multiply as multiply_vector;
use super::{blocked, dense, dots, in_place, plan::Plan, sweep, vector};
use crate::update::Update;
use crate::view::{Layout, Matrix, Product};
use fmatmul_kernels::{Epilogue, HELD_DEPTH, HELD_ROWS};

/// Up to here a product of one stream needs neither blocking nor a second thread, and a plan's 300 ns would be
/// 3% of its time or more (Zen 3).
const VECTOR_TERMS: usize = 1 << 17;

/// Up to this depth, a thin product gains up to three times by having no plan. At twice that it loses a fifth (Zen 3).
const THIN_DEPTH: usize = 64;

/// From this depth, one sum is better made in several chains than by a tile that waits for each term (Zen 3).
const LONE_SUM_DEPTH: usize = 32;

/// Whether `a`'s columns, a large power of two apart, would evict each other from L1 on every pass.
#[inline(always)]
fn crowds_the_cache(engine: Engine, Layout { k, n, a, .. }: &Layout) -> bool {
    *n > engine.tuning.few_columns
        && (1 << (a[1] | 4096).trailing_zeros()) * k >= engine.tuning.crowded_bytes
}

/// Whether [`multiply`] takes this shape: a small one, a stream, or a thin one.
#[inline(always)]
pub fn takes(shape: (usize, usize, usize)) -> bool {
    is_small(shape) || is_a_stream(shape) || is_thin(shape)
}

/// With as few elements as a small one. With fewer rows, a plan may find that its transpose is twice as fast.
#[inline(always)]
fn is_thin(shape @ (m, k, _): (usize, usize, usize)) -> bool {
    m > HELD_ROWS && k <= THIN_DEPTH && has_short_sides(shape) && has_few_elements(shape)
}

/// For one thread: a vector product, many columns through a tiny `a`, or a deep product with a tiny result.
#[inline(always)]
pub fn is_a_stream((m, k, n): (usize, usize, usize)) -> bool {
    has_short_sides((m, k, n))
        && (m == 1 || n == 1 || (m <= HELD_ROWS && (k <= HELD_DEPTH || n <= m)))
        && m * k * n <= VECTOR_TERMS
}

/// Their product then cannot overflow. False for empty shapes.
#[inline(always)]
fn has_short_sides((m, k, n): (usize, usize, usize)) -> bool {
    (m.wrapping_sub(1) | k.wrapping_sub(1) | n.wrapping_sub(1)) < VECTOR_TERMS
}

/// A quicker test than [`takes`], which implies it wherever there is a [`held`] tile.
#[inline(always)]
pub fn takes_if_held(layout: &Layout) -> bool {
    layout.n <= VECTOR_TERMS / (HELD_ROWS * HELD_DEPTH)
}

/// Whether [`multiply_dense`] takes a product of one kind. [`multiply`] would then give the same bits.
#[inline(always)]
pub fn takes_dense(engine: Engine, layout: &Layout) -> bool {
    let &Layout { m, k, n, .. } = layout;
    (is_small((m, k, n)) || (n <= m && takes((m, k, n))))
        && m > 1
        && n > 1
        && [layout.a[0], layout.c[0]] == [engine.element_bytes; 2]
        && !crowds_the_cache(engine, layout)
}

/// Whether [`multiply_vector`] takes a product of one kind. [`multiply`] would then give the same bits.
#[inline(always)]
pub fn takes_vector(engine: Engine, layout: &Layout) -> bool {
    layout.n == 1 && takes((layout.m, layout.k, 1)) && vector::suits(engine, layout)
}

/// It can do without working memory, so it never declines.
#[inline(always)]
pub unsafe fn multiply(engine: Engine, product: &Product, epilogue: &Epilogue) {
    let Product { c, a, b } = product;
    if let Some(tile) = held(engine, &product.layout(), epilogue) {
        return tile(c.ptr, a.ptr, b.ptr, &product.layout(), epilogue);
    }
    let size = engine.element_bytes;
    let is_dense = a.row_stride == size && c.row_stride == size;
    if c.cols == 1 && vector::suits(engine, &product.layout()) {
        multiply_vector(engine, [c.ptr, a.ptr, b.ptr], &product.layout(), epilogue);
    } else if is_dense
        && let Some(tile) = engine.dense_strips.tile(c.rows, c.cols)
        && dense::is_all_outer(engine, &product.layout(), epilogue)
    {
        sweep::whole(engine, tile, product, epilogue);
    } else if is_dense && c.rows > 1 && !crowds_the_cache(engine, &product.layout()) {
        with_dense_columns(engine, product, epilogue);
    } else if choice::gathering_pays(engine, &product.layout())
        && let Some(tile) = engine.gathered_strips.tile(c.rows, c.cols)
    {
        sweep::whole(engine, tile, product, epilogue);
    } else if choice::gathering_pays(engine, &product.layout())
        && let Some(family) = engine.gathered_for(c.rows)
    {
        sweep::gathering(engine, family, product, epilogue);
    } else if let Some(packer) = transposing_packer(engine, &product.layout()) {
        multiply_transposed(
            engine,
            packer,
            [c.ptr, a.ptr, b.ptr],
            &product.layout(),
            epilogue,
        );
    } else {
        // A new value, so that the other branches need not keep the product in memory.
        in_other_layouts(engine, &product.block(0..c.rows, 0..c.cols), epilogue);
    }
}

#[inline(always)]
unsafe fn with_dense_columns(engine: Engine, product: &Product, epilogue: &Epilogue) {
    let (Product { c, a, b }, layout) = (product, &product.layout());
    if c.cols == 1 {
        vector::by_columns(engine, [c.ptr, a.ptr, b.ptr], layout, epilogue);
    } else if let Tiles::InPlace(along) = choice::for_dense_columns(engine, product.shape()) {
        in_place::multiply(engine, along, product, epilogue);
    } else {
        multiply_dense(engine, [c.ptr, a.ptr, b.ptr], layout, epilogue);
    }
}

#[inline(never)]
unsafe fn in_other_layouts(engine: Engine, product: &Product, epilogue: &Epilogue) {
    let (Product { c, a, b }, (m, k, n)) = (product, product.shape());
    if choice::is_row_major(c) {
        // The same tiles, and so the same bits, as for a door that exchanges the operands itself.
        return multiply(engine, &product.transposed(), &epilogue.transposed());
    }
    let wants_dots = a.has_dense_rows() && choice::dots_pay(engine, (m, k, n));
    let scattered_terms = match m <= engine.single.height {
        true => engine.tuning.scattered_strip_terms,
        false => engine.tuning.scattered_terms,
    };
    let is_crowded = crowds_the_cache(engine, &product.layout());
    if m > 1 && a.has_dense_columns() && c.has_dense_columns() && !is_crowded {
        with_dense_columns(engine, product, epilogue);
    } else if a.has_dense_rows() && choice::has_short_rows(&engine, product) {
        sweep::rows(engine, product, epilogue);
    } else if wants_dots && b.has_dense_columns() {
        dots::multiply(engine, product, epilogue, false);
    } else if m * k * n <= scattered_terms && (m * n > 1 || k < LONE_SUM_DEPTH) {
        sweep::scattered(engine, product, epilogue);
    } else if let Some(along) = choice::in_place(engine, product) {
        in_place::multiply(engine, along, product, epilogue);
    } else if wants_dots && fits_the_stack(b) {
        with_dense_copy(engine, b, |b| {
            dots::multiply(engine, &Product { b, ..*product }, epilogue, false)
        });
    } else if !wants_dots && !a.has_dense_columns() && c.has_dense_columns() && fits_the_stack(a) {
        with_dense_copy(engine, a, |a| {
            with_dense_columns(engine, &Product { a, ..*product }, epilogue)
        });
    } else if let Some(bytes) = staged_bytes(engine, product) {
        with_staged_copies(engine, product, bytes, epilogue);
    } else if !blocked::multiply_alone(&Plan::new(engine, product), product, || *epilogue) {
        sweep::scattered(engine, product, epilogue);
    }
}

#[inline(always)]
fn fits_the_stack(matrix: &Matrix) -> bool {
    matrix.rows * matrix.cols * matrix.kind.size() <= STACK_BYTES
}

/// The usual case of [`with_staged_copies`], without its bookkeeping, which tiny products notice.
#[inline(always)]
fn with_dense_copy(engine: Engine, matrix: &Matrix, work: impl FnOnce(Matrix)) {
    assert!(fits_the_stack(matrix));
    on_stack::<STACK_BYTES>(|memory| {
        // SAFETY: it fits.
        let dense = unsafe { Matrix::dense(memory, matrix.kind, matrix.rows, matrix.cols) };
        pack(&engine, matrix, &dense);
        work(dense);
    });
}

/// For a small product of any kinds and layouts. Returns false, with nothing done, if its copies would
/// not fit the stack.
pub fn multiply_converting(engine: Engine, update: &Update) -> bool {
    let product = &update.product;
    assert!(is_small(product.shape()));
    staged_bytes(engine, product)
        // SAFETY: the copies give the matrices the engine's kinds.
        .map(|bytes| unsafe {
            with_staged_copies(engine, product, bytes, &update.begin_on_tiles())
        })
        .is_some()
}

/// The room for a copy of each of `a`, `b` and `c` that the outer tiles cannot use as it is.
fn staged_bytes(engine: Engine, product: &Product) -> Option<[usize; 3]> {
    let mut bytes = [0; 3];
    for (i, (matrix, kind)) in [product.a, product.b, product.c]
        .iter()
        .zip(engine.kinds)
        .enumerate()
    {
        let is_usable = matrix.kind.signed() == kind && (i == 1 || matrix.has_dense_columns());
        if !is_usable {
            bytes[i] = (matrix.rows * matrix.cols * kind.size()).next_multiple_of(CACHE_LINE);
        }
    }
    (bytes.iter().sum::<usize>() <= STACK_BYTES && !crowds_the_cache(engine, &product.layout()))
        .then_some(bytes)
}

/// `bytes` is from [`staged_bytes`]. The matrices may have any kinds.
unsafe fn with_staged_copies(
    engine: Engine,
    product: &Product,
    bytes: [usize; 3],
    epilogue: &Epilogue,
) {
    let given = [product.a, product.b, product.c];
    on_stack::<STACK_BYTES>(|mut memory| {
        let mut staged = given;
        for i in (0..3).filter(|&i| bytes[i] > 0) {
            staged[i] = Matrix::dense(memory, engine.kinds[i], given[i].rows, given[i].cols);
            memory = memory.wrapping_add(bytes[i]);
            if i < 2 {
                pack(&engine, &given[i], &staged[i]);
            }
        }
        let [a, b, c] = staged;
        if bytes[2] == 0 {
            return with_dense_columns(engine, &Product { c, a, b }, epilogue);
        }
        with_dense_columns(engine, &Product { c, a, b }, &epilogue.for_buffer());
        sweep::drain(engine, &c, &product.c, epilogue);
    });
}
