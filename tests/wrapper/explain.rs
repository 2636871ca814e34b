//! `FMATMUL_EXPLAIN` lists each MATMUL while compiling.

use crate::folder::Folder;
use crate::support::Flang::V22;
use crate::support::Run;

/// The line and text of each note of a compile, which must say nothing else.
pub fn notes(compile: Run) -> Vec<(u32, String)> {
    let outcome = compile.env("FMATMUL_EXPLAIN", "1").succeeds();
    let parse = |line: &str| {
        let (place, text) = line
            .strip_prefix("fmatmul: note: ")?
            .split_once(": MATMUL: ")?;
        Some((place.rsplit(':').next()?.parse().ok()?, text.to_owned()))
    };
    let lines = outcome.stderr.lines();
    lines.map(|line| parse(line).expect(line)).collect()
}

#[test]
fn each_product_gets_its_route_and_the_reason() {
    let source = "subroutine s(a, b, c, r, p)
        real(8) :: a(:, :), b(:, :), c(:, :), r(3, 3)
        real(8), pointer :: p(:, :)
        c = matmul(a, b) ! library, fused: it goes straight into the left-hand side; the library computes it above 384
        c = c - matmul(a, b) ! library, fused: it updates the left-hand side in place;
        p = p - matmul(a, b) ! library, fused: it updates the left-hand side in place, unless they turn out to overlap
        r = matmul(r, r) ! inline, not fused: its extents are constant and small
        r = matmul(r, a) ! inline, fused:
        c = 2 * (c + matmul(a, b)) ! temporary, not fused: the statement has an array in parentheses
        c = c * a + matmul(a, b) ! temporary, not fused: the statement does more
        c = c + matmul(a, b) + a ! temporary, not fused: the statement adds more than one
        call t(matmul(a, b)) ! temporary, not fused: it is an argument
        !$omp target
        r = matmul(r, r) ! left to flang, not fused: it may run on a device
        !$omp end target
        end";
    let folder = Folder::with("s.f90", source);
    let lines = (1..).zip(source.lines());
    let wanted: Vec<_> = lines
        .filter_map(|(n, line)| Some((n, line.split_once(" ! ")?.1)))
        .collect();
    let found = notes(folder.wrapped(V22, "-O1 -fopenmp -c s.f90"));
    assert_eq!(found.len(), wanted.len(), "{found:#?}");
    for ((line, text), (wanted_line, start)) in found.iter().zip(wanted) {
        assert!(
            *line == wanted_line && text.starts_with(start),
            "{line}: {text}"
        );
    }
}
