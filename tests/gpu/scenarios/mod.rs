//! What a Rust program does with device matrices and batches. Each scenario runs in a process of its own:
//! against a mock, on OpenCL, with no GPU at all, or from `scripts/gpu-test` on a real card.

mod batches;
mod forms;
mod mishaps;
mod model;
mod numbers;

use std::env;

/// The names in `SCENARIOS` say what to do. `EXPECT_HOST` says that device matrices must not be on a GPU.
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
            "mismatches" => mishaps::mismatches(),
            "fork" => mishaps::fork(),
            "full" => mishaps::full_device(),
            "failure" => mishaps::failure(),
            "reset" => mishaps::reset(),
            "stranded" => mishaps::stranded(),
            "batches" => batches::every_form(),
            "batch_update" => batches::update(false),
            "batch_overflow" => batches::update(true),
            _ => panic!("there is no scenario {name}"),
        }
    }
    println!("\nPASS");
}

fn expects_gpu() -> bool {
    env::var_os("EXPECT_HOST").is_none()
}
