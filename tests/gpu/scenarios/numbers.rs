//! Precision, rounding and NaNs, which are the same on a GPU and on the host.

use super::model::Number;
use fmatmul::internals::float_env::Flags;
use fmatmul::{DeviceMatrix, View, ViewMut};
use half::{bf16, f16};
use num_complex::{Complex32, Complex64};

pub fn all() {
    halves_are_rounded_once();
    halves_are_summed_in_single::<f16>();
    halves_are_summed_in_single::<bf16>();
    precision_is_full::<f32>(2f64.powi(-14));
    precision_is_full::<f64>(2f64.powi(-43));
    for check in [
        zeros_keep_nans::<f32>,
        zeros_keep_nans::<f64>,
        zeros_keep_nans::<Complex32>,
        zeros_keep_nans::<f16>,
    ] {
        check();
    }
    no_flag_is_raised();
}

fn filled<T: Number>([rows, cols]: [usize; 2], value: f64) -> DeviceMatrix<T> {
    let data = vec![T::of(value.into()); rows * cols];
    DeviceMatrix::new(View::column_major(&data, rows, cols).unwrap()).unwrap()
}

fn round_trip<T: Number, const N: usize>(values: [f64; N]) -> [f64; N] {
    let (matrix, mut back) = (
        DeviceMatrix::<T>::rounded(View::column(&values)).unwrap(),
        [0.0; N],
    );
    matrix.to_host(ViewMut::column(&mut back)).unwrap();
    back
}

/// By way of single precision, the nudged numbers would become ties.
fn halves_are_rounded_once() {
    let (nudge, least) = (1e-9, 2f64.powi(-24));
    assert_eq!(
        round_trip::<f16, _>([
            2049.0,
            2049.0 + nudge,
            2051.0,
            65519.0,
            -65520.0,
            1e308,
            0.6 * least,
            1e-300
        ]),
        [
            2048.0,
            2050.0,
            2052.0,
            65504.0,
            -f64::INFINITY,
            f64::INFINITY,
            least,
            0.0
        ]
    );
    assert_eq!(
        round_trip::<bf16, _>([257.0, 257.0 + nudge, 259.0, 2f64.powi(127), f64::MAX]),
        [256.0, 258.0, 260.0, 2f64.powi(127), f64::INFINITY]
    );
}

/// A long sum with few results, which a GPU splits. Its parts would overflow in IEEE half.
fn halves_are_summed_in_single<T: Number<Factor = f32>>() {
    const TERMS: usize = 1 << 14;
    let (ones, mut c) = (filled::<T>([8, TERMS], 32.0), filled::<T>([8, 8], 3.0));
    c.update(2f32.powi(-20), &ones, &ones.transposed(), Some(2.0))
        .unwrap();
    assert_eq!(c.to_vec().unwrap(), [T::of(22.0.into()); 64]);
}

/// TF32, or an emulation with few bits, would drop the `last_bit`.
fn precision_is_full<T: Number>(last_bit: f64) {
    const SIDE: usize = 256;
    let product = filled::<T>([SIDE; 2], 1.0 + last_bit).matmul(&filled([SIDE; 2], 1.0));
    let wanted = T::of((SIDE as f64 * (1.0 + last_bit)).into());
    assert!(product.unwrap().to_vec().unwrap() == vec![wanted; SIDE * SIDE]);
}

fn zeros_keep_nans<T: Number>() {
    let [zero, one] = [Complex64::ZERO, Complex64::ONE].map(T::factor);
    for (alpha, a, beta, old, wanted) in [
        (one, 1.0, None, f64::NAN, Some(9.0)),
        (one, 1.0, Some(zero), 5.0, Some(9.0)),
        (one, 1.0, Some(zero), f64::NAN, None),
        (one, 1.0, Some(zero), f64::INFINITY, None),
        (zero, 1.0, Some(one), 5.0, Some(5.0)),
        (zero, f64::INFINITY, Some(one), 5.0, None),
    ] {
        let mut c = filled::<T>([3, 5], old);
        c.update(alpha, &filled([3, 9], a), &filled([9, 5], 1.0), beta)
            .unwrap();
        let not_nan = |x: T| Some(x).filter(|same| *same == x);
        let found = Vec::from_iter(c.to_vec().unwrap().into_iter().map(not_nan));
        assert_eq!(
            found,
            [wanted.map(|x: f64| T::of(x.into())); 15],
            "{a} {old}"
        );
    }
}

fn no_flag_is_raised() {
    let huge = filled::<f64>([4, 4], 1e200);
    Flags::NONE.install();
    let square = huge.matmul(&huge).unwrap().to_vec().unwrap();
    assert_eq!((Flags::current().0, square), (0, vec![f64::INFINITY; 16]));
}
