//! `c ← α·op(a)·op(b) + β·d`: what every door asks for, and every back end computes.

use super::scale::Scale;
use super::scaling::Scaling;
use crate::copy::copy;
use crate::view::{Matrix, Product};
use fmatmul_kernels::Epilogue;
use std::ops::Range;

/// A whole statement. Transposes are in the views. The arithmetic is Fortran's, not a BLAS's: a zero
/// α or β keeps the NaNs of its term, so "no addend" is a case of its own.
#[derive(Clone, Copy, Debug)]
pub struct Update {
    pub(crate) product: Product,
    /// Whether to conjugate `a` and `b`. Never set for one that is not complex.
    pub(crate) conjugates: [bool; 2],
    pub(crate) alpha: Scale,
    pub(crate) addend: Option<Addend>,
}

/// `β·d`, where `d` has the type and shape of `c`, and is `c` itself or does not overlap it.
#[derive(Clone, Copy, Debug)]
pub struct Addend {
    pub(crate) beta: Scale,
    pub(crate) matrix: Matrix,
}

/// What is known of the product of a matrix and its own transpose, or its own adjoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Symmetry {
    Symmetric,
    Hermitian,
}

/// `c ← a · b`.
impl From<Product> for Update {
    #[inline(always)]
    fn from(product: Product) -> Self {
        Self {
            product,
            conjugates: [false; 2],
            alpha: Scale::One,
            addend: None,
        }
    }
}

impl Update {
    /// Conjugating a real operand does nothing.
    #[inline(always)]
    pub fn conjugating(self, [first, second]: [bool; 2]) -> Self {
        let Product { a, b, .. } = &self.product;
        let conjugates = [first && a.kind.is_complex(), second && b.kind.is_complex()];
        Self { conjugates, ..self }
    }

    #[inline(always)]
    pub fn scaled(self, alpha: Scale) -> Self {
        Self { alpha, ..self }
    }

    /// # Panics
    /// If `matrix` does not have the result's shape and type.
    #[inline(always)]
    pub fn plus(self, beta: Scale, matrix: Matrix) -> Self {
        let c = &self.product.c;
        assert!((matrix.rows, matrix.cols, matrix.kind) == (c.rows, c.cols, c.kind));
        let addend = Some(Addend { beta, matrix });
        Self { addend, ..self }
    }

    /// Whether `c` is just `op(a) · op(b)`, so that [`Self::finish`] has nothing to add.
    #[inline(always)]
    pub fn is_unscaled(&self) -> bool {
        matches!(self.alpha, Scale::One) && self.addend.is_none()
    }

    /// Whether this is `c ← a · b`.
    #[inline(always)]
    pub fn is_bare(&self) -> bool {
        self.is_unscaled() && self.conjugates == [false; 2]
    }

    /// Whether the old values of `c` count.
    #[inline(always)]
    pub fn reads_result(&self) -> bool {
        self.addend
            .is_some_and(|addend| addend.matrix.ptr == self.product.c.ptr)
    }

    /// `sums ← op(a) · op(b)`, which [`Self::finish`] then completes.
    ///
    /// # Panics
    /// If `sums` does not have the result's shape and type.
    pub fn sums_into(&self, sums: Matrix) -> Self {
        let Product { a, b, .. } = self.product;
        Self::from(Product::new(sums, a, b)).conjugating(self.conjugates)
    }

    /// The same update, written `cᵀ ← α·op(b)ᵀ·op(a)ᵀ + β·dᵀ`.
    #[inline(always)]
    pub fn transposed(&self) -> Self {
        Self {
            conjugates: [self.conjugates[1], self.conjugates[0]],
            ..self.with_views(self.product.transposed(), Matrix::transposed)
        }
    }

    /// The update that gives one block of the result.
    pub fn block(&self, rows: Range<usize>, cols: Range<usize>) -> Self {
        let product = self.product.block(rows.clone(), cols.clone());
        self.with_views(product, |matrix| matrix.block(rows, cols))
    }

    #[inline(always)]
    fn with_views(&self, product: Product, addend: impl FnOnce(&Matrix) -> Matrix) -> Self {
        Self {
            product,
            addend: self.addend.map(|Addend { beta, matrix }| Addend {
                beta,
                matrix: addend(&matrix),
            }),
            ..*self
        }
    }

    /// The symmetry of `op(a) · op(b)`, if `b` is a view of `a`'s transpose.
    pub fn gram(&self) -> Option<Symmetry> {
        let Product { a, b, .. } = &self.product;
        a.transposed()
            .is_same_view(b)
            .then_some(match self.conjugates[0] == self.conjugates[1] {
                true => Symmetry::Symmetric,
                false => Symmetry::Hermitian,
            })
    }

    /// Whether the tiles can do all of it as they write. Else [`Self::finish`] takes a pass of its own.
    #[inline(always)]
    pub fn suits_tiles(&self) -> bool {
        self.scaling().suits_tiles(self.product.c.kind)
    }

    /// The tiles' instructions, if it [suits them](Self::suits_tiles). They reach the addend at a fixed
    /// distance from `c`, so one with other strides is **copied to `c`** first.
    #[inline(always)]
    pub fn begin_on_tiles(&self) -> Epilogue {
        let Product { c, a, b } = &self.product;
        let mut epilogue = self.scaling().epilogue([a.kind, b.kind, c.kind]);
        if let Some(Addend { matrix, .. }) = self.addend {
            match matrix.offset_from(c) {
                Some(offset) => epilogue.addend_offset = offset,
                None => copy(&matrix, &c.block(0..c.rows, 0..c.cols)),
            }
        }
        epilogue
    }

    #[inline(always)]
    pub(super) fn scaling(&self) -> Scaling {
        Scaling {
            conjugates: self.conjugates,
            alpha: self.alpha,
            beta: self.addend.map(|addend| addend.beta),
        }
    }
}
