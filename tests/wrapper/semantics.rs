//! Behaviour that the generator does not reach.

use crate::folder::Folder;
use crate::support::Flang::{self, V19, V22};
use crate::support::Run;

const BUILDS: [(Flang, &str); 3] = [(V22, "-O0"), (V22, "-O3"), (V19, "-O2")];

#[test]
fn unusual_variables_and_overlaps_are_right() {
    let folder = Folder::with_program("storage.F90");
    for (flang, level) in BUILDS {
        let extensions = if flang == V22 {
            "-funsigned -DFLANG_22"
        } else {
            ""
        };
        folder.build(flang, &format!("{level} {extensions} storage.F90"));
        let (outcome, profile) = folder.program().profiled();
        // The program prints one line for each product that it has checked.
        assert_eq!(
            outcome.stdout.lines().count() as u64,
            profile.calls(),
            "{outcome}"
        );
    }
}

#[test]
fn inline_products_are_exact_and_raise_no_false_flag() {
    let folder = Folder::with_program("inline.F90");
    for (element, cost) in [
        ("real(4)", 1),
        ("real(8)", 1),
        ("complex(4)", 3),
        ("complex(8)", 3),
    ] {
        for level in ["-O2", "-O3 -march=native"] {
            folder.build(
                V22,
                &format!("{level} -DELEMENT={element} -DCOST={cost} inline.F90"),
            );
            let (outcome, profile) = folder.program().profiled();
            assert_eq!(profile.calls(), 3, "{element} {level}\n{outcome}");
        }
    }
}

#[test]
fn errors_stop_with_the_file_and_line() {
    let folder = Folder::with_program("errors.f90");
    let source = String::from_utf8(folder.read("errors.f90")).unwrap();
    let cases = (1..).zip(source.lines());
    let cases: Vec<_> = cases
        .filter_map(|(n, line)| Some((n, line.split_once("! stops: ")?.1)))
        .collect();
    assert!(cases.len() > 5);
    for (flang, level) in BUILDS {
        folder.build(flang, &format!("{level} errors.f90"));
        for (choice, (line, message)) in (1..).zip(&cases) {
            let outcome = folder.program().arg(format!("{choice}")).outcome();
            let expected = [
                format!("errors.f90:{line}): "),
                format!("MATMUL: {message}"),
            ];
            let is_named = expected.iter().all(|part| outcome.stderr.contains(part));
            assert!(outcome.aborted() && is_named, "{expected:?}\n{outcome}");
        }
    }
}

#[test]
fn temporaries_neither_overflow_the_stack_nor_leak() {
    let folder = Folder::with_program("temporaries.f90");
    for (flang, level) in BUILDS {
        folder.build(flang, &format!("{level} temporaries.f90"));
        let limited = Run::new("sh").args(["-c", "ulimit -s 512 && ./a.out 100000"]);
        folder.inside(limited, "").succeeds();
    }
    let valgrind =
        "-q --leak-check=full --errors-for-leak-kinds=definite --error-exitcode=1 ./a.out 3";
    folder.build(V22, "-O2 temporaries.f90");
    folder
        .inside(Run::new("valgrind"), valgrind)
        .env("FMATMUL_BACKEND", "loops")
        .succeeds();
}

#[test]
fn constants_keep_every_bit() {
    let folder = Folder::with_program("constants.F90");
    // Debian's flang 22 has no real(16), and real(10) is x86's.
    let extended = if cfg!(target_arch = "x86_64") { 10 } else { 8 };
    for (flang, kind) in [
        (V22, 4),
        (V22, 8),
        (V22, extended),
        (V19, extended),
        (V19, 16),
    ] {
        let words = format!("-DKIND={kind} -w constants.F90");
        folder.plain(flang, &words).succeeds();
        let expected = folder.program().succeeds().stdout;
        folder.build(flang, &words);
        assert_eq!(folder.program().profiled().0.stdout, expected, "{words}");
    }
}
