//! The vector kernels that go into the module.

use crate::explain::notes;
use crate::folder::Folder;
use crate::known_shapes::Cases;
use crate::support::Flang::V22;
use crate::support::Profile;

const CASES: usize = 100;

fn agree_with_the_runtime(options: &str, seed: u64, longest: usize) {
    let cases = Cases::new(seed, CASES, longest);
    let folder = cases.prepare(V22.plain());
    let notes = notes(folder.wrapped(V22, &format!("{options} ours.f90 plain.o driver.o")));
    let path = folder.path("profile.json");
    // flang's own code for the tiniest products can raise false flags.
    let flangs = notes
        .iter()
        .enumerate()
        .filter(|(_, (_, note))| note.contains("flang expands"));
    let program = folder
        .program()
        .args(flangs.map(|(number, _)| number.to_string()));
    cases.check(program.env("FMATMUL_PROFILE", &path));

    let sites = path.exists().then(|| Profile::read(&path).sites);
    let mut sites = sites.unwrap_or_default();
    sites.retain(|site| site.file.ends_with("ours.f90"));
    for site in &sites {
        let [m, k, n] = site.shape;
        assert!(m * k * n > 0 || m * n > 64, "an empty call: {site:?}");
    }
    let mut proven = 0;
    for (case, line) in cases.0.iter().zip(cases.lines()) {
        let (_, note) = notes.iter().find(|(own, _)| *own == line).unwrap();
        let Some((_, limit)) = note.split_once("a vector kernel computes it") else {
            continue;
        };
        let limit = limit.split(' ').find_map(|word| word.parse().ok());
        let calls = sites.iter().filter(|site| site.line == u64::from(line));
        for site in calls.filter(|_| case.is_foreseeable) {
            let is_long = site.shape.iter().any(|&extent| extent > 512);
            let is_larger = |limit: u64| site.shape.iter().product::<u64>() > limit || is_long;
            assert!(limit.is_some_and(is_larger), "{note}: {site:?}");
        }
        proven += usize::from(case.is_foreseeable);
    }
    let least = CASES / if longest == 0 { 4 } else { 2 };
    assert!(proven > least, "only {proven} kernels");
}

#[test]
fn for_this_cpu() {
    agree_with_the_runtime("-O3 -march=native", 1, 32);
}

#[test]
fn with_no_constant_extent() {
    agree_with_the_runtime("-O3 -march=native", 4, 0);
}

#[test]
fn for_any_cpu() {
    agree_with_the_runtime("-O2 -g", 2, 9);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn for_avx2() {
    agree_with_the_runtime("-O1 -march=haswell", 3, 32);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn registers_are_those_of_the_target() {
    let source =
        "subroutine s(a, b, c)\nreal(8) :: a(8, 8), b(8, 8), c(8, 8)\nc = matmul(a, b)\nend";
    let folder = Folder::with("s.f90", source);
    for (options, wanted, unwanted) in [
        ("-march=icelake-server", "vfmadd231pd", "ymm"),
        ("-march=znver3", "ymm", "zmm"),
        ("-march=znver3 -ffp-contract=off", "vmulpd", "vfmadd"),
        ("", "mulpd", "ymm"),
    ] {
        let text = folder
            .build(V22, &format!("-O2 {options} -S -o - s.f90"))
            .stdout;
        let is_inline = !text.contains("call") && !text.contains("mulsd");
        assert!(
            is_inline && text.contains(wanted) && !text.contains(unwanted),
            "{options}\n{text}"
        );
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn only_a_slice_is_fetched_ahead() {
    for (matrix, cpu, hints) in [("a(:, :, i)", 4, 5), ("a(:, :, i)", 3, 0), ("r", 4, 0)] {
        let source = format!(
            "subroutine s(a, r, x, y, i)
            real(8) :: a(24, 24, *), r(24, 24), x(24), y(24)
            y = matmul({matrix}, x)
            end"
        );
        let text = Folder::with("s.f90", &source)
            .build(V22, &format!("-O2 -march=znver{cpu} -S -o - s.f90"))
            .stdout;
        assert_eq!(text.matches("prefetcht2").count(), hints, "{text}");
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn short_columns_and_a_vector_need_no_call() {
    let folder = Folder::with_program("short_lines.F90");
    for (options, bytes) in [
        ("-O2", 64),
        ("-O1 -march=haswell", 128),
        ("-O3 -march=native", 128),
    ] {
        for kind in [4, 8] {
            folder.build(
                V22,
                &format!("{options} -DKIND={kind} -DBYTES={bytes} short_lines.F90"),
            );
            let (_, profile) = folder.program().profiled();
            assert_eq!(profile.calls(), 1, "{options} {kind}");
        }
    }
}

#[test]
fn a_single_dot_product_needs_no_call() {
    let folder = Folder::with_program("dots.F90");
    for (x, y) in [
        ("integer(1)", "integer(1)"),
        ("integer(2)", "integer(8)"),
        ("real(4)", "real(8)"),
    ] {
        folder.build(V22, &format!("-O2 -DFIRST={x} -DSECOND={y} dots.F90"));
        assert_eq!(folder.program().profiled().1.calls(), 2, "{x} {y}");
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn interleaved_lines_are_sorted_into_whole_registers() {
    let folder = Folder::with_program("interleaved.F90");
    for (element, multiply) in [("integer", "vpmulld"), ("real", "vfmadd")] {
        let options = format!("-O2 -march=haswell -DELEMENT={element} interleaved.F90");
        let text = folder.build(V22, &format!("{options} -S -o -")).stdout;
        let (kernel, _) = text.split_once(".Lfunc_end").unwrap();
        let is_whole = |line: &str| line.contains(multiply) && line.contains("ymm");
        assert!(kernel.lines().any(is_whole), "{kernel}");
        folder.build(V22, &options);
        assert_eq!(folder.program().profiled().1.calls(), 1, "{element}");
    }
}

#[test]
fn strided_complex_products_need_no_call() {
    let folder = Folder::with_program("strided_complex.F90");
    for options in ["-O2", "-O3 -march=native"] {
        for kind in [4, 8] {
            folder.build(V22, &format!("{options} -DKIND={kind} strided_complex.F90"));
            assert_eq!(folder.program().profiled().1.calls(), 1, "{options} {kind}");
        }
    }
}

/// Scalar code for complex(4) works in double precision.
#[test]
#[cfg(target_arch = "x86_64")]
fn a_complex_sum_fills_one_vector() {
    let source = "subroutine s(a, x, y)\ncomplex :: a(:, :), x(:), y(:)\ny = matmul(a, x)\nend";
    let text = Folder::with("s.f90", source)
        .build(V22, "-O2 -march=haswell -S -o - s.f90")
        .stdout;
    let is_single = |line: &str| line.contains("vfmadd") && line.contains("ps\t");
    assert!(text.lines().any(is_single), "{text}");
}

#[cfg(target_arch = "x86_64")]
fn constant_product_for(cpu: &str, [m, k, n]: [usize; 3]) -> String {
    let arrays = format!("real(8) :: a({m}, {k}), b({k}, {n}), c({m}, {n})");
    let source = format!("subroutine s(a, b, c)\n{arrays}\nc = matmul(a, b)\nend");
    let options = format!("-O2 -march={cpu} -S -o - s.f90");
    Folder::with("s.f90", &source).build(V22, &options).stdout
}

#[test]
#[cfg(target_arch = "x86_64")]
fn six_rows_share_a_register_where_512_bits_run_at_full_rate() {
    let is_wide = |line: &str| line.contains("vfmadd") && line.contains("zmm");
    for (cpu, wanted) in [("sapphirerapids", true), ("znver4", false)] {
        let text = constant_product_for(cpu, [6, 6, 24]);
        assert_eq!(text.lines().any(is_wide), wanted, "{text}");
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn one_broadcast_serves_two_widths() {
    let text = constant_product_for("sapphirerapids", [12, 12, 12]);
    let multiplies_in = |name| (text.lines()).any(|x| x.contains("vfmadd") && x.contains(name));
    assert!(multiplies_in("zmm") && multiplies_in("ymm"), "{text}");
    assert!(!text.contains("vbroadcastsd\t%xmm"), "{text}");
}

/// Pointers hide from the compiler how the result lies to the operands.
#[test]
fn overlaps_are_found_at_run_time_and_huge_products_reach_the_library() {
    let folder = Folder::with_program("overlaps.f90");
    for options in ["-O2", "-O3 -march=native"] {
        folder.build(V22, &format!("{options} overlaps.f90"));
        let (outcome, profile) = folder.program().profiled();
        assert_eq!(
            profile.calls().to_string(),
            outcome.stdout.trim(),
            "{options}"
        );
    }
}
