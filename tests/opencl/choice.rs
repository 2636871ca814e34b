//! Which device serves, and what `fmatmul info` says of the others.

use crate::rig::{Seen, on_device, on_machine, on_mock, program};
use crate::support::Run;

const SMALL: &str = "host repeat 40 30 20";
/// The GPU wins each against one thread, and has repaid its start before the last.
const LARGE: &str = "host repeat 1200 1200 1200 20";

const ZOO: &str = "Host,cpu,memory=99999;Old,old;Toy,single,flushes;Cramped,buffer=16;Narrow,group=8;\
    Gamer,single,memory=99999;Flusher,flushes;Laptop,integrated,memory=99999;Small,memory=2048;\
    Fenced,buffer=512;Short,group=128;Best;Twin";

fn auto(run: Run) -> Run {
    run.envs(&[
        ("FMATMUL_BACKEND", ""),
        ("FMATMUL_GPU", "1"),
        ("FMATMUL_NUM_THREADS", "1"),
    ])
}

/// The end of each device's line.
fn verdicts(info: Run) -> Vec<String> {
    let text = info.succeeds().stdout;
    let lines = text
        .lines()
        .filter(|line| line.starts_with("OpenCL device"));
    lines
        .map(|line| {
            line.rsplit("; ")
                .next()
                .unwrap()
                .replace("not chosen: ", "")
        })
        .collect()
}

#[test]
fn the_most_capable_device_is_chosen_and_the_others_are_explained() {
    let wanted = [
        "it is not a GPU, so it needs FMATMUL_BACKEND=opencl",
        "it predates OpenCL 1.2",
        "it has neither double precision nor single-precision denormals",
        "its largest buffer is too small",
        "its work-groups or its local memory are too small",
        "device 11 has double precision",
        "device 11 keeps single-precision denormals",
        "device 11 has memory of its own",
        "device 11 has more memory",
        "device 11 allows larger buffers",
        "device 11 allows larger work-groups",
        "chosen",
        "device 11 is as good, and comes first",
    ];
    assert_eq!(
        verdicts(auto(on_mock("fmatmul info")).env("MOCK_DEVICES", ZOO)),
        wanted
    );
    assert_eq!(
        Seen::of(on_mock(SMALL).env("MOCK_DEVICES", ZOO))
            .all_on_device()
            .mock("chosen"),
        11
    );
}

#[test]
fn a_setting_picks_a_device_by_index_or_name() {
    let named = |name| {
        Seen::of(on_mock(SMALL).envs(&[("MOCK_DEVICES", ZOO), ("FMATMUL_OPENCL_DEVICE", name)]))
    };
    for (name, index) in [
        ("12", 12),
        (" 0 ", 0),
        ("lapTOP", 7),
        ("S", 11),
        ("pretence", 11),
        ("short", 10),
    ] {
        assert_eq!(
            named(name).silent().all_on_device().mock("chosen"),
            index,
            "{name}"
        );
    }
    for (name, why) in [
        ("13", "does not name it"),
        ("nothing", "does not name it"),
        ("old", "device 1: it predates"),
    ] {
        assert_eq!(named(name).warned_once(why).split, (0, 1));
    }
}

#[test]
fn a_type_that_the_device_lacks_stays_on_the_cpu() {
    let seen = Seen::of(on_mock(SMALL).env("MOCK_DEVICES", "Gamer,single")).silent();
    assert_eq!((seen.split, seen.mock("compilations")), ((0, 1), 0));
}

#[test]
fn no_buffer_exceeds_the_largest_that_the_device_allows() {
    let settings = [
        ("MOCK_DEVICES", "Fenced,buffer=32"),
        ("FMATMUL_GPU_MEMORY", "1G"),
    ];
    let seen = Seen::of(on_mock("host repeat 16000 1 1000").envs(&settings))
        .silent()
        .all_on_device();
    assert!(seen.mock("device") <= 32 << 20);
}

#[test]
fn the_opt_in_takes_an_opencl_gpu_when_there_is_no_cublas() {
    // The mock is slow, so it fails the waits that end its second product.
    let seen = Seen::of(auto(on_mock(LARGE)).env("MOCK_FAIL", "clFinish:7"));
    assert_eq!(seen.warned_once("clFinish").split, (1, 19));
    Seen::of(auto(on_mock("scenarios chain")))
        .silent()
        .all_on_device();
}

#[test]
fn the_opt_in_prefers_cublas() {
    let with_both = |command| auto(on_machine([true, true], command));
    let (_, profile) = with_both("scenarios chain").profiled();
    assert_eq!(profile.routes(), ["cublas"].into());
    assert_eq!(verdicts(with_both("fmatmul info")), ["cuBLAS is preferred"]);
    Seen::of(on_machine([true, true], SMALL))
        .silent()
        .all_on_device();
}

#[test]
fn the_opt_in_never_takes_an_opencl_cpu() {
    let on_cpu = |command| {
        auto(on_mock(command)).envs(&[("MOCK_DEVICES", "Host,cpu"), ("FMATMUL_OPENCL_DEVICE", "0")])
    };
    assert_eq!(
        Seen::of(on_cpu(LARGE)).warned_once("it is not a GPU").split,
        (0, 20)
    );
    let unasked = on_cpu("scenarios chain").envs(&[("FMATMUL_GPU", ""), ("EXPECT_HOST", "1")]);
    assert_eq!(Seen::of(unasked).silent().split, (0, 200));

    let pocl = || on_device(program("fmatmul info")).env("FMATMUL_OPENCL_DEVICE", "Portable");
    assert!(verdicts(pocl()).contains(&"chosen".into()));
    assert!(!verdicts(auto(pocl())).contains(&"chosen".into()));
}

#[test]
fn without_the_opt_in_no_product_opens_the_loader() {
    let unasked = |command| on_mock(command).env("FMATMUL_BACKEND", "");
    assert!(!Seen::of(unasked("host repeat 1200 1200 1200")).opened_loader());
    assert_eq!(
        verdicts(unasked("fmatmul info")),
        ["FMATMUL_GPU is not set"]
    );
    assert_eq!(
        verdicts(unasked("fmatmul info").env("FMATMUL_GPU", "0")),
        [""; 0]
    );
}

#[test]
fn bad_tiles_get_one_warning_and_the_built_in_ones() {
    for (tiles, why) in [
        ("real8", "an entry looks like"),
        ("real9:64x64x8/4x4", "an entry looks like"),
        ("real8:64x64x8/0x4", "power of two"),
        (
            "real8:64x64x8/4x4,real8:128x128x16/4x4",
            "too large for the device",
        ),
        ("real8:128x128x64/8x8", "too little local memory"),
    ] {
        Seen::of(on_mock(SMALL).env("FMATMUL_OPENCL_TILES", tiles))
            .warned_once(why)
            .all_on_device();
    }
    for (arguments, why) in [
        ("real9", "is none of"),
        ("--shapes 64x64", "does not look like"),
    ] {
        let outcome = on_mock(&format!("fmatmul tiles {arguments}")).outcome();
        assert!(
            outcome.status.code() == Some(2) && outcome.stderr.contains(why),
            "{outcome}"
        );
    }
}
