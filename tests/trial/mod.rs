//! One product through flang's front door, checked against the reference.

#![allow(dead_code)]

pub mod guarded;
pub mod reference;

use fmatmul::internals::{Call, Form, Kind, Route, Settings, execute_with};
use guarded::{Guarded, Layout, POISON};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use reference::{Random, Value};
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
            seed: 1,
        }
    }

    /// Panics on any wrong byte. Returns the route taken.
    pub fn check(&self, settings: &Settings) -> Route {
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
        let ((x, rows), (y, columns)) = (operand(0, m, flip_x), operand(1, n, !flip_y));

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
        let expected = result.descriptor(x_vector.or(y_vector));
        let mut descriptors = [
            result.descriptor(x_vector.or(y_vector)),
            x.descriptor(x_vector),
            y.descriptor(y_vector),
        ];
        if allocates {
            descriptors[0].header.base = std::ptr::null_mut();
            descriptors[0].dimensions = Default::default();
        }
        let pointers = descriptors
            .each_mut()
            .map(|descriptor| std::ptr::from_mut(descriptor).cast());
        // SAFETY: the descriptors describe the three arrays.
        let call = unsafe { Call::new(pointers, c"trial.f90".as_ptr(), 1, Form(self.form)) };
        let route = call.run(|request| execute_with(request, settings).route);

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
            reference::encode(
                reference::element(&rows[i * k..][..k], &columns[j * k..][..k], kind),
                kind,
                wanted,
            );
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
        route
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
            seed,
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
