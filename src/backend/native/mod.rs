//! Our own SIMD engine, for any layout of integers, and of real and complex kinds up to 8.
//!
//! Every function here needs an update that is not empty, and that [suits the tiles](Update::suits_tiles).

pub mod batch;
mod blocked;
mod choice;
mod converting;
mod deep;
mod dense;
mod dots;
mod engine;
mod in_place;
mod mirror;
mod panels;
mod parallel;
mod plan;
pub mod small;
mod stack;
mod steps;
mod stream;
mod sweep;
mod transposed;
mod vector;
mod whole_strips;

pub use choice::is_small;
pub use engine::Engine;
pub use mirror::lower_to_upper;
pub use parallel::useful_threads;
pub use stack::on_stack;

use super::Outcome;
use crate::tuning::Cpu;
use crate::update::{Symmetry, Update};
use plan::Plan;

pub fn multiply(update: &Update, cpu: Cpu, threads: usize) -> Outcome {
    let mut transposed = None;
    let (update, engine) = oriented(update, &mut transposed, cpu);
    let (product, shape) = (&update.product, update.product.shape());
    if (small::takes(shape) && converting::multiply(engine, update))
        || (is_small(shape) && small::multiply_converting(engine, update))
        || stream::multiply(engine, update, threads)
    {
        return Outcome::Done;
    }
    let engine = engine.for_plan(product);
    match deep::parts(engine, product) {
        1 => parallel::multiply(Plan::new(engine, product), update, threads),
        parts => deep::multiply(engine, update, parts, threads),
    }
}

/// For `op(a) · op(b)` with this symmetry: computes the lower triangle, and mirrors it.
pub fn multiply_gram(update: &Update, symmetry: Symmetry, cpu: Cpu, threads: usize) -> Outcome {
    assert!(update.is_unscaled() && update.product.c.rows == update.product.c.cols);
    let mut transposed = None;
    let (update, engine) = oriented(update, &mut transposed, cpu);
    let product = &update.product;
    let mut plan = Plan::new(engine, product);
    let is_halved = plan.keep_to_lower_triangle();
    let outcome = parallel::multiply(plan, update, threads);
    if is_halved && outcome.is_done() {
        lower_to_upper(&product.c, symmetry, cpu, threads);
    }
    outcome
}

/// The better way round. Small products notice a copy of the update, so only a transposed one goes to `room`.
#[inline(always)]
fn oriented<'a>(
    update: &'a Update,
    room: &'a mut Option<Update>,
    cpu: Cpu,
) -> (&'a Update, Engine) {
    assert!(update.product.work() > 0 && update.suits_tiles());
    let engine = Engine::for_product(&update.product, cpu);
    if !choice::should_transpose(engine, &update.product) {
        return (update, engine);
    }
    let update = room.insert(update.transposed());
    (update, Engine::for_product(&update.product, cpu))
}
