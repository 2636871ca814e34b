//! A real or complex operand as lines of real numbers: the rows of `a`, or the columns of `b`.
//!
//! A complex product becomes a real one with a row or a column for each part of the result:
//!
//! ```text
//! | re c |   | re a  -im a |   | re b |
//! | im c | = | im a   re a | · | im b |
//! ```
//!
//! So each part is as accurate as its own terms allow, however small it is beside the other.

use super::fixed::{Format, Words};
use super::residues::DEPTH;
use crate::element::{Converter, converter};
use crate::view::{Matrix, Product, chunks};
use std::ops::Range;

/// The extents of the real product, and how many real numbers stand for one element along each.
#[derive(Clone, Copy)]
pub struct Shape {
    pub rows: usize,
    pub depth: usize,
    pub cols: usize,
    pub row_parts: usize,
    pub col_parts: usize,
    halves: usize,
}

/// A stretch of the inner extent.
#[derive(Clone)]
pub struct Stretch {
    /// 1 in the second block column of the picture above.
    half: usize,
    pub range: Range<usize>,
}

impl Shape {
    #[inline]
    pub fn of(product: &Product) -> Self {
        let (m, k, n) = product.shape();
        let (row_parts, halves, col_parts) =
            match (product.a.kind.is_complex(), product.b.kind.is_complex()) {
                (false, false) => (1, 1, 1),
                (false, true) => (1, 1, 2),
                (true, false) => (2, 1, 1),
                (true, true) => (2, 2, 1),
            };
        Self {
            rows: m * row_parts,
            depth: k * halves,
            cols: n * col_parts,
            row_parts,
            col_parts,
            halves,
        }
    }

    /// The whole inner extent, in even stretches of at most `DEPTH`.
    pub fn stretches(self) -> impl Iterator<Item = Stretch> {
        let k = self.depth / self.halves;
        let step = k.div_ceil(k.div_ceil(DEPTH));
        (0..self.halves)
            .flat_map(move |half| chunks(k, step).map(move |range| Stretch { half, range }))
    }
}

pub struct Lines {
    /// The real and imaginary parts, with the lines as rows.
    parts: [Matrix; 2],
    /// Lines for each row: 1 or 2.
    per_row: usize,
    convert: Converter,
}

impl Lines {
    pub fn of(product: &Product) -> [Self; 2] {
        let shape = Shape::of(product);
        [
            (product.a, shape.row_parts),
            (product.b.transposed(), shape.col_parts),
        ]
        .map(|(matrix, per_row)| Self {
            parts: if matrix.kind.is_complex() {
                matrix.parts()
            } else {
                [matrix; 2]
            },
            per_row,
            convert: converter(matrix.kind.part(), product.c.kind.part()),
        })
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        self.parts[0].rows * self.per_row
    }

    /// Hands `visit` each line's index and its values along `stretch`, in the format of the result.
    #[inline(always)]
    pub fn for_each<F: Format>(
        &self,
        stretch: &Stretch,
        buffer: &mut [Words; DEPTH],
        mut visit: impl FnMut(usize, &[Words]),
    ) {
        let values = &mut buffer[..stretch.range.len()];
        for line in 0..self.count() {
            let (row, part) = if self.per_row == 2 {
                (line / 2, line % 2)
            } else {
                (line, 0)
            };
            let source = self.parts[part ^ stretch.half].block(row..row + 1, stretch.range.clone());
            let size = size_of::<Words>() as isize;
            // SAFETY: `source` and `values` are equally long, and both formats take 16 bytes.
            unsafe {
                (self.convert)(
                    source.ptr,
                    source.col_stride,
                    values.as_mut_ptr().cast(),
                    size,
                    values.len(),
                )
            };
            if (self.per_row, part, stretch.half) == (2, 0, 1) {
                values.iter_mut().for_each(|value| value[1] ^= F::SIGN);
            }
            visit(line, values);
        }
    }
}
