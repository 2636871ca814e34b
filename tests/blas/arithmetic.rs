//! Where a BLAS's arithmetic is not Fortran's, and numbers at the ends of the range.

use crate::in_child;
use crate::support::Blas;
use fmatmul::internals::float_env::{Exception, Flags};
use fmatmul::internals::{Kind, Matrix, Product, Route, Scale, Settings, Update, multiply};
use num_complex::Complex64;

const NAN: f64 = f64::NAN;
const INFINITY: f64 = f64::INFINITY;

/// In place and on two threads, then a GEMV each way, then through a temporary.
const SHAPES: [[usize; 3]; 4] = [[150, 128, 140], [150, 128, 1], [1, 128, 140], [3, 128, 2]];

/// `c = α·a·b + β·c`, where only the last row of `a` and the last column of `b` are not all ones.
#[derive(Clone, Copy, Debug)]
struct Statement {
    alpha: f64,
    a: f64,
    b: f64,
    beta: Option<f64>,
    c: f64,
}

const PLAIN: Statement = Statement {
    alpha: 1.0,
    a: 1.0,
    b: 1.0,
    beta: None,
    c: 1.0,
};

fn view<T>(data: &mut [T], kind: Kind, rows: usize) -> Matrix {
    assert_eq!(size_of::<T>(), kind.size());
    // SAFETY: the slice holds the matrix, and every caller keeps it for the product.
    unsafe { Matrix::dense(data.as_mut_ptr().cast(), kind, rows, data.len() / rows) }
}

fn by(real: f64) -> Scale {
    Scale::By([real.to_bits().into(), 0])
}

fn flags_of<T>(work: impl FnOnce() -> T) -> (T, Flags) {
    Flags::NONE.install();
    (work(), Flags::current())
}

impl Statement {
    /// The last element of the result, the route, and the flags.
    fn run(self, [m, k, n]: [usize; 3], settings: &Settings) -> (f64, Route, Flags) {
        let (mut a, mut b, mut c) = (vec![1.0; m * k], vec![1.0; k * n], vec![self.c; m * n]);
        a.iter_mut()
            .skip(m - 1)
            .step_by(m)
            .for_each(|x| *x = self.a);
        b[k * (n - 1)..].fill(self.b);
        let views = [(&mut c, m), (&mut a, m), (&mut b, k)];
        let [result, a, b] = views.map(|(data, rows)| view(data, Kind::Real8, rows));
        let update = Update::from(Product::new(result, a, b)).scaled(by(self.alpha));
        let update = self
            .beta
            .map_or(update, |beta| update.plus(by(beta), result));
        let (route, flags) = flags_of(|| multiply(&update, settings));
        (c[m * n - 1], route, flags)
    }
}

#[test]
fn infinities_and_nans_are_fortrans() {
    let Some(settings) = in_child(&Blas::INSTALLED) else {
        return;
    };
    let two_to = |power| 2f64.powi(power);
    let (overflow, invalid) = (Some(Exception::Overflow), Some(Exception::Invalid));
    #[rustfmt::skip]
    let cases = [
        (Statement { beta: Some(0.0), c: NAN, ..PLAIN }, NAN, None),
        (Statement { beta: Some(0.0), c: INFINITY, ..PLAIN }, NAN, invalid),
        (Statement { alpha: 0.0, a: NAN, beta: Some(1.0), ..PLAIN }, NAN, None),
        (Statement { alpha: 0.0, b: INFINITY, ..PLAIN }, NAN, invalid),
        (Statement { a: INFINITY, b: 0.0, ..PLAIN }, NAN, invalid),
        (Statement { a: 0.0, b: INFINITY, ..PLAIN }, NAN, invalid),
        // Only the sum of the terms overflows. Then only the scaling, and only the addend's.
        (Statement { a: two_to(509), b: two_to(509), ..PLAIN }, INFINITY, overflow),
        (Statement { alpha: two_to(1020), ..PLAIN }, INFINITY, overflow),
        (Statement { beta: Some(two_to(600)), c: two_to(600), ..PLAIN }, INFINITY, overflow),
        // Large, but the addend must count once.
        (Statement { a: two_to(1013), beta: Some(1.0), c: two_to(1020), ..PLAIN }, two_to(1021), None),
    ];
    for shape in SHAPES {
        for (statement, wanted, exception) in cases {
            let (found, _, flags) = statement.run(shape, &settings);
            let context = format!("{found} from {statement:?}, {shape:?}");
            assert!(
                found == wanted || (found.is_nan() && wanted.is_nan()),
                "{context}"
            );
            let serious = |flags: Flags| flags.0 & !flags.without_overflow_and_invalid().0;
            let ((), raised) = flags_of(|| exception.into_iter().for_each(Exception::signal));
            assert_eq!(serious(flags), serious(raised), "{context}");
        }
    }
}

#[test]
fn finite_numbers_reach_the_blas_whatever_the_result_held() {
    let Some(settings) = in_child(&Blas::INSTALLED) else {
        return;
    };
    #[rustfmt::skip]
    let cases = [
        (Statement { c: NAN, ..PLAIN }, 128.0),
        (Statement { alpha: 0.0, c: NAN, ..PLAIN }, 0.0),
        (Statement { alpha: 0.0, beta: Some(3.0), ..PLAIN }, 3.0),
        (Statement { alpha: 0.5, beta: Some(0.0), ..PLAIN }, 64.0),
        (Statement { a: 2f64.powi(900), b: 2f64.powi(-900), ..PLAIN }, 128.0),
    ];
    for shape in SHAPES {
        for (statement, wanted) in cases {
            let (found, route, _) = statement.run(shape, &settings);
            assert_eq!(
                (found, route),
                (wanted, Route::Blas),
                "{statement:?}, {shape:?}"
            );
        }
    }
}

/// The reference BLAS, for one, multiplies `b` by α first.
#[test]
fn scaling_an_operand_first_does_no_harm() {
    let Some(settings) = in_child(&[Blas::Reference]) else {
        return;
    };
    for power in [-600, 600] {
        let (factor, inverse) = (2f64.powi(power), 2f64.powi(-power));
        let statement = Statement {
            alpha: factor,
            a: inverse,
            b: factor,
            ..PLAIN
        };
        for shape in SHAPES {
            assert_eq!(
                statement.run(shape, &settings).0,
                128.0 * factor,
                "{shape:?}"
            );
        }
    }
}

/// A GEMM with fused multiply-adds leaves rounding errors in the diagonal's imaginary parts.
#[test]
fn a_matrix_times_its_adjoint_is_exactly_hermitian() {
    let Some(settings) = in_child(&Blas::INSTALLED) else {
        return;
    };
    let ([n, k], mut random) = ([70, 50], fastrand::Rng::with_seed(1));
    let mut a = Vec::from_iter((0..n * k).map(|_| Complex64::new(random.f64(), random.f64())));
    for conjugates in [[false, true], [true, false]] {
        let mut c = vec![Complex64::new(NAN, NAN); n * n];
        let (result, operand) = (
            view(&mut c, Kind::Complex8, n),
            view(&mut a, Kind::Complex8, n),
        );
        let product = Product::new(result, operand, operand.transposed());
        let update = Update::from(product)
            .conjugating(conjugates)
            .scaled(by(0.5));
        assert_eq!(multiply(&update, &settings), Route::Blas);
        for (i, j) in (0..n).flat_map(|i| (0..n).map(move |j| (i, j))) {
            let sum: Complex64 = (0..k).map(|l| a[i + l * n] * a[j + l * n].conj()).sum();
            let wanted = 0.5 * if conjugates[0] { sum.conj() } else { sum };
            assert!((c[i + j * n] - wanted).norm() < 1e-12, "({i}, {j})");
            assert_eq!(c[i + j * n], c[j + i * n].conj(), "({i}, {j})");
        }
    }
}
