//! Products and updates of device matrices, in every type and form.

use super::model::{Model, Number, Scattered, any_factor};
use fastrand::Rng;
use fmatmul::DeviceMatrix;
use half::{bf16, f16};
use num_complex::{Complex32, Complex64};

pub fn every_form() {
    let rng = &mut Rng::with_seed(16);
    for _ in 0..120 {
        for trial in [
            trial::<f32>,
            trial::<f64>,
            trial::<Complex32>,
            trial::<Complex64>,
            trial::<f16>,
            trial::<bf16>,
        ] {
            let longest = [4, 12, 40][rng.usize(..3)];
            let shape = [(); 3].map(|()| rng.usize(..longest));
            let count = rng.usize(..6);
            trial(rng, shape, count);
        }
    }
}

/// Many pinned buffers, columns that are longer than one, and more members than a grid has layers.
pub fn large_copies() {
    let rng = &mut Rng::with_seed(17);
    for (shape, count) in [
        ([70_001, 2, 1], 2),
        ([1, 2, 70_001], 2),
        ([301, 3, 257], 5),
        ([2, 1, 2], 70_000),
    ] {
        for trial in [trial::<Complex64>, trial::<f64>, trial::<f16>] {
            trial(rng, shape, count);
        }
    }
}

/// A matrix that may be the transpose, the conjugate or a selection of what is stored.
fn operand<T: Number>(
    rng: &mut Rng,
    [rows, cols]: [usize; 2],
    count: Option<usize>,
) -> (DeviceMatrix<T>, Model) {
    let [transposes, conjugates] = [rng.bool(), rng.bool()];
    let picks = count
        .filter(|_| rng.u8(..3) == 0)
        .map(|count| Vec::from_iter((0..count).map(|_| rng.usize(..3))));
    let stored_shape = if transposes {
        [cols, rows]
    } else {
        [rows, cols]
    };
    let stored = Model::random::<T>(rng, stored_shape, picks.as_ref().map_or(count, |_| Some(3)));
    let model = Model::from_fn([rows, cols], count, |[i, j, l]| {
        let l = picks.as_ref().map_or(l, |picks| picks[l]);
        let value = stored.at(if transposes { [j, i, l] } else { [i, j, l] });
        if conjugates { value.conj() } else { value }
    });
    let mut matrix = DeviceMatrix::new(Scattered::<T>::new(rng, &stored).source()).unwrap();
    if transposes {
        matrix = matrix.transposed();
    }
    if conjugates {
        matrix = matrix.conjugated();
    }
    if let Some(picks) = picks {
        matrix = matrix.select(&picks).unwrap();
    }
    (matrix, model)
}

fn trial<T: Number>(rng: &mut Rng, [m, k, n]: [usize; 3], count: usize) {
    let counts = [(); 3].map(|()| (rng.u8(..3) > 0).then_some(count));
    let (a, a_model) = operand::<T>(rng, [m, k], counts[0]);
    let (b, b_model) = operand::<T>(rng, [k, n], counts[1]);
    let product = a_model.times(&b_model);
    product.assert_is(&a.matmul(&b).unwrap());

    let (mut c, old) = operand::<T>(rng, [m, n], product.count.or(counts[2]));
    let (alpha, beta) = (
        any_factor::<T>(rng),
        (rng.u8(..4) > 0).then(|| any_factor::<T>(rng)),
    );
    let earlier_copy = rng.bool().then(|| c.clone());
    c.update(T::factor(alpha), &a, &b, beta.map(T::factor))
        .unwrap();
    let pristine = Scattered::<T>::new(rng, &old);
    let mut host = pristine.clone();
    c.to_host(host.target()).unwrap();
    let wanted = pristine.holding(&old.updated(alpha, &product, beta));
    assert!(
        host.data == wanted.data,
        "{c:?} = {alpha} {a:?} {b:?} + {beta:?}"
    );
    earlier_copy.inspect(|copy| old.assert_is(copy));
    a_model.assert_is(&a);
    b_model.assert_is(&b);
}

/// Two hundred products of 64×64 real(8) matrices, of which only the last comes back.
pub fn chain() {
    const SIDE: usize = 64;
    let shift = Model::from_fn([SIDE; 2], None, |[i, j, _]| {
        f64::from(i == (j + 1) % SIDE).into()
    });
    let start = Model::random::<f64>(&mut Rng::with_seed(18), [SIDE; 2], None);
    let (step, mut x) = (
        shift.on_device::<f64>().unwrap(),
        start.on_device().unwrap(),
    );
    for _ in 0..100 {
        let moved = step.matmul(&x).unwrap();
        x.update(-1.0, &step, &moved, None).unwrap();
    }
    Model::from_fn([SIDE; 2], None, |[i, j, _]| {
        start.at([(i + 56) % SIDE, j, 0])
    })
    .assert_is(&x);
}

/// Threads with small stacks share one matrix, and each updates its own clone of it.
pub fn threads() {
    let model = Model::random::<f64>(&mut Rng::with_seed(19), [20, 20], Some(3));
    let (shared, square) = (model.on_device::<f64>().unwrap(), model.times(&model));
    let work = |thread: u32| {
        let mut own = shared.clone();
        for _ in 0..20 {
            own.update(
                thread.into(),
                &shared,
                &model.on_device().unwrap(),
                Some(1.0),
            )
            .unwrap();
        }
        model
            .updated(f64::from(20 * thread).into(), &square, Some(Complex64::ONE))
            .assert_is(&own);
    };
    std::thread::scope(|scope| {
        for thread in 0..8 {
            let builder = std::thread::Builder::new().stack_size(128 << 10);
            builder.spawn_scoped(scope, move || work(thread)).unwrap();
        }
    });
    model.assert_is(&shared);
}
