//! The mock CUDA libraries and the test programs, built once.

use crate::support::{Flang, Gfortran, Outcome, Profile, Run, installed, repository, scratch};
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// Holds a folder of libraries for each [`Installed`].
static MOCKS: LazyLock<PathBuf> = LazyLock::new(|| {
    let dir = Path::new(env!("CARGO_TARGET_TMPDIR")).join("gpu");
    std::fs::create_dir_all(&dir).unwrap();
    let library = |folder: Installed, file: &str, source: &str| {
        let folder = dir.join(format!("{folder:?}"));
        std::fs::create_dir_all(&folder).unwrap();
        Run::new("cc")
            .args([
                "-O2",
                "-fcx-limited-range",
                "-shared",
                "-fPIC",
                &format!("-Wl,-soname,{file}"),
                "-o",
            ])
            .args([folder.join(file), repository("tests/gpu/mock").join(source)])
    };
    library(Installed::Driver, "libcuda.so.1", "driver.c")
        .arg("-lm")
        .succeeds();
    for (folder, major) in [(Installed::Cublas12, 12), (Installed::Cublas13, 13)] {
        library(folder, &format!("libcublas.so.{major}"), "cublas.c")
            .args([format!("-DMAJOR={major}"), "Driver/libcuda.so.1".into()])
            .arg("-lm")
            .dir(&dir)
            .succeeds();
    }
    // The loader stops at an empty file, so these hide a real installation further down its path.
    std::fs::create_dir_all(dir.join("hidden")).unwrap();
    for file in [
        "libcuda.so.1",
        "libcublas.so.12",
        "libcublas.so.13",
        "libOpenCL.so.1",
    ] {
        std::fs::write(dir.join("hidden").join(file), "").unwrap();
    }
    dir
});

/// The same folder, once it holds the Fortran programs too.
static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
    let dir = MOCKS.clone();
    Run::new(repository("scripts/gpu-test"))
        .args([Path::new("programs"), &dir])
        .env("FMATMUL_TEST_PREFIX", installed(""))
        .env("FMATMUL_FLANG", Flang::V22.program())
        .env("FMATMUL_GFORTRAN", Gfortran::V12.program())
        .succeeds();
    dir
});

#[derive(Clone, Copy, Debug)]
pub enum Installed {
    Driver,
    Cublas12,
    Cublas13,
}

pub const EVERYTHING: &[Installed] = &[Installed::Driver, Installed::Cublas12, Installed::Cublas13];

pub fn folder() -> &'static Path {
    &BUILT
}

/// One of the built programs with its arguments, on a machine that has these parts of CUDA.
pub fn on_machine(parts: &[Installed], command: &str) -> Run {
    let mut words = command.split_whitespace();
    with_parts(
        parts,
        Run::new(BUILT.join(words.next().unwrap())).args(words),
    )
}

pub fn with_parts(parts: &[Installed], run: Run) -> Run {
    let folders = parts
        .iter()
        .map(|part| format!("{part:?}"))
        .chain(["hidden".into()]);
    let path = std::env::join_paths(folders.map(|name| MOCKS.join(name))).unwrap();
    run.env("LD_LIBRARY_PATH", path)
        .envs(&[("FMATMUL_BLAS", "none"), ("FMATMUL_NUM_THREADS", "3")])
}

pub fn forced(command: &str) -> Run {
    on_machine(EVERYTHING, command).env("FMATMUL_BACKEND", "cublas")
}

/// A run that passed its own checks, and what the profile and the mock driver saw of it.
pub struct Observed {
    pub outcome: Outcome,
    profile: Option<Profile>,
    report: Option<Value>,
}

impl Observed {
    #[track_caller]
    pub fn of(run: Run) -> Self {
        Self::by(run, |run| {
            let (outcome, profile) = run.profiled();
            (outcome, Some(profile))
        })
    }

    /// For device matrices, whose products would be waited for if there were a profile.
    #[track_caller]
    pub fn without_profile(run: Run) -> Self {
        Self::by(run, |run| (run.succeeds(), None))
    }

    #[track_caller]
    fn by(run: Run, finish: fn(Run) -> (Outcome, Option<Profile>)) -> Self {
        let dir = scratch();
        let path = dir.path().join("report.json");
        let (outcome, profile) = finish(run.env("MOCK_REPORT", &path));
        let has_passed = outcome.stdout.lines().any(|line| line.starts_with("PASS"));
        assert!(has_passed, "{outcome}");
        let report = std::fs::read_to_string(path)
            .ok()
            .map(|text| serde_json::from_str(&text).unwrap());
        Self {
            outcome,
            profile,
            report,
        }
    }

    /// The number of products on the GPU, and on the CPU.
    pub fn split(&self) -> (u64, u64) {
        let profile = self.profile.as_ref().expect("the run was profiled");
        let on_gpu = profile.sites.iter().filter(|site| site.route == "cublas");
        let on_gpu = on_gpu.map(|site| site.calls).sum();
        (on_gpu, profile.calls() - on_gpu)
    }

    pub fn opened_driver(&self) -> bool {
        self.report.is_some()
    }

    /// A figure from the mock driver's report.
    pub fn mock(&self, name: &str) -> u64 {
        self.report.as_ref().expect("the driver was opened")[name]
            .as_u64()
            .unwrap()
    }

    #[track_caller]
    pub fn silent(self) -> Self {
        assert_eq!(self.outcome.stderr, "", "{}", self.outcome);
        self
    }

    #[track_caller]
    pub fn all_on_gpu(self) -> Self {
        assert!(
            matches!(self.split(), (1.., 0)),
            "{:?}\n{}",
            self.split(),
            self.outcome
        );
        self
    }

    #[track_caller]
    pub fn warned_once(self, cause: &str) -> Self {
        self.outcome.assert_warned_once(cause);
        self
    }
}

/// Scenarios, in a new process of this test program.
pub fn played_on(parts: &[Installed], names: &str) -> Run {
    let run = Run::new(std::env::current_exe().unwrap());
    with_parts(
        parts,
        run.args(["--ignored", "--nocapture", "scenarios::play"]),
    )
    .env("SCENARIOS", names)
}

pub fn played(names: &str) -> Run {
    played_on(EVERYTHING, names)
}
