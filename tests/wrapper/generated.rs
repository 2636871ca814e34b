//! Generated statements give the same output through the wrapper as through plain flang.
//!
//! Set `GENERATOR_SEED` to explore other programs.

use crate::folder::Folder;
use crate::generator::{CASES, MUST_CALL, MUST_FUSE, helper_module, program};
use crate::support::Flang;

fn agrees_with_plain_flang(flang: Flang, options: &str, seed: u64) {
    let offset = std::env::var("GENERATOR_SEED").map_or(0, |text| text.parse::<u64>().unwrap());
    let source = program(seed + 10 * offset, flang == Flang::V19);
    let folder = Folder::with("cases.f90", &source);
    folder.write("helpers.f90", &helper_module());
    folder.plain(flang, "-c helpers.f90").succeeds();
    folder.plain(flang, "cases.f90 helpers.o").succeeds();
    let expected = folder.program().succeeds().stdout;

    let link = "-fopenmp -L/usr/lib/llvm-22/lib cases.f90 helpers.o";
    let built = folder
        .wrapped(flang, &format!("{options} {link}"))
        .env("FMATMUL_EXPLAIN", "1")
        .succeeds();
    assert!(built.warnings().is_empty(), "{built}");
    let (outcome, profile) = folder.program().env("OMP_NUM_THREADS", "3").profiled();

    let mut case = "";
    for (ours, theirs) in outcome.stdout.lines().zip(expected.lines()) {
        if let Some(id) = theirs.strip_prefix(" case ") {
            case = source.split("\n\n").nth(id.parse().unwrap()).unwrap();
        }
        assert_eq!(ours, theirs, "in\n{case}");
    }
    assert_eq!(outcome.stdout, expected);

    let marked = (1..)
        .zip(source.lines())
        .filter(|(_, line)| line.ends_with(MUST_CALL));
    let checked = marked.inspect(|(number, line)| {
        let ran = profile.sites.iter().any(|site| site.line == *number);
        assert!(ran, "the library did not compute {line}");
    });
    assert!(checked.count() > CASES / 10);

    let marked = (1..).zip(source.lines());
    let fused = marked.filter(|(number, line)| {
        let place = format!("cases.f90:{number}: MATMUL: ");
        let says = |words: &str| {
            let mut notes = built.stderr.lines();
            notes.any(|note| note.contains(&place) && note.contains(words))
        };
        assert!(!line.contains("matmul(") || says(""), "no note on {line}");
        let is_fused = says(", fused: ");
        let may_be_unfused = !line.contains(MUST_FUSE) || says("flang expands it");
        assert!(is_fused || may_be_unfused, "{place}{line}");
        is_fused
    });
    assert!(fused.count() > CASES / 5);
}

#[test]
fn flang_22_unoptimised() {
    agrees_with_plain_flang(Flang::V22, "-O0 -g", 1);
}

#[test]
fn flang_22_at_o2() {
    agrees_with_plain_flang(Flang::V22, "-O2", 2);
}

#[test]
fn flang_22_at_o3_with_stack_arrays() {
    agrees_with_plain_flang(Flang::V22, "-O3 -fstack-arrays", 3);
}

#[test]
fn flang_19() {
    agrees_with_plain_flang(Flang::V19, "-O2", 4);
}
