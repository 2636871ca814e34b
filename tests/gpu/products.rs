//! Results, through streams that the mock runs late and out of order.

use crate::rig::{Observed, folder, forced};

const MIB: u64 = 1 << 20;

#[test]
fn every_type_and_layout_is_right() {
    let shapes = [
        "1 1 1",
        "2 3 5",
        "65 1 63",
        "1 70 130",
        "16500 2 3",
        "3 8300 2",
        "2 3 33000",
    ];
    let cases = shapes.map(|shape| format!("layouts {shape}")).join(" ");
    Observed::of(forced(&format!("check {cases} precision 70")))
        .silent()
        .all_on_gpu();
}

#[test]
fn factors_addends_and_conjugates_are_right() {
    let small = "updates 1 1 1 updates 1 70 13 updates 65 3 1 statements 33 5 17";
    let tiled = "updates 300 9 410 updates 33 900 70 statements 300 9 410 update_flags 201";
    for (cases, memory) in [(small, "1G"), (tiled, "1M")] {
        let run = forced(&format!("check {cases}")).env("FMATMUL_GPU_MEMORY", memory);
        Observed::of(run).silent().all_on_gpu();
    }
}

#[test]
fn a_program_built_by_gfortran_uses_the_card() {
    let run = forced("gfortran-check layouts 70 65 90 statements 70 65 90 precision 70");
    Observed::of(run).silent().all_on_gpu();
}

#[test]
fn the_result_and_the_addend_stay_off_the_card() {
    let seen = Observed::of(forced("host update 2000 16 3000")).all_on_gpu();
    assert_eq!(seen.mock("uploaded"), 8 * 16 * (2000 + 3000));
}

#[test]
fn the_cpu_finishes_an_update_from_its_first_infinite_column() {
    for memory in ["1G", "1M"] {
        let run = forced("check late_infinity 260").env("FMATMUL_GPU_MEMORY", memory);
        let seen = Observed::of(run).silent();
        assert_eq!(seen.split(), (0, 4));
        assert!(seen.mock("downloaded") > 0);
    }
}

#[test]
fn the_cases_of_every_back_end_pass() {
    let cases: Vec<_> = folder().join("cases").read_dir().unwrap().collect();
    assert!(cases.len() >= 4 * 15);
    for case in cases {
        let name = case.unwrap().file_name();
        let seen = Observed::of(forced(&format!("cases/{}", name.display()))).silent();
        assert!(seen.split().0 > 0, "{name:?} never used the GPU");
    }
}

#[test]
fn operands_stream_through_the_least_caps() {
    for threads in ["1", "6"] {
        let run = forced("check layouts 257 193 321 layouts 70 1100 130 layouts 700 5 900")
            .envs(&[
                ("FMATMUL_GPU_MEMORY", "1M"),
                ("FMATMUL_GPU_PINNED", "1024k"),
            ])
            .env("FMATMUL_NUM_THREADS", threads);
        let seen = Observed::of(run).silent().all_on_gpu();
        assert!(seen.mock("device") <= MIB && seen.mock("pinned") <= MIB);
    }
}

#[test]
fn with_room_each_operand_is_uploaded_once() {
    let seen = Observed::of(forced("host repeat 2000 16 3000"))
        .silent()
        .all_on_gpu();
    assert_eq!(seen.mock("uploaded"), 8 * 16 * (2000 + 3000));
    assert!(
        seen.mock("device") < 8 * 2000 * 3000,
        "the result comes back in tiles"
    );
}

#[test]
fn later_products_reuse_what_the_first_made() {
    let [one, many] = [1, 20].map(|count| {
        let seen = Observed::of(forced(&format!("host repeat 300 20 300 {count}"))).all_on_gpu();
        ["resources", "references", "device", "pinned"].map(|name| seen.mock(name))
    });
    assert_eq!(one, many);
}

#[test]
fn results_that_are_not_finite_are_redone_with_their_flags() {
    let run = forced("check exceptions 201 precision 50").env("FMATMUL_GPU_MEMORY", "1M");
    let (on_gpu, on_cpu) = Observed::of(run).silent().split();
    assert_eq!(
        on_cpu,
        4 * 4,
        "three overflows and one invalid operation for each type"
    );
    assert!(on_gpu > 0, "the GPU stays in use");
}

#[test]
fn other_rounding_modes_stay_on_the_cpu() {
    let seen = Observed::of(forced("check modes 100")).silent();
    assert_eq!((seen.split(), seen.opened_driver()), ((0, 4), false));
}
