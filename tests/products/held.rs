//! The tiles that hold all of a tiny `a` in registers, through the door that wrapped programs use.

use crate::trial::guarded::Layout;
use crate::trial::statement::{Added, Statement};
use crate::trial::{BLAS_KINDS, Trial};
use crate::{engines, register_bytes};
use fmatmul::internals::{Form, Kind, Settings, Tuning};

fn holding_engines() -> impl Iterator<Item = Settings> {
    engines(1).filter(|settings| settings.isa.to_string() != "sse2")
}

pub const SCALED: Statement = Statement {
    conjugates: [true, false],
    scaled: [true, true],
    negated: [false, true],
    added: Added::Result,
};

/// Every height and depth in each form, against each guard page in turn.
#[test]
fn every_held_tile_is_right() {
    for (settings, kind) in holding_engines().flat_map(|all| BLAS_KINDS.map(|kind| (all, kind))) {
        let register_rows = register_bytes(&settings) / kind.size();
        let most = (4 * register_rows).min(32);
        for (m, k) in (2..=most + 1).flat_map(|m| (1..=17).map(move |k| (m, k))) {
            let forms = [(0, None), (0, Some(SCALED)), (Form::TRANSPOSE_X, None)];
            for (turn, (form, statement)) in forms.into_iter().enumerate() {
                let layout = Layout {
                    at_end: (m + k + turn) % 2 == 0,
                    padding: k % 3 / 2,
                    ..Layout::default()
                };
                let trial = Trial {
                    layouts: [layout; 3],
                    statement,
                    ..Trial::plain([kind; 2], [m, k, 2], form)
                };
                let way = trial.check_typed(&settings);
                if m <= 2 * register_rows && k <= 8 {
                    assert_eq!(way, "held", "{trial:?}");
                } else if m > most || k > 16 {
                    let is_dense = form == 0 || k == 1 && layout.padding == 0;
                    assert_eq!(way, ["small", "dense"][usize::from(is_dense)], "{trial:?}");
                }
            }
        }
    }
}

/// `x = matmul(r, x)` needs no copy.
#[test]
fn a_held_tile_works_in_place() {
    for (settings, kind) in holding_engines().flat_map(|all| BLAS_KINDS.map(|kind| (all, kind))) {
        let most = (2 * register_bytes(&settings) / kind.size()).min(8);
        for (m, n) in (2..=most).flat_map(|m| [(m, 1), (m, 5)]) {
            let trial = Trial {
                overwrites_y: true,
                ..Trial::plain([kind; 2], [m, m, n], Form::MAY_OVERLAP)
            };
            assert_eq!(trial.check_typed(&settings), "held");
        }
    }
}

#[test]
fn what_no_tile_holds_takes_the_next_way() {
    let settings = engines(1).last().unwrap();
    for (shape, form, way) in [
        ([3, 3, 5000], 0, "small"),
        ([3, 3, 16_000], 0, "general"),
        ([6, 3000, 6], 0, "dense"),
        ([6, 3000, 6], Form::TRANSPOSE_X, "small"),
        ([6, 3000, 7], 0, "general"),
        ([6, 4000, 6], 0, "general"),
        ([1, 5, 1], 0, "vector"),
        ([70, 70, 1], 0, "vector"),
        ([70, 70, 1], Form::TRANSPOSE_X, "vector"),
        ([1, 70, 70], 0, "row"),
        ([1, 70, 70], Form::TRANSPOSE_Y, "row"),
        ([400, 400, 1], 0, "general"),
        ([4, 0, 4], 0, "general"),
        ([40, 40, 3], Form::MAY_OVERLAP, "small"),
        ([40, 40, 30], Form::MAY_OVERLAP, "general"),
    ] {
        let trial = Trial {
            overwrites_y: form == Form::MAY_OVERLAP,
            ..Trial::plain([Kind::Real8; 2], shape, form)
        };
        assert_eq!(trial.check_typed(&settings), way, "{shape:?}");
    }
}

/// Blocks of held tiles, whole strips and a last row by dot tiles, on each side of every register's edge.
#[test]
fn ragged_edges_are_right() {
    for (settings, kind) in engines(1).flat_map(|all| BLAS_KINDS.map(|kind| (all, kind))) {
        let lanes = register_bytes(&settings) / kind.size();
        let edges = (1..=14).map(|registers| registers * lanes);
        let rows = edges.flat_map(|edge| [edge, edge + 1, edge + 2]);
        for m in rows.filter(|m| (2..=128).contains(m)) {
            for (k, n) in [(3, 4), (2, 9), (7, 13), (10, 7), (16, 9), (41, 29)] {
                for statement in [None, Some(SCALED)] {
                    let trial = Trial {
                        statement,
                        ..Trial::plain([kind; 2], [m, k, n], 0)
                    };
                    let way = trial.check_typed(&settings);
                    assert!(matches!(way, "held" | "dense"), "{trial:?}");
                }
            }
        }
    }
}

/// Each kind of tile that a vector meets without a plan, on either side.
#[test]
fn the_ways_for_vectors_are_right() {
    let lengths = [2, 3, 9, 17, 33, 70, 131];
    for (settings, kind) in engines(1).flat_map(|all| BLAS_KINDS.map(|kind| (all, kind))) {
        for (m, k) in lengths.into_iter().flat_map(|m| lengths.map(|k| (m, k))) {
            for (shape, form, way) in [
                ([m, k, 1], 0, "vector"),
                ([m, k, 1], Form::TRANSPOSE_X, "vector"),
                ([1, k, m], 0, "row"),
                ([1, k, m], Form::TRANSPOSE_Y, "row"),
            ] {
                for statement in [None, Some(SCALED)] {
                    let trial = Trial {
                        statement,
                        ..Trial::plain([kind; 2], shape, form)
                    };
                    let taken = trial.check_typed(&settings);
                    let may_be_held = shape[0] > 1 && m <= 32 && k <= 16;
                    assert!(taken == way || may_be_held && taken == "held", "{trial:?}");
                }
            }
        }
    }
}

/// More columns than the typed door keeps for itself, which threads share.
#[test]
fn very_many_columns_pass_through_a_held_tile() {
    let tuning = &*Box::leak(Box::new(Tuning {
        cost_per_thread: 1,
        ..*Settings::default().tuning
    }));
    for (settings, kind) in engines(3).flat_map(|all| BLAS_KINDS.map(|kind| (all, kind))) {
        for (form, statement) in [(0, None), (0, Some(SCALED)), (Form::TRANSPOSE_X, None)] {
            let trial = Trial {
                statement,
                ..Trial::plain([kind; 2], [4, 5, 7001], form)
            };
            let way = trial.check_typed(&Settings { tuning, ..settings });
            assert_eq!(way, "general", "{trial:?}");
        }
    }
}
