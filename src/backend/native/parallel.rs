//! Dividing a product among threads. Each takes a block of the result and packs for itself. CPUs
//! differ, by design or by their load, so a thread that is done then helps with the other blocks.

use super::blocked;
use super::plan::Plan;
use super::steps::Progress;
use crate::host::pool::{self, MAX_THREADS};
use crate::view::Product;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Work for one thread, in bytes multiplied plus four times the bytes moved: about 25 µs on Zen 3.
/// Two threads gain 1.5 times at twice this (real(4), 128 a side).
const COST_PER_THREAD: usize = 4 << 20;

/// How many threads the product has work for.
#[inline]
pub fn useful_threads(product: &Product) -> usize {
    let (m, k, n) = product.shape();
    let traffic = m.saturating_mul(k + n).saturating_add(k.saturating_mul(n));
    let arithmetic = product.work().saturating_mul(product.c.kind.part().size());
    let cost = arithmetic.saturating_add(traffic.saturating_mul(product.c.kind.size() * 4));
    (cost / COST_PER_THREAD).max(1)
}

/// Returns false if some block had no working memory.
pub fn multiply(mut plan: Plan, product: &Product, threads: usize) -> bool {
    let (m, k, n) = product.shape();
    let (tile_rows, tile_cols) = plan.kernels.main_tile();
    // Rows that would not fill a register stay with the tile above.
    let row_tiles = m.saturating_sub(plan.kernels.widest().lanes) / tile_rows + 1;
    let col_tiles = n.div_ceil(tile_cols);
    let (down, across) = grid(threads, (row_tiles, col_tiles), (tile_rows, tile_cols));
    let part = |index: usize, parts: usize, tiles: usize, tile: usize, len: usize| {
        let edge = |index: usize| {
            if index == parts {
                len
            } else {
                index * tiles / parts * tile
            }
        };
        edge(index)..edge(index + 1)
    };

    let shares = plan.prepare_to_share((m / down, k, n / across));
    let blocks = down * across;
    let progress = [const { Progress::new() }; MAX_THREADS];
    let complete = AtomicBool::new(true);
    let work_on = |block: usize| {
        let rows = part(block % down, down, row_tiles, tile_rows, m);
        let cols = part(block / down, across, col_tiles, tile_cols, n);
        let progress = shares.then_some(&progress[block]);
        if !blocked::multiply(&plan, &product.block(rows, cols), progress) {
            complete.store(false, Relaxed);
        }
    };
    pool::run(threads, blocks, &|own| {
        let turns = (own..blocks)
            .chain(0..own)
            .take(if shares { blocks } else { 1 });
        turns
            .filter(|&block| !progress[block].is_exhausted())
            .for_each(work_on);
    });
    complete.into_inner()
}

/// Blocks down and across, at most `threads` in all, such that the largest costs least.
fn grid(threads: usize, tiles: (usize, usize), tile: (usize, usize)) -> (usize, usize) {
    /// Reading or packing an element takes about as long as this many multiply-adds. So, as an estimate,
    /// does a cut between rows, which leaves two threads writing one cache line in each column.
    const READING: usize = 8;
    let cost = |&(down, across): &(usize, usize)| {
        let (rows, cols) = (
            tiles.0.div_ceil(down) * tile.0,
            tiles.1.div_ceil(across) * tile.1,
        );
        let shared_lines = if down > 1 { cols } else { 0 };
        rows * cols + READING * (rows + cols + shared_lines)
    };
    let grids = (1..=threads.min(tiles.0)).map(|down| (down, (threads / down).min(tiles.1)));
    grids.min_by_key(cost).unwrap_or((1, 1))
}
