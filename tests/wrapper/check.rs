//! `fmatmul info` and `fmatmul check`.

use crate::folder::{Folder, PROGRAM};
use crate::support::Flang::{V19, V22};
use crate::support::{Run, installed};

const OURS: &str = "MATMUL goes to fmatmul";
const RUNTIME: &str = "MATMUL goes to flang's runtime";
const NEITHER: &str = "MATMUL goes to neither";

fn fmatmul(folder: &Folder, words: &str) -> Run {
    folder.inside(Run::new(installed("bin/fmatmul")), words)
}

#[track_caller]
fn assert_verdict(folder: &Folder, status: i32, words: &str) {
    let outcome = fmatmul(folder, "check a.out").outcome();
    assert!(
        outcome.status.code() == Some(status) && outcome.stdout.contains(words),
        "{outcome}"
    );
}

fn strip(folder: &Folder, file: &str) {
    folder.inside(Run::new("strip"), file).succeeds();
}

#[test]
fn info_follows_the_settings() {
    let folder = Folder::new();
    let info = fmatmul(&folder, "info").env("FMATMUL_BLAS", "libnothing.so");
    let outcome = info.succeeds();
    assert!(
        outcome.stdout.contains(env!("CARGO_PKG_VERSION")),
        "{outcome}"
    );
    assert!(outcome.stdout.contains("libnothing.so"), "{outcome}");
}

#[test]
fn an_active_library_is_recognised() {
    let folder = Folder::with("p.f90", PROGRAM);
    folder
        .plain(V19, "p.f90 -Wl,--gc-sections")
        .arg(installed("lib/libfmatmul.a"))
        .succeeds();
    assert_verdict(&folder, 0, OURS);
    folder.build(V22, "-O2 p.f90");
    assert_verdict(&folder, 0, OURS);
    strip(&folder, "a.out");
    assert_verdict(&folder, 2, "without symbols");
}

#[test]
fn a_library_too_early_on_the_link_line_is_caught() {
    let folder = Folder::with("p.f90", PROGRAM);
    folder
        .plain(V19, "")
        .arg(installed("lib/libfmatmul.a"))
        .arg("p.f90")
        .succeeds();
    assert_verdict(&folder, 1, RUNTIME);
    strip(&folder, "a.out");
    assert_verdict(&folder, 1, RUNTIME);
}

#[test]
fn inlined_products_are_caught_even_with_the_library_linked() {
    let folder = Folder::with("p.f90", PROGRAM);
    folder.plain(V22, "-O2 p.f90").succeeds();
    assert_verdict(&folder, 1, NEITHER);
    folder
        .plain(V22, "-O2 p.f90")
        .arg(installed("lib/fmatmul.o"))
        .succeeds();
    assert_verdict(&folder, 1, "nothing calls it");
}

#[test]
fn shared_libraries_are_followed() {
    let folder = Folder::with("s.f90", &PROGRAM.replace("program p", "subroutine s"));
    folder.write("p.f90", "call s\nend");
    let library = "-O2 -fPIC -shared s.f90 -o libs.so";
    folder.build(V22, library);
    folder
        .plain(V22, "p.f90 -L. -ls -Wl,-rpath,$ORIGIN")
        .succeeds();
    assert_verdict(&folder, 0, &format!("libs.so: {OURS}"));
    strip(&folder, "libs.so");
    assert_verdict(&folder, 0, &format!("libs.so: {OURS}"));
    folder.plain(V19, library).succeeds();
    assert_verdict(&folder, 1, &format!("libs.so: {RUNTIME}"));
}

#[test]
fn the_shared_fmatmul_must_be_found() {
    let folder = Folder::with("p.f90", PROGRAM);
    folder
        .plain(V19, "p.f90 -lfmatmul -L")
        .arg(installed("lib"))
        .succeeds();
    assert_verdict(&folder, 1, "LD_LIBRARY_PATH");
    let found = fmatmul(&folder, "check a.out").env("LD_LIBRARY_PATH", installed("lib"));
    assert_eq!(found.succeeds().stdout, format!("a.out: {OURS}.\n"));
}

#[test]
fn objects_built_without_the_wrapper_are_noticed() {
    let folder = Folder::with("s.f90", &PROGRAM.replace("program p", "subroutine s"));
    folder.write("p.f90", "call s\nend");
    folder.write("t.f90", &PROGRAM.replace("program p", "subroutine t"));
    folder.build(V22, "-O2 -c p.f90 s.f90");
    folder.build(V22, "p.o s.o");
    assert_verdict(&folder, 0, OURS);
    fmatmul(&folder, "check p.o s.o").succeeds();

    folder.plain(V22, "-O2 -c t.f90").succeeds();
    folder.build(V22, "p.o s.o t.o");
    assert_verdict(&folder, 2, "1 Fortran file was built without the wrapper");
    let outcome = fmatmul(&folder, "check p.o s.o t.o").outcome();
    assert!(
        outcome.status.code() == Some(1)
            && outcome.stdout.contains("t.o: built without the wrapper"),
        "{outcome}"
    );
}

#[test]
fn other_files_are_refused() {
    let folder = Folder::with("p.f90", PROGRAM);
    for file in ["p.f90", "missing", "."] {
        let outcome = fmatmul(&folder, "check").arg(file).outcome();
        assert_eq!(outcome.status.code(), Some(2), "{outcome}");
        assert!(
            outcome
                .stderr
                .starts_with(&format!("fmatmul: error: {file}: ")),
            "{outcome}"
        );
    }
}
