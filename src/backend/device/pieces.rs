//! The order in which parts of the matrices cross the bus: pure arithmetic.
//!
//! A *load* is what must cross as a whole before the next stage can use it: the operand tiles of
//! one step going up, or one tile of sums coming down. It crosses in *pieces*, each of as many
//! whole columns of a tile as a pinned buffer holds.

use super::interface::{DeviceBlock, DevicePlace, DeviceTile, TileProduct, TileSpacing};
use super::tiling::{DeviceTiling, TileStep, leading};
use crate::view::{Matrix, Product, chunks};
use num_complex::Complex64;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WhichMatrix {
    C,
    A,
    B,
}

/// A block of the matrix that [`PieceOrder::as_stored`] gives.
#[derive(Clone, Debug)]
pub struct Piece {
    pub matrix: WhichMatrix,
    pub rows: Range<usize>,
    pub cols: Range<usize>,
    pub device: DevicePlace,
    /// From one column to the next, both on the device and in a buffer.
    pub column_bytes: usize,
    /// The number of the step, or of the result tile.
    pub load: usize,
    pub opens_load: bool,
    pub closes_load: bool,
}

#[derive(Clone, Copy)]
pub struct PieceOrder {
    pub product: Product,
    pub tiling: DeviceTiling,
    pub buffer_bytes: usize,
}

impl PieceOrder {
    pub fn uploads(self) -> impl Iterator<Item = Piece> + Send {
        (0..self.tiling.steps()).flat_map(move |load| {
            let step = self.tiling.step(load);
            let uploads_a = step.uploads_a;
            let of_a = uploads_a.then(|| self.pieces(&step, WhichMatrix::A, load));
            let of_a = of_a.into_iter().flatten().map(|piece| Piece {
                closes_load: false,
                ..piece
            });
            let of_b = self.pieces(&step, WhichMatrix::B, load);
            of_a.chain(of_b.map(move |piece| Piece {
                opens_load: piece.opens_load && !uploads_a,
                ..piece
            }))
        })
    }

    /// They run through each band of rows from left to right.
    pub fn downloads(self) -> impl Iterator<Item = Piece> + Send {
        (0..self.tiling.result_tiles()).flat_map(move |load| {
            let step = self.tiling.step(load * self.tiling.steps_per_tile());
            self.pieces(&step, WhichMatrix::C, load)
        })
    }

    /// What the device computes in a step.
    pub fn tile_product(&self, step: &TileStep) -> TileProduct<'static> {
        let tile = |which| self.tile(step, which).0;
        TileProduct {
            kind: self.product.c.kind,
            shape: [step.rows.len(), step.depth.len(), step.cols.len()],
            count: 1,
            c: tile(WhichMatrix::C),
            a: tile(WhichMatrix::A),
            b: tile(WhichMatrix::B),
            alpha: Complex64::ONE,
            beta: f64::from(step.depth.start > 0).into(),
        }
    }

    /// A host matrix, turned so that its columns are those that the device stores, and whether
    /// that transposed it. An operand that lies by rows is sent as it lies, since a GEMM
    /// transposes at no cost.
    pub fn as_stored(&self, which: WhichMatrix) -> (Matrix, bool) {
        let operand = match which {
            WhichMatrix::C => return (self.product.c, false),
            WhichMatrix::A => self.product.a,
            WhichMatrix::B => self.product.b,
        };
        let transposes = operand.prefers_rows();
        (operand.transposed_if(transposes), transposes)
    }

    /// One of a step's tiles, and its rows and columns in the matrix as stored.
    fn tile(
        &self,
        step: &TileStep,
        which: WhichMatrix,
    ) -> (DeviceTile<'static>, [Range<usize>; 2]) {
        let mut ranges = match which {
            WhichMatrix::C => [step.rows.clone(), step.cols.clone()],
            WhichMatrix::A => [step.rows.clone(), step.depth.clone()],
            WhichMatrix::B => [step.depth.clone(), step.cols.clone()],
        };
        let (_, transposed) = self.as_stored(which);
        if transposed {
            ranges.reverse();
        }
        let tile = DeviceTile {
            place: DeviceBlock::Workspace.at(step.offsets[which as usize]),
            leading: leading(ranges[0].len(), self.product.c.kind.size()),
            transposed,
            conjugated: false,
            spacing: TileSpacing::Stride(0),
        };
        (tile, ranges)
    }

    /// The pieces of one tile, as if it were a whole load.
    fn pieces(
        &self,
        step: &TileStep,
        matrix: WhichMatrix,
        load: usize,
    ) -> impl Iterator<Item = Piece> + use<> {
        let (tile, [rows, cols]) = self.tile(step, matrix);
        let column_bytes = tile.leading * self.product.c.kind.size();
        chunks(cols.len(), self.buffer_bytes / column_bytes).map(move |part| Piece {
            matrix,
            rows: rows.clone(),
            cols: cols.start + part.start..cols.start + part.end,
            device: (tile.place.block).at(tile.place.offset + part.start * column_bytes),
            column_bytes,
            load,
            opens_load: part.start == 0,
            closes_load: part.end == cols.len(),
        })
    }
}
