//! The members of a series side by side, as one wide matrix whose columns count on through them.

use crate::update::Series;
use crate::view::Matrix;
use std::ops::Range;

/// Pairs each part of `staged` with the block of the series that it stands for: these rows, and the
/// columns from `first_col` on.
pub fn for_each_block(
    series: &Series,
    rows: Range<usize>,
    first_col: usize,
    staged: &Matrix,
    mut visit: impl FnMut(&Matrix, &Matrix),
) {
    let (width, end) = (series.matrix.cols, first_col + staged.cols);
    if let Some(wide) = series.side_by_side(end.div_ceil(width)) {
        return visit(&wide.block(rows, first_col..end), staged);
    }
    for index in first_col / width..end.div_ceil(width) {
        let start = index * width;
        let (from, to) = (first_col.max(start), end.min(start + width));
        visit(
            &(series.member(index)).block(rows.clone(), from - start..to - start),
            &staged.block(0..staged.rows, from - first_col..to - first_col),
        );
    }
}
