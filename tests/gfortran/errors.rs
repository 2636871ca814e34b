//! Errors and odd shapes go as with libgfortran, whether or not that is in the process.

use crate::build::{plain, preloaded, source};
use crate::support::{Gfortran, Outcome, Program, Run, c_compiler, installed};

const STOPS: i32 = 2;
const WRONG_OPERANDS: [&str; 5] = [
    "new 2 3 4 5 0 0",
    "matrix 70 70 71 70 70 70",
    "column 2 3 4 1 2 1",
    "row 1 3 2 5 5 1",
    "new 2 0 4 5 0 0",
];
const LARGE_RESULTS: [&str; 6] = [
    "matrix 2 3 3 4 3 4",
    "matrix 12 13 13 14 12 15",
    "column 2 3 3 1 4 1",
    "row 1 3 3 2 4 1",
    "logical 2 3 3 4 3 4",
    "logical 2 3 3 4 2 5",
];
const SMALL_RESULTS: [&str; 5] = [
    "matrix 2 3 3 4 1 4",
    "matrix 12 13 13 14 12 13",
    "column 2 3 3 1 1 1",
    "row 1 3 3 4 3 1",
    "logical 2 3 3 4 2 3",
];

/// `shapes.f90` as gfortran builds it, and with fmatmul put in.
struct Rivals {
    plain: Program,
    linked: Program,
    wrapped: Program,
}

impl Rivals {
    fn new(gfortran: Gfortran, flags: &str) -> Self {
        let compile = |compiler: Run| {
            compiler
                .args(flags.split_whitespace())
                .arg(source("shapes.f90"))
        };
        let rivals = Self {
            plain: plain(gfortran, "shapes.f90", flags),
            linked: Program::linked_by(
                compile(gfortran.plain()).arg(installed("lib/libfmatmul.a")),
            ),
            wrapped: Program::linked_by(compile(gfortran.wrapped()).arg("-O2")),
        };
        for run in rivals.ours() {
            run.args("new 20 20 20 20 0 0".split(' ')).profiled();
        }
        rivals
    }

    fn ours(&self) -> [Run; 3] {
        [
            preloaded(self.plain.run()),
            self.linked.run(),
            self.wrapped.run(),
        ]
    }

    /// With fmatmul, each command must end with `status`, and as it does in the plain build of `model`.
    #[track_caller]
    fn assert_like(&self, model: &Self, status: i32, commands: &[&str]) {
        for words in commands {
            let wanted = model.plain.run().args(words.split(' ')).outcome();
            assert_eq!(wanted.status.code(), Some(status), "{wanted}");
            for run in self.ours() {
                let outcome = run.args(words.split(' ')).outcome();
                assert_eq!(seen(&outcome), seen(&wanted), "{outcome}");
            }
        }
    }
}

/// All that a user sees, less a backtrace.
fn seen(outcome: &Outcome) -> (Option<i32>, &str, &str) {
    let message = outcome.stderr.split("\nError termination").next().unwrap();
    (outcome.status.code(), &outcome.stdout, message)
}

#[test]
fn shapes_are_treated_as_by_libgfortran() {
    for gfortran in Gfortran::ALL {
        let [unchecked, checked] = ["", "-fcheck=bounds"].map(|flags| Rivals::new(gfortran, flags));
        for rivals in [&unchecked, &checked] {
            rivals.assert_like(rivals, STOPS, &WRONG_OPERANDS);
            rivals.assert_like(
                rivals,
                0,
                &["new 3 0 0 2 0 0", "new 0 2 2 3 1 1", "new 3 4 4 2 3 2"],
            );
            // Unchecked, libgfortran writes past the end.
            rivals.assert_like(&checked, STOPS, &SMALL_RESULTS);
        }
        checked.assert_like(&checked, STOPS, &LARGE_RESULTS);
        unchecked.assert_like(&unchecked, 0, &LARGE_RESULTS);
        // Too many bytes for the machine, then for 64 bits.
        let huge = [
            "new 100000000 0 0 100000000 0 0",
            "new 2000000000 0 0 2000000000 0 0",
        ];
        unchecked.assert_like(&unchecked, 1, &huge);
    }
}

#[test]
fn a_static_program_stops_as_with_libgfortran() {
    let rivals = Rivals {
        plain: plain(Gfortran::V12, "shapes.f90", ""),
        linked: plain(
            Gfortran::V12,
            "shapes.f90",
            &format!(
                "-static-libgfortran {}",
                installed("lib/libfmatmul.a").display()
            ),
        ),
        wrapped: Program::linked_by(
            Gfortran::V12
                .wrapped()
                .args(["-O2", "-static"])
                .arg(source("shapes.f90")),
        ),
    };
    rivals.assert_like(&rivals, STOPS, &WRONG_OPERANDS);
    rivals.assert_like(&rivals, 0, &LARGE_RESULTS);
}

#[test]
fn c_gets_the_same_without_libgfortran() {
    let inputs = [source("caller.c"), installed("lib/libfmatmul.a")];
    let program = Program::linked_by(c_compiler().args(inputs));
    assert_eq!(program.run().succeeds().stdout, "started\nPASS\n");
    for (fault, status, message) in [
        (
            "extent",
            STOPS,
            "Fortran runtime error: Incorrect extent in argument B in MATMUL intrinsic in dimension 1: is 2, should be 3\n",
        ),
        (
            "rank",
            STOPS,
            "Fortran runtime error: Incorrect ranks of the arguments in MATMUL intrinsic: 3 and 2\n",
        ),
        (
            "memory",
            1,
            "Operating system error: Cannot allocate memory\nMemory allocation failed in xmallocarray\n",
        ),
    ] {
        let outcome = program.run().arg(fault).outcome();
        assert_eq!(seen(&outcome), (Some(status), "started\n", message));
    }
}

/// libgfortran takes it for granted that a program with one thread function has them all.
#[test]
fn a_static_program_has_every_function_that_libgfortran_calls() {
    for gfortran in Gfortran::ALL {
        let inputs = [source("shapes.f90"), installed("lib/libfmatmul.a")];
        let program = Program::linked_by(gfortran.plain().arg("-static").args(inputs));
        program.run().args("new 9 9 9 9 0 0".split(' ')).profiled();
        let symbols = |file| Run::new("nm").arg(file).succeeds().stdout;
        let (wanted, linked) = (
            symbols(gfortran.file("libgfortran.a")),
            symbols(program.path()),
        );
        let weak = wanted
            .lines()
            .filter_map(|line| line.trim().strip_prefix("w pthread_"));
        let names: Vec<_> = weak.map(|name| format!(" pthread_{name}\n")).collect();
        assert!(!names.is_empty());
        for name in names {
            assert!(
                linked.contains(&name) && !linked.contains(&format!(" w{name}")),
                "{name}"
            );
        }
    }
}

/// A release that mends its descriptor gets the right sum instead.
#[test]
fn a_transposed_part_never_gives_wrong_numbers() {
    for gfortran in Gfortran::ALL {
        let program = plain(gfortran, "parts.f90", "");
        assert_eq!(preloaded(program.run()).succeeds().stdout, "27\n");
        for form in ["component", "imaginary"] {
            let outcome = preloaded(program.run()).arg(form).outcome();
            let (status, output, message) = seen(&outcome);
            let has_stopped = status == Some(STOPS) && message.contains("copy x%part");
            assert!(has_stopped || output == "27\n", "{outcome}");
        }
    }
}
