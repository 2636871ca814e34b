//! A machine with no GPU, and one with the mock of `tests/gpu`.

use crate::rig::{EVERYTHING, with_parts};
use crate::support::Run;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Machine {
    Plain,
    WithGpu,
}

impl Machine {
    pub const ALL: [Self; 2] = [Self::Plain, Self::WithGpu];

    pub fn hosts(self, run: Run) -> Run {
        match self {
            Self::Plain => with_parts(&[], run),
            Self::WithGpu => with_parts(EVERYTHING, run),
        }
    }

    /// How the examples say where their matrices are.
    pub fn place(self) -> &'static str {
        match self {
            Self::Plain => "in host memory",
            Self::WithGpu => "on the GPU",
        }
    }
}
