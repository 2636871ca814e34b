//! Whole statements: scalars, addends, conjugates, and a matrix times its own transpose.

use crate::support::Blas;
use crate::trial::guarded::Layout;
use crate::trial::statement::{Added, Statement};
use crate::trial::{BLAS_KINDS, Trial, check_many, extent, grams, shape, updates};
use crate::{in_child, uniform};
use fmatmul::internals::{Form, Kind, Route};
use proptest::prelude::*;
use proptest::sample::select;

#[test]
fn any_update_is_right_on_the_blas_or_the_next_route() {
    let Some(settings) = in_child(&Blas::INSTALLED) else {
        return;
    };
    let routes = check_many(updates(uniform(), shape()), 2, &settings);
    assert!(routes["blas"] > routes["native/small"] / 2, "{routes:?}");
}

#[test]
fn a_matrix_times_its_transpose_or_adjoint_is_right() {
    let Some(settings) = in_child(&Blas::INSTALLED) else {
        return;
    };
    let depth = prop_oneof![3 => extent(60), 1 => 250..270usize];
    let routes = check_many(
        grams(select(&BLAS_KINDS[..]), extent(80), depth),
        1,
        &settings,
    );
    assert!(routes["blas"] > routes["native/small"], "{routes:?}");
}

/// Most of these have no flag in a BLAS, and need an identity.
#[test]
fn every_conjugate_and_transpose_reaches_the_blas() {
    let Some(settings) = in_child(&Blas::INSTALLED) else {
        return;
    };
    let row_major = Layout {
        row_major: true,
        ..Layout::default()
    };
    let addends = [
        Added::Nothing,
        Added::Result,
        Added::Other(row_major),
        Added::Bias,
    ];
    let shapes = [[19, 7, 21], [19, 7, 1], [1, 7, 21], [3, 90, 2]];
    for conjugates in [[false, false], [true, false], [false, true], [true, true]] {
        for form in 0..=Form::TRANSPOSE_X | Form::TRANSPOSE_Y {
            for (added, shape) in addends
                .into_iter()
                .flat_map(|added| shapes.map(|shape| (added, shape)))
            {
                let statement = Statement {
                    conjugates,
                    scaled: [true; 2],
                    negated: [true, false],
                    added,
                };
                let trial = Trial {
                    statement: Some(statement),
                    ..Trial::plain([Kind::Complex8; 2], shape, form)
                };
                assert_eq!(trial.check(&settings), Route::Blas, "{trial:?}");
            }
        }
    }
}
