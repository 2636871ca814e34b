//! Products of few columns whose `a` the usual tiles cannot read as it is: it has strides, a lower kind, or lines
//! that fill no register. Packing it would cost more than the product, so these tiles read it in place.
//!
//! Every unsafe function here has the contract of [`sweep`], except that `a` may have a lower kind.

#![allow(unsafe_op_in_unsafe_fn)]

use super::choice::Along;
use super::engine::Engine;
use super::sweep;
use crate::view::{Product, chunks};
use fmatmul_kernels::Epilogue;

/// Columns that tiles of single elements add in a pass. Each is a stream for the prefetcher.
const PASS_DEPTH: usize = 8;

/// Any strides. A lower kind in `a` must be one that the engine [has tiles for](fmatmul_kernels::Kernels::in_place_for).
#[inline(never)]
pub unsafe fn multiply(engine: Engine, along: Along, block: &Product, epilogue: &Epilogue) {
    let Product { c, a, b } = block;
    let Some(tiles) = engine.in_place_for(a.kind) else {
        return singly(engine, along, block, epilogue);
    };
    let promoting = (tiles.promoting.as_ref()).filter(|_| along.fills_registers(engine, a));
    let is_dense = match along {
        Along::Rows | Along::OneRow => b.has_dense_columns(),
        Along::Columns => c.has_dense_columns(),
    };
    if !epilogue.is_plain() || (promoting.is_some() && along == Along::Columns && !is_dense) {
        for col in 0..c.cols {
            let column = block.block(0..c.rows, col..col + 1);
            sweep::through_buffer(engine, column, epilogue, |piece, epilogue| {
                multiply(engine, along, piece, epilogue)
            });
        }
        return;
    }
    let tiles = promoting.filter(|_| is_dense).unwrap_or(&tiles.strided);
    let tile = match along {
        Along::Rows | Along::OneRow => tiles.dots,
        Along::Columns => tiles.columns,
    };
    let mut run = sweep::run_over(engine, block, epilogue);
    for col in 0..c.cols {
        (run.b.ptr, run.c.ptr) = (b.at(0, col), c.at(0, col));
        tile(&run);
    }
}

/// With the outer tiles of single elements, for the complex kinds.
#[inline(never)]
unsafe fn singly(engine: Engine, along: Along, block: &Product, epilogue: &Epilogue) {
    let (Product { c, a, b }, (m, k, n)) = (block, block.shape());
    if along == Along::OneRow {
        return sweep::whole(engine, engine.single.chained[0], block, epilogue);
    }
    let (family, later) = (engine.single, epilogue.continued());
    let (tiles, rest) = (m / family.tall, m % family.tall);
    for inner in chunks(k, if along == Along::Rows { k } else { PASS_DEPTH }) {
        let mut run = sweep::run_over(
            engine,
            block,
            if inner.start == 0 { epilogue } else { &later },
        );
        run.depth = inner.len();
        run.a.next = family.tall as isize * a.row_stride;
        run.c.next = family.tall as isize * c.row_stride;
        for col in 0..n {
            run.b.ptr = b.at(inner.start, col);
            for (top, height, count) in [(0, family.tall, tiles), (m - rest, rest, 1)] {
                (run.a.ptr, run.c.ptr) = (a.at(top, inner.start), c.at(top, col));
                (run.rows, run.tiles) = (height, count);
                if height * count > 0 {
                    family.tile(height, 1)(&run);
                }
            }
        }
    }
}
