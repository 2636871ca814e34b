//! gfortran's array descriptor, as laid out since version 8.

use crate::element::Kind;
use crate::view::Matrix;

/// Type codes.
const LOGICAL: u8 = 2;
const COMPLEX: u8 = 4;
const DERIVED: u8 = 5;
const UNSIGNED: u8 = 14;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Dimension {
    /// In elements.
    pub stride: isize,
    pub lower_bound: isize,
    pub upper_bound: isize,
}

impl Dimension {
    /// The stride comes out in bytes.
    #[inline(always)]
    fn extent_and_stride(self, element_bytes: usize) -> (usize, isize) {
        let last = self.upper_bound.wrapping_sub(self.lower_bound);
        let stride = self.stride.wrapping_mul(element_bytes as isize);
        (last.wrapping_add(1) as usize, stride)
    }
}

/// The header. `rank` dimensions follow it in memory, so it is only ever reached by pointer.
#[derive(Default)]
#[repr(C)]
pub struct Descriptor {
    pub base: *mut u8,
    pub offset: isize,
    pub element_bytes: usize,
    pub version: i32,
    pub rank: u8,
    pub type_code: u8,
    pub attribute: i16,
    /// Often left unset, so of no use. libgfortran's MATMUL ignores it too. Objects that our wrapper compiled also
    /// leave `offset`, `version` and `attribute` unset.
    pub span: isize,
}

/// A pointer to a whole descriptor. Fields are read one by one: in a result that we are to allocate,
/// only the base is set.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Array(*mut Descriptor);

impl Array {
    /// # Safety
    /// `descriptor` must be followed by its dimensions, and describe valid memory, as long as this
    /// is in use. For a result, it may instead have a null base and room for the result's rank.
    #[inline(always)]
    pub unsafe fn new(descriptor: *mut Descriptor) -> Self {
        Self(descriptor)
    }

    #[inline(always)]
    pub fn has_storage(self) -> bool {
        // SAFETY: the promise of `new`.
        !unsafe { (*self.0).base }.is_null()
    }

    /// Of an operand.
    #[inline(always)]
    pub fn rank(self) -> u8 {
        // SAFETY: the promise of `new`.
        unsafe { (*self.0).rank }
    }

    /// Of an operand.
    #[inline(always)]
    pub fn element_bytes(self) -> usize {
        // SAFETY: the promise of `new`.
        unsafe { (*self.0).element_bytes }
    }

    /// Of an operand.
    pub fn is_logical(self) -> bool {
        self.type_code() == LOGICAL
    }

    /// Of an operand.
    pub fn is_unsigned(self) -> bool {
        self.type_code() == UNSIGNED
    }

    /// For an operand such as `transpose(x%part)`, gfortran 12 to 16 describe `x`, and lose the place of
    /// the part. `kind` is the part's.
    pub fn describes_parent_of(self, kind: Kind) -> bool {
        matches!(self.type_code(), COMPLEX | DERIVED) && self.element_bytes() > kind.size()
    }

    fn type_code(self) -> u8 {
        // SAFETY: the promise of `new`.
        unsafe { (*self.0).type_code }
    }

    #[inline(always)]
    fn dimensions(self) -> *mut Dimension {
        self.0.wrapping_add(1).cast()
    }

    /// The array as a matrix; a vector is one column. An empty array can have a negative extent, which
    /// here comes out huge: see [`Array::matrix`].
    ///
    /// # Safety
    /// The array must have this `rank`, 1 or 2, and elements of `element_bytes` that start with a `kind`.
    #[inline(always)]
    pub unsafe fn unclamped_matrix(self, rank: u8, kind: Kind, element_bytes: usize) -> Matrix {
        // SAFETY: the caller's promise; the second dimension is read only if it exists.
        let ((rows, row_stride), (cols, col_stride)) = unsafe {
            let down = self.dimensions().read().extent_and_stride(element_bytes);
            match rank {
                2 => (
                    down,
                    self.dimensions()
                        .add(1)
                        .read()
                        .extent_and_stride(element_bytes),
                ),
                _ => (down, (1, 0)),
            }
        };
        // SAFETY: the promise of `new`, and the caller's.
        unsafe { Matrix::new((*self.0).base, kind, [rows, cols], [row_stride, col_stride]) }
    }

    /// # Safety
    /// As for [`Array::unclamped_matrix`].
    #[inline(always)]
    pub unsafe fn matrix(self, rank: u8, kind: Kind, element_bytes: usize) -> Matrix {
        // SAFETY: the caller's promise.
        let matrix = unsafe { self.unclamped_matrix(rank, kind, element_bytes) };
        let extent = |raw: usize| (raw as isize).max(0) as usize;
        Matrix {
            rows: extent(matrix.rows),
            cols: extent(matrix.cols),
            ..matrix
        }
    }

    /// Describes dense `data`, with the lower bounds of 0 that the compiled code counts on.
    ///
    /// # Safety
    /// The descriptor must have room for `rank` dimensions.
    #[inline(always)]
    pub unsafe fn establish(self, rank: u8, data: &Matrix) {
        let dimension = |extent: usize, stride: usize| Dimension {
            stride: stride as isize,
            lower_bound: 0,
            upper_bound: extent as isize - 1,
        };
        // SAFETY: the promise of `new`, and the caller's.
        unsafe {
            ((*self.0).base, (*self.0).offset) = (data.ptr, 0);
            self.dimensions().write(dimension(data.rows, 1));
            if rank == 2 {
                let across = dimension(data.cols, data.rows);
                self.dimensions().add(1).write(across);
            }
        }
    }
}
