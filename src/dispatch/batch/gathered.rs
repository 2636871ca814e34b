//! A large shared `a` times narrow members that do not lie side by side. Copies of many members make
//! one wide product, so `a` is read and packed once for all of them.

use super::members;
use crate::copy::{copy, dense_like};
use crate::dispatch::route::Decision;
use crate::host::settings::Settings;
use crate::host::shares::share;
use crate::update::Batch;
use crate::view::{Matrix, Product};

/// Columns in a wide product. Packing `a` again for each costs about 2% of it.
const COLUMNS: usize = 240;
/// How many times as many elements `a` must have as are copied for a member: where each member would
/// pack it (an estimate), and where the tiles would read it in place.
const PACKED_RATIO: usize = 2;
const IN_PLACE_RATIO: usize = 32;

pub fn pays(batch: &Batch, is_small: bool) -> bool {
    let (m, k, n) = batch.pattern().shape();
    let ratio = if is_small {
        IN_PLACE_RATIO
    } else {
        PACKED_RATIO
    };
    let copied = n.saturating_mul(m + k);
    batch.a.is_shared()
        && batch.count > 1
        && 2 * n <= COLUMNS
        && m.saturating_mul(k) / ratio >= copied
}

/// For a batch that [`pays`].
pub fn multiply(batch: &Batch, settings: &Settings) -> Decision {
    let pieces = batch.count.div_ceil(COLUMNS / batch.c.matrix.cols);
    let piece = |index: usize| batch.part(share(batch.count, pieces, index));
    // Only its shape and kinds count.
    let sample = batch.update_of(widened(&piece(0)));
    members::spread(batch, pieces, &sample, settings, &|index, settings| {
        let piece = piece(index);
        as_one_product(&piece, settings).unwrap_or_else(|| members::one_by_one(&piece, settings))
    })
}

/// The layout of the wide product. Its `b` and `c` have no memory yet.
fn widened(batch: &Batch) -> Product {
    let Product { c, a, b } = batch.pattern();
    let [c, b] = [c, b].map(|matrix| Matrix {
        cols: matrix.cols * batch.count,
        row_stride: matrix.kind.size() as isize,
        col_stride: matrix.rows.wrapping_mul(matrix.kind.size()) as isize,
        ..matrix
    });
    Product { c, a, b }
}

/// `None`, with nothing done, if there is no memory for the copies.
fn as_one_product(batch: &Batch, settings: &Settings) -> Option<Decision> {
    let (wide, n) = (widened(batch), batch.c.matrix.cols);
    let ((_operands, b), (_sums, sums)) = (dense_like(&wide.b)?, dense_like(&wide.c)?);
    let place = |all: &Matrix, index: usize| all.block(0..all.rows, index * n..(index + 1) * n);
    (0..batch.count).for_each(|index| copy(&batch.b.member(index), &place(&b, index)));
    let update = batch
        .update_of(Product { c: sums, b, ..wide })
        .sums_into(sums);
    let decision = members::run(
        &update,
        settings,
        "members are gathered beside a shared operand",
    );
    (0..batch.count).for_each(|index| batch.member(index).finish(&place(&sums, index)));
    Some(decision)
}
