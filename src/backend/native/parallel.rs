//! Dividing a product among threads. Each takes a block of the result and packs for itself. CPUs
//! differ, by design or by their load, so a thread that is done then helps with the other blocks.

use super::blocked::{self, Layout};
use super::plan::Plan;
use super::stack::{STACK_BYTES, on_stack};
use super::steps::Progress;
use crate::backend::reserve::Reserve;
use crate::backend::{Block, Outcome};
use crate::host::pool::{self, MAX_THREADS};
use crate::tuning::Tuning;
use crate::update::Update;
use crate::view::Product;

/// Keeps the counters of two blocks out of one pair of cache lines, where there is room.
const PROGRESS_SPACING: usize = 128usize.div_ceil(size_of::<Progress>()) + 1;

/// How many threads the product has work for.
#[inline]
pub fn useful_threads(product: &Product, tuning: &Tuning) -> usize {
    let arithmetic = product.work().saturating_mul(product.c.kind.part().size());
    let traffic = product.elements().saturating_mul(product.c.kind.size() * 4);
    (arithmetic.saturating_add(traffic) / tuning.cost_per_thread).max(1)
}

/// `plan` is for the update's product.
pub fn multiply(plan: Plan, update: &Update, threads: usize) -> Outcome {
    let product = &update.product;
    let threads = threads.min(useful_threads(product, plan.engine.tuning));
    let is_done = match threads.min(MAX_THREADS) {
        1 => blocked::multiply_alone(&plan, product, || update.begin_on_tiles()),
        threads => multiply_together(plan, update, threads),
    };
    if is_done {
        Outcome::Done
    } else {
        Outcome::NO_MEMORY
    }
}

/// Returns false, with nothing done, if there is no working memory.
#[inline(never)]
fn multiply_together(mut plan: Plan, update: &Update, threads: usize) -> bool {
    let (product, (m, k, n)) = (&update.product, update.product.shape());
    let grid = Grid::new(&plan, (m, n), threads);
    let shares = plan.prepare_to_share((m / grid.down, k, n / grid.across));
    let blocks = grid.down * grid.across;
    let needs_block = |index| Layout::new(&plan, &grid.block(index)).bytes > STACK_BYTES;
    let reserve = match (0..blocks).any(needs_block).then(Reserve::take) {
        Some(None) => return false,
        reserve => reserve.flatten(),
    };
    let epilogue = update.begin_on_tiles();
    let progress = [const { Progress::new() }; MAX_THREADS];
    let spacing = PROGRESS_SPACING.min(MAX_THREADS / blocks);
    let progress = |block: usize| &progress[block * spacing];
    pool::run(threads, blocks, &|own| {
        let turns = (own..blocks)
            .chain(0..own)
            .take(if shares { blocks } else { 1 });
        let work = |memory: *mut u8| {
            for index in turns.filter(|&index| !progress(index).is_exhausted()) {
                let (block, progress) = (grid.block(index), shares.then_some(progress(index)));
                // SAFETY: the memory has room for every block's layout.
                unsafe { blocked::run(&plan, product, &block, &epilogue, memory, progress) };
            }
        };
        match &reserve {
            Some(reserve) => reserve.lend(work),
            None => on_stack::<STACK_BYTES>(work),
        }
    });
    true
}

/// The threads' blocks, cut between tiles.
struct Grid {
    down: usize,
    across: usize,
    /// Rows and columns: of the result, of a tile, and counted in tiles.
    shape: (usize, usize),
    tile: (usize, usize),
    tiles: (usize, usize),
    is_triangle: bool,
}

impl Grid {
    /// At most `threads` blocks, such that the largest costs least.
    fn new(plan: &Plan, (m, n): (usize, usize), threads: usize) -> Self {
        let tile = plan.engine.main_tile();
        // Rows that would not fill a register stay with the tile above.
        let tiles = (
            m.saturating_sub(plan.engine.widest().lanes) / tile.0 + 1,
            n.div_ceil(tile.1),
        );
        let cost = |&(down, across): &(usize, usize)| {
            let rows = tiles.0.div_ceil(down) * tile.0;
            let cols = tiles.1.div_ceil(across) * tile.1;
            // A cut between rows leaves two threads writing one cache line in each column.
            let shared_lines = if down > 1 { cols } else { 0 };
            rows * cols + plan.engine.tuning.reading_cost * (rows + cols + shared_lines)
        };
        let most_down = if plan.lower_only {
            1
        } else {
            threads.min(tiles.0)
        };
        let grids = (1..=most_down).map(|down| (down, (threads / down).min(tiles.1)));
        let (down, across) = grids.min_by_key(cost).unwrap_or((1, 1));
        Self {
            down,
            across,
            shape: (m, n),
            tile,
            tiles,
            is_triangle: plan.lower_only,
        }
    }

    fn block(&self, index: usize) -> Block {
        let (row, col) = (index % self.down, index / self.down);
        Block {
            rows: self.row_edge(row)..self.row_edge(row + 1),
            cols: self.col_edge(col)..self.col_edge(col + 1),
        }
    }

    fn row_edge(&self, index: usize) -> usize {
        match index == self.down {
            true => self.shape.0,
            false => index * self.tiles.0 / self.down * self.tile.0,
        }
    }

    fn col_edge(&self, index: usize) -> usize {
        let (tiles, parts) = (self.tiles.1, self.across);
        let before = match self.is_triangle {
            // The columns to the right hold a triangle, with the remaining threads' share of the area.
            true => tiles - (tiles * tiles / parts * (parts - index)).isqrt(),
            false => index * tiles / parts,
        };
        match index {
            0 => 0,
            _ => self.shape.1.min(before * self.tile.1),
        }
    }
}
