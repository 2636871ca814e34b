//! The mock CUDA libraries and the test programs, built once.

use crate::support::{Flang, Gfortran, Outcome, Profile, Run, installed, repository, scratch};
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// Holds the programs, and a folder of libraries for each [`Installed`].
static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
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
    for file in ["libcuda.so.1", "libcublas.so.12", "libcublas.so.13"] {
        std::fs::write(dir.join("hidden").join(file), "").unwrap();
    }
    Run::new(repository("scripts/gpu-test"))
        .args([Path::new("build"), &dir])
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
    let folders = parts
        .iter()
        .map(|part| format!("{part:?}"))
        .chain(["hidden".into()]);
    let mut words = command.split_whitespace();
    Run::new(BUILT.join(words.next().unwrap()))
        .args(words)
        .env(
            "LD_LIBRARY_PATH",
            std::env::join_paths(folders.map(|name| BUILT.join(name))).unwrap(),
        )
        .envs(&[("FMATMUL_BLAS", "none"), ("FMATMUL_NUM_THREADS", "3")])
}

pub fn forced(command: &str) -> Run {
    on_machine(EVERYTHING, command).env("FMATMUL_BACKEND", "cublas")
}

/// A run that passed its own checks, and what the profile and the mock driver saw of it.
pub struct Observed {
    pub outcome: Outcome,
    profile: Profile,
    report: Option<Value>,
}

impl Observed {
    #[track_caller]
    pub fn of(run: Run) -> Self {
        let dir = scratch();
        let path = dir.path().join("report.json");
        let (outcome, profile) = run.env("MOCK_REPORT", &path).profiled();
        assert!(outcome.stdout.starts_with("PASS"), "{outcome}");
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
        let on_gpu = self
            .profile
            .sites
            .iter()
            .filter(|site| site.route == "cublas");
        let on_gpu = on_gpu.map(|site| site.calls).sum();
        (on_gpu, self.profile.calls() - on_gpu)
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
        let is_it = matches!(self.outcome.warnings()[..], [warning] if warning.contains(cause));
        assert!(
            is_it,
            "expected one warning with {cause:?} from {}",
            self.outcome
        );
        self
    }
}
