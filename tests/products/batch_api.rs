//! Batches and updates through the safe Rust interface.

use fmatmul::{Batch, BatchMut, Element, Error, Extended, Quad, View, ViewMut, matmul_update};
use half::{bf16, f16};
use num_complex::Complex;

#[test]
fn batches_stay_inside_their_slices() {
    let data = [0.0f64; 12];
    for (first, shape, strides, fits) in [
        (0, [2, 3, 2], [1, 2, 6], true),
        (1, [2, 3, 2], [1, 2, 6], false),
        (6, [2, 3, 2], [1, 2, -6], true),
        (5, [2, 3, 2], [1, 2, -6], false),
        (0, [2, 3, 1 << 60], [1, 2, 0], true),
        (99, [2, 3, 0], [7, 7, 7], true),
        (0, [isize::MAX as usize; 3], [isize::MAX; 3], false),
        (0, [isize::MAX as usize; 3], [isize::MIN; 3], false),
    ] {
        let error = Batch::strided(&data, first, shape, strides).err();
        assert_eq!(
            error,
            (!fits).then_some(Error::OutOfBounds),
            "{shape:?} {strides:?}"
        );
    }
    for (offsets, fits) in [
        (&[1, 9, 3][..], true),
        (&[1, 10, 3], false),
        (&[3, 0], false),
        (&[usize::MAX], false),
        (&[], true),
    ] {
        let error = Batch::at_offsets(&data, offsets, [2, 2], [-1, 2]).err();
        assert_eq!(error, (!fits).then_some(Error::OutOfBounds), "{offsets:?}");
    }
    assert!(Batch::column_major(&data, 1 << 32, 1 << 32, 2).is_err());
    assert!(Batch::column_major(&data, 2, 2, 4).is_err());
}

#[test]
fn errors_leave_the_results_alone() {
    let (data, mut c) = ([1.0f64; 24], [9.0f64; 12]);
    let batch = |rows, cols, count| Batch::column_major(&data, rows, cols, count).unwrap();
    let mut attempt = |a, b| {
        let c = BatchMut::column_major(&mut c, 2, 2, 3).unwrap();
        matmul_update(c, 1.0, a, b, None).unwrap_err().to_string()
    };
    assert_eq!(
        attempt(batch(2, 2, 3), batch(2, 2, 1)),
        "one batch has 3 matrices and another 1"
    );
    assert_eq!(
        attempt(batch(2, 3, 3), batch(2, 2, 3)),
        "cannot multiply 2x3 by 2x2"
    );
    assert_eq!(
        attempt(batch(2, 2, 3), batch(2, 3, 3)),
        "the result is 2x2, not 2x3"
    );
    let single = ViewMut::column_major(&mut c, 2, 2).unwrap();
    assert_eq!(
        matmul_update(single, 1.0, batch(2, 2, 3), batch(2, 2, 3), None),
        Err(Error::BatchCounts {
            found: 3,
            wanted: 1
        })
    );
    assert_eq!(c, [9.0; 12]);

    let (x, mut single) = (View::column(&data[..1]), [0f32]);
    let result = matmul_update(ViewMut::column(&mut single), 1.0, x, x, None);
    assert!(matches!(result, Err(Error::ResultType { .. })));
    let (yes, mut truth) = (View::column(&[true]), [false]);
    let mut logical =
        |alpha, beta| matmul_update(ViewMut::column(&mut truth), alpha, yes, yes, beta);
    assert_eq!(
        [logical(false, None), logical(true, Some(true))],
        [Err(Error::ScaledLogical); 2]
    );
    assert_eq!((logical(true, None), truth), (Ok(()), [true]));
}

#[test]
fn a_list_holds_views_of_one_layout_or_none() {
    let data = [Complex::new(1.0f32, 2.0); 4];
    let square = View::column_major(&data, 2, 2).unwrap();
    for other in [
        square.transposed(),
        square.conjugated(),
        View::column(&data),
    ] {
        let error = Batch::from_views([square, square, other]).err();
        assert_eq!(error, Some(Error::UnlikeMember { index: 2 }));
    }
    let none = Batch::<Complex<f32>>::from_views([]).unwrap();
    let c = BatchMut::from_views([]).unwrap();
    assert_eq!(
        matmul_update(c, Complex::<f32>::ONE, square, none, None),
        Ok(())
    );
}

#[test]
fn no_beta_overwrites_and_a_zero_factor_keeps_nans() {
    for count in [1, 5] {
        let run = |alpha, operand, beta| {
            let (data, mut c) = ([operand; 20], [f64::NAN; 20]);
            let x = Batch::column_major(&data, 2, 2, count).unwrap();
            matmul_update(
                BatchMut::column_major(&mut c, 2, 2, count).unwrap(),
                alpha,
                &x,
                &x,
                beta,
            )
            .unwrap();
            c[4 * count - 1]
        };
        assert_eq!(run(2.0, 3.0, None), 36.0);
        assert!(run(2.0, 3.0, Some(0.0)).is_nan() && run(0.0, f64::INFINITY, None).is_nan());
    }
}

/// The complex number (1, 0) times (∞, 0) would be (∞, NaN).
#[test]
fn a_factor_of_one_multiplies_nothing() {
    fn imaginary_part<T: Element>([zero, one, infinity]: [T; 3]) -> T
    where
        Complex<T>: Element,
    {
        let (x, mut c) = ([Complex::new(zero, zero)], [Complex::new(infinity, zero)]);
        let (x, one) = (View::column(&x), Complex::new(one, zero));
        matmul_update(ViewMut::column(&mut c), one, x, x, Some(one)).unwrap();
        c[0].im
    }
    let numbers = [0.0, 1.0, f64::INFINITY];
    assert_eq!(imaginary_part(numbers), 0.0);
    assert_eq!(imaginary_part(numbers.map(|x| x as f32)), 0.0);
    assert_eq!(imaginary_part(numbers.map(f16::from_f64)), f16::ZERO);
    assert_eq!(imaginary_part(numbers.map(bf16::from_f64)), bf16::ZERO);
    assert_eq!(
        imaginary_part(numbers.map(Extended::from)),
        Extended::from(0.0)
    );
    assert_eq!(imaginary_part(numbers.map(Quad::from)), Quad::from(0.0));
}

#[test]
fn threads_may_share_one_batch() {
    let data = Vec::from_iter((0..40_000).map(|i| f64::from(i % 11)));
    let vectors = Batch::from_views(data.chunks(4).rev().map(View::column)).unwrap();
    let wanted = Vec::from_iter(
        data.chunks(4)
            .rev()
            .map(|x| x.iter().map(|x| x * x).sum::<f64>()),
    );
    let check = || {
        let mut norms = vec![0.0; 10_000];
        let c = BatchMut::column_major(&mut norms, 1, 1, 10_000).unwrap();
        matmul_update(c, 1.0, vectors.clone().transposed(), &vectors, None).unwrap();
        assert!(norms == wanted);
    };
    std::thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(check)));
}
