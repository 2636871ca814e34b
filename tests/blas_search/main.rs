//! Which BLAS a program finds, which it opens, and what opening does to it.

#[path = "../support/mod.rs"]
mod support;

mod machine;

use machine::{MKL_PARTS, Machine, NAMES, assert_events, square};
use support::{Blas, Build, Flang, Link, Outcome, Program, Run, c_compiler, installed, repository};

/// `auto` offers this to a BLAS on two threads, where it offers any.
const LARGE: u32 = 3000;
/// The same, where the native engine is not tuned. A mock is not known to be safe at 512 or less.
const MEDIUM: u32 = 800;

fn insisting(run: Run) -> Run {
    run.envs(&[("FMATMUL_BACKEND", "blas"), ("FMATMUL_VERBOSE", "1")])
}

#[track_caller]
fn assert_says(outcome: &Outcome, words: &str) {
    assert!(outcome.stderr.contains(words), "no {words:?} in {outcome}");
}

#[test]
fn a_static_program_opens_nothing() {
    let program = square(&["-static"]);
    let named = Blas::OpenBlasPthread.setting();
    for (backend, blas) in [("auto", ""), ("blas", ""), ("blas", &named)] {
        let run = program.run().arg("1000").env("FMATMUL_BACKEND", backend);
        let (outcome, profile) = run.env("FMATMUL_BLAS", blas).profiled();
        outcome.assert_passed();
        assert_eq!(profile.routes(), ["native/packed"].into());
        let warnings = outcome.warnings();
        assert_eq!(warnings.len(), usize::from(!blas.is_empty()), "{outcome}");
        assert!(warnings.iter().all(|line| line.contains("static program")));
    }
}

#[cfg(target_arch = "x86_64")]
#[test]
fn auto_opens_no_blas_where_the_engine_is_tuned() {
    assert!(is_x86_feature_detected!("avx2"), "this test needs AVX2");
    let machine = Machine::new()
        .with("libopenblas.so.0", "OPENBLAS")
        .with("libmkl_rt.so.2", "MKL")
        .with("libblis.so.4", "BLIS");
    assert_eq!(
        machine.square(LARGE).passes().routes(),
        ["native/packed"].into()
    );
    let named = machine.square(1000).env("FMATMUL_BLAS", "libopenblas.so.0");
    assert_events(named.env("FMATMUL_VERBOSE", "1"), &["PASS"]);
}

#[test]
fn auto_opens_only_the_blas_that_it_uses() {
    let machine = Machine::new()
        .with("libopenblas.so.0", "OPENBLAS")
        .with("libmkl_rt.so.2", "MKL")
        .with("libarmpl_lp64_mp.so", "ARMPL")
        .with_threads("libnvpl_blas_lp64_seq.so.0", "NVPL", 1);
    for (setting, used) in [
        (("OPENBLAS_NUM_THREADS", "2"), "libopenblas.so.0"),
        // Too few threads, and MKL is never opened unasked.
        (("OPENBLAS_NUM_THREADS", "1"), "libarmpl_lp64_mp.so"),
        // All the others would have too many.
        (("FMATMUL_NUM_THREADS", "1"), "libnvpl_blas_lp64_seq.so.0"),
    ] {
        let run = machine.square_on_untuned_cpu(MEDIUM).envs(&[setting]);
        assert_events(run, &[&format!("opened {used}"), &format!("used {used}")]);
    }
}

#[test]
fn a_serial_openblas_yields_to_a_threaded_one() {
    let machine = Machine::new()
        .with_threads("libopenblas.so.0", "OPENBLAS", 1)
        .with("libopenblas64.so.0", "OPENBLAS");
    let events = [
        "opened libopenblas.so.0",
        "closed libopenblas.so.0",
        "opened libopenblas64.so.0",
        "used libopenblas64.so.0",
    ];
    assert_events(machine.square_on_untuned_cpu(MEDIUM), &events);
    let fedora = machine.with("libopenblaso.so.0", "OPENBLAS");
    let events = ["opened libopenblaso.so.0", "used libopenblaso.so.0"];
    assert_events(fedora.square_on_untuned_cpu(MEDIUM), &events);
}

#[test]
fn each_usual_name_is_found_and_asked_for_its_threads() {
    for (name, maker, title) in NAMES {
        let machine = Machine::new().with(name, maker);
        let outcome = insisting(machine.square(MEDIUM)).succeeds();
        assert!(
            outcome.stdout.ends_with(&format!("used {name}\n")),
            "{outcome}"
        );
        assert_says(&outcome, &format!("BLAS: {name} ({title}"));
        assert_says(&outcome, "LP64), threads 2");
    }
}

#[test]
fn auto_uses_the_programs_own_blas() {
    for (name, maker) in [("libsci_gnu_mp.so.6", "LIBSCI"), ("libblas.so.3", "BLIS")] {
        let machine = Machine::new().with(name, maker);
        let run = machine.square(LARGE).env("LD_PRELOAD", name);
        assert_events(run, &[&format!("opened {name}"), &format!("used {name}")]);
    }
}

#[test]
fn a_matrix_times_its_transpose_goes_to_syrk() {
    let machine = Machine::new().with("libopenblas.so.0", "OPENBLAS");
    let run = insisting(machine.square(100)).arg("transposed");
    assert_events(
        run,
        &["opened libopenblas.so.0", "halved by libopenblas.so.0"],
    );
}

#[test]
fn an_mkl_that_lacks_a_part_is_never_called() {
    const MKL: &str = "libmkl_rt.so.2";
    let machine = Machine::new().with(MKL, "MKL");
    let assert_lacks = |run: Run, file: &str| {
        let outcome = insisting(run).succeeds();
        assert!(
            outcome.stdout.contains("PASS") && !outcome.stdout.contains("called"),
            "{outcome}"
        );
        assert_says(&outcome, &format!("{MKL}: this MKL lacks {file}"));
    };
    for file in MKL_PARTS.map(|part| format!("libmkl_{part}.so.2")) {
        std::fs::remove_file(machine.path(&file)).unwrap();
        assert_lacks(machine.square(40), &file);
        machine.touch(&file);
    }
    for (setting, file) in [
        (
            ("MKL_THREADING_LAYER", "sequential"),
            "libmkl_sequential.so.2",
        ),
        (("MKL_INTERFACE_LAYER", "GNU,ILP64"), "libmkl_gf_ilp64.so.2"),
    ] {
        assert_lacks(machine.square(40).envs(&[setting]), file);
        machine.touch(file);
        let outcome = insisting(machine.square(40).envs(&[setting])).succeeds();
        assert!(
            outcome.stdout.ends_with(&format!("used {MKL}\n")),
            "{outcome}"
        );
    }
}

#[test]
fn flexiblas_is_used_only_by_name() {
    const FLEXIBLAS: &str = "libflexiblas.so.3";
    let machine = Machine::new().with(FLEXIBLAS, "FLEXIBLAS");
    let events = ["opened libflexiblas.so.3", "used libflexiblas.so.3"];
    let named = insisting(machine.square(MEDIUM)).env("FMATMUL_BLAS", FLEXIBLAS);
    assert_says(
        &assert_events(named, &events),
        "(FlexiBLAS, LP64), threads 2",
    );

    let outcome = insisting(machine.square(MEDIUM))
        .env("LD_PRELOAD", FLEXIBLAS)
        .succeeds();
    assert!(outcome.stdout.contains("PASS"), "{outcome}");
    assert_says(
        &outcome,
        "libflexiblas.so.3: not tried: not a BLAS known to be fast",
    );

    // The library behind it is one that the program has loaded.
    let machine = machine.with("libblis.so.4", "BLIS");
    let run = machine
        .square(LARGE)
        .env("LD_PRELOAD", format!("{FLEXIBLAS} libblis.so.4"));
    let outcome = run.succeeds();
    assert!(outcome.stdout.ends_with("used libblis.so.4\n"), "{outcome}");
}

#[test]
fn a_trampoline_is_called_only_where_it_leads_somewhere() {
    const NAME: &str = "libblastrampoline.so.5";
    let machine = Machine::new().with(NAME, "TRAMPOLINE");
    let named = || insisting(machine.square(MEDIUM)).env("FMATMUL_BLAS", NAME);
    let events = [
        "opened libblastrampoline.so.5",
        "used libblastrampoline.so.5",
    ];
    let outcome = assert_events(named().env("MOCK_FORWARDS", "1"), &events);
    assert_says(&outcome, "(libblastrampoline, ILP64), threads 2");

    let outcome = named().succeeds();
    assert!(
        outcome.stdout.contains("PASS") && !outcome.stdout.contains("used"),
        "{outcome}"
    );
    assert_says(&outcome, "no BLAS is behind it");
}

#[test]
fn an_openmp_blas_does_not_bind_the_callers_thread() {
    let build = Build::new(Flang::V19, "-O2", Link::Archive);
    let program = build.program(&["host/products.F90", "host/guest.c"], &[]);
    for blas in [Blas::OpenBlasOpenMp, Blas::BlisOpenMp] {
        let run = program.run().arg("process_state").envs(&[
            ("FMATMUL_BACKEND", "blas"),
            ("FMATMUL_BLAS", &blas.setting()),
            ("OMP_NUM_THREADS", "2"),
            ("OMP_PROC_BIND", "true"),
        ]);
        assert!(run.passes().routes().contains("blas"));
    }
}

#[test]
fn an_openblas_that_we_opened_does_not_outlive_the_main_thread() {
    let program = Program::linked_by(
        c_compiler()
            .arg(repository("tests/blas_search/leave.c"))
            .arg(installed("lib/libfmatmul.a")),
    );
    for caller in ["main", "later"] {
        let run = program.run().arg(caller).envs(&[
            ("FMATMUL_BACKEND", "blas"),
            ("FMATMUL_BLAS", &Blas::OpenBlasPthread.setting()),
            ("OMP_NUM_THREADS", "2"),
        ]);
        assert_eq!(run.passes().routes(), ["blas"].into());
    }
}
