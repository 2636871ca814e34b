//! Very many columns through an `a` that one tile holds in registers. Nothing is packed or blocked.

use super::engine::Engine;
use super::parallel::useful_threads;
use crate::host::shares;
use crate::update::Update;
use crate::view::Product;

/// Returns false, with nothing done, if there is no such tile.
#[inline]
pub fn multiply(engine: Engine, update: &Update, threads: usize) -> bool {
    let product @ Product { c, a, b } = &update.product;
    let tile_for = |is_bare| (engine.held).find(&product.layout(), engine.element_bytes, is_bare);
    let is_uniform = [a.kind, b.kind, c.kind] == engine.kinds;
    // A tile that spills is no faster than outer tiles, and a complex one is 12% slower (Zen 3).
    let fits = || engine.widest().registers(a.rows) * a.cols <= engine.tuning.held_block_registers;
    let Some(general) = tile_for(false).filter(|_| is_uniform && fits()) else {
        return false;
    };
    let epilogue = &update.begin_on_tiles();
    let tile = tile_for(epilogue.steps == 0).unwrap_or(general);
    let threads = threads.min(useful_threads(product, engine.tuning));
    shares::run(threads, c.cols, &|cols| {
        let part @ Product { c, a, b } = product.block(0..c.rows, cols);
        // SAFETY: the part has the layout for which the tile was found.
        unsafe { tile(c.ptr, a.ptr, b.ptr, &part.layout(), epilogue) };
    });
    true
}
