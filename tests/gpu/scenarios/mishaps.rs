//! Whatever goes wrong, the error says what it was, and every matrix keeps its value.

use super::expects_gpu;
use super::model::Model;
use fastrand::Rng;
use fmatmul::{Batch, BatchMut, DeviceMatrix, Error, View, ViewMut};
use num_complex::Complex64;

fn made(seed: u64, shape: [usize; 2], count: Option<usize>) -> (DeviceMatrix<f64>, Model) {
    let model = Model::random::<f64>(&mut Rng::with_seed(seed), shape, count);
    (model.on_device().unwrap(), model)
}

pub fn mismatches() {
    let (mut c, model) = made(1, [2, 2], Some(3));
    let [wide, four] = [made(2, [2, 5], None).0, made(3, [2, 2], Some(4)).0];
    let (mut doubles, mut singles) = ([9.0; 16], [9.0f32; 12]);
    let endless = Batch::strided(&[1.0], 0, [1 << 30; 3], [0; 3]).unwrap();
    let long = View::strided(&[1.0], 0, [1 << 31, 1], [0; 2]).unwrap();
    let errors = [
        wide.matmul(&c).unwrap_err(),
        c.matmul(&four).unwrap_err(),
        c.update(1.0, &wide, &wide, Some(1.0)).unwrap_err(),
        c.update(1.0, &four, &wide, None).unwrap_err(),
        c.update(1.0, &four, &four, None).unwrap_err(),
        c.select(&[0, 3]).unwrap_err(),
        c.to_host(ViewMut::column(&mut doubles)).unwrap_err(),
        c.to_host(BatchMut::column_major(&mut doubles, 2, 2, 4).unwrap())
            .unwrap_err(),
        c.to_host(BatchMut::column_major(&mut singles, 2, 2, 3).unwrap())
            .unwrap_err(),
        DeviceMatrix::<f32>::rounded(View::column(&doubles)).unwrap_err(),
        DeviceMatrix::new(endless).unwrap_err(),
        DeviceMatrix::new(long).unwrap_err(),
    ];
    let too_large = "too large: extents and counts end at 2147483640, and bytes at 2^63";
    let messages = [
        "cannot multiply 2x5 by 2x2",
        "one batch has 3 matrices and another 4",
        "cannot multiply 2x5 by 2x5",
        "the result is 2x2, not 2x5",
        "one batch has 4 matrices and another 3",
        "a batch of 3 matrices has none at offset 3",
        "the result is 16x1, not 2x2",
        "one batch has 3 matrices and another 4",
        "f64 cannot be stored as f32",
        "f64 cannot be stored as f32",
        too_large,
        too_large,
    ];
    assert_eq!(errors.map(|error| error.to_string()), messages);
    assert_eq!((doubles, singles), ([9.0; 16], [9.0; 12]));
    model.assert_is(&c);

    let nothing = Batch::strided(&[1.0], 0, [0, 1 << 30, 1 << 30], [0; 3]).unwrap();
    assert_eq!(DeviceMatrix::new(nothing).unwrap().to_vec(), Ok(vec![]));
}

/// Children are forked while another thread multiplies. They cannot reach the GPU, and do it no harm.
pub fn fork() {
    let (a, model) = made(4, [30, 30], None);
    let square = model.times(&model);
    let in_child = |a: DeviceMatrix<f64>| {
        let own = model.on_device::<f64>().unwrap();
        let mixed = own.matmul(&a).and_then(|product| product.to_vec());
        let wanted = match expects_gpu() {
            true => Err(Error::DeviceUnavailable(
                "a forked child cannot use the GPU",
            )),
            false => Ok(square.elements()),
        };
        !own.is_on_gpu()
            && mixed == wanted
            && own.matmul(&own).unwrap().to_vec() == Ok(square.elements())
    };
    std::thread::scope(|scope| {
        scope.spawn(|| (0..200).for_each(|_| square.assert_is(&a.matmul(&a).unwrap())));
        for _ in 0..10 {
            let (inherited, mut status) = (model.on_device().unwrap(), -1);
            // SAFETY: the child takes no lock but fmatmul's and the allocator's.
            unsafe {
                match libc::fork() {
                    0 => {
                        libc::alarm(20);
                        libc::_exit((!in_child(inherited)).into())
                    }
                    child => libc::waitpid(child, &mut status, 0),
                }
            };
            assert_eq!(status, 0);
            model.assert_is(&inherited);
        }
    });
}

/// Larger and larger products fill the device, however large it is, and released ones make room again.
pub fn full_device() {
    let (mut c, model) = made(5, [64, 64], None);
    let (a, square, one) = (
        model.on_device::<f64>().unwrap(),
        model.times(&model),
        Complex64::ONE,
    );
    // A device may need memory for the first run of a kernel.
    c.update(1.0, &a, &a, Some(1.0)).unwrap();
    let (copy, mut ballast) = (c.clone(), vec![]);
    for count in (0..20).rev().map(|power| 1 << power) {
        let many = a.select(&vec![0; count]).unwrap();
        let error = std::iter::repeat_with(|| many.matmul(&a))
            .find_map(|made| made.map(|made| ballast.push(made)).err());
        assert_eq!(error, Some(Error::DeviceFull));
    }
    assert_eq!(model.on_device::<f64>().unwrap_err(), Error::DeviceFull);
    assert_eq!(c.update(1.0, &a, &a, Some(1.0)), Err(Error::DeviceFull));
    model.updated(one, &square, Some(one)).assert_is(&c);

    // In place it needs no room.
    drop(copy);
    c.update(1.0, &a, &a, Some(1.0)).unwrap();
    model.updated(one + one, &square, Some(one)).assert_is(&c);
    drop(ballast);
    let (other_size, model) = made(6, [300, 301], None);
    model.assert_is(&other_size);
}

/// One call to the device fails. Each step then gives its right result, or an error and works the next time.
pub fn failure() {
    fn again<T>(mut step: impl FnMut() -> Result<T, Error>) -> T {
        step().unwrap_or_else(|error| {
            assert!(matches!(error, Error::DeviceUnavailable(_)), "{error}");
            println!("{error}");
            step().unwrap()
        })
    }
    let model = Model::random::<Complex64>(&mut Rng::with_seed(7), [5, 5], Some(2));
    let conjugate = Model::from_fn([5, 5], Some(2), |at| model.at(at).conj());
    let (a, one) = (again(|| model.on_device::<Complex64>()), Complex64::ONE);
    let mut c = again(|| a.matmul(&a));
    let first = again(|| a.select(&[0]).unwrap().matmul(&a.select(&[0]).unwrap()));
    again(|| c.update(one, &a.conjugated(), &a.select(&[1, 0]).unwrap(), Some(one)));
    let square = model.times(&model);
    let swapped = Model::from_fn([5, 5], Some(2), |[i, j, l]| model.at([i, j, 1 - l]));
    let wanted = square.updated(one, &conjugate.times(&swapped), Some(one));
    assert_eq!(again(|| c.to_vec()), wanted.values);
    assert_eq!(again(|| first.to_vec()), square.values[..25]);
}

/// What `cudaDeviceReset` does: it destroys this process's context, and touches no other.
pub fn reset() {
    let (lost, _) = made(8, [9, 9], None);
    drop(lost.matmul(&lost));
    lost.wait().unwrap();
    // SAFETY: the driver's function of this name takes a device.
    let status = unsafe {
        let driver = libloading::Library::new("libcuda.so.1").unwrap();
        driver
            .get::<unsafe extern "C" fn(i32) -> i32>("cuDevicePrimaryCtxReset_v2")
            .unwrap()(0)
    };
    assert_eq!(status, 0);
    let (fresh, model) = made(9, [9, 9], None);
    let error = Error::DeviceUnavailable("the program has reset the device");
    assert_eq!(lost.to_vec(), Err(error));
    assert_eq!(fresh.matmul(&lost).unwrap_err(), error);
    drop(lost);
    model
        .times(&model)
        .assert_is(&fresh.matmul(&fresh).unwrap());
}

/// Matrices reach a device whose kernel then does not build.
pub fn stranded() {
    let view = View::column_major(&[1.0, 2.0, 3.0, 4.0], 2, 2).unwrap();
    let [a, mut c] = [(); 2].map(|()| DeviceMatrix::new(view).unwrap());
    assert!(a.is_on_gpu() && c.is_on_gpu());
    c.update(2.0, &a, &a, Some(1.0)).unwrap();
    assert_eq!(c.to_vec().unwrap(), [15.0, 22.0, 33.0, 48.0]);
    assert_eq!(
        a.matmul(&a).unwrap().to_vec().unwrap(),
        [7.0, 10.0, 15.0, 22.0]
    );
    assert_eq!(
        fmatmul::matmul::<f64>(view, view).unwrap(),
        [7.0, 10.0, 15.0, 22.0]
    );
    assert!(!c.is_on_gpu() && !DeviceMatrix::new(view).unwrap().is_on_gpu());
}
