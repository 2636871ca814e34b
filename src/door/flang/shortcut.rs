//! The short way of a small, valid call of one kind, which is most calls.

use super::call::{Call, Form};
use super::descriptor::Array;
use crate::dispatch::{Prepared, Shortcuts};
use crate::door::result::allocate;
use crate::element::Kind;
use crate::view::{Matrix, Product};

impl Call {
    /// Runs the call if it is such a one, and does nothing otherwise.
    #[inline(always)]
    pub fn try_shortcut(&self, shortcuts: Shortcuts) -> Option<()> {
        if !self.is_update() {
            return self.by_form(shortcuts, None);
        }
        // The scalars have the result's kind, which for mixed operands is not always that of `x`.
        if self.x.header().type_code != self.y.header().type_code {
            return None;
        }
        // With the kind as a constant, reading the scalars takes a third of the instructions.
        let mut prepared = match self.x.kind()? {
            Kind::Real8 => self.prepared(Kind::Real8),
            Kind::Real4 => self.prepared(Kind::Real4),
            Kind::Complex8 => self.prepared(Kind::Complex8),
            kind => self.prepared(kind),
        }?;
        self.by_form(shortcuts, Some(&mut prepared))
    }

    #[inline(always)]
    fn prepared(&self, kind: Kind) -> Option<Prepared> {
        Prepared::new(self.scaling(kind)?, kind)
    }

    /// One copy for each form, with no swaps left to make at run time.
    #[inline(always)]
    fn by_form(&self, shortcuts: Shortcuts, mut update: Option<&mut Prepared>) -> Option<()> {
        let transposes = self.form.0 & (Form::TRANSPOSE_X | Form::TRANSPOSE_Y);
        let ranks = (self.x.rank(), self.y.rank());
        if transposes == 0 && ranks == (2, 2) {
            return self.shortcut(shortcuts, 2, [false, false], update);
        }
        match (ranks, transposes) {
            ((2, 1), 0) => self.shortcut(shortcuts, 1, [false, false], update),
            ((1, 2), 0) => {
                // The transposed product has the one column that the result's view has.
                let mut exchanged = *self;
                (exchanged.x, exchanged.y) = (self.y, self.x);
                if let Some(update) = &mut update {
                    update.transpose();
                }
                exchanged.shortcut(shortcuts, 1, [true, false], update)
            }
            ((2, 1), Form::TRANSPOSE_X) => self.shortcut(shortcuts, 1, [true, false], update),
            ((2, 2), Form::TRANSPOSE_X) => self.shortcut(shortcuts, 2, [true, false], update),
            ((2, 2), Form::TRANSPOSE_Y) => self.shortcut(shortcuts, 2, [false, true], update),
            _ => None,
        }
    }

    /// `x` has rank 2, and `y` that of the result.
    #[inline(always)]
    fn shortcut(
        &self,
        shortcuts: Shortcuts,
        rank: u8,
        transposed: [bool; 2],
        update: Option<&mut Prepared>,
    ) -> Option<()> {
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
        // The general way tells sections of one array apart; this test sees only ranges of addresses.
        let may_overlap = |x, y| self.form.has(Form::MAY_OVERLAP) && self.result.may_overlap(x, y);
        if may_overlap(self.x, self.y) {
            update.is_none().then_some(())?;
            let (a, b) = self.operands(kind, rank, transposed);
            let c = self.result.unchecked_matrix(kind, rank);
            // SAFETY: the type codes are equal, and the shape is taken.
            return unsafe { shortcut.multiply_aside(&Product { c, a, b }) };
        }
        // Reading them again is cheaper than keeping them across a call.
        let (a, b) = self.operands(kind, rank, transposed);
        if self.form.has(Form::ALLOCATE) {
            self.result.establish(&c, rank);
        }
        let Some(update) = update else {
            // SAFETY: the type codes are equal, and the shape is taken.
            unsafe { shortcut.multiply(&Product { c, a, b }) };
            return Some(());
        };
        if let Some(addend) = self.addend().filter(|&addend| addend != self.result) {
            let matrix = fitting(addend, (kind, code), rank, shape)?;
            update.add_from(&matrix, &c)?;
            if matrix.ptr != c.ptr && may_overlap(addend, addend) {
                return None;
            }
        }
        // SAFETY: as above, and it was prepared for this kind.
        unsafe { shortcut.update(&Product { c, a, b }, update) };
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
