//! A loader's path with just the libraries that a test puts there.

use crate::support::{Build, Flang, Link, Outcome, Program, Run, c_compiler, repository, scratch};
use std::fs::File;
use std::path::PathBuf;
use std::sync::LazyLock;
use tempfile::TempDir;

/// Each name that is searched, the mock's maker, and how fmatmul describes it.
#[rustfmt::skip]
pub const NAMES: [(&str, &str, &str); 17] = [
    ("libopenblasp.so.0",           "OPENBLAS", "OpenBLAS 0.3.30"),
    ("libopenblaso.so.0",           "OPENBLAS", "OpenBLAS 0.3.30"),
    ("libopenblas.so.0",            "OPENBLAS", "OpenBLAS 0.3.30"),
    ("libopenblas64.so.0",          "OPENBLAS", "OpenBLAS 0.3.30"),
    ("libopenblas64_.so.0",         "OPENBLAS", "OpenBLAS 0.3.30"),
    ("libmkl_rt.so.3",              "MKL",      "MKL"),
    ("libmkl_rt.so.2",              "MKL",      "MKL"),
    ("libmkl_rt.so.1",              "MKL",      "MKL"),
    ("libmkl_rt.so",                "MKL",      "MKL"),
    ("libarmpl_lp64_mp.so",         "ARMPL",    "Arm Performance Libraries"),
    ("libnvpl_blas_lp64_gomp.so.0", "NVPL",     "NVPL"),
    ("libblis-mt.so.5",             "BLIS",     "BLIS AOCL-BLAS 5.0.0"),
    ("libblis-mt.so.4",             "BLIS",     "BLIS AOCL-BLAS 5.0.0"),
    ("libblis.so.5",                "BLIS",     "BLIS AOCL-BLAS 5.0.0"),
    ("libblis.so.4",                "BLIS",     "BLIS AOCL-BLAS 5.0.0"),
    ("libarmpl_lp64.so",            "ARMPL",    "Arm Performance Libraries"),
    ("libnvpl_blas_lp64_seq.so.0",  "NVPL",     "NVPL"),
];

pub const MKL_PARTS: [&str; 4] = ["core", "intel_lp64", "intel_thread", "def"];

pub fn square(flags: &[&str]) -> Program {
    let source = repository("tests/blas_search/square.f90");
    Build::new(Flang::V22, "-O2", Link::Wrapper).program(&[source], flags)
}

static SQUARE: LazyLock<Program> = LazyLock::new(|| square(&[]));

pub struct Machine(TempDir);

impl Machine {
    /// With no BLAS: the loader gives up on a name when it meets an empty file.
    pub fn new() -> Self {
        let machine = Self(scratch());
        NAMES.iter().for_each(|(name, ..)| machine.touch(name));
        machine
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    pub fn touch(&self, file: &str) {
        File::create(self.path(file)).unwrap();
    }

    pub fn with(self, name: &str, maker: &str) -> Self {
        self.with_threads(name, maker, 2)
    }

    pub fn with_threads(self, name: &str, maker: &str, threads: u32) -> Self {
        let defines = [
            maker.into(),
            format!("NAME=\"{name}\""),
            format!("THREADS={threads}"),
        ];
        let compiler = c_compiler().args(["-shared", "-fPIC", "-O0"]);
        (compiler.args(defines.map(|define| format!("-D{define}"))))
            .arg(repository("tests/blas_search/mock.c"))
            .args(["-o".into(), self.path(name)])
            .succeeds();
        if let Some(version) = name.strip_prefix("libmkl_rt.so") {
            (MKL_PARTS.iter()).for_each(|part| self.touch(&format!("libmkl_{part}.so{version}")));
            self.touch("libiomp5.so");
        }
        self
    }

    /// Squares a matrix with a budget of two threads.
    pub fn square(&self, extent: u32) -> Run {
        self.launch(SQUARE.run(), extent)
    }

    /// The same, on a CPU for which the native engine is not tuned.
    pub fn square_on_untuned_cpu(&self, extent: u32) -> Run {
        if cfg!(target_arch = "x86_64") {
            let emulator = Run::new("qemu-x86_64").args(["-cpu", "Nehalem"]);
            self.launch(emulator.arg(SQUARE.path()), extent)
        } else {
            self.square(extent)
        }
    }

    fn launch(&self, run: Run, extent: u32) -> Run {
        let run = run
            .arg(extent.to_string())
            .env("LD_LIBRARY_PATH", self.0.path());
        run.envs(&[("FMATMUL_NUM_THREADS", "2"), ("OMP_NUM_THREADS", "2")])
    }
}

/// Runs, and checks what the mocks and the program printed.
#[track_caller]
pub fn assert_events(run: Run, events: &[&str]) -> Outcome {
    let outcome = run.succeeds();
    assert_eq!(Vec::from_iter(outcome.stdout.lines()), events, "{outcome}");
    outcome
}
