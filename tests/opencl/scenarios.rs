//! What a Rust program does with device matrices and batches: the GPU tests' scenarios, and one more.

#[path = "../gpu/scenarios/batches.rs"]
mod batches;
#[path = "../gpu/scenarios/forms.rs"]
mod forms;
#[allow(dead_code)]
#[path = "../gpu/scenarios/mishaps.rs"]
mod mishaps;
#[path = "../gpu/scenarios/model.rs"]
mod model;
#[path = "../gpu/scenarios/numbers.rs"]
mod numbers;

use fmatmul::{DeviceMatrix, View};
use std::env;

#[test]
#[ignore = "other tests run it, with the settings that each scenario needs"]
fn play() {
    for name in env::var("SCENARIOS").unwrap().split_whitespace() {
        match name {
            "forms" => forms::every_form(),
            "large" => forms::large_copies(),
            "chain" => forms::chain(),
            "threads" => forms::threads(),
            "numbers" => numbers::all(),
            "fork" => mishaps::fork(),
            "full" => mishaps::full_device(),
            "batches" => batches::every_form(),
            "batch_update" => batches::update(false),
            "stranded" => stranded(),
            _ => panic!("there is no scenario {name}"),
        }
    }
    println!("\nPASS");
}

fn expects_gpu() -> bool {
    env::var_os("EXPECT_HOST").is_none()
}

/// Matrices reach a device whose kernel then does not build.
fn stranded() {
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
