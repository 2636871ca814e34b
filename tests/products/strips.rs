//! Small products in strip tiles or through a transposed copy, and deep ones that need no plan.

use crate::held::SCALED;
use crate::numbers::Numbers;
use crate::trial::guarded::Layout;
use crate::trial::reference::Random;
use crate::trial::{BLAS_KINDS, Trial};
use crate::{engines, intel_engines, register_bytes};
use fmatmul::internals::{CpuFamily, Form, Kind, Settings, Shortcuts, Tuning, TypedCall};

/// Those of 256 bits with the thresholds of Zen 3, but for the limit of strips.
fn narrow_strip_engines(whole_strips_below_terms: usize) -> impl Iterator<Item = Settings> {
    let tuning = &*Box::leak(Box::new(Tuning {
        whole_strips_below_terms,
        ..*CpuFamily::Zen2And3.tuning()
    }));
    let narrow = engines(1).filter(|settings| register_bytes(settings) == 32);
    narrow.map(move |settings| Settings { tuning, ..settings })
}

/// Every height and width, in one strip and in several, against each guard page in turn.
#[test]
fn every_strip_tile_is_right() {
    for settings in intel_engines().chain(narrow_strip_engines(usize::MAX)) {
        for kind in BLAS_KINDS {
            let lanes = register_bytes(&settings) / kind.size();
            let ends = (1..=8).flat_map(|height| {
                [1, 3.min(lanes), lanes].map(|last| (height - 1) * lanes + last)
            });
            for m in ends.chain([lanes - 1]).filter(|&m| 2 * m > lanes && m > 1) {
                for n in (2..=10).chain([17, 26]) {
                    for (k, form, statement) in [
                        (17, 0, None),
                        (27, 0, Some(SCALED)),
                        (18, Form::TRANSPOSE_Y, None),
                    ] {
                        let layout = Layout {
                            at_end: (m + n + k) % 2 == 0,
                            padding: n % 3 / 2,
                            ..Layout::default()
                        };
                        let trial = Trial {
                            layouts: [layout; 3],
                            statement,
                            ..Trial::plain([kind; 2], [m, k, n], form)
                        };
                        assert_eq!(trial.check_typed(&settings), "dense", "{trial:?}");
                    }
                }
            }
        }
    }
}

/// Only a strip tile ignores `unfused_start_below_depth`, which the sign of a single underflow shows.
#[test]
fn the_tuning_decides_whether_strips_are_used() {
    for settings in intel_engines() {
        for (m, terms) in [40, 100].into_iter().flat_map(|m| [(m, 1), (m, 1000)]) {
            let tuning = Box::leak(Box::new(Tuning {
                unfused_start_below_depth: 2,
                whole_strips_below_terms: terms,
                ..*settings.tuning
            }));
            let a = Numbers::new(Kind::Real8, [m, 1], false, || -1e-200);
            let b = Numbers::new(Kind::Real8, [1, 3], false, || 1e-200);
            let (c, _) = a.times(&b, &Settings { tuning, ..settings });
            assert_eq!(c[0][0].is_sign_negative(), terms > 1, "{m} rows");
        }
    }
}

/// Without strips, dot tiles take a lone last row, and add its terms in another order.
#[test]
fn narrow_strips_take_every_row_alike() {
    for kind in BLAS_KINDS {
        for (terms, are_alike) in [(1, false), (usize::MAX, true)] {
            for (settings, registers) in
                narrow_strip_engines(terms).flat_map(|all| [(all, 2), (all, 4)])
            {
                let ([m, k, n], mut random) =
                    ([registers * 32 / kind.size() + 1, 30, 30], Random(3));
                let mut a = Numbers::new(kind, [m, k], false, || {
                    1.0 + random.next() as f64 / 2f64.powi(64)
                });
                let b = Numbers::new(kind, [k, n], false, || {
                    1.0 + random.next() as f64 / 2f64.powi(64)
                });
                for l in 0..k {
                    let first = a.get(0, l);
                    a.set(m - 1, l, first);
                }
                let (c, _) = a.times(&b, &settings);
                assert_eq!(
                    c.chunks(m).all(|column| column[0] == column[m - 1]),
                    are_alike,
                    "{kind} {m}"
                );
            }
        }
    }
}

/// Every packer's register, ragged or not, with a held tile after it and without.
#[test]
fn a_transposed_copy_is_right() {
    let engines = engines(1).chain(intel_engines());
    for (settings, kind) in engines.flat_map(|all| BLAS_KINDS.map(|kind| (all, kind))) {
        for (m, k) in (4..=35).flat_map(|m| [(m, 9), (m, 11), (m, 17)]) {
            for statement in [None, Some(SCALED)] {
                let layout = Layout {
                    at_end: (m + k) % 2 == 0,
                    padding: m % 3 / 2,
                    ..Layout::default()
                };
                let trial = Trial {
                    layouts: [layout; 3],
                    statement,
                    ..Trial::plain([kind; 2], [m, k, 15], Form::TRANSPOSE_X)
                };
                assert_eq!(trial.check_typed(&settings), "transposed", "{trial:?}");
                assert!(trial.check_shortcut(&settings), "{trial:?}");
            }
        }
    }
}

/// On each side of the unrolled loop's edge, and of the stack's.
#[test]
fn deep_products_with_a_tiny_result_are_right() {
    let kinds = BLAS_KINDS
        .into_iter()
        .chain([Kind::Integer1, Kind::Integer8, Kind::Integer16]);
    for (settings, kind) in engines(1).flat_map(|all| kinds.clone().map(move |kind| (all, kind))) {
        for shape in [
            [2, 5003, 2],
            [7, 135, 5],
            [8, 136, 8],
            [13, 700, 6],
            [16, 257, 7],
            [25, 129, 25],
        ] {
            for form in [
                0,
                Form::TRANSPOSE_X,
                Form::TRANSPOSE_Y,
                Form::TRANSPOSE_X | Form::TRANSPOSE_Y,
            ] {
                let trial = Trial::plain([kind; 2], shape, form);
                // The descriptor door has no shortcut for two transposes.
                let has_shortcut = form != Form::TRANSPOSE_X | Form::TRANSPOSE_Y;
                assert_eq!(trial.check_shortcut(&settings), has_shortcut, "{trial:?}");
                trial.check(&settings);
            }
        }
    }
}

/// A profile, or a caller without the wrapper, takes another way than a typed call does.
#[test]
fn the_dense_way_gives_the_bits_of_the_general_one() {
    let shapes = [
        [9, 64, 8],
        [17, 70, 5],
        [24, 12, 6],
        [12, 7, 4],
        [20, 15, 8],
        [19, 19, 19],
        [17, 200, 4],
    ];
    for (settings, family) in engines(1).flat_map(|all| CpuFamily::ALL.map(|family| (all, family)))
    {
        let settings = Settings {
            tuning: family.tuning(),
            ..settings
        };
        for (kind, [m, k, n]) in BLAS_KINDS
            .into_iter()
            .flat_map(|kind| shapes.map(|shape| (kind, shape)))
        {
            let mut random = Random(k as u64);
            let [a, b, mut c] = [[m, k], [k, n], [m, n]].map(|shape| {
                Numbers::new(kind, shape, false, || {
                    random.next() as i64 as f64 / 2f64.powi(63)
                })
            });
            let size = kind.size();
            let record = [m, k, n, size, m * size, size, k * size, size, m * size, 0];
            let places = [&c, &a, &b].map(|numbers| numbers.array.base);
            // SAFETY: the record describes the arrays.
            let call = unsafe {
                TypedCall::new(kind, places, record.as_ptr().cast(), std::ptr::null(), 1)
            };
            let shortcuts = Shortcuts::under(&settings).unwrap();
            (call
                .try_held(shortcuts, true)
                .or_else(|| call.try_dense(shortcuts, true)))
            .unwrap();
            let typed = Vec::from_iter((0..m * n).map(|at| c.get(at % m, at / m)));
            let is_same = typed == a.times(&b, &settings).0;
            assert!(
                is_same,
                "{kind} {m}x{k}x{n} on {}, {family:?}",
                settings.isa
            );
        }
    }
}
