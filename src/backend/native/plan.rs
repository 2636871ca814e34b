//! Choosing packing and block sizes for a product. A plan is made for the whole product and
//! then serves any block of it, so results do not depend on how threads divide the work.

use super::choice::{self, Along, Tiles, is_small};
use super::engine::Engine;
use super::stack::{CACHE_LINE, STACK_BYTES};
use super::sweep::{COLUMN_GROUP, streaming_height};
use crate::element::Kind;
use crate::host::caches::Caches;
use crate::tuning::Tuning;
use crate::view::{Matrix, Product};
use fmatmul_kernels::tile::PREFETCH_BYTES;

/// The packed block of `b`. With `a`'s and `c`'s, it fits a `Scratch`.
const PACKED_B_BYTES: usize = 2 << 20;
/// `a` is packed again for each such block, so it has room for this many real columns. With 512, real(4) at 2048 a side
/// loses 5% (Zen 3).
const PACKED_B_COLUMNS: usize = 768;
/// The block of `c` that is summed apart, when the tiles cannot write to `c` itself.
const BUFFERED_C_BYTES: usize = 2 << 20;

/// The packed block of `a`, whatever the tuning says.
const PACKED_A_BYTES: usize = 3 << 19;

pub struct Plan {
    pub engine: Engine,
    pub tiles: Tiles,
    pub pack_a: bool,
    pub pack_b: bool,
    pub buffer_c: bool,
    /// A block of `c`, finished before the next begins.
    pub result_block: (usize, usize),
    /// Rows of `a` in one step.
    pub mc: usize,
    /// The part of the inner extent in one pass, which is summed in registers.
    pub kc: usize,
    /// Whether to ask early for an `a` that is read in place.
    pub prefetch: bool,
    /// Whether tiles that lie wholly above the diagonal are left out.
    pub lower_only: bool,
}

fn exceeds(matrix: &Matrix, bytes: usize) -> bool {
    matrix.rows.saturating_mul(matrix.cols) > bytes / matrix.kind.size()
}

/// Whether the columns fall in so few cache sets that a dozen of them evict each other from L1.
fn columns_collide(matrix: &Matrix, tuning: &Tuning) -> bool {
    matrix
        .col_stride
        .unsigned_abs()
        .is_multiple_of(tuning.colliding_stride)
}

/// The most columns in `b` for which an `a` with dense columns is better read in place than packed.
fn columns_in_place(a: &Matrix, caches: Caches, tuning: &Tuning) -> usize {
    let (streams, columns) = if columns_collide(a, tuning) {
        (tuning.few_streams, tuning.few_streams_columns)
    } else {
        (tuning.many_streams, tuning.many_streams_columns)
    };
    let needs_many_passes =
        a.cols > streams && a.rows.saturating_mul(a.kind.size()) > caches.l1 / 2 / streams;
    if needs_many_passes {
        columns
    } else {
        tuning.few_columns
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

impl Plan {
    pub fn new(engine: Engine, product: &Product) -> Self {
        let Product { c, a, b } = product;
        let (m, k, n) = product.shape();
        let [a_kind, b_kind, c_kind] = engine.kinds;
        let mut plan = Self {
            engine,
            tiles: Tiles::Outer,
            pack_a: a.kind.signed() != a_kind,
            pack_b: b.kind.signed() != b_kind,
            buffer_c: c.kind.signed() != c_kind,
            result_block: (m, n),
            mc: m,
            kc: k,
            prefetch: false,
            lower_only: false,
        };
        let (caches, tuning) = (Caches::of_this_machine(), engine.tuning);
        if let Some(along) = choice::in_place(engine, product) {
            plan.read_in_place(along, product, caches);
            return plan;
        }
        let rows_are_dense = a.has_dense_rows() && (m == 1 || !a.has_dense_columns());
        let reads_rows = !plan.pack_a && rows_are_dense;
        if reads_rows
            && !plan.buffer_c
            && choice::has_short_rows_for_each_column(&engine, product)
            && k * a_kind.size() < tuning.streamed_row_bytes
        {
            plan.tiles = Tiles::Rows;
            if n > 1 {
                // Later columns of `c` find these rows in L1.
                plan.mc = lines_in(caches.l1 / 2, k * a_kind.size(), engine.widest().lanes);
            }
            return plan;
        }
        if reads_rows && choice::dots_pay(engine, (m, k, n)) {
            plan.use_dot_tiles(product, caches);
            return plan;
        }
        plan.buffer_c |= !c.has_dense_columns();
        if plan.pack_a || !a.has_dense_columns() || n > columns_in_place(a, caches, tuning) {
            plan.pack_blocks_of_a(product, caches);
        } else {
            plan.tiles = choice::for_dense_columns(engine, (m, k, n));
            if plan.tiles == Tiles::Outer && engine.dense_strips.tile(m, n).is_some() {
                // One tile reads everything once, so it needs no passes. Short columns are one stream.
                plan.prefetch = m <= engine.widest().lanes && exceeds(a, caches.l1);
            } else if plan.tiles == Tiles::Outer {
                plan.stream_a(product, caches);
            } else {
                plan.prefetch = exceeds(a, caches.l2);
                // Every pass reads and writes this part of `c`.
                plan.result_block.0 = balanced(m, caches.l2 / 4 / c_kind.size());
            }
        }
        plan.fit_working_memory(product, caches);
        plan
    }

    /// The rows of a first step, after which the registers of an `a` that is read in place are aligned. A
    /// load across two cache lines costs two, and `malloc` aligns to 16 bytes only.
    #[inline]
    pub fn aligning_rows(&self, a: &Matrix) -> usize {
        let (lanes, size) = (self.engine.widest().lanes, a.kind.size());
        let within_register = |bytes: usize| bytes & (lanes * size - 1);
        let pays = self.tiles == Tiles::Outer
            && !self.pack_a
            && within_register(a.col_stride as usize) == 0
            && a.rows / lanes >= self.engine.tuning.align_from_registers.max(3);
        match within_register(a.ptr.addr().wrapping_neg()) / size {
            // With a whole register more, they take the same family of tiles as the rest.
            skew @ 1.. if pays => skew + lanes,
            _ => 0,
        }
    }

    fn writes_from_panels(&self) -> bool {
        self.tiles == Tiles::Outer && self.pack_a && !self.buffer_c
    }

    /// Leaves out the upper triangle if this plan can, and says so.
    pub fn keep_to_lower_triangle(&mut self) -> bool {
        self.lower_only = self.writes_from_panels();
        self.lower_only
    }

    /// Fits the steps to threads that share them, in blocks of this shape. Returns false if they
    /// cannot: `c` is buffered, `a` is read in place, or a pass has one step.
    pub fn prepare_to_share(&mut self, (rows, inner, cols): (usize, usize, usize)) -> bool {
        if !self.writes_from_panels() {
            return false;
        }
        let tuning = self.engine.tuning;
        // Every step reads its pass's part of `b` again. Beyond L2, short steps lose 5% by that.
        if self.kc * cols <= Caches::of_this_machine().l2 / self.engine.kinds[1].size() {
            let tile_rows = self.engine.main_tile().0;
            let tiles = rows.div_ceil(tile_rows) * inner.div_ceil(self.kc);
            let step_tiles = (tiles / tuning.shared_steps).max(tuning.least_step_tiles);
            self.mc = self.mc.min(step_tiles * tile_rows);
        }
        rows > self.mc
    }

    fn read_in_place(&mut self, along: Along, product: &Product, caches: Caches) {
        let (m, k, n) = product.shape();
        let size = self.engine.kinds[2].size();
        if along == Along::Columns {
            // Every pass reads and writes this part of `c`.
            self.result_block.0 = balanced(m, caches.l1 / 2 / size);
        }
        self.pack_b |= along.wants_dense_b(self.engine, product);
        (self.tiles, self.pack_a) = (Tiles::InPlace(along), false);
        // Later columns of `b` find a step's part of `a` in L2, and later rows the pass's part of `b`.
        let lines = if n > 1 && along == Along::Columns {
            self.result_block.0
        } else {
            n
        };
        let depth = caches.l2 / 4 / (lines * size);
        self.kc = balanced(k, depth.max(self.engine.tuning.shallow_depth));
        if n > 1 && along != Along::Columns {
            self.mc = lines_in(caches.l2 / 4, self.kc * size, self.engine.single.tall);
        }
        self.fit_working_memory(product, caches);
    }

    fn use_dot_tiles(&mut self, product: &Product, caches: Caches) {
        let ((_, k, n), size) = (product.shape(), self.engine.kinds[0].size());
        self.tiles = Tiles::Dot;
        self.prefetch = exceeds(&product.a, caches.l2);
        self.pack_b |= !product.b.has_dense_columns();
        // A strip of `a` takes half of L1, and blocks of `b` and `c` half of L2. With one column,
        // nothing of `a` is reused, and unbroken rows stream 5% faster.
        let strip_line = caches.l1 / 2 / self.engine.dot[0].height;
        self.kc = balanced(k, if n == 1 { caches.l2 / 4 } else { strip_line } / size);
        let cols = lines_in(caches.l2 / 2, self.kc * size, COLUMN_GROUP / 2).min(n);
        self.result_block = (lines_in(caches.l2 / 2, cols * size, COLUMN_GROUP / 2), cols);
    }

    fn pack_blocks_of_a(&mut self, product: &Product, caches: Caches) {
        let (m, k, n) = product.shape();
        let [a_size, b_size, c_size] = self.engine.kinds.map(|kind| kind.size());
        let (tile_rows, tile_cols) = self.engine.main_tile();
        let tuning = self.engine.tuning;
        self.pack_a = true;
        if is_small((m, k, n)) && tile_rows * k * a_size <= STACK_BYTES {
            self.mc = lines_in(STACK_BYTES, k * a_size, tile_rows);
            return;
        }
        let block_bytes = if n == 1 {
            STACK_BYTES
        } else {
            PACKED_A_BYTES.min(caches.l2 / 8 * tuning.a_block_eighths)
        };
        let mut most_depth =
            caches.l1 * tuning.b_strip_twelfths / 12 / (tile_cols.max(3) * b_size.max(4));
        if self.engine.kinds[..2] == [Kind::Complex8; 2] {
            most_depth = most_depth.min(tuning.short_pass_depth);
        }
        if product.b.has_dense_columns() {
            self.pack_b |= m > tuning.pack_b_from_rows && n > tuning.few_columns;
            if !self.pack_b && m <= tuning.streaming_row_tiles * tile_rows {
                // Reading `b` is the work, so make its pieces as long as the block of `a` allows.
                most_depth = most_depth.max(block_bytes / (m.next_multiple_of(tile_rows) * a_size));
            }
        } else if n > tuning.few_columns {
            self.pack_b |= m > tuning.few_row_tiles * tile_rows;
            let is_far = exceeds(&product.b, tuning.far_b_bytes);
            if self.pack_b {
                most_depth = most_depth.min(tuning.short_pass_depth);
            } else if is_far && m <= tuning.streaming_row_tiles * tile_rows {
                most_depth = tuning.many_streams;
                self.result_block.1 = lines_in(caches.l2 / 2, m * c_size, COLUMN_GROUP);
            } else if columns_collide(&product.b.transposed(), tuning) {
                most_depth = most_depth.min(tuning.shallow_depth);
            }
        }
        if self.pack_b && n > PACKED_B_COLUMNS {
            let part_size = self.engine.kinds[1].part().size();
            most_depth = most_depth.min(PACKED_B_BYTES / (PACKED_B_COLUMNS * part_size));
        }
        if n <= tuning.few_columns && product.a.has_dense_columns() {
            most_depth = most_depth.min(tuning.shallow_depth);
        }
        self.kc = balanced(k, most_depth.min(PACKED_A_BYTES / (tile_rows * a_size)));
        self.mc = lines_in(block_bytes, self.kc * a_size, tile_rows);
    }

    /// Columns of `a` are read in place, a few at a time, while a block of `c` stays in L2.
    fn stream_a(&mut self, product: &Product, caches: Caches) {
        let (m, k, n) = product.shape();
        let [a_size, _, c_size] = self.engine.kinds.map(|kind| kind.size());
        let (family, tuning) = (self.engine.widest(), self.engine.tuning);
        let height = streaming_height(family, n.max(2));
        let (tile_rows, tile_cols) = (height * family.lanes, family.width(height));
        // Short columns are close enough together to count as one stream.
        let (streams, bytes) = match n {
            1 => (tuning.few_streams, caches.l2 / 4),
            _ if m <= 2 * tile_rows => (tuning.few_streams, tuning.reread_bytes),
            _ if n <= tile_cols || columns_collide(&product.a, tuning) => {
                (tuning.few_streams, caches.l1 / 2)
            }
            _ => (tuning.many_streams, caches.l1 / 2),
        };
        self.kc = balanced(k, (bytes / (m * a_size)).max(streams));
        self.result_block.0 = lines_in(caches.l2 / 4, n * c_size, tile_rows);
        if n > tile_cols {
            self.mc = lines_in(tuning.reread_bytes, self.kc * a_size, tile_rows);
        }
        self.prefetch = exceeds(&product.a, caches.l2) && m * a_size >= 4 * PREFETCH_BYTES;
    }

    fn fit_working_memory(&mut self, product: &Product, caches: Caches) {
        let (m, k, n) = product.shape();
        let [_, b_size, c_size] = self.engine.kinds.map(|kind| kind.size());
        let (rows, cols) = &mut self.result_block;
        if self.pack_b {
            // Tiles that take any depth get pieces of `b` that are still in L2 when they are read.
            let most_depth = caches.l2 / 2 / (n.min(COLUMN_GROUP) * b_size);
            if self.kc > most_depth {
                self.kc = balanced(k, most_depth);
            }
            let most = lines_in(
                PACKED_B_BYTES,
                packed_column_bytes(self.kc * b_size),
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
                lines_in(BUFFERED_C_BYTES, *cols * c_size, self.engine.main_tile().0).min(*rows);
        }
    }
}

/// An odd number of cache lines keeps long columns out of each other's cache sets.
pub fn packed_column_bytes(bytes: usize) -> usize {
    if bytes < 8 * CACHE_LINE {
        bytes
    } else {
        bytes.next_multiple_of(CACHE_LINE) | CACHE_LINE
    }
}
