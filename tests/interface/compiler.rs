//! The compilers that can build the module, behind their wrappers, and a C compiler.

use crate::support::{
    Flang, Gfortran, Program, Run, compile_testing_module, installed, repository, scratch,
};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fortran {
    Flang(Flang),
    Gfortran(Gfortran),
}

pub const FLANG: Fortran = Fortran::Flang(Flang::V22);
pub const GFORTRAN: Fortran = Fortran::Gfortran(Gfortran::V12);

impl Fortran {
    pub const ALL: [Self; 4] = [
        FLANG,
        GFORTRAN,
        Self::Flang(Flang::V19),
        Self::Gfortran(Gfortran::Newest),
    ];

    pub fn program(self) -> PathBuf {
        match self {
            Self::Flang(flang) => flang.program().into(),
            Self::Gfortran(gfortran) => gfortran.program(),
        }
    }

    pub fn wrapper(self) -> PathBuf {
        installed(match self {
            Self::Flang(_) => "bin/fmatmul-flang",
            Self::Gfortran(_) => "bin/fmatmul-gfortran",
        })
    }

    /// Sets what the wrapper reads. Any fall-back fails, and the module's cache starts empty.
    pub fn configure(self, run: Run) -> Run {
        static CACHE: LazyLock<PathBuf> = LazyLock::new(|| scratch().keep());
        run.env("FMATMUL_FLANG", self.program())
            .env("FMATMUL_GFORTRAN", self.program())
            .env("FMATMUL_STRICT", "1")
            .env("XDG_CACHE_HOME", &*CACHE)
    }

    pub fn wrapped(self) -> Run {
        self.configure(Run::new(self.wrapper()))
    }

    /// With the module `testing` of `fortran-tests/`.
    pub fn wrapped_for_tests(self) -> Run {
        static FOLDERS: [OnceLock<PathBuf>; 4] = [const { OnceLock::new() }; 4];
        let index = Self::ALL.iter().position(|&other| other == self).unwrap();
        let folder =
            FOLDERS[index].get_or_init(|| compile_testing_module(Run::new(self.program())));
        let compiler = self.wrapped().arg("-I").arg(folder);
        compiler.arg(folder.join("testing.o"))
    }
}

pub fn source(name: &str) -> PathBuf {
    repository("tests/interface/programs").join(name)
}

/// Builds with strict warnings, and with no flag for fmatmul but pkg-config's.
pub fn c_program(compiler: &str, options: &[&str], source: &Path) -> Program {
    let query = Run::new("pkg-config").env("PKG_CONFIG_PATH", installed("lib/pkgconfig"));
    let flags = query.args(["--cflags", "--libs", "fmatmul"]).succeeds();
    let strict = Run::new(compiler).args(["-O1", "-Wall", "-Wextra", "-pedantic", "-Werror"]);
    let compile = strict.args(options).arg(source);
    Program::linked_by(compile.args(flags.stdout.split_whitespace()))
}
