//! Which products stay inline, and which reach the library.

use crate::folder::Folder;
use crate::support::Gfortran;

#[test]
fn constant_tiny_products_leave_no_call() {
    let source = "subroutine s(a, b, c, x, y, z, l)
        real(8) :: a(3, 3), b(3, 3), c(3, 3), x(3), y(6, 6)
        complex :: z(2, 2)
        logical(1) :: l(3, 3)
        x = matmul(a, x)
        c = c + matmul(transpose(a), matmul(b, a))
        y = matmul(y, y)
        z = matmul(conjg(z), z)
        l = matmul(l, l)
        end";
    let folder = Folder::with("s.f90", source);
    for gfortran in Gfortran::ALL {
        for level in ["-O1", "-O2", "-O3 -march=native"] {
            folder.compile(gfortran, &format!("{level} -c s.f90"));
            let mut needed = folder.undefined("s.o");
            needed.retain(|name| name.contains("matmul") || name == "malloc");
            assert!(needed.is_empty(), "{gfortran:?} {level}: {needed:?}");
        }
    }
}

#[test]
fn three_constant_rows_times_any_columns_are_exact_and_inline() {
    let folder = Folder::with("p.f90", include_str!("programs/three_rows.f90"));
    for gfortran in Gfortran::ALL {
        folder.compile(gfortran, "-O3 -march=native p.f90");
        let (outcome, profile) = folder.program().arg("20000").profiled();
        // Only the last, long product is the library's.
        let shapes = Vec::from_iter(profile.sites.iter().map(|site| site.shape));
        assert_eq!((&*outcome.stdout, profile.calls()), ("PASS\n", 1));
        assert_eq!(shapes, [[3, 5, 20000]]);
    }
}

#[test]
fn four_rows_of_four_bytes_times_any_columns_are_exact_and_inline() {
    let folder = Folder::with("p.f90", include_str!("programs/four_rows.f90"));
    for gfortran in Gfortran::ALL {
        folder.compile(gfortran, "-O3 -march=native p.f90");
        let (outcome, profile) = folder.program().profiled();
        assert_eq!((&*outcome.stdout, profile.calls()), ("PASS\n", 1));
        assert_eq!(profile.sites[0].shape, [4, 4, 9000]);
    }
}

#[test]
fn run_time_extents_choose_the_route_and_wrong_ones_stop() {
    let folder = Folder::with("p.f90", include_str!("programs/routes.f90"));
    for gfortran in Gfortran::ALL {
        folder.compile(gfortran, "-O2 -g p.f90");
        let run = |extents: &str| folder.program().args(extents.split(' '));
        for (extents, sum) in [("3 3 3", "9\n"), ("8 8 8", "64\n"), ("4 4 4 4", "64\n")] {
            let outcome = run(extents).env("FMATMUL_PROFILE", "1").succeeds();
            assert_eq!((&*outcome.stdout, &*outcome.stderr), (sum, ""));
        }
        for (extents, shape, line) in [
            ("60 60 60", [60, 60, 1], 20),
            ("5 70 70", [5, 70, 1], 20),
            ("9 9 9 9", [9, 9, 9], 17),
        ] {
            let (outcome, profile) = run(extents).profiled();
            assert_eq!(
                outcome.stdout,
                format!("{}\n", shape.iter().product::<u64>())
            );
            let site = &profile.sites[0];
            assert_eq!((profile.calls(), site.shape, site.line), (1, shape, line));
            assert!(site.file.ends_with("p.f90"), "{site:?}");
        }
        for extents in ["3 3 4", "2 3 2 2", "60 60 59"] {
            let outcome = run(extents).outcome();
            assert_eq!((outcome.status.code(), &*outcome.stdout), (Some(2), ""));
            assert!(
                outcome.stderr.contains("Incorrect extent in argument B"),
                "{outcome}"
            );
        }
    }
}

/// libgfortran takes these for contiguous arrays, and plain gfortran is right only where it inlines.
#[test]
fn pointers_to_components_are_right_and_reach_the_library() {
    let folder = Folder::with("p.f90", include_str!("programs/pointers.f90"));
    for gfortran in Gfortran::ALL {
        folder.compile(gfortran, "-O2 p.f90");
        assert_eq!(folder.program().passes().calls(), 5);
    }
}

#[test]
fn long_columns_of_narrow_integers_reach_the_library_sooner() {
    for (kind, is_called) in [(2, true), (4, false)] {
        let source = include_str!("programs/routes.f90")
            .replace("real(8)", &format!("integer({kind})"))
            .replace("1d0", &format!("1_{kind}"))
            .replace("nint", "int");
        let folder = Folder::with("p.f90", &source);
        folder.compile(Gfortran::ALL[0], "-O2 p.f90");
        let run = folder.program().args(["40", "2", "2"]);
        let outcome = run.env("FMATMUL_PROFILE", "1").succeeds();
        assert_eq!(outcome.stdout, "80\n");
        assert_eq!(!outcome.stderr.is_empty(), is_called, "{outcome}");
    }
}

/// The inline code allocates only where GCC can see that it must.
#[test]
fn tiny_products_with_a_new_result_stay_inline() {
    let source = "real(8), allocatable :: a(:, :), c(:, :), x(:)
        n = 3 + command_argument_count()
        allocate (a(n, n), x(n), source=1d0)
        do i = 1, n
          c = matmul(a, a)
          c = c + matmul(matmul(a, c), transpose(a))
          x = matmul(c, x)/90
          s = dot_product(x, matmul(x, c))
        end do
        print '(i0)', nint(s)
        end";
    let folder = Folder::with("p.f90", source);
    for gfortran in Gfortran::ALL {
        for level in ["-O1", "-O2", "-Os", "-O3 -march=native"] {
            folder.compile(gfortran, &format!("{level} p.f90"));
            let outcome = folder.program().env("FMATMUL_PROFILE", "1").succeeds();
            assert_eq!(
                (&*outcome.stdout, &*outcome.stderr),
                ("270\n", ""),
                "{gfortran:?} {level}"
            );
        }
    }
}

#[test]
fn tiny_products_write_only_their_new_result() {
    let folder = Folder::with("p.F90", include_str!("programs/new_results.F90"));
    for gfortran in Gfortran::ALL {
        for options in [
            "-O3 -DELEMENT=real(8)",
            "-O2 -DELEMENT=real(4)",
            "-O3 -DELEMENT=complex(8)",
        ] {
            folder.compile(gfortran, &format!("{options} p.F90"));
            folder.passes_memcheck("");
        }
    }
}
