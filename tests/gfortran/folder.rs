//! A folder with copies of `programs/`, in which a test builds and runs them.

use crate::build::{fmatmul, source};
use crate::support::{Gfortran, Outcome, Run, scratch};
use std::path::PathBuf;
use tempfile::TempDir;

/// What `main.f90` prints with either `square`.
pub const TOTAL: &str = "128000\n";

pub struct Sources(TempDir);

impl Sources {
    pub fn new() -> Self {
        let folder = Self(scratch());
        for name in ["main.f90", "square.f90", "inlined.f90"] {
            std::fs::copy(source(name), folder.path(name)).unwrap();
        }
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// `run` here, with more arguments, which are separated by spaces.
    pub fn inside(&self, run: Run, words: &str) -> Run {
        run.dir(&self.0).args(words.split_whitespace())
    }

    #[track_caller]
    pub fn tool(&self, name: &str, words: &str) -> Outcome {
        self.inside(Run::new(name), words).succeeds()
    }

    #[track_caller]
    pub fn plain(&self, words: &str) -> &Self {
        self.inside(Gfortran::V12.plain(), words).succeeds();
        self
    }

    #[track_caller]
    pub fn wrapped(&self, words: &str) -> &Self {
        self.inside(Gfortran::V12.wrapped(), words).succeeds();
        self
    }

    pub fn fmatmul(&self, words: &str) -> Run {
        self.inside(fmatmul(""), words)
    }

    /// Copies a file, with one name in it changed to another of the same length.
    pub fn copy_renaming(&self, from: PathBuf, to: &str, [old, new]: [&str; 2]) {
        let mut bytes = std::fs::read(&from).unwrap();
        let found = |bytes: &[u8]| bytes.windows(old.len()).position(|w| w == old.as_bytes());
        assert!(found(&bytes).is_some(), "{old} is not in {from:?}");
        while let Some(at) = found(&bytes) {
            bytes[at..at + old.len()].copy_from_slice(new.as_bytes());
        }
        std::fs::write(self.path(to), bytes).unwrap();
    }
}
