//! More statements cost no more stack, and little more code.

use crate::folder::Folder;
use crate::support::Flang::V22;

const STATEMENTS: [&str; 5] = [
    "c = c + matmul(a, b)",
    "c(2:, :) = c(2:, :) - a(1, 1) * matmul(a(2:, :), conjg(b)) / 2",
    "c = c * matmul(a, matmul(b, a))",
    "fixed = fixed * matmul(fixed, fixed)",
    "b(1, 1) = dot_product(a(:, 1), matmul(c, a(1, :)))",
];

/// Prints how far below its caller's frame the procedure's own callee runs.
const MAIN: &str = "program p
  complex(8) :: a(9, 9) = 0, b(9, 9) = 0, c(9, 9) = 0, fixed(9, 9) = 0
  integer(8) :: top, bottom
  interface
    subroutine s(a, b, c, fixed, depth)
      complex(8) :: a(:, :), b(:, :), c(:, :), fixed(9, 9)
      integer(8) :: depth
    end
  end interface
  call probe(top)
  call s(a, b, c, fixed, bottom)
  print '(i0)', top - bottom
end
subroutine probe(depth)
  integer(8) :: depth, local
  depth = loc(local)
end";

#[test]
fn the_stack_frame_does_not_grow_with_the_statements() {
    let folder = Folder::with("p.f90", MAIN);
    folder.plain(V22, "-c p.f90").succeeds();
    let [few, many] = [2, 12].map(|rounds| {
        let statements = STATEMENTS.map(|line| format!("{line}\n")).concat();
        let source = format!(
            "subroutine s(a, b, c, fixed, depth)
            complex(8) :: a(:, :), b(:, :), c(:, :), fixed(9, 9)
            integer(8) :: depth
            call probe(depth)
            {}end",
            statements.repeat(rounds)
        );
        folder.write("s.f90", &source);
        folder.build(V22, "-O1 s.f90 p.o");
        let depth = folder.program().profiled().0.stdout;
        depth.trim().parse::<u64>().unwrap()
    });
    // One descriptor for each statement would add 3,600 bytes. Registers may spill differently.
    assert!(many < few + 512, "{few} and {many} bytes");
}

#[test]
fn statements_that_are_alike_share_their_code() {
    let folder = Folder::new();
    let [few, many] = [10, 100].map(|count| {
        let statements = format!("{}\n", STATEMENTS[0]).repeat(count);
        let declarations = "complex(8) :: a(:, :), b(:, :), c(:, :)";
        folder.write(
            "s.f90",
            &format!("subroutine s(a, b, c)\n{declarations}\n{statements}end"),
        );
        folder.build(V22, "-O1 -c s.f90");
        folder.read("s.o").len()
    });
    assert!(many < 2 * few, "{few} and {many} bytes");
}
