//! Logical products that would use a packed bit only a few times, computed on the logicals themselves.
//!
//! Every unsafe function here needs operands that hold `T`, and at most [`MOST_ROWS`] rows. The result may be of any
//! logical kind, unless a function says otherwise.

#![allow(unsafe_op_in_unsafe_fn)]

use super::line::{Line, NARROW, WIDE};
use super::packing::{Logical, WORD, by_size};
use crate::copy;
use crate::element::Kind;
use crate::view::{Matrix, Product, chunks, in_fours};
use fmatmul_kernels::simd::Isa;
use std::mem::MaybeUninit;

/// Rows at a time, which stay in L1 while columns are added to them.
pub const MOST_ROWS: usize = 2048;

// `scripts/bench cliffs` has cells on both sides of these limits.

/// Up to this many columns, or this many terms in each element, packing costs more than it saves.
const FEW: usize = 4;
/// Up to this many elements, so does packing lines that are dense along the inner extent.
const FEW_DOTS: usize = 64;
/// Up to this many columns, so does packing a deep matrix whose own columns stay in registers.
const FEW_SHORT_COLUMNS: usize = 16;
/// From this many rows, their dot products repay a dense copy of a column of `b`, if it is no longer than the next.
const ROWS_FOR_A_COPY: usize = 16;
const LONGEST_COPY: usize = 128;

/// Whether a product is best computed here, and this way round, even if it has more columns than rows.
#[inline(always)]
pub fn has_good_columns(Product { c, a, .. }: &Product) -> bool {
    let is_shallow = a.cols <= FEW && c.has_dense_columns() && c.rows >= WIDE;
    let is_short = (NARROW..WIDE).contains(&c.rows) && c.cols <= FEW_SHORT_COLUMNS && a.cols > WORD;
    (is_shallow || is_short) && a.has_dense_columns()
}

/// Whether a product of no more columns than rows, or with [good columns](has_good_columns), is best computed here.
#[inline(always)]
pub fn pays(product @ Product { c, a, b }: &Product) -> bool {
    let (m, k, n) = product.shape();
    let is_dense_dots = || a.has_dense_rows() && b.has_dense_columns() && k >= NARROW;
    let least_rows = if c.has_dense_columns() { NARROW } else { WIDE };
    let pays = n <= FEW
        || (k <= FEW && a.has_dense_columns() && m >= least_rows)
        || has_good_columns(product)
        || (is_dense_dots() && m.saturating_mul(n) <= FEW_DOTS);
    pays && a.kind == b.kind
}

/// For operands of one kind, and up to [`MOST_ROWS`] rows.
#[inline(always)]
pub fn multiply(product: &Product, isa: Isa) {
    #[inline(always)]
    fn typed<T: Logical>(product: &Product, isa: Isa) {
        // SAFETY: the operands hold `T`, and have few enough rows.
        unsafe { by_layout::<T, false>(product, isa) }
    }
    assert!(product.c.rows <= MOST_ROWS && product.a.kind == product.b.kind);
    by_size!(product.a, typed(product, isa));
}

/// The same for operands of logical(4), where only the low byte of each element counts.
#[inline(always)]
pub fn multiply_low_bytes(product @ Product { c, a, b }: &Product, isa: Isa) {
    assert!(c.rows <= MOST_ROWS && [a.kind, b.kind] == [Kind::Logical4; 2]);
    // SAFETY: just checked.
    unsafe { by_layout::<u32, true>(product, isa) }
}

/// Each way is a function of its own: in one, they would all pay for setting up the loops of the others.
#[inline(always)]
unsafe fn by_layout<T: Logical, const LOW: bool>(product: &Product, isa: Isa) {
    let (Product { c, a, b }, (m, k, _)) = (product, product.shape());
    if (a.prefers_rows() && k >= NARROW) || (m < NARROW && k > FEW) || m == 1 {
        let wants_copy = m >= ROWS_FOR_A_COPY && k <= LONGEST_COPY && a.has_dense_rows();
        match wants_copy && !b.has_dense_columns() {
            true => dots_with_copies::<T, LOW>(product, isa),
            false => dot_products::<T, LOW>(product, isa),
        }
    } else if c.kind != a.kind || (!c.has_dense_columns() && a.has_dense_columns() && m >= NARROW) {
        buffered_unions::<T, LOW>(product, isa);
    } else {
        unions::<T, LOW>(product, isa);
    }
}

#[inline(always)]
unsafe fn dot_products<T: Logical, const LOW: bool>(
    product @ Product { a, b, .. }: &Product,
    isa: Isa,
) {
    #[inline(always)]
    unsafe fn set<C: Logical>(place: *mut u8, value: bool) {
        place.cast::<C>().write_unaligned(value.into());
    }
    #[inline(never)]
    unsafe fn by<T: Logical, const LOW: bool, const N: usize>(product: &Product, isa: Isa) {
        isa.vectorize(
            #[inline(always)]
            || {
                let &Product { c, a, b } = product;
                for col in 0..c.cols {
                    let y = Line::<T, LOW>::column(&b, col);
                    for row in 0..c.rows {
                        let meets = Line::column(&a.transposed(), row).meets::<N>(y);
                        by_size!(c, set(c.at(row, col), meets));
                    }
                }
            },
        );
    }
    match a.cols {
        _ if !a.has_dense_rows() || !b.has_dense_columns() => by::<T, LOW, 1>(product, isa),
        WIDE.. => by::<T, LOW, WIDE>(product, isa),
        16.. => by::<T, LOW, 16>(product, isa),
        NARROW.. => by::<T, LOW, NARROW>(product, isa),
        _ => by::<T, LOW, 1>(product, isa),
    }
}

/// [`dot_products`] in whole registers, for a `b` that has gaps and at most [`LONGEST_COPY`] rows.
#[inline(never)]
unsafe fn dots_with_copies<T: Logical, const LOW: bool>(product: &Product, isa: Isa) {
    let ((m, k, n), mut buffer) = (product.shape(), [MaybeUninit::<T>::uninit(); LONGEST_COPY]);
    for col in 0..n {
        let column = product.block(0..m, col..col + 1);
        let b = Matrix::dense(buffer.as_mut_ptr().cast(), column.b.kind, k, 1);
        copy::copy(&column.b, &b);
        dot_products::<T, LOW>(&Product { b, ..column }, isa);
    }
}

/// Each column of `c`, which must hold `T` too, becomes the union of those of `a` that `b` selects.
#[inline(always)]
unsafe fn unions<T: Logical, const LOW: bool>(product @ Product { c, a, .. }: &Product, isa: Isa) {
    #[inline(never)]
    unsafe fn by<T: Logical, const LOW: bool, const N: usize>(product: &Product, isa: Isa) {
        isa.vectorize(
            #[inline(always)]
            || {
                let Product { c, a, b } = product;
                for col in 0..c.cols {
                    let (column, selected) = (Line::<T, LOW>::column(c, col), Line::column(b, col));
                    match N {
                        1 | WIDE => column.unite_by::<N>(a, selected),
                        _ => column.unite_briefly::<N>(a, selected),
                    }
                }
            },
        )
    }
    match c.rows {
        _ if !c.has_dense_columns() || !a.has_dense_columns() => by::<T, LOW, 1>(product, isa),
        WIDE.. => by::<T, LOW, WIDE>(product, isa),
        16.. => by::<T, LOW, 16>(product, isa),
        NARROW.. => by::<T, LOW, NARROW>(product, isa),
        _ => by::<T, LOW, 1>(product, isa),
    }
}

/// [`unions`] for a `c` that has gaps, or another kind.
#[inline(never)]
unsafe fn buffered_unions<T: Logical, const LOW: bool>(product: &Product, isa: Isa) {
    let ((m, _, n), mut buffer) = (product.shape(), MaybeUninit::<[T; MOST_ROWS]>::uninit());
    // A division would take longer than a small product.
    for cols in chunks(n, MOST_ROWS >> m.next_power_of_two().ilog2()) {
        let block = product.block(0..m, cols.clone());
        let c = Matrix::dense(buffer.as_mut_ptr().cast(), product.a.kind, m, cols.len());
        unions::<T, LOW>(&Product { c, ..block }, isa);
        let to = &block.c.as_one_column().unwrap_or(block.c);
        match to.kind.size() {
            1 => store::<T, u8>(buffer.as_ptr().cast(), to),
            2 => store::<T, u16>(buffer.as_ptr().cast(), to),
            4 => store::<T, u32>(buffer.as_ptr().cast(), to),
            _ => store::<T, u64>(buffer.as_ptr().cast(), to),
        }
    }
}

/// From dense zeros and ones, to a matrix that holds `C`. With [`copy::copy`], some products take four times as long
/// (Zen 3). Apart, so that its few values all stay in registers.
#[inline(never)]
unsafe fn store<T: Logical, C: Logical>(mut from: *const T, &to: &Matrix) {
    for col in 0..to.cols {
        let column = to.at(0, col);
        let copy = |row: usize, stride: isize| {
            let value = C::from(from.add(row).cast::<u8>().read());
            let place = column.offset(row as isize * stride);
            place.cast::<C>().write_unaligned(value);
        };
        match size_of::<C>() as isize {
            size if size == to.row_stride => (0..to.rows).for_each(|row| copy(row, size)),
            _ => in_fours(to.rows, |row| copy(row, to.row_stride)),
        }
        from = from.add(to.rows);
    }
}
