//! One column of logicals: whether two meet, and the union of several.

use super::packing::Logical;
use crate::view::Matrix;

/// A shorter line is read one element at a time.
pub const NARROW: usize = 8;
/// Elements in a step along a long line.
pub const WIDE: usize = 32;
/// Elements of a dot product between two tests for a true one, or a quarter of those before if that is more.
const STRETCH: usize = 512;
/// The lowest bit of each byte.
const LOW_BITS: u64 = u64::MAX / 0xff;

/// With `LOW`, only the low byte of an element counts. Its unsafe methods need indices inside it, and other lines of
/// its length.
#[derive(Clone, Copy)]
pub struct Line<T, const LOW: bool> {
    first: *mut T,
    stride: isize,
    len: usize,
}

#[allow(unsafe_op_in_unsafe_fn, clippy::needless_range_loop)]
impl<T: Logical, const LOW: bool> Line<T, LOW> {
    #[inline(always)]
    pub fn column(matrix: &Matrix, col: usize) -> Self {
        Self {
            first: matrix.at(0, col).cast(),
            stride: matrix.row_stride,
            len: matrix.rows,
        }
    }

    /// A lane of the `N` from `at` on. More than one need a dense line. The compiler vectorises lanes that are
    /// read one by one, but takes a short array apart in general registers.
    #[inline(always)]
    unsafe fn place<const N: usize>(self, at: usize, lane: usize) -> *mut T {
        match N {
            1 => self.first.byte_offset(at as isize * self.stride),
            _ => self.first.add(at).add(lane),
        }
    }

    #[inline(always)]
    unsafe fn get<const N: usize>(self, at: usize, lane: usize) -> T {
        let value = self.place::<N>(at, lane).read_unaligned();
        if LOW { value & u8::MAX.into() } else { value }
    }

    #[inline(always)]
    unsafe fn set<const N: usize>(self, at: usize, values: [T; N]) {
        for lane in 0..N {
            self.place::<N>(at, lane).write_unaligned(values[lane]);
        }
    }

    /// Eight elements of one byte, which the compiler would take apart.
    #[inline(always)]
    unsafe fn word(self, at: usize) -> u64 {
        self.first.add(at).cast::<u64>().read_unaligned()
    }

    /// The columns of `a` where this line is true.
    #[inline(always)]
    unsafe fn select(self, a: &Matrix) -> impl Iterator<Item = Self> {
        let (no, mut at) = (T::from(false), 0);
        let get = move |at| self.get::<1>(at, 0);
        std::iter::from_fn(
            #[inline(always)]
            move || {
                while at < self.len && get(at) == no {
                    at += 1;
                    // Single elements would wait for the loop's branch.
                    while at + 4 <= self.len
                        && (get(at) | get(at + 1)) | (get(at + 2) | get(at + 3)) == no
                    {
                        at += 4;
                    }
                }
                at += 1;
                (at <= self.len).then(|| Self::column(a, at - 1))
            },
        )
    }

    /// Whether both are true somewhere. Unless `N` is 1, they must be dense and have that many elements; unless it
    /// is [`WIDE`], no more than twice as many.
    #[inline(always)]
    pub unsafe fn meets<const N: usize>(self, other: Self) -> bool {
        match N {
            1 => self.meets_singly(other),
            WIDE => self.meets_in_stretches(other),
            _ => self.meets_briefly::<N>(other),
        }
    }

    /// For lines of up to twice `N` elements.
    #[inline(always)]
    unsafe fn meets_briefly<const N: usize>(self, other: Self) -> bool {
        let last = self.len - N;
        if size_of::<[T; N]>() == size_of::<u64>() {
            let both = |at| true_bytes(self.word(at)) & true_bytes(other.word(at));
            return both(0) | both(last) != 0;
        }
        let mut found = [T::from(false); N];
        for at in [0, last] {
            for lane in 0..N {
                found[lane] = found[lane] | self.get::<N>(at, lane).min(other.get::<N>(at, lane));
            }
        }
        any(&found)
    }

    #[inline(always)]
    unsafe fn meets_singly(self, other: Self) -> bool {
        let no = T::from(false);
        let both = |at| self.get::<1>(at, 0).min(other.get::<1>(at, 0));
        // Single elements would wait for the loop's branch.
        let whole = self.len - self.len % 4;
        let in_four = |at| (both(at) | both(at + 1)) | (both(at + 2) | both(at + 3)) != no;
        (0..whole).step_by(4).any(in_four) || (whole..self.len).any(|at| both(at) != no)
    }

    #[inline(always)]
    unsafe fn meets_in_stretches(self, other: Self) -> bool {
        let (no, last) = (T::from(false), self.len - WIDE);
        // The lesser of two unsigned numbers is zero unless both are true.
        let both = |at, lane| self.get::<WIDE>(at, lane).min(other.get::<WIDE>(at, lane));
        // The last group, which may overlap the one before, goes first: random operands meet in it.
        if (0..WIDE).fold(no, |found, lane| found | both(last, lane)) != no {
            return true;
        }
        let (mut start, end) = (0, last.next_multiple_of(WIDE));
        while start < end {
            let stretch = start..end.min(start + STRETCH.max(start / 4 / WIDE * WIDE));
            start = stretch.end;
            let mut found = [no; WIDE];
            for at in stretch.step_by(WIDE) {
                for lane in 0..WIDE {
                    found[lane] = found[lane] | both(at, lane);
                }
            }
            if any(&found) {
                return true;
            }
        }
        false
    }

    /// Becomes the union of the columns of `a` that are `selected`.
    #[inline(always)]
    pub unsafe fn unite_by<const N: usize>(self, a: &Matrix, selected: Self) {
        let (no, yes) = (T::from(false), T::from(true));
        let mut columns = selected.select(a);
        let Some(first) = columns.next() else {
            return self.each_group::<N>(|at| self.set(at, [no; N]));
        };
        if N == 1
            && let Some(second) = columns.next()
        {
            return self.unite_singly([first, second], columns);
        }
        self.each_group::<N>(
            #[inline(always)]
            |at| {
                let mut values = [no; N];
                for lane in 0..N {
                    values[lane] = yes.min(first.get::<N>(at, lane));
                }
                self.set(at, values);
            },
        );
        for column in columns {
            let mut missing = [no; N];
            self.each_group::<N>(
                #[inline(always)]
                |at| {
                    let mut values = [no; N];
                    for lane in 0..N {
                        values[lane] = self.get::<N>(at, lane) | yes.min(column.get::<N>(at, lane));
                        missing[lane] = missing[lane] | (values[lane] ^ yes);
                    }
                    self.set(at, values);
                },
            );
            if !any(&missing) {
                return;
            }
        }
    }

    /// The same in registers, for a dense line of `N` to twice `N` elements. Its two groups overlap, so a load of
    /// one would wait for the store of the other.
    #[inline(always)]
    pub unsafe fn unite_briefly<const N: usize>(self, a: &Matrix, selected: Self) {
        let (no, yes, starts) = (T::from(false), T::from(true), [0, self.len - N]);
        if size_of::<[T; N]>() == size_of::<u64>() {
            let mut words = [0; 2];
            for column in selected.select(a) {
                words = [0, 1].map(|half| words[half] | true_bytes(column.word(starts[half])));
                if words[0] & words[1] == LOW_BITS {
                    break;
                }
            }
            for (word, at) in words.into_iter().zip(starts) {
                self.first.add(at).cast::<u64>().write_unaligned(word);
            }
            return;
        }
        let mut groups = [[no; N]; 2];
        for column in selected.select(a) {
            let mut missing = [no; N];
            for lane in 0..N {
                for half in 0..2 {
                    groups[half][lane] =
                        groups[half][lane] | yes.min(column.get::<N>(starts[half], lane));
                }
                missing[lane] = (groups[0][lane] & groups[1][lane]) ^ yes;
            }
            if !any(&missing) {
                break;
            }
        }
        self.set(starts[0], groups[0]);
        self.set(starts[1], groups[1]);
    }

    /// Single elements cost most for each pass, so four columns share one, and later passes skip what is true.
    #[inline(always)]
    unsafe fn unite_singly(self, [first, second]: [Self; 2], mut rest: impl Iterator<Item = Self>) {
        let (no, yes) = (T::from(false), T::from(true));
        let union = |columns: [Self; 4], at| {
            let [w, x, y, z] = columns.map(|column| column.get::<1>(at, 0));
            yes.min((w | x) | (y | z))
        };
        let [third, fourth] = [(); 2].map(|()| rest.next().unwrap_or(second));
        self.each_group::<1>(|at| self.set(at, [union([first, second, third, fourth], at)]));
        // The false elements lie in this range.
        let mut open = 0..self.len;
        while let Some(next) = (!open.is_empty()).then(|| rest.next()).flatten() {
            let [x, y, z] = [(); 3].map(|()| rest.next().unwrap_or(next));
            for at in std::mem::replace(&mut open, self.len..0) {
                if self.get::<1>(at, 0) == no {
                    let value = union([next, x, y, z], at);
                    self.set(at, [value]);
                    if value == no {
                        open = open.start.min(at)..at + 1;
                    }
                }
            }
        }
    }

    /// The last group overlaps the one before, which does a union no harm.
    #[inline(always)]
    fn each_group<const N: usize>(self, mut visit: impl FnMut(usize)) {
        let (mut at, last) = (0, self.len - N);
        // One group at a time would wait for the loop's branch.
        while (N == 1 || size_of::<[T; N]>() == 32) && at + 4 * N <= last {
            for next in 0..4 {
                visit(at + next * N);
            }
            at += 4 * N;
        }
        while at < last {
            visit(at);
            at += N;
        }
        visit(last);
    }
}

/// Each byte that is not zero becomes one.
#[inline(always)]
fn true_bytes(bytes: u64) -> u64 {
    const SEVEN_BITS: u64 = LOW_BITS * 0x7f;
    (((bytes & SEVEN_BITS) + SEVEN_BITS) | bytes) >> 7 & LOW_BITS
}

#[inline(always)]
fn any<T: Logical, const N: usize>(values: &[T; N]) -> bool {
    let no = T::from(false);
    values.iter().fold(no, |all, &value| all | value) != no
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lone_meeting_is_found_anywhere_in_a_long_line() {
        let (mut sparse, mut full) = ([0u8; 4099], [2u8; 4099]);
        let line = |values: &mut [u8]| Line::<_, false> {
            first: values.as_mut_ptr(),
            stride: 1,
            len: values.len(),
        };
        for at in 0..sparse.len() {
            for value in [1, 0] {
                sparse[at] = value;
                // SAFETY: two arrays of one length.
                let meets = unsafe { line(&mut sparse).meets::<WIDE>(line(&mut full)) };
                assert_eq!(meets, value == 1, "{at}");
            }
        }
    }
}
