//! One batch between guard pages, checked against the reference.

use super::guarded::{Guarded, Layout, POISON};
use super::reference::{self, Random, Value};
use super::statement::{Added, Statement};
use fmatmul::internals::{
    Batch, Decision, Kind, Matrix, Places, Scale, Series, Settings, execute_batch_with,
};
use proptest::prelude::*;

/// How the members lie in one array, which has a [`Layout`] of its own.
#[derive(Clone, Copy, Debug)]
pub enum Arrangement {
    /// With this many columns between them. With none, and the default layout, they are dense.
    Beside(usize),
    Below(usize),
    /// The member's index runs faster than the row's.
    Interleaved,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Given {
    Shared,
    Stride,
    /// Both lists are shuffled, and those of operands have repeats.
    Offsets,
    Addresses,
}

#[derive(Clone, Copy, Debug)]
pub struct Placing {
    pub layout: Layout,
    pub arrangement: Arrangement,
    pub given: Given,
}

impl Placing {
    /// Back to back, and against the guard page after them.
    pub fn dense(given: Given, row_major: bool) -> Self {
        Self {
            layout: Layout {
                row_major,
                at_end: true,
                ..Layout::default()
            },
            arrangement: if row_major {
                Arrangement::Below(0)
            } else {
                Arrangement::Beside(0)
            },
            given,
        }
    }
}

struct Members {
    array: Guarded,
    arrangement: Arrangement,
    shape: [usize; 2],
    /// Each member's place among those of the array.
    slots: Vec<usize>,
    places: usize,
    /// By place, column and row.
    values: Vec<Value>,
    given: Given,
    offsets: Vec<isize>,
    addresses: Vec<*mut u8>,
}

impl Members {
    fn new(kind: Kind, shape: [usize; 2], placing: Placing, slots: Vec<usize>) -> Self {
        let Placing {
            layout,
            arrangement,
            given,
        } = placing;
        let ([rows, cols], places) = (shape, slots.iter().max().map_or(0, |last| last + 1));
        let spaced = |len: usize, gap: usize| ((len + gap) * places).saturating_sub(gap);
        let whole = match arrangement {
            Arrangement::Beside(gap) => [rows, spaced(cols, gap)],
            Arrangement::Below(gap) => [spaced(rows, gap), cols],
            Arrangement::Interleaved => [rows * places, cols],
        };
        let array = Guarded::new(kind, whole, layout);
        let (values, offsets, addresses) = Default::default();
        let mut members = Self {
            array,
            arrangement,
            shape,
            slots,
            places,
            values,
            given,
            offsets,
            addresses,
        };
        for &slot in &members.slots {
            let bytes = members.bytes_to(0, 0, slot);
            members.offsets.push(bytes / kind.size() as isize);
            members
                .addresses
                .push(members.array.base.wrapping_offset(bytes));
        }
        members
    }

    fn index(&self, i: usize, j: usize, slot: usize) -> [usize; 2] {
        match self.arrangement {
            Arrangement::Beside(gap) => [i, slot * (self.shape[1] + gap) + j],
            Arrangement::Below(gap) => [slot * (self.shape[0] + gap) + i, j],
            Arrangement::Interleaved => [i * self.places + slot, j],
        }
    }

    fn bytes_to(&self, i: usize, j: usize, slot: usize) -> isize {
        let ([i, j], strides) = (self.index(i, j, slot), self.array.strides);
        i as isize * strides[0] + j as isize * strides[1]
    }

    fn element(&mut self, i: usize, j: usize, slot: usize) -> &mut [u8] {
        let [i, j] = self.index(i, j, slot);
        self.array.element(i, j)
    }

    fn fill(&mut self, mut value: impl FnMut(Kind) -> Value) {
        let ([rows, cols], kind) = (self.shape, self.array.kind);
        for at in 0..rows * cols * self.places {
            self.values.push(value(kind));
            let (i, j, slot) = (at % rows, at / rows % cols, at / rows / cols);
            reference::encode(self.values[at], kind, self.element(i, j, slot));
        }
    }

    fn value(&self, i: usize, j: usize, member: usize, conjugates: bool) -> Value {
        let at = (self.slots[member] * self.shape[1] + j) * self.shape[0] + i;
        let [re, im] = self.values.get(at).copied().unwrap_or_default();
        [re, if conjugates { -im } else { im }]
    }

    fn series(&self) -> Series<'_> {
        let (array, step) = (&self.array, self.bytes_to(0, 0, 1));
        let strides = [self.bytes_to(1, 0, 0), self.bytes_to(0, 1, 0)];
        let (base, places) = match self.given {
            Given::Shared => (array.base, Places::Stride(0)),
            Given::Stride => (array.base, Places::Stride(step)),
            Given::Offsets if step % array.kind.size() as isize == 0 => {
                (array.base, Places::Offsets(&self.offsets))
            }
            _ => (std::ptr::null_mut(), Places::Addresses(&self.addresses)),
        };
        // SAFETY: every member is in the array.
        unsafe { Series::new(Matrix::new(base, array.kind, self.shape, strides), places) }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct BatchTrial {
    pub kinds: [Kind; 2],
    /// m, k, n.
    pub shape: [usize; 3],
    pub count: usize,
    /// Of a, b and c. A result is never shared.
    pub placings: [Placing; 3],
    /// Any addend is the result.
    pub statement: Statement,
    pub seed: u64,
}

impl BatchTrial {
    /// Panics on any wrong byte.
    pub fn check(&self, settings: &Settings) -> Decision {
        let ([m, k, n], count, statement) = (self.shape, self.count, self.statement);
        let kind = self.kinds[0].promote(self.kinds[1]).unwrap();
        let (mut random, mut shuffler) = (Random(self.seed), fastrand::Rng::with_seed(self.seed));
        let (kinds, shapes) = (
            [self.kinds[0], self.kinds[1], kind],
            [[m, k], [k, n], [m, n]],
        );
        let has_addend = !matches!(statement.added, Added::Nothing);
        let [a, b, mut c] = [0, 1, 2].map(|side| {
            let mut slots = Vec::from_iter(0..count);
            match self.placings[side].given {
                Given::Shared => slots.fill(0),
                Given::Stride => {}
                _ if side < 2 => slots.fill_with(|| shuffler.usize(..count)),
                _ => shuffler.shuffle(&mut slots),
            }
            let mut members = Members::new(kinds[side], shapes[side], self.placings[side], slots);
            if side < 2 || has_addend {
                members.fill(|own| random.value(own, kind, k));
            }
            members
        });
        let scalars = [(); 2].map(|()| random.value(kind, kind, k));
        let [alpha, beta] = [0, 1].map(|term| {
            let mut bytes = [0; 32];
            reference::encode(scalars[term], kind, &mut bytes[..kind.size()]);
            let place = if statement.scaled[term] {
                bytes.as_ptr()
            } else {
                std::ptr::null()
            };
            // SAFETY: null, or a number of this kind.
            unsafe { Scale::read(place, kind, statement.negated[term]) }
        });
        let operands = [&a, &b].map(|members| members.array.bytes().to_vec());
        let batch = Batch::new(count, c.series(), a.series(), b.series()).unwrap();
        let batch = batch
            .conjugating(statement.conjugates)
            .scaled(alpha)
            .plus(has_addend.then_some(beta));
        let decision = batch
            .without_overlap(|batch| execute_batch_with(batch, settings))
            .unwrap();

        let wanted = &mut [0; 32][..kind.size()];
        for member in 0..count {
            let [of_a, of_b] = statement.conjugates;
            let rows = Vec::from_iter((0..m * k).map(|at| a.value(at / k, at % k, member, of_a)));
            let columns =
                Vec::from_iter((0..k * n).map(|at| b.value(at % k, at / k, member, of_b)));
            for (i, j) in (0..n).flat_map(|j| (0..m).map(move |i| (i, j))) {
                let sum = reference::element(&rows[i * k..][..k], &columns[j * k..][..k], kind);
                let value = statement.value([sum, c.value(i, j, member, false)], scalars, kind);
                reference::encode(value, kind, wanted);
                let found = c.element(i, j, c.slots[member]);
                assert!(
                    reference::same(found, wanted, kind),
                    "({i}, {j}) of {member} is {found:?}, not {wanted:?}, on {decision:?} with {}: {self:?}",
                    settings.isa
                );
                found.fill(POISON);
            }
        }
        assert!(
            c.array.is_all_poison(),
            "wrote between the results: {self:?}"
        );
        assert!(
            operands == [a.array.bytes(), b.array.bytes()],
            "wrote an operand: {self:?}"
        );
        decision
    }
}

/// Mostly dense, as in programs.
pub fn placing(may_share: bool) -> impl Strategy<Value = Placing> {
    let given = prop_oneof![
        2 => Just(if may_share { Given::Shared } else { Given::Stride }),
        4 => Just(Given::Stride),
        1 => Just(Given::Offsets),
        1 => Just(Given::Addresses),
    ];
    let arrangement = prop_oneof![
        2 => (0..3usize).prop_map(Arrangement::Beside),
        2 => (0..3usize).prop_map(Arrangement::Below),
        1 => Just(Arrangement::Interleaved),
    ];
    (given, super::layout(), arrangement, 0..5).prop_map(|(given, layout, arrangement, choice)| {
        match choice {
            0..3 => Placing::dense(given, choice == 0),
            _ => Placing {
                layout,
                arrangement,
                given,
            },
        }
    })
}

/// Logical products are left bare.
pub fn batches(
    kinds: impl Strategy<Value = [Kind; 2]>,
    shape: impl Strategy<Value = [usize; 3]>,
    count: impl Strategy<Value = usize>,
) -> impl Strategy<Value = BatchTrial> {
    let statement = proptest::option::weighted(0.7, super::statements(super::layout()));
    let placings = [placing(true), placing(true), placing(false)];
    (kinds, shape, count, placings, statement, any::<u64>()).prop_map(
        |(kinds, shape, count, placings, statement, seed)| {
            let is_numeric = kinds[0].category() != fmatmul::internals::Category::Logical;
            let statement = statement.filter(|_| is_numeric).unwrap_or_default();
            BatchTrial {
                kinds,
                shape,
                count,
                placings,
                statement,
                seed,
            }
        },
    )
}
