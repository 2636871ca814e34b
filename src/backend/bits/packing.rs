//! Logicals to bits and back. Any value that is not zero is true.

use crate::view::{Matrix, chunks};
use std::ops::{BitAnd, BitOr, BitXor};

pub const WORD: usize = u64::BITS as usize;
/// Contiguous logicals are tested and written this many at a time.
const GROUP: usize = 16;

/// The storage of one logical kind.
pub trait Logical:
    Copy
    + Ord
    + From<bool>
    + From<u8>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
{
}
impl Logical for u8 {}
impl Logical for u16 {}
impl Logical for u32 {}
impl Logical for u64 {}

/// Calls `$function::<T>` with the storage type of `$matrix`.
macro_rules! by_size {
    ($matrix:expr, $function:ident($($argument:expr),*)) => {
        match $matrix.kind.size() {
            1 => $function::<u8>($($argument),*),
            2 => $function::<u16>($($argument),*),
            4 => $function::<u32>($($argument),*),
            _ => $function::<u64>($($argument),*),
        }
    };
}
pub(super) use by_size;

/// The low `count` bits, for a count from 0 up.
#[inline(always)]
pub fn low_bits(count: usize) -> u64 {
    if count < WORD {
        (1 << count) - 1
    } else {
        u64::MAX
    }
}

/// Sets `columns[j]` to the bits of column `j`, at least for each `j` that is `wanted`.
#[inline(always)]
pub fn pack<const WORDS: usize>(
    matrix: &Matrix,
    columns: &mut [[u64; WORDS]],
    wanted: impl Fn(usize) -> bool,
) {
    let columns = &mut columns[..matrix.cols];
    if prefers_rows(matrix) {
        return pack_by_rows(matrix, columns);
    }
    for (col, words) in columns.iter_mut().enumerate() {
        if wanted(col) {
            *words = [0; WORDS];
            pack_column(matrix, col, words);
        }
    }
}

/// Whether neighbours in a row lie closer than those in a column, and are enough for a transposition to pay.
#[inline(always)]
pub fn prefers_rows(matrix: &Matrix) -> bool {
    matrix.col_stride.unsigned_abs() < matrix.row_stride.unsigned_abs()
        && matrix.cols >= GROUP
        && matrix.rows >= GROUP / 2
}

#[inline(always)]
fn pack_by_rows<const WORDS: usize>(matrix: &Matrix, columns: &mut [[u64; WORDS]]) {
    columns.fill([0; WORDS]);
    for (word, rows) in chunks(matrix.rows, WORD).enumerate() {
        for cols in chunks(matrix.cols, WORD) {
            let block = matrix.block(rows.clone(), cols.clone()).transposed();
            let mut square = [0; WORD];
            for row in 0..block.cols {
                pack_column(&block, row, &mut square[row..=row]);
            }
            transpose(&mut square);
            for (words, bits) in columns[cols].iter_mut().zip(square) {
                words[word] = bits;
            }
        }
    }
}

/// Exchanges the off-diagonal quarters of ever smaller squares.
#[inline(always)]
fn transpose(square: &mut [u64; WORD]) {
    #[inline(always)]
    fn exchange<const HALF: usize>(square: &mut [u64; WORD]) {
        let left = u64::MAX / ((1 << HALF) + 1);
        for pair in square.as_chunks_mut::<HALF>().0.as_chunks_mut::<2>().0 {
            let [upper, lower] = pair;
            for (upper, lower) in upper.iter_mut().zip(lower) {
                let difference = (*upper >> HALF ^ *lower) & left;
                *upper ^= difference << HALF;
                *lower ^= difference;
            }
        }
    }
    exchange::<32>(square);
    exchange::<16>(square);
    exchange::<8>(square);
    exchange::<4>(square);
    exchange::<2>(square);
    exchange::<1>(square);
}

/// Writes the bits of one column to as many `words` as they take.
#[inline(always)]
pub fn pack_column(matrix: &Matrix, col: usize, words: &mut [u64]) {
    #[inline(always)]
    fn typed<T: Logical>(column: &Matrix, words: &mut [u64]) {
        for (word, rows) in words.iter_mut().zip(chunks(column.rows, WORD)) {
            let group = |first: usize| {
                // SAFETY: called only for `GROUP` contiguous elements of the column.
                gather(unsafe {
                    column
                        .at(rows.start + first, 0)
                        .cast::<[T; GROUP]>()
                        .read_unaligned()
                }) << first
            };
            *word = if !column.has_dense_columns() || rows.len() < GROUP {
                // SAFETY: an element of the column.
                let is_true =
                    |row| unsafe { column.at(row, 0).cast::<T>().read_unaligned() } != false.into();
                rows.clone()
                    .rev()
                    .fold(0, |bits, row| 2 * bits + u64::from(is_true(row)))
            } else if rows.len() == WORD {
                group(0) | group(GROUP) | group(2 * GROUP) | group(3 * GROUP)
            } else {
                (0..rows.len() / GROUP).fold(group(rows.len() - GROUP), |bits, index| {
                    bits | group(index * GROUP)
                })
            };
        }
    }
    by_size!(
        matrix,
        typed(&matrix.block(0..matrix.rows, col..col + 1), words)
    );
}

#[inline(always)]
fn gather<T: Logical>(values: [T; GROUP]) -> u64 {
    let mut bytes = [0u8; GROUP];
    for (byte, value) in bytes.iter_mut().zip(values) {
        *byte = if value == false.into() { 0 } else { u8::MAX };
    }
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has SSE2, and any 16 bytes are a vector.
    return unsafe {
        std::arch::x86_64::_mm_movemask_epi8(std::mem::transmute::<
            [u8; GROUP],
            std::arch::x86_64::__m128i,
        >(bytes))
    } as u64;
    #[cfg(not(target_arch = "x86_64"))]
    {
        // The product adds up one distinct bit from each byte, in the top byte.
        let eight =
            |bytes: u64| (bytes & 0x8040_2010_0804_0201).wrapping_mul(u64::MAX / 0xff) >> 56;
        let bytes = u128::from_le_bytes(bytes);
        eight(bytes as u64) | eight((bytes >> 64) as u64) << 8
    }
}

/// Writes one column of a result as zeros and ones.
#[inline(always)]
pub fn unpack_column(words: &[u64], result: &Matrix, col: usize) {
    #[inline(always)]
    fn typed<T: Logical>(words: &[u64], column: &Matrix) {
        for (&word, rows) in words.iter().zip(chunks(column.rows, WORD)) {
            if !column.has_dense_columns() || rows.len() < GROUP {
                for (bit, row) in rows.enumerate() {
                    // SAFETY: an element of the column.
                    unsafe {
                        column
                            .at(row, 0)
                            .cast::<T>()
                            .write_unaligned((word >> bit & 1 != 0).into())
                    };
                }
                continue;
            }
            for index in 0..rows.len().div_ceil(GROUP) {
                let first = (index * GROUP).min(rows.len() - GROUP);
                let bits = (word >> first) as u16;
                let mut values = [T::from(false); GROUP];
                for (bit, value) in values.iter_mut().enumerate() {
                    *value = (bits & 1 << bit != 0).into();
                }
                // SAFETY: `GROUP` contiguous elements of the column.
                unsafe {
                    column
                        .at(rows.start + first, 0)
                        .cast::<[T; GROUP]>()
                        .write_unaligned(values)
                };
            }
        }
    }
    by_size!(
        result,
        typed(words, &result.block(0..result.rows, col..col + 1))
    );
}
