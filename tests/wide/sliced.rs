//! Sliced products against exact arithmetic, element by element.

use crate::arithmetic::observed;
use crate::exact::Exact;
use crate::seeded;
use crate::stored::{Layout, Stored, layouts};
use fastrand::Rng;
use fmatmul::internals::{self, Isa, Kind, Product, Route, Settings, loops, sliced};
use fmatmul::{Extended, Quad};
use proptest::prelude::*;
use rustc_apfloat::{Float, FloatConvert, Round, Status, ieee};

type Number = ieee::Quad;

const REALS: [Kind; 2] = [Kind::Real10, Kind::Real16];
const KINDS: [Kind; 4] = [Kind::Real10, Kind::Real16, Kind::Complex10, Kind::Complex16];
/// Large enough that slicing pays for every kind.
const SHAPE: [usize; 3] = [83, 48, 75];

/// A full significand of either sign, times a power of two up to `2^binades`.
fn random(rng: &mut Rng, binades: i32) -> Number {
    Number::from_bits(u128::from(rng.bool()) << 127 | 16383 << 112 | rng.u128(..1 << 112))
        .scalbn(rng.i32(0..=binades))
}

fn integer(value: usize) -> Number {
    Number::from_u128(value as u128).value
}

/// `value(row, col, part)` rounded to `kind`.
fn matrix(
    kind: Kind,
    shape: [usize; 2],
    layout: Layout,
    mut value: impl FnMut(usize, usize, usize) -> Number,
) -> Stored {
    let mut matrix = Stored::poisoned(kind, shape, layout);
    for [row, col] in matrix.indices() {
        for (part, bytes) in matrix
            .element_mut([row, col])
            .chunks_mut(kind.part().size())
            .enumerate()
        {
            fn store<F: Float>(rounded: F, bytes: &mut [u8]) {
                bytes[..F::BITS / 8]
                    .copy_from_slice(&rounded.to_bits().to_le_bytes()[..F::BITS / 8]);
            }
            let value = value(row, col, part);
            match kind.part() {
                Kind::Real8 => store::<ieee::Double>(value.convert(&mut false).value, bytes),
                Kind::Real10 => {
                    store::<ieee::X87DoubleExtended>(value.convert(&mut false).value, bytes)
                }
                _ => store(value, bytes),
            }
        }
    }
    matrix
}

/// The real and imaginary part.
fn parts(matrix: &Stored, index: [usize; 2]) -> [Quad; 2] {
    let mut parts =
        matrix
            .element(index)
            .chunks(matrix.kind.part().size())
            .map(|bytes| match matrix.kind.part() {
                Kind::Real8 => f64::from_le_bytes(bytes.try_into().unwrap()).into(),
                Kind::Real10 => {
                    Extended::from_bits(u128::from_le_bytes(bytes.try_into().unwrap())).into()
                }
                _ => Quad::from_bits(u128::from_le_bytes(bytes.try_into().unwrap())),
            });
    [(); 2].map(|()| parts.next().unwrap_or_default())
}

struct Case {
    a: Stored,
    b: Stored,
    layout: Layout,
}

/// What a product did. The counts are of elements.
#[derive(Debug)]
struct Outcome {
    sliced: usize,
    direct: usize,
    /// Among those checked.
    not_correctly_rounded: usize,
    status: Status,
}

impl Case {
    fn new(
        kind: Kind,
        [m, k, n]: [usize; 3],
        mut a: impl FnMut(&mut Rng, usize, usize) -> Number,
        mut b: impl FnMut(&mut Rng, usize, usize) -> Number,
    ) -> Self {
        let (rng, layout) = (&mut Rng::with_seed(7), Layout::default());
        let a = matrix(kind, [m, k], layout, |row, col, _| a(rng, row, col));
        Self {
            a,
            b: matrix(kind, [k, n], layout, |row, col, _| b(rng, row, col)),
            layout,
        }
    }

    fn run<R>(
        &mut self,
        rounding: Round,
        multiply: impl FnOnce(&Product) -> R,
    ) -> (Stored, R, Status) {
        let kind = self.a.kind.promote(self.b.kind).unwrap();
        let mut c = Stored::poisoned(kind, [self.a.shape[0], self.b.shape[1]], self.layout);
        let product = Product::new(c.view(), self.a.view(), self.b.view());
        let (result, status) = observed(rounding, || multiply(&product));
        (c, result, status)
    }

    /// The products that make one part of an element, unless an operand is not finite.
    fn terms(&self, [row, col]: [usize; 2], part: usize) -> Option<Vec<Exact>> {
        let mut terms = Vec::new();
        for inner in 0..self.a.shape[1] {
            let [x_re, x_im] = parts(&self.a, [row, inner]).map(Exact::of);
            let y = parts(&self.b, [inner, col]).map(Exact::of);
            let second = &x_im? * y[1 - part].as_ref()?;
            terms.extend([
                &x_re? * y[part].as_ref()?,
                if part == 0 { -second } else { second },
            ]);
        }
        terms.retain(|term| !term.is_zero());
        Some(terms)
    }

    /// Whether `value` meets the documented bound of the sliced route, and whether it is correctly rounded.
    fn judge(
        &self,
        index: [usize; 2],
        part: usize,
        value: Quad,
        precision: u32,
    ) -> Option<(bool, bool)> {
        let (value, terms) = (Exact::of(value)?, self.terms(index, part)?);
        let sum = terms
            .iter()
            .cloned()
            .fold(Exact::default(), |sum, term| sum + term);
        let magnitude = terms
            .iter()
            .cloned()
            .fold(Exact::default(), |sum, term| sum + term.abs());
        let bound = &(&magnitude * &Exact::new(terms.len(), -3) + value.clone().abs())
            * &Exact::new(1, -i64::from(precision));
        Some((
            value.clone().lies_within(bound, sum.clone()),
            value.lies_within(Exact::default(), sum.rounded(precision)),
        ))
    }

    /// Every element has the direct kernel's bits or meets the sliced bound, and so many meet it
    /// as were reported sliced. Large products are judged on a sample of their elements.
    fn check_on(&mut self, isa: Isa) -> Outcome {
        const TERMS_JUDGED: usize = 200_000;
        let nearest = Round::NearestTiesToEven;
        let (direct, (), direct_status) = self.run(nearest, loops::multiply);
        let (c, sliced, status) =
            self.run(nearest, |product| sliced::multiply(product, isa.into(), 1));
        let (threaded, _, threaded_status) =
            self.run(nearest, |product| sliced::multiply(product, isa.into(), 3));
        assert_eq!(
            (threaded_status, status - Status::INEXACT),
            (status, direct_status - Status::INEXACT)
        );

        let precision = if c.kind.part() == Kind::Real10 {
            64
        } else {
            113
        };
        let elements = c.shape[0] * c.shape[1];
        let (sample, mut rng) = (
            (elements * self.a.shape[1]).div_ceil(TERMS_JUDGED),
            Rng::with_seed(0),
        );
        let (mut outside_bound, mut not_correctly_rounded) = (0, 0);
        for index in c.indices() {
            let bits = |matrix| parts(matrix, index).map(Quad::to_bits);
            assert_eq!(bits(&c), bits(&threaded));
            if rng.usize(..sample) == 0 {
                let verdicts = [0, 1].map(|part| {
                    self.judge(index, part, parts(&c, index)[part], precision)
                        .unwrap_or_default()
                });
                let within_bound = verdicts[0].0 && verdicts[1].0;
                assert!(
                    within_bound || bits(&c) == bits(&direct),
                    "{index:?} of {}: {:?}",
                    c.kind,
                    parts(&c, index)
                );
                outside_bound += usize::from(!within_bound);
                not_correctly_rounded += usize::from(!(verdicts[0].1 && verdicts[1].1));
            }
        }
        assert!(outside_bound <= elements - sliced);
        c.assert_gaps_untouched();
        Outcome {
            sliced,
            direct: elements - sliced,
            not_correctly_rounded,
            status,
        }
    }

    fn check(&mut self) -> Outcome {
        self.check_on(Isa::best())
    }
}

fn ordinary(rng: &mut Rng, _: usize, _: usize) -> Number {
    random(rng, 3)
}

/// Too wide for the integers to hold exactly.
fn wide(rng: &mut Rng, _: usize, _: usize) -> Number {
    let value = random(rng, 3);
    if rng.u8(..10) == 0 {
        value.scalbn(-rng.i32(0..900))
    } else {
        value
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn any_shape_layout_kinds_and_range(
        [m, k, n] in [1..90usize, 1..90usize, 1..90usize],
        layouts in [layouts(), layouts(), layouts()],
        mut kinds in (prop::sample::select(&KINDS[..]), prop::sample::select([&KINDS[..], &[Kind::Real8, Kind::Complex8]].concat())),
        swapped: bool,
        binades in prop::array::uniform2(prop_oneof![0..20, 0..150, 0..600]),
        zeros in 0..10u8,
        isa in prop::sample::select(Isa::available().collect::<Vec<_>>()),
        seed: u64,
    ) {
        if swapped {
            kinds = (kinds.1, kinds.0);
        }
        let mut rng = Rng::with_seed(seed);
        let mut value = |binades| if rng.u8(..10) < zeros { Number::ZERO } else { random(&mut rng, binades) };
        let a = matrix(kinds.0, [m, k], layouts[0], |_, _, _| value(binades[0]));
        let b = matrix(kinds.1, [k, n], layouts[1], |_, _, _| value(binades[1]));
        Case { a, b, layout: layouts[2] }.check_on(isa);
    }
}

#[test]
fn ordinary_data_is_correctly_rounded_on_every_instruction_set() {
    for isa in Isa::available() {
        // Without AVX2, the x87 is as fast as slicing, so kind 10 is not asked.
        for (kind, shape) in [(Kind::Real16, SHAPE), (Kind::Complex16, [21, 40, 19])] {
            let outcome = Case::new(kind, shape, ordinary, ordinary).check_on(isa);
            assert_eq!(
                (
                    outcome.direct,
                    outcome.not_correctly_rounded,
                    outcome.status
                ),
                (0, 0, Status::INEXACT)
            );
        }
    }
}

#[test]
fn every_pair_of_real_and_complex_is_sliced() {
    for kinds in [
        [Kind::Real10, Kind::Complex10],
        [Kind::Complex8, Kind::Real16],
        [Kind::Complex16, Kind::Complex10],
    ] {
        let ([m, k, n], rng, layout) = (SHAPE, &mut Rng::with_seed(3), Layout::default());
        let [a, b] = [(kinds[0], [m, k]), (kinds[1], [k, n])]
            .map(|(kind, shape)| matrix(kind, shape, layout, |_, _, _| random(rng, 3)));
        let outcome = Case { a, b, layout }.check();
        assert_eq!((outcome.direct, outcome.not_correctly_rounded), (0, 0));
    }
}

#[test]
fn cancellation_leaves_the_small_term() {
    for kind in KINDS {
        // The terms cancel in pairs, but for the last.
        let paired = |line: usize, inner: usize| {
            random(&mut Rng::with_seed((line * 1000 + inner / 2) as u64), 3)
        };
        let b = |_: &mut Rng, inner, col| match paired(col + 100, inner) {
            value if inner == 48 => value.scalbn(-15),
            value if inner % 2 == 0 => -value,
            value => value,
        };
        let outcome = Case::new(kind, [83, 49, 75], |_, row, inner| paired(row, inner), b).check();
        assert_eq!((outcome.direct, outcome.not_correctly_rounded), (0, 0));
    }
}

#[test]
fn hilbert_matrices() {
    for kind in KINDS {
        let hilbert = |_: &mut Rng, row, col| (integer(1) / integer(row + col + 1)).value;
        let outcome = Case::new(kind, SHAPE, hilbert, hilbert).check();
        assert_eq!((outcome.direct, outcome.not_correctly_rounded), (0, 0));
    }
}

#[test]
fn graded_rows_and_columns_beyond_the_range_of_doubles() {
    for kind in KINDS {
        let a = |rng: &mut Rng, row, _| random(rng, 3).scalbn(14_000 - 150 * row as i32);
        let outcome = Case::new(kind, SHAPE, a, |rng, _, col| {
            random(rng, 3).scalbn(-200 * col as i32)
        })
        .check();
        assert_eq!((outcome.direct, outcome.not_correctly_rounded), (0, 0));
    }
}

#[test]
fn grading_along_the_inner_extent_widens_the_integers_and_then_falls_back() {
    for (kind, step, sliced) in [
        (Kind::Real16, 1, true),
        (Kind::Real16, 20, false),
        (Kind::Real10, 20, false),
    ] {
        let a = |rng: &mut Rng, _, inner| random(rng, 3).scalbn(step * inner as i32);
        let outcome = Case::new(kind, SHAPE, a, |rng, inner, _| {
            random(rng, 3).scalbn(-step * inner as i32)
        })
        .check();
        assert_eq!(
            if sliced {
                outcome.direct
            } else {
                outcome.sliced
            },
            0
        );
    }
}

#[test]
fn negligible_elements_are_truncated() {
    for kind in KINDS {
        assert_eq!(Case::new(kind, SHAPE, wide, wide).check().direct, 0);
    }
}

#[test]
fn the_identity_changes_nothing() {
    for kind in REALS {
        let mut case = Case::new(kind, [150, 150, 150], wide, |_, row, col| {
            integer(usize::from(row == col))
        });
        let outcome = case.check();
        assert!(outcome.sliced > 0 && outcome.direct > 0, "{outcome:?}");
        let (c, ..) = case.run(Round::NearestTiesToEven, |product| {
            sliced::multiply(product, Isa::best().into(), 1)
        });
        assert!(
            c.indices()
                .all(|index| parts(&c, index) == parts(&case.a, index))
        );
    }
}

#[test]
fn structural_zeros_need_no_fallback() {
    for kind in KINDS {
        let triangular = |rng: &mut Rng, row, col| match random(rng, 3) {
            _ if row > col => Number::ZERO,
            value if row + 30 == col => value.scalbn(-700),
            value => value,
        };
        assert!(
            Case::new(kind, [90; 3], triangular, triangular)
                .check()
                .direct
                < 10
        );
    }
}

#[test]
fn a_tiny_imaginary_part_keeps_its_accuracy() {
    let (rng, layout) = (&mut Rng::with_seed(4), Layout::default());
    let [a, b] = [(); 2].map(|()| {
        matrix(Kind::Complex16, [30, 30], layout, |_, _, part| {
            random(rng, 3).scalbn(-70 * part as i32)
        })
    });
    assert_eq!(Case { a, b, layout }.check().direct, 0);
}

#[test]
fn long_inner_extents_of_the_largest_significands() {
    for (kind, precision, shape) in [
        (Kind::Real10, 64, [48, 4096, 48]),
        (Kind::Real16, 113, [9, 32768, 8]),
    ] {
        let largest = |_: &mut Rng, _, _| Number::from_u128((1 << precision) - 1).value;
        for outcome in [
            Case::new(kind, shape, largest, largest).check(),
            Case::new(kind, shape, ordinary, ordinary).check(),
        ] {
            assert_eq!((outcome.direct, outcome.not_correctly_rounded), (0, 0));
        }
    }
}

#[test]
fn sums_that_fill_each_number_of_moduli() {
    for binades in (0..330).step_by(3) {
        let full = Number::from_u128((1 << 113) - 1).value;
        let a = |_: &mut Rng, row, inner| {
            if inner == row {
                full.scalbn(-binades)
            } else {
                full
            }
        };
        let b = |_: &mut Rng, _, col| {
            integer([1, 7][col % 2]).copy_sign(if col % 4 < 2 { full } else { -full })
        };
        assert_eq!(
            Case::new(Kind::Real16, [20, 64, 20], a, b).check().direct,
            0
        );
    }
}

#[test]
fn several_tiles_with_different_plans() {
    for (kind, shape) in [
        (Kind::Real10, [300, 70, 270]),
        (Kind::Complex16, [140, 20, 270]),
    ] {
        let a = |rng: &mut Rng, row, col| {
            if row < 50 {
                wide(rng, row, col)
            } else {
                ordinary(rng, row, col)
            }
        };
        assert!(Case::new(kind, shape, a, ordinary).check().direct < 10);
    }
}

#[test]
fn only_lines_with_infinities_nans_or_subnormals_fall_back() {
    let [m, _, n] = SHAPE;
    for kind in KINDS {
        for special in [
            Number::INFINITY,
            Number::NAN,
            Number::snan(None),
            Number::smallest_normalized().scalbn(-5),
        ] {
            let spoilt = |rng: &mut Rng, row, col| {
                if (row, col) == (5, 9) {
                    special
                } else {
                    random(rng, 3)
                }
            };
            assert_eq!(
                Case::new(kind, SHAPE, spoilt, spoilt).check().direct,
                m + n - 1
            );
        }
    }
}

#[test]
fn overflow_and_underflow_come_from_the_direct_kernel() {
    for kind in KINDS {
        for (exponent, flag) in [(8200, Status::OVERFLOW), (-8250, Status::UNDERFLOW)] {
            let extreme =
                |rng: &mut Rng, line| random(rng, 3).scalbn(if line < 2 { exponent } else { 0 });
            let outcome = Case::new(
                kind,
                SHAPE,
                |rng, row, _| extreme(rng, row),
                |rng, _, col| extreme(rng, col),
            )
            .check();
            assert!(
                outcome.direct == 4 && outcome.status.contains(flag),
                "{outcome:?}"
            );
        }
    }
}

#[test]
fn exact_products_raise_no_flag() {
    for kind in KINDS {
        let small = |rng: &mut Rng, _, _| integer(rng.usize(..1000));
        let outcome = Case::new(kind, SHAPE, small, small).check();
        assert_eq!(
            (
                outcome.direct,
                outcome.not_correctly_rounded,
                outcome.status
            ),
            (0, 0, Status::OK)
        );
    }
}

#[test]
fn directed_rounding_goes_to_the_direct_kernel_on_every_thread() {
    for kind in KINDS {
        let mut case = Case::new(kind, SHAPE, ordinary, ordinary);
        let (direct, ..) = case.run(Round::TowardPositive, loops::multiply);
        let (c, sliced, _) = case.run(Round::TowardPositive, |product| {
            sliced::multiply(product, Isa::best().into(), 3)
        });
        assert!(
            sliced == 0
                && c.indices()
                    .all(|index| parts(&c, index) == parts(&direct, index))
        );
    }
}

#[test]
fn a_small_stack_is_enough() {
    let work = || {
        Case::new(Kind::Complex16, [20; 3], wide, wide)
            .check()
            .sliced
    };
    assert!(
        std::thread::Builder::new()
            .stack_size(64 << 10)
            .spawn(work)
            .unwrap()
            .join()
            .unwrap()
            > 0
    );
}

#[test]
fn the_route_tells_whether_anything_was_sliced() {
    let route = |kind, shape, scale: fn(usize) -> i32| {
        let a = |rng: &mut Rng, _, inner| random(rng, 3).scalbn(scale(inner));
        let mut case = Case::new(kind, shape, a, |rng, inner, _| {
            random(rng, 3).scalbn(-scale(inner))
        });
        case.run(Round::NearestTiesToEven, |product| {
            internals::multiply(product, &Settings::default())
        })
        .1
    };
    for kind in KINDS {
        assert_eq!(route(kind, SHAPE, |_| 0), Route::Sliced);
        assert_eq!(route(kind, SHAPE, |inner| 20 * inner as i32), Route::Direct);
        assert_eq!(route(kind, [1, 300, 1], |_| 0), Route::Direct);
        assert_eq!(route(kind, [3; 3], |_| 0), Route::Direct);
    }
}
