//! A small product of several columns, where `a` and `c` have dense columns. It works from a [`Layout`],
//! so a typed call needs to build no views.
//!
//! Every unsafe function here has the contract of `sweep`. Arrays of three addresses are for `c`, `a` and `b`.

#![allow(unsafe_op_in_unsafe_fn)]

use super::choice::SMALL_SIDE;
use super::engine::Engine;
use super::panels::whole_tiles;
use super::stack::on_stack;
use super::{dots, sweep, whole_strips};
use crate::view::{Layout, Matrix, Product};
use fmatmul_kernels::tile::{Cursor, Run};
use fmatmul_kernels::{Epilogue, Family, HELD_ROWS, HeldTile};

/// Dot tiles do one last row sooner than a whole register does, from this depth, and from this many bytes
/// that the register would multiply. On Zen 4 real(8) 17×17×17 gains 6%; on Zen 3 real(4) gains 10% at 25
/// a side, and would lose 12% at 17. With two last rows it is a tie.
const ROW_OF_DOTS_FROM_DEPTH: usize = 16;
const ROW_OF_DOTS_FROM_BYTES: usize = 18 << 10;
const ROW_BYTES: usize = 2 << 10;

/// From this many strips, going down makes fewer calls than going across: 10 to 15% at 100×10×10 on Zen 3.
const DOWN_FROM_STRIPS: usize = 3;
/// So much of `a` stays in L1 meanwhile. A taller one than a small product has is cut into such blocks.
const DOWN_BYTES: usize = 16 << 10;

#[inline(always)]
pub unsafe fn multiply(engine: Engine, places: [*mut u8; 3], layout: &Layout, epilogue: &Epilogue) {
    match engine.whole_strips.find(layout.m) {
        Some(tile) if whole_strips::pay(engine, layout) => {
            let [c, a, b] = places;
            tile(c, a, b, layout, epilogue)
        }
        _ => in_several_calls(engine, places, layout, epilogue),
    }
}

/// Whether [`multiply`] gives the bits of outer tiles alone.
#[inline(always)]
pub fn is_all_outer(engine: Engine, layout: &Layout, epilogue: &Epilogue) -> bool {
    layout.m <= engine.widest().lanes
        || !(has_a_row_of_dots(engine, layout) || has_held_blocks(engine, layout, epilogue))
}

#[inline(never)]
unsafe fn in_several_calls(
    engine: Engine,
    places: [*mut u8; 3],
    layout: &Layout,
    epilogue: &Epilogue,
) {
    let lanes = engine.widest().lanes;
    if layout.m > lanes
        && whole_strips::pay(engine, layout)
        && engine.whole_strips.find(2 * lanes).is_some()
    {
        whole_strips::several(engine, places, layout, epilogue);
    } else if has_a_row_of_dots(engine, layout) {
        with_a_row_of_dots(engine, places, layout, epilogue);
    } else {
        in_registers(engine, places, layout, epilogue);
    }
}

#[inline(always)]
fn has_a_row_of_dots(engine: Engine, layout: &Layout) -> bool {
    let (&Layout { m, k, n, .. }, size) = (layout, engine.element_bytes as usize);
    let lanes = engine.widest().lanes;
    m & (lanes - 1) == 1
        && m > lanes
        && k * n * lanes * size >= ROW_OF_DOTS_FROM_BYTES
        && k >= ROW_OF_DOTS_FROM_DEPTH
        && k * size <= ROW_BYTES
        && layout.b[0] == engine.element_bytes
        && engine.kinds[0].is_blas_type()
        && engine.kinds[0] == engine.kinds[1]
}

#[inline(always)]
fn has_held_blocks(engine: Engine, layout: &Layout, epilogue: &Epilogue) -> bool {
    let m = engine.widest().lanes;
    2 * layout.k <= engine.tuning.held_block_registers
        && layout.n >= engine.tuning.held_block_columns
        && layout.m > m
        && !engine.kinds[0].is_complex()
        && held_tile(engine, &Layout { m, ..*layout }, epilogue).is_some()
}

#[inline(always)]
unsafe fn in_registers(engine: Engine, places: [*mut u8; 3], layout: &Layout, epilogue: &Epilogue) {
    if has_held_blocks(engine, layout, epilogue) {
        let registers = (engine.tuning.held_block_registers / layout.k).min(4);
        let rows = HELD_ROWS.min(registers * engine.widest().lanes);
        in_held_blocks(engine, places, layout, epilogue, rows);
    } else {
        in_outer_tiles(engine, places, layout, epilogue);
    }
}

/// The tile that does the whole product with all of `a` in registers, if there is one.
#[inline(always)]
pub fn held_tile(engine: Engine, layout: &Layout, epilogue: &Epilogue) -> Option<HeldTile> {
    (engine.held).find(layout, engine.element_bytes, epilogue.steps == 0)
}

#[inline(always)]
unsafe fn in_outer_tiles(
    engine: Engine,
    [c, a, b]: [*mut u8; 3],
    layout: &Layout,
    epilogue: &Epilogue,
) {
    // The caller has just stored these one by one. A load that joined two of them would stall.
    let cursor = |ptr, [row, col]: &[isize; 2]| Cursor {
        ptr,
        row: *row,
        col: std::ptr::read_volatile(col),
        next: 0,
    };
    let run = &mut Run {
        a: cursor(a, &layout.a),
        b: cursor(b, &layout.b),
        c: cursor(c, &layout.c),
        rows: layout.m,
        depth: std::ptr::read_volatile(&layout.k),
        tiles: 1,
        epilogue,
        prefetch: false,
        starts_unfused: layout.k < engine.tuning.unfused_start_below_depth,
    };
    let engine = engine.for_rows(run.rows);
    let (mut family, size) = (engine.covering(run.rows), engine.element_bytes as usize);
    if run.rows >= DOWN_FROM_STRIPS * family.height * family.lanes
        && (run.rows > SMALL_SIDE || run.rows * run.depth * size <= DOWN_BYTES)
    {
        down_whole_strips(family, run, layout.n, size);
        if run.rows == 0 {
            return;
        }
        family = engine.covering(run.rows);
    }
    sweep::cover_run(engine, family, family.lanes, run, layout.n);
}

/// It leaves the run at the rows that remain.
#[inline(never)]
unsafe fn down_whole_strips(family: &Family, run: &mut Run, cols: usize, size: usize) {
    let rows = family.height * family.lanes;
    let mut tiles = whole_tiles(run.rows, rows, rows / 2);
    let (rest, strip_bytes) = (run.rows - tiles * rows, rows * run.depth * size);
    (run.a.next, run.c.next) = (rows as isize * run.a.row, rows as isize * run.c.row);
    run.rows = rows;
    while tiles > 0 {
        run.tiles = match tiles * strip_bytes <= DOWN_BYTES {
            true => tiles,
            false => (DOWN_BYTES / strip_bytes).max(1),
        };
        tiles -= run.tiles;
        down_each_group(family, run, cols);
    }
    (run.rows, run.tiles, run.a.next) = (rest, 1, 0);
}

/// One call for each group of columns. It leaves the run below its tiles.
#[inline(always)]
unsafe fn down_each_group(family: &Family, run: &mut Run, cols: usize) {
    let (width, corner) = (family.width(family.height), (run.b.ptr, run.c.ptr));
    let tiles = run.tiles;
    let mut left = cols;
    while left > 0 {
        let group = match left {
            _ if left <= width => left,
            _ if left < 2 * width => left / 2,
            _ => width,
        };
        family.tile(family.height, group)(run);
        run.b.ptr = run.b.ptr.wrapping_offset(group as isize * run.b.col);
        run.c.ptr = run.c.ptr.wrapping_offset(group as isize * run.c.col);
        left -= group;
    }
    run.a.ptr = run.a.ptr.wrapping_offset(tiles as isize * run.a.next);
    run.c.ptr = corner.1.wrapping_offset(tiles as isize * run.c.next);
    run.b.ptr = corner.0;
}

#[inline(never)]
unsafe fn with_a_row_of_dots(
    engine: Engine,
    places: [*mut u8; 3],
    layout: &Layout,
    epilogue: &Epilogue,
) {
    let &Layout { m, k, n, .. } = layout;
    let last = Product::laid_out(places, engine.kinds[0], layout).block(m - 1..m, 0..n);
    on_stack::<ROW_BYTES>(|memory| {
        // The copy comes first, so that its stores are done when the dot tiles load it.
        let row = Matrix::dense(memory, last.a.kind, k, 1);
        match engine.element_bytes {
            4 => copy_row::<4>(&last.a, memory),
            8 => copy_row::<8>(&last.a, memory),
            _ => copy_row::<16>(&last.a, memory),
        }
        in_registers(
            engine,
            places,
            &Layout {
                m: m - 1,
                ..*layout
            },
            epilogue,
        );
        let column = Product {
            b: row,
            ..last.transposed()
        };
        dots::multiply(
            engine.for_vector(n, k, true),
            &column,
            &epilogue.transposed(),
            false,
        );
    });
}

#[inline(always)]
unsafe fn copy_row<const SIZE: usize>(row: &Matrix, to: *mut u8) {
    for col in 0..row.cols {
        to.add(col * SIZE)
            .copy_from_nonoverlapping(row.at(0, col), SIZE);
    }
}

/// A held tile stores one column while it multiplies the next, where an outer tile stores all its sums at
/// once. At real(8) 40×6×20 that gains 30 to 50% on Zen 4, and 25% on Zen 3.
#[inline(never)]
unsafe fn in_held_blocks(
    engine: Engine,
    places: [*mut u8; 3],
    layout: &Layout,
    epilogue: &Epilogue,
    most: usize,
) {
    // No tile holds a single row, so the last but one block leaves it a register.
    let height = |left| match left {
        _ if left <= most => left,
        _ if left == most + 1 => most - engine.widest().lanes,
        _ => most,
    };
    sweep::row_blocks(
        engine,
        places,
        layout,
        height,
        |[c, a, b], block| match held_tile(engine, block, epilogue) {
            Some(tile) => tile(c, a, b, block, epilogue),
            None => in_outer_tiles(engine, [c, a, b], block, epilogue),
        },
    );
}
