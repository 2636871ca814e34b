//! Logical products that would use a packed bit only a few times, computed on the logicals themselves.

use super::packing::{Logical, by_size};
use crate::view::{Matrix, Product};
use fmatmul_kernels::simd::Isa;
use std::mem::MaybeUninit;

/// Rows at a time, which stay in L1 while columns are added to them.
pub const MOST_ROWS: usize = 2048;

// `scripts/bench cliffs` has cells on both sides of these limits.

/// Up to this many columns, or this many terms in each element, packing costs more than it saves.
const FEW: usize = 4;
/// Up to this many elements, so does packing lines that are dense along the inner extent.
const FEW_DOTS: usize = 64;
/// A shorter line is read one element at a time.
const NARROW: usize = 8;
/// Elements in a step along a long line.
const WIDE: usize = 32;
/// Elements of a dot product between two tests for a true one, or a quarter of those before if that is more.
const STRETCH: usize = 512;

/// Whether each column of the result is the union of a few, in whole registers.
#[inline]
pub fn has_shallow_columns(Product { c, a, .. }: &Product) -> bool {
    a.cols <= FEW && a.has_dense_columns() && c.has_dense_columns() && c.rows >= WIDE
}

/// Whether a product of no more columns than rows, or with [shallow columns](has_shallow_columns), is best computed here.
#[inline]
pub fn pays(product @ Product { c, a, b }: &Product) -> bool {
    let (m, k, n) = product.shape();
    let is_dense_dots = a.has_dense_rows() && b.has_dense_columns() && k >= NARROW;
    let pays = n <= FEW
        || (k <= FEW
            && a.has_dense_columns()
            && m >= if c.has_dense_columns() { NARROW } else { WIDE })
        || (is_dense_dots && m.saturating_mul(n) <= FEW_DOTS);
    pays && a.kind == b.kind
}

/// For up to [`MOST_ROWS`] rows. Each way is a function of its own: in one, they would all pay for setting up
/// the loops of the others.
#[inline]
pub fn multiply(product: &Product, isa: Isa) {
    #[inline(always)]
    fn typed<T: Logical>(product @ Product { c, a, .. }: &Product, isa: Isa) {
        // SAFETY: the matrices hold `T`, and have no more rows than the buffer.
        unsafe {
            if (a.prefers_rows() && a.cols >= NARROW) || (a.rows < NARROW && a.cols > FEW) {
                isa.vectorize(
                    #[inline(always)]
                    || dot_products::<T>(product),
                );
            } else if !c.has_dense_columns() && a.has_dense_columns() && c.rows >= WIDE {
                buffered_unions::<T>(product, isa);
            } else {
                unions::<T>(product, isa);
            }
        }
    }
    assert!(product.c.rows <= MOST_ROWS);
    by_size!(product.c, typed(product, isa));
}

/// # Safety
/// The matrices must hold `T`.
#[inline(always)]
unsafe fn dot_products<T: Logical>(Product { c, a, b }: &Product) {
    for row in 0..c.rows {
        let x = Line::<T>::column(&a.transposed(), row);
        for col in 0..c.cols {
            // SAFETY: a row and a column of the operands, and their element of the result.
            unsafe { Line::<T>::column(c, col).set(row, [x.meets(Line::column(b, col)).into()]) };
        }
    }
}

/// Each column of `c` becomes the union of those of `a` that `b` selects.
///
/// # Safety
/// The matrices must hold `T`.
#[inline(always)]
unsafe fn unions<T: Logical>(product @ Product { c, a, .. }: &Product, isa: Isa) {
    #[inline(never)]
    unsafe fn by<T: Logical, const N: usize>(Product { c, a, b }: &Product, isa: Isa) {
        isa.vectorize(
            #[inline(always)]
            || {
                for col in 0..c.cols {
                    // SAFETY: the columns are long and dense enough for groups of `N`.
                    unsafe { Line::<T>::column(c, col).unite_by::<N>(a, Line::column(b, col)) };
                }
            },
        )
    }
    // SAFETY: the caller's promise.
    unsafe {
        match c.rows {
            _ if !c.has_dense_columns() || !a.has_dense_columns() => by::<T, 1>(product, isa),
            WIDE.. => by::<T, WIDE>(product, isa),
            // Eight bytes would go through general registers.
            16.. if size_of::<T>() == 1 => by::<T, 16>(product, isa),
            NARROW.. => by::<T, NARROW>(product, isa),
            _ => by::<T, 1>(product, isa),
        }
    }
}

/// [`unions`] in whole registers, for a `c` that has gaps.
///
/// # Safety
/// The matrices must hold `T`, and `c` have at most [`MOST_ROWS`] rows.
#[inline(never)]
unsafe fn buffered_unions<T: Logical>(product: &Product, isa: Isa) {
    let (rows, mut buffer) = (product.c.rows, MaybeUninit::<[T; MOST_ROWS]>::uninit());
    for col in 0..product.c.cols {
        let column = product.block(0..rows, col..col + 1);
        // SAFETY: the buffer has room for the column.
        unsafe {
            let c = Matrix::dense(buffer.as_mut_ptr().cast(), column.c.kind, rows, 1);
            unions::<T>(&Product { c, ..column }, isa);
            Line::<T>::column(&column.c, 0).copy_from(Line::column(&c, 0));
        }
    }
}

/// A column of logicals. Its unsafe methods need indices inside it, and other lines of its length.
#[derive(Clone, Copy)]
struct Line<T> {
    first: *mut T,
    stride: isize,
    len: usize,
}

#[allow(unsafe_op_in_unsafe_fn, clippy::needless_range_loop)]
impl<T: Logical> Line<T> {
    #[inline(always)]
    fn column(matrix: &Matrix, col: usize) -> Self {
        Self {
            first: matrix.at(0, col).cast(),
            stride: matrix.row_stride,
            len: matrix.rows,
        }
    }

    #[inline(always)]
    fn is_dense(self) -> bool {
        self.stride == size_of::<T>() as isize
    }

    /// A lane of the `N` from `at` on. More than one need a dense line. The compiler vectorises lanes that are
    /// read one by one, but takes a short array apart in general registers.
    #[inline(always)]
    unsafe fn place<const N: usize>(self, at: usize, lane: usize) -> *mut T {
        match N {
            1 => self.first.byte_offset(at as isize * self.stride),
            _ => self.first.add(at).add(lane),
        }
    }

    #[inline(always)]
    unsafe fn get<const N: usize>(self, at: usize, lane: usize) -> T {
        self.place::<N>(at, lane).read_unaligned()
    }

    #[inline(always)]
    unsafe fn set<const N: usize>(self, at: usize, values: [T; N]) {
        for lane in 0..N {
            self.place::<N>(at, lane).write_unaligned(values[lane]);
        }
    }

    /// Apart, so that its few values all stay in registers.
    #[inline(never)]
    unsafe fn copy_from(self, dense: Self) {
        let (mut from, mut to) = (dense.first, self.first);
        for _ in 0..self.len {
            to.write_unaligned(from.read());
            (from, to) = (from.add(1), to.wrapping_byte_offset(self.stride));
        }
    }

    /// Whether both are true somewhere.
    #[inline(always)]
    unsafe fn meets(self, other: Self) -> bool {
        match self.len {
            _ if !self.is_dense() || !other.is_dense() => self.meets_singly(other),
            WIDE.. => self.meets_by::<WIDE>(other),
            NARROW.. => self.meets_by::<NARROW>(other),
            _ => self.meets_singly(other),
        }
    }

    #[inline(always)]
    unsafe fn meets_singly(self, other: Self) -> bool {
        let no = T::from(false);
        let both = |at| self.get::<1>(at, 0).min(other.get::<1>(at, 0));
        // Single elements would wait for the loop's branch.
        let whole = self.len - self.len % 4;
        let in_four = |at| (both(at) | both(at + 1)) | (both(at + 2) | both(at + 3)) != no;
        (0..whole).step_by(4).any(in_four) || (whole..self.len).any(|at| both(at) != no)
    }

    #[inline(always)]
    unsafe fn meets_by<const N: usize>(self, other: Self) -> bool {
        let (no, last) = (T::from(false), self.len - N);
        // The lesser of two unsigned numbers is zero unless both are true.
        let both = |at, lane| self.get::<N>(at, lane).min(other.get::<N>(at, lane));
        // The last group, which may overlap the one before, goes first: random operands meet in it.
        let mut is_found = (0..N).fold(no, |found, lane| found | both(last, lane)) != no;
        let (mut start, end) = (0, last.next_multiple_of(N));
        while !is_found && start < end {
            let stretch = start..end.min(start + STRETCH.min(WIDE * N).max(start / 4 / N * N));
            start = stretch.end;
            let mut found = [no; N];
            for at in stretch.step_by(N) {
                for lane in 0..N {
                    found[lane] = found[lane] | both(at, lane);
                }
            }
            is_found = any(&found);
        }
        is_found
    }

    /// Becomes the union of the columns of `a` that are `selected`.
    #[inline(always)]
    unsafe fn unite_by<const N: usize>(self, a: &Matrix, selected: Self) {
        let (no, yes) = (T::from(false), T::from(true));
        let mut columns = (0..a.cols)
            .filter(|&col| selected.get::<1>(col, 0) != no)
            .map(|col| Self::column(a, col));
        let Some(first) = columns.next() else {
            return self.each_group::<N>(|at| self.set(at, [no; N]));
        };
        // Single elements cost most for each pass, so up to four columns share one.
        if N == 1
            && a.cols <= 4
            && let Some(second) = columns.next()
        {
            let [third, fourth] = [(); 2].map(|()| columns.next().unwrap_or(second));
            return self.each_group::<1>(|at| {
                let get = |column: Self| column.get::<1>(at, 0);
                self.set(
                    at,
                    [yes.min(get(first) | get(second) | get(third) | get(fourth))],
                );
            });
        }
        self.each_group::<N>(|at| {
            let mut values = [no; N];
            for lane in 0..N {
                values[lane] = yes.min(first.get::<N>(at, lane));
            }
            self.set(at, values);
        });
        for column in columns {
            let mut missing = [no; N];
            self.each_group::<N>(|at| {
                let mut values = [no; N];
                for lane in 0..N {
                    values[lane] = self.get::<N>(at, lane) | yes.min(column.get::<N>(at, lane));
                    missing[lane] = missing[lane] | (values[lane] ^ yes);
                }
                self.set(at, values);
            });
            if !any(&missing) {
                return;
            }
        }
    }

    /// The last group overlaps the one before, which does a union no harm.
    #[inline(always)]
    fn each_group<const N: usize>(self, mut visit: impl FnMut(usize)) {
        let (mut at, last) = (0, self.len - N);
        // One group at a time would wait for the loop's branch.
        while (N == 1 || size_of::<[T; N]>() == 32) && at + 4 * N <= last {
            for next in 0..4 {
                visit(at + next * N);
            }
            at += 4 * N;
        }
        while at < last {
            visit(at);
            at += N;
        }
        visit(last);
    }
}

#[inline(always)]
fn any<T: Logical, const N: usize>(values: &[T; N]) -> bool {
    let no = T::from(false);
    values.iter().fold(no, |all, &value| all | value) != no
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lone_meeting_is_found_anywhere_in_a_long_line() {
        let (mut sparse, mut full) = ([0u8; 4099], [2u8; 4099]);
        let line = |values: &mut [u8]| Line {
            first: values.as_mut_ptr(),
            stride: 1,
            len: values.len(),
        };
        for at in 0..sparse.len() {
            for value in [1, 0] {
                sparse[at] = value;
                // SAFETY: two arrays of one length.
                let meets = unsafe { line(&mut sparse).meets(line(&mut full)) };
                assert_eq!(meets, value == 1, "{at}");
            }
        }
    }
}
