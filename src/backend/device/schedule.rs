//! What the pipeline needs to know about the work that it runs.
//!
//! The work is a row of *steps*, each one call of GEMM. A tile of sums takes a fixed number of them.
//! A *load* is what must cross the bus as a whole before the next stage can use it: the operands of
//! one step going up, or one tile of sums coming down. It crosses in *pieces*, each of as many
//! whole columns as a pinned buffer holds.

use super::interface::{DevicePlace, TileProduct};
use super::result_pages::ResultPages;
use crate::backend::Block;
use crate::element::Kind;
use crate::view::{Matrix, chunks};
use std::ops::Range;

/// Steps and tiles take turns in [`RING`](super::tiling::RING) slots of the workspace.
pub trait Schedule: Sync {
    /// Of every element on the device.
    fn kind(&self) -> Kind;

    fn device_bytes(&self) -> usize;

    /// Bytes that cross the bus, both ways.
    fn traffic(&self) -> u128;

    fn result_tiles(&self) -> usize;

    fn steps_per_tile(&self) -> usize;

    fn uploads(&self, buffer_bytes: usize) -> Pieces<'_>;

    fn downloads(&self, buffer_bytes: usize) -> Pieces<'_>;

    fn tile_product(&self, step: usize) -> TileProduct<'static>;

    fn result_pages(&self) -> ResultPages;

    /// Gathers a piece of an operand into a buffer, converted and conjugated. Conjugating it here,
    /// in the cache, spares the device a case that no BLAS has: without a transpose.
    fn fill(&self, piece: &Piece, staged: &Matrix);

    /// How many columns of sums come down before this piece.
    fn columns_before(&self, piece: &Piece) -> usize;

    /// Whether [`Self::finish`] only copies.
    fn is_unscaled(&self) -> bool;

    /// Writes `α·sums + β·d` for as many columns of a piece as `sums` has, after the first `skipped`.
    fn finish(&self, piece: &Piece, skipped: usize, sums: &Matrix);
}

/// A block of the transpose, if the work `is_turned` so that the result lies by columns.
pub fn turned(block: Block, is_turned: bool) -> Block {
    match is_turned {
        true => Block {
            rows: block.cols,
            cols: block.rows,
        },
        false => block,
    }
}

pub type Pieces<'a> = Box<dyn Iterator<Item = Piece> + Send + 'a>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WhichMatrix {
    C,
    A,
    B,
}

/// A block of a matrix as the device stores it. The columns of a batch count on through its members.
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

impl Piece {
    /// In parts that fit a buffer: of whole columns, unless one alone is too long.
    pub fn cut(self, kind: Kind, buffer_bytes: usize) -> impl Iterator<Item = Self> + Send {
        let fitting = buffer_bytes / self.column_bytes.max(1);
        let height = match fitting {
            0 => buffer_bytes / kind.size(),
            _ => self.rows.len(),
        };
        let (rows, cols) = (self.rows.len(), self.cols.len());
        let parts = chunks(if rows == 0 { 0 } else { cols }, fitting.max(1))
            .flat_map(move |across| chunks(rows, height).map(move |down| (down, across.clone())));
        parts.map(move |(down, across)| {
            let skipped = across.start * self.column_bytes + down.start * kind.size();
            Self {
                rows: self.rows.start + down.start..self.rows.start + down.end,
                cols: self.cols.start + across.start..self.cols.start + across.end,
                device: self.device.block.at(self.device.offset + skipped),
                column_bytes: match fitting {
                    0 => down.len() * kind.size(),
                    _ => self.column_bytes,
                },
                opens_load: self.opens_load && skipped == 0,
                closes_load: self.closes_load && (down.end, across.end) == (rows, cols),
                ..self
            }
        })
    }
}
