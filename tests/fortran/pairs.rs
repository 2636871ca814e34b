//! Every pair of types that a flang can compile, in every form and layout.

use std::collections::BTreeSet;

use crate::support::pairs::Category::*;
use crate::support::pairs::{Type, pairs_of, pairs_program, types_of};
use crate::support::{Build, Flang, Link, Program};

fn types(flang: Flang) -> Vec<Type> {
    let (floats, unsigned): (&[u8], &[u8]) = match flang {
        // It describes kind 3 as kind 2, so no runtime could multiply that.
        Flang::V16 => (&[2, 4, 8, 10, 16], &[]),
        Flang::V19 => (&[4, 8, 10, 16], &[]),
        Flang::V22 => (&[4, 8, 10], &[1, 2, 4, 8, 16]),
    };
    types_of([
        (Integer, &[1, 2, 4, 8, 16]),
        (Real, floats),
        (Complex, floats),
        (Unsigned, unsigned),
        (Logical, &[1, 2, 4, 8]),
    ])
}

/// The operands' types and the result's.
fn pairs(flang: Flang) -> Vec<[Type; 3]> {
    let mut pairs = pairs_of(&types(flang));
    if flang == Flang::V19 {
        // It stops on these with "not yet implemented".
        pairs.retain(|&[x, y, _]| !(x.0 == Integer && x.1 < 16 && y == Type(Integer, 16)));
    }
    pairs
}

fn program(build: Build, pairs: &[[Type; 3]]) -> Program {
    let flags: &[&str] = if build.flang == Flang::V22 {
        &["-funsigned"]
    } else {
        &[]
    };
    pairs_program(&types(build.flang), pairs, |path| {
        build.program(&[path], flags)
    })
}

fn every_pair_is_right(build: Build) {
    let mut pairs = pairs(build.flang);
    // With a kernel for each statement, a pair takes seconds to compile. Each level gets a seventh, and those of one type.
    if (build.flang, build.link) == (Flang::V22, Link::Wrapper) && build.level != "-O0" {
        let mut turns = (usize::from(build.level == "-O3") * 3..).map(|turn| turn % 7);
        pairs.retain(|[x, y, _]| (turns.next() == Some(0)) | (x == y && build.level == "-O2"));
    }
    let program = program(build, &pairs);
    for backend in ["auto", "loops"] {
        let profile = program.run().env("FMATMUL_BACKEND", backend).passes();
        let seen: BTreeSet<_> = profile.sites.iter().map(|site| &site.types).collect();
        for [x, y, _] in &pairs {
            let pair = [x.to_string(), y.to_string()];
            assert!(seen.contains(&pair), "{pair:?} never reached fmatmul");
        }
        let routes = profile.routes();
        match backend {
            "loops" => assert_eq!(routes, ["loops"].into()),
            _ => {
                let fast = ["native/packed", "native/bits", "native/sliced"];
                assert!(routes.is_superset(&fast.into()), "{routes:?}");
            }
        }
    }
}

macro_rules! test {
    ($name:ident, $build:expr) => {
        #[test]
        fn $name() {
            every_pair_is_right($build);
        }
    };
}
for_each_build!(test);

/// Optimised, because only then does flang 19 call the Transpose forms too.
#[test]
fn loops_give_the_bits_of_flang_19() {
    let pairs = pairs(Flang::V19);
    let digests = |link| program(Build::new(Flang::V19, "-O2", link), &pairs);
    let theirs = digests(Link::Runtime).run().arg("digests").succeeds();
    let program = digests(Link::Archive);
    let run = |backend| {
        program
            .run()
            .arg("digests")
            .env("FMATMUL_BACKEND", backend)
            .profiled()
    };
    let differences = |ours: &str| -> Vec<String> {
        assert_eq!(ours.lines().count(), theirs.stdout.lines().count());
        let lines = ours.lines().zip(theirs.stdout.lines());
        lines
            .filter(|(a, b)| a != b)
            .map(|(line, _)| line.to_owned())
            .collect()
    };

    let (ours, profile) = run("loops");
    assert_eq!(profile.routes(), ["loops"].into());
    assert_eq!(differences(&ours.stdout), [""; 0]);
    // The data must be able to tell one order of summation from another.
    assert_ne!(differences(&run("native").0.stdout), [""; 0]);
}
