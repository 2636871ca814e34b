//! One matrix for each member of a batch: the same shape and strides, at different places.

use crate::view::Matrix;
use std::ops::Range;

/// Where the members of a [`Series`] start.
#[derive(Clone, Copy, Debug)]
pub enum Places<'a> {
    /// Bytes from each member to the next. With zero, one matrix serves the whole batch.
    Stride(isize),
    /// Elements from the address of the series' matrix to each member.
    Offsets(&'a [isize]),
    /// The address of the series' matrix is not used.
    Addresses(&'a [*mut u8]),
}

#[derive(Clone, Copy, Debug)]
pub struct Series<'a> {
    /// The kind, shape and strides of every member.
    pub(crate) matrix: Matrix,
    pub(crate) places: Places<'a>,
}

// SAFETY: as for `Matrix`; the lists are only read.
unsafe impl Sync for Series<'_> {}
// SAFETY: as above.
unsafe impl Send for Series<'_> {}

/// The matrix serves every member.
impl From<Matrix> for Series<'_> {
    #[inline(always)]
    fn from(matrix: Matrix) -> Self {
        let places = Places::Stride(0);
        Self { matrix, places }
    }
}

impl<'a> Series<'a> {
    /// # Safety
    /// What [`Matrix::new`] asks must hold at the place of each member of the batch that this joins,
    /// except that the batch checks whether results are distinct.
    #[inline(always)]
    pub unsafe fn new(matrix: Matrix, places: Places<'a>) -> Self {
        Self { matrix, places }
    }

    /// Column-major matrices, back to back, from `first` on.
    ///
    /// # Safety
    /// As for [`Self::new`].
    pub unsafe fn dense(first: Matrix) -> Self {
        let bytes = first.col_stride.wrapping_mul(first.cols as isize);
        // SAFETY: the caller's promise.
        unsafe { Self::new(first, Places::Stride(bytes)) }
    }

    #[inline(always)]
    pub fn is_shared(&self) -> bool {
        matches!(self.places, Places::Stride(0))
    }

    /// Bytes from each member to the next, unless a list places them.
    #[inline(always)]
    pub fn stride(&self) -> Option<isize> {
        match self.places {
            Places::Stride(bytes) => Some(bytes),
            _ => None,
        }
    }

    /// The length of its list, if it has one.
    pub(super) fn listed(&self) -> Option<usize> {
        match self.places {
            Places::Stride(_) => None,
            Places::Offsets(list) => Some(list.len()),
            Places::Addresses(list) => Some(list.len()),
        }
    }

    #[inline(always)]
    pub(crate) fn address(&self, index: usize) -> *mut u8 {
        let Matrix { ptr, kind, .. } = self.matrix;
        match self.places {
            Places::Stride(bytes) => ptr.wrapping_offset(bytes.wrapping_mul(index as isize)),
            Places::Offsets(list) => {
                ptr.wrapping_offset(list[index].wrapping_mul(kind.size() as isize))
            }
            Places::Addresses(list) => list[index],
        }
    }

    /// `index` must be below the batch's count.
    #[inline(always)]
    pub(crate) fn member(&self, index: usize) -> Matrix {
        let ptr = self.address(index);
        Matrix { ptr, ..self.matrix }
    }

    /// The transpose of each member.
    #[inline(always)]
    pub fn transposed(&self) -> Self {
        let matrix = self.matrix.transposed();
        Self { matrix, ..*self }
    }

    /// `count` members side by side as one matrix, if they continue each other's columns.
    pub(crate) fn side_by_side(&self, count: usize) -> Option<Matrix> {
        let (stride, matrix) = (self.stride()?, self.matrix);
        let col_stride = if matrix.cols == 1 {
            stride
        } else {
            matrix.col_stride
        };
        let cols = matrix.cols.checked_mul(count)?;
        (col_stride.checked_mul(matrix.cols as isize) == Some(stride)).then_some(Matrix {
            cols,
            col_stride,
            ..matrix
        })
    }

    pub(super) fn part(&self, members: Range<usize>) -> Self {
        let (matrix, places) = match self.places {
            Places::Stride(_) => (self.member(members.start), self.places),
            Places::Offsets(list) => (self.matrix, Places::Offsets(&list[members])),
            Places::Addresses(list) => (self.matrix, Places::Addresses(&list[members])),
        };
        Self { matrix, places }
    }
}
