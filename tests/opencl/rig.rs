//! The test programs, the mock loader, and what is seen of a run.

use crate::support::{
    Build, Flang, Link, OPENMP, Outcome, Program, Run, c_compiler, installed, repository, scratch,
};
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};
use std::{env, fs};

const FLANG: Build = Build::new(Flang::V22, "-O0", Link::Runtime);

/// Programs in this folder are kept, for a machine with no compiler.
fn kept() -> Option<PathBuf> {
    env::var_os("FMATMUL_TEST_PROGRAMS").map(PathBuf::from)
}

fn folder(name: &str) -> PathBuf {
    let usual = Path::new(env!("CARGO_TARGET_TMPDIR")).join("opencl");
    let folder = kept().unwrap_or(usual).join(name);
    fs::create_dir_all(&folder).unwrap();
    folder
}

/// Builds a program once.
fn built(name: &str, build: impl FnOnce(&[&str]) -> Program) -> Run {
    static BUILT: Mutex<BTreeMap<String, Arc<OnceLock<()>>>> = Mutex::new(BTreeMap::new());
    let path = folder("programs").join(name);
    let once = BUILT
        .lock()
        .unwrap()
        .entry(name.into())
        .or_default()
        .clone();
    once.get_or_init(|| {
        if kept().is_none() || !path.exists() {
            let library = installed("lib/libfmatmul.so");
            let link = ["-Wl,-s,--no-as-needed", library.to_str().unwrap()];
            Run::new("mv")
                .args([&build(&link).path(), &path])
                .succeeds();
        }
    });
    Run::new(path)
}

/// One of `fortran-tests/cases`.
pub fn case(name: &str, element: &str) -> Run {
    let definition = format!("-DELEMENT={element}");
    let openmp = if name.starts_with("openmp") {
        &OPENMP[..]
    } else {
        &[]
    };
    built(&format!("{name}-{element}"), |link| {
        FLANG.program(
            &[format!("cases/{name}.F90")],
            &[link, &[&definition], openmp].concat(),
        )
    })
}

/// `fmatmul`, a scenario in Rust, or one of the GPU tests' programs, with its arguments.
pub fn program(command: &str) -> Run {
    let (name, arguments) = command.split_once(' ').unwrap_or((command, ""));
    let sources: &[&str] = match name {
        "fmatmul" => return Run::new(installed("bin/fmatmul")).args(arguments.split(' ')),
        "scenarios" => {
            let run = Run::new(env::current_exe().unwrap()).env("SCENARIOS", arguments);
            return run.args(["--ignored", "--nocapture", "scenarios::play"]);
        }
        "check" => &["entry.f90", "reference.f90", "check.F90"],
        "host" => &["entry.f90", "product.f90", "host.c"],
        "signals" => &["entry.f90", "product.f90", "../../opencl/signals.c"],
        _ => panic!("there is no program {name}"),
    };
    let sources = Vec::from_iter(
        sources
            .iter()
            .map(|file| repository("tests/gpu/programs").join(file)),
    );
    built(name, |flags| FLANG.program(&sources, flags)).args(arguments.split_whitespace())
}

fn forced(run: Run, libraries: impl IntoIterator<Item = PathBuf>) -> Run {
    let path = env::join_paths(libraries.into_iter().chain([installed("lib")])).unwrap();
    let settings = [("FMATMUL_BACKEND", "opencl"), ("FMATMUL_BLAS", "none")];
    run.env("LD_LIBRARY_PATH", path).envs(&settings)
}

/// On this machine's best device, or the one that its environment names.
pub fn on_device(mut run: Run) -> Run {
    for name in [
        "OCL_ICD_VENDORS",
        "FMATMUL_OPENCL_DEVICE",
        "FMATMUL_OPENCL_TILES",
        "PROPTEST_CASES",
    ] {
        if let Some(value) = env::var_os(name) {
            run = run.env(name, value);
        }
    }
    let libraries = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    forced(run, env::split_paths(&libraries)).env("XDG_CACHE_HOME", folder("cache"))
}

/// A folder for each of the mock loader, the mock CUDA, and empty files that hide the real ones.
static MOCKS: LazyLock<[PathBuf; 3]> = LazyLock::new(|| {
    let [opencl, cuda, hidden] = ["opencl", "cuda", "hidden"].map(folder);
    let library = |file: &Path, source: &str| {
        let compile = c_compiler().args(["-shared", "-fPIC", "-o"]).arg(file);
        compile.arg(repository("tests").join(source))
    };
    library(&opencl.join("libOpenCL.so.1"), "opencl/mock.c")
        .arg("-O3")
        .succeeds();
    let driver = cuda.join("libcuda.so.1");
    library(&driver, "gpu/mock/driver.c")
        .args(["-w", "-Wl,-soname,libcuda.so.1", "-lm"])
        .succeeds();
    let cublas = library(&cuda.join("libcublas.so.13"), "gpu/mock/cublas.c");
    cublas
        .arg(driver)
        .args(["-w", "-DMAJOR=13", "-lm"])
        .succeeds();
    for file in ["libOpenCL.so.1", "libcuda.so.1"] {
        fs::write(hidden.join(file), "").unwrap();
    }
    [opencl, cuda, hidden]
});

/// On a machine with or without the mock loader and the mock CUDA, and with no cache.
pub fn on_machine([has_opencl, has_cuda]: [bool; 2], command: &str) -> Run {
    let folders = MOCKS
        .iter()
        .zip([has_opencl, has_cuda, true])
        .filter(|(_, has)| *has);
    let settings = [
        ("FMATMUL_OPENCL_CACHE", "off"),
        ("FMATMUL_NUM_THREADS", "2"),
    ];
    forced(program(command), folders.map(|(folder, _)| folder.clone())).envs(&settings)
}

pub fn on_mock(command: &str) -> Run {
    on_machine([true, false], command)
}

/// A run that passed its own checks.
pub struct Seen {
    pub outcome: Outcome,
    /// The products through OpenCL, and the others.
    pub split: (u64, u64),
    report: Option<Value>,
}

impl Seen {
    #[track_caller]
    pub fn of(run: Run) -> Self {
        let dir = scratch();
        let path = dir.path().join("report.json");
        let (outcome, profile) = run.env("MOCK_REPORT", &path).profiled();
        assert!(
            outcome.stdout.lines().any(|line| line.starts_with("PASS")),
            "{outcome}"
        );
        let calls = |route| profile.sites.iter().filter(move |site| site.route == route);
        let [ours, empty] =
            ["opencl", "empty"].map(|route| calls(route).map(|site| site.calls).sum::<u64>());
        let report = fs::read_to_string(path).ok();
        Self {
            outcome,
            split: (ours, profile.calls() - ours - empty),
            report: report.map(|text| serde_json::from_str(&text).unwrap()),
        }
    }

    /// A figure from the mock's report.
    pub fn mock(&self, name: &str) -> u64 {
        self.report.as_ref().expect("the loader was opened")[name]
            .as_u64()
            .unwrap()
    }

    pub fn opened_loader(&self) -> bool {
        self.report.is_some()
    }

    #[track_caller]
    pub fn silent(self) -> Self {
        assert_eq!(self.outcome.stderr, "", "{}", self.outcome);
        self
    }

    #[track_caller]
    pub fn all_on_device(self) -> Self {
        assert!(
            matches!(self.split, (1.., 0)),
            "{:?}\n{}",
            self.split,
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
