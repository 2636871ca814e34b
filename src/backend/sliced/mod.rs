//! Real and complex 10 and 16 on the `real(8)` engine, after Ozaki, Uchino and Imamura
//! (arXiv 2504.08009).
//!
//! Each row of `a` and column of `b` is scaled to long integers. Their residues modulo a few primes
//! are multiplied exactly in `real(8)`, the Chinese remainder theorem recovers each sum, and that is
//! rounded once. Elements that this cannot serve accurately go to the direct kernel.

mod cost;
mod direct;
mod fixed;
mod lines;
mod plan;
mod residues;
mod tile;

pub use direct::{multiply_directly, useful_threads};

use crate::element::{Extended, Kind, Quad};
use crate::host::float_env::Modes;
use crate::host::pool;
use crate::tuning::{Cpu, Tuning};
use crate::view::Product;
use cost::Costs;
use lines::Shape;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Fewer multiply-adds than this never pay, which spares small products the estimate.
const LEAST_WORK: usize = 256;

/// Whether slicing is likely to beat the direct kernel. Each tile decides again, knowing its data
/// and the instruction set.
#[inline]
pub fn pays(product: &Product, tuning: &Tuning) -> bool {
    let precision = match product.c.kind.part() {
        Kind::Real10 => Extended::PRECISION,
        Kind::Real16 => Quad::PRECISION,
        _ => return false,
    };
    product.work() >= LEAST_WORK && {
        let costs = Costs::new(
            Shape::of(&EvenTiles::new(product).tile(0)),
            product.c.kind,
            true,
            tuning,
        );
        costs.sliced(plan::usual_moduli(precision), 0) < costs.direct()
    }
}

/// Computes a product of kind 10 or 16 that is not empty. Returns how many elements were sliced;
/// the direct kernel made the others.
pub fn multiply(product: &Product, cpu: Cpu, threads: usize) -> usize {
    if !Modes::current().are_default() {
        multiply_directly(product, cpu, threads);
        return 0;
    }
    let multiply_tile = match product.c.kind.part() {
        Kind::Real10 => tile::multiply::<Extended>,
        Kind::Real16 => tile::multiply::<Quad>,
        other => unreachable!("{other} is not sliced"),
    };
    let tiling = EvenTiles::new(product);
    let tiles = tiling.counts[0] * tiling.counts[1];
    let tile_threads = if tiles == 1 { threads } else { 1 };
    let sliced = AtomicUsize::new(0);
    pool::run(threads, tiles, &|index| {
        sliced.fetch_add(
            multiply_tile(&tiling.tile(index), cpu, tile_threads),
            Relaxed,
        );
    });
    sliced.into_inner()
}

/// Even tiles. Each makes its own plan, so they must not depend on the number of threads.
struct EvenTiles<'a> {
    product: &'a Product,
    counts: [usize; 2],
}

impl<'a> EvenTiles<'a> {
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
