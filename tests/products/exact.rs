//! Every shape, layout, form and type pair, on data whose product is exact.

use crate::engines;
use crate::trial::guarded::Layout;
use crate::trial::{BLAS_KINDS, Trial, check_many, extent, shape, trials};
use fmatmul::internals::{Backend, Category, Form, Kind, Route, Settings};
use proptest::prelude::*;
use proptest::sample::select;

pub fn pairs() -> Vec<[Kind; 2]> {
    let all = Kind::ALL
        .into_iter()
        .flat_map(|x| Kind::ALL.map(|y| [x, y]));
    all.filter(|[x, y]| x.promote(*y).is_some()).collect()
}

pub fn is_for_the_engine([x, y]: &[Kind; 2]) -> bool {
    let kind = x.promote(*y).unwrap();
    kind.category() != Category::Logical && !matches!(kind.part(), Kind::Real10 | Kind::Real16)
}

/// The pairs that have tiles of their own.
pub fn kernel_pairs() -> Vec<[Kind; 2]> {
    use Kind::*;
    let uniform = BLAS_KINDS
        .into_iter()
        .chain([Integer1, Integer2, Integer4, Integer8, Integer16]);
    let mixed = [
        [Real4, Complex4],
        [Complex4, Real4],
        [Real8, Complex8],
        [Complex8, Real8],
    ];
    uniform.map(|kind| [kind; 2]).chain(mixed).collect()
}

fn engines_and_pairs() -> impl Iterator<Item = (Settings, [Kind; 2])> {
    engines(1).flat_map(|settings| {
        kernel_pairs()
            .into_iter()
            .map(move |kinds| (settings, kinds))
    })
}

fn loops() -> Settings {
    Settings {
        backend: Backend::Loops,
        ..Settings::default()
    }
}

#[test]
fn promotion_is_fortrans() {
    use Kind::*;
    for (x, y, product) in [
        (Integer1, Integer16, Some(Integer16)),
        (Unsigned8, Unsigned2, Some(Unsigned8)),
        (Integer16, Real2, Some(Real2)),
        (Unsigned4, Complex4, Some(Complex4)),
        (Real2, Real3, Some(Real3)),
        (Real16, Real10, Some(Real16)),
        (Real8, Complex4, Some(Complex8)),
        (Logical8, Logical1, Some(Logical8)),
        (Integer4, Unsigned4, None),
        (Logical4, Integer4, None),
        (Logical4, Real4, None),
    ] {
        assert_eq!((x.promote(y), y.promote(x)), (product, product), "{x} {y}");
    }
    assert_eq!(pairs().len(), 22 * 22 - 2 * 25 + 16);
}

#[test]
fn the_engine_matches_the_reference() {
    let converted: Vec<_> = pairs().into_iter().filter(is_for_the_engine).collect();
    for settings in engines(1) {
        let kinds = prop_oneof![3 => select(kernel_pairs()), 1 => select(converted.clone())];
        let routes = check_many(trials(kinds, shape()), 12, &settings);
        let taken: Vec<_> = routes.into_keys().collect();
        assert_eq!(
            taken,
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
fn the_loops_match_the_reference() {
    let kinds = prop_oneof![select(kernel_pairs()), select(pairs())];
    let routes = check_many(
        trials(kinds, [extent(35), extent(35), extent(35)]),
        6,
        &loops(),
    );
    assert_eq!(routes.into_keys().collect::<Vec<_>>(), ["empty", "loops"]);
}

#[test]
fn every_pair_of_kinds_works_in_every_form() {
    let forms = [
        Form::ALLOCATE,
        0,
        Form::ALLOCATE | Form::TRANSPOSE_X,
        Form::TRANSPOSE_X,
    ];
    for settings in [loops(), Settings::default()] {
        for (kinds, form) in pairs()
            .into_iter()
            .flat_map(|kinds| forms.map(|form| (kinds, form)))
        {
            let route = Trial::plain(kinds, [9, 19, 5], form).check(&settings);
            if settings.backend == Backend::Auto && is_for_the_engine(&kinds) {
                assert_eq!(route, Route::Small);
            }
        }
    }
}

/// With VNNI their packed tile takes four terms at a time.
#[test]
fn packed_bytes_are_right_at_every_remainder_of_the_depth() {
    for (settings, k) in engines(1).flat_map(|all| (1..=4).chain(133..=136).map(move |k| (all, k)))
    {
        let trial = Trial {
            layouts: [Layout {
                at_end: true,
                ..Layout::default()
            }; 3],
            ..Trial::plain([Kind::Integer1; 2], [261, k, 136], 0)
        };
        let route = trial.check(&settings).name();
        assert_eq!(
            route,
            ["native/skinny", "native/packed"][usize::from(k > 4)]
        );
    }
}

/// Random shapes could miss one entry of a table of tiles; these reach them all.
#[test]
fn every_tile_shape_is_right() {
    let scattered = Layout {
        gap: 8,
        at_end: true,
        ..Layout::default()
    };
    for (settings, kinds) in engines_and_pairs() {
        let check = |trial: Trial| assert_ne!(trial.check(&settings).name(), "loops");
        // Rows that end half way through each register, and with it, at every register width.
        let bytes = (1..=16).flat_map(|halves| [8 * halves, 16 * halves, 32 * halves]);
        let mut heights: Vec<_> = bytes
            .map(|bytes| bytes / kinds[0].size())
            .chain(1..=5)
            .filter(|&m| m > 0)
            .collect();
        heights.sort();
        heights.dedup();
        for n in 1..=9 {
            heights
                .iter()
                .for_each(|&m| check(Trial::plain(kinds, [m, 3, n], 0)));
            for m in 1..=if n == 1 { 9 } else { 5 } {
                check(Trial {
                    layouts: [scattered; 3],
                    ..Trial::plain(kinds, [m, 2, n], 0)
                });
                for k in [24, 40, 70, 140]
                    .map(|bytes| bytes / kinds[0].size())
                    .into_iter()
                    .chain([67])
                {
                    check(Trial::plain(kinds, [m, k, n], Form::TRANSPOSE_X));
                }
            }
        }
    }
}

/// Tiny products of every height, against each guard page: from dense columns, which take one tall
/// strip or two elements a register, and from rows or spread elements, which are gathered.
#[test]
fn every_tiny_tile_is_right() {
    let dense = Layout::default();
    let layouts_of_a = [
        dense,
        Layout {
            row_major: true,
            ..dense
        },
        Layout {
            gap: 4,
            reversed: [true, false],
            ..dense
        },
    ];
    for (settings, kind) in engines(1).flat_map(|settings| BLAS_KINDS.map(|kind| (settings, kind)))
    {
        // Up to six registers of 64 bytes.
        for (m, n) in (2..=384 / kind.size()).flat_map(|m| (1..=7).map(move |n| (m, n))) {
            let k = (400 / (m * n)).clamp(1, 3);
            for (a, at_end) in layouts_of_a
                .into_iter()
                .flat_map(|a| [(a, false), (a, true)])
            {
                let layouts = [a, dense, dense].map(|layout| Layout { at_end, ..layout });
                let trial = Trial {
                    layouts,
                    ..Trial::plain([kind; 2], [m, k, n], 0)
                };
                assert_eq!(trial.check(&settings), Route::Small);
            }
        }
    }
}

/// Without a profile, most calls of a program go this way. `Trial::check` runs it wherever it applies.
#[test]
fn small_products_of_one_kind_take_the_shortcut() {
    let forms = [
        0,
        Form::ALLOCATE,
        Form::TRANSPOSE_X,
        Form::TRANSPOSE_Y,
        Form::MAY_OVERLAP,
    ];
    for (settings, kinds) in engines_and_pairs() {
        for (shape, is_small) in [
            ([4; 3], true),
            ([1, 9, 7], true),
            ([300, 70, 1], true),
            ([3, 0, 3], false),
            ([3071, 2, 2], true),
            ([40, 1, 298], true),
            ([40, 130, 41], false),
            ([3072, 2, 2], false),
        ] {
            for (form, as_vector) in forms.into_iter().zip([true, false].into_iter().cycle()) {
                let as_vector = as_vector && form != Form::TRANSPOSE_Y;
                let trial = Trial {
                    as_vector,
                    ..Trial::plain(kinds, shape, form)
                };
                assert_eq!(
                    trial.check_shortcut(&settings),
                    is_small && kinds[0] == kinds[1],
                    "{trial:?}"
                );
                assert!(!trial.check_shortcut(&loops()));
            }
        }
    }
}

/// `c = matmul(a, c)`, by the shortcut while the result is small, and by the dispatcher at any size.
#[test]
fn a_result_may_be_an_operand() {
    let settings = engines(1).last().unwrap();
    for kind in BLAS_KINDS {
        for (m, n, is_small) in [(3, 1, true), (5, 7, true), (60, 40, false), (140, 9, false)] {
            let trial = Trial {
                overwrites_y: true,
                ..Trial::plain([kind; 2], [m, m, n], Form::MAY_OVERLAP)
            };
            assert_eq!(trial.check_shortcut(&settings), is_small);
            assert!(trial.check(&settings).name().starts_with("native/"));
        }
    }
}

/// An operand that needs converting is packed, and at this length it takes many pieces.
#[test]
fn a_long_vector_of_another_kind_is_converted_in_pieces() {
    let settings = engines(2).last().unwrap();
    for (kinds, m) in [
        ([Kind::Real8, Kind::Real4], 3),
        ([Kind::Complex8, Kind::Integer4], 1),
        ([Kind::Integer8, Kind::Integer1], 2),
    ] {
        for mut trial in [
            Trial::plain(kinds, [m, 900_000, 1], 0),
            Trial::plain([kinds[1], kinds[0]], [1, 900_000, m], Form::TRANSPOSE_Y),
        ] {
            trial.as_vector = true;
            assert_eq!(trial.check(&settings), Route::Vector);
        }
    }
}

/// A product of one column, against each guard page, and with `padding` between the lines.
fn check_vector(trial: Trial, padding: usize, settings: &Settings) {
    let route = if trial.shape[0] > 128 {
        Route::Vector
    } else {
        Route::Small
    };
    for (at_end, padding) in [(false, 0), (true, 0), (true, padding)] {
        let layouts = [Layout {
            at_end,
            padding,
            ..Layout::default()
        }; 3];
        assert_eq!(Trial { layouts, ..trial }.check(settings), route);
    }
}

/// Every depth of the column and chained tiles, alone and repeated, at every alignment and raggedness.
#[test]
fn every_vector_tile_is_right() {
    for (settings, kinds) in engines_and_pairs() {
        let size = kinds[0].size();
        let short = [1, 2, 3, 5, 16 / size + 1, 48 / size, 100 / size, 190 / size];
        let long = [1024, 1024 + size, 1040, 1088 - size].map(|bytes| bytes / size);
        for (m, k) in short
            .into_iter()
            .chain(long)
            .flat_map(|m| (1..=9).chain(23..=27).map(move |k| (m, k)))
        {
            // Whole registers from column to column, with an end that moves the start off their boundary.
            let padding = (m * size).next_multiple_of(64) / size - m;
            check_vector(Trial::plain(kinds, [m, k, 1], 0), padding, &settings);
        }
    }
}

/// Every depth of the tiles for short rows, whose patches come closest to a guard page.
#[test]
fn every_short_row_is_right() {
    use Kind::*;
    let kinds = [Real4, Real8, Integer1, Integer2, Integer4, Integer8];
    for (settings, kind) in engines(2).flat_map(|settings| kinds.map(|kind| (settings, kind))) {
        // Narrow types need a whole register, and the rows that its patches read beyond it.
        let heights = match kind.size() {
            size @ ..=2 => 64 / size..=64 / size + 9,
            _ => 2..=35,
        };
        let deepest = if kind.size() == 1 { 16 } else { 9 };
        let small = heights
            .chain([137])
            .flat_map(|m| (1..=deepest).map(move |k| (m, k)));
        for (m, k) in small.chain([(90_001, 3)]) {
            check_vector(
                Trial::plain([kind; 2], [m, k, 1], Form::TRANSPOSE_X),
                1,
                &settings,
            );
        }
    }
}

/// Patches, bands and panels that end on each side of every edge, from dense columns and dense rows.
#[test]
fn every_packed_edge_is_right() {
    for (settings, kinds) in engines_and_pairs() {
        let size = kinds[0].size();
        let around = |edges: &'static [usize]| {
            edges
                .iter()
                .flat_map(move |bytes| [bytes / size, bytes / size + 1])
        };
        for m in around(&[16, 32, 64, 96, 128, 192, 256, 320, 784]) {
            for (k, form) in around(&[16, 80]).zip([
                0,
                Form::TRANSPOSE_X,
                Form::TRANSPOSE_X,
                Form::TRANSPOSE_X | Form::TRANSPOSE_Y,
            ]) {
                // The second has too many elements to go without a plan.
                for n in [5, 129.max(12_289 / (m + k) + 1)] {
                    assert_ne!(
                        Trial::plain(kinds, [m, k, n], form).check(&settings).name(),
                        "loops"
                    );
                }
            }
        }
    }
}

/// Extents past each cache block, with and without threads. Few trials: each is a long product.
#[test]
fn blocks_and_threads_are_right() {
    let shapes = [
        [600, 530, 37],
        [40, 1100, 300],
        [150, 5, 3000],
        [5, 9000, 3],
        [70_000, 9, 2],
        [3, 40, 30_000],
        [1500, 700, 1],
        [1, 700, 1500],
        [700, 2, 900],
        [40, 260, 1200],
        [1024, 90, 7],
        [900, 150, 20],
        [9, 1100, 1100],
        [5, 70_000, 1],
    ];
    let kinds: Vec<_> = kernel_pairs()
        .into_iter()
        .chain([
            [Kind::Real2; 2],
            [Kind::Integer4, Kind::Real8],
            [Kind::Complex3, Kind::Real2],
        ])
        .collect();
    let mut runner = proptest::test_runner::TestRunner::deterministic();
    let rounds = (ProptestConfig::default().cases / 128).max(1);
    for settings in engines(3) {
        for shape in (0..rounds).flat_map(|_| shapes) {
            let trial = proptest::strategy::ValueTree::current(
                &trials(select(kinds.clone()), Just(shape))
                    .new_tree(&mut runner)
                    .unwrap(),
            );
            assert!(matches!(
                trial.check(&settings),
                Route::Packed | Route::Skinny | Route::Vector
            ));
        }
    }
}
