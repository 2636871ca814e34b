//! Covering a block of the result with tiles.
//!
//! Every function here is unsafe under one contract: its block is not empty, holds the engine's kinds,
//! has the layout that the function names, and is part of the product that the epilogue is for.
//! An element's bits do not depend on which tile of a family computes it.

#![allow(unsafe_op_in_unsafe_fn)]

use super::engine::Engine;
use super::panels::{Panels, whole_tiles};
use super::stack::on_stack;
use crate::copy::{conjugate, copy};
use crate::update::combine;
use crate::view::{Layout, Matrix, Product, chunks};
use fmatmul_kernels::tile::Run;
use fmatmul_kernels::{Epilogue, Family, Tile};

/// Columns finished at a time, while their part of `b` is in cache for the ragged rows.
/// A multiple of every main tile's width.
pub const COLUMN_GROUP: usize = 24;
/// For the sums of column tiles, which cannot scale. It stays in L1 beside the streams.
const VECTOR_BUFFER_BYTES: usize = 8 << 10;

/// Tiles of one `height`, across `cols` columns from the run's corner, which is left as it was.
#[inline(always)]
unsafe fn strip(family: &Family, height: usize, run: &mut Run, cols: usize) {
    let width = family.width(height);
    let corner = (run.b.ptr, run.c.ptr);
    let mut rest = cols;
    let mut cover = |run: &mut Run, width: usize, tiles: usize| {
        (run.b.next, run.c.next) = (width as isize * run.b.col, width as isize * run.c.col);
        run.tiles = tiles;
        // These whole tiles lie inside the block, whose layout suits the family.
        family.tile(height, width)(run);
        run.b.ptr = run.b.ptr.wrapping_offset(tiles as isize * run.b.next);
        run.c.ptr = run.c.ptr.wrapping_offset(tiles as isize * run.c.next);
        run.tiles = 1;
        rest -= width * tiles;
    };
    if cols > width {
        // Narrow tiles leave the multipliers idle, so several share the missing columns.
        let tiles = cols.div_ceil(width);
        let missing = tiles * width - cols;
        let (whole, narrow, narrow_tiles) = if missing <= tiles {
            (tiles - missing, width - 1, missing)
        } else {
            let last_two = 2 * width - missing;
            (tiles - 2, last_two / 2, 2 - last_two % 2)
        };
        if whole > 0 {
            cover(run, width, whole);
        }
        if narrow_tiles > 0 {
            cover(run, narrow, narrow_tiles);
        }
    }
    if rest > 0 {
        // As above, for the last columns.
        family.tile(height, rest)(run);
    }
    (run.b.ptr, run.c.ptr) = corner;
}

/// The most units worth covering with a single strip.
#[inline(always)]
fn tallest(engine: Engine, family: &Family, depth: usize, cols: usize) -> usize {
    match cols {
        1 => family.tall,
        _ if depth < engine.tuning.tall_strip_below_depth => family.shallow,
        _ => family.height,
    }
}

/// All the run's rows, in strips of units of `unit` rows.
#[inline(never)]
pub unsafe fn strips(family: &Family, unit: usize, run: &mut Run, cols: usize) {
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

/// Cuts dense columns into blocks of rows. `height` gives that of the next, from the rows that are left.
#[inline(always)]
pub fn row_blocks(
    engine: Engine,
    [mut c, mut a, b]: [*mut u8; 3],
    layout: &Layout,
    height: impl Fn(usize) -> usize,
    visit: impl Fn([*mut u8; 3], &Layout),
) {
    let (mut block, mut left) = (*layout, layout.m);
    while left > 0 {
        block.m = height(left);
        visit([c, a, b], &block);
        let down = block.m as isize * engine.element_bytes;
        (c, a) = (c.wrapping_offset(down), a.wrapping_offset(down));
        left -= block.m;
    }
}

/// One tile, at the block's corner.
#[inline(always)]
pub fn run_over(engine: Engine, Product { c, a, b }: &Product, epilogue: &Epilogue) -> Run {
    Run {
        a: a.cursor(),
        b: b.cursor(),
        c: c.cursor(),
        rows: c.rows,
        depth: a.cols,
        tiles: 1,
        epilogue,
        prefetch: false,
        starts_unfused: a.cols < engine.tuning.unfused_start_below_depth,
    }
}

/// One tile that covers the whole block.
#[inline(always)]
pub unsafe fn whole(engine: Engine, tile: Tile, block: &Product, epilogue: &Epilogue) {
    tile(&run_over(engine, block, epilogue));
}

/// All rows, in units of `unit`: a register, or one row.
#[inline(always)]
unsafe fn cover(
    engine: Engine,
    family: &Family,
    unit: usize,
    block: &Product,
    epilogue: &Epilogue,
) {
    let run = &mut run_over(engine, block, epilogue);
    cover_run(engine, family, unit, run, block.c.cols);
}

/// The same for the block whose corner and rows the run has.
#[inline(always)]
pub unsafe fn cover_run(engine: Engine, family: &Family, unit: usize, run: &mut Run, cols: usize) {
    let units = (run.rows + unit - 1) >> unit.trailing_zeros();
    if units <= family.height || units <= tallest(engine, family, run.depth, cols) {
        strip(family, units, run, cols);
    } else {
        strips(family, unit, run, cols);
    }
}

/// Outer tiles, a strip at a time. `a` and `c` have dense columns.
#[inline(always)]
pub unsafe fn across(engine: Engine, block: &Product, epilogue: &Epilogue) {
    let family = engine.covering(block.c.rows);
    cover(engine, family, family.lanes, block, epilogue);
}

/// Outer tiles that gather `a` from any strides. `c` has dense columns.
#[inline(always)]
pub unsafe fn gathering(engine: Engine, family: &Family, block: &Product, epilogue: &Epilogue) {
    cover(engine, family, family.lanes, block, epilogue);
}

/// Outer tiles of single elements, for any strides.
#[inline(always)]
pub unsafe fn scattered(engine: Engine, block: &Product, epilogue: &Epilogue) {
    cover(engine, engine.single, 1, block, epilogue);
}

/// Many short rows times a vector, if [`super::choice::has_short_rows`].
#[inline(always)]
pub unsafe fn rows(engine: Engine, block: &Product, epilogue: &Epilogue) {
    engine.rows[block.a.cols - 2](&run_over(engine, block, epilogue));
}

/// Has `sum` compute one column into a dense buffer, with a plain epilogue, and then applies the rest.
#[inline(never)]
pub unsafe fn through_buffer(
    engine: Engine,
    block: Product,
    epilogue: &Epilogue,
    sum: impl Fn(&Product, &Epilogue),
) {
    let (m, kind) = (block.c.rows, engine.kinds[2]);
    // Equal pieces, so that the last one fills a register too.
    let pieces = (m * kind.size()).div_ceil(VECTOR_BUFFER_BYTES);
    on_stack::<VECTOR_BUFFER_BYTES>(|memory| {
        let mut start = 0;
        for left in (1..=pieces).rev() {
            let end = if left == 1 {
                m
            } else {
                start + (m - start) / left
            };
            let piece = block.block(start..end, 0..1);
            let c = Matrix::dense(memory, kind, piece.c.rows, 1);
            sum(&Product { c, ..piece }, &epilogue.for_buffer());
            drain(engine, &c, &piece.c, epilogue);
            start = end;
        }
    });
}

/// Takes `sums`, which were made with [`Epilogue::for_buffer`], through the rest of the epilogue to `c`.
/// Only `c` may have another kind than the engine's, and then it is neither scaled nor added to.
#[inline(always)]
pub unsafe fn drain(engine: Engine, sums: &Matrix, c: &Matrix, epilogue: &Epilogue) {
    if epilogue.has(!(Epilogue::CONJUGATE_B | Epilogue::CONJUGATE_SUMS)) {
        let ptr = std::ptr::with_exposed_provenance_mut(
            c.ptr
                .expose_provenance()
                .wrapping_add_signed(epilogue.addend_offset),
        );
        return combine(&engine, [sums, &Matrix { ptr, ..*c }, c], epilogue);
    }
    if epilogue.has(Epilogue::CONJUGATE_SUMS) {
        conjugate(sums);
    }
    copy(sums, c);
}

/// A few rows times a long vector, in one tile. `a` and `c` have dense columns.
#[inline(always)]
pub unsafe fn chained(engine: Engine, block: &Product, epilogue: &Epilogue) {
    let family = engine.outer_for(block.c.rows);
    // The tile is the whole block.
    family.chained[family.registers(block.c.rows) - 1](&run_over(engine, block, epilogue));
}

/// A matrix times a vector. `a` and `c` have dense columns that fill the widest register, and the
/// kernels have `columns`.
///
/// A tile takes its columns from far apart, and the next tile their neighbours. So each of its
/// streams runs unbroken through memory, and the hardware's prefetcher never starts anew: on Zen 3
/// that gains 10% from L2 and up to 25% from L3.
#[inline(always)]
pub unsafe fn columns(engine: Engine, block: &Product, epilogue: &Epilogue, prefetch: bool) {
    if !epilogue.is_plain() {
        return through_buffer(engine, *block, epilogue, |piece, epilogue| {
            columns(engine, piece, epilogue, prefetch)
        });
    }
    let Product { c, a, b } = block;
    assert!(c.rows >= engine.widest().lanes);
    let most = engine.columns.len();
    let (tiles, rest) = (a.cols / most, a.cols % most);
    let mut run = Run {
        prefetch,
        ..run_over(engine, block, epilogue)
    };
    let adding = Epilogue::of(epilogue.steps | Epilogue::ADD);
    (run.a.next, run.b.next) = (a.col_stride, b.row_stride);
    if tiles > 0 {
        (run.a.col, run.b.row) = (tiles as isize * a.col_stride, tiles as isize * b.row_stride);
        run.tiles = tiles;
        // The tiles cover the first `tiles * most` columns.
        engine.columns[most - 1](&run);
        (run.a.ptr, run.a.col) = (a.at(0, tiles * most), a.col_stride);
        (run.b.ptr, run.b.row) = (b.at(tiles * most, 0), b.row_stride);
        (run.tiles, run.epilogue) = (1, &adding);
    }
    if rest > 0 {
        // One tile, of the last columns.
        engine.columns[rest - 1](&run);
    }
}

/// The height of [`down`]'s tiles. A lower one that covers all columns reads `a` only once.
#[inline]
pub fn streaming_height(family: &Family, cols: usize) -> usize {
    match family.height {
        _ if cols == 1 => family.tall,
        height @ 3.. if family.width(height) < cols && cols <= family.width(height - 1) => {
            height - 1
        }
        height => height,
    }
}

/// Outer tiles for an `a` that is read in place. `a` and `c` have dense columns.
/// For `prefetch`, see [`Run::prefetch`].
pub unsafe fn down(engine: Engine, block: &Product, epilogue: &Epilogue, prefetch: bool) {
    let (m, _, n) = block.shape();
    if let Some(tile) = engine.dense_strips.tile(m, n) {
        return tile(&Run {
            prefetch,
            ..run_over(engine, block, epilogue)
        });
    }
    let family = engine.widest();
    let height = streaming_height(family, n);
    let rows = height * family.lanes;
    let count = whole_tiles(m, rows, rows / 2);
    let edge = block.block(count * rows..m, 0..n);
    let block = block.block(0..count * rows, 0..n);
    let mut run = Run {
        rows,
        tiles: count,
        prefetch,
        ..run_over(engine, &block, epilogue)
    };
    run.a.next = rows as isize * block.a.row_stride;
    column_groups(
        engine,
        height,
        family.tile(height, family.width(height)),
        run,
        &edge,
    );
}

/// Outer tiles for a packed `a`. `c` has dense columns.
pub unsafe fn down_panels(
    engine: Engine,
    panels: &Panels,
    b: &Matrix,
    c: &Matrix,
    epilogue: &Epilogue,
) {
    let (family, a) = (engine.widest(), panels.first);
    let tile = if b.has_dense_columns() {
        engine.packed_tile(a.cols)
    } else {
        family.tile(family.height, family.width(family.height))
    };
    let mut run = Run {
        rows: a.rows,
        tiles: panels.count,
        ..run_over(engine, &Product { c: *c, a, b: *b }, epilogue)
    };
    run.a.next = panels.bytes();
    let edge = Product {
        c: c.block(panels.count * a.rows..c.rows, 0..c.cols),
        a: panels.edge,
        b: *b,
    };
    column_groups(engine, family.height, tile, run, &edge);
}

/// [`down_panels`] without the panels that lie wholly above the diagonal, which crosses the block's
/// first row in column `diagonal`.
pub unsafe fn down_lower_panels(
    engine: Engine,
    panels: &Panels,
    Product { c, b, .. }: &Product,
    epilogue: &Epilogue,
    diagonal: isize,
) {
    let (mr, nr) = engine.main_tile();
    let first_row = |col: usize| (col as isize - diagonal).max(0) as usize;
    let mut col = 0;
    while col < c.cols && first_row(col) < c.rows {
        let skipped = panels.count.min(first_row(col) / mr);
        // The columns that need the same panels, in whole tiles.
        let next_row = if skipped < panels.count {
            (skipped + 1) * mr
        } else {
            c.rows
        };
        let width = (next_row as isize + diagonal) as usize - col;
        let cols = col..c.cols.min(col + width.next_multiple_of(nr));
        col = cols.end;
        let (b, c) = (
            b.block(0..b.rows, cols.clone()),
            c.block(skipped * mr..c.rows, cols),
        );
        down_panels(engine, &panels.after(skipped), &b, &c, epilogue);
    }
}

/// Repeats `run` across the columns of `edge`, which is the rows below it. Going down a few columns
/// at a time keeps `b` in L1, and writes `c` in order.
#[inline(always)]
unsafe fn column_groups(
    engine: Engine,
    height: usize,
    main_tile: Tile,
    mut run: Run,
    edge: &Product,
) {
    if run.tiles == 0 && edge.c.rows <= run.rows {
        return across(engine, edge, &*run.epilogue);
    }
    let family = engine.widest();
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
            // The callers count only whole tiles inside the block, in the tile's layout.
            tile(&run);
            run.b.ptr = run.b.ptr.wrapping_offset(cols.len() as isize * run.b.col);
            run.c.ptr = run.c.ptr.wrapping_offset(cols.len() as isize * run.c.col);
        }
        if edge.c.rows > 0 {
            across(engine, &edge.block(0..edge.c.rows, group), &*run.epilogue);
        }
    }
}
