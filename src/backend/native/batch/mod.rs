//! Batches of small products of one kind: the tiles are chosen once, and the members divided among threads.

use super::choice::is_row_major;
use super::engine::Engine;
use super::small;
use crate::host::shares;
use crate::tiles::TILES;
use crate::tuning::{Cpu, Tuning};
use crate::update::Batch;
use crate::view::Product;

/// Calling a tile, in the units of [`Tuning::cost_per_thread`]: about 3 ns.
const COST_OF_A_CALL: usize = 512;

/// Whether [`multiply`] takes a batch that is not empty.
pub fn takes(batch: &Batch, cpu: Cpu) -> bool {
    let product @ Product { c, a, b } = batch.pattern();
    (a.kind, b.kind) == (c.kind, c.kind)
        && TILES.of(cpu.isa).uniform(c.kind).is_some()
        && small::takes(product.shape())
        && batch.update_of(product).suits_tiles()
}

/// How many threads the batch has work for, if its members ran at the engine's speed.
pub fn useful_threads(batch: &Batch, tuning: &Tuning) -> usize {
    let product = batch.pattern();
    let arithmetic = product.work().saturating_mul(product.c.kind.part().size());
    let traffic = product.elements().saturating_mul(product.c.kind.size() * 4);
    let member = arithmetic
        .saturating_add(traffic)
        .saturating_add(COST_OF_A_CALL);
    (member.saturating_mul(batch.count) / tuning.cost_per_thread).max(1)
}

/// It can do without working memory, so it never declines.
///
/// # Panics
/// Unless it [`takes`] the batch.
pub fn multiply(batch: &Batch, cpu: Cpu, threads: usize) {
    assert!(takes(batch, cpu));
    let batch = &match is_row_major(&batch.c.matrix) {
        true => batch.transposed(),
        false => *batch,
    };
    let engine = Engine::for_product(&batch.pattern(), cpu);
    let epilogue = batch.member(0).begin_on_tiles();
    shares::run(threads, batch.count, &|members| {
        for index in members {
            // SAFETY: as `takes` found.
            unsafe { small::multiply(engine, &batch.member(index).product, &epilogue) }
        }
    });
}
