//! The schedule of one large product, from its tiling.

use super::copies::conjugate;
use super::interface::{DeviceBlock, DeviceTile, TileProduct, TileSpacing};
use super::result_pages::ResultPages;
use super::schedule::{Piece, Pieces, Schedule, WhichMatrix};
use super::tiling::{DeviceTiling, TileStep, leading};
use crate::backend::Block;
use crate::copy::copy;
use crate::element::Kind;
use crate::update::Update;
use crate::view::Matrix;
use num_complex::Complex64;
use std::ops::Range;

/// The sums come down band by band, and each band from left to right.
pub struct ProductSchedule {
    /// Its result should lie by columns, as the device's does.
    pub update: Update,
    pub tiling: DeviceTiling,
}

impl ProductSchedule {
    /// What is left of the result once this many columns of sums have been delivered.
    pub fn untouched(&self, delivered: usize) -> Vec<Block> {
        let (Matrix { rows, cols, .. }, band_rows) =
            (self.update.product.c, self.tiling.band_rows());
        let mut first_row = delivered / cols * band_rows;
        let mut untouched = vec![];
        if !delivered.is_multiple_of(cols) {
            let band = first_row..rows.min(first_row + band_rows);
            first_row = band.end;
            untouched.push(Block {
                rows: band,
                cols: delivered % cols..cols,
            });
        }
        if first_row < rows {
            untouched.push(Block {
                rows: first_row..rows,
                cols: 0..cols,
            });
        }
        untouched
    }

    /// A host matrix, turned so that its columns are those that the device stores, and whether
    /// that transposed it. An operand that lies by rows is sent as it lies, since a GEMM
    /// transposes at no cost.
    fn as_stored(&self, which: WhichMatrix) -> (Matrix, bool) {
        let product = &self.update.product;
        let operand = match which {
            WhichMatrix::C => return (product.c, false),
            WhichMatrix::A => product.a,
            WhichMatrix::B => product.b,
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
            leading: leading(ranges[0].len(), self.kind().size()),
            transposed,
            conjugated: false,
            spacing: TileSpacing::Stride(0),
        };
        (tile, ranges)
    }

    /// One tile, as a piece of any size.
    fn whole(&self, step: &TileStep, matrix: WhichMatrix, load: usize) -> Piece {
        let (tile, [rows, cols]) = self.tile(step, matrix);
        Piece {
            matrix,
            rows,
            cols,
            device: tile.place,
            column_bytes: tile.leading * self.kind().size(),
            load,
            opens_load: matrix != WhichMatrix::B || !step.uploads_a,
            closes_load: matrix != WhichMatrix::A,
        }
    }
}

impl Schedule for ProductSchedule {
    fn kind(&self) -> Kind {
        self.update.product.c.kind
    }

    fn device_bytes(&self) -> usize {
        self.tiling.device_bytes()
    }

    fn traffic(&self) -> u128 {
        self.tiling.traffic()
    }

    fn result_tiles(&self) -> usize {
        self.tiling.result_tiles()
    }

    fn steps_per_tile(&self) -> usize {
        self.tiling.steps_per_tile()
    }

    fn uploads(&self, buffer_bytes: usize) -> Pieces<'_> {
        let tiles = (0..self.tiling.steps()).flat_map(|load| {
            let step = self.tiling.step(load);
            let tiles =
                [WhichMatrix::A, WhichMatrix::B].map(|which| self.whole(&step, which, load));
            tiles.into_iter().skip(usize::from(!step.uploads_a))
        });
        Box::new(tiles.flat_map(move |tile| tile.cut(self.kind(), buffer_bytes)))
    }

    fn downloads(&self, buffer_bytes: usize) -> Pieces<'_> {
        Box::new((0..self.result_tiles()).flat_map(move |load| {
            let step = self.tiling.step(load * self.steps_per_tile());
            (self.whole(&step, WhichMatrix::C, load)).cut(self.kind(), buffer_bytes)
        }))
    }

    fn tile_product(&self, step: usize) -> TileProduct<'static> {
        let step = self.tiling.step(step);
        let tile = |which| self.tile(&step, which).0;
        TileProduct {
            kind: self.kind(),
            shape: [step.rows.len(), step.depth.len(), step.cols.len()],
            count: 1,
            c: tile(WhichMatrix::C),
            a: tile(WhichMatrix::A),
            b: tile(WhichMatrix::B),
            alpha: Complex64::ONE,
            beta: f64::from(step.depth.start > 0).into(),
        }
    }

    fn result_pages(&self) -> ResultPages {
        ResultPages::of(&self.update.product.c)
    }

    fn fill(&self, piece: &Piece, staged: &Matrix) {
        let (whole, _) = self.as_stored(piece.matrix);
        copy(&whole.block(piece.rows.clone(), piece.cols.clone()), staged);
        if self.update.conjugates[usize::from(piece.matrix == WhichMatrix::B)] {
            conjugate(staged);
        }
    }

    fn columns_before(&self, piece: &Piece) -> usize {
        piece.rows.start / self.tiling.band_rows() * self.update.product.c.cols + piece.cols.start
    }

    fn is_unscaled(&self) -> bool {
        self.update.is_unscaled()
    }

    fn finish(&self, piece: &Piece, skipped: usize, sums: &Matrix) {
        let first = piece.cols.start + skipped;
        let cols = first..first + sums.cols;
        self.update.block(piece.rows.clone(), cols).finish(sums);
    }
}
