//! What the wrapper cannot rewrite, plain flang compiles, with one warning.

use crate::folder::{Folder, PROGRAM};
use crate::support::Flang::V22;
use crate::support::{Outcome, Run, installed};
use std::env::consts::ARCH;
use std::os::unix::process::ExitStatusExt;

/// A flang of the future: it runs `after_hlfir` once it has written HLFIR to `$out`.
fn future_flang(folder: &Folder, after_hlfir: &str) -> Run {
    let script = format!(
        r#"flang={}
if [ "$1" = '-###' ]; then
  $flang "$@" 2>&1 | sed -e 's/version 22/version 99/' -e "s|^ \"[^\"]*\" \"-fc1\"| \"$0\" \"-fc1\"|" >&2
  exit
fi
$flang "$@" || exit
for word; do [ "$last" = -o ] && out=$word; last=$word; done
case "$*" in *-emit-hlfir*) {after_hlfir};; esac"#,
        V22.program()
    );
    folder.write_script("future", &script);
    folder
        .wrapped(V22, "-O2 p.f90")
        .env("FMATMUL_FLANG", folder.path("future"))
}

#[track_caller]
fn assert_plain_build(folder: &Folder, outcome: &Outcome, reason: &str) {
    let [warning] = outcome.warnings()[..] else {
        panic!("not one warning in {outcome}");
    };
    assert!(
        warning.contains("plain flang") && warning.contains(reason),
        "{warning}"
    );
    assert_eq!(folder.program().succeeds().stdout, "729\n");
}

#[test]
fn a_new_version_with_familiar_ir_is_rewritten() {
    let folder = Folder::with("p.f90", PROGRAM);
    assert_eq!(future_flang(&folder, "true").succeeds().stderr, "");
    folder.runs_in_library();
}

#[test]
fn unknown_ir_falls_back_and_shows_diagnostics_once() {
    for (change, reason) in [
        ("exit 1", "HLFIR"),
        (r#"echo 'module {}' > "$out""#, "generic form"),
        (r#"sed -i '$d' "$out""#, "ends early"),
        (
            r#"sed -i 's/hlfir.matmul/hlfir.matmul_batched/' "$out""#,
            "unknown form",
        ),
        (
            r#"sed -i 's/!hlfir.expr/!hlfir.value/g' "$out""#,
            "unknown array type",
        ),
        (
            r#"sed -i 's/hlfir.declare/hlfir.announce/' "$out""#,
            "hlfir.announce",
        ),
    ] {
        let folder = Folder::with("p.f90", &PROGRAM.replace("a = 1", "a = 1; x = 1 / 0."));
        let outcome = future_flang(&folder, change).succeeds();
        assert_plain_build(&folder, &outcome, reason);
        assert_eq!(outcome.stderr.matches("division").count(), 1, "{outcome}");
    }
}

#[test]
fn a_wrapper_without_its_library_is_plain_flang() {
    let folder = Folder::with("p.f90", PROGRAM);
    let copy = Run::new("install")
        .arg("-D")
        .arg(installed("bin/fmatmul-flang"));
    copy.arg(folder.path("bin/alone")).succeeds();
    let alone = Run::new(folder.path("bin/alone")).env("FMATMUL_FLANG", V22.program());
    let outcome = folder.inside(alone, "-O2 p.f90").succeeds();
    assert_plain_build(&folder, &outcome, "libfmatmul.a is missing");
}

#[test]
fn a_compile_needs_no_temporary_folder() {
    let folder = Folder::with("p.f90", PROGRAM);
    let compile = folder.wrapped(V22, "-O2 -c p.f90");
    let outcome = compile.env("TMPDIR", folder.path("missing")).succeeds();
    folder.build(V22, "p.o");
    assert_plain_build(&folder, &outcome, "temporary folder");
}

#[test]
fn another_architecture_gets_no_calls() {
    let folder = Folder::with("p.f90", PROGRAM);
    let outcome = folder
        .wrapped(V22, "-O2 -S -o - --target=powerpc64le-linux-gnu p.f90")
        .succeeds();
    assert_eq!(outcome.warnings().len(), 1, "{outcome}");
    assert!(outcome.stdout.contains("_QQmain") && !outcome.stdout.contains("fmatmul_assign"));
}

#[test]
fn a_strict_build_stops_instead_of_falling_back() {
    let folder = Folder::with("p.f90", PROGRAM);
    let compile = |words: &str| folder.wrapped(V22, &format!("-O2 -c p.f90 {words}"));
    for (run, reason) in [
        (future_flang(&folder, "exit 1").arg("-c"), "HLFIR"),
        (compile("--target=powerpc64le-linux-gnu"), "powerpc64le"),
        (
            compile("").env("TMPDIR", folder.path("missing")),
            "temporary",
        ),
        (compile("").env("FMATMUL_FLANG", "gfortran-12"), "not LLVM"),
    ] {
        let outcome = run.env("FMATMUL_STRICT", "1").outcome();
        outcome.assert_forbidden(reason);
        assert!(!folder.path("p.o").exists(), "{outcome}");
    }
    let sound = folder.wrapped(V22, "-O2 p.f90").env("FMATMUL_STRICT", "1");
    assert_eq!(sound.succeeds().stderr, "");
    folder.runs_in_library();
}

#[test]
fn an_object_that_fell_back_is_not_marked_as_ours() {
    let folder = Folder::with("p.f90", PROGRAM);
    future_flang(&folder, "exit 1").arg("-c").succeeds();
    assert!(String::from_utf8_lossy(&folder.read("p.o")).contains("FIRModule"));
}

#[test]
fn other_compilers_do_not_pass_for_llvm_flang() {
    let jobs = r#"printf ' "/opt/bin/flang1" "p.f90"\n "/opt/bin/flang2" "p.ilm"\n'"#;
    for answer in [
        format!("echo 'flang version 20.1.0'; echo 'Target: {ARCH}-linux-gnu'; {jobs}"),
        format!("echo 'AMD clang version 17.0.6 (CLANG: AOCC_5.0.0)'; {jobs}"),
        "echo 'AMD flang-classic version 19.0.0'".into(),
        "echo 'nvfortran 25.1-0 64-bit target on x86-64 Linux'".into(),
        "echo 'ifx (IFX) 2025.0.4 20241205'".into(),
        "gfortran-12 \"$@\" 2>&1".into(),
    ] {
        let folder = Folder::with("p.f90", PROGRAM);
        let script = format!(
            "answer() {{ {answer}; }}
case $1 in '-###') answer \"$@\" >&2;; --version) answer \"$@\";; *) exec gfortran-12 \"$@\";; esac"
        );
        folder.write_script("other", &script);
        let build = folder.wrapped(V22, "-O2 p.f90");
        let outcome = build.env("FMATMUL_FLANG", folder.path("other")).succeeds();
        assert_plain_build(&folder, &outcome, "other is not LLVM flang");
    }
}

#[test]
fn a_stopped_build_ends_its_job_and_cleans_up() {
    let folder = Folder::with("p.f90", PROGRAM);
    // The job's parent is the wrapper. It would outlast the test's time limit if the signal were not passed on.
    let outcome = future_flang(&folder, "kill -TERM $PPID; exec sleep 1000").outcome();
    assert_eq!(outcome.status.signal(), Some(libc::SIGTERM), "{outcome}");
    assert!(!folder.path("a.out").exists());
}
