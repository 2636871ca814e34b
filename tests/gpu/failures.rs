//! Whatever goes wrong, there is one warning that names it, and the CPU gives the right result.

use crate::rig::{EVERYTHING, Installed, Observed, folder, forced, on_machine};
use crate::support::Run;
use std::iter::successors;

/// Two products of several tiles each.
const TWO_PRODUCTS: &str = "host repeat 1500 8 2000 2";

#[test]
fn a_missing_part_of_cuda() {
    for (parts, variable, cause) in [
        (&[][..], None, "no NVIDIA driver"),
        (&[Installed::Driver], None, "libcublas.so.13"),
        (
            &[Installed::Driver, Installed::Cublas13],
            Some(("MOCK_VERSION", "12080")),
            "libcublas.so.12",
        ),
        (
            EVERYTHING,
            Some(("CUDA_VISIBLE_DEVICES", "")),
            "cuInit gave CUDA_ERROR_NO_DEVICE",
        ),
    ] {
        let on_it = |command| on_machine(parts, command).envs(variable.as_slice());
        let run = on_it(TWO_PRODUCTS).env("FMATMUL_BACKEND", "cublas");
        assert_eq!(Observed::of(run).warned_once(cause).split(), (0, 2));

        for phase in ["gpu-test check", "gpu-test bench", "gpu-test resident"] {
            let script = on_it(phase).arg(folder()).outcome();
            assert_eq!(script.status.code(), Some(77), "{script}");
            assert!(
                script.stderr.contains("there is no GPU") && script.stderr.contains(cause),
                "{script}"
            );
        }
    }
}

/// The calls that a product cannot do without, from the binding itself so that none is forgotten.
fn needed_calls() -> impl Iterator<Item = &'static str> {
    let lines = include_str!("../../src/backend/device/cuda/api.rs").lines();
    let names = lines.filter_map(|line| line.strip_prefix("    fn ")?.split('(').next());
    let releases = [
        "Destroy",
        "Release",
        "Free",
        "Unregister",
        "Batched",
        "DtoD",
        "Scal",
    ];
    names.filter(move |name| {
        name.starts_with("cu") && !releases.iter().any(|word| name.contains(word))
    })
}

/// A run whose `nth` call of this name fails, if it makes that many, and the warning to expect.
fn with_failure(run: Run, call: &str, nth: u32, lasting: &str) -> (Observed, String) {
    let (status, name) = match call.starts_with("cublas") {
        true => (13, "CUBLAS_STATUS_EXECUTION_FAILED"),
        false => (719, "CUDA_ERROR_LAUNCH_FAILED"),
    };
    let run = run.env("MOCK_FAIL", format!("{call}:{nth}:{status}{lasting}"));
    (Observed::of(run), format!("{call} gave {name}"))
}

fn failing(call: &str, nth: u32, lasting: &str) -> Observed {
    let (seen, warning) = with_failure(forced(TWO_PRODUCTS), call, nth, lasting);
    seen.warned_once(&warning)
}

#[test]
fn an_update_adds_once_whichever_call_fails() {
    const RESULT_BYTES: u64 = 8 * 450 * 330;
    let update = || forced("host update 450 8 330").env("FMATMUL_GPU_MEMORY", "1M");
    let mut cut_in_mid_result = 0;
    for (call, lasting) in needed_calls().flat_map(|call| [(call, ""), (call, "+")]) {
        // There are thousands of polls, and how many depends on timing.
        let next = |&nth: &u32| Some(nth + 1 + if call == "cuEventQuery" { nth / 3 } else { 0 });
        for nth in successors(Some(1), next) {
            let (seen, warning) = with_failure(update(), call, nth, lasting);
            if nth > 1 && seen.outcome.stderr.is_empty() {
                seen.all_on_gpu();
                break;
            }
            let seen = seen.warned_once(&warning);
            assert_eq!(seen.split(), (0, 1), "{call} {nth}{lasting}");
            cut_in_mid_result += u32::from((1..RESULT_BYTES).contains(&seen.mock("downloaded")));
        }
    }
    assert!(cut_in_mid_result > 20, "{cut_in_mid_result}");
}

#[test]
fn a_static_program_warns_and_uses_the_cpu() {
    let run = on_machine(EVERYTHING, "static-check precision 50");
    let seen = Observed::of(run.env("FMATMUL_BACKEND", "cublas")).warned_once("a static program");
    assert_eq!((seen.split().0, seen.opened_driver()), (0, false));
}

#[test]
fn any_call_failing_at_once() {
    assert!(needed_calls().count() > 20);
    for call in needed_calls() {
        let seen = failing(call, 1, "");
        assert_eq!(seen.split(), (0, 2), "{call}");
        assert_eq!(seen.mock("references"), 0, "{call}");
        assert_eq!(seen.mock("resources"), 0, "{call}");
    }
}

#[test]
fn a_lasting_failure_in_mid_product() {
    let transfers = [
        "cuMemcpyHtoDAsync_v2",
        "cuMemcpyDtoHAsync_v2",
        "cublasGemmEx",
    ];
    for call in transfers
        .into_iter()
        .chain(["cuEventQuery", "cuEventRecord", "cuStreamWaitEvent"])
    {
        let seen = failing(call, 5, "+");
        assert_eq!(
            (seen.split(), seen.mock("resources")),
            ((0, 2), 0),
            "{call}"
        );
    }
}

#[test]
fn a_failure_after_a_good_product() {
    assert_eq!(failing("cuStreamSynchronize", 4, "+").split(), (1, 1));
}

#[test]
fn a_status_with_no_name() {
    let run = forced(TWO_PRODUCTS).env("MOCK_FAIL", "cuInit:1:12345");
    Observed::of(run).warned_once("cuInit gave status 12345");
}

#[test]
fn a_full_card() {
    let run = forced("host repeat 12000 2 2000 2").env("MOCK_FREE", "1");
    let seen = Observed::of(run).warned_once("cuMemAlloc_v2 gave CUDA_ERROR_OUT_OF_MEMORY");
    assert_eq!((seen.split(), seen.mock("resources")), ((0, 2), 0));
}

#[test]
fn a_crowded_card_streams() {
    let run = forced("host crowded 16000 2 2000 70").env("MOCK_FREE", "80");
    Observed::of(run)
        .warned_once("short of free memory")
        .all_on_gpu();
}

#[test]
fn a_bad_setting_is_ignored() {
    let caps = ["FMATMUL_GPU_MEMORY", "FMATMUL_GPU_PINNED"];
    let bad_caps =
        ["0", "1023K", "-1G", "lots", "99999999999G"].map(|bad| caps.map(|cap| (cap, bad)));
    for (name, value) in bad_caps
        .into_iter()
        .flatten()
        .chain([("FMATMUL_GPU", "maybe")])
    {
        Observed::of(forced("host repeat 50 50 50 2").env(name, value))
            .warned_once(name)
            .all_on_gpu();
    }
}
