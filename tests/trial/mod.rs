//! One product through flang's door, checked against the reference.

#![allow(dead_code)]

pub mod batch;
pub mod guarded;
pub mod reference;
pub mod statement;
mod typed;

use fmatmul::internals::{
    Call, Form, Kind, Route, Settings, Shortcuts, Terms, TypedCall, execute_with,
};
use guarded::{Guarded, Layout, POISON};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use reference::{Random, Value};
use statement::{Added, Statement, statements};
use std::cell::RefCell;
use std::collections::BTreeMap;

pub const BLAS_KINDS: [Kind; 4] = [Kind::Real4, Kind::Real8, Kind::Complex4, Kind::Complex8];

#[derive(Clone, Copy, Debug)]
pub struct Trial {
    pub kinds: [Kind; 2],
    /// m, k, n.
    pub shape: [usize; 3],
    /// Of x, y and the result.
    pub layouts: [Layout; 3],
    pub form: i32,
    /// Passes an operand with one row or column as rank 1, where the form allows.
    pub as_vector: bool,
    /// Makes the call an update.
    pub statement: Option<Statement>,
    /// Passes one array as both operands. The form must transpose one of them.
    pub is_gram: bool,
    /// Passes the result as the second operand, whose shape and kind it must have.
    pub overwrites_y: bool,
    pub seed: u64,
}

impl Trial {
    pub fn plain(kinds: [Kind; 2], shape: [usize; 3], form: i32) -> Self {
        let layout = Layout {
            at_end: true,
            ..Layout::default()
        };
        Self {
            kinds,
            shape,
            layouts: [layout; 3],
            form,
            as_vector: false,
            statement: None,
            is_gram: false,
            overwrites_y: false,
            seed: 1,
        }
    }

    /// Panics on any wrong byte, by each shortcut that takes the call, and by the dispatcher.
    /// Returns the route that the dispatcher took.
    pub fn check(&self, settings: &Settings) -> Route {
        // No shortcut takes more, and a long trial should not be set up twice.
        if self.kinds[0] == self.kinds[1] && self.shape.iter().product::<usize>() <= 1 << 18 {
            self.check_shortcut(settings);
            if self.suits_the_typed_door() {
                self.check_typed(settings);
            }
        }
        let run =
            |call: &Call, _: &_| Some(call.run(|request| execute_with(request, settings).route));
        self.check_by(settings, run).unwrap()
    }

    /// Whether the shortcut took the call, as it does in a program that runs without a profile.
    pub fn check_shortcut(&self, settings: &Settings) -> bool {
        let run = |call: &Call, _: &_| {
            call.try_shortcut(Shortcuts::under(settings)?)
                .map(|()| "the shortcut")
        };
        self.check_by(settings, run).is_some()
    }

    fn suits_the_typed_door(&self) -> bool {
        BLAS_KINDS.contains(&self.kinds[0]) && self.form & Form::ALLOCATE == 0
    }

    /// Through the typed door's ways in their order. Returns the name of the one that took the call.
    pub fn check_typed(&self, settings: &Settings) -> &'static str {
        assert!(self.kinds[0] == self.kinds[1] && self.suits_the_typed_door());
        let is_bare = self.statement.is_none();
        let run = |_: &_, call: &TypedCall| {
            let shortcuts = Shortcuts::under(settings);
            let takes = |way: fn(&TypedCall, Shortcuts, bool) -> Option<()>| {
                shortcuts.and_then(|all| way(call, all, is_bare)).is_some()
            };
            Some(if takes(TypedCall::try_held) {
                "held"
            } else if takes(TypedCall::try_dense) {
                "dense"
            } else if takes(TypedCall::try_transposed) {
                "transposed"
            } else if takes(TypedCall::try_vector) {
                "vector"
            } else if takes(TypedCall::try_row) {
                "row"
            } else if takes(TypedCall::try_shortcut) {
                "small"
            } else {
                call.run(|request| execute_with(request, settings));
                "general"
            })
        };
        self.check_by(settings, run).unwrap()
    }

    /// `run` gets the call for each door. If it gives `None`, it must have left the result as it was.
    fn check_by<T: std::fmt::Debug>(
        &self,
        settings: &Settings,
        run: impl FnOnce(&Call, &TypedCall) -> Option<T>,
    ) -> Option<T> {
        let [m, k, n] = self.shape;
        let kind = self.kinds[0].promote(self.kinds[1]).unwrap();
        let (flip_x, flip_y) = (
            self.form & Form::TRANSPOSE_X != 0,
            self.form & Form::TRANSPOSE_Y != 0,
        );
        let mut random = Random(self.seed);
        // Each operand as lines along the inner index, and stored with that index first or second.
        let mut operand = |side: usize, lines: usize, inner_first: bool| {
            let shape = if inner_first { [k, lines] } else { [lines, k] };
            let mut array = Guarded::new(self.kinds[side], shape, self.layouts[side]);
            let values: Vec<Value> = (0..lines * k)
                .map(|_| random.value(array.kind, kind, k))
                .collect();
            for (at, &value) in values.iter().enumerate() {
                let (i, j) = if inner_first {
                    (at % k, at / k)
                } else {
                    (at / k, at % k)
                };
                reference::encode(value, self.kinds[side], array.element(i, j));
            }
            (array, values)
        };
        let ((x, mut rows), (other, mut columns)) = (operand(0, m, flip_x), operand(1, n, !flip_y));
        let y = if self.is_gram { &x } else { &other };
        if self.is_gram {
            assert!(flip_x != flip_y && m == n);
            columns.clone_from(&rows);
        }
        let statement = self.statement.unwrap_or_default();
        for (lines, conjugates) in [&mut rows, &mut columns]
            .into_iter()
            .zip(statement.conjugates)
        {
            lines
                .iter_mut()
                .filter(|_| conjugates)
                .for_each(|value| value[1] = -value[1]);
        }

        let x_vector = (self.as_vector && m == 1 && !flip_x).then_some(1);
        let y_vector = (self.as_vector && n == 1 && !flip_y && x_vector.is_none()).then_some(0);
        let allocates = self.form & Form::ALLOCATE != 0;
        let mut result = Guarded::new(
            kind,
            [m, n],
            if allocates {
                Layout::default()
            } else {
                self.layouts[2]
            },
        );
        let mut addend = match statement.added {
            Added::Nothing | Added::Result => None,
            Added::Twin | Added::Bias => Some(Guarded::new(kind, [m, n], self.layouts[2])),
            Added::Other(layout) => Some(Guarded::new(kind, [m, n], layout)),
        };
        let mut added = Vec::new();
        if !matches!(statement.added, Added::Nothing) {
            let array = addend.as_mut().unwrap_or(&mut result);
            let is_bias = matches!(statement.added, Added::Bias);
            if is_bias {
                array.strides[1] = 0;
            }
            for at in 0..m * n {
                let value = if is_bias && at >= m {
                    added[at - m]
                } else {
                    random.value(kind, kind, k)
                };
                reference::encode(value, kind, array.element(at % m, at / m));
                added.push(value);
            }
        }
        let scalars = [(); 2].map(|()| random.value(kind, kind, k));
        let scalar_bytes = scalars.map(|value| {
            let mut bytes = [0; 32];
            reference::encode(value, kind, &mut bytes[..kind.size()]);
            bytes
        });
        let mut addend = addend
            .as_ref()
            .map(|array| array.descriptor(x_vector.or(y_vector)))
            .zip(addend);
        let expected = result.descriptor(x_vector.or(y_vector));
        let mut descriptors = [
            result.descriptor(x_vector.or(y_vector)),
            x.descriptor(x_vector),
            y.descriptor(y_vector),
        ];
        if self.overwrites_y {
            for (at, &value) in columns.iter().enumerate() {
                reference::encode(value, kind, result.element(at % k, at / k));
            }
            descriptors[2] = result.descriptor(y_vector);
        }
        if allocates {
            descriptors[0].header.base = std::ptr::null_mut();
            descriptors[0].dimensions = Default::default();
        }
        let pointers = descriptors
            .each_mut()
            .map(|descriptor| std::ptr::from_mut(descriptor).cast());
        let scalar = |term: usize| match statement.scaled[term] {
            true => scalar_bytes[term].as_ptr(),
            false => std::ptr::null(),
        };
        let terms = Terms {
            addend: match (&mut addend, statement.added) {
                (Some((descriptor, _)), _) => std::ptr::from_mut(descriptor).cast(),
                (None, Added::Result) => pointers[0],
                (None, _) => std::ptr::null_mut(),
            },
            alpha: scalar(0),
            beta: scalar(1),
        };
        // SAFETY: the descriptors describe the arrays, and the scalars have the result's kind.
        let call = unsafe {
            let form = Form(self.form | statement.flags());
            let call = Call::new(pointers, c"trial.f90".as_ptr(), 1, form);
            if self.statement.is_some() {
                call.with(terms)
            } else {
                call
            }
        };
        let arrays = [&result, &x, if self.overwrites_y { &result } else { y }];
        let other_addend = addend.as_ref().map(|(_, array)| array);
        let (addresses, record) = typed::arguments(
            self,
            arrays,
            other_addend,
            &scalar_bytes,
            x_vector.is_some(),
        );
        // SAFETY: the record describes the arrays. The call is used only if it suits the door.
        let typed = unsafe {
            TypedCall::new(
                kind,
                addresses,
                record.as_ptr().cast(),
                c"trial.f90".as_ptr(),
                1,
            )
        };
        let before = result.bytes().to_vec();
        let Some(route) = run(&call, &typed) else {
            assert!(result.bytes() == before, "declined, but wrote: {self:?}");
            return None;
        };

        if allocates {
            let given = &descriptors[0];
            let rank = usize::from(expected.header.rank);
            assert_eq!(
                (given.header.rank, given.header.type_code),
                (expected.header.rank, expected.header.type_code)
            );
            assert!(!given.header.base.is_null() && given.header.attribute == 2);
            let mut stride = kind.size() as isize;
            for (found, wanted) in given.dimensions.iter().zip(expected.dimensions).take(rank) {
                assert_eq!(
                    (found.lower_bound, found.extent, found.stride),
                    (1, wanted.extent, stride)
                );
                stride *= wanted.extent;
            }
            // SAFETY: both are dense and of this size, and the caller frees an allocated result.
            unsafe {
                result
                    .base
                    .copy_from(given.header.base, m * n * kind.size());
                libc::free(given.header.base.cast());
            }
        }
        let wanted = &mut [0; 32][..kind.size()];
        for (i, j) in (0..n).flat_map(|j| (0..m).map(move |i| (i, j))) {
            let mut value = reference::element(&rows[i * k..][..k], &columns[j * k..][..k], kind);
            if self.statement.is_some() {
                let old = added.get(i + j * m).copied().unwrap_or_default();
                value = statement.value([value, old], scalars, kind);
            }
            reference::encode(value, kind, wanted);
            let found = result.element(i, j);
            assert!(
                reference::same(found, wanted, kind),
                "({i}, {j}) is {found:?}, not {wanted:?}, on {route:?} with {}: {self:?}",
                settings.isa
            );
            found.fill(POISON);
        }
        assert!(
            result.is_all_poison(),
            "wrote between the result's elements: {self:?}"
        );
        Some(route)
    }
}

/// Extents around every tile and register edge, up to `most`.
pub fn extent(most: usize) -> impl Strategy<Value = usize> {
    let edge = (
        select(&[4usize, 8, 12, 16, 24, 32, 48, 64, 96, 128, 256][..]),
        0..3usize,
    )
        .prop_map(|(edge, off)| edge + off - 1);
    prop_oneof![1 => Just(0), 6 => Just(1), 12 => 1..10usize, 10 => edge, 10 => 1..=most]
        .prop_map(move |n| n.min(most))
}

/// Small and medium shapes, and those with one or two long extents.
pub fn shape() -> impl Strategy<Value = [usize; 3]> {
    let long = (extent(9), extent(40), 130..2500usize, 0..3usize).prop_map(|(x, y, z, turn)| {
        let mut shape = [x, y, z];
        shape.rotate_left(turn);
        shape
    });
    let flat = (extent(5), 100..300usize, 100..300usize, 0..3usize).prop_map(|(x, y, z, turn)| {
        let mut shape = [x, y, z];
        shape.rotate_left(turn);
        shape
    });
    prop_oneof![4 => [extent(20), extent(20), extent(20)], 4 => [extent(140), extent(140), extent(140)], 2 => long, 1 => flat]
}

/// Mostly dense columns, which is where the kernels read in place.
pub fn layout() -> impl Strategy<Value = Layout> {
    let rare = || proptest::bool::weighted(0.15);
    let gap = prop_oneof![8 => Just(0), 1 => select(&[1usize, 4, 8, 16, 24][..])];
    (
        gap,
        select(&[0usize, 0, 1, 5][..]),
        rare(),
        [rare(), rare()],
        any::<bool>(),
    )
        .prop_map(|(gap, padding, row_major, reversed, at_end)| Layout {
            gap,
            padding,
            row_major,
            reversed,
            at_end,
            inset: 0,
        })
}

pub fn trials(
    kinds: impl Strategy<Value = [Kind; 2]>,
    shape: impl Strategy<Value = [usize; 3]>,
) -> impl Strategy<Value = Trial> {
    // flang's four forms, then the wrapper's.
    let forms = [
        Form::ALLOCATE,
        0,
        Form::ALLOCATE | Form::TRANSPOSE_X,
        Form::TRANSPOSE_X,
        Form::TRANSPOSE_Y,
        Form::MAY_OVERLAP,
        7,
    ];
    (
        kinds,
        shape,
        [layout(), layout(), layout()],
        select(forms.to_vec()),
        any::<bool>(),
        any::<u64>(),
    )
        .prop_map(|(kinds, shape, layouts, form, as_vector, seed)| Trial {
            kinds,
            shape,
            layouts,
            form,
            as_vector,
            statement: None,
            is_gram: false,
            overwrites_y: false,
            seed,
        })
}

/// The same, with scalars, an addend and conjugates.
pub fn updates(
    kinds: impl Strategy<Value = [Kind; 2]>,
    shape: impl Strategy<Value = [usize; 3]>,
) -> impl Strategy<Value = Trial> {
    (trials(kinds, shape), statements(layout())).prop_map(|(trial, statement)| Trial {
        form: trial.form & !Form::ALLOCATE,
        statement: Some(statement),
        ..trial
    })
}

/// An array times its own transpose, bare or in an update.
pub fn grams(
    kinds: impl Strategy<Value = Kind>,
    side: impl Strategy<Value = usize>,
    depth: impl Strategy<Value = usize>,
) -> impl Strategy<Value = Trial> {
    let shape = (side, depth).prop_map(|(n, k)| [n, k, n]);
    let forms = select(&[Form::TRANSPOSE_X, Form::TRANSPOSE_Y][..]);
    (
        updates(kinds.prop_map(|kind| [kind; 2]), shape),
        forms,
        any::<bool>(),
    )
        .prop_map(|(trial, form, is_unscaled)| {
            let conjugates = trial.statement.unwrap().conjugates;
            let unscaled = is_unscaled.then_some(Statement {
                conjugates,
                ..Statement::default()
            });
            Trial {
                form,
                as_vector: false,
                statement: unscaled.or(trial.statement),
                is_gram: true,
                ..trial
            }
        })
}

/// Checks `weight` times `PROPTEST_CASES` seeded trials, and counts the routes that they took.
pub fn check_many(
    trials: impl Strategy<Value = Trial>,
    weight: u32,
    settings: &Settings,
) -> BTreeMap<&'static str, usize> {
    let default = Config::default();
    let config = Config {
        cases: default.cases * weight,
        rng_seed: RngSeed::Fixed(2026),
        failure_persistence: None,
        max_shrink_iters: 60,
        ..default
    };
    let routes = RefCell::new(BTreeMap::new());
    let outcome = TestRunner::new(config).run(&trials, |trial| {
        *routes
            .borrow_mut()
            .entry(trial.check(settings).name())
            .or_default() += 1;
        Ok(())
    });
    outcome.unwrap_or_else(|error| panic!("{error}"));
    routes.into_inner()
}
