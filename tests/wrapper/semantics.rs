//! Behaviour that the generator does not reach.

use crate::explain::notes;
use crate::folder::{Folder, PROGRAM};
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
            let (outcome, profile) = folder.program().arg("strided").profiled();
            assert_eq!(profile.calls(), 3, "{element} {level}\n{outcome}");
            // Dense ones take a typed call sooner. Only without a profile does that go straight to a tile.
            assert!(folder.program().profiled().1.calls() > 3);
            folder.program().succeeds();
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

#[test]
fn workshare_gives_what_one_thread_gives() {
    let folder = Folder::with_program("workshare.f90");
    for level in ["-O0", "-O3"] {
        folder.build(V22, &format!("{level} -fopenmp -c workshare.f90"));
        folder.build(V22, "-fopenmp -L/usr/lib/llvm-22/lib workshare.o");
        assert!(folder.program().profiled().1.calls() > 0);
    }
    let shares_loops = |name: &String| name.starts_with("__kmpc_for_static_init");
    assert!(folder.undefined("workshare.o").iter().any(shares_loops));
}

#[test]
fn fused_statements_keep_their_meaning() {
    let folder = Folder::with_program("meaning.F90");
    let source = String::from_utf8(folder.read("meaning.F90")).unwrap();
    let lines = (1..).zip(source.lines());
    let marked = lines.filter_map(|(number, line)| line.ends_with("! fused").then_some(number));
    let marked: Vec<u32> = marked.collect();
    for (flang, level, element) in [
        (V22, "-O0", "complex(8)"),
        (V22, "-O2", "real(4)"),
        (V22, "-O2", "complex(4)"),
        (V22, "-O3 -march=native", "real(8)"),
        (V19, "-O2", "complex(4)"),
    ] {
        let words = format!("{level} -w -DELEMENT={element} meaning.F90");
        let notes = notes(folder.wrapped(flang, &words));
        let fused = notes.iter().filter(|(_, text)| text.contains(", fused: "));
        let fused: Vec<_> = fused.map(|(line, _)| *line).collect();
        assert_eq!(fused, marked, "{words}");
        folder.program().profiled();
    }
}

#[test]
fn a_name_that_a_module_gives_matmul_is_rewritten() {
    let modules = "module intrinsics\nintrinsic :: matmul\nend
        module algebra\nuse intrinsics, only: times => matmul\nend
        module toolbox\nuse algebra\nend";
    let user = PROGRAM.replacen('\n', "; use toolbox\n", 1);
    let folder = Folder::with("user.f90", &user.replace("matmul", "times"));
    folder.write("lib/modules.f90", modules);
    for flang in [V19, V22] {
        folder.build(flang, "-c -Jlib lib/modules.f90");
        folder.build(flang, "-O2 -Ilib user.f90");
        // Only the wrapper's code for the statement needs this.
        folder.build(flang, "-O2 -Ilib -c user.f90");
        assert!(
            folder
                .undefined("user.o")
                .iter()
                .any(|name| name.starts_with("fmatmul_assign"))
        );
        assert_eq!(folder.runs_in_library().1, 4);
    }
}

#[test]
fn temporaries_live_as_long_as_their_values() {
    let folder = Folder::with_program("lifetimes.F90");
    let extended = if cfg!(target_arch = "x86_64") { 10 } else { 8 };
    for (flang, kind, level) in [
        (V22, 8, "-O3 -ffast-math -fstack-arrays -g"),
        (V22, extended, "-O1"),
        (V19, 16, "-O1"),
    ] {
        let words = format!("-DKIND={kind} -w lifetimes.F90");
        folder.plain(flang, &words).succeeds();
        let expected = folder.program().succeeds().stdout;
        folder.build(flang, &format!("{level} {words}"));
        assert_eq!(
            folder.program().profiled().0.stdout,
            expected,
            "{level} {words}"
        );
    }
}
