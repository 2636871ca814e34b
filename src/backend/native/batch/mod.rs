//! Batches of small products of one kind: the tiles are chosen once, and the members divided among threads.

mod cover;
mod lookahead;
mod walk;

pub use walk::Way;

use super::choice::{dots_pay, is_row_major, is_small};
use super::engine::Engine;
use super::panels::pack;
use super::small;
use super::stack::{STACK_BYTES, on_stack};
use crate::host::shares;
use crate::tiles::TILES;
use crate::tuning::{Cpu, Tuning};
use crate::update::Batch;
use crate::view::{Matrix, Product};
use fmatmul_kernels::Epilogue;
use std::sync::OnceLock;
use walk::Walk;

/// Calling a tile, in the units of [`Tuning::cost_per_thread`]: about 3 ns.
const COST_OF_A_CALL: usize = 512;

/// Whether [`multiply`] takes a batch that is not empty.
pub fn takes(batch: &Batch, cpu: Cpu) -> bool {
    let product @ Product { c, a, b } = batch.pattern();
    (a.kind, b.kind) == (c.kind, c.kind)
        && TILES.of(cpu.isa).uniform(c.kind).is_some()
        // Other thin members may be gathered into one large product.
        && (is_small(product.shape()) || small::is_a_stream(product.shape()))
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
pub fn multiply(batch: &Batch, cpu: Cpu, threads: usize) -> Way {
    assert!(takes(batch, cpu));
    let batch = &match is_row_major(&batch.c.matrix) {
        true => batch.transposed(),
        false => *batch,
    };
    let pattern @ Product { a, .. } = batch.pattern();
    let engine = Engine::for_product(&pattern, cpu);
    let epilogue = &batch.member(0).begin_on_tiles();
    let bytes = (pattern.elements() * a.kind.size()).saturating_mul(batch.count);
    let way = OnceLock::new();
    let walk = |batch: &Batch, stage| {
        let walk = Walk {
            batch,
            engine,
            epilogue,
            is_cold: bytes >= cpu.tuning.cold_batch_bytes,
            stage,
        };
        // SAFETY: as `takes` found.
        _ = way.set(unsafe { walk.run() });
    };
    let packs = packing_pays(engine, batch, epilogue);
    shares::run(threads, batch.count, &|members| {
        let part = batch.part(members);
        if !packs {
            return walk(&part, None);
        }
        on_stack::<STACK_BYTES>(|memory| {
            // SAFETY: `packing_pays` saw that it fits.
            let stage = unsafe { Matrix::dense(memory, a.kind, a.rows, a.cols) };
            if !part.a.is_shared() {
                return walk(&part, Some(stage));
            }
            pack(&engine, &a, &stage);
            walk(
                &Batch {
                    a: stage.into(),
                    ..part
                },
                None,
            );
        });
    });
    way.into_inner().expect("the batch is not empty")
}

/// Whether to give `a` dense columns on the stack: once if it is shared, and else for each member.
fn packing_pays(engine: Engine, batch: &Batch, epilogue: &Epilogue) -> bool {
    let pattern @ Product { c, a, .. } = batch.pattern();
    let (m, k, n) = pattern.shape();
    if a.has_dense_columns() || !c.has_dense_columns() || m * k * a.kind.size() > STACK_BYTES {
        return false;
    }
    let mut layout = pattern.layout();
    if batch.a.is_shared() {
        layout.a[0] = engine.element_bytes;
    }
    let wants_dots = a.has_dense_rows() && dots_pay(engine, (m, k, n));
    match (
        batch.a.is_shared(),
        small::held(engine, &layout, epilogue).is_some(),
    ) {
        (true, is_held) => is_held || !wants_dots,
        (false, is_held) => !is_held && !wants_dots && m * k * n > engine.tuning.gathered_terms,
    }
}
