//! The three compilers that fmatmul is tested with, by Debian's names.

use std::path::PathBuf;

use super::{Run, installed};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Flang {
    V16,
    V19,
    V22,
}

impl Flang {
    pub const ALL: [Self; 3] = [Self::V16, Self::V19, Self::V22];

    pub fn program(self) -> &'static str {
        match self {
            Self::V16 => "flang-new-16",
            Self::V19 => "flang-new-19",
            Self::V22 => "flang-22",
        }
    }

    /// What this version needs to link a program.
    pub fn link_flags(self) -> &'static [&'static str] {
        match self {
            Self::V16 => &["-flang-experimental-exec", "-L/usr/lib/llvm-16/lib"],
            Self::V19 | Self::V22 => &[],
        }
    }

    /// Its static runtime.
    pub fn runtime(self) -> PathBuf {
        match self {
            Self::V16 => "/usr/lib/llvm-16/lib/libFortranRuntime.a".into(),
            Self::V19 => "/usr/lib/llvm-19/lib/libFortranRuntime.a".into(),
            Self::V22 => {
                let target = self.plain().arg("-dumpmachine").succeeds().stdout;
                format!(
                    "/usr/lib/llvm-22/lib/clang/22/lib/{}/libflang_rt.runtime.a",
                    target.trim()
                )
                .into()
            }
        }
    }

    /// The compiler itself.
    pub fn plain(self) -> Run {
        Run::new(self.program())
    }

    /// The installed `fmatmul-flang`, standing in for this compiler.
    pub fn wrapped(self) -> Run {
        Run::new(installed("bin/fmatmul-flang")).env("FMATMUL_FLANG", self.program())
    }
}
