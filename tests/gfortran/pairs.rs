//! Every pair of types that gfortran can compile, in every form and layout.

use crate::backends::{BACKENDS, on_backend};
use crate::build::{BUILDS, GfortranBuild};
use crate::support::Gfortran;
use crate::support::pairs::Category::*;
use crate::support::pairs::{Type, pairs_of, pairs_program, types_of};
use std::collections::BTreeSet;

/// Of the pairs of two different types, it takes one in `step`.
fn pairs_are_right(build: GfortranBuild, step: usize) {
    const WHOLE: &[u8] = &[1, 2, 4, 8, 16];
    let (unsigned, flags): (&[u8], &[&str]) = match build.gfortran {
        Gfortran::V12 => (&[], &[]),
        Gfortran::Newest => (WHOLE, &["-funsigned"]),
    };
    let floats: &[u8] = if cfg!(target_arch = "x86_64") {
        &[4, 8, 10, 16]
    } else {
        &[4, 8, 16]
    };
    let types = types_of([
        (Integer, WHOLE),
        (Real, floats),
        (Complex, floats),
        (Unsigned, unsigned),
        (Logical, WHOLE),
    ]);
    let mut pairs = pairs_of(&types);
    for [_, _, result] in &mut pairs {
        // In gfortran it has the default kind, whatever the operands'.
        if result.0 == Logical {
            *result = Type(Logical, 4);
        }
    }
    let mut turns = (0..step).cycle();
    pairs.retain(|[x, y, _]| x == y || turns.next() == Some(0));
    let program = pairs_program(&types, &pairs, |path| build.program(path, flags));
    for backend in BACKENDS {
        let profile = on_backend(build.run(&program), backend).passes();
        // gfortran converts both operands to the result's type, and we read one byte of each logical.
        let seen: BTreeSet<_> = profile
            .sites
            .iter()
            .map(|site| site.types.clone())
            .collect();
        let numeric = types.iter().filter(|element| element.0 != Logical);
        let wanted = numeric.chain([&Type(Logical, 1)]);
        assert_eq!(
            seen,
            wanted
                .map(|element| [0; 2].map(|_| element.to_string()))
                .collect()
        );
        let wanted = match backend {
            "native" => vec!["native/packed", "native/bits", "native/sliced"],
            other => vec![other],
        };
        let routes = profile.routes();
        assert!(
            wanted.iter().all(|route| routes.contains(route)),
            "{routes:?}"
        );
    }
}

/// Optimising every pair would take minutes, and the entry points see only converted operands.
fn wrapped_pairs_are_right(build: GfortranBuild) {
    let flags = &["-O0"];
    pairs_are_right(GfortranBuild { flags, ..build }, 1);
    pairs_are_right(build, 29);
}

#[test]
fn gfortran_12_preloaded() {
    pairs_are_right(BUILDS[0], 1);
}

#[test]
fn gfortran_12_wrapped() {
    wrapped_pairs_are_right(BUILDS[1]);
}

#[test]
fn newest_preloaded() {
    pairs_are_right(BUILDS[2], 1);
}

#[test]
fn newest_wrapped() {
    wrapped_pairs_are_right(BUILDS[3]);
}
