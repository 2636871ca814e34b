//! The 256-bit tiles that multiply a whole matrix by a vector in one call.

use crate::held::SCALED;
use crate::numbers::Numbers;
use crate::trial::guarded::Layout;
use crate::trial::reference::Random;
use crate::trial::{BLAS_KINDS, Trial};
use crate::{engines, register_bytes};
use fmatmul::internals::float_env::Flags;
use fmatmul::internals::{Form, Kind, Settings, Tuning};

const REGISTER: usize = 32;
/// Where `malloc` may start an array.
const HALF_OFF: usize = 16;

fn engines_and_kinds() -> impl Iterator<Item = (Settings, Kind)> {
    let suited = engines(1).filter(|settings| register_bytes(settings) == REGISTER);
    suited.flat_map(|settings| BLAS_KINDS.map(|kind| (settings, kind)))
}

/// Against each guard page, and half a register from it; with columns that are all aligned alike, and that are not.
fn check(settings: &Settings, kind: Kind, [m, k]: [usize; 2], form: i32) {
    for (inset, padding) in [
        (0, 0),
        (HALF_OFF, 0),
        (HALF_OFF, REGISTER / kind.size()),
        (HALF_OFF, 1),
    ] {
        for (at_end, statement) in [(false, None), (true, Some(SCALED))] {
            let layout = Layout {
                at_end,
                inset,
                padding,
                ..Layout::default()
            };
            let trial = Trial {
                layouts: [layout; 3],
                statement,
                ..Trial::plain([kind; 2], [m, k, 1], form)
            };
            assert_eq!(trial.check_typed(settings), "vector", "{trial:?}");
        }
    }
}

#[test]
fn columns_of_every_height_are_right() {
    for (settings, kind) in engines_and_kinds() {
        let lanes = REGISTER / kind.size();
        for registers in (2..=22).chain([41, 60]) {
            for last in [1, lanes] {
                check(&settings, kind, [(registers - 1) * lanes + last, 17], 0);
            }
        }
    }
}

#[test]
fn rows_in_every_grouping_are_right() {
    for (settings, kind) in engines_and_kinds().filter(|(_, kind)| !kind.is_complex()) {
        for m in 4..=25 {
            for k in [17, 20, 40, 41 + m % 7] {
                check(&settings, kind, [m, k], Form::TRANSPOSE_X);
            }
        }
    }
}

/// Of inexact negative terms, each of about `-scale²`. Lines may have an infinity at either end.
fn bits_and_flags(
    settings: &Settings,
    kind: Kind,
    layout: Layout,
    scale: f64,
    has_infinities: bool,
) -> (Vec<[u64; 2]>, Flags) {
    let shape @ [m, k] = if layout.row_major {
        [21, 40]
    } else {
        [112, 32]
    };
    let mut random = Random(7);
    let mut part = || scale * (1.0 + random.next() as f64 / 2f64.powi(64));
    let mut a = Numbers::laid_out(kind, shape, layout, || -part());
    let b = Numbers::new(kind, [k, 1], false, part);
    for i in (0..m).filter(|_| has_infinities) {
        a.set(i, [0, k - 1, k / 2][i % 3], [f64::NEG_INFINITY, -1.0]);
    }
    let (c, flags) = a.times(&b, settings);
    (c.iter().map(|x| x.map(f64::to_bits)).collect(), flags)
}

fn layouts(kind: Kind) -> impl Iterator<Item = Layout> {
    let ways = [false, true]
        .into_iter()
        .filter(move |&by_rows| !by_rows || !kind.is_complex());
    ways.map(|row_major| Layout {
        row_major,
        ..Layout::default()
    })
}

#[test]
fn the_address_changes_no_bit_and_no_flag() {
    for (settings, kind) in engines_and_kinds() {
        let tiny = if kind.part() == Kind::Real4 {
            1e-30
        } else {
            1e-200
        };
        for layout in layouts(kind) {
            for (scale, has_infinities) in [(1.0, false), (tiny, false), (1.0, true)] {
                let [aligned, shifted] = [0, HALF_OFF].map(|inset| {
                    bits_and_flags(
                        &settings,
                        kind,
                        Layout { inset, ..layout },
                        scale,
                        has_infinities,
                    )
                });
                assert!(aligned == shifted, "{kind} of {scale}, {layout:?}");
            }
        }
    }
}

/// They add in another order than the tiles that they replace.
#[test]
fn the_tuning_decides_whether_they_are_used() {
    for (settings, kind) in engines_and_kinds() {
        for layout in layouts(kind) {
            let [never, usual, always] =
                [1, settings.tuning.whole_vector_bytes, usize::MAX].map(|whole_vector_bytes| {
                    let tuning = Box::leak(Box::new(Tuning {
                        whole_vector_bytes,
                        ..*settings.tuning
                    }));
                    bits_and_flags(&Settings { tuning, ..settings }, kind, layout, 1.0, false).0
                });
            assert!(never != always && usual == always, "{kind}, {layout:?}");
        }
    }
}
