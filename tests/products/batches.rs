//! Batches in every placing and on every way, on data whose result is exact.

use crate::exact::{kernel_pairs, pairs};
use crate::trial::batch::{BatchTrial, Given, Placing, batches};
use crate::trial::statement::{Added, Statement};
use crate::trial::{BLAS_KINDS, extent};
use crate::{engines, register_bytes};
use fmatmul::internals::{
    Backend, Batch, BatchError, Decision, Kind, Matrix, Places, Route, Scale, Series, Settings,
    Tuning, execute_batch_with,
};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use std::collections::BTreeSet;

const SMALL: &str = "its members need no blocking";
const HELD: &str = "its members fit the registers";
const FETCHED: &str = "its members are small, and fetched ahead";
const JOINED: &str = "a shared operand makes the batch one product";
const GATHERED: &str = "members are gathered beside a shared operand";
const ONE_BY_ONE: &str = "each member of the batch takes it";
const EMPTY: &str = "the batch has no element";

/// With thresholds that give even a small batch several threads, and treat it as cold.
fn eager(settings: Settings) -> Settings {
    let tuning = Tuning {
        cost_per_thread: 4096,
        cold_batch_bytes: 1,
        ..*settings.tuning
    };
    Settings {
        tuning: Box::leak(Box::new(tuning)),
        ..settings
    }
}

/// Checks `weight` times `PROPTEST_CASES` seeded trials, and at least 150. Returns their reasons.
fn check_many(
    trials: impl Strategy<Value = BatchTrial>,
    weight: u32,
    settings: &Settings,
) -> BTreeSet<&'static str> {
    let mut runner = TestRunner::deterministic();
    let cases = 0..(weight * ProptestConfig::default().cases).max(150);
    cases
        .map(|_| {
            trials
                .new_tree(&mut runner)
                .unwrap()
                .current()
                .check(settings)
                .reason
        })
        .collect()
}

#[test]
fn small_members_in_every_placing() {
    for settings in engines(1).chain(engines(3).map(eager)) {
        let kinds = prop_oneof![4 => select(BLAS_KINDS.map(|kind| [kind; 2]).to_vec()), 1 => select(kernel_pairs())];
        let shapes = prop_oneof![
            [extent(9), extent(9), extent(9)],
            [extent(40), extent(35), extent(20)]
        ];
        let reasons = check_many(batches(kinds, shapes, 0..12usize), 2, &settings);
        assert!(
            reasons.is_superset(&[SMALL, JOINED, ONE_BY_ONE, EMPTY].into()),
            "{reasons:?}"
        );
    }
}

#[test]
fn every_pair_of_kinds_and_the_loops() {
    let trials = || {
        batches(
            select(pairs()),
            [extent(12), extent(12), extent(12)],
            0..7usize,
        )
    };
    let native = eager(engines(3).last().unwrap());
    assert!(check_many(trials(), 3, &native).is_superset(&[JOINED, ONE_BY_ONE].into()));
    let loops = Settings {
        backend: Backend::Loops,
        ..native
    };
    assert!(check_many(trials(), 1, &loops).is_disjoint(&[SMALL, HELD, FETCHED].into()));
}

const EVERYTHING: Statement = Statement {
    conjugates: [true, false],
    scaled: [true; 2],
    negated: [false; 2],
    added: Added::Result,
};

fn dense(kind: Kind, shape: [usize; 3], count: usize, given: [Given; 3]) -> BatchTrial {
    let placings = given.map(|given| Placing::dense(given, false));
    BatchTrial {
        kinds: [kind; 2],
        shape,
        count,
        placings,
        statement: EVERYTHING,
        seed: 16,
    }
}

#[test]
fn each_way_is_taken_where_it_should_be() {
    use Given::{Addresses, Offsets, Shared, Stride};
    for (kind, shape, count, given, route, reason) in [
        (
            Kind::Integer8,
            [5, 4, 3],
            3000,
            [Stride; 3],
            Route::Batch,
            SMALL,
        ),
        (
            Kind::Complex4,
            [3, 20, 7],
            300,
            [Offsets, Shared, Addresses],
            Route::Batch,
            SMALL,
        ),
        (
            Kind::Real4,
            [130, 40, 9],
            30,
            [Shared, Stride, Stride],
            Route::Packed,
            JOINED,
        ),
        (
            Kind::Real8,
            [1, 40, 130],
            200,
            [Stride, Shared, Stride],
            Route::Packed,
            JOINED,
        ),
        (
            Kind::Complex8,
            [130, 70, 2],
            130,
            [Shared, Offsets, Stride],
            Route::Packed,
            GATHERED,
        ),
        (
            Kind::Integer4,
            [3, 70, 130],
            90,
            [Stride, Shared, Addresses],
            Route::Packed,
            GATHERED,
        ),
        (
            Kind::Real8,
            [130, 40, 50],
            7,
            [Stride, Offsets, Stride],
            Route::Packed,
            ONE_BY_ONE,
        ),
        (
            Kind::Real8,
            [4, 0, 4],
            9,
            [Stride; 3],
            Route::Empty,
            ONE_BY_ONE,
        ),
        (Kind::Real8, [4, 4, 4], 0, [Stride; 3], Route::Empty, EMPTY),
    ] {
        let mut trial = dense(kind, shape, count, given);
        // The tiles cannot scale integers.
        trial.statement.scaled = [kind != Kind::Integer8; 2];
        let settings = eager(engines(3).last().unwrap());
        assert_eq!(
            trial.check(&settings),
            Decision { route, reason },
            "{trial:?}"
        );
    }
}

/// Every height and width, whole and ragged, with `a` in place, packed for each member, and packed once.
#[test]
fn fetching_tiles_of_every_shape() {
    use Given::{Addresses, Offsets, Shared, Stride};
    let has_them = |settings: &Settings| register_bytes(settings) > 16;
    for settings in engines(1).filter(has_them).map(eager) {
        let mut fetched = BTreeSet::new();
        for (kind, registers) in BLAS_KINDS
            .into_iter()
            .flat_map(|kind| [2, 3, 4, 7].map(|high| (kind, high)))
        {
            let lanes = register_bytes(&settings) / kind.size();
            for n in [4, 5, 6, 7, 8, 9, 13, 19] {
                let m = registers * lanes - n % 2 * (lanes - 1);
                let (given, is_transposed) =
                    [(Stride, false), (Offsets, true), (Shared, true)][n % 3];
                let mut trial = dense(kind, [m, 17, n], 2, [given, Addresses, Stride]);
                trial.placings[0] = Placing::dense(given, is_transposed);
                // Dot tiles take some transposed members.
                match trial.check(&settings).reason {
                    FETCHED => _ = fetched.insert((kind as u8, n % 3)),
                    other => assert!(is_transposed && other == SMALL, "{trial:?}"),
                }
            }
        }
        assert_eq!(fetched.len(), BLAS_KINDS.len() * 3);
    }
}

#[test]
fn tiny_members_are_held_in_registers() {
    use Given::{Offsets, Shared, Stride};
    let has_them = |settings: &Settings| settings.isa.to_string() != "sse2";
    for settings in engines(2).filter(has_them).map(eager) {
        for (kind, m) in BLAS_KINDS
            .into_iter()
            .flat_map(|kind| [2, 3, 4].map(|m| (kind, m)))
            .filter(|(kind, m)| m * kind.size() <= 2 * register_bytes(&settings))
        {
            for (given, is_transposed, results) in [
                (Stride, false, Stride),
                (Offsets, false, Stride),
                (Shared, true, Offsets),
            ] {
                let mut trial = dense(kind, [m, 4, 3], 40, [given, Stride, results]);
                trial.placings[0] = Placing::dense(given, is_transposed);
                assert_eq!(trial.check(&settings).reason, HELD, "{trial:?}");
            }
        }
    }
}

/// Column-major members, `stride` elements apart.
fn series(
    data: &mut [f64],
    first: usize,
    [rows, cols]: [usize; 2],
    stride: usize,
) -> Series<'static> {
    let start = data[first..].as_mut_ptr().cast();
    // SAFETY: each test has room for its members, and keeps the data while it uses them.
    unsafe {
        Series::new(
            Matrix::dense(start, Kind::Real8, rows, cols),
            Places::Stride(8 * stride as isize),
        )
    }
}

#[test]
fn bits_do_not_depend_on_the_threads() {
    let mut random = fastrand::Rng::with_seed(16);
    // The last two are a shared operand beside members that do, and do not, continue each other.
    for ([m, k, n], count, shared_gap) in [
        ([7, 7, 7], 101, None),
        ([25, 30, 11], 37, None),
        ([3, 600, 1], 20, None),
        ([140, 450, 35], 4, None),
        ([6, 40, 3], 333, Some(0)),
        ([140, 200, 1], 500, Some(1)),
    ] {
        let steps = [
            shared_gap.map_or(m * k, |_| 0),
            k * n + shared_gap.unwrap_or(0),
            m * n,
        ];
        let [mut a, mut b, c] =
            steps.map(|step| Vec::from_iter((0..m * k + step * count).map(|_| random.f64() - 0.5)));
        let results = [1, 2, 3, 7].map(|threads| {
            let mut c = c.clone();
            let (x, y) = (
                series(&mut a, 0, [m, k], steps[0]),
                series(&mut b, 0, [k, n], steps[1]),
            );
            let batch = Batch::new(count, series(&mut c, 0, [m, n], steps[2]), x, y).unwrap();
            execute_batch_with(
                &batch.plus(Some(Scale::MinusOne)),
                &eager(engines(threads).last().unwrap()),
            );
            c
        });
        assert!(
            results[0] != c && results.iter().all(|result| *result == results[0]),
            "{m}x{k}x{n}"
        );
    }
}

#[test]
fn operands_count_as_read_before_any_result_is_written() {
    let settings = Settings::default();
    let old = Vec::from_iter((1..=40).map(f64::from));
    // Results on their own operands, on those of later members, and on the shared one.
    for (first_result, first_shared) in [(0, 36), (2, 36), (5, 36), (16, 18)] {
        let mut data = old.clone();
        let (c, a, b) = (
            series(&mut data, first_result, [2, 1], 2),
            series(&mut data, first_shared, [2, 2], 0),
            series(&mut data, 0, [2, 1], 2),
        );
        let batch = Batch::new(8, c, a, b).unwrap().plus(Some(Scale::One));
        batch
            .without_overlap(|batch| execute_batch_with(batch, &settings))
            .unwrap();
        let (mut wanted, a) = (old.clone(), &old[first_shared..]);
        for at in 0..16 {
            let (row, x) = (at % 2, &old[at - at % 2..]);
            wanted[first_result + at] += a[row] * x[0] + a[row + 2] * x[1];
        }
        assert_eq!(data, wanted);
    }
}

#[test]
fn bad_batches_are_refused_with_a_reason() {
    let mut data = [0.0; 64];
    let [square, wide, shared, tight] = [([2, 2], 4), ([2, 3], 6), ([2, 2], 0), ([2, 2], 3)]
        .map(|(shape, stride)| series(&mut data, 0, shape, stride));
    // SAFETY: no batch runs.
    let view = |kind, places| unsafe {
        Series::new(Matrix::dense(std::ptr::null_mut(), kind, 2, 2), places)
    };
    let listed = |offsets| view(Kind::Real8, Places::Offsets(offsets));
    let overlap = BatchError::ResultsOverlap.to_string();
    for ([c, a, b], text) in [
        ([square, wide, square], "cannot multiply 2x3 by 2x2"),
        ([square, square, wide], "the result is 2x2, not 2x3"),
        (
            [view(Kind::Real4, Places::Stride(16)), square, square],
            "real(8) times real(8) does not give real(4)",
        ),
        (
            [square, listed(&[0, 4]), square],
            "one batch has 3 matrices and another 2",
        ),
        ([shared, square, square], &overlap),
        ([tight, square, square], &overlap),
        ([listed(&[8, 0, 11]), square, square], &overlap),
    ] {
        assert_eq!(Batch::new(3, c, a, b).unwrap_err().to_string(), text);
    }
}
