//! The wrapper takes every command line as gfortran does.

use crate::PROGRAM;
use crate::folder::Folder;
use crate::support::Gfortran::{self, V12};
use crate::support::{Run, installed};

const MODULE: &str = "module m
  real(8) :: scale = 1
  common /shared/ count
contains
  subroutine apply(a, x, y)
    real(8) :: a(:, :), x(:), y(:)
    y = matmul(a, x)
    y = scale * y
    count = count + 1
  end subroutine
end module
";

fn with_module() -> Folder {
    let folder = Folder::with("m.f90", MODULE);
    let main = PROGRAM.replace("program p", "use m\ncommon /shared/ total");
    let (before, after) = main.split_once("y = matmul").unwrap();
    let after = after.split_once('\n').unwrap().1;
    folder.write("p.f90", &format!("{before}call apply(a, x, y)\n{after}"));
    folder
}

#[test]
fn every_option_keeps_the_product_in_the_library() {
    for gfortran in Gfortran::ALL {
        let folder = Folder::with("p.f90", PROGRAM);
        for options in [
            "-O0",
            "-Og -ffrontend-optimize",
            "-O1 -g3 -cpp -pipe",
            "-Os -fno-inline -fwrapv -fexceptions",
            "-Ofast -march=native -Wall -Wextra -Werror -std=f2018",
            "-O2 -fno-trapping-math -fno-signed-zeros -ffp-contract=off",
            "-O2 -fopenmp -fPIC -fcheck=all",
            "-O2 -fexternal-blas -finline-matmul-limit=100",
            "-O2 -flto -g",
            "-O2 -flto=auto -ffat-lto-objects -frandom-seed=1",
            "-O2 -save-temps -x f95 --param max-unroll-times=2",
        ] {
            folder.compile(gfortran, &format!("{options} p.f90"));
            folder.assert_calls_library();
        }
        // The linker warns of every static program that mentions `dlopen`.
        let built = folder.gfortran(gfortran, "-O2 -static p.f90").succeeds();
        assert!(built.warnings().is_empty(), "{built}");
        folder.assert_calls_library();
    }
}

#[test]
fn several_sources_share_modules_and_common_blocks() {
    for gfortran in Gfortran::ALL {
        let folder = with_module();
        folder.write("mods/keep", "");
        folder.compile(gfortran, "-O2 -J mods m.f90 p.f90");
        folder.assert_calls_library();
        assert!(folder.path("mods/m.mod").exists());

        folder.compile(gfortran, "-O2 -fPIC -shared m.f90 -o libm1.so");
        folder.compile(gfortran, "-O2 p.f90 -L. -lm1 -Wl,-rpath,$ORIGIN");
        folder.assert_calls_library();
    }
}

#[test]
fn an_object_is_ordinary_and_exports_what_gfortrans_does() {
    for gfortran in Gfortran::ALL {
        let folder = with_module();
        folder.compile(gfortran, "-O2 -g -c m.f90");
        let plain = folder.inside(gfortran.plain(), "-O2 -g -c m.f90 -o plain.o");
        plain.succeeds();
        let [ours, theirs] = ["m.o", "plain.o"].map(|object| {
            let listing = folder.tool("nm", &format!("-P -g --defined-only {object}"));
            let name_and_kind = |line: &str| line.split(' ').take(2).collect::<String>();
            listing.lines().map(name_and_kind).collect::<Vec<_>>()
        });
        assert_eq!(ours, theirs);
        assert!(!folder.tool("readelf", "-SW m.o").contains("lto"));

        let link = folder.inside(gfortran.plain(), "-fno-use-linker-plugin p.f90 m.o");
        link.arg(installed("lib/libfmatmul.a")).succeeds();
        folder.assert_calls_library();
    }
}

#[test]
fn link_time_optimisation_takes_many_files_with_matmul() {
    for gfortran in Gfortran::ALL {
        let folder = with_module();
        // Each object has its own copy of the entry point.
        folder.write("twin.f90", &MODULE.replace("module m", "module twin"));
        folder.compile(gfortran, "-O2 -g -flto -c m.f90 twin.f90 p.f90");
        folder.compile(gfortran, "-O2 -g -flto m.o twin.o p.o");
        folder.assert_calls_library();
        assert!(folder.tool("readelf", "-SW p.o").contains(".gnu.lto_"));
    }
}

#[test]
fn a_runtime_that_is_named_does_not_take_the_product() {
    let folder = Folder::with("p.f90", PROGRAM);
    folder.compile(V12, "-O0 p.f90 -lgfortran");
    folder.assert_calls_library();
}

#[test]
fn assembly_is_complete() {
    for gfortran in Gfortran::ALL {
        let folder = Folder::with("p.f90", PROGRAM);
        let text = folder.compile(gfortran, "-O2 -g -S -o - p.f90").stdout;
        assert!(text.contains("fmatmul_gfortran_matmul_r8"));
        folder.write("p.s", &text);
        folder.compile(gfortran, "p.s");
        folder.assert_calls_library();
    }
}

#[test]
fn debug_information_is_whole_and_reproducible() {
    for gfortran in Gfortran::ALL {
        let folder = with_module();
        folder.compile(gfortran, "-O2 -g -c m.f90 -o first.o");
        folder.compile(gfortran, "-O2 -g -c m.f90");
        assert!(folder.read("m.o") == folder.read("first.o"));

        folder.compile(gfortran, "-O2 -g m.o p.f90");
        let entries = folder.inside(Run::new("readelf"), "-wi -wl m.o").succeeds();
        assert!(entries.stderr.is_empty() && entries.stdout.contains(": scale\n"));
        let listing = folder.tool("objdump", "-l --inlines --disassemble=__m_MOD_apply a.out");
        let before_call = listing.split_once("_matmul_r8>").unwrap().0;
        let position = before_call.lines().rfind(|line| line.contains("m.f90:"));
        assert!(position.unwrap().contains("my work/m.f90:7"), "{listing}");
    }
}

#[test]
fn coverage_notes_match_the_code() {
    // The warning makes the wrapper compile twice.
    let folder = Folder::with("p.f90", &PROGRAM.replace("x(20), y", "x(20), unused, y"));
    let build = folder.gfortran(V12, "-O2 -Wall --coverage p.f90 -o a.out");
    assert!(build.succeeds().stderr.contains("unused"));
    folder.assert_calls_library();
    let report = folder.inside(Run::new("gcov-12"), "-t a-p.gcda").succeeds();
    assert!(
        !report.stdout.contains("#####") && report.stdout.contains(" 1:    5:"),
        "{report}"
    );
}

#[test]
fn a_hidden_matmul_is_found() {
    let with = |text: &str| PROGRAM.replace("matmul", text);
    let fixed = "      REAL*8 A(40,40), Y(40)\n      A = 0.5625\n      Y = 1\n      Y = MAT
     1M U L(A, Y)\n      PRINT '(I0)', NINT(SUM(Y))\n      END\n";
    for (name, text, options) in [
        ("p.f90", "include 'inner.inc'\n".to_owned(), "-I headers"),
        ("p.F90", with("TIMES"), "-DTIMES=matmul"),
        ("p.f90", with("mat&\n&mul"), "-flto"),
        ("p.f90", with("times").replace("program p", "use names"), ""),
        ("p.f", fixed.to_owned(), ""),
    ] {
        let folder = Folder::with(name, &text);
        folder.write("headers/inner.inc", PROGRAM);
        let modules =
            "module own\nintrinsic matmul\nend\nmodule names\nuse own, times => matmul\nend";
        folder.write("names.f90", modules);
        folder.compile(V12, &format!("-O2 {options} names.f90 {name}"));
        folder.assert_calls_library();
        folder.compile(V12, &format!("-O2 {options} -c {name}"));
        let needed = folder.undefined("p.o");
        assert!(
            needed.contains(&"fmatmul_gfortran_matmul_r8".into()),
            "{needed:?}"
        );
    }
}

#[test]
fn a_source_without_matmul_is_compiled_once_and_as_by_gfortran() {
    let text = "subroutine s(x) ! no matmul(x, x)\nreal :: x(:)\nx = 2 * x\nend\n";
    for gfortran in Gfortran::ALL {
        let folder = Folder::with("s.f90", text);
        // Each run of the front end adds to this file.
        let words = "-O3 -S -o - -fopt-info-vec=notes s.f90";
        let theirs = folder.inside(gfortran.plain(), words).succeeds().stdout;
        let notes = folder.read("notes");
        folder.write("notes", "");
        let ours = folder.compile(gfortran, words).stdout;
        assert_eq!(ours, theirs + "\t.set\tfmatmul_wrapped, 1\n");
        assert!(!notes.is_empty() && folder.read("notes") == notes);
    }
}

#[test]
fn odd_paths_response_files_and_standard_input_work() {
    let name = "a $(b) \"é\", {.f90";
    let folder = Folder::with(name, PROGRAM);
    folder.write("outer", "-O2 -I. @inner");
    folder.write("inner", &format!("-g '{name}'"));
    folder.compile(V12, "@outer");
    folder.assert_calls_library();

    folder.write("text", PROGRAM);
    let shell = Run::new("sh").args(["-c", "cat text | \"$0\" -O2 -ffree-form -x f95 - -o b.out"]);
    let shell = shell.arg(installed("bin/fmatmul-gfortran"));
    assert_eq!(folder.inside(shell, "").succeeds().stderr, "");
    folder.tool("mv", "b.out a.out");
    folder.assert_calls_library();
}

#[test]
fn output_diagnostics_and_exit_codes_are_gfortrans() {
    let folder = Folder::with("p.f90", PROGRAM);
    let early = PROGRAM.replace("x = 1", "x = 1; i = 1.5");
    folder.write("early.f90", &early);
    folder.write("split.f90", &early.replace("matmul", "mat&\n&mul"));
    let late = "subroutine s(a, c, i)\nreal :: a(3, 3), c(3)\nc = matmul(a, c)
        do j = 1, 9\nc(j) = c(j) + a(j, 1) * j\nend do\ni = i + l\nend\n";
    folder.write("late.f90", late);
    folder.write("bad.f90", &PROGRAM.replace("x = 1", "x = 'text'"));
    for gfortran in Gfortran::ALL {
        for words in [
            "",
            "-dumpversion",
            "-print-file-name=libgfortran.so",
            "--help=fortran",
            "-cpp -E p.f90",
            "-fsyntax-only bad.f90",
            "-O2 -c -Wall early.f90 split.f90 late.f90",
            "-O2 -c -Wall -Werror early.f90",
            "-O2 -c -cpp -MD -MF /dev/stdout -MT target split.f90",
            "-O2 bad.f90 p.f90",
            "-O2 -c missing.f90",
            "-O2 -c p.f90 --no-such-option",
            "-O2 -c p.f90 early.f90 -o two.o",
            "-O2 p.f90 -lmissing",
        ] {
            let [ours, theirs] = [gfortran.wrapped(), gfortran.plain()].map(|run| {
                let outcome = folder.inside(run, words).outcome();
                (outcome.status, outcome.stdout, outcome.stderr)
            });
            assert_eq!(ours, theirs, "{words}");
        }
    }
}

#[test]
fn dependencies_are_gfortrans() {
    let folder = with_module();
    let words = "-O2 -cpp -MD -MP -c m.f90 p.f90";
    let [theirs, ours] = [V12.plain(), V12.wrapped()].map(|run| {
        folder.inside(run, words).succeeds();
        let lists = folder.tool("cat", "m.d p.d");
        folder.tool("rm", "m.d p.d");
        lists
    });
    assert_eq!(ours, theirs);
}

#[test]
fn the_version_is_gfortrans_and_then_ours() {
    for gfortran in Gfortran::ALL {
        let [ours, theirs] =
            [gfortran.wrapped(), gfortran.plain()].map(|run| run.arg("--version").succeeds());
        let line = concat!("fmatmul ", env!("CARGO_PKG_VERSION"), "\n");
        assert_eq!(ours.stdout, theirs.stdout + line);
        // With the library added, this would be a link.
        gfortran.wrapped().arg("-v").succeeds();
    }
}
