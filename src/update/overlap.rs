//! Whether an update would write what it has yet to read.

use super::statement::Update;
use crate::view::{Matrix, Product};
use std::ops::Range;

impl Update {
    /// False only if `c` shares no byte with an operand, and none with an addend other than itself.
    #[inline(always)]
    pub fn may_overlap(&self) -> bool {
        let Product { c, a, b } = &self.product;
        let addend = self.addend.map(|addend| addend.matrix);
        may_meet(c, a)
            || may_meet(c, b)
            || addend.is_some_and(|d| !d.is_same_view(c) && may_meet(c, &d))
    }
}

#[inline(always)]
pub(super) fn may_meet(x: &Matrix, y: &Matrix) -> bool {
    let is_empty = |matrix: &Matrix| matrix.rows == 0 || matrix.cols == 0;
    if is_empty(x) || is_empty(y) {
        return false;
    }
    let (first, second) = (footprint(x, |_| true), footprint(y, |_| true));
    first.start < second.end && second.start < first.end && !interleave(*x, *y)
}

/// The addresses that a matrix reaches by those of its strides that count.
#[inline(always)]
pub(super) fn footprint(matrix: &Matrix, counts: impl Fn(isize) -> bool) -> Range<isize> {
    let reach = |len: usize, stride| {
        if counts(stride) {
            (len as isize - 1) * stride
        } else {
            0
        }
    };
    let (down, across) = (
        reach(matrix.rows, matrix.row_stride),
        reach(matrix.cols, matrix.col_stride),
    );
    let first = matrix.ptr.addr() as isize;
    first + down.min(0) + across.min(0)
        ..first + down.max(0) + across.max(0) + matrix.kind.size() as isize
}

/// Whether addresses, taken modulo one of the strides, fall in two separate arcs. So do those of two
/// sections of an array that have no row in common, and those of two components of a derived type.
#[inline(never)]
fn interleave(x: Matrix, y: Matrix) -> bool {
    let periods = [x.col_stride, y.col_stride, x.row_stride, y.row_stride].map(isize::abs);
    let is_apart_modulo = |period: isize| {
        // A division takes as long as a tiny product, and most strides need none.
        let counts =
            |stride: isize| stride.abs() < period || (stride != period && stride % period != 0);
        let [first, second] = [&x, &y].map(|matrix| footprint(matrix, counts));
        let fits = |gap: usize| first.len() <= gap && gap + second.len() <= period as usize;
        first.len() + second.len() <= period as usize
            && fits((second.start - first.start).rem_euclid(period) as usize)
    };
    x.ptr != y.ptr
        && periods
            .into_iter()
            .any(|period| period > 0 && is_apart_modulo(period))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::element::Kind;
    use std::collections::BTreeSet;

    fn view(start: usize, shape: [usize; 2], strides: [isize; 2]) -> Matrix {
        // SAFETY: no element is read.
        unsafe {
            Matrix::new(
                std::ptr::without_provenance_mut(start),
                Kind::Real4,
                shape,
                strides,
            )
        }
    }

    fn bytes(matrix: &Matrix) -> BTreeSet<usize> {
        let places =
            (0..matrix.rows).flat_map(|i| (0..matrix.cols).map(move |j| matrix.at(i, j).addr()));
        places.flat_map(|place| place..place + 4).collect()
    }

    #[test]
    fn views_that_share_a_byte_are_never_called_apart() {
        let mut random = fastrand::Rng::with_seed(2026);
        let mut interleaved = 0;
        for _ in 0..50_000 {
            let [x, y] = [(); 2].map(|()| {
                let strides =
                    [(); 2].map(|()| random.choice([0, 4, -4, 6, 8, 12, 24, -24, 48]).unwrap());
                view(
                    random.usize(1000..1060),
                    [random.usize(..5), random.usize(..5)],
                    strides,
                )
            });
            assert!(
                may_meet(&x, &y) || bytes(&x).is_disjoint(&bytes(&y)),
                "{x:?} {y:?}"
            );
            interleaved += usize::from(interleave(x, y));
        }
        assert!(interleaved > 1000);
    }

    #[test]
    fn blocks_of_one_array_meet_only_if_they_share_an_element() {
        let whole = view(1000, [5, 5], [4, 20]);
        let ranges = || (0..5).flat_map(|start| (start + 1..=5).map(move |end| start..end));
        let blocks =
            || ranges().flat_map(|rows| ranges().map(move |cols| whole.block(rows.clone(), cols)));
        for (x, y) in blocks().flat_map(|x| blocks().map(move |y| (x, y))) {
            let share = !bytes(&x).is_disjoint(&bytes(&y));
            assert_eq!(
                [may_meet(&x, &y), may_meet(&x, &y.transposed())],
                [share; 2],
                "{x:?} {y:?}"
            );
        }
    }
}
