//! Every case of `fortran-tests/cases/`, with each build and on each back end.

use crate::backends::{BACKENDS, on_backend};
use crate::build::BUILDS;
use crate::support::cases::{BLAS_TYPES, Case, LOGICALS, for_each_case};

fn passes(case: &Case) {
    // The builds take turns at the types, and start at another for each case.
    for (turn, element) in (case.name.len()..).zip(case.types) {
        let build = BUILDS[turn % BUILDS.len()];
        let mut flags = vec![format!("-DELEMENT={element}")];
        flags.extend(case.name.starts_with("openmp").then(|| "-fopenmp".into()));
        let flags: Vec<_> = flags.iter().map(String::as_str).collect();
        let program = build.program(format!("cases/{}.F90", case.name), &flags);
        for backend in BACKENDS {
            if backend.ends_with("blas") && !BLAS_TYPES.contains(element) {
                continue;
            }
            eprintln!("{element} on {backend}, {build:?}");
            let profile = on_backend(build.run(&program), backend).passes();
            // The library reads one byte of each logical.
            let seen = if LOGICALS.contains(element) {
                "logical(1)"
            } else {
                element
            };
            case.assert_routes(&profile, backend, seen);
        }
    }
}

macro_rules! test {
    ($name:ident, $case:expr) => {
        #[test]
        fn $name() {
            passes(&$case);
        }
    };
}
for_each_case!(test);
