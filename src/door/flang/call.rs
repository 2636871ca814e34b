//! One call from flang: checking the descriptors, finding room for the result, and running it.

use super::descriptor::{Array, Descriptor};
use super::fatal::{self, Failure};
use crate::backend::native::small;
use crate::copy::copy;
use crate::dispatch::profile::{File, Site};
use crate::dispatch::{self, Request};
use crate::element::Kind;
use crate::host::pages::advise_if_fresh;
use crate::view::{Matrix, Product};
use std::ffi::{c_char, c_int};

/// How an entry point treats its arguments: a set of bits. The low three are `fmatmul_assign`'s flags.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Form(pub c_int);

impl Form {
    pub const TRANSPOSE_X: c_int = 1;
    pub const TRANSPOSE_Y: c_int = 2;
    pub const MAY_OVERLAP: c_int = 4;
    pub const ALLOCATE: c_int = 8;

    #[inline(always)]
    pub(super) fn has(self, bit: c_int) -> bool {
        self.0 & bit != 0
    }
}

#[derive(Clone, Copy)]
pub struct Call {
    pub(super) result: Array,
    pub(super) x: Array,
    pub(super) y: Array,
    pub(super) file: *const c_char,
    pub(super) line: c_int,
    pub(super) form: Form,
}

impl Call {
    /// # Safety
    /// The descriptors must be valid, and `file` null or a C string. Unless the form allocates or
    /// allows for it, the result must overlap neither operand.
    #[inline(always)]
    pub unsafe fn new(
        [result, x, y]: [*mut Descriptor; 3],
        file: *const c_char,
        line: c_int,
        form: Form,
    ) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            Self {
                result: Array::new(result),
                x: Array::new(x),
                y: Array::new(y),
                file,
                line,
                form,
            }
        }
    }

    /// The result's rank, if the operands' ranks are allowed.
    #[inline(always)]
    fn result_rank(&self) -> Option<u8> {
        match (self.x.rank(), self.y.rank()) {
            (2, 2) => Some(2),
            (2, 1) if !self.form.has(Form::TRANSPOSE_Y) => Some(1),
            (1, 2) if !self.form.has(Form::TRANSPOSE_X) => Some(1),
            _ => None,
        }
    }

    /// The operands as they are multiplied: a vector on the left is one row.
    #[inline(always)]
    fn oriented(&self, x: Matrix, y: Matrix) -> (Matrix, Matrix) {
        (
            if self.form.has(Form::TRANSPOSE_X) || self.x.rank() == 1 {
                x.transposed()
            } else {
                x
            },
            if self.form.has(Form::TRANSPOSE_Y) {
                y.transposed()
            } else {
                y
            },
        )
    }

    /// Runs a small, valid product of one kind, which is most calls. Does nothing for any other.
    #[inline(always)]
    pub(super) fn try_shortcut(&self) -> Option<()> {
        // One copy for each case, with no swaps left to make at run time.
        let transposes = self.form.0 & (Form::TRANSPOSE_X | Form::TRANSPOSE_Y);
        let ranks = (self.x.rank(), self.y.rank());
        if transposes == 0 && ranks == (2, 2) {
            return self.shortcut(2, [self.x, self.y], [false, false]);
        }
        match (ranks, transposes) {
            ((2, 1), 0) => self.shortcut(1, [self.x, self.y], [false, false]),
            // The transposed product has the one column that the result's view has.
            ((1, 2), 0) => self.shortcut(1, [self.y, self.x], [true, false]),
            ((2, 1), Form::TRANSPOSE_X) => self.shortcut(1, [self.x, self.y], [true, false]),
            ((2, 2), Form::TRANSPOSE_X) => self.shortcut(2, [self.x, self.y], [true, false]),
            ((2, 2), Form::TRANSPOSE_Y) => self.shortcut(2, [self.x, self.y], [false, true]),
            _ => None,
        }
    }

    /// The left operand has rank 2, and the right one that of the result.
    #[inline(always)]
    fn shortcut(&self, rank: u8, [left, right]: [Array; 2], transposed: [bool; 2]) -> Option<()> {
        let (kind, code) = (left.kind()?, left.header().type_code);
        let kernels = dispatch::shortcut(kind)?;
        let operands = [(left, 2, transposed[0]), (right, rank, transposed[1])];
        let (a, b) = (view(kind, operands[0]), view(kind, operands[1]));
        if right.header().type_code != code
            || a.cols != b.rows
            || !small::takes((a.rows, a.cols, b.cols))
        {
            return None;
        }
        let c;
        if self.form.has(Form::ALLOCATE) {
            c = allocate(kind, a.rows, b.cols)?;
        } else {
            let header = self.result.header();
            if header.rank != rank || header.type_code != code || header.base.is_null() {
                return None;
            }
            c = self.result.unchecked_matrix(kind, rank);
            if c.rows != a.rows
                || c.cols != b.cols
                || (self.form.has(Form::MAY_OVERLAP) && self.result.may_overlap(self.x, self.y))
            {
                return None;
            }
        }
        // Reading them again is cheaper than keeping them across a call.
        let (a, b) = (view(kind, operands[0]), view(kind, operands[1]));
        if self.form.has(Form::ALLOCATE) {
            self.result.establish(&c, rank);
        }
        small::multiply(kernels, &Product { c, a, b });
        Some(())
    }

    /// Checks the call, hands its product to `execute`, and stops the program on an error.
    pub fn run<T>(&self, execute: impl FnOnce(&Request) -> T) -> T {
        let fail = |failure| fatal::stop(self, failure);
        let product = self.product().unwrap_or_else(fail);
        let Product { c, a, .. } = product;
        // SAFETY: null, or a C string, by the promise of `new`.
        let file = File::C(unsafe { self.file.as_ref() });
        let site = Site {
            file,
            line: self.line.into(),
        };
        let mut request = Request {
            product,
            site,
            sum_in_double: self.flang_sums_in_double(&c),
        };
        let is_empty = c.rows == 0 || c.cols == 0 || a.cols == 0;
        if !self.form.has(Form::MAY_OVERLAP) || is_empty || !self.result.may_overlap(self.x, self.y)
        {
            return execute(&request);
        }
        let temporary = allocate(c.kind, c.rows, c.cols)
            .unwrap_or_else(|| fatal::stop(self, Failure::Allocation));
        request.product.c = temporary;
        let outcome = execute(&request);
        copy(&temporary, &c);
        // SAFETY: from `malloc`, and no longer used.
        unsafe { libc::free(temporary.ptr.cast()) };
        outcome
    }

    #[inline(always)]
    fn product(&self) -> Result<Product, Failure> {
        let (x_kind, y_kind) = self.x.kind().zip(self.y.kind()).ok_or(Failure::Types)?;
        let kind = x_kind.promote(y_kind).ok_or(Failure::Types)?;
        let rank = self.result_rank().ok_or(Failure::Ranks)?;
        let (a, b) = self.oriented(self.x.matrix(x_kind), self.y.matrix(y_kind));
        if a.cols != b.rows {
            return Err(Failure::Shapes(a, b));
        }
        let c = if self.form.has(Form::ALLOCATE) {
            allocate(kind, a.rows, b.cols)
                .inspect(|c| self.result.establish(c, rank))
                .ok_or(Failure::Allocation)?
        } else {
            self.existing_result(kind, rank, (a.rows, b.cols))?
        };
        Ok(Product { c, a, b })
    }

    #[inline(always)]
    fn existing_result(
        &self,
        kind: Kind,
        rank: u8,
        (rows, cols): (usize, usize),
    ) -> Result<Matrix, Failure> {
        let header = self.result.header();
        if header.rank != rank {
            return Err(Failure::ResultRank);
        }
        if header.element_bytes != kind.size()
            || self.result.kind().map(Kind::signed) != Some(kind.signed())
        {
            return Err(Failure::ResultType(kind));
        }
        let stored = self.result.matrix(kind);
        let (c, wanted) = if self.x.rank() == 1 {
            (stored.transposed(), (cols, rows))
        } else {
            (stored, (rows, cols))
        };
        if (stored.rows, stored.cols) != wanted {
            return Err(Failure::ResultShape {
                found: (stored.rows, stored.cols),
                wanted,
            });
        }
        if c.ptr.is_null() && rows > 0 && cols > 0 {
            return Err(Failure::ResultAddress);
        }
        Ok(c)
    }

    /// flang 19's runtime does, if some column is not contiguous, except in its Transpose forms.
    fn flang_sums_in_double(&self, c: &Matrix) -> bool {
        if c.kind.part() != Kind::Real4 || self.form.has(Form::TRANSPOSE_X) {
            return false;
        }
        let dense = |array: Array| {
            array
                .kind()
                .is_some_and(|kind| array.matrix(kind).has_dense_columns())
        };
        let result = self.result.matrix(c.kind);
        let contiguous =
            result.cols == 1 || result.col_stride == (result.rows * c.kind.size()) as isize;
        let dense_y = self.form.has(Form::TRANSPOSE_Y) || dense(self.y);
        !(dense(self.x) && dense_y && dense(self.result) && contiguous)
    }
}

#[inline(always)]
fn view(kind: Kind, (array, rank, transposed): (Array, u8, bool)) -> Matrix {
    let matrix = array.unchecked_matrix(kind, rank);
    if transposed {
        matrix.transposed()
    } else {
        matrix
    }
}

/// A dense matrix from `malloc`, for the program to `free`. An empty one has an address too.
#[inline(always)]
fn allocate(kind: Kind, rows: usize, cols: usize) -> Option<Matrix> {
    let bytes = rows
        .checked_mul(cols)?
        .checked_mul(kind.size())
        .filter(|&bytes| bytes <= isize::MAX as usize)?;
    // SAFETY: `malloc` has no preconditions.
    let data = unsafe { libc::malloc(bytes.max(1)) }.cast::<u8>();
    if data.is_null() {
        return None;
    }
    advise_if_fresh(data, bytes);
    // SAFETY: the block holds every element, and is ours.
    Some(unsafe { Matrix::dense(data, kind, rows, cols) })
}
