//! Choosing packing and block sizes for a product. A plan is made for the whole product and
//! then serves any block of it, so results do not depend on how threads divide the work.
//!
//! Figures are from `cargo bench` on Zen 3. A threshold that quotes none is an estimate.

use super::choice::{self, Tiles};
use super::small::is_small;
use super::sweep::COLUMN_GROUP;
use crate::host::caches::Caches;
use crate::view::{Matrix, Product};
use fmatmul_kernels::Kernels;
use fmatmul_kernels::tile::PREFETCH_BYTES;

/// Working memory up to this size is on the stack.
pub const STACK_BYTES: usize = 16 << 10;
/// The packed block of `b`. With `a`'s (under half of L2) and `c`'s, it fits a `Scratch`.
const PACKED_B_BYTES: usize = 2 << 20;
/// The block of `c` that is summed apart, when the tiles cannot write to `c` itself.
const BUFFERED_C_BYTES: usize = 2 << 20;

/// Up to this many columns, `a` is read in place, unless that takes many shallow passes.
pub const FEW_COLUMNS: usize = 32;
/// Up to this many tiles down, reading the rows of a transposed `b` in place wins: by 20% at 40 rows.
const FEW_ROW_TILES: usize = 4;
/// Up to this many tiles down, a large `b` is best read in long unbroken lines: by 25 to 90%.
const STREAMING_ROW_TILES: usize = 2;
/// A transposed `b` is large in that sense beyond this size. At 2.8 MB it was a tie.
const FAR_B_BYTES: usize = 4 << 20;
/// Dense columns of `b` repay packing only beyond this many rows; from there to 1000 it is a tie.
const PACK_B_FROM_ROWS: usize = 512;
/// The depth where `a` has few columns to serve, so that it is packed in long pieces (5% faster), and
/// where the rows of `b` collide (15%).
const SHALLOW_DEPTH: usize = 64;
/// Lines of a large operand read in place at a time. More defeat the hardware's prefetcher (half the
/// speed at 32); fewer rewrite `c` too often. The second is for when `c` is wider than a tile.
const STREAMS: (usize, usize) = (8, 16);
/// For each number of [`STREAMS`], the columns at which many such passes tied with packing `a`.
const STREAMED_COLUMNS: (usize, usize) = (8, 12);
/// Beyond L2, rows of this size go 5 to 60% faster through the several streams of dot tiles.
const STREAMED_ROW_BYTES: usize = 32;
/// Half of one way of L1. At a multiple of it, 16 streams ran at two thirds of the speed of 8.
const COLLIDING_STRIDE: usize = 2048;

/// Steps in a block that threads share. From 128 to 350 a side, 8 and 16 tie, and gain 3% over whole
/// blocks of `a`: 9% when the worker has slept.
const SHARED_STEPS: usize = 8;
/// Steps of one tile down lost 5%.
const LEAST_STEP_TILES: usize = 2;

pub struct Plan<'a> {
    pub kernels: &'a Kernels,
    pub tiles: Tiles,
    pub pack_a: bool,
    pub pack_b: bool,
    pub buffer_c: bool,
    /// A block of `c`, finished before the next begins.
    pub result_block: (usize, usize),
    /// Rows of `a` swept at a time.
    pub rows: usize,
    /// The part of the inner extent summed in registers.
    pub depth: usize,
    /// Whether to ask early for an `a` that is read in place.
    pub prefetch: bool,
}

fn exceeds(matrix: &Matrix, bytes: usize) -> bool {
    matrix.rows.saturating_mul(matrix.cols) > bytes / matrix.kind.size()
}

/// Whether the columns fall in so few cache sets that a dozen of them evict each other from L1.
fn columns_collide(matrix: &Matrix) -> bool {
    matrix
        .col_stride
        .unsigned_abs()
        .is_multiple_of(COLLIDING_STRIDE)
}

/// The most columns in `b` for which an `a` with dense columns is better read in place than packed.
fn columns_in_place(a: &Matrix, caches: Caches) -> usize {
    let (streams, columns) = if columns_collide(a) {
        (STREAMS.0, STREAMED_COLUMNS.0)
    } else {
        (STREAMS.1, STREAMED_COLUMNS.1)
    };
    let needs_many_passes =
        a.cols > streams && a.rows.saturating_mul(a.kind.size()) > caches.l1 / 2 / streams;
    if needs_many_passes {
        columns
    } else {
        FEW_COLUMNS
    }
}

/// The size of equal pieces of `len`, each at most `most`.
#[inline]
fn balanced(len: usize, most: usize) -> usize {
    if len <= most {
        len
    } else {
        len.div_ceil(len.div_ceil(most))
    }
}

/// How many lines of `line_bytes` fit in `bytes`, in whole steps and at least one.
#[inline]
fn lines_in(bytes: usize, line_bytes: usize, step: usize) -> usize {
    (bytes / (line_bytes * step)).max(1) * step
}

impl<'a> Plan<'a> {
    pub fn new(kernels: &'a Kernels, product: &Product) -> Self {
        let Product { c, a, b } = product;
        let (m, k, n) = product.shape();
        let [a_kind, b_kind, c_kind] = kernels.kinds;
        let mut plan = Self {
            kernels,
            tiles: Tiles::Outer,
            pack_a: a.kind.signed() != a_kind,
            pack_b: b.kind.signed() != b_kind,
            buffer_c: c.kind.signed() != c_kind,
            result_block: (m, n),
            rows: m,
            depth: k,
            prefetch: false,
        };
        let caches = Caches::of_this_machine();
        let rows_are_dense = a.has_dense_rows() && (m == 1 || !a.has_dense_columns());
        let reads_rows = !plan.pack_a && rows_are_dense;
        if reads_rows
            && !plan.buffer_c
            && choice::has_short_rows(kernels, product)
            && k * a_kind.size() < STREAMED_ROW_BYTES
        {
            plan.tiles = Tiles::Rows;
            return plan;
        }
        if reads_rows && choice::dots_pay(kernels, (m, k, n)) {
            plan.use_dot_tiles(product, caches);
            return plan;
        }
        plan.buffer_c |= !c.has_dense_columns();
        if plan.pack_a || !a.has_dense_columns() || n > columns_in_place(a, caches) {
            plan.pack_blocks_of_a(product, caches);
        } else {
            plan.tiles = choice::for_dense_columns(kernels, (m, k, n));
            if plan.tiles == Tiles::Outer {
                plan.stream_a(product, caches);
            } else {
                // Every pass reads and writes this part of `c`.
                plan.result_block.0 = balanced(m, caches.l2 / 4 / c_kind.size());
            }
        }
        plan.fit_working_memory(product);
        plan
    }

    /// Fits the steps to threads that share them, in blocks of this shape. Returns false if they
    /// cannot: `c` is buffered, `a` is read in place, or a pass has one step.
    pub fn prepare_to_share(&mut self, (rows, inner, cols): (usize, usize, usize)) -> bool {
        if self.tiles != Tiles::Outer || !self.pack_a || self.buffer_c {
            return false;
        }
        // Every step reads its pass's part of `b` again. Beyond L2, short steps lose 5% by that.
        if self.depth * cols <= Caches::of_this_machine().l2 / self.kernels.kinds[1].size() {
            let tile_rows = self.kernels.main_tile().0;
            let tiles = rows.div_ceil(tile_rows) * inner.div_ceil(self.depth);
            let step_tiles = (tiles / SHARED_STEPS).max(LEAST_STEP_TILES);
            self.rows = self.rows.min(step_tiles * tile_rows);
        }
        rows > self.rows
    }

    fn use_dot_tiles(&mut self, product: &Product, caches: Caches) {
        let ((_, k, n), size) = (product.shape(), self.kernels.kinds[0].size());
        self.tiles = Tiles::Dot;
        self.prefetch = exceeds(&product.a, caches.l2);
        self.pack_b |= !product.b.has_dense_columns();
        // A strip of `a` takes half of L1, and blocks of `b` and `c` half of L2. With one column,
        // nothing of `a` is reused, and unbroken rows stream 5% faster.
        let strip_line = caches.l1 / 2 / self.kernels.dot[0].height;
        self.depth = balanced(k, if n == 1 { caches.l2 / 4 } else { strip_line } / size);
        let cols = lines_in(caches.l2 / 2, self.depth * size, COLUMN_GROUP / 2).min(n);
        self.result_block = (lines_in(caches.l2 / 2, cols * size, COLUMN_GROUP / 2), cols);
    }

    fn pack_blocks_of_a(&mut self, product: &Product, caches: Caches) {
        let (m, k, n) = product.shape();
        let [a_size, b_size, c_size] = self.kernels.kinds.map(|kind| kind.size());
        let (tile_rows, tile_cols) = self.kernels.main_tile();
        self.pack_a = true;
        if is_small((m, k, n)) && tile_rows * k * a_size <= STACK_BYTES {
            self.rows = lines_in(STACK_BYTES, k * a_size, tile_rows);
            return;
        }
        // A strip of `b` takes a third of L1, and the block of `a` three eighths of L2.
        let block_bytes = if n == 1 {
            STACK_BYTES
        } else {
            caches.l2 / 8 * 3
        };
        let mut most_depth = caches.l1 / 3 / (tile_cols.max(3) * b_size.max(4));
        if product.b.has_dense_columns() {
            self.pack_b |= m > PACK_B_FROM_ROWS && n > FEW_COLUMNS;
            if !self.pack_b && m <= STREAMING_ROW_TILES * tile_rows {
                // Reading `b` is the work, so make its pieces as long as the block of `a` allows.
                most_depth = most_depth.max(block_bytes / (m.next_multiple_of(tile_rows) * a_size));
            }
        } else if n > FEW_COLUMNS {
            self.pack_b |= m > FEW_ROW_TILES * tile_rows;
            let is_far = exceeds(&product.b, FAR_B_BYTES);
            if !self.pack_b && is_far && m <= STREAMING_ROW_TILES * tile_rows {
                most_depth = STREAMS.1;
                self.result_block.1 = lines_in(caches.l2 / 2, m * c_size, COLUMN_GROUP);
            } else if !self.pack_b && columns_collide(&product.b.transposed()) {
                most_depth = most_depth.min(SHALLOW_DEPTH);
            }
        }
        if n <= FEW_COLUMNS && product.a.has_dense_columns() {
            most_depth = most_depth.min(SHALLOW_DEPTH);
        }
        self.depth = balanced(k, most_depth);
        self.rows = lines_in(block_bytes, self.depth * a_size, tile_rows);
    }

    /// Columns of `a` are read in place, a few at a time, while a block of `c` stays in L2.
    fn stream_a(&mut self, product: &Product, caches: Caches) {
        let (m, k, n) = product.shape();
        let [a_size, _, c_size] = self.kernels.kinds.map(|kind| kind.size());
        let (tile_rows, tile_cols) = self.kernels.main_tile();
        // Short columns are close enough together to count as one stream.
        let (streams, bytes) = match n {
            1 => (STREAMS.0, caches.l2 / 4),
            _ if n <= tile_cols || columns_collide(&product.a) => (STREAMS.0, caches.l1 / 2),
            _ => (STREAMS.1, caches.l1 / 2),
        };
        self.depth = balanced(k, (bytes / (m * a_size)).max(streams));
        self.result_block.0 = lines_in(caches.l2 / 4, n * c_size, tile_rows);
        if n > tile_cols {
            // Later columns of `c` find these rows in L1.
            self.rows = lines_in(caches.l1 / 2, self.depth * a_size, tile_rows);
        }
        self.prefetch = exceeds(&product.a, caches.l2) && m * a_size >= 4 * PREFETCH_BYTES;
    }

    fn fit_working_memory(&mut self, product: &Product) {
        let (m, _, n) = product.shape();
        let [_, b_size, c_size] = self.kernels.kinds.map(|kind| kind.size());
        let (rows, cols) = &mut self.result_block;
        if self.pack_b {
            let most = lines_in(
                PACKED_B_BYTES,
                packed_column_bytes(self.depth * b_size),
                COLUMN_GROUP,
            );
            *cols = balanced(n.min(*cols), most).next_multiple_of(COLUMN_GROUP);
        }
        if self.buffer_c {
            // As near to square as the result allows, since each block packs its operands anew.
            let side = (BUFFERED_C_BYTES / c_size).isqrt();
            *cols = n.min(*cols).min(lines_in(
                BUFFERED_C_BYTES,
                m.min(side) * c_size,
                COLUMN_GROUP,
            ));
            *rows =
                lines_in(BUFFERED_C_BYTES, *cols * c_size, self.kernels.main_tile().0).min(*rows);
        }
    }
}

pub const CACHE_LINE: usize = 64;

/// An odd number of cache lines keeps long columns out of each other's cache sets.
pub fn packed_column_bytes(bytes: usize) -> usize {
    if bytes < 8 * CACHE_LINE {
        bytes
    } else {
        bytes.next_multiple_of(CACHE_LINE) | CACHE_LINE
    }
}
