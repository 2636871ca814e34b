//! Batches in host memory, which stream through the GPU if the settings say so.

use super::model::{Model, Number, Scattered, any_factor};
use fastrand::Rng;
use fmatmul::internals::float_env::Flags;
use fmatmul::{Batch, BatchMut, matmul_update};
use num_complex::{Complex32, Complex64};

pub fn every_form() {
    let rng = &mut Rng::with_seed(20);
    for round in 0..40 {
        for trial in [
            trial::<f32>,
            trial::<f64>,
            trial::<Complex32>,
            trial::<Complex64>,
        ] {
            let [longest, most] = if round % 8 == 0 { [70, 30] } else { [9, 100] };
            let (shape, count) = ([(); 3].map(|()| rng.usize(1..longest)), rng.usize(2..most));
            trial(rng, shape, count);
        }
    }
}

fn trial<T: Number<Factor = T>>(rng: &mut Rng, [m, k, n]: [usize; 3], count: usize) {
    let [(a, a_model), (b, b_model)] = [[m, k], [k, n]].map(|shape| {
        let (count, conjugates) = ((rng.u8(..4) > 0).then_some(count), rng.bool());
        let model = Model::random::<T>(rng, shape, count);
        let stored = Model::from_fn(shape, count, |at| {
            if conjugates {
                model.at(at).conj()
            } else {
                model.at(at)
            }
        });
        ((Scattered::<T>::new(rng, &stored), conjugates), model)
    });
    let [a, b] = [&a, &b].map(|(stored, conjugates)| match conjugates {
        true => stored.source().conjugated(),
        false => stored.source(),
    });
    let old = Model::random::<T>(rng, [m, n], Some(count));
    let (alpha, beta) = (
        any_factor::<T>(rng),
        rng.bool().then(|| any_factor::<T>(rng)),
    );
    let mut c = Scattered::<T>::new(rng, &old);
    let wanted = c.holding(&old.updated(alpha, &a_model.times(&b_model), beta));
    matmul_update(c.target(), T::of(alpha), a, b, beta.map(T::of)).unwrap();
    assert!(c.data == wanted.data, "{count} of {m}x{k}x{n}");
}

/// One batch of several groups, whose sums are added to the result, and one whose sums replace it.
/// With `overflows`, the CPU must take over in the middle of a member, and raise the flag.
pub fn update(overflows: bool) {
    const COUNT: usize = 60;
    const OVERFLOW: u32 = if cfg!(target_arch = "x86_64") { 8 } else { 4 };
    let (rng, [m, k, n]) = (&mut Rng::with_seed(21), [40, 3, 30]);
    let [mut a, mut b, old] =
        [[m, k], [k, n], [m, n]].map(|shape| Model::random::<f64>(rng, shape, Some(COUNT)));
    if overflows {
        a.values[37 * m * k] = 2f64.powi(600).into();
        b.values[37 * k * n + 11 * k] = 2f64.powi(600).into();
    }
    let product = Model::from_fn([m, n], Some(COUNT), |[i, j, l]| {
        f64::into(
            (0..k)
                .map(|p| a.at([i, p, l]).re * b.at([p, j, l]).re)
                .sum(),
        )
    });
    let [a, b, old, product] = [a, b, old, product].map(|model| model.elements::<f64>());
    for beta in [Some(1.0), None] {
        let mut c = old.clone();
        let [a, b] = [(&a, m, k), (&b, k, n)]
            .map(|(data, rows, cols)| Batch::column_major(data, rows, cols, COUNT).unwrap());
        Flags::NONE.install();
        matmul_update(
            BatchMut::column_major(&mut c, m, n, COUNT).unwrap(),
            1.0,
            a,
            b,
            beta,
        )
        .unwrap();
        assert_eq!(Flags::current().0 & OVERFLOW != 0, overflows);
        assert!(
            c.into_iter().eq(old
                .iter()
                .zip(&product)
                .map(|(old, sum)| beta.unwrap_or(0.0) * old + sum))
        );
    }
}
