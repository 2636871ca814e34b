//! The update in place, of one matrix or of a batch.

use super::batch::{Batch, BatchMut};
use super::{Error, caller, check_types, product_shape};
use crate::dispatch;
use crate::element::{Category, Element};
use crate::update::{self, Scale};

/// `c ← α·a·b + β·c`, for one matrix or for each member of a batch.
///
/// `c` is a [`ViewMut`](super::ViewMut) or a [`BatchMut`]. Each operand is a [`Batch`] with as many members,
/// or a [`View`](super::View) that serves them all. Types are as for [`matmul`](super::matmul).
///
/// With `beta` = `None`, `c` is overwritten, whatever it holds. Unlike in a BLAS, a factor of zero is a
/// number like any other: `Some(0.0)` keeps the NaNs of `c`. A factor of exactly one multiplies nothing.
///
/// ```
/// use fmatmul::{Batch, BatchMut, View, ViewMut, matmul_update};
///
/// let a = View::column_major(&[1.0, 2.0, 3.0, 4.0], 2, 2)?;
/// let mut y = [100.0, 200.0];
/// matmul_update(ViewMut::column(&mut y), -1.0, a, View::column(&[1.0, 1.0]), Some(0.5))?;
/// assert_eq!(y, [46.0, 94.0]);
///
/// let rows = Batch::column_major(&[1.0, 2.0, 3.0, 4.0], 1, 2, 2)?;
/// let c = BatchMut::column_major(&mut y, 1, 1, 2)?;
/// matmul_update(c, 1.0, &rows, rows.clone().transposed(), None)?;
/// assert_eq!(y, [5.0, 25.0]);
/// # Ok::<(), fmatmul::Error>(())
/// ```
#[track_caller]
pub fn matmul_update<'c, 'a, 'b, C: Element + 'c, A: Element + 'a, B: Element + 'b>(
    c: impl Into<BatchMut<'c, C>>,
    alpha: C,
    a: impl Into<Batch<'a, A>>,
    b: impl Into<Batch<'b, B>>,
    beta: Option<C>,
) -> Result<(), Error> {
    let (c, a, b) = (c.into(), a.into(), b.into());
    check_types::<C, A, B>()?;
    let (alpha, beta) = (factor(alpha), beta.map(factor));
    if C::KIND.category() == Category::Logical && (alpha, beta) != (Scale::One, None) {
        return Err(Error::ScaledLogical);
    }
    let wanted = c.count().unwrap_or(1);
    if let Some(found) = [a.count(), b.count()]
        .into_iter()
        .flatten()
        .find(|&found| found != wanted)
    {
        return Err(Error::BatchCounts { found, wanted });
    }
    let members = [&c.members, &a.members, &b.members];
    if members.iter().any(|members| members.is_shapeless()) {
        return Ok(());
    }
    let (found, shape) = (c.shape(), product_shape(a.shape(), b.shape())?);
    if found != shape {
        return Err(Error::ResultShape {
            found,
            wanted: shape,
        });
    }
    let conjugates = [a.is_conjugated, b.is_conjugated];
    let [c, a, b] = members.map(|members| members.series());
    // The borrow of `c` keeps it off the operands, and its constructor off itself.
    let batch = update::Batch {
        count: wanted,
        c,
        a,
        b,
        conjugates,
        alpha,
        beta,
    };
    dispatch::execute_batch(&batch, caller());
    Ok(())
}

#[inline(always)]
fn factor<T: Element>(number: T) -> Scale {
    // SAFETY: it is a number of this kind.
    unsafe { Scale::read((&raw const number).cast(), T::KIND, false) }.simplified(T::KIND)
}
