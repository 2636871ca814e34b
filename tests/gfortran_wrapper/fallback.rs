//! What the wrapper cannot inline it compiles with flags, after one warning, unless that is forbidden.

use crate::folder::{Folder, PROGRAM};
use crate::support::Gfortran::{self, V12};
use crate::support::{Run, installed};
use std::os::unix::fs::symlink;

/// Makes a folder for `-B` with gfortran's compilers, except that `lto1` is this script.
fn replace_lto1(folder: &Folder, script: &str) {
    folder.write_script("tools/lto1", script);
    for name in ["f951", "cc1"] {
        let query = V12.plain().arg(format!("-print-prog-name={name}"));
        let real = query.succeeds().stdout;
        symlink(real.trim_end(), folder.path("tools").join(name)).unwrap();
    }
}

/// `build` must give a warning and a program, and under `FMATMUL_STRICT` an error and none.
#[track_caller]
fn assert_falls_back(folder: &Folder, build: impl Fn() -> Run, reason: &str) {
    let strict = build().env("FMATMUL_STRICT", "1").outcome();
    strict.assert_forbidden(reason);
    assert!(!folder.path("a.out").exists());

    let outcome = build().env("FMATMUL_STRICT", "0").succeeds();
    let [warning] = outcome.stderr.lines().collect::<Vec<_>>()[..] else {
        panic!("not one line in {outcome}");
    };
    assert!(
        warning.starts_with("fmatmul: warning: ") && warning.contains(reason),
        "{warning}"
    );
    assert_eq!(folder.program().succeeds().stdout, "729\n");
}

/// The wrapper and its library under another prefix.
fn copy_of_wrapper(folder: &Folder, prefix: &str, files: &[&str]) -> impl Fn() -> Run {
    for file in files {
        let copy = Run::new("install").arg("-D").arg(installed(file));
        copy.arg(folder.path(prefix).join(file)).succeeds();
    }
    let wrapper = folder.path(prefix).join("bin/fmatmul-gfortran");
    move || folder.inside(Run::new(&wrapper), "-O2 p.f90")
}

#[test]
fn without_link_time_optimisation_large_products_still_reach_the_library() {
    let folder = Folder::with("p.f90", PROGRAM);
    replace_lto1(&folder, "echo 'lto1: error: not built' >&2; exit 1");
    let build = || folder.gfortran(V12, "-B tools/ -O2 p.f90");
    assert_falls_back(&folder, build, "p.f90: lto1 failed (not built)");
    folder.runs_in_library();
}

#[test]
fn a_fall_back_shows_diagnostics_once() {
    for name in ["matmul", "mat&\n&mul"] {
        let text = PROGRAM.replace("a = 1", "a = 1; i = 1.5");
        let folder = Folder::with("p.f90", &text.replace("matmul", name));
        replace_lto1(&folder, "exit 1");
        let build = folder.gfortran(V12, "-B tools/ -O2 -Wconversion p.f90");
        let outcome = build.succeeds();
        assert_eq!(outcome.warnings().len(), 1, "{outcome}");
        assert_eq!(outcome.stderr.matches("Warning:").count(), 1, "{outcome}");
    }
}

#[test]
fn code_for_a_device_keeps_its_tables() {
    let text = PROGRAM.replace("a = 1", "!$omp target\na = 1\n!$omp end target");
    let folder = Folder::with("p.f90", &text);
    let build = || folder.gfortran(V12, "-O2 -fopenmp p.f90");
    assert_falls_back(&folder, build, "offload device");
}

#[test]
fn the_transpose_of_a_component_is_left_to_gfortrans_loops() {
    for (declaration, part) in [
        ("type pair; real(8) :: x, y; end type; type(pair)", "g%y"),
        ("complex(8)", "g%im"),
    ] {
        let text = format!(
            "{declaration} :: g(9, 9)
            real(8) :: a(9, 9), c(9, 9)
            g = transfer([5d0, 0d0], g(1, 1)); {part} = 1; a = 1
            c = matmul(transpose({part}), a)
            print '(i0)', nint(sum(c))
            end"
        );
        for gfortran in Gfortran::ALL {
            let folder = Folder::with("p.f90", &text);
            let build = || folder.gfortran(gfortran, "-O2 p.f90");
            assert_falls_back(&folder, build, "transpose of a component");
        }
    }
}

/// Prints 729. `p` and `q` point to a component, and `w` has no span.
fn with_pointers(statements: &str) -> String {
    format!(
        "module m; contains; subroutine s(p, q)
        real(8), pointer :: p(:), q(:)
        real(8), allocatable :: w(:)
        real(8) :: a(81, 9), y(81)
        a = 1; w = spread(0d0, 1, 9)
        {statements}
        print '(i0)', nint(sum(y))
        end subroutine; end module
        use m
        type pair; real(8) :: x, y; end type
        type(pair), target :: g(10)
        real(8), pointer :: p(:), q(:)
        g = pair(5, 1); p => g%y; q => g(2:)%y
        call s(p, q)
        end"
    )
}

#[test]
fn pointers_beside_allocatables_are_left_to_gfortrans_loops() {
    let text = with_pointers("y = matmul(a, q); y = y + matmul(a, w)");
    for gfortran in Gfortran::ALL {
        let folder = Folder::with("p.f90", &text);
        let build = || folder.gfortran(gfortran, "-O2 p.f90");
        assert_falls_back(&folder, build, "CONTIGUOUS");
    }
    let (module, _) = text.split_once("use m").unwrap();
    let module = module.replace("pointer", "pointer, contiguous");
    Folder::with("p.f90", &module).compile(V12, "-O2 -c p.f90");
}

#[test]
fn a_section_of_a_pointer_to_a_component_stops_the_program() {
    for gfortran in Gfortran::ALL {
        let folder = Folder::with("p.f90", &with_pointers("y = matmul(a, p(2:10))"));
        folder.compile(gfortran, "-O2 p.f90");
        let outcome = folder.program().outcome();
        assert_eq!((outcome.status.code(), &*outcome.stdout), (Some(2), ""));
        assert!(outcome.stderr.contains("section of a pointer"), "{outcome}");
    }
}

#[test]
fn a_wrapper_of_the_users_still_runs() {
    let folder = Folder::with("p.f90", PROGRAM);
    folder.write_script("own", "touch ran; exec \"$@\"");
    let build = || folder.gfortran(V12, "-O2 -wrapper ./own p.f90");
    assert_falls_back(&folder, build, "-wrapper");
    folder.runs_in_library();
    assert!(folder.path("ran").exists());
}

#[test]
fn a_prefix_with_a_comma_or_without_the_library_is_reported() {
    let files = ["bin/fmatmul-gfortran", "lib/libfmatmul.a"];
    for (prefix, count, reason) in [("a,b", 2, "comma"), ("alone", 1, "libfmatmul.a is missing")] {
        let folder = Folder::with("p.f90", PROGRAM);
        assert_falls_back(
            &folder,
            copy_of_wrapper(&folder, prefix, &files[..count]),
            reason,
        );
    }
}

#[test]
fn another_compiler_is_reported() {
    let folder = Folder::with("p.f90", PROGRAM);
    let build = || {
        folder
            .gfortran(V12, "p.f90")
            .env("FMATMUL_GFORTRAN", "flang-22")
    };
    assert_falls_back(&folder, build, "flang-22 is not gfortran");

    let missing = folder
        .gfortran(V12, "p.f90")
        .env("FMATMUL_GFORTRAN", "gfortran-0");
    assert_eq!(missing.outcome().status.code(), Some(127));
}

#[test]
fn another_architecture_gets_no_calls() {
    let folder = Folder::with("p.f90", PROGRAM);
    let outcome = folder.gfortran(V12, "-O2 -m32 -S -o - p.f90").succeeds();
    assert_eq!(outcome.warnings().len(), 1, "{outcome}");
    assert!(outcome.stdout.contains("main") && !outcome.stdout.contains("fmatmul"));
}

#[test]
fn a_stopped_job_cleans_up() {
    let folder = Folder::with("p.f90", PROGRAM);
    // It would outlast the test's time limit if the signal were not passed on.
    replace_lto1(&folder, "kill -TERM $PPID; exec sleep 1000");
    let outcome = folder.gfortran(V12, "-B tools/ -O2 p.f90").outcome();
    assert!(
        !outcome.status.success() && outcome.warnings().is_empty(),
        "{outcome}"
    );
    assert!(!folder.path("a.out").exists());
}
