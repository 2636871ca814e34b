//! Our own SIMD engine, for any layout and any pair of numeric types.

mod blocked;
mod choice;
mod panels;
mod parallel;
mod plan;
pub mod small;
mod steps;
mod sweep;

pub use fmatmul_kernels::{KernelSet, Kernels};
pub use parallel::useful_threads;

use crate::view::Product;
use fmatmul_kernels::simd::Isa;
use plan::Plan;

/// Computes a product that is not empty, of integers or of real or complex kinds up to 8.
/// Returns false if there was no working memory, so that the loops did some of it.
pub fn multiply(given: &Product, isa: Isa, threads: usize) -> bool {
    let set = KernelSet::of(isa);
    let Product { c, a, b } = given;
    if small::takes(given.shape())
        && (a.kind, b.kind) == (c.kind, c.kind)
        && let Some(kernels) = set.uniform(c.kind)
    {
        small::multiply(kernels, given);
        return true;
    }
    let product = &if choice::should_transpose(set, given) {
        given.transposed()
    } else {
        *given
    };
    let kernels = set
        .converting(product.a.kind, product.b.kind, c.kind)
        .expect("a type of the engine");
    if small::is_small(product.shape()) && small::multiply_converting(kernels, product) {
        return true;
    }
    let plan = Plan::new(kernels, product);
    match threads.min(useful_threads(product)) {
        1 => blocked::multiply(&plan, product, None),
        threads => parallel::multiply(plan, product, threads),
    }
}
