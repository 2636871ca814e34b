//! `fmatmul check` on what gfortran builds.

use crate::build::preloaded;
use crate::folder::Sources;
use crate::support::{Run, installed};

const OURS: &str = "MATMUL goes to fmatmul.\n";
const UNWRAPPED: &str = "built without the wrapper";

#[track_caller]
fn assert_verdict(run: Run, status: i32, words: &str) {
    let outcome = run.outcome();
    assert!(
        outcome.status.code() == Some(status) && outcome.stdout.contains(words),
        "{outcome}"
    );
    assert!(!outcome.stdout.contains("flang"), "{outcome}");
}

#[test]
fn each_way_of_linking_gets_its_verdict() {
    let folder = Sources::new();
    let check = || folder.fmatmul("check a.out");
    let library = installed("lib/libfmatmul.a");
    let with_library = format!("square.f90 {}", library.display());
    for (words, status, verdict) in [
        ("-O2 inlined.f90", 1, "neither fmatmul nor libgfortran"),
        ("-O2 inlined.f90 -static -s", 1, "FC=fmatmul-gfortran"),
        ("square.f90 -static-libgfortran", 1, "linked statically"),
        ("square.f90 -static-libgfortran -s", 1, "linked statically"),
        (&with_library, 0, OURS),
        (&format!("{with_library} -s"), 2, "without symbols"),
        (
            "square.f90 -s",
            1,
            "goes to libgfortran.\nStart the program with `fmatmul run`",
        ),
    ] {
        folder.plain(&format!("main.f90 {words}"));
        assert_verdict(check(), status, verdict);
    }
    assert_verdict(preloaded(check()), 0, OURS);
}

#[test]
fn a_program_built_by_the_wrapper_alone_is_clean() {
    let folder = Sources::new();
    // The last of these takes in Fortran objects of libgfortran's own.
    let ieee = "subroutine s(x)\nuse ieee_arithmetic\nx = ieee_value(x, ieee_quiet_nan)\nend\n";
    std::fs::write(folder.path("ieee.f90"), ieee).unwrap();
    for flags in ["-O0", "-O2 -g", "-O2 -flto", "-O2 ieee.f90 -static"] {
        folder.wrapped(&format!("main.f90 square.f90 {flags}"));
        let outcome = folder.fmatmul("check a.out").succeeds();
        assert_eq!(outcome.stdout, format!("a.out: {OURS}"), "{flags}");
    }
}

#[test]
fn objects_built_without_the_wrapper_are_noticed() {
    let folder = Sources::new();
    folder
        .wrapped("-O2 -g -c main.f90 square.f90")
        .plain("-O2 -c inlined.f90");
    assert_verdict(
        folder.fmatmul("check main.o square.o"),
        0,
        &format!("square.o: {OURS}"),
    );
    assert_verdict(
        folder.fmatmul("check main.o inlined.o"),
        1,
        &format!("inlined.o: {UNWRAPPED}"),
    );

    folder.plain("-O2 -c main.f90").wrapped("main.o square.o");
    let verdict = format!("{OURS}a.out: 1 Fortran file was {UNWRAPPED}: main.f90.\n");
    assert_verdict(folder.fmatmul("check a.out"), 2, &verdict);
}

#[test]
fn several_files_give_the_worst_status() {
    let folder = Sources::new();
    folder.plain("main.f90 square.f90 -o plain");
    folder.wrapped("main.f90 square.f90 -o fast");
    assert_verdict(
        folder.fmatmul("check fast fast"),
        0,
        &format!("fast: {OURS}").repeat(2),
    );
    assert_verdict(folder.fmatmul("check missing fast"), 2, OURS);
    assert_verdict(folder.fmatmul("check plain missing fast"), 1, OURS);
}

#[test]
fn a_closed_pipe_changes_nothing() {
    let folder = Sources::new();
    folder.plain("main.f90 square.f90");
    for (words, status) in [(&["check", "a.out", "a.out"][..], 1), (&["info"], 0)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = std::process::Command::new(installed("bin/fmatmul"));
        let command = command.args(words).current_dir(folder.path(""));
        let output = command.stdout(writer).output().unwrap();
        assert_eq!(
            (output.status.code(), &*output.stderr),
            (Some(status), &b""[..])
        );
    }
}
