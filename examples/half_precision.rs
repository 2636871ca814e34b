//! A product in IEEE half and in bfloat16. A GPU uses its tensor cores, and the sums are in single precision.
//!
//!     cargo run --release --example half_precision

use fmatmul::{DeviceElement, DeviceMatrix, Error, View, ViewMut, matmul};
use half::{bf16, f16};

const SIDE: usize = 200;

/// `unit` is the largest relative error of one rounding to `Half`.
fn compare<Half: DeviceElement>(
    name: &str,
    unit: f32,
    a: View<f32>,
    exact: &[f32],
) -> Result<(), Error> {
    let a = DeviceMatrix::<Half>::rounded(a)?;
    let mut square = vec![0.0f32; SIDE * SIDE];
    a.matmul(&a)?
        .to_host(ViewMut::column_major(&mut square, SIDE, SIDE)?)?;

    let errors = square
        .iter()
        .zip(exact)
        .map(|(x, exact)| (x / exact - 1.0).abs());
    let (error, place) = (
        errors.fold(0.0, f32::max),
        if a.is_on_gpu() {
            "on the GPU"
        } else {
            "in host memory"
        },
    );
    println!("{name} {place}: the largest relative error is {error:.1e}");
    // Each operand and the result are rounded once, however long the sums are.
    assert!(error < 3.0 * unit);
    Ok(())
}

fn main() -> Result<(), Error> {
    let a = Vec::from_iter((0..SIDE * SIDE).map(|at| 1.5 + (at as f32).sin()));
    let a = View::column_major(&a, SIDE, SIDE)?;
    let exact = matmul::<f32>(a, a)?;
    compare::<f16>("IEEE half", 2f32.powi(-11), a, &exact)?;
    compare::<bf16>("bfloat16", 2f32.powi(-8), a, &exact)
}

#[test]
fn the_errors_are_small() -> Result<(), Error> {
    main()
}
