//! Whether the results of a batch overlap each other, or an operand.
//!
//! Strides take constant time, and lists in order of address one pass. Other lists are sorted.

use super::overlap;
use super::series::Series;
use crate::view::Matrix;
use std::ops::Range;

/// How many, and how many bytes apart.
type Axis = (usize, usize);

/// Whether no two elements of `count` members share a byte. `None` if there is no memory to find out.
/// One stride of a member must step over all that the other spans, or the answer is no.
pub fn are_distinct(series: &Series, count: usize) -> Option<bool> {
    let matrix = &series.matrix;
    if count == 0 || is_empty(matrix) {
        return Some(true);
    }
    let size = matrix.kind.size();
    let down = (matrix.rows, matrix.row_stride.unsigned_abs());
    let across = (matrix.cols, matrix.col_stride.unsigned_abs());
    if !nest(&mut [down, across], size) {
        return Some(false);
    }
    let is_apart = match series.stride() {
        Some(0) => return Some(count == 1),
        Some(stride) => nest(&mut [down, across, (count, stride.unsigned_abs())], size),
        None => rises_by(series, count, reach(matrix).len()),
    };
    if is_apart {
        return Some(true);
    }
    let starts = sorted_starts(series, count)?;
    Some(!members_meet(&starts, [down, across], size))
}

fn is_empty(matrix: &Matrix) -> bool {
    matrix.rows == 0 || matrix.cols == 0
}

/// Whether each axis steps over all that the shorter ones span.
fn nest(axes: &mut [Axis], size: usize) -> bool {
    axes.sort_unstable_by_key(|&(_, stride)| stride);
    let mut long = axes.iter().filter(|&&(len, _)| len > 1);
    long.try_fold(size, |span, &(len, stride)| {
        (stride >= span).then(|| stride.saturating_mul(len - 1).saturating_add(span))
    })
    .is_some()
}

/// The bytes that a member spans, counted from its address.
fn reach(matrix: &Matrix) -> Range<isize> {
    let (bytes, first) = (
        overlap::footprint(matrix, |_| true),
        matrix.ptr.addr() as isize,
    );
    bytes.start - first..bytes.end - first
}

fn start(series: &Series, index: usize) -> isize {
    series.address(index).addr() as isize
}

/// Whether each member starts at least `gap` bytes after the one before.
fn rises_by(series: &Series, count: usize, gap: usize) -> bool {
    (1..count).all(|index| start(series, index) - start(series, index - 1) >= gap as isize)
}

fn sorted_starts(series: &Series, count: usize) -> Option<Vec<isize>> {
    let mut starts = Vec::new();
    starts.try_reserve_exact(count).ok()?;
    starts.extend((0..count).map(|index| start(series, index)));
    starts.sort_unstable();
    Some(starts)
}

/// Exact, for members whose own axes nest. Two meet if they are as far apart as two elements of one,
/// so it takes a pass over `starts` for each such distance: no more steps than twice the elements.
fn members_meet(starts: &[isize], mut axes: [Axis; 2], size: usize) -> bool {
    axes.sort_unstable_by_key(|&(len, stride)| (len > 1, stride));
    // An axis without gaps is one long element.
    let mut run = size as isize;
    for (len, stride) in &mut axes {
        if *stride as isize == run {
            (run, *len) = (run * *len as isize, 1);
        }
    }
    let [inner, outer] = axes.map(|(len, stride)| (len as isize, stride as isize));
    let nearest = starts.windows(2).map(|pair| pair[1] - pair[0]).min();
    let distances =
        (0..outer.0).flat_map(|p| (1 - inner.0..inner.0).map(move |q| p * outer.1 + q * inner.1));
    distances
        .filter(|distance| nearest.is_some_and(|nearest| distance + run > nearest))
        .any(|distance| has_gap_within(starts, distance - run + 1..distance + run))
}

/// Whether a later start less an earlier one is in `gaps`.
fn has_gap_within(starts: &[isize], gaps: Range<isize>) -> bool {
    let mut later = 0;
    starts.iter().enumerate().any(|(earlier, &from)| {
        later = later.max(earlier + 1);
        while starts.get(later).is_some_and(|to| to - from < gaps.start) {
            later += 1;
        }
        starts.get(later).is_some_and(|to| to - from < gaps.end)
    })
}

/// For each operand: false only if no result shares a byte with any of its members.
pub fn may_meet(results: &Series, operands: [&Series; 2], count: usize) -> [bool; 2] {
    if count == 0 || is_empty(&results.matrix) {
        return [false; 2];
    }
    let written = span(results, count);
    let mut sorted = None;
    operands.map(|operand| {
        if count == 1 || is_empty(&operand.matrix) {
            return overlap::may_meet(&results.member(0), &operand.member(0));
        }
        let read = span(operand, count);
        let is_near = read.start < written.end && written.start < read.end;
        is_near && {
            let starts = sorted.get_or_insert_with(|| sorted_starts(results, count));
            starts
                .as_ref()
                .is_none_or(|starts| any_member_meets(operand, count, starts, &results.matrix))
        }
    })
}

/// From the lowest byte of any member to the highest.
fn span(series: &Series, count: usize) -> Range<isize> {
    let widen = |(low, high): (isize, isize), index| {
        let start = start(series, index);
        (low.min(start), high.max(start))
    };
    let first = (start(series, 0), start(series, 0));
    let (low, high) = match series.stride() {
        Some(_) => widen(first, count - 1),
        None => (1..count).fold(first, widen),
    };
    let reach = reach(&series.matrix);
    low + reach.start..high + reach.end
}

/// Whether the span of a member meets that of a result, one of which is at each of `starts`.
fn any_member_meets(operand: &Series, count: usize, starts: &[isize], result: &Matrix) -> bool {
    let (read, written) = (reach(&operand.matrix), reach(result));
    let count = if operand.is_shared() { 1 } else { count };
    let mut next = 0;
    (0..count).any(|index| {
        let own = start(operand, index);
        let ends_before = |start: &isize| start + written.end <= own + read.start;
        // Where operands and results take turns in memory, the next result is the one to look at.
        let is_border = |at: usize| {
            starts.get(at - 1).is_some_and(ends_before) && !starts.get(at).is_some_and(ends_before)
        };
        next = if is_border(next + 1) {
            next + 1
        } else {
            starts.partition_point(ends_before)
        };
        starts
            .get(next)
            .is_some_and(|start| start + written.start < own + read.end)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::element::Kind;
    use crate::update::Places;
    use std::collections::BTreeSet;

    fn series<'a>(random: &mut fastrand::Rng, offsets: &'a [isize]) -> Series<'a> {
        let strides = [(); 2].map(|()| {
            random
                .choice([0, 4, -4, 6, 8, 12, 24, -24, 48, 100])
                .unwrap()
        });
        let shape = [random.usize(..4), random.usize(..4)];
        let first = std::ptr::without_provenance_mut(random.usize(2000..2400));
        let places = match random.bool() {
            true => Places::Stride(random.isize(-60..60)),
            false => Places::Offsets(offsets),
        };
        // SAFETY: no element is read.
        unsafe { Series::new(Matrix::new(first, Kind::Real4, shape, strides), places) }
    }

    fn bytes(series: &Series, count: usize) -> Vec<usize> {
        let elements =
            |m: Matrix| (0..m.rows).flat_map(move |i| (0..m.cols).map(move |j| m.at(i, j).addr()));
        let places = (0..count).flat_map(|index| elements(series.member(index)));
        places.flat_map(|place| place..place + 4).collect()
    }

    #[test]
    fn results_are_refused_exactly_if_they_share_a_byte() {
        let mut random = fastrand::Rng::with_seed(16);
        let mut seen = [0; 2];
        for _ in 0..50_000 {
            let offsets = Vec::from_iter((0..random.usize(2..5)).map(|_| random.isize(-30..30)));
            let (series, count) = (series(&mut random, &offsets), offsets.len());
            let all = bytes(&series, count);
            let wanted =
                BTreeSet::from_iter(&all).len() == all.len() && are_distinct(&series, 1).unwrap();
            assert_eq!(are_distinct(&series, count), Some(wanted), "{series:?}");
            seen[usize::from(wanted)] += 1;
        }
        assert!(seen.iter().all(|&cases| cases > 5000));
    }

    #[test]
    fn an_operand_that_shares_a_byte_with_a_result_is_never_called_apart() {
        let mut random = fastrand::Rng::with_seed(17);
        let mut between = 0;
        for _ in 0..50_000 {
            let count = random.usize(1..5);
            let offsets =
                [(); 2].map(|()| Vec::from_iter((0..count).map(|_| random.isize(-90..90))));
            let [c, a] = [0, 1].map(|i| series(&mut random, &offsets[i]));
            let [written, read] = [c, a].map(|series| BTreeSet::from_iter(bytes(&series, count)));
            if may_meet(&c, [&a, &a], count) != [true; 2] {
                assert!(written.is_disjoint(&read), "{c:?} {a:?}");
                between +=
                    usize::from(written.first() < read.last() && read.first() < written.last());
            }
        }
        assert!(between > 1000);
    }
}
