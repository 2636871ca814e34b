//! A matrix times a vector that needs no plan, where the result and the matrix's columns or rows are dense. It
//! works from a [`Layout`], so a typed call needs to build no views.
//!
//! Every unsafe function here has the contract of `sweep`. Arrays of three addresses are for `c`, `a` and `b`.

#![allow(unsafe_op_in_unsafe_fn)]

use super::choice::{self, Along, Tiles};
use super::engine::Engine;
use super::{dots, in_place, sweep};
use crate::view::{Layout, Product};
use fmatmul_kernels::simd::prefetch_far;
use fmatmul_kernels::slices;
use fmatmul_kernels::{Epilogue, Family, Tile};

/// From rows of this many registers, chained dot tiles repay adding up their chains (Zen 3).
const CHAINED_DOT_REGISTERS: usize = 8;

/// Whether [`multiply`] takes a product of one column, with these strides.
#[inline(always)]
pub fn suits(engine: Engine, layout: &Layout) -> bool {
    let size = engine.element_bytes;
    has_dense_columns(engine, layout) || [layout.a[1], layout.b[0]] == [size; 2]
}

#[inline(always)]
fn has_dense_columns(engine: Engine, layout: &Layout) -> bool {
    layout.m > 1 && [layout.a[0], layout.c[0]] == [engine.element_bytes; 2]
}

#[inline(always)]
pub unsafe fn multiply(engine: Engine, places: [*mut u8; 3], layout: &Layout, epilogue: &Epilogue) {
    fetch_next_slice(engine, places[1], layout);
    let has_dots = !has_dense_columns(engine, layout);
    let engine = engine.for_vector(layout.m, layout.k, has_dots);
    let (size, small_bytes) = (
        engine.element_bytes as usize,
        engine.tuning.whole_vector_bytes,
    );
    let [c, a, b] = places;
    if has_dots {
        match engine.vector.for_rows(layout, size, small_bytes) {
            Some(tile) => tile(c, a, b, layout, epilogue),
            None => by_rows(engine, places, layout, epilogue),
        }
    } else if needs_chains(engine, layout) {
        by_columns(engine, places, layout, epilogue);
    } else if let Some(tile) = engine.vector.for_columns(layout, size, small_bytes) {
        tile(c, a, b, layout, epilogue);
    } else if let Some(tile) = engine.dense_strips.tile(layout.m, 1) {
        sweep::whole(engine, tile, &view(engine, places, layout), epilogue);
    } else {
        by_columns(engine, places, layout, epilogue);
    }
}

/// Whether so few sums, so deep, would wait for their multiply-adds.
#[inline(always)]
fn needs_chains(engine: Engine, layout: &Layout) -> bool {
    let widest = engine.widest();
    layout.k >= engine.tuning.chained_from_depth && layout.m <= widest.chained.len() * widest.lanes
}

#[inline(always)]
unsafe fn view(engine: Engine, places: [*mut u8; 3], layout: &Layout) -> Product {
    // The caller has just stored these one by one. A load that joined two of them would stall.
    let word = |place: &isize| std::ptr::read_volatile(place);
    let layout = Layout {
        m: layout.m,
        k: std::ptr::read_volatile(&layout.k),
        n: 1,
        a: [layout.a[0], word(&layout.a[1])],
        b: [layout.b[0], 0],
        c: [layout.c[0], 0],
    };
    let mut product = Product::laid_out(places, engine.kinds[0], &layout);
    (product.b.kind, product.c.kind) = (engine.kinds[1], engine.kinds[2]);
    product
}

#[inline(never)]
pub unsafe fn by_columns(
    engine: Engine,
    places: [*mut u8; 3],
    layout: &Layout,
    epilogue: &Epilogue,
) {
    let product = || view(engine, places, layout);
    match choice::for_dense_columns(engine, (layout.m, layout.k, 1)) {
        Tiles::Columns => sweep::columns(engine, &product(), epilogue, false),
        Tiles::Chained => sweep::chained(engine, &product(), epilogue),
        Tiles::InPlace(along) => in_place::multiply(engine, along, &product(), epilogue),
        _ => sweep::across(engine, &product(), epilogue),
    }
}

#[inline(never)]
unsafe fn by_rows(engine: Engine, places: [*mut u8; 3], layout: &Layout, epilogue: &Epilogue) {
    let product = || view(engine, places, layout);
    if choice::has_short_rows(&engine, &product()) {
        sweep::rows(engine, &product(), epilogue);
    } else if let Some(tile) = chained_dots(engine, layout) {
        sweep::whole(engine, tile, &product(), epilogue);
    } else if engine.dot_for(layout.k).is_none() && layout.m > engine.single.tall {
        in_place::multiply(engine, Along::of(&product().a), &product(), epilogue);
    } else {
        dots::multiply(engine, &product(), epilogue, false);
    }
}

/// The tile for all rows, if they are so few and long that their sums would wait for their multiply-adds.
#[inline(always)]
fn chained_dots(engine: Engine, layout: &Layout) -> Option<Tile> {
    let is_long = |family: &&Family| layout.k >= CHAINED_DOT_REGISTERS * family.lanes;
    let family = engine.dot.first().filter(is_long)?;
    family.chained.get(layout.m - 1).copied()
}

/// Asks for the memory that follows the matrix.
#[inline(always)]
fn fetch_next_slice(engine: Engine, a: *const u8, layout: &Layout) {
    let bytes = layout.m * layout.k * engine.element_bytes as usize;
    if (engine.tuning.fetched_slice_bytes..=slices::MOST_BYTES).contains(&bytes) {
        for at in slices::hints(bytes) {
            prefetch_far(a.wrapping_add(at));
        }
    }
}
