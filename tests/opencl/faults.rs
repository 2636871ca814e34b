//! Whatever fails, the result is right and one warning names the cause.

use crate::rig::{Seen, on_device, on_machine, on_mock, program};
use crate::support::scratch;
use std::fs;

/// Several tiles, of an update that is wrong wherever it is done twice or not at all.
fn tiled_update() -> crate::support::Run {
    on_mock("host update 300 9 410 2")
        .envs(&[("FMATMUL_GPU_MEMORY", "1M"), ("FMATMUL_GPU_PINNED", "1M")])
}

#[test]
fn without_a_loader_or_a_platform_the_cpu_computes() {
    const TWICE: &str = "host update 40 30 20 2";
    let [no_drivers, broken_driver] = [(); 2].map(|()| scratch());
    fs::write(broken_driver.path().join("gone.icd"), "libgone.so\n").unwrap();
    let real_loader = |vendors| on_device(program(TWICE)).env("OCL_ICD_VENDORS", vendors);
    let no_platform = "no OpenCL platform (clGetPlatformIDs gave CL_PLATFORM_NOT_FOUND_KHR)";
    for (run, cause) in [
        (on_machine([false; 2], TWICE), "no OpenCL loader"),
        (real_loader(no_drivers.path()), no_platform),
        (real_loader(broken_driver.path()), no_platform),
    ] {
        assert_eq!(Seen::of(run).warned_once(cause).split, (0, 2));
    }
}

#[test]
fn a_failed_build_quotes_the_compiler() {
    const CAUSE: &str =
        "clBuildProgram gave CL_BUILD_PROGRAM_FAILURE (gemm.cl:1: error: out of ink)";
    let seen = Seen::of(tiled_update().env("MOCK_FAIL", "clBuildProgram")).warned_once(CAUSE);
    assert_eq!((seen.split, seen.mock("objects")), ((0, 2), 0));
}

#[test]
fn after_a_failed_build_the_host_multiplies_device_matrices() {
    let run = on_mock("scenarios stranded").env("MOCK_FAIL", "clBuildProgram");
    assert_eq!(
        Seen::of(run)
            .warned_once("CL_BUILD_PROGRAM_FAILURE")
            .mock("compilations"),
        0
    );
}

#[test]
fn any_call_may_fail() {
    let sound = Seen::of(tiled_update()).silent().all_on_device();
    assert!(sound.mock("device") <= 1 << 20 && sound.mock("pinned") <= 1 << 20);
    let mut causes = std::collections::BTreeSet::new();
    for nth in 1..=sound.mock("calls") * 2 / 3 {
        let seen =
            Seen::of(tiled_update().env("MOCK_FAIL", nth.to_string())).warned_once(" gave CL_");
        assert_eq!(
            seen.mock("objects"),
            0,
            "something was not released after call {nth}"
        );
        let (before, _) = seen.outcome.stderr.split_once(" gave").unwrap();
        causes.insert(before.rsplit(' ').next().unwrap().to_owned());
    }
    assert!(causes.len() >= 13, "{causes:?}");
    Seen::of(tiled_update().env("MOCK_FAIL", "clGetEventInfo:9"))
        .warned_once("clGetEventInfo gave CL_OUT_OF_RESOURCES");
}

#[test]
fn the_device_may_be_lost_at_any_command() {
    for nth in 1..=Seen::of(tiled_update()).mock("commands") / 2 + 2 {
        let seen = Seen::of(tiled_update().env("MOCK_LOSE", nth.to_string()));
        assert_eq!(
            seen.warned_once("CL_DEVICE_NOT_AVAILABLE").mock("objects"),
            0
        );
    }
}

#[test]
fn a_crowded_device_streams_and_a_full_one_is_given_up() {
    let with_free =
        |mebibytes| Seen::of(on_mock("host update 16000 1 1600").env("MOCK_FREE", mebibytes));
    with_free("70")
        .warned_once("short of free memory")
        .all_on_device();
    assert_eq!(
        with_free("1")
            .warned_once("CL_MEM_OBJECT_ALLOCATION_FAILURE")
            .split,
        (0, 1)
    );
}

#[test]
fn a_full_device_loses_no_matrix() {
    let outcome = on_mock("scenarios full").env("MOCK_FREE", "2").succeeds();
    assert!(
        outcome.stdout.contains("\nPASS") && outcome.stderr.is_empty(),
        "{outcome}"
    );
}

/// The mock aborts at a call from a child.
#[test]
fn a_forked_child_leaves_the_device_alone() {
    assert!(
        Seen::of(on_mock("host forks 100 40 100 5"))
            .silent()
            .split
            .0
            >= 4
    );
}
