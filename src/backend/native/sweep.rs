//! Covering a block of the result with tiles.
//!
//! Every function here takes a block that is not empty, whose matrices hold the kernels' kinds.
//! An element's bits do not depend on which tile of a family computes it.

use super::panels::{Panels, whole_tiles};
use crate::view::{Matrix, Product, chunks};
use fmatmul_kernels::tile::{Cursor, Run};
use fmatmul_kernels::{Family, Kernels, Tile};

/// Columns finished at a time, while their part of `b` is in cache for the ragged rows.
/// A multiple of every main tile's width.
pub const COLUMN_GROUP: usize = 24;
/// Columns of this many registers repay a narrow strip that aligns the rest: by up to 10%.
const ALIGN_FROM_REGISTERS: usize = 32;

/// Rows streamed against one vector. On Zen 3, six beat both four and eight by 5 to 10%.
const STREAMED_ROWS: usize = 6;
/// Below this depth one tall strip beats two: by 50% at 2, and 10% at 14. At 40 it loses 10%.
const SHALLOW_BELOW: usize = 16;

#[inline(always)]
fn cursor(matrix: &Matrix) -> Cursor {
    Cursor {
        ptr: matrix.ptr,
        row: matrix.row_stride,
        col: matrix.col_stride,
        next: 0,
    }
}

/// Tiles of one `height`, across `cols` columns from the run's corner, which is left as it was.
#[inline(always)]
fn strip(family: &Family, height: usize, run: &mut Run, cols: usize) {
    let width = family.width(height);
    let corner = (run.b.ptr, run.c.ptr);
    let mut rest = cols;
    if cols > width {
        (run.b.next, run.c.next) = (width as isize * run.b.col, width as isize * run.c.col);
        (run.tiles, rest) = (cols / width, cols % width);
        // SAFETY: these whole tiles lie inside the block, whose layout suits the family.
        unsafe { family.tile(height, width)(run) };
        let done = (cols - rest) as isize;
        run.b.ptr = run.b.ptr.wrapping_offset(done * run.b.col);
        run.c.ptr = run.c.ptr.wrapping_offset(done * run.c.col);
        run.tiles = 1;
    }
    if rest > 0 {
        // SAFETY: as above, for the last columns.
        unsafe { family.tile(height, rest)(run) };
    }
    (run.b.ptr, run.c.ptr) = corner;
}

/// The most units worth covering with a single strip.
#[inline(always)]
fn tallest(family: &Family, depth: usize, cols: usize) -> usize {
    match cols {
        1 => family.tall,
        _ if depth < SHALLOW_BELOW => family.shallow,
        _ => family.height,
    }
}

/// All the run's rows, in strips of units of `unit` rows.
#[inline(never)]
fn strips(family: &Family, unit: usize, run: &mut Run, cols: usize) {
    let most = if cols == 1 {
        family.tall
    } else {
        family.height
    };
    let mut rows = run.rows;
    let mut units = (rows + unit - 1) >> unit.trailing_zeros();
    while units > 0 {
        // The last two strips share evenly: a ragged one then has a register to overlap, and
        // neither is too low to keep the multipliers busy.
        let height = match units {
            _ if units <= most => units,
            _ if units < 2 * most => units / 2,
            _ => most,
        };
        run.rows = rows.min(height * unit);
        strip(family, height, run, cols);
        run.a.ptr = run.a.ptr.wrapping_offset(run.rows as isize * run.a.row);
        run.c.ptr = run.c.ptr.wrapping_offset(run.rows as isize * run.c.row);
        (rows, units) = (rows - run.rows, units - height);
    }
}

/// One tile, at the block's corner.
#[inline(always)]
fn run_over(Product { c, a, b }: &Product, accumulate: bool) -> Run {
    Run {
        a: cursor(a),
        b: cursor(b),
        c: cursor(c),
        rows: c.rows,
        depth: a.cols,
        tiles: 1,
        accumulate,
        prefetch: false,
    }
}

/// All rows, in units of `unit`: a register, or one row.
#[inline(always)]
fn cover(family: &Family, unit: usize, block: &Product, accumulate: bool) {
    let units = (block.c.rows + unit - 1) >> unit.trailing_zeros();
    let run = &mut run_over(block, accumulate);
    if units <= family.height || units <= tallest(family, run.depth, block.c.cols) {
        strip(family, units, run, block.c.cols);
    } else {
        strips(family, unit, run, block.c.cols);
    }
}

/// Outer tiles, a strip at a time. `a` and `c` have dense columns.
#[inline(always)]
pub fn across(kernels: &Kernels, block: &Product, accumulate: bool) {
    let family = kernels.outer_for(block.c.rows);
    cover(family, family.lanes, block, accumulate);
}

/// Outer tiles that gather `a` from any strides. `c` has dense columns.
#[inline(always)]
pub fn gathering(family: &Family, block: &Product) {
    cover(family, family.lanes, block, false);
}

/// Outer tiles of single elements, for any strides.
#[inline(always)]
pub fn scattered(kernels: &Kernels, block: &Product, accumulate: bool) {
    cover(kernels.single, 1, block, accumulate);
}

/// Dot tiles. `a` has dense rows and `b` dense columns.
#[inline(always)]
pub fn dots(kernels: &Kernels, block: &Product, accumulate: bool, prefetch: bool) {
    let (m, k, n) = block.shape();
    let Some(family) = kernels.dot_for(k) else {
        return scattered(kernels, block, accumulate);
    };
    // With one column, a tile of any height waits for its sums, so few rows take as few tiles as they can.
    let height = match m {
        _ if n > 1 => m.min(family.height),
        _ if m <= family.tall => m,
        _ if m <= 2 * family.tall => m.div_ceil(2),
        _ => family.tall.min(STREAMED_ROWS),
    };
    let mut run = run_over(block, accumulate);
    if n > family.width(height) {
        return strips(family, 1, &mut Run { prefetch, ..run }, n);
    }
    run.tiles = if m == height { 1 } else { m / height };
    // Each row of a tile goes on where that of the last tile ended: see `columns`.
    for cursor in [&mut run.a, &mut run.c] {
        (cursor.next, cursor.row) = (cursor.row, run.tiles as isize * cursor.row);
    }
    // SAFETY: the tiles cover the first `tiles * height` rows.
    unsafe { family.tile(height, n)(&run) };
    let done = run.tiles * height;
    if done < m {
        for cursor in [&mut run.a, &mut run.c] {
            cursor.row = cursor.next;
            cursor.ptr = cursor.ptr.wrapping_offset(done as isize * cursor.row);
        }
        run.tiles = 1;
        // SAFETY: one tile, of the last rows. A lower tile is never narrower.
        unsafe { family.tile(m - done, n)(&run) };
    }
}

/// Many short rows times a vector, if [`super::choice::has_short_rows`].
#[inline(always)]
pub fn rows(kernels: &Kernels, block: &Product) {
    // SAFETY: the tile is the whole block.
    unsafe { kernels.rows[block.a.cols - 2](&run_over(block, false)) };
}

/// A few rows times a long vector, in one tile. `a` and `c` have dense columns.
#[inline(always)]
pub fn chained(kernels: &Kernels, block: &Product, accumulate: bool) {
    let family = kernels.outer_for(block.c.rows);
    // SAFETY: the tile is the whole block.
    unsafe { family.chained[family.registers(block.c.rows) - 1](&run_over(block, accumulate)) };
}

/// A matrix times a vector. `a` and `c` have dense columns that fill the widest register, and the
/// kernels have `columns`.
///
/// A tile takes its columns from far apart, and the next tile their neighbours. So each of its
/// streams runs unbroken through memory, and the hardware's prefetcher never starts anew: on Zen 3
/// that gains 10% from L2 and up to 25% from L3.
#[inline(always)]
pub fn columns(kernels: &Kernels, block: &Product, accumulate: bool) {
    let Product { c, a, b } = block;
    assert!(c.rows >= kernels.widest().lanes);
    let most = kernels.columns.len();
    let (tiles, rest) = (a.cols / most, a.cols % most);
    let mut run = run_over(block, accumulate);
    (run.a.next, run.b.next) = (a.col_stride, b.row_stride);
    if tiles > 0 {
        (run.a.col, run.b.row) = (tiles as isize * a.col_stride, tiles as isize * b.row_stride);
        run.tiles = tiles;
        // SAFETY: the tiles cover the first `tiles * most` columns.
        unsafe { kernels.columns[most - 1](&run) };
        (run.a.ptr, run.a.col) = (a.at(0, tiles * most), a.col_stride);
        (run.b.ptr, run.b.row) = (b.at(tiles * most, 0), b.row_stride);
        (run.tiles, run.accumulate) = (1, true);
    }
    if rest > 0 {
        // SAFETY: one tile, of the last columns.
        unsafe { kernels.columns[rest - 1](&run) };
    }
}

/// Outer tiles for an `a` that is read in place. `a` and `c` have dense columns.
/// For `prefetch`, see [`Run::prefetch`].
pub fn down(kernels: &Kernels, block: &Product, accumulate: bool, prefetch: bool) {
    let (m, _, n) = block.shape();
    let (family, size) = (kernels.widest(), kernels.element_bytes as usize);
    // A load across two cache lines costs two, and `malloc` aligns to 16 bytes only.
    let register = family.lanes * size;
    let mut top = 0;
    if block.a.col_stride as usize & (register - 1) == 0 && m >= ALIGN_FROM_REGISTERS * family.lanes
    {
        top = (block.a.ptr.addr().wrapping_neg() & (register - 1)) >> size.trailing_zeros();
    }
    if top > 0 {
        across(kernels, &block.block(0..top, 0..n), accumulate);
    }
    let height = if n == 1 { family.tall } else { family.height };
    let rows = height * family.lanes;
    let count = whole_tiles(m - top, rows, rows / 2);
    let edge = block.block(top + count * rows..m, 0..n);
    let block = block.block(top..top + count * rows, 0..n);
    let mut run = Run {
        rows,
        tiles: count,
        prefetch,
        ..run_over(&block, accumulate)
    };
    run.a.next = rows as isize * block.a.row_stride;
    column_groups(
        kernels,
        height,
        family.tile(height, family.width(height)),
        run,
        &edge,
    );
}

/// Outer tiles for a packed `a`. `c` has dense columns.
pub fn down_panels(kernels: &Kernels, panels: &Panels, b: &Matrix, c: &Matrix, accumulate: bool) {
    let (family, a) = (kernels.widest(), panels.first);
    let tile = if b.has_dense_columns() {
        kernels.packed
    } else {
        family.tile(family.height, family.width(family.height))
    };
    let mut run = Run {
        rows: a.rows,
        tiles: panels.count,
        ..run_over(&Product { c: *c, a, b: *b }, accumulate)
    };
    run.a.next = panels.bytes();
    let edge = Product {
        c: c.block(panels.count * a.rows..c.rows, 0..c.cols),
        a: panels.edge,
        b: *b,
    };
    column_groups(kernels, family.height, tile, run, &edge);
}

/// Repeats `run` across the columns of `edge`, which is the rows below it. Going down a few columns
/// at a time keeps `b` in L1, and writes `c` in order.
#[inline(always)]
fn column_groups(kernels: &Kernels, height: usize, main_tile: Tile, mut run: Run, edge: &Product) {
    if run.tiles == 0 && edge.c.rows <= run.rows {
        return across(kernels, edge, run.accumulate);
    }
    let family = kernels.widest();
    let width = family.width(height);
    if run.tiles == 1 && edge.c.rows == 0 {
        run.a.next = 0;
        return strip(family, height, &mut run, edge.c.cols);
    }
    run.c.next = run.rows as isize * run.c.row;
    for group in chunks(edge.c.cols, COLUMN_GROUP) {
        for cols in chunks(if run.tiles > 0 { group.len() } else { 0 }, width) {
            let tile = if cols.len() == width {
                main_tile
            } else {
                family.tile(height, cols.len())
            };
            // SAFETY: the callers count only whole tiles inside the block, in the tile's layout.
            unsafe { tile(&run) };
            run.b.ptr = run.b.ptr.wrapping_offset(cols.len() as isize * run.b.col);
            run.c.ptr = run.c.ptr.wrapping_offset(cols.len() as isize * run.c.col);
        }
        if edge.c.rows > 0 {
            across(kernels, &edge.block(0..edge.c.rows, group), run.accumulate);
        }
    }
}
