//! Covering a small product with 512-bit tiles, where a ragged edge or a short depth costs most.
//!
//! Every function here is unsafe under the contract of `sweep`. `a` and `c` have dense columns.

#![allow(unsafe_op_in_unsafe_fn)]

use super::engine::Engine;
use super::stack::on_stack;
use super::sweep;
use crate::view::{Matrix, Product};
use fmatmul_kernels::{Epilogue, HELD_DEPTH, HELD_ROWS};

/// With fewer columns, neither way below repays its set-up.
const LEAST_COLUMNS: usize = 4;
/// From this depth, dot tiles do one last row sooner than a whole register does: on Zen 4 the product gains
/// 6% at real(8) 17×17×17, and 50% at real(4) 17×64×17. With two last rows it is a tie.
const ROW_OF_DOTS_FROM_DEPTH: usize = 16;
const ROW_BYTES: usize = 2 << 10;

#[inline(always)]
pub unsafe fn across(engine: Engine, product: &Product, epilogue: &Epilogue) {
    let (m, k, n) = product.shape();
    let lanes = engine.halves.map_or(usize::MAX, |family| family.lanes);
    if m <= lanes || n < LEAST_COLUMNS {
        sweep::across(engine, product, epilogue);
    } else if m & (lanes - 1) == 1
        && k >= ROW_OF_DOTS_FROM_DEPTH
        && k * engine.element_bytes as usize <= ROW_BYTES
        && product.b.row_stride == engine.element_bytes
    {
        with_a_row_of_dots(engine, product, epilogue);
    } else {
        in_registers(engine, product, epilogue);
    }
}

#[inline(always)]
unsafe fn in_registers(engine: Engine, product: &Product, epilogue: &Epilogue) {
    if product.a.cols <= HELD_DEPTH && !engine.kinds[0].is_complex() {
        in_held_blocks(engine, product, epilogue);
    } else {
        sweep::across(engine, product, epilogue);
    }
}

#[inline(never)]
unsafe fn with_a_row_of_dots(engine: Engine, product: &Product, epilogue: &Epilogue) {
    let (m, k, n) = product.shape();
    let last = product.block(m - 1..m, 0..n);
    on_stack::<ROW_BYTES>(|memory| {
        // The copy comes first, so that its stores are done when the dot tiles load it.
        let row = Matrix::dense(memory, last.a.kind, k, 1);
        match engine.element_bytes {
            4 => copy_row::<4>(&last.a, memory),
            8 => copy_row::<8>(&last.a, memory),
            _ => copy_row::<16>(&last.a, memory),
        }
        in_registers(engine, &product.block(0..m - 1, 0..n), epilogue);
        let column = Product {
            b: row,
            ..last.transposed()
        };
        sweep::dots(engine, &column, &epilogue.transposed(), false);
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
/// once. On Zen 4 that gains 16% at real(8) 100×10×10, and 30 to 50% at 40×6×20.
#[inline(never)]
unsafe fn in_held_blocks(engine: Engine, product: &Product, epilogue: &Epilogue) {
    const REGISTERS: usize = 32;
    let ((m, k, n), lanes) = (product.shape(), engine.widest().lanes);
    let most = HELD_ROWS.min(REGISTERS / k * lanes);
    let (mut layout, mut top) = (product.layout(), 0);
    while top < m {
        // No tile holds a single row, so the last but one block leaves it a register.
        layout.m = match m - top {
            left if left <= most => left,
            left if left == most + 1 => most - lanes,
            _ => most,
        };
        let (c, a) = (product.c.at(top, 0), product.a.at(top, 0));
        match engine
            .held
            .find(&layout, engine.element_bytes, epilogue.steps == 0)
        {
            Some(tile) => tile(c, a, product.b.ptr, &layout, epilogue),
            None => sweep::across(engine, &product.block(top..top + layout.m, 0..n), epilogue),
        }
        top += layout.m;
    }
}
