//! The 256-bit tiles that multiply a whole matrix by a vector in one call, and the dot tiles that shift their loads.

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

fn with_room(settings: Settings, whole_vector_bytes: usize) -> Settings {
    let tuning = Box::leak(Box::new(Tuning {
        whole_vector_bytes,
        aligned_row_bytes: 1,
        ..*settings.tuning
    }));
    Settings { tuning, ..settings }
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
        let settings = with_room(settings, usize::MAX);
        for registers in (2..=23).chain([41, 64]) {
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
                for room in [1, usize::MAX] {
                    check(&with_room(settings, room), kind, [m, k], Form::TRANSPOSE_X);
                }
            }
        }
    }
}

/// Of inexact negative terms, each of about `-scale²`. Lines may have an infinity at either end.
fn bits_and_flags(
    settings: &Settings,
    kind: Kind,
    (shape, layout): ([usize; 2], Layout),
    scale: f64,
    has_infinities: bool,
) -> (Vec<[u64; 2]>, Flags) {
    let ([m, k], mut random) = (shape, Random(7));
    let mut part = || scale * (1.0 + random.next() as f64 / 2f64.powi(64));
    let mut a = Numbers::laid_out(kind, shape, layout, || -part());
    let b = Numbers::new(kind, [k, 1], false, part);
    for i in (0..m).filter(|_| has_infinities) {
        a.set(i, [0, k - 1, k / 2][i % 3], [f64::NEG_INFINITY, -1.0]);
    }
    let (c, flags) = a.times(&b, settings);
    (c.iter().map(|x| x.map(f64::to_bits)).collect(), flags)
}

/// Columns of so many registers, and for real kinds also rows.
fn matrices(kind: Kind, registers: &[usize]) -> Vec<([usize; 2], Layout)> {
    let by_rows = Layout {
        row_major: true,
        ..Layout::default()
    };
    let columns = registers
        .iter()
        .map(|count| ([count * REGISTER / kind.size(), 17], Layout::default()));
    columns
        .chain((!kind.is_complex()).then_some(([21, 40], by_rows)))
        .collect()
}

#[test]
fn the_address_changes_no_bit_and_no_flag() {
    for (settings, kind) in engines_and_kinds() {
        let tiny = if kind.part() == Kind::Real4 {
            1e-30
        } else {
            1e-200
        };
        for (shape, layout) in matrices(kind, &[5, 15, 17]) {
            for settings in [1, usize::MAX].map(|room| with_room(settings, room)) {
                for (scale, has_infinities) in [(1.0, false), (tiny, false), (1.0, true)] {
                    let [aligned, shifted] = [0, HALF_OFF].map(|inset| {
                        let matrix = (shape, Layout { inset, ..layout });
                        bits_and_flags(&settings, kind, matrix, scale, has_infinities)
                    });
                    assert!(aligned == shifted, "{kind} {shape:?} of {scale}");
                }
            }
        }
    }
}

/// They add in another order than the tiles that they replace.
#[test]
fn the_tuning_decides_whether_they_are_used() {
    for (settings, kind) in engines_and_kinds() {
        for matrix in matrices(kind, &[17]) {
            let [never, usual, always] = [
                with_room(settings, 1),
                settings,
                with_room(settings, usize::MAX),
            ]
            .map(|settings| bits_and_flags(&settings, kind, matrix, 1.0, false).0);
            assert!(never != always && usual == always, "{kind}, {matrix:?}");
        }
    }
}
