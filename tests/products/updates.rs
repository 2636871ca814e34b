//! Whole statements: scalars, addends, conjugates and Gram products, on data whose result is exact.

use crate::engines;
use crate::exact::{is_for_the_engine, kernel_pairs, pairs};
use crate::trial::guarded::Layout;
use crate::trial::statement::{Added, Statement};
use crate::trial::{BLAS_KINDS, Trial, check_many, extent, grams, shape, updates};
use fmatmul::internals::{Backend, Category, CpuFamily, Form, Kind, Route, Settings};
use proptest::prelude::*;
use proptest::sample::select;

fn numeric_pairs() -> Vec<[Kind; 2]> {
    let is_numeric = |[x, _]: &[Kind; 2]| x.category() != Category::Logical;
    pairs().into_iter().filter(is_numeric).collect()
}

fn names<T>(routes: std::collections::BTreeMap<&'static str, T>) -> Vec<&'static str> {
    routes.into_keys().collect()
}

/// Emulators run few cases, and these tests need enough to reach every route.
fn weight(at_least: u32) -> u32 {
    at_least.div_ceil(ProptestConfig::default().cases)
}

#[test]
fn the_engine_computes_updates() {
    let converted: Vec<_> = pairs().into_iter().filter(is_for_the_engine).collect();
    for settings in engines(2) {
        let kinds = prop_oneof![
            3 => select(BLAS_KINDS.map(|kind| [kind; 2]).to_vec()),
            2 => select(kernel_pairs()),
            1 => select(converted.clone()),
        ];
        // Emulators run few cases, and packed shapes are rare.
        let shapes = prop_oneof![20 => shape(), 1 => [170..181usize, 33..40, 33..50]];
        assert_eq!(
            names(check_many(updates(kinds, shapes), 10, &settings)),
            [
                "empty",
                "native/packed",
                "native/skinny",
                "native/small",
                "native/vector"
            ]
        );
    }
}

#[test]
fn the_loops_and_the_wide_kinds_compute_updates() {
    let loops = Settings {
        backend: Backend::Loops,
        ..Settings::default()
    };
    let extents = || [extent(35), extent(35), extent(35)];
    let routes = check_many(updates(select(numeric_pairs()), extents()), 3, &loops);
    assert_eq!(names(routes), ["empty", "loops"]);

    let is_wide = |[x, y]: &[Kind; 2]| x.promote(*y).unwrap().is_wide();
    let wide: Vec<_> = numeric_pairs().into_iter().filter(is_wide).collect();
    let routes = check_many(
        updates(select(wide), extents()),
        weight(150),
        &Settings::default(),
    );
    assert_eq!(names(routes), ["empty", "loops", "native/sliced"]);
}

const EVERYTHING: Statement = Statement {
    conjugates: [true, false],
    scaled: [true; 2],
    negated: [false; 2],
    added: Added::Result,
};

/// A ragged tile overlaps its registers, and must not add to an element twice.
#[test]
fn small_updates_take_the_shortcut_through_every_tile() {
    for (settings, kind) in engines(1).flat_map(|settings| BLAS_KINDS.map(|kind| (settings, kind)))
    {
        let heights = (1..=9).chain((80..=560).step_by(40).map(|bytes| bytes / kind.size()));
        for (m, n) in heights.flat_map(|m| [1, 2, 5, 7].map(|n| (m.min(128), n))) {
            for (k, form) in [
                (3, 0),
                (27, 0),
                (3, Form::TRANSPOSE_X),
                (37, Form::TRANSPOSE_X),
            ] {
                let trial = Trial {
                    statement: Some(EVERYTHING),
                    ..Trial::plain([kind; 2], [m, k, n], form)
                };
                assert!(trial.check_shortcut(&settings), "{trial:?}");
            }
        }
    }
}

/// Several passes, several blocks, several threads, and more than one buffer of sums.
#[test]
fn long_updates_scale_and_add_once() {
    let settings = engines(3).last().unwrap();
    let strided = Layout {
        gap: 8,
        ..Layout::default()
    };
    for (kind, shape, result) in [
        (Kind::Real8, [300, 700, 90], Layout::default()),
        (Kind::Complex4, [90, 700, 130], strided),
        (Kind::Real4, [40_000, 30, 1], Layout::default()),
        (Kind::Complex8, [3, 70_000, 1], Layout::default()),
        (Kind::Integer16, [700, 2, 700], Layout::default()),
    ] {
        for (form, added) in [
            (0, Added::Result),
            (Form::TRANSPOSE_X, Added::Twin),
            (0, Added::Bias),
        ] {
            let mut trial = Trial::plain([kind; 2], shape, form);
            trial.layouts[2] = result;
            trial.statement = Some(Statement {
                added,
                ..EVERYTHING
            });
            assert!(trial.check(&settings).name().starts_with("native/"));
        }
    }
}

#[test]
fn a_matrix_times_its_own_transpose_is_computed_by_halves() {
    let kinds = [
        &BLAS_KINDS[..],
        &[Kind::Integer2, Kind::Integer8, Kind::Complex2],
    ]
    .concat();
    for (settings, threads) in engines(1).zip([1, 3, 7].into_iter().cycle()) {
        let settings = Settings {
            threads: Some(threads),
            ..settings
        };
        let tuning = settings.tuning;
        let (least_rows, least_depth) = (tuning.gram_from_rows.max(129), tuning.gram_from_depth);
        let cases = grams(
            select(kinds.clone()),
            least_rows..least_rows + 130,
            least_depth..least_depth + 20,
        );
        let mut runner = proptest::test_runner::TestRunner::deterministic();
        for _ in 0..ProptestConfig::default().cases.div_ceil(8) {
            let trial =
                proptest::strategy::ValueTree::current(&cases.new_tree(&mut runner).unwrap());
            assert_eq!(trial.check(&settings), Route::Gram);
        }
    }
    // More than one pass, step and block of columns.
    let mut trial = Trial::plain([Kind::Real8; 2], [500, 450, 500], Form::TRANSPOSE_X);
    trial.is_gram = true;
    assert_eq!(trial.check(&engines(2).last().unwrap()), Route::Gram);
}

/// A table may change speed only: each family's, and tables of odd values.
#[test]
fn any_tuning_gives_right_results() {
    let mut random = fastrand::Rng::with_seed(2026);
    let odd = [(); 6].map(|()| {
        let mut tuning = *CpuFamily::Other.tuning();
        for (_, value) in tuning.entries() {
            *value = random
                .choice([1, value.div_ceil(3), *value, value.saturating_mul(5)])
                .unwrap();
        }
        &*Box::leak(Box::new(tuning))
    });
    let mut tables: Vec<_> = CpuFamily::ALL.map(CpuFamily::tuning).into();
    tables.extend(odd);
    let machines: Vec<_> = engines(2).collect();
    for (tuning, settings) in tables.into_iter().zip(machines.iter().rev().cycle()) {
        let settings = Settings {
            tuning,
            ..*settings
        };
        let routes = check_many(updates(select(kernel_pairs()), shape()), 1, &settings);
        assert!(!routes.contains_key("loops"), "{tuning:?}");
    }
}
