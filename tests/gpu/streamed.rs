//! Batches in host memory on their way through the mock card.

use crate::rig::Observed;
use crate::rig::played;
use crate::support::Run;
use std::iter::successors;

fn forced(scenario: &str) -> Run {
    played(scenario).env("FMATMUL_BACKEND", "cublas")
}

#[test]
fn every_form_streams() {
    for caps in [
        &[][..],
        &[("FMATMUL_GPU_MEMORY", "1M"), ("FMATMUL_GPU_PINNED", "1M")],
    ] {
        let seen = Observed::of(forced("batches").envs(caps))
            .silent()
            .all_on_gpu();
        assert!(seen.mock("strided") > 100);
    }
}

#[test]
fn each_matrix_crosses_once_in_a_few_calls() {
    let seen = Observed::of(forced("batch_update")).silent().all_on_gpu();
    let figures = ["uploaded", "downloaded", "strided"].map(|name| seen.mock(name));
    // Columns of three are padded to four.
    let [operands, results] = [40 * 3 + 4 * 30, 40 * 30].map(|elements| 2 * 60 * 8 * elements);
    assert_eq!(figures, [operands, results, 6]);
}

#[test]
fn without_the_opt_in_or_a_gain_they_stay_on_the_cpu() {
    for run in [
        played("batch_update"),
        played("batch_update").env("FMATMUL_GPU", "1"),
    ] {
        let seen = Observed::of(run).silent();
        assert_eq!((seen.split(), seen.opened_driver()), ((0, 2), false));
    }
}

#[test]
fn the_cpu_takes_over_at_an_overflow() {
    let seen = Observed::of(forced("batch_overflow")).silent();
    assert!(seen.split() == (0, 2) && seen.mock("downloaded") > 0);
}

#[test]
fn an_update_adds_once_whichever_call_fails() {
    for call in [
        "cublasGemmStridedBatchedEx",
        "cuMemcpyHtoDAsync_v2",
        "cuMemcpyDtoHAsync_v2",
        "cuEventQuery",
    ] {
        for nth in successors(Some(1), |nth| Some(nth + 1 + nth / 2)) {
            let seen =
                Observed::of(forced("batch_update").env("MOCK_FAIL", format!("{call}:{nth}:719")));
            if nth > 1 && seen.mock("failures") == 0 {
                break;
            }
            let (_, on_cpu) = seen.warned_once(call).split();
            assert!(on_cpu > 0 || call == "cuEventQuery", "{call} {nth}");
        }
    }
}
