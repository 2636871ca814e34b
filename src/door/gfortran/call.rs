//! One call from gfortran: checking the descriptors, finding room for the result, and running it.

use super::descriptor::{Array, Descriptor};
use super::fatal::{self, Mismatch};
use crate::copy;
use crate::dispatch::{self, Caller, Request, Shortcuts, Site, Surroundings};
use crate::door::result::allocate;
use crate::element::{Category, Kind};
use crate::view::{Matrix, Product};

/// `result = matmul(a, b)`. The compiler has converted numeric operands to the result's kind, and
/// has seen to it that the result overlaps neither.
#[derive(Clone, Copy)]
pub struct Call {
    result: Array,
    a: Array,
    b: Array,
    /// The result's.
    kind: Kind,
    return_address: usize,
}

impl Call {
    /// # Safety
    /// As for [`Array::new`], and the result must overlap neither operand. Its elements must be of `kind`,
    /// and so must the operands' unless this is for [`Call::run_logical`].
    #[inline(always)]
    pub unsafe fn new(
        [result, a, b]: [*mut Descriptor; 3],
        kind: Kind,
        return_address: usize,
    ) -> Self {
        // SAFETY: the caller's promise.
        let (result, a, b) = unsafe { (Array::new(result), Array::new(a), Array::new(b)) };
        Self {
            result,
            a,
            b,
            kind,
            return_address,
        }
    }

    /// Runs a small, valid, numeric product, which is most calls. Does nothing for any other.
    #[inline(always)]
    pub fn try_shortcut(&self, shortcuts: Shortcuts) -> Option<()> {
        // One copy for each case, with no swaps left to make at run time.
        match (self.a.rank(), self.b.rank()) {
            (2, 2) => self.shortcut(shortcuts, 2, [self.a, self.b], false),
            (2, 1) => self.shortcut(shortcuts, 1, [self.a, self.b], false),
            // The transposed product has the one column that the result's view has.
            (1, 2) => self.shortcut(shortcuts, 1, [self.b, self.a], true),
            _ => None,
        }
    }

    /// The left operand has rank 2, and the right one that of the result.
    #[inline(always)]
    fn shortcut(
        &self,
        shortcuts: Shortcuts,
        rank: u8,
        [left, right]: [Array; 2],
        transposes_left: bool,
    ) -> Option<()> {
        let kind = self.kind;
        let shortcut = shortcuts.for_kind(kind)?;
        // SAFETY: the promise of `new`, and the ranks that `try_shortcut` saw.
        let (a, b) = unsafe { self.operands([left, right], rank, transposes_left) };
        let holds_kind =
            left.element_bytes() == kind.size() && right.element_bytes() == kind.size();
        if !holds_kind || a.cols != b.rows || !shortcut.takes((a.rows, a.cols, b.cols)) {
            return None;
        }
        let c = if self.result.has_storage() {
            // SAFETY: as above.
            let c = unsafe { self.result.unclamped_matrix(rank, kind, kind.size()) };
            (c.rows == a.rows && c.cols == b.cols).then_some(c)?
        } else {
            self.allocate_result(rank, [a.rows, b.cols])?
        };
        // SAFETY: as above. Reading them again is cheaper than keeping them across a call.
        let (a, b) = unsafe { self.operands([left, right], rank, transposes_left) };
        // SAFETY: all three views have its kind, and it takes their shape.
        unsafe { shortcut.multiply(&Product { c, a, b }) };
        Some(())
    }

    /// # Safety
    /// `left` must have rank 2, and `right` this `rank`.
    #[inline(always)]
    unsafe fn operands(
        &self,
        [left, right]: [Array; 2],
        rank: u8,
        transposes_left: bool,
    ) -> (Matrix, Matrix) {
        let (kind, bytes) = (self.kind, self.kind.size());
        // SAFETY: the promise of `new`, and the caller's.
        unsafe {
            let a = left
                .unclamped_matrix(2, kind, bytes)
                .transposed_if(transposes_left);
            (a, right.unclamped_matrix(rank, kind, bytes))
        }
    }

    pub fn run_numeric(mut self) {
        let caller = Caller {
            site: Site::returning_to(self.return_address),
            is_transposed: self.a.rank() == 1,
        };
        // A shortcut would take unsigned integers for signed ones, and the profile must not.
        if let Some(shortcuts) = Shortcuts::profiled(&caller)
            && !self.a.is_unsigned()
            && self.try_shortcut(shortcuts).is_some()
        {
            return;
        }
        if self.a.is_unsigned() {
            self.kind = Kind::new(Category::Unsigned, self.kind.number()).unwrap_or(self.kind);
        }
        self.execute(self.product(self.kind, |_| self.kind.size()));
    }

    /// The operands keep their own kinds, and libgfortran looks only at the low byte of each element.
    #[inline(always)]
    pub fn run_logical(self) {
        let mut product = self.product(Kind::Logical1, Array::element_bytes);
        let surroundings = match (self.a.element_bytes(), self.b.element_bytes()) {
            (4, 4) => Surroundings::FourBytes,
            _ => Surroundings::Unknown,
        };
        let (m, _, n) = product.shape();
        if self.kind == Kind::Integer16 {
            // No back end has a logical(16), so all but the first byte of each element is cleared here.
            if m > 0 && n > 0 {
                copy::clear(&{ product.c });
            }
            product.c.kind = Kind::Logical1;
        }
        // SAFETY: the descriptors give the operands' sizes.
        let is_taken_by = |all: Shortcuts| unsafe { all.try_logical(&product, surroundings) };
        if Shortcuts::of_process().and_then(is_taken_by).is_none() {
            // A new value, so that the shortcut need not keep the product in memory.
            self.execute(product.block(0..m, 0..n));
        }
    }

    #[inline(never)]
    fn execute(&self, product: Product) {
        let site = Site::returning_to(self.return_address);
        dispatch::execute(&Request::new(product, site));
    }

    /// Stops the program if there is no such product. A vector on the left is one row.
    #[inline(always)]
    fn product(&self, operand_kind: Kind, element_bytes: impl Fn(Array) -> usize) -> Product {
        let (a_rank, b_rank) = (self.a.rank(), self.b.rank());
        if !matches!((a_rank, b_rank), (2, 2) | (2, 1) | (1, 2)) {
            fatal::stop(format_args!(
                "Incorrect ranks of the arguments in MATMUL intrinsic: {a_rank} and {b_rank}"
            ));
        }
        if self.a.describes_parent_of(operand_kind) || self.b.describes_parent_of(operand_kind) {
            fatal::stop(format_args!(
                "gfortran passes TRANSPOSE(x%part) to MATMUL incorrectly; copy x%part to an array first"
            ));
        }
        // SAFETY: the promise of `new`, and a rank that we have just checked.
        let view = |array: Array| unsafe {
            array.matrix(array.rank(), operand_kind, element_bytes(array))
        };
        let as_row = |matrix: Matrix| matrix.transposed_if(a_rank == 1);
        let (a, b) = (as_row(view(self.a)), view(self.b));
        if a.cols != b.rows {
            fatal::stop(format_args!(
                "Incorrect extent in argument B in MATMUL intrinsic in dimension 1: is {}, should be {}",
                b.rows, a.cols
            ));
        }
        let shape = if a_rank == 1 {
            [b.cols, 1]
        } else {
            [a.rows, b.cols]
        };
        let c = as_row(self.room_for_result(a_rank.min(b_rank), shape));
        Product { c, a, b }
    }

    #[inline(always)]
    fn room_for_result(&self, rank: u8, wanted: [usize; 2]) -> Matrix {
        let ([rows, cols], kind) = (wanted, self.kind);
        if !self.result.has_storage() {
            let bytes = || rows.checked_mul(cols)?.checked_mul(kind.size());
            let fresh = self.allocate_result(rank, wanted);
            return fresh.unwrap_or_else(|| fatal::no_memory(bytes().is_none()));
        }
        // SAFETY: the promise of `new`; the operands' ranks fix the result's.
        let stored = unsafe { self.result.matrix(rank, kind, kind.size()) };
        let found = [stored.rows, stored.cols];
        if found != wanted {
            let is_logical = self.a.is_logical();
            Mismatch {
                rank,
                is_logical,
                found,
                wanted,
            }
            .stop_unless_tolerated();
        }
        // It is large enough, or nothing will be written.
        Matrix {
            rows,
            cols,
            ..stored
        }
    }

    #[inline(always)]
    fn allocate_result(&self, rank: u8, [rows, cols]: [usize; 2]) -> Option<Matrix> {
        let fresh = allocate(self.kind, rows, cols)?;
        // SAFETY: the promise of `new`; the operands' ranks fix the result's.
        unsafe { self.result.establish(rank, &fresh) };
        Some(fresh)
    }
}
