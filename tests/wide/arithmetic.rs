//! `Quad` and `Extended` against LLVM's software arithmetic: bits and flags, in every rounding mode.

use crate::seeded;
use crate::stored::{Layout, Stored, layouts};
use fmatmul::internals::{Isa, Kind, Product, loops, sliced};
use fmatmul::{Extended, Quad};
use proptest::prelude::*;
use rustc_apfloat::{Float, FloatConvert, Round, Status, StatusAnd, ieee};
use std::ffi::c_int;
use std::hint::black_box;
use std::ops::{Add, Mul, Sub};

unsafe extern "C" {
    safe fn fesetround(mode: c_int) -> c_int;
    safe fn feclearexcept(flags: c_int) -> c_int;
    safe fn fetestexcept(flags: c_int) -> c_int;
}

const ROUNDINGS: [Round; 4] = [
    Round::NearestTiesToEven,
    Round::TowardNegative,
    Round::TowardPositive,
    Round::TowardZero,
];
const EXCEPTIONS: [Status; 4] = [
    Status::INVALID_OP,
    Status::OVERFLOW,
    Status::UNDERFLOW,
    Status::INEXACT,
];
/// The values of the above in `fenv.h`.
const FENV: [[c_int; 4]; 2] = if cfg!(target_arch = "x86_64") {
    [[0, 0x400, 0x800, 0xc00], [1, 8, 16, 32]]
} else {
    [[0, 0x80_0000, 0x40_0000, 0xc0_0000], [1, 4, 8, 16]]
};

/// The result of `work` in a rounding mode, and the exceptions that it signals.
pub fn observed<R>(rounding: Round, work: impl FnOnce() -> R) -> (R, Status) {
    assert_eq!(
        fesetround(
            FENV[0][ROUNDINGS
                .iter()
                .position(|&known| known == rounding)
                .unwrap()]
        ),
        0
    );
    feclearexcept(FENV[1].iter().sum());
    let result = black_box(black_box(work)());
    let raised = EXCEPTIONS
        .into_iter()
        .zip(FENV[1])
        .filter(|&(_, flag)| fetestexcept(flag) != 0);
    let status = raised.map(|(status, _)| status).collect();
    fesetround(0);
    (result, status)
}

/// Binary128 patterns that favour ties, cancellation, long carries and the ends of the range.
fn patterns(extremes: u32) -> impl Strategy<Value = u128> {
    let field = prop_oneof![
        20 => 16381..16385u128,
        10 => 16250..16400u128,
        extremes => prop::sample::select(&[0, 1, 2, 255, 256, 8140, 8191, 8192, 8319, 24447, 24575, 32511, 32766, 32767][..]),
    ];
    let fraction = (prop_oneof![Just(0), Just(u128::MAX), any::<u128>()], 0..112u32, any::<bool>())
        .prop_map(|(bits, shift, high)| if high { bits << shift << 16 } else { bits >> shift } >> 16);
    let magnitude = prop_oneof![20 => (field, fraction).prop_map(|(field, fraction)| field << 112 | fraction), 1 => Just(0)];
    (any::<bool>(), magnitude)
        .prop_map(|(negative, magnitude)| u128::from(negative) << 127 | magnitude)
}

trait Wide:
    Copy
    + PartialEq
    + From<f64>
    + Into<Quad>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
{
    type Oracle: Float + FloatConvert<ieee::Quad>;
    const KINDS: [Kind; 2];
    const FROM_BITS: fn(u128) -> Self;
    const TO_BITS: fn(Self) -> u128;
    const FROM_I128: fn(i128) -> Self;

    /// A number near the one with this binary128 pattern.
    fn near(pattern: u128) -> Self::Oracle;
}

impl Wide for Quad {
    type Oracle = ieee::Quad;
    const KINDS: [Kind; 2] = [Kind::Real16, Kind::Complex16];
    const FROM_BITS: fn(u128) -> Self = Self::from_bits;
    const TO_BITS: fn(Self) -> u128 = Self::to_bits;
    const FROM_I128: fn(i128) -> Self = Self::from_i128;

    fn near(pattern: u128) -> Self::Oracle {
        Float::from_bits(pattern)
    }
}

impl Wide for Extended {
    type Oracle = ieee::X87DoubleExtended;
    const KINDS: [Kind; 2] = [Kind::Real10, Kind::Complex10];
    const FROM_BITS: fn(u128) -> Self = Self::from_bits;
    const TO_BITS: fn(Self) -> u128 = Self::to_bits;
    const FROM_I128: fn(i128) -> Self = Self::from_i128;

    fn near(pattern: u128) -> Self::Oracle {
        Quad::near(pattern)
            .convert_r(Round::TowardZero, &mut false)
            .value
    }
}

#[track_caller]
fn assert_same<F: Float>(bits: u128, expected: F) {
    assert!(
        bits == expected.to_bits() || (expected.is_nan() && F::from_bits(bits).is_nan()),
        "{bits:x}, not {:x}",
        expected.to_bits()
    );
}

/// The oracle reports no overflow when it rounds to the largest number, and no underflow when it
/// rounds up to the smallest normal one. At those two values, only the other flags are compared.
fn unreliable_flags<F: Float>(value: F) -> Status {
    let flag = |applies: bool, flag| if applies { flag } else { Status::OK };
    flag(value.is_largest(), Status::OVERFLOW)
        | flag(value.abs() == F::smallest_normalized(), Status::UNDERFLOW)
}

fn check_operations<T: Wide>([x, y]: [u128; 2], rounding: Round) {
    let (p, q) = (T::near(x), T::near(y));
    let [x_value, y_value] = [p, q].map(|value| T::FROM_BITS(value.to_bits()));
    let cases: [(&dyn Fn() -> T, _); 4] = [
        (&|| x_value + y_value, p.add_r(q, rounding)),
        (&|| x_value - y_value, p.sub_r(q, rounding)),
        (&|| x_value * y_value, p.mul_r(q, rounding)),
        (
            &|| T::FROM_I128((x << 16) as i128 >> (y % 128)),
            T::Oracle::from_i128_r((x << 16) as i128 >> (y % 128), rounding),
        ),
    ];
    for (operation, expected) in cases {
        let (value, status) = observed(rounding, operation);
        assert_same(T::TO_BITS(value), expected.value);
        assert!(
            unreliable_flags(expected.value).contains(status ^ expected.status),
            "{status:?}, not {:?}",
            expected.status
        );
    }
    assert_eq!(x_value == y_value, p == q);
    assert_same(x_value.into().to_bits(), p.convert(&mut false).value);
}

fn check_dot_product<T: Wide>(terms: &[[u128; 4]], complex: bool, rounding: Round) {
    let kind = T::KINDS[usize::from(complex)];
    let [mut a, mut b, mut c] = [[1, terms.len()], [terms.len(), 1], [1, 1]]
        .map(|shape| Stored::poisoned(kind, shape, Layout::default()));
    let (mut status, mut ignored) = (Status::OK, Status::OK);
    let mut step = |result: StatusAnd<T::Oracle>| {
        status |= result.status;
        ignored |= unreliable_flags(result.value);
        result.value
    };
    let mut sum = [T::Oracle::ZERO; 2];
    for (index, term) in terms.iter().enumerate() {
        let [x_re, x_im, y_re, y_im] = term.map(T::near);
        for (element, parts) in [
            (a.element_mut([0, index]), [x_re, x_im]),
            (b.element_mut([index, 0]), [y_re, y_im]),
        ] {
            for (bytes, part) in element.chunks_mut(16).zip(parts) {
                // Any padding keeps its poison.
                let used = T::Oracle::BITS / 8;
                bytes[..used].copy_from_slice(&part.to_bits().to_le_bytes()[..used]);
            }
        }
        let mut product = [step(x_re.mul_r(y_re, rounding)), T::Oracle::ZERO];
        if complex {
            let [bd, ad, bc] =
                [(x_im, y_im), (x_re, y_im), (x_im, y_re)].map(|(x, y)| step(x.mul_r(y, rounding)));
            product = [
                step(product[0].sub_r(bd, rounding)),
                step(ad.add_r(bc, rounding)),
            ];
        }
        sum = [0, 1].map(|part| step(sum[part].add_r(product[part], rounding)));
    }
    let ((), raised) = observed(rounding, || {
        loops::multiply(&Product::new(c.view(), a.view(), b.view()))
    });
    for (bytes, expected) in c.element([0, 0]).chunks(16).zip(sum) {
        assert_same(
            T::TO_BITS(T::FROM_BITS(u128::from_le_bytes(bytes.try_into().unwrap()))),
            expected,
        );
    }
    assert!(
        ignored.contains(raised ^ status),
        "{raised:?}, not {status:?}"
    );
}

/// The blocked direct kernel against the operators, which `single_operations` checks.
fn check_matrix_product<T: Wide>(
    [m, k, n]: [usize; 3],
    layouts: [Layout; 3],
    complex: bool,
    seed: u64,
) {
    let (kind, mut rng) = (
        T::KINDS[usize::from(complex)],
        fastrand::Rng::with_seed(seed),
    );
    let [mut a, mut b, mut c] =
        [0, 1, 2].map(|i| Stored::poisoned(kind, [[m, k], [k, n], [m, n]][i], layouts[i]));
    for matrix in [&mut a, &mut b] {
        for index in matrix.indices() {
            for bytes in matrix.element_mut(index).chunks_mut(16) {
                bytes.copy_from_slice(&T::TO_BITS(T::FROM_I128(rng.i128(..))).to_le_bytes());
            }
        }
    }
    let product = Product::new(c.view(), a.view(), b.view());
    sliced::multiply_directly(&product, Isa::best().into(), 3);
    let parts = |matrix: &Stored, index| {
        let mut parts = matrix.element(index).as_chunks().0.iter();
        [(); 2].map(|()| T::FROM_BITS(parts.next().map_or(0, |&bytes| u128::from_le_bytes(bytes))))
    };
    for [row, col] in c.indices() {
        let expected = (0..k).fold([T::from(0.0); 2], |[re, im], inner| {
            let ([x_re, x_im], [y_re, y_im]) = (parts(&a, [row, inner]), parts(&b, [inner, col]));
            [
                re + (x_re * y_re - x_im * y_im),
                im + (x_re * y_im + x_im * y_re),
            ]
        });
        assert!(parts(&c, [row, col]) == expected, "{row}, {col} of {kind}");
    }
    c.assert_gaps_untouched();
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn matrix_products(
        shape in prop::array::uniform3(prop_oneof![1..10usize, 1..80usize]),
        layouts in [layouts(), layouts(), layouts()],
        complex: bool,
        seed: u64,
    ) {
        check_matrix_product::<Quad>(shape, layouts, complex, seed);
        check_matrix_product::<Extended>(shape, layouts, complex, seed);
    }
}

proptest! {
    #![proptest_config(seeded(20_000))]

    #[test]
    fn single_operations(operands in [patterns(30), patterns(30)], rounding in prop::sample::select(&ROUNDINGS[..])) {
        check_operations::<Quad>(operands, rounding);
        check_operations::<Extended>(operands, rounding);
    }

    #[test]
    fn dot_products(
        terms in prop::collection::vec(prop::array::uniform4(patterns(1)), 1..10),
        complex: bool,
        rounding in prop_oneof![Just(ROUNDINGS[0]), prop::sample::select(&ROUNDINGS[..])],
    ) {
        check_dot_product::<Quad>(&terms, complex, rounding);
        check_dot_product::<Extended>(&terms, complex, rounding);
    }

    #[test]
    fn doubles_convert_exactly(value in prop::num::f64::ANY) {
        let double = ieee::Double::from_bits(value.to_bits().into());
        assert_same::<ieee::Quad>(Quad::from(value).to_bits(), double.convert(&mut false).value);
        assert_same::<ieee::X87DoubleExtended>(Extended::from(value).to_bits(), double.convert(&mut false).value);
    }
}

#[test]
fn overflow_is_signalled_when_it_rounds_to_the_largest_number() {
    fn check<T: Wide>() {
        let largest = T::FROM_BITS(T::Oracle::largest().to_bits());
        let (sum, status) = observed(Round::TowardZero, || black_box(largest) + largest);
        assert!(sum == largest && status == Status::OVERFLOW | Status::INEXACT);
    }
    check::<Quad>();
    check::<Extended>();
}

#[test]
fn debug_output_is_exact() {
    let values = [
        Quad::from(-1.5),
        Quad::from_bits(1),
        Quad::default(),
        Quad::from(f64::INFINITY),
        Quad::from(f64::NAN),
    ];
    let zeros = "0".repeat(27);
    assert_eq!(
        format!("{values:?}"),
        format!("[-0x1.8{zeros}p+0, 0x0.{zeros}1p-16382, 0x0p+0, inf, NaN]")
    );
}
