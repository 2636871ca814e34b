//! The short way of a small, valid call of one kind, which is most calls.

use super::call::{Call, Form};
use super::descriptor::Array;
use crate::dispatch::Shortcuts;
use crate::door::result::allocate;
use crate::element::Kind;
use crate::view::{Matrix, Product};

impl Call {
    /// Runs the call if it is such a one, and does nothing otherwise.
    #[inline(always)]
    pub fn try_shortcut(&self, shortcuts: Shortcuts) -> Option<()> {
        // One copy for each case, with no swaps left to make at run time.
        let transposes = self.form.0 & (Form::TRANSPOSE_X | Form::TRANSPOSE_Y);
        let ranks = (self.x.rank(), self.y.rank());
        if transposes == 0 && ranks == (2, 2) {
            return self.shortcut(shortcuts, 2, [false, false]);
        }
        match (ranks, transposes) {
            ((2, 1), 0) => self.shortcut(shortcuts, 1, [false, false]),
            // The transposed product has the one column that the result's view has.
            ((1, 2), 0) => self.exchanged().shortcut(shortcuts, 1, [true, false]),
            ((2, 1), Form::TRANSPOSE_X) => self.shortcut(shortcuts, 1, [true, false]),
            ((2, 2), Form::TRANSPOSE_X) => self.shortcut(shortcuts, 2, [true, false]),
            ((2, 2), Form::TRANSPOSE_Y) => self.shortcut(shortcuts, 2, [false, true]),
            _ => None,
        }
    }

    /// With the operands, and their conjugates, the other way round.
    #[inline(always)]
    fn exchanged(mut self) -> Self {
        (self.x, self.y) = (self.y, self.x);
        if self.form.has(Form::CONJUGATE_X) != self.form.has(Form::CONJUGATE_Y) {
            self.form.0 ^= Form::CONJUGATE_X | Form::CONJUGATE_Y;
        }
        self
    }

    /// `x` has rank 2, and `y` that of the result.
    #[inline(always)]
    fn shortcut(&self, shortcuts: Shortcuts, rank: u8, transposed: [bool; 2]) -> Option<()> {
        let (kind, code) = (self.x.kind()?, self.x.header().type_code);
        let shortcut = shortcuts.for_kind(kind)?;
        let (a, b) = self.operands(kind, rank, transposed);
        if self.y.header().type_code != code
            || a.cols != b.rows
            || !shortcut.takes((a.rows, a.cols, b.cols))
        {
            return None;
        }
        let shape = (a.rows, b.cols);
        let c = match self.form.has(Form::ALLOCATE) {
            true => allocate(kind, a.rows, b.cols)?,
            false => fitting(self.result, (kind, code), rank, shape)?,
        };
        if self.is_update() {
            let addend = match self.addend() {
                Some(addend) if addend == self.result => Some(c),
                Some(addend) => Some(fitting(addend, (kind, code), rank, shape)?),
                None => None,
            };
            let update = self.update_of(Product { c, a, b }, addend);
            if self.form.has(Form::MAY_OVERLAP) && update.may_overlap() {
                return None;
            }
            return shortcuts.try_update(&update);
        }
        if self.form.has(Form::MAY_OVERLAP) && self.result.may_overlap(self.x, self.y) {
            return None;
        }
        // Reading them again is cheaper than keeping them across a call.
        let (a, b) = self.operands(kind, rank, transposed);
        if self.form.has(Form::ALLOCATE) {
            self.result.establish(&c, rank);
        }
        // SAFETY: the type codes are equal, and the shape is taken.
        unsafe { shortcut.multiply(&Product { c, a, b }) };
        Some(())
    }

    #[inline(always)]
    fn operands(&self, kind: Kind, rank: u8, transposed: [bool; 2]) -> (Matrix, Matrix) {
        (
            self.x
                .unchecked_matrix(kind, 2)
                .transposed_if(transposed[0]),
            self.y
                .unchecked_matrix(kind, rank)
                .transposed_if(transposed[1]),
        )
    }
}

/// The view of an array, if it has storage of this type, rank and shape.
#[inline(always)]
fn fitting(
    array: Array,
    (kind, code): (Kind, u8),
    rank: u8,
    shape: (usize, usize),
) -> Option<Matrix> {
    let header = array.header();
    if header.rank != rank || header.type_code != code || header.base.is_null() {
        return None;
    }
    let matrix = array.unchecked_matrix(kind, rank);
    ((matrix.rows, matrix.cols) == shape).then_some(matrix)
}
