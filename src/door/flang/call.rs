//! One call from flang, and the update that it asks for.

use super::descriptor::{Array, Descriptor};
use crate::door::result::allocate;
use crate::element::{Category, Kind};
use crate::update::{Scale, Scaling, Update};
use crate::view::{Matrix, Product};
use std::ffi::{c_char, c_int};

/// How an entry point treats its arguments: a set of bits. All but `ALLOCATE` are the wrapper's flags.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Form(pub c_int);

impl Form {
    pub const TRANSPOSE_X: c_int = 1;
    pub const TRANSPOSE_Y: c_int = 2;
    pub const MAY_OVERLAP: c_int = 4;
    pub const ALLOCATE: c_int = 8;
    pub const CONJUGATE_X: c_int = 16;
    pub const CONJUGATE_Y: c_int = 32;
    pub const NEGATE_PRODUCT: c_int = 64;
    pub const NEGATE_ADDEND: c_int = 128;

    #[inline(always)]
    pub(super) fn has(self, bit: c_int) -> bool {
        self.0 & bit != 0
    }
}

/// What an update has beyond a product. Each is null if the statement lacks it.
#[derive(Clone, Copy)]
pub struct Terms {
    pub addend: *mut Descriptor,
    /// Numbers of the result's type.
    pub alpha: *const u8,
    pub beta: *const u8,
}

#[derive(Clone, Copy)]
pub struct Call {
    pub(super) result: Array,
    pub(super) x: Array,
    pub(super) y: Array,
    terms: Option<Terms>,
    pub(super) file: *const c_char,
    pub(super) line: c_int,
    pub(super) form: Form,
}

pub enum Failure {
    Flags,
    Types,
    Ranks,
    /// The operands as they would be multiplied.
    Shapes(Matrix, Matrix),
    Allocation,
    /// The result or the addend, by that name, does not suit the product.
    Misfit(&'static str, Misfit),
}

pub enum Misfit {
    Rank {
        found: u8,
        wanted: u8,
    },
    Type {
        wanted: Kind,
    },
    Shape {
        rank: u8,
        found: (usize, usize),
        wanted: (usize, usize),
    },
    NoStorage,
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
                terms: None,
                file,
                line,
                form,
            }
        }
    }

    /// # Safety
    /// The terms must be valid. Unless the form allows for it, the addend must be the result or not overlap it.
    #[inline(always)]
    pub unsafe fn with(self, terms: Terms) -> Self {
        let terms = Some(terms);
        Self { terms, ..self }
    }

    #[inline(always)]
    pub(super) fn is_update(&self) -> bool {
        self.terms.is_some()
    }

    #[inline(always)]
    pub(super) fn addend(&self) -> Option<Array> {
        let addend = self.terms?.addend;
        // SAFETY: the promise of `with`.
        (!addend.is_null()).then(|| unsafe { Array::new(addend) })
    }

    /// For a result of this kind.
    #[inline(always)]
    pub(super) fn scaling(&self, kind: Kind) -> Option<Scaling> {
        let (
            Terms {
                addend,
                alpha,
                beta,
            },
            form,
        ) = (self.terms?, self.form);
        // SAFETY: the promise of `with`.
        unsafe {
            Some(Scaling {
                conjugates: [form.has(Form::CONJUGATE_X), form.has(Form::CONJUGATE_Y)],
                alpha: Scale::read(alpha, kind, form.has(Form::NEGATE_PRODUCT)),
                beta: match addend.is_null() {
                    true => None,
                    false => Some(Scale::read(beta, kind, form.has(Form::NEGATE_ADDEND))),
                },
            })
        }
    }

    /// Checks everything, and allocates the result if the form asks for that.
    #[inline(always)]
    pub(super) fn checked(&self) -> Result<Update, Failure> {
        let (x_kind, y_kind) = self.x.kind().zip(self.y.kind()).ok_or(Failure::Types)?;
        let kind = x_kind
            .promote(y_kind)
            .filter(|kind| !self.is_update() || kind.category() != Category::Logical)
            .ok_or(Failure::Types)?;
        let rank = self.result_rank().ok_or(Failure::Ranks)?;
        let (a, b) = self.oriented(self.x.matrix(x_kind), self.y.matrix(y_kind));
        if a.cols != b.rows {
            return Err(Failure::Shapes(a, b));
        }
        let fitted = |name, array| {
            self.fitted(array, kind, rank, (a.rows, b.cols))
                .map_err(|misfit| Failure::Misfit(name, misfit))
        };
        let c = if self.form.has(Form::ALLOCATE) {
            allocate(kind, a.rows, b.cols)
                .inspect(|c| self.result.establish(c, rank))
                .ok_or(Failure::Allocation)?
        } else {
            fitted("result", self.result)?
        };
        let mut update = Update::from(Product { c, a, b });
        if let Some(scaling) = self.scaling(kind) {
            update = update.conjugating(scaling.conjugates).scaled(scaling.alpha);
            if let Some((beta, addend)) = scaling.beta.zip(self.addend()) {
                update = update.plus(beta, fitted("added array", addend)?);
            }
        }
        Ok(update)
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
            x.transposed_if(self.form.has(Form::TRANSPOSE_X) || self.x.rank() == 1),
            y.transposed_if(self.form.has(Form::TRANSPOSE_Y)),
        )
    }

    /// The view of an array that must have the product's type and shape.
    #[inline(always)]
    fn fitted(
        &self,
        array: Array,
        kind: Kind,
        rank: u8,
        (rows, cols): (usize, usize),
    ) -> Result<Matrix, Misfit> {
        let header = array.header();
        if header.rank != rank {
            return Err(Misfit::Rank {
                found: header.rank,
                wanted: rank,
            });
        }
        if header.element_bytes != kind.size()
            || array.kind().map(Kind::signed) != Some(kind.signed())
        {
            return Err(Misfit::Type { wanted: kind });
        }
        let (stored, is_row) = (array.matrix(kind), self.x.rank() == 1);
        let found = (stored.rows, stored.cols);
        let wanted = if is_row { (cols, rows) } else { (rows, cols) };
        if found != wanted {
            return Err(Misfit::Shape {
                rank,
                found,
                wanted,
            });
        }
        if stored.ptr.is_null() && rows > 0 && cols > 0 {
            return Err(Misfit::NoStorage);
        }
        Ok(stored.transposed_if(is_row))
    }
}
