//! What a packed tile asks for while it sums.
//!
//! A request to far memory holds one of L1's few buffers until it is met. In bursts they leave none for
//! the panel of `a`, so they are spread out: 1 to 2% on Zen 3, and 4% on Skylake.

use super::run::{Run, hidden};
use crate::simd::{Word, prefetch, prefetch_far};
use std::marker::PhantomData;

/// Steps of the packed loop between branches.
pub const UNROLL: usize = 4;

/// Whether a tile spreads its requests. On Zen 3, that costs 5% at a depth of 16, and 1 to 3% in complex tiles.
#[inline(always)]
pub fn spreads<R: Word, const WIDTH: usize>(run: &Run, is_real: bool) -> bool {
    (is_real || R::BYTES == 64) && run.depth > 2 * UNROLL * WIDTH
}

/// Beside 512-bit tiles, L1 has no room for what is needed later.
#[inline(always)]
fn fetch_for_later<R: Word>(address: *const u8) {
    match R::BYTES {
        64 => prefetch_far(address),
        _ => prefetch(address),
    }
}

/// One tile's share of the next run's columns of `b`. Fetching them gains 3 to 6% on Zen 3.
pub struct NextColumns {
    place: *const u8,
    pace: usize,
}

impl NextColumns {
    /// The tiles take turns with the columns. Where there are enough, each takes a half or a quarter of one.
    #[inline(always)]
    pub fn new<const WIDTH: usize>(
        run: &Run,
        b: *const u8,
        index: usize,
        size: usize,
        spreads: bool,
    ) -> Self {
        let column = ((WIDTH + index % WIDTH) as isize).wrapping_mul(run.b.col);
        let (mut place, mut pace) = (b.wrapping_offset(column), UNROLL * size);
        if spreads {
            let halvings = u32::from(run.tiles >= 2 * WIDTH) + u32::from(run.tiles >= 4 * WIDTH);
            let part = index / WIDTH % (1 << halvings);
            place = place.wrapping_add((part * run.depth * size) >> halvings);
            pace >>= halvings;
        }
        Self { place, pace }
    }

    /// Once in [`UNROLL`] steps.
    #[inline(always)]
    pub fn fetch<R: Word>(&mut self) {
        fetch_for_later::<R>(self.place);
        self.place = self.place.wrapping_add(self.pace);
    }
}

/// The tile's own columns of `c`, in pieces.
pub struct OwnColumns<R, const WIDTH: usize> {
    column: *mut u8,
    bytes: usize,
    pieces_left: usize,
    /// Steps between two pieces.
    gap: usize,
    register: PhantomData<R>,
}

impl<R: Word, const WIDTH: usize> OwnColumns<R, WIDTH> {
    const PIECES_OF_COLUMN: usize = if R::BYTES == 64 { 2 } else { 1 };

    /// A tile that does not spread its requests makes them all here.
    #[inline(always)]
    pub fn new(run: &Run, column: *mut u8, bytes: usize, spreads: bool) -> Self {
        let mut columns = Self {
            column,
            bytes,
            pieces_left: 0,
            gap: 0,
            register: PhantomData,
        };
        if spreads {
            columns.pieces_left = Self::PIECES_OF_COLUMN * WIDTH;
            columns.gap = match R::BYTES {
                64 => UNROLL,
                _ => (run.depth - 1) / WIDTH,
            };
        } else {
            for _ in 0..WIDTH {
                for line in 0..columns.lines() {
                    prefetch(columns.line(line));
                }
                columns.column = columns.column.wrapping_offset(run.c.col);
            }
        }
        columns
    }

    /// The cache lines that a column may touch.
    #[inline(always)]
    fn lines(&self) -> usize {
        self.bytes.div_ceil(64) + 1
    }

    #[inline(always)]
    fn line(&self, line: usize) -> *const u8 {
        self.column.wrapping_add((64 * line).min(self.bytes - 1))
    }

    /// Asks for a piece, and says how many of `depth` steps to leave for after the next: none if there is no next.
    #[inline(always)]
    pub unsafe fn fetch(&mut self, run: &Run, depth: usize) -> usize {
        let Some(left) = self.pieces_left.checked_sub(1) else {
            return 0;
        };
        // Hidden, or the compiler would copy the tile's loop for each piece.
        self.pieces_left = hidden(std::ptr::without_provenance_mut(left)).addr();
        let lines = self.lines();
        let ends_column = self.pieces_left.is_multiple_of(Self::PIECES_OF_COLUMN);
        let first_piece = lines - lines.div_ceil(Self::PIECES_OF_COLUMN);
        for line in 0..lines {
            if (line >= first_piece) == ends_column {
                fetch_for_later::<R>(self.line(line));
            }
        }
        if ends_column {
            self.column = self.column.wrapping_offset(run.c.col);
        }
        match self.pieces_left {
            0 => 0,
            _ => depth.saturating_sub(self.gap),
        }
    }
}
