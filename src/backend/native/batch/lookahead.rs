//! Which memory to ask for while a member is computed. Arrays of three are for `c`, `a` and `b`.

use crate::backend::native::stack::CACHE_LINE;
use crate::update::{Batch, Series};
use crate::view::Matrix;
use fmatmul_kernels::simd::prefetch;

/// How far ahead to ask. On Zen 4, from 16 a side, the next member tied with the third.
const LEAD_BYTES: usize = 2 << 10;
/// The most to ask for at once, of one matrix. The hardware's prefetcher has found it by then.
const BURST_BYTES: usize = 1 << 10;

pub struct Lookahead<'a> {
    batch: &'a Batch<'a>,
    /// How many members ahead.
    members: usize,
    /// From a member's address to its lowest byte.
    lowest: [isize; 3],
    /// That a member spans; or none if it is shared, or mostly gaps.
    pub bytes: [usize; 3],
}

impl<'a> Lookahead<'a> {
    pub fn new(batch: &'a Batch) -> Self {
        let spans = [&batch.c, &batch.a, &batch.b].map(span);
        let bytes = spans.map(|(_, bytes)| bytes);
        Self {
            batch,
            members: LEAD_BYTES.div_ceil(bytes.into_iter().fold(CACHE_LINE, usize::max)),
            lowest: spans.map(|(lowest, _)| lowest),
            bytes,
        }
    }

    /// Where the stretches start that are due during member `index`.
    #[inline(always)]
    pub fn starts(&self, index: usize) -> [*const u8; 3] {
        let later = (index + self.members).min(self.batch.count - 1);
        let places = self.batch.addresses(later);
        std::array::from_fn(|side| places[side].wrapping_offset(self.lowest[side]).cast_const())
    }

    /// Asks for the beginnings of those stretches, for tiles that fetch nothing themselves.
    #[inline(always)]
    pub fn burst(&self, index: usize) {
        for (start, bytes) in self.starts(index).into_iter().zip(self.bytes) {
            let end = start.wrapping_add(bytes.min(BURST_BYTES));
            let mut line = start.map_addr(|at| at & !(CACHE_LINE - 1));
            while line < end {
                prefetch(line);
                line = line.wrapping_add(CACHE_LINE);
            }
        }
    }
}

fn span(series: &Series) -> (isize, usize) {
    let Matrix {
        rows,
        cols,
        row_stride,
        col_stride,
        kind,
        ..
    } = series.matrix;
    let (down, across) = (
        (rows as isize - 1) * row_stride,
        (cols as isize - 1) * col_stride,
    );
    let bytes = down.unsigned_abs() + across.unsigned_abs() + kind.size();
    let is_worth_it = !series.is_shared() && bytes <= 2 * rows * cols * kind.size();
    (
        down.min(0) + across.min(0),
        if is_worth_it { bytes } else { 0 },
    )
}
