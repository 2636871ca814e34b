//! The ways in which a gfortran program gets fmatmul.

use crate::support::Gfortran::{self, Newest, V12};
use crate::support::{Program, Run, compile_testing_module, installed, repository};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Way {
    Wrapper,
    LdPreload,
    FmatmulRun,
}

#[derive(Clone, Copy, Debug)]
pub struct GfortranBuild {
    pub gfortran: Gfortran,
    pub flags: &'static [&'static str],
    pub way: Way,
}

/// Without the wrapper, only these flags send every product to a library.
pub const BUILDS: [GfortranBuild; 4] = [
    GfortranBuild {
        gfortran: V12,
        flags: &["-O0"],
        way: Way::FmatmulRun,
    },
    GfortranBuild {
        gfortran: V12,
        flags: &["-O2"],
        way: Way::Wrapper,
    },
    GfortranBuild {
        gfortran: Newest,
        flags: &["-O1", "-finline-matmul-limit=0"],
        way: Way::LdPreload,
    },
    GfortranBuild {
        gfortran: Newest,
        flags: &["-O3"],
        way: Way::Wrapper,
    },
];

impl GfortranBuild {
    /// Compiles and links with the module `testing`. The source is named relative to `fortran-tests/`.
    pub fn program(self, source: impl AsRef<Path>, flags: &[&str]) -> Program {
        static MODULES: [OnceLock<PathBuf>; 2] = [const { OnceLock::new() }; 2];
        let module = MODULES[self.gfortran as usize]
            .get_or_init(|| compile_testing_module(self.gfortran.plain()));
        let compiler = match self.way {
            // A fall-back would leave the wrapper's own entry points untested.
            Way::Wrapper => self.gfortran.wrapped().env("FMATMUL_STRICT", "1"),
            Way::LdPreload | Way::FmatmulRun => self.gfortran.plain(),
        };
        let folder = repository("fortran-tests");
        Program::linked_by(
            compiler
                .args(self.flags)
                .args(flags)
                .args(["-ffree-line-length-none", "-I"])
                .args([module, Path::new("-I"), &folder])
                .args([folder.join(source), module.join("testing.o")]),
        )
    }

    pub fn run(self, program: &Program) -> Run {
        match self.way {
            Way::Wrapper => program.run(),
            Way::LdPreload => preloaded(program.run()),
            Way::FmatmulRun => fmatmul("run").arg(program.path()).dir(program.dir()),
        }
    }
}

pub fn preloaded(run: Run) -> Run {
    run.env("LD_PRELOAD", installed("lib/libfmatmul.so"))
}

/// The installed command, with arguments that are separated by spaces.
pub fn fmatmul(words: &str) -> Run {
    Run::new(installed("bin/fmatmul")).args(words.split_whitespace())
}

/// A file of `programs/`.
pub fn source(name: &str) -> PathBuf {
    repository("tests/gfortran/programs").join(name)
}

/// A file of `programs/`, built by a plain gfortran with flags that are separated by spaces.
pub fn plain(gfortran: Gfortran, name: &str, flags: &str) -> Program {
    Program::linked_by(
        gfortran
            .plain()
            .arg(source(name))
            .args(flags.split_whitespace()),
    )
}
