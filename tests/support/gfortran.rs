//! The two releases of gfortran that fmatmul is tested with.

use std::env::var_os;
use std::path::PathBuf;

use super::{Run, installed};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gfortran {
    /// Debian's.
    V12,
    /// conda-forge's, where `scripts/setup` puts it.
    Newest,
}

impl Gfortran {
    pub const ALL: [Self; 2] = [Self::V12, Self::Newest];

    pub fn program(self) -> PathBuf {
        if self == Self::V12 {
            return "gfortran-12".into();
        }
        let in_home = || PathBuf::from(var_os("HOME").unwrap()).join(".cache");
        let cache = var_os("XDG_CACHE_HOME").map_or_else(in_home, PathBuf::from);
        cache.join("fmatmul/gfortran/bin/gfortran")
    }

    /// The compiler itself.
    pub fn plain(self) -> Run {
        Run::new(self.program())
    }

    /// One of its libraries.
    pub fn file(self, name: &str) -> PathBuf {
        let query = self.plain().arg(format!("-print-file-name={name}"));
        query.succeeds().stdout.trim_end().into()
    }

    /// The installed `fmatmul-gfortran`, standing in for this compiler.
    pub fn wrapped(self) -> Run {
        Run::new(installed("bin/fmatmul-gfortran")).env("FMATMUL_GFORTRAN", self.program())
    }
}
