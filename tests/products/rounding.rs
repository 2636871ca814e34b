//! Inexact data: the accuracy contract, the same bits from any number of threads, and IEEE flags.

use crate::engines;
use crate::numbers::Numbers;
use crate::trial::BLAS_KINDS;
use crate::trial::guarded::Layout;
use crate::trial::reference::Random;
use fmatmul::internals::float_env::Flags;
use fmatmul::internals::{Backend, Kind, Product, Scale, Settings, Tuning, Update, multiply};

/// Small, vector, skinny and packed shapes, with ragged edges. The last is cut along its inner extent.
const SHAPES: [[usize; 3]; 23] = [
    [1, 1, 1],
    [2, 2, 2],
    [3, 5, 3],
    [15, 3, 6],
    [7, 9, 1],
    [3, 41, 1],
    [1, 13, 6],
    [13, 33, 7],
    [37, 41, 29],
    [14, 15, 5],
    [9, 301, 7],
    [5, 301, 1],
    [41, 3, 1],
    [90_001, 3, 1],
    [20_001, 3, 3],
    [3, 3, 40_001],
    [73, 6001, 1],
    [901, 703, 1],
    [1, 903, 701],
    [2001, 150, 5],
    [3, 1501, 501],
    [171, 301, 133],
    [30, 3001, 20],
];

fn cases() -> impl Iterator<Item = (Kind, [usize; 3], bool)> {
    BLAS_KINDS.into_iter().flat_map(|kind| {
        SHAPES
            .into_iter()
            .flat_map(move |shape| [false, true].map(|t| (kind, shape, t)))
    })
}

#[test]
fn results_meet_the_bound_and_ignore_the_thread_count() {
    // Whole numbers that fill the mantissa: products round, and an i128 holds the exact sum.
    for (kind, [m, k, n], transposed) in cases() {
        let digits = if kind.part() == Kind::Real4 { 24 } else { 53 };
        let mut random = Random(m as u64);
        let mut part = || (random.next() as i64 >> (63 - digits)) as f64;
        let (mut a, mut b) = (
            Numbers::new(kind, [m, k], transposed, &mut part),
            Numbers::new(kind, [k, n], false, &mut part),
        );
        for settings in engines(1) {
            let (c, _) = a.times(&b, &settings);
            for threads in [2, 3, 7] {
                assert!(
                    a.times(
                        &b,
                        &Settings {
                            threads: Some(threads),
                            ..settings
                        }
                    )
                    .0 == c,
                    "{kind} {m}x{k}x{n}, {threads} threads"
                );
            }
            for at in (0..m * n).step_by(m * n / 50 + 1) {
                let (mut exact, mut scale) = ([0i128; 2], 0.0);
                for l in 0..k {
                    let (x, y) = (a.get(at % m, l), b.get(l, at / m));
                    scale += x[0].hypot(x[1]) * y[0].hypot(y[1]);
                    let (x, y) = (x.map(|x| x as i128), y.map(|y| y as i128));
                    exact = [
                        exact[0] + x[0] * y[0] - x[1] * y[1],
                        exact[1] + x[0] * y[1] + x[1] * y[0],
                    ];
                }
                let bound = (k + 2) as f64 * 0.5f64.powi(digits) * scale;
                assert!(
                    (0..2).all(|p| (c[at][p] as i128 - exact[p]).abs() as f64 <= bound),
                    "{kind} {m}x{k}x{n} at {at}"
                );
            }
        }
    }
}

/// The engine aligns its loads of long columns, and that must not reorder a sum.
#[test]
fn results_ignore_alignment() {
    for (settings, kind) in engines(1).flat_map(|settings| BLAS_KINDS.map(|kind| (settings, kind)))
    {
        for (m, n) in (593..608).step_by(2).flat_map(|m| [(m, 1), (m, 5)]) {
            let [aligned, skewed] = [false, true].map(|at_end| {
                let mut random = Random(m as u64);
                let mut part = || random.next() as i64 as f64 / 2f64.powi(63);
                let layout = Layout {
                    at_end,
                    padding: 624 - m,
                    ..Layout::default()
                };
                let a = Numbers::laid_out(kind, [m, 37], layout, &mut part);
                assert_eq!(a.array.base.addr().is_multiple_of(32), !at_end);
                a.times(&Numbers::new(kind, [37, n], false, part), &settings)
                    .0
            });
            assert!(aligned == skewed, "{kind} {m}x37x{n} on {}", settings.isa);
        }
    }
}

/// Some tiles start with a plain multiplication, which gives −0 where a sum from zero gives +0.
#[test]
fn a_sum_of_negative_zeros_is_positive() {
    let is_real = |(kind, ..): &(Kind, _, _)| !kind.is_complex();
    let shallow = BLAS_KINDS.map(|kind| (kind, [301, 1, 301], false));
    for (kind, [m, k, n], transposed) in cases().chain(shallow).filter(is_real) {
        let a = Numbers::new(kind, [m, k], transposed, || -2.0);
        let b = Numbers::new(kind, [k, n], false, || 0.0);
        for settings in engines(1) {
            let (c, _) = a.times(&b, &settings);
            let is_positive = c.iter().all(|x| x[0].to_bits() == 0);
            assert!(is_positive, "{kind} {m}x{k}x{n} on {}", settings.isa);
        }
    }
}

/// A single term that underflows shows by its sign which kind of tile computed it.
#[test]
fn the_sign_of_an_underflow_ignores_alignment_and_the_thread_count() {
    let tuning = &*Box::leak(Box::new(Tuning {
        cost_per_thread: 1,
        ..*Settings::default().tuning
    }));
    for (kind, tiny) in [(Kind::Real4, 1e-30), (Kind::Real8, 1e-200)] {
        for (settings, m) in engines(1).flat_map(|all| (4001..4016).map(move |m| (all, m))) {
            let b = Numbers::new(kind, [1, 37], false, || tiny);
            let signs = |at_end, threads| {
                let layout = Layout {
                    at_end,
                    padding: 4032 - m,
                    ..Layout::default()
                };
                let settings = Settings {
                    threads: Some(threads),
                    tuning,
                    ..settings
                };
                let (c, _) = Numbers::laid_out(kind, [m, 1], layout, || -tiny).times(&b, &settings);
                c.iter().map(|x| x[0].to_bits()).collect::<Vec<_>>()
            };
            let usual = signs(false, 1);
            let is_same = signs(true, 1) == usual && signs(true, 3) == usual;
            assert!(is_same, "{kind} {m} rows on {}", settings.isa);
        }
    }
}

#[test]
fn only_true_flags_are_raised() {
    let loops = Settings {
        backend: Backend::Loops,
        ..Settings::default()
    };
    let is_harmless = |flags: Flags| flags == flags.without_overflow_and_invalid();
    for settings in engines(3).chain([loops]) {
        for (kind, [m, k, n], transposed) in cases()
            .filter(|(_, [m, k, n], _)| settings.backend != Backend::Loops || m * k * n < 50_000)
        {
            let what = format!(
                "{kind} {m}x{k}x{n} {transposed} on {} {:?}",
                settings.isa, settings.backend
            );
            let (mut a, mut b) = (
                Numbers::new(kind, [m, k], transposed, || 2.0),
                Numbers::new(kind, [k, n], false, || 3.0),
            );
            // Padding would multiply these by zero. The other part is finite, so no Inf meets -Inf.
            for (in_a, l) in [(true, 0), (true, k - 1), (false, 0), (false, k - 1)] {
                let (operand, i, j, usual) = if in_a {
                    (&mut a, m - 1, l, 2.0)
                } else {
                    (&mut b, l, n - 1, 3.0)
                };
                operand.set(i, j, [f64::INFINITY, usual]);
                let (c, flags) = a.times(&b, &settings);
                assert!(
                    is_harmless(flags) && c[m * n - 1][0] == f64::INFINITY,
                    "{what}: {flags:?}"
                );
                if in_a { &mut a } else { &mut b }.set(i, j, [usual; 2]);
            }
            let huge = if kind.part() == Kind::Real4 {
                1e30
            } else {
                1e200
            };
            a.set(m - 1, k - 1, [huge, 0.0]);
            b.set(k - 1, n - 1, [huge, 0.0]);
            assert!(
                !is_harmless(a.times(&b, &settings).1),
                "{what}: overflow was lost"
            );
        }
    }
}

/// Matrices with a stride or of a lower kind, which few columns read in place.
#[test]
fn reading_in_place_raises_no_false_flag_and_ignores_the_thread_count() {
    use Kind::*;
    let tuning = &*Box::leak(Box::new(Tuning {
        cost_per_thread: 1,
        ..*Settings::default().tuning
    }));
    let shapes = [
        [1, 37, 1],
        [3, 301, 2],
        [7, 3, 1],
        [21, 19, 1],
        [203, 331, 1],
        [141, 9, 3],
    ];
    for (kinds, gap) in [
        ([Real4; 2], 4),
        ([Complex8; 2], 16),
        ([Real4, Real8], 0),
        ([Real4, Real8], 4),
    ] {
        for ([m, k, n], row_major) in shapes
            .into_iter()
            .flat_map(|shape| [(shape, false), (shape, true)])
        {
            let mut random = Random(m as u64);
            let mut part = || 1.0 + random.next() as f64 / 2f64.powi(64);
            let layout = Layout {
                gap,
                row_major,
                ..Layout::default()
            };
            let mut a = Numbers::laid_out(kinds[0], [m, k], layout, &mut part);
            let mut b = Numbers::new(kinds[1], [k, n], false, &mut part);
            let what = format!("{kinds:?} {m}x{k}x{n} {layout:?}");
            for settings in engines(1).map(|settings| Settings { tuning, ..settings }) {
                let shared = Settings {
                    threads: Some(3),
                    ..settings
                };
                assert!(a.times(&b, &settings).0 == a.times(&b, &shared).0, "{what}");
            }
            // Every lane that overlaps another, or is cleared, meets one of these.
            for l in (k.saturating_sub(17)..k).filter(|_| !kinds[0].is_complex()) {
                a.set(m - 1, l, [f64::INFINITY; 2]);
                b.set(l, n - 1, [f64::INFINITY; 2]);
            }
            for settings in engines(1) {
                let (_, flags) = a.times(&b, &settings);
                assert!(flags == flags.without_overflow_and_invalid(), "{what}");
            }
        }
    }
}

/// `c ← α·a·b + β·c` in real(8) or complex(8), from matrices of one value each but for `c`'s and `a`'s
/// last elements. Returns the first and the last element of the result, and the flags.
fn updated(
    (kind, [m, k, n], transposed): (Kind, [usize; 3], bool),
    [alpha, beta]: [Option<f64>; 2],
    [last_of_a, last_of_c]: [f64; 2],
    settings: &Settings,
) -> ([f64; 2], Flags) {
    let mut a = Numbers::new(kind, [m, k], transposed, || 2.0);
    let b = Numbers::new(kind, [k, n], false, || 3.0);
    let mut c = Numbers::new(kind, [m, n], false, || 5.0);
    a.set(m - 1, k - 1, [last_of_a, 2.0]);
    c.set(m - 1, n - 1, [last_of_c, 5.0]);
    let scale = |x: Option<f64>| x.map_or(Scale::MinusOne, |x| Scale::By([x.to_bits().into(), 0]));
    let update = Update::from(Product::new(c.view(), a.view(), b.view()))
        .scaled(scale(alpha))
        .plus(scale(beta), c.view());
    Flags::NONE.install();
    multiply(&update, settings);
    let flags = Flags::current();
    ([c.get(0, 0)[0], c.get(m - 1, n - 1)[0]], flags)
}

#[test]
fn an_update_has_fortrans_arithmetic() {
    const INF: f64 = f64::INFINITY;
    let is_harmless = |flags: Flags| flags == flags.without_overflow_and_invalid();
    let has_rows =
        |&(kind, [m, ..], _): &(Kind, [usize; 3], bool)| kind.part() == Kind::Real8 && m > 1;
    for settings in engines(3) {
        for case in cases()
            .filter(has_rows)
            .filter(|case| case.1.iter().product::<usize>() < 700_000)
        {
            let what = format!("{case:?} on {}", settings.isa);
            let sum = if case.0.is_complex() {
                0.0
            } else {
                6.0 * case.1[1] as f64
            };
            // A zero factor keeps the NaN, or makes one of the infinity.
            let ([first, last], flags) =
                updated(case, [Some(2.0), Some(0.0)], [2.0, INF], &settings);
            assert!(
                first == 2.0 * sum && last.is_nan() && !is_harmless(flags),
                "{what}"
            );
            let ([first, last], _) =
                updated(case, [Some(0.0), Some(3.0)], [f64::NAN, 5.0], &settings);
            assert!(first == 15.0 && last.is_nan(), "{what}");
            // Negating multiplies nothing, so a complex infinity meets no zero.
            for specials in [[INF, 5.0], [2.0, INF]] {
                let (values, flags) = updated(case, [None, None], specials, &settings);
                assert!(
                    values == [-sum - 5.0, -INF] && is_harmless(flags),
                    "{what}: {values:?}"
                );
            }
        }
        // The last pass sums to a negative number, and the first to a larger positive one.
        let deep = (Kind::Real8, [40, 3000, 40], false);
        let (values, flags) = updated(deep, [Some(INF), None], [-2000.0, 5.0], &settings);
        assert!(values == [INF; 2] && is_harmless(flags), "{values:?}");
    }
}
