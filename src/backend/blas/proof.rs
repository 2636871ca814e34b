//! Showing that a BLAS's arithmetic is Fortran's for the numbers at hand.
//!
//! The two differ only around infinities and NaNs: a BLAS skips a term whose factor is zero, and its
//! threads lose the flags for overflow and invalid operations.

use crate::backend::finite::{Magnitudes, all_finite};
use crate::element::Kind;
use crate::update::{Scale, Update};
use crate::view::{Matrix, Product};
use std::iter;
use std::ops::Range;

/// Powers of two to spare: for the cross terms of complex numbers, the addend, and rounding.
const MARGIN: i32 = 6;

/// Proves from the operands that every number is finite, in whichever order a BLAS multiplies and adds.
pub fn stays_in_range(update: &Update, threads: usize) -> Result<(), &'static str> {
    const NOT_FINITE: &str = "there is an infinity or a NaN, and a BLAS might lose it or its flag";
    let Product { c, a, b } = &update.product;
    let scan = |matrix| Magnitudes::of(matrix, threads).ok_or(NOT_FINITE);
    let factor = |scale| of_factor(scale, c.kind).ok_or(NOT_FINITE);
    let (alpha, of_a) = (factor(update.alpha)?, scan(a)?);
    let of_b = if update.gram().is_some() {
        of_a
    } else {
        scan(b)?
    };

    // Any factors of a term may be multiplied first, so a small one must not make up for a large one.
    let terms = a.cols.next_power_of_two().ilog2() as i32;
    let with_alpha = alpha.below.max(0);
    let mut largest = with_alpha
        + (of_a.below + of_b.below + terms)
            .max(of_a.below)
            .max(of_b.below);
    if let Some(addend) = &update.addend {
        largest = largest.max(factor(addend.beta)?.below + scan(&addend.matrix)?.below);
    }
    let normal = Magnitudes::of_normal_numbers(c.kind);
    if largest + MARGIN > normal.below {
        return Err("the numbers are large enough to overflow, and a BLAS might lose the flag");
    }
    let may_shrink = matches!(update.alpha, Scale::By(_)) && alpha.from < 0;
    if may_shrink && alpha.from + of_a.from.min(of_b.from) < normal.from {
        return Err("a BLAS might scale an operand first, and that would underflow");
    }
    Ok(())
}

fn of_factor(scale: Scale, kind: Kind) -> Option<Magnitudes> {
    let mut bytes = scale.bytes(kind);
    // SAFETY: the bytes hold one number of this kind.
    Magnitudes::of(&unsafe { Matrix::dense(bytes.as_mut_ptr(), kind, 1, 1) }, 1)
}

/// Whether a product with a vector has a 0 × Inf, which a GEMV that skips zeros would miss.
pub fn hides_invalid(product: &Product) -> bool {
    let with_vector = [*product, product.transposed()].into_iter();
    with_vector
        .filter(|product| product.b.cols == 1)
        .any(|Product { a, b, .. }| {
            runs_of_zeros(&b).any(|cols| !all_finite(&a.block(0..a.rows, cols)))
        })
}

fn runs_of_zeros(column: &Matrix) -> impl Iterator<Item = Range<usize>> {
    let is_zero = |&row: &usize| {
        // SAFETY: one element, which is made of whole 32-bit words.
        let word = |at| unsafe { column.at(row, 0).add(at).cast::<u32>().read_unaligned() };
        (0..column.kind.size() / 4).all(|index| word(4 * index) << 1 == 0)
    };
    let mut end = 0;
    iter::from_fn(move || {
        let start = (end..column.rows).find(is_zero)?;
        end = (start..column.rows)
            .find(|row| !is_zero(row))
            .unwrap_or(column.rows);
        Some(start..end)
    })
}
