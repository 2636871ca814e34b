//! Builds the programs of `fortran-tests/`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use tempfile::TempDir;

use super::{Flang, Outcome, Profile, Run, installed, repository, scratch};

/// Debian's OpenMP runtimes exclude each other, so every flang uses this one.
pub const OPENMP: [&str; 2] = ["-fopenmp", "-L/usr/lib/llvm-22/lib"];

/// How MATMUL gets into a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    /// flang's own runtime, without fmatmul.
    Runtime,
    Archive,
    Wrapper,
}

#[derive(Clone, Copy, Debug)]
pub struct Build {
    pub flang: Flang,
    pub level: &'static str,
    pub link: Link,
}

impl Build {
    pub const fn new(flang: Flang, level: &'static str, link: Link) -> Self {
        Self { flang, level, link }
    }

    /// Compiles and links with the module `testing`. Sources are named relative to `fortran-tests/`.
    pub fn program(self, sources: &[impl AsRef<Path>], flags: &[&str]) -> Program {
        let dir = scratch();
        let module = testing_module(self.flang);
        let mut inputs: Vec<OsString> = vec![module.join("testing.o").into()];
        for source in sources {
            let source = repository("fortran-tests").join(source);
            if source.extension().is_some_and(|ending| ending == "c") {
                let object = source.with_extension("o");
                let object = dir.path().join(object.file_name().unwrap());
                let compile = c_compiler().arg("-c").arg(&source);
                compile.arg("-o").arg(&object).succeeds();
                inputs.push(object.into());
            } else {
                inputs.push(source.into());
            }
        }
        if self.link == Link::Archive {
            inputs.push(installed("lib/libfmatmul.a").into());
        }
        let compiler = match self.link {
            Link::Wrapper => self.flang.wrapped(),
            Link::Archive | Link::Runtime => self.flang.plain(),
        };
        let outcome = compiler
            .dir(&dir)
            .args([self.level, "-o", "program"])
            .args(flags)
            .args(self.flang.link_flags())
            .args(["-I".as_ref(), module])
            .args(["-I".into(), repository("fortran-tests")])
            .args(inputs)
            .succeeds();
        assert!(outcome.warnings().is_empty(), "{outcome}");
        Program(dir)
    }
}

/// A strict C compiler that finds flang's `ISO_Fortran_binding.h`.
pub fn c_compiler() -> Run {
    let flags = ["-O1", "-g", "-Wall", "-Wextra", "-Werror", "-D_GNU_SOURCE"];
    let headers = ["-isystem", "/usr/lib/llvm-19/include/flang"];
    Run::new("gcc").args(flags).args(headers)
}

/// A C program that has neither flang's runtime nor any library but ours on its link line.
pub fn c_program(name: &str) -> Program {
    let source = repository("fortran-tests/c").join(name);
    Program::linked_by(c_compiler().arg(source).arg(installed("lib/libfmatmul.a")))
}

/// The folder where this flang has compiled `testing.f90`.
fn testing_module(flang: Flang) -> &'static Path {
    static FOLDERS: [OnceLock<PathBuf>; 3] = [const { OnceLock::new() }; 3];
    FOLDERS[flang as usize].get_or_init(|| compile_testing_module(flang.plain()))
}

/// A new folder with `testing.o` and its module file.
pub fn compile_testing_module(compiler: Run) -> PathBuf {
    let dir = scratch().keep();
    let compile = compiler.dir(&dir).args(["-O2", "-c"]);
    compile
        .arg(repository("fortran-tests/testing.f90"))
        .succeeds();
    dir
}

/// An executable, in a folder of its own.
pub struct Program(TempDir);

impl Program {
    /// Links `program` with a command that has all its inputs.
    pub fn linked_by(linker: Run) -> Self {
        let dir = scratch();
        linker.dir(&dir).args(["-o", "program"]).succeeds();
        Self(dir)
    }

    pub fn dir(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self) -> PathBuf {
        self.dir().join("program")
    }

    pub fn run(&self) -> Run {
        Run::new(self.path()).dir(self.dir())
    }
}

impl Run {
    /// Runs a self-checking program, which must print `PASS` and nothing else. It runs with the profile,
    /// which proves its routes, and again without, as users do: then small products take a shortcut.
    #[track_caller]
    pub fn passes(self) -> Profile {
        let backend = self.variable("FMATMUL_BACKEND");
        let has_shortcut = !matches!(backend, Some("blas" | "cublas" | "opencl" | "loops"));
        let unwatched = has_shortcut.then(|| self.again().outcome());
        let (outcome, profile) = self.profiled();
        for outcome in unwatched.into_iter().chain([outcome]) {
            outcome.assert_passed();
            assert_eq!(outcome.stderr, "", "{outcome}");
        }
        profile
    }
}

impl Outcome {
    #[track_caller]
    pub fn assert_passed(&self) {
        assert!(self.status.success() && self.stdout == "PASS\n", "{self}");
    }
}
