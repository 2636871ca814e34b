//! The wrapper takes every command line as flang does.

use crate::folder::{Folder, PROGRAM};
use crate::support::Flang::{self, V19, V22};
use crate::support::{Run, installed};
use std::os::unix::fs::symlink;

#[test]
fn every_flang_builds_a_program_in_one_step_or_two() {
    for flang in Flang::ALL {
        let folder = Folder::with("p.f90", PROGRAM);
        let link = flang.link_flags().join(" ");
        folder.build(flang, &format!("-O2 p.f90 {link}"));
        assert_eq!(folder.runs_in_library().1, 4);
        folder.build(flang, "-O2 -c p.f90");
        folder.build(flang, &format!("p.o {link}"));
        folder.runs_in_library();
    }
}

#[test]
fn several_sources_share_module_files() {
    let module = "module m\ncontains\nsubroutine square(a, c)
        real(8) :: a(:, :), c(:, :)\nc = matmul(a, a)\nend\nend module";
    let main = PROGRAM.replace("c = matmul(a, a)", "call square(a, c)");
    let folder = Folder::with("m.f90", module);
    folder.write("p.f90", &main.replace("program p", "use m"));
    folder.write("mods/keep", "");
    folder.build(V22, "-O2 -J mods m.f90 p.f90");
    folder.runs_in_library();
    assert!(folder.path("mods/m.mod").exists());

    folder.build(V22, "-O2 -fPIC -shared m.f90 -o libm1.so");
    folder.build(V22, "-O2 p.f90 -L. -lm1 -Wl,-rpath,$ORIGIN");
    folder.runs_in_library();
}

#[test]
fn options_that_change_the_jobs_work() {
    let folder = Folder::with("p.f90", PROGRAM);
    for options in [
        "-flto",
        "-save-temps -fno-integrated-as",
        "-fopenmp",
        "-x f95",
        "-Ofast",
        "-g",
        "-frecord-command-line",
        "-fsave-optimization-record",
        "-g -gsplit-dwarf",
    ] {
        let built = folder
            .wrapped(V22, &format!("-O2 {options} p.f90"))
            .succeeds();
        assert!(built.warnings().is_empty(), "{built}");
        folder.runs_in_library();
    }
    let ir = folder.build(V22, "-O2 -S -emit-llvm -o - p.f90").stdout;
    assert!(ir.contains("@fmatmul_assign"));
}

#[test]
fn the_recorded_command_line_is_the_users() {
    let folder = Folder::with("p.f90", PROGRAM);
    folder.build(V22, "-O2 -c -frecord-command-line p.f90");
    let object = String::from_utf8_lossy(&folder.read("p.o")).into_owned();
    assert!(object.contains("flang-22 -O2 -c -frecord-command-line p.f90\0"));
}

#[test]
fn the_version_is_flangs_and_then_ours() {
    for flang in Flang::ALL {
        let [ours, theirs] =
            [flang.wrapped(), flang.plain()].map(|run| run.arg("--version").succeeds());
        let line = concat!("fmatmul ", env!("CARGO_PKG_VERSION"), "\n");
        assert_eq!(ours.stdout, theirs.stdout + line);
        assert_eq!(ours.stderr, "");
    }
}

#[test]
fn an_object_without_matmul_is_flangs_but_for_the_mark() {
    let source = "subroutine s() bind(c, name='NAME')\nend";
    // The second name shares its bytes with the file symbol's, so that object cannot be marked.
    for (name, file_symbol) in [("other", "fmatmul.f"), ("le", "FIRModule")] {
        let folder = Folder::with("s.f90", &source.replace("NAME", name));
        folder.build(V22, "-O2 -c s.f90");
        folder.plain(V22, "-O2 -c s.f90 -o plain.o").succeeds();
        let [ours, theirs] = ["s.o", "plain.o"]
            .map(|object| String::from_utf8_lossy(&folder.read(object)).into_owned());
        assert_eq!(ours, theirs.replace("FIRModule", file_symbol));
    }
}

#[test]
fn the_library_may_be_named_as_well() {
    let folder = Folder::with("p.f90", PROGRAM);
    folder.build(V22, "-O2 -c p.f90");
    for library in ["lib/fmatmul.o", "lib/libfmatmul.a"] {
        folder
            .wrapped(V22, "")
            .arg(installed(library))
            .arg("p.o")
            .succeeds();
        folder.runs_in_library();
    }
}

#[test]
fn debug_information_has_the_lines_and_is_reproducible() {
    let folder = Folder::with("p.f90", PROGRAM);
    folder.build(V22, "-g -c p.f90 -o first.o");
    folder.build(V22, "-g -c p.f90");
    assert!(folder.read("p.o") == folder.read("first.o"));
    let listing = folder
        .inside(Run::new("objdump"), "-d -r -l p.o")
        .succeeds()
        .stdout;
    // The statement calls a helper, which statements share, and that calls the library.
    let (before_call, helper) = listing.split_once("<_QQfmatmul_helper").unwrap();
    assert!(helper.contains("fmatmul_assign"));
    let position = before_call
        .lines()
        .rfind(|line| line.contains("p.f90:"))
        .unwrap();
    assert!(position.ends_with("my work/p.f90:4"), "{position}");
}

#[test]
fn a_hidden_matmul_is_found() {
    let with = |text: &str| PROGRAM.replace("c = matmul(a, a)", text);
    let fixed = "      REAL*8 A(9,9), C(9,9)\n      A = 1\n      C = MAT\nC note\n     1M U L(A, A)
      PRINT '(I0)', NINT(SUM(C))\n      END\n";
    let pasted = "\n#define JOIN(x, y) x ## y\nc = JOIN(mat, mul)(a, a)";
    for (name, text, options) in [
        ("p.f90", with("include 'outer.inc'"), "-I headers"),
        ("p.f90", with("\n#include \"inner.inc\""), "-cpp -Iheaders"),
        ("p.F90", with("c = PRODUCT(a, a)"), "-DPRODUCT=matmul"),
        ("p.F90", with(pasted), ""),
        ("p.f90", with("c = mat&\n&mul(a, a)"), ""),
        ("p.f", fixed.to_owned(), ""),
    ] {
        let folder = Folder::with(name, &text);
        folder.write("headers/outer.inc", "include 'inner.inc'\n");
        folder.write("headers/inner.inc", "\nc = matmul(a, a)\n");
        folder.build(V22, &format!("-O2 {options} {name}"));
        let (file, line) = folder.runs_in_library();
        assert_eq!(
            file.ends_with("inner.inc") && line == 2,
            options.contains("headers")
        );
    }
}

#[test]
fn odd_paths_and_response_files_stay_text() {
    let name = "a $(b) \"é\" \\ }), {.f90";
    let folder = Folder::with(name, PROGRAM);
    folder.write("outer", "-O2 @inner");
    folder.write("inner", &format!("-g '{}'", name.replace('\\', "\\\\")));
    folder.build(V22, "@outer");
    let (file, _) = folder.runs_in_library();
    assert!(file.ends_with(name), "{file}");
}

#[test]
fn a_source_can_come_from_standard_input() {
    let folder = Folder::with("text", PROGRAM);
    let shell = Run::new("sh").args(["-c", "cat text | \"$0\" -O2 -ffree-form -x f95 -"]);
    let shell = shell
        .arg(installed("bin/fmatmul-flang"))
        .env("FMATMUL_FLANG", V22.program());
    folder.inside(shell, "").succeeds();
    folder.runs_in_library();
}

#[test]
fn output_diagnostics_and_exit_codes_are_flangs() {
    let folder = Folder::with("p.f90", PROGRAM);
    folder.write("warns.f90", &PROGRAM.replace("a = 1", "a = 1 / 0."));
    folder.write("bad.f90", &PROGRAM.replace("a = 1", "a = 'text'"));
    for flang in [V19, V22] {
        for words in [
            "",
            "-v",
            "-E p.f90",
            "-fsyntax-only bad.f90",
            "-c warns.f90 -lunused",
            "-c -Werror warns.f90",
            "bad.f90 warns.f90",
            "-c missing.f90",
            "-c p.f90 --no-such-option",
            "-c p.f90 warns.f90 -o two.o",
        ] {
            let [ours, theirs] = [flang.wrapped(), flang.plain()].map(|run| {
                let outcome = folder.inside(run, words).outcome();
                (outcome.status, outcome.stdout, outcome.stderr)
            });
            assert_eq!(ours, theirs, "{words}");
        }
    }
}

#[test]
fn a_failure_removes_its_stale_output_and_spares_the_other_sources() {
    let folder = Folder::with("p.f90", PROGRAM);
    folder.write("bad.f90", "x = matmul(");
    folder.write("bad.o", "stale");
    assert_eq!(
        folder
            .wrapped(V22, "-c bad.f90 p.f90")
            .outcome()
            .status
            .code(),
        Some(1)
    );
    assert!(folder.path("p.o").exists() && !folder.path("bad.o").exists());

    let outcome = folder.wrapped(V22, "p.f90 -lmissing").outcome();
    assert_eq!(outcome.status.code(), Some(1));
    assert!(
        outcome.stderr.contains("cannot find -lmissing"),
        "{outcome}"
    );
}

#[test]
fn flang_is_found_on_the_path_and_is_never_the_wrapper_itself() {
    let folder = Folder::new();
    let wrapper = installed("bin/fmatmul-flang");
    let run = || Run::new(&wrapper).env("PATH", folder.path("")).arg("-E");
    let refused = run().outcome();
    assert_eq!(refused.status.code(), Some(127));
    assert!(refused.stderr.contains("FMATMUL_FLANG"), "{refused}");

    symlink(&wrapper, folder.path("flang")).unwrap();
    for name in ["flang-9", "flang-new-19", "flang-22", "flang-new"] {
        folder.write_script(name, &format!("echo {name}"));
        assert_eq!(run().succeeds().stdout.trim(), name);
    }
    assert_eq!(
        run().env("FMATMUL_FLANG", "flang-9").succeeds().stdout,
        "flang-9\n"
    );
    let refused = run().env("FMATMUL_FLANG", "flang-99").outcome();
    assert!(
        !refused.status.success() && refused.stderr.contains("flang-99"),
        "{refused}"
    );
}
