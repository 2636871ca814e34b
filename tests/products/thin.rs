//! Products of few columns that are read in place, and those whose inner extent is cut into parts.

use crate::exact::kernel_pairs;
use crate::trial::guarded::Layout;
use crate::trial::statement::{Added, Statement};
use crate::trial::{Trial, check_many, updates};
use crate::{engines, register_bytes};
use fmatmul::internals::{
    Category, Form, Kind, Matrix, Product, Route, Settings, Tuning, multiply,
};
use proptest::prelude::*;
use proptest::sample::select;

/// A matrix of a lower kind, and a vector of the product's.
fn promoted_pairs() -> Vec<[Kind; 2]> {
    use Kind::*;
    let integers = [Integer1, Integer2, Integer4, Integer8, Integer16];
    let lower = |kind: Kind| {
        let fits = move |each: &Kind| match kind.category() {
            Category::Integer => each.size() < kind.size(),
            _ => *each != Integer16,
        };
        integers
            .into_iter()
            .filter(fits)
            .map(move |each| [each, kind])
    };
    let products = integers.into_iter().chain([Real4, Real8]);
    products.flat_map(lower).chain([[Real4, Real8]]).collect()
}

fn all_pairs() -> Vec<[Kind; 2]> {
    let exchanged = promoted_pairs().into_iter().map(|[x, y]| [y, x]);
    [kernel_pairs(), promoted_pairs(), exchanged.collect()].concat()
}

fn statement(added: Added, is_scaled: bool) -> Option<Statement> {
    Some(Statement {
        added,
        scaled: [is_scaled; 2],
        conjugates: [is_scaled, false],
        ..Statement::default()
    })
}

/// Each height and each depth of a pass, in lines that end before, with and after a register of every width.
#[test]
fn every_tile_that_reads_in_place_is_right() {
    let pairs = [kernel_pairs(), promoted_pairs()].concat();
    let statements = [
        None,
        statement(Added::Result, false),
        statement(Added::Twin, true),
    ];
    for (settings, &kinds) in
        engines(1).flat_map(|settings| pairs.iter().map(move |kinds| (settings, kinds)))
    {
        let lanes = settings.isa.vector_bytes() / kinds[1].size();
        let lengths = [lanes.max(2) - 1, lanes, 2 * lanes + 1, 3 * lanes + 9];
        let mut turn = 0;
        for (length, lines) in lengths
            .into_iter()
            .flat_map(|length| (1..=9).map(move |lines| (length, lines)))
        {
            for (shape, form) in [
                ([length, lines, 1], 0),
                ([lines, length, 1], Form::TRANSPOSE_X),
            ] {
                // The tiles of one kind need a stride to be chosen; the others serve with and without.
                for gap in [0, 3].into_iter().skip(usize::from(kinds[0] == kinds[1])) {
                    turn += 1;
                    let layout = |gap| Layout {
                        gap,
                        at_end: turn % 5 != 0,
                        ..Layout::default()
                    };
                    let trial = Trial {
                        layouts: [layout(gap), layout(0), layout(0)],
                        statement: statements[turn % statements.len()],
                        ..Trial::plain(kinds, shape, form)
                    };
                    assert!(matches!(
                        trial.check(&settings),
                        Route::Small | Route::Vector
                    ));
                }
            }
        }
    }
}

/// Rows that end in each chain, at and beside the end of a register.
#[test]
fn every_chained_dot_tile_is_right() {
    for (settings, kinds) in
        engines(1).flat_map(|all| kernel_pairs().into_iter().map(move |x| (all, x)))
    {
        let lanes = register_bytes(&settings) / kinds[0].size();
        let depths = (8..=12).flat_map(|whole| [0, 1, lanes - 1].map(|more| whole * lanes + more));
        for (turn, (k, m)) in depths
            .flat_map(|k| (1..=5).map(move |m| (k, m)))
            .enumerate()
        {
            let layout = Layout {
                at_end: turn % 2 == 0,
                ..Layout::default()
            };
            let trial = Trial {
                layouts: [layout; 3],
                statement: statement(Added::Result, true).filter(|_| turn % 3 == 0),
                ..Trial::plain(kinds, [m, k, 1], Form::TRANSPOSE_X)
            };
            assert!(matches!(
                trial.check(&settings),
                Route::Small | Route::Vector
            ));
        }
    }
}

/// Terms that lie four registers apart meet in one chain. There two huge ones cancel; a single sum would lose the
/// small term between them.
#[test]
fn few_long_rows_are_summed_in_chains() {
    for settings in engines(1) {
        let (lanes, k) = (register_bytes(&settings) / 8, 2000);
        let (mut a, mut b, mut c) = (vec![0.0; k], vec![1.0; k], [0.0f64]);
        (a[0], a[lanes], a[4 * lanes]) = (1e30, 1.0, -1e30);
        // SAFETY: each view is of a whole vector.
        let view = |values: &mut [f64], rows| unsafe {
            Matrix::dense(values.as_mut_ptr().cast(), Kind::Real8, rows, 1)
        };
        let row = view(&mut a, k).transposed();
        multiply(
            &Product::new(view(&mut c, 1), row, view(&mut b, k)),
            &settings,
        );
        assert_eq!(c, [1.0], "{}", settings.isa);
    }
}

/// Mostly with strides, which the other tests make rare.
fn strided_updates(shape: impl Strategy<Value = [usize; 3]>) -> impl Strategy<Value = Trial> {
    let gaps = prop::array::uniform3(select(&[0usize, 0, 8, 5][..]));
    (updates(select(all_pairs()), shape), gaps).prop_map(|(mut trial, gaps)| {
        for (layout, gap) in trial.layouts.iter_mut().zip(gaps) {
            layout.gap = gap;
        }
        trial
    })
}

#[test]
fn thin_products_match_the_reference() {
    let shape = (1..6usize, 1..12usize, 1..400usize, 0..3usize).prop_map(|(x, y, z, turn)| {
        let mut shape = [x, y, z];
        shape.rotate_left(turn);
        shape
    });
    for settings in engines(1) {
        let routes = check_many(strided_updates(shape.clone()), 2, &settings);
        assert!(routes.keys().all(|route| route.starts_with("native/")));
    }
}

/// With threads that cost nothing, short products have parts and blocks too.
#[test]
fn parts_and_blocks_of_thin_products_match_the_reference() {
    let tuning = Box::leak(Box::new(Tuning {
        cost_per_thread: 1,
        ..*Settings::default().tuning
    }));
    let shape = prop_oneof![
        4 => [2..6usize, 129..700, 2..6],
        2 => [129..400usize, 1..12, 2..5],
        1 => [2100..2400usize, 3..7, 3..5],
        1 => [Just(130), Just(520), Just(1)],
    ];
    let settings = engines(3).last().unwrap();
    let routes = check_many(strided_updates(shape), 1, &Settings { tuning, ..settings });
    assert!(routes.keys().all(|route| route.starts_with("native/")));
}
