//! Strided views with the element type erased, so that one back end serves every kind.
//!
//! Safety rests on one rule. A door checks its arguments and makes views with the unsafe
//! [`Matrix::new`]; views derived from those stay inside them; and back ends write only to
//! [`Product::c`] and to their own scratch memory.

use crate::element::{Category, Kind};
use fmatmul_kernels::tile::Cursor;
use std::ops::Range;

pub use fmatmul_kernels::tile::Layout;

/// A matrix in someone's memory. Strides are in bytes: any sign, any alignment.
#[derive(Clone, Copy, Debug)]
pub struct Matrix {
    pub(crate) ptr: *mut u8,
    pub(crate) rows: usize,
    pub(crate) cols: usize,
    /// From one row to the next, down a column.
    pub(crate) row_stride: isize,
    pub(crate) col_stride: isize,
    pub(crate) kind: Kind,
}

// SAFETY: threads share operands for reading, and write to disjoint blocks of a result.
unsafe impl Sync for Matrix {}
// SAFETY: as above.
unsafe impl Send for Matrix {}

impl Matrix {
    /// # Safety
    /// While the view or one derived from it is in use, its elements must be readable. Those of a
    /// result must also be writable, distinct, and used by nobody else.
    #[inline(always)]
    pub unsafe fn new(ptr: *mut u8, kind: Kind, shape: [usize; 2], strides: [isize; 2]) -> Self {
        let ([rows, cols], [row_stride, col_stride]) = (shape, strides);
        Self {
            ptr,
            rows,
            cols,
            row_stride,
            col_stride,
            kind,
        }
    }

    /// A column-major matrix with no gaps.
    ///
    /// # Safety
    /// As for [`Matrix::new`].
    #[inline(always)]
    pub unsafe fn dense(ptr: *mut u8, kind: Kind, rows: usize, cols: usize) -> Self {
        let size = kind.size() as isize;
        // SAFETY: the caller's promise.
        unsafe {
            Self::new(
                ptr,
                kind,
                [rows, cols],
                [size, size.wrapping_mul(rows as isize)],
            )
        }
    }

    /// Zeros, or false, of this shape and kind. They may only be read.
    pub(crate) fn zeros_like(matrix: &Self) -> Self {
        static ZERO: [u8; 32] = [0; 32];
        Self {
            ptr: ZERO.as_ptr().cast_mut(),
            row_stride: 0,
            col_stride: 0,
            ..*matrix
        }
    }

    /// The size of a dense copy, unless that overflows.
    pub(crate) fn bytes(&self) -> Option<usize> {
        self.rows
            .checked_mul(self.cols)?
            .checked_mul(self.kind.size())
    }

    /// As a tile's argument.
    #[inline(always)]
    pub(crate) fn cursor(&self) -> Cursor {
        Cursor {
            ptr: self.ptr,
            row: self.row_stride,
            col: self.col_stride,
            next: 0,
        }
    }

    #[inline(always)]
    pub(crate) fn at(&self, row: usize, col: usize) -> *mut u8 {
        self.ptr
            .wrapping_offset(row as isize * self.row_stride + col as isize * self.col_stride)
    }

    #[inline(always)]
    pub fn transposed(&self) -> Self {
        Self {
            rows: self.cols,
            cols: self.rows,
            row_stride: self.col_stride,
            col_stride: self.row_stride,
            ..*self
        }
    }

    #[inline(always)]
    pub(crate) fn transposed_if(self, transposes: bool) -> Self {
        if transposes { self.transposed() } else { self }
    }

    #[inline(always)]
    pub fn block(&self, rows: Range<usize>, cols: Range<usize>) -> Self {
        assert!(rows.end <= self.rows && cols.end <= self.cols);
        Self {
            ptr: self.at(rows.start, cols.start),
            rows: rows.len(),
            cols: cols.len(),
            ..*self
        }
    }

    /// The real parts of a complex matrix, then its imaginary parts.
    pub fn parts(&self) -> [Self; 2] {
        assert!(self.kind.is_complex());
        let kind = self.kind.part();
        [0, kind.size()].map(|offset| Self {
            ptr: self.ptr.wrapping_add(offset),
            kind,
            ..*self
        })
    }

    /// Whether each column is contiguous.
    #[inline(always)]
    pub fn has_dense_columns(&self) -> bool {
        self.row_stride == self.kind.size() as isize || self.rows == 1
    }

    /// Whether each row is contiguous.
    #[inline(always)]
    pub fn has_dense_rows(&self) -> bool {
        self.transposed().has_dense_columns()
    }

    /// All the elements in order, if each column goes on where the last one ends.
    #[inline(always)]
    pub(crate) fn as_one_column(&self) -> Option<Self> {
        let rows = self.rows.checked_mul(self.cols)?;
        (self.row_stride.checked_mul(self.rows as isize) == Some(self.col_stride)).then_some(Self {
            rows,
            cols: 1,
            ..*self
        })
    }

    /// Whether rows are the short way through memory.
    #[inline(always)]
    pub(crate) fn prefers_rows(&self) -> bool {
        self.cols > 1 && (self.rows == 1 || self.col_stride.abs() < self.row_stride.abs())
    }

    /// The distance of every element from its place in `other`, which has this shape, if that is one
    /// distance. It exposes this view's provenance.
    #[inline(always)]
    pub(crate) fn offset_from(&self, other: &Self) -> Option<isize> {
        let distance = self.ptr.expose_provenance().wrapping_sub(other.ptr.addr());
        self.has_strides_of(other).then_some(distance as isize)
    }

    #[inline(always)]
    fn has_strides_of(&self, other: &Self) -> bool {
        (self.row_stride == other.row_stride || self.rows == 1)
            && (self.col_stride == other.col_stride || self.cols == 1)
    }

    #[inline(always)]
    pub(crate) fn is_same_view(&self, other: &Self) -> bool {
        (self.ptr, self.kind, self.rows, self.cols)
            == (other.ptr, other.kind, other.rows, other.cols)
            && self.has_strides_of(other)
    }
}

/// `c = a · b`, where the shapes conform and `c` overlaps neither operand.
#[derive(Clone, Copy, Debug)]
pub struct Product {
    pub(crate) c: Matrix,
    pub(crate) a: Matrix,
    pub(crate) b: Matrix,
}

impl Product {
    /// From the addresses of `c`, `a` and `b`.
    ///
    /// # Safety
    /// As for [`Matrix::new`].
    #[inline(always)]
    pub unsafe fn laid_out([c, a, b]: [*mut u8; 3], kind: Kind, layout: &Layout) -> Self {
        let Layout { m, k, n, .. } = *layout;
        // SAFETY: the caller's promise.
        unsafe {
            Self {
                c: Matrix::new(c, kind, [m, n], layout.c),
                a: Matrix::new(a, kind, [m, k], layout.a),
                b: Matrix::new(b, kind, [k, n], layout.b),
            }
        }
    }

    #[inline(always)]
    pub fn layout(&self) -> Layout {
        let (m, k, n) = self.shape();
        let strides = |matrix: &Matrix| [matrix.row_stride, matrix.col_stride];
        Layout {
            m,
            k,
            n,
            a: strides(&self.a),
            b: strides(&self.b),
            c: strides(&self.c),
        }
    }

    /// # Panics
    /// If the shapes do not conform, or `c` is not of the product's type. A logical one may be of any kind,
    /// as gfortran's is.
    pub fn new(c: Matrix, a: Matrix, b: Matrix) -> Self {
        assert!((c.rows, a.cols, c.cols) == (a.rows, b.rows, b.cols));
        let are_logical = [c, a, b].map(|x| x.kind.category()) == [Category::Logical; 3];
        assert!(are_logical || a.kind.promote(b.kind).map(Kind::signed) == Some(c.kind.signed()));
        Self { c, a, b }
    }

    /// `(m, k, n)`: `a` is m×k and `b` is k×n.
    #[inline(always)]
    pub fn shape(&self) -> (usize, usize, usize) {
        (self.a.rows, self.a.cols, self.b.cols)
    }

    /// Multiply-adds, counted in real numbers.
    #[inline]
    pub fn work(&self) -> usize {
        let (m, k, n) = self.shape();
        let per_term = 1 << (self.a.kind.is_complex() as u8 + self.b.kind.is_complex() as u8);
        m.saturating_mul(k)
            .saturating_mul(n)
            .saturating_mul(per_term)
    }

    /// In all three matrices. Views with zero strides can have more than fit in memory.
    #[inline]
    pub fn elements(&self) -> usize {
        let (m, k, n) = self.shape();
        m.saturating_mul(k.saturating_add(n))
            .saturating_add(k.saturating_mul(n))
    }

    /// The same product, written `cᵀ = bᵀ · aᵀ`.
    #[inline(always)]
    pub fn transposed(&self) -> Self {
        Self {
            c: self.c.transposed(),
            a: self.b.transposed(),
            b: self.a.transposed(),
        }
    }

    /// The product that gives one block of the result.
    #[inline(always)]
    pub fn block(&self, rows: Range<usize>, cols: Range<usize>) -> Self {
        Self {
            c: self.c.block(rows.clone(), cols.clone()),
            a: self.a.block(rows, 0..self.a.cols),
            b: self.b.block(0..self.b.rows, cols),
        }
    }
}

/// `0..len` in pieces of `step`, the last one shorter.
#[inline(always)]
pub fn chunks(len: usize, step: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    // `step_by` would divide, which small products notice.
    let mut start = 0;
    std::iter::from_fn(move || {
        let piece = start..len.min(start + step);
        start = piece.end;
        (!piece.is_empty()).then_some(piece)
    })
}

/// Visits `0..len`, for work so brief that each step would else wait for the loop's branch.
#[inline(always)]
pub fn in_fours(len: usize, mut visit: impl FnMut(usize)) {
    for group in 0..len / 4 {
        (0..4).for_each(|next| visit(4 * group + next));
    }
    (len - len % 4..len).for_each(visit);
}
