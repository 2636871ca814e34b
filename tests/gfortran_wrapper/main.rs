//! Tests of the installed `fmatmul-gfortran`, with real compilers.

#[allow(dead_code, reason = "the rest is for flang")]
#[path = "../wrapper/folder.rs"]
mod folder;
#[path = "../support/mod.rs"]
mod support;

mod command_line;
mod fallback;
mod generated;
mod routes;
mod thin;

use folder::Folder;
use support::{Gfortran, Outcome, Run};

/// Prints 900 after one product, on line 5, that plain gfortran never sends to a library when it optimises.
const PROGRAM: &str = "program p
  real(8) :: a(45, 20), x(20), y(45)
  a = 1 + command_argument_count()
  x = 1
  y = matmul(a, x)
  print '(i0)', nint(sum(y))
end
";

impl Folder {
    fn gfortran(&self, gfortran: Gfortran, words: &str) -> Run {
        self.inside(gfortran.wrapped(), words)
    }

    /// Runs the wrapper, which must succeed without a word, and so without falling back.
    #[track_caller]
    fn compile(&self, gfortran: Gfortran, words: &str) -> Outcome {
        let outcome = self.gfortran(gfortran, words).succeeds();
        assert_eq!(outcome.stderr, "", "{outcome}");
        outcome
    }

    /// `a.out` must print what [`PROGRAM`] does, by one call of the library.
    #[track_caller]
    fn assert_calls_library(&self) {
        let (outcome, profile) = self.program().profiled();
        assert_eq!((outcome.stdout.as_str(), profile.calls()), ("900\n", 1));
    }

    /// `a.out` must pass, and touch nothing outside its blocks.
    #[track_caller]
    fn passes_memcheck(&self, words: &str) {
        let words = format!("-q --error-exitcode=1 --partial-loads-ok=no ./a.out {words}");
        self.inside(Run::new("valgrind"), &words)
            .succeeds()
            .assert_passed();
    }

    fn tool(&self, program: &str, words: &str) -> String {
        self.inside(Run::new(program), words).succeeds().stdout
    }
}
