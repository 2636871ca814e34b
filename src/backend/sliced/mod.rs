//! Real and complex 10 and 16 on the `real(8)` engine, after Ozaki, Uchino and Imamura
//! (arXiv 2504.08009).
//!
//! Each row of `a` and column of `b` is scaled to long integers. Their residues modulo a few primes
//! are multiplied exactly in `real(8)`, the Chinese remainder theorem recovers each sum, and that is
//! rounded once. Elements that this cannot serve accurately go to the direct kernel.

mod cost;
mod fixed;
mod lines;
mod plan;
mod residues;
mod tile;

use crate::backend::loops;
use crate::element::{Extended, Kind, Quad};
use crate::host::float_env::Modes;
use crate::host::pool;
use crate::view::Product;
use cost::Costs;
use fmatmul_kernels::simd::Isa;
use lines::Shape;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Fewer multiply-adds than this never pay, which spares small products the estimate.
const LEAST_WORK: usize = 256;
/// Multiply-adds that take the direct kernel at least 40 µs on Zen 3, about what waking a thread costs.
const WORK_PER_THREAD: usize = 1 << 14;

/// Whether slicing is likely to beat the direct kernel. Each tile decides again, knowing its data
/// and the instruction set.
#[inline]
pub fn pays(product: &Product) -> bool {
    let precision = match product.c.kind.part() {
        Kind::Real10 => Extended::PRECISION,
        Kind::Real16 => Quad::PRECISION,
        _ => return false,
    };
    product.work() >= LEAST_WORK && {
        let costs = Costs::new(
            Shape::of(&Tiling::new(product).tile(0)),
            product.c.kind,
            true,
        );
        costs.sliced(plan::usual_moduli(precision), 0) < costs.direct()
    }
}

/// Computes a product of kind 10 or 16 that is not empty. Returns how many elements were sliced;
/// the direct kernel made the others.
pub fn multiply(product: &Product, isa: Isa, threads: usize) -> usize {
    if !Modes::current().are_default() {
        multiply_directly(product, threads);
        return 0;
    }
    let multiply_tile = match product.c.kind.part() {
        Kind::Real10 => tile::multiply::<Extended>,
        Kind::Real16 => tile::multiply::<Quad>,
        other => unreachable!("{other} is not sliced"),
    };
    let tiling = Tiling::new(product);
    let tiles = tiling.counts[0] * tiling.counts[1];
    let tile_threads = if tiles == 1 { threads } else { 1 };
    let sliced = AtomicUsize::new(0);
    pool::run(threads, tiles, &|index| {
        sliced.fetch_add(
            multiply_tile(&tiling.tile(index), isa, tile_threads),
            Relaxed,
        );
    });
    sliced.into_inner()
}

/// The direct kernel, on strips of the result.
pub fn multiply_directly(product: &Product, threads: usize) {
    let (m, _, n) = product.shape();
    let threads = threads.min(useful_threads(product));
    if threads == 1 {
        return loops::multiply(product);
    }
    let step = m.max(n).div_ceil(threads);
    pool::run(threads, m.max(n).div_ceil(step), &|index| {
        let strip = index * step..m.max(n).min((index + 1) * step);
        loops::multiply(&if m > n {
            product.block(strip, 0..n)
        } else {
            product.block(0..m, strip)
        });
    });
}

/// How many threads a product of kind 10 or 16 can keep busy.
#[inline]
pub fn useful_threads(product: &Product) -> usize {
    (product.work() / WORK_PER_THREAD).max(1)
}

/// Even tiles. Each makes its own plan, so they must not depend on the number of threads.
struct Tiling<'a> {
    product: &'a Product,
    counts: [usize; 2],
}

impl<'a> Tiling<'a> {
    fn new(product: &'a Product) -> Self {
        let shape = Shape::of(product);
        Self {
            product,
            counts: [shape.rows, shape.cols].map(|lines| lines.div_ceil(tile::SIDE)),
        }
    }

    fn tile(&self, index: usize) -> Product {
        let piece = |extent: usize, count: usize, index: usize| {
            // Multiples of 8 suit the engine's register tiles.
            let step = extent.div_ceil(count).next_multiple_of(8);
            index * step..extent.min((index + 1) * step)
        };
        let [down, across] = self.counts;
        let c = &self.product.c;
        self.product.block(
            piece(c.rows, down, index % down),
            piece(c.cols, across, index / down),
        )
    }
}
