//! The dot tiles that align their loads. A unit test in `dots.rs` says which rows they take.

use crate::held::SCALED;
use crate::intel_engines;
use crate::numbers::Numbers;
use crate::trial::guarded::Layout;
use crate::trial::reference::Random;
use crate::trial::{BLAS_KINDS, Trial};
use fmatmul::internals::{Form, Kind, Settings, Tuning};

/// Rows for one tile and for several, at every raggedness and start, against each guard page.
fn cases() -> impl Iterator<Item = (Settings, Kind, [usize; 2], Layout)> {
    let engines = intel_engines().flat_map(|all| BLAS_KINDS.map(|kind| (all, kind)));
    engines.flat_map(|(settings, kind)| {
        let lanes = 64 / kind.size();
        (8 * lanes..=9 * lanes).flat_map(move |k| {
            let to_whole_lines = k.next_multiple_of(lanes) - k;
            [
                (8, to_whole_lines, true),
                (19, to_whole_lines, false),
                (8 * lanes + 3, 0, k % 2 == 0),
            ]
            .map(|(m, padding, at_end)| {
                let layout = Layout {
                    at_end,
                    padding,
                    ..Layout::default()
                };
                (settings, kind, [m, k], layout)
            })
        })
    })
}

#[test]
fn aligned_rows_are_right() {
    for (settings, kind, [m, k], layout) in cases() {
        let trial = Trial {
            layouts: [layout; 3],
            statement: (k % 3 == 0).then_some(SCALED),
            ..Trial::plain([kind; 2], [m, k, 1], Form::TRANSPOSE_X)
        };
        assert_eq!(trial.check_typed(&settings), "vector", "{trial:?}");
    }
}

/// With inexact values, with terms that underflow to a negative zero, and with infinities in cleared lanes.
#[test]
fn aligning_changes_no_bit_and_no_flag() {
    for (settings, kind, [m, k], layout) in cases() {
        let tuning = Box::leak(Box::new(Tuning {
            aligned_row_bytes: usize::MAX,
            half_width_real_below_bytes: 1,
            ..*settings.tuning
        }));
        let tiny = if kind.part() == Kind::Real4 {
            1e-30
        } else {
            1e-200
        };
        for (scale, has_infinities) in [(1.0, false), (tiny, false), (1.0, true)] {
            let mut random = Random(k as u64);
            let mut part = || scale * (1.0 + random.next() as f64 / 2f64.powi(64));
            let by_rows = Layout {
                row_major: true,
                ..layout
            };
            let mut a = Numbers::laid_out(kind, [m, k], by_rows, || -part());
            let b = Numbers::new(kind, [k, 1], false, part);
            for i in (0..m).filter(|_| has_infinities) {
                a.set(
                    i,
                    if i % 2 == 0 { i / 2 } else { k - 1 - i / 2 },
                    [f64::NEG_INFINITY, -1.0],
                );
            }
            let [aligned, plain] = [settings, Settings { tuning, ..settings }].map(|settings| {
                let (c, flags) = a.times(&b, &settings);
                (Vec::from_iter(c.iter().map(|x| x.map(f64::to_bits))), flags)
            });
            assert!(
                aligned == plain,
                "{kind} {m}x{k} of {scale} on {}",
                settings.isa
            );
        }
    }
}
