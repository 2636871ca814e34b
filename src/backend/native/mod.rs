//! Our own SIMD engine, for any layout of integers, and of real and complex kinds up to 8.
//!
//! Every function here needs an update that is not empty, and that [suits the tiles](Update::suits_tiles).

pub mod batch;
mod blocked;
mod choice;
mod engine;
mod mirror;
mod panels;
mod parallel;
mod plan;
pub mod small;
mod stack;
mod steps;
mod sweep;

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
    let update = &oriented(update, cpu);
    let (product, engine) = (&update.product, Engine::for_product(&update.product, cpu));
    if is_small(product.shape()) && small::multiply_converting(engine, update) {
        return Outcome::Done;
    }
    parallel::multiply(Plan::new(engine, product), update, threads)
}

/// For `op(a) · op(b)` with this symmetry: computes the lower triangle, and mirrors it.
pub fn multiply_gram(update: &Update, symmetry: Symmetry, cpu: Cpu, threads: usize) -> Outcome {
    assert!(update.is_unscaled() && update.product.c.rows == update.product.c.cols);
    let update = &oriented(update, cpu);
    let (product, engine) = (&update.product, Engine::for_product(&update.product, cpu));
    let mut plan = Plan::new(engine, product);
    let is_halved = plan.keep_to_lower_triangle();
    let outcome = parallel::multiply(plan, update, threads);
    if is_halved && outcome.is_done() {
        lower_to_upper(&product.c, symmetry, cpu, threads);
    }
    outcome
}

fn oriented(update: &Update, cpu: Cpu) -> Update {
    assert!(update.product.work() > 0 && update.suits_tiles());
    match choice::should_transpose(Engine::for_product(&update.product, cpu), &update.product) {
        true => update.transposed(),
        false => *update,
    }
}
