//! Device matrices: on the mock card, and in host memory.

use crate::rig::{Installed, Observed};
use crate::rig::{played, played_on};
use std::iter::successors;

const EVERYWHERE: &str = "forms large chain threads numbers mismatches fork";

#[test]
fn on_the_gpu() {
    let seen = Observed::without_profile(played(EVERYWHERE)).silent();
    assert!(seen.mock("strided") > 100 && seen.mock("listed") > 50);
}

#[test]
fn with_no_gpu_the_host_gives_the_same_results() {
    Observed::without_profile(played_on(&[], EVERYWHERE).env("EXPECT_HOST", "1")).silent();
}

#[test]
fn the_settings_can_keep_them_on_the_host() {
    for (name, value) in [
        ("FMATMUL_GPU", "0"),
        ("FMATMUL_BACKEND", "native"),
        ("CUDA_VISIBLE_DEVICES", ""),
    ] {
        let run = played("chain").envs(&[(name, value), ("EXPECT_HOST", "1")]);
        let seen = Observed::without_profile(run).silent();
        assert_eq!(seen.opened_driver(), name.starts_with("CUDA"));
    }
    let run = played_on(&[Installed::Driver], "chain")
        .envs(&[("EXPECT_HOST", "1"), ("FMATMUL_GPU", "1")]);
    Observed::without_profile(run).warned_once("no cuBLAS");
}

#[test]
fn a_chain_stays_on_the_card_and_neither_waits_nor_allocates() {
    const MATRIX: u64 = 8 * 64 * 64;
    let seen = Observed::without_profile(played("chain"));
    let figures = ["uploaded", "downloaded", "allocations", "waits"].map(|name| seen.mock(name));
    assert_eq!(figures, [2 * MATRIX, MATRIX, 3, 0]);
    assert_eq!(Observed::of(played("chain")).split(), (200, 0));
}

#[test]
fn emulation_is_ruled_out() {
    Observed::without_profile(played("numbers").env("CUBLAS_EMULATE_DOUBLE_PRECISION", "1"))
        .silent();
}

#[test]
fn a_full_device_loses_nothing() {
    for (name, value) in [("MOCK_FREE", "2"), ("FMATMUL_GPU_MEMORY", "2M")] {
        let seen = Observed::without_profile(played("full").env(name, value)).silent();
        assert!(seen.mock("device") <= 2_150_000, "{}", seen.mock("device"));
    }
}

#[test]
fn a_reset_loses_only_the_matrices_from_before() {
    Observed::without_profile(played("reset")).silent();
}

#[test]
fn a_failed_call_is_named_and_loses_nothing() {
    for call in [
        "cublasGemmEx",
        "cublasGemmStridedBatchedEx",
        "cublasGemmBatchedEx",
        "cublasScalEx",
        "cublasSetMathMode",
        "cuMemAlloc_v2",
        "cuMemcpyHtoDAsync_v2",
        "cuMemcpyDtoHAsync_v2",
        "cuMemcpyDtoDAsync_v2",
        "cuCtxPushCurrent_v2",
        "cuEventRecord",
        "cuEventQuery",
        "cuStreamWaitEvent",
    ] {
        for nth in successors(Some(1), |nth| Some(nth + 1 + nth / 4)) {
            let run = played("failure").env("MOCK_FAIL", format!("{call}:{nth}:719"));
            let seen = Observed::without_profile(run);
            if nth > 1 && seen.mock("failures") == 0 {
                break;
            }
            // While the card holds no matrix yet, the host takes over, with a warning.
            let said = seen.outcome.stdout + &seen.outcome.stderr;
            assert_eq!(
                said.matches(&format!("{call} gave")).count(),
                1,
                "{call} {nth}: {said}"
            );
        }
    }
}
