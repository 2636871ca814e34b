//! Logical products on packed bits.
//!
//! A column of the result is the union of those columns of `a` that its column of `b` selects. So
//! sparse operands cost little; and dense ones fill the result so soon that most of them is never read.
//! Thin products are not packed: see `direct`.

mod direct;
mod line;
mod packing;

use super::Outcome;
use super::reserve::Reserve;
use crate::element::Kind;
use crate::host::pool;
use crate::host::scratch::Scratch;
use crate::host::shares::share;
use crate::tuning::{Cpu, Tuning};
use crate::view::{Matrix, Product, chunks};
use fmatmul_kernels::simd::Isa;
use packing::{WORD, low_bits, pack, pack_column, prefers_rows, unpack_column};
use std::ops::Range;

/// The words in a column of a tile: eight AVX2 registers.
const TALL: usize = 32;
const TILE_COLS: usize = 2048;
/// The inner extent is taken in stretches that double from the first length to the last. Sixteen
/// terms of random operands make 99% of a result true.
const FIRST_STRETCH: usize = 16;
const LAST_STRETCH: usize = 256;
const STRETCH_WORDS: usize = LAST_STRETCH / WORD;

/// How many threads a logical product can keep busy.
#[inline]
pub fn useful_threads(product: &Product, tuning: &Tuning) -> usize {
    (product.elements() / tuning.logical_elements_per_thread).max(1)
}

/// What the elements of both operands are part of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Surroundings {
    Unknown,
    /// Each is the first byte of a logical(4). Registers can then load them, and ignore the other bytes.
    FourBytes,
}

/// Whether [`direct`] prefers the transposed product.
#[inline(always)]
fn is_wide(product: &Product) -> bool {
    product.c.cols > product.c.rows && !direct::has_good_columns(product)
}

/// Computes a thin logical product that has work for only one thread, and does nothing with any other.
///
/// # Safety
/// `surroundings` must be true.
#[inline(always)]
pub unsafe fn try_directly(product: &Product, surroundings: Surroundings, cpu: Cpu) -> Option<()> {
    let (m, k, n) = product.shape();
    let is_short = (m.wrapping_sub(1) | n.wrapping_sub(1)) < direct::MOST_ROWS && k > 0;
    (is_short && product.elements() < 2 * cpu.tuning.logical_elements_per_thread).then_some(())?;
    let mut tall = match is_wide(product) {
        true => product.transposed(),
        false => product.block(0..m, 0..n),
    };
    if surroundings == Surroundings::FourBytes {
        (tall.a.kind, tall.b.kind) = (Kind::Logical4, Kind::Logical4);
    }
    direct::pays(&tall).then_some(())?;
    match surroundings {
        Surroundings::Unknown => direct::multiply(&tall, cpu.isa),
        Surroundings::FourBytes => direct::multiply_low_bytes(&tall, cpu.isa),
    }
    Some(())
}

/// Computes a logical product that is not empty. The result may be of any logical kind.
pub fn multiply(product: &Product, Cpu { isa, tuning }: Cpu, threads: usize) -> Outcome {
    let tall = match is_wide(product) {
        true => &product.transposed(),
        false => product,
    };
    if direct::pays(tall) {
        multiply_directly(tall, isa, threads);
        return Outcome::Done;
    }
    let (m, k, n) = product.shape();
    if m.max(k) <= WORD && m * k <= n.saturating_mul(FIRST_STRETCH * FIRST_STRETCH) {
        isa.vectorize(
            #[inline(always)]
            || multiply_words(product),
        );
        return Outcome::Done;
    }
    let Some(reserve) = Reserve::take() else {
        return Outcome::NO_MEMORY;
    };
    let tiles = BitTiles::new(product, threads.min(useful_threads(product, tuning)));
    pool::run(tiles.threads, tiles.count(), &|index| {
        let tile = tiles.tile(index);
        let multiply_tile = match tile.c.rows.div_ceil(WORD) {
            1 => multiply_tile::<1>,
            2..=8 => multiply_tile::<8>,
            _ => multiply_tile::<TALL>,
        };
        multiply_tile(&tile, isa, &reserve);
    });
    Outcome::Done
}

#[inline]
fn multiply_directly(product: &Product, isa: Isa, threads: usize) {
    let (m, _, n) = product.shape();
    let rows = |rows: Range<usize>| {
        for piece in chunks(rows.len(), direct::MOST_ROWS) {
            let piece = product.block(rows.start + piece.start..rows.start + piece.end, 0..n);
            direct::multiply(&piece, isa);
        }
    };
    match threads.min(m.div_ceil(WORD)) {
        1 if m <= direct::MOST_ROWS => direct::multiply(product, isa),
        1 => rows(0..m),
        parts => pool::run(parts, parts, &|part| rows(share(m, parts, part))),
    }
}

/// The product, the better way round, cut into tiles of the result.
struct BitTiles {
    product: Product,
    threads: usize,
    down: usize,
    width: usize,
}

impl BitTiles {
    fn new(product: &Product, threads: usize) -> Self {
        // Reading across columns costs a transposition; writing across them costs more.
        let across = |Product { c, a, b }: &Product| {
            let elements = |matrix: &Matrix| match prefers_rows(matrix) || matrix.rows == 1 {
                true => matrix.rows.saturating_mul(matrix.cols) as u128,
                false => 0,
            };
            elements(a) + elements(b) + 4 * elements(c)
        };
        let transposed = product.transposed();
        let product = if across(&transposed) < across(product) {
            transposed
        } else {
            *product
        };
        let (m, _, n) = product.shape();
        let down = m.div_ceil(TALL * WORD);
        Self {
            product,
            threads,
            down,
            width: n.div_ceil(n.div_ceil(TILE_COLS).max(threads.div_ceil(down))),
        }
    }

    fn count(&self) -> usize {
        self.down * self.product.c.cols.div_ceil(self.width)
    }

    fn tile(&self, index: usize) -> Product {
        let (m, _, n) = self.product.shape();
        let (row, col) = (
            index % self.down * TALL * WORD,
            index / self.down * self.width,
        );
        self.product
            .block(row..m.min(row + TALL * WORD), col..n.min(col + self.width))
    }
}

/// A product whose columns each fit in a word.
#[inline(always)]
fn multiply_words(Product { c, a, b }: &Product) {
    let mut a_bits = [[0]; WORD];
    pack(a, &mut a_bits, |_| true);
    let reach = [a_bits[..a.cols]
        .iter()
        .fold(0, |reach, [word]| reach | word)];
    for col in 0..c.cols {
        let (mut selected, mut column) = ([0], [0]);
        pack_column(b, col, &mut selected);
        unite(&mut column, &a_bits, selected[0], &reach);
        unpack_column(&column, c, col);
    }
}

#[repr(C)]
struct Space<const WORDS: usize> {
    a: [[u64; WORDS]; LAST_STRETCH],
    b: [[u64; STRETCH_WORDS]; TILE_COLS],
    /// Whether a column of the result is all true.
    full: [u8; TILE_COLS],
    c: [[u64; WORDS]; TILE_COLS],
}

fn multiply_tile<const WORDS: usize>(tile: &Product, isa: Isa, reserve: &Reserve) {
    const { assert!(size_of::<Space<WORDS>>() <= Scratch::BYTES) };
    reserve.lend(|memory| {
        // SAFETY: the space fits the block, and holds only plain numbers.
        let space: &mut Space<WORDS> = unsafe { &mut *memory.cast() };
        isa.vectorize(
            #[inline(always)]
            || space.multiply(tile),
        );
    });
}

impl<const WORDS: usize> Space<WORDS> {
    #[inline(always)]
    fn multiply(&mut self, tile: &Product) {
        let (m, k, n) = tile.shape();
        self.c[..n].fill([0; WORDS]);
        self.full[..n].fill(0);
        let mut start = 0;
        while start < k && self.full[..n].contains(&0) {
            let end = k.min(start + start.clamp(FIRST_STRETCH, LAST_STRETCH));
            self.add_stretch(
                &tile.a.block(0..m, start..end),
                &tile.b.block(start..end, 0..n),
            );
            start = end;
        }
        for (col, column) in self.c[..n].iter().enumerate() {
            unpack_column(column, &tile.c, col);
        }
    }

    #[inline(always)]
    fn add_stretch(&mut self, a: &Matrix, b: &Matrix) {
        pack(b, &mut self.b, |col| self.full[col] == 0);
        let mut wanted = [0; STRETCH_WORDS];
        for col in (0..b.cols).filter(|&col| self.full[col] == 0) {
            include(&mut wanted, &self.b[col]);
        }
        let is_wanted = |index: usize| wanted[index / WORD] >> (index % WORD) & 1 != 0;
        pack(a, &mut self.a, is_wanted);

        // The columns of `a` that can add something, and all that they can add.
        let (mut useful, mut reach) = ([0; STRETCH_WORDS], [0; WORDS]);
        for index in (0..a.cols).filter(|&index| is_wanted(index)) {
            useful[index / WORD] |=
                u64::from(!covers(&[0; WORDS], &self.a[index])) << (index % WORD);
            include(&mut reach, &self.a[index]);
        }
        let all = std::array::from_fn(|word| low_bits(a.rows.saturating_sub(word * WORD)));
        for col in 0..b.cols {
            if self.full[col] == 0 {
                let mut column = self.c[col];
                for (word, a) in self.a.as_chunks().0[..a.cols.div_ceil(WORD)]
                    .iter()
                    .enumerate()
                {
                    unite(&mut column, a, self.b[col][word] & useful[word], &reach);
                }
                self.c[col] = column;
                self.full[col] = covers(&column, &all).into();
            }
        }
    }
}

/// Adds the `selected` ones of `columns` to `column`, but stops once it covers `reach`.
#[inline(always)]
fn unite<const WORDS: usize>(
    column: &mut [u64; WORDS],
    columns: &[[u64; WORDS]; WORD],
    mut selected: u64,
    reach: &[u64; WORDS],
) {
    /// A test costs as much as a step.
    const STEPS_PER_TEST: usize = 8;
    while selected != 0 && !covers(column, reach) {
        for _ in 0..STEPS_PER_TEST {
            include(column, &columns[selected.trailing_zeros() as usize % WORD]);
            selected &= selected - 1;
            if selected == 0 {
                break;
            }
        }
    }
}

#[inline(always)]
fn include<const WORDS: usize>(set: &mut [u64; WORDS], more: &[u64; WORDS]) {
    for (word, more) in set.iter_mut().zip(more) {
        *word |= more;
    }
}

#[inline(always)]
fn covers<const WORDS: usize>(set: &[u64; WORDS], subset: &[u64; WORDS]) -> bool {
    let mut missing = 0;
    for (word, needed) in set.iter().zip(subset) {
        missing |= needed & !word;
    }
    missing == 0
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::element::Kind;
    use crate::tuning::CpuFamily;

    /// With zero strides, a Rust caller's operands can be of any size.
    #[test]
    fn tiles_cover_the_result_at_any_extent() {
        let extents = [1, 65, 2049, 10_000_000];
        let results = extents.into_iter().flat_map(|m| extents.map(|n| (m, n)));
        for ((m, n), k) in results.flat_map(|shape| [1, 10_000_000, 1 << 62].map(|k| (shape, k))) {
            // SAFETY: no element is read.
            let matrix =
                |shape| unsafe { Matrix::new(std::ptr::null_mut(), Kind::Logical1, shape, [0; 2]) };
            let product = Product::new(matrix([m, n]), matrix([m, k]), matrix([k, n]));
            let threads = useful_threads(&product, CpuFamily::Other.tuning()).min(7);
            assert!(k < 1 << 62 || threads == 7);
            let tiles = BitTiles::new(&product, threads);
            let (first, last) = (tiles.tile(0).c, tiles.tile(tiles.count() - 1).c);
            assert!(first.rows <= TALL * WORD && first.cols <= TILE_COLS);
            let rows = (tiles.down - 1) * first.rows + last.rows;
            let cols = (tiles.count() / tiles.down - 1) * first.cols + last.cols;
            assert!([(m, n), (n, m)].contains(&(rows, cols)));
        }
    }
}
