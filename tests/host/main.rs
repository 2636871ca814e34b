//! fmatmul as a guest in a demanding process: threads, forks, IEEE modes, scarce resources, the profile.

#[path = "../support/mod.rs"]
mod support;

mod call_sites;
mod callers;
mod cases;
mod plugins;
mod profile;
mod resources;
mod threads;

use std::collections::BTreeSet;

use support::cases::NATIVE_ROUTES;
use support::{Blas, Build, Flang, Link, Profile, Program, Run};

/// flang 19 has every kind that the host programs use.
const BUILD: Build = Build::new(Flang::V19, "-O2", Link::Archive);

/// A program of `fortran-tests/host/`.
fn host(source: &str, flags: &[&str]) -> Program {
    BUILD.program(&["host/products.F90", &format!("host/{source}")], flags)
}

/// A back end, a BLAS and a number of threads.
#[derive(Clone, Copy, Debug)]
struct Setup {
    backend: &'static str,
    blas: Blas,
    threads: u32,
}

impl Setup {
    /// Every back end that can behave differently, on one thread and on several.
    fn all() -> Vec<Self> {
        let mut pairs = vec![
            ("loops", Blas::None),
            ("native", Blas::None),
            ("auto", Blas::OpenBlasPthread),
        ];
        pairs.extend(Blas::INSTALLED.map(|blas| ("blas", blas)));
        let with_threads = |(backend, blas)| {
            [1, 2].map(|threads| Self {
                backend,
                blas,
                threads,
            })
        };
        pairs.into_iter().flat_map(with_threads).collect()
    }

    /// Those that have threads of their own or of a BLAS.
    fn threaded() -> impl Iterator<Item = Self> {
        let is_threaded = |setup: &Self| setup.threads > 1 && setup.backend != "loops";
        Self::all().into_iter().filter(is_threaded)
    }

    /// `OMP_NUM_THREADS` gives a BLAS as many threads as our budget.
    fn run(self, program: &Program) -> Run {
        let run = program.run().env("FMATMUL_BACKEND", self.backend);
        let run = run.env("FMATMUL_BLAS", self.blas.setting());
        let threads = self.threads.to_string();
        run.envs(&[
            ("FMATMUL_NUM_THREADS", &threads),
            ("OMP_NUM_THREADS", &threads),
        ])
    }
}

/// Checks the profile of `every_route` in `products.F90`.
#[track_caller]
fn assert_every_route(profile: &Profile) {
    let others = ["empty", "native/bits", "native/sliced"];
    let missing = &NATIVE_ROUTES
        .into_iter()
        .chain(others)
        .collect::<BTreeSet<_>>()
        - &profile.routes();
    assert!(missing.is_empty(), "not taken: {missing:?}");
}
